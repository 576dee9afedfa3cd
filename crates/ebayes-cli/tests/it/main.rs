//! Tests that run the built command.

mod fdr;
mod manners;
mod reading;
mod report;
pub mod support;
