//! A unimodal prior, as a finite mixture of uniform distributions that share one end.
//!
//! By Khinchin's theorem, every distribution with a mode at c is a mixture of uniform ones that end at c. Stephens
//! (2017, Biostatistics) uses them for adaptive shrinkage. The fit is in `centered_search`, and the marginal in
//! `uniform`.
//!
//! The prior's density is a step function, so under normal noise the posterior is a mixture of truncated normals, one
//! for each step, and of the null. We work with the steps and not the components, because the steps do not overlap. Most
//! rows take the quick formulas in `steps`, and the rest a [`Section`] for each step.

use std::borrow::{Borrow, Cow};

use ebayes_core::{Error, Parameter, Posterior, Prior, Requirement, Result, Support, TailProbabilities};
use ebayes_special::ln_add_exp;

use super::steps::{StepDensity, StepPosterior};
use super::uniform;
use super::weighted::WeightedPoints;
use crate::location_scale::Placement;
use crate::noise::{Slab, SlabShape, StudentRow, UnderNormalNoise, over_precisions, prior_for_means};
use crate::posterior::{LN_ROOT_TWO_PI, MixturePosterior, Section, SpikeAndSlab, from_tail};

/// The prior itself is computed as the posterior under noise this many times wider than the prior. Across the prior,
/// that likelihood is constant to 1e-18.
const FLAT_NOISE: f64 = 1e9;

/// A mixture of uniform distributions that each run from `center` to `center` + end, where an end of 0 is
/// the null. By Khinchin's theorem, its family holds every prior with one mode.
///
/// ```
/// use ebayes_core::{Family, PriorFor};
/// use ebayes_data::NormalMeans;
/// use ebayes_priors::{Unimodal, UnimodalShape};
///
/// let data = NormalMeans::with_common_se([0.1, -1.4, 0.6, 3.0, 7.0], 1.0)?;
/// let fit = Unimodal::family().shape(UnimodalShape::NonNegative).fit(&data)?;
/// assert!(fit.prior().posterior(&data, 1)?.mean() >= 0.0);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Unimodal {
    center: f64,
    pub(super) mixing: WeightedPoints,
    symmetric: bool,
    /// In increasing order.
    steps: Vec<DensityStep>,
    /// The same steps, not on the log scale.
    pub(super) density: StepDensity,
}

/// An interval on which the prior's density is constant.
#[derive(Clone, Debug, PartialEq)]
struct DensityStep {
    /// As offsets from the centre.
    range: Support,
    ln_density: f64,
}

/// The prior times a normal curve. The masses of the slab and of the null both lack the factor e^`ln_factor`.
pub(super) struct TiltedParts {
    pub(super) slab: MixturePosterior<Section>,
    ln_null: f64,
    ln_factor: f64,
}

impl Unimodal {
    /// The prior that gives each end, of either sign, its share of the weights.
    ///
    /// # Errors
    /// If the lengths differ, a value is not finite, a weight is negative, or none is positive.
    pub fn new(
        center: f64,
        ends: impl IntoIterator<Item: Borrow<f64>>,
        weights: impl IntoIterator<Item: Borrow<f64>>,
    ) -> Result<Self> {
        Self::build(center, WeightedPoints::new("ends", Requirement::Finite, ends, weights)?, false)
    }

    /// The prior whose components run from `center` − end to `center` + end.
    ///
    /// # Errors
    /// As [`new`](Self::new), and if an end is negative.
    pub fn symmetric(
        center: f64,
        ends: impl IntoIterator<Item: Borrow<f64>>,
        weights: impl IntoIterator<Item: Borrow<f64>>,
    ) -> Result<Self> {
        Self::build(center, WeightedPoints::new("ends", Requirement::NonNegative, ends, weights)?, true)
    }

    /// The mode.
    pub fn center(&self) -> f64 {
        self.center
    }

    /// The ends that have positive weight, in increasing order.
    pub fn ends(&self) -> &[f64] {
        &self.mixing.points
    }

    /// Their probabilities.
    pub fn weights(&self) -> &[f64] {
        &self.mixing.weights
    }

    /// The weight of the null.
    pub fn pi0(&self) -> f64 {
        self.mixing.weight_at_zero()
    }

    fn build(center: f64, mixing: WeightedPoints, symmetric: bool) -> Result<Self> {
        let mut steps = Vec::new();
        for side in [-1.0, 1.0] {
            // How far each component reaches on this side, and its weight there.
            let on_side =
                |(end, weight): (f64, f64)| if symmetric { (end, 0.5 * weight) } else { (side * end, weight) };
            let mut reaches: Vec<(f64, f64)> = mixing.pairs().map(on_side).filter(|&(reach, _)| reach > 0.0).collect();
            reaches.sort_by(|(a, _), (b, _)| b.total_cmp(a));
            // From the outside inward, each component adds weight/reach to the density.
            let mut ln_density = f64::NEG_INFINITY;
            for (index, &(outer, weight)) in reaches.iter().enumerate() {
                ln_density = ln_add_exp(ln_density, weight.ln() - outer.ln());
                let inner = reaches.get(index + 1).map_or(0.0, |&(reach, _)| reach);
                let (outer, inner) = (side * outer, side * inner);
                steps.push(DensityStep { range: Support::new(outer.min(inner), outer.max(inner)), ln_density });
            }
        }
        steps.sort_by(|a, b| a.range.lower.total_cmp(&b.range.lower));
        let ln_highest = steps.iter().map(|step| step.ln_density).fold(f64::NEG_INFINITY, f64::max);
        let density = StepDensity {
            edges: steps.iter().map(|step| step.range.lower).chain(steps.last().map(|step| step.range.upper)).collect(),
            heights: steps.iter().map(|step| (step.ln_density - ln_highest).exp()).collect(),
            ln_highest,
        };
        Ok(Self { center: Requirement::Finite.check("center", center)?, mixing, symmetric, steps, density })
    }

    /// The support of the component with this `end`, as offsets from the centre.
    fn range(&self, end: f64) -> Support {
        if self.symmetric { Support::new(-end, end) } else { Support::new(end.min(0.0), end.max(0.0)) }
    }

    /// The distribution ∝ prior × exp(−(t − `center` − `offset`)²/2`se`²). It carries the integral of that product as
    /// its marginal density.
    fn tilted(&self, offset: f64, se: f64) -> SpikeAndSlab<'static> {
        let TiltedParts { slab, ln_null, ln_factor } = self.tilted_parts(offset, se);
        SpikeAndSlab::new(self.center, ln_null, slab.ln_marginal(), Box::new(slab)).times(ln_factor)
    }

    pub(super) fn tilted_parts(&self, offset: f64, se: f64) -> TiltedParts {
        // The log-likelihood is measured as a drop from its value at the point of the support nearest to the estimate.
        // For a far estimate, the common term z²/2 would otherwise swamp the differences between the steps.
        let hull = self.range(self.ends()[self.ends().len() - 1]);
        let nearest = offset.clamp(hull.lower.min(self.ends()[0]), hull.upper);
        let drop_at = |t: f64| 0.5 * ((t - nearest) / se) * ((t - offset + (nearest - offset)) / se);
        let mut parts = Vec::with_capacity(self.steps.len() + 1);
        for DensityStep { range, ln_density } in &self.steps {
            for (edge, ln_integral, section) in Section::between(offset, se, range.lower, range.upper) {
                parts.push((ln_density + ln_integral - drop_at(edge), section.shifted(self.center)));
            }
        }
        TiltedParts {
            slab: MixturePosterior::new(parts),
            ln_null: self.pi0().ln() - drop_at(0.0),
            ln_factor: -0.5 * ((nearest - offset) / se).powi(2),
        }
    }

    /// The point mass at the centre, if the prior has no other component.
    fn null_alone(&self) -> Option<Placement> {
        self.steps.is_empty().then_some(Placement { center: self.center, scale: 0.0 })
    }
}

prior_for_means!(Unimodal);

impl Prior for Unimodal {
    fn unconditional(&self) -> Result<Box<dyn Posterior + '_>> {
        let flat = FLAT_NOISE * self.ends().iter().fold(0.0, |most, end| end.abs().max(most));
        if flat == f64::INFINITY {
            return Err(Error::numerical("the prior's width is beyond the range of f64"));
        }
        Ok(self.null_alone().map_or_else(|| Box::new(self.tilted(0.0, flat)) as _, Placement::point))
    }

    fn null(&self) -> Option<f64> {
        Some(self.center)
    }

    fn name(&self) -> Cow<'static, str> {
        if self.symmetric { "unimodal-symmetric" } else { "unimodal" }.into()
    }

    fn parameters(&self) -> Vec<(Cow<'static, str>, Parameter)> {
        self.mixing.centered_parameters(self.center, "ends")
    }
}

impl UnderNormalNoise for Unimodal {
    fn middle(&self) -> f64 {
        self.center
    }

    fn given(&self, x: f64, se: f64) -> Result<Box<dyn Posterior + '_>> {
        if let Some(null) = self.null_alone() {
            return Ok(null.point_given(x, se));
        }
        let offset = x - self.center;
        Ok(Box::new(match StepPosterior::new(self, offset, se) {
            Some(slab) => {
                let ln_null = (self.pi0() / se).ln() - 0.5 * (offset / se).powi(2) - LN_ROOT_TWO_PI;
                SpikeAndSlab::new(self.center, ln_null, slab.ln_marginal(), Box::new(slab))
            }
            None => self.tilted(offset, se).times(-se.ln() - LN_ROOT_TWO_PI),
        }))
    }

    fn ln_marginals(&self, x: &[f64], se: &[f64], out: &mut [f64]) -> Result<()> {
        self.mixing.ln_marginals(out, |end, out| uniform::ln_marginals(self.center, self.range(end), x, se, out));
        Ok(())
    }

    fn predict(&self, x: f64, se: f64) -> Option<TailProbabilities> {
        let offset = x - self.center;
        // Only the tail away from the centre is summed. For an estimate below the centre, the prior is mirrored first.
        let outward = |end: f64| self.range(if self.symmetric || offset >= 0.0 { end } else { -end });
        let tail: f64 =
            self.mixing.pairs().map(|(end, weight)| weight * uniform::exceedance(outward(end), offset.abs(), se)).sum();
        Some(from_tail(tail.ln(), offset < 0.0))
    }

    fn point(&self) -> Option<f64> {
        self.steps.is_empty().then_some(self.center)
    }

    fn has_costly_marginals(&self) -> bool {
        self.steps.len() > 1
    }

    fn slab(&self) -> Option<&dyn Slab> {
        (!self.steps.is_empty()).then_some(self)
    }
}

impl Slab for Unimodal {
    fn shape(&self) -> SlabShape {
        let breaks: Vec<f64> = self.steps.iter().map(|step| step.range.lower).collect();
        let support = Support::new(breaks[0], self.steps[self.steps.len() - 1].range.upper);
        let reaches = self.ends().iter().map(|end| end.abs()).filter(|&reach| reach > 0.0);
        SlabShape {
            peaks: Vec::new(),
            breaks,
            support,
            null: Some((self.center, self.pi0())),
            ..SlabShape::one_peak(self.center, reaches.fold(f64::INFINITY, f64::min), support.upper - support.lower)
        }
    }

    fn ln_terms(&self, offsets: &[f64], out: &mut [f64]) {
        let mut step = 0;
        for (&offset, log) in offsets.iter().zip(out) {
            while step + 1 < self.steps.len() && self.steps[step].range.upper <= offset {
                step += 1;
            }
            *log = self.steps[step].ln_density;
        }
    }

    fn general_posterior(&self, row: StudentRow) -> Result<Box<dyn Posterior + '_>> {
        over_precisions(self, row, &|x, se| {
            let TiltedParts { slab, ln_factor, .. } = self.tilted_parts(x - self.center, se);
            Ok(Box::new(slab.times(ln_factor - se.ln() - LN_ROOT_TWO_PI)))
        })
    }
}
