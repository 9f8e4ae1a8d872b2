// Sorting, by descending score, in repeats of 32. A sorted entry has eight bytes: a score, and a 32-bit index.
#pragma once

#include "hccl_sched/ascendc/operands.h"

namespace AscendC {

// The elements that so many entries take.
template <class T>
constexpr uint32_t GetSortLen(uint32_t entries) {
    return entries * (8 / sizeof(T));
}

template <class T>
constexpr uint32_t GetSortOffset(uint32_t entry) {
    return GetSortLen<T>(entry);
}

// These chips sort scores as they are.
template <class T>
void Concat(LocalTensor<T>& concat, const LocalTensor<T>& src, const LocalTensor<T>&, int32_t) {
    concat = src;
}

template <class T>
HCCL_SCHED_THIN void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores, const LocalTensor<uint32_t>& index,
                            int32_t repeatTime) {
    hccl_sched_table(model_::kHead<call_::kSort32, T, T, model_::kLeading>, 0, repeatTime, &dst, &scores, &index);
}

template <class T, bool isFullSort>
HCCL_SCHED_THIN void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& concat, const LocalTensor<uint32_t>& index,
                          const LocalTensor<T>& tmp, int32_t repeatTime) {
    hccl_sched_table(model_::kHead<call_::kSort, T, T, model_::kLeading>, 0, repeatTime, &dst, &concat, &index, 0, 0, 0,
                     isFullSort, uint64_t(&tmp));
}

template <class T>
HCCL_SCHED_THIN void Extract(const LocalTensor<T>& dstValue, const LocalTensor<uint32_t>& dstIndex,
                             const LocalTensor<T>& sorted, int32_t repeatTime) {
    hccl_sched_table(model_::kHead<call_::kExtract, T, T, model_::kLeading>, 0, repeatTime, &dstValue, &sorted, nullptr,
                     0, 0, 0, uint64_t(&dstIndex));
}

constexpr uint32_t MRG_SORT_ELEMENT_LEN = 4;

template <class T>
struct MrgSortSrcList {
    MrgSortSrcList() = default;
    MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second, const LocalTensor<T>& third,
                   const LocalTensor<T>& fourth)
        : src1(first), src2(second), src3(third), src4(fourth) {}

    LocalTensor<T> src1, src2, src3, src4;
};

struct MrgSort4Info {
    MrgSort4Info() = default;
    MrgSort4Info(const uint16_t* lengths, bool stops, uint16_t valid, uint16_t repeats)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
          ifExhaustedSuspension(stops),
          validBit(valid),
          repeatTimes(repeats) {}

    uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0, repeatTimes = 1;
};

template <class T>
HCCL_SCHED_THIN void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& params) {
    hccl_sched_table(model_::kHead<call_::kMrgSort, T, T, model_::kLeading>, 0, params.repeatTimes, &dst, &src,
                     params.elementLengths, 0, 0, 0, params.validBit, params.ifExhaustedSuspension);
}

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth) {
    const uint64_t all = hccl_sched_table(model_::kHead<call_::kGetMrgSortResult>);
    first = all;
    second = all >> 16;
    third = all >> 32;
    fourth = all >> 48;
}

template <class T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& sortList, const uint16_t* elementCountList,
             uint32_t* sortedNum, uint16_t validBit, int32_t repeatTime) {
    MrgSort(dst, sortList, MrgSort4Info(elementCountList, isExhaustedSuspension, validBit, repeatTime));
    if (!isExhaustedSuspension) return;
    const uint64_t all = hccl_sched_table(model_::kHead<call_::kGetMrgSortResult>);
    for (uint32_t list = 0; list < MRG_SORT_ELEMENT_LEN; list++) sortedNum[list] = uint16_t(all >> 16 * list);
}

// Only older chips have these.
#define HCCL_SCHED_LACKING(Name)                              \
    template <class = void, auto..., class... Arguments>      \
    void Name(const Arguments&...) {                          \
        hccl_sched_table(model_::kHead<call_::k##Name>);      \
    }
HCCL_SCHED_LACKING(VectorPadding)
HCCL_SCHED_LACKING(ProposalConcat)
HCCL_SCHED_LACKING(ProposalExtract)
HCCL_SCHED_LACKING(RpSort16)
HCCL_SCHED_LACKING(MrgSort4)
#undef HCCL_SCHED_LACKING

}  // namespace AscendC
