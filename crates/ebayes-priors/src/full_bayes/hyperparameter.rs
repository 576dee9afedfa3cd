//! The posterior of τ or of σ, read from the nodes of the quadrature.

use std::f64::consts::PI;

use ebayes_core::{Requirement, Result};
use ebayes_numeric::find_root;

/// The distribution function is tabulated this many times between two nodes.
const REFINEMENT: usize = 16;
/// Nodes this light are at the end of a rule. A moment that they still add to does not converge.
const LAST_SHARE: f64 = 1e-22;

/// The posterior of one positive parameter of a [`Hierarchy`](super::Hierarchy).
///
/// Moments are as accurate as the quadrature. Probabilities are interpolated, to about 1e-4.
#[derive(Clone, Debug, PartialEq)]
pub struct Hyperparameter {
    /// The values and probabilities of each trapezoid rule's nodes.
    runs: Vec<(Vec<f64>, Vec<f64>)>,
}

impl Hyperparameter {
    pub(super) fn new(runs: Vec<(Vec<f64>, Vec<f64>)>) -> Self {
        Self { runs }
    }

    /// The mean, which is infinite for σ given one row.
    pub fn mean(&self) -> f64 {
        self.expectation(|value| value)
    }

    /// The standard deviation, which is infinite given very few rows.
    pub fn sd(&self) -> f64 {
        let mean = self.mean();
        if mean.is_finite() { mean * self.expectation(|value| (value / mean - 1.0).powi(2)).sqrt() } else { mean }
    }

    /// The probability of at most `value`.
    ///
    /// # Errors
    /// If `value` is negative or NaN.
    pub fn cdf(&self, value: f64) -> Result<f64> {
        Ok(self.distribution()(Requirement::NonNegativeOrInfinite.check("value", value)?.ln()))
    }

    /// The value that has probability `p` below it.
    ///
    /// # Errors
    /// Unless `p` is strictly between 0 and 1.
    pub fn quantile(&self, p: f64) -> Result<f64> {
        Requirement::OpenProbability.check("p", p)?;
        let least = self.nodes().map(|node| node.0).fold(f64::INFINITY, f64::min);
        let most = self.nodes().map(|node| node.0).fold(0.0, f64::max);
        let cdf = self.distribution();
        let root = find_root(|ln_value| cdf(ln_value) - p, (least.ln(), -p), (most.ln(), 1.0 - p), 0.0);
        Ok(root.exp().clamp(least, most))
    }

    fn nodes(&self) -> impl Iterator<Item = (f64, f64)> + '_ {
        self.runs.iter().flat_map(|(values, shares)| values.iter().copied().zip(shares.iter().copied()))
    }

    fn expectation(&self, f: impl Fn(f64) -> f64) -> f64 {
        let sum = |heaviest: f64| -> f64 {
            self.nodes().filter(|node| node.1 < heaviest).map(|(value, share)| share * f(value)).sum()
        };
        let total = sum(f64::INFINITY);
        if sum(LAST_SHARE) > 1e-2 * total { f64::INFINITY } else { total }
    }

    /// The distribution function of the logarithm.
    fn distribution(&self) -> impl Fn(f64) -> f64 {
        let tables: Vec<Vec<(f64, f64)>> =
            self.runs.iter().map(|(values, shares)| cumulative(values, shares)).collect();
        move |ln_value| {
            let below = |table: &Vec<(f64, f64)>| match table.partition_point(|point| point.0 <= ln_value) {
                0 => 0.0,
                next if next == table.len() => table[next - 1].1,
                next => {
                    let ((from, low), (to, high)) = (table[next - 1], table[next]);
                    low + (high - low) * (ln_value - from) / (to - from)
                }
            };
            tables.iter().map(below).sum::<f64>().min(1.0)
        }
    }
}

/// Pairs of a log value and the probability below it. Between the nodes of a converged trapezoid
/// rule, the density is their sinc series.
fn cumulative(values: &[f64], shares: &[f64]) -> Vec<(f64, f64)> {
    let (logs, mass): (Vec<f64>, f64) = (values.iter().map(|value| value.ln()).collect(), shares.iter().sum());
    if logs.len() == 1 {
        return vec![(logs[0], mass)];
    }
    let ln_value = |at: f64| {
        let first = (at as usize).saturating_sub(2).min(logs.len().saturating_sub(6));
        let near = first..logs.len().min(first + 6);
        let basis =
            |i: usize| near.clone().filter(move |&j| j != i).map(move |j| (at - j as f64) / (i as f64 - j as f64));
        near.clone().map(|i| logs[i] * basis(i).product::<f64>()).sum::<f64>()
    };
    let density = |at: f64| {
        let terms =
            shares.iter().enumerate().map(|(i, share)| (if i % 2 == 0 { *share } else { -share }) / (at - i as f64));
        (PI * at).sin() / PI * terms.sum::<f64>()
    };
    let (step, mut below) = (1.0 / REFINEMENT as f64, 0.0);
    let mut table = vec![(logs[0], 0.0)];
    for point in 1..=REFINEMENT * (logs.len() - 1) {
        let (at, last) = (point as f64 * step, table[point - 1]);
        below += step * density(at - 0.5 * step);
        table.push((ln_value(at).max(last.0), below.clamp(last.1, mass)));
    }
    table.push((table[table.len() - 1].0, mass));
    table
}
