//! Times the float GEMM that products run on, alone: `sgemm_speed M K N` prints the best seconds of five.

use std::error::Error;
use std::time::Instant;

#[expect(unsafe_code, reason = "the crate takes pointers")]
fn main() -> Result<(), Box<dyn Error>> {
    let numbers: Vec<u16> = std::env::args().skip(1).map(|text| text.parse()).collect::<Result<_, _>>()?;
    let [m, k, n] = <[u16; 3]>::try_from(numbers).map_err(|_| "usage: sgemm_speed M K N")?.map(usize::from);
    let (a, b, mut c) = (vec![2f32; m * k], vec![3f32; k * n], vec![0f32; m * n]);
    let times = (0..5).map(|_| {
        let (start, a, b, c) = (Instant::now(), a.as_ptr(), b.as_ptr(), c.as_mut_ptr());
        // SAFETY: the three matrices are dense, row-major and of these shapes.
        unsafe { matrixmultiply::sgemm(m, k, n, 1.0, a, k as isize, 1, b, n as isize, 1, 0.0, c, n as isize, 1) };
        start.elapsed().as_secs_f64()
    });
    println!("{:.6}", times.fold(f64::INFINITY, f64::min));
    assert!(c.iter().all(|&sum| sum == 6.0 * k as f32));
    Ok(())
}
