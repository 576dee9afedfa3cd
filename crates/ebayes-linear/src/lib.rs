//! Shrinkage with a design matrix.

pub use ndarray;
