//! The horseshoe prior (Carvalho, Polson and Scott, 2010, Biometrika 97), at a given global scale τ.
//!
//! It is the [`ScaleMixture`] whose mixing density is 2/(π(1 + λ²)). The paper writes the marginal density and the
//! posterior mean with Humbert's function Φ₁. We use quadrature, which also gives tail probabilities, and the tests
//! compare the two. The module `full_bayes` puts a prior on τ.

use std::sync::LazyLock;

use ebayes_core::{Posterior, Result};

use super::posterior::ScaleMixturePosterior;
use super::{ScaleMixture, named_scale_mixture};
use crate::location_scale::Placement;
use crate::{HalfCauchy, LocationScale, LocationScaleFamily};

/// The horseshoe prior: N(center, (τλ)²) with λ half-Cauchy. The scale τ is in the effects' units.
///
/// It shrinks noise hard and leaves large estimates almost alone. No sampler is involved.
///
/// ```
/// use ebayes_core::PriorFor;
/// use ebayes_data::NormalMeans;
/// use ebayes_priors::Horseshoe;
///
/// let data = NormalMeans::with_common_se([1.0, 20.0], 1.0)?;
/// let prior = Horseshoe::new(0.0, 0.05)?;
/// assert!(prior.posterior(&data, 0)?.mean() < 0.05 && prior.posterior(&data, 1)?.mean() > 19.8);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Horseshoe {
    mixture: ScaleMixture,
}

named_scale_mixture!(Horseshoe, "horseshoe");

/// The horseshoe with centre 0 and τ = 1. Every other is made from it, so the quadrature tables are built only once.
static STANDARD: LazyLock<Horseshoe> = LazyLock::new(|| Horseshoe {
    mixture: ScaleMixture::new(HalfCauchy::STANDARD, 0.0, 1.0).expect("the half-Cauchy density integrates to 1"),
});

impl Horseshoe {
    /// The horseshoe with τ = `scale`.
    ///
    /// # Errors
    /// If `center` or `scale` is not finite, or `scale` is negative.
    pub fn new(center: f64, scale: f64) -> Result<Self> {
        STANDARD.placed(center, scale)
    }

    /// The posterior of an estimate under the horseshoe with this centre and τ, if the fastest rule serves it.
    pub(crate) fn given(center: f64, scale: f64, x: f64, se: f64) -> Option<impl Posterior> {
        ScaleMixturePosterior::by_short_window(&STANDARD.mixture.mixing, Placement { center, scale }, x, se)
    }

    /// The horseshoes of every τ, centred on 0 unless told otherwise.
    pub fn family() -> LocationScaleFamily<Self> {
        LocationScaleFamily::new(STANDARD.clone())
    }
}
