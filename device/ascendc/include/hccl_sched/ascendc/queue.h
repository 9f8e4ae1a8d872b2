// The queues and buffers that hold local memory.
#pragma once

#include "hccl_sched/ascendc/sync.h"

namespace AscendC {

// The model ignores these hints.
struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
};

template <TPosition source, TPosition destination, int32_t depth, auto mask = 0>
class TQueBind {
    using Word = model_::Word;

  public:
    template <class T>
    HCCL_SCHED_THIN LocalTensor<T> AllocTensor() {
        LocalTensor<T> tensor;
        hccl_sched_call(model_::kPipe, model_::kAllocTensor, Word(&tensor), queue_);
        return tensor;
    }

    template <class T>
    void AllocTensor(LocalTensor<T>& tensor) {
        tensor = AllocTensor<T>();
    }

    template <class T>
    HCCL_SCHED_THIN bool EnQue(const LocalTensor<T>& tensor) {
        return hccl_sched_call(model_::kPipe, model_::kEnQue, Word(&tensor), queue_);
    }

    // The two positions choose the pipes, in place of the queue's own.
    template <TPosition from, TPosition to, class T>
    HCCL_SCHED_THIN bool EnQue(const LocalTensor<T>& tensor) {
        return hccl_sched_call(model_::kPipe, model_::kEnQue, Word(&tensor), queue_, Word(from), Word(to));
    }

    template <class T>
    HCCL_SCHED_THIN LocalTensor<T> DeQue() {
        LocalTensor<T> tensor;
        hccl_sched_call(model_::kPipe, model_::kDeQue, Word(&tensor), queue_);
        return tensor;
    }

    template <TPosition from, TPosition to, class T>
    HCCL_SCHED_THIN LocalTensor<T> DeQue() {
        LocalTensor<T> tensor;
        hccl_sched_call(model_::kPipe, model_::kDeQue, Word(&tensor), queue_, Word(from), Word(to));
        return tensor;
    }

    HCCL_SCHED_THIN TBufHandle DeQue() { return DeQue<uint8_t>().GetBufferHandle(); }

    // A queue of depth 0 waits for the tensor that it is given.
    template <class T>
    void DeQue(LocalTensor<T>& tensor) {
        LocalTensor<T> found = tensor;
        hccl_sched_call(model_::kPipe, model_::kDeQue, Word(&found), queue_);
        if (depth != 0) tensor = found;
    }

    template <class T>
    HCCL_SCHED_THIN void FreeTensor(const LocalTensor<T>& tensor) {
        hccl_sched_call(model_::kPipe, model_::kFreeTensor, Word(&tensor), queue_);
    }

    int32_t GetTensorCountInQue() { return hccl_sched_call(model_::kPipe, model_::kQueued, 0, queue_); }
    bool HasTensorInQue() { return GetTensorCountInQue() > 0; }
    bool VacantInQue() { return hccl_sched_call(model_::kPipe, model_::kHasRoom, 0, queue_); }
    bool HasIdleBuffer() { return hccl_sched_call(model_::kPipe, model_::kFreeBuffers, 0, queue_) > 0; }
    void FreeAllEvent() { hccl_sched_call(model_::kPipe, model_::kFreeAllEvent, 0, queue_); }

    // For a pool of the kernel's own making. The queue is ready once its last buffer has been placed.
    void InitStartBufHandle(TBufHandle, uint8_t num, uint32_t) { buffers_ = num; }
    template <class Pool>
    void InitBufHandle(Pool* pool, uint32_t index, TBufHandle first, uint32_t address, uint32_t bytes) {
        pool->Place_(first, index, kPosition, address, bytes);
        if (index + 1 == buffers_) Own((TBuffAddr*)first, buffers_, true);
    }

    // Internal: where the buffers lie, and the model's number for the queue.
    static constexpr TPosition kPosition =
        destination == TPosition::GM || destination == TPosition::CO2 ? source : destination;
    void Own(const TBuffAddr* buffers, uint32_t count, bool isListed = false, Word firstLock = 0) {
        queue_ = hccl_sched_call(model_::kPipe, model_::kInitQueue, Word(buffers), Word(source), Word(destination),
                                 count, depth, queue_, isListed | firstLock << 1);
    }
    Word queue_ = 0, buffers_ = 0;
};

// Where the data of a queue at one position comes from, or goes to.
constexpr TPosition GetBufferLogicPos(TPosition position, bool isSource) {
    switch (position) {
        case TPosition::A1:
        case TPosition::B1:
        case TPosition::C1:
        case TPosition::VECIN:
            return isSource ? TPosition::GM : position;
        case TPosition::A2:
        case TPosition::B2:
        case TPosition::C2:
        case TPosition::C2PIPE2GM:
            return isSource ? TPosition::A1 : position;
        case TPosition::CO1:
        case TPosition::VECOUT:
            return isSource ? position : TPosition::GM;
        default:
            return position;
    }
}

template <TPosition position, int32_t depth, auto mask = 0>
class TQue : public TQueBind<GetBufferLogicPos(position, true), GetBufferLogicPos(position, false), depth, mask> {};

template <TPosition position = TPosition::LCM>
class TBuf {
  public:
    template <class T>
    HCCL_SCHED_THIN LocalTensor<T> Get() const {
        return LocalTensor<T>(address_.dataLen, address_.bufferAddr, address_.bufferHandle, address_.logicPos);
    }

    template <class T>
    LocalTensor<T> Get(uint32_t elements) const {
        return GetWithOffset<T>(elements, 0);
    }

    template <class T>
    HCCL_SCHED_THIN LocalTensor<T> GetWithOffset(uint32_t elements, uint32_t byteOffset) const {
        return LocalTensor<T>(elements * model_::kBitsOf<T> / 8, address_.bufferAddr + byteOffset,
                              address_.bufferHandle, address_.logicPos);
    }

    template <class T>
    LocalTensor<T> AllocTensor() {
        return Get<T>();
    }
    template <class T>
    LocalTensor<T> DeQue() {
        return Get<T>();
    }
    template <class T>
    void EnQue(const LocalTensor<T>&) {}
    template <class T>
    void FreeTensor(const LocalTensor<T>&) {}

    // For a pool of the kernel's own making.
    void InitStartBufHandle(TBufHandle, uint8_t, uint32_t) {}
    template <class Pool>
    void InitBufHandle(Pool* pool, uint32_t index, TBufHandle first, uint32_t address, uint32_t bytes) {
        address_ = pool->Place_(first, index, position, address, bytes);
    }

    // Internal.
    TBuffAddr address_;
};

}  // namespace AscendC
