// Comes before the kernel of an operator, in place of what the vendor's build generates.
// host/cxx/src/operator/kernel.rs puts code in place of the notes that this and the tiling macros leave.
#pragma once

#include <utility>

#include "hccl_sched/ascendc/codes.h"
#include "hccl_sched/ascendc/tiling.h"
#include "hccl_sched/versions.h"

hccl_sched_tiling_structs()

namespace hccl_sched {

// What a launch needs to know of the entry.
struct Entry {
    template <class... Parameters>
    constexpr Entry(void (*function)(Parameters...), void (*call)(uint64_t*, void (*)(Parameters...)) = Enter)
        : kernel((void*)function), enter((void*)call), parameters(sizeof...(Parameters)) {}

    template <class... Parameters>
    static void Enter(uint64_t* arguments, void (*built)(Parameters...)) {
        Call(arguments, built, std::index_sequence_for<Parameters...>());
    }
    template <class... Parameters, size_t... index>
    static void Call(uint64_t* arguments, void (*built)(Parameters...), std::index_sequence<index...>) {
        built((Parameters)arguments[index]...);
    }

    void *kernel, *enter;
    uint64_t parameters;
};

}  // namespace hccl_sched
