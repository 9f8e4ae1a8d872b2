//! Vector calls that choose or move elements, and the comparisons that make their patterns of bits.

use std::cmp::Ordering;

use super::vector::{Lane, Operand, Unit};
use super::{BLOCK, Element};
use crate::fault::{Judged, broken};

pub(super) fn run(unit: &mut Unit) -> Judged<u64> {
    let ([a, b, c], bytes) = (unit.call.options, unit.data_type(0).bytes());
    match unit.call.name {
        "GatherMask" => return gather_mask(unit),
        "Compare" => compare(unit)?,
        "Select" => unit.map(|unit, lane| {
            // VSEL_CMPMASK_SPR, which is 0, uses the same bits for every repeat.
            let (first, known) = bit(unit, 3, if a == 0 { lane.index } else { unit.position(lane) })?;
            let chosen = unit.get(if first { 1 } else { 2 }, lane)?;
            Ok(Element { known: if known { chosen.known } else { 0 }, ..chosen })
        })?,
        "Gather" => unit.map(|unit, lane| {
            let offset = unit.get(2, lane)?;
            if !offset.is_defined(unit.data_type(2)) {
                unit.defined = false;
                return Ok(Element::default());
            }
            unit.get_at(1, a + offset.bits, bytes)
        })?,
        "Transpose" => {
            let all = (0..256).map(|at| unit.get_at(1, at * bytes, bytes)).collect::<Judged<Vec<_>>>()?;
            unit.map(|unit, lane| Ok(all[(unit.position(lane) % 16 * 16 + unit.position(lane) / 16) as usize]))?;
        }
        "Brcb" => {
            unit.map(|unit, lane| unit.get_at(1, (8 * lane.repeat + lane.index * bytes / BLOCK) * bytes, bytes))?
        }
        _ => {
            let (columns, source_rows, source_columns) = (a, b.max(1), c.max(1));
            unit.map(|unit, lane| {
                let (row, column) = (unit.position(lane) / columns, unit.position(lane) % columns);
                unit.get_at(1, (row % source_rows * source_columns + column % source_columns) * bytes, bytes)
            })?;
        }
    }
    Ok(0)
}

/// A bit of an operand, and whether it is initialised.
fn bit(unit: &Unit, operand: usize, index: u64) -> Judged<(bool, bool)> {
    let Element { bits, known } = unit.get_at(operand, index / 8, 1)?;
    Ok((bits >> (index % 8) & 1 != 0, known >> (index % 8) & 1 != 0))
}

fn compare(unit: &mut Unit) -> Judged<()> {
    let holds: fn(Option<Ordering>) -> bool = match unit.call.options[0] {
        0 => |order| order.is_some_and(Ordering::is_lt),
        1 => |order| order.is_some_and(Ordering::is_gt),
        2 => |order| order.is_some_and(Ordering::is_eq),
        3 => |order| order.is_some_and(Ordering::is_le),
        4 => |order| order.is_some_and(Ordering::is_ge),
        _ => |order| order.is_none_or(Ordering::is_ne),
    };
    for repeat in 0..unit.repeats {
        // The lanes that the mask leaves out get bits that no kernel should use.
        let (mut bits, mut known, mut end) = (0u128, 0u128, 0);
        for lane in unit.lanes(repeat) {
            let ((a, a_defined), (b, b_defined)) = (unit.number(1, lane)?, unit.number(2, lane)?);
            bits |= u128::from(holds(a.partial_cmp(&b))) << lane.index;
            known |= u128::from(a_defined && b_defined) << lane.index;
            end = lane.index + 1;
        }
        for first in (0..end).step_by(8) {
            let byte = Element { bits: (bits >> first) as u64, known: (known >> first) as u64 };
            unit.set_at((repeat * unit.width + first) / 8, 1, byte)?;
        }
    }
    Ok(())
}

/// Returns how many elements it took.
fn gather_mask(unit: &mut Unit) -> Judged<u64> {
    let ([repeats, built_in, _], source, mut taken) = (unit.call.options, *unit.tensor(1)?, 0);
    let bytes = source.data_type.bytes();
    for repeat in 0..repeats {
        for index in 0..unit.count() {
            let (wanted, known) = match (unit.call.operands[2], built_in) {
                (Operand::Tensor(pattern), _) => {
                    bit(unit, 2, repeat * u64::from(pattern.repeat_stride) * 8 * BLOCK + index)?
                }
                (_, 1..=2) => (index % 2 == built_in - 1, true),
                (_, 3..=6) => (index % 4 == built_in - 3, true),
                (_, 7) => (true, true),
                _ => return broken!(KernelCrash, "GatherMask has the patterns 1 to 7, and not {built_in}"),
            };
            unit.defined &= known;
            if wanted {
                let element = unit.get_at(1, Unit::strided(&source, Lane { repeat, index }), bytes)?;
                unit.set_at(taken * bytes, bytes, element)?;
                taken += 1;
            }
        }
    }
    Ok(taken)
}
