//! `aclnn/acl_meta.h` and `aclnnop/`: tensors, arrays, executors and the operators.

use std::ffi::c_char;

use hccl_sched_operator::quant::DType;

use super::{Out, array, call, call_for, give, guarded, out, release, text};
use crate::failure::Result;
use crate::failure::code::{ACLNN_INNER, ACLNN_INVALID, ACLNN_NULL};
use crate::handle::Handle;
use crate::operators::{Attributes, Conversion, Matmul, Operation, Planned, nz_elements};
use crate::runtime::lock;
use crate::tensor::Tensor;

const FRACTAL_NZ: i32 = 29;
const MAX_AXES: u64 = 25;
const MAX_ARRAY: u64 = 1 << 20;

#[unsafe(no_mangle)]
unsafe extern "C" fn aclCreateTensor(
    shape: *const i64,
    axes: u64,
    dtype: i32,
    strides: *const i64,
    offset: i64,
    format: i32,
    _storage_shape: *const i64,
    storage_axes: u64,
    address: usize,
) -> Handle {
    call_for("aclCreateTensor", Handle::NULL, || {
        // SAFETY: the caller passes a length for each axis.
        let shape = unsafe { array("viewDims", shape, axes, MAX_AXES, ACLNN_INVALID) }?;
        // SAFETY: the caller passes a stride for each axis, or none.
        let strides = unsafe { array("stride", strides, axes, MAX_AXES, ACLNN_INVALID) }.unwrap_or_default();
        let (dtype, nz) = (DType::from_acl(dtype), format == FRACTAL_NZ && storage_axes == 4);
        Ok(lock().tensors.insert(Tensor { dtype, shape, strides, offset, nz, address }))
    })
}

#[unsafe(no_mangle)]
extern "C" fn aclDestroyTensor(tensor: Handle) -> i32 {
    release("aclDestroyTensor", None, || lock().tensors.remove("tensor", tensor))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn aclCreateIntArray(values: *const i64, count: u64) -> Handle {
    call_for("aclCreateIntArray", Handle::NULL, || {
        // SAFETY: the caller passes `count` values.
        let values = unsafe { array("value", values, count, MAX_ARRAY, ACLNN_INVALID) }?;
        Ok(lock().arrays.insert(values))
    })
}

#[unsafe(no_mangle)]
extern "C" fn aclDestroyIntArray(array: Handle) -> i32 {
    release("aclDestroyIntArray", None, || lock().arrays.remove("array", array))
}

#[unsafe(no_mangle)]
extern "C" fn aclSetAclOpExecutorRepeatable(executor: Handle) -> i32 {
    call("aclSetAclOpExecutorRepeatable", || {
        lock().executors.get("executor", executor).map(|planned| planned.repeatable = true)
    })
}

#[unsafe(no_mangle)]
extern "C" fn aclDestroyAclOpExecutor(executor: Handle) -> i32 {
    release("aclDestroyAclOpExecutor", None, || lock().executors.remove("executor", executor))
}

#[unsafe(no_mangle)]
extern "C" fn aclnnCalculateMatmulWeightSizeV2(shape: Handle, dtype: i32, elements: Out<'_, u64>) -> i32 {
    call("aclnnCalculateMatmulWeightSizeV2", || {
        give("weightTensorSize", elements, ACLNN_NULL, || {
            nz_elements(DType::from_acl(dtype), lock().arrays.get("tensorShape", shape)?)
        })
    })
}

/// Where a first phase leaves its results.
struct Results<'a> {
    /// The second phase.
    function: &'static str,
    workspace_bytes: Out<'a, u64>,
    executor: Out<'a, Handle>,
}

impl Results<'_> {
    fn first_phase(self, body: impl FnOnce(Self) -> Result) -> i32 {
        call(&format!("{}GetWorkspaceSize", self.function), || body(self))
    }

    fn give(self, operation: impl FnOnce() -> Result<Operation>) -> Result {
        let workspace_bytes = out("workspaceSize", self.workspace_bytes, ACLNN_NULL)?;
        give("executor", self.executor, ACLNN_NULL, || {
            let planned = Planned { function: self.function, operation: operation()?, repeatable: false };
            workspace_bytes.write(planned.operation.workspace_bytes());
            Ok(lock().executors.insert(planned))
        })
    }
}

#[unsafe(no_mangle)]
extern "C" fn aclnnTransMatmulWeightGetWorkspaceSize(
    weight: Handle,
    workspace_bytes: Out<'_, u64>,
    executor: Out<'_, Handle>,
) -> i32 {
    Results { function: "aclnnTransMatmulWeight", workspace_bytes, executor }.first_phase(|results| {
        results.give(|| Conversion::weight(lock().tensors.get("mmWeightRef", weight)?).map(Operation::Conversion))
    })
}

#[unsafe(no_mangle)]
extern "C" fn aclnnTransQuantParamV2GetWorkspaceSize(
    scale: Handle,
    offset: Handle,
    packed: Handle,
    workspace_bytes: Out<'_, u64>,
    executor: Out<'_, Handle>,
) -> i32 {
    Results { function: "aclnnTransQuantParamV2", workspace_bytes, executor }.first_phase(|results| {
        let tensor = |name, handle| lock().tensors.get(name, handle).cloned();
        let (scale, packed) = (tensor("scale", scale)?, tensor("out", packed)?);
        results.give(|| Conversion::scale(scale, offset != Handle::NULL, packed).map(Operation::Conversion))
    })
}

/// Defines the first phase of a matmul. The versions differ in the tensors that follow `dequantScale`.
macro_rules! matmul_first_phase {
    ($name:ident of $second:ident with [$($extra:ident),*]) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            x1: Handle,
            x2: Handle,
            bias: Handle,
            x3: Handle,
            dequant_scale: Handle,
            $($extra: Handle,)*
            group: *const c_char,
            reduce_op: *const c_char,
            comm_turn: i64,
            stream_mode: i64,
            output: Handle,
            workspace_bytes: Out<'_, u64>,
            executor: Out<'_, Handle>,
        ) -> i32 {
            // SAFETY: the caller passes C strings.
            let (group, reduce_op) = unsafe { (text(group), text(reduce_op)) };
            let (has_workspace_size, has_executor) = (workspace_bytes.is_some(), executor.is_some());
            let attributes = Attributes { group, reduce_op, comm_turn, stream_mode, has_workspace_size, has_executor };
            Results { function: stringify!($second), workspace_bytes, executor }.first_phase(|results| {
                let matmul = Matmul::plan(&[x1, x2, bias, x3, dequant_scale, $($extra),*], output, &attributes)?;
                results.give(|| Ok(Operation::Matmul(Box::new(matmul))))
            })
        }
    };
}

matmul_first_phase!(aclnnQuantMatmulAllReduceGetWorkspaceSize of aclnnQuantMatmulAllReduce with []);
matmul_first_phase!(aclnnQuantMatmulAllReduceV2GetWorkspaceSize of aclnnQuantMatmulAllReduceV2 with [pertoken]);
matmul_first_phase!(
    aclnnQuantMatmulAllReduceV3GetWorkspaceSize of aclnnQuantMatmulAllReduceV3 with [pertoken, scale1, scale2]
);

/// Defines second phases. As in CANN, they have one code for every failure.
macro_rules! second_phases {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(workspace: usize, workspace_bytes: u64, executor: Handle, stream: Handle) -> i32 {
            guarded(stringify!($name), || {
                let launched = lock().launch(stringify!($name), (workspace, workspace_bytes), executor, stream);
                launched.map_err(|failure| failure.with_code(ACLNN_INNER))
            })
        }
    )*};
}

second_phases!(
    aclnnQuantMatmulAllReduce,
    aclnnQuantMatmulAllReduceV2,
    aclnnQuantMatmulAllReduceV3,
    aclnnTransMatmulWeight,
    aclnnTransQuantParamV2
);
