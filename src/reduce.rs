//! Element-wise reductions over little-endian bytes. Not part of the stable interface.
//!
//! Integers wrap. Floats round to the output's type after each addition. A NaN wins over any number in MAX and MIN.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use crate::{DataType, ReduceOp, bytes::Bytes};

/// Whether elements of type `from` can be folded into a sum of type `to`.
pub const fn supports(from: DataType, to: DataType) -> bool {
    use DataType::*;
    match (from, to) {
        (Int8 | Hif8 | Fp8E4M3 | Fp8E5M2, Fp16 | Bfp16 | Fp32) => true,
        (Fp64 | Int128 | Hif8 | Fp8E4M3 | Fp8E5M2 | Fp8E8M0 | Mxfp8, _) => false,
        _ => from.raw() == to.raw(),
    }
}

/// Starts a reduction: stores `addend`, whose elements are `from`s, in `sum` as `to`s.
pub fn first(from: DataType, to: DataType, sum: &mut [u8], addend: &[u8]) {
    if from == to { sum.put(0, addend) } else { widened(from, to, sum, addend, |_, value| value) }
}

/// Folds `addend`, whose elements are `from`s, into `sum`, whose elements are `to`s.
///
/// A pair of types that it does not [support](supports) changes nothing.
pub fn fold(from: DataType, to: DataType, op: ReduceOp, sum: &mut [u8], addend: &[u8]) {
    macro_rules! each {
        ($type:ty, $combine:expr) => {
            for (own, other) in sum.as_chunks_mut().0.iter_mut().zip(addend.as_chunks().0) {
                *own = $combine(<$type>::from_le_bytes(*own), <$type>::from_le_bytes(*other)).to_le_bytes();
            }
        };
    }
    macro_rules! integers {
        ($type:ty) => {
            match op {
                ReduceOp::Sum => each!($type, <$type>::wrapping_add),
                ReduceOp::Prod => each!($type, <$type>::wrapping_mul),
                ReduceOp::Max => each!($type, <$type>::max),
                ReduceOp::Min => each!($type, <$type>::min),
            }
        };
    }
    match to {
        _ if from != to => widened(from, to, sum, addend, |a, b| combine(op, a, b)),
        DataType::Int8 => integers!(i8),
        DataType::Int16 => integers!(i16),
        DataType::Int32 => integers!(i32),
        DataType::Int64 => integers!(i64),
        DataType::Uint8 => integers!(u8),
        DataType::Uint16 => integers!(u16),
        DataType::Uint32 => integers!(u32),
        DataType::Uint64 => integers!(u64),
        DataType::Fp16 => fold_halves(op, sum, addend),
        DataType::Bfp16 => each!(bf16, |a: bf16, b: bf16| bf16::from_f32(combine(op, a.to_f32(), b.to_f32()))),
        DataType::Fp32 => each!(f32, |a, b| combine(op, a, b)),
        _ => {}
    }
}

/// By blocks, because the processor converts those at a fraction of the cost.
fn fold_halves(op: ReduceOp, sum: &mut [u8], addend: &[u8]) {
    const LANES: usize = 128;
    let widen = |bytes: &[u8]| {
        let (mut halves, mut floats) = ([f16::ZERO; LANES], [0f32; LANES]);
        halves.iter_mut().zip(bytes.as_chunks().0).for_each(|(half, bytes)| *half = f16::from_le_bytes(*bytes));
        halves.convert_to_f32_slice(&mut floats);
        floats
    };
    for (own, other) in sum.chunks_mut(2 * LANES).zip(addend.chunks(2 * LANES)) {
        let (mut floats, mut halves) = (widen(own), [f16::ZERO; LANES]);
        floats.iter_mut().zip(widen(other)).for_each(|(a, b)| *a = combine(op, *a, b));
        halves.convert_from_f32_slice(&floats);
        let results = halves.iter().take(other.len() / 2);
        own.as_chunks_mut().0.iter_mut().zip(results).for_each(|(bytes, half)| *bytes = half.to_le_bytes());
    }
}

#[inline]
fn combine(op: ReduceOp, a: f32, b: f32) -> f32 {
    let result = match op {
        ReduceOp::Sum => a + b,
        ReduceOp::Prod => a * b,
        _ if a.is_nan() || b.is_nan() => f32::NAN,
        ReduceOp::Max if a.total_cmp(&b).is_lt() => b,
        ReduceOp::Min if a.total_cmp(&b).is_gt() => b,
        _ => a,
    };
    // Processors differ in the NaN that they produce.
    if result.is_nan() { f32::from_bits(0x7FC0_0000) } else { result }
}

fn widened(from: DataType, to: DataType, sum: &mut [u8], addend: &[u8], combine: impl Fn(f32, f32) -> f32) {
    let decode: fn(u8) -> f32 = match from {
        DataType::Int8 => |byte| f32::from(byte as i8),
        DataType::Fp8E5M2 => |byte| f16::from_bits(u16::from(byte) << 8).to_f32(),
        DataType::Fp8E4M3 => e4m3,
        DataType::Hif8 => hif8,
        _ => return,
    };
    macro_rules! each {
        ($type:ty, $narrow:expr) => {
            for (own, other) in sum.as_chunks_mut().0.iter_mut().zip(addend) {
                *own = $narrow(combine(<$type>::from_le_bytes(*own).into(), decode(*other))).to_le_bytes();
            }
        };
    }
    match to {
        DataType::Fp16 => each!(f16, f16::from_f32),
        DataType::Bfp16 => each!(bf16, bf16::from_f32),
        DataType::Fp32 => each!(f32, f32::from),
        _ => {}
    }
}

fn signed(byte: u8, magnitude: f32) -> f32 {
    if byte & 0x80 == 0 { magnitude } else { -magnitude }
}

fn e4m3(byte: u8) -> f32 {
    let (exponent, mantissa) = (i32::from(byte >> 3 & 15), byte & 7);
    match (exponent, mantissa) {
        (15, 7) => f32::NAN,
        (0, _) => signed(byte, libm::scalbnf(mantissa.into(), -9)),
        _ => signed(byte, libm::scalbnf((8 + mantissa).into(), exponent - 10)),
    }
}

/// After the sign, a prefix code says how many bits the exponent has. The exponent is a sign and a magnitude whose
/// leading 1 is not stored, and the mantissa takes what is left.
fn hif8(byte: u8) -> f32 {
    let bits = byte & 0x7F;
    let (exponent_bits, mantissa_bits) = match bits {
        0 => return if byte == 0 { 0.0 } else { f32::NAN },
        0x6F => return signed(byte, f32::INFINITY),
        0x01..0x08 => return signed(byte, libm::scalbnf(1.0, i32::from(bits) - 23)),
        0x08..0x10 => (0, 3),
        0x10..0x20 => (1, 3),
        0x20..0x40 => (2, 3),
        0x40..0x60 => (3, 2),
        _ => (4, 1),
    };
    let (field, lead) = (i32::from(bits >> mantissa_bits), (1 << exponent_bits) >> 1);
    let magnitude = if lead == 0 { 0 } else { lead | field & (lead - 1) };
    let exponent = if field & lead == 0 { magnitude } else { -magnitude };
    let one = 1u8 << mantissa_bits;
    signed(byte, libm::scalbnf((one | bits & (one - 1)).into(), exponent - mantissa_bits))
}
