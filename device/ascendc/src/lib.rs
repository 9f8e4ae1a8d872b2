//! The Ascend C-compatible headers and their runtime, embedded so that an installed binary needs no checkout.

#![no_std]

macro_rules! embed {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../", $path))),)*] };
}

const SOURCES: &[(&str, &str)] = embed![
    "include/hccl_sched/abi.h",
    "include/hccl_sched/ascendc/calls.h",
    "include/hccl_sched/ascendc/codes.h",
    "include/hccl_sched/ascendc/compare.h",
    "include/hccl_sched/ascendc/constants.h",
    "include/hccl_sched/ascendc/context.h",
    "include/hccl_sched/ascendc/convert.h",
    "include/hccl_sched/ascendc/copy.h",
    "include/hccl_sched/ascendc/cube.h",
    "include/hccl_sched/ascendc/debug.h",
    "include/hccl_sched/ascendc/direct.h",
    "include/hccl_sched/ascendc/elementwise.h",
    "include/hccl_sched/ascendc/hccl.h",
    "include/hccl_sched/ascendc/kernel.h",
    "include/hccl_sched/ascendc/limits.h",
    "include/hccl_sched/ascendc/matmul.h",
    "include/hccl_sched/ascendc/matmul_config.h",
    "include/hccl_sched/ascendc/modes.h",
    "include/hccl_sched/ascendc/numbers.h",
    "include/hccl_sched/ascendc/operands.h",
    "include/hccl_sched/ascendc/pipe.h",
    "include/hccl_sched/ascendc/queue.h",
    "include/hccl_sched/ascendc/rearrange.h",
    "include/hccl_sched/ascendc/reduce.h",
    "include/hccl_sched/ascendc/register.h",
    "include/hccl_sched/ascendc/reshape.h",
    "include/hccl_sched/ascendc/scalar.h",
    "include/hccl_sched/ascendc/sort.h",
    "include/hccl_sched/ascendc/sync.h",
    "include/hccl_sched/ascendc/template_constants.h",
    "include/hccl_sched/ascendc/template_keys.h",
    "include/hccl_sched/ascendc/tensor.h",
    "include/hccl_sched/ascendc/tensor_list.h",
    "include/hccl_sched/ascendc/tiling.h",
    "include/hccl_sched/ascendc/tiling_config.h",
    "include/hccl_sched/ascendc/turns.h",
    "include/hccl_sched/host.h",
    "include/hccl_sched/operator_prelude.h",
    "include/hccl_sched/operators.h",
    "include/hccl_sched/prelude.h",
    "include/hccl_sched/versions.h",
    "include/kernel_operator.h",
    "include/lib/matmul_intf.h",
    "op_host/hccl_sched/communicators.h",
    "op_host/hccl_sched/contexts.h",
    "op_host/hccl_sched/graph.h",
    "op_host/hccl_sched/log.h",
    "op_host/hccl_sched/log_base.h",
    "op_host/hccl_sched/math.h",
    "op_host/hccl_sched/matmul_tiling.h",
    "op_host/hccl_sched/platform.h",
    "op_host/hccl_sched/registry.h",
    "op_host/hccl_sched/runtime.h",
    "op_host/hccl_sched/securec.h",
    "op_host/hccl_sched/template_keys.h",
    "op_host/hccl_sched/tensors.h",
    "op_host/hccl_sched/tiling_api.h",
    "op_host/hccl_sched/tiling_data.h",
    "op_host/hccl_sched/topology.h",
    "runtime/hooks.h",
    "runtime/library.h",
    "runtime/lifetime.h",
    "runtime/numbers.h",
    "runtime/runtime.cpp",
    "runtime/runtime.h",
    "tiler/blocking.h",
    "tiler/channel.h",
    "tiler/communicators.h",
    "tiler/definitions.h",
    "tiler/endings.h",
    "tiler/library.h",
    "tiler/main.cpp",
];

/// Other headers of the vendor's that kernels include. Each brings in the whole modelled API.
const KERNEL_ALIASES: &[&str] = &[
    "include/adv_api/activation/gelu.h",
    "include/adv_api/activation/silu.h",
    "include/adv_api/hccl/hccl.h",
    "include/adv_api/index/arithprogression.h",
    "include/adv_api/math/cumsum.h",
    "include/adv_api/math/xor.h",
    "include/adv_api/pad/broadcast.h",
    "include/adv_api/quantization/ascend_dequant.h",
    "include/adv_api/reduce/reduce.h",
    "include/adv_api/reduce/sum.h",
    "include/ascendc/basic_api/interface/kernel_operator_list_tensor_intf.h",
    "include/basic_api/kernel_basic_intf.h",
    "include/basic_api/kernel_operator_block_sync_intf.h",
    "include/kernel_basic_intf.h",
    "include/kernel_common.h",
    "include/kernel_event.h",
    "include/kernel_log.h",
    "include/kernel_macros.h",
    "include/kernel_operator_intf.h",
    "include/kernel_operator_list_tensor_intf.h",
    "include/kernel_tensor.h",
    "include/kernel_tiling/kernel_tiling.h",
    "include/kernel_tpipe.h",
    "include/kernel_type.h",
    "include/kernel_utils.h",
    "include/kernel_vec_intf.h",
    "include/lib/hccl/hccl.h",
    "include/lib/std/type_traits.h",
    "include/utils/std/algorithm.h",
];

/// Other names for `lib/matmul_intf.h`.
const MATMUL_ALIASES: &[&str] = &[
    "include/adv_api/matmul/matmul.h",
    "include/adv_api/matmul/matmul_intf.h",
    "include/adv_api/matmul_intf.h",
    "include/lib/matmul/matmul.h",
    "include/lib/matrix/matmul/matmul.h",
];

/// The vendor's host headers that declare `Mc2CcTilingConfig`.
const HOST_ALIASES: &[&str] =
    &["include/adv_api/hccl/hccl_tiling.h", "include/tiling/hccl/hccl_tiling.h", "include/tiling/tiling_api.h"];

/// What an operator's host code includes, by what it gets.
const OPERATOR_ALIASES: &[(&str, &[&str])] = &[
    (
        "#include <hccl_sched/registry.h>\n",
        &[
            "op_host/exe_graph/runtime/infer_datatype_context.h",
            "op_host/exe_graph/runtime/infer_shape_context.h",
            "op_host/exe_graph/runtime/shape.h",
            "op_host/exe_graph/runtime/storage_shape.h",
            "op_host/exe_graph/runtime/tiling_context.h",
            "op_host/exe_graph/runtime/tiling_parse_context.h",
            "op_host/ge_common/ge_api_types.h",
            "op_host/graph/ascend_string.h",
            "op_host/graph/ge_error_codes.h",
            "op_host/graph/tensor.h",
            "op_host/graph/types.h",
            "op_host/graph/utils/type_utils.h",
            "op_host/platform/platform_ascendc.h",
            "op_host/platform/platform_info.h",
            "op_host/platform/platform_infos_def.h",
            "op_host/platform/soc_spec.h",
            "op_host/experiment/platform/platform/platform_infos_def.h",
            "op_host/register/op_def.h",
            "op_host/register/op_def_registry.h",
            "op_host/register/op_impl_registry.h",
            "op_host/register/register_types.h",
            "op_host/runtime/continuous_vector.h",
            "op_host/runtime/infer_shape_context.h",
            "op_host/runtime/storage_shape.h",
            "op_host/runtime/tiling_context.h",
            "op_host/tiling/platform/platform_ascendc.h",
        ],
    ),
    (
        "#include <hccl_sched/tiling_api.h>\n",
        &[
            "op_host/adv_api/hccl/hccl_tiling.h",
            "op_host/register/tilingdata_base.h",
            "op_host/tiling/hccl/hccl_tiling.h",
            "op_host/tiling/matmul/bmm_tiling.h",
            "op_host/tiling/matmul/matmul_tiling.h",
            "op_host/tiling/matmul/matmul_tiling_base.h",
            "op_host/tiling/matmul/matmul_tilingdata.h",
            "op_host/tiling/tiling_api.h",
        ],
    ),
    ("#include <hccl_sched/log.h>\n", &["op_host/log/log.h"]),
    (
        "#include <hccl_sched/log_base.h>\n",
        &[
            "op_host/alog_pub.h",
            "op_host/base/alog_pub.h",
            "op_host/base/err_msg.h",
            "op_host/dlog_pub.h",
            "op_host/err_mgr.h",
            "op_host/error_manager/error_manager.h",
            "op_host/toolchain/slog.h",
        ],
    ),
    (
        "#include <hccl_sched/communicators.h>\n",
        &["op_host/hccl/hccl.h", "op_host/hccl/hccl_rank_graph.h", "op_host/hccl/hccl_types.h", "op_host/hccl/hcom.h"],
    ),
    ("#include <hccl_sched/topology.h>\n", &["op_host/hcom/hcom_topo_info.h", "op_host/hcom_topo_info.h"]),
    ("#include <hccl_sched/math.h>\n", &["op_host/util/math_util.h", "op_host/util/platform_util.h"]),
    ("#include <hccl_sched/securec.h>\n", &["op_host/securec.h"]),
    ("#include <hccl_sched/ascendc/tiling.h>\n", &["op_host/kernel_tiling/kernel_tiling.h"]),
    ("#include <hccl_sched/template_keys.h>\n", &["op_host/ascendc/host_api/tiling/template_argument.h"]),
    ("#include <hccl_sched/ascendc/template_keys.h>\n", &["include/ascendc/host_api/tiling/template_argument.h"]),
    (
        "#include <hccl_sched/runtime.h>\n",
        &["op_host/acl/acl.h", "op_host/acl/acl_base.h", "op_host/acl/acl_dump.h", "op_host/acl/acl_rt.h"],
    ),
    (
        "#include <hccl_sched/versions.h>\n",
        &[
            "include/version/asc_devkit_version.h",
            "include/version/metadef_version.h",
            "include/version/runtime_version.h",
        ],
    ),
];

/// The path and text of every file. Kernels' headers lie under `include/`, and `runtime/runtime.cpp` is their runtime.
/// An operator's host code has `op_host/` too, and is linked with `tiler/main.cpp`.
pub fn files() -> impl Iterator<Item = (&'static str, &'static str)> {
    let kernel = KERNEL_ALIASES.iter().map(|&path| (path, "#include <kernel_operator.h>\n"));
    let matmul = MATMUL_ALIASES.iter().map(|&path| (path, "#include <lib/matmul_intf.h>\n"));
    let host = HOST_ALIASES.iter().map(|&path| (path, "#include <hccl_sched/host.h>\n"));
    let operator = OPERATOR_ALIASES.iter().flat_map(|&(text, paths)| paths.iter().map(move |&path| (path, text)));
    SOURCES.iter().copied().chain(kernel).chain(matmul).chain(host).chain(operator)
}
