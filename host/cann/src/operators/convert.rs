//! The operators that prepare the matmul's inputs: weights to `FRACTAL_NZ`, and scales to packed words.

use hccl_sched_operator::quant::numerics::pack_scale;
use hccl_sched_operator::quant::{DType, WeightLayout};
use hccl_sched_operator::to_nz;

use crate::failure::{Failure, Result, code, require};
use crate::memory::{Memory, Span};
use crate::stream::Work;
use crate::tensor::Tensor;

#[derive(Clone)]
pub(crate) enum Conversion {
    /// `aclnnTransMatmulWeight`, with the tensor as it was before.
    Weight { weight: Tensor, layout: WeightLayout },
    /// `aclnnTransQuantParamV2`.
    Scale { scale: Tensor, out: Tensor, count: usize },
}

fn nz_layout(name: &str, dtype: DType, shape: &[i64], transposed: bool) -> Result<WeightLayout> {
    require!(dtype == DType::Int8, code::ACLNN_INVALID, "the model converts only INT8 weights, not {dtype}");
    let &[k @ 1..=0x7FFF_FFFF, n @ 1..=0x7FFF_FFFF] = shape else {
        let message = format!("{name} must be (k, n), both from 1 to 2147483647, but is {shape:?}");
        return Err(Failure::new(code::ACLNN_INVALID, message));
    };
    Ok(WeightLayout::new(k as u64, n as u64, transposed, true))
}

/// `aclnnCalculateMatmulWeightSizeV2`.
pub(crate) fn nz_elements(dtype: DType, shape: &[i64]) -> Result<u64> {
    Ok(nz_layout("tensorShape", dtype, shape, false)?.bytes())
}

impl Conversion {
    /// Marks `weight` as `FRACTAL_NZ` at once, as CANN does. The data follows in the second phase.
    pub(crate) fn weight(weight: &mut Tensor) -> Result<Self> {
        let desc = weight.desc();
        let layout = nz_layout("mmWeightRef's shape", desc.dtype, desc.shape, desc.is_transposed())?;
        require!(layout.transposed || desc.is_contiguous(), code::ACLNN_INVALID, "mmWeightRef must not be strided");
        let before = weight.clone();
        weight.nz = true;
        Ok(Self::Weight { weight: before, layout })
    }

    pub(crate) fn scale(scale: Tensor, has_offset: bool, out: Tensor) -> Result<Self> {
        let invalid = code::ACLNN_INVALID;
        require!(scale.dtype == DType::Float, invalid, "scale must be FLOAT");
        require!(matches!(out.dtype, DType::Uint64 | DType::Int64), invalid, "out must be UINT64 or INT64");
        require!(!has_offset, invalid, "offset must be null: it serves int8 outputs, which the model does not have");
        let length = |tensor: &Tensor| match *tensor.shape {
            [n @ 1..=0x7FFF_FFFF] | [1, n @ 1..=0x7FFF_FFFF] if tensor.desc().is_contiguous() => Some(n as usize),
            _ => None,
        };
        let count = length(&scale).ok_or_else(|| Failure::new(invalid, "scale must be contiguous, (n) or (1, n)"))?;
        require!(length(&out) == Some(count), invalid, "out must be contiguous, with the shape of scale");
        Ok(Self::Scale { scale, out, count })
    }

    pub(super) fn workspace_bytes(&self) -> u64 {
        match self {
            // Programs skip the second phase if this is 0.
            Self::Weight { layout, .. } => layout.bytes(),
            Self::Scale { .. } => 0,
        }
    }

    pub(super) fn bind(self, memory: &Memory, device: i32, workspace: Option<Span>) -> Result<Work> {
        Ok(Work::Local(match self {
            Self::Weight { weight, layout } => {
                let span =
                    weight.span("mmWeightRef, padded to FRACTAL_NZ,", layout.bytes() as usize, memory, device)?;
                let (rows, columns) = if layout.transposed { (layout.n, layout.k) } else { (layout.k, layout.n) };
                Box::new(move || {
                    if !weight.nz {
                        let nz = span.read(|matrix| to_nz(rows, columns, matrix));
                        let nz = nz.map_err(|error| Failure::new(code::INTERNAL, error))?;
                        span.write(|bytes| bytes.copy_from_slice(&nz));
                    }
                    workspace.iter().chain([&span]).try_for_each(Span::check_live)
                })
            }
            Self::Scale { scale, out, count } => {
                let scale = scale.span("scale", 4 * count, memory, device)?;
                let out = out.span("out", 8 * count, memory, device)?;
                Box::new(move || {
                    let scales = scale.snapshot()?;
                    out.write(|words| {
                        for (word, scale) in words.as_chunks_mut().0.iter_mut().zip(scales.as_chunks().0) {
                            *word = pack_scale(f32::from_le_bytes(*scale)).to_le_bytes();
                        }
                    });
                    scale.check_live().and(out.check_live())
                })
            }
        }))
    }
}
