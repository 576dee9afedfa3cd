//! Tests of the workspace as a whole.

mod digest;
mod layers;
