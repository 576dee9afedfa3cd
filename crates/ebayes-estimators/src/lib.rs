#![doc = include_str!("../README.md")]

mod auto;
mod bootstrap;
mod fdr;
mod james_stein;
mod robbins;
mod threshold;
mod tweedie;

pub use auto::{Auto, Candidate, Chosen};
pub use bootstrap::{Bootstrap, Bootstrapped, Interval, Uncertainty};
pub use fdr::{Fdr, LocalFdr, Null, NullFit, Power, QValues, Tests, TwoGroups, z_from_t};
pub use james_stein::{JamesStein, JamesSteinFit};
pub use robbins::Robbins;
pub use threshold::{ThresholdFit, ThresholdRule, Thresholding};
pub use tweedie::{Moments, Tweedie, TweedieFit, tweedie};

/// The rows that enter a fit.
fn fitted_rows(data: &impl ebayes_core::Likelihood) -> impl Iterator<Item = usize> {
    (0..data.len()).filter(|&row| data.is_regular(row) && data.weight(row) != 0.0)
}

// The layers below, so that this crate is usable alone.
#[doc(no_inline)]
pub use {ebayes_density::*, ebayes_priors::*};
