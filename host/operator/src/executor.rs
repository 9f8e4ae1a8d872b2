//! The first phase: one rank's call, validated and planned, before any data is seen.

use std::env;

use crate::quant::{Arguments, CostModel, DType, Plan, Schedule, TensorDesc, WeightLayout, validate};
use crate::view::View;
use crate::{Error, Platform};

/// An input tensor of the operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operand {
    /// The activations.
    X1,
    /// The weights.
    X2,
    /// Added to the int32 product.
    Bias,
    /// Added to the dequantised product.
    X3,
    /// The scale of the whole product, or of each column.
    DequantScale,
    /// The scale of each row.
    PertokenScale,
    /// The step of each column in the int8 AlltoAll.
    CommQuantScale1,
    /// The step of each column in the int8 AllGather.
    CommQuantScale2,
}

impl Operand {
    /// All inputs, in the order of the C prototype.
    pub const ALL: [Self; 8] = [
        Self::X1,
        Self::X2,
        Self::Bias,
        Self::X3,
        Self::DequantScale,
        Self::PertokenScale,
        Self::CommQuantScale1,
        Self::CommQuantScale2,
    ];

    /// The name in the C prototype, without "Optional".
    pub const fn argument(self) -> &'static str {
        ["x1", "x2", "bias", "x3", "dequantScale", "pertokenScale", "commQuantScale1", "commQuantScale2"][self as usize]
    }

    pub(crate) fn slot<'s, 'a>(self, arguments: &'s mut Arguments<'a>) -> &'s mut Option<TensorDesc<'a>> {
        match self {
            Self::X1 => &mut arguments.x1,
            Self::X2 => &mut arguments.x2,
            Self::Bias => &mut arguments.bias,
            Self::X3 => &mut arguments.x3,
            Self::DequantScale => &mut arguments.dequant_scale,
            Self::PertokenScale => &mut arguments.pertoken_scale,
            Self::CommQuantScale1 => &mut arguments.comm_quant_scale1,
            Self::CommQuantScale2 => &mut arguments.comm_quant_scale2,
        }
    }
}

/// How cases 1 and 2 add the ranks' partial results. Case 3 adds integers, where order does not matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sum {
    /// In rank order, rounding to the output type after each addition.
    #[default]
    RankOrder,
    /// In rank order and in float32, rounding once. Only on 950, which does this with 4 or 8 ranks.
    Float32,
    /// Like `RankOrder`, but each row takes the ranks in an order drawn from the seed. Only on A2, whose order varies
    /// from run to run. [`Settings::deterministic`] turns it off.
    Shuffled {
        /// The same seed gives the same orders.
        seed: u64,
    },
}

/// What a device takes from its hardware and environment, and not from the call.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The chip.
    pub platform: Platform,
    /// A plan to use in place of the search's. It changes no value.
    pub plan: Option<Plan>,
    /// The order and precision of the sum.
    pub sum: Sum,
    /// `HCCL_DETERMINISTIC`.
    pub deterministic: bool,
    /// `HCCL_BUFFSIZE`, in bytes, where it is not the default.
    pub window_bytes: Option<u64>,
}

impl Settings {
    /// The defaults on `platform`.
    pub const fn new(platform: Platform) -> Self {
        Self { platform, plan: None, sum: Sum::RankOrder, deterministic: false, window_bytes: None }
    }

    /// Applies `HCCL_DETERMINISTIC` and `HCCL_BUFFSIZE`, where they are set and not empty.
    ///
    /// # Errors
    /// One has a value that HCCL does not take.
    pub fn with_environment(mut self) -> Result<Self, Error> {
        let read = |name| {
            let value = env::var_os(name).map(|value| value.to_string_lossy().trim().to_ascii_lowercase());
            value.filter(|value| !value.is_empty())
        };
        if let Some(value) = read("HCCL_DETERMINISTIC") {
            self.deterministic = match value.as_str() {
                "true" | "strict" => true,
                "false" => false,
                _ => return Err(Error::Setting(format!("HCCL_DETERMINISTIC is {value:?}, not true, false or strict"))),
            };
        }
        if let Some(value) = read("HCCL_BUFFSIZE") {
            let Ok(mebibytes @ 1..) = value.parse::<u32>() else {
                return Err(Error::Setting(format!("HCCL_BUFFSIZE is {value:?}, not a positive number of MiB")));
            };
            self.window_bytes = Some(u64::from(mebibytes) << 20);
        }
        Ok(self)
    }

    fn effective_sum(&self) -> Result<Sum, Error> {
        match self.sum {
            Sum::Float32 if self.platform != Platform::Ascend950 => {
                Err(Error::Setting("only 950 sums the ranks in float32".into()))
            }
            Sum::Shuffled { .. } if self.platform != Platform::A2 => {
                Err(Error::Setting("only A2 sums the ranks in a varying order".into()))
            }
            Sum::Shuffled { .. } if self.deterministic => Ok(Sum::RankOrder),
            sum => Ok(sum),
        }
    }
}

/// One rank's validated and planned call: the counterpart of `aclOpExecutor`.
#[derive(Clone, Debug)]
pub struct Executor {
    pub(crate) schedule: Schedule,
    pub(crate) sum: Sum,
    pub(crate) weights: WeightLayout,
    pub(crate) inputs: [Option<View>; 8],
    pub(crate) output: View,
}

impl Executor {
    /// `aclnnQuantMatmulAllReduceV3GetWorkspaceSize`.
    ///
    /// # Errors
    /// A rule is broken, a stride cannot be followed, or a setting does not fit the platform or the problem.
    pub fn new(arguments: &Arguments<'_>, settings: &Settings) -> Result<Self, Error> {
        let mut problem = validate(settings.platform, arguments)?;
        let (Some(x2), Some(output)) = (arguments.x2, arguments.output) else {
            unreachable!("rule 1 requires x2 and the output");
        };
        let sum = settings.effective_sum()?;
        problem.float32_sum = sum == Sum::Float32;
        problem.deterministic = settings.deterministic;
        problem.window_bytes = settings.window_bytes.unwrap_or(problem.window_bytes);
        let plan = settings.plan.unwrap_or_else(|| CostModel::new(&problem).search());

        let weights = WeightLayout::new(problem.k().into(), problem.n(), x2.is_transposed(), x2.nz);
        let mut inputs = [const { None }; 8];
        for (operand, view) in Operand::ALL.into_iter().zip(&mut inputs) {
            *view = match (operand, *operand.slot(&mut arguments.clone())) {
                (Operand::X2, _) => Some(View::dense(DType::Int8, weights.bytes() as usize)),
                (_, desc) => desc.map(|desc| View::new(operand.argument(), &desc)).transpose()?,
            };
        }
        Ok(Self {
            schedule: Schedule::new(&problem, plan)?,
            sum,
            weights,
            inputs,
            output: View::new("output", &output)?,
        })
    }

    /// The problem, its plan and their steps.
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// The workspace that a device would ask for. [`run`](crate::run) brings its own, and needs less.
    pub fn workspace_bytes(&self) -> u64 {
        self.schedule.device_workspace_bytes()
    }

    /// The bytes that an input spans from its first element on, unless it is absent.
    pub fn input_bytes(&self, operand: Operand) -> Option<usize> {
        self.inputs[operand as usize].as_ref().map(|view| view.extent)
    }

    /// The bytes that the output spans from its first element on.
    pub fn output_bytes(&self) -> usize {
        self.output.extent
    }
}
