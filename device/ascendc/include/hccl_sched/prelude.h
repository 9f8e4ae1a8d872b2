// Comes before every file of a check. It holds what the vendor's compiler has built in.
#pragma once

// A check always gives the architecture. This is for editors, and for builds that only look at the syntax.
#ifndef __NPU_ARCH__
#define __NPU_ARCH__ 3510
#endif

#define __global__ __attribute__((used))
#define __aicore__
#define __host__
#define __host_aicore__
#define __gm__
#define __ubuf__
#define __cbuf__
#define __local_mem__
// The tag shows in the variable's symbol, and a check then gives each core a copy.
#define __BLOCK_LOCAL__ __attribute__((abi_tag("hccl_sched_block_local")))
#define __forceinline__ inline
#define GM_ADDR __gm__ uint8_t*

// These name a kernel's type or schedule mode before its body. A check moves the statement between the two marks into the body.
#ifdef HCCL_SCHED
#define HCCL_SCHED_MOVED(statement)  \
    hccl_sched_move_start statement; \
    hccl_sched_move_end
#else
#define HCCL_SCHED_MOVED(statement)
#endif
#define HCCL_SCHED_INTO_BODY(type) HCCL_SCHED_MOVED(KERNEL_TASK_TYPE_DEFAULT(type))
#define __schedmode__(mode) HCCL_SCHED_MOVED(HCCL_SCHED_SCHEDULE_MODE(mode))
#define __vector__ HCCL_SCHED_INTO_BODY(KERNEL_TYPE_AIV_ONLY)
#define __cube__ HCCL_SCHED_INTO_BODY(KERNEL_TYPE_AIC_ONLY)
#define __mix__(aics, aivs) \
    HCCL_SCHED_INTO_BODY((aics) == 0 ? KERNEL_TYPE_MIX_AIV_1_0 : KERNEL_TYPE_MIX_AIC_1_0 + (aivs))

// g++ expands these in place, where no hook sees them. As calls, they reach the runtime.
#ifndef __clang__
extern "C" void* hccl_sched_memmove(void* to, const void* from, __SIZE_TYPE__ bytes) noexcept;
extern "C" void* hccl_sched_memset(void* to, int value, __SIZE_TYPE__ bytes) noexcept;
#define __builtin_memcpy hccl_sched_memmove
#define __builtin_memmove hccl_sched_memmove
#define __builtin_memset hccl_sched_memset
#endif
