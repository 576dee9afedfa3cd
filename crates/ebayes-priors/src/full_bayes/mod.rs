//! The horseshoe with priors on its global scale τ and on the noise σ (Carvalho, Polson and Scott, 2010, Biometrika
//! 97).
//!
//! | Module | Job |
//! |---|---|
//! | `model` | The settings, and the prior density of τ |
//! | `quadrature` | The posterior of τ and σ, as weighted nodes |
//! | `hierarchy` | Each row's posterior, averaged over those nodes |
//! | `hyperparameter` | Moments and quantiles of τ and σ, from the same nodes |
//! | `gibbs`, `chain` | Joint draws of everything, by Gibbs sampling |

mod chain;
mod gibbs;
mod hierarchy;
mod hyperparameter;
mod model;
mod quadrature;
mod reduced;

pub use gibbs::{Gibbs, JointDraws};
pub use hierarchy::Hierarchy;
pub use hyperparameter::Hyperparameter;
pub use model::FullBayes;
