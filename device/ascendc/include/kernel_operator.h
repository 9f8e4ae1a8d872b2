// The Ascend C kernel API, as far as hccl-sched models it. docs/ascend-c.md lists what that is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

// These letters are likely names for a kernel's own macros, as in -DH=7168.
#pragma push_macro("A")
#undef A
#pragma push_macro("B")
#undef B
#pragma push_macro("H")
#undef H
#pragma push_macro("M")
#undef M
#pragma push_macro("N")
#undef N
#pragma push_macro("Q")
#undef Q
#pragma push_macro("S")
#undef S

#include "hccl_sched/ascendc/compare.h"
#include "hccl_sched/ascendc/context.h"
#include "hccl_sched/ascendc/convert.h"
#include "hccl_sched/ascendc/copy.h"
#include "hccl_sched/ascendc/cube.h"
#include "hccl_sched/ascendc/debug.h"
#include "hccl_sched/ascendc/direct.h"
#include "hccl_sched/ascendc/elementwise.h"
#include "hccl_sched/ascendc/hccl.h"
#include "hccl_sched/ascendc/kernel.h"
#include "hccl_sched/ascendc/limits.h"
#include "hccl_sched/ascendc/modes.h"
#include "hccl_sched/ascendc/pipe.h"
#include "hccl_sched/ascendc/rearrange.h"
#include "hccl_sched/ascendc/reduce.h"
#include "hccl_sched/ascendc/register.h"
#include "hccl_sched/ascendc/reshape.h"
#include "hccl_sched/ascendc/scalar.h"
#include "hccl_sched/ascendc/sort.h"
#include "hccl_sched/ascendc/sync.h"
#include "hccl_sched/ascendc/tensor.h"
#include "hccl_sched/ascendc/tensor_list.h"
#include "hccl_sched/ascendc/turns.h"

#pragma pop_macro("A")
#pragma pop_macro("B")
#pragma pop_macro("H")
#pragma pop_macro("M")
#pragma pop_macro("N")
#pragma pop_macro("Q")
#pragma pop_macro("S")
