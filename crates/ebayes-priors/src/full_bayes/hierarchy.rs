//! Each row's posterior under the horseshoe, averaged over the posterior of τ and σ.
//!
//! The fit leaves that posterior as nodes (τⱼ, σⱼ) with probabilities pⱼ. The rows are independent given τ and σ, so
//! for a row that was in the fit
//!
//! p(θ | all rows) = Σ pⱼ p(θ | x, τⱼ, σⱼ).
//!
//! The row has already updated the pⱼ, and does not update them again. Its marginal density given the other rows is the
//! harmonic mean 1/Σ (pⱼ/m(x | τⱼ, σⱼ)), which is known as the conditional predictive ordinate.
//!
//! We integrate over the local scale λ, in θ ~ N(center, λ²), with the same nodes for every τ. So at one σ the whole
//! average over τ is a single mixture of normals, and a row costs one such mixture for each node of σ. When σ is
//! unknown, tail probabilities below about 1e-20 can be too small, because they depend on values of σ beyond the last
//! node. Where the posterior is narrow, most rows take one of the far smaller rules in `reduced`.

use std::borrow::{Borrow, Cow};
use std::f64::consts::FRAC_2_PI;
use std::ops::Range;

use ebayes_core::{Error, Parameter, Posterior, Prior, PriorFor, Requirement, Result};
use ebayes_data::{Means, NormalMeans};
use ebayes_numeric::{dot, vectorized};
use ebayes_special::{ln_add_exp, slice};

use super::hyperparameter::{Hyperparameter, RuleNodes};
use super::model::rescaled;
use super::reduced::{HyperNode, ReducedRule, reduced_rules};
use crate::posterior::{Gaussians, LN_ROOT_TWO_PI, MixturePosterior, exponentiate, possible};
use crate::scale_mixture::{LOCAL_STEP, local_scales};
use crate::{Horseshoe, Request, Table, shrink};

/// A node of σ whose log probability is below this is dropped, since the weights of its nodes of τ could underflow.
const LEAST_LN_SHARE_OF_SIGMA: f64 = -500.0;
/// A node of τ whose probability given σ is below this is skipped. It would cost a pass over the local scales, and add
/// less than the error of the rule for those.
const LEAST_SHARE_OF_TAU: f64 = 1e-13;

/// How far the local scales reach in ln λ beyond the values of τ and the range where a row's likelihood changes. Below,
/// the integrand falls as λ, and above as 1/λ², so each side leaves out under e⁻²⁴, or 4e-11. Each further unit adds
/// six nodes.
const MARGIN_BELOW: f64 = 24.0;
const MARGIN_ABOVE: f64 = 13.0;
/// The same for the prior itself, whose integrand falls as λ below and only as 1/λ above.
const PRIOR_MARGIN: f64 = 30.0;
/// τ is kept between these, in the units of the local scales, so that its square is within the range of `f64`.
const LEAST_TAU: f64 = 1e-140;
const GREATEST_TAU: f64 = 1e140;

/// While the likeliest σ is in this range, the stated standard errors are near enough to the true noise for
/// interpolation. Outside it, a rescaled copy of the data is worth its cost.
const SIGMA_NEAR_ONE: Range<f64> = 0.8..1.25;
/// The log share of the component that stands for the values of σ beyond the last node. It is positive as an `f64`, and
/// so makes the variance infinite, but is too small to change anything else.
const LN_SHARE_BEYOND_NODES: f64 = -600.0;

/// The horseshoe with τ and σ integrated over their posterior, from [`FullBayes`](super::FullBayes).
///
/// A row's posterior is the mean, over τ and σ, of its posterior given them. That is exact for the
/// rows that were fitted, and its marginal density is then that given the other rows. For a new row
/// it neglects only what that row says about τ and σ.
#[derive(Clone, Debug, PartialEq)]
pub struct Hierarchy {
    center: f64,
    slices: Vec<SigmaSlice>,
    /// Smaller rules for the same posterior, from the smallest.
    reduced: Vec<ReducedRule>,
    /// The nodes' weights as they were given, from which the slices can be made again bit for bit.
    weights: Vec<f64>,
    /// Whether σ, and with it every effect, has no finite variance.
    has_infinite_variance: bool,
}

/// One node of the rule for σ, and the rule for τ there.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct SigmaSlice {
    pub(super) sigma: f64,
    /// The log posterior probability of this σ.
    pub(super) ln_share: f64,
    pub(super) taus: Vec<f64>,
    /// The posterior probability of each τ, given this σ.
    pub(super) shares: Vec<f64>,
}

impl Hierarchy {
    /// Restores one from its [parameters](Prior::parameters) `center`, `sigmas`, `taus` and `weights`:
    /// the nodes of the quadrature, in their order.
    ///
    /// # Errors
    /// If there is no node, the lengths differ, or a value of a node is not positive and finite.
    pub fn new(
        center: f64,
        sigmas: impl IntoIterator<Item: Borrow<f64>>,
        taus: impl IntoIterator<Item: Borrow<f64>>,
        weights: impl IntoIterator<Item: Borrow<f64>>,
    ) -> Result<Self> {
        let sigmas = Requirement::Positive.collect("sigmas", sigmas)?;
        let taus = Requirement::Positive.collect("taus", taus)?;
        Self::from_nodes(center, &sigmas, &taus, Requirement::Positive.collect("weights", weights)?)
    }

    /// Groups consecutive nodes that share their σ into slices.
    fn from_nodes(center: f64, sigmas: &[f64], taus: &[f64], weights: Vec<f64>) -> Result<Self> {
        Error::check_length("taus", sigmas.len(), taus.len())?;
        Error::check_length("weights", sigmas.len(), weights.len())?;
        let total = Requirement::Positive.check("the total weight", weights.iter().sum())?;
        let center = Requirement::Finite.check("center", center)?;
        let mut slices = Vec::new();
        let mut start = 0;
        for equal_sigmas in sigmas.chunk_by(|sigma, next| sigma == next) {
            let nodes = start..start + equal_sigmas.len();
            start = nodes.end;
            let mass: f64 = weights[nodes.clone()].iter().sum();
            slices.push(SigmaSlice {
                sigma: equal_sigmas[0],
                ln_share: mass.ln() - total.ln(),
                taus: taus[nodes.clone()].to_vec(),
                shares: weights[nodes].iter().map(|weight| weight / mass).collect(),
            });
        }
        let node = |index: usize| HyperNode { sigma: sigmas[index], tau: taus[index], share: weights[index] / total };
        let reduced = reduced_rules(&(0..weights.len()).map(node).collect::<Vec<_>>());
        let mut hierarchy = Self { center, slices, reduced, weights, has_infinite_variance: false };
        hierarchy.has_infinite_variance = hierarchy.sigma().sd().is_infinite();
        Ok(hierarchy)
    }

    /// The result of a fit. It goes through the same lists as a saved prior, so that a restored one is identical.
    pub(super) fn from_slices(center: f64, slices: Vec<SigmaSlice>) -> Result<Self> {
        let (mut sigmas, mut taus, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for slice in slices.into_iter().filter(|slice| slice.ln_share > LEAST_LN_SHARE_OF_SIGMA) {
            for (&tau, share) in slice.taus.iter().zip(&slice.shares) {
                sigmas.push(slice.sigma);
                taus.push(tau);
                weights.push((share * slice.ln_share.exp()).max(f64::MIN_POSITIVE));
            }
        }
        Self::new(center, &sigmas[..], &taus[..], &weights[..])
    }

    /// The posterior of the global scale, in the units of the effects.
    pub fn tau(&self) -> Hyperparameter {
        let rule = |slice: &SigmaSlice| RuleNodes {
            values: slice.taus.clone(),
            probabilities: slice.shares.iter().map(|share| share * slice.ln_share.exp()).collect(),
        };
        Hyperparameter::new(self.slices.iter().map(rule).collect())
    }

    /// The posterior of the factor on the standard errors. Where they are known, it is certain to be 1.
    pub fn sigma(&self) -> Hyperparameter {
        let (values, probabilities) = self.slices.iter().map(|slice| (slice.sigma, slice.ln_share.exp())).unzip();
        Hyperparameter::new(vec![RuleNodes { values, probabilities }])
    }

    /// The same table as [`shrink`], and faster where σ is far from 1.
    ///
    /// # Errors
    /// As [`shrink`].
    pub fn shrink(&self, data: &NormalMeans, request: &Request) -> Result<Table> {
        let likeliest = self.slices.iter().max_by(|a, b| a.ln_share.total_cmp(&b.ln_share));
        let factor = likeliest.map_or(1.0, |slice| slice.sigma);
        if SIGMA_NEAR_ONE.contains(&factor) {
            return shrink(self, data, request);
        }
        // Moving the factor from σ to the standard errors leaves the noise, and so every posterior, as it was.
        let mut relative = self.clone();
        relative.slices.iter_mut().for_each(|slice| slice.sigma /= factor);
        relative.reduced.iter_mut().flat_map(|rule| &mut rule.nodes).for_each(|node| node.sigma /= factor);
        shrink(&relative, &rescaled(data, factor)?, request)
    }

    /// The posterior of an estimate by the smallest reduced rule that serves it, if any does.
    fn by_reduced_rule(&self, x: f64, se: f64) -> Option<impl Posterior + use<>> {
        let serves =
            |rule: &&ReducedRule| ((x - self.center) / (rule.nodes[0].sigma * se)).powi(2) <= rule.greatest_square;
        let nodes = &self.reduced.iter().find(serves).filter(|_| !self.has_infinite_variance)?.nodes;
        let (mut components, mut ln_inverse_marginals) =
            (Vec::with_capacity(nodes.len()), Vec::with_capacity(nodes.len()));
        for node in nodes {
            let (ln_share, posterior) = (node.share.ln(), Horseshoe::given(self.center, node.tau, x, node.sigma * se)?);
            ln_inverse_marginals.push(ln_share - posterior.ln_marginal());
            components.push((ln_share, posterior));
        }
        Some(MixturePosterior::new(components).times(-exponentiate(&mut ln_inverse_marginals)))
    }

    /// The distribution of a new effect: the horseshoe, averaged over the posterior of τ.
    fn without_data(&self) -> Gaussians {
        let mut nodes = Vec::new();
        for slice in &self.slices {
            nodes.extend(slice.nodes().map(|node| TauNode { share: node.share * slice.ln_share.exp(), ..node }));
        }
        // Scales are measured in units of the likeliest τ.
        let unit = nodes.iter().max_by(|a, b| a.share.total_cmp(&b.share)).map_or(1.0, |node| node.tau);
        let ln_taus = ln_range(nodes.iter().map(|node| node.tau / unit));
        let spreads = local_scales(ln_taus.start - PRIOR_MARGIN, ln_taus.end + PRIOR_MARGIN);

        let (mut weights, mut given_tau) = (vec![0.0; spreads.len()], vec![0.0; spreads.len()]);
        for node in &nodes {
            half_cauchy_weights_into(node.tau / unit, &spreads, &mut given_tau);
            add_multiple(&mut weights, node.share, &given_tau);
        }
        slice::ln(&mut weights);
        Gaussians::prior(self.center, unit, &spreads, &weights, f64::INFINITY)
    }
}

#[derive(Clone, Copy)]
struct TauNode {
    tau: f64,
    share: f64,
}

/// What one row gives at one σ, averaged over τ.
struct RowGivenSigma {
    posterior: Gaussians,
    /// ln E\[1/m(x | τ, σ)\].
    ln_inverse_marginal: f64,
}

impl SigmaSlice {
    /// The nodes of τ that are not negligible.
    fn nodes(&self) -> impl Iterator<Item = TauNode> + '_ {
        let all = self.taus.iter().zip(&self.shares).map(|(&tau, &share)| TauNode { tau, share });
        all.filter(|node| node.share > LEAST_SHARE_OF_TAU)
    }

    /// Given τ, the posterior weight of the local scale λₖ is wₖ(τ) Lₖ/m(x | τ), where w is its half-Cauchy weight and
    /// L its likelihood. The mean of that over τ is the posterior under the prior weights E\[wₖ(τ)/m(x | τ)\].
    fn given(&self, center: f64, x: f64, se: f64) -> RowGivenSigma {
        // Scales are measured in units of the noise.
        let unit = self.sigma * se;
        let z = (x - center) / unit;
        let ln_size = z.abs().max(1.0).ln();
        let ln_taus = ln_range(self.nodes().map(|node| node.tau / unit));
        let spreads = local_scales(ln_taus.start.min(-ln_size) - MARGIN_BELOW, ln_taus.end.max(ln_size) + MARGIN_ABOVE);

        // This vector holds the variances 1 + λ², then the log-likelihoods, and then each Lₖ over the largest.
        let mut likelihoods: Vec<f64> = spreads.iter().map(|spread| 1.0 + spread * spread).collect();
        let mut ln_variances = likelihoods.clone();
        slice::ln(&mut ln_variances);
        vectorized! {
            for (variance, ln_variance) in likelihoods.iter_mut().zip(&ln_variances) {
                *variance = -0.5 * (z * z / *variance + ln_variance);
            }
        }
        let ln_sum = exponentiate(&mut likelihoods);
        let ln_largest_likelihood = ln_sum - likelihoods.iter().sum::<f64>().ln() - unit.ln() - LN_ROOT_TWO_PI;

        // The logarithms are no longer needed, so their vector is reused for the wₖ(τ).
        let mut given_tau = ln_variances;
        let (mut weights, mut inverse_marginal) = (vec![0.0; spreads.len()], 0.0);
        vectorized! {
            for node in self.nodes() {
                half_cauchy_weights_into(node.tau / unit, &spreads, &mut given_tau);
                let share_over_marginal = node.share / dot(&given_tau, &likelihoods);
                add_multiple(&mut weights, share_over_marginal, &given_tau);
                inverse_marginal += share_over_marginal;
            }
        }
        slice::ln(&mut weights);
        RowGivenSigma {
            posterior: Gaussians::given(center, unit, &spreads, &weights, x, unit),
            ln_inverse_marginal: inverse_marginal.ln() - ln_largest_likelihood,
        }
    }
}

/// The trapezoid weights of λ ~ C⁺(0, `tau`) at the local scales. The density of ln λ is (2/π) τλ/(τ² + λ²).
#[inline(always)]
fn half_cauchy_weights_into(tau: f64, spreads: &[f64], out: &mut [f64]) {
    let (tau, constant) = (tau.clamp(LEAST_TAU, GREATEST_TAU), FRAC_2_PI * LOCAL_STEP);
    for (weight, spread) in out.iter_mut().zip(spreads) {
        *weight = constant * tau * spread / (tau * tau + spread * spread);
    }
}

/// Adds `factor` × `values` to `sums`.
#[inline(always)]
fn add_multiple(sums: &mut [f64], factor: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// From the logarithm of the least of some positive values to that of the greatest.
fn ln_range(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (mut least, mut greatest) = (f64::INFINITY, 0.0);
    for value in values {
        least = value.min(least);
        greatest = value.max(greatest);
    }
    least.ln()..greatest.ln()
}

impl Prior for Hierarchy {
    fn unconditional(&self) -> Result<Box<dyn Posterior + '_>> {
        Ok(Box::new(self.without_data()))
    }

    fn name(&self) -> Cow<'static, str> {
        "horseshoe-full-bayes".into()
    }

    /// `center`; the posterior means `tau` and `sigma`, with `tau_sd` and `sigma_sd`, where they are
    /// finite; and the lists that [`new`](Self::new) takes.
    fn parameters(&self) -> Vec<(Cow<'static, str>, Parameter)> {
        let (tau, sigma) = (self.tau(), self.sigma());
        let numbers = [
            ("center", self.center),
            ("tau", tau.mean()),
            ("tau_sd", tau.sd()),
            ("sigma", sigma.mean()),
            ("sigma_sd", sigma.sd()),
        ];
        let mut parameters = Vec::new();
        for (name, value) in numbers {
            if value.is_finite() {
                parameters.push((name.into(), Parameter::Number(value)));
            }
        }
        let (mut sigmas, mut taus) = (Vec::new(), Vec::new());
        for slice in &self.slices {
            taus.extend_from_slice(&slice.taus);
            sigmas.resize(taus.len(), slice.sigma);
        }
        for (name, values) in [("sigmas", sigmas), ("taus", taus), ("weights", self.weights.clone())] {
            parameters.push((name.into(), Parameter::List(values)));
        }
        parameters
    }
}

impl PriorFor<NormalMeans> for Hierarchy {
    fn condition<'a>(&'a self, data: &'a NormalMeans, row: usize) -> Result<Box<dyn Posterior + 'a>> {
        if let Some(posterior) = self.by_reduced_rule(data.estimates()[row], data.se(row)) {
            return Ok(Box::new(posterior));
        }
        let mut components = Vec::with_capacity(self.slices.len());
        let mut ln_inverse_marginal = f64::NEG_INFINITY;
        for slice in &self.slices {
            let given_sigma = slice.given(self.center, data.estimates()[row], data.se(row));
            ln_inverse_marginal = ln_add_exp(ln_inverse_marginal, slice.ln_share + given_sigma.ln_inverse_marginal);
            components.push((slice.ln_share, given_sigma.posterior));
        }
        if self.has_infinite_variance {
            // At a very large σ the row says nothing, so its posterior is the prior, whose variance is infinite.
            components.push((LN_SHARE_BEYOND_NODES, self.without_data()));
        }
        // The shares add up to 1, so the factor alone becomes the marginal density.
        possible(Box::new(MixturePosterior::new(components).times(-ln_inverse_marginal)), data, row)
    }
}
