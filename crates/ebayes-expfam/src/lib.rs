#![doc = include_str!("../README.md")]

mod data;
mod exponential_family;
pub mod families;

pub use data::{Compression, Counts, Dataset, Digest, Digestible, Means, NormalMeans, Rates, StudentMeans, Variances};
pub use exponential_family::ExponentialFamily;

// The vocabulary, so that this crate is usable alone.
#[doc(no_inline)]
pub use ebayes_core::*;
