//! Tests of the workspace as a whole.

mod digest;
mod layers;
#[cfg(feature = "serde")]
mod saved;
