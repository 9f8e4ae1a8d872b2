//! Calls that move elements within the Unified Buffer.

use super::Call;
use super::decoder::{MAX_COUNT, MAX_REPEATS, REPEAT_BITS};
use crate::abi::{Form, Local, Operand};
use crate::fault::{Judged, broken};
use crate::local::work::{Function, Move, Source, View, Walk, Work};
use crate::local::{BLOCK, Element, Inside, Place, Role, Type};

/// A lane's offset from its operand's start, in bytes.
fn offset(view: &View, repeat: u64, lane: u64) -> u64 {
    view.at(repeat, lane) / 8 - u64::from(view.place.at)
}

fn each_lane(walk: Walk) -> impl Iterator<Item = (u64, u64)> {
    (0..walk.repeats).flat_map(move |repeat| walk.lanes(repeat).map(move |lane| (repeat, lane)))
}

/// In counter mode the mask is the length of one repeat, and the repeats still apply.
pub(super) fn copy(call: &mut Call) -> Judged<()> {
    let kind = Type::unsigned(call.to.bytes());
    let width = REPEAT_BITS / kind.bits();
    let walk = if call.is_by_count() {
        if !call.is_950() {
            return broken!(UnsupportedCall, "{} has no Copy by count", call.core.platform);
        }
        Walk::count((call.count()? * call.to.bits()).div_ceil(kind.bits()), width)
    } else if call.plan.registers.counting {
        let (length, repeats) = (call.mask(width)? as u64, call.within("repeatTime", call.repeats(), 0..=MAX_REPEATS)?);
        Walk::rows(repeats, call.within("count in the mask register", length, 0..=MAX_COUNT / MAX_REPEATS)?)
    } else {
        call.walk(width, MAX_REPEATS)?
    };
    call.within("repeat size", call.strides(0).1.max(call.strides(1).1), 0..=4095)?;
    let from = [call.source(1, kind, &walk)?, Source::NONE, Source::NONE];
    call.pipelined(Function::Copy, call.view(0, kind, &walk)?, from, walk)
}

/// Fills a block with each of eight elements a repeat.
pub(super) fn fill_blocks(call: &mut Call) -> Judged<()> {
    let kind = call.to;
    call.spend_mask();
    let walk = Walk::rows(call.within("repeatTime", call.repeats(), 0..=MAX_REPEATS)?, REPEAT_BITS / kind.bits());
    call.within("dstBlkStride", call.strides(0).0, 1..=u16::MAX.into())?;
    let to = call.view(0, kind, &walk)?;
    let from = View { place: call.tensor(1)?, lane: 0, block: kind.bits(), repeat: 8 * kind.bits(), ..to };
    call.pipelined(Function::Copy, to, [Source::View(from), Source::NONE, Source::NONE], walk)
}

/// Answers how many elements it took. The second source is the pattern, or else the first option names one.
pub(super) fn pack(call: &mut Call) -> Judged<()> {
    let (kind, fixed) = (call.to, call.options()[0]);
    let width = if call.form == Form::Leading { call.count()? } else { REPEAT_BITS / kind.bits() };
    let walk = Walk::rows(call.within("repeatTimes", call.repeats(), 0..=MAX_COUNT / width.max(1))?, width);
    let (from, mut pairs) = (call.view(1, kind, &walk)?, Vec::new());
    let pattern = match call.operand(2) {
        0 => call.within("pattern", fixed, 1..=7).map(|_| None)?,
        _ => Some(View::grid(call.tensor(2)?, Type::Bit, 1, call.strides(2).1 * 8 * BLOCK)),
    };
    pattern.iter().try_for_each(|pattern| call.touch(Role::Read, pattern, &walk))?;
    for (repeat, lane) in each_lane(walk) {
        let is_wanted = match (&pattern, fixed) {
            (Some(pattern), _) => call.steering(pattern, repeat, lane)? == Some(1),
            (_, 1..=2) => lane % 2 == fixed - 1,
            (_, 3..=6) => lane % 4 == fixed - 3,
            _ => true,
        };
        if is_wanted {
            pairs.push((pairs.len() as u64 * kind.bytes(), offset(&from, repeat, lane)));
        }
    }
    if !call.is_950() {
        call.plan.registers.mask = call.extent().into();
    }
    (call.plan.registers.counting, call.plan.inside, call.plan.answer) = (false, Inside::Drain, pairs.len() as u64);
    call.moves(call.tensor(0)?, from.place, kind.bytes(), &pairs)
}

/// The offsets in the second source, plus the first option, each with its lane's offset in `dense`.
fn offsets(call: &mut Call, dense: &View, walk: Walk, unit: u64) -> Judged<Vec<(u64, u64)>> {
    let (table, base) = (View::grid(call.tensor(2)?, Type::Uint32, 1, walk.width), call.options()[0]);
    call.touch(Role::Read, &table, &walk)?;
    // The 950 turns the offset of a narrow element into an index of sixteen bits.
    let most = if call.is_950() && unit <= 2 { (unit << 16) - 1 } else { u32::MAX.into() };
    let mut pairs = Vec::new();
    for (repeat, lane) in each_lane(walk) {
        let Some(at) = call.steering(&table, repeat, lane)? else { continue };
        let at = u64::from((base + call.within("byte offset", at, 0..=most)?) as u32);
        if at % unit != 0 {
            return broken!(Misaligned, "{} has the offset {at}, and takes multiples of {unit}", call.name());
        }
        pairs.push((offset(dense, repeat, lane), at));
    }
    Ok(pairs)
}

pub(super) fn gather(call: &mut Call) -> Judged<()> {
    let (size, walk) = (call.to.bytes(), call.walk(REPEAT_BITS / call.to.bits().max(16), MAX_REPEATS)?);
    let to = call.view(0, call.to, &walk)?;
    let pairs = offsets(call, &to, walk, size)?;
    call.moves(to.place, call.tensor(1)?, size, &pairs)?;
    call.keep_apart(&[to.place])
}

pub(super) fn gather_blocks(call: &mut Call) -> Judged<()> {
    let (walk, (block, repeat)) =
        (Walk::rows(call.within("repeatTime", call.repeats(), 0..=MAX_REPEATS)?, 8), call.strides(0));
    let to = View::grid(call.tensor(0)?, Type::Uint8, BLOCK * block.max(1), BLOCK * repeat);
    let pairs = offsets(call, &to, walk, BLOCK)?;
    call.moves(to.place, call.tensor(1)?, BLOCK, &pairs)?;
    call.keep_apart(&[to.place])
}

/// Where two offsets are equal, the device may keep either element.
pub(super) fn scatter(call: &mut Call) -> Judged<()> {
    let (size, walk) = (call.to.bytes(), call.walk(REPEAT_BITS / call.to.bits().max(16), MAX_REPEATS)?);
    let (to, from) = (call.tensor(0)?, call.view(1, call.to, &walk)?);
    let mut pairs: Vec<_> = offsets(call, &from, walk, size)?.into_iter().map(|(from, to)| (to, from)).collect();
    pairs.sort_unstable();
    call.moves(to, from.place, size, &pairs)?;
    let shared = pairs.windows(2).filter(|two| two[0].0 == two[1].0);
    let unknown = shared.map(|two| (to.at + two[0].0 as u32, size as u32, Element::UNKNOWN)).collect();
    call.plan.work.push(Work::Constants(unknown));
    Ok(())
}

/// Turns `repeats` matrices of as many rows and columns as the first two options say.
pub(super) fn transpose(call: &mut Call) -> Judged<()> {
    let (size, [rows, columns, _]) = (call.to.bytes(), call.options());
    let elements =
        call.within("number of rows", rows, 0..=4095)? * call.within("number of columns", columns, 0..=4095)?;
    let all = call.within("number of matrices", call.repeats(), 0..=MAX_COUNT / elements.max(1))? * elements;
    let turned = |at: u64| at / elements * elements + at % columns * rows + at % elements / columns;
    let pairs: Vec<_> = (0..all).map(|at| (turned(at) * size, at * size)).collect();
    call.moves(call.tensor(0)?, call.tensor(1)?, size, &pairs)
}

/// The same, with the pixels as the count. The second source is scratch, of as many bytes as the third option.
pub(super) fn transpose_channels(call: &mut Call) -> Judged<()> {
    let bytes = call.count()? * call.to.bytes();
    if !bytes.is_multiple_of(BLOCK) {
        return broken!(Misaligned, "{} has an hSize * wSize of {bytes} bytes, and takes multiples of 32", call.name());
    }
    transpose(call)?;
    call.keep_apart(&[call.tensor(0)?])?;
    call.scratch(call.operand(2), if call.is_950() { 0 } else { call.options()[2] })
}

/// The first option is the second destination. Taken together, the destinations hold the sources' elements in turn;
/// or the other way round. `DeInterleave` may have one source of twice the length.
pub(super) fn interleave(call: &mut Call, is_inverse: bool) -> Judged<()> {
    let (size, count) = (call.to.bytes(), call.count()?);
    if count % 2 != 0 {
        return broken!(OutOfBounds, "{} has a count of {count}, and takes even ones", call.name());
    }
    let to = [call.tensor(0)?, call.tensor_at(call.options()[0], BLOCK)?];
    let first = View::grid(call.tensor(1)?, call.to, 1, 0);
    let (from, length): ([Place; 2], _) = match call.operand(2) {
        0 => ([first.place, first.after(count / 2 * size).place], count / 2),
        _ => ([first.place, call.tensor(2)?], count),
    };
    let mut pairs = [const { Vec::new() }; 4];
    for at in 0..2 * length {
        let (apart, together) = ((at % 2, at / 2), (at / length, at % length));
        let (to, from) = if is_inverse { (apart, together) } else { (together, apart) };
        pairs[(2 * to.0 + from.0) as usize].push((to.1 * size, from.1 * size));
    }
    (0..4).try_for_each(|which| call.moves(to[which / 2], from[which % 2], size, &pairs[which]))?;
    call.keep_apart(&to)
}

/// `TransDataTo5HD`: sixteen blocks become sixteen others. The operands are lists of tensors or of addresses, in the
/// kernel's memory or in tensors. The options say which halves of their blocks bytes go to and come from.
pub(super) fn transpose_blocks(call: &mut Call) -> Judged<()> {
    let (size, repeats) = (call.to.bytes(), call.within("repeatTimes", call.repeats(), 0..=MAX_REPEATS)?);
    let mut sides = [const { Vec::new() }; 2];
    for (operand, role) in [(1, Role::Read), (0, Role::Write)] {
        let (step, list) = (call.gap(operand) * BLOCK, call.operand(operand));
        let bytes = if size == 1 { BLOCK / 2 } else { BLOCK };
        // A single repeat starts one stride further on.
        let skipped = call.options()[operand] * (BLOCK - bytes) + if repeats == 1 { step } else { 0 };
        for index in 0..16 {
            let place = match call.kind_of(operand) {
                Some(Operand::Tensor) => call.tensor_at(list + index * size_of::<Local>() as u64, BLOCK)?,
                Some(Operand::Scalar) => call.pointee(call.read(list + 8 * index), BLOCK)?,
                _ => {
                    let addresses = View::grid(call.tensor(operand)?, Type::Uint64, 1, 0).after(8 * index);
                    call.touch(Role::Read, &addresses, &Walk::rows(1, 1))?;
                    let Some(address) = call.steering(&addresses, 0, 0)? else { return Ok(()) };
                    call.pointee(address, BLOCK)?
                }
            };
            let view = View::grid(place, Type::Uint8, 1, step).after(skipped);
            call.touch(role, &view, &Walk::rows(repeats, bytes))?;
            sides[operand].push(view);
        }
    }
    // Elements of four bytes have eight columns, each of which fills two blocks.
    let per_block = 16.min(BLOCK / size);
    let at = |view: &View, repeat, element| (view.at(repeat, element * size) / 8) as u32;
    let step = |repeat, element: u64| Move {
        to: at(&sides[0][(element / per_block) as usize], repeat, element % per_block),
        from: at(&sides[1][element as usize % 16], repeat, element / 16),
        bytes: size as u32,
    };
    let moves = |repeat| Work::Moves((0..16 * per_block).map(|element| step(repeat, element)).collect());
    call.plan.work.extend((0..repeats).map(moves));
    Ok(())
}
