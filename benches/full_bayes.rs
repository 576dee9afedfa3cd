//! The horseshoe's whole hierarchy: the integral over τ and σ, and each row's mean, sd and lfsr.
//!
//! The cost of a row is in units of one scalar `exp`.

use ebayes::{Column, Family, FullBayes, Horseshoe, NormalMeans, Request, Result};
use ebayes_benches::{best_of, exp_unit, print_head, print_row, with_commas, workload};

fn main() -> Result<()> {
    let request = Request::new([Column::Mean, Column::Sd, Column::Lfsr]);
    let unit = exp_unit();
    print_head(&["Rows", "σ known", "σ unknown"]);
    for (rows, is_equal) in [(1_000_000, true), (1_000_000, false), (1000, true), (1000, false)] {
        let (estimates, se) = workload(rows, is_equal);
        let units = |settings: FullBayes| {
            let job = || {
                let data = NormalMeans::new(&estimates, &se)?;
                settings.fit(&data)?.prior().shrink(&data, &request)
            };
            job().map(|_| best_of(3, job) / unit / rows as f64)
        };
        let name = format!("{}, {} se", with_commas(rows), if is_equal { "equal" } else { "unequal" });
        print_row(&name, [units(Horseshoe::full_bayes())?, units(Horseshoe::full_bayes().unknown_noise())?]);
    }
    Ok(())
}
