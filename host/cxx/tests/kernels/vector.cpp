#include "hccl_sched/host.h"
