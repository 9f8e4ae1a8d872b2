//! How a vector call finds its elements: by count, or in repeats of 256 bytes under a mask.

use std::ops::Range;

use hccl_sched_core::DataType;

use super::memory::Memory;
use super::number::Number;
use super::{BLOCK, Core, Element, elementwise, rearrange, reduce};
use crate::abi::Local;
use crate::fault::{Judged, broken, intact, refused};

const REPEAT_BYTES: u64 = 256;
/// Far more than local memory holds. Only strides of 0 could reach it without leaving a buffer.
const MAX_COUNT: u64 = 1 << 24;

#[derive(Clone, Copy)]
pub(crate) struct Tensor {
    pub(crate) local: Local,
    pub(crate) data_type: DataType,
    /// In blocks, from start to start.
    pub(crate) block_stride: u32,
    pub(crate) repeat_stride: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum Operand {
    None,
    Scalar(Element, DataType),
    Tensor(Tensor),
}

#[derive(Clone, Copy)]
pub(crate) enum Mask {
    Leading(i64),
    Bits(u128),
    /// What `SetVectorMask` left.
    Stored,
}

#[derive(Clone, Copy)]
pub(crate) enum Walk {
    Count(i64),
    Repeats { mask: Mask, repeats: i64 },
}

pub(crate) struct VectorCall<'a> {
    pub(crate) name: &'a str,
    pub(crate) walk: Walk,
    /// The destination, then the sources.
    pub(crate) operands: [Operand; 4],
    pub(crate) options: [u64; 3],
}

impl Operand {
    pub(super) fn data_type(&self) -> DataType {
        match *self {
            Self::None => DataType::Uint8,
            Self::Scalar(_, data_type) | Self::Tensor(Tensor { data_type, .. }) => data_type,
        }
    }

    pub(crate) fn element_bytes(&self) -> u64 {
        self.data_type().bytes()
    }
}

/// One element of one repeat.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    pub(super) repeat: u64,
    pub(super) index: u64,
}

/// A call in progress.
pub(super) struct Unit<'a> {
    pub(super) call: &'a VectorCall<'a>,
    memory: &'a mut Memory,
    /// The elements of a full repeat.
    pub(super) width: u64,
    pub(super) repeats: u64,
    mask: u128,
    /// Elements from this position on are left out.
    count: u64,
    /// Whether the operands are contiguous, whatever their strides say.
    contiguous: bool,
    pub(super) scale: Option<u16>,
    /// False once the call has chosen by an uninitialised value.
    pub(super) defined: bool,
}

impl Core {
    /// Returns the call's result, and whether all that it chose elements by was initialised.
    pub(crate) fn vector(&mut self, call: &VectorCall) -> Judged<(u64, bool)> {
        let registers = &mut self.registers;
        match (call.name, call.operands[1]) {
            ("SetMaskCount", _) => registers.counting = true,
            ("SetMaskNorm", _) => registers.counting = false,
            ("SetVectorMask", _) => registers.mask = u128::from(call.options[1]) << 64 | u128::from(call.options[0]),
            ("SetDeqScale", Operand::Scalar(scale, _)) => registers.scale = Some(scale.bits as u16),
            _ => {
                let mut unit = self.unit(call)?;
                let answer = match call.name {
                    name if name.contains("Reduce") || name == "Sum" => reduce::run(&mut unit).map(|()| 0),
                    "Compare" | "Select" | "GatherMask" | "Gather" | "Brcb" | "Broadcast" | "Transpose" => {
                        rearrange::run(&mut unit)
                    }
                    _ => elementwise::run(&mut unit).map(|()| 0),
                };
                return Ok((answer?, unit.defined));
            }
        }
        Ok((0, true))
    }

    fn unit<'a>(&'a mut self, call: &'a VectorCall) -> Judged<Unit<'a>> {
        let (name, registers) = (call.name, &mut self.registers);
        // The operands that hold one bit an element have no say in the width, and a reduction writes single elements.
        let counted = match name {
            "Compare" => 1..3,
            "GatherMask" | "Gather" => 0..2,
            _ => 0..3,
        };
        let width = REPEAT_BYTES / call.operands[counted].iter().map(Operand::element_bytes).fold(2, u64::max);
        for operand in &call.operands[usize::from(name.contains("Reduce"))..] {
            if let Operand::Tensor(tensor) = operand {
                Memory::check_aligned(name, &tensor.local)?;
            }
        }
        let (mask, count, repeats) = match call.walk {
            Walk::Count(count) => (u128::MAX, count, None),
            Walk::Repeats { mask: Mask::Leading(count), .. } if registers.counting => (u128::MAX, count, None),
            Walk::Repeats { mask: Mask::Bits(count), .. } if registers.counting => (u128::MAX, count as i64, None),
            Walk::Repeats { mask: Mask::Stored, .. } if registers.counting => (u128::MAX, registers.mask as i64, None),
            Walk::Repeats { mask: Mask::Leading(leading @ 0..=128), repeats } if leading as u64 <= width => {
                (u128::MAX.unbounded_shr(128 - leading as u32), i64::MAX, Some(repeats))
            }
            Walk::Repeats { mask: Mask::Leading(leading), .. } => {
                return broken!(
                    OutOfBounds,
                    "{name} has a mask of {leading}, and a repeat has {width} of these elements"
                );
            }
            Walk::Repeats { mask: Mask::Bits(bits), repeats } => (bits, i64::MAX, Some(repeats)),
            Walk::Repeats { mask: Mask::Stored, repeats } => (registers.mask, i64::MAX, Some(repeats)),
        };
        let (Ok(count), Ok(repeats)) = (u64::try_from(count), repeats.map(u16::try_from).transpose()) else {
            return broken!(OutOfBounds, "{name} is asked for {} elements or repeats", repeats.unwrap_or(count));
        };
        if repeats.is_none() && count > MAX_COUNT {
            return broken!(OutOfBounds, "{name} is asked for {count} elements");
        }
        let repeats = repeats.map_or(count.div_ceil(width), u64::from);
        // Each call leaves its mask in the register, and one by count leaves the normal mode.
        if !registers.counting || matches!(call.walk, Walk::Count(_)) {
            (registers.mask, registers.counting) = (mask, false);
        }
        let (contiguous, scale) = (matches!(call.walk, Walk::Count(_)), registers.scale);
        Ok(Unit { call, memory: &mut self.memory, width, repeats, mask, count, contiguous, scale, defined: true })
    }
}

impl Unit<'_> {
    /// The elements of a repeat that the call works on.
    pub(super) fn lanes(&self, repeat: u64) -> impl Iterator<Item = Lane> + use<> {
        self.runs(repeat, self.width)
            .flat_map(|(first, count)| (first.index..first.index + count).map(move |index| Lane { index, ..first }))
    }

    /// The same as runs of neighbours, by first lane and length. None crosses a multiple of `most`.
    fn runs(&self, repeat: u64, most: u64) -> impl Iterator<Item = (Lane, u64)> + use<> {
        let ones = |count: u64| u128::MAX.unbounded_shr(128 - count as u32);
        let mut rest = self.mask & ones(self.width.min(self.count.saturating_sub(repeat * self.width)));
        std::iter::from_fn(move || {
            let index = u64::from((rest != 0).then(|| rest.trailing_zeros())?);
            let count = u64::from((rest >> index).trailing_ones()).min(most - index % most);
            rest &= !ones(index + count);
            Some((Lane { repeat, index }, count))
        })
    }

    /// The lane's number among all of the call's.
    pub(super) fn position(&self, lane: Lane) -> u64 {
        lane.repeat * self.width + lane.index
    }

    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn data_type(&self, operand: usize) -> DataType {
        self.call.operands[operand].data_type()
    }

    pub(super) fn tensor(&self, operand: usize) -> Judged<&Tensor> {
        intact(match &self.call.operands[operand] {
            Operand::Tensor(tensor) => Some(tensor),
            _ => None,
        })
    }

    /// The lane's offset in bytes, by the operand's strides.
    #[inline]
    pub(super) fn strided(tensor: &Tensor, lane: Lane) -> u64 {
        let byte = lane.index * tensor.data_type.bytes();
        (lane.repeat * u64::from(tensor.repeat_stride) + byte / BLOCK * u64::from(tensor.block_stride)) * BLOCK
            + byte % BLOCK
    }

    /// The bytes of `count` neighbours.
    #[inline]
    fn place(&self, tensor: &Tensor, first: Lane, count: u64) -> Judged<Range<usize>> {
        let bytes = tensor.data_type.bytes();
        let offset = if self.contiguous { self.position(first) * bytes } else { Self::strided(tensor, first) };
        self.memory.span(self.call.name, &tensor.local, offset, count * bytes)
    }

    #[inline]
    pub(super) fn get(&self, operand: usize, lane: Lane) -> Judged<Element> {
        Ok(match &self.call.operands[operand] {
            Operand::None => Element::new(0, true),
            Operand::Scalar(element, _) => *element,
            Operand::Tensor(tensor) => self.memory.get(self.place(tensor, lane, 1)?),
        })
    }

    /// Appends an operand's elements in a run of lanes.
    pub(super) fn get_run(
        &self,
        operand: usize,
        (first, count): (Lane, u64),
        elements: &mut Vec<Element>,
    ) -> Judged<()> {
        match &self.call.operands[operand] {
            Operand::Tensor(tensor) => {
                let (start, bytes) = (self.place(tensor, first, count)?.start, tensor.data_type.bytes() as usize);
                elements.extend(
                    (0..count as usize)
                        .map(|index| self.memory.get(start + index * bytes..start + (index + 1) * bytes)),
                );
            }
            _ => elements.resize(elements.len() + count as usize, self.get(operand, first)?),
        }
        Ok(())
    }

    /// The element as a number, and whether it is initialised.
    #[inline]
    pub(super) fn number(&self, operand: usize, lane: Lane) -> Judged<(Number, bool)> {
        let (element, data_type) = (self.get(operand, lane)?, self.data_type(operand));
        Ok((Number::decode(element.bits, data_type), element.is_defined(data_type)))
    }

    /// `bytes` bytes at `offset` in an operand, whatever its strides.
    pub(super) fn get_at(&self, operand: usize, offset: u64, bytes: u64) -> Judged<Element> {
        Ok(self.memory.get(self.memory.span(self.call.name, &self.tensor(operand)?.local, offset, bytes)?))
    }

    pub(super) fn set_at(&mut self, offset: u64, bytes: u64, element: Element) -> Judged<()> {
        let range = self.memory.span(self.call.name, &self.tensor(0)?.local, offset, bytes)?;
        self.memory.set(range.start, bytes, &[element]);
        Ok(())
    }

    /// Fills the destination, lane by lane.
    pub(super) fn map(&mut self, mut result: impl FnMut(&mut Self, Lane) -> Judged<Element>) -> Judged<()> {
        self.map_runs(|unit, (first, count), results| {
            (first.index..first.index + count)
                .try_for_each(|index| result(unit, Lane { index, ..first }).map(|element| results.push(element)))
        })
    }

    /// Fills the destination with what `append` gives for each run of lanes that are neighbours in every operand. As on
    /// the device, a repeat reads all its elements before it writes any.
    pub(super) fn map_runs(
        &mut self,
        mut append: impl FnMut(&mut Self, (Lane, u64), &mut Vec<Element>) -> Judged<()>,
    ) -> Judged<()> {
        let (to, mut results, mut places) = (*self.tensor(0)?, Vec::with_capacity(self.width as usize), Vec::new());
        // The widest operand has this many elements in a block.
        let most = if self.contiguous { self.width } else { self.width * BLOCK / REPEAT_BYTES };
        for repeat in 0..self.repeats {
            for (first, count) in self.runs(repeat, most) {
                places.push((self.place(&to, first, count)?.start, results.len()..results.len() + count as usize));
                append(self, (first, count), &mut results)?;
            }
            places.drain(..).for_each(|(start, run)| self.memory.set(start, to.data_type.bytes(), &results[run]));
            results.clear();
        }
        Ok(())
    }

    pub(super) fn unsupported<T>(&self) -> Judged<T> {
        refused!("the model has no {} of {} in this form", self.call.name, self.data_type(1))
    }
}
