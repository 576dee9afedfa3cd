//! Tests that run the built command.

mod classify;
mod awkward;
mod fdr;
mod fuzz;
mod manners;
mod mixed;
mod reading;
mod regress;
mod report;
mod sequences;
mod shrink;
mod streaming;
pub mod support;
