//! The distributions that posteriors are assembled from.
//!
//! | Type | Distribution | The posterior under |
//! |---|---|---|
//! | [`Gaussian`] | One normal | A normal prior |
//! | [`Gaussians`] | A mixture of normals | A scale mixture of normals |
//! | [`Section`] | A truncated normal | A uniform or exponential piece of a prior |
//! | [`SpikeAndSlab`] | A point mass and any other | A prior with a null |
//! | [`MixturePosterior`] | A finite mixture of any others | A mixture of priors |
//! | [`ProductPosterior`] | A density known at the nodes of a quadrature | A spline, or Student's t noise |

mod gaussian;
mod gaussians;
mod log_scale;
mod mixture;
mod quadrature;
mod section;
mod spike;

use ebayes_core::{Error, Likelihood, Posterior, Result};
pub(crate) use gaussian::Gaussian;
pub(crate) use gaussians::{CheckedTails, Gaussians};
pub(crate) use log_scale::{LANES, LN_ROOT_TWO_PI, NORMAL_PEAK, add_ln_terms, exponentiate, from_tail};
pub(crate) use mixture::{MixturePosterior, merge_atoms};
pub(crate) use quadrature::{ProductPosterior, RowFactors, product_ln_marginal};
pub(crate) use section::{Section, mills_ratio};
pub(crate) use spike::SpikeAndSlab;

/// Passes the posterior on, or returns an error if the row has marginal density 0 under the prior.
pub(crate) fn possible<'a>(
    posterior: Box<dyn Posterior + 'a>,
    data: &dyn Likelihood,
    row: usize,
) -> Result<Box<dyn Posterior + 'a>> {
    if posterior.ln_marginal() > f64::NEG_INFINITY {
        Ok(posterior)
    } else {
        Err(Error::unsuitable(format!("the row at {:?} is impossible under the prior", data.peak(row).at)))
    }
}
