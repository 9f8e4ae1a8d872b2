// An operator's definition, and the registration of its host functions.
#pragma once

#include <list>

#include "hccl_sched/contexts.h"

// A setter for something that plays no part in a launch.
#define HCCL_SCHED_IGNORED(Class, Name) \
    template <class... Arguments>       \
    Class& Name(const Arguments&...) {  \
        return *this;                   \
    }                                   \
    template <class T>                  \
    Class& Name(std::initializer_list<T>) { return *this; }

#define HCCL_SCHED_JOIN_(a, b) a##b
#define HCCL_SCHED_JOIN(a, b) HCCL_SCHED_JOIN_(a, b)
#define HCCL_SCHED_REGISTER [[maybe_unused]] static const auto HCCL_SCHED_JOIN(hccl_sched_registered_, __COUNTER__) =

namespace gert {

using TilingFunction = ge::graphStatus (*)(TilingContext*);

// What is registered for one type of operator, from any number of places.
class OpImplRegisterV2 {
  public:
    static OpImplRegisterV2& Of(const char* type);

    OpImplRegisterV2& Tiling(TilingFunction function, size_t = 0) { return tiling_ = function, *this; }

    template <class Info, class Context>
    OpImplRegisterV2& TilingParse(ge::graphStatus (*function)(Context*)) {
        parse_ = reinterpret_cast<decltype(parse_)>(function);
        compileInfo_ = new Info();
        return *this;
    }

    OpImplRegisterV2& InputsDataDependency(std::initializer_list<int32_t> inputs) {
        return valueInputs_.insert(inputs), *this;
    }
    OpImplRegisterV2& TilingInputsDataDependency(std::initializer_list<int32_t> inputs,
                                                 std::initializer_list<int> = {}) {
        return InputsDataDependency(inputs);
    }

    HCCL_SCHED_IGNORED(OpImplRegisterV2, InferShape)
    HCCL_SCHED_IGNORED(OpImplRegisterV2, InferShapeRange)
    HCCL_SCHED_IGNORED(OpImplRegisterV2, InferDataType)
    HCCL_SCHED_IGNORED(OpImplRegisterV2, InferOutDataTypeSameWithFirstInput)
    HCCL_SCHED_IGNORED(OpImplRegisterV2, OutputShapeDependOnCompute)
    HCCL_SCHED_IGNORED(OpImplRegisterV2, GenSimplifiedKey)
    HCCL_SCHED_IGNORED(OpImplRegisterV2, HostInputs)
    HCCL_SCHED_IGNORED(OpImplRegisterV2, PrivateAttr)
    HCCL_SCHED_IGNORED(OpImplRegisterV2, ExceptionDumpParseFunc)

    TilingFunction tiling_ = nullptr;
    ge::graphStatus (*parse_)(TilingParseContext*) = nullptr;
    void* compileInfo_ = nullptr;
    std::set<int32_t> valueInputs_;
};

enum TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

}  // namespace gert

#define IMPL_OP(type) HCCL_SCHED_REGISTER &::gert::OpImplRegisterV2::Of(#type)
#define IMPL_OP_OPTILING(type) IMPL_OP(type)
#define IMPL_OP_INFERSHAPE(type) IMPL_OP(type)

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class DependScope { ALL, TILING };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class HcclServerType { AICPU, AICORE, CCU };

struct OpParamDef {
    OpParamDef& ParamType(Option option) { return option_ = option, *this; }
    // The lists of all tensors run in parallel, and each position is one combination.
    OpParamDef& DataType(std::vector<ge::DataType> types) { return types_ = types, anyType_ = false, *this; }
    OpParamDef& Format(std::vector<ge::Format> formats) { return formats_ = formats, anyFormat_ = false, *this; }
    // Each entry of these goes with every combination.
    OpParamDef& DataTypeList(std::vector<ge::DataType> types) { return types_ = types, anyType_ = true, *this; }
    OpParamDef& FormatList(std::vector<ge::Format> formats) { return formats_ = formats, anyFormat_ = true, *this; }
    OpParamDef& ValueDepend(Option, DependScope = DependScope::ALL) { return values_ = true, *this; }
    OpParamDef& Follow(const char* input, FollowType = FollowType::ALL) { return follows_ = input, *this; }

    OpParamDef& UnknownShapeFormat(std::vector<ge::Format>) { return *this; }
    HCCL_SCHED_IGNORED(OpParamDef, DataTypeForBinQuery)
    HCCL_SCHED_IGNORED(OpParamDef, FormatForBinQuery)
    HCCL_SCHED_IGNORED(OpParamDef, AutoContiguous)
    HCCL_SCHED_IGNORED(OpParamDef, IgnoreContiguous)
    HCCL_SCHED_IGNORED(OpParamDef, OutputShapeDependOnCompute)
    HCCL_SCHED_IGNORED(OpParamDef, Scalar)
    HCCL_SCHED_IGNORED(OpParamDef, ScalarList)
    HCCL_SCHED_IGNORED(OpParamDef, To)
    HCCL_SCHED_IGNORED(OpParamDef, Version)
    HCCL_SCHED_IGNORED(OpParamDef, Comment)

    std::string name_, follows_;
    Option option_ = REQUIRED;
    std::vector<ge::DataType> types_;
    std::vector<ge::Format> formats_;
    bool anyType_ = false, anyFormat_ = false, values_ = false;
};

struct OpAttrDef {
    OpAttrDef& AttrType(Option option) { return option_ = option, *this; }
    OpAttrDef& Int(int64_t value = 0) { return Holds("int", {value}); }
    OpAttrDef& Bool(bool value = false) { return Holds("bool", {value}); }
    OpAttrDef& Float(float value = 0) { return floats_ = {value}, Holds("float", {}); }
    OpAttrDef& String(const char* value = "") { return text_ = value, Holds("string", {}); }
    OpAttrDef& ListInt(std::vector<int64_t> values = {}) { return Holds("list_int", values); }
    OpAttrDef& ListBool(std::vector<bool> values = {}) { return Holds("list_bool", {values.begin(), values.end()}); }
    OpAttrDef& ListFloat(std::vector<float> values = {}) { return floats_ = values, Holds("list_float", {}); }
    HCCL_SCHED_IGNORED(OpAttrDef, Version)
    HCCL_SCHED_IGNORED(OpAttrDef, Comment)

    OpAttrDef& Holds(const char* kind, std::vector<int64_t> values) { return kind_ = kind, integers_ = values, *this; }

    std::string name_, kind_ = "int", text_;
    Option option_ = REQUIRED;
    std::vector<int64_t> integers_ = {0};
    std::vector<float> floats_;
};

// The entry of this name, which is added if it is new.
template <class Entry>
Entry& Named(std::list<Entry>& entries, const char* name) {
    for (Entry& entry : entries) {
        if (entry.name_ == name) return entry;
    }
    entries.emplace_back().name_ = name;
    return entries.back();
}

struct OpTensors {
    OpParamDef& Input(const char* name) { return Named(inputs_, name); }
    OpParamDef& Output(const char* name) { return Named(outputs_, name); }

    std::list<OpParamDef> inputs_, outputs_;
};

// What differs on one chip. Its tensors replace their namesakes.
struct OpAICoreConfig : OpTensors {
    OpAICoreConfig(const char* = nullptr) {}
    OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value) { return settings_[key] = value, *this; }
    HCCL_SCHED_IGNORED(OpAICoreConfig, DynamicCompileStaticFlag)
    HCCL_SCHED_IGNORED(OpAICoreConfig, DynamicFormatFlag)
    HCCL_SCHED_IGNORED(OpAICoreConfig, DynamicRankSupportFlag)
    HCCL_SCHED_IGNORED(OpAICoreConfig, DynamicShapeSupportFlag)
    HCCL_SCHED_IGNORED(OpAICoreConfig, NeedCheckSupportFlag)
    HCCL_SCHED_IGNORED(OpAICoreConfig, PrecisionReduceFlag)

    std::map<std::string, std::string> settings_;
};

struct OpAICoreDef {
    OpAICoreDef& SetTiling(gert::TilingFunction function) { return tiling_ = function, *this; }
    OpAICoreDef& AddConfig(const char* chip, const OpAICoreConfig& config = {}) { return chips_[chip] = config, *this; }
    HCCL_SCHED_IGNORED(OpAICoreDef, SetCheckSupport)
    HCCL_SCHED_IGNORED(OpAICoreDef, SetOpSelectFormat)
    HCCL_SCHED_IGNORED(OpAICoreDef, SetOpSupportInfo)
    HCCL_SCHED_IGNORED(OpAICoreDef, SetOpSpecInfo)
    HCCL_SCHED_IGNORED(OpAICoreDef, SetParamGeneralize)
    HCCL_SCHED_IGNORED(OpAICoreDef, LaunchWithZeroEleOutputTensors)

    gert::TilingFunction tiling_ = nullptr;
    std::map<std::string, OpAICoreConfig> chips_;
};

struct OpMC2Def {
    OpMC2Def& HcclGroup(const char* attribute) { return HcclGroup({attribute}); }
    OpMC2Def& HcclGroup(std::initializer_list<const char*> names) { return HcclGroup(std::vector(names)); }
    OpMC2Def& HcclGroup(std::vector<const char*> names) { return groups_.assign(names.begin(), names.end()), *this; }
    HCCL_SCHED_IGNORED(OpMC2Def, HcclServerType)

    std::vector<std::string> groups_;
};

class OpDef : public OpTensors {
  public:
    explicit OpDef(const char* type) : type_(type) {}
    static bool Add(OpDef* definition);

    OpAttrDef& Attr(const char* name) { return Named(attributes_, name); }
    OpAICoreDef& AICore() { return core_; }
    OpMC2Def& MC2() { return mc2_; }
    HCCL_SCHED_IGNORED(OpDef, SetInferShape)
    HCCL_SCHED_IGNORED(OpDef, SetInferShapeRange)
    HCCL_SCHED_IGNORED(OpDef, SetInferDataType)
    HCCL_SCHED_IGNORED(OpDef, FormatMatchMode)
    HCCL_SCHED_IGNORED(OpDef, EnableFallBack)
    HCCL_SCHED_IGNORED(OpDef, Comment)

    std::string type_;
    std::list<OpAttrDef> attributes_;
    OpAICoreDef core_;
    OpMC2Def mc2_;
};

}  // namespace ops

#define OP_ADD(type, ...) HCCL_SCHED_REGISTER ::ops::OpDef::Add(new type(#type))

#undef HCCL_SCHED_IGNORED
