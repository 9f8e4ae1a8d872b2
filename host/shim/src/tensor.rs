//! Device memory, and the tensor and array handles that operators take.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::null_mut;

use crate::api::Raw;
use crate::rank::OnThread;
use crate::runtime::{Owned, Release};
use crate::{Error, Rank};

const HUGE_FIRST: i32 = 0;
const HOST_TO_DEVICE: i32 = 1;
const DEVICE_TO_HOST: i32 = 2;
const FORMAT_ND: i32 = 2;
const FORMAT_NZ: i32 = 29;

/// A tensor's element type, numbered as `aclDataType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DataType {
    /// `ACL_FLOAT`.
    F32 = 0,
    /// `ACL_FLOAT16`.
    F16 = 1,
    /// `ACL_INT8`.
    I8 = 2,
    /// `ACL_INT32`.
    I32 = 3,
    /// `ACL_UINT8`.
    U8 = 4,
    /// `ACL_INT16`.
    I16 = 6,
    /// `ACL_UINT16`.
    U16 = 7,
    /// `ACL_UINT32`.
    U32 = 8,
    /// `ACL_INT64`.
    I64 = 9,
    /// `ACL_UINT64`.
    U64 = 10,
    /// `ACL_DOUBLE`.
    F64 = 11,
    /// `ACL_BOOL`.
    Bool = 12,
    /// `ACL_BF16`.
    Bf16 = 27,
}

impl DataType {
    fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 | Self::Bool => 1,
            Self::F16 | Self::Bf16 | Self::I16 | Self::U16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 | Self::I64 | Self::U64 => 8,
        }
    }
}

/// How the bytes of a (k, n) matrix of int8 weights are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WeightLayout {
    /// As k rows of n.
    RowMajor,
    /// As n rows of k.
    Transposed,
    /// `FRACTAL_NZ`: the k rows are padded to a multiple of 16, and stored in strips of 32 columns.
    Nz,
    /// `FRACTAL_NZ` of the n rows of k.
    TransposedNz,
}

/// Device memory, freed when dropped.
#[derive(Debug)]
pub struct Buffer<'a> {
    pub(crate) memory: Owned<'a>,
    bytes: usize,
    _thread: OnThread,
}

/// A tensor and its device memory.
#[derive(Debug)]
pub struct Tensor<'a> {
    pub(crate) handle: Owned<'a>,
    buffer: Buffer<'a>,
}

/// An `aclIntArray`: an operator's attribute that is a list of integers.
#[derive(Debug)]
pub struct IntArray<'a> {
    pub(crate) handle: Owned<'a>,
    _thread: OnThread,
}

impl Rank<'_> {
    /// Allocates uninitialised device memory.
    pub fn buffer(&self, bytes: usize) -> Result<Buffer<'_>, Error> {
        let runtime = &self.cann().runtime;
        let mut raw = null_mut();
        // SAFETY: `raw` is writable. CANN refuses a size of 0, which an empty tensor has.
        self.cann().check("aclrtMalloc", unsafe { (runtime.aclrtMalloc)(&mut raw, bytes.max(1), HUGE_FIRST) })?;
        Ok(Buffer { memory: self.own(raw, ("aclrtFree", runtime.aclrtFree)), bytes, _thread: PhantomData })
    }

    /// Copies `data`, the row-major elements of a tensor, to the device.
    pub fn tensor(&self, data_type: DataType, shape: &[usize], data: &[u8]) -> Result<Tensor<'_>, Error> {
        let tensor = self.output(data_type, shape)?;
        tensor.buffer.write(data)?;
        Ok(tensor)
    }

    /// An uninitialised tensor for an operator to write.
    pub fn output(&self, data_type: DataType, shape: &[usize]) -> Result<Tensor<'_>, Error> {
        let (dims, strides, elements) = row_major(shape)?;
        self.allocate(data_type, &dims, &strides, (FORMAT_ND, &dims), elements)
    }

    /// Copies a (k, n) matrix of int8 weights to the device. `data` is in the given layout already.
    pub fn weights(&self, [k, n]: [usize; 2], layout: WeightLayout, data: &[u8]) -> Result<Tensor<'_>, Error> {
        let transposed = matches!(layout, WeightLayout::Transposed | WeightLayout::TransposedNz);
        let [rows, columns] = if transposed { [n, k] } else { [k, n] };
        let (mut dims, mut strides, _) = row_major(&[rows, columns])?;
        if transposed {
            dims.reverse();
            strides.reverse();
        }
        let (format, (storage, _, elements)) = match layout {
            WeightLayout::RowMajor | WeightLayout::Transposed => (FORMAT_ND, row_major(&[rows, columns])?),
            _ => (FORMAT_NZ, row_major(&[columns.div_ceil(32), rows.div_ceil(16), 16, 32])?),
        };
        let tensor = self.allocate(DataType::I8, &dims, &strides, (format, &storage), elements)?;
        tensor.buffer.write(data)?;
        Ok(tensor)
    }

    fn allocate(
        &self,
        data_type: DataType,
        dims: &[i64],
        strides: &[i64],
        (format, storage): (i32, &[i64]),
        elements: usize,
    ) -> Result<Tensor<'_>, Error> {
        let buffer = self.buffer(elements.saturating_mul(data_type.bytes()))?;
        let tensors = &self.cann().tensors;
        // SAFETY: there is a stride for each dimension, and the buffer holds the whole tensor and outlives the handle.
        let raw = unsafe {
            (tensors.aclCreateTensor)(
                dims.as_ptr(),
                dims.len() as u64,
                data_type as i32,
                strides.as_ptr(),
                0,
                format,
                storage.as_ptr(),
                storage.len() as u64,
                buffer.memory.raw,
            )
        };
        let handle = self.own_unless_null("aclCreateTensor", raw, ("aclDestroyTensor", tensors.aclDestroyTensor))?;
        Ok(Tensor { handle, buffer })
    }

    /// Makes a list attribute.
    pub fn int_array(&self, values: &[i64]) -> Result<IntArray<'_>, Error> {
        let tensors = &self.cann().tensors;
        // SAFETY: the pointer and length are a slice's.
        let raw = unsafe { (tensors.aclCreateIntArray)(values.as_ptr(), values.len() as u64) };
        let release = ("aclDestroyIntArray", tensors.aclDestroyIntArray);
        Ok(IntArray { handle: self.own_unless_null("aclCreateIntArray", raw, release)?, _thread: PhantomData })
    }

    fn own_unless_null(&self, function: &str, raw: Raw, release: Release) -> Result<Owned<'_>, Error> {
        self.cann().check(function, -i32::from(raw.is_null()))?;
        Ok(self.own(raw, release))
    }
}

/// The dimensions, strides and element count of a contiguous tensor.
fn row_major(shape: &[usize]) -> Result<(Vec<i64>, Vec<i64>, usize), Error> {
    let too_large = || Error::Invalid(format!("a tensor of shape {shape:?} is too large"));
    let dims = shape.iter().map(|&dim| i64::try_from(dim).map_err(|_| too_large())).collect::<Result<Vec<_>, _>>()?;
    let mut strides = vec![0; dims.len()];
    let mut elements = 1i64;
    for (stride, &dim) in strides.iter_mut().zip(&dims).rev() {
        *stride = elements;
        elements = elements.checked_mul(dim).ok_or_else(too_large)?;
    }
    Ok((dims, strides, usize::try_from(elements).map_err(|_| too_large())?))
}

impl Buffer<'_> {
    /// The device address, as a kernel's argument.
    pub fn address(&self) -> u64 {
        self.memory.raw as u64
    }

    /// Fills the whole buffer from `data`, which must have its size.
    pub fn write(&self, data: &[u8]) -> Result<(), Error> {
        if data.len() != self.bytes {
            return Err(Error::Invalid(format!("{} bytes were given where {} are needed", data.len(), self.bytes)));
        }
        // SAFETY: both sides have `self.bytes` bytes.
        unsafe { self.copy(self.memory.raw, data.as_ptr().cast_mut().cast(), HOST_TO_DEVICE) }
    }

    /// Copies the whole buffer to the host.
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        let mut data = vec![0; self.bytes];
        // SAFETY: both sides have `self.bytes` bytes.
        unsafe { self.copy(data.as_mut_ptr().cast(), self.memory.raw, DEVICE_TO_HOST) }?;
        Ok(data)
    }

    /// # Safety
    /// Both addresses are valid for the buffer's size.
    unsafe fn copy(&self, to: Raw, from: Raw, kind: i32) -> Result<(), Error> {
        if self.bytes == 0 {
            return Ok(());
        }
        let cann = self.memory.run.cann;
        // SAFETY: the caller vouches for the addresses, and the copy is synchronous.
        cann.check("aclrtMemcpy", unsafe { (cann.runtime.aclrtMemcpy)(to, self.bytes, from, self.bytes, kind) })
    }
}

impl Tensor<'_> {
    /// Copies the elements to the host, as they are stored.
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        self.buffer.read()
    }
}
