// What a tiling function learns of an operator's tensors and attributes, in namespace `gert`.
#pragma once

#include "hccl_sched/graph.h"

namespace gert {

class Shape {
  public:
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = INT64_MIN;

    Shape() = default;
    Shape(std::initializer_list<int64_t> dims) {
        for (int64_t dim : dims) AppendDim(dim);
    }

    size_t GetDimNum() const { return count_; }
    void SetDimNum(size_t count) { count_ = count; }
    bool IsScalar() const { return count_ == 0; }
    void SetScalar() { count_ = 0; }
    int64_t GetDim(size_t index) const { return index < kMaxDimNum ? dims_[index] : kInvalidDimValue; }
    int64_t& operator[](size_t index) { return dims_[index]; }
    const int64_t& operator[](size_t index) const { return dims_[index]; }

    void SetDim(size_t index, int64_t dim) {
        if (index >= kMaxDimNum) return;
        dims_[index] = dim;
        count_ = std::max(count_, index + 1);
    }
    Shape& AppendDim(int64_t dim) {
        SetDim(count_, dim);
        return *this;
    }
    int64_t GetShapeSize() const {
        int64_t size = 1;
        for (size_t index = 0; index < count_; index++) size *= dims_[index];
        return size;
    }
    bool operator==(const Shape& other) const {
        return count_ == other.count_ && std::equal(dims_, dims_ + count_, other.dims_);
    }
    bool operator!=(const Shape& other) const { return !(*this == other); }

  private:
    size_t count_ = 0;
    int64_t dims_[kMaxDimNum] = {};
};

class StorageShape {
  public:
    StorageShape() = default;
    StorageShape(std::initializer_list<int64_t> origin, std::initializer_list<int64_t> storage)
        : origin_(origin), storage_(storage) {}

    const Shape& GetShape() const { return origin_; }
    const Shape& GetOriginShape() const { return origin_; }
    const Shape& GetStorageShape() const { return storage_; }
    Shape& MutableOriginShape() { return origin_; }
    Shape& MutableStorageShape() { return storage_; }
    bool operator==(const StorageShape& other) const { return origin_ == other.origin_ && storage_ == other.storage_; }
    bool operator!=(const StorageShape& other) const { return !(*this == other); }

  private:
    Shape origin_, storage_;
};

struct StorageFormat {
    ge::Format GetOriginFormat() const { return origin_; }
    ge::Format GetStorageFormat() const { return storage_; }

    ge::Format origin_ = ge::FORMAT_ND, storage_ = ge::FORMAT_ND;
};

struct CompileTimeTensorDesc {
    ge::DataType GetDataType() const { return type_; }
    const StorageFormat& GetFormat() const { return format_; }
    ge::Format GetOriginFormat() const { return format_.origin_; }
    ge::Format GetStorageFormat() const { return format_.storage_; }

    ge::DataType type_ = ge::DT_UNDEFINED;
    StorageFormat format_;
};

struct Tensor : CompileTimeTensorDesc {
    const StorageShape& GetShape() const { return shape_; }
    const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
    const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
    int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
    size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), type_); }

    // Null unless the definition gives the input a `ValueDepend`.
    const void* GetAddr() const { return values_.empty() ? nullptr : values_.data(); }
    template <class T>
    const T* GetData() const {
        return static_cast<const T*>(GetAddr());
    }

    StorageShape shape_;
    std::string values_;
};

struct ContinuousVector {
    size_t GetSize() const { return count_; }
    size_t GetCapacity() const { return count_; }
    const void* GetData() const { return data_; }

    size_t count_ = 0;
    const void* data_ = nullptr;
};

template <class T>
struct TypedContinuousVector : ContinuousVector {
    const T* GetData() const { return static_cast<const T*>(data_); }
};

template <class T>
struct Range {
    Range(T* min = nullptr, T* max = nullptr) : min_(min), max_(max) {}
    T* GetMin() const { return min_; }
    T* GetMax() const { return max_; }
    void SetMin(T* min) { min_ = min; }
    void SetMax(T* max) { max_ = max; }

    T *min_, *max_;
};

struct RuntimeAttrs {
    // An integer is stored in 64 bits, and may be read in fewer.
    template <class T>
    const T* GetAttrPointer(size_t index) const {
        return index < values_.size() ? static_cast<const T*>(values_[index]) : nullptr;
    }
    size_t GetAttrNum() const { return values_.size(); }
    const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
    const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
    const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
    const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
    const auto* GetListInt(size_t index) const { return GetAttrPointer<TypedContinuousVector<int64_t>>(index); }
    const auto* GetListFloat(size_t index) const { return GetAttrPointer<TypedContinuousVector<float>>(index); }

    std::vector<const void*> values_;
};

}  // namespace gert
