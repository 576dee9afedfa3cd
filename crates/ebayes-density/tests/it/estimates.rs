use ebayes_core::WarningKind;
use ebayes_density::{DensityEstimate, Kernel, Lindsey, Marginal, Sample, Smoother};
use ebayes_numeric::Random;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use quadrature::double_exponential::integrate;

/// Draws from 0.8 N(0, 1) + 0.2 N(3, 1).
fn mixture(count: usize, seed: u64) -> Vec<f64> {
    let mut random = Random::new(seed, 0);
    (0..count).map(|_| random.normal() + if random.uniform() < 0.2 { 3.0 } else { 0.0 }).collect()
}

fn mixture_slope(x: f64) -> f64 {
    3.0 / (1.0 + 4.0 * (4.5 - 3.0 * x).exp()) - x
}

fn smoothers() -> [Box<dyn Smoother>; 3] {
    [Box::new(Lindsey::spline()), Box::new(Lindsey::polynomial()), Box::new(Kernel::new())]
}

fn fit(smoother: &dyn Smoother, values: impl IntoIterator<Item = f64>) -> DensityEstimate {
    smoother.fit(&Sample::new(values).unwrap()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn mass_is_one_and_derivatives_match_differences(seed: u64, x in -2.0..4.0) {
        for smoother in smoothers() {
            let density = fit(&*smoother, mixture(2000, seed));
            let f = |x: f64| density.ln_density(x).value.exp();
            let mass: f64 = (-20..20).map(|i| integrate(f, i.into(), (i + 1).into(), 1e-6).integral).sum();
            prop_assert!((mass - 1.0).abs() < 0.005, "{smoother:?}: {mass}");
            let [below, at, above] = [-1e-5, 0.0, 1e-5].map(|step| density.ln_density(x + step));
            prop_assert!(((above.value - below.value) / 2e-5 - at.slope).abs() < 1e-6);
            prop_assert!(((above.slope - below.slope) / 2e-5 - at.curvature).abs() < 1e-4);
        }
    }

    #[test]
    fn fits_follow_shifts_scales_and_signs(seed: u64, power in -100..100, shift in -1e3..1e3, negate: bool) {
        let scale = 10.0_f64.powi(power) * if negate { -1.0 } else { 1.0 };
        for smoother in smoothers() {
            let values = mixture(500, seed);
            let moved = fit(&*smoother, values.iter().map(|x| scale * (x + shift)));
            let (before, after) = (fit(&*smoother, values).ln_density(1.0), moved.ln_density(scale * (1.0 + shift)));
            prop_assert!((after.value + scale.abs().ln() - before.value).abs() < 1e-6, "{smoother:?}");
            prop_assert!((after.slope * scale - before.slope).abs() < 1e-6, "{smoother:?}");
        }
    }

    #[test]
    fn far_outliers_leave_the_bulk_alone(seed: u64, x in -2.0..4.0) {
        for smoother in smoothers() {
            let values = mixture(1000, seed);
            let spoilt = fit(&*smoother, values.iter().copied().chain([-60.0, 79.0, 80.0, 1e6]));
            prop_assert!((spoilt.ln_density(x).slope - fit(&*smoother, values).ln_density(x).slope).abs() < 1e-9);
            prop_assert!(spoilt.ln_density(80.0).slope.abs() < 0.1);
        }
    }

    #[test]
    fn any_values_give_numbers_or_an_error(values in prop::collection::vec(prop::num::f64::ANY, 0..40)) {
        let finite: Vec<f64> = values.iter().copied().filter(|x| x.is_finite()).collect();
        prop_assert!(finite.len() == values.len() || Sample::new(&values).is_err());
        for smoother in smoothers() {
            if let Ok(density) = Sample::new(&finite).and_then(|sample| smoother.fit(&sample)) {
                prop_assert!(finite.iter().all(|&x| !density.ln_density(x).value.is_nan()), "{smoother:?}");
            }
        }
    }
}

#[test]
fn large_samples_give_the_true_slope() {
    let values = mixture(200_000, 1);
    for smoother in smoothers() {
        let density = fit(&*smoother, values.iter().copied());
        for x in [-2.0, -1.0, 0.0, 1.0, 2.0, 3.0, 4.0] {
            assert!((density.ln_density(x).slope - mixture_slope(x)).abs() < 0.12, "{smoother:?} at {x}");
        }
    }
}

#[test]
fn the_binned_kernel_equals_the_direct_sum() {
    let values = mixture(300, 2);
    let density = fit(&Kernel::new().bandwidth(0.4), values.iter().copied());
    for x in [-2.0, 0.3, 1.7, 4.0] {
        let sum: f64 = values.iter().map(|value| (-0.5 * ((x - value) / 0.4_f64).powi(2)).exp()).sum();
        let expected = sum / (300.0 * 0.4 * std::f64::consts::TAU.sqrt());
        assert!((density.ln_density(x).value - expected.ln()).abs() < 1e-3, "at {x}");
    }
}

#[test]
fn rounding_does_not_disturb_the_fit() {
    for smoother in smoothers() {
        let density = fit(&*smoother, mixture(100_000, 3).iter().map(|x| (10.0 * x).round() / 10.0));
        assert!((density.ln_density(-1.0).slope - mixture_slope(-1.0)).abs() < 0.1, "{smoother:?}");
        assert_eq!(density.warnings(), []);
    }
}

#[test]
fn standard_errors_match_the_spread_over_samples() {
    let fits: Vec<_> = (0..300).map(|seed| fit(&Lindsey::spline().df(6), mixture(3000, seed))).collect();
    let values: Vec<f64> = fits.iter().map(|density| density.ln_density(3.0).value).collect();
    let mean = values.iter().sum::<f64>() / 300.0;
    let spread = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / 299.0).sqrt();
    assert!((fits[0].se(&[(3.0, 1.0)]).unwrap() / spread - 1.0).abs() < 0.2);
}

#[test]
fn a_stiff_fit_and_unusable_samples_are_named() {
    let stiff = fit(&Lindsey::polynomial().df(2), mixture(20_000, 4));
    assert_eq!(stiff.warnings()[0].kind(), WarningKind::PoorFit);
    let error = |values: &[f64]| Lindsey::spline().fit(&Sample::new(values).unwrap()).unwrap_err().to_string();
    assert_eq!(error(&[1.0, 2.0]), "Lindsey's method needs at least 10 usable rows, but has 2");
    assert_eq!(error(&[2.5; 20]), "every value is 2.5, so there is no density to estimate");
}
