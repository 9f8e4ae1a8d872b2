//! The first phase of `aclnnQuantMatmulAllReduceV3`: its validation and its tile plan.

use core::{ffi::c_char, mem::MaybeUninit};

use hccl_sched_core::{
    Platform,
    quant::{Arguments, CostModel, DType, Group, Problem, Schedule, TensorDesc, validate},
};

use crate::{
    abi::{self, HcclSchedStatus, Outcome},
    finding::write_text,
};

/// The description of an `aclTensor`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct HcclSchedTensor {
    /// An `aclDataType`.
    pub data_type: i32,
    /// Whether its format is `FRACTAL_NZ`.
    pub nz: bool,
    /// The number of dimensions.
    pub dims: usize,
    /// The size of each.
    pub shape: *const i64,
    /// The stride of each, in elements, or null if it is contiguous.
    pub strides: *const i64,
}

/// The operator's arguments. An optional tensor that is absent is null.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct HcclSchedQuantArguments {
    /// `HCCL_SCHED_PLATFORM_A2` or `HCCL_SCHED_PLATFORM_950`.
    pub platform: u32,
    /// The size of the communicator.
    pub ranks: u32,
    /// `x1`.
    pub x1: *const HcclSchedTensor,
    /// `x2`.
    pub x2: *const HcclSchedTensor,
    /// `biasOptional`.
    pub bias: *const HcclSchedTensor,
    /// `x3Optional`.
    pub x3: *const HcclSchedTensor,
    /// `dequantScale`.
    pub dequant_scale: *const HcclSchedTensor,
    /// `pertokenScaleOptional`.
    pub pertoken_scale: *const HcclSchedTensor,
    /// `commQuantScale1Optional`.
    pub comm_quant_scale1: *const HcclSchedTensor,
    /// `commQuantScale2Optional`.
    pub comm_quant_scale2: *const HcclSchedTensor,
    /// `output`.
    pub output: *const HcclSchedTensor,
    /// `reduceOp`.
    pub reduce_op: *const c_char,
    /// `commTurn`.
    pub comm_turn: i64,
    /// `streamMode`.
    pub stream_mode: i64,
}

/// Why the operator refuses its arguments.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct HcclSchedQuantRefusal {
    /// The `aclnnStatus` that it returns.
    pub status: i32,
    /// The number of the rule, from 1 to 19.
    pub rule: u32,
    /// The argument, and what it must be.
    pub message: [c_char; 160],
}

/// How the rows are cut into tiles: `tile_count` of `tile_rows`, and then `tail_count` of `tail_rows`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HcclSchedQuantPlan {
    /// The number of leading tiles.
    pub tile_count: u32,
    /// The rows of each.
    pub tile_rows: u32,
    /// The number of the tiles behind them.
    pub tail_count: u32,
    /// The rows of each.
    pub tail_rows: u32,
    /// 1, 2 or 3: per-channel scales, per-token scales, or int8 communication.
    pub operator_case: u32,
    /// The Prepare calls, of 63.
    pub tasks: u32,
    /// The workspace that the vendor's operator asks for.
    pub workspace_bytes: u64,
    /// The cost model's time in microseconds, without overlap.
    pub predicted_serial: f64,
    /// The cost model's time in microseconds, with this plan.
    pub predicted_overlapped: f64,
}

unsafe fn describe<'a>(tensor: *const HcclSchedTensor) -> Outcome<Option<TensorDesc<'a>>> {
    if tensor.is_null() {
        return Ok(None);
    }
    // SAFETY: passes the contract on.
    unsafe {
        let HcclSchedTensor { data_type, nz, dims, shape, strides } = *abi::input(tensor)?;
        let strides = abi::slice(strides, if strides.is_null() { 0 } else { dims })?;
        Ok(Some(
            TensorDesc::new(DType::from_acl(data_type), abi::slice(shape, dims)?).with_strides(strides).with_nz(nz),
        ))
    }
}

unsafe fn problem(arguments: *const HcclSchedQuantArguments, refusal: *mut HcclSchedQuantRefusal) -> Outcome<Problem> {
    // SAFETY: passes the contract on.
    let (given, refusal) = unsafe { (abi::input(arguments)?, abi::optional(refusal)?) };
    let platform = abi::known(Some(abi::platform(given.platform)?).filter(|platform| *platform != Platform::A3))?;
    let mut arguments = Arguments::new(Group::Ranks(given.ranks));
    for (slot, tensor) in [
        (&mut arguments.x1, given.x1),
        (&mut arguments.x2, given.x2),
        (&mut arguments.bias, given.bias),
        (&mut arguments.x3, given.x3),
        (&mut arguments.dequant_scale, given.dequant_scale),
        (&mut arguments.pertoken_scale, given.pertoken_scale),
        (&mut arguments.comm_quant_scale1, given.comm_quant_scale1),
        (&mut arguments.comm_quant_scale2, given.comm_quant_scale2),
        (&mut arguments.output, given.output),
    ] {
        // SAFETY: passes the contract on.
        *slot = unsafe { describe(tensor) }?;
    }
    // SAFETY: passes the contract on.
    arguments.reduce_op = unsafe { abi::text(given.reduce_op, 16) };
    (arguments.comm_turn, arguments.stream_mode) = (given.comm_turn, given.stream_mode);
    validate(platform, &arguments).or_else(|invalid| {
        #[cfg(feature = "defmt")]
        defmt::error!("{=str} {=str}", invalid.argument, invalid.requirement);
        if let Some(refusal) = refusal {
            let mut message = [MaybeUninit::new(0); 160];
            write_text(&mut message, format_args!("{} {}", invalid.argument, invalid.requirement))?;
            // SAFETY: every byte is initialised.
            let message = message.map(|byte| unsafe { byte.assume_init() } as c_char);
            refusal.write(HcclSchedQuantRefusal {
                status: invalid.status() as i32,
                rule: invalid.rule.into(),
                message,
            });
        }
        Err(HcclSchedStatus::Refused)
    })
}

/// Applies the operator's 19 rules. `refusal` may be null, and is written only with `HCCL_SCHED_STATUS_REFUSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_quant_validate(
    arguments: *const HcclSchedQuantArguments,
    refusal: *mut HcclSchedQuantRefusal,
) -> HcclSchedStatus {
    // SAFETY: the crate's contract.
    abi::status(|| unsafe { problem(arguments, refusal) }.map(drop))
}

/// Validates the arguments, and finds the plan with the least predicted time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_quant_plan(
    arguments: *const HcclSchedQuantArguments,
    plan: *mut HcclSchedQuantPlan,
    refusal: *mut HcclSchedQuantRefusal,
) -> HcclSchedStatus {
    abi::status(|| {
        // SAFETY: the crate's contract.
        let (plan, problem) = unsafe { (abi::output(plan)?, problem(arguments, refusal)?) };
        let model = CostModel::new(&problem);
        let best = model.search();
        let schedule = abi::known(Schedule::new(&problem, best).ok())?;
        plan.write(HcclSchedQuantPlan {
            tile_count: best.tile_count.into(),
            tile_rows: best.tile_rows,
            tail_count: best.tail_count.into(),
            tail_rows: best.tail_rows,
            operator_case: problem.case().into(),
            tasks: schedule.tasks().into(),
            workspace_bytes: schedule.device_workspace_bytes(),
            predicted_serial: model.serial(),
            predicted_overlapped: model.predict(&schedule),
        });
        Ok(())
    })
}
