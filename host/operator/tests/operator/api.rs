//! The two phases, on memory that the caller owns.

use std::sync::Mutex;

use hccl_sched_operator::quant::DType::{Float, Float16, Int8, Int32};
use hccl_sched_operator::quant::numerics::{narrow, widen};
use hccl_sched_operator::quant::{Arguments, Group, OutputType, TensorDesc};
use hccl_sched_operator::{Call, Error, Executor, Operand, Platform, Report, RunOptions, Settings, run};

fn case_2<'a>(ranks: u32, x1: &'a [i64], x2: &'a [i64], output: &'a [i64]) -> Arguments<'a> {
    let mut arguments = Arguments::new(Group::Ranks(ranks));
    arguments.x1 = Some(TensorDesc::new(Int8, x1));
    arguments.x2 = Some(TensorDesc::new(Int8, x2));
    arguments.dequant_scale = Some(TensorDesc::new(Float, &[1]));
    arguments.pertoken_scale = Some(TensorDesc::new(Float, &x1[..1]));
    arguments.output = Some(TensorDesc::new(Float16, output));
    arguments
}

fn executor(arguments: &Arguments<'_>) -> Executor {
    Executor::new(arguments, &Settings::new(Platform::A2)).unwrap()
}

/// Every input of rank r is `input` bytes of the value r.
fn run_on_filler(executors: &[&Executor], input: usize, options: &RunOptions<'_>) -> Result<Report, Error> {
    let mut buffers: Vec<_> = (0..executors.len()).map(|rank| (vec![rank as u8; input], vec![0; 4096])).collect();
    let calls =
        executors.iter().zip(&mut buffers).map(|(executor, (input, output))| Call::new(executor, |_| input, output));
    run(calls.collect(), options)
}

#[test]
fn the_vendors_sample_gives_8_on_every_rank() {
    let mut arguments = case_2(8, &[32, 64], &[64, 128], &[32, 128]);
    arguments.bias = Some(TensorDesc::new(Int32, &[128]));
    arguments.x3 = arguments.output;
    arguments.comm_quant_scale1 = Some(TensorDesc::new(Float16, &[128]));
    arguments.comm_quant_scale2 = arguments.comm_quant_scale1;
    let executor = executor(&arguments);
    let ones = [[1].repeat(8192), [1, 0].repeat(4096), [1, 0, 0, 0].repeat(128)];
    let input = |operand| match operand {
        Operand::X1 | Operand::X2 => &ones[0][..],
        Operand::X3 | Operand::CommQuantScale1 | Operand::CommQuantScale2 => &ones[1],
        _ => &ones[2],
    };
    let mut outputs = vec![vec![0; executor.output_bytes()]; 8];
    let calls = outputs.iter_mut().map(|output| Call::new(&executor, input, output)).collect();
    assert!(run(calls, &RunOptions::default()).unwrap().warnings.is_empty());
    assert_eq!(outputs.concat(), [8, 0].repeat(8 * 32 * 128));
}

#[test]
fn strides_are_honoured_and_the_gaps_left_alone() {
    let halves = |values: &[f32]| values.iter().flat_map(|&v| narrow(OutputType::Float16, v).to_le_bytes()).collect();
    let mut arguments = case_2(2, &[2, 1], &[1, 2], &[2, 2]);
    arguments.bias = Some(TensorDesc::new(Int32, &[2]).with_strides(&[2]));
    arguments.pertoken_scale = Some(TensorDesc::new(Float, &[2]).with_strides(&[0]));
    arguments.x3 = Some(TensorDesc::new(Float16, &[2, 2]).with_strides(&[1, 2]));
    arguments.output = Some(TensorDesc::new(Float16, &[2, 2]).with_strides(&[3, 1]));
    let executor = executor(&arguments);
    let (bias, one) = ([10i32, -1, 20].map(i32::to_le_bytes), 1f32.to_le_bytes());
    let x3: Vec<u8> = halves(&[100.0, 300.0, 200.0, 400.0]);
    let input = |operand| match operand {
        Operand::X1 | Operand::X2 => &[1, 2][..],
        Operand::Bias => bias.as_flattened(),
        Operand::X3 => &x3,
        _ => &one,
    };
    let mut outputs: [Vec<u8>; 2] = [halves(&[7.0; 5]), halves(&[7.0; 5])];
    run(outputs.iter_mut().map(|output| Call::new(&executor, input, output)).collect(), &RunOptions::default())
        .unwrap();
    for output in outputs {
        let values = output.as_chunks().0.iter().map(|bits| widen(OutputType::Float16, u16::from_le_bytes(*bits)));
        assert_eq!(values.collect::<Vec<_>>(), [222.0, 444.0, 7.0, 624.0, 848.0]);
    }
}

#[test]
fn calls_that_do_not_fit_together_are_refused() {
    let small = executor(&case_2(2, &[4, 8], &[8, 3], &[4, 3]));
    let wide = executor(&case_2(2, &[4, 8], &[8, 5], &[4, 5]));
    for (executors, input, status, message) in [
        (&[&small, &wide][..], 64, 561000, "the ranks disagree on n: rank 0 has 3, rank 1 has 5"),
        (&[&small], 64, 561000, "the communicator has 2 ranks, but 1 were given"),
        (&[], 64, 561000, "no rank was given"),
        (&[&small, &small], 31, 161002, "x1 of rank 0 has 31 bytes, but its shape and strides need 32"),
    ] {
        let error = run_on_filler(executors, input, &RunOptions::default()).unwrap_err();
        assert_eq!((error.status(), &*error.to_string()), (status, message));
    }
}

#[test]
fn unequal_communication_scales_warn() {
    let mut arguments = case_2(2, &[4, 8], &[8, 3], &[4, 3]);
    arguments.comm_quant_scale1 = Some(TensorDesc::new(Float16, &[3]));
    arguments.comm_quant_scale2 = arguments.comm_quant_scale1;
    let report = run_on_filler(&[&executor(&arguments); 2], 64, &RunOptions::default()).unwrap();
    assert!(matches!(&report.warnings[..], [warning] if warning.contains("of rank 1 differs")), "{report:?}");
}

#[test]
fn a_forced_plan_sets_the_rounds_and_the_progress() {
    let mut settings = Settings::new(Platform::A2);
    settings.plan = Some("3x2,3".parse().unwrap());
    let executor = Executor::new(&case_2(2, &[9, 2], &[2, 3], &[9, 3]), &settings).unwrap();
    let (seen, mut options) = (Mutex::new(Vec::new()), RunOptions::default());
    let note = |done, total| seen.lock().unwrap().push((done, total));
    options.progress = Some(&note);
    assert_eq!(run_on_filler(&[&executor; 2], 64, &options).unwrap().rounds, 4);
    let seen = seen.lock().unwrap();
    assert!(seen.len() == 8 && seen.is_sorted() && seen[7] == (18, 18), "{seen:?}");
}
