//! Every entry point on extreme input: a result without NaN, or an error.

use ebayes_core::Result;
use ebayes_linear::ndarray::{Array2, array};
use ebayes_linear::*;
use proptest::prelude::*;

use crate::support::{Problem, assert_close, cases};

fn all_models(data: &Regression) -> Vec<Result<LinearModel>> {
    let ridges = [Ridge::new(), Ridge::new().gcv(), Ridge::new().folds(Folds::new(3)), Ridge::new().penalty(0.0)];
    let lassos = [Lasso::new().folds(Folds::new(2)), Lasso::new().l1_ratio(0.5).penalty(0.1)];
    let mut models = vec![
        Evidence::new().fit(data).map(|fit| fit.model().clone()),
        Boosting::new(50).fit(data).map(|path| path.after(usize::MAX)),
        HorseshoeRegression::new().warmup(5).draws(5).fit(data).map(|fit| fit.model().clone()),
    ];
    models.extend(ridges.map(|ridge| ridge.fit(data).map(|fit| fit.model().clone())));
    models.extend(lassos.map(|lasso| lasso.fit(data).map(|fit| fit.model().clone())));
    models.extend([Lars::least_angle(), Lars::lasso(), Lars::stagewise()].map(|lars| lars.fit(data).at_penalty(0.0)));
    models
}

/// Small tables whose columns, the last being the response, are of wildly different sizes.
fn extreme_tables() -> impl Strategy<Value = Array2<f64>> {
    let sizes = prop::sample::select(vec![0.0, 1e-300, 1e-70, 1e-9, 1.0, 1.0, 1.0, 1e9, 1e74, 1e300, f64::NAN]);
    (0..7_usize, prop::collection::vec(sizes, 1..6), prop::collection::vec(-2..3, 30)).prop_map(
        |(rows, sizes, cells)| {
            Array2::from_shape_fn((rows, sizes.len()), |(i, j)| sizes[j] * f64::from(cells[5 * i + j]))
        },
    )
}

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn regressions_give_numbers_or_errors(table in extreme_tables(), scaling in 0..3_usize) {
        let (x, y) = table.view().split_at(ndarray::Axis(1), table.ncols() - 1);
        let Ok(data) = Regression::with_scaling(x, y, [Scaling::UnitNorm, Scaling::Centered, Scaling::Raw][scaling]) else {
            return Ok(());
        };
        for (index, model) in all_models(&data).into_iter().enumerate() {
            prop_assert!(model.as_ref().map_or(true, |model| model.predict(x).unwrap().iter().all(|y| y.is_finite())), "{index}");
        }
        if let Ok(fit) = Evidence::new().fit(&data) {
            prop_assert!(!fit.sds().is_any_nan() && !fit.predictive_variances(x).unwrap().is_any_nan());
            prop_assert!(!fit.covariance().is_any_nan());
        }
    }

    #[test]
    fn classifiers_give_probabilities_or_errors(x in extreme_tables(), classes in 1..4_usize) {
        let Ok(data) = Classification::new(&x, (0..x.nrows()).map(|i| i % classes)) else { return Ok(()) };
        let centroids = ShrunkenCentroids::new().fit(&data).map(|fit| fit.classifier().clone());
        let bayes = BayesClassifier::new().fit(&data).map(|fit| fit.classifier().clone());
        for rule in [centroids, bayes].into_iter().flatten() {
            assert_close(rule.probabilities(&x).unwrap().sum_axis(ndarray::Axis(1)), vec![1.0; x.nrows()], 1e-12);
        }
        prop_assert!(BayesClassifier::new().cross_validate(&data, &[0.1]).map_or(true, |curve| curve.errors()[0] <= 1.0));
    }
}

#[test]
fn units_do_not_change_predictions() {
    for (rows, columns) in [(30, 5), (12, 20)] {
        let Problem { x, y } = Problem::simulate(rows, columns, 8);
        let plain = all_models(&Regression::new(&x, &y).unwrap());
        let rescaled = (&x + 1e4) * ndarray::Array1::from_shape_fn(columns, |j| [1e-60, 1e60][j % 2]);
        for (found, expected) in all_models(&Regression::new(&rescaled, &y).unwrap()).into_iter().zip(plain) {
            assert_close(found.unwrap().predict(&rescaled).unwrap(), expected.unwrap().predict(&x).unwrap(), 1e-6);
        }
    }
}

#[test]
fn threads_do_not_change_results() {
    for (rows, columns) in [(2100, 70), (40, 4000)] {
        let problem = Problem::simulate(rows, columns, 9);
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let models = pool.install(|| all_models(&problem.data()));
            models.into_iter().map(|model| model.unwrap().coefficients().to_owned()).collect::<Vec<_>>()
        });
        assert_eq!(one, three);
    }
}

#[test]
fn errors_name_their_cause() {
    let (x, y) = (array![[1.0, 2.0], [2.0, 1.0], [4.0, 0.0]], [1.0, 2.0, 3.0]);
    let data = Regression::with_names(&x, y, Scaling::UnitNorm, ["age", "dose"]).unwrap();
    let model = Ridge::new().fit(&data).unwrap().model().clone();
    let messages = [
        (model.predict(&array![[1.0, f64::INFINITY]]).err(), "dose[0] is inf, but must be finite"),
        (model.predict(&array![[1.0]]).err(), "a row of x has length 1, but must have length 2"),
        (Regression::new(&x, [1.0]).err(), "y has length 1, but must have length 3"),
        (Regression::new(&(&x * array![1.0, 1e-90]), y).err(), "x.column(1) varies by only"),
        (Evidence::new().fit(&Regression::new(&x, [0.1; 3]).unwrap()).err(), "the response is constant"),
        (Ridge::new().penalty(f64::NAN).fit(&data).err(), "penalty is NaN"),
        (Ridge::new().folds(Folds::new(1)).fit(&data).err(), "folds is 1.0"),
        (Lasso::new().l1_ratio(0.0).fit(&data).err(), "l1_ratio is 0.0"),
        (Lasso::new().tolerance(0.0).fit(&data).err(), "tolerance is 0.0"),
        (Boosting::new(usize::MAX).fit(&data).err(), "steps is"),
        (HorseshoeRegression::new().draws(usize::MAX).fit(&data).err(), "draws is"),
        (HorseshoeRegression::new().chains(0).fit(&data).err(), "chains is 0.0"),
        (Classification::new(&x, [1, 1, 1]).err(), "a classifier needs two classes or more"),
        (Classification::new(&x, [1, 2, 3]).err(), "every row has a label of its own"),
    ];
    for (error, start) in messages {
        assert!(error.as_ref().is_some_and(|error| error.to_string().starts_with(start)), "{error:?}: {start}");
    }
}
