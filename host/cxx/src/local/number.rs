//! Elements as bits and as numbers, and the rounding between their types.
//!
//! Arithmetic is done in `f64` and rounded once. For sums, products, quotients and roots of narrower floats that
//! gives the correctly rounded result.

use hccl_sched_core::DataType;

/// The bits of an element, and which of them are initialised.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Element {
    pub(super) bits: u64,
    pub(super) known: u64,
}

impl Element {
    #[inline]
    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        Self::new(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)), true)
    }

    pub(super) fn new(bits: u64, defined: bool) -> Self {
        Self { bits, known: if defined { u64::MAX } else { 0 } }
    }

    #[inline]
    pub(super) fn is_defined(self, data_type: DataType) -> bool {
        !self.known << (64 - 8 * data_type.bytes()) == 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Number {
    Int(i128),
    Float(f64),
}

/// `RoundMode`, from `CAST_RINT` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rounding {
    Even,
    Floor,
    Ceil,
    Away,
    Trunc,
    Odd,
}

impl Rounding {
    pub(super) const ALL: [Self; 6] = [Self::Even, Self::Floor, Self::Ceil, Self::Away, Self::Trunc, Self::Odd];

    #[inline]
    pub(super) fn to_integer(self, value: f64) -> f64 {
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

/// The bits of exponent and fraction of a float that is narrower than `f64`.
fn narrow_format(data_type: DataType) -> Option<(u32, u32)> {
    match data_type {
        DataType::Fp16 => Some((5, 10)),
        DataType::Bfp16 => Some((8, 7)),
        DataType::Fp32 => Some((8, 23)),
        _ => None,
    }
}

pub(super) fn is_float(data_type: DataType) -> bool {
    data_type == DataType::Fp64 || narrow_format(data_type).is_some()
}

fn is_signed(data_type: DataType) -> bool {
    matches!(data_type, DataType::Int8 | DataType::Int16 | DataType::Int32 | DataType::Int64)
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Number {
    #[inline]
    pub(super) fn decode(bits: u64, data_type: DataType) -> Self {
        let unused = 64 - 8 * data_type.bytes();
        match data_type {
            DataType::Fp64 => Self::Float(f64::from_bits(bits)),
            DataType::Fp32 => Self::Float(f32::from_bits(bits as u32).into()),
            DataType::Bfp16 => Self::Float(half::bf16::from_bits(bits as u16).to_f32_const().into()),
            DataType::Fp16 => Self::Float(half::f16::from_bits(bits as u16).to_f32_const().into()),
            _ if is_signed(data_type) => Self::Int(((bits << unused) as i64 >> unused).into()),
            _ => Self::Int((bits << unused >> unused).into()),
        }
    }

    /// A large integer keeps a sticky last bit, so that rounding it again gives what rounding once would.
    #[inline]
    pub(super) fn to_float(self) -> f64 {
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
    pub(super) fn to_int(self) -> i128 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i128,
        }
    }

    /// As the result of arithmetic: floats round to nearest, and integers wrap.
    #[inline]
    pub(super) fn encode(self, data_type: DataType) -> u64 {
        match (self, data_type) {
            (Self::Float(value), DataType::Fp32) => (value as f32).to_bits().into(),
            (Self::Int(value), _) if !is_float(data_type) => value as u64,
            _ => self.cast(data_type, Rounding::Even),
        }
    }

    /// As `Cast`: integers saturate, and NaN becomes 0.
    #[inline]
    pub(super) fn cast(self, data_type: DataType, rounding: Rounding) -> u64 {
        if let Some(format) = narrow_format(data_type) {
            return narrow(self.to_float(), format, rounding);
        }
        let values = 1i128 << (8 * data_type.bytes());
        let least = if is_signed(data_type) { -values / 2 } else { 0 };
        let integer = match self {
            _ if data_type == DataType::Fp64 => return self.to_float().to_bits(),
            Self::Int(value) => value,
            Self::Float(value) => rounding.to_integer(value) as i128,
        };
        integer.clamp(least, least + values - 1) as u64
    }
}

#[inline]
fn narrow(value: f64, (exponent_bits, fraction_bits): (u32, u32), rounding: Rounding) -> u64 {
    let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
    let sign = u64::from(value.is_sign_negative()) << (exponent_bits + fraction_bits);
    if !value.is_finite() {
        return sign | infinity | u64::from(value.is_nan()) << (fraction_bits - 1);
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
    sign | magnitude.min(infinity - u64::from(stays_finite))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Picks between the two neighbours of `value` among all finite, positive values of a 16-bit type.
    fn by_search(value: f64, data_type: DataType, rounding: Rounding) -> Option<u64> {
        let all: Vec<_> =
            (0..0x8000).map(|bits| Number::decode(bits, data_type).to_float()).take_while(|v| v.is_finite()).collect();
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
        for data_type in [DataType::Fp16, DataType::Bfp16] {
            for _ in 0..150 {
                let bits = random.u64(..0x1_0000) & if random.u8(..4) == 0 { 0x800f } else { 0xffff };
                let [a, b] = [bits, bits + 1].map(|bits| Number::decode(bits, data_type).to_float());
                let value = a + (b - a) * [0.0, 0.5, 0.5 + 1e-9, random.f64()][random.usize(..4)];
                for rounding in Rounding::ALL.into_iter().filter(|_| value.is_finite()) {
                    let Some(expected) = by_search(value, data_type, rounding) else { continue };
                    assert_eq!(
                        Number::Float(value).cast(data_type, rounding),
                        expected,
                        "{value} {data_type} {rounding:?}"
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
                    Number::Float(value).cast(DataType::Fp32, Rounding::Even),
                    u64::from((value as f32).to_bits())
                );
            }
            assert_eq!(
                Number::Int(integer.into()).cast(DataType::Fp32, Rounding::Even),
                u64::from((integer as f32).to_bits())
            );
        }
        let just_over_a_tie = (1 << 60) + (1 << 36) + 1;
        assert_eq!(
            Number::Int(just_over_a_tie).cast(DataType::Fp32, Rounding::Even),
            u64::from((just_over_a_tie as f32).to_bits())
        );
    }

    #[test]
    fn overflow_follows_the_mode_and_integers_saturate() {
        let halves = Rounding::ALL.map(|rounding| Number::Float(1e6).cast(DataType::Fp16, rounding));
        assert_eq!(halves, [0x7c00, 0x7bff, 0x7c00, 0x7c00, 0x7bff, 0x7bff]);
        let bytes =
            [300.0, -300.0, f64::NAN].map(|value| Number::Float(value).cast(DataType::Int8, Rounding::Even) as i8);
        assert_eq!(bytes, [127, -128, 0]);
    }
}
