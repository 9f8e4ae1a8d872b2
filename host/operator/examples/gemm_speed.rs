//! Times the int8 product alone: `gemm_speed M K N THREADS [INSTRUCTIONS]` prints the best seconds of five.
//!
//! The weights are packed beforehand. Packing the rows is timed, and so is writing the int32 product.

use std::error::Error;
use std::time::Instant;

use hccl_sched_operator::Instructions;
use hccl_sched_operator::gemm::Weights;
use hccl_sched_operator::quant::WeightLayout;
use hccl_sched_operator::quant::numerics::accumulate;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let numbers: Vec<usize> = arguments.iter().take(4).map(|text| text.parse()).collect::<Result<_, _>>()?;
    let [m, k, n, threads] = numbers[..] else {
        return Err("usage: gemm_speed M K N THREADS [INSTRUCTIONS]".into());
    };
    let instructions = arguments.get(4).map_or(Ok(Instructions::default()), |name| name.parse())?;
    rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?;

    let mut rng = fastrand::Rng::with_seed(0);
    let (mut rows, mut matrix, mut product) = (vec![0; m * k], vec![0; k * n], vec![0; m * n]);
    rng.fill(&mut rows);
    rng.fill(&mut matrix);
    let weights = Weights::pack(instructions, WeightLayout::new(k as u64, n as u64, false, false), &matrix)?;
    weights.multiply(&rows, &mut product);
    for (column, &sum) in product.iter().take(n).enumerate() {
        let values = matrix[column..].iter().step_by(n).map(|&value| value as i8);
        assert_eq!(sum, accumulate(rows[..k].iter().map(|&value| value as i8), values, 0));
    }
    let times = (0..5).map(|_| {
        let start = Instant::now();
        weights.multiply(&rows, &mut product);
        start.elapsed().as_secs_f64()
    });
    println!("{:.6}", times.fold(f64::INFINITY, f64::min));
    Ok(())
}
