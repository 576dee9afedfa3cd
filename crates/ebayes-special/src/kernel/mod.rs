//! The functions that have both a scalar and a slice form.
//!
//! A kernel may skip work that no lane needs, but a lane's result never depends on its neighbours.

mod elementary;
mod exponential_integral;
mod gaussian;

pub(crate) use elementary::{exp, ln, ln_1p};
pub(crate) use exponential_integral::{e1, e1_scaled};
pub(crate) use gaussian::{dawson, erfcx, ln_normal_cdf, normal_cdf};
