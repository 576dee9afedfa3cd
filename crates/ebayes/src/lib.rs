#![doc = include_str!("../README.md")]

pub use ebayes_core::*;
pub use ebayes_density::*;
pub use ebayes_estimators::*;
pub use ebayes_expfam::*;
pub use ebayes_priors::*;

#[cfg(feature = "linear")]
pub use ebayes_linear as linear;
pub use ebayes_numeric as numeric;
#[cfg(feature = "sequence")]
pub use ebayes_sequence as sequence;
pub use ebayes_special as special;
pub use ndarray;
