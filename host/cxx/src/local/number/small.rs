//! The floats of 8 and 4 bits. They have so few values that rounding is a search among them.

use std::sync::OnceLock;

use super::{Rounding, Type};

pub(super) fn decode(bits: u64, kind: Type) -> f64 {
    let sign_bit = 1 << (kind.bits() - 1);
    let (code, sign) = ((bits & (sign_bit - 1)) as i32, if bits & sign_bit == 0 { 1.0 } else { -1.0 });
    let binary = |fraction_bits: i32, bias: i32| {
        let (exponent, fraction) = (code >> fraction_bits, code & ((1 << fraction_bits) - 1));
        libm::ldexp((fraction + (exponent.min(1) << fraction_bits)).into(), exponent.max(1) - bias - fraction_bits)
    };
    sign * match (kind, code) {
        (Type::E8M0, _) => {
            return if bits as u8 == 0xff { f64::NAN } else { libm::ldexp(1.0, bits as u8 as i32 - 127) };
        }
        (Type::E4M3, 0x7f) | (Type::E5M2, 0x7d..) => f64::NAN,
        (Type::Hifloat8, 0) if sign < 0.0 => f64::NAN,
        (Type::E5M2, 0x7c) | (Type::Hifloat8, 0x6f) => f64::INFINITY,
        (Type::E4M3, _) => binary(3, 7),
        (Type::E5M2, _) => binary(2, 15),
        (Type::E2M1, _) => binary(1, 1),
        (Type::E1M2, _) => binary(2, 1),
        _ => tapered(code),
    }
}

/// A prefix of a HiFloat8 says how many bits its exponent has. Those are a sign, and a size without its leading one.
fn tapered(code: i32) -> f64 {
    let (exponent_bits, fraction_bits) = match code {
        0 => return 0.0,
        ..0x08 => return libm::ldexp(1.0, code - 23),
        0x08..0x10 => (0, 3),
        0x10..0x20 => (1, 3),
        0x20..0x40 => (2, 3),
        0x40..0x60 => (3, 2),
        _ => (4, 1),
    };
    let (field, leading) = (code >> fraction_bits, (1 << exponent_bits) >> 1);
    let size = if leading == 0 { 0 } else { leading | field & (leading - 1) };
    let significand = code & ((1 << fraction_bits) - 1) | 1 << fraction_bits;
    libm::ldexp(significand.into(), if field & leading == 0 { size } else { -size } - fraction_bits)
}

/// The finite values that are not negative, ascending, with their bits.
fn ladder(kind: Type) -> &'static [(f64, u64)] {
    static LADDERS: [OnceLock<Vec<(f64, u64)>>; 32] = [const { OnceLock::new() }; 32];
    LADDERS[kind as usize].get_or_init(|| {
        let all = (0..=kind.mask()).map(|bits| (decode(bits, kind), bits));
        let mut rungs: Vec<_> = all.filter(|(value, _)| value.is_finite() && value.is_sign_positive()).collect();
        rungs.sort_by(|a, b| a.0.total_cmp(&b.0));
        rungs
    })
}

/// The types of 4 bits have neither infinity nor NaN, and always saturate.
pub(super) fn encode(value: f64, kind: Type, rounding: Rounding, saturates: bool) -> u64 {
    let (beyond, nan) = match kind {
        Type::E4M3 => (0x7f, 0x7f),
        Type::E5M2 => (0x7c, 0x7e),
        Type::E8M0 => (0xff, 0xff),
        Type::Hifloat8 => (0x6f, 0x80),
        _ => (0x7, 0),
    };
    if value.is_nan() {
        return if saturates { 0 } else { nan };
    }
    let (rungs, size) = (ladder(kind), value.abs());
    let below = rungs.partition_point(|rung| rung.0 <= size).saturating_sub(1);
    let (low, low_bits) = rungs[below];
    let (high, high_bits) = rungs.get(below + 1).copied().unwrap_or_else(|| {
        // Where the next value would lie. The largest HiFloat8 and E8M0 each begin a wider step than the last.
        let step = (low - rungs[below - 1].0) * if matches!(kind, Type::Hifloat8 | Type::E8M0) { 2.0 } else { 1.0 };
        (low + step, if saturates { low_bits } else { beyond })
    });
    // The position between the two, as a number whose whole part is as odd as the lower one.
    let odd = (low_bits & 1) as f64;
    let position = (odd + ((size - low) / (high - low)).clamp(0.0, 1.0)).copysign(value);
    let bits = if rounding.to_integer(position).abs() > odd { high_bits } else { low_bits };
    let is_signed = kind != Type::E8M0 && (kind != Type::Hifloat8 || bits != 0);
    bits | u64::from(is_signed && value.is_sign_negative()) << (kind.bits() - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_formats_have_their_published_extremes() {
        let extremes = |kind| (ladder(kind)[1].0, ladder(kind).last().unwrap().0, ladder(kind).len());
        assert_eq!(extremes(Type::E4M3), (2f64.powi(-9), 448.0, 127));
        assert_eq!(extremes(Type::E5M2), (2f64.powi(-16), 57344.0, 124));
        assert_eq!(extremes(Type::Hifloat8), (2f64.powi(-22), 32768.0, 127));
        assert_eq!(extremes(Type::E2M1), (0.5, 6.0, 8));
        assert_eq!(extremes(Type::E1M2), (0.25, 1.75, 8));
        assert_eq!([0x08, 0x2e, 0x9c].map(|bits| decode(bits, Type::Hifloat8)), [1.0, 14.0, -0.75]);
    }

    #[test]
    fn every_value_rounds_to_itself() {
        for kind in [Type::E4M3, Type::E5M2, Type::E8M0, Type::Hifloat8, Type::E2M1, Type::E1M2] {
            for bits in (0..=kind.mask()).filter(|&bits| !decode(bits, kind).is_nan()) {
                for rounding in Rounding::ALL {
                    assert_eq!(encode(decode(bits, kind), kind, rounding, false), bits, "{kind} {rounding:?}");
                }
            }
        }
    }

    #[test]
    fn ties_and_overflow_follow_the_mode() {
        let round = |value, kind, rounding, saturates| decode(encode(value, kind, rounding, saturates), kind);
        assert_eq!([17.0, 19.0, 464.0].map(|v| round(v, Type::E4M3, Rounding::Even, false)), [16.0, 20.0, 448.0]);
        assert!(round(465.0, Type::E4M3, Rounding::Even, false).is_nan());
        assert_eq!(round(-1e9, Type::E4M3, Rounding::Even, true), -448.0);
        assert_eq!([18.0, 40960.0].map(|v| round(v, Type::Hifloat8, Rounding::Away, false)), [20.0, f64::INFINITY]);
        assert_eq!([-2.5, 9.0].map(|v| round(v, Type::E2M1, Rounding::Floor, false)), [-3.0, 6.0]);
    }
}
