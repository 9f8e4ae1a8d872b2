//! CANN's own `aclnnQuantMatmulAllReduceV3`.
#![allow(unsafe_code)]

use crate::installation::Source;
use crate::{Error, Operator, Rank, Tensor};

const NAME: &str = "aclnnQuantMatmulAllReduceV3";
const COMM_TURN: i64 = 0;
const STREAM_MODE: i64 = 1;

pub(crate) const SOURCE: Source = Source {
    libraries: &["libopapi_transformer.so", "libopapi.so"],
    functions: &["aclnnQuantMatmulAllReduceV3GetWorkspaceSize", NAME],
};

/// One rank's inputs to `aclnnQuantMatmulAllReduceV3`. CANN validates them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct QuantMatmulAllReduce<'a> {
    /// The activations: int8, (m, k) or (b, s, k).
    pub x1: &'a Tensor<'a>,
    /// The weights: int8, (k, n).
    pub x2: &'a Tensor<'a>,
    /// The scale of the product: (1), (n) or (1, n).
    pub dequant_scale: &'a Tensor<'a>,
    /// Added before scaling: int32, (n).
    pub bias: Option<&'a Tensor<'a>>,
    /// Added after scaling: the output's type and shape.
    pub x3: Option<&'a Tensor<'a>>,
    /// The scale of each row: float32, (m).
    pub pertoken_scale: Option<&'a Tensor<'a>>,
    /// The step with which each rank's result travels as int8.
    pub comm_quant_scale1: Option<&'a Tensor<'a>>,
    /// The step with which the sum travels as int8.
    pub comm_quant_scale2: Option<&'a Tensor<'a>>,
}

impl<'a> QuantMatmulAllReduce<'a> {
    /// The required inputs, with none of the optional ones.
    pub fn new(x1: &'a Tensor<'a>, x2: &'a Tensor<'a>, dequant_scale: &'a Tensor<'a>) -> Self {
        Self {
            x1,
            x2,
            dequant_scale,
            bias: None,
            x3: None,
            pertoken_scale: None,
            comm_quant_scale1: None,
            comm_quant_scale2: None,
        }
    }

    /// Runs the operator, as [`Rank::launch`] does, and leaves the sum over all ranks in `output`.
    pub fn launch(&self, rank: &Rank<'_>, output: &Tensor<'_>) -> Result<(), Error> {
        let installation = &rank.cann().installation;
        installation.load_operator_dependencies();
        let operator = Operator::find(NAME, &installation.paths(SOURCE.libraries))?;
        let arguments = (
            self.x1,
            self.x2,
            self.bias,
            self.x3,
            self.dequant_scale,
            self.pertoken_scale,
            self.comm_quant_scale1,
            self.comm_quant_scale2,
            rank.group(),
            c"sum",
            COMM_TURN,
            STREAM_MODE,
            output,
        );
        // SAFETY: these are the parameters in CANN's header.
        unsafe { rank.launch(&operator, arguments) }
    }
}
