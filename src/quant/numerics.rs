//! The operator's arithmetic, one element at a time. Every faster path is tested against this one.
//!
//! Values of the output type are passed as their bits. Every operation rounds to nearest, ties to even, keeps
//! subnormals and overflows to infinity; none is fused or reordered.
//!
//! IEEE 754 leaves the bits of a NaN open and processors differ, so they are fixed here: an operation passes on its
//! first NaN operand, and otherwise makes the quiet NaN with the sign set.

use half::{bf16, f16};

use super::OutputType;

const SCALE_BITS: u32 = 0xFFFF_E000;

/// Packs a scale as `aclnnTransQuantParamV2` does, which truncates the mantissa to ten bits.
pub const fn pack_scale(scale: f32) -> u64 {
    (scale.to_bits() & SCALE_BITS) as u64 | 1 << 46
}

/// The value of a packed scale.
pub const fn unpack_scale(word: u64) -> f32 {
    f32::from_bits(word as u32 & SCALE_BITS)
}

/// The exact value of `bits`.
pub fn widen(ty: OutputType, bits: u16) -> f32 {
    match ty {
        OutputType::Float16 => f16::from_bits(bits).to_f32(),
        OutputType::Bf16 => bf16::from_bits(bits).to_f32(),
    }
}

/// Rounds `value` to the output type.
pub fn narrow(ty: OutputType, value: f32) -> u16 {
    match ty {
        OutputType::Float16 => f16::from_f32(value).to_bits(),
        OutputType::Bf16 if value.is_nan() => (value.to_bits() >> 16) as u16 & 0x8000 | 0x7FC0,
        OutputType::Bf16 => bf16::from_f32(value).to_bits(),
    }
}

#[inline]
fn with_fixed_nan(result: f32, a: f32, b: f32) -> f32 {
    let nan = if b.is_nan() { b } else { f32::from_bits(0xFFC0_0000) };
    let nan = if a.is_nan() { a } else { nan };
    if result.is_nan() { nan } else { result }
}

/// The float32 sum.
#[inline]
pub fn add_f32(a: f32, b: f32) -> f32 {
    with_fixed_nan(a + b, a, b)
}

/// The float32 product.
#[inline]
pub fn mul_f32(a: f32, b: f32) -> f32 {
    with_fixed_nan(a * b, a, b)
}

/// One element of x1 * x2 + bias. The sum wraps, which only the bias can make it do while k is at most 65535.
pub fn accumulate(row: impl IntoIterator<Item = i8>, column: impl IntoIterator<Item = i8>, bias: i32) -> i32 {
    row.into_iter().zip(column).fold(bias, |sum, (a, b)| sum.wrapping_add(i32::from(a) * i32::from(b)))
}

/// Scales an accumulator by its column's scale, then by its row's, and rounds to the output type.
pub fn dequantise(ty: OutputType, accumulator: i32, scale: f32, pertoken: Option<f32>) -> u16 {
    let value = mul_f32(accumulator as f32, scale);
    narrow(ty, pertoken.map_or(value, |pertoken| mul_f32(value, pertoken)))
}

/// One addition in the output type: of x3, or of the next rank in an AllReduce.
pub fn add(ty: OutputType, a: u16, b: u16) -> u16 {
    narrow(ty, add_f32(widen(ty, a), widen(ty, b)))
}

/// 950's sum of the ranks: in float32, from +0, rounded once.
pub fn float32_sum(ty: OutputType, parts: impl IntoIterator<Item = u16>) -> u16 {
    narrow(ty, parts.into_iter().fold(0.0, |sum, part| add_f32(sum, widen(ty, part))))
}

/// The device has no conversion from float32 to int8, so it goes through float16 whatever the output type.
fn to_int8(value: f32) -> i8 {
    // The cast saturates and turns NaN into 0, as the device does.
    libm::rintf(f16::from_f32(value).to_f32()) as i8
}

/// Case 3: a rank's partial result, in steps of `scale1`.
pub fn quantise(ty: OutputType, partial: u16, scale1: u16) -> i8 {
    to_int8(widen(ty, partial) / widen(ty, scale1))
}

/// Case 3: the sum of the ranks' quantised values, in steps of `scale2`.
pub fn requantise(ty: OutputType, sum: i32, scale1: u16, scale2: u16) -> i8 {
    to_int8(sum as f32 * (widen(ty, scale1) / widen(ty, scale2)))
}

/// Case 3: the output, from the requantised sum.
pub fn restore(ty: OutputType, sum: i8, scale2: u16) -> u16 {
    narrow(ty, mul_f32(f32::from(sum), widen(ty, scale2)))
}
