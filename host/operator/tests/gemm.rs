//! Every GEMM path that this processor has, against three nested loops.

use hccl_sched_operator::gemm::Weights;
use hccl_sched_operator::quant::WeightLayout;
use hccl_sched_operator::{Instructions, to_nz};

fn nested_loops(a: &[u8], b: &[u8], k: usize, n: usize) -> Vec<i32> {
    let dot = |row: &[u8], j: usize| (0..k).map(|l| i32::from(row[l] as i8) * i32::from(b[l * n + j] as i8)).sum();
    a.chunks(k).flat_map(|row| (0..n).map(move |j| dot(row, j))).collect()
}

fn check(a: &[u8], b: &[u8], k: usize, n: usize) {
    let expected = nested_loops(a, b, k, n);
    for (transposed, nz) in [(false, false), (true, false), (false, true), (true, true)] {
        let (rows, columns) = if transposed { (n, k) } else { (k, n) };
        let mut stored: Vec<u8> =
            (0..k * n).map(|at| if transposed { b[at % k * n + at / k] } else { b[at] }).collect();
        if nz {
            stored = to_nz(rows as u64, columns as u64, &stored).unwrap();
        }
        for instructions in Instructions::available() {
            let layout = WeightLayout::new(k as u64, n as u64, transposed, nz);
            let mut product = vec![i32::MIN; expected.len()];
            Weights::pack(instructions, layout, &stored).unwrap().multiply(a, &mut product);
            assert!(product == expected, "{instructions}, {} rows, {layout:?}", a.len() / k);
        }
    }
}

#[test]
fn the_extremes_at_the_greatest_depth() {
    const K: usize = 65535;
    let [low, high] = [-128i8, 127].map(|value| value as u8);
    let alternating = (0..K).map(|l| if l % 2 == 0 { low } else { high });
    let a: Vec<u8> = [low; K].into_iter().chain([high; K]).chain(alternating).collect();
    let b: Vec<u8> = (0..K).flat_map(|l| [low, high, a[2 * K + l]]).collect();
    assert_eq!(nested_loops(&a, &b, K, 3)[..2], [128 * 128 * 65535, -128 * 127 * 65535]);
    check(&a, &b, K, 3);
}

#[test]
fn shapes_around_every_block_size() {
    let mut rng = fastrand::Rng::with_seed(7);
    let fixed = [(1, 1, 1), (8, 4, 32), (257, 5, 129), (9, 1027, 33), (3, 64, 300), (260, 16500, 1)];
    let random: Vec<_> = (0..30).map(|_| (rng.usize(1..20), rng.usize(1..140), rng.usize(1..140))).collect();
    for (m, k, n) in fixed.into_iter().chain(random) {
        let (mut a, mut b) = (vec![0; m * k], vec![0; k * n]);
        rng.fill(&mut a);
        rng.fill(&mut b);
        check(&a, &b, k, n);
    }
}

#[test]
fn short_weights_are_refused() {
    let error = Weights::pack(Instructions::default(), WeightLayout::new(2, 2, false, true), &[0; 4]).unwrap_err();
    assert_eq!(error.to_string(), "x2 has 4 bytes, which are no 2 x 2 matrix");
}
