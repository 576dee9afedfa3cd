//! Ridge and the evidence, against refitting and dense formulas.

use std::f64::consts::TAU;

use ebayes_core::WarningKind;
use ebayes_linear::ndarray::{Array2, Axis};
use ebayes_linear::{Evidence, Folds, Regression, Ridge, Scaling};
use ebayes_numeric::Cholesky;
use proptest::prelude::*;

use crate::support::{Problem, assert_close, cases, problems};

/// The inverse of A + shift · I, and the logarithm of its determinant.
fn invert(a: &Array2<f64>, shift: f64) -> (Array2<f64>, f64) {
    let factor = Cholesky::new(a.nrows(), |i, j| a[[i, j]] + shift * f64::from(i == j)).unwrap();
    let mut inverse = Array2::eye(a.nrows());
    inverse.rows_mut().into_iter().for_each(|mut row| factor.solve(row.as_slice_mut().unwrap()));
    (inverse, factor.ln_determinant())
}

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn identity_design_gives_the_normal_posterior_mean(y in prop::collection::vec(-9.0..9.0, 2..20), variance in 0.01..50.0) {
        let data = Regression::with_scaling(&Array2::eye(y.len()), &y, Scaling::Raw).unwrap();
        let fit = Ridge::new().penalty(1.0 / variance).fit(&data).unwrap();
        assert_close(fit.model().coefficients(), y.iter().map(|y| y * variance / (1.0 + variance)), 1e-13);
    }

    #[test]
    fn every_path_point_is_stationary(problem in problems()) {
        let penalties = [30.0, 1.0, 1e-3, 0.0];
        for (model, penalty) in Ridge::path(&problem.data(), &penalties).unwrap().iter().zip(penalties) {
            let (coefficients, correlations) = problem.coefficients_and_correlations(model);
            prop_assert!((correlations - penalty * coefficients).iter().all(|slope| slope.abs() < 1e-8));
        }
    }

    #[test]
    fn leave_one_out_equals_refitting(problem in problems(), penalty in 0.001..10.0) {
        let (scaled, rows) = (problem.standardized().1, problem.y.len());
        let miss = |row: usize| {
            let rest: Vec<usize> = (0..rows).filter(|&other| other != row).collect();
            let (x, y) = (scaled.select(Axis(0), &rest), problem.y.select(Axis(0), &rest));
            let fit = Ridge::new().penalty(penalty).fit(&Regression::with_scaling(&x, y, Scaling::Centered).unwrap());
            (fit.unwrap().model().predict(&scaled).unwrap()[row] - problem.y[row]).powi(2)
        };
        let refitted = (0..rows).map(miss).sum::<f64>() / rows as f64;
        assert_close(Ridge::leave_one_out_errors(&problem.data(), &[penalty]).unwrap(), [refitted], 1e-8);
    }

    #[test]
    fn evidence_matches_the_dense_posterior(problem in problems(), penalty in 0.01..10.0) {
        let ((norms, x), y) = (problem.standardized(), &problem.y - problem.y.mean().unwrap());
        prop_assume!(y.dot(&y) > 0.0);
        let fit = Evidence::new().penalty(penalty).fit(&problem.data()).unwrap();
        let (rows, noise) = (y.len() as f64, fit.noise_precision().recip());
        let (inverse, ln_determinant) = invert(&(x.dot(&x.t()) * noise / penalty), noise);
        assert_close([fit.log_likelihood()], [-0.5 * (rows * TAU.ln() + ln_determinant + y.dot(&inverse.dot(&y)))], 1e-9);

        let scaled = invert(&x.t().dot(&x), penalty).0 * noise;
        let units = norms.mapv(|norm| if norm > 1e-12 { norm.recip() } else { 0.0 });
        let covariance = &scaled * &units * units.view().insert_axis(Axis(1));
        assert_close(fit.covariance(), &covariance, 1e-9);
        assert_close(fit.sds(), covariance.diag().sqrt(), 1e-9);
        let new = Problem::simulate(3, x.ncols(), 1).x;
        let offsets = &new - problem.x.mean_axis(Axis(0)).unwrap();
        let expected = offsets.dot(&covariance).dot(&offsets.t()).diag().to_owned() + noise * (1.0 + 1.0 / rows);
        assert_close(fit.predictive_variances(&new).unwrap(), expected, 1e-9);
    }
}

#[test]
fn evidence_is_at_mackays_fixed_point() {
    for (rows, columns) in [(60, 8), (40, 30), (40, 45)] {
        let problem = Problem::simulate(rows, columns, 2);
        let fit = Evidence::new().fit(&problem.data()).unwrap();
        let b = problem.coefficients_and_correlations(fit.model()).0;
        let residuals = &problem.y - fit.model().predict(&problem.x).unwrap();
        assert!(fit.warnings().is_empty(), "{rows} by {columns}");
        assert_close([fit.weight_precision()], [fit.df() / b.dot(&b)], 1e-5);
        assert_close([fit.noise_precision()], [(rows as f64 - fit.df()) / residuals.dot(&residuals)], 1e-5);
    }
}

#[test]
fn gcv_is_its_formula_and_a_fold_for_each_row_is_leave_one_out() {
    let problem = Problem::simulate(25, 6, 3);
    let data = problem.data();
    let curve = Ridge::new().gcv().fit(&data).unwrap().curve().unwrap().clone();
    for (&penalty, &error) in curve.settings().iter().zip(curve.errors()) {
        let fit = Ridge::new().penalty(penalty).fit(&data).unwrap();
        let residuals = &problem.y - fit.model().predict(&problem.x).unwrap();
        assert_close([error], [25.0 * residuals.dot(&residuals) / (24.0 - fit.df()).powi(2)], 1e-10);
    }
    let [exact, folded] = [Ridge::new(), Ridge::new().folds(Folds::new(25))].map(|ridge| ridge.fit(&data).unwrap());
    assert_close(folded.curve().unwrap().errors(), exact.curve().unwrap().errors(), 1e-10);
}

#[test]
fn an_ill_conditioned_polynomial_is_recovered() {
    let x = Array2::from_shape_fn((50, 9), |(i, j)| (i as f64 / 49.0).powi(j as i32 + 1));
    let data = Regression::new(&x, x.sum_axis(Axis(1))).unwrap();
    assert_close(Ridge::new().penalty(0.0).fit(&data).unwrap().model().coefficients(), [1.0; 9], 1e-8);
}

#[test]
fn useless_predictors_are_reported() {
    let x = Array2::from_shape_fn((20, 1), |(i, _)| (i / 2) as f64);
    let data = Regression::new(&x, (0..20).map(|i| f64::from(i % 2))).unwrap();
    assert_eq!(Ridge::new().fit(&data).unwrap().warnings()[0].kind(), WarningKind::Boundary);
    assert_eq!(Evidence::new().fit(&data).unwrap().warnings()[0].kind(), WarningKind::Boundary);
}

/// A few singular values are then too small for the Gram matrix, and some are 0.
#[test]
fn nearly_singular_data_match_the_dense_formulas() {
    for (rows, columns) in [(200, 120), (120, 120), (120, 200)] {
        let mut problem = Problem::simulate(rows, columns, 4);
        let noise = Problem::simulate(rows, columns, 5).x;
        if rows >= columns {
            let near_copy = &problem.x.column(3) + 1e-4 * &noise.column(0);
            problem.x.column_mut(4).assign(&near_copy);
            problem.x.rows_mut().into_iter().for_each(|mut row| row[7] = row[0]);
        } else {
            let near_copy = &problem.x.row(3) + 1e-4 * &noise.row(0);
            problem.x.row_mut(4).assign(&near_copy);
            problem.x.columns_mut().into_iter().for_each(|mut column| column[7] = column[0]);
        }
        let (data, x, y) = (problem.data(), problem.standardized().1, &problem.y - problem.y.mean().unwrap());
        let penalties = [1.0, 1e-4, 1e-9, 0.0];
        for (model, penalty) in Ridge::path(&data, &penalties).unwrap().iter().zip(penalties) {
            let (coefficients, correlations) = problem.coefficients_and_correlations(model);
            let slope = (correlations - penalty * &coefficients).fold(0.0, |most, slope| slope.abs().max(most));
            // The Gram matrix keeps about nine digits.
            assert!(slope < 1e-8 * y.dot(&y).sqrt(), "{rows} x {columns} at {penalty}: {slope}");
            if rows > columns {
                assert_close([coefficients[7]], [coefficients[0]], 1e-6);
            }
        }

        // With K = XXᵀ, the residuals are L(K + L)⁻¹y. The intercept adds 1/n to each leverage.
        let penalty = 1e-4;
        let residual_maker = invert(&x.dot(&x.t()), penalty).0 * penalty;
        let misses = residual_maker.dot(&y) / (&residual_maker.diag() - 1.0 / rows as f64);
        assert_close(
            Ridge::leave_one_out_errors(&data, &[penalty]).unwrap(),
            [misses.dot(&misses) / rows as f64],
            1e-7,
        );
    }
}
