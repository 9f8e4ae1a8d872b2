//! Calls that set a mode for later ones, or read it.

use hccl_sched_core::ReduceOp;

use super::Call;
use crate::fault::{Judged, broken};
use crate::local::registers::{CASTS_WRAP, DEFAULT_CONTROL, FLOATS_OVERFLOW, Loop};
use crate::local::work::ones;
use crate::local::{BLOCK, Type};

/// The first option says whether the count is a number of leading elements, or the count and repeats are the mask.
pub(super) fn set_mask(call: &mut Call) -> Judged<()> {
    call.plan.registers.mask = match call.options()[0] {
        0 => u128::from(call.repeats()) << 64 | u128::from(call.extent()),
        _ => ones((call.extent() as i64).max(0) as u64),
    };
    Ok(())
}

pub(super) fn set_counting(call: &mut Call, counting: bool) -> Judged<()> {
    call.plan.registers.counting = counting;
    Ok(())
}

pub(super) fn set_atomic(call: &mut Call, op: Option<ReduceOp>) -> Judged<()> {
    (call.plan.registers.atomic_op, call.plan.registers.atomic_type) = (op, call.to);
    Ok(())
}

pub(super) fn set_padding(call: &mut Call) -> Judged<()> {
    call.plan.registers.padding = Some(call.scalar(call.operand(1), call.to).bits);
    Ok(())
}

/// The first source is a `LoopModeParams`, if there is to be a loop, and the first option a `DataCopyMVType`.
pub(super) fn set_loops(call: &mut Call) -> Judged<()> {
    let is_inward = call.options()[0] != 0;
    let mut loops = [Loop::ONCE; 2];
    for (level, own) in (0..).zip(&mut loops).filter(|_| call.operand(1) != 0) {
        let size = call.within("loop size", call.read::<u32>(call.operand(1) + 4 * level).into(), 0..=(1 << 21) - 1)?;
        let [source_stride, destination_stride]: [u64; 2] = call.read(call.operand(1) + 8 + 16 * level);
        let (local, device) =
            if is_inward { (destination_stride, source_stride) } else { (source_stride, destination_stride) };
        call.within("stride in device memory", device, 0..=(1 << 40) - 1)?;
        if call.within("stride in local memory", local, 0..=(1 << 21) - 1)? % BLOCK != 0 && size > 1 {
            return broken!(
                Misaligned,
                "{} has a local stride of {local} bytes, and takes multiples of 32",
                call.name()
            );
        }
        *own = Loop { size, source_stride, destination_stride };
    }
    call.plan.registers.loops[usize::from(is_inward)] = loops;
    Ok(())
}

/// The types and operations of atomic copies, as bits 6 to 8 and 9 to 10 of the control register number them from 1 and 0.
const ATOMIC_TYPES: [Type; 6] = [Type::Float, Type::Half, Type::Int16, Type::Int32, Type::Int8, Type::Bfloat16];
const ATOMIC_OPS: [ReduceOp; 3] = [ReduceOp::Sum, ReduceOp::Max, ReduceOp::Min];

/// Answers the bits of the control register from the first option to the second, and then sets them to what `value`
/// makes of them and of their default.
pub(super) fn control(call: &mut Call, value: fn(&Call, u64, u64) -> u64) -> Judged<()> {
    let [first, last, _] = call.options();
    let field = (ones(call.within("endBit", last, 0..=63)? + 1) & !ones(first)) as u64;
    let usable = FLOATS_OVERFLOW
        | CASTS_WRAP
        | if call.is_950() { 0x1f << 6 | 1 << 45 | 1 << 50 | 1 << 53 | 1 << 60 } else { 0 };
    if field == 0 || field & !usable != 0 {
        return broken!(UnsupportedCall, "{} has no {} of bits {first} to {last}", call.core.platform, call.name());
    }
    let registers = call.plan.registers;
    let atomic =
        ATOMIC_OPS.iter().position(|&op| Some(op) == registers.atomic_op).map_or(registers.control & 3 << 9, |op| {
            (op << 9 | (1 + ATOMIC_TYPES.iter().position(|&kind| kind == registers.atomic_type).unwrap_or(0)) << 6)
                as u64
        });
    let old = registers.control & !(0x1f << 6) | atomic;
    call.plan.answer = (old & field) >> first;
    let new = old & !field | value(call, call.plan.answer, (DEFAULT_CONTROL & field) >> first) << first & field;
    let kind = ATOMIC_TYPES.get((new as usize >> 6 & 7).wrapping_sub(1));
    let registers = &mut call.plan.registers;
    registers.atomic_op = kind.and(ATOMIC_OPS.get(new as usize >> 9 & 3).copied());
    (registers.control, registers.atomic_type) = (new & !(7 << 6), kind.copied().unwrap_or(registers.atomic_type));
    Ok(())
}

pub(super) fn initialise(call: &mut Call) -> Judged<()> {
    call.plan.registers.initialise();
    Ok(())
}
