//! Sorting, by descending score. An entry has eight bytes: the score at its start, and a 32-bit index at its end.

use super::Call;
use super::decoder::MAX_REPEATS;
use crate::abi::Local;
use crate::fault::{Judged, broken};
use crate::local::work::{Function, Source, View, Walk};
use crate::local::{BLOCK, Inside, Number, Role, Type};

const ENTRY: u64 = 8;
/// The entries of a repeat.
const WIDTH: u64 = 32;

/// The scores in a view's first repeat. NaN counts as the largest, and the zeros as equal.
fn scores(call: &mut Call, view: &View, count: u64) -> Judged<Vec<f64>> {
    call.touch(Role::Read, view, &Walk::rows(1, count))?;
    let score = |bits: Option<u64>| Number::decode(bits.unwrap_or(0), view.kind).to_float();
    let ordered = |score: f64| if score.is_nan() { f64::NAN.abs() } else { score + 0.0 };
    (0..count).map(|lane| call.steering(view, 0, lane).map(score).map(ordered)).collect()
}

/// Sorts each repeat, or with the first option all of them, through the scratch that the second option is.
pub(super) fn sort(call: &mut Call) -> Judged<()> {
    let (kind, [is_full, scratch, _]) = (call.to, call.options());
    let count = WIDTH * call.within("repeatTime", call.repeats(), 0..=MAX_REPEATS)?;
    let (to, from) = (call.tensor(0)?, View::grid(call.tensor(1)?, kind, 1, 0));
    let (scores, mut order) = (scores(call, &from, count)?, (0..count).collect::<Vec<_>>());
    for part in order.chunks_mut(if is_full == 0 { WIDTH } else { count.max(1) } as usize) {
        part.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
    }
    let pairs =
        |at: u64, size: u64| (0..).zip(&order).map(|(to, from)| (ENTRY * to + at, size * from)).collect::<Vec<_>>();
    call.moves(to, from.place, kind.bytes(), &pairs(0, kind.bytes()))?;
    call.moves(to, call.tensor(2)?, 4, &pairs(4, 4))?;
    if kind == Type::Half {
        call.copy(View::grid(to, Type::Uint16, ENTRY / 2, 0).after(2), Source::NONE, Walk::rows(1, count))?;
    }
    call.scratch(scratch, if is_full != 0 && count > WIDTH { ENTRY * count } else { 0 })
}

/// The first source is four tensors, and the second their four lengths. The options are the bits of the lists in use,
/// and whether to stop when one runs out.
pub(super) fn merge(call: &mut Call) -> Judged<()> {
    let (kind, [valid, stops, _]) = (call.to, call.options());
    if ![3, 7, 15].contains(&valid) {
        return broken!(OutOfBounds, "{} has a validBit of {valid}, and takes 3, 7 or 15", call.name());
    }
    let lengths = call.read::<[u16; 4]>(call.operand(2)).map(u64::from);
    let lengths = &lengths[..valid.count_ones() as usize];
    lengths.iter().try_for_each(|&length| call.within("list length", length, 0..=4095).map(drop))?;
    let (to, total) = (call.tensor(0)?, lengths.iter().sum::<u64>());
    for repeat in 0..call.within("repeatTimes", call.repeats(), 0..=MAX_REPEATS)? {
        let (skipped, mut lists) = (repeat * total * ENTRY, Vec::new());
        for (list, &length) in (0..).zip(lengths) {
            let place = call.tensor_at(call.operand(1) + list * size_of::<Local>() as u64, ENTRY)?;
            let view = View::grid(place, kind, ENTRY / kind.bytes(), 0).after(skipped);
            lists.push((view.place, scores(call, &view, length)?, Vec::new()));
        }
        for at in 0..total {
            let heads = lists
                .iter()
                .enumerate()
                .filter_map(|(list, (_, scores, taken))| Some((list, *scores.get(taken.len())?)));
            let Some((best, _)) = heads.min_by(|a, b| b.1.total_cmp(&a.1)) else { break };
            let (_, scores, taken) = &mut lists[best];
            taken.push((skipped + at * ENTRY, taken.len() as u64 * ENTRY));
            if stops != 0 && taken.len() == scores.len() {
                break;
            }
        }
        call.plan.registers.merged = std::array::from_fn(|list| lists.get(list).map_or(0, |list| list.2.len() as u16));
        lists.iter().try_for_each(|(place, _, taken)| call.moves(to, *place, ENTRY, taken))?;
    }
    call.keep_apart(&[to])?;
    // The scalar unit reads the counts from a register, as for GatherMask.
    call.plan.inside = if stops == 0 { Inside::Nothing } else { Inside::Drain };
    Ok(())
}

/// Answers the four counts, with the first in the lowest bits.
pub(super) fn merged(call: &mut Call) -> Judged<()> {
    call.plan.answer = call.plan.registers.merged.iter().rev().fold(0, |all, &count| all << 16 | u64::from(count));
    Ok(())
}

/// Splits entries. The first option is the tensor for the indices.
pub(super) fn extract(call: &mut Call) -> Judged<()> {
    let walk = Walk::rows(1, WIDTH * call.within("repeatTime", call.repeats(), 0..=MAX_REPEATS)?);
    let (entries, indices) = (call.tensor(1)?, call.tensor_at(call.options()[0], BLOCK)?);
    for (to, kind, at) in [(call.tensor(0)?, call.to, 0), (indices, Type::Uint32, 4)] {
        let from = Source::View(View::grid(entries, kind, ENTRY / kind.bytes(), 0).after(at));
        call.map(Function::Copy, View::grid(to, kind, 1, 0), [from, Source::NONE, Source::NONE], walk)?;
    }
    (call.plan.registers.counting, call.plan.inside) = (false, Inside::Drain);
    Ok(())
}
