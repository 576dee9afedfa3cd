//! The crate's integration tests.

mod families;
mod skewed_data;
