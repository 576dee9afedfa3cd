#![doc = include_str!("../README.md")]

mod classification;
mod input;
mod matrix;
pub mod mixed;
mod regression;
mod validation;

pub use classification::*;
pub use ndarray;
pub use regression::*;
pub use validation::{ErrorCurve, Folds};

// The vocabulary, so that this crate is usable alone.
#[doc(no_inline)]
pub use {
    ebayes_core::{Error, Result, Warning, WarningKind},
    ebayes_numeric::Diagnostics,
};
