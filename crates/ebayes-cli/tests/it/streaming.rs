//! A table of more than one batch gives what the library gives on all its rows in memory.

use std::fmt::Write;

use ebayes::numeric::Random;
use ebayes::{Column, Family, Normal, NormalMeans, Request, shrink};

use crate::support::run;

#[test]
fn a_streamed_table_equals_the_fit_in_memory() {
    const ROWS: usize = 1_500_000;
    let is_missing = |row: usize| row % 100_000 == 7;
    let mut random = Random::new(3, 0);
    let mut text = String::from("estimate,se\n");
    let (mut estimates, mut errors) = (Vec::new(), Vec::new());
    for row in 0..ROWS {
        // The later rows differ, so that a fit of one batch alone would show.
        let effect = if random.uniform() < 0.8 { 0.0 } else { random.normal() * (2 + row / 1_000_000) as f64 };
        let se = (60.0 + random.index(100) as f64) / 100.0;
        // Few ties: an s-value jumps by a whole block of them when two nearly equal rates change places.
        let estimate = ((effect + se * random.normal()) * 1e6).round() / 1e6;
        if is_missing(row) {
            text.push_str("NA,1\n");
        } else {
            writeln!(text, "{estimate},{se}").unwrap();
            estimates.push(estimate);
            errors.push(se);
        }
    }
    let run = run("shrink --prior point-normal --columns post_mean,svalue", &text).ok();

    let data = NormalMeans::new(estimates, errors).unwrap();
    let fit = Normal::family().spiked().fit(&data).unwrap();
    assert!((run.number("/log_likelihood") - fit.log_likelihood()).abs() < 1e-3);
    let table = shrink(fit.prior(), &data, &Request::new([Column::Mean, Column::SValue])).unwrap();
    for (column, expected) in table.iter() {
        let found = run.column(column.name());
        assert!(found.len() == ROWS && found.iter().enumerate().all(|(row, value)| value.is_nan() == is_missing(row)));
        let errors = found
            .iter()
            .filter(|value| !value.is_nan())
            .zip(expected)
            .map(|(found, expected)| (found - expected).abs());
        let worst = errors.fold(0.0, f64::max);
        assert!(worst < 1e-5, "{column} is off by {worst}");
    }
}
