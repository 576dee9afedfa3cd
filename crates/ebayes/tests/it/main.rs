//! Tests of the workspace as a whole.

mod any_input;
mod digest;
mod layers;
#[cfg(feature = "serde")]
mod saved;
