//! Tests that run the built command.

mod fdr;
mod manners;
mod mixed;
mod reading;
mod report;
mod sequences;
pub mod support;
