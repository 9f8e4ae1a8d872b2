//! The Ascend C-compatible headers and their runtime, embedded so that an installed binary needs no checkout.

#![no_std]

macro_rules! embed {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../", $path))),)*] };
}

const SOURCES: &[(&str, &str)] = embed![
    "include/hccl_sched/abi.h",
    "include/hccl_sched/ascendc/calls.h",
    "include/hccl_sched/ascendc/compare.h",
    "include/hccl_sched/ascendc/context.h",
    "include/hccl_sched/ascendc/convert.h",
    "include/hccl_sched/ascendc/copy.h",
    "include/hccl_sched/ascendc/debug.h",
    "include/hccl_sched/ascendc/elementwise.h",
    "include/hccl_sched/ascendc/hccl.h",
    "include/hccl_sched/ascendc/kernel.h",
    "include/hccl_sched/ascendc/modes.h",
    "include/hccl_sched/ascendc/numbers.h",
    "include/hccl_sched/ascendc/operands.h",
    "include/hccl_sched/ascendc/pipe.h",
    "include/hccl_sched/ascendc/queue.h",
    "include/hccl_sched/ascendc/rearrange.h",
    "include/hccl_sched/ascendc/reduce.h",
    "include/hccl_sched/ascendc/register.h",
    "include/hccl_sched/ascendc/scalar.h",
    "include/hccl_sched/ascendc/sort.h",
    "include/hccl_sched/ascendc/sync.h",
    "include/hccl_sched/ascendc/tensor.h",
    "include/hccl_sched/ascendc/tiling.h",
    "include/hccl_sched/ascendc/tiling_config.h",
    "include/hccl_sched/host.h",
    "include/hccl_sched/prelude.h",
    "include/kernel_operator.h",
    "runtime/hooks.h",
    "runtime/library.h",
    "runtime/lifetime.h",
    "runtime/numbers.h",
    "runtime/runtime.cpp",
    "runtime/runtime.h",
];

/// Other headers of the vendor's that kernels include. Each brings in the whole modelled API.
const KERNEL_ALIASES: &[&str] = &[
    "include/adv_api/hccl/hccl.h",
    "include/adv_api/math/cumsum.h",
    "include/adv_api/reduce/reduce.h",
    "include/adv_api/reduce/sum.h",
    "include/basic_api/kernel_basic_intf.h",
    "include/kernel_basic_intf.h",
    "include/kernel_common.h",
    "include/kernel_log.h",
    "include/kernel_operator_intf.h",
    "include/kernel_tensor.h",
    "include/kernel_tiling/kernel_tiling.h",
    "include/kernel_tpipe.h",
    "include/kernel_type.h",
    "include/kernel_utils.h",
    "include/kernel_vec_intf.h",
    "include/lib/hccl/hccl.h",
    "include/lib/matmul_intf.h",
];

/// The vendor's host headers that declare `Mc2CcTilingConfig`.
const HOST_ALIASES: &[&str] =
    &["include/adv_api/hccl/hccl_tiling.h", "include/tiling/hccl/hccl_tiling.h", "include/tiling/tiling_api.h"];

/// The path and text of every file. Headers lie under `include/`, and `runtime/runtime.cpp` is the runtime.
pub fn files() -> impl Iterator<Item = (&'static str, &'static str)> {
    let kernel = KERNEL_ALIASES.iter().map(|&path| (path, "#include <kernel_operator.h>\n"));
    let host = HOST_ALIASES.iter().map(|&path| (path, "#include <hccl_sched/host.h>\n"));
    SOURCES.iter().copied().chain(kernel).chain(host)
}
