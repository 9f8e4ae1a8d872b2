//! Descriptions of tensors, without their data, and the layouts of the weight matrix.

use core::fmt;

/// An element type, as far as the operator tells them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DType {
    /// `ACL_INT8`.
    Int8,
    /// `ACL_INT32`.
    Int32,
    /// `ACL_INT64`.
    Int64,
    /// `ACL_UINT64`.
    Uint64,
    /// `ACL_FLOAT16`.
    Float16,
    /// `ACL_BF16`.
    Bf16,
    /// `ACL_FLOAT`.
    Float,
    /// Any type that no argument of the operator may have.
    Other,
}

impl DType {
    /// The type with this `aclDataType` value.
    pub const fn from_acl(code: i32) -> Self {
        match code {
            0 => Self::Float,
            1 => Self::Float16,
            2 => Self::Int8,
            3 => Self::Int32,
            9 => Self::Int64,
            10 => Self::Uint64,
            27 => Self::Bf16,
            _ => Self::Other,
        }
    }

    /// Bytes of one element; 0 for [`Other`](Self::Other).
    pub const fn size(self) -> usize {
        match self {
            Self::Other => 0,
            Self::Int8 => 1,
            Self::Float16 | Self::Bf16 => 2,
            Self::Int32 | Self::Float => 4,
            Self::Int64 | Self::Uint64 => 8,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Int8 => "INT8",
            Self::Int32 => "INT32",
            Self::Int64 => "INT64",
            Self::Uint64 => "UINT64",
            Self::Float16 => "FLOAT16",
            Self::Bf16 => "BF16",
            Self::Float => "FLOAT",
            Self::Other => "another type",
        })
    }
}

/// What an `aclTensor` says about its view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TensorDesc<'a> {
    /// The element type.
    pub dtype: DType,
    /// The view's shape.
    pub shape: &'a [i64],
    /// The view's strides in elements. Empty means row-major.
    pub strides: &'a [i64],
    /// Whether the storage format is `FRACTAL_NZ` with a 4-D storage shape. Otherwise it is ND.
    pub nz: bool,
}

impl<'a> TensorDesc<'a> {
    /// A row-major ND tensor.
    pub const fn new(dtype: DType, shape: &'a [i64]) -> Self {
        Self { dtype, shape, strides: &[], nz: false }
    }

    /// The same tensor with these strides.
    pub const fn with_strides(self, strides: &'a [i64]) -> Self {
        Self { strides, ..self }
    }

    /// The same view, stored as `FRACTAL_NZ` or as ND.
    pub const fn with_nz(self, nz: bool) -> Self {
        Self { nz, ..self }
    }

    /// Whether the elements follow each other in row-major order. The stride of an axis of length 1 is never used.
    pub fn is_contiguous(&self) -> bool {
        if self.strides.is_empty() || self.shape.contains(&0) {
            return true;
        }
        let mut expected = 1i64;
        self.strides.len() == self.shape.len()
            && self.shape.iter().zip(self.strides).rev().all(|(&length, &stride)| {
                let fits = length == 1 || stride == expected;
                expected = expected.saturating_mul(length);
                fits
            })
    }

    /// Whether this is a (k, n) view of an n x k row-major matrix.
    pub fn is_transposed(&self) -> bool {
        matches!((self.shape, self.strides), (&[k, n], &[1, stride]) if stride == k && (k, n) != (1, 1))
    }
}

/// How the bytes of an int8 matrix with a (k, n) view are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WeightLayout {
    /// Rows of the view.
    pub k: u64,
    /// Columns of the view.
    pub n: u64,
    /// Whether the stored matrix is n x k.
    pub transposed: bool,
    /// Whether the stored matrix is padded and cut into strips of 32 columns (`FRACTAL_NZ`).
    pub nz: bool,
}

impl WeightLayout {
    /// The layout of a (k, n) view.
    pub const fn new(k: u64, n: u64, transposed: bool, nz: bool) -> Self {
        Self { k, n, transposed, nz }
    }

    const fn stored(&self, row: u64, column: u64) -> (u64, u64) {
        if self.transposed { (column, row) } else { (row, column) }
    }

    /// The storage shape that the matrix has as `FRACTAL_NZ`.
    pub const fn nz_shape(&self) -> [u64; 4] {
        let (rows, columns) = self.stored(self.k, self.n);
        [columns.div_ceil(32), rows.div_ceil(16), 16, 32]
    }

    /// Bytes of storage, padding included; `u64::MAX` if there are more.
    pub const fn bytes(&self) -> u64 {
        let [strips, blocks, ..] = self.nz_shape();
        if self.nz { strips.saturating_mul(blocks).saturating_mul(16 * 32) } else { self.k.saturating_mul(self.n) }
    }

    /// Where the view's element (`row`, `column`) is stored. Meaningless outside the view.
    #[inline]
    pub const fn offset(&self, row: u64, column: u64) -> u64 {
        let (rows, columns) = self.stored(self.k, self.n);
        let (i, j) = self.stored(row, column);
        if self.nz {
            (j / 32).wrapping_mul(rows.div_ceil(16)).wrapping_mul(16).wrapping_add(i).wrapping_mul(32) | (j % 32)
        } else {
            i.wrapping_mul(columns).wrapping_add(j)
        }
    }
}
