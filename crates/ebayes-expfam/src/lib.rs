//! Natural exponential families, and the data sets they define.

mod data;

pub use data::{Compression, Counts, Dataset, Means, NormalMeans, Rates, StudentMeans, Variances};
