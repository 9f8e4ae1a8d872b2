//! What an `aclTensor` holds: a description and an address. The address is looked at only when an operator is launched.

use hccl_sched_operator::quant::{DType, TensorDesc};

use crate::failure::Result;
use crate::memory::{Memory, Span};

#[derive(Clone)]
pub(crate) struct Tensor {
    pub(crate) dtype: DType,
    pub(crate) shape: Vec<i64>,
    /// In elements, as is the offset. Empty for row-major.
    pub(crate) strides: Vec<i64>,
    pub(crate) offset: i64,
    pub(crate) nz: bool,
    pub(crate) address: usize,
}

impl Tensor {
    pub(crate) fn desc(&self) -> TensorDesc<'_> {
        TensorDesc::new(self.dtype, &self.shape).with_strides(&self.strides).with_nz(self.nz)
    }

    /// The `bytes` from the first element on, which must lie in one buffer of `device`.
    pub(crate) fn span(&self, name: &'static str, bytes: usize, memory: &Memory, device: i32) -> Result<Span> {
        let offset = i128::from(self.offset) * self.dtype.size() as i128;
        memory.span(name, self.address, offset, bytes)?.on_device(device)
    }
}
