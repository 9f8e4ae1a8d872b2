// Tiling keys that pack the template arguments of a kernel. hccl_sched/ascendc/template_keys.h is the kernel's side.
#pragma once

#include "hccl_sched/ascendc/template_constants.h"
#include "hccl_sched/graph.h"

namespace hccl_sched {
namespace tiler {

struct KeyField {
    const char* name;
    uint32_t bits;
    // For a UINT, its kind and then its values, of which the key holds an index. Empty if it holds the value itself.
    std::vector<uint64_t> declared;
};

uint64_t PackKey(const std::vector<KeyField>& fields, const std::vector<uint64_t>& values);

template <class... Values>
uint64_t Key(const std::vector<KeyField>& fields, Values... values) {
    return PackKey(fields, {static_cast<uint64_t>(values)...});
}

}  // namespace tiler
}  // namespace hccl_sched

#define ASCENDC_TPL_ARGS_DECL(type, ...) \
    static const std::vector<::hccl_sched::tiler::KeyField> hccl_sched_key_fields { __VA_ARGS__ }
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) {#name, bits, {__VA_ARGS__}}
#define ASCENDC_TPL_BOOL_DECL(name, ...) {#name, 1, {}}
#define ASCENDC_TPL_DTYPE_DECL(name, ...) {#name, 8, {}}
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) {#name, 8, {}}
#define ASCENDC_TPL_FORMAT_DECL(name, ...) {#name, 8, {}}
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) {#name, 8, {}}
#define ASCENDC_TPL_SEL(...)

#define GET_TPL_TILING_KEY(...) ::hccl_sched::tiler::Key(hccl_sched_key_fields, __VA_ARGS__)
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))
