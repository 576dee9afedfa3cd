//! Tests that run the built command.

mod classify;
mod fdr;
mod manners;
mod mixed;
mod reading;
mod regress;
mod report;
mod sequences;
pub mod support;
