//! The horseshoe's theory as code: its laws, the representation theorem and Kullback-Leibler risk.

mod laws;
mod representation;
mod risk;

pub use laws::{HalfCauchy, HorseshoeLaw, KappaLaw};
pub use representation::{Noise, Representation};
pub use risk::KlRisk;
