//! Scale mixtures of normals: θ | λ ~ N(center, (scale × λ)²), where the local scale λ has a mixing density p.
//!
//! Under normal noise, a row's marginal density is
//!
//! m(x) = ∫ N(x; center, se² + scale² λ²) p(λ) dλ,
//!
//! and its posterior is a mixture of normals over λ. The horseshoe, its relatives and Student's t differ only in p
//! (Andrews and Mallows, 1974, JRSS B 36; Carvalho, Polson and Scott, 2010, Biometrika 97). We compute the integral by
//! quadrature in ln λ, which needs neither a sampler nor a special function for each prior.
//!
//! | Module | Job |
//! |---|---|
//! | `mixing` | Normalises p, and chooses a quadrature rule for a row |
//! | `table` | The trapezoid rule on a window of nodes, which serves nearly all rows |
//! | `marginal`, `moments` | The same rule on a much shorter window, for marginal densities and for moments |
//! | `series` | Their sums of the nodes outside that window |
//! | `rough` | A rougher and faster rule, for outlines of the data |
//! | `posterior` | A row's posterior, from those rules |
//! | `horseshoe`, `relatives`, `student` | The named priors |
//! | `regularized` | The regularised horseshoe, which has a rule of its own |
//! | `local_scales` | The nodes of that rule, which the horseshoe's hierarchy also uses |

mod horseshoe;
mod local_scales;
mod marginal;
mod mixing;
mod moments;
mod posterior;
mod regularized;
mod relatives;
mod rough;
mod series;
mod student;
mod table;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use ebayes_core::{Density, Parameter, Posterior, Prior, Result, TailProbabilities};
pub use horseshoe::Horseshoe;
pub(crate) use local_scales::{LOCAL_STEP, local_scales};
use mixing::{MixingDistribution, ScaleNodes};
use posterior::ScaleMixturePosterior;
pub use regularized::RegularizedHorseshoe;
pub use relatives::{HorseshoePlus, NormalExponentialGamma, StrawdermanBerger};
use student::StudentDensity;
pub use student::{StudentT, StudentTFamily};

use crate::LocationScaleFamily;
use crate::location_scale::{Placement, location_scale};
use crate::noise::{Slab, SlabShape, StudentRow, UnderNormalNoise, over_precisions, prior_for_means};
use crate::posterior::Gaussians;

/// The prior N(center, (scale × λ)²), where λ has a density of your own.
///
/// The density is integrated by the trapezoid rule in ln λ, checked at every row, and by adaptive
/// quadrature where it is not smooth. It need not be normalised.
///
/// ```
/// use ebayes_core::{Density, Family, PriorFor};
/// use ebayes_data::NormalMeans;
/// use ebayes_priors::ScaleMixture;
///
/// /// Mixing over Rayleigh's density gives the Laplace prior.
/// struct Rayleigh;
///
/// impl Density for Rayleigh {
///     fn ln_pdf(&self, lambda: f64) -> f64 {
///         lambda.ln() - 0.5 * lambda * lambda
///     }
/// }
///
/// let data = NormalMeans::with_common_se([0.3, -1.2, 30.0], 1.0)?;
/// let prior = ScaleMixture::new(Rayleigh, 0.0, 2.0)?;
/// assert!((prior.posterior(&data, 2)?.mean() - 29.5).abs() < 1e-9);
/// let fit = ScaleMixture::family(Rayleigh)?.fit(&data)?;
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone)]
pub struct ScaleMixture {
    /// Shared, because a fit makes many priors that differ only in their placement.
    mixing: Arc<MixingDistribution>,
    placement: Placement,
    /// The closed form of the density, if the mixture is Student's t.
    student: Option<StudentDensity>,
}

impl ScaleMixture {
    /// The prior whose λ has the density `mixing` on the positive numbers.
    ///
    /// # Errors
    /// If `center` or `scale` is not finite, `scale` is negative, or `mixing` has no finite integral.
    pub fn new(mixing: impl Density, center: f64, scale: f64) -> Result<Self> {
        Self::from_boxed(Box::new(mixing), center, scale)
    }

    fn from_boxed(mixing: Box<dyn Density>, center: f64, scale: f64) -> Result<Self> {
        let placement = Placement::new(center, scale)?;
        Ok(Self { placement, mixing: Arc::new(MixingDistribution::new(mixing)?), student: None })
    }

    /// The priors with this mixing density at every scale, centred on 0 unless told otherwise.
    ///
    /// # Errors
    /// If `mixing` has no finite integral.
    pub fn family(mixing: impl Density) -> Result<LocationScaleFamily<Self>> {
        Self::new(mixing, 0.0, 1.0).map(LocationScaleFamily::new)
    }

    /// ln E\[exp(`ln_f`(ln λ))\] under the mixing density. `features` are the values of ln λ near which `ln_f` changes.
    pub(crate) fn ln_expectation(&self, ln_f: &dyn Fn(f64) -> f64, features: &[f64]) -> Result<f64> {
        self.mixing.expectation(ln_f, features).map(|integral| integral.ln_value())
    }
}

location_scale!(ScaleMixture);
prior_for_means!(ScaleMixture);

impl fmt::Debug for ScaleMixture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Placement { center, scale } = self.placement;
        f.debug_struct("ScaleMixture").field("center", &center).field("scale", &scale).finish_non_exhaustive()
    }
}

impl Prior for ScaleMixture {
    fn unconditional(&self) -> Result<Box<dyn Posterior + '_>> {
        let Placement { center, scale } = self.placement;
        if scale == 0.0 {
            return Ok(self.placement.point());
        }
        let ScaleNodes { spreads, ln_weights } = self.mixing.prior_nodes();
        Ok(Box::new(Gaussians::prior(center, scale, &spreads, &ln_weights, scale * self.mixing.rms())))
    }

    fn parameters(&self) -> Vec<(Cow<'static, str>, Parameter)> {
        self.placement.parameters()
    }
}

impl UnderNormalNoise for ScaleMixture {
    fn middle(&self) -> f64 {
        self.placement.center
    }

    fn given(&self, x: f64, se: f64) -> Result<Box<dyn Posterior + '_>> {
        if self.placement.is_point(se) {
            return Ok(self.placement.point_given(x, se));
        }
        Ok(Box::new(ScaleMixturePosterior::new(&self.mixing, self.placement, x, se)?))
    }

    fn ln_marginals(&self, x: &[f64], se: &[f64], out: &mut [f64]) -> Result<()> {
        if self.placement.scale == 0.0 {
            self.placement.normal_ln_marginals(x, se, out);
            return Ok(());
        }
        match self.mixing.marginal_rule() {
            Some(rule) => rule.ln_marginals(self.placement, x, se, out),
            None => out.fill(f64::NAN),
        }
        for ((&x, &se), value) in x.iter().zip(se).zip(out).filter(|(_, value)| value.is_nan()) {
            *value = self.given(x, se)?.ln_marginal();
        }
        Ok(())
    }

    fn rough_ln_marginals(&self, x: &[f64], se: &[f64], out: &mut [f64]) -> Result<()> {
        match self.mixing.rough_rule().filter(|_| self.placement.scale > 0.0) {
            Some(rule) => rule.ln_marginals(self.placement, &|u| self.mixing.ln_density(u), x, se, out),
            None => self.ln_marginals(x, se, out)?,
        }
        Ok(())
    }

    fn predict(&self, x: f64, se: f64) -> Option<TailProbabilities> {
        if self.placement.is_point(se) {
            return Some(self.placement.normal_predict(x, se));
        }
        Some(self.mixing.predict(self.placement, x, se))
    }

    fn point(&self) -> Option<f64> {
        self.placement.as_point()
    }

    fn has_costly_marginals(&self) -> bool {
        true
    }

    fn slab(&self) -> Option<&dyn Slab> {
        (self.student.is_some() && self.placement.scale > 0.0).then_some(self)
    }
}

/// Only Student's t is ever seen as a slab.
impl Slab for ScaleMixture {
    fn shape(&self) -> SlabShape {
        self.student.unwrap_or_default().shape(self.placement)
    }

    fn ln_terms(&self, offsets: &[f64], out: &mut [f64]) {
        self.student.unwrap_or_default().ln_densities(self.placement.scale, offsets, out);
    }

    fn general_posterior(&self, row: StudentRow) -> Result<Box<dyn Posterior + '_>> {
        over_precisions(self, row, &|x, se| self.given(x, se))
    }
}

/// Makes a type a prior by forwarding to the [`ScaleMixture`] in its field `mixture`. Each `$shape` names a further
/// field that is a parameter, beside the centre and scale.
macro_rules! named_scale_mixture {
    ($prior:ty, $name:literal $(, $shape:ident)*) => {
        impl $crate::LocationScale for $prior {
            fn center(&self) -> f64 {
                $crate::LocationScale::center(&self.mixture)
            }

            fn scale(&self) -> f64 {
                $crate::LocationScale::scale(&self.mixture)
            }

            fn placed(&self, center: f64, scale: f64) -> ebayes_core::Result<Self> {
                Ok(Self { mixture: $crate::LocationScale::placed(&self.mixture, center, scale)?, $($shape: self.$shape),* })
            }
        }

        impl From<$prior> for $crate::ScaleMixture {
            fn from(prior: $prior) -> Self {
                prior.mixture
            }
        }

        impl ebayes_core::Prior for $prior {
            fn unconditional(&self) -> ebayes_core::Result<Box<dyn ebayes_core::Posterior + '_>> {
                self.mixture.unconditional()
            }

            fn name(&self) -> std::borrow::Cow<'static, str> {
                $name.into()
            }

            fn parameters(&self) -> Vec<(std::borrow::Cow<'static, str>, ebayes_core::Parameter)> {
                let shapes = [$((stringify!($shape).into(), ebayes_core::Parameter::Number(self.$shape))),*];
                self.mixture.parameters().into_iter().chain(shapes).collect()
            }
        }

        impl<L: ebayes_data::Means> ebayes_core::PriorFor<L> for $prior {
            fn condition<'a>(&'a self, data: &'a L, row: usize) -> ebayes_core::Result<Box<dyn ebayes_core::Posterior + 'a>> {
                self.mixture.condition(data, row)
            }

            fn ln_marginal_into(&self, data: &L, start: usize, out: &mut [f64]) -> ebayes_core::Result<()> {
                self.mixture.ln_marginal_into(data, start, out)
            }

            fn predictive(&self, data: &L, row: usize) -> Option<ebayes_core::TailProbabilities> {
                self.mixture.predictive(data, row)
            }
        }
    };
}
pub(crate) use named_scale_mixture;
