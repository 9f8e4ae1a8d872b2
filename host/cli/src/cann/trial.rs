//! `doctor --run`: each case of the operator on the devices and on the model, from seeded inputs.
//!
//! The inputs leave a device no freedom. Two ranks add alike in either order, and the communication scales are powers
//! of two, by which even an inexact divider should divide exactly. So every bit must agree.

use std::path::Path;

use anyhow::{Context, Result};
use fastrand::Rng;
use hccl_sched_operator::quant::OutputType;
use hccl_sched_operator::quant::numerics::{narrow, pack_scale};
use hccl_sched_operator::{Comparison, Job, Platform, RunOptions, Settings};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use super::backend::{Backend, DeviceArgs};
use crate::output;

const M: usize = 300;
const K: usize = 512;
const N: usize = 384;
const CASES: [(u8, OutputType); 4] =
    [(1, OutputType::Float16), (2, OutputType::Float16), (2, OutputType::Bf16), (3, OutputType::Float16)];

/// Prints a line for each case, and returns whether all agree.
pub(super) fn run(backend: &Backend, args: &DeviceArgs) -> Result<bool> {
    let ranks = match args.devices.len() {
        0 => backend.cann.device_count()?.clamp(1, 2),
        listed => listed as u32,
    };
    // No value depends on the platform, and 950 takes every number of ranks that A2 does.
    let settings = Settings::new(Platform::Ascend950);
    output::print(format!(
        "aclnnQuantMatmulAllReduceV3 against the model; ranks: {ranks}, m = {M}, k = {K}, n = {N}\n"
    ))?;
    let mut all_agree = true;
    for (case, ty) in CASES {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        for rank in 0..ranks {
            write_rank(&folder.path().join(format!("rank{rank}.safetensors")), case, ty, rank)?;
        }
        let job = Job::read(folder.path(), &settings, Some(ranks))?;
        let name = format!("case {case}, {}", ty.dtype());
        let computed = backend.run(&job, args).with_context(|| name.clone())?;
        let comparison = Comparison::new(&job.run(&RunOptions::default())?.0, &computed.output)?;
        all_agree &= comparison.differing == 0 && computed.dissent.is_none();
        output::print(format!("  {name}: {comparison}{}", computed.dissent.unwrap_or_default()))?;
    }
    Ok(all_agree)
}

fn draw<const BYTES: usize>(count: usize, element: impl FnMut() -> [u8; BYTES]) -> Vec<u8> {
    std::iter::repeat_with(element).take(count).flatten().collect()
}

/// The partial results come to about ±13, well within what the steps of case 3 cover.
fn write_rank(path: &Path, case: u8, ty: OutputType, rank: u32) -> Result<()> {
    let mut rng = Rng::with_seed(u64::from(case) << 32 | u64::from(rank));
    let (float, dtype) =
        (|value| narrow(ty, value).to_le_bytes(), if ty == OutputType::Bf16 { Dtype::BF16 } else { Dtype::F16 });
    let mut tensors = vec![
        ("x1", Dtype::I8, vec![M, K], draw(M * K, || rng.i8(..).to_le_bytes())),
        ("x2", Dtype::I8, vec![K, N], draw(K * N, || rng.i8(..).to_le_bytes())),
        ("bias", Dtype::I32, vec![N], draw(N, || rng.i32(-50_000..50_000).to_le_bytes())),
        ("x3", dtype, vec![M, N], draw(M * N, || float(rng.f32() - 0.5))),
    ];
    let mut scale = || (1.0 + rng.f32()) / 16384.0;
    tensors.push(match (case, ty) {
        (_, OutputType::Bf16) => ("dequant_scale", dtype, vec![N], draw(N, || float(scale()))),
        (1, _) => ("dequant_scale", Dtype::U64, vec![N], draw(N, || pack_scale(scale()).to_le_bytes())),
        _ => ("dequant_scale", Dtype::F32, vec![N], draw(N, || scale().to_le_bytes())),
    });
    if case > 1 {
        tensors.push(("pertoken_scale", Dtype::F32, vec![M], draw(M, || (0.5 + rng.f32()).to_le_bytes())));
    }
    if case == 3 {
        tensors.push(("comm_quant_scale1", dtype, vec![N], draw(N, || float(0.5))));
        tensors.push(("comm_quant_scale2", dtype, vec![N], draw(N, || float(1.0))));
    }
    let views =
        tensors.iter().map(|(name, dtype, shape, data)| Ok((*name, TensorView::new(*dtype, shape.clone(), data)?)));
    output::write_bytes(path, safetensors::serialize(views.collect::<Result<Vec<_>>>()?, None)?)
}
