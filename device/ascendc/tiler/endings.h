// Tells the check where the operator's host code has crashed, or is still looping.
#pragma once

#include <execinfo.h>
#include <signal.h>
#include <sys/resource.h>

#include "channel.h"

namespace hccl_sched {
namespace tiler {

// Whether the operator's constructors have run.
static bool isConstructed;

// `signal` is 0 for a call of `exit`, or of the function `missing`. This allocates nothing: the heap may be broken.
[[noreturn]] static void Stop(int signal, const void* address, const char* missing, const void* instruction = nullptr) {
    static char line[8192];
    void* frames[64];
    const int count = backtrace(frames, 64);
    int length = snprintf(line, 4096, "{\"stopped\":{\"signal\":%d,\"address\":%zu,\"missing\":\"%.3000s\",\"frames\":[0",
                          signal, size_t(address), missing);
    // A return address lies behind its call, and perhaps on the next line.
    for (int at = 0; at < count; at++) {
        length += snprintf(line + length, 32, ",%zu", size_t(frames[at]) - (frames[at] != instruction));
    }
    length += snprintf(line + length, 32, "]}}\n");
    Send(line, length);
    _exit(0);
}

// Runs before the operator's own constructors, which may crash too.
__attribute__((constructor(101))) static void Guard() {
    channel = dup(STDIN_FILENO);
    close(STDIN_FILENO);
    setvbuf(stdout, nullptr, _IONBF, 0);
    // The first use loads the unwinder.
    void* frame;
    backtrace(&frame, 1);

    static char room[1 << 17];
    const stack_t stack = {room, 0, sizeof room};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    action.sa_sigaction = [](int signal, siginfo_t* info, void* context) {
        const mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
#ifdef __x86_64__
        Stop(signal, info->si_addr, "", reinterpret_cast<void*>(machine.gregs[REG_RIP]));
#else
        Stop(signal, info->si_addr, "", reinterpret_cast<void*>(machine.pc));
#endif
    };
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGXCPU, SIGALRM, SIGXFSZ}) {
        sigaction(signal, &action, nullptr);
    }
    atexit([] { Stop(0, nullptr, ""); });

    for (const auto resource : {RLIMIT_CPU, RLIMIT_AS, RLIMIT_FSIZE}) {
        rlimit limit;
        getrlimit(resource, &limit);
        limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, ReceiveWord());
        setrlimit(resource, &limit);
    }
    alarm(ReceiveWord());
}

}  // namespace tiler
}  // namespace hccl_sched

// Stands in for each function that no source defines.
extern "C" void hccl_sched_missing(const char* symbol) {
    // Constructors register with the kit's bank of tuned tilings. There is no bank here, so nothing would look them up.
    constexpr char kBank[] = "_ZN12tuningtiling";
    if (!hccl_sched::tiler::isConstructed && strncmp(symbol, kBank, sizeof kBank - 1) == 0) return;
    hccl_sched::tiler::Stop(0, nullptr, symbol);
}
