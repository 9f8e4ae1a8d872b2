// The host side of a check: what an operator's tiling and launch code do. See docs/host-function.md.
#pragma once

#include "hccl_sched/operators.h"

// For std::fill_n and std::copy. All of <algorithm> would add a tenth of a second to every build.
#ifdef __GLIBCXX__
#include <bits/stl_algobase.h>
#else
#include <algorithm>
#endif

// `Rank` has `LaunchOn`, `Join` and `SetScheduleMode`.
#define HCCL_SCHED_STREAMS 1

namespace hccl_sched {

// One device, as its host function sees it.
class Rank {
  public:
    Rank() : blocks_(hccl_sched_call(abi::kIdentity, abi::kBlocks)) {}
    Rank(const Rank&) = delete;
    Rank& operator=(const Rank&) = delete;

    uint32_t Id() const { return hccl_sched_call(abi::kIdentity, abi::kRank); }
    uint32_t Count() const { return hccl_sched_call(abi::kIdentity, abi::kRanks); }

    // The blocks of the next launches.
    uint32_t Blocks() const { return blocks_; }
    void SetBlockDim(uint32_t blocks) { blocks_ = blocks; }

    // What TILING_KEY_IS sees in the next launches.
    void SetTilingKey(uint64_t key) { key_ = key; }

    // In mode 0 the blocks of the next launches take cores as these fall free. In mode 1 they wait until all fit.
    void SetScheduleMode(uint32_t mode) { mode_ = mode; }

    // Uninitialised, 512-aligned device memory. Findings call it `name`.
    GM_ADDR Alloc(abi::Text name, uint64_t bytes) {
        return (GM_ADDR)hccl_sched_call(abi::kAlloc, abi::Word(name.start), name.bytes, bytes);
    }

    // `Alloc` with a `DT_*` type and a shape, for `Run`.
    ::hccl_sched::Tensor Tensor(abi::Text name, uint32_t type, const abi::List<int64_t>& shape) {
        return Tensor(name, type, shape, FORMAT_ND, shape);
    }

    // One that lies in memory in another `FORMAT_*`, and with that format's shape.
    ::hccl_sched::Tensor Tensor(abi::Text name, uint32_t type, const abi::List<int64_t>& shape, uint32_t format,
                                const abi::List<int64_t>& storageShape) {
        ::hccl_sched::Tensor tensor;
        tensor.type_ = type, tensor.format_ = format, tensor.shape_ = shape, tensor.storageShape_ = storageShape;
        tensor.address_ =
            (GM_ADDR)hccl_sched_call(abi::kHost, abi::kNewTensor, abi::Word(name.start), name.bytes, abi::Word(&tensor));
        return tensor;
    }

    // The address of a device copy of `tiling`. Its Mc2CcTilings configure the servers of the next launch.
    template <class T>
    GM_ADDR Tiling(const T& tiling) {
        static_assert(!std::is_pointer<T>::value, "Tiling takes the struct itself, not its address");
        return Tiling(&tiling, sizeof(T));
    }

    // A tiling that exists as bytes, such as one saved from a real run.
    GM_ADDR Tiling(const void* tiling, uint64_t bytes) {
        return (GM_ADDR)hccl_sched_call(abi::kTiling, abi::Word(tiling), bytes);
    }

    // The communicator of this name spans these ranks, numbered in this order. Any other name spans all ranks.
    void Group(abi::Text name, abi::List<uint32_t> members) {
        hccl_sched_call(abi::kHost, abi::kGroup, abi::Word(name.start), name.bytes, abi::Word(members.start),
                        members.count);
    }

    // This rank's In window: all zeros at first, then as the last launch left it.
    GM_ADDR Window(abi::Text group) const {
        return (GM_ADDR)hccl_sched_call(abi::kHost, abi::kNamedWindow, abi::Word(group.start), group.bytes);
    }
    GM_ADDR Window(uint32_t group = 0) const { return (GM_ADDR)hccl_sched_call(abi::kIdentity, abi::kWindow, group); }
    uint64_t WindowBytes() const { return hccl_sched_call(abi::kIdentity, abi::kWindowBytes); }

    // Starts `kernel` on every core, and blocks until the last core and server of this rank is done.
    template <class... Parameters, class... Arguments>
    void Launch(void (*kernel)(Parameters...), Arguments&&... arguments) {
        LaunchOn(0, kernel, std::forward<Arguments>(arguments)...);
        Join();
    }

    // Queues `kernel` on stream 0 or 1, and returns. A stream runs its launches in order.
    template <class... Parameters, class... Arguments>
    void LaunchOn(uint32_t stream, void (*kernel)(Parameters...), Arguments&&... arguments) {
        static_assert(sizeof...(Parameters) == sizeof...(Arguments), "Launch needs one argument for each parameter");
        static_assert(!(std::is_reference<Parameters>::value || ...), "a kernel takes its parameters by value");
        Start<Parameters...>(stream, kernel, Convert<Parameters>(std::forward<Arguments>(arguments))...);
    }

    // Blocks until both streams are empty. The end of the host function does so too.
    void Join() { hccl_sched_call(abi::kHost, abi::kJoin); }

    // Runs an operator of `--operator`, with the tiling that its own function gives. It blocks like `Launch`.
    void Run(abi::Text type, const abi::List<Argument>& tensors, const abi::List<Attribute>& attributes = {}) {
        hccl_sched_call(abi::kHost, abi::kRun, abi::Word(type.start), type.bytes, abi::Word(&tensors),
                        abi::Word(&attributes));
    }

    // Runs it with this tiling instead. The folder then needs no tiling code.
    void Run(abi::Text type, const abi::List<Argument>& tensors, const abi::List<Attribute>& attributes,
             const ReadyTiling& tiling) {
        hccl_sched_call(abi::kHost, abi::kRun, abi::Word(type.start), type.bytes, abi::Word(&tensors),
                        abi::Word(&attributes), abi::Word(&tiling));
    }

    // Blocks until every rank's host function has called it.
    void Barrier() { hccl_sched_call(abi::kBarrier); }

    void Expect(bool condition, abi::Text message) {
        if (!condition) hccl_sched_call(abi::kExpect, abi::Word(message.start), message.bytes);
    }

  private:
    // Device addresses have no type on the host, so GM_ADDR fits any pointer.
    template <class Parameter, class Argument>
    static Parameter Convert(Argument&& argument) {
        if constexpr (std::is_pointer<Parameter>::value && std::is_pointer<std::decay_t<Argument>>::value) {
            return (Parameter)argument;
        } else if constexpr (std::is_pointer<Parameter>::value &&
                             std::is_same<std::decay_t<Argument>, ::hccl_sched::Tensor>::value) {
            return (Parameter)argument.address_;
        } else {
            return std::forward<Argument>(argument);
        }
    }

    // Each core gets a copy of `call`, and the kernel as it was built for that kind of core.
    template <class... Parameters>
    void Start(uint32_t stream, void (*kernel)(Parameters...), Parameters... values) {
        using Kernel = decltype(kernel);
        auto call = [=](Kernel built) { built(values...); };
        void (*enter)(void*, Kernel) = [](void* copy, Kernel built) { (*static_cast<decltype(call)*>(copy))(built); };
        hccl_sched_call(abi::kLaunch, abi::Word(kernel), abi::Word(enter), abi::Word(&call), sizeof call, blocks_,
                        key_, stream, mode_);
    }

    uint32_t blocks_;
    uint32_t mode_ = 0;
    uint64_t key_ = 0;
};

}  // namespace hccl_sched

// Its loops over whole tensors would take longer than the kernels. clang cannot optimise one function alone.
// The hooks are added after the optimiser, so every pass that drops, merges or moves an access to memory is off.
#if defined(__GNUC__) && !defined(__clang__)
#define HCCL_SCHED_OPTIMISED                                                                          \
    __attribute__((optimize("O1", "no-omit-frame-pointer", "no-strict-aliasing", "fp-contract=off", \
                            "no-aggressive-loop-optimizations", "no-inline-functions-called-once", \
                            "no-tree-dse", "no-tree-fre", "no-tree-dominator-opts", "no-tree-sink", \
                            "no-tree-loop-im", "no-tree-phiprop", "no-tree-cselim", "no-tree-sra")))
#else
#define HCCL_SCHED_OPTIMISED
#endif

// Starts the definition of the host function, which runs once on each rank.
#define HCCL_SCHED_HOST(name)                                                       \
    HCCL_SCHED_OPTIMISED static void hccl_sched_host_function(::hccl_sched::Rank&); \
    extern "C" void hccl_sched_host() {                                             \
        ::hccl_sched::Rank hccl_sched_rank;                                         \
        hccl_sched_host_function(hccl_sched_rank);                                  \
    }                                                                               \
    static void hccl_sched_host_function([[maybe_unused]] ::hccl_sched::Rank& name)
