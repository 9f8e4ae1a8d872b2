//! Between elements in memory and lanes of 32 bits.

use half::f16;
use half::slice::HalfFloatSliceExt;
use zerocopy::{FromBytes, IntoBytes};

use crate::local::work::View;
use crate::local::{Element, Memory, Number, Type};

/// What a lane holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    /// The element's bits, with its sign extended if it has one.
    Bits,
    /// An `i32`, which is clamped to a narrower type.
    Clamped,
    Float,
}

pub(super) fn widen(element: Element, kind: Type, lane: Lane) -> u32 {
    match Number::decode(element.bits, kind) {
        number if lane == Lane::Float => (number.to_float() as f32).to_bits(),
        Number::Int(value) => value as u32,
        Number::Float(_) => element.bits as u32,
    }
}

#[inline(always)]
fn unpack<const BYTES: usize>(bytes: &[u8], lanes: &mut [u32], f: impl Fn([u8; BYTES]) -> u32) {
    lanes.iter_mut().zip(bytes.as_chunks().0).for_each(|(lane, element)| *lane = f(*element));
}

#[inline(always)]
fn pack<const BYTES: usize>(lanes: &[u32], bytes: &mut [u8], f: impl Fn(u32) -> [u8; BYTES]) {
    bytes.as_chunks_mut().0.iter_mut().zip(lanes).for_each(|(element, lane)| *element = f(*lane));
}

pub(super) fn as_floats(lanes: &mut [u32]) -> &mut [f32] {
    zerocopy::transmute_mut!(lanes)
}

/// Fills `lanes` from neighbouring elements of at most 32 bits. `at` counts bits.
pub(super) fn load(memory: &Memory, view: &View, at: u64, lane: Lane, lanes: &mut [u32]) {
    let kind = view.kind;
    let bytes = memory.values((at / 8) as u32..(at + lanes.len() as u64 * kind.bits()).div_ceil(8) as u32);
    match kind {
        Type::Half if lane == Lane::Float => {
            // Picks F16C or its like at run time.
            return <[f16]>::ref_from_bytes(bytes)
                .expect("operands are aligned")
                .convert_to_f32_slice(as_floats(lanes));
        }
        Type::Bfloat16 if lane == Lane::Float => {
            return unpack(bytes, lanes, |b| u32::from(u16::from_le_bytes(b)) << 16);
        }
        Type::Bit => lanes
            .iter_mut()
            .zip(at as usize % 8..)
            .for_each(|(lane, bit)| *lane = (bytes[bit / 8] >> (bit % 8) & 1).into()),
        Type::Int8 => unpack(bytes, lanes, |b| i8::from_le_bytes(b) as u32),
        Type::Int16 => unpack(bytes, lanes, |b| i16::from_le_bytes(b) as u32),
        _ if kind.bytes() == 1 => unpack(bytes, lanes, |b| u8::from_le_bytes(b).into()),
        _ if kind.bytes() == 2 => unpack(bytes, lanes, |b| u16::from_le_bytes(b).into()),
        _ => lanes.as_mut_bytes().copy_from_slice(bytes),
    }
    if lane == Lane::Float && !kind.is_float() {
        lanes.iter_mut().for_each(|lane| *lane = (*lane as i32 as f32).to_bits());
    }
}

/// Floats round to nearest. Their NaN must be the usual one.
pub(super) fn store(lanes: &mut [u32], kind: Type, lane: Lane, bytes: &mut [u8]) {
    if lane == Lane::Clamped && kind.bits() < 32 {
        let least = if kind.is_signed() { -1 << (kind.bits() - 1) } else { 0 };
        let most = least + kind.mask() as i32;
        lanes.iter_mut().for_each(|lane| *lane = (*lane as i32).max(least).min(most) as u32);
    }
    match kind {
        Type::Half if lane == Lane::Float => {
            <[f16]>::mut_from_bytes(bytes).expect("operands are aligned").convert_from_f32_slice(as_floats(lanes));
        }
        Type::Bfloat16 if lane == Lane::Float => {
            pack(lanes, bytes, |f| (((f + 0x7fff + (f >> 16 & 1)) >> 16) as u16).to_le_bytes())
        }
        Type::Bit => bytes.iter_mut().zip(lanes.as_chunks::<8>().0).for_each(|(byte, bits)| {
            *byte = bits.iter().rev().fold(0, |byte, &bit| byte << 1 | bit as u8);
        }),
        _ if kind.bytes() == 1 => pack(lanes, bytes, |lane| [lane as u8]),
        _ if kind.bytes() == 2 => pack(lanes, bytes, |lane| (lane as u16).to_le_bytes()),
        _ => bytes.copy_from_slice(lanes.as_bytes()),
    }
}
