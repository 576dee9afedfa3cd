//! The crate's integration tests.

mod conjugate;
mod hierarchy;
mod structured;
mod support;
mod theory;
