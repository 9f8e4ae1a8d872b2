//! The three ways to add the ranks in cases 1 and 2, and the report on case 3.

use std::num::NonZeroUsize;

use hccl_sched_operator::quant::OutputType::Float16;
use hccl_sched_operator::quant::numerics::{add, float32_sum, narrow, widen};
use hccl_sched_operator::{Platform, RunOptions, Settings, Sum};

use crate::inputs::{Case, Rng, Tensors, output, run};

/// A single rank's output is its partial result.
fn partials(inputs: &[Tensors]) -> Vec<Vec<u16>> {
    let alone = |tensors: &Tensors| {
        let mut tensors = tensors.clone();
        tensors.retain(|name, _| !name.starts_with("comm_quant"));
        output(&[tensors], &Settings::new(Platform::A2))
    };
    inputs.iter().map(alone).collect()
}

fn in_order(partials: &[Vec<u16>], order: [usize; 4]) -> Vec<u16> {
    let sum = |at: usize| order.map(|rank| partials[rank][at]).into_iter().reduce(|a, b| add(Float16, a, b)).unwrap();
    (0..partials[0].len()).map(sum).collect()
}

#[test]
fn the_float32_sum_rounds_once() {
    let case = Case { platform: Platform::Ascend950, sum: Sum::Float32, ..Case::plain(2, 4, [7, 20, 33]) };
    let (inputs, partials) = (case.inputs(), partials(&case.inputs()));
    let expected: Vec<_> = (0..7 * 33).map(|at| float32_sum(Float16, partials.iter().map(|all| all[at]))).collect();
    assert_eq!(output(&inputs, &case.settings()), expected);
    assert_ne!(in_order(&partials, [0, 1, 2, 3]), expected);
}

#[test]
fn a_seed_gives_each_row_an_order_of_the_ranks() {
    let shuffled = |seed| Case { sum: Sum::Shuffled { seed }, ..Case::plain(1, 4, [300, 8, 64]) };
    let (inputs, mut settings) = (shuffled(5).inputs(), shuffled(5).settings());
    let (partials, sums) = (partials(&inputs), output(&inputs, &settings));

    // The first two ranks commute, which leaves 12 orders that can be told apart.
    let orders = (0..256).map(|code: usize| [code & 3, code >> 2 & 3, code >> 4 & 3, code >> 6]);
    let orders = orders.filter(|order| order[0] < order[1] && (0..4).all(|rank| order.contains(&rank)));
    let candidates: Vec<_> = orders.map(|order| in_order(&partials, order)).collect();
    let mut rows_with = [0; 12];
    for row in (0..300).map(|row| row * 64..(row + 1) * 64) {
        rows_with[candidates.iter().position(|all| all[row.clone()] == sums[row.clone()]).unwrap()] += 1;
    }
    assert!(rows_with.iter().all(|&rows| rows > 10), "{rows_with:?}");
    assert_ne!(output(&inputs, &shuffled(6).settings()), sums);

    let mut rng = Rng(2);
    for threads in 1..=6 {
        let mut options = RunOptions::default();
        (settings.plan, options.threads) = (Some(rng.plan(300)), NonZeroUsize::new(threads));
        let (again, _) = run(&inputs, &settings, &options).unwrap();
        assert!(again.bytes().iter().copied().eq(sums.iter().flat_map(|bits| bits.to_le_bytes())), "{settings:?}");
    }
    settings.deterministic = true;
    assert_eq!(output(&inputs, &settings), in_order(&partials, [0, 1, 2, 3]));
}

#[test]
fn each_sum_belongs_to_its_platform() {
    for (platform, sum, message) in [
        (Platform::A2, Sum::Float32, "only 950 sums the ranks in float32"),
        (Platform::Ascend950, Sum::Shuffled { seed: 0 }, "only A2 sums the ranks in a varying order"),
    ] {
        let case = Case { platform, sum, ..Case::plain(1, 2, [1, 1, 1]) };
        assert_eq!(run(&case.inputs(), &case.settings(), &RunOptions::default()).unwrap_err().to_string(), message);
    }
}

#[test]
fn the_loss_of_case_3_is_what_a_plain_loop_finds() {
    let (m, n) = (45, 37);
    let case = Case::plain(3, 4, [m, 16, n]);
    let (inputs, mut settings, mut options) = (case.inputs(), case.settings(), RunOptions::default());
    let (partials, result) = (partials(&inputs), output(&inputs, &settings));
    let scale = |name: &str, at: usize| widen(Float16, u16::from_le_bytes(inputs[0][name].bytes.as_chunks().0[at % n]));
    let steps = |value| widen(Float16, narrow(Float16, value)).round_ties_even();
    let beyond = |steps: f32| u64::from(!(-128.0..=127.0).contains(&steps));
    let (mut saturated, mut errors) = ((0, 0), Vec::new());
    for at in 0..m * n {
        let (s1, s2) = (scale("comm_quant_scale1", at), scale("comm_quant_scale2", at));
        let values = partials.iter().map(|all| widen(Float16, all[at]));
        let quantised = values.clone().map(|value| steps(value / s1));
        saturated.0 += quantised.clone().map(beyond).sum::<u64>();
        saturated.1 += beyond(steps(quantised.map(|q| q.clamp(-128.0, 127.0)).sum::<f32>() * (s1 / s2)));
        errors.push((f64::from(widen(Float16, result[at])) - f64::from(values.sum::<f32>())).abs());
    }
    assert!(saturated.0 > 0 && saturated.1 > 0);

    options.measure_loss = true;
    let loss = run(&inputs, &settings, &options).unwrap().1.int8_loss.unwrap();
    assert_eq!((loss.saturated_partials, loss.saturated_sums), saturated);
    assert_eq!(loss.worst_error, errors.iter().copied().fold(0.0, f64::max));
    assert_eq!(loss.worst_error, errors[loss.worst_at.0 as usize * n + loss.worst_at.1 as usize]);
    let rms = (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt();
    assert!((loss.rms_error() / rms - 1.0).abs() < 1e-9);

    settings.plan = Some("5x7,2x5".parse().unwrap());
    assert_eq!(run(&inputs, &settings, &options).unwrap().1.int8_loss, Some(loss));
}
