// TPipe and the others that hand out local memory.
#pragma once

#include "hccl_sched/ascendc/queue.h"

namespace AscendC {

// Internal. On the 950 each buffer of a pool's queues takes the next of the pool's locks. A pool that is made in or over
// another goes on from that one's next lock, and so their buffers wait for each other. Reset gives no lock back.
struct PoolLocks_ {
    // The first of `count` locks, or 0 if they have run out.
    uint64_t Take(uint32_t count) {
        if (next + count > end) return 0;
        next += count;
        return family << 8 | (next - count);
    }
    static PoolLocks_ Of(const TBuffAddr& pool, uint32_t count) { return {uint32_t(pool.bufferAddr) / 32 + 1, 0, count}; }

    uint32_t family = 0, next = 0, end = 0;
};

// A part of local memory that hands out buffers of its own, and can be reset or shared with another pool.
template <TPosition position, uint32_t bufIDSize = 4>
class TBufPool {
    using Word = model_::Word;

  public:
    template <TPosition source, TPosition destination, int32_t depth, auto mask>
    bool InitBuffer(TQueBind<source, destination, depth, mask>& que, uint8_t num, uint32_t bytes) {
        const TBuffAddr all = Take(que.kPosition, num * ((bytes + 31ull) / 32 * 32), num);
        que.Own(&all, num, false, locks_.Take(num));
        return true;
    }

    template <TPosition own>
    bool InitBuffer(TBuf<own>& buf, uint32_t bytes) {
        buf.address_ = Take(own, bytes, 1);
        return true;
    }

    template <class Pool>
    bool InitBufPool(Pool& pool, uint32_t bytes) {
        pool.locks_ = locks_;
        return pool.Own(Take(position, bytes, 0));
    }

    template <class Pool, class Other>
    bool InitBufPool(Pool& pool, uint32_t bytes, const Other& shareBuf) {
        pool.locks_ = shareBuf.locks_;
        return pool.Own(shareBuf.Part(position, 0, bytes));
    }

    void Reset() {
        hccl_sched_call(model_::kPipe, model_::kResetPool, Word(&address_));
        Own(address_);
    }

    // Internal.
    static constexpr TPosition kPosition = position;
    static constexpr int32_t bufSize = bufIDSize;
    PoolLocks_ locks_;
    bool Own(const TBuffAddr& address) {
        address_ = address;
        used_ = buffers_ = 0;
        return true;
    }
    TBuffAddr Part(TPosition at, Word offset, Word bytes) const {
        TBuffAddr part = address_;
        hccl_sched_call(model_::kPipe, model_::kSplit, Word(&part), Word(at), offset, bytes, buffers_, bufIDSize);
        return part;
    }

  private:
    TBuffAddr Take(TPosition at, Word bytes, uint32_t buffers) {
        buffers_ += buffers;
        const TBuffAddr part = Part(at, used_, bytes);
        used_ += part.dataLen;
        return part;
    }

    TBuffAddr address_;
    uint32_t used_ = 0, buffers_ = 0;
};

// Makes a class of the kernel's a pool, to which that adds its own InitBuffer. A handle points to a buffer's place.
#define EXTERN_IMPL_BUFPOOL(Pool, position, bufIDSize)                                                                \
  public:                                                                                                             \
    static constexpr AscendC::TPosition poolPos = position, kPosition = position;                                     \
    static constexpr int32_t bufSize = bufIDSize;                                                                     \
    AscendC::PoolLocks_ locks_;                                                                                       \
    void Init() { Own({}); }                                                                                          \
    void Reset() {                                                                                                    \
        pool_.Reset();                                                                                                \
        Own(whole_);                                                                                                  \
    }                                                                                                                 \
    AscendC::TBufHandle GetBufHandle(uint8_t offset) { return AscendC::TBufHandle(places_ + offset); }                \
    uint32_t GetCurAddr() const { return next_; }                                                                     \
    void SetCurAddr(uint32_t address) { next_ = address; }                                                            \
    uint8_t GetCurBufSize() const { return buffers_; }                                                                \
    void SetCurBufSize(uint8_t buffers) { buffers_ = buffers; }                                                       \
    bool Own(const AscendC::TBuffAddr& whole) {                                                                       \
        whole_ = whole, next_ = whole.bufferAddr, buffers_ = 0;                                                       \
        return pool_.Own(whole);                                                                                      \
    }                                                                                                                 \
    AscendC::TBuffAddr Part(AscendC::TPosition at, uint64_t offset, uint64_t bytes) const {                           \
        return pool_.Part(at, offset, bytes);                                                                         \
    }                                                                                                                 \
    AscendC::TBuffAddr Place_(AscendC::TBufHandle first, uint32_t index, AscendC::TPosition at, uint32_t address,     \
                              uint32_t bytes) {                                                                       \
        return places_[(AscendC::TBuffAddr*)first - places_ + index] = Part(at, address - uint32_t(whole_.bufferAddr), bytes); \
    }                                                                                                                 \
                                                                                                                      \
  private:                                                                                                            \
    AscendC::TBufPool<position, bufIDSize> pool_;                                                                     \
    AscendC::TBuffAddr whole_, places_[bufIDSize];                                                                    \
    uint32_t next_ = 0, buffers_ = 0

class TPipe {
    using Word = model_::Word;

  public:
    TPipe() { Init(); }
    TPipe(const TPipe&) = delete;
    TPipe& operator=(const TPipe&) = delete;
    ~TPipe() { hccl_sched_call(model_::kPipe, model_::kDestruct, 0, Word(this)); }

    void Init() { hccl_sched_call(model_::kPipe, model_::kInitPipe, 0, Word(this)); }
    void Reset() { hccl_sched_call(model_::kPipe, model_::kReset, 0, Word(this)); }
    void Destroy() { hccl_sched_call(model_::kPipe, model_::kDestroy, 0, Word(this)); }
    void DestroyWithoutPipeAll() { hccl_sched_call(model_::kPipe, model_::kDestroyWithoutPipeAll, 0, Word(this)); }

    template <TPosition source, TPosition destination, int32_t depth, auto mask>
    bool InitBuffer(TQueBind<source, destination, depth, mask>& que, uint8_t num, uint32_t bytes) {
        const TBuffAddr all = Carve(que.kPosition, num * ((bytes + 31ull) / 32 * 32), num);
        que.Own(&all, num);
        return true;
    }

    // Each tuple is the address and the bytes of one buffer.
    template <class Queue, template <class...> class Tuple, class... Address, class... Bytes>
    bool InitBuffer(Queue& que, const Tuple<Address, Bytes>&... places) {
        const auto at = [](const auto& place) {
            const auto& [address, bytes] = place;
            return LocalTensor<uint8_t>(Queue::kPosition, address, bytes).address_;
        };
        const TBuffAddr buffers[] = {at(places)...};
        Carve(que.kPosition, 0, sizeof...(places));
        que.Own(buffers, sizeof...(places), true);
        return true;
    }

    template <TPosition position>
    bool InitBuffer(TBuf<position>& buf, uint32_t bytes) {
        buf.address_ = Carve(position, bytes, 1);
        return true;
    }

    template <class Pool>
    bool InitBufPool(Pool& pool, uint32_t bytes) {
        const TBuffAddr all = Carve(Pool::kPosition, bytes, 0);
        pool.locks_ = PoolLocks_::Of(all, Pool::bufSize);
        return pool.Own(all);
    }

    template <class Pool, class Other>
    bool InitBufPool(Pool& pool, uint32_t bytes, const Other& shareBuf) {
        pool.locks_ = shareBuf.locks_;
        return pool.Own(shareBuf.Part(Pool::kPosition, 0, bytes));
    }

    HCCL_SCHED_THIN TEventID FetchEventID(HardEvent event) {
        return hccl_sched_call(model_::kEvent, model_::kFetchEvent, Word(event));
    }

    template <HardEvent event>
    TEventID FetchEventID() {
        return FetchEventID(event);
    }

    template <HardEvent event>
    TEventID AllocEventID() {
        return hccl_sched_call(model_::kEvent, model_::kAllocEvent, Word(event));
    }

    template <HardEvent event>
    void ReleaseEventID(TEventID id) {
        hccl_sched_call(model_::kEvent, model_::kReleaseEvent, Word(event), id);
    }

  private:
    static TBuffAddr Carve(TPosition position, Word bytes, uint32_t buffers) {
        TBuffAddr address;
        hccl_sched_call(model_::kPipe, model_::kCarve, Word(&address), Word(position), bytes, buffers);
        return address;
    }
};

// All of the Unified Buffer that the TPipe has not handed out.
template <class T, TPosition position>
bool PopStackBuffer(LocalTensor<T>& popLocal) {
    LocalTensor<T> rest;
    hccl_sched_call(model_::kPipe, model_::kStack, model_::Word(&rest), model_::Word(position));
    popLocal = rest;
    return true;
}

// Hands out local memory from address 0, for kernels without a TPipe.
template <Hardware hardware = Hardware::UB>
class LocalMemAllocator {
    static constexpr TPosition kPositions[8] = {TPosition::GM, TPosition::VECCALC, TPosition::A1, TPosition::A2,
                                                TPosition::B2, TPosition::CO1,     TPosition::C2, TPosition::C2PIPE2GM};
    static constexpr TPosition kPosition = kPositions[int(hardware)];

  public:
    explicit LocalMemAllocator(uint32_t address = 0) : next_(address) {}
    uint32_t GetCurAddr() const { return next_; }

    template <TPosition position, class T>
    LocalTensor<T> Alloc(uint32_t elements) {
        LocalTensor<T> tensor(position, next_, elements);
        next_ += (tensor.GetLength() + 31) / 32 * 32;
        return tensor;
    }

    template <TPosition position, class T, uint32_t elements>
    LocalTensor<T> Alloc() {
        return Alloc<position, T>(elements);
    }

    template <class T>
    LocalTensor<T> Alloc(uint32_t elements) {
        return Alloc<kPosition, T>(elements);
    }

    template <class T, uint32_t elements>
    LocalTensor<T> Alloc() {
        return Alloc<kPosition, T>(elements);
    }

  private:
    uint32_t next_;
};

// A2 and A3 answer 0.
constexpr uint32_t GetUBSizeInBytes() { return __NPU_ARCH__ == 2201 ? 0 : TOTAL_UB_SIZE; }
inline uint32_t GetRuntimeUBSize() { return GetUBSizeInBytes(); }

}  // namespace AscendC

HCCL_SCHED_THIN inline AscendC::TPipe* GetTPipePtr() {
    return (AscendC::TPipe*)hccl_sched_call(hccl_sched::abi::kPipe, hccl_sched::abi::kCurrentPipe);
}

namespace AscendC {
using ::GetTPipePtr;
}
