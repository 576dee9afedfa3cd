//! Agreement with lars, scikit-learn and pamr. Each file names the version and options that made it.

use ebayes_linear::{Classification, Evidence, Knot, Lars, Lasso, Regression, Ridge, Scaling, ShrunkenCentroids};
use serde_json::Value;

use crate::support::{assert_close, diabetes, prostate};

fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(|| vec![value.as_f64().unwrap()], |items| items.iter().flat_map(numbers).collect())
}

/// Each value on its own, to this relative error.
#[track_caller]
fn assert_matches(found: impl IntoIterator<Item = f64>, expected: &Value, tolerance: f64) {
    let (found, expected): (Vec<f64>, _) = (found.into_iter().collect(), numbers(expected));
    assert_eq!(found.len(), expected.len());
    found.into_iter().zip(expected).for_each(|(found, expected)| assert_close([found], [expected], tolerance));
}

#[test]
fn paths_match_lars() {
    let reference: Value = serde_json::from_str(include_str!("../reference/diabetes_lars.json")).unwrap();
    let (x, y) = diabetes();
    let data = Regression::new(&x, y).unwrap();
    for (name, lars) in
        [("lar", Lars::least_angle()), ("lasso", Lars::lasso()), ("forward.stagewise", Lars::stagewise())]
    {
        let (path, expected) = (lars.fit(&data), &reference["paths"][name]);
        let knots = path.knots();
        assert_matches(knots[..knots.len() - 1].iter().map(Knot::penalty), &expected["lambda"], 1e-9);
        assert_matches(
            knots.iter().flat_map(|knot| knot.model().coefficients().to_vec()),
            &expected["coefficients"],
            1e-9,
        );
        assert_matches(knots.iter().map(|knot| knot.model().intercept()), &expected["intercept"], 1e-9);
        assert_matches(knots.iter().map(Knot::rss), &expected["rss"], 1e-9);
        assert_matches(knots.iter().map(|knot| knot.df() as f64), &expected["df"], 0.0);
        assert_matches(knots.iter().map(|knot| knot.cp().unwrap()), &expected["cp"], 1e-9);
        for (knot, actions) in knots.iter().zip(expected["actions"].as_array().unwrap()) {
            let entering = knot.entering().iter().map(|&j| j as f64 + 1.0);
            assert_matches(entering.chain(knot.leaving().iter().map(|&j| -1.0 - j as f64)), actions, 0.0);
        }
        assert_eq!(path.best_by_cp().unwrap().model().terms().count(), 7 + usize::from(name == "forward.stagewise"));
    }
    let lasso = &reference["paths"]["lasso"];
    for (index, fit) in Lasso::new().path(&data, &numbers(&lasso["lambda"])).unwrap().iter().enumerate() {
        assert_close(fit.model().coefficients(), numbers(&lasso["coefficients"][index]), 1e-9);
    }
}

#[test]
fn ridge_and_evidence_match_scikit_learn() {
    let reference: Value = serde_json::from_str(include_str!("../reference/diabetes_ridge.json")).unwrap();
    let (x, y) = diabetes();
    for (name, scaling) in [("unit_norm", Scaling::UnitNorm), ("raw", Scaling::Centered)] {
        let data = Regression::with_scaling(&x, &y, scaling).unwrap();
        let expected = &reference["fits"][name]["ridge_loo"];
        let errors = Ridge::leave_one_out_errors(&data, &numbers(&expected["penalties"])).unwrap();
        assert_matches(errors, &expected["mean_squared_error"], 1e-9);
        let fit = Ridge::new().penalty(expected["best_penalty"].as_f64().unwrap()).fit(&data).unwrap();
        assert_matches(&fit.model().coefficients() * data.scales(), &expected["coefficients"], 1e-9);
        assert_matches([Ridge::new().fit(&data).unwrap().penalty()], &expected["refined_penalty"], 1e-4);

        let (fit, expected) = (Evidence::new().fit(&data).unwrap(), &reference["fits"][name]["bayesian_ridge"]);
        assert_matches([fit.penalty()], &expected["penalty"], 1e-9);
        assert_matches([fit.noise_precision()], &expected["noise_precision"], 1e-9);
        assert_matches([fit.weight_precision()], &expected["weight_precision"], 1e-9);
        assert_matches([fit.log_likelihood()], &expected["log_marginal_likelihood"], 1e-12);
        assert_matches(&fit.model().coefficients() * data.scales(), &expected["coefficients"], 1e-9);
        assert_matches(fit.sds() * data.scales(), &expected["posterior_sd"], 1e-9);
    }
}

#[test]
fn centroids_match_pamr() {
    let reference: Value = serde_json::from_str(include_str!("../reference/prostate_pamr.json")).unwrap();
    let (x, labels) = prostate();
    let data = Classification::new(&x, labels).unwrap();
    for expected in reference["thresholds"].as_array().unwrap() {
        let fit = ShrunkenCentroids::new().threshold(expected["threshold"].as_f64().unwrap()).fit(&data).unwrap();
        assert_eq!(fit.classifier().features().len(), expected["genes_kept"]);
        assert_eq!(fit.training_errors(), expected["training_errors"]);
        let predicted = fit.classifier().predict(&x).unwrap();
        let wrong = (0..x.nrows()).filter(|&row| predicted[row] != data.labels()[row]);
        assert_matches(wrong.map(|row| row as f64 + 1.0), &expected["misclassified_rows"], 0.0);
        let probabilities = fit.classifier().probabilities(&x).unwrap();
        let sampled = numbers(&reference["sample_rows"]).into_iter().map(|row| probabilities.row(row as usize - 1));
        assert_matches(sampled.flatten().copied(), &expected["probabilities"], 1e-9);
        let top = numbers(&reference["top_genes"]["gene"]);
        let deviations = top.iter().flat_map(|&gene| fit.deviations().column(gene as usize - 1).to_vec());
        assert_matches(deviations, &reference["top_genes"]["d"], 1e-9);
    }
}
