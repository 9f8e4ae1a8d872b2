//! The accumulator of a block: products go in as `int32_t` or `float`, and come out narrowed.

use std::ops::Range;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use hccl_sched_core::Platform;
use hccl_sched_core::quant::WeightLayout;
use hccl_sched_core::quant::numerics::unpack_scale;
use hccl_sched_operator::gemm::Multiplier;
use zerocopy::{FromBytes, IntoBytes};

use super::{Matrix, Rows};
use crate::fault::{Judged, broken, refused};
use crate::local::{Type, generation};

/// Lends the bytes at these addresses.
pub(crate) type Source<'a> = &'a dyn Fn(Range<u64>) -> &'a [u8];

/// An operand, and whether it is stored transposed.
#[derive(Clone, Debug)]
pub(crate) struct Factor {
    pub(crate) matrix: Matrix,
    pub(crate) transposed: bool,
}

/// Dense copies of the operands. One serves all cores.
#[derive(Default)]
pub(crate) struct Room {
    bytes: [Vec<u8>; 2],
    floats: [Vec<f32>; 2],
    multiplier: Multiplier,
}

/// A row-major block.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sums {
    is_float: bool,
    /// The bits of each sum.
    words: Vec<i32>,
    /// Whether something uninitialised went into each row, and each column.
    pub(crate) spoilt: [Vec<bool>; 2],
}

/// How sums leave the accumulator.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Output<'a> {
    pub(crate) kind: Type,
    /// None, one for all columns, or one for each.
    pub(crate) scales: &'a [u64],
    pub(crate) relu: bool,
}

/// Fills `to` from elements of a floating type, which may lie at any address.
#[inline]
fn widen(kind: Type, bytes: &[u8], to: &mut [f32]) {
    let words = || bytes.as_chunks().0.iter().map(|&word| u16::from_le_bytes(word));
    match (kind, <[f16]>::ref_from_bytes(bytes)) {
        (Type::Half, Ok(halves)) => halves.convert_to_f32_slice(&mut to[..halves.len()]),
        (Type::Half, _) => to.iter_mut().zip(words()).for_each(|(to, word)| *to = f16::from_bits(word).to_f32()),
        (Type::Bfloat16, _) => to.iter_mut().zip(words()).for_each(|(to, w)| *to = f32::from_bits(u32::from(w) << 16)),
        _ => to.as_mut_bytes()[..bytes.len()].copy_from_slice(bytes),
    }
}

impl Factor {
    /// Its extent along k, and along the other axis.
    fn extents(&self, is_left: bool) -> (usize, usize) {
        let (height, width) = (self.matrix.height(), self.matrix.width());
        if is_left == self.transposed { (height, width) } else { (width, height) }
    }

    /// Takes in the padding of its fractals along k, up to `most` elements in all.
    pub(crate) fn pad_depth(&mut self, is_left: bool, most: u64) {
        let (padded, matrix) = (self.matrix.padded(), &mut self.matrix);
        let (own, wide) = if is_left == self.transposed {
            (&mut matrix.rows, padded.rows)
        } else {
            (&mut matrix.columns, padded.columns)
        };
        own.end = wide.end.min(own.start.saturating_add(most));
    }

    /// The rows of C, or else the columns, that take a byte of `holes`.
    pub(crate) fn spoilt(&self, is_left: bool, holes: &[Range<u64>]) -> Vec<bool> {
        self.matrix.spoilt(holes, is_left != self.transposed)
    }

    /// Copies it as it is stored, with zeros up to a depth of `k`. Returns the copy's pitch.
    fn gather<T: Copy + Default>(
        &self,
        (is_left, k): (bool, usize),
        source: Source,
        to: &mut Vec<T>,
        convert: impl Fn(&[u8], &mut [T]),
    ) -> usize {
        let (depth, other) = self.extents(is_left);
        let pitch = if is_left == self.transposed { other } else { k };
        to.truncate(if depth < k { 0 } else { usize::MAX });
        to.resize(k * other, T::default());
        self.matrix.stretches(|row, column, bytes| convert(source(bytes), &mut to[row * pitch + column..]));
        pitch
    }

    /// An operand of bytes and its pitch: where it lies if it is ND and `k` deep, and otherwise as a copy in `room`.
    fn bytes<'a, 's: 'a>(
        &self,
        (is_left, k): (bool, usize),
        source: Source<'s>,
        room: &'a mut Vec<u8>,
    ) -> (&'a [u8], usize) {
        if self.matrix.strip.is_none() && self.extents(is_left).0 == k {
            let Rows { address, pitch, bytes, count } = self.matrix.runs();
            return (source(address..address + (count - 1) * pitch + bytes), pitch as usize);
        }
        let pitch = self.gather((is_left, k), source, room, |from, to| to[..from.len()].copy_from_slice(from));
        (room, pitch)
    }
}

impl Sums {
    /// The type in which products of these operands add up.
    pub(crate) fn kind_for(left: Type, right: Type) -> Judged<Type> {
        use Type::*;
        match (left, right) {
            (Int8, Int8) => Ok(Int32),
            (Half, Half) | (Bfloat16, Bfloat16) | (Float, Float) => Ok(Float),
            (Int4 | Hifloat8 | E4M3 | E5M2 | E2M1 | E1M2, _) | (_, Int4 | Int8) => {
                refused!("the model has no product of {left} and {right}")
            }
            _ => broken!(UnsupportedType, "the cube unit does not multiply {left} by {right}"),
        }
    }

    /// Starts from zero.
    pub(crate) fn reset(&mut self, kind: Type, height: usize, width: usize) {
        self.is_float = kind == Type::Float;
        self.words.clear();
        self.words.resize(height * width, 0);
        self.reshape(height, width);
    }

    /// All that a block needs whose sums are skipped.
    pub(crate) fn reshape(&mut self, height: usize, width: usize) {
        self.spoilt = [vec![false; height], vec![false; width]];
    }

    pub(crate) fn shape(&self) -> (usize, usize) {
        (self.spoilt[0].len(), self.spoilt[1].len())
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        self.words.as_mut_bytes()
    }

    /// Starts every row from these elements.
    pub(crate) fn set_bias(&mut self, kind: Type, bytes: &[u8]) {
        let width = self.shape().1;
        widen(kind, bytes, zerocopy::transmute_mut!(&mut self.words[..width]));
        (width..self.words.len()).step_by(width).for_each(|row| self.words.copy_within(..width, row));
    }

    /// Marks rows, or else columns, as uninitialised.
    pub(crate) fn spoil(&mut self, rows: bool, which: impl IntoIterator<Item = bool>) {
        self.spoilt[usize::from(!rows)].iter_mut().zip(which).for_each(|(spoilt, more)| *spoilt |= more);
    }

    /// Adds `left` times `right`. The shallower of the two goes on with zeros.
    pub(crate) fn add_product(&mut self, left: &Factor, right: &Factor, source: Source, room: &mut Room) {
        let ((m, n), k) = (self.shape(), left.extents(true).0.max(right.extents(false).0));
        if self.is_float {
            let (kind, [a, b]) = (left.matrix.kind, &mut room.floats);
            let strides = |transposed: bool, pitch: usize| if transposed { [1, pitch] } else { [pitch, 1] };
            let of_a = strides(left.transposed, left.gather((true, k), source, a, |from, to| widen(kind, from, to)));
            let of_b = strides(right.transposed, right.gather((false, k), source, b, |from, to| widen(kind, from, to)));
            return add_floats([m, n, k], (a, of_a), (b, of_b), zerocopy::transmute_mut!(&mut self.words[..]));
        }
        let [a, b] = &mut room.bytes;
        let rows = if left.transposed {
            let (columns, pitch) = left.bytes((true, k), source, b);
            a.clear();
            (0..m).for_each(|row| a.extend((0..k).map(|depth| columns[depth * pitch + row])));
            (&a[..], k)
        } else {
            left.bytes((true, k), source, a)
        };
        let layout = WeightLayout::new(k as u64, n as u64, right.transposed, false);
        room.multiplier.accumulate(rows, layout, right.bytes((false, k), source, b), &mut self.words);
    }

    /// Whether sums of `from` need a scale to become `to`.
    pub(crate) fn is_scaled(from: Type, to: Type) -> bool {
        matches!(to, Type::Int8 | Type::Uint8) || from == Type::Int32 && to != from
    }

    /// Checks that the device has this way out of an accumulator of `from`.
    pub(crate) fn check_output(platform: Platform, from: Type, to: Type, has_scale: bool) -> Judged<()> {
        use Type::*;
        match (from, to) {
            (Int32, Int32) | (Float, Float | Bfloat16) | (_, Half | Int8 | Uint8) => {}
            (Int32, Bfloat16) if generation(platform) == 1 => {}
            _ => return broken!(UnsupportedType, "on {platform} the cube unit does not store sums of {from} as {to}"),
        }
        if Self::is_scaled(from, to) && !has_scale {
            return broken!(UnsupportedType, "sums of {from} become {to} only with a scale, and none is set");
        }
        Ok(())
    }

    /// Says for each byte of the narrowed rows, `pitch` bytes apart, whether it is initialised.
    pub(crate) fn flag(&self, kind: Type, pitch: usize, to: &mut Vec<u8>) {
        let of_column = |&spoilt: &bool| std::iter::repeat_n(u8::from(!spoilt), kind.bytes() as usize);
        let sound: Vec<_> = self.spoilt[1].iter().flat_map(of_column).collect();
        to.clear();
        for (row, &spoilt) in self.spoilt[0].iter().enumerate() {
            to.extend_from_slice(if spoilt { &[] } else { &sound });
            to.resize((row + 1) * pitch, 0);
        }
    }

    /// Writes the block's rows, `pitch` bytes apart.
    pub(crate) fn narrow(&self, Output { kind, scales, relu }: Output, pitch: usize, to: &mut Vec<u8>) {
        to.clear();
        let width = self.shape().1;
        let is_scaled = Self::is_scaled(if self.is_float { Type::Float } else { Type::Int32 }, kind);
        let words: Vec<_> = scales.iter().copied().cycle().take(if is_scaled { width } else { 0 }).collect();
        let (mut values, mut halves) = (vec![0f32; width], vec![f16::ZERO; width]);
        for (index, row) in self.words.chunks(width).enumerate() {
            to.resize(index * pitch, 0);
            if kind == Type::Int32 {
                to.extend_from_slice(row.as_bytes());
                let sums = to[index * pitch..].as_chunks_mut().0.iter_mut().take(if relu { width } else { 0 });
                sums.for_each(|sum| *sum = i32::from_le_bytes(*sum).max(0).to_le_bytes());
                continue;
            }
            if self.is_float {
                values.as_mut_bytes().copy_from_slice(row.as_bytes());
            } else {
                let shift = |word: u64| (word >> 36 & 1) * ((word >> 32 & 15) + 1);
                values.iter_mut().zip(row).zip(&words).for_each(|((to, sum), &word)| *to = (sum >> shift(word)) as f32);
            }
            values.iter_mut().filter(|value| relu && **value < 0.0).for_each(|value| *value = 0.0);
            values.iter_mut().zip(&words).for_each(|(value, &word)| *value *= unpack_scale(word));
            match kind {
                Type::Half => {
                    halves.convert_from_f32_slice(&values);
                    to.extend_from_slice(halves.as_bytes());
                }
                Type::Bfloat16 => to.extend(values.iter().flat_map(|&value| bf16::from_f32(value).to_le_bytes())),
                Type::Float => to.extend_from_slice(values.as_bytes()),
                _ => to.extend(values.iter().zip(&words).map(|(&value, &word)| quantise(value, word))),
            }
        }
        to.resize(self.shape().0 * pitch, 0);
    }
}

/// Rounds to nine bits, adds the word's offset, and saturates to a signed or unsigned byte.
fn quantise(value: f32, word: u64) -> u8 {
    let offset = ((word >> 37) as i32) << 23 >> 23;
    let sum = (value.round_ties_even() as i32).clamp(-256, 255) + offset;
    if word >> 46 & 1 == 1 { sum.clamp(-128, 127) as u8 } else { sum.clamp(0, 255) as u8 }
}

/// Each operand comes with the strides of its rows and columns.
#[expect(unsafe_code, reason = "the crate takes pointers")]
fn add_floats([m, n, k]: [usize; 3], a: (&[f32], [usize; 2]), b: (&[f32], [usize; 2]), sums: &mut [f32]) {
    let holds = |(values, [down, across]): (&[f32], [usize; 2]), rows: usize, columns: usize| {
        (rows - 1) * down + (columns - 1) * across < values.len()
    };
    assert!(holds(a, m, k) && holds(b, k, n) && sums.len() == m * n, "the operands' shapes do not match");
    let ([a_down, a_across], [b_down, b_across]) = (a.1.map(|s| s as isize), b.1.map(|s| s as isize));
    let (a, b, c) = (a.0.as_ptr(), b.0.as_ptr(), sums.as_mut_ptr());
    // SAFETY: every element lies in its slice, as asserted, and `sums` is borrowed exclusively.
    unsafe { matrixmultiply::sgemm(m, k, n, 1.0, a, a_down, a_across, b, b_down, b_across, 1.0, c, n as isize, 1) }
}
