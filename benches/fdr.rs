//! False discovery rates of 10⁶ tests, from the column in memory to a rate for each row.
//!
//! Given a folder, it saves its data and answers there for `peers/fdr.py`, as little-endian `f64`.

use std::error::Error;
use std::path::Path;

use ebayes::numeric::Random;
use ebayes::{Fdr, LocalFdr, Null, Tests};
use ebayes_benches::{best_of, exp_unit};

const ROWS: usize = 1_000_000;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args().skip(1).find(|argument| argument != "--bench");
    let mut random = Random::new(1, 0);
    let z: Vec<f64> = (0..ROWS).map(|_| random.normal() * if random.uniform() < 0.9 { 1.0 } else { 2.5 }).collect();
    let p = Tests::from_z(&z)?.p().into_owned();

    let local = || {
        let tests = Tests::from_z(&z)?;
        Ok(LocalFdr::new().null(Null::MaximumLikelihood).fit(&tests)?.lfdrs(&tests))
    };
    let step_up =
        || Ok(Fdr::benjamini_hochberg().adjust(&Tests::from_p(&p)?)?.iter().map(|q| q.unwrap_or(1.0)).collect());
    let jobs: [(&str, &[f64], Job<'_>); 2] = [("local", &z, &local), ("bh", &p, &step_up)];
    for (name, input, job) in jobs {
        let seconds = best_of(7, job);
        let Some(folder) = &folder else {
            println!("{name}: {:.1} ms, {:.1} units a row", 1e3 * seconds, seconds / ROWS as f64 / exp_unit());
            continue;
        };
        let values = [&[seconds][..], input, &job()?].concat();
        std::fs::write(
            Path::new(folder).join(name),
            values.into_iter().flat_map(f64::to_le_bytes).collect::<Vec<_>>(),
        )?;
    }
    Ok(())
}

type Job<'a> = &'a dyn Fn() -> ebayes::Result<Vec<f64>>;
