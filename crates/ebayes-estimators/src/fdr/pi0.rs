//! Storey's estimates of the share of nulls, from the flat upper part of the p-values' histogram.

use ebayes_core::{Error, Result, Warning, WarningKind};
use ebayes_numeric::{Cholesky, NaturalSpline, find_root};

use super::Tests;

/// λ runs over the inner multiples of 1/20.
const STEPS: usize = 20;
const SMOOTHER_FREEDOM: f64 = 3.0;
/// With fewer tests, the last twentieth of the range holds too few to lean on.
const LEAST_TO_SMOOTH: usize = 200;
const DEFAULT_LAMBDA: f64 = 0.5;

pub(super) fn estimate(tests: &Tests, lambda: Option<f64>, warnings: &mut Vec<Warning>) -> Result<f64> {
    let (p, total) = (tests.p(), tests.total() as f64);
    // The added test keeps the estimate above 0, and the rate controlled at any number of tests.
    let beyond = |lambda: f64| {
        let above = total - p.iter().filter(|&&p| p <= lambda).count() as f64;
        ((above + 1.0) / (total * (1.0 - lambda))).min(1.0)
    };
    if tests.total() > tests.present() {
        return Ok(beyond(lambda.unwrap_or(DEFAULT_LAMBDA).min(tests.largest_p())));
    }
    if tests.truncation().is_some() {
        warnings
            .push(Warning::new(WarningKind::Boundary, "pi0 cannot be estimated from such a list, and is taken as 1"));
        return Ok(1.0);
    }
    let fixed = beyond(lambda.unwrap_or(DEFAULT_LAMBDA));
    if lambda.is_some() || tests.present() < LEAST_TO_SMOOTH {
        return Ok(fixed);
    }
    let smoothed = smoothed(&p, total)?;
    // A collapse at the top of the range is a fault of the p-values, not a sign of more effects.
    Ok(if smoothed > 0.5 * fixed { smoothed.min(1.0) } else { fixed })
}

/// The value at λ = 0.95 of a smoothing spline through #{p ≥ λ}/(m (1 − λ)).
fn smoothed(p: &[f64], total: f64) -> Result<f64> {
    let mut counts = [0.0; STEPS];
    p.iter().filter(|p| !p.is_nan()).for_each(|p| counts[((p * STEPS as f64) as usize).min(STEPS - 1)] += 1.0);
    let share = |step: usize| counts[step..].iter().sum::<f64>() / total * STEPS as f64 / (STEPS - step) as f64;
    let mut shares: Vec<f64> = (1..STEPS).map(share).collect();

    // ∫ bᵢ″ bⱼ″, where second derivatives are straight between the knots.
    let size = shares.len();
    let spline = NaturalSpline::new((0..size).map(|knot| knot as f64))?;
    let bends: Vec<Vec<f64>> = spline.knots().iter().map(|&knot| spline.basis(knot)[2].clone()).collect();
    let roughness = |i: usize, j: usize| {
        let piece = |ends: &[Vec<f64>]| {
            ends[0][i] * (2.0 * ends[0][j] + ends[1][j]) + ends[1][i] * (ends[0][j] + 2.0 * ends[1][j])
        };
        bends.windows(2).map(piece).sum::<f64>() / 6.0
    };
    let system = |penalty: f64| Cholesky::new(size, |i, j| f64::from(i == j) + penalty * roughness(i, j));
    let excess_freedom = |penalty: f64| {
        let Some(system) = system(penalty) else { return f64::NAN };
        let leverage = |i: usize| {
            let mut unit: Vec<f64> = (0..size).map(|j| f64::from(i == j)).collect();
            system.solve(&mut unit);
            unit[i]
        };
        (0..size).map(leverage).sum::<f64>() - SMOOTHER_FREEDOM
    };
    let [loose, stiff] = [10.0, 1e3].map(|penalty| (penalty, excess_freedom(penalty)));
    let system = system(find_root(excess_freedom, loose, stiff, 1e-6));
    system.ok_or_else(|| Error::numerical("the smoother of pi0 is singular"))?.solve(&mut shares);
    Ok(shares[size - 1])
}
