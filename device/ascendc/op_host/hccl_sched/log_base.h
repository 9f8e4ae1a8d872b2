// The layer below the logging macros, on which repositories build macros of their own.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

namespace hccl_sched {
namespace tiler {

// Writes `file:line: text` to the log.
void LogError(const char* file, int line, const char* format, ...);

struct Blank {
    Blank(const char* value) : text(value ? value : "null") {}
    Blank(const std::string& value) : text(value) {}
    template <class T, class = std::enable_if_t<std::is_arithmetic<T>::value>>
    Blank(T value) : text(std::to_string(value)) {}

    std::string text;
};

// Each `%` in `text` takes one of `blanks`.
void LogInvalid(const char* file, int line, const char* text, const std::vector<Blank>& blanks);

template <class... Arguments>
void Drop(const Arguments&...) {}

}  // namespace tiler
}  // namespace hccl_sched

enum { DLOG_DEBUG, DLOG_INFO, DLOG_WARN, DLOG_ERROR, DLOG_NULL, DLOG_EVENT = 0x10 };
enum { DLOG_TYPE_DEBUG, DLOG_TYPE_SECURITY, DLOG_TYPE_RUN };
enum { OP = 63 };

inline int32_t CheckLogLevel(int32_t, int32_t level) { return level == DLOG_ERROR; }
inline int32_t AlogCheckDebugLevel(int32_t module, int32_t level) { return CheckLogLevel(module, level); }
void DlogRecord(int32_t module, int32_t level, const char* format, ...);
#define AlogRecord(module, type, level, ...) DlogRecord(module, level, __VA_ARGS__)

// These repeat what has just been logged, for the framework's own error report.
#define REPORT_INNER_ERR_MSG(...) ((void)0)
#define REPORT_INNER_ERROR(...) ((void)0)
#define REPORT_CALL_ERROR(...) ((void)0)
#define REPORT_INPUT_ERROR(...) ((void)0)
#define REPORT_PREDEFINED_ERR_MSG(...) ((void)0)
