use std::f64::consts::FRAC_2_PI;
use std::sync::LazyLock;

use ebayes_core::{Density, Result};

use super::{ScaleMixture, named_scale_mixture};
use crate::{LocationScale, LocationScaleFamily};

/// The horseshoe prior: N(center, (τλ)²) with λ half-Cauchy. The scale τ is in the effects' units.
///
/// It shrinks noise hard and leaves large estimates almost alone. No sampler is involved.
///
/// ```
/// use ebayes_core::PriorFor;
/// use ebayes_expfam::NormalMeans;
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

static STANDARD: LazyLock<Horseshoe> = LazyLock::new(|| {
    struct HalfCauchy;

    impl Density for HalfCauchy {
        fn ln_pdf(&self, lambda: f64) -> f64 {
            FRAC_2_PI.ln() - (lambda * lambda).ln_1p()
        }
    }

    Horseshoe { mixture: ScaleMixture::new(HalfCauchy, 0.0, 1.0).expect("the half-Cauchy density integrates to 1") }
});

impl Horseshoe {
    /// The horseshoe with τ = `scale`.
    ///
    /// # Errors
    /// If `center` or `scale` is not finite, or `scale` is negative.
    pub fn new(center: f64, scale: f64) -> Result<Self> {
        STANDARD.placed(center, scale)
    }

    /// The horseshoes of every τ, centred on 0 unless told otherwise.
    pub fn family() -> LocationScaleFamily<Self> {
        LocationScaleFamily::new(STANDARD.clone())
    }
}
