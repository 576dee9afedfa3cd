//! Many units in 50 conditions: the library beside the arithmetic's floor, and the command on a long table.
//!
//!     cargo build --release && cargo bench --bench conditions -- [UNITS ...]
//!
//! A unit's standard errors are its own, so each pattern at each scale needs a factorisation and the diagonal of an inverse
//! for every unit: R³/3 multiplications and additions in R conditions. The floor is their number at the best rate that all the
//! threads reach on numbers in registers. A million units need 1.2 GB of temporary disk.

use std::fs::File;
use std::hint::black_box;
use std::io::{BufWriter, Write};

use ebayes::multivariate::{MultivariateMeans, MultivariatePrior};
use ebayes::ndarray::Array2;
use ebayes::numeric::{Random, in_parallel, vectorized};
use ebayes::{Column, Request};
use ebayes_benches::{best_of, log_uniform, print_head, print_row, run_command, sizes_and_names, student, with_commas};

const CONDITIONS: usize = 50;
/// The library's posteriors are timed on this many units.
const UNITS_TIMED: usize = 20_000;

/// One unit in five has a heavy-tailed effect: in all conditions, in one of five families of them, or in one alone.
fn unit(random: &mut Random) -> Vec<[f64; 2]> {
    let (kind, only, size) = (random.index(40), random.index(CONDITIONS), 1.5 * student(random, 4.0));
    let pair = |condition: usize| {
        let is_reached = kind < 2 || kind == 2 + condition % 5 || kind == 7 && condition == only;
        let effect = if is_reached { size * (1.0 + 0.25 * random.normal()) } else { 0.0 };
        let se = log_uniform(random, 0.5, 2.0);
        [effect + se * random.normal(), se]
    };
    (0..CONDITIONS).map(pair).collect()
}

/// Multiplications, each with its addition, in a second.
fn best_rate() -> f64 {
    const SUMS: usize = 96;
    const ROUNDS: usize = 1_000_000;
    const TASKS: usize = 64;
    let task = |_| {
        let (mut sums, factor) = black_box(([1.0_f64; SUMS], 0.5));
        vectorized! {
            let mut own = sums;
            for _ in 0..ROUNDS {
                for sum in &mut own {
                    *sum = *sum * factor + 1.0;
                }
            }
            sums = own;
        }
        black_box(sums)[0]
    };
    (SUMS * ROUNDS * TASKS) as f64 / best_of(5, || in_parallel(TASKS, task).sum::<f64>())
}

fn library() -> ebayes::Result<()> {
    let mut random = Random::new(1, 0);
    let pairs: Vec<[f64; 2]> = (0..UNITS_TIMED).flat_map(|_| unit(&mut random)).collect();
    let [estimates, ses] =
        [0, 1].map(|k| Array2::from_shape_fn((UNITS_TIMED, CONDITIONS), |(i, j)| pairs[i * CONDITIONS + j][k]));
    let data = MultivariateMeans::new(estimates, ses)?;
    let fit_seconds = best_of(1, || MultivariatePrior::family().fit(&data));
    let prior = MultivariatePrior::family().fit(&data)?.into_prior();
    let is_dense =
        |pattern: &&ebayes::multivariate::Pattern| pattern.only_condition().is_none() && pattern.name() != "equal";
    let dense: usize = prior.patterns().iter().filter(is_dense).map(|pattern| pattern.scales().len()).sum();
    let floor = (dense * CONDITIONS.pow(3)) as f64 / 3.0 / best_rate();
    print_head(&["In memory", "Measured"]);
    print_row("The fit, s", [fit_seconds]);
    print_row("The floor, µs a unit", [1e6 * floor]);
    let brief = Request::new([Column::Mean, Column::Sd, Column::Lfsr]);
    for (name, request) in
        [("Mean, sd and lfsr, µs a unit", brief), ("The default columns, µs a unit", Request::default())]
    {
        print_row(name, [1e6 * best_of(3, || prior.shrink(&data, &request)) / UNITS_TIMED as f64]);
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    library()?;
    let folder = tempfile::tempdir()?;
    println!();
    print_head(&["Units, from file to file", "s", "MB"]);
    for units in sizes_and_names(&[30_000, 300_000]).0 {
        let (mut table, mut random) = (BufWriter::new(File::create(folder.path().join("in.csv"))?), Random::new(1, 0));
        writeln!(table, "unit,condition,estimate,se")?;
        for number in 0..units {
            for (condition, [estimate, se]) in unit(&mut random).into_iter().enumerate() {
                writeln!(table, "{number},c{condition},{estimate:.3},{se:.3}")?;
            }
        }
        table.flush()?;
        let command = ["shrink", "in.csv", "--unit", "unit", "--condition", "condition", "-q", "-o", "/dev/null"];
        let usage = run_command(folder.path(), &[&command[..], &["--columns", "post_mean,post_sd,lfsr"]].concat())?;
        print_row(&with_commas(units), [usage.seconds, usage.megabytes]);
    }
    Ok(())
}
