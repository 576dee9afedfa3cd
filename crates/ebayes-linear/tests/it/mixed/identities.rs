//! Closed forms, dense Gaussian conditioning, and changes of units.

use std::f64::consts::TAU;

use ebayes_linear::mixed::{Criterion, Frame, MixedModel};
use ebayes_numeric::{Cholesky, Random, dot};
use proptest::prelude::*;

use super::{assert_near, cases, fit};

fn normals(random: &mut Random, count: usize) -> Vec<f64> {
    (0..count).map(|_| random.normal()).collect()
}

/// Rows in two crossed factors, with a slope that varies by the first.
struct Crossed {
    x: Vec<f64>,
    y: Vec<f64>,
    a: Vec<usize>,
    b: Vec<usize>,
}

impl Crossed {
    fn new(seed: u64, rows: usize, a_levels: usize, b_levels: usize) -> Self {
        let random = &mut Random::new(seed, 0);
        let a: Vec<usize> = (0..rows).map(|row| row % a_levels).collect();
        let mut b: Vec<usize> = (0..rows).map(|row| row % b_levels).collect();
        random.shuffle(&mut b);
        let [x, noise, intercepts, slopes, offsets] = std::array::from_fn(|_| normals(random, rows));
        let y = (0..rows).map(|i| intercepts[a[i]] + (1.0 + slopes[a[i]]) * x[i] + offsets[b[i]] + noise[i]).collect();
        Self { x, y, a, b }
    }

    fn frame(&self) -> Frame {
        let numbers = Frame::new().with_numbers("y", &self.y).with_numbers("x", &self.x);
        numbers
            .with_labels("a", self.a.iter().map(usize::to_string))
            .with_labels("b", self.b.iter().map(usize::to_string))
    }

    /// At the fitted variances, everything equals conditioning on y with its full covariance matrix.
    fn check_against_dense(&self) {
        let Self { x, y, a, b } = self;
        let model = MixedModel::new("y ~ x + (x | a) + (1 | b)".parse().unwrap());
        let fit = model.criterion(Criterion::MaximumLikelihood).fit(&self.frame()).unwrap();
        let (rows, beta) = (y.len(), fit.fixed().estimates());
        let terms = [(&fit.random()[0], a), (&fit.random()[1], b)];
        // The covariance of effect j of a term's group with a row.
        let with_row = |term: usize, group: usize, j: usize, row: usize| {
            let (effects, groups) = terms[term];
            let along: f64 = effects.covariance().row(j).iter().zip([1.0, x[row]]).map(|(c, z)| c * z).sum();
            if groups[row] == group { along } else { 0.0 }
        };
        let covariance = |i: usize, k: usize| {
            let noise = if i == k { fit.residual_variance() } else { 0.0 };
            with_row(0, a[i], 0, k) + x[i] * with_row(0, a[i], 1, k) + with_row(1, b[i], 0, k) + noise
        };
        let factor = Cholesky::new(rows, covariance).unwrap();
        let whiten = |column: &dyn Fn(usize) -> f64| {
            let mut column: Vec<f64> = (0..rows).map(column).collect();
            factor.solve_lower(&mut column);
            column
        };

        let residuals = whiten(&|i| y[i] - beta[0] - beta[1] * x[i]);
        let deviance = factor.ln_determinant() + dot(&residuals, &residuals) + rows as f64 * TAU.ln();
        assert_near(fit.log_likelihood(), -0.5 * deviance, 1e-10);
        assert_near(dot(&whiten(&|i| x[i]), &residuals), 0.0, 1e-9);
        for (term, (effects, _)) in terms.iter().enumerate() {
            for ((group, j), &mean) in effects.means().indexed_iter() {
                let link = whiten(&|row| with_row(term, group, j, row));
                assert_near(mean, dot(&link, &residuals), 1e-9);
                assert_near(effects.sds()[[group, j]].powi(2), effects.covariance()[[j, j]] - dot(&link, &link), 1e-9);
            }
        }
    }
}

#[test]
fn a_factor_with_dense_blocks_equals_conditioning() {
    Crossed::new(1, 1200, 120, 110).check_against_dense();
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn small_fits_equal_conditioning(seed: u64, a_levels in 2usize..15, b_levels in 2usize..25) {
        Crossed::new(seed, 60, a_levels, b_levels).check_against_dense();
    }

    /// With equal groups REML is the analysis of variance, whatever the ratio of the variances.
    #[test]
    fn balanced_groups_give_the_mean_squares(seed: u64, groups in 2usize..30, size in 2usize..9, power in -2.0..5.0) {
        let random = &mut Random::new(seed, 0);
        let effects = normals(random, groups);
        let y: Vec<f64> = (0..groups * size).map(|row| 10f64.powf(power) * effects[row / size] + random.normal()).collect();
        let frame = Frame::new().with_numbers("y", &y).with_numbers("g", (0..y.len()).map(|row| (row / size) as f64));
        let fit = fit("y ~ (1 | g)", &frame).unwrap();

        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let squares = |values: &[f64]| values.iter().map(|value| (value - mean(values)).powi(2)).sum::<f64>();
        let within = y.chunks(size).map(squares).sum::<f64>() / (y.len() - groups) as f64;
        let between = squares(&y.chunks(size).map(mean).collect::<Vec<f64>>()) / (groups - 1) as f64;
        let variance = (between - within / size as f64).max(0.0);
        assert_near(fit.random()[0].covariance()[[0, 0]], variance, 1e-4);
        assert_near(fit.residual_variance(), if variance > 0.0 { within } else { squares(&y) / (y.len() - 1) as f64 }, 1e-4);
        prop_assert_eq!(fit.on_boundary(), variance == 0.0);
    }

    #[test]
    fn units_and_offsets_change_nothing(seed: u64, y_power in -100..100, x_power in -30..30) {
        let data = Crossed::new(seed, 80, 8, 6);
        let (y_unit, x_unit) = (10f64.powi(y_power), 10f64.powi(x_power));
        let moved = (data.frame())
            .with_numbers("y", data.y.iter().map(|y| (y + 1e6) * y_unit))
            .with_numbers("x", data.x.iter().map(|x| (x - 1e6) * x_unit));
        let formula = "y ~ x + (x | a) + (1 | b)";
        let (plain, rescaled) = (fit(formula, &data.frame()).unwrap(), fit(formula, &moved).unwrap());
        assert_near(rescaled.log_likelihood() + 78.0 * y_unit.ln() + x_unit.ln(), plain.log_likelihood(), 1e-8);
        assert_near(rescaled.fixed().se()[1] * x_unit / y_unit, plain.fixed().se()[1], 1e-5);
        assert_near(rescaled.random()[0].means()[[3, 1]] * x_unit / y_unit, plain.random()[0].means()[[3, 1]], 1e-5);
    }
}
