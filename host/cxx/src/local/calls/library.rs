//! The library's calls on rows and columns. Each has as many columns as its count, and as many rows as its repeats.

use super::Call;
use super::decoder::{MAX_COUNT, MAX_REPEATS, REPEAT_BITS};
use crate::abi::{Local, Operand};
use crate::fault::{Judged, broken};
use crate::local::work::{Arithmetic, Combine, Formula, Function, Groups, Scan, Source, View, Walk, Work, of_floats};
use crate::local::{BLOCK, Inside, Role, Type};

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

/// The integer becomes a `float` first.
const DEQUANTISED: Formula = Formula { floats: of_floats!(|a, scale, _| f64::from(a as f32) * scale), ints: None };

/// `AscendDequant`. The second source is a scale, or one for each column. The options are the scratch, how many columns
/// are computed, and whether one long row may stand for several.
pub(super) fn dequantise(call: &mut Call) -> Judged<()> {
    let ((mut rows, mut row), [scratch, columns, folds]) = (call.shape()?, call.options());
    let (kind, scale_kind, per_block) = (call.to, call.from, BLOCK / call.to.bytes());
    let columns = call.within("calCount", columns, 1..=row)?;
    if folds != 0 && rows == 1 && columns % per_block == 0 && row % columns == 0 {
        (rows, row) = (row / columns, columns);
    }
    if row % 8 != 0 {
        return broken!(Misaligned, "{} has rows of {} bytes, and takes multiples of 32", call.name(), 4 * row);
    }
    let scale = match (call.kind_of(2), scale_kind) {
        // The lower half of each is a `float`.
        (Some(Operand::Tensor), Type::Uint64) => Source::View(View::grid(call.tensor(2)?, Type::Float, 2, 0)),
        (Some(Operand::Tensor), _) => Source::View(View::grid(call.tensor(2)?, scale_kind, 1, 0)),
        (_, Type::Uint64) => {
            return broken!(UnsupportedType, "{} takes scales of uint64_t only in a tensor", call.name());
        }
        _ => Source::Scalar(call.scalar(call.operand(2), scale_kind), scale_kind),
    };
    let to = View::grid(call.tensor(0)?, kind, 1, row.next_multiple_of(per_block));
    let from = [Source::View(View::grid(call.tensor(1)?, Type::Int32, 1, row)), scale, Source::NONE];
    call.map(Function::Formula(&DEQUANTISED), to, from, Walk::rows(rows, columns))?;
    let unused = row.next_multiple_of(per_block) - columns;
    call.touch(Role::Scratch, &to.after(columns * kind.bytes()), &Walk::rows(rows, unused))?;
    if call.is_950() {
        return Ok(());
    }
    // The scales as floats, and then as many rows as fit.
    let room = u64::from(if scratch == 0 { call.core.stack().1 } else { call.read::<Local>(scratch).bytes }) / 4;
    let scales = columns.next_multiple_of(8);
    call.scratch(scratch, 4 * (scales + (room.saturating_sub(scales) / row).clamp(1, rows.max(1)) * row))
}

const PRODUCT: Formula = Formula { floats: of_floats!(|a, weight, _| a * weight), ints: None };
const ADDED_PRODUCT: Formula = Formula {
    floats: of_floats!(|a, weight, old| half::f16::from_f32((a * weight) as f32).to_f64() + old),
    ints: None,
};

/// `BilinearInterpolation`: each row of the destination is a weighted sum of repeats, whose blocks lie at offsets. The
/// second source has the weights. The repeats are the rows, and the strides of the sources are the repeats of a row and
/// whether each block has a weight of its own. The options are the offsets and the scratch.
pub(super) fn interpolate(call: &mut Call) -> Judged<()> {
    let (kind, [offsets, scratch, _], (block, row)) = (call.to, call.options(), call.strides(0));
    let rows = call.within("vRepeat", call.repeats(), 1..=MAX_REPEATS)?;
    let (terms, has_own_weights) = (call.within("hRepeat", call.gap(1), 1..=MAX_REPEATS)?, call.gap(2) != 0);
    let (row, mask) = (call.within("vROffset", row, 128..=65534)? * kind.bytes(), call.mask(128)?);
    let table = View::grid(call.tensor_at(offsets, BLOCK)?, Type::Uint32, 1, 8);
    call.touch(Role::Read, &table, &Walk::rows(rows * terms, 8))?;
    let (to, from, weights) = (call.tensor(0)?, call.tensor(1)?, call.tensor(2)?);
    for (repeat, part) in (0..rows * terms).flat_map(|repeat| (0..8).map(move |part| (repeat, part))) {
        let Some(offset) = call.steering(&table, repeat, part)? else { continue };
        let to = View::grid(to, kind, 1, 0).after(repeat / terms * row + part * block * BLOCK);
        let from = View::grid(from, kind, 1, 0).after(offset);
        [to, from].into_iter().try_for_each(|view| call.aligned(view.place, BLOCK).map(drop))?;
        let weight = if has_own_weights { 8 * repeat + part } else { repeat };
        let [from, weight] = [from, View::grid(weights, kind, 0, 0).after(weight * kind.bytes())].map(Source::View);
        let walk = Walk::masked(mask >> (16 * part), 1, 16);
        if repeat % terms == 0 {
            call.map(Function::Formula(&PRODUCT), to, [from, weight, Source::NONE], walk)?;
        } else {
            [from, weight].iter().filter_map(Source::view).try_for_each(|view| call.touch(Role::Read, view, &walk))?;
            call.then(Function::Formula(&ADDED_PRODUCT), to, [from, weight, Source::View(to)], walk);
        }
    }
    // The gathered blocks, and a block for each weight.
    let blocks = rows * terms * 8 + if has_own_weights { rows * terms * 8 } else { (rows * terms).next_multiple_of(8) };
    call.scratch(scratch, if call.is_950() { 0 } else { blocks * BLOCK })
}
