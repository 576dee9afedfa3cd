#![doc = include_str!("../README.md")]

pub use ebayes_estimators::*;

#[cfg(feature = "linear")]
pub use ebayes_linear as linear;
pub use ebayes_numeric as numeric;
#[cfg(feature = "sequence")]
pub use ebayes_sequence as sequence;
pub use ebayes_special as special;
pub use ndarray;
