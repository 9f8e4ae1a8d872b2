// The contexts that the framework hands to an operator's host functions.
#pragma once

#include "hccl_sched/platform.h"
#include "hccl_sched/tensors.h"

namespace gert {

struct AnchorInstanceInfo {
    size_t GetInstanceNum() const { return count_; }
    size_t GetInstanceStart() const { return start_; }

    size_t start_, count_;
};

// The inputs or the outputs of one call.
struct Side {
    // By position among all tensors. One that is left out keeps its position.
    const Tensor* At(size_t position) const { return position < tensors.size() ? tensors[position] : nullptr; }
    // By position in the definition, and in the list that stands there.
    const Tensor* At(size_t index, size_t member) const {
        return Anchor(index) && member < anchors[index].count_ ? tensors[anchors[index].start_ + member] : nullptr;
    }
    const AnchorInstanceInfo* Anchor(size_t index) const { return index < anchors.size() ? &anchors[index] : nullptr; }

    std::vector<const Tensor*> tensors;
    std::vector<AnchorInstanceInfo> anchors;
};

struct ComputeNodeInfo {
    const char* GetNodeName() const { return type_.c_str(); }
    const char* GetNodeType() const { return type_.c_str(); }
    const RuntimeAttrs* GetAttrs() const { return &attributes_; }
    size_t GetInputsNum() const { return inputs_.tensors.size(); }
    size_t GetOutputsNum() const { return outputs_.tensors.size(); }
    size_t GetIrInputsNum() const { return inputs_.anchors.size(); }
    size_t GetIrOutputsNum() const { return outputs_.anchors.size(); }
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t index) const { return inputs_.Anchor(index); }
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t index) const { return outputs_.Anchor(index); }
    const CompileTimeTensorDesc* GetInputTdInfo(size_t position) const { return inputs_.At(position); }
    const CompileTimeTensorDesc* GetOutputTdInfo(size_t position) const { return outputs_.At(position); }

    std::string type_;
    Side inputs_, outputs_;
    RuntimeAttrs attributes_;
};

// The four ways to name an input, for each thing that can be asked about it.
#define HCCL_SCHED_INPUT_GETTERS(Result, What, from)                                                    \
    Result GetInput##What(size_t position) const { return from(node_->inputs_.At(position)); }          \
    Result GetRequiredInput##What(size_t index) const { return from(node_->inputs_.At(index, 0)); }     \
    Result GetOptionalInput##What(size_t index) const { return from(node_->inputs_.At(index, 0)); }     \
    Result GetDynamicInput##What(size_t index, size_t member) const { return from(node_->inputs_.At(index, member)); }

struct ExtendedKernelContext {
    const char* GetNodeName() const { return node_->GetNodeName(); }
    const char* GetNodeType() const { return node_->GetNodeType(); }
    const RuntimeAttrs* GetAttrs() const { return node_->GetAttrs(); }
    const ComputeNodeInfo* GetComputeNodeInfo() const { return node_; }
    size_t GetComputeNodeInputNum() const { return node_->GetInputsNum(); }
    size_t GetComputeNodeOutputNum() const { return node_->GetOutputsNum(); }
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t index) const { return node_->inputs_.Anchor(index); }
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t index) const { return node_->outputs_.Anchor(index); }
    HCCL_SCHED_INPUT_GETTERS(const CompileTimeTensorDesc*, Desc, )
    HCCL_SCHED_INPUT_GETTERS(const Tensor*, Tensor, )
    const CompileTimeTensorDesc* GetOutputDesc(size_t position) const { return node_->outputs_.At(position); }

    const ComputeNodeInfo* node_ = nullptr;
};

struct TilingData {
    void* GetData() const { return data_; }
    size_t GetCapacity() const { return capacity_; }
    size_t GetDataSize() const { return bytes_; }
    void SetDataSize(size_t bytes) { bytes_ = bytes; }

    template <class T>
    ge::graphStatus Append(const T* values, size_t count) {
        if (bytes_ + count * sizeof(T) > capacity_) return ge::GRAPH_FAILED;
        memcpy(data_ + bytes_, values, count * sizeof(T));
        bytes_ += count * sizeof(T);
        return ge::GRAPH_SUCCESS;
    }
    template <class T>
    ge::graphStatus Append(const T& value) {
        return Append(&value, 1);
    }

    char* data_ = nullptr;
    size_t capacity_ = 0, bytes_ = 0;
};

// A getter and a setter of one result.
#define HCCL_SCHED_RESULT(Type, Name, member) \
    Type Get##Name() const { return member; } \
    ge::graphStatus Set##Name(Type value) { return member = value, ge::GRAPH_SUCCESS; }

struct TilingContext : ExtendedKernelContext {
    HCCL_SCHED_INPUT_GETTERS(const StorageShape*, Shape, ShapeOf)
    const StorageShape* GetOutputShape(size_t position) const { return ShapeOf(node_->outputs_.At(position)); }
    fe::PlatFormInfos* GetPlatformInfo() const { return &fe::PlatFormInfos::Chip(); }
    int32_t GetDeterministic() const { return 0; }
    int32_t GetDeterministicLevel() const { return 0; }

    const void* GetCompileInfo() const { return compileInfo_; }
    template <class T>
    const T* GetCompileInfo() const {
        return static_cast<const T*>(compileInfo_);
    }

    TilingData* GetRawTilingData() const { return &tiling_; }
    template <class T>
    T* GetTilingData() const {
        if (sizeof(T) > tiling_.capacity_) return nullptr;
        tiling_.SetDataSize(sizeof(T));
        return static_cast<T*>(tiling_.GetData());
    }

    size_t GetWorkspaceNum() const { return workspaceCount_; }
    size_t* GetWorkspaceSizes(size_t count) const {
        return count > std::size(workspaces_) ? nullptr : (workspaceCount_ = count, workspaces_);
    }

    HCCL_SCHED_RESULT(uint64_t, TilingKey, key_)
    HCCL_SCHED_RESULT(uint32_t, BlockDim, blocks_)
    HCCL_SCHED_RESULT(uint32_t, SimdNumBlocks, blocks_)
    HCCL_SCHED_RESULT(uint32_t, ScheduleMode, scheduleMode_)
    HCCL_SCHED_RESULT(uint32_t, AicpuBlockDim, aicpuBlocks_)
    HCCL_SCHED_RESULT(uint32_t, AicpuNumBlocks, aicpuBlocks_)
    HCCL_SCHED_RESULT(uint32_t, LocalMemorySize, localBytes_)
    HCCL_SCHED_RESULT(int32_t, TilingCond, condition_)

    static const StorageShape* ShapeOf(const Tensor* tensor) { return tensor ? &tensor->shape_ : nullptr; }

    const void* compileInfo_ = nullptr;
    mutable TilingData tiling_;
    mutable size_t workspaces_[16] = {}, workspaceCount_ = 0;
    uint64_t key_ = 0;
    uint32_t blocks_ = 0, scheduleMode_ = 0, aicpuBlocks_ = 0, localBytes_ = 0;
    int32_t condition_ = 0;
};

struct TilingParseContext : ExtendedKernelContext {
    fe::PlatFormInfos* GetPlatformInfo() const { return &fe::PlatFormInfos::Chip(); }
    const char* GetCompiledJson() const { return "{}"; }
    template <class T>
    T* GetCompiledInfo() const {
        return static_cast<T*>(compileInfo_);
    }

    void* compileInfo_ = nullptr;
};

// The host function gives each output its shape and type, so nothing is ever inferred. These only have to compile.
struct InferShapeContext : ExtendedKernelContext {
    HCCL_SCHED_INPUT_GETTERS(const Shape*, Shape, Unknown<const Shape*>)
    Shape* GetOutputShape(size_t) const { return nullptr; }

    template <class T>
    static T Unknown(const Tensor*) {
        return T();
    }
};

struct InferShapeRangeContext : ExtendedKernelContext {
    HCCL_SCHED_INPUT_GETTERS(const Range<Shape>*, ShapeRange, InferShapeContext::Unknown<const Range<Shape>*>)
    Range<Shape>* GetOutputShapeRange(size_t) const { return nullptr; }
};

struct InferDataTypeContext : ExtendedKernelContext {
    HCCL_SCHED_INPUT_GETTERS(ge::DataType, DataType, InferShapeContext::Unknown<ge::DataType>)
    ge::DataType GetOutputDataType(size_t) const { return ge::DT_UNDEFINED; }
    ge::graphStatus SetOutputDataType(size_t, ge::DataType) { return ge::GRAPH_SUCCESS; }
};

#undef HCCL_SCHED_RESULT
#undef HCCL_SCHED_INPUT_GETTERS

}  // namespace gert
