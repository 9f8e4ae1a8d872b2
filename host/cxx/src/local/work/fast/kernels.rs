//! Which loop computes a function for given types.

use super::lanes::Lane;
use crate::local::work::function::{Kernel, each, float_bits, lifted};
use crate::local::work::{Bitwise, Comparison, Function, Map, Source};
use crate::local::{Overflow, Rounding, Type};

pub(super) struct Recipe {
    /// How many of the sources it uses.
    pub(super) inputs: usize,
    pub(super) reads: Lane,
    pub(super) kernel: Kernel,
    pub(super) writes: Lane,
}

macro_rules! kernel {
    ($f:expr) => {
        |results, inputs| each(results, inputs, $f)
    };
}

/// A kernel for each variant, so that no loop branches on it.
macro_rules! for_each_of {
    ($value:expr, $type:ident [$($variant:ident)*], |$chosen:ident| $f:expr) => {
        match $value {
            $($type::$variant => (|results, inputs| { let $chosen = $type::$variant; each(results, inputs, $f) }) as Kernel,)*
        }
    };
}

pub(super) fn is_float(kind: Type) -> bool {
    matches!(kind, Type::Half | Type::Bfloat16 | Type::Float)
}

/// Whether an `i32` holds every value.
fn is_int(kind: Type) -> bool {
    matches!(kind, Type::Int8 | Type::Uint8 | Type::Int16 | Type::Uint16 | Type::Int32)
}

/// Without branches or library calls, which would keep a loop from being vectorised.
#[inline(always)]
fn whole(value: f32, rounding: Rounding) -> f32 {
    const ALL_WHOLE: f32 = (1 << 23) as f32;
    let size = value.abs();
    let nearest = if size < ALL_WHOLE { size + ALL_WHOLE - ALL_WHOLE } else { size };
    let below = if nearest > size { nearest - 1.0 } else { nearest };
    let is_outwards = match rounding {
        Rounding::Even => nearest > size,
        Rounding::Floor => below < size && value < 0.0,
        Rounding::Ceil => below < size && value > 0.0,
        Rounding::Away => size - below >= 0.5,
        Rounding::Trunc => false,
        Rounding::Odd => below < size && below as i32 % 2 == 0,
    };
    (if is_outwards { below + 1.0 } else { below }).copysign(value)
}

fn cast(rounding: Rounding, to: Type, from: Type) -> Option<(Lane, Kernel, Lane)> {
    let is_exact = to == Type::Float && from != Type::Int32 || to == Type::Half && from.bits() == 8;
    Some(if is_int(from) && is_int(to) {
        (Lane::Bits, kernel!(|a, _, _| a), Lane::Clamped)
    } else if is_float(from) && is_int(to) {
        let kernel = for_each_of!(rounding, Rounding[Even Floor Ceil Away Trunc Odd], |mode| |a, _, _| whole(f32::from_bits(a), mode) as i32 as u32);
        (Lane::Float, kernel, Lane::Clamped)
    } else if !is_float(to) || !(is_float(from) || is_int(from)) || from == Type::Int32 && to != Type::Float {
        return None;
    } else if from == to {
        let kernel = for_each_of!(rounding, Rounding[Even Floor Ceil Away Trunc Odd], |mode| |a, _, _| float_bits(whole(f32::from_bits(a), mode)));
        (Lane::Float, kernel, Lane::Float)
    } else if is_exact || rounding == Rounding::Even {
        (Lane::Float, kernel!(|a, _, _| float_bits(f32::from_bits(a))), Lane::Float)
    } else if rounding == Rounding::Away && to != Type::Float {
        (Lane::Float, kernel!(|a, _, _| float_bits(lifted(f32::from_bits(a)))), Lane::Float)
    } else {
        return None;
    })
}

impl Recipe {
    pub(super) fn of(map: &Map) -> Option<Self> {
        let (to, first) = (map.to.kind, map.from[0].kind());
        let is_absent = |source: &&Source| matches!(source, Source::Scalar(element, Type::Uint8) if element.bits == 0);
        let all = |test: fn(Type) -> bool| {
            map.from.iter().filter(|source| !is_absent(source)).all(|source| test(source.kind()))
        };
        let is_known = |source: &Source| !matches!(source, Source::Scalar(element, kind) if !element.is_defined(*kind));
        if !map.from.iter().all(is_known) || map.overflow != Overflow::default() && map.function.is_strict() {
            return None;
        }
        let is_plain = (8..=32).contains(&to.bits());
        let bits = |inputs, kernel: Kernel| (inputs, (Lane::Bits, kernel, Lane::Bits));
        let (inputs, (reads, kernel, writes)) = match map.function {
            Function::Copy if is_plain => bits(1, kernel!(|a, _, _| a)),
            Function::Select if is_plain => bits(3, kernel!(|a, b, c| if c != 0 { a } else { b })),
            Function::Bitwise(Bitwise::Not) if is_plain => bits(1, kernel!(|a, _, _| !a)),
            Function::Bitwise(Bitwise::And) if is_plain => bits(2, kernel!(|a, b, _| a & b)),
            Function::Bitwise(Bitwise::Or) if is_plain => bits(2, kernel!(|a, b, _| a | b)),
            Function::Bitwise(Bitwise::Xor) if is_plain => bits(2, kernel!(|a, b, _| a ^ b)),
            Function::Cast(rounding) => (1, cast(rounding, to, first)?),
            Function::Compare(mode) if is_float(first) => {
                let kernel = for_each_of!(mode, Comparison[Less Greater Equal AtMost AtLeast Unequal], |mode| |a, b, _| mode.holds(f32::from_bits(a), f32::from_bits(b)).into());
                (2, (Lane::Float, kernel, Lane::Bits))
            }
            Function::Compare(mode) if is_int(first) => bits(
                2,
                for_each_of!(mode, Comparison[Less Greater Equal AtMost AtLeast Unequal], |mode| |a, b, _| mode.holds(a as i32, b as i32).into()),
            ),
            Function::Formula(formula)
                if is_float(to)
                    && (is_float(first) || is_float(map.from[1].kind()))
                    && all(|kind| is_float(kind) || is_int(kind)) =>
            {
                (3, (Lane::Float, formula.floats.as_ref()?.many, Lane::Float))
            }
            Function::Formula(formula) if to == first && is_int(to) && all(is_int) => {
                bits(3, formula.ints.as_ref()?.many)
            }
            _ => return None,
        };
        Some(Self { inputs, reads, kernel, writes })
    }
}
