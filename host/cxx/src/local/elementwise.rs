//! Vector calls whose result in a lane depends only on that lane. An uninitialised input makes it uninitialised.

use hccl_sched_core::DataType;

use super::Element;
use super::number::{Number, Rounding, is_float};
use super::vector::Unit;
use crate::fault::{Judged, broken, intact};

/// From the two sources and the destination's old value.
type OfFloats = fn(f64, f64, f64) -> f64;
type OfInts = fn(i128, i128, i128) -> i128;

pub(super) fn run(unit: &mut Unit) -> Judged<()> {
    let (name, data_type) = (unit.call.name, unit.data_type(0));
    let bitwise = |unit: &mut Unit, combine: fn(Element, Element) -> Element| {
        unit.map(|unit, lane| Ok(combine(unit.get(1, lane)?, unit.get(2, lane)?)))
    };
    match name {
        "Duplicate" | "Copy" => bitwise(unit, |a, _| a),
        "Not" => bitwise(unit, |a, _| Element { bits: !a.bits, ..a }),
        "And" => bitwise(unit, |a, b| Element {
            bits: a.bits & b.bits,
            known: a.known & b.known | a.known & !a.bits | b.known & !b.bits,
        }),
        "Or" => bitwise(unit, |a, b| Element {
            bits: a.bits | b.bits,
            known: a.known & b.known | a.known & a.bits | b.known & b.bits,
        }),
        "Cast" => cast(unit),
        _ => {
            let (of_floats, of_ints) = formulas(name);
            if if is_float(data_type) { of_floats.is_none() } else { of_ints.is_none() } {
                return unit.unsupported();
            }
            let accumulates = matches!(name, "Axpy" | "MulAddDst" | "FusedMulAdd");
            let progresses = name == "ArithProgression";
            unit.map(|unit, lane| {
                let ((a, a_defined), (b, b_defined)) = (unit.number(1, lane)?, unit.number(2, lane)?);
                let position = Number::Int(if progresses { unit.position(lane).into() } else { 0 });
                let (c, c_defined) = if accumulates { unit.number(0, lane)? } else { (position, true) };
                let result = match (a, b, c) {
                    (Number::Int(a), Number::Int(b), Number::Int(c)) => Number::Int(intact(of_ints)?(a, b, c)),
                    _ => Number::Float(intact(of_floats)?(a.to_float(), b.to_float(), c.to_float())),
                };
                Ok(Element::new(result.encode(data_type), a_defined && b_defined && c_defined))
            })
        }
    }
}

/// NaN wins.
fn larger(a: f64, b: f64) -> f64 {
    if a.is_nan() || a > b { a } else { b }
}

fn formulas(name: &str) -> (Option<OfFloats>, Option<OfInts>) {
    let both = |floats: OfFloats, ints: OfInts| (Some(floats), Some(ints));
    let floats = |floats: OfFloats| (Some(floats), None);
    let ints = |ints: OfInts| (None, Some(ints));
    match name {
        "Add" | "Adds" => both(|a, b, _| a + b, |a, b, _| a + b),
        "Sub" => both(|a, b, _| a - b, |a, b, _| a - b),
        "Mul" | "Muls" => both(|a, b, _| a * b, |a, b, _| a.wrapping_mul(b)),
        "Max" | "Maxs" => both(|a, b, _| larger(a, b), |a, b, _| a.max(b)),
        "Min" | "Mins" => both(|a, b, _| -larger(-a, -b), |a, b, _| a.min(b)),
        "Abs" => both(|a, _, _| a.abs(), |a, _, _| a.abs()),
        "Relu" => both(|a, _, _| larger(a, 0.0), |a, _, _| a.max(0)),
        "AddRelu" => both(|a, b, _| larger(a + b, 0.0), |a, b, _| (a + b).max(0)),
        "SubRelu" => both(|a, b, _| larger(a - b, 0.0), |a, b, _| (a - b).max(0)),
        "Axpy" | "MulAddDst" => floats(|a, b, old| a * b + old),
        "FusedMulAdd" => floats(|a, b, old| a * old + b),
        "ArithProgression" => {
            both(|first, step, index| first + step * index, |first, step, index| first + step * index)
        }
        "Div" => floats(|a, b, _| a / b),
        "LeakyRelu" => floats(|a, slope, _| if a < 0.0 { a * slope } else { a }),
        "Reciprocal" => floats(|a, _, _| 1.0 / a),
        "Sqrt" => floats(|a, _, _| a.sqrt()),
        "Rsqrt" => floats(|a, _, _| 1.0 / a.sqrt()),
        "Exp" => floats(|a, _, _| libm::exp(a)),
        "Ln" | "Log" => floats(|a, _, _| libm::log(a)),
        "Ceil" => floats(|a, _, _| a.ceil()),
        "Floor" => floats(|a, _, _| a.floor()),
        "Round" => floats(|a, _, _| a.round_ties_even()),
        "Erf" => floats(|a, _, _| libm::erf(a)),
        "Sin" => floats(|a, _, _| libm::sin(a)),
        "Cos" => floats(|a, _, _| libm::cos(a)),
        "Tanh" => floats(|a, _, _| libm::tanh(a)),
        "Sigmoid" => floats(|a, _, _| 1.0 / (1.0 + libm::exp(-a))),
        "Silu" => floats(|a, _, _| a / (1.0 + libm::exp(-a))),
        "ShiftLeft" => ints(|a, places, _| a << places.clamp(0, 64)),
        "ShiftRight" => ints(|a, places, _| a >> places.clamp(0, 64)),
        _ => (None, None),
    }
}

fn cast(unit: &mut Unit) -> Judged<()> {
    let (to, from) = (unit.data_type(0), unit.data_type(1));
    // CAST_NONE, which is 0, rounds as CAST_RINT does.
    let Some(&rounding) = Rounding::ALL.get(unit.call.options[0].saturating_sub(1) as usize) else {
        return broken!(KernelCrash, "{} is not a RoundMode", unit.call.options[0]);
    };
    let scale = unit.scale.filter(|_| (from, to) == (DataType::Int32, DataType::Fp16));
    unit.map(|unit, lane| {
        let (value, defined) = unit.number(1, lane)?;
        let value = match (value, scale) {
            (_, Some(scale)) => Number::Float(value.to_float() * Number::decode(scale.into(), to).to_float()),
            // From a float to its own type, Cast rounds to a whole number.
            (Number::Float(value), _) if to == from => Number::Float(rounding.to_integer(value)),
            _ => value,
        };
        Ok(Element::new(value.cast(to, rounding), defined))
    })
}
