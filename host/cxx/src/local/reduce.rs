//! Vector calls that combine many elements into one.

use hccl_sched_core::DataType;

use super::number::Number;
use super::vector::{Lane, Unit};
use super::{BLOCK, Element};
use crate::fault::Judged;

/// A source element, or several combined.
#[derive(Clone, Copy)]
struct Partial {
    value: Number,
    defined: bool,
    /// Where the value was found, if it is a maximum or minimum.
    index: u64,
}

pub(super) fn run(unit: &mut Unit) -> Judged<()> {
    let (name, options, bytes) = (unit.call.name, unit.call.options, unit.data_type(0).bytes());
    let stride = u64::from(unit.tensor(0)?.repeat_stride);
    let read =
        |unit: &Unit, lane: Lane, index| unit.number(1, lane).map(|(value, defined)| Partial { value, defined, index });
    if name == "Sum" {
        let ([rows, row_length, _], columns) = (options, unit.count());
        for row in (0..rows).take_while(|_| columns > 0) {
            let at = |column| Lane { repeat: 0, index: row * row_length + column };
            let parts = (0..columns).map(|column| read(unit, at(column), 0)).collect::<Judged<Vec<_>>>()?;
            write(unit, row, &parts, &[Field::Value])?;
        }
    } else if name.starts_with("Whole") {
        let fields: &[_] = match options[0] {
            _ if name.ends_with("Sum") => &[Field::Value],
            0 => &[Field::Value, Field::Index],
            1 => &[Field::Index, Field::Value],
            2 => &[Field::Value],
            _ if bytes == 4 => &[Field::Index],
            _ => return unit.unsupported(),
        };
        for repeat in 0..unit.repeats {
            let parts = unit.lanes(repeat).map(|lane| read(unit, lane, lane.index)).collect::<Judged<Vec<_>>>()?;
            write(unit, repeat * stride * fields.len() as u64, &parts, fields)?;
        }
    } else if name.starts_with("Block") {
        for (repeat, block) in (0..unit.repeats).flat_map(|repeat| (0..8).map(move |block| (repeat, block))) {
            let lanes = unit.lanes(repeat).filter(|lane| lane.index * bytes / BLOCK == block);
            let parts = lanes.map(|lane| read(unit, lane, 0)).collect::<Judged<Vec<_>>>()?;
            write(unit, repeat * stride * 8 + block, &parts, &[Field::Value])?;
        }
    } else {
        let lanes = (0..unit.repeats).flat_map(|repeat| unit.lanes(repeat));
        let parts = lanes.map(|lane| read(unit, lane, unit.position(lane))).collect::<Judged<Vec<_>>>()?;
        let with_index = options[0] != 0 && !name.ends_with("Sum");
        write(unit, 0, &parts, &[Field::Value, Field::Index][..1 + usize::from(with_index)])?;
    }
    Ok(())
}

enum Field {
    Value,
    Index,
}

/// Combines `parts`, and writes the fields from the destination's element `at` on.
fn write(unit: &mut Unit, at: u64, parts: &[Partial], fields: &[Field]) -> Judged<()> {
    let data_type = unit.data_type(0);
    let Some(Partial { value, defined, index }) = combine(unit.call.name, data_type, parts) else { return Ok(()) };
    fields.iter().zip(at..).try_for_each(|(field, at)| {
        let bits = match field {
            Field::Value => value.encode(data_type),
            Field::Index => index,
        };
        unit.set_at(at * data_type.bytes(), data_type.bytes(), Element::new(bits, defined))
    })
}

/// Neighbours pair up first, as in the vector unit's adder tree, and each sum is rounded to the type.
fn combine(name: &str, data_type: DataType, parts: &[Partial]) -> Option<Partial> {
    if parts.len() <= 1 {
        return parts.first().copied();
    }
    let (left, right) = parts.split_at(parts.len().next_power_of_two() / 2);
    let (a, b) = (combine(name, data_type, left)?, combine(name, data_type, right)?);
    let defined = a.defined && b.defined;
    if name.ends_with("Sum") {
        let sum = match (a.value, b.value) {
            (Number::Int(a), Number::Int(b)) => Number::Int(a + b),
            (a, b) => Number::Float(a.to_float() + b.to_float()),
        };
        return Some(Partial { value: Number::decode(sum.encode(data_type), data_type), defined, index: 0 });
    }
    let second_wins = if name.ends_with("Max") { b.value > a.value } else { b.value < a.value };
    Some(Partial { defined, ..if second_wins || b.value.to_float().is_nan() { b } else { a } })
}
