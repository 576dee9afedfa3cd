//! The posterior of the horseshoe's global scale τ and of the noise σ, by nested trapezoid rules.
//!
//! The hierarchy is that of Carvalho, Polson and Scott (2010, Biometrika), who sample it. Given τ and σ, the rows are
//! independent and each has a marginal density m that is quick to evaluate. So we integrate
//!
//! ```text
//! p(ρ, σ | data) ∝ p(ρ) (1/σ) Π m(estimate | τ = ρ σ s, standard error σ se)
//! ```
//!
//! directly, where s is the geometric mean of the standard errors. The outer variable is ln σ, unless σ is known. The
//! inner one is v, which is ln ρ, stretched to the whole line if the prior of ρ is truncated.
//!
//! The posterior can have two modes, one that explains the data as noise and one as signal. Local searches from several
//! starting points find them first, and the outermost rule is made to cover them all. The result is good to about 1e-6.
//! A mode that no search reaches, beyond a deep valley, would be missed.

use std::ops::Range;

use ebayes_core::{Error, Family, Fit, Likelihood, Peak, Result, Support, Warning, WarningKind};
use ebayes_data::{Dataset, Means, NormalMeans};
use ebayes_numeric::{BoxInterpolant, Coordinate, maximize};

use super::hierarchy::SigmaSlice;
use super::model::HierarchyProblem;
use super::{FullBayes, Hierarchy};
use crate::fit::{Trapezoid, TrapezoidTolerance, improper};
use crate::noise::UnderNormalNoise;
use crate::{Horseshoe, ScaleMixture, assess};

/// The variables are logarithms, so the upper tail matters for the moments of τ and σ, and is followed further.
const TOLERANCE: TrapezoidTolerance =
    TrapezoidTolerance { first_step: 0.65, agreement: 3e-4, lower_drop: 22.0, upper_drop: 60.0 };

/// A mode whose log-density is this far below the highest adds nothing to the integral.
const NEGLIGIBLE_MODE: f64 = 22.0;
/// An inner rule with less than this log share of the integral need not reach the tolerance.
const NEGLIGIBLE_SLICE: f64 = -12.0;
/// A node with less than this log share of its rule is not kept.
const NEGLIGIBLE_NODE: f64 = -100.0;
/// How far a search may take ln σ and v, which keeps τ within the range of `f64`.
const FARTHEST: f64 = 240.0;
/// The log-density that a search for a mode may leave to gain. The rules locate the mode again.
const MODE_TOLERANCE: f64 = 1e-3;
/// ln 1e-6. The horseshoe has a pole at its centre, so estimates exactly there make the density grow as σ falls. A mode
/// with ln σ below this is an artefact of such estimates.
const LEAST_LN_SIGMA: f64 = -13.8;
/// Rough posterior standard deviations of v and ln σ, times the square root of the number of rows. They are only the
/// rules' first guesses.
const V_SPREAD: f64 = 5.0;
const LN_SIGMA_SPREAD: f64 = 0.8;
/// Searches start with τ or σ about e³ times smaller than the standard errors, or with τ/σ e² times the data's spread.
const FAR_BELOW: f64 = 3.0;
const FAR_ABOVE: f64 = 2.0;
/// With this many rows the posterior is so narrow that the log-likelihood is nearly a polynomial across it. It is then
/// interpolated within this many of those standard deviations from the mode, if that is good to the tolerance.
const LEAST_ROWS_INTERPOLATED: f64 = 1e4;
const INTERPOLATED_SPREADS: f64 = 14.0;
const INTERPOLATION_TOLERANCE: f64 = 2e-5;
/// The empty interval, for a rule that has no modes to cover.
const NOWHERE: Support = Support::new(f64::INFINITY, f64::NEG_INFINITY);

/// A local maximum of the posterior density.
#[derive(Clone, Copy)]
struct PosteriorMode {
    v: f64,
    /// 0 if σ is known.
    ln_sigma: f64,
    ln_density: f64,
}

/// The finished integral.
struct HierarchyIntegral {
    ln_evidence: f64,
    resolved: bool,
    /// The rule over τ at each value of σ.
    slices: Vec<SigmaSlice>,
}

impl Family<NormalMeans> for FullBayes {
    type Prior = Hierarchy;

    fn fit(&self, data: &NormalMeans) -> Result<Fit<Hierarchy>> {
        let problem = self.pose(data)?;
        let modes = problem.modes()?;
        let PosteriorMode { v, ln_sigma, .. } = modes[0];
        if ln_sigma < LEAST_LN_SIGMA && data.estimates().contains(&self.center) {
            return Err(Error::unsuitable(format!(
                "so many estimates are exactly {:?} that the noise comes out as 0: if they were rounded, \
                 give more digits or a standard error",
                self.center
            )));
        }
        let integrator = HierarchyIntegrator::new(&problem, modes[0])?;
        let integral =
            if self.unknown_noise { integrator.integrate_both(&modes)? } else { integrator.integrate_tau(&modes)? };
        let message = "the integral over the horseshoe's scale did not reach its tolerance";
        let unresolved = (!integral.resolved).then(|| Warning::new(WarningKind::NotConverged, message));

        // The fit to the data is checked at the highest mode.
        let (ln_ratio, _) = problem.ln_ratio_and_ln_prior(v);
        let at_mode = Horseshoe::new(self.center, (ln_ratio + ln_sigma + problem.ln_se).exp())?;
        let report = if self.unknown_noise {
            assess(at_mode, &super::model::rescaled(data, problem.noise_guess * ln_sigma.exp())?)?
        } else {
            assess(at_mode, &problem.data)?
        };
        // The intervals allow for the error in τ, so a small τ does not make them too narrow.
        let warnings = report.warnings().iter().filter(|warning| warning.kind() != WarningKind::Collapsed).cloned();
        let fit = Fit::new(Hierarchy::from_slices(self.center, integral.slices)?, integral.ln_evidence);
        Ok(fit.with_warnings(unresolved).with_warnings(warnings))
    }
}

/// The least interval that holds one coordinate of every mode.
fn span(modes: &[PosteriorMode], coordinate: fn(&PosteriorMode) -> f64) -> Support {
    modes.iter().map(coordinate).fold(NOWHERE, |span, at| Support::new(span.lower.min(at), span.upper.max(at)))
}

impl HierarchyProblem<'_> {
    /// A function that gives the log marginal densities of a run of rows, at ln ρ and ln σ.
    fn kernel(&self, ln_ratio: f64, ln_sigma: f64) -> Result<impl Fn(&NormalMeans, usize, &mut [f64]) -> Result<()>> {
        let tau = (ln_ratio + ln_sigma + self.ln_se).exp();
        let prior = ScaleMixture::from(Horseshoe::new(self.settings.center, tau).map_err(|_| improper())?);
        Ok(move |rows: &NormalMeans, start: usize, out: &mut [f64]| {
            let (range, sigma): (Range<usize>, _) = (start..start + out.len(), ln_sigma.exp());
            let se: Vec<f64> = rows.standard_errors(range.clone()).iter().map(|se| sigma * se).collect();
            prior.ln_marginals(&rows.estimates()[range], &se, out)
        })
    }

    /// The posterior's modes that matter, highest first. They are found on the sketch.
    fn modes(&self) -> Result<Vec<PosteriorMode>> {
        let rows = self.data.sketch();
        // The variables are v and, unless σ is known, ln σ.
        let ln_sigma_of = |variables: &[f64]| variables.get(1).copied().unwrap_or(0.0);
        let ln_posterior = |variables: &[f64]| {
            let (ln_ratio, ln_prior) = self.ln_ratio_and_ln_prior(variables[0]);
            let values = rows.map(self.kernel(ln_ratio, ln_sigma_of(variables))?)?;
            Ok(ln_prior + values.iter().enumerate().map(|(row, value)| rows.weight(row) * value).sum::<f64>())
        };

        // The typical distance from the centre and the least standard error, as logarithms in units of s.
        let ln_distance = |row: usize| (rows.estimates()[row] - self.settings.center).hypot(rows.se(row)).ln();
        let ln_spread =
            (0..rows.len()).map(|row| rows.weight(row) / self.units * ln_distance(row)).sum::<f64>() - self.ln_se;
        let ln_least_se = (0..rows.len()).map(|row| rows.se(row).ln()).fold(f64::INFINITY, f64::min) - self.ln_se;
        let (all_noise, all_signal) = ([ln_least_se - FAR_BELOW, 0.0], [ln_spread + FAR_ABOVE, -FAR_BELOW]);
        let mut starts = vec![all_noise, all_signal];
        starts.extend(self.prior_peaks().into_iter().map(|v| [v, 0.0]));

        let mut modes = Vec::new();
        let dimension = if self.settings.unknown_noise { 2 } else { 1 };
        for start in starts {
            let coordinates = start.map(|at| Coordinate::new(at, 1.0).within(-FARTHEST, FARTHEST));
            let maximum = maximize(ln_posterior, &coordinates[..dimension], MODE_TOLERANCE)?;
            if maximum.value.is_finite() {
                let ln_sigma = ln_sigma_of(&maximum.at);
                modes.push(PosteriorMode { v: maximum.at[0], ln_sigma, ln_density: maximum.value });
            }
        }
        modes.sort_by(|a, b| b.ln_density.total_cmp(&a.ln_density));
        let highest = *modes.first().ok_or_else(|| Error::unsuitable("the prior of τ has no density near the data"))?;
        modes.retain(|mode| mode.ln_density > highest.ln_density - NEGLIGIBLE_MODE);
        Ok(modes)
    }

    /// The log-likelihood of all the rows.
    fn log_likelihood(&self, [ln_ratio, ln_sigma]: [f64; 2]) -> Result<f64> {
        self.data.sum(self.kernel(ln_ratio, ln_sigma)?)
    }
}

/// The nested rules, once the modes are known.
struct HierarchyIntegrator<'a> {
    problem: &'a HierarchyProblem<'a>,
    /// The log-likelihood near the highest mode, as a function of ln ρ and ln σ.
    near_mode: Option<BoxInterpolant>,
}

impl<'a> HierarchyIntegrator<'a> {
    fn new(problem: &'a HierarchyProblem<'a>, mode: PosteriorMode) -> Result<Self> {
        if problem.units < LEAST_ROWS_INTERPOLATED {
            return Ok(Self { problem, near_mode: None });
        }
        let (ln_ratio, _) = problem.ln_ratio_and_ln_prior(mode.v);
        let ln_sigma_spread = if problem.settings.unknown_noise { LN_SIGMA_SPREAD } else { 0.0 };
        let reach = INTERPOLATED_SPREADS / problem.units.sqrt();
        let corners =
            [-reach, reach].map(|reach| [ln_ratio + reach * V_SPREAD, mode.ln_sigma + reach * ln_sigma_spread]);
        let values = BoxInterpolant::nodes(corners).into_iter().map(|point| problem.log_likelihood(point));
        let near_mode =
            BoxInterpolant::through(corners, &values.collect::<Result<Vec<f64>>>()?, INTERPOLATION_TOLERANCE);
        Ok(Self { problem, near_mode })
    }

    /// A first guess at the peak of a variable whose posterior sd is about `spread`/√rows.
    fn first_guess(&self, at: f64, spread: f64) -> Peak {
        Peak::new(at, (spread / self.problem.units.sqrt()).min(1.0))
    }

    /// The integral when σ is known.
    fn integrate_tau(&self, modes: &[PosteriorMode]) -> Result<HierarchyIntegral> {
        let rule = self.inner_rule(0.0, self.first_guess(modes[0].v, V_SPREAD), span(modes, |mode| mode.v))?;
        let slices = vec![self.to_slice(0.0, 0.0, &rule)];
        Ok(HierarchyIntegral { ln_evidence: rule.ln_value, resolved: rule.resolved, slices })
    }

    /// The integral when σ is unknown.
    fn integrate_both(&self, modes: &[PosteriorMode]) -> Result<HierarchyIntegral> {
        // The mode in v moves with σ, so each inner rule starts from the peak that was found at the nearest σ.
        let mut known_peaks = vec![(modes[0].ln_sigma, self.first_guess(modes[0].v, V_SPREAD))];
        let mut integrate_v = |ln_sigma: f64| {
            let distance = |(other, _): &&(f64, Peak)| (other - ln_sigma).abs();
            let nearest = known_peaks.iter().rev().min_by(|a, b| distance(a).total_cmp(&distance(b)));
            let &(_, guess) = nearest.unwrap_or(&known_peaks[0]);
            let rule = self.inner_rule(ln_sigma, guess, NOWHERE)?;
            known_peaks.push((ln_sigma, rule.peak));
            Ok((rule.ln_value, rule))
        };
        let guess = self.first_guess(modes[0].ln_sigma, LN_SIGMA_SPREAD);
        let outer = Trapezoid::new(&mut integrate_v, guess, span(modes, |mode| mode.ln_sigma), TOLERANCE)?;

        let inner_resolved = outer.nodes.iter().all(|node| node.payload.resolved || node.ln_share < NEGLIGIBLE_SLICE);
        let slices = outer.nodes.iter().map(|node| self.to_slice(node.at, node.ln_share, &node.payload)).collect();
        Ok(HierarchyIntegral { ln_evidence: outer.ln_value, resolved: inner_resolved && outer.resolved, slices })
    }

    /// The integral over v at one σ. Each node's payload is its ln ρ.
    fn inner_rule(&self, ln_sigma: f64, guess: Peak, cover: Support) -> Result<Trapezoid<f64>> {
        let mut ln_posterior = |v: f64| {
            let (ln_ratio, ln_prior) = self.problem.ln_ratio_and_ln_prior(v);
            let interpolated = self.near_mode.as_ref().and_then(|polynomial| polynomial.at([ln_ratio, ln_sigma]));
            match ln_prior + interpolated.map_or_else(|| self.problem.log_likelihood([ln_ratio, ln_sigma]), Ok)? {
                ln_density if ln_density < f64::INFINITY => Ok((ln_density, ln_ratio)),
                _ => Err(Error::numerical(format!("the posterior of τ is not a number at {:?}", ln_ratio.exp()))),
            }
        };
        Trapezoid::new(&mut ln_posterior, guess, cover, TOLERANCE)
    }

    /// An inner rule in the units of the data. `ln_share` is its log share of the whole integral.
    fn to_slice(&self, ln_sigma: f64, ln_share: f64, rule: &Trapezoid<f64>) -> SigmaSlice {
        let nodes = rule.nodes.iter().filter(|node| node.ln_share > NEGLIGIBLE_NODE);
        let (taus, shares) =
            nodes.map(|node| ((node.payload + ln_sigma + self.problem.ln_se).exp(), node.ln_share.exp())).unzip();
        SigmaSlice { sigma: self.problem.noise_guess * ln_sigma.exp(), ln_share, taus, shares }
    }
}
