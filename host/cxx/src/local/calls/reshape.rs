//! Copies between local and device memory that change the layout on their way.

use zerocopy::FromBytes;

use super::Call;
use super::copy::MAX_LOOPS;
use crate::fault::{Judged, broken, refused};
use crate::local::work::{Function, Source, View, Walk};
use crate::local::{BLOCK, Element, Place, Role, Type};

impl Call<'_> {
    /// The fields of the struct that the second source points to, each within the range that goes with its name.
    fn fields<const N: usize>(&self, limits: [(&str, u64, u64); N]) -> Judged<[u64; N]> {
        let fields: [u64; N] = self.read(self.operand(2));
        fields
            .iter()
            .zip(limits)
            .try_for_each(|(&value, (name, least, most))| self.within(name, value, least..=most).map(drop))?;
        Ok(fields)
    }

    fn few_segments(&self, segments: u64) -> Judged<u64> {
        match segments {
            ..=MAX_LOOPS => Ok(segments),
            _ => refused!("the model has no {} of more than {MAX_LOOPS} rows", self.name()),
        }
    }

    fn pad(&mut self, to: View, with: Source, walk: Walk) -> Judged<()> {
        self.touch(Role::Write, &to, &walk)?;
        self.then(Function::Copy, to, [with, Source::NONE, Source::NONE], walk);
        Ok(())
    }
}

/// Cuts rows into blocks, and lays the blocks of each column one below the other. The last is filled up with zeros.
pub(super) fn to_fractals(call: &mut Call) -> Judged<()> {
    let Some((place, device)) = call.crossing()? else { return Ok(()) };
    // Whatever the other fields hold, these move nothing.
    if call.read::<[u64; 3]>(call.operand(2)).contains(&0) {
        return Ok(());
    }
    let (size, most) = (call.to.bytes(), if call.is_950() { (1 << 40) - 1 } else { u16::MAX.into() });
    let [matrices, rows, columns, source_matrix, source_row, column_pitch, row_pitch, matrix_pitch] = call.fields([
        ("ndNum", 0, 4095),
        ("nValue", 0, 16384),
        ("dValue", 0, most),
        ("srcNdMatrixStride", 0, most),
        ("srcDValue", 0, most),
        ("dstNzC0Stride", 0, 16384),
        ("dstNzNStride", 0, 16384),
        ("dstNzMatrixStride", 0, most),
    ])?;
    let blocks = (columns * size).div_ceil(BLOCK);
    for segment in 0..call.few_segments(matrices * blocks)? {
        let (matrix, block) = (segment / blocks, segment % blocks);
        let local = View::grid(place, Type::Uint8, 1, row_pitch * BLOCK)
            .after(matrix * matrix_pitch * size + block * column_pitch * BLOCK);
        call.aligned(local.place, BLOCK)?;
        let bytes = BLOCK.min(columns * size - block * BLOCK);
        let start = device.wrapping_add(matrix * source_matrix * size + block * BLOCK);
        call.segment(&local, &Walk::rows(rows, bytes), (start, source_row * size))?;
        call.pad(local.after(bytes), Source::NONE, Walk::rows(rows, BLOCK - bytes))?;
    }
    Ok(())
}

/// The inverse, for columns of sixteen elements.
pub(super) fn from_fractals(call: &mut Call) -> Judged<()> {
    let Some((place, device)) = call.crossing()? else { return Ok(()) };
    let (size, most) = (call.to.bytes(), u16::MAX.into());
    let [matrices, rows, columns, matrix_pitch, column_pitch, target_row, target_matrix] = call.fields([
        ("ndNum", 0, 4095),
        ("nValue", 0, 8192),
        ("dValue", 0, 8192),
        ("srcNdMatrixStride", 0, 512),
        ("srcNStride", 0, 4096),
        ("dstDStride", 0, most),
        ("dstNdMatrixStride", 0, most),
    ])?;
    if columns % 16 != 0 {
        return broken!(Misaligned, "{} has a dValue of {columns}, and takes multiples of 16", call.name());
    }
    let (strips, bytes) = (columns / 16, 16 * size);
    for segment in 0..call.few_segments(matrices * strips)? {
        let (matrix, strip) = (segment / strips, segment % strips);
        let local =
            View::grid(place, Type::Uint8, 1, bytes).after((16 * matrix * matrix_pitch + strip * column_pitch) * bytes);
        let start = device.wrapping_add(matrix * target_matrix * size + strip * bytes);
        call.segment(&local, &Walk::rows(rows, bytes), (start, target_row * size))?;
    }
    Ok(())
}

/// A `SliceInfo`.
#[derive(FromBytes)]
#[repr(C)]
struct Slice {
    first: u32,
    last: u32,
    gap: u32,
    blocks: u32,
    length: u32,
}

/// The offsets in bytes of the bursts that an array of slices selects, innermost axis first, and a burst's bytes.
fn bursts(call: &Call, slices: u64) -> Judged<(Vec<u64>, u64)> {
    let (name, size, axes) = (call.name(), call.to.bytes(), call.within("dimValue", call.extent(), 1..=8)?);
    let (mut offsets, mut pitch, mut bytes) = (vec![0u64], size, 0);
    for axis in 0..axes {
        let Slice { first, last, gap, blocks, length } = call.read(slices + axis * size_of::<Slice>() as u64);
        if length == 0 && axis + 1 < axes {
            return refused!("the model keeps no ShapeInfo, so {name} needs a shapeValue in each SliceInfo");
        }
        let blocks = call.within("burstLen", blocks.into(), 1..=if axis == 0 { u16::MAX.into() } else { 1 })?;
        let burst = if axis == 0 { blocks * BLOCK / size } else { 1 };
        let span = call.within("endIndex", last.into(), first.into()..=u32::MAX.into())? + 1 - u64::from(first);
        let (step, reach) = (burst + u64::from(gap), span + u64::from(gap));
        if reach % step != 0 {
            return broken!(
                Misaligned,
                "{name} has a slice of {span} elements, with bursts of {burst} and gaps of {gap}"
            );
        }
        call.few_segments(reach / step * offsets.len() as u64)?;
        let starts = (0..reach / step).map(|index| (u64::from(first) + index * step).saturating_mul(pitch));
        offsets = starts.flat_map(|start| offsets.iter().map(move |inner| inner.saturating_add(start))).collect();
        (pitch, bytes) = (pitch.saturating_mul(length.into()), bytes.max(blocks * BLOCK));
    }
    Ok((offsets, bytes))
}

/// The first two options are the slices of the local side and of device memory.
pub(super) fn slices(call: &mut Call) -> Judged<()> {
    let Some((place, device)) = call.crossing()? else { return Ok(()) };
    let ((near, bytes), (far, far_bytes)) = (bursts(call, call.options()[0])?, bursts(call, call.options()[1])?);
    if (near.len(), bytes) != (far.len(), far_bytes) {
        let (name, ours, theirs) = (call.name(), near.len(), far.len());
        return broken!(
            OutOfBounds,
            "{name} has {ours} bursts of {bytes} bytes in local memory, and {theirs} of {far_bytes} in device memory"
        );
    }
    near.into_iter().zip(far).try_for_each(|(near, far)| {
        let local = View::grid(place, Type::Uint8, 1, 0).after(near);
        call.aligned(local.place, BLOCK)?;
        call.segment(&local, &Walk::rows(1, bytes), (device.saturating_add(far), 0))
    })
}

/// One loop of an `NdDmaLoopInfo`, in elements.
#[derive(Clone, Copy, FromBytes)]
#[repr(C)]
struct Axis {
    source: u64,
    target: u64,
    size: u64,
    left: u64,
    right: u64,
}

/// The local and device offset, in elements, of each combination of `indices` along the axes.
fn positions(call: &Call, axes: &[Axis], indices: impl Fn(usize) -> std::ops::Range<u64>) -> Judged<Vec<(u64, u64)>> {
    axes.iter().enumerate().try_fold(vec![(0, 0)], |inner, (number, axis)| {
        call.few_segments(inner.len() as u64 * indices(number).count() as u64)?;
        let step = |index: u64| (index * axis.target, index.saturating_sub(axis.left) * axis.source);
        let steps = indices(number).map(step);
        Ok(steps.flat_map(|(near, far)| inner.iter().map(move |at| (at.0 + near, at.1 + far))).collect())
    })
}

/// Up to five nested loops. The second source is their axes, and the first option the value to pad with, or 0 for the
/// nearest element.
pub(super) fn loops(call: &mut Call) -> Judged<()> {
    let Some((place, device)) = call.crossing()? else { return Ok(()) };
    let (kind, size, value) = (call.to, call.to.bytes(), call.options()[0]);
    let axis = |number| {
        let axis: Axis = call.read(call.operand(2) + number * size_of::<Axis>() as u64);
        call.within("loopSrcStride", axis.source, 0..=(1 << 40) - 1)?;
        call.within("loopDstStride", axis.target, 0..=(1 << 20) - 1)?;
        call.within("loopSize", axis.size, 1..=(1 << 20) - 1)?;
        call.within("padding", axis.left.max(axis.right), 0..=255).map(|_| axis)
    };
    let axes = (0..call.within("dim", call.extent(), 1..=5)?).map(axis).collect::<Judged<Vec<_>>>()?;
    let (data, whole) =
        (|axis: &Axis| axis.left..axis.left + axis.size, |axis: &Axis| axis.left + axis.size + axis.right);
    let (row, outer) = (axes[0], &axes[1..]);
    let at = |elements: u64, lane: u64| View::grid(place, kind, lane, 0).after(elements * size);

    let is_dense = row.source == 1 && row.target == 1;
    let walk = if is_dense { Walk::rows(1, row.size * size) } else { Walk::rows(row.size, size) };
    for (near, far) in positions(call, outer, |number| data(&outer[number]))? {
        let start: Place = at(near + row.left * row.target, 1).place;
        let local = View::grid(start, Type::Uint8, 1, row.target * size);
        call.segment(&local, &walk, (device.wrapping_add(far.wrapping_mul(size)), row.source * size))?;
    }

    // Each axis pads what the axes inside it have already padded.
    let constant: Option<Element> = (value != 0).then(|| call.scalar(value, kind));
    for (number, axis) in axes.iter().enumerate().filter(|(_, axis)| axis.left + axis.right > 0) {
        let range = |other: usize| match other + 1 {
            other if other == number => 0..1,
            other if other < number => 0..whole(&axes[other]),
            other => data(&axes[other]),
        };
        let walk = Walk::rows(1, if number == 0 { 1 } else { whole(&row) });
        let margins = (0..axis.left).chain(data(axis).end..whole(axis));
        let rows = positions(call, outer, range)?;
        call.few_segments(rows.len() as u64 * (axis.left + axis.right))?;
        for (index, (near, _)) in margins.flat_map(|index| rows.iter().map(move |&row| (index, row))) {
            let nearest = at(near + index.clamp(axis.left, data(axis).end - 1) * axis.target, row.target);
            let with = constant.map_or(Source::View(nearest), |element| Source::Scalar(element, kind));
            call.pad(at(near + index * axis.target, row.target), with, walk)?;
        }
    }
    Ok(())
}
