//! The vocabulary that the ebayes crates share. It holds no algorithms.
//!
//! | Trait | What it stands for |
//! |---|---|
//! | [`Likelihood`] | A data set: what each row says about its own effect |
//! | [`Prior`], [`PriorFor`] | A law of the effects, and Bayes' rule for one kind of data |
//! | [`Posterior`] | The law of one row's effect |
//! | [`Family`] | A set of priors, and the search for the best one, which gives a [`Fit`] |
//! | [`Density`] | A log-density: all that a new prior has to supply |

mod density;
mod error;
mod fit;
mod likelihood;
mod posterior;
mod prior;
mod warning;

pub use density::{Density, Landmark, Support};
pub use error::{Error, Requirement, Result};
pub use fit::{DynFamily, Family, Fit, erase};
pub use likelihood::Likelihood;
pub use posterior::{PointMass, Posterior, Split};
pub use prior::{DynPrior, Parameter, Prior, PriorFor};
pub use warning::{Warning, WarningKind};
