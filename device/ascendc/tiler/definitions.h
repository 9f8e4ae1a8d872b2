// Keeps what the operator's host code registers, and describes it to the check.
#pragma once

#include "channel.h"
#include "hccl_sched/tiling_data.h"

namespace hccl_sched {
namespace tiler {

// The operator's constructors run first, so each table is made at its first use.
template <class T>
static std::map<std::string, T>& Registered() {
    static auto* table = new std::map<std::string, T>;
    return *table;
}

static std::string Describe(const std::list<ops::OpParamDef>& tensors, const std::list<ops::OpParamDef>& onChip) {
    return Array(tensors, [&](const ops::OpParamDef& general) {
        const ops::OpParamDef* tensor = &general;
        for (const ops::OpParamDef& special : onChip) tensor = special.name_ == general.name_ ? &special : tensor;
        const char* presence = tensor->option_ == ops::DYNAMIC    ? "list"
                               : tensor->option_ == ops::REQUIRED ? "required"
                                                                  : "optional";
        return Object({{"name", Quoted(tensor->name_)},
                       {"presence", Quoted(presence)},
                       {"types", Numbers(tensor->types_)},
                       {"formats", Numbers(tensor->formats_)},
                       {"any_type", Flag(tensor->anyType_)},
                       {"any_format", Flag(tensor->anyFormat_)},
                       {"follows", Quoted(tensor->follows_)},
                       {"value_dependent", Flag(tensor->values_)}});
    });
}

static std::string Describe(const ops::OpAttrDef& attribute) {
    const std::string& kind = attribute.kind_;
    const auto spellFloat = [](float value) {
        // JSON has no infinity, and this becomes one again as a float.
        char text[32];
        snprintf(text, sizeof text, "%.9g", std::isfinite(value) ? value : std::copysign(1e300, value));
        return std::string(text);
    };
    std::string value = kind.find("float") != kind.npos  ? Array(attribute.floats_, spellFloat)
                        : kind.find("bool") != kind.npos ? Array(attribute.integers_, Flag)
                                                         : Numbers(attribute.integers_);
    if (kind.find("list") == kind.npos) value = value.substr(1, value.size() - 2);
    return Object({{"name", Quoted(attribute.name_)},
                   {"required", Flag(attribute.option_ == ops::REQUIRED)},
                   {"kind", Quoted(kind)},
                   {"default", kind == "string" ? Quoted(attribute.text_) : value}});
}

// The structs that are being described, outermost first, and those that are done, innermost first.
struct Struct {
    std::string name, fields;
};
static std::vector<Struct>*open, *done;
static const char* nestedField;

void BeginStruct(const char* name) {
    if (open == nullptr) return;
    if (!open->empty()) open->back().fields += std::string("alignas(8) ::") + name + ' ' + nestedField + "; ";
    open->push_back({name, ""});
}

void AddField(const char* type, const char* name, size_t count) {
    if (open == nullptr) return;
    open->back().fields += std::string(type) + ' ' + name + (count ? '[' + std::to_string(count) + "]; " : "; ");
}

void AddNested(const char* name) { nestedField = name; }

void EndStruct() {
    if (open == nullptr) return;
    done->push_back(open->back());
    open->pop_back();
}

bool AddClass(const char* name, void (*construct)()) { return Registered<void (*)()>()[name] = construct; }

static std::string DescribeClass(const std::pair<const std::string, void (*)()>& registered) {
    std::vector<Struct> lists[2];
    open = &lists[0], done = &lists[1];
    registered.second();
    open = nullptr;
    const auto spell = [](const Struct& one) { return Object({{"name", Quoted(one.name)}, {"fields", Quoted(one.fields)}}); };
    return Object({{"registered_as", Quoted(registered.first)}, {"structs", Array(lists[1], spell)}});
}

// `chips` are the names that the chip of the check goes by.
static std::string Describe(const ops::OpDef& definition, const std::vector<std::string>& chips) {
    ops::OpAICoreConfig config;
    for (const auto& [chip, its] : definition.core_.chips_) {
        if (std::count(chips.begin(), chips.end(), chip)) config = its;
    }
    const auto& functions = gert::OpImplRegisterV2::Of(definition.type_.c_str());
    return Object({{"inputs", Describe(definition.inputs_, config.inputs_)},
                   {"outputs", Describe(definition.outputs_, config.outputs_)},
                   {"attributes", Array(definition.attributes_, [](const auto& one) { return Describe(one); })},
                   {"groups", Array(definition.mc2_.groups_, Quoted)},
                   {"chips", Array(definition.core_.chips_, [](const auto& chip) { return Quoted(chip.first); })},
                   {"file", Quoted(config.settings_["opFile.value"])},
                   {"function", Quoted(config.settings_["opInterface.value"])},
                   {"value_inputs", Numbers(functions.valueInputs_)},
                   {"has_tiling", Flag(functions.tiling_ || definition.core_.tiling_)},
                   {"classes", Array(Registered<void (*)()>(), DescribeClass)}});
}

struct Binding {
    std::string before;
    char* place;
};

static std::map<const void*, Binding>& Bindings() {
    static auto* bindings = new std::map<const void*, Binding>;
    return *bindings;
}

void Bind(const void* object, size_t bytes, void* place) {
    Bindings()[object] = {std::string(static_cast<const char*>(object), bytes), static_cast<char*>(place)};
}

void Unbind(const void* object) {
    const auto bound = Bindings().extract(object);
    if (!bound || bound.mapped().place == nullptr) return;
    // Several objects may share a place, so each brings only what was set through it.
    const auto& [before, place] = bound.mapped();
    const char* now = static_cast<const char*>(object);
    for (size_t at = 0; at < before.size(); at++) {
        if (now[at] != before[at]) place[at] = now[at];
    }
}

}  // namespace tiler
}  // namespace hccl_sched

bool ops::OpDef::Add(OpDef* definition) {
    return hccl_sched::tiler::Registered<OpDef*>()[definition->type_] = definition;
}

gert::OpImplRegisterV2& gert::OpImplRegisterV2::Of(const char* type) {
    return hccl_sched::tiler::Registered<OpImplRegisterV2>()[type];
}
