//! Tests that run the built command.

mod manners;
mod reading;
mod report;
pub mod support;
