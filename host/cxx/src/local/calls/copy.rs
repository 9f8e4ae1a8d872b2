//! `DataCopy` and `DataCopyPad`. The count is a piece's bytes, the repeats are the pieces, and each operand has the
//! gap between its pieces in bytes.

use hccl_sched_core::Rule;
use smallvec::SmallVec;

use super::decoder::REPEAT_BITS;
use super::{Call, Segment, Transfer};
use crate::abi::Operand;
use crate::fault::{Judged, broken, refused};
use crate::local::work::{Function, Source, View, Walk};
use crate::local::{BLOCK, Bank, Element, Pipe, Place, Role, Type};

/// The instruction's field for the pieces has twelve bits.
const MAX_PIECES: u64 = 4095;
const MAX_PIECE_BYTES: u64 = (1 << 21) - 1;
/// Far more pieces than local memory holds apart.
pub(super) const MAX_LOOPS: u64 = 1 << 16;

impl Call<'_> {
    /// Begins a copy to or from device memory. Gives its local place and device address, unless this core skips it.
    pub(super) fn crossing(&mut self) -> Judged<Option<(Place, u64)>> {
        self.crossing_with(&[Bank::Unified, Bank::L1])
    }

    /// The same for a call that reaches these banks.
    pub(super) fn crossing_with(&mut self, banks: &[Bank]) -> Judged<Option<(Place, u64)>> {
        let is_inward = self.kind_of(0) != Some(Operand::Device);
        let place = self.anywhere(self.operand(usize::from(!is_inward)))?;
        if !place.bank.is_on(self.core.kind) {
            return Ok(None);
        }
        if !banks.contains(&place.bank) {
            return refused!("the model has no {} between {} and device memory", self.name(), place.bank);
        }
        self.plan.pipe = if is_inward { Pipe::Mte2 } else { Pipe::Mte3 };
        let atomic = self.plan.registers.atomic().filter(|_| !is_inward);
        self.plan.transfer = Some(Transfer { is_inward, atomic, segments: SmallVec::new() });
        Ok(Some((self.aligned(place, BLOCK)?, self.operand(usize::from(is_inward)))))
    }

    pub(super) fn is_inward(&self) -> bool {
        self.plan.pipe == Pipe::Mte2
    }

    /// Adds a walk's repeats as pieces. The view is of bytes, and `device` an address and a pitch.
    pub(super) fn segment(&mut self, local: &View, walk: &Walk, device: (u64, u64)) -> Judged<()> {
        self.touch(if self.is_inward() { Role::Write } else { Role::Read }, local, walk)?;
        let local_pitch = if walk.repeats > 1 { (local.repeat / 8) as u32 } else { 0 };
        let (bytes, count) = (walk.width as u32, walk.repeats as u32);
        let segment =
            Segment { local: local.place.at, local_pitch, device: device.0, device_pitch: device.1, bytes, count };
        self.plan.transfer.iter_mut().filter(|_| count > 0).for_each(|transfer| transfer.segments.push(segment));
        Ok(())
    }

    fn pieces(&self) -> Judged<(u64, u64)> {
        let count = self.within("blockCount", self.repeats(), 0..=MAX_PIECES)?;
        Ok((count, self.within("length in bytes", self.extent(), 0..=MAX_PIECE_BYTES)?))
    }

    /// From start to start. Only the 950 can go back, and only by one piece in device memory that it reads.
    fn pitch(&self, operand: usize, bytes: u64) -> Judged<u64> {
        let (gap, is_device) = (self.gap(operand) as i64, self.kind_of(operand) == Some(Operand::Device));
        let (least, most) = match (is_device, self.is_950()) {
            (false, true) => (0, i64::from(u16::MAX) * BLOCK as i64),
            (true, true) if operand == 1 => (-(bytes as i64), (1 << 40) - 1),
            _ => (0, (1 << 40) - 1),
        };
        match self.repeats() {
            ..=1 => Ok(bytes),
            _ if (least..=most).contains(&gap) => Ok(bytes.wrapping_add_signed(gap)),
            _ => {
                let (name, side) = (self.name(), ["dstStride", "srcStride"][operand]);
                broken!(OutOfBounds, "{name} has a {side} of {gap} bytes, and takes {least} to {most}")
            }
        }
    }

    /// The local and device offset of each round of `SetLoopModePara`.
    fn rounds(&self, bank: Bank) -> Judged<impl Iterator<Item = (u64, u64)> + use<>> {
        let is_inward = self.is_inward();
        let [inner, outer] = if bank == Bank::Unified {
            self.plan.registers.loops[usize::from(is_inward)]
        } else {
            [crate::local::registers::Loop::ONCE; 2]
        };
        if inner.size * outer.size > MAX_LOOPS {
            return refused!("the model has no loop mode of more than {MAX_LOOPS} rounds");
        }
        Ok((0..inner.size * outer.size).map(move |round| {
            let (i, o) = (round % inner.size, round / inner.size);
            let to = i * inner.destination_stride + o * outer.destination_stride;
            let from = i * inner.source_stride + o * outer.source_stride;
            if is_inward { (to, from) } else { (from, to) }
        }))
    }
}

pub(super) fn blocks(call: &mut Call) -> Judged<()> {
    let (count, bytes) = call.pieces()?;
    let is_local = [0, 1].map(|operand| call.kind_of(operand) != Some(Operand::Device));
    if is_local == [true; 2] && call.anywhere(call.operand(0))?.bank == Bank::Bias {
        return super::cube::to_bias_table(call);
    }
    if !call.anywhere(call.operand(usize::from(!is_local[0])))?.bank.is_on(call.core.kind) && is_local != [true; 2] {
        return Ok(());
    }
    if bytes % BLOCK != 0 && (is_local != [true; 2] || Pipe::V.is_on(call.core.kind)) {
        let dropped = bytes % BLOCK;
        return broken!(
            Misaligned,
            "DataCopy moves whole blocks of 32 bytes, and would drop the last {dropped} of {bytes}"
        );
    }
    if is_local == [true; 2] {
        let (to, from) = (call.anywhere(call.operand(0))?, call.anywhere(call.operand(1))?);
        if !from.bank.is_on(call.core.kind) {
            return Ok(());
        } else if (to.bank, from.bank) != (Bank::Unified, Bank::Unified) {
            return refused!("the model has no DataCopy from {} to {}", from.bank, to.bank);
        }
        let side = |operand, place| {
            Judged::Ok(View::grid(call.aligned(place, BLOCK)?, Type::Uint32, 1, call.pitch(operand, bytes)? / 4))
        };
        // A single piece goes by repeats, as a vector call does.
        let (to, from, walk) = match (side(0, to)?, side(1, from)?) {
            (to, from) if count == 1 => {
                let [to, from] = [to, from].map(|view| View::grid(view.place, Type::Uint32, 1, REPEAT_BITS / 32));
                (to, from, Walk::count(bytes / 4, REPEAT_BITS / 32))
            }
            (to, from) => (to, from, Walk::rows(count, bytes / 4)),
        };
        return call.pipelined(Function::Copy, to, [Source::View(from), Source::NONE, Source::NONE], walk);
    }
    let Some((place, device)) = call.crossing()? else { return Ok(()) };
    if device % call.to.bytes() != 0 && bytes * count > 0 {
        let (size, past) = (call.to.bytes(), device % call.to.bytes());
        call.warn(Rule::Misaligned, format!("DataCopy starts {past} bytes past a multiple of {size} in device memory"));
    }
    let (local_side, device_side) = (usize::from(!is_local[0]), usize::from(is_local[0]));
    let (local, pitch) =
        (View::grid(place, Type::Uint8, 1, call.pitch(local_side, bytes)?), call.pitch(device_side, bytes)?);
    call.rounds(place.bank)?.try_for_each(|(near, far)| {
        call.segment(&local.after(near), &Walk::rows(count, bytes), (device.wrapping_add(far), pitch))
    })
}

/// The second source is the value to pad with, if the call has one. The options are the bytes of padding on the left
/// and right, and whether the pieces lie back to back.
pub(super) fn padded(call: &mut Call) -> Judged<()> {
    let Some((place, device)) = call.crossing()? else { return Ok(()) };
    let ((count, bytes), [left, right, is_compact], size) = (call.pieces()?, call.options(), call.to.bytes());
    if is_compact != 0 && !call.is_950() {
        return broken!(UnsupportedCall, "{} has no PaddingMode::Compact", call.core.platform);
    }
    if bytes % size != 0 {
        call.warn(
            Rule::Misaligned,
            format!("DataCopyPad has a blockLen of {bytes} bytes, and takes multiples of {size}"),
        );
    }
    // Where no padding is asked for, the first element fills the block. The 950 takes `isPad` alone as asking.
    let is_asked = left + right > 0 || is_compact != 0 || call.is_950() && call.operand(2) != 0;
    let side = |name, bytes| if is_compact == 0 { call.within(name, bytes, 0..=BLOCK) } else { Ok(0) };
    let (left, right) = (side("leftPadding in bytes", left)?, side("rightPadding in bytes", right)?);
    let (local_side, device_side) = (usize::from(!call.is_inward()), usize::from(call.is_inward()));
    // The rows that are padded: the pieces, or all of them as one.
    let (rows, filled) = if is_compact == 0 { (count, left + bytes) } else { (count.min(1), count * bytes) };
    let row = (filled + right).next_multiple_of(BLOCK);
    let pitch = if is_compact == 0 { call.pitch(local_side, row)? } else { bytes };
    let (device_pitch, kind) =
        (call.pitch(device_side, bytes)?, Type::unsigned(if bytes % size == 0 { size } else { 1 }));
    let given = Some(call.operand(2)).filter(|&address| address != 0).map(|address| call.scalar(address, call.to));
    if size == 8 && is_asked && given.is_some_and(|value| value.bits != 0) {
        return broken!(UnsupportedCall, "DataCopyPad takes only a paddingValue of 0 for {}", call.to);
    }
    let value = given.or(call.plan.registers.padding.map(Element::new)).filter(|_| kind.bytes() == size);
    // The value goes through the register of `SetPadValue`. Only a kernel that has called that may rely on it later.
    if let (Some(register), Some(given)) = (&mut call.plan.registers.padding, given) {
        *register = given.bits;
    }

    for (near, far) in call.rounds(place.bank)?.filter(|_| bytes > 0) {
        let local = View::grid(place, Type::Uint8, 1, pitch).after(near);
        call.segment(&local.after(left), &Walk::rows(count, bytes), (device.wrapping_add(far), device_pitch))?;
        let elements = View::grid(local.place, kind, 1, pitch / kind.bytes());
        let filling = match value {
            _ if !is_asked && kind.bytes() == size => Source::View(View { lane: 0, block: 0, ..elements }),
            value => Source::Scalar(value.unwrap_or(Element::UNKNOWN), kind),
        };
        for (start, end) in [(0, left), (filled, row)].into_iter().filter(|_| local_side == 0) {
            let (margin, walk) = (elements.after(start), Walk::rows(rows, (end - start) / kind.bytes()));
            call.touch(Role::Write, &margin, &walk)?;
            call.then(Function::Copy, margin, [filling, Source::NONE, Source::NONE], walk);
        }
    }
    Ok(())
}

/// The local side of a barrier in software, which receives as many blocks as its count.
pub(super) fn barrier_workspace(call: &mut Call) -> Judged<()> {
    if !Bank::Unified.is_on(call.core.kind) {
        return Ok(());
    }
    call.plan.pipe = Pipe::Mte2;
    call.touch_bytes(Role::Scratch, call.tensor(0)?, BLOCK * call.count()?)
}
