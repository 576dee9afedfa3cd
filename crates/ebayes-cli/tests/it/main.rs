//! Tests that run the built command.

mod manners;
mod reading;
pub mod support;
