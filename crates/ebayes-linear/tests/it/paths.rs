//! The sparse paths, against their optimality conditions and each other.

use ebayes_estimators::ThresholdRule;
use ebayes_linear::ndarray::Array2;
use ebayes_linear::{Boosting, Folds, Lars, Lasso, LassoFit, LinearModel, Regression, Scaling};
use proptest::prelude::*;

use crate::support::{Problem, assert_close, cases, diabetes, problems};

#[track_caller]
fn assert_optimal(problem: &Problem, model: &LinearModel, l1: f64, l2: f64, tolerance: f64) {
    let (coefficients, correlations) = problem.coefficients_and_correlations(model);
    for (&b, correlation) in coefficients.iter().zip(correlations) {
        let excess = if b == 0.0 { correlation.abs() - l1 } else { (correlation - l2 * b - l1.copysign(b)).abs() };
        assert!(excess < tolerance, "b = {b}, correlation {correlation}, penalty {l1}");
    }
}

proptest! {
    #![proptest_config(cases(600))]

    #[test]
    fn an_orthonormal_design_gives_soft_thresholding(z in prop::collection::vec(-9.0..9.0, 7), penalty in 0.0..9.0) {
        let hadamard = |(i, j): (usize, usize)| (-1.0_f64).powi((i & (j + 1)).count_ones() as i32) / 8.0_f64.sqrt();
        let x = Array2::from_shape_fn((8, 7), hadamard);
        let data = Regression::new(&x, x.dot(&ebayes_linear::ndarray::aview1(&z)) + 3.0).unwrap();
        let expected: Vec<f64> = z.iter().map(|&z| ThresholdRule::SOFT.apply(z, penalty)).collect();
        assert_close(Lasso::new().penalty(penalty).fit(&data).unwrap().model().coefficients(), &expected, 1e-10);
        assert_close(Lars::lasso().fit(&data).at_penalty(penalty).unwrap().coefficients(), &expected, 1e-10);
    }

    #[test]
    fn the_exact_lasso_is_optimal_at_and_between_its_knots(problem in problems()) {
        let path = Lars::lasso().fit(&problem.data());
        prop_assert!(path.warnings().is_empty());
        for knot in path.knots() {
            let residuals = &problem.y - knot.model().predict(&problem.x).unwrap();
            prop_assert!((knot.rss() - residuals.dot(&residuals)).abs() < 1e-7);
            for penalty in [knot.penalty(), 0.9 * knot.penalty()] {
                assert_optimal(&problem, &path.at_penalty(penalty).unwrap(), penalty, 0.0, 1e-8);
            }
        }
    }

    #[test]
    fn moving_columns_tie_for_the_largest_correlation(problem in problems(), is_stagewise: bool) {
        let path = if is_stagewise { Lars::stagewise() } else { Lars::least_angle() }.fit(&problem.data());
        prop_assert!(path.warnings().is_empty());
        for pair in path.knots().windows(2) {
            let (before, correlations) = problem.coefficients_and_correlations(&pair[0].model());
            let (after, left) = problem.coefficients_and_correlations(&pair[1].model());
            prop_assert!(left.iter().all(|correlation| correlation.abs() < pair[1].penalty() + 1e-8));
            for (change, correlation) in (after - before).into_iter().zip(correlations).filter(|term| term.0.abs() > 1e-9) {
                prop_assert!((correlation.abs() - pair[0].penalty()).abs() < 1e-8);
                prop_assert!(!is_stagewise || change * correlation > -1e-12);
            }
        }
    }

    #[test]
    fn coordinate_descent_is_optimal(problem in problems(), ratio in prop::sample::select(vec![1.0, 0.5, 0.01])) {
        let (data, lasso) = (problem.data(), Lasso::new().l1_ratio(ratio).tolerance(1e-13));
        let penalties: Vec<f64> = lasso.grid(&data).unwrap().into_iter().step_by(7).chain([0.0]).collect();
        for fit in lasso.path(&data, &penalties).unwrap() {
            prop_assert!(fit.warnings().is_empty(), "gap {} at {}", fit.gap(), fit.penalty());
            // Any steeper slope, and one coordinate could gain more than the gap allows.
            let (l1, l2) = (ratio * fit.penalty(), (1.0 - ratio) * fit.penalty());
            let steepest = (1e-13 * problem.y.var(0.0) * problem.y.len() as f64 * (1.0 + l2)).sqrt();
            assert_optimal(&problem, fit.model(), l1, l2, steepest + 1e-12);
        }
    }
}

#[test]
fn the_gap_bounds_the_distance_to_the_optimum() {
    let problem = Problem::simulate(60, 200, 5);
    let (data, penalty) = (problem.data(), 0.2);
    let objective = |model: &LinearModel| {
        let residuals = &problem.y - model.predict(&problem.x).unwrap();
        0.5 * residuals.dot(&residuals) + penalty * problem.coefficients_and_correlations(model).0.abs().sum()
    };
    let path = Lars::lasso().fit(&data);
    let rough = &Lasso::new().tolerance(0.1).path(&data, &[penalty]).unwrap()[0];
    let excess =
        (objective(rough.model()) - objective(&path.at_penalty(penalty).unwrap())) / (0.5 * path.knots()[0].rss());
    assert!(excess > 0.0 && excess <= rough.gap() && rough.gap() <= 0.1, "{excess} and {}", rough.gap());
}

#[test]
fn both_lassos_cross_validate_alike_and_find_the_signal() {
    for (rows, columns) in [(80, 10), (50, 300)] {
        let data = Problem::simulate(rows, columns, 4).data();
        let fit = Lasso::new().folds(Folds::new(5).seed(3)).fit(&data).unwrap();
        let exact = Lars::lasso().cross_validate(&data, Folds::new(5).seed(3)).unwrap();
        assert_close(fit.curve().unwrap().errors(), exact.errors(), 1e-7);
        assert_close(fit.model().coefficients().iter().take(3), [2.0, -1.0, 0.5], 0.25);
        assert!(exact.simplest_within_one_se() < exact.best());
    }
}

#[test]
fn boosting_approaches_the_stagewise_path() {
    let (x, y) = diabetes();
    let problem = Problem { x, y: y.into() };
    let (data, path) = (problem.data(), Lars::stagewise().fit(&problem.data()));
    let distance = |rate: f64| {
        let boosted = Boosting::new((40.0 / rate) as usize).rate(rate).fit(&data).unwrap();
        let at = |time: u32| {
            let (found, correlations) =
                problem.coefficients_and_correlations(&boosted.after((f64::from(time) / rate) as usize));
            let exact = path.at_penalty(correlations.fold(0.0, |most, c| c.abs().max(most))).unwrap();
            (found - problem.coefficients_and_correlations(&exact).0).abs().sum()
        };
        (1..=40).map(at).fold(0.0, f64::max)
    };
    let [coarse, fine] = [0.1, 0.001].map(distance);
    assert!(fine < coarse / 20.0 && fine < 5.0, "{coarse} and {fine}");
    let curve = Boosting::new(500).cross_validate(&data, Folds::default()).unwrap();
    assert!(curve.errors()[curve.best()] < 0.55 * curve.errors()[0]);
}

#[test]
fn tied_columns_enter_at_one_knot() {
    let data = Regression::with_scaling(&Array2::eye(4), [2.0, -2.0, 1.0, 2.0], Scaling::Raw).unwrap();
    let path = Lars::lasso().fit(&data);
    assert_eq!(path.knots().iter().map(|knot| knot.entering()).collect::<Vec<_>>(), [&[0, 1, 3][..], &[2], &[]]);
    assert_eq!(Lars::lasso().max_steps(1).fit(&data).warnings().len(), 1);
}

/// The largest violation of the elastic net's optimality conditions, as a share of l₁.
fn optimality_error(problem: &Problem, fit: &LassoFit, l1_ratio: f64) -> f64 {
    let (l1, l2) = (l1_ratio * fit.penalty(), (1.0 - l1_ratio) * fit.penalty());
    let (coefficients, correlations) = problem.coefficients_and_correlations(fit.model());
    let violation = |(&b, &c): (&f64, &f64)| if b == 0.0 { c.abs() - l1 } else { (c - l2 * b - l1.copysign(b)).abs() };
    coefficients.iter().zip(&correlations).map(violation).fold(0.0, f64::max) / l1
}

#[test]
fn wide_elastic_nets_are_optimal_along_the_path() {
    let mut problem = Problem::simulate(100, 600, 3);
    problem.x.rows_mut().into_iter().for_each(|mut row| row[7] = row[0]);
    let data = problem.data();
    for (l1_ratio, tolerance) in
        [(0.05, 1e-10), (0.5, 1e-10), (0.5, 1e-14), (0.9, 1e-10), (0.9999, 1e-10), (1.0, 1e-10)]
    {
        let lasso = Lasso::new().l1_ratio(l1_ratio).tolerance(tolerance);
        let mut penalties = lasso.grid(&data).unwrap();
        // The path then jumps up, repeats a penalty, and jumps far down.
        penalties.extend([penalties[20], penalties[20], 0.01 * penalties[99]]);
        let path = lasso.path(&data, &penalties).unwrap();
        for fit in path.iter().rev().take(4).chain(path.iter().step_by(7)) {
            assert!(fit.warnings().is_empty() && fit.gap() <= tolerance);
            let error = optimality_error(&problem, fit, l1_ratio);
            assert!(error < 1e-7, "α = {l1_ratio}, L = {}: {error}", fit.penalty());
        }
        if l1_ratio <= 0.5 {
            let model = path[99].model();
            assert!(model.terms().count() > data.rows());
            assert_close([model.coefficients()[7]], [model.coefficients()[0]], 1e-9);
        }
    }
}

#[test]
fn nearly_square_lassos_are_optimal_along_the_path() {
    for columns in [100, 140] {
        let mut problem = Problem::simulate(100, columns, 3);
        problem.x.rows_mut().into_iter().for_each(|mut row| row[7] = row[0]);
        let (data, lasso) = (problem.data(), Lasso::new());
        let mut penalties = lasso.grid(&data).unwrap();
        penalties.extend([penalties[20], 1e-3 * penalties[99]]);
        for fit in lasso.path(&data, &penalties).unwrap() {
            assert!(fit.warnings().is_empty() && optimality_error(&problem, &fit, 1.0) < 1e-6, "L = {}", fit.penalty());
        }
    }
}
