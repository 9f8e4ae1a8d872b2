//! Vector calls whose result in a lane depends only on that lane. An uninitialised input makes it uninitialised.

use hccl_sched_core::DataType;

use super::Element;
use super::number::{Number, Rounding, is_float};
use super::vector::Unit;
use crate::fault::{Judged, broken};

/// From the two sources and the destination's old value.
type OfFloats = fn(f64, f64, f64) -> f64;
type OfInts = fn(i128, i128, i128) -> i128;

pub(super) fn run(unit: &mut Unit) -> Judged<()> {
    let (name, data_type) = (unit.call.name, unit.data_type(0));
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
            match (of_floats.filter(|_| is_float(data_type)), of_ints.filter(|_| !is_float(data_type))) {
                (Some(formula), _) => {
                    arithmetic(unit, |[a, b, c]| Number::Float(formula(a.to_float(), b.to_float(), c.to_float())))
                }
                (_, Some(formula)) => {
                    arithmetic(unit, |[a, b, c]| Number::Int(formula(a.to_int(), b.to_int(), c.to_int())))
                }
                _ => unit.unsupported(),
            }
        }
    }
}

/// Fills the destination from the lanes of three operands, and each lane's position.
#[inline]
fn zip(unit: &mut Unit, operands: [usize; 3], result: impl Fn([Element; 3], u64) -> Element) -> Judged<()> {
    let mut inputs = [const { Vec::new() }; 3];
    unit.map_runs(|unit, run, results| {
        for (operand, elements) in operands.into_iter().zip(&mut inputs) {
            elements.clear();
            unit.get_run(operand, run, elements)?;
        }
        let lanes = inputs[0].iter().zip(&inputs[1]).zip(&inputs[2]).zip(unit.position(run.0)..);
        results.extend(lanes.map(|(((&a, &b), &c), position)| result([a, b, c], position)));
        Ok(())
    })
}

fn bitwise(unit: &mut Unit, combine: impl Fn(Element, Element) -> Element) -> Judged<()> {
    zip(unit, [1, 2, 3], |[a, b, _], _| combine(a, b))
}

/// The third input is the destination's old value or the lane's position, for the calls that use one.
fn arithmetic(unit: &mut Unit, formula: impl Fn([Number; 3]) -> Number) -> Judged<()> {
    let (name, data_type) = (unit.call.name, unit.data_type(0));
    let (accumulates, progresses) = (matches!(name, "Axpy" | "MulAddDst" | "FusedMulAdd"), name == "ArithProgression");
    zip(unit, [1, 2, if accumulates { 0 } else { 3 }], |[a, b, c], position| {
        let number = |element: Element| Number::decode(element.bits, data_type);
        let third = if progresses { Number::Int(position.into()) } else { number(c) };
        let defined = Element { bits: 0, known: a.known & b.known & c.known }.is_defined(data_type);
        Element::new(formula([number(a), number(b), third]).encode(data_type), defined)
    })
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
    zip(unit, [1, 2, 3], |[element, ..], _| {
        let value = Number::decode(element.bits, from);
        let value = match (value, scale) {
            (_, Some(scale)) => Number::Float(value.to_float() * Number::decode(scale.into(), to).to_float()),
            // From a float to its own type, Cast rounds to a whole number.
            (Number::Float(value), _) if to == from => Number::Float(rounding.to_integer(value)),
            _ => value,
        };
        Element::new(value.cast(to, rounding), element.is_defined(from))
    })
}
