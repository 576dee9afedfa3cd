//! Priors, their posteriors, and fitting them.

mod conjugate;
mod fit;
mod laplace;
mod location_scale;
mod mixture;
mod noise;
mod normal;
mod numeric;
mod posterior;
mod scale_mixture;
mod spiked;
mod table;

pub use conjugate::{Beta, BetaFamily, Gamma, GammaFamily, InverseGamma, InverseGammaFamily, ModeratedT};
pub use fit::{LocationScaleFamily, SpikedFamily, assess};
pub use laplace::{Exponential, Laplace};
pub use location_scale::LocationScale;
pub use mixture::{Discrete, NormalMixture, NormalMixtureFamily, Npmle, Unimodal, UnimodalFamily, UnimodalShape};
pub use normal::Normal;
pub use numeric::Numeric;
#[cfg(feature = "statrs")]
pub use numeric::Statrs;
pub use scale_mixture::{Horseshoe, ScaleMixture, StudentT, StudentTFamily};
pub use spiked::Spiked;
pub use table::{Column, Request, Table, draws, shrink, tail_rates};
