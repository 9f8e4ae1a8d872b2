// An operator's list of tensors, as the framework lays it out in words of 64 bits: the offset in bytes of the addresses,
// then for each tensor a word with its rank and its dimensions, and then the addresses.
#pragma once

#include "hccl_sched/ascendc/debug.h"

namespace AscendC {

template <class T>
class TensorDesc {
  public:
    // Where GetDesc is to put the dimensions.
    void SetShapeAddr(uint64_t* shapePtr) { shape_ = shapePtr; }

    uint64_t GetDim() const { return rank_; }
    uint64_t GetIndex() const { return index_; }
    T* GetDataPtr() const { return data_; }

    uint64_t GetShape(uint32_t offset) const {
        ascendc_assert(offset < rank_, "GetShape asks for dimension %u of %lu", offset, rank_);
        return shape_[offset];
    }

    // As on the device, its size counts bytes.
    GlobalTensor<T> GetDataObj() const {
        uint64_t bytes = sizeof(T);
        for (uint64_t axis = 0; axis < rank_; axis++) bytes *= shape_[axis];
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data_, bytes);
        return tensor;
    }

  private:
    friend class ListTensorDesc;
    uint64_t rank_ = 0, index_ = 0, *shape_ = nullptr;
    T* data_ = nullptr;
};

class ListTensorDesc {
  public:
    ListTensorDesc() = default;
    ListTensorDesc(void* data, uint32_t = ~0u, uint32_t = ~0u) { Init(data); }
    void Init(void* data, uint32_t = ~0u, uint32_t = ~0u) { words_ = static_cast<const uint64_t*>(data); }

    // All tensors have one rank. A list without shapes has a rank of 0, and its length beside that.
    uint32_t GetSize() const {
        if (words_ == nullptr) return 0;
        return Rank() == 0 ? (words_[1] >> 32 ? words_[1] >> 32 : 1) : (words_[0] / 8 - 1) / (1 + Rank());
    }

    template <class T>
    T* GetDataPtr(uint32_t index) const {
        ascendc_assert(index < GetSize(), "a list of %u tensors is asked for number %u", GetSize(), index);
        return (T*)words_[words_[0] / 8 + index];
    }

    template <class T>
    void GetDesc(TensorDesc<T>& desc, uint32_t index) const {
        desc.data_ = GetDataPtr<T>(index);
        desc.index_ = index;
        desc.rank_ = Rank();
        for (uint32_t axis = 0; axis < Rank(); axis++) desc.shape_[axis] = words_[2 + index * (1 + Rank()) + axis];
    }

  private:
    uint32_t Rank() const { return words_[1]; }

    const uint64_t* words_ = nullptr;
};

}  // namespace AscendC
