//! The operator's result, as a safetensors file with the tensor `output`.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use memmap2::MmapMut;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::container::Container;
use crate::quant::{DType, OutputType};
use crate::{Error, pages};

const NAME: &str = "output";

/// A row-major FLOAT16 or BF16 tensor.
#[derive(Debug)]
pub struct Output {
    pub(super) ty: OutputType,
    shape: Vec<i64>,
    pages: MmapMut,
    range: Range<usize>,
}

fn output_type(dtype: DType) -> Option<OutputType> {
    [OutputType::Float16, OutputType::Bf16].into_iter().find(|ty| ty.dtype() == dtype)
}

impl Output {
    pub(super) fn from_pages(ty: OutputType, shape: &[i64], pages: MmapMut, range: Range<usize>) -> Self {
        Self { ty, shape: shape.to_vec(), pages, range }
    }

    /// Copies a result that was computed elsewhere.
    ///
    /// # Errors
    /// The type is not an output's, or the bytes do not fit the shape.
    pub fn new(dtype: DType, shape: &[i64], bytes: &[u8]) -> Result<Self, Error> {
        let size = shape.iter().try_fold(2usize, |size, &length| size.checked_mul(length.try_into().ok()?));
        let Some(ty) = output_type(dtype).filter(|_| size == Some(bytes.len())) else {
            let problem =
                format!("must be FLOAT16 or BF16 and fill {shape:?}, but is {} bytes of {dtype}", bytes.len());
            return Err(Error::Storage { argument: NAME, problem });
        };
        let mut pages = pages::zeroed(bytes.len() as u64)?;
        pages.copy_from_slice(bytes);
        Ok(Self::from_pages(ty, shape, pages, 0..bytes.len()))
    }

    /// Reads the tensor `output` of a file, or its only tensor.
    ///
    /// # Errors
    /// The file is damaged, or has no such tensor in FLOAT16 or BF16.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let file = Container::read(path)?;
        let entry = file.entry(NAME).or(file.entries.first().filter(|_| file.entries.len() == 1));
        let entry = entry.ok_or_else(|| file.error(format!("tensor `{NAME}` is missing")))?.clone();
        let ty = output_type(entry.dtype());
        let ty = ty.ok_or_else(|| file.error(format!("tensor {}, but must be F16 or BF16", entry.describe())))?;
        Ok(Self::from_pages(ty, &entry.shape, file.data, entry.range))
    }

    /// Writes a whole safetensors file.
    ///
    /// # Errors
    /// Those of `writer`.
    pub fn write_to(&self, writer: &mut impl Write) -> io::Result<()> {
        // The crate's own writers want a path, or make a second copy of the data.
        let info = TensorInfo {
            dtype: if self.ty == OutputType::Bf16 { Dtype::BF16 } else { Dtype::F16 },
            shape: self.shape.iter().map(|&length| length as usize).collect(),
            data_offsets: (0, self.range.len()),
        };
        let mut header =
            serde_json::to_vec(&Metadata::new(None, vec![(NAME.into(), info)]).map_err(io::Error::other)?)?;
        header.resize(header.len().next_multiple_of(8), b' ');
        writer.write_all(&(header.len() as u64).to_le_bytes())?;
        writer.write_all(&header)?;
        writer.write_all(self.bytes())
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.ty.dtype()
    }

    /// The shape.
    pub fn shape(&self) -> &[i64] {
        &self.shape
    }

    /// The elements, little-endian.
    pub fn bytes(&self) -> &[u8] {
        &self.pages[self.range.clone()]
    }
}
