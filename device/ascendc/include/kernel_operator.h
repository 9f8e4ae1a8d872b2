// The Ascend C kernel API, as far as hccl-sched models it. docs/ascend-c.md lists what that is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "hccl_sched/ascendc/compare.h"
#include "hccl_sched/ascendc/context.h"
#include "hccl_sched/ascendc/convert.h"
#include "hccl_sched/ascendc/copy.h"
#include "hccl_sched/ascendc/debug.h"
#include "hccl_sched/ascendc/elementwise.h"
#include "hccl_sched/ascendc/hccl.h"
#include "hccl_sched/ascendc/kernel.h"
#include "hccl_sched/ascendc/modes.h"
#include "hccl_sched/ascendc/pipe.h"
#include "hccl_sched/ascendc/rearrange.h"
#include "hccl_sched/ascendc/reduce.h"
#include "hccl_sched/ascendc/register.h"
#include "hccl_sched/ascendc/scalar.h"
#include "hccl_sched/ascendc/sort.h"
#include "hccl_sched/ascendc/sync.h"
#include "hccl_sched/ascendc/tensor.h"
