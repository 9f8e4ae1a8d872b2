// Kernel types, kinds of core, and a core's place in its launch.
#pragma once

#include "hccl_sched/abi.h"
#include "hccl_sched/ascendc/codes.h"
#include "hccl_sched/prelude.h"

// A check builds the code once for each kind of core that it tells apart.
#ifndef HCCL_SCHED_CORE_TYPE
#define HCCL_SCHED_CORE_TYPE 2
#endif
constexpr int32_t g_coreType = HCCL_SCHED_CORE_TYPE;

enum KernelMetaType : uint8_t {
    KERNEL_TYPE_AIV_ONLY,
    KERNEL_TYPE_AIC_ONLY,
    KERNEL_TYPE_MIX_AIV_1_0,
    KERNEL_TYPE_MIX_AIC_1_0,
    KERNEL_TYPE_MIX_AIC_1_1,
    KERNEL_TYPE_MIX_AIC_1_2,
};

// A launch needs the type before the kernel runs, so the macro leaves a record in the object file: the place in the
// code, the type, whether it has a key, and the key in pieces that fit any assembler.
#define HCCL_SCHED_TASK_TYPE(type, keyed, key)                                                     \
    do {                                                                                           \
        constexpr uint64_t hccl_sched_key = (key);                                                 \
        constexpr int hccl_sched_type = (type);                                                    \
        __asm__ volatile(                                                                          \
            ".pushsection .hccl_sched_types,\"a?\",%%progbits\n.balign 4\n.long 1f-.\n"            \
            ".short %c0,%c1,%c2,%c3,%c4,%c5\n.popsection\n1:" ::"n"(hccl_sched_type),              \
            "n"(keyed), "n"(hccl_sched_key & 0xffff), "n"(hccl_sched_key >> 16 & 0xffff),          \
            "n"(hccl_sched_key >> 32 & 0xffff), "n"(hccl_sched_key >> 48));                        \
        ::hccl_sched_call(::hccl_sched::abi::kKernelType, hccl_sched_type, keyed, hccl_sched_key); \
    } while (false)
// Likewise the place and the mode of `__schedmode__`.
#define HCCL_SCHED_SCHEDULE_MODE(mode)                                                                              \
    __asm__ volatile(".pushsection .hccl_sched_modes,\"a?\",%%progbits\n.balign 4\n.long 1f-.,%c0\n.popsection\n1:" \
                     :                                                                                              \
                     : "n"(mode))
#define KERNEL_TASK_TYPE_DEFAULT(type) HCCL_SCHED_TASK_TYPE(type, 0, 0)
#define KERNEL_TASK_TYPE(key, type) HCCL_SCHED_TASK_TYPE(type, 1, key)

// A check turns `kernel<<<...>>>(arguments)` into a call of this, so that a sample's launch wrapper compiles.
template <class... Arguments>
void hccl_sched_direct_launch(const Arguments&...) {
    const char* reason = "a check cannot launch with <<<...>>>; use the host function's rank.Launch";
    hccl_sched_call(hccl_sched::abi::kRefuse, hccl_sched::abi::Word(reason));
}

#define ASCEND_IS_AIC constexpr(::g_coreType == ::AscendC::AIC)
#define ASCEND_IS_AIV constexpr(::g_coreType == ::AscendC::AIV)
#define ASCEND_IS_NOT_AIC constexpr(::g_coreType != ::AscendC::AIC)
#define ASCEND_IS_NOT_AIV constexpr(::g_coreType != ::AscendC::AIV)

namespace AscendC {

// Internal. The name is short because every call in these headers spells it.
namespace model_ = ::hccl_sched::abi;

using ::g_coreType;

constexpr int32_t MIX = 0;
constexpr int32_t AIC = 1;
constexpr int32_t AIV = 2;

inline int64_t GetBlockIdx() { return hccl_sched_call(model_::kIdentity, model_::kBlockIndex); }
inline int64_t GetBlockNum() { return hccl_sched_call(model_::kIdentity, model_::kBlocks); }
inline int64_t GetSubBlockIdx() { return hccl_sched_call(model_::kIdentity, model_::kSubBlockIndex); }
inline int64_t GetSubBlockIdxImpl() { return GetSubBlockIdx(); }
inline int64_t GetSubBlockNum() { return hccl_sched_call(model_::kIdentity, model_::kSubBlocks); }
inline int64_t GetTaskRatio() { return GetSubBlockNum(); }
inline int64_t GetTaskRation() { return GetSubBlockNum(); }
inline int64_t GetSystemCycle() { return hccl_sched_call(model_::kCycle); }
constexpr int16_t GetDataBlockSizeInBytes() { return 32; }

// The model keeps no system workspace, so all of a workspace is the user's.
inline GM_ADDR GetUserWorkspace(GM_ADDR workspace) { return workspace; }
inline GM_ADDR GetSysWorkSpacePtr() { return reinterpret_cast<GM_ADDR>(512); }  // Only not to be null.
inline void SetSysWorkspace(GM_ADDR) {}
inline void SetSysWorkspaceForce(GM_ADDR) {}

// Hints, and a range for the vendor's own check of bounds.
inline void ICachePreLoad(int64_t) {}
inline int64_t GetICachePreloadStatus() { return 0; }
template <class Tensor, class Offset>
void DataCachePreload(const Tensor&, Offset) {}
template <class T>
void OOMCheckAddrRange(T*, uint64_t) {}
inline void InitDump(bool, uint32_t) {}
inline void InitDump(bool, uint8_t*, uint32_t) {}
#define PRELOAD(lines) static_cast<void>(lines)

}  // namespace AscendC

using AscendC::GetSysWorkSpacePtr;

// The compiler's own names for a core's place. They count blocks, not cores.
inline int64_t get_block_idx() { return AscendC::GetBlockIdx() / AscendC::GetSubBlockNum(); }
inline int64_t get_block_num() { return AscendC::GetBlockNum(); }
inline int64_t get_subblockid() { return AscendC::GetSubBlockIdx(); }
inline int64_t get_subblockdim() { return AscendC::GetSubBlockNum(); }
