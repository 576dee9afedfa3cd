//! The kinds of table: what is measured, how precisely, and on what scale the effects lie.

use std::fs::File;
use std::io::{BufWriter, Result, Write};
use std::path::Path;

use ebayes::numeric::Random;
use ebayes_benches::{beta, log_uniform, student};

/// Draws the cells of one row, given its number. Those beyond the header's are ignored.
type DrawRow = fn(&mut Random, usize) -> [f64; 3];

pub(crate) struct Kind {
    pub(crate) name: &'static str,
    header: &'static [&'static str],
    draw: DrawRow,
}

impl Kind {
    const fn new(name: &'static str, header: &'static [&'static str], draw: DrawRow) -> Self {
        Self { name, header, draw }
    }

    pub(crate) fn write(&self, rows: usize, table: usize, path: &Path) -> Result<()> {
        let draw = |random: &mut Random, row| (self.draw)(random, row)[..self.header.len()].to_vec();
        write_table(&self.header.join(","), &draw, rows, table, path)
    }
}

/// Writes one of the seeded tables that have this many rows.
pub(crate) fn write_table(
    header: &str,
    draw: &dyn Fn(&mut Random, usize) -> Vec<f64>,
    rows: usize,
    table: usize,
    path: &Path,
) -> Result<()> {
    let (mut random, mut file) = (Random::new(rows as u64, table as u64), BufWriter::new(File::create(path)?));
    writeln!(file, "{header}")?;
    for row in 0..rows {
        let cells: Vec<String> = draw(&mut random, row).iter().map(|cell| format!("{cell:?}")).collect();
        writeln!(file, "{}", cells.join(","))?;
    }
    file.flush()
}

const NORMAL: &[&str] = &["estimate", "se"];
const STUDENT: &[&str] = &["estimate", "se", "df"];
const RATES: &[&str] = &["successes", "trials"];
const COUNTS: &[&str] = &["count", "exposure"];
const VARIANCES: &[&str] = &["variance", "df"];

/// 0 with probability 0.8, and else 2 t₃.
pub(crate) fn sparse(random: &mut Random) -> f64 {
    if random.uniform() < 0.8 { 0.0 } else { 2.0 * student(random, 3.0) }
}

/// An estimate of `effect`, with a standard error from 0.5 to 2, and noise with `df` degrees of freedom.
fn estimate(random: &mut Random, effect: fn(&mut Random) -> f64, df: f64) -> [f64; 3] {
    let (effect, se) = (effect(random), log_uniform(random, 0.5, 2.0));
    [effect + se * if df.is_finite() { student(random, df) } else { random.normal() }, se, df]
}

fn normal(random: &mut Random, effect: fn(&mut Random) -> f64) -> [f64; 3] {
    estimate(random, effect, f64::INFINITY)
}

fn welch(random: &mut Random, effect: fn(&mut Random) -> f64) -> [f64; 3] {
    let df = (3e4 + 27e4 * random.uniform()).round() / 1e4;
    estimate(random, effect, df)
}

fn rate(random: &mut Random, trials: [f64; 2], chance: fn(&mut Random) -> f64) -> [f64; 3] {
    let (trials, chance) = (log_uniform(random, trials[0], trials[1]).round(), chance(random));
    [random.binomial(trials as u64, chance), trials, 0.0]
}

fn count(random: &mut Random, exposures: [f64; 2], rate: fn(&mut Random) -> f64) -> [f64; 3] {
    let (exposure, rate) = (log_uniform(random, exposures[0], exposures[1]), rate(random));
    [random.poisson(exposure * rate), exposure, 0.0]
}

fn variance(random: &mut Random, truth: fn(&mut Random) -> f64) -> [f64; 3] {
    let df = (2 + random.index(48)) as f64;
    [truth(random) * random.gamma(0.5 * df) / (0.5 * df), df, 0.0]
}

pub(crate) const KINDS: &[Kind] = &[
    Kind::new("plain", NORMAL, |random, _| normal(random, sparse)),
    Kind::new("null", NORMAL, |random, _| normal(random, |_| 0.0)),
    Kind::new("strong", NORMAL, |random, _| normal(random, |random| 100.0 * random.normal())),
    Kind::new("precise", NORMAL, |random, _| normal(random, |random| 1e4 * random.normal())),
    Kind::new("precise-skewed", NORMAL, |random, _| normal(random, |random| 1e4 * random.gamma(1.0))),
    Kind::new("cauchy", NORMAL, |random, _| normal(random, |random| student(random, 1.0))),
    Kind::new("clusters", NORMAL, |random, _| normal(random, |random| 8.0 * random.index(4) as f64)),
    Kind::new("offset", NORMAL, |random, _| normal(random, |random| 1e9 + 2.0 * random.normal())),
    Kind::new("outlier", NORMAL, |random, row| if row == 0 { [1e90, 1.0, 0.0] } else { normal(random, sparse) }),
    Kind::new("wide", NORMAL, |random, _| {
        let se = log_uniform(random, 1e-6, 1e6);
        [sparse(random) + se * random.normal(), se, 0.0]
    }),
    Kind::new("student", STUDENT, |random, _| estimate(random, sparse, 4.0)),
    Kind::new("student-null", STUDENT, |random, _| estimate(random, |_| 0.0, 6.0)),
    Kind::new("student-strong", STUDENT, |random, _| estimate(random, |random| 100.0 * random.normal(), 4.0)),
    Kind::new("welch", STUDENT, |random, _| welch(random, sparse)),
    Kind::new("welch-strong", STUDENT, |random, _| welch(random, |random| 100.0 * random.normal())),
    Kind::new("rates", RATES, |random, _| rate(random, [7.0, 1.2e6], |random| beta(random, 3.0, 20.0))),
    Kind::new("small-rates", RATES, |random, _| rate(random, [10.0, 1000.0], |random| beta(random, 3.0, 20.0))),
    Kind::new("equal-rates", RATES, |random, _| rate(random, [10.0, 1e4], |_| 0.02)),
    Kind::new("two-rates", RATES, |random, _| {
        rate(random, [10.0, 1000.0], |random| 0.1 + 0.2 * random.index(2) as f64)
    }),
    Kind::new("trials", RATES, |random, _| rate(random, [1e9, 1e9], |random| beta(random, 2.0, 5.0))),
    Kind::new("counts", COUNTS, |random, _| count(random, [1.0, 150.0], |random| 0.5 * random.gamma(2.0))),
    Kind::new("zero-counts", COUNTS, |random, _| {
        count(random, [1.0, 30.0], |random| random.index(2) as f64 * random.gamma(8.0))
    }),
    Kind::new("reads", COUNTS, |random, _| count(random, [1.0, 1.0], |random| (4.0 + 3.0 * random.normal()).exp())),
    Kind::new("variances", VARIANCES, |random, _| variance(random, |random| 4.0 / random.gamma(4.0))),
];
