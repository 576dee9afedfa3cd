//! The horseshoe's hierarchy, by quadrature and by sampling.

use ebayes_core::{Density, Family, Parameter, Peak, Prior, PriorFor, Support};
use ebayes_data::NormalMeans;
use ebayes_numeric::{Diagnostics, Integral, Random};
use ebayes_priors::{Column, FullBayes, Gibbs, HalfCauchy, Hierarchy, Horseshoe, LocationScale, Request, shrink};
use ndarray::{ArrayView2, Axis};

use crate::support::{assert_near, assert_relative, column};

const SPARSE: &str = include_str!("../data/sparse100.csv");

fn moments() -> Request {
    Request::new([Column::Mean, Column::Sd])
}

#[test]
fn sparse100_matches_an_independent_quadrature_in_any_unit() {
    for unit in [1.0, 1e-7, 3e40] {
        let data = NormalMeans::with_common_se(column(SPARSE, "estimate").iter().map(|x| x * unit), 1.0).unwrap();
        let fit = Horseshoe::full_bayes().unknown_noise().fit(&data).unwrap();
        assert!(fit.warnings().is_empty(), "{:?}", fit.warnings());
        assert_near(fit.prior().sigma().mean() / unit, 1.233_270_9, 1e-5);
        assert_near(fit.prior().tau().mean() / unit, 0.302_351_5, 1e-5);
        for (name, values) in fit.prior().shrink(&data, &moments()).unwrap().iter() {
            values
                .iter()
                .zip(column(SPARSE, name.name()))
                .for_each(|(found, expected)| assert_near(found / unit, expected, 1e-5));
        }
    }
}

/// A normal density of ln t.
struct LogNormal {
    mean: f64,
    sd: f64,
}

impl Density for LogNormal {
    fn ln_pdf(&self, t: f64) -> f64 {
        -0.5 * ((t.ln() - self.mean) / self.sd).powi(2) - (t * self.sd * std::f64::consts::TAU.sqrt()).ln()
    }

    fn peaks(&self) -> Vec<Peak> {
        vec![Peak::new(self.mean.exp(), self.mean.exp() * self.sd)]
    }
}

/// Compares with adaptive quadrature over plain horseshoes. The standard errors have geometric mean 1.
fn assert_matches_direct(settings: &FullBayes, prior: &dyn Density, range: Support, estimates: &[f64]) {
    let data = NormalMeans::new(estimates, (0..estimates.len()).map(|row| [1.0, 0.25, 4.0][row % 3])).unwrap();
    let ln_joint = |u: f64| {
        let mut marginals = vec![0.0; estimates.len()];
        Horseshoe::new(0.0, u.exp()).unwrap().ln_marginal_into(&data, 0, &mut marginals).unwrap();
        marginals.iter().sum::<f64>() + prior.ln_pdf(u.exp()) + u
    };
    let ln_range = Support::new(range.lower.ln().max(-30.0), range.upper.ln().min(30.0));
    let peaks = [Peak::new(-3.0, 0.05), Peak::new(0.0, 1.0)];
    let joint = Integral::new(ln_joint, ln_range, &peaks).unwrap();
    let kept = Integral::new(|u| prior.ln_pdf(u.exp()) + u, ln_range, &peaks).unwrap();
    let mean = |f: &dyn Fn(f64) -> f64| joint.nodes().map(|(u, ln_share)| ln_share.exp() * f(u.exp())).sum::<f64>();
    let given = |tau: f64, f: fn(&dyn ebayes_core::Posterior) -> f64| {
        f(&*Horseshoe::new(0.0, tau).unwrap().posterior(&data, 0).unwrap())
    };

    let fit = settings.fit(&data).unwrap();
    assert!(fit.converged());
    assert_near(fit.log_likelihood(), joint.ln_value() - kept.ln_value(), 1e-6);
    assert_relative(fit.prior().tau().mean(), mean(&|tau| tau), 1e-5);
    for p in [0.025, 0.5, 0.975] {
        let sides = joint.ln_sides(ln_joint, ln_range, fit.prior().tau().quantile(p).unwrap().ln()).unwrap();
        assert_near((sides[0] - joint.ln_value()).exp(), p, 2e-4);
    }
    let row = fit.prior().posterior(&data, 0).unwrap();
    assert_near(row.mean(), mean(&|tau| given(tau, |row| row.mean())), 1e-6);
    assert_near(row.kappa().unwrap(), mean(&|tau| given(tau, |row| row.kappa().unwrap())), 1e-6);
    assert_relative(row.lfsr(), mean(&|tau| given(tau, |row| row.lfsr())), 1e-5);
    assert_near(-row.ln_marginal(), mean(&|tau| given(tau, |row| (-row.ln_marginal()).exp())).ln(), 1e-5);
}

#[test]
fn every_prior_of_tau_matches_direct_integration() {
    let half_cauchy = HalfCauchy::new(1.0).unwrap();
    for estimates in [&[2.5][..], &[0.0, 0.0, 0.0], &[12.0, 0.1, -3.0, 0.4, 2.0, 60.0]] {
        let settings = Horseshoe::full_bayes();
        assert_matches_direct(&settings, &half_cauchy, Support::POSITIVE, estimates);
        for range in [Support::new(0.0, 1.0), Support::new(0.01, 0.2), Support::new(3.0, f64::INFINITY)] {
            assert_matches_direct(
                &settings.clone().truncated(range.lower, range.upper),
                &half_cauchy,
                range,
                estimates,
            );
        }
        assert_matches_direct(
            &settings.tau_prior(LogNormal { mean: -3.0, sd: 0.05 }),
            &LogNormal { mean: -3.0, sd: 0.05 },
            Support::POSITIVE,
            estimates,
        );
    }
}

/// The share of draws below `value` is `p`, within four standard errors.
fn assert_share(draws: ArrayView2<'_, f64>, value: f64, p: f64) {
    let below = draws.mapv(|draw| f64::from(draw < value));
    let size = Diagnostics::new(below.rows().into_iter().map(|chain| chain.to_vec())).unwrap().effective_size();
    assert_near(below.mean().unwrap(), p, 4.0 * (p * (1.0 - p) / size).sqrt());
}

#[test]
fn the_sampler_and_the_quadrature_agree_at_any_sigma() {
    let estimates = &column(SPARSE, "estimate")[..30];
    let se = |sigma: f64| (0..30).map(move |row| sigma * if row == 29 { f64::INFINITY } else { [1.0, 2.0][row % 2] });
    let cases = [
        (Horseshoe::full_bayes(), 1.0, 1.0),
        (Horseshoe::full_bayes().truncated(0.05, 0.3).center(1.0), 50.0, 50.0),
        (Horseshoe::full_bayes().unknown_noise(), 1e-3, 1.0),
        (Horseshoe::full_bayes().unknown_noise(), 400.0, 1.0),
    ];
    for (settings, unit, stated_se) in cases {
        let data = NormalMeans::new(estimates.iter().map(|x| x * unit), se(stated_se)).unwrap();
        let exact = settings.fit(&data).unwrap().into_prior();
        let draws = settings.sample(&data, &Gibbs::new().seed(7).draws(5000)).unwrap();
        assert!(draws.warnings().is_empty(), "{:?}", draws.warnings());
        for p in [0.1, 0.5, 0.9] {
            assert_share(draws.tau(), exact.tau().quantile(p).unwrap(), p);
            if stated_se != unit {
                assert_share(draws.sigma(), exact.sigma().quantile(p).unwrap(), p);
            }
            for row in [0, 1, 20, 29] {
                assert!(draws.effect_diagnostics(row).unwrap().converged());
                let value = exact.posterior(&data, row).unwrap().quantile(p);
                assert_share(draws.effects().index_axis(Axis(2), row), value, p);
            }
        }
    }
}

#[test]
fn draws_follow_their_seed_and_short_chains_warn() {
    let data = NormalMeans::with_common_se([0.4, -1.1, 8.0], 1.0).unwrap();
    let sample = |settings: Gibbs| Horseshoe::full_bayes().sample(&data, &settings);
    let short = |seed: u64| sample(Gibbs::new().seed(seed).warmup(0).draws(10)).unwrap();
    assert!(short(1) == short(1) && short(1) != short(2) && !short(1).warnings().is_empty());
    assert!(sample(Gibbs::new().seed(1).chains(0)).is_err() && sample(Gibbs::new().seed(1).draws(usize::MAX)).is_err());
    assert!(
        Horseshoe::full_bayes().sample(&data.with_weights([1.0, 2.0, 1.0]).unwrap(), &Gibbs::new().seed(1)).is_err()
    );
}

#[test]
fn with_many_rows_it_nears_the_most_likely_scale_and_compression_is_harmless() {
    let mut random = Random::new(1, 0);
    let estimates = (0..20_000).map(|row| random.normal() * if row % 10 == 0 { 4.0 } else { 1.0 });
    let data = NormalMeans::with_common_se(estimates, 1.0).unwrap();
    let hierarchy = Horseshoe::full_bayes().fit(&data).unwrap().into_prior();
    assert_near(
        hierarchy.tau().mean(),
        Horseshoe::family().fit(&data).unwrap().prior().scale(),
        0.05 * hierarchy.tau().sd(),
    );
    let table = shrink(&hierarchy, &data, &moments()).unwrap();
    for row in (0..20_000).step_by(97) {
        assert_near(table.get(Column::Mean).unwrap()[row], hierarchy.posterior(&data, row).unwrap().mean(), 1e-8);
    }
}

#[test]
fn null_data_and_tiny_data_work() {
    let mut random = Random::new(2, 0);
    let nulls = NormalMeans::with_common_se((0..3000).map(|_| random.normal()), 1.0).unwrap();
    for settings in [Horseshoe::full_bayes(), Horseshoe::full_bayes().unknown_noise()] {
        let fit = settings.fit(&nulls).unwrap();
        assert!(fit.warnings().is_empty() && fit.prior().tau().mean() < 0.01);
        assert_near(fit.prior().sigma().mean(), 1.0, 0.04);
    }
    // The posterior of σ has a tail like σ^(−rows − 1).
    for rows in 1..=3 {
        let data = NormalMeans::with_common_se(&[1.0, -2.0, 4.0][..rows], 1.0).unwrap();
        let fit = Horseshoe::full_bayes().unknown_noise().fit(&data).unwrap();
        let (sigma, row) = (fit.prior().sigma(), fit.prior().posterior(&data, 0).unwrap());
        assert_eq!([sigma.mean(), sigma.sd(), row.sd()].map(f64::is_finite), [rows > 1, rows > 2, rows > 2]);
        assert!(fit.converged() && row.mean() > 0.0 && row.mean() < 1.0 && row.quantile(0.975).is_finite());
        // A scale-free prior gives one row the density 1/(2|y|).
        assert!(rows > 1 || (fit.log_likelihood() - 0.5_f64.ln()).abs() < 1e-6);
    }
}

#[test]
fn an_improper_posterior_is_an_error() {
    /// Improper at 0, where the likelihood of null data does not vanish.
    struct Reciprocal;

    impl Density for Reciprocal {
        fn ln_pdf(&self, t: f64) -> f64 {
            -t.ln()
        }
    }

    let data = NormalMeans::with_common_se([0.0, 1.0, 0.0, -0.5], 1.0).unwrap();
    for settings in [Horseshoe::full_bayes().unknown_noise(), Horseshoe::full_bayes().tau_prior(Reciprocal)] {
        let errors = [settings.fit(&data).unwrap_err(), settings.sample(&data, &Gibbs::new().seed(1)).unwrap_err()];
        assert!(errors.iter().all(|error| error.to_string().contains("improper")), "{errors:?}");
    }
    let settings = Horseshoe::full_bayes;
    let rounded = NormalMeans::with_common_se([-2.0, -1.0, 0.0, 1.0, 2.0], 1.0).unwrap();
    let rounded = rounded.with_weights([600.0, 1100.0, 1300.0, 1100.0, 600.0]).unwrap();
    assert!(settings().unknown_noise().fit(&rounded).unwrap_err().to_string().contains("rounded"));
    for invalid in [settings().center(f64::NAN), settings().truncated(2.0, 1.0), settings().truncated(f64::NAN, 1.0)] {
        assert!(invalid.fit(&data).is_err());
    }
    assert!(settings().fit(&NormalMeans::new([1.0], [0.0]).unwrap()).is_err());
}

#[test]
fn outliers_and_uneven_errors_work() {
    let cases = [([1e6, 0.3, -1.0], [1.0; 3]), ([1e30, -1e30, 2e30], [1.0; 3]), ([1e-9, 5.0, 1e7], [1e-9, 1.0, 1e9])];
    for (estimates, se) in cases {
        let data = NormalMeans::new(estimates, se).unwrap();
        for settings in [Horseshoe::full_bayes(), Horseshoe::full_bayes().unknown_noise()] {
            let fit = settings.fit(&data).unwrap();
            let table = fit.prior().shrink(&data, &Request::default()).unwrap();
            assert!(fit.converged() && table.iter().all(|(_, values)| values.iter().all(|value| value.is_finite())));
            assert!((0.0..=1.0).contains(&(table.get(Column::Mean).unwrap()[0] / estimates[0])));
        }
    }
}

#[test]
fn its_parameters_restore_it() {
    let data = NormalMeans::with_common_se([0.4, -1.1, 0.3, 8.0], 1.0).unwrap();
    let hierarchy = Horseshoe::full_bayes().unknown_noise().fit(&data).unwrap().into_prior();
    let list = |name: &str| match hierarchy.parameters().into_iter().find(|parameter| parameter.0 == name) {
        Some((_, Parameter::List(values))) => values,
        other => panic!("{other:?}"),
    };
    let restored = Hierarchy::new(0.0, list("sigmas"), list("taus"), list("weights")).unwrap();
    assert_relative(restored.posterior(&data, 3).unwrap().mean(), hierarchy.posterior(&data, 3).unwrap().mean(), 1e-12);
    assert!(Hierarchy::new(0.0, [0.0; 0], [0.0; 0], [0.0; 0]).is_err());
}

/// With many rows the likelihood is interpolated, and a few nodes stand for the posterior. Here both are replaced by the
/// definitions, under plain horseshoes.
#[test]
fn a_narrow_posterior_matches_its_definition() {
    let mut random = Random::new(2, 0);
    let estimates: Vec<f64> = (0..400_000).map(|row| random.normal() * if row % 10 == 0 { 4.0 } else { 1.0 }).collect();
    let data = NormalMeans::with_common_se(&estimates, 1.0).unwrap();
    let hierarchy = Horseshoe::full_bayes().unknown_noise().fit(&data).unwrap().into_prior();
    let list = |wanted: &str| match hierarchy.parameters().into_iter().find(|(name, _)| name == wanted) {
        Some((_, Parameter::List(values))) => values,
        _ => panic!("no list is called {wanted}"),
    };
    let (sigmas, taus, weights) = (list("sigmas"), list("taus"), list("weights"));
    let horseshoe = |node: usize| Horseshoe::new(0.0, taus[node]).unwrap();

    // At one σ, a node's weight is the posterior density of ln τ times the spacing there.
    let best = (0..weights.len()).max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap();
    let at_sigma = NormalMeans::with_common_se(&estimates, sigmas[best]).unwrap();
    let excess = |node: usize| {
        let log_likelihood = ebayes_priors::assess(horseshoe(node), &at_sigma).unwrap().log_likelihood();
        let (ratio, spacing) = (taus[node] / sigmas[node], (taus[node + 1] / taus[node - 1]).ln());
        weights[node].ln() - log_likelihood - (spacing * ratio / (1.0 + ratio * ratio)).ln()
    };
    (best - 5..best + 5).for_each(|node| assert_near(excess(node), excess(best), 1e-4));

    for x in [0.3, -2.0, 3.5, 6.5, -9.0, 14.0] {
        let (mut mean, mut square, mut lfsr, mut inverse_marginal) = (0.0, 0.0, 0.0, 0.0);
        for (node, weight) in weights.iter().enumerate() {
            let (row, prior) = (NormalMeans::with_common_se([x], sigmas[node]).unwrap(), horseshoe(node));
            let given = prior.posterior(&row, 0).unwrap();
            mean += weight * given.mean();
            square += weight * (given.variance() + given.mean().powi(2));
            lfsr += weight * given.lfsr();
            inverse_marginal += weight * (-given.ln_marginal()).exp();
        }
        let row = NormalMeans::with_common_se([x], 1.0).unwrap();
        let found = hierarchy.posterior(&row, 0).unwrap();
        assert_near(found.mean(), mean, 1e-8);
        assert_near(found.variance(), square - mean * mean, 1e-7);
        assert_near(found.ln_marginal(), -inverse_marginal.ln(), 1e-8);
        assert_relative(found.lfsr(), lfsr, 1e-7);
    }
}
