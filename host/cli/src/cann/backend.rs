//! `--backend cann`: the operator on the devices of a CANN installation.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hccl_sched_operator::quant::{DType, TensorDesc};
use hccl_sched_operator::{Comparison, Job, Operand, Output, Platform};
use hccl_sched_shim::{Cann, DataType, Error, Installation, QuantMatmulAllReduce, Rank, Tensor, WeightLayout};

use crate::output;

const DEFAULT_TIMEOUT_SECONDS: u32 = 60;

/// The options of a run on devices.
#[derive(clap::Args)]
#[group(id = "on_devices")]
pub(crate) struct DeviceArgs {
    /// The device of each rank, as in 4,5,6,7 [default: 0, 1 and so on]
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    pub(crate) devices: Vec<u32>,
    /// How long a rank waits for its device or for the other ranks [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    pub(crate) timeout: Option<u32>,
}

/// A loaded installation.
pub(crate) struct Backend {
    pub(super) cann: Cann,
    installation: Installation,
    chip: Option<String>,
}

/// What the devices computed.
pub(crate) struct Computed {
    /// Rank 0's.
    pub(crate) output: Output,
    /// How the first rank whose output is not rank 0's differs. After an AllReduce there should be none.
    pub(crate) dissent: Option<String>,
}

impl Backend {
    pub(crate) fn open() -> Result<Self> {
        let installation = Installation::find()?;
        let cann = Cann::load(&installation)
            .with_context(|| format!("cannot use the CANN installation in {}", installation.home().display()))?;
        Ok(Self { chip: cann.chip(), cann, installation })
    }

    /// The platform whose model stands for these devices, if their name tells.
    pub(crate) fn platform(&self) -> Option<Platform> {
        let is = |prefix| self.chip.as_ref().is_some_and(|chip| chip.starts_with(prefix));
        let known = [("Ascend910B", Platform::A2), ("Ascend950", Platform::Ascend950)];
        known.into_iter().find_map(|(prefix, platform)| is(prefix).then_some(platform))
    }

    /// Never lets the model's library pass for hardware.
    pub(crate) fn describe(&self) -> String {
        let chip = self.chip.as_deref().unwrap_or("an unnamed chip");
        let model = if self.installation.is_model() { " (simulated by the model's library; no NPU)" } else { "" };
        format!("{chip}{model}")
    }

    pub(crate) fn run(&self, job: &Job, args: &DeviceArgs) -> Result<Computed> {
        let ranks = job.schedule().problem().ranks();
        let devices: Vec<u32> = if args.devices.is_empty() { (0..ranks).collect() } else { args.devices.clone() };
        ensure!(devices.len() == ranks as usize, "--devices lists {}, but there are {ranks} ranks", devices.len());
        let timeout = Duration::from_secs(args.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into());
        let _spinner = output::progress("running on the devices", None);
        let outputs = self.cann.run(&devices, timeout, |rank| run_rank(job, rank))?;

        let desc = job.output_desc();
        let first = &outputs[0];
        let output = Output::new(desc.dtype, desc.shape, first)?;
        let mut dissent = None;
        if let Some(rank) = outputs.iter().position(|other| other != first) {
            let comparison = Comparison::new(&output, &Output::new(desc.dtype, desc.shape, &outputs[rank])?)?;
            dissent = Some(format!("rank {rank} against rank 0: {comparison}"));
        }
        Ok(Computed { output, dissent })
    }
}

fn run_rank(job: &Job, rank: &Rank<'_>) -> Result<Vec<u8>, Error> {
    let inputs = &job.ranks()[rank.id()];
    let optional = |operand| inputs.tensor(operand).map(|(desc, data)| upload(rank, operand, &desc, data)).transpose();
    let required = |operand| optional(operand).map(|tensor| tensor.expect("the job has been validated"));
    let (x1, x2, scale) = (required(Operand::X1)?, required(Operand::X2)?, required(Operand::DequantScale)?);
    let (bias, x3, pertoken) = (optional(Operand::Bias)?, optional(Operand::X3)?, optional(Operand::PertokenScale)?);
    let (step1, step2) = (optional(Operand::CommQuantScale1)?, optional(Operand::CommQuantScale2)?);
    let desc = job.output_desc();
    let output = rank.output(data_type(desc.dtype), &shape(&desc))?;

    let mut operator = QuantMatmulAllReduce::new(&x1, &x2, &scale);
    operator.bias = bias.as_ref();
    operator.x3 = x3.as_ref();
    operator.pertoken_scale = pertoken.as_ref();
    operator.comm_quant_scale1 = step1.as_ref();
    operator.comm_quant_scale2 = step2.as_ref();
    operator.launch(rank, &output)?;
    output.read()
}

fn upload<'a>(rank: &'a Rank<'_>, operand: Operand, desc: &TensorDesc<'_>, data: &[u8]) -> Result<Tensor<'a>, Error> {
    let shape = shape(desc);
    let (Operand::X2, &[k, n]) = (operand, &shape[..]) else {
        return rank.tensor(data_type(desc.dtype), &shape, data);
    };
    let layout = match (desc.is_transposed(), desc.nz) {
        (false, false) => WeightLayout::RowMajor,
        (true, false) => WeightLayout::Transposed,
        (false, true) => WeightLayout::Nz,
        (true, true) => WeightLayout::TransposedNz,
    };
    rank.weights([k, n], layout, data)
}

fn shape(desc: &TensorDesc<'_>) -> Vec<usize> {
    desc.shape.iter().map(|&length| length as usize).collect()
}

fn data_type(dtype: DType) -> DataType {
    match dtype {
        DType::Int8 => DataType::I8,
        DType::Int32 => DataType::I32,
        DType::Int64 => DataType::I64,
        DType::Uint64 => DataType::U64,
        DType::Float16 => DataType::F16,
        DType::Bf16 => DataType::Bf16,
        DType::Float => DataType::F32,
        _ => unreachable!("validation admits no other type"),
    }
}
