//! A row's posterior under a scale mixture of normals.
//!
//! The posterior is a mixture of normals over the local scale λ, and each question about it goes to the cheapest
//! quadrature rule that answers it accurately:
//!
//! - Moments, and the probabilities about the centre, come from a short window of nodes.
//! - Most other probabilities come from a longer one, outside which the components are merged into two.
//! - Probabilities about a point very near the centre, and draws, need those components apart. That rule costs about
//!   three times as much, and is built on first use.
//! - A far tail can come from a range of λ that is narrower than the step of either rule. It then gets an adaptive
//!   quadrature of its own.

use std::sync::OnceLock;

use ebayes_core::{Error, Posterior, Result, TailProbabilities};
use ebayes_numeric::search_quantile;

use super::mixing::MixingDistribution;
use super::moments::PosteriorMoments;
use super::table::MergedPosterior;
use crate::location_scale::Placement;
use crate::posterior::{CheckedTails, Gaussian, Gaussians, from_tail};

/// A tail counts as unresolved if one node contributes more than this fraction of it. On a normal curve, the largest
/// node contributes this much when the step is about 0.4 sd, at which the rule is still exact to rounding. A lower
/// limit would send more tails to the much slower adaptive quadrature.
const GREATEST_CONTRIBUTION: f64 = 0.15;
/// Only a tail whose logarithm is below this gets its own quadrature. A larger tail is part of the bulk of the
/// posterior, for which the rule has already been checked.
const FAR_LN_TAIL: f64 = -5.0;
/// At a point more than this many of their sds from the centre, the merged components have no mass beyond the point
/// that `f64` can hold, so merging them makes no difference.
const MERGED_REACH: f64 = 40.0;
/// A component's prior sd, in standard errors, is kept between these, so that its square is within the range of `f64`.
const LEAST_RELATIVE_SD: f64 = 1e-140;
const GREATEST_RELATIVE_SD: f64 = 1e140;

pub(super) struct ScaleMixturePosterior<'a> {
    mixing: &'a MixingDistribution,
    placement: Placement,
    x: f64,
    se: f64,
    /// There are none if the short window failed its check.
    moments: Option<PosteriorMoments>,
    /// The posterior by the first rule that passed its check. Its `narrow_sd` is 0 if that rule merged nothing.
    merged: OnceLock<Box<Result<MergedPosterior>>>,
    /// The posterior with every component apart. It holds `None` if its rule failed.
    full: OnceLock<Option<Box<Gaussians>>>,
}

impl<'a> ScaleMixturePosterior<'a> {
    pub(super) fn new(mixing: &'a MixingDistribution, placement: Placement, x: f64, se: f64) -> Result<Self> {
        Self::by_short_window(mixing, placement, x, se).map(Ok).unwrap_or_else(|| {
            let posterior =
                Self { mixing, placement, x, se, moments: None, merged: OnceLock::new(), full: OnceLock::new() };
            posterior.merged().map_err(Clone::clone)?;
            Ok(posterior)
        })
    }

    pub(super) fn by_short_window(
        mixing: &'a MixingDistribution,
        placement: Placement,
        x: f64,
        se: f64,
    ) -> Option<Self> {
        let moments = Some(mixing.moments(placement, x, se)?);
        Some(Self { mixing, placement, x, se, moments, merged: OnceLock::new(), full: OnceLock::new() })
    }

    fn merged(&self) -> Result<&MergedPosterior, &Error> {
        let Self { mixing, placement, x, se, .. } = *self;
        let build = || match mixing.merged_posterior(placement, x, se) {
            Some(merged) => Ok(merged),
            None => Ok(MergedPosterior { mixture: mixing.full_posterior(placement, x, se)?, narrow_sd: 0.0 }),
        };
        self.merged.get_or_init(|| Box::new(build())).as_ref().as_ref()
    }

    /// One of the moments, from the short window or else from the merged posterior.
    fn moment(&self, short: fn(&PosteriorMoments) -> f64, long: fn(&Gaussians) -> f64) -> f64 {
        match &self.moments {
            Some(moments) => short(moments),
            None => self.merged().map_or(f64::NAN, |merged| long(&merged.mixture)),
        }
    }

    /// The cheaper of the two mixtures that is accurate at this `distance` from the centre.
    fn accurate_at(&self, distance: f64) -> Option<&Gaussians> {
        let merged = self.merged().ok()?;
        let is_near_center = distance > 0.0 && distance < MERGED_REACH * merged.narrow_sd;
        let build_full = || self.mixing.full_posterior(self.placement, self.x, self.se).ok().map(Box::new);
        let full = if is_near_center { self.full.get_or_init(build_full).as_deref() } else { None };
        full.or(Some(&merged.mixture))
    }

    /// One tail as E\[m(x | λ) P(tail | x, λ)\]/m(x), by adaptive quadrature over u = ln λ.
    fn far_tail(&self, t: f64, is_below: bool) -> Result<TailProbabilities> {
        let Placement { center, scale } = self.placement;
        let ln_mass = |u: f64| {
            let relative_sd = (scale / self.se * u.exp()).clamp(LEAST_RELATIVE_SD, GREATEST_RELATIVE_SD);
            let component = Gaussian::given(center, self.se * relative_sd, self.x, self.se);
            let tails = component.split(t);
            component.ln_marginal() + if is_below { tails.ln_below } else { tails.ln_above }
        };
        // The integrand changes where a component's sd passes the noise, the estimate's distance, or that of `t`.
        let sds = [self.se, (self.x - center).abs() + self.se, (t - center).abs()];
        let features: Vec<f64> = sds.iter().map(|sd| (sd / scale).ln()).filter(|u| u.is_finite()).collect();
        let ln_tail = self.mixing.expectation(&ln_mass, &features)?.ln_value() - self.ln_marginal();
        Ok(from_tail(ln_tail, is_below))
    }
}

impl Posterior for ScaleMixturePosterior<'_> {
    fn ln_marginal(&self) -> f64 {
        self.moment(|moments| moments.ln_marginal, Gaussians::ln_marginal)
    }

    fn mean(&self) -> f64 {
        self.moment(|moments| moments.mean, Gaussians::mean)
    }

    fn sd(&self) -> f64 {
        self.moment(|moments| moments.sd, Gaussians::sd)
    }

    fn split(&self, t: f64) -> TailProbabilities {
        if let Some(moments) = self.moments.filter(|_| t == self.placement.center) {
            return moments.about_center;
        }
        let Some(mixture) = self.accurate_at((t - self.placement.center).abs()) else {
            return TailProbabilities::continuous(f64::NAN, f64::NAN);
        };
        let CheckedTails { tails, largest_contribution } = mixture.checked_tails(t);
        if largest_contribution > GREATEST_CONTRIBUTION && tails.ln_below.min(tails.ln_above) < FAR_LN_TAIL {
            return self.far_tail(t, tails.ln_below < tails.ln_above).unwrap_or(tails);
        }
        tails
    }

    fn cdf(&self, t: f64) -> f64 {
        self.accurate_at((t - self.placement.center).abs()).map_or(f64::NAN, |mixture| mixture.cdf(t))
    }

    fn quantile(&self, p: f64) -> f64 {
        search_quantile(self, p)
    }

    fn kappa(&self) -> Option<f64> {
        Some(self.moment(|moments| moments.kappa, |mixture| mixture.kappa().unwrap_or(f64::NAN)))
    }

    fn draw(&self, uniform: &mut dyn FnMut() -> f64) -> f64 {
        // A draw can fall arbitrarily near the centre.
        self.accurate_at(0.0_f64.next_up()).map_or(f64::NAN, |mixture| mixture.draw(uniform))
    }
}
