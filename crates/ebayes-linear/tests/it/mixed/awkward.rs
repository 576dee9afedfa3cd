//! Data and models that have no ordinary fit.

use ebayes_core::WarningKind;
use ebayes_linear::mixed::Frame;
use proptest::prelude::*;

use super::{assert_near, cases, fit};

const Y: [f64; 8] = [1.0, 2.5, 5.0, 4.0, 9.0, 7.5, 3.0, 3.5];

fn frame() -> Frame {
    Frame::new()
        .with_numbers("y", Y)
        .with_numbers("x", [0.0, 1.0, 1.0, 3.0, 2.0, 0.0, 5.0, 1.0])
        .with_labels("g", "aabbccdd".chars().map(String::from))
        .with_labels("arm", "uvuvuvuv".chars().map(String::from))
}

#[test]
fn errors_name_the_cause() {
    let with_z = |z: &[f64]| frame().with_numbers("z", z);
    let many = || (0..3000).map(f64::from);
    let wide = Frame::new().with_numbers("y", many()).with_numbers("g", many().map(|row| row % 20.0));
    let cases = [
        ("y ~ z + (1 | g)", frame(), "no column `z`"),
        ("y ~ z + (1 | g)", with_z(&[1.0]), "z has length 1"),
        ("y ~ z + (1 | g)", with_z(&[f64::NAN; 8]), "z[0] is NaN"),
        ("y ~ (1 | z)", with_z(&[f64::INFINITY; 8]), "z[0] is inf"),
        ("arm ~ (1 | g)", frame(), "`arm` holds labels"),
        ("y ~ (1 | z)", with_z(&[1.0; 8]), "`z` has one level"),
        ("y ~ factor(z) + (1 | g)", with_z(&[1.0; 8]), "two categories"),
        ("y ~ (1 | z)", with_z(&Y), "8 random effects for 8 rows"),
        ("y ~ (z | arm)", with_z(&[2.0; 8]), "slope of `z`"),
        ("y ~ z + (1 | g)", with_z(&Y), "fit `y` exactly"),
        ("z ~ (1 | g)", with_z(&[0.0; 8]), "fit `z` exactly"),
        ("y ~ x:z + (1 | g)", with_z(&[1e308; 8]), "`x:z` overflows"),
        ("z ~ (1 | g)", with_z(&Y.map(|y| y * 1e200)), "rescale"),
        ("z ~ (1 | g)", with_z(&Y.map(|y| y * 1e-200)), "rescale"),
        ("y ~ (1 | g)", Frame::new().with_numbers("y", [0.0; 0]), "at least 3"),
        ("y ~ factor(id) + (1 | g)", wide.clone().with_numbers("id", many()), "limit is 2000"),
        ("y ~ (factor(g) | g)", wide, "limit is 100"),
    ];
    for (formula, frame, cause) in cases {
        let message = fit(formula, &frame).unwrap_err().to_string();
        assert!(message.contains(cause), "{formula}: {message}");
    }
}

#[test]
fn a_redundant_predictor_is_left_out() {
    let frame = frame().with_numbers("constant", [0.1; 8]);
    let (plain, redundant) =
        (fit("y ~ x + (1 | g)", &frame).unwrap(), fit("y ~ constant + x + (1 | g)", &frame).unwrap());
    assert_eq!(redundant.fixed().names(), ["(Intercept)", "x"]);
    assert_eq!(redundant.predict(&frame), plain.predict(&frame));
    assert_eq!(redundant.warnings()[0].kind(), WarningKind::Redundant);
}

#[test]
fn groups_without_noise_keep_their_means() {
    let y = [1.0, 1.0, 4.0, 4.0, 9.0, 9.0, 2.0, 2.0];
    let fit = fit("y ~ (1 | g)", &frame().with_numbers("y", y)).unwrap();
    assert!(fit.warnings()[0].to_string().contains("residual variance"));
    fit.predict(&frame()).unwrap().into_iter().zip(y).for_each(|(predicted, y)| assert_near(predicted, y, 1e-6));
}

#[test]
fn unseen_groups_get_the_prior_mean_and_unseen_categories_an_error() {
    let fit = fit("y ~ arm + (1 | g)", &frame()).unwrap();
    let new = Frame::new().with_labels("g", ["c", "z"]);
    let predicted = fit.predict(&new.clone().with_labels("arm", ["v", "v"])).unwrap();
    // The design is balanced, so the fixed part is the arm's mean.
    assert_near(predicted[1], 4.375, 1e-12);
    assert_near(predicted[0] - predicted[1], fit.random()[0].means()[[2, 0]], 1e-12);
    assert!(fit.predict(&new.with_labels("arm", ["v", "w"])).unwrap_err().to_string().contains("`w`"));
}

#[test]
fn labels_that_hold_colons_are_distinct_groups() {
    let frame = frame().with_labels("a", ["p:q", "p"].repeat(4)).with_labels("b", ["r", "q:r"].repeat(4));
    assert_eq!(fit("y ~ (1 | a:b)", &frame).unwrap().random()[0].levels().len(), 2);
}

fn small() -> impl Strategy<Value = f64> {
    (0..3).prop_map(f64::from)
}

fn mostly(ordinary: impl Strategy<Value = f64>) -> impl Strategy<Value = f64> {
    prop_oneof![25 => ordinary, 1 => prop::num::f64::ANY]
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn any_numbers_give_finite_results_or_an_error(
        rows in prop::collection::vec((mostly(small()), small(), mostly(-1.0..1.0)), 0..14),
        formula in prop::sample::select(&["y ~ x + (x | g)", "x ~ 0 + y + (1 | g)", "y ~ (1 | g/x)", "g ~ y + (1 | x)"][..]),
    ) {
        let (x, g, y): (Vec<f64>, Vec<f64>, Vec<f64>) = rows.into_iter().collect();
        let frame = Frame::new().with_numbers("x", x).with_numbers("g", g).with_numbers("y", y);
        if let Ok(fit) = fit(formula, &frame) {
            let effects = fit.random().iter().flat_map(|term| term.means().into_iter().chain(term.sds()));
            prop_assert!(effects.chain(fit.fixed().se()).all(|value| value.is_finite()));
        }
    }
}
