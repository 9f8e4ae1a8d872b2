//! What a [`Map`](super::Map) computes in each lane. An uninitialised input makes the result uninitialised.

use crate::local::{Element, Number, Overflow, Rounding, Type};

/// A loop over lanes of 32 bits, from three operands.
pub(crate) type Kernel = fn(&mut [u32], [&[u32]; 3]);

#[inline(always)]
pub(crate) fn each(results: &mut [u32], [a, b, c]: [&[u32]; 3], f: impl Fn(u32, u32, u32) -> u32) {
    results.iter_mut().zip(a).zip(b).zip(c).for_each(|(((result, &a), &b), &c)| *result = f(a, b, c));
}

/// Processors differ in the NaN that they give, and a check must not.
#[inline(always)]
pub(crate) fn float_bits(value: f32) -> u32 {
    if value.is_nan() { 0x7fc0_0000 } else { value.to_bits() }
}

/// Makes rounding to the nearest float of 16 bits round ties outwards. The lowest bit lifts a tie, and changes the
/// nearest neighbour of no other value.
#[inline(always)]
pub(crate) fn lifted(value: f32) -> f32 {
    f32::from_bits(value.to_bits() | u32::from(value.is_finite()))
}

/// One expression, compiled for a single lane and as a loop.
#[derive(Debug)]
pub(crate) struct Arithmetic<T> {
    pub(crate) one: fn(T, T, T) -> T,
    pub(crate) many: Kernel,
}

impl Arithmetic<f64> {
    #[inline(always)]
    pub(crate) fn run(results: &mut [u32], inputs: [&[u32]; 3], f: impl Fn(f64, f64, f64) -> f64) {
        let wide = |bits| f64::from(f32::from_bits(bits));
        each(results, inputs, |a, b, c| float_bits(f(wide(a), wide(b), wide(c)) as f32));
    }
}

impl Arithmetic<i128> {
    #[inline(always)]
    pub(crate) fn run(results: &mut [u32], inputs: [&[u32]; 3], f: impl Fn(i128, i128, i128) -> i128) {
        let wide = |bits| i128::from(bits as i32);
        each(results, inputs, |a, b, c| f(wide(a), wide(b), wide(c)) as u32);
    }
}

macro_rules! of_floats {
    ($f:expr) => {
        Some(Arithmetic::<f64> { one: $f, many: |results, inputs| Arithmetic::<f64>::run(results, inputs, $f) })
    };
}

macro_rules! of_ints {
    ($f:expr) => {
        Some(Arithmetic::<i128> { one: $f, many: |results, inputs| Arithmetic::<i128>::run(results, inputs, $f) })
    };
}

pub(crate) use {of_floats, of_ints};

#[derive(Debug)]
pub(crate) struct Formula {
    pub(crate) floats: Option<Arithmetic<f64>>,
    pub(crate) ints: Option<Arithmetic<i128>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Bitwise {
    Not,
    And,
    Or,
    Xor,
}

/// `CMPMODE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Less,
    Greater,
    Equal,
    AtMost,
    AtLeast,
    Unequal,
}

impl Comparison {
    pub(crate) const ALL: [Self; 6] =
        [Self::Less, Self::Greater, Self::Equal, Self::AtMost, Self::AtLeast, Self::Unequal];

    #[inline(always)]
    pub(crate) fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Less => a < b,
            Self::Greater => a > b,
            Self::Equal => a == b,
            Self::AtMost => a <= b,
            Self::AtLeast => a >= b,
            Self::Unequal => a != b,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Function {
    /// The first operand, bit for bit.
    Copy,
    Bitwise(Bitwise),
    Formula(&'static Formula),
    /// From a float to its own type, this rounds to a whole number.
    Cast(Rounding),
    Compare(Comparison),
    /// The first operand where the third is set, or else the second.
    Select,
    /// The first operand times a scale plus an offset, both packed in the second as `SetDeqScale` does.
    Dequantise,
}

impl Function {
    /// Whether an uninitialised byte in any input spoils all of the result.
    pub(crate) fn is_strict(self) -> bool {
        !matches!(self, Self::Copy | Self::Bitwise(_) | Self::Select)
    }

    #[inline]
    pub(crate) fn apply(self, to: Type, from: [Type; 3], overflow: Overflow, inputs: [Element; 3]) -> Element {
        let [a, b, c] = inputs;
        if self.is_strict() && !(a.is_defined(from[0]) && b.is_defined(from[1]) && c.is_defined(from[2])) {
            return Element::UNKNOWN;
        }
        let number = |input: usize| Number::decode(inputs[input].bits, from[input]);
        Element::new(match self {
            Self::Copy => return a,
            Self::Bitwise(op) => return op.apply(a, b),
            Self::Select if !c.is_defined(Type::Bit) => return Element::UNKNOWN,
            Self::Select => return if c.bits & 1 != 0 { a } else { b },
            Self::Compare(comparison) => match (number(0), number(1)) {
                (Number::Int(a), Number::Int(b)) => comparison.holds(a, b).into(),
                (a, b) => comparison.holds(a.to_float(), b.to_float()).into(),
            },
            Self::Cast(rounding) => match number(0) {
                Number::Float(value) if to == from[0] => Number::Float(rounding.to_integer(value)),
                value => value,
            }
            .cast(to, rounding, overflow),
            Self::Formula(formula) => {
                let result = match (&formula.floats, &formula.ints) {
                    (Some(floats), _) if from[0].is_float() || from[1].is_float() => {
                        Number::Float((floats.one)(number(0).to_float(), number(1).to_float(), number(2).to_float()))
                    }
                    (_, Some(ints)) => {
                        Number::Int((ints.one)(number(0).to_int(), number(1).to_int(), number(2).to_int()))
                    }
                    _ => return Element::UNKNOWN,
                };
                if to == from[0] || to.is_float() {
                    result.encode(to, overflow)
                } else {
                    Number::decode(result.encode(from[0], overflow), from[0]).cast(to, Rounding::Even, overflow)
                }
            }
            Self::Dequantise => {
                // The unit keeps ten bits of the scale's fraction, and nine bits of product and offset.
                let (scale, offset) = (f32::from_bits(b.bits as u32 & !0x1fff), (b.bits << 18) as i64 >> 55);
                let product = (number(0).to_float() as f32 * scale).round_ties_even().clamp(-256.0, 255.0);
                let kind = if b.bits >> 46 & 1 == 0 { Type::Uint8 } else { Type::Int8 };
                Number::Int((product as i64 + offset).into()).cast(kind, Rounding::Even, Overflow::default())
            }
        })
    }
}

impl Bitwise {
    /// A known 0 decides a conjunction, and a known 1 a disjunction.
    fn apply(self, a: Element, b: Element) -> Element {
        let both = a.known & b.known;
        match self {
            Self::Not => Element { bits: !a.bits, ..a },
            Self::And => Element { bits: a.bits & b.bits, known: both | a.known & !a.bits | b.known & !b.bits },
            Self::Or => Element { bits: a.bits | b.bits, known: both | a.known & a.bits | b.known & b.bits },
            Self::Xor => Element { bits: a.bits ^ b.bits, known: both },
        }
    }
}
