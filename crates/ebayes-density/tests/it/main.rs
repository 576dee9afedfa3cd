//! The crate's integration tests.

mod estimates;
