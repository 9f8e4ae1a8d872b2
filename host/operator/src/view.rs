//! Tensors as bytes: strided views, and the conversion of weights to `FRACTAL_NZ`.

use std::borrow::Cow;

use crate::Error;
use crate::quant::{DType, TensorDesc, WeightLayout};

/// Where the elements of a validated, non-empty tensor lie, counted from its first.
#[derive(Clone, Debug)]
pub(crate) struct View {
    pub(crate) dtype: DType,
    /// The bytes from the first element to the end of the last.
    pub(crate) extent: usize,
    /// Length and stride in bytes of each axis. Empty if the elements follow each other.
    axes: Vec<(usize, usize)>,
}

impl View {
    pub(crate) fn dense(dtype: DType, extent: usize) -> Self {
        Self { dtype, extent, axes: Vec::new() }
    }

    pub(crate) fn new(argument: &'static str, desc: &TensorDesc<'_>) -> Result<Self, Error> {
        let size = desc.dtype.size();
        if desc.is_contiguous() {
            return Ok(Self::dense(desc.dtype, desc.shape.iter().product::<i64>() as usize * size));
        }
        let view = || {
            let mut view = Self::dense(desc.dtype, size);
            for (&length, &stride) in desc.shape.iter().zip(desc.strides).filter(|(length, _)| **length > 1) {
                let (length, stride) = (length as usize, usize::try_from(stride).ok()?.checked_mul(size)?);
                view.extent = view.extent.checked_add((length - 1).checked_mul(stride)?)?;
                view.axes.push((length, stride));
            }
            (desc.strides.len() == desc.shape.len()).then_some(view)
        };
        view().ok_or_else(|| Error::Storage {
            argument,
            problem: format!(
                "must have one stride an axis, none negative or beyond memory, but has {:?}",
                desc.strides
            ),
        })
    }

    pub(crate) fn is_dense(&self) -> bool {
        self.axes.is_empty()
    }

    /// The offset of each element of a strided view, in row-major order.
    fn offsets(&self) -> impl Iterator<Item = usize> {
        (0..self.axes.iter().map(|axis| axis.0).product()).map(|index: usize| {
            let along = |(rest, offset), &(length, stride)| (rest / length, offset + rest % length * stride);
            self.axes.iter().rev().fold((index, 0), along).1
        })
    }

    /// The elements in row-major order.
    pub(crate) fn gather<'a>(&self, storage: &'a [u8]) -> Cow<'a, [u8]> {
        if self.is_dense() {
            return Cow::Borrowed(&storage[..self.extent]);
        }
        self.offsets().flat_map(|offset| &storage[offset..][..self.dtype.size()]).copied().collect()
    }

    /// Stores row-major elements into a strided view.
    pub(crate) fn scatter(&self, elements: &[u8], storage: &mut [u8]) {
        for (offset, element) in self.offsets().zip(elements.chunks_exact(self.dtype.size())) {
            storage[offset..][..element.len()].copy_from_slice(element);
        }
    }
}

/// Converts a row-major int8 matrix to `FRACTAL_NZ`, as `aclnnTransMatmulWeight` does. For a transposed x2, `rows`
/// is n and `columns` is k.
///
/// # Errors
/// `matrix` has fewer than `rows` x `columns` bytes.
pub fn to_nz(rows: u64, columns: u64, matrix: &[u8]) -> Result<Vec<u8>, Error> {
    let Some(matrix) = usize::try_from(rows.saturating_mul(columns)).ok().and_then(|bytes| matrix.get(..bytes)) else {
        let problem = format!("has {} bytes, which are no {rows} x {columns} matrix", matrix.len());
        return Err(Error::Storage { argument: "the weight", problem });
    };
    let layout = WeightLayout::new(rows, columns, false, true);
    let mut nz = vec![0; layout.bytes() as usize];
    for (i, row) in (0..).zip(matrix.chunks(columns.max(1) as usize)) {
        for (strip, run) in (0..).zip(row.chunks(32)) {
            nz[layout.offset(i, 32 * strip) as usize..][..run.len()].copy_from_slice(run);
        }
    }
    Ok(nz)
}
