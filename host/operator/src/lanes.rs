//! The operator's element-wise steps as loops without branches or calls, which the compiler turns into vector code.
//!
//! They must give the bits of `quant::numerics`, whose conversions branch and so cannot be vectorised.

use crate::Instructions;
use crate::quant::OutputType;
use crate::quant::numerics::{add_f32, mul_f32};

/// A value of the output type, little-endian and at any address.
pub(crate) type Half = [u8; 2];

const F32_INFINITY: u32 = 0x7F80_0000;
/// The difference of the exponent biases of float32 and float16, in float32's exponent field.
const REBIAS: u32 = (127 - 15) << 23;
/// 2^-14, the least normal float16.
const F16_NORMAL: u32 = REBIAS + (1 << 23);

#[inline(always)]
fn widen<const BF16: bool>(value: Half) -> f32 {
    let bits = u32::from(u16::from_le_bytes(value));
    if BF16 {
        return f32::from_bits(bits << 16);
    }
    let magnitude = bits & 0x7FFF;
    let subnormal = (magnitude as i32 as f32 * (1.0 / 16_777_216.0)).to_bits();
    let normal = (magnitude << 13) + if magnitude >= 0x7C00 { 2 * REBIAS } else { REBIAS };
    f32::from_bits((bits & 0x8000) << 16 | if magnitude < 0x400 { subnormal } else { normal })
}

#[inline(always)]
fn narrow<const BF16: bool>(value: f32) -> Half {
    let (sign, magnitude) = (value.to_bits() >> 16 & 0x8000, value.to_bits() & 0x7FFF_FFFF);
    // Just under half a step, plus the last kept bit: a tie then goes to the even side.
    let rounded =
        |bits: u32, dropped: u32| bits.wrapping_add((1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
    let (number, nan) = if BF16 {
        (rounded(magnitude, 16), 0x7FC0)
    } else {
        // The last bit of 0.5 is worth that of a float16 subnormal, so the addition does the rounding.
        let subnormal = (f32::from_bits(magnitude) + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
        let normal = rounded(magnitude.wrapping_sub(REBIAS), 13).min(0x7C00);
        (if magnitude < F16_NORMAL { subnormal } else { normal }, 0x7E00 | magnitude >> 13 & 0x3FF)
    };
    ((sign | if magnitude > F32_INFINITY { nan } else { number }) as u16).to_le_bytes()
}

/// Rounds to float16 and then to a whole number, of which -129 and 128 stand for all beyond int8. NaN gives 0.
#[inline(always)]
fn whole(value: f32) -> i32 {
    // The last bit of 1.5 * 2^23 is worth 1.
    const SHIFT: f32 = 12_582_912.0;
    let bits = (if value.is_nan() { 0.0 } else { value }).clamp(-129.0, 128.0).to_bits();
    // Overflow is ruled out and subnormals end as 0 anyway, so float16 only shortens the mantissa.
    let half = f32::from_bits((bits + 0xFFF + (bits >> 13 & 1)) & !0x1FFF);
    (half + SHIFT).to_bits() as i32 - SHIFT.to_bits() as i32
}

#[inline(always)]
fn saturate(whole: i32) -> i32 {
    whole.clamp(-128, 127)
}

/// The steps for one output type. In each, all slices are as long as the one that is written.
#[derive(Clone, Copy)]
pub(crate) struct Lanes {
    pub(crate) instructions: Instructions,
    pub(crate) output: OutputType,
}

/// Compiles `$body` for each instruction set and output type; `$bf16` is a constant in it.
macro_rules! vectorised {
    ($lanes:expr, $bf16:ident => $body:block) => {
        $lanes.instructions.vectorise(
            #[inline(always)]
            move || {
                if $lanes.output == OutputType::Bf16 {
                    const $bf16: bool = true;
                    $body
                } else {
                    const $bf16: bool = false;
                    $body
                }
            },
        )
    };
}

impl Lanes {
    /// A missing `pertoken` is 1, which changes no bit.
    pub(crate) fn dequantise(self, sums: &[i32], bias: &[i32], scales: &[f32], pertoken: f32, out: &mut [Half]) {
        vectorised!(self, T => {
            for (((out, sum), bias), scale) in out.iter_mut().zip(sums).zip(bias).zip(scales) {
                *out = narrow::<T>(mul_f32(mul_f32(sum.wrapping_add(*bias) as f32, *scale), pertoken));
            }
        });
    }

    /// Adds in the output type.
    pub(crate) fn add(self, sums: &mut [Half], terms: &[Half]) {
        vectorised!(self, T => {
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum = narrow::<T>(add_f32(widen::<T>(*sum), widen::<T>(*term)));
            }
        });
    }

    /// Adds in float32.
    pub(crate) fn add_wide(self, sums: &mut [f32], terms: &[Half]) {
        vectorised!(self, T => {
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum = add_f32(*sum, widen::<T>(*term));
            }
        });
    }

    pub(crate) fn narrow(self, values: &[f32], out: &mut [Half]) {
        vectorised!(self, T => {
            for (out, value) in out.iter_mut().zip(values) {
                *out = narrow::<T>(*value);
            }
        });
    }

    /// Returns how many values saturated.
    pub(crate) fn quantise(self, values: &[Half], scales: &[f32], out: &mut [u8]) -> u32 {
        vectorised!(self, T => {
            let mut saturated = 0;
            for ((out, value), scale) in out.iter_mut().zip(values).zip(scales) {
                let steps = whole(widen::<T>(*value) / scale);
                saturated += u32::from(steps != saturate(steps));
                *out = saturate(steps) as u8;
            }
            saturated
        })
    }

    /// The sum of 64 ranks' int8 values fits 16 bits.
    pub(crate) fn add_int8(self, sums: &mut [i16], terms: &[u8]) {
        self.instructions.vectorise(
            #[inline(always)]
            || sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += i16::from(*term as i8)),
        );
    }

    /// `ratios` are the first scales over the second. Returns how many values saturated.
    pub(crate) fn requantise(self, sums: &[i16], ratios: &[f32], out: &mut [u8]) -> u32 {
        self.instructions.vectorise(
            #[inline(always)]
            || {
                let mut saturated = 0;
                for ((out, sum), ratio) in out.iter_mut().zip(sums).zip(ratios) {
                    let steps = whole(f32::from(*sum) * ratio);
                    saturated += u32::from(steps != saturate(steps));
                    *out = saturate(steps) as u8;
                }
                saturated
            },
        )
    }

    pub(crate) fn restore(self, values: &[u8], scales: &[f32], out: &mut [Half]) {
        vectorised!(self, T => {
            for ((out, value), scale) in out.iter_mut().zip(values).zip(scales) {
                *out = narrow::<T>(mul_f32(f32::from(*value as i8), *scale));
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::quant::numerics;

    fn every_lanes() -> impl Iterator<Item = Lanes> {
        let types = |instructions| [OutputType::Float16, OutputType::Bf16].map(|output| Lanes { instructions, output });
        Instructions::available().into_iter().flat_map(types)
    }

    fn bits(values: &[Half]) -> impl Iterator<Item = u16> {
        values.iter().copied().map(u16::from_le_bytes)
    }

    #[test]
    fn rounding_agrees_around_every_tie() {
        let around = |top: u32| [0, 1, 0xFFF, 0x1000, 0x1001, 0x1FFF].map(|low| f32::from_bits(top << 13 | low));
        let values: Vec<f32> = (0..1 << 19).flat_map(around).collect();
        for lanes in every_lanes() {
            let mut out = vec![[0; 2]; values.len()];
            lanes.narrow(&values, &mut out);
            for (got, &value) in bits(&out).zip(&values) {
                assert_eq!(got, numerics::narrow(lanes.output, value), "{value:e}");
            }
        }
    }

    #[test]
    fn every_step_agrees_on_every_value_with_random_partners() {
        let mut rng = fastrand::Rng::with_seed(1);
        let values: Vec<Half> = (0..=u16::MAX).map(u16::to_le_bytes).collect();
        for (lanes, spread) in every_lanes().flat_map(|lanes| [(lanes, 0x400), (lanes, 0x2000), (lanes, u16::MAX)]) {
            let ty = lanes.output;
            let others: Vec<Half> = bits(&values).map(|v| v.wrapping_sub(rng.u16(..=spread)).to_le_bytes()).collect();
            let scales: Vec<f32> = bits(&others).map(|v| numerics::widen(ty, v)).collect();
            let ratios: Vec<f32> = bits(&values).zip(&scales).map(|(v, s)| numerics::widen(ty, v) / s).collect();
            let sums: Vec<i16> = values.iter().map(|_| rng.i16(-8192..8192) >> rng.u8(..13)).collect();
            let wide: Vec<i32> = values.iter().map(|_| rng.i32(..) >> rng.u8(..32)).collect();
            let bias: Vec<i32> = wide.iter().rev().copied().collect();

            let (mut added, mut restored, mut scaled) = (values.clone(), values.clone(), values.clone());
            let (mut quantised, mut requantised) = (vec![0; values.len()], vec![0; values.len()]);
            lanes.add(&mut added, &others);
            lanes.quantise(&values, &scales, &mut quantised);
            lanes.requantise(&sums, &ratios, &mut requantised);
            lanes.restore(&requantised, &scales, &mut restored);
            lanes.dequantise(&wide, &bias, &scales, 0.3, &mut scaled);
            for (at, (a, b)) in bits(&values).zip(bits(&others)).enumerate() {
                let z = numerics::requantise(ty, sums[at].into(), a, b);
                let y = numerics::dequantise(ty, wide[at].wrapping_add(bias[at]), scales[at], Some(0.3));
                assert_eq!((quantised[at] as i8, requantised[at] as i8), (numerics::quantise(ty, a, b), z));
                let expected = [numerics::add(ty, a, b), numerics::restore(ty, z, b), y];
                assert_eq!([added[at], restored[at], scaled[at]].map(u16::from_le_bytes), expected, "{a:#x} {b:#x}");
            }
        }
    }
}
