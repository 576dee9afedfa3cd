//! The compressed path against the rows themselves, with standard errors across six orders of magnitude.

use std::f64::consts::LN_10;
use std::sync::atomic::{AtomicUsize, Ordering};

use ebayes_numeric::Random;
use ebayes_priors::*;

use crate::support::assert_near;

/// Filling every panel between the least and the greatest standard error would take millions of rows. So the standard
/// errors fall in narrow bands, one at each of these powers of ten.
const SE_EXPONENTS: [i32; 7] = [-3, -2, -1, 0, 1, 2, 3];
const ROWS_PER_BAND: usize = 5000;
/// The columns of every this-many-th row are compared.
const CHECKED_STRIDE: usize = 23;

/// Rows whose effects are 0 or, for one in fifty, of any size from 10⁻³ to 10. The bands are interleaved.
fn simulate() -> NormalMeans {
    let mut random = Random::new(6, 0);
    let (mut estimates, mut standard_errors) = (Vec::new(), Vec::new());
    for _ in 0..ROWS_PER_BAND {
        for exponent in SE_EXPONENTS {
            // A band starts at the power of two nearest to its power of ten, and so fills one class of panels.
            let least_se = 10.0_f64.powi(exponent).log2().round().exp2();
            let se = least_se * (1.0 + 0.25 * random.uniform());
            let size = if random.uniform() < 0.98 { 0.0 } else { 10.0_f64.powf(4.0 * random.uniform() - 3.0) };
            estimates.push(size * random.normal() + se * random.normal());
            standard_errors.push(se);
        }
    }
    NormalMeans::new(estimates, standard_errors).unwrap()
}

/// A prior that counts the posteriors asked of it, to show that a table was interpolated.
struct Counting<P> {
    prior: P,
    posteriors: AtomicUsize,
}

impl<P: Prior> Prior for Counting<P> {
    fn unconditional(&self) -> Result<Box<dyn Posterior + '_>> {
        self.prior.unconditional()
    }

    fn null(&self) -> Option<f64> {
        self.prior.null()
    }
}

impl<P: PriorFor<NormalMeans>> PriorFor<NormalMeans> for Counting<P> {
    fn condition<'a>(&'a self, data: &'a NormalMeans, row: usize) -> Result<Box<dyn Posterior + 'a>> {
        self.posteriors.fetch_add(1, Ordering::Relaxed);
        self.prior.condition(data, row)
    }
}

/// Fits `family` to the compressed data, and checks the log-likelihood and the table against the rows.
fn assert_matches_the_rows(family: &DynFamily<NormalMeans>) -> f64 {
    let data = simulate();
    assert!(data.compressed().len() < data.len() / 4, "{} nodes", data.compressed().len());
    let fit = family.fit(&data).unwrap();
    assert!(fit.converged());
    let (log_likelihood, plain) = (fit.log_likelihood(), data.clone().row_by_row());
    let exact = plain.sum(|rows, start, out| fit.prior().ln_marginal_into(rows, start, out)).unwrap();
    assert_near(log_likelihood, exact, 1e-3);

    let prior = Counting { prior: fit.into_prior(), posteriors: AtomicUsize::new(0) };
    let effects = [Column::Mean, Column::Sd, Column::Lower, Column::Upper];
    let others = [Column::Log10Lfsr, Column::Lfdr, Column::PAbove, Column::Kappa];
    let request = Request::new(effects.into_iter().chain(others)).threshold(0.01);
    let table = shrink(&prior, &data, &request).unwrap();
    let evaluated = prior.posteriors.load(Ordering::Relaxed);
    assert!(evaluated < 3 * data.len() / 4, "{evaluated} posteriors were evaluated");

    let rows: Vec<usize> = (0..data.len()).step_by(CHECKED_STRIDE).collect();
    for (column, exact) in shrink(&prior, &plain.select(&rows).unwrap(), &request).unwrap().iter() {
        for (&row, &exact) in rows.iter().zip(exact) {
            let found = table.get(column).unwrap()[row];
            let (found, exact, unit) = match column {
                _ if effects.contains(&column) => (found, exact, data.se(row)),
                Column::Log10Lfsr => (LN_10 * found, LN_10 * exact, (LN_10 * exact).abs().max(1.0)),
                _ => (found.ln(), exact.ln(), exact.ln().abs().max(1.0)),
            };
            let is_close = found == exact || (found - exact).abs() <= 1e-8 * unit;
            assert!(is_close, "{column} is {found}, not {exact}, at {:?}", data.peak(row));
        }
    }
    log_likelihood
}

#[test]
fn point_normal_matches_the_rows_and_their_maximum() {
    let family = erase(Normal::family().spiked());
    let log_likelihood = assert_matches_the_rows(&family);
    assert_near(log_likelihood, family.fit(&simulate().row_by_row()).unwrap().log_likelihood(), 1e-3);
}

#[test]
fn point_laplace_matches_the_rows() {
    assert_matches_the_rows(&erase(Laplace::family().spiked()));
}

#[test]
fn horseshoe_matches_the_rows() {
    assert_matches_the_rows(&erase(Horseshoe::family()));
}

#[test]
fn scale_mixture_matches_the_rows() {
    assert_matches_the_rows(&erase(NormalMixture::family()));
}

#[test]
fn unimodal_matches_the_rows() {
    assert_matches_the_rows(&erase(Unimodal::family()));
}

#[test]
fn npmle_matches_the_rows() {
    assert_matches_the_rows(&erase(Npmle::new()));
}

/// The search takes short cuts on many rows. So the directional derivative is evaluated here on a far finer grid, from the
/// priors' own marginal densities.
#[test]
fn on_many_rows_the_gap_still_bounds_every_component() {
    let mut random = Random::new(2, 0);
    let row = |_| {
        let effect = if random.uniform() < 0.9 { 0.0 } else { 2.0 * random.normal() / random.gamma(2.0).sqrt() };
        let se = 0.5 * 4.0_f64.powf(random.uniform());
        (effect + se * random.normal(), se)
    };
    let (estimates, se): (Vec<f64>, Vec<f64>) = (0..100_000).map(row).unzip();
    let data = NormalMeans::new(estimates, se).unwrap();
    let rows = data.compressed();
    assert!(rows.len() > 8192, "{}", rows.len());
    let ln_marginals = |prior: &dyn PriorFor<NormalMeans>| {
        rows.map(|rows, start, out| prior.ln_marginal_into(rows, start, out)).unwrap()
    };
    let uniform = |end: f64| ln_marginals(&Unimodal::new(0.0, [end], [1.0]).unwrap());
    let point = |at: f64| ln_marginals(&Normal::new(at, 0.0).unwrap());
    let cases: [(_, &dyn Fn(f64) -> Vec<f64>); 2] =
        [(erase(Unimodal::family()), &uniform), (erase(Npmle::new()), &point)];
    for (family, component) in cases {
        let fit = family.fit(&data).unwrap();
        let (fitted, gap) = (ln_marginals(fit.prior()), fit.gap().unwrap());
        assert!(gap <= 0.01);
        for t in (-500..=500).map(|step| 0.043 * f64::from(step)) {
            let ln_ratios = component(t).into_iter().zip(&fitted).map(|(own, fitted)| own - fitted);
            let slope: f64 = ln_ratios.enumerate().map(|(row, ln_ratio)| rows.weight(row) * ln_ratio.exp_m1()).sum();
            assert!(slope <= gap + 1e-3, "slope {slope} toward {t}, with gap {gap}");
        }
    }
}
