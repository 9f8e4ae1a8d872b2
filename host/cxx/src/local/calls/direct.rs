//! Calls that reach device memory without a tensor of the kernel's: the scalar unit's that pass its cache by, and
//! fills. Each stages its bytes in local memory, and is then a copy like any other.

use hccl_sched_core::{DataType, ReduceOp};
use smallvec::SmallVec;

use super::{Call, Segment, Transfer};
use crate::fault::{Judged, broken, refused};
use crate::local::work::{Function, Map, Source, View, Walk, Work};
use crate::local::{BLOCK, Bank, Pipe, Place, Role};

/// The scalar unit's register for such an access.
const VALUE: Place = Place::raw(Bank::Results, Bank::Results.start() + 64);

impl Call<'_> {
    /// Has `count` elements at `place` hold the first source, before the transfer.
    fn stage(&mut self, place: Place, count: u64) {
        let (kind, overflow) = (self.to, self.plan.registers.overflow());
        let from = [Source::Scalar(self.scalar(self.operand(1), kind), kind), Source::NONE, Source::NONE];
        let (to, walk) = (View::grid(place, kind, 1, 0), Walk::rows(1, count));
        self.plan.staging = Some(Work::Map(Map { function: Function::Copy, to, from, walk, overflow }));
    }

    fn scalar_transfer(&mut self, is_inward: bool, atomic: Option<(DataType, ReduceOp)>) -> Judged<()> {
        let (device, bytes) = (self.operand(0), self.to.bytes());
        if device % bytes != 0 {
            let (name, past) = (self.name(), device % bytes);
            return broken!(Misaligned, "the address of {name} lies {past} past a multiple of {bytes}");
        }
        let segment =
            Segment { local: VALUE.at, local_pitch: 0, device, device_pitch: 0, bytes: bytes as u32, count: 1 };
        self.plan.transfer = Some(Transfer { is_inward, atomic, segments: [segment].into() });
        Ok(())
    }
}

/// The destination is the address, the first source the value, and the count 0 or 1.
pub(super) fn store(call: &mut Call, op: Option<ReduceOp>) -> Judged<()> {
    if call.extent() == 0 {
        return Ok(());
    }
    call.stage(VALUE, 1);
    call.scalar_transfer(false, DataType::from_raw(call.to as u32).zip(op))
}

/// The headers call this twice: with a count of 1 for the load, and then with 0 for its value.
pub(super) fn load(call: &mut Call) -> Judged<()> {
    if call.extent() != 0 {
        return call.scalar_transfer(true, None);
    }
    call.plan.answer = call.steering(&View::grid(VALUE, call.to, 1, 0), 0, 0)?.unwrap_or(0);
    Ok(())
}

/// The count is the elements, and the first option the most bytes behind the `TPipe`'s buffers that the call takes.
pub(super) fn fill(call: &mut Call) -> Judged<()> {
    if !Bank::Unified.is_on(call.core.kind) {
        return Ok(());
    }
    let ((place, room), size, name) = (call.core.stack(), call.to.bytes(), call.name());
    let piece = call.options()[0].min(u64::from(room) / BLOCK * BLOCK);
    if piece == 0 {
        return broken!(OutOfBounds, "{name} needs local memory behind the TPipe's buffers, and they leave none");
    }
    let bytes = call.within("size", call.extent(), 0..=1 << 40)? * size;
    let Ok(count) = u32::try_from(bytes / piece) else { return refused!("the model has no {name} of {bytes} bytes") };
    call.touch_bytes(Role::Reserved, place, piece)?;
    call.stage(place, piece / size);
    let (local, device, rest) = (place.at, call.operand(0), (bytes % piece) as u32);
    let whole = Segment { local, local_pitch: 0, device, device_pitch: piece, bytes: piece as u32, count };
    let tail = Segment { device: device.wrapping_add(bytes - u64::from(rest)), bytes: rest, count: 1, ..whole };
    let segments: SmallVec<_> = [whole, tail].into_iter().filter(|part| part.bytes > 0 && part.count > 0).collect();
    call.plan.pipe = Pipe::Mte3;
    call.plan.transfer = Some(Transfer { is_inward: false, atomic: call.plan.registers.atomic(), segments });
    Ok(())
}
