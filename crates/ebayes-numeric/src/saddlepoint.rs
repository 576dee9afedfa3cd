//! Poisson and binomial log-probabilities, as the height of a peak less the fall from it.
//!
//! Neither part cancels at large counts, as a sum of log-factorials does. Counts may be any real
//! numbers from 0 up, so the gamma and beta densities have these forms too.

use std::f64::consts::TAU;

use ebayes_special::ln_gamma;

/// ln(meanᵏ e^(−mean)/k!) for real k ≥ 0.
///
/// ```
/// let at_peak = ebayes_numeric::ln_poisson(1e18, 1e18);
/// assert!((at_peak + 0.5 * (std::f64::consts::TAU * 1e18).ln()).abs() < 1e-14);
/// ```
pub fn ln_poisson(count: f64, mean: f64) -> f64 {
    ln_peak(count) - poisson_fall(count, mean)
}

/// The log-probability of real `counts` of successes and failures, whose chances are in the ratio of
/// `odds`.
///
/// ```
/// let one_of_three = ebayes_numeric::ln_binomial([1.0, 2.0], [0.5, 0.5]);
/// assert!((one_of_three.exp() - 0.375).abs() < 1e-15);
/// ```
pub fn ln_binomial(counts: [f64; 2], odds: [f64; 2]) -> f64 {
    let trials = counts[0] + counts[1];
    let [successes, failures] = [0, 1].map(|side| ln_poisson(counts[side], odds[side] / (odds[0] + odds[1]) * trials));
    successes + failures - ln_peak(trials)
}

/// How far [`ln_poisson`] lies below its peak at `mean` = `count`: half the deviance.
#[inline]
pub fn poisson_fall(count: f64, mean: f64) -> f64 {
    let ratio = mean / count;
    if ratio.is_normal() {
        count * ((ratio - 1.0) - ratio.ln())
    } else if count == 0.0 || mean == f64::INFINITY {
        mean
    } else {
        mean - count - count * (mean.ln() - count.ln())
    }
}

fn ln_peak(count: f64) -> f64 {
    if count == 0.0 {
        0.0
    } else if count < 15.0 {
        count * (count.ln() - 1.0) - ln_gamma(count + 1.0)
    } else {
        const STIRLING: [f64; 5] = [1.0 / 1188.0, -1.0 / 1680.0, 1.0 / 1260.0, -1.0 / 360.0, 1.0 / 12.0];
        let inverse = 1.0 / count;
        let series = STIRLING.iter().fold(0.0, |sum, coefficient| sum * inverse * inverse + coefficient);
        -0.5 * (TAU.ln() + count.ln()) - inverse * series
    }
}
