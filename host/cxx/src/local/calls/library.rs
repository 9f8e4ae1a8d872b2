//! The library's calls on rows and columns. Each has as many columns as its count, and as many rows as its repeats.

use super::Call;
use super::decoder::{MAX_COUNT, REPEAT_BITS};
use crate::fault::{Judged, broken};
use crate::local::work::{Combine, Function, Groups, Scan, Source, View, Walk, Work};
use crate::local::{BLOCK, Inside, Role};

impl Call<'_> {
    fn shape(&mut self) -> Judged<(u64, u64)> {
        self.spend_mask();
        let columns = self.count()?;
        Ok((self.within("number of rows", self.repeats(), 0..=MAX_COUNT / columns.max(1))?, columns))
    }

    fn whole_blocks(&self, rows: u64, row: u64) -> Judged<()> {
        match row * self.from.bytes() {
            bytes if rows <= 1 || bytes % BLOCK == 0 => Ok(()),
            bytes => broken!(Misaligned, "{} has rows of {bytes} bytes, and takes multiples of 32", self.name()),
        }
    }
}

/// The second source is the scratch, and the first option the distance between rows.
pub(super) fn sum(call: &mut Call) -> Judged<()> {
    let (kind, (rows, columns), row) = (call.to, call.shape()?, call.options()[0]);
    call.whole_blocks(rows, row)?;
    let (from, to) = (call.tensor(1)?, call.tensor_at(call.operand(0), kind.bytes())?);
    let (from, to) = (View::grid(from, kind, 1, row), View::grid(to, kind, 1, 1));
    call.add_fold(call.fold(Combine::Sum, from, Walk::rows(rows, columns), Groups::Of(columns.max(1)), to))?;
    // A row of several repeats leaves a sum for each. The 950 keeps those of all rows.
    let width = REPEAT_BITS / kind.bits();
    let earlier = if call.is_950() { rows.saturating_sub(1) * row.div_ceil(width).next_multiple_of(32) } else { 0 };
    call.scratch(call.operand(2), if columns > width { (earlier + columns.div_ceil(width)) * kind.bytes() } else { 0 })
}

/// The second source is the scratch. The options are the `ReduceType`, whether rows and not columns are reduced, and
/// two bits: whether rows are padded to whole blocks, and whether the source may be spoilt.
pub(super) fn reduce(call: &mut Call) -> Judged<()> {
    let (kind, (rows, columns), [_, along_rows, flags]) = (call.to, call.shape()?, call.options());
    let per_block = BLOCK / kind.bytes();
    let row = if flags & 1 != 0 || !call.is_950() { columns.next_multiple_of(per_block) } else { columns };
    let (source, to) = (call.tensor(1)?, View::grid(call.tensor(0)?, kind, 1, 1));
    let (from, walk) = match along_rows {
        0 => (View::grid(source, kind, row, 1), Walk::rows(columns, rows)),
        _ => (View::grid(source, kind, 1, row), Walk::rows(rows, columns)),
    };
    call.add_fold(call.fold(call.combine()?, from, walk, Groups::Of(walk.width.max(1)), to))?;
    if walk.width <= if along_rows == 0 { 2 } else { per_block } {
        Ok(())
    } else if flags & 2 != 0 {
        call.plan.inside = Inside::Barrier;
        call.touch(Role::Scratch, &View::grid(source, kind, 1, row), &Walk::rows(rows, columns))
    } else if call.is_950() {
        Ok(())
    } else {
        call.spare_scratch(call.operand(2), rows * row * kind.bytes() / 2)
    }
}

/// The second source is the scratch. The options are whether sums run along rows, and the tensor for the last row or 0.
pub(super) fn running_sums(call: &mut Call) -> Judged<()> {
    let (kind, (rows, columns), [along_rows, last_row, _]) = (call.to, call.shape()?, call.options());
    call.whole_blocks(rows, columns)?;
    let (to, from) = (call.tensor(0)?, call.tensor(1)?);
    let (bytes, row_bytes) = (rows * columns * kind.bytes(), columns * kind.bytes());
    call.touch_bytes(Role::Read, from, bytes)?;
    call.touch_bytes(Role::Write, to, bytes)?;
    let (lane, repeat, walk) = match along_rows {
        0 => (columns, 1, Walk::rows(columns, rows)),
        _ => (1, columns, Walk::rows(rows, columns)),
    };
    let [to, from] = [to, from].map(|place| View::grid(place, kind, lane, repeat));
    call.plan.work.push(Work::Scan(Scan { to, from, walk, overflow: call.plan.registers.overflow() }));
    if last_row != 0 && rows > 0 {
        let (copy, walk) = (View::grid(call.tensor_at(last_row, BLOCK)?, kind, 1, 0), Walk::rows(1, columns));
        call.touch(Role::Write, &copy, &walk)?;
        let last = View::grid(to.after(bytes - row_bytes).place, kind, 1, 0);
        call.then(Function::Copy, copy, [Source::View(last), Source::NONE, Source::NONE], walk);
    }
    call.plan.inside = Inside::Barrier;
    // Halves are added as floats. Rows are turned into columns sixteen at a time, there and back.
    let widened = if kind.bytes() == 2 { 2 * bytes } else { 0 };
    match along_rows {
        _ if call.is_950() => call.spare_scratch(call.operand(2), if along_rows == 0 { widened } else { bytes }),
        0 => call.scratch(call.operand(2), widened),
        _ => call.scratch(call.operand(2), 16 * row_bytes * if kind.bytes() == 2 { 3 } else { 2 }),
    }
}

/// The options are the source's rows and columns.
pub(super) fn broadcast(call: &mut Call) -> Judged<()> {
    let (kind, (rows, columns), [source_rows, source_columns, _]) = (call.to, call.shape()?, call.options());
    if ![1, rows].contains(&source_rows) || ![1, columns].contains(&source_columns) {
        return broken!(
            OutOfBounds,
            "{} cannot spread {source_rows} x {source_columns} over {rows} x {columns}",
            call.name()
        );
    }
    let (lane, repeat) = (u64::from(source_columns > 1), if source_rows > 1 { source_columns } else { 0 });
    let (to, from) = (View::grid(call.tensor(0)?, kind, 1, columns), View::grid(call.tensor(1)?, kind, lane, repeat));
    call.plan.inside = if call.is_950() { Inside::Nothing } else { Inside::Drain };
    call.copy(to, Source::View(from), Walk::rows(rows, columns))
}
