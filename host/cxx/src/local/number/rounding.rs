//! Elements as numbers, and the rounding between their types.

use super::{Type, small};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Number {
    Int(i128),
    Float(f64),
}

/// `RoundMode`, from `CAST_RINT` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    Even,
    Floor,
    Ceil,
    Away,
    Trunc,
    Odd,
}

impl Rounding {
    pub(crate) const ALL: [Self; 6] = [Self::Even, Self::Floor, Self::Ceil, Self::Away, Self::Trunc, Self::Odd];

    #[inline]
    pub(crate) fn to_integer(self, value: f64) -> f64 {
        match self {
            // Adding 2^52 rounds away the fraction, much faster than the library's function.
            Self::Even if value.abs() < power_of_two(52) => {
                (value.abs() + power_of_two(52) - power_of_two(52)).copysign(value)
            }
            Self::Even => value,
            Self::Floor => value.floor(),
            Self::Ceil => value.ceil(),
            Self::Away => value.round(),
            Self::Odd if value.fract() != 0.0 && value.trunc() % 2.0 == 0.0 => value.trunc() + value.signum(),
            Self::Trunc | Self::Odd => value.trunc(),
        }
    }
}

/// What becomes of a result that its type cannot hold. The default keeps infinities, and clamps only conversions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Overflow {
    /// Floats of 16 bits or fewer stop at their largest value, and NaN becomes 0.
    pub(crate) floats_saturate: bool,
    pub(crate) sums_saturate: bool,
    pub(crate) casts_wrap: bool,
}

/// The bits of exponent and fraction of a float of 16 or 32 bits.
fn narrow_format(kind: Type) -> Option<(u32, u32)> {
    match kind {
        Type::Half => Some((5, 10)),
        Type::Bfloat16 => Some((8, 7)),
        Type::Float => Some((8, 23)),
        _ => None,
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Number {
    #[inline]
    pub(crate) fn decode(bits: u64, kind: Type) -> Self {
        let unused = 64 - kind.bits();
        match kind {
            Type::Double => Self::Float(f64::from_bits(bits)),
            Type::Float => Self::Float(f32::from_bits(bits as u32).into()),
            Type::Bfloat16 => Self::Float(half::bf16::from_bits(bits as u16).to_f32_const().into()),
            Type::Half => Self::Float(half::f16::from_bits(bits as u16).to_f32_const().into()),
            _ if kind.is_float() => Self::Float(small::decode(bits, kind)),
            _ if kind.is_signed() => Self::Int(((bits << unused) as i64 >> unused).into()),
            _ => Self::Int((bits << unused >> unused).into()),
        }
    }

    /// A large integer keeps a sticky last bit, so that rounding it again gives what rounding once would.
    #[inline]
    pub(crate) fn to_float(self) -> f64 {
        match self {
            Self::Float(value) => value,
            Self::Int(value) => {
                let size = value.unsigned_abs();
                let lost = (1 << (128 - size.leading_zeros()).saturating_sub(53)) - 1;
                ((((size & lost) + lost) | size) & !lost) as f64 * if value < 0 { -1.0 } else { 1.0 }
            }
        }
    }

    #[inline]
    pub(crate) fn to_int(self) -> i128 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i128,
        }
    }

    /// As the result of arithmetic: integers wrap, and floats round to the nearest `f32` and then to the type. For
    /// sums, products, quotients and roots that is the correctly rounded result.
    #[inline]
    pub(crate) fn encode(self, kind: Type, overflow: Overflow) -> u64 {
        match self {
            Self::Int(value) if !kind.is_float() && !overflow.sums_saturate => value as u64,
            Self::Float(value) if kind == Type::Float && !value.is_nan() => (value as f32).to_bits().into(),
            Self::Float(value) => Self::Float((value as f32).into()).cast(kind, Rounding::Even, overflow),
            Self::Int(_) => self.cast(kind, Rounding::Even, Overflow { casts_wrap: false, ..overflow }),
        }
    }

    /// As `Cast`. NaN becomes 0 in an integer, and the one quiet NaN in a float.
    #[inline]
    pub(crate) fn cast(self, kind: Type, rounding: Rounding, overflow: Overflow) -> u64 {
        if let Some(format) = narrow_format(kind) {
            let value = self.to_float();
            return match overflow.floats_saturate && kind != Type::Float {
                true if value.is_nan() => 0,
                saturates => narrow(value, format, rounding, saturates),
            };
        }
        let integer = match self {
            Self::Int(value) if kind == Type::Double => return widest(value, rounding).to_bits(),
            _ if kind == Type::Double => return self.to_float().to_bits(),
            _ if kind.is_float() => return small::encode(self.to_float(), kind, rounding, overflow.floats_saturate),
            Self::Int(value) => value,
            Self::Float(value) => rounding.to_integer(value) as i128,
        };
        let values = 1i128 << kind.bits();
        let least = if kind.is_signed() { -values / 2 } else { 0 };
        (if overflow.casts_wrap { integer } else { integer.clamp(least, least + values - 1) }) as u64
    }
}

/// Rounds an integer to 53 bits. Only its last kept bit and those after it decide.
fn widest(value: i128, rounding: Rounding) -> f64 {
    let unit = 1i128 << (128 - value.unsigned_abs().leading_zeros()).saturating_sub(53);
    let rest = value % (2 * unit);
    (value - rest + rounding.to_integer(rest as f64 / unit as f64) as i128 * unit) as f64
}

#[inline]
fn narrow(value: f64, (exponent_bits, fraction_bits): (u32, u32), rounding: Rounding, saturates: bool) -> u64 {
    let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
    let sign = u64::from(value.is_sign_negative()) << (exponent_bits + fraction_bits);
    if !value.is_finite() {
        return if value.is_nan() {
            infinity | 1 << (fraction_bits - 1)
        } else {
            sign | (infinity - u64::from(saturates))
        };
    }
    let lowest = 2 - (1 << (exponent_bits - 1));
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(lowest, 512);
    let steps = rounding.to_integer(value * power_of_two(fraction_bits as i32 - exponent)).abs() as u64;
    // The leading bit of `steps` adds the one that the exponent lacks, and a carry adds another.
    let magnitude = steps.saturating_add(((exponent - lowest) as u64) << fraction_bits);
    let stays_finite = match rounding {
        Rounding::Even | Rounding::Away => false,
        Rounding::Floor => value > 0.0,
        Rounding::Ceil => value < 0.0,
        Rounding::Trunc | Rounding::Odd => true,
    };
    sign | magnitude.min(infinity - u64::from(stays_finite || saturates))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Picks between the two neighbours of `value` among all finite, positive values of a 16-bit type.
    fn by_search(value: f64, kind: Type, rounding: Rounding) -> Option<u64> {
        let all: Vec<_> =
            (0..0x8000).map(|bits| Number::decode(bits, kind).to_float()).take_while(|v| v.is_finite()).collect();
        let below = all.partition_point(|&candidate| candidate <= value.abs()) - 1;
        let (under, over) = (value.abs() - all[below], all.get(below + 1)? - value.abs());
        let outwards = under != 0.0
            && match rounding {
                Rounding::Even => over < under || over == under && below % 2 == 1,
                Rounding::Away => over <= under,
                Rounding::Floor => value < 0.0,
                Rounding::Ceil => value > 0.0,
                Rounding::Trunc => false,
                Rounding::Odd => below % 2 == 0,
            };
        Some(below as u64 + u64::from(outwards) + if value.is_sign_negative() { 0x8000 } else { 0 })
    }

    #[test]
    fn narrowing_agrees_with_a_search_in_every_mode() {
        let (mut random, mut compared) = (fastrand::Rng::with_seed(1), 0);
        for kind in [Type::Half, Type::Bfloat16] {
            for _ in 0..150 {
                let bits = random.u64(..0x1_0000) & if random.u8(..4) == 0 { 0x800f } else { 0xffff };
                let [a, b] = [bits, bits + 1].map(|bits| Number::decode(bits, kind).to_float());
                let value = a + (b - a) * [0.0, 0.5, 0.5 + 1e-9, random.f64()][random.usize(..4)];
                for rounding in Rounding::ALL.into_iter().filter(|_| value.is_finite()) {
                    let Some(expected) = by_search(value, kind, rounding) else { continue };
                    assert_eq!(
                        Number::Float(value).cast(kind, rounding, Overflow::default()),
                        expected,
                        "{value} {kind} {rounding:?}"
                    );
                    compared += 1;
                }
            }
        }
        assert!(compared > 1500);
    }

    #[test]
    fn narrowing_to_float_agrees_with_the_processor() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..100_000 {
            let (float, integer) = (f64::from_bits(random.u64(..)), random.i64(..) >> random.u32(..64));
            let near = f64::from(f32::from_bits(random.u32(..))) * (1.0 + random.f64());
            for value in [float, near].into_iter().filter(|value| !value.is_nan()) {
                assert_eq!(
                    Number::Float(value).cast(Type::Float, Rounding::Even, Overflow::default()),
                    u64::from((value as f32).to_bits())
                );
            }
            assert_eq!(
                Number::Int(integer.into()).cast(Type::Float, Rounding::Even, Overflow::default()),
                u64::from((integer as f32).to_bits())
            );
        }
        let just_over_a_tie = (1 << 60) + (1 << 36) + 1;
        assert_eq!(
            Number::Int(just_over_a_tie).cast(Type::Float, Rounding::Even, Overflow::default()),
            u64::from((just_over_a_tie as f32).to_bits())
        );
    }

    #[test]
    fn overflow_follows_the_mode_and_integers_saturate() {
        let halves = Rounding::ALL.map(|rounding| Number::Float(1e6).cast(Type::Half, rounding, Overflow::default()));
        assert_eq!(halves, [0x7c00, 0x7bff, 0x7c00, 0x7c00, 0x7bff, 0x7bff]);
        let bytes = [300.0, -300.0, f64::NAN]
            .map(|value| Number::Float(value).cast(Type::Int8, Rounding::Even, Overflow::default()) as i8);
        assert_eq!(bytes, [127, -128, 0]);
        let other = Overflow { floats_saturate: true, sums_saturate: true, casts_wrap: true };
        let halves = [f64::NEG_INFINITY, 1e6, f64::NAN].map(|value| Number::Float(value).encode(Type::Half, other));
        assert_eq!(halves, [0xfbff, 0x7bff, 0]);
        assert_eq!(Number::Int(300).encode(Type::Int8, other), 127);
        assert_eq!(Number::Int(300).cast(Type::Int8, Rounding::Even, other) as u8, 44);
        let doubles =
            [Rounding::Even, Rounding::Floor, Rounding::Trunc].map(|mode| widest(-(1 << 53) - 3, mode) as i64);
        assert_eq!(doubles, [4, 4, 2].map(|past| -(1 << 53) - past));
    }
}
