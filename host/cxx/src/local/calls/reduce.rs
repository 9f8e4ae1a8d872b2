//! The basic calls that combine many elements into one.

use super::Call;
use super::decoder::{MAX_COUNT, MAX_REPEATS, REPEAT_BITS};
use crate::fault::{Judged, broken};
use crate::local::work::{Across, Combine, Fold, Function, Groups, Source, View, Walk, Work};
use crate::local::{BLOCK, Bank, Inside, Place, Role, Type};

/// The registers that `GetAccVal` and its kin read: a sum, and an extreme with its index.
pub(super) const SUM: Place = Place::raw(Bank::Results, Bank::Results.start() + 32);
pub(super) const EXTREME: Place = Place::raw(Bank::Results, Bank::Results.start() + 40);
const EXTREME_INDEX: Place = Place::raw(Bank::Results, Bank::Results.start() + 48);

fn single(place: Place, kind: Type) -> View {
    View::grid(place, kind, 1, 0)
}

impl Call<'_> {
    pub(super) fn fold(&self, combine: Combine, from: View, walk: Walk, groups: Groups, value: View) -> Fold {
        let overflow = self.plan.registers.overflow();
        Fold { combine, from, walk, groups, fills: false, value: Some(value), index: None, overflow }
    }

    pub(super) fn add_fold(&mut self, fold: Fold) -> Judged<()> {
        self.touch(Role::Read, &fold.from, &fold.walk)?;
        fold.value.iter().chain(&fold.index).try_for_each(|view| self.touch(Role::Write, view, &fold.results()))?;
        self.plan.work.push(Work::Fold(fold));
        Ok(())
    }

    /// The first option is a `ReduceType`.
    pub(super) fn combine(&self) -> Judged<Combine> {
        Ok([Combine::Sum, Combine::Max, Combine::Min][self.within("ReduceType", self.options()[0], 0..=2)? as usize])
    }

    fn reduced(&mut self, max_repeats: u64) -> Judged<(View, Walk)> {
        let walk = self.walk(REPEAT_BITS / self.from.bits(), max_repeats)?;
        let (block, repeat) = self.strides(1);
        self.within("source stride", block.max(repeat), 0..=u16::MAX.into())?;
        Ok((self.view(1, self.from, &walk)?, walk))
    }

    fn result_stride(&self) -> Judged<u64> {
        self.within("dstRepStride", self.strides(0).1, 0..=u16::MAX.into())
    }
}

/// One result for all. The second source is the work tensor, and the first option asks for the index.
pub(super) fn all(call: &mut Call, combine: Combine) -> Judged<()> {
    let (kind, size, with_index) = (call.to, call.to.bytes(), combine != Combine::Sum && call.options()[0] != 0);
    let by_count = call.is_by_count();
    let is_counted = by_count || call.plan.registers.counting;
    let (from, walk) = call.reduced(MAX_COUNT / 128)?;
    let to = single(call.tensor_at(call.operand(0), size << u64::from(with_index && !call.is_950()))?, kind);
    if walk.is_empty() {
        return Ok(());
    }
    let repeats = walk.repeats;
    if with_index && size == 2 {
        call.within("last index", (repeats - 1) * walk.width + walk.leading(repeats - 1) - 1, 0..=u16::MAX.into())?;
    }
    let (across, scratch) = match (combine, call.is_950()) {
        (Combine::Sum, false) if by_count => (Across::Sequence, 0),
        (Combine::Sum, false) => (Across::Tree, repeats * size),
        (Combine::Sum, true) if size == 8 || is_counted && repeats <= 4 => (Across::LanesFirst, 0),
        (Combine::Sum, true) => (Across::Tree, if repeats > 1 { repeats * size } else { 0 }),
        (_, true) => (Across::Tree, 0),
        (_, false) => (Across::Tree, pairs_of_rounds(repeats, walk.width, size, with_index)),
    };
    let across = if repeats == 1 { Across::Tree } else { across };
    let fold = call.fold(combine, from, walk, Groups::All(across), to);
    call.add_fold(Fold { index: with_index.then(|| to.after(size)), ..fold })?;
    call.scratch(call.operand(2), scratch)?;
    let is_accumulated = combine == Combine::Sum && by_count && kind.is_float();
    if is_accumulated || !call.is_950() {
        let register = single(if combine == Combine::Sum { SUM } else { EXTREME }, kind);
        call.touch(Role::Write, &register, &Walk::rows(1, 1))?;
        call.then(Function::Copy, register, [Source::View(to), Source::NONE, Source::NONE], Walk::rows(1, 1));
        call.plan.inside = Inside::Drain;
    }
    Ok(())
}

/// The bytes of scratch for an extreme on A2 and A3. Each round leaves a value and an index for each of its repeats,
/// over those of the last round, or behind them if the index is wanted.
fn pairs_of_rounds(repeats: u64, width: u64, size: u64, with_index: bool) -> u64 {
    match (with_index, repeats) {
        (false, _) => 2 * repeats * size,
        (true, 1) => 0,
        (true, _) => {
            let rounds = std::iter::successors(Some(repeats), |&left| (left > 1).then(|| (2 * left).div_ceil(width)));
            rounds.fold(0, |end: u64, results| end.next_multiple_of(BLOCK) + 2 * results * size)
        }
    }
}

/// One result for each repeat. The second option is a `ReduceOrder`.
pub(super) fn each_repeat(call: &mut Call) -> Judged<()> {
    let (combine, kind, size) = (call.combine()?, call.to, call.to.bytes());
    if kind != call.from && combine != Combine::Sum || kind.bits() == 16 && !kind.is_float() && combine == Combine::Sum
    {
        return broken!(UnsupportedType, "{} widens sums of 16-bit integers to 32 bits, and nothing else", call.name());
    }
    let order = if combine == Combine::Sum { 2 } else { call.within("ReduceOrder", call.options()[1], 0..=3)? };
    let (from, walk) = call.reduced(MAX_REPEATS)?;
    let unit = [2 * size, 2 * size, size, 4][order as usize];
    let first = View::grid(call.tensor_at(call.operand(0), unit)?, kind, 1, call.result_stride()? * unit / size);
    let (value, index) = match order {
        0 => (Some(first), Some(first.after(size))),
        1 => (Some(first.after(size)), Some(first)),
        2 => (Some(first), None),
        _ => (None, Some(View { kind: Type::Uint32, lane: 32, block: 32, ..first })),
    };
    if combine != Combine::Sum && !call.is_950() {
        // The vendor promises the extreme of all repeats only where they continue each other.
        if from.is_dense(&walk) && walk.unbroken().is_some() {
            let overall = call.fold(combine, from, walk, Groups::All(Across::Tree), single(EXTREME, kind));
            call.add_fold(Fold { index: Some(single(EXTREME_INDEX, kind)), ..overall })?;
        } else {
            call.touch_bytes(Role::Scratch, EXTREME, 16)?;
        }
    }
    call.add_fold(Fold { value, index, ..call.fold(combine, from, walk, Groups::Of(walk.width), first) })
}

/// One result for each block, or for each pair. A group that the mask leaves out is skipped, but not on the 950.
pub(super) fn each_group(call: &mut Call, is_pair: bool) -> Judged<()> {
    let (combine, kind) = (call.combine()?, call.to);
    if is_pair && combine != Combine::Sum {
        return broken!(UnsupportedCall, "{} only adds", call.name());
    }
    let (from, walk) = call.reduced(MAX_REPEATS)?;
    let size = if is_pair { 2 } else { BLOCK / kind.bytes() };
    let results = walk.width / size;
    let place = call.tensor_at(call.operand(0), BLOCK.min(results * kind.bytes()))?;
    let fold =
        call.fold(combine, from, walk, Groups::Of(size), View::grid(place, kind, 1, call.result_stride()? * results));
    call.add_fold(Fold { fills: call.is_950() && !call.plan.registers.counting, ..fold })
}

/// Answers a register's value. The destination, if there is one, points to a place for the extreme's index.
pub(super) fn result(call: &mut Call, register: Place) -> Judged<()> {
    let (view, size) = (single(register, call.to), call.to.bytes());
    call.touch_bytes(Role::Read, register, size)?;
    call.plan.answer = call.steering(&view, 0, 0)?.unwrap_or(0);
    if call.operand(0) != 0 {
        call.touch_bytes(Role::Read, EXTREME_INDEX, size)?;
        let index = call.decided(EXTREME_INDEX.at, size as u32)?.bits.to_le_bytes();
        call.plan.reply = Some((call.operand(0), index[..size as usize].to_vec()));
    }
    Ok(())
}
