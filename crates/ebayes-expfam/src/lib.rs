//! Natural exponential families, and the data sets they define.

mod data;
mod exponential_family;
pub mod families;

pub use data::{Compression, Counts, Dataset, Digest, Digestible, Means, NormalMeans, Rates, StudentMeans, Variances};
pub use exponential_family::ExponentialFamily;
