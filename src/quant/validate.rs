//! The 19 rules of `aclnnQuantMatmulAllReduceV3GetWorkspaceSize`, in the vendor's order: the first to fail decides.

use core::fmt;

use super::{DType, OutputType, Problem, TensorDesc};
use crate::Platform;

/// The `aclnnStatus` of a refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(i32)]
pub enum Status {
    /// `ACLNN_ERR_PARAM_NULLPTR`.
    NullPointer = 161001,
    /// `ACLNN_ERR_PARAM_INVALID`.
    InvalidParameter = 161002,
    /// `ACLNN_ERR_INNER_TILING_ERROR`.
    TilingError = 561002,
}

/// A broken rule. It reads as `argument` followed by `requirement`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invalid {
    /// The rule's number, from 1 to 19.
    pub rule: u8,
    /// The argument at fault, as the C prototype names it, without "Optional".
    pub argument: &'static str,
    /// What the argument must be.
    pub requirement: &'static str,
}

impl Invalid {
    pub(super) fn unless(holds: bool, rule: u8, argument: &'static str, requirement: &'static str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self { rule, argument, requirement }) }
    }

    /// What the C API returns.
    pub const fn status(&self) -> Status {
        match self.rule {
            1 | 14 => Status::NullPointer,
            2..=13 => Status::InvalidParameter,
            _ => Status::TilingError,
        }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} (rule {}, status {})", self.argument, self.requirement, self.rule, self.status() as i32)
    }
}

impl core::error::Error for Invalid {}

/// What the `group` argument turned out to name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Group {
    /// The pointer is null.
    Null,
    /// No communicator has that name.
    Unknown,
    /// A communicator of this many ranks.
    Ranks(u32),
}

/// The arguments of the first phase. `None` is a null pointer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Arguments<'a> {
    /// The activations: (m, k) or (b, s, k).
    pub x1: Option<TensorDesc<'a>>,
    /// The weights: (k, n).
    pub x2: Option<TensorDesc<'a>>,
    /// Added to the int32 product.
    pub bias: Option<TensorDesc<'a>>,
    /// Added to the dequantised product.
    pub x3: Option<TensorDesc<'a>>,
    /// The scale of the whole product, or of each column.
    pub dequant_scale: Option<TensorDesc<'a>>,
    /// The scale of each row.
    pub pertoken_scale: Option<TensorDesc<'a>>,
    /// The step of each column in the int8 AlltoAll.
    pub comm_quant_scale1: Option<TensorDesc<'a>>,
    /// The step of each column in the int8 AllGather.
    pub comm_quant_scale2: Option<TensorDesc<'a>>,
    /// The result.
    pub output: Option<TensorDesc<'a>>,
    /// The communicator.
    pub group: Group,
    /// `reduceOp`, without its terminator.
    pub reduce_op: Option<&'a [u8]>,
    /// `commTurn`.
    pub comm_turn: i64,
    /// `streamMode`.
    pub stream_mode: i64,
    /// Whether the `workspaceSize` pointer is not null.
    pub has_workspace_size: bool,
    /// Whether the `executor` pointer is not null.
    pub has_executor: bool,
}

impl Arguments<'_> {
    /// No tensors yet, and the one valid value of every other argument.
    pub const fn new(group: Group) -> Self {
        Self {
            x1: None,
            x2: None,
            bias: None,
            x3: None,
            dequant_scale: None,
            pertoken_scale: None,
            comm_quant_scale1: None,
            comm_quant_scale2: None,
            output: None,
            group,
            reduce_op: Some(b"sum"),
            comm_turn: 0,
            stream_mode: 1,
            has_workspace_size: true,
            has_executor: true,
        }
    }
}

/// The arguments once rule 1 holds.
struct Call<'a> {
    x1: TensorDesc<'a>,
    x2: TensorDesc<'a>,
    scale: TensorDesc<'a>,
    output: TensorDesc<'a>,
    rest: &'a Arguments<'a>,
}

/// Applies the operator's rules to one rank's arguments.
///
/// # Errors
/// The first rule that is broken.
pub fn validate(platform: Platform, args: &Arguments<'_>) -> Result<Problem, Invalid> {
    let null = |argument| Invalid { rule: 1, argument, requirement: "must not be null" };
    let call = Call {
        x1: args.x1.ok_or(null("x1"))?,
        x2: args.x2.ok_or(null("x2"))?,
        scale: args.dequant_scale.ok_or(null("dequantScale"))?,
        output: args.output.ok_or(null("output"))?,
        rest: args,
    };
    let output = call.types()?;
    Invalid::unless(args.reduce_op == Some(b"sum"), 7, "reduceOp", "must be \"sum\"")?;
    Invalid::unless(args.stream_mode == 1, 7, "streamMode", "must be 1")?;
    let [m, k, n] = call.shapes()?;
    call.layouts(platform)?;
    Invalid::unless(args.group != Group::Null, 14, "group", "must not be null")?;
    Invalid::unless(args.has_workspace_size, 14, "workspaceSize", "must not be null")?;
    Invalid::unless(args.has_executor, 14, "executor", "must not be null")?;

    let Group::Ranks(ranks) = args.group else {
        return Err(Invalid { rule: 15, argument: "group", requirement: "must name an existing communicator" });
    };
    Problem::check_ranks(platform, ranks)?;
    Invalid::unless(args.comm_turn == 0, 16, "commTurn", "must be 0")?;
    let pertoken = args.pertoken_scale.is_some();
    Invalid::unless(
        pertoken || call.scale.dtype != DType::Float,
        17,
        "dequantScale",
        "must be packed as UINT64 or INT64 for a FLOAT16 output without pertokenScale",
    )?;
    let narrow = n <= 65535 || call.x2.is_transposed();
    Invalid::unless(narrow, 18, "x2", "must have at most 65535 columns (n) unless it is transposed")?;
    let mut problem = Problem::new(platform, ranks, m as u64, k as u64, n as u64)?;
    problem.output = output;
    problem.pertoken = pertoken;
    problem.x3 = args.x3.is_some();
    problem.int8_comm = args.comm_quant_scale1.is_some();
    Ok(problem)
}

impl Call<'_> {
    /// Rules 2 to 6.
    fn types(&self) -> Result<OutputType, Invalid> {
        use DType::{Bf16, Float, Float16, Int8, Int32, Int64, Uint64};
        let is = |tensor: Option<TensorDesc<'_>>, dtype| tensor.is_none_or(|tensor| tensor.dtype == dtype);
        let (args, scale, out) = (self.rest, self.scale.dtype, self.output.dtype);
        Invalid::unless(self.x1.dtype == Int8, 2, "x1", "must be INT8")?;
        Invalid::unless(self.x2.dtype == Int8, 2, "x2", "must be INT8")?;
        let known = matches!(scale, Uint64 | Int64 | Bf16 | Float);
        Invalid::unless(known, 2, "dequantScale", "must be UINT64, INT64, BF16 or FLOAT")?;
        Invalid::unless(matches!(out, Float16 | Bf16), 2, "output", "must be FLOAT16 or BF16")?;
        Invalid::unless(is(args.bias, Int32), 3, "bias", "must be INT32")?;
        Invalid::unless(is(args.x3, out), 3, "x3", "must have the output's type")?;
        let paired = (scale == Bf16) == (out == Bf16);
        Invalid::unless(paired, 4, "dequantScale", "must be BF16 exactly when the output is")?;
        Invalid::unless(is(args.pertoken_scale, Float), 5, "pertokenScale", "must be FLOAT")?;
        let unpacked = args.pertoken_scale.is_none() || out == Bf16 || scale == Float;
        Invalid::unless(unpacked, 5, "dequantScale", "must be FLOAT for a FLOAT16 output with pertokenScale")?;
        if let (Some(first), Some(second)) = (args.comm_quant_scale1, args.comm_quant_scale2) {
            Invalid::unless(first.dtype == out, 6, "commQuantScale1", "must have the output's type")?;
            Invalid::unless(second.dtype == out, 6, "commQuantScale2", "must have the output's type")?;
        }
        Ok(if out == Bf16 { OutputType::Bf16 } else { OutputType::Float16 })
    }

    /// Rules 8 to 12. Returns m, k and n, none of them negative.
    fn shapes(&self) -> Result<[i64; 3], Invalid> {
        let args = self.rest;
        let (b, s, k) = match *self.x1.shape {
            [s, k] if s >= 0 && k >= 0 => (None, s, k),
            [b, s, k] if b >= 0 && s >= 0 && k >= 0 => (Some(b), s, k),
            _ => return Err(Invalid { rule: 8, argument: "x1", requirement: "must have shape (m, k) or (b, s, k)" }),
        };
        let m = s.saturating_mul(b.unwrap_or(1));
        let n = match *self.x2.shape {
            [rows, n] if rows == k && n >= 0 => n,
            _ => return Err(Invalid { rule: 9, argument: "x2", requirement: "must have shape (k, n), with x1's k" }),
        };
        let result = |shape: &[i64]| b.map_or(shape == [s, n], |b| shape == [b, s, n]);
        let per_column = |shape: &[i64]| shape == [n] || shape == [1, n];
        Invalid::unless(result(self.output.shape), 10, "output", "must have x1's shape with k replaced by n")?;
        Invalid::unless(args.bias.is_none_or(|bias| bias.shape == [n]), 11, "bias", "must have shape (n)")?;
        Invalid::unless(args.x3.is_none_or(|x3| result(x3.shape)), 11, "x3", "must have the output's shape")?;
        let scaled = self.scale.shape == [1] || per_column(self.scale.shape);
        Invalid::unless(scaled, 11, "dequantScale", "must have shape (1), (n) or (1, n)")?;
        let per_row = args.pertoken_scale.is_none_or(|scale| scale.shape == [m]);
        Invalid::unless(per_row, 11, "pertokenScale", "must have shape (m), or (b * s) for a 3-D x1")?;
        match (args.comm_quant_scale1, args.comm_quant_scale2) {
            (Some(first), Some(second)) => {
                Invalid::unless(per_column(first.shape), 12, "commQuantScale1", "must have shape (n) or (1, n)")?;
                let alike = first.shape == second.shape;
                Invalid::unless(alike, 12, "commQuantScale2", "must have the shape of commQuantScale1")?;
            }
            (first, second) => {
                Invalid::unless(second.is_none(), 12, "commQuantScale1", "must be given with commQuantScale2")?;
                Invalid::unless(first.is_none(), 12, "commQuantScale2", "must be given with commQuantScale1")?;
            }
        }
        Ok([m, k, n])
    }

    /// Rule 13, and the layouts that the vendor's kernel would silently misread.
    fn layouts(&self, platform: Platform) -> Result<(), Invalid> {
        let dense = self.x2.is_contiguous() || self.x2.is_transposed();
        Invalid::unless(dense, 13, "x2", "must be contiguous or transposed")?;
        Invalid::unless(!self.x2.nz || platform != Platform::Ascend950, 13, "x2", "must be ND on 950")?;
        Invalid::unless(self.x1.is_contiguous(), 13, "x1", "must be contiguous")?;
        let args = self.rest;
        for (name, tensor) in [
            ("x1", &args.x1),
            ("bias", &args.bias),
            ("x3", &args.x3),
            ("dequantScale", &args.dequant_scale),
            ("pertokenScale", &args.pertoken_scale),
            ("commQuantScale1", &args.comm_quant_scale1),
            ("commQuantScale2", &args.comm_quant_scale2),
            ("output", &args.output),
        ] {
            Invalid::unless(tensor.is_none_or(|tensor| !tensor.nz), 13, name, "must be ND")?;
        }
        Ok(())
    }
}
