// The cube unit by hand: fractals into L0A and L0B, Mmad into L0C, and Fixpipe out of it.
#pragma once

#include "hccl_sched/ascendc/copy.h"

enum QuantMode_t : uint8_t { NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8 };

namespace AscendC {

using ::QuantMode_t;

// Indices, strides and gaps count fractals of 512 bytes.
struct LoadData2DParams {
    LoadData2DParams() = default;
    constexpr LoadData2DParams(uint16_t start, uint8_t repeats, uint16_t stride, uint8_t id, uint16_t gap,
                               bool transposes, uint8_t descends)
        : startIndex(start), dstGap(gap), srcStride(stride), ifTranspose(transposes), repeatTimes(repeats), sid(id),
          addrMode(descends) {}

    uint16_t startIndex = 0, dstGap = 0, srcStride = 0;
    bool ifTranspose = false;
    uint8_t repeatTimes = 0, sid = 0, addrMode = 0;
};
using LoadData2dParams = LoadData2DParams;

#define HCCL_SCHED_LOAD_DATA(From, from, source)                                                                 \
    template <class T>                                                                                           \
    HCCL_SCHED_THIN void LoadData(const LocalTensor<T>& dst, const From<T>& src, const LoadData2DParams& params) { \
        hccl_sched_table(model_::kHead<call_::kLoadData, T, T, model_::kLeading, model_::from>, params.startIndex, \
                         params.repeatTimes, &dst, source, nullptr, params.dstGap, params.srcStride, 0,          \
                         params.ifTranspose, params.addrMode);                                                   \
    }
HCCL_SCHED_LOAD_DATA(LocalTensor, kTensor, &src)
HCCL_SCHED_LOAD_DATA(GlobalTensor, kDevice, src.start_)
#undef HCCL_SCHED_LOAD_DATA

// A bias of halves becomes floats on its way to the bias table.
template <class U, class = std::enable_if_t<sizeof(U) == 2>>
HCCL_SCHED_THIN void DataCopy(const LocalTensor<float>& dst, const LocalTensor<U>& src, const DataCopyParams& params) {
    hccl_sched_table(model_::kHead<call_::kDataCopyToTheBiasTable, float, U, model_::kLeading>, 32u * params.blockLen,
                     params.blockCount, &dst, &src, nullptr, 32u * params.dstStride, 32u * params.srcStride, 0, true);
}

struct MmadParams {
    MmadParams() = default;
    constexpr MmadParams(uint16_t rows, uint16_t columns, uint16_t depth, bool adds, int32_t offset, bool sparse,
                         bool winogradA, bool winogradB)
        : m(rows), n(columns), k(depth), isBias(adds), fmOffset(offset), enSsparse(sparse), enWinogradA(winogradA),
          enWinogradB(winogradB) {}
    constexpr MmadParams(uint16_t rows, uint16_t columns, uint16_t depth, uint8_t unit, bool fromTable, bool fromZero)
        : m(rows), n(columns), k(depth), unitFlag(unit), cmatrixSource(fromTable), cmatrixInitVal(fromZero) {}

    uint16_t m = 0, n = 0, k = 0;
    bool isBias = false;
    int32_t fmOffset = 0;
    bool enSsparse = false, enWinogradA = false, enWinogradB = false;
    uint8_t unitFlag = 0;
    bool kDirectionAlign = false, cmatrixSource = false, cmatrixInitVal = true, disableGemv = false;
};

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };

struct FixpipeConfig {
    CO2Layout format;
    bool isToUB = false;
};
inline constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ}, CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR};

struct FixpipeParamsV220 {
    FixpipeParamsV220() = default;
    constexpr FixpipeParamsV220(uint16_t columns, uint16_t rows, uint16_t from, uint32_t to, bool relu,
                                QuantMode_t mode = NoQuant, int64_t scale = 0, uint16_t matrices = 1,
                                uint16_t fromMatrix = 0, uint16_t toMatrix = 0, uint8_t unit = 0, bool splits = false)
        : nSize(columns), mSize(rows), srcStride(from), dstStride(to), quantPre(mode), deqScalar(scale),
          ndNum(matrices), srcNdStride(fromMatrix), dstNdStride(toMatrix), reluEn(relu), unitFlag(unit),
          isChannelSplit(splits) {}

    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0;
    bool reluEn = false;
    uint8_t unitFlag = 0;
    bool isChannelSplit = false;
};

}  // namespace AscendC

namespace hccl_sched {
namespace abi {

inline void CubeLacks(const char* what) { hccl_sched_call(kMatmul, kLacks, Word(what)); }

// host/cxx/src/run/matmul/direct.rs reads the words of these two.
template <class Sum, class Left, class Right>
HCCL_SCHED_THIN void Multiply(const void* sums, const void* left, const void* right, const void* bias,
                              const AscendC::MmadParams& params) {
    if (params.enSsparse || params.enWinogradA || params.enWinogradB || params.fmOffset != 0) {
        CubeLacks("Mmad with enSsparse, enWinograd or fmOffset");
    }
    const bool isFromTable = bias != nullptr ? true : params.cmatrixSource && !params.cmatrixInitVal;
    const Word words[] = {Word(sums),   Word(left),      Word(right),    Word(bias),
                          kTypeOf<Sum>, kTypeOf<Left>,   kTypeOf<Right>, params.m,
                          params.n,     params.k,        isFromTable,    params.isBias || !params.cmatrixInitVal,
                          params.unitFlag, params.kDirectionAlign, params.disableGemv};
    hccl_sched_call(kMatmul, kMmad, Word(words));
}

template <class To, class Sum>
HCCL_SCHED_THIN void Store(const void* to, const void* sums, const void* scales, const AscendC::FixpipeConfig& config,
                           const AscendC::FixpipeParamsV220& params) {
    if (params.isChannelSplit || config.format == AscendC::CO2Layout::COLUMN_MAJOR) {
        CubeLacks("Fixpipe with isChannelSplit or COLUMN_MAJOR");
    }
    const Word words[] = {Word(to),           Word(sums),         Word(scales),     kTypeOf<To>,
                          kTypeOf<Sum>,       params.mSize,       params.nSize,     params.srcStride,
                          params.dstStride,   params.quantPre,    params.deqScalar, params.ndNum,
                          params.srcNdStride, params.dstNdStride, params.reluEn,    params.unitFlag,
                          config.format == AscendC::CO2Layout::NZ};
    hccl_sched_call(kMatmul, kFixpipe, Word(words));
}

}  // namespace abi
}  // namespace hccl_sched

namespace AscendC {

template <class Sum, class Left, class Right>
HCCL_SCHED_THIN void Mmad(const LocalTensor<Sum>& dst, const LocalTensor<Left>& fm, const LocalTensor<Right>& filter,
                          const MmadParams& params) {
    model_::Multiply<Sum, Left, Right>(&dst, &fm, &filter, nullptr, params);
}
template <class Sum, class Left, class Right, class Bias>
HCCL_SCHED_THIN void Mmad(const LocalTensor<Sum>& dst, const LocalTensor<Left>& fm, const LocalTensor<Right>& filter,
                          const LocalTensor<Bias>& bias, const MmadParams& params) {
    model_::Multiply<Sum, Left, Right>(&dst, &fm, &filter, &bias, params);
}

template <class To, class Sum, const FixpipeConfig& config = CFG_ROW_MAJOR>
HCCL_SCHED_THIN void Fixpipe(const GlobalTensor<To>& dst, const LocalTensor<Sum>& src, const FixpipeParamsV220& params) {
    model_::Store<To, Sum>(dst.start_, &src, nullptr, config, params);
}
template <class To, class Sum, const FixpipeConfig& config = CFG_ROW_MAJOR, class Scale = uint64_t>
HCCL_SCHED_THIN void Fixpipe(const GlobalTensor<To>& dst, const LocalTensor<Sum>& src, const LocalTensor<Scale>& scales,
                             const FixpipeParamsV220& params) {
    model_::Store<To, Sum>(dst.start_, &src, &scales, config, params);
}
template <class To, class Sum, const FixpipeConfig& config = CFG_ROW_MAJOR, class... Others>
void Fixpipe(const LocalTensor<To>&, const LocalTensor<Sum>&, const Others&...) {
    model_::CubeLacks("Fixpipe into local memory");
}

}  // namespace AscendC
