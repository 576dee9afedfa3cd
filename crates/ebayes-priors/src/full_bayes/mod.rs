//! The horseshoe's whole hierarchy: by quadrature, and by Gibbs sampling.

mod gibbs;
mod hierarchy;
mod hyperparameter;
mod model;
mod quadrature;

pub use gibbs::{Gibbs, JointDraws};
pub use hierarchy::Hierarchy;
pub use hyperparameter::Hyperparameter;
pub use model::FullBayes;
