// TPipe, which hands out local memory, and the queues and buffers that hold it.
#pragma once

#include "hccl_sched/ascendc/sync.h"

namespace AscendC {

template <TPosition source, TPosition destination, int32_t depth, auto mask = 0>
class TQueBind {
    using Word = model_::Word;

  public:
    template <class T>
    LocalTensor<T> AllocTensor() {
        return Take<T>(model_::kAllocTensor);
    }

    template <class T>
    void AllocTensor(LocalTensor<T>& tensor) {
        tensor = Take<T>(model_::kAllocTensor);
    }

    template <class T>
    bool EnQue(const LocalTensor<T>& tensor) {
        return hccl_sched_call(model_::kPipe, model_::kEnQue, Word(&tensor.local_), queue_);
    }

    template <TPosition, TPosition, class T>
    bool EnQue(const LocalTensor<T>& tensor) {
        return EnQue(tensor);
    }

    template <class T>
    LocalTensor<T> DeQue() {
        return Take<T>(model_::kDeQue);
    }

    template <TPosition, TPosition, class T>
    LocalTensor<T> DeQue() {
        return Take<T>(model_::kDeQue);
    }

    template <class T>
    void DeQue(LocalTensor<T>& tensor) {
        tensor = Take<T>(model_::kDeQue);
    }

    template <class T>
    void FreeTensor(const LocalTensor<T>& tensor) {
        hccl_sched_call(model_::kPipe, model_::kFreeTensor, Word(&tensor.local_), queue_);
    }

    int32_t GetTensorCountInQue() { return hccl_sched_call(model_::kPipe, model_::kQueued, 0, queue_); }
    bool HasTensorInQue() { return GetTensorCountInQue() > 0; }
    bool VacantInQue() { return hccl_sched_call(model_::kPipe, model_::kHasRoom, 0, queue_); }
    bool HasIdleBuffer() { return hccl_sched_call(model_::kPipe, model_::kFreeBuffers, 0, queue_) > 0; }
    void FreeAllEvent() {}

    // Internal: where the buffers lie, and the model's number for the queue.
    static constexpr TPosition kPosition = source == TPosition::GM ? destination : source;
    Word queue_ = 0;

  private:
    template <class T>
    LocalTensor<T> Take(model_::PipeCall call) {
        LocalTensor<T> tensor;
        hccl_sched_call(model_::kPipe, call, Word(&tensor.local_), queue_);
        return tensor;
    }
};

template <TPosition position, int32_t depth, auto mask = 0>
class TQue : public TQueBind<position, position, depth, mask> {};

template <TPosition position = TPosition::LCM>
class TBuf {
  public:
    template <class T>
    LocalTensor<T> Get() {
        LocalTensor<T> tensor;
        tensor.local_ = local_;
        return tensor;
    }

    template <class T>
    LocalTensor<T> Get(uint32_t elements) {
        return GetWithOffset<T>(elements, 0);
    }

    template <class T>
    LocalTensor<T> GetWithOffset(uint32_t elements, uint32_t byteOffset) {
        LocalTensor<T> tensor = Get<T>();
        tensor.local_.at += byteOffset;
        tensor.SetSize(elements);
        return tensor;
    }

    template <class T>
    LocalTensor<T> AllocTensor() {
        return Get<T>();
    }
    template <class T>
    void FreeTensor(const LocalTensor<T>&) {}

    // Internal.
    model_::Local local_ = {};
};

// A part of local memory that hands out buffers of its own, and can be reset or shared with another pool.
template <TPosition position, uint32_t bufIDSize = 4>
class TBufPool {
    using Word = model_::Word;

  public:
    template <TPosition source, TPosition destination, int32_t depth, auto mask>
    bool InitBuffer(TQueBind<source, destination, depth, mask>& que, uint8_t num, uint32_t bytes) {
        const model_::Local all = Take(que.kPosition, num * ((bytes + 31ull) / 32 * 32));
        que.queue_ = hccl_sched_call(model_::kPipe, model_::kInitQueue, Word(&all), 0, num, bytes, depth);
        return true;
    }

    template <TPosition own>
    bool InitBuffer(TBuf<own>& buf, uint32_t bytes) {
        buf.local_ = Take(own, bytes);
        return true;
    }

    template <class Pool>
    bool InitBufPool(Pool& pool, uint32_t bytes) {
        return pool.Own(Take(position, bytes));
    }

    template <class Pool, class Other>
    bool InitBufPool(Pool& pool, uint32_t bytes, const Other& shareBuf) {
        return pool.Own(shareBuf.Part(position, 0, bytes));
    }

    void Reset() { used_ = 0; }

    // Internal.
    static constexpr TPosition kPosition = position;
    bool Own(const model_::Local& local) {
        local_ = local;
        used_ = 0;
        return true;
    }
    model_::Local Part(TPosition at, Word offset, Word bytes) const {
        model_::Local part = local_;
        hccl_sched_call(model_::kPipe, model_::kSplit, Word(&part), Word(at), offset, bytes);
        return part;
    }

  private:
    model_::Local Take(TPosition at, Word bytes) {
        const model_::Local part = Part(at, used_, bytes);
        used_ += part.bytes;
        return part;
    }

    model_::Local local_ = {};
    uint32_t used_ = 0;
};

class TPipe {
    using Word = model_::Word;

  public:
    TPipe() { Init(); }
    TPipe(const TPipe&) = delete;
    TPipe& operator=(const TPipe&) = delete;
    ~TPipe() { hccl_sched_call(model_::kPipe, model_::kSetCurrentPipe, 0, Word(this)); }

    void Init() {
        Reset();
        hccl_sched_call(model_::kPipe, model_::kSetCurrentPipe, Word(this));
    }
    void Reset() { hccl_sched_call(model_::kPipe, model_::kReset); }
    void Destroy() { Reset(); }

    template <TPosition source, TPosition destination, int32_t depth, auto mask>
    bool InitBuffer(TQueBind<source, destination, depth, mask>& que, uint8_t num, uint32_t bytes) {
        que.queue_ = hccl_sched_call(model_::kPipe, model_::kInitQueue, 0, Word(que.kPosition), num, bytes, depth);
        return true;
    }

    template <TPosition position>
    bool InitBuffer(TBuf<position>& buf, uint32_t bytes) {
        model_::Local local;
        hccl_sched_call(model_::kPipe, model_::kCarve, Word(&local), Word(position), bytes);
        buf.local_ = local;
        return true;
    }

    template <class Pool>
    bool InitBufPool(Pool& pool, uint32_t bytes) {
        TBuf<Pool::kPosition> all;
        return InitBuffer(all, bytes) && pool.Own(all.local_);
    }

    template <class Pool, class Other>
    bool InitBufPool(Pool& pool, uint32_t bytes, const Other& shareBuf) {
        return pool.Own(shareBuf.Part(Pool::kPosition, 0, bytes));
    }

    TEventID FetchEventID(HardEvent event) { return hccl_sched_call(model_::kEvent, model_::kFetchEvent, Word(event)); }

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
};

// Hands out local memory from address 0, for kernels without a TPipe.
template <Hardware hardware = Hardware::UB>
class LocalMemAllocator {
    static_assert(hardware == Hardware::UB || hardware == Hardware::L1, "hccl-sched models only UB and L1");
    static constexpr TPosition kPosition = hardware == Hardware::UB ? TPosition::VECCALC : TPosition::A1;

  public:
    explicit LocalMemAllocator(uint32_t address = 0) : next_(address) {}
    uint32_t GetCurAddr() const { return next_; }

    template <TPosition position, class T>
    LocalTensor<T> Alloc(uint32_t elements) {
        LocalTensor<T> tensor(position, next_, elements);
        next_ = tensor.local_.end;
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

inline uint32_t GetUBSizeInBytes() { return hccl_sched_call(model_::kIdentity, model_::kLocalBytes); }

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() {
    return (AscendC::TPipe*)hccl_sched_call(hccl_sched::abi::kPipe, hccl_sched::abi::kCurrentPipe);
}

namespace AscendC {
using ::GetTPipePtr;
}
