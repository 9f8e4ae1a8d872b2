// How the user's code starts, allocates and ends, the abrupt ways included.
#pragma once

#include <cxxabi.h>
#include <stdarg.h>
#include <stdio.h>
#include <unwind.h>

#include <exception>
#include <typeinfo>

#include "library.h"

extern "C" {

[[noreturn]] __attribute__((format(printf, 1, 2))) static void FailWith(const char* format, ...) {
    char what[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(what, sizeof what, format, values);
    va_end(values);
    Fail(what);
}

void __wrap_abort() { Fail("calls abort"); }
void __wrap_exit(int status) { FailWith("calls exit(%d)", status); }
void __wrap__exit(int status) { FailWith("calls _exit(%d)", status); }
void __wrap__Exit(int status) { FailWith("calls _Exit(%d)", status); }
void __wrap_quick_exit(int status) { FailWith("calls quick_exit(%d)", status); }
void __wrap_raise(int signal) { FailWith("raises signal %d", signal); }
void __wrap__ZSt9terminatev() { Fail("calls std::terminate"); }
void __wrap___assert_fail(const char* condition) { FailWith("fails the assertion `%s`", condition); }

void hccl_sched_assertion_failed(const char* condition, const char* format, ...) {
    char message[768];
    va_list values;
    va_start(values, format);
    int length = vsnprintf(message, sizeof message, format, values);
    va_end(values);
    if (length > 0 && size_t(length) < sizeof message && message[length - 1] == '\n') message[--length] = 0;
    FailWith("fails the assertion `%s`%s%s", condition, length > 0 ? ": " : "", message);
}

// A core may use the heap blocks that it allocated itself, and no others.
#define HCCL_SCHED_ALLOCATOR(real, wrapper) \
    void* real(size_t);                     \
    void* wrapper(size_t bytes) { return (void*)Send(kHeap, real(bytes), bytes); }
HCCL_SCHED_ALLOCATOR(__real_malloc, __wrap_malloc)
HCCL_SCHED_ALLOCATOR(__real__Znwm, __wrap__Znwm)
HCCL_SCHED_ALLOCATOR(__real__Znam, __wrap__Znam)
HCCL_SCHED_ALLOCATOR(__real___cxa_allocate_exception, __wrap___cxa_allocate_exception)

// Placement `new`, in place of the library's inline function, which g++ calls.
void* hccl_sched_place(size_t bytes, void* object) __asm__("_ZnwmPv");
void* hccl_sched_place(size_t bytes, void* object) {
    if (!OnStack(object, bytes)) Send(kPlacement, object, bytes);
    return object;
}

// The library's guards would block the only thread.
int __wrap___cxa_guard_acquire(char* guard) { return *guard ? 0 : (Send(kStaticInit, true), 1); }
void __wrap___cxa_guard_release(char* guard) { *guard = 1, Send(kStaticInit, false); }
void __wrap___cxa_guard_abort(char*) { Send(kStaticInit, false); }

// Globals end with their execution, not with the process.
int __wrap___cxa_atexit(void (*destroy)(void*), void* object) { return Send(kAtExit, destroy, object); }

// The unwinder asks this while it looks for a handler, so the frames of the throw are still there.
__attribute__((used)) _Unwind_Reason_Code hccl_sched_personality(int, _Unwind_Action, uint64_t,
                                                                 _Unwind_Exception* thrown, _Unwind_Context*) {
    struct Trace {
        Word places[32];
        size_t count;
    } trace = {};
    const auto record = [](_Unwind_Context* context, void* state) {
        Trace& trace = *static_cast<Trace*>(state);
        trace.places[trace.count++] = _Unwind_GetIP(context);
        return trace.count < 32 ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    _Unwind_Backtrace(record, &trace);

    char what[1024];
    __cxxabiv1::__cxa_begin_catch(thrown);
    char* type =
        __cxxabiv1::__cxa_demangle(__cxxabiv1::__cxa_current_exception_type()->name(), nullptr, nullptr, nullptr);
    try {
        throw;
    } catch (const std::exception& error) {
        snprintf(what, sizeof what, "throws %s: %s", type, error.what());
    } catch (...) {
        snprintf(what, sizeof what, "throws an exception of type %s", type);
    }
    free(type);
    __cxxabiv1::__cxa_end_catch();
    Send(kFail, what, trace.places, trace.count);
    __builtin_trap();
}

// Calls `function(data, extra)`. If `bytes` is not 0, `data` is first copied to this stack. No exception gets past.
void hccl_sched_run(void (*function)(void*, void*), void* data, size_t bytes, void* extra) {
    __asm__ volatile(".cfi_personality 0x1b, hccl_sched_personality");
    function(bytes ? __real_memmove(__builtin_alloca(bytes), data, bytes) : data, extra);
    __asm__ volatile("" ::: "memory");
}

}  // extern "C"
