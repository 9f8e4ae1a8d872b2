// Tiling keys that pack the template arguments of a kernel.
#pragma once

#include "hccl_sched/ascendc/codes.h"
#include "hccl_sched/ascendc/template_constants.h"

#ifndef HCCL_SCHED_OPERATOR
// A host function that launches such a kernel names the instance itself.
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)
#else
// host/cxx/src/operator/keys.rs reads these notes, and takes them out of the text.
#define ASCENDC_TPL_ARGS_DECL(type, ...) hccl_sched_key_fields(__VA_ARGS__)
#define ASCENDC_TPL_UINT_DECL(name, ...) uint(#name, __VA_ARGS__)
#define ASCENDC_TPL_BOOL_DECL(name, ...) bit(#name)
#define ASCENDC_TPL_DTYPE_DECL(name, ...) byte(#name)
#define ASCENDC_TPL_FORMAT_DECL(name, ...) byte(#name)
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) type(#name)
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) cores(#name)

#define ASCENDC_TPL_SEL(...) hccl_sched_key_instances(__VA_ARGS__)
#define ASCENDC_TPL_ARGS_SEL(...) group(__VA_ARGS__)
#define ASCENDC_TPL_UINT_SEL(name, ...) values(#name, __VA_ARGS__)
#define ASCENDC_TPL_BOOL_SEL(name, ...) values(#name, ASCENDC_TPL_UI_LIST, __VA_ARGS__)
#define ASCENDC_TPL_DTYPE_SEL(name, ...) values(#name, ASCENDC_TPL_UI_LIST, __VA_ARGS__)
#define ASCENDC_TPL_FORMAT_SEL(name, ...) values(#name, ASCENDC_TPL_UI_LIST, __VA_ARGS__)
#define ASCENDC_TPL_DATATYPE_SEL(name, ...) values(#name, ASCENDC_TPL_UI_LIST, __VA_ARGS__)
#define ASCENDC_TPL_SHARED_KERNEL_TYPE_SEL(name, ...) values(#name, ASCENDC_TPL_UI_LIST, __VA_ARGS__)
#define ASCENDC_TPL_KERNEL_TYPE_SEL(...) cores(__VA_ARGS__)
#define ASCENDC_TPL_TILING_STRUCT_SEL(...) tiling(__VA_ARGS__)
#define ASCENDC_TPL_DETERMINISTIC_SEL(...) deterministic(__VA_ARGS__)
#endif
