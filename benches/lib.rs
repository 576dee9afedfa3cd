//! What the benchmarks share: a timer, the unit that times are given in, the workload, and the printing of tables.

mod process;

use std::hint::black_box;
use std::time::Instant;

use ebayes::numeric::Random;
pub use process::{Usage, release_folder, run_command};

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
    best_of(1000, fill) / LEN as f64
}

/// A measured number, with two significant digits or none after the point.
pub fn rounded(value: f64) -> String {
    let decimals = (1.0 - value.abs().log10().floor()).clamp(0.0, 6.0);
    format!("{value:.*}", decimals as usize)
}

/// Prints the head of a Markdown table, whose first column holds names and the others numbers.
pub fn print_head(names: &[impl AsRef<str>]) {
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    println!("| {} |\n|---|{}", names.join(" | "), "--:|".repeat(names.len() - 1));
}

/// Prints a row of such a table.
pub fn print_row(name: &str, values: impl IntoIterator<Item = f64>) {
    println!("| {name} | {} |", values.into_iter().map(rounded).collect::<Vec<_>>().join(" | "));
}

/// A count, with commas between its thousands.
pub fn with_commas(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", with_commas(count / 1000), count % 1000) }
}

/// Estimates and their standard errors. Effects are 0 with probability 0.9, and else 2 t₃. Unequal
/// standard errors are log-uniform from 0.5 to 2, and equal ones are 1.
pub fn workload(rows: usize, equal: bool) -> (Vec<f64>, Vec<f64>) {
    let mut random = Random::new(1, 0);
    let row = |_| {
        let slab = 2.0 * student(&mut random, 3.0);
        let effect = if random.uniform() < 0.9 { 0.0 } else { slab };
        let se = if equal { 1.0 } else { 0.5 * 4.0_f64.powf(random.uniform()) };
        (effect + se * random.normal(), se)
    };
    (0..rows).map(row).unzip()
}

/// The words after `--` on the command line of `cargo bench`.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| argument != "--bench").collect()
}

/// The numbers among the [`arguments`], or else `usual`; and whether a case is among the other
/// words, which every case is if there are none.
pub fn sizes_and_names(usual: &[usize]) -> (Vec<usize>, impl Fn(&str) -> bool + use<>) {
    let sizes: Vec<usize> = arguments().iter().flat_map(|word| word.parse()).collect();
    let names: Vec<String> = arguments().into_iter().filter(|word| word.parse::<usize>().is_err()).collect();
    let wanted = move |case: &str| names.is_empty() || names.iter().any(|name| name == case);
    (if sizes.is_empty() { usual.to_vec() } else { sizes }, wanted)
}

/// A draw from Student's t.
pub fn student(random: &mut Random, df: f64) -> f64 {
    random.normal() / (random.gamma(0.5 * df) / (0.5 * df)).sqrt()
}

/// A draw whose logarithm is uniform.
pub fn log_uniform(random: &mut Random, lower: f64, upper: f64) -> f64 {
    lower * (upper / lower).powf(random.uniform())
}

/// A draw from the beta distribution.
pub fn beta(random: &mut Random, a: f64, b: f64) -> f64 {
    let successes = random.gamma(a);
    successes / (successes + random.gamma(b))
}
