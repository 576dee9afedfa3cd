//! The horseshoe's whole hierarchy: the integral over τ and σ, and each row's mean, sd and lfsr.
//!
//! The cost of a row is in units of one scalar `exp`. The target at a million rows with equal se is 400.

use ebayes::{Column, Family, Horseshoe, NormalMeans, Request, Result};
use ebayes_benches::{best_of, exp_unit, workload};

fn main() -> Result<()> {
    let request = Request::new([Column::Mean, Column::Sd, Column::Lfsr]);
    let unit = exp_unit();
    println!("{:>9} {:>8} {:>8} {:>9} {:>9}", "rows", "se", "sigma", "ms", "units");
    for (rows, equal) in [(1000, true), (1_000_000, true), (1_000_000, false)] {
        let (estimates, se) = workload(rows, equal);
        for (sigma, settings) in
            [("known", Horseshoe::full_bayes()), ("unknown", Horseshoe::full_bayes().unknown_noise())]
        {
            let job = || {
                let data = NormalMeans::new(&estimates, &se)?;
                settings.fit(&data)?.prior().shrink(&data, &request)
            };
            job()?;
            let (seconds, se) = (best_of(2, job), if equal { "equal" } else { "unequal" });
            println!("{rows:9} {se:>8} {sigma:>8} {:9.1} {:9.0}", 1e3 * seconds, seconds / unit / rows as f64);
        }
    }
    Ok(())
}
