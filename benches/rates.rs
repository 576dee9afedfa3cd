//! Rates, counts and variances: fit a family to 10⁶ rows, and compute each row's mean and sd.
//!
//! Given a folder, it runs instead the g-modelling that `peers/spline.py` left there.

use std::error::Error;
use std::path::Path;

use ebayes::numeric::Random;
use ebayes::*;
use ebayes_benches::{best_of, exp_unit, print_head, print_row};

const ROWS: usize = 1_000_000;

fn time<L: Dataset>(name: &str, data: impl Fn() -> Result<L>, conjugate: DynFamily<L>) -> Result<()> {
    let request = Request::new([Column::Mean, Column::Sd]);
    let units = |family: DynFamily<L>| {
        let job = || data().and_then(|data| shrink(family.fit(&data)?.prior(), &data, &request));
        job().map(|_| best_of(2, job) / exp_unit() / ROWS as f64)
    };
    print_row(name, [units(conjugate)?, units(erase(Spline::family()))?, units(erase(Npmle::new()))?]);
    Ok(())
}

/// Reads the rows, the grid and the basis, and writes the seconds and the prior's weights.
fn race(folder: &Path) -> Result<(), Box<dyn Error>> {
    let read = |name: &str| -> std::io::Result<Vec<f64>> {
        Ok(std::fs::read(folder.join(name))?.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect())
    };
    let (successes, trials, grid, basis) = (read("successes")?, read("trials")?, read("grid")?, read("basis")?);
    let basis = ndarray::ArrayView2::from_shape((basis.len() / grid.len(), grid.len()), &basis)?;
    let job = || Spline::family().penalty(1.0).on_grid(&grid).basis(basis.t()).fit(&Rates::new(&successes, &trials)?);
    let values = [&[best_of(7, job)][..], job()?.prior().weights()].concat();
    Ok(std::fs::write(folder.join("ours"), values.into_iter().flat_map(f64::to_le_bytes).collect::<Vec<_>>())?)
}

fn main() -> Result<(), Box<dyn Error>> {
    if let Some(folder) = std::env::args().skip(1).find(|argument| argument != "--bench") {
        return race(Path::new(&folder));
    }
    let mut random = Random::new(1, 0);
    let sizes: Vec<f64> = (0..ROWS).map(|_| (10.0 * 100.0_f64.powf(random.uniform())).round()).collect();
    let effects: Vec<f64> = (0..ROWS).map(|_| 1.0 / (1.0 + random.gamma(45.0) / random.gamma(5.0))).collect();
    let counts: Vec<f64> =
        sizes.iter().zip(&effects).map(|(&size, &effect)| random.binomial(size as u64, effect)).collect();
    let variances: Vec<f64> = effects.iter().map(|effect| effect * random.gamma(3.0) / 3.0).collect();
    print_head(&["Data", "Conjugate prior", "spline", "npmle"]);
    time("Rates", || Rates::new(&counts, &sizes), erase(Beta::family()))?;
    time("Counts", || Counts::with_exposure(&counts, &sizes), erase(Gamma::family()))?;
    time("Variances", || Variances::with_common_df(&variances, 6.0), erase(InverseGamma::family()))?;
    Ok(())
}
