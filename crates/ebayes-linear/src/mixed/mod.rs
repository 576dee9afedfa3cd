//! Linear mixed models: effects that come in groups, with a normal prior learnt from the data.
//!
//! Put the columns in a [`Frame`], and fit a [`MixedModel`] made from a [`Formula`].

mod basis;
mod block;
mod coding;
mod design;
mod fit;
mod fixed;
mod formula;
mod frame;
mod gram;
mod profile;
mod random;
mod search;
mod sparse;

use ebayes_core::Result;

use design::Design;
pub use fit::MixedFit;
pub use fixed::FixedEffects;
pub use formula::Formula;
pub use frame::Frame;
pub use random::RandomEffects;

/// What the variances are chosen to maximise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Criterion {
    /// The restricted likelihood, with the fixed effects integrated out. Its variances are less biased.
    #[default]
    Reml,
    /// The likelihood, which can compare models with different fixed effects.
    MaximumLikelihood,
}

/// The model y = Xβ + Zb + ε, with ε ~ N(0, σ²I) and, for each group of each random term, b ~ N(0, Σ).
///
/// The fit learns σ² and each term's Σ, and shrinks every group's effects by them.
///
/// ```
/// use ebayes_linear::mixed::{Frame, MixedModel};
///
/// let frame = Frame::new()
///     .with_numbers("yield", [4.0, 6.0, 8.0, 10.0, 12.0, 14.0])
///     .with_labels("field", ["a", "a", "b", "b", "c", "c"]);
/// let fit = MixedModel::new("yield ~ 1 + (1 | field)".parse()?).fit(&frame)?;
///
/// // Field c is 4 above the mean. With Σ = 15 and σ² = 2 it keeps 15/16 of that.
/// assert!((fit.random()[0].means()[[2, 0]] - 3.75).abs() < 1e-5);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct MixedModel {
    formula: Formula,
    criterion: Criterion,
}

impl MixedModel {
    /// The model, to be fitted by REML.
    pub fn new(formula: Formula) -> Self {
        Self { formula, criterion: Criterion::default() }
    }

    /// Chooses between REML and maximum likelihood.
    pub fn criterion(mut self, criterion: Criterion) -> Self {
        self.criterion = criterion;
        self
    }

    /// Fits the model. A variance on the boundary is a result with a warning, and so are redundant fixed effects.
    ///
    /// # Errors
    /// - A column is absent, of the wrong length or kind, or not finite.
    /// - The model cannot be identified: a term has one group or as many effects as there are rows, or the fixed
    ///   effects fit the response exactly.
    /// - It has more than 2,000 fixed effects or 100 variances and covariances.
    pub fn fit(&self, frame: &Frame) -> Result<MixedFit> {
        MixedFit::new(&Design::new(&self.formula, frame)?, self.criterion)
    }
}
