//! Bit-identity with the NumPy oracle, whose outputs are recorded in `oracle.sha256`.
//!
//! `tests/oracle/sweep.py` makes and checks that record: it sets `HCCL_SCHED_SWEEP_INPUTS` to have the inputs kept.

use std::env;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use hccl_sched_operator::quant::WeightLayout;
use hccl_sched_operator::{Instructions, Job, Platform, RunOptions, Settings, Sum, to_nz};
use safetensors::Dtype;
use sha2::{Digest, Sha256};

use crate::inputs::{Case, Rng, Tensors, save};

const CASES: u64 = 252;

fn name(case: &Case) -> String {
    let Case { seed, ranks, m, k, n, .. } = *case;
    let sum = if case.sum == Sum::Float32 { "-f32sum" } else { "" };
    format!("{seed:03}-case{}-{}-{ranks}ranks-{m}x{k}x{n}{sum}", case.case, case.ty.dtype())
}

#[track_caller]
fn assert_as_recorded(case: &Case, folder: &Path, settings: &Settings, options: &RunOptions<'_>) {
    let (output, _) = Job::read(folder, settings, None).unwrap().run(options).unwrap();
    assert_eq!(
        Some(&*format!("{:x}  {}", Sha256::digest(output.bytes()), name(case))),
        include_str!("oracle.sha256").lines().nth(case.seed as usize),
        "{settings:?} with {} on {:?} threads",
        options.instructions,
        options.threads
    );
}

#[test]
fn outputs_are_the_oracles() {
    let temporary = tempfile::tempdir().unwrap();
    let root = env::var_os("HCCL_SCHED_SWEEP_INPUTS").map_or(temporary.path().to_owned(), PathBuf::from);
    let cases: Vec<_> = (0..CASES).map(Case::new).collect();
    cases.iter().for_each(|case| save(&root.join(name(case)), &case.inputs(), &[]));
    for case in &cases {
        assert_as_recorded(case, &root.join(name(case)), &case.settings(), &RunOptions::default());
    }
}

/// Stores the same x2 in another way, and a packed scale as PyTorch must.
fn store_otherwise(tensors: &mut Tensors, transposed: bool, nz: bool) {
    let mut x2 = tensors.remove("x2").unwrap();
    let [k, n] = x2.shape[..] else { unreachable!() };
    if transposed {
        (x2.shape, x2.bytes) = (vec![n, k], (0..k * n).map(|at| x2.bytes[at % k * n + at / k]).collect());
    }
    if nz {
        x2.bytes = to_nz(x2.shape[0] as u64, x2.shape[1] as u64, &x2.bytes).unwrap();
        x2.shape = WeightLayout::new(k as u64, n as u64, transposed, nz).nz_shape().map(|size| size as usize).into();
    }
    tensors.insert(if transposed { "x2_transposed" } else { "x2" }, x2);
    if let Some(packed) = tensors.get_mut("dequant_scale").filter(|scale| scale.dtype == Dtype::U64) {
        packed.dtype = Dtype::I64;
    }
}

#[test]
fn no_plan_thread_count_instruction_set_layout_or_window_changes_a_bit() {
    let mut rng = Rng(1);
    for case in (0..CASES).map(Case::new) {
        let (folder, mut inputs) = (tempfile::tempdir().unwrap(), case.inputs());
        for tensors in &mut inputs {
            store_otherwise(tensors, rng.pick(&[false, true]), rng.pick(&[false, case.platform == Platform::A2]));
        }
        save(folder.path(), &inputs, &[("n", case.n.to_string())]);
        for instructions in Instructions::available() {
            let (mut settings, mut options) = (case.settings(), RunOptions::default());
            settings.plan = Some(rng.plan(case.m));
            settings.deterministic = rng.pick(&[false, true]);
            settings.window_bytes = rng.pick(&[None, Some(1)]);
            options.threads = NonZeroUsize::new(rng.pick(&[1, 2, 5]));
            options.instructions = instructions;
            assert_as_recorded(&case, folder.path(), &settings, &options);
        }
    }
}
