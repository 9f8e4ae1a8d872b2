// MatmulImpl, which multiplies on its own AIC, and MatmulClient, by which an AIV has its AIC multiply.
#pragma once

#include "hccl_sched/ascendc/copy.h"
#include "hccl_sched/ascendc/matmul_config.h"
#include "hccl_sched/ascendc/pipe.h"
#include "hccl_sched/ascendc/sync.h"

namespace hccl_sched {

// All that does not depend on the template's arguments. host/cxx/src/cube/object.rs knows the state.
class MatmulObject {
    using Word = abi::Word;

  public:
    void SetOrgShape(int m, int n, int k) { SetOrgShape(m, n, k, k); }
    void SetOrgShape(int m, int n, int ka, int kb, int kc = 0) { Call(abi::kSetOrgShape, m, n, ka, kb, kc); }
    void SetSingleShape(int m, int n, int k) { SetTail(m, n, k); }
    void SetTail(int m = -1, int n = -1, int k = -1) { Call(abi::kSetTail, m, n, k); }
    void DisableBias() { Call(abi::kSetBias); }
    void ClearBias() { DisableBias(); }
    void SetQuantScalar(uint64_t scale) { Call(abi::kSetScale, 1, scale); }
    void SetQuantVector(const AscendC::GlobalTensor<uint64_t>& scales) { Call(abi::kSetScale, 2, Word(scales.start_)); }
    void SetQuantVector(const AscendC::LocalTensor<uint64_t>&) { Lacks("scales in local memory"); }

    template <bool sync = true>
    bool Iterate(bool enPartialSum = false) {
        return Call(abi::kIterateOnce, sync, enPartialSum);
    }
    void End() { Call(abi::kEnd); }

    void SetHF32(bool enable = false, int32_t /* rounding */ = 0) {
        if (enable) Lacks("HF32");
    }

    // Only callbacks, and other chips, go by these.
    void SetSubBlockIdx(uint8_t) {}
    void SetUserDefInfo(uint64_t) {}
    template <class T>
    void SetSelfDefineData(const T&) {}
    void SetLocalWorkspace(const AscendC::LocalTensor<uint8_t>&) {}

#define HCCL_SCHED_LACKS(Name)                      \
    template <bool = true, bool = false, class... Arguments> \
    void Name(const Arguments&...) {                \
        Lacks(#Name);                               \
    }
    HCCL_SCHED_LACKS(IterateBatch)
    HCCL_SCHED_LACKS(IterateNBatch)
    HCCL_SCHED_LACKS(WaitIterateBatch)
    HCCL_SCHED_LACKS(GetBatchTensorC)
    HCCL_SCHED_LACKS(SetBatchNum)
    HCCL_SCHED_LACKS(SetNBatchOutNum)
    HCCL_SCHED_LACKS(SetSparseIndex)
    HCCL_SCHED_LACKS(SetTensorScaleA)
    HCCL_SCHED_LACKS(SetTensorScaleB)
    HCCL_SCHED_LACKS(SetAntiQuantScalar)
    HCCL_SCHED_LACKS(SetAntiQuantVector)
#undef HCCL_SCHED_LACKS

    // Internal.
    HCCL_SCHED_THIN Word Call(abi::MatmulCall call, Word a = 0, Word b = 0, Word c = 0, Word d = 0, Word e = 0,
                              Word f = 0, Word g = 0) {
        return hccl_sched_call(abi::kMatmul, call, Word(state_), a, b, c, d, e, f, g);
    }

  protected:
    static void Lacks(const char* what) { hccl_sched_call(abi::kMatmul, abi::kLacks, Word(what), true); }

  private:
    Word state_[40] = {};
};

template <bool isClient, class Left, class Right, class Result, class Bias, const auto& config, class Callbacks,
          bool hasOwnPolicy>
class TypedMatmul : public MatmulObject {
    using Word = abi::Word;
    static constexpr MatmulConfig kConfig = AscendC::ToMatmulConfig(config);
    static constexpr const char* kLacking =
        hasOwnPolicy                                               ? "a MatmulPolicy of its own"
        : Callbacks::kIsSet                                        ? "a MatmulCallBackFunc"
        : Left::ibShare || Right::ibShare || kConfig.doIBShareNorm ? "IBShare"
        : kConfig.enableMixDualMaster                              ? "enableMixDualMaster"
        : kConfig.intraBlockPartSum                                ? "intraBlockPartSum"
        : kConfig.isPartialOutput                                  ? "isPartialOutput"
        : kConfig.isEnableChannelSplit                             ? "isEnableChannelSplit"
                                                                   : nullptr;

  public:
    using AType = Left;
    using BType = Right;
    using CType = Result;
    using BiasType = Bias;
    using SrcAT = typename Left::T;
    using SrcBT = typename Right::T;
    using DstT = typename Result::T;
    using BiasT = typename Bias::T;

    TypedMatmul() {
#define HCCL_SCHED_SIDE(Side) abi::kTypeOf<typename Side::T>, uint8_t(Side::pos), uint8_t(Side::format), Side::isTrans
        const uint8_t form[] = {HCCL_SCHED_SIDE(Left), HCCL_SCHED_SIDE(Right), HCCL_SCHED_SIDE(Result),
                                HCCL_SCHED_SIDE(Bias), uint8_t(kConfig.iterateOrder), kConfig.enableSetBias,
                                kConfig.enableRelu,    isClient};
#undef HCCL_SCHED_SIDE
        Call(abi::kConstruct, Word(form));
    }

    void Init(const TCubeTiling* tiling, AscendC::TPipe* = nullptr) {
        if (kLacking != nullptr) Lacks(kLacking);
        TCubeTiling own = {};
        if (tiling != nullptr) ::memcpy(&own, tiling, offsetof(TCubeTiling, shareMode));
        if constexpr (std::is_same<std::decay_t<decltype(config)>, MatmulApiStaticTiling>::value) {
#define HCCL_SCHED_CUBE_FIELD(name) own.name = config.name == -1 ? own.name : config.name;
            HCCL_SCHED_CUBE_TILING(HCCL_SCHED_CUBE_FIELD)
#undef HCCL_SCHED_CUBE_FIELD
        }
        Call(abi::kInitMatmul, Word(&own));
    }

    void SetTensorA(const AscendC::GlobalTensor<SrcAT>& gm, bool isTransposeA = false) {
        Call(abi::kSetTensor, 0, Word(gm.start_), isTransposeA);
    }
    void SetTensorB(const AscendC::GlobalTensor<SrcBT>& gm, bool isTransposeB = false) {
        Call(abi::kSetTensor, 1, Word(gm.start_), isTransposeB);
    }
    void SetBias(const AscendC::GlobalTensor<BiasT>& gm) { Call(abi::kSetBias, Word(gm.start_)); }

    void SetTensorA(const AscendC::LocalTensor<SrcAT>&, bool = false) { Lacks("an A in local memory"); }
    void SetTensorB(const AscendC::LocalTensor<SrcBT>&, bool = false) { Lacks("a B in local memory"); }
    void SetBias(const AscendC::LocalTensor<BiasT>&) { Lacks("a bias in local memory"); }

    template <class T>
    void SetWorkspace(const T* address, int /* bytes */) {
        Call(abi::kSetWorkspace, Word(address));
    }
    template <class T>
    void SetWorkspace(const AscendC::GlobalTensor<T>& gm) {
        SetWorkspace(gm.start_, 0);
    }

    template <bool sync = true>
    void IterateAll(const AscendC::GlobalTensor<DstT>& gm, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                    bool waitIterateAll = false, bool fakeMsg = false) {
        Call(abi::kIterateAll, Word(gm.start_), false, enAtomic, enSequentialWrite, sync, waitIterateAll, fakeMsg);
    }
    template <bool sync = true>
    void IterateAll(const AscendC::LocalTensor<DstT>& local, uint8_t enAtomic = 0, bool enSequentialWrite = false) {
        if (!sync || enAtomic != 0) Lacks("an IterateAll into local memory that is asynchronous or atomic");
        Call(abi::kIterateAll, Word(&local), true, 0, enSequentialWrite, true);
    }

    template <bool sync = true>
    void GetTensorC(const AscendC::GlobalTensor<DstT>& gm, uint8_t enAtomic = 0, bool enSequentialWrite = false) {
        Call(abi::kGetTensorC, Word(gm.start_), false, enAtomic, enSequentialWrite, sync);
    }
    template <bool sync = true>
    void GetTensorC(const AscendC::LocalTensor<DstT>& local, uint8_t enAtomic = 0, bool enSequentialWrite = false) {
        if (enAtomic != 0) Lacks("an atomic GetTensorC into local memory");
        if (const Word slot = Call(abi::kGetTensorC, Word(&local), true, 0, enSequentialWrite, sync)) {
            Copy(local, Slot(slot));
            WaitGetTensorC();
        }
    }
    template <bool sync = true>
    void GetTensorC(const AscendC::GlobalTensor<DstT>& gm, const AscendC::LocalTensor<DstT>& local,
                    uint8_t enAtomic = 0, bool enSequentialWrite = false) {
        GetTensorC<sync>(gm, enAtomic, enSequentialWrite);
        Copy(local, gm);
        WaitGetTensorC();
    }

    // Only for clients.
    template <bool sync = true>
    AscendC::GlobalTensor<DstT> GetTensorC(uint8_t /* enAtomic */ = 0, bool /* enSequentialWrite */ = false) {
        return Slot(Call(abi::kTakeSlot));
    }
    void AsyncGetTensorC(const AscendC::LocalTensor<DstT>& local) { Copy(local, GetTensorC()); }
    void WaitGetTensorC() { abi::Order<AscendC::HardEvent::MTE2_V>(); }
    void WaitIterateAll() { Call(abi::kWaitIterateAll); }

  private:
    static AscendC::GlobalTensor<DstT> Slot(Word address) {
        AscendC::GlobalTensor<DstT> slot;
        slot.SetGlobalBuffer(reinterpret_cast<DstT*>(address));
        return slot;
    }

    static void Copy(const AscendC::LocalTensor<DstT>& to, const AscendC::GlobalTensor<DstT>& from) {
        AscendC::DataCopy(to, from, AscendC::DataCopyParams(1, to.GetLength() / 32, 0, 0));
    }
};

template <template <const auto&, class, class, class, class, class> class Policy>
inline constexpr bool kIsOwnPolicy = true;
template <>
inline constexpr bool kIsOwnPolicy<AscendC::Impl::Detail::MatmulPolicy> = false;

// Initialises objects with their tilings, and if there are so many clients, registers them. A lone one needs no tiling.
template <class Object>
void InitObjects(int number, int clients, Object& object) {
    if (clients > 0) object.Call(abi::kRegister, number, clients);
}
template <class Object, class... Others>
void InitObjects(int number, int clients, Object& object, const TCubeTiling* tiling, Others&&... others) {
    InitObjects(number, clients, object);
    object.Init(tiling);
    if constexpr (sizeof...(Others) > 0) InitObjects(number + 1, clients, others...);
}

// An AIV is a client for as long as this lives.
struct Clients {
    template <class... Arguments>
    explicit Clients(Arguments&&... arguments) {
        static_assert(sizeof...(Arguments) <= 8, "REGIST_MATMUL_OBJ takes up to four objects");
        InitObjects(0, (sizeof...(Arguments) + 1) / 2, arguments...);
    }
    ~Clients() { hccl_sched_call(abi::kMatmul, abi::kQuit); }
};

}  // namespace hccl_sched

namespace AscendC {

template <class Left, class Right, class Result, class Bias = Result, const auto& config = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>, MATMUL_POLICY_DEFAULT_OF(MatmulPolicy)>
class MatmulImpl : public ::hccl_sched::TypedMatmul<false, Left, Right, Result, Bias, config, Callbacks,
                                                    ::hccl_sched::kIsOwnPolicy<MATMUL_POLICY>> {};

template <class Left, class Right, class Result, class Bias = Result, const auto& config = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>, MATMUL_POLICY_DEFAULT_OF(MatmulPolicy)>
class MatmulClient : public ::hccl_sched::TypedMatmul<true, Left, Right, Result, Bias, config, Callbacks,
                                                      ::hccl_sched::kIsOwnPolicy<MATMUL_POLICY>> {};

}  // namespace AscendC
