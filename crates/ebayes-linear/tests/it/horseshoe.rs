//! The sampler, against quadrature.

use ebayes_core::WarningKind;
use ebayes_linear::ndarray::{Array2, Axis};
use ebayes_linear::{HorseshoeRegression, Regression, Scaling};

use crate::support::{Problem, assert_close};

const Y: [f64; 6] = [0.2, -0.9, 1.7, -2.6, 4.0, 9.0];

/// A trapezoid rule in the logarithm of a standard half-Cauchy variable.
fn half_cauchy(reach: i32) -> impl Iterator<Item = (f64, f64)> {
    (-3 * reach..=3 * reach).map(|step| f64::from(step) / 3.0).map(|ln| (ln.exp(), ln.cosh().recip()))
}

/// The marginal density of y up to a constant, and the first two posterior moments of its effect.
fn given(y: f64, tau: f64, sigma: f64) -> [f64; 3] {
    let mut sums = [0.0; 3];
    for (lambda, weight) in half_cauchy(25) {
        let kappa = (1.0 + (tau * lambda).powi(2)).recip();
        let (mass, mean) =
            (weight * kappa.sqrt() / sigma * (-0.5 * kappa * (y / sigma).powi(2)).exp(), (1.0 - kappa) * y);
        sums = [sums[0] + mass, sums[1] + mass * mean, sums[2] + mass * (mean * mean + sigma * sigma * (1.0 - kappa))];
    }
    [sums[0], sums[1] / sums[0], sums[2] / sums[0]]
}

/// Compares the sampler with quadrature over weighted pairs (τ, σ), on an identity design with `extra` rows of noise.
fn check(sampler: HorseshoeRegression, extra: &[f64], nodes: impl Iterator<Item = (f64, f64, f64)>) {
    let (mut total, mut moments) = (0.0, [[0.0; 2]; Y.len()]);
    for (tau, sigma, weight) in nodes {
        let rows = Y.map(|y| given(y, tau, sigma));
        let noise = extra.iter().map(|y| (-0.5 * (y / sigma).powi(2)).exp() / sigma);
        let mass = weight * rows.iter().map(|row| row[0]).chain(noise).product::<f64>();
        total += mass;
        moments.iter_mut().zip(rows).for_each(|(sum, row)| *sum = [sum[0] + mass * row[1], sum[1] + mass * row[2]]);
    }
    let x = Array2::from_shape_fn((Y.len() + extra.len(), Y.len()), |(i, j)| f64::from(i == j));
    let data = Regression::with_scaling(&x, Y.iter().chain(extra), Scaling::Raw).unwrap();
    let fit = sampler.draws(15_000).fit(&data).unwrap();
    assert!(fit.warnings().is_empty());
    for (j, [first, second]) in moments.into_iter().enumerate() {
        let (mean, sd) = (first / total, (second / total - (first / total).powi(2)).sqrt());
        let error = sd / fit.coefficient_diagnostics()[j].effective_size().sqrt();
        assert!((fit.model().coefficients()[j] - mean).abs() < 4.0 * error, "{:?}: {mean}", fit.model());
        assert_close([fit.sds()[j]], [sd], 0.04);
    }
}

#[test]
fn agrees_with_quadrature_at_fixed_scales() {
    for extra in [&[][..], &[0.5]] {
        check(HorseshoeRegression::new().scale(0.3).noise_sd(1.2), extra, [(0.3, 1.2, 1.0)].into_iter());
    }
}

#[test]
fn agrees_with_quadrature_over_the_global_scale() {
    check(HorseshoeRegression::new().noise_sd(1.0), &[], half_cauchy(10).map(|(tau, weight)| (tau, 1.0, weight)));
}

#[test]
fn agrees_with_quadrature_over_both_scales() {
    for extra in [&[][..], &[0.5, -1.1, 0.8]] {
        let sigmas = || (-40..20).map(|step| (f64::from(step) / 4.0).exp());
        let nodes = half_cauchy(12).flat_map(|(tau, weight)| sigmas().map(move |sigma| (tau, sigma, weight)));
        check(HorseshoeRegression::new(), extra, nodes);
    }
}

#[test]
fn finds_a_sparse_signal_among_more_columns_than_rows() {
    let problem = Problem::simulate(60, 150, 6);
    let fit = HorseshoeRegression::new().chains(2).draws(600).fit(&problem.data()).unwrap();
    let intervals = fit.intervals(0.99).unwrap();
    for (j, (lower, upper)) in intervals.into_iter().enumerate() {
        let truth = [2.0, -1.0, 0.5].get(j).copied().unwrap_or(0.0);
        assert!(lower < truth && truth < upper && upper - lower < 1.0, "{j}: {lower} to {upper}");
    }
    assert_close([fit.noise_sd_draws().mean().unwrap()], [1.0], 0.3);
    assert_close([fit.intercept_draws().mean().unwrap()], [fit.model().intercept()], 0.01);
    assert_eq!(fit.scale_draws().len_of(Axis(1)), 600);
}

#[test]
fn short_chains_are_reported() {
    let fit = HorseshoeRegression::new().warmup(0).draws(10).fit(&Problem::simulate(20, 5, 1).data()).unwrap();
    assert_eq!(fit.warnings()[0].kind(), WarningKind::NotConverged);
}
