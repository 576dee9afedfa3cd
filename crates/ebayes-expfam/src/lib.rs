//! Natural exponential families, and the data sets they define.

mod data;

pub use data::{Compression, Dataset, Means, NormalMeans, StudentMeans};
