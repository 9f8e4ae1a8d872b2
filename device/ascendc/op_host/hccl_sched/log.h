// Logging. Errors are kept for the report of a tiling that is refused, and the other levels are dropped.
#pragma once

#include <unistd.h>

#include <cinttypes>
#include <sstream>

#include "hccl_sched/contexts.h"
#include "hccl_sched/log_base.h"
#include "hccl_sched/securec.h"

namespace Ops {
namespace Base {

inline std::string GetOpInfo(const std::string& name) { return name; }
inline std::string GetOpInfo(const char* name) { return name ? name : "nil"; }
inline std::string GetOpInfo(const gert::ExtendedKernelContext* context) {
    return context ? context->GetNodeName() : "nil";
}
inline uint64_t GetTid() { return getpid(); }

inline std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
inline std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }
std::string ToString(const gert::Shape& shape);

}  // namespace Base
}  // namespace Ops

#define HCCL_SCHED_DROP(...) ::hccl_sched::tiler::Drop(__VA_ARGS__)
#define D_OP_LOGE(name, ...) ::hccl_sched::tiler::LogError(__FILE__, __LINE__, __VA_ARGS__)
#define D_OP_LOGW(name, ...) HCCL_SCHED_DROP(__VA_ARGS__)
#define D_OP_LOGI(name, ...) HCCL_SCHED_DROP(__VA_ARGS__)
#define D_OP_LOGD(name, ...) HCCL_SCHED_DROP(__VA_ARGS__)

#define OP_LOGE(name, ...) D_OP_LOGE(name, __VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT(name, ...) D_OP_LOGE(name, __VA_ARGS__)
#define OP_LOGW(name, ...) HCCL_SCHED_DROP(__VA_ARGS__)
#define OP_LOGI(name, ...) HCCL_SCHED_DROP(__VA_ARGS__)
#define OP_LOGD(name, ...) HCCL_SCHED_DROP(__VA_ARGS__)
#define OP_EVENT(name, ...) HCCL_SCHED_DROP(__VA_ARGS__)
#define OP_LOG_FULL(level, name, ...) HCCL_SCHED_DROP(__VA_ARGS__)

#define OP_CHECK_IF(condition, log, action) \
    do {                                    \
        if (condition) {                    \
            log;                            \
            action;                         \
        }                                   \
    } while (false)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
    OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), return ge::GRAPH_FAILED)

// Each takes strings after the operator's name.
#define HCCL_SCHED_INVALID(text, ...) ::hccl_sched::tiler::LogInvalid(__FILE__, __LINE__, text, {__VA_ARGS__})
#define OP_LOGE_WITH_INVALID_INPUT(name, ...) HCCL_SCHED_INVALID("% is missing or invalid", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR(name, ...) HCCL_SCHED_INVALID("the attribute % is %, and should be %", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR_SIZE(name, ...) HCCL_SCHED_INVALID("the attribute % has size %, not %", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE(name, ...) HCCL_SCHED_INVALID("% has the shape %, not %", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(name, ...) HCCL_SCHED_INVALID("% has the type %, not %", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT(name, ...) HCCL_SCHED_INVALID("% has the format %, not %", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(name, ...) HCCL_SCHED_INVALID("% has the value %, not %", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE(name, ...) HCCL_SCHED_INVALID("% has the shape %, not %", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(name, ...) HCCL_SCHED_INVALID("% has rank %, not %", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(name, ...) HCCL_SCHED_INVALID("% has the size %, not %", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE(name, ...) HCCL_SCHED_INVALID("% has the type %, not %", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(name, ...) HCCL_SCHED_INVALID("% has the format %, not %", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(name, ...) HCCL_SCHED_INVALID("% has the length %, not %", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE(name, ...) HCCL_SCHED_INVALID("% has the stride %, not %", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(name, ...) HCCL_SCHED_INVALID("% has the count %, not %", __VA_ARGS__)
#define HCCL_SCHED_BECAUSE(name, ...) HCCL_SCHED_INVALID("% (%): %", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON HCCL_SCHED_BECAUSE
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON HCCL_SCHED_BECAUSE
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON HCCL_SCHED_BECAUSE
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON HCCL_SCHED_BECAUSE
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON HCCL_SCHED_BECAUSE
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON HCCL_SCHED_BECAUSE
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON HCCL_SCHED_BECAUSE
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON HCCL_SCHED_BECAUSE
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON HCCL_SCHED_BECAUSE
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON HCCL_SCHED_BECAUSE
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON HCCL_SCHED_BECAUSE
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON HCCL_SCHED_BECAUSE
#define OP_LOGE_FOR_INVALID_TENSORNUM_WITH_REASON HCCL_SCHED_BECAUSE
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON HCCL_SCHED_BECAUSE

#ifndef unlikely
#define likely(condition) (condition)
#define unlikely(condition) (condition)
#endif
