//! The distribution of the local scale λ in a scale mixture, and the choice of a quadrature rule over it.
//!
//! Every integral is taken in u = ln λ, whose density is p(eᵘ) eᵘ. A rule turns the prior into a finite mixture of
//! normals, and [`Gaussians`] gives the posterior under that. There are three rules, from the fastest to the most
//! general:
//!
//! 1. The trapezoid rule on a window of the nodes, with the rest merged: see [`MixingTable`].
//! 2. The trapezoid rule on all the nodes that matter.
//! 3. Adaptive quadrature, with nodes chosen for the row.
//!
//! Marginal densities and moments are first tried on a much shorter window than the first rule's: see [`MarginalRule`] and
//! [`MomentRule`].
//!
//! The first two rules are checked at each row by comparing their even and odd nodes, and the next is used if the check
//! fails. A density that has an edge or a kink gets no table, and always uses the third. All three ignore any mass at
//! |u| above [`FARTHEST`].

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use ebayes_core::{Density, Error, Peak, Result, Support, TailProbabilities};
use ebayes_numeric::Integral;

use super::marginal::MarginalRule;
use super::moments::{MomentRule, PosteriorMoments};
use super::rough::RoughRule;
use super::table::{MergedPosterior, MixingTable, Spacing, alternate_sums};
use crate::location_scale::Placement;
use crate::posterior::Gaussians;

/// The greatest |u|. Up to here, λ² and its reciprocal stay within the range of `f64`.
const FARTHEST: f64 = 340.0;
/// The greatest prior sd of a component, in standard errors, for the same reason.
const GREATEST_RELATIVE_SD: f64 = 1e150;

/// The rule for posteriors, which it gives to about 1e-13.
const FINE: Spacing = Spacing { step: 0.125, agreement: 1e-6 };
/// The rule for the marginal densities in a fit, which needs many of them and only to about 1e-9.
const COARSE: Spacing = Spacing { step: 0.2, agreement: 2e-4 };

/// An integral counts as divergent unless, at the end of the range, the logarithm of its integrand is this far below
/// that of the integral. A greater drop would also refuse tails that converge, but slowly. The first constant is for
/// the total mass, and the second for E\[λ²\], which only sets the prior's sd.
const MASS_DROP_AT_END: f64 = 18.0;
const SQUARE_DROP_AT_END: f64 = 12.0;

/// The *bulk* of the distribution is where the density of u is above this. The mass outside it is near rounding error.
const BULK_DENSITY: f64 = 1e-14;
/// The *core* is where it is above this. That is enough for predictive probabilities, and for a tail that the
/// likelihood reduces further.
const CORE_DENSITY: f64 = 1e-6;
/// The rule for the prior reaches this far in u beyond the bulk, which covers a tail that falls between two nodes.
const PRIOR_MARGIN: f64 = 1.0;
/// The second rule reaches this much further up in u, so that its last node passes the check of [`LAST_SHARE`].
const UPPER_MARGIN: f64 = 3.0;
/// The second rule is long enough if the nodes at both its ends have posterior shares below this.
const LAST_SHARE: f64 = 1e-13;
/// Predictive probabilities only serve to check a fit, so they use one node in this many.
const PREDICTIVE_STRIDE: usize = 4;
/// The distance in u over which a normal likelihood changes with its variance, as a hint to adaptive quadrature.
const FEATURE_WIDTH: f64 = 0.5;

/// The distribution of λ, with the rules that all rows, centres and scales share. Each is prepared on first use, since a
/// search over shapes makes many distributions and needs only their marginal rules.
pub(super) struct MixingDistribution {
    density: Box<dyn Density>,
    /// The adaptive quadrature of the density of u. Its value is the normalising constant.
    adaptive: Integral,
    rms: OnceLock<f64>,
    marginal: OnceLock<Option<MarginalRule>>,
    tables: OnceLock<Option<MixingTables>>,
}

struct MixingTables {
    fine: MixingTable,
    moments: MomentRule,
    rough: Option<RoughRule>,
    /// See [`BULK_DENSITY`].
    bulk: Range<f64>,
    /// See [`CORE_DENSITY`].
    core: Range<f64>,
}

/// The λ and the log weight of each node of a rule.
pub(super) struct ScaleNodes<'a> {
    pub(super) spreads: Cow<'a, [f64]>,
    pub(super) ln_weights: Cow<'a, [f64]>,
}

impl ScaleNodes<'_> {
    /// From each node's u and log weight.
    fn from_logs(nodes: impl Iterator<Item = (f64, f64)>) -> Self {
        let (spreads, ln_weights): (Vec<f64>, Vec<f64>) = nodes.map(|(u, ln_weight)| (u.exp(), ln_weight)).unzip();
        Self { spreads: spreads.into(), ln_weights: ln_weights.into() }
    }

    fn posterior(&self, placement: Placement, x: f64, se: f64) -> Gaussians {
        Gaussians::given(placement.center, placement.scale, &self.spreads, &self.ln_weights, x, se)
    }
}

impl MixingDistribution {
    pub(super) fn new(density: Box<dyn Density>) -> Result<Self> {
        let (range, peaks) = (range_of_u(&*density), peaks_of_u(&*density));
        let ln_f = |u: f64| ln_density_of_u(&*density, u);
        let adaptive = Integral::new(ln_f, range, &peaks)?;
        let ln_total = adaptive.ln_value();
        let diverges_at = |end: f64| range.contains(end) && ln_f(end) > ln_total - MASS_DROP_AT_END;
        if !ln_total.is_finite() || diverges_at(-FARTHEST) || diverges_at(FARTHEST) {
            return Err(Error::unsuitable(
                "a mixing density must have a positive, finite integral over positive scales",
            ));
        }

        Ok(Self { density, adaptive, rms: OnceLock::new(), marginal: OnceLock::new(), tables: OnceLock::new() })
    }

    /// √E\[λ²\], which is the prior's sd at scale 1. It may be infinite.
    pub(super) fn rms(&self) -> f64 {
        *self.rms.get_or_init(|| {
            let ln_square = self.expectation(&|u| 2.0 * u, &[]).map_or(f64::INFINITY, |square| square.ln_value());
            let diverges = range_of_u(&*self.density).upper == FARTHEST
                && self.ln_density(FARTHEST) + 2.0 * FARTHEST > ln_square - SQUARE_DROP_AT_END;
            if diverges { f64::INFINITY } else { (0.5 * ln_square).exp() }
        })
    }

    /// The density at the nodes of a trapezoid rule, if that can resolve it.
    fn tabulate(&self, spacing: Spacing) -> Option<MixingTable> {
        // The rule loses its fast convergence at an edge of the support.
        let has_no_edge = range_of_u(&*self.density) == Support::new(-FARTHEST, FARTHEST);
        has_no_edge.then(|| MixingTable::resolving(&|u| self.ln_density(u), spacing))?
    }

    fn tables(&self) -> Option<&MixingTables> {
        let build = || {
            let fine = self.tabulate(FINE)?;
            let (bulk, core) = (fine.range_above(BULK_DENSITY), fine.range_above(CORE_DENSITY));
            let rough = RoughRule::new(&|u| self.ln_density(u), &core);
            Some(MixingTables { moments: MomentRule::new(&fine), fine, rough, bulk, core })
        };
        self.tables.get_or_init(build).as_ref()
    }

    /// The normalised log-density of u.
    pub(super) fn ln_density(&self, u: f64) -> f64 {
        ln_density_of_u(&*self.density, u) - self.adaptive.ln_value()
    }

    /// The trapezoid rule between two values of u. It is computed afresh if it reaches outside the table.
    fn trapezoid_nodes<'a>(&self, table: &'a MixingTable, lower: f64, upper: f64) -> ScaleNodes<'a> {
        if let Some((spreads, ln_weights)) = table.between(lower, upper) {
            return ScaleNodes { spreads: spreads.into(), ln_weights: ln_weights.into() };
        }
        let step = table.spacing.step;
        let nearest_index = |u: f64| (u.clamp(-FARTHEST, FARTHEST) / step).round() as i32;
        let points = (nearest_index(lower)..=nearest_index(upper)).map(|index| f64::from(index) * step);
        ScaleNodes::from_logs(points.map(|u| (u, self.ln_density(u) + step.ln())))
    }

    /// A rule for the prior itself.
    pub(super) fn prior_nodes(&self) -> ScaleNodes<'_> {
        match self.tables() {
            Some(MixingTables { fine, bulk, .. }) => {
                self.trapezoid_nodes(fine, bulk.start - PRIOR_MARGIN, bulk.end + PRIOR_MARGIN)
            }
            None => ScaleNodes::from_logs(self.adaptive.nodes()),
        }
    }

    /// The probabilities that a new estimate is below and above `x`, to about four digits.
    pub(super) fn predict(&self, Placement { center, scale }: Placement, x: f64, se: f64) -> TailProbabilities {
        let Some(MixingTables { fine, core, .. }) = self.tables() else {
            let nodes = self.prior_nodes();
            return Gaussians::predict(center, scale, &nodes.spreads, &nodes.ln_weights, x, se);
        };
        // The tail beyond a far estimate comes from components at least as wide as its distance.
        let ln_distance = ((x - center).abs() / scale).ln().max(0.0);
        let nodes = self.trapezoid_nodes(fine, core.start, ln_distance + core.end.max(0.0));
        let ln_stride = (PREDICTIVE_STRIDE as f64).ln();
        let spreads: Vec<f64> = nodes.spreads.iter().step_by(PREDICTIVE_STRIDE).copied().collect();
        let ln_weights: Vec<f64> =
            nodes.ln_weights.iter().step_by(PREDICTIVE_STRIDE).map(|ln_weight| ln_weight + ln_stride).collect();
        Gaussians::predict(center, scale, &spreads, &ln_weights, x, se)
    }

    pub(super) fn marginal_rule(&self) -> Option<&MarginalRule> {
        self.marginal.get_or_init(|| self.tabulate(COARSE).map(MarginalRule::new)).as_ref()
    }

    pub(super) fn rough_rule(&self) -> Option<&RoughRule> {
        self.tables()?.rough.as_ref()
    }

    /// A row's moments from a short window, if that passes its check.
    pub(super) fn moments(&self, placement: Placement, x: f64, se: f64) -> Option<PosteriorMoments> {
        let MixingTables { fine, moments, .. } = self.tables()?;
        moments.given(fine, placement, x, se)
    }

    /// A row's posterior by the first rule, if that passes its check.
    pub(super) fn merged_posterior(&self, placement: Placement, x: f64, se: f64) -> Option<MergedPosterior> {
        self.tables()?.fine.posterior(placement, x, se)
    }

    /// A row's posterior with one component for each node, by the second rule or else the third.
    pub(super) fn full_posterior(&self, placement: Placement, x: f64, se: f64) -> Result<Gaussians> {
        let (z, ratio) = ((x - placement.center) / se, placement.scale / se);
        // As a function of u, the likelihood is nearly constant below the first of these, and falls as 1/λ above the
        // second.
        let ln_size = z.abs().max(1.0).ln();
        let (narrow_end, wide_start) = (-ln_size - ratio.ln(), ln_size - ratio.ln());

        if let Some(MixingTables { fine, bulk, core, .. }) = self.tables() {
            let lower = bulk.start + narrow_end.min(0.0);
            let upper = wide_start.max(0.0) + core.end.max(0.0) + UPPER_MARGIN;
            let posterior = self.trapezoid_nodes(fine, lower, upper).posterior(placement, x, se);
            let shares = posterior.shares();
            let is_negligible = |end: Option<&f64>| end.is_some_and(|&share| share < LAST_SHARE);
            let [even, odd] = alternate_sums(shares);
            if is_negligible(shares.first()) && is_negligible(shares.last()) && (even - odd).abs() < FINE.agreement {
                return Ok(posterior);
            }
        }

        let ln_likelihood = |u: f64| {
            let variance = 1.0 + (ratio * u.exp()).min(GREATEST_RELATIVE_SD).powi(2);
            -0.5 * (z * z / variance + variance.ln())
        };
        let integral = self.expectation(&ln_likelihood, &[narrow_end, -ratio.ln(), wide_start])?;
        // A node's share of the integral includes the likelihood, which is divided out to leave its prior weight.
        let nodes = integral.nodes().map(|(u, ln_share)| (u, ln_share + integral.ln_value() - ln_likelihood(u)));
        Ok(ScaleNodes::from_logs(nodes).posterior(placement, x, se))
    }

    /// E\[exp(`ln_f`(u))\] by adaptive quadrature. `features` are the values of u near which the function changes.
    pub(super) fn expectation(&self, ln_f: &dyn Fn(f64) -> f64, features: &[f64]) -> Result<Integral> {
        let mut peaks = peaks_of_u(&*self.density);
        peaks.extend(features.iter().map(|&u| Peak::new(u, FEATURE_WIDTH)));
        Integral::new(|u| self.ln_density(u) + ln_f(u), range_of_u(&*self.density), &peaks)
    }
}

/// The log-density of u, up to a constant. Rounding can put eᵘ just outside the support, so it is moved back inside.
fn ln_density_of_u(density: &dyn Density, u: f64) -> f64 {
    density.ln_pdf(density.support().nearest(u.exp())) + u
}

fn range_of_u(density: &dyn Density) -> Support {
    let support = density.support().intersect(Support::POSITIVE);
    Support::new(support.lower.ln(), support.upper.max(0.0).ln()).intersect(Support::new(-FARTHEST, FARTHEST))
}

/// The density's peaks, in u. A peak within its own width of λ = 0 becomes one at the logarithm of that width.
fn peaks_of_u(density: &dyn Density) -> Vec<Peak> {
    let in_u = |peak: &Peak| {
        let lambda = peak.at.max(peak.width);
        Peak::new(lambda.ln(), peak.width / lambda)
    };
    density.peaks().iter().map(in_u).collect()
}
