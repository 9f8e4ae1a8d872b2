//! `hccl-sched quant-matmul-all-reduce`: the operator's output for a folder of inputs.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use hccl_sched_operator::quant::Plan;
use hccl_sched_operator::{Comparison, Instructions, Job, Output, Platform, RunOptions, Settings, Sum};

use super::describe_tiles;
use crate::cann::backend::{Backend, DeviceArgs};
use crate::output::{self, counted};

/// Compute aclnnQuantMatmulAllReduceV3 for all ranks, bit for bit, without an NPU
#[derive(clap::Args)]
#[command(after_help = "\
Each DIR/rank<i>.safetensors holds x1, x2 (or x2_transposed) and dequant_scale, and may hold bias,
x3, pertoken_scale, and comm_quant_scale1 with comm_quant_scale2.

Examples:
  hccl-sched quant-matmul-all-reduce inputs --output golden.safetensors
  hccl-sched quant-matmul-all-reduce inputs --platform a2 --compare device.safetensors --ulps 2
  hccl-sched quant-matmul-all-reduce inputs --backend cann --compare-model

Exit status: 0 done, 1 a comparison found differences, 2 bad usage or input, or CANN failed.")]
#[command(group = clap::ArgGroup::new("comparison").args(["compare", "compare_model"]).multiple(true))]
pub(crate) struct Args {
    /// The folder with rank0.safetensors, rank1.safetensors and so on
    dir: PathBuf,
    /// Write the tensor `output` to this safetensors file
    #[arg(short, long, value_name = "FILE", required_unless_present = "comparison")]
    output: Option<PathBuf>,
    /// The chip: a2 or 950 [default: 950, or with --backend cann that of the devices]
    #[arg(long)]
    platform: Option<Platform>,
    /// Require this many ranks, so that missing last files are noticed [default: as many as there are files]
    #[arg(long, value_name = "N")]
    ranks: Option<u32>,
    /// Report how a device's output, in this safetensors file, differs from the result
    #[arg(long, value_name = "FILE")]
    compare: Option<PathBuf>,
    /// Exit with 0 if no difference is larger than this [default: all bits must agree]
    #[arg(long, value_name = "N", requires = "comparison")]
    ulps: Option<u16>,
    /// How cases 1 and 2 add the ranks
    #[arg(long, value_enum, default_value_t)]
    sum: SumArg,
    /// Add the ranks in an order drawn from this seed, as A2 may; HCCL_DETERMINISTIC=true turns it off
    #[arg(long, value_name = "N", conflicts_with = "sum")]
    seed: Option<u64>,
    /// Force the tiles, as in 512,4x896; no value changes
    #[arg(long, value_name = "TILES")]
    plan: Option<Plan>,
    /// Host threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Vector instructions: avx512-vnni, avx2, neon-dot or portable [default: the fastest here]
    #[arg(long, value_name = "SET")]
    instructions: Option<Instructions>,
    /// What computes the result
    #[arg(long, value_enum, default_value_t, help_heading = "On devices")]
    backend: BackendArg,
    /// Also run the model, and report how the devices' result differs from it
    #[arg(long, help_heading = "On devices")]
    compare_model: bool,
    #[command(flatten, next_help_heading = "On devices")]
    devices: DeviceArgs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum BackendArg {
    /// The model, on this CPU
    #[default]
    Model,
    /// The devices of the CANN installation in ASCEND_HOME_PATH
    Cann,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(super) enum SumArg {
    /// In rank order, rounding to the output's type after each addition
    #[default]
    RankOrder,
    /// In float32, rounding once, as 950 does with 4 or 8 ranks
    F32,
}

impl Args {
    /// Refuses the options that the chosen backend would ignore.
    fn open_backend(&self) -> Result<Option<Backend>> {
        if self.backend == BackendArg::Model {
            let for_devices = self.compare_model || !self.devices.devices.is_empty() || self.devices.timeout.is_some();
            ensure!(!for_devices, "--compare-model, --devices and --timeout need --backend cann");
            return Ok(None);
        }
        let for_model = self.plan.is_some() || self.seed.is_some() || self.sum != SumArg::default();
        ensure!(self.compare_model || !for_model, "--plan, --seed and --sum steer the model only; add --compare-model");
        Backend::open().map(Some).context("--backend cann")
    }

    fn settings(&self, backend: Option<&Backend>) -> Result<Settings> {
        let platform = self.platform.or_else(|| backend?.platform()).unwrap_or(Platform::Ascend950);
        let mut settings = Settings::new(platform).with_environment()?;
        settings.plan = self.plan;
        settings.sum = match (self.seed, self.sum) {
            (Some(seed), _) => Sum::Shuffled { seed },
            (None, SumArg::RankOrder) => Sum::RankOrder,
            (None, SumArg::F32) => Sum::Float32,
        };
        Ok(settings)
    }

    fn accepts(&self, comparison: &Comparison) -> bool {
        self.ulps.map_or(comparison.differing == 0, |ulps| comparison.worst_ulps <= ulps.into())
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let backend = args.open_backend()?;
    let job = Job::read(&args.dir, &args.settings(backend.as_ref())?, args.ranks)?;
    let device = args.compare.as_deref().map(|path| read_device_output(path, &job)).transpose()?;
    if let Some(path) = &args.output {
        check_destination(path, job.paths().chain(args.compare.as_deref()))?;
    }

    let (result, mut text, mut agrees) = match &backend {
        Some(backend) => on_devices(backend, &job, &args)?,
        None => on_model(&job, &args).map(|(result, text)| (result, text, true))?,
    };
    if let Some(path) = &args.output {
        output::write_file(path, |file| Ok(result.write_to(file)?))?;
        text += &format!("wrote {}: {} {:?}\n", path.display(), result.dtype(), result.shape());
    }
    if let (Some(path), Some(device)) = (&args.compare, device) {
        let comparison = Comparison::new(&result, &device)?;
        text += &format!("{}: {comparison}", path.display());
        agrees &= args.accepts(&comparison);
    }
    output::print(text)?;
    Ok(ExitCode::from(u8::from(!agrees)))
}

/// The result, and what there is to say about it.
fn on_model(job: &Job, args: &Args) -> Result<(Output, String)> {
    let (problem, plan) = (job.schedule().problem(), job.schedule().plan());
    let bar = output::progress("rows", Some(u64::from(problem.m()) * u64::from(problem.ranks())));
    let advance = |done, _| bar.set_position(done);
    let mut options = RunOptions::default();
    options.threads = args.threads;
    options.instructions = args.instructions.unwrap_or_default();
    options.progress = Some(&advance);
    options.measure_loss = true;
    let (result, report) = job.run(&options)?;
    let (m, k, n, ranks) = (problem.m(), problem.k(), problem.n(), counted(problem.ranks(), "rank"));
    let (case, platform, tiles) = (problem.case(), problem.platform(), describe_tiles(plan));
    let loss = report.int8_loss.map(|loss| loss.to_string()).unwrap_or_default();
    Ok((result, format!("case {case} on the model of {platform}, {ranks}, m = {m}, k = {k}, n = {n}, {tiles}\n{loss}")))
}

/// Rank 0's result, what there is to say about it, and whether the other ranks and the model agree.
fn on_devices(backend: &Backend, job: &Job, args: &Args) -> Result<(Output, String, bool)> {
    let computed = backend.run(job, &args.devices)?;
    let problem = job.schedule().problem();
    let (m, k, n, ranks) = (problem.m(), problem.k(), problem.n(), counted(problem.ranks(), "rank"));
    let (case, devices) = (problem.case(), backend.describe());
    let mut text = format!("case {case} through CANN on {devices}, {ranks}, m = {m}, k = {k}, n = {n}\n");
    let mut agrees = computed.dissent.is_none();
    text += &computed.dissent.unwrap_or_default();
    if args.compare_model {
        let (expected, description) = on_model(job, args)?;
        let comparison = Comparison::new(&expected, &computed.output)?;
        text += &format!("{description}the devices against the model: {comparison}");
        agrees &= args.accepts(&comparison);
    }
    Ok((computed.output, text, agrees))
}

/// Read first, so that a wrong file costs no run.
fn read_device_output(path: &Path, job: &Job) -> Result<Output> {
    let (device, wanted) = (Output::read(path)?, job.output_desc());
    let (dtype, shape) = (device.dtype(), device.shape());
    ensure!(
        (dtype, shape) == (wanted.dtype, wanted.shape),
        "{}: tensor `output` is {dtype} {shape:?}, but these inputs give {} {:?}",
        path.display(),
        wanted.dtype,
        wanted.shape
    );
    Ok(device)
}

/// Refuses, before the run, a path that cannot take the result or whose loss would hurt.
fn check_destination<'a>(path: &Path, mut inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
    let cannot = || format!("cannot write {}", path.display());
    match fs::canonicalize(path) {
        Ok(real) if real.is_dir() => bail!("{}: it is a folder", cannot()),
        Ok(real) if inputs.any(|input| fs::canonicalize(input).is_ok_and(|input| input == real)) => {
            bail!("{}: it is one of the inputs", cannot())
        }
        Ok(_) => Ok(()),
        Err(_) => fs::metadata(path.with_file_name(".")).map(drop).with_context(cannot),
    }
}
