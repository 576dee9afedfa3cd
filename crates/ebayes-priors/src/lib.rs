//! Priors, their posteriors, and fitting them.

mod conjugate;
mod table;

pub use conjugate::{Beta, BetaFamily, Gamma, GammaFamily, InverseGamma, InverseGammaFamily, ModeratedT};
pub use table::{Column, Request, Table, draws, shrink, tail_rates};
