//! Every closed form against adaptive quadrature of the prior's density, which shares no code with it.

use std::f64::consts::PI;

use ebayes_core::{DynPrior, Likelihood, Posterior, PriorFor, Support};
use ebayes_data::{Means, NormalMeans, StudentMeans};
use ebayes_priors::*;
use ebayes_special::e1_scaled;
use proptest::prelude::*;

use crate::support::{TestDensity, assert_near, seeded};

fn on_line(ln_pdf: impl Fn(f64) -> f64 + Send + Sync + 'static) -> TestDensity {
    TestDensity::new(ln_pdf, Support::REAL, &[0.0])
}

/// √(2π) times the density of N(0, sd²) at `u`.
fn normal_kernel(u: f64, sd: f64) -> f64 {
    (-0.5 * (u / sd).powi(2)).exp() / sd
}

/// The number of cases that [`pair`] knows.
const PAIRS: usize = 12;

/// A built-in prior, and the density of the same one in standard units.
fn pair<L: Means>(index: usize, center: f64, scale: f64) -> (DynPrior<L>, TestDensity) {
    fn boxed<L: Likelihood>(prior: ebayes_core::Result<impl PriorFor<L>>) -> DynPrior<L> {
        Box::new(prior.unwrap())
    }
    let stretched = |values: &[f64]| values.iter().map(|value| value * scale).collect::<Vec<_>>();
    let on_scales = |ln_pdf: fn(f64) -> f64, support| TestDensity::new(ln_pdf, support, &[1.0]);
    match index {
        0 => (boxed(Normal::new(center, scale)), on_line(|u| -0.5 * u * u)),
        1 => (boxed(Laplace::new(center, scale)), on_line(|u| -u.abs())),
        2 => (boxed(Exponential::new(center, scale)), TestDensity::new(|u| -u, Support::POSITIVE, &[0.0])),
        3 => (boxed(StudentT::new(center, scale, 0.7)), on_line(|u| -0.85 * (u * u / 0.7).ln_1p())),
        4 => (boxed(StudentT::new(center, scale, 40.0)), on_line(|u| -20.5 * (u * u / 40.0).ln_1p())),
        5 => (boxed(Horseshoe::new(center, scale)), on_line(|u| e1_scaled(0.5 * u * u).ln())),
        6 => (
            boxed(ScaleMixture::new(on_scales(|s| s.ln() - 0.5 * s * s, Support::POSITIVE), center, scale)),
            on_line(|u| -u.abs()),
        ),
        // A mixing density with edges, which the trapezoid rule cannot handle.
        7 => (
            boxed(ScaleMixture::new(on_scales(|s| -2.0 * s.ln(), Support::new(1.0, f64::INFINITY)), center, scale)),
            on_line(|u| (-(-0.5 * u * u).exp_m1() / (u * u)).ln()),
        ),
        8 => (
            boxed(NormalMixture::new(center, stretched(&[0.3, 4.0]), [0.7, 0.3])),
            on_line(|u| (0.3 / 4.0 + 0.7 * normal_kernel(u * (1.0 - 0.09 / 16.0_f64).sqrt(), 0.3)).ln() - u * u / 32.0),
        ),
        9 => {
            let steps = |u: f64| if u < 0.0 { 0.1_f64 } else { 0.1 + if u < 1.0 { 0.5 } else { 0.0 } }.ln();
            let prior = Unimodal::new(center, stretched(&[-2.0, 1.0, 3.0]), [0.2, 0.5, 0.3]);
            (boxed(prior), TestDensity::new(steps, Support::new(-2.0, 3.0), &[0.0, 1.0]))
        }
        10 => {
            let steps = |u: f64| if u.abs() < 0.001 { 500.25_f64 } else { 0.25 }.ln();
            let prior = Unimodal::symmetric(center, stretched(&[0.001, 2.0]), [0.5, 0.5]);
            (boxed(prior), TestDensity::new(steps, Support::new(-2.0, 2.0), &[-0.001, 0.001]))
        }
        _ => {
            let components =
                |u: f64| ebayes_special::ln_add_exp(-0.5 * (u + 2.0).powi(2), 3.0_f64.ln() - 0.5 * (u - 1.0).powi(2));
            let prior = LocationMixture::new(0.0, scale, [center - 2.0 * scale, center + scale], [1.0, 3.0]);
            (boxed(prior), TestDensity::new(components, Support::REAL, &[-2.0, 1.0]))
        }
    }
}

#[track_caller]
fn assert_same_distribution(found: &dyn Posterior, expected: &dyn Posterior, cut: f64, tolerance: f64) {
    let near_log = |found: f64, expected: f64| assert_near(found, expected, tolerance * expected.abs().max(1.0));
    near_log(found.ln_marginal(), expected.ln_marginal());
    assert_near(found.mean(), expected.mean(), tolerance * expected.sd());
    assert_near(found.sd(), expected.sd(), tolerance * expected.sd());
    near_log(found.split(cut).ln_below, expected.split(cut).ln_below);
    near_log(found.split(cut).ln_above, expected.split(cut).ln_above);
    assert_near(found.quantile(0.025), expected.quantile(0.025), 10.0 * tolerance * expected.sd());
}

fn compare<L: Means>(index: usize, center: f64, scale: f64, data: &L, tolerance: f64) {
    let (prior, density) = pair::<L>(index, center, scale);
    let oracle = Numeric::new(density, center, scale).unwrap();
    let expected = oracle.posterior(data, 0).unwrap();
    assert_same_distribution(&*prior.posterior(data, 0).unwrap(), &*expected, 0.0, tolerance);

    let mut quick = [0.0];
    prior.ln_marginal_into(data, 0, &mut quick).unwrap();
    assert_near(quick[0], expected.ln_marginal(), tolerance * expected.ln_marginal().abs().max(1.0));
    let [found, expected] = [prior.predictive(data, 0), oracle.predictive(data, 0)].map(Option::unwrap);
    assert_near(found.ln_below.exp(), expected.ln_below.exp(), 1e-3);
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn under_normal_noise(index in 0..PAIRS, center in -2.0..2.0, ln_scale in -5.0..4.0_f64, spread in -4.5..4.5_f64) {
        let data = NormalMeans::with_common_se([0.7 * spread.sinh()], 0.7).unwrap();
        compare(index, center, ln_scale.exp(), &data, 1e-8);
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    /// The tails about the centre have formulas of their own. The scales reach far from the standard error.
    #[test]
    fn about_the_centre(index in 0..PAIRS - 1, ln_scale in -9.0..7.0_f64, spread in -5.0..5.0_f64) {
        let data = NormalMeans::with_common_se([0.7 * spread.sinh()], 0.7).unwrap();
        compare(index, 0.0, ln_scale.exp(), &data, 1e-8);
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn under_student_noise(index in 0..PAIRS, ln_scale in -3.0..3.0_f64, spread in -4.0..4.0_f64, ln_df in 1.2..12.0_f64) {
        let means = NormalMeans::with_common_se([0.7 * spread.sinh()], 0.7).unwrap();
        compare(index, 0.3, ln_scale.exp(), &StudentMeans::new(means, [ln_df.exp()]).unwrap(), 1e-7);
    }
}

#[test]
fn with_no_data_the_posterior_is_the_prior() {
    let uninformative = NormalMeans::with_common_se([5.0], f64::INFINITY).unwrap();
    for index in 0..PAIRS {
        let (prior, density) = pair(index, 0.3, 2.0);
        let oracle = Numeric::new(density, 0.3, 2.0).unwrap();
        let (found, expected) =
            (prior.posterior(&uninformative, 0).unwrap(), oracle.posterior(&uninformative, 0).unwrap());
        assert_near(found.mean(), expected.mean(), 1e-8);
        assert_near(found.sd(), expected.sd(), 1e-8);
        assert_near(found.split(1.0).ln_above, expected.split(1.0).ln_above, 1e-8);
        assert_near(found.quantile(0.9), expected.quantile(0.9), 1e-7);
    }
}

#[test]
fn a_spike_takes_its_share_by_bayes_rule() {
    let data = NormalMeans::with_common_se([2.0], 1.0).unwrap();
    let (null, slab) = (0.8 * normal_kernel(2.0, 1.0), 0.2 * normal_kernel(2.0, 2.0));
    let (lfdr, ln_marginal) = (null / (null + slab), ((null + slab) / (2.0 * PI).sqrt()).ln());
    let sd = 3.0_f64.sqrt();
    let priors: [DynPrior<NormalMeans>; 4] = [
        Box::new(Spiked::new(0.8, Normal::new(0.0, sd).unwrap()).unwrap()),
        Box::new(NormalMixture::new(0.0, [0.0, sd], [0.8, 0.2]).unwrap()),
        Box::new(LocationMixture::new(0.8, sd, [0.0], [1.0]).unwrap()),
        Box::new(
            Blend::new(
                [(0.8, 0.0), (0.2, sd)].map(|(weight, sd)| (weight, Box::new(Normal::new(0.0, sd).unwrap()) as _)),
            )
            .unwrap(),
        ),
    ];
    for prior in priors {
        let posterior = prior.posterior(&data, 0).unwrap();
        assert_near(posterior.ln_marginal(), ln_marginal, 1e-14);
        assert_near(posterior.split(0.0).ln_at.exp(), lfdr, 1e-14);
        assert_near(posterior.mean(), (1.0 - lfdr) * 1.5, 1e-14);
        assert_near(posterior.variance() + posterior.mean().powi(2), (1.0 - lfdr) * 3.0, 1e-14);
        assert_eq!(posterior.quantile(0.3), 0.0);
        assert_near(posterior.quantile(1.0 - 0.5 * (1.0 - lfdr)), 1.5, 1e-12);
    }
}

#[test]
fn draws_follow_the_posterior_and_their_seed() {
    let data = NormalMeans::with_common_se([1.7], 1.0).unwrap();
    let mut priors: Vec<DynPrior<NormalMeans>> = (0..PAIRS).map(|index| pair(index, 0.0, 1.0).0).collect();
    priors.push(Box::new(Spiked::new(0.5, Laplace::new(0.0, 1.0).unwrap()).unwrap()));
    priors.push(Box::new(Discrete::new([-1.0, 0.5, 2.0], [1.0; 3]).unwrap()));
    for prior in priors {
        let (posterior, sample) = (prior.posterior(&data, 0).unwrap(), draws(&prior, &data, 4000, 3).unwrap());
        for cut in [-0.4, 0.2, 1.0, 2.5] {
            let share = sample[0].iter().filter(|&&draw| draw < cut).count() as f64 / 4000.0;
            assert_near(share, posterior.split(cut).ln_below.exp(), 0.03);
        }
        assert_eq!(sample[0][..9], draws(&prior, &data, 9, 3).unwrap()[0]);
    }
}

#[cfg(feature = "statrs")]
#[test]
fn a_statrs_distribution_is_a_prior_on_any_scale() {
    for unit in [1e-8, 1.0, 1e8] {
        let data = NormalMeans::with_common_se([4.0 * unit], unit).unwrap();
        let laplace = statrs::distribution::Laplace::new(50.0 * unit, 2.0 * unit).unwrap();
        let (found, expected) =
            (Numeric::new(Statrs::new(laplace), 0.0, 1.0).unwrap(), Laplace::new(50.0 * unit, 2.0 * unit).unwrap());
        assert_same_distribution(
            &*found.posterior(&data, 0).unwrap(),
            &*expected.posterior(&data, 0).unwrap(),
            0.0,
            1e-9,
        );
    }
}

#[cfg(feature = "statrs")]
#[test]
#[allow(deprecated)]
fn a_statrs_distribution_gives_its_peak_under_both_names() {
    // The median is 50, and the quartiles lie 2 ln 2 from it.
    let density = Statrs::new(statrs::distribution::Laplace::new(50.0, 2.0).unwrap());
    for peaks in [density.peaks(), density.landmarks()] {
        assert_eq!(peaks.len(), 1);
        assert_near(peaks[0].at, 50.0, 1e-9);
        assert_near(peaks[0].width, 2.0 * 2.0_f64.ln(), 1e-9);
    }
}

/// A user's prior, and its posterior, in which each provided method gives a value that the default would not.
#[derive(Clone)]
struct OwnMethods;

impl Posterior for OwnMethods {
    fn ln_marginal(&self) -> f64 {
        // The density of the estimate 0 under a null effect, so that the data leave the spike's share as it was.
        -0.5 * (2.0 * PI).ln()
    }

    fn mean(&self) -> f64 {
        2.0
    }

    fn sd(&self) -> f64 {
        1.0
    }

    fn split(&self, _t: f64) -> TailProbabilities {
        TailProbabilities::continuous(0.5_f64.ln(), 0.5_f64.ln())
    }

    fn quantile(&self, _p: f64) -> f64 {
        2.0
    }

    fn cdf(&self, _t: f64) -> f64 {
        0.2
    }

    fn variance(&self) -> f64 {
        7.0
    }

    fn lfsr(&self) -> f64 {
        0.1
    }

    fn atoms(&self) -> Vec<f64> {
        vec![5.0]
    }

    fn kappa(&self) -> Option<f64> {
        Some(0.4)
    }

    fn draw(&self, _uniform: &mut dyn FnMut() -> f64) -> f64 {
        9.0
    }
}

impl Prior for OwnMethods {
    fn unconditional(&self) -> Result<Box<dyn Posterior + '_>> {
        Ok(Box::new(Self))
    }
}

impl PriorFor<NormalMeans> for OwnMethods {
    fn condition<'a>(&'a self, _data: &'a NormalMeans, _row: usize) -> Result<Box<dyn Posterior + 'a>> {
        Ok(Box::new(Self))
    }
}

impl LocationScale for OwnMethods {
    fn center(&self) -> f64 {
        0.0
    }

    fn scale(&self) -> f64 {
        1.0
    }

    fn placed(&self, _center: f64, _scale: f64) -> Result<Self> {
        Ok(Self)
    }
}

#[test]
fn a_spike_uses_its_slabs_own_methods() {
    let data = NormalMeans::with_common_se([0.0], 1.0).unwrap();
    let prior = Spiked::new(0.25, OwnMethods).unwrap();
    let posterior = prior.posterior(&data, 0).unwrap();
    let posterior: &dyn Posterior = &*posterior;
    assert_near(posterior.variance(), 0.75 * 7.0 + 0.25 * 0.75 * 4.0, 1e-14);
    assert_near(posterior.lfsr(), 0.25 + 0.75 * 0.1, 1e-14);
    assert_near(posterior.cdf(1.0), 0.25 + 0.75 * 0.2, 1e-14);
    assert_near(posterior.kappa().unwrap(), 0.25 + 0.75 * 0.4, 1e-14);
    assert_eq!(posterior.atoms(), [0.0, 5.0]);
    assert_eq!(posterior.draw(&mut || 0.5), 9.0);
}
