//! What the benchmarks share: a timer, and the unit that times are given in.

use std::hint::black_box;
use std::time::Instant;

/// The least time of several runs, in seconds. Other work on the machine can only add to a time.
pub fn best_of<T>(runs: usize, mut job: impl FnMut() -> T) -> f64 {
    let time = |_| {
        let start = Instant::now();
        black_box(job());
        start.elapsed().as_secs_f64()
    };
    (0..runs).map(time).fold(f64::INFINITY, f64::min)
}

/// The seconds that one scalar `f64::exp` takes over an array.
pub fn exp_unit() -> f64 {
    const LEN: usize = 1 << 16;
    let arguments: Vec<f64> = (0..LEN).map(|index| -10.0 * index as f64 / LEN as f64).collect();
    let mut values = vec![0.0; LEN];
    let fill = || {
        values.iter_mut().zip(black_box(&arguments)).for_each(|(value, argument)| *value = argument.exp());
        black_box(&values);
    };
    best_of(50, fill) / LEN as f64
}
