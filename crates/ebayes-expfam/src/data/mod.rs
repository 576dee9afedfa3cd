//! Data sets: columns of measurements, each row with its own effect.

mod dataset;
mod means;
mod values;

pub use dataset::{Compression, Dataset};
pub use means::{Means, NormalMeans, StudentMeans};
