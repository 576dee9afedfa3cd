//! Ridge regression, and the choice of its penalty by prediction error.

use std::borrow::Cow;

use ebayes_core::{Error, Requirement, Result, Warning, WarningKind};
use ebayes_numeric::{maximize_scalar, vectorized};
use rayon::prelude::*;

use super::spectrum::Spectrum;
use super::{LinearModel, Regression};
use crate::matrix::{Matrix, product};
use crate::validation::{ErrorCurve, Folds};

/// Ridge regression: the minimum of ‖y − Xb‖² + L‖b‖² over the coefficients of the scaled columns.
///
/// One decomposition of X serves every penalty L. By default L minimises the exact leave-one-out error.
///
/// ```
/// use ebayes_linear::{Regression, Ridge, ndarray::array};
///
/// let data = Regression::new(&array![[1.0], [2.0], [3.0]], [2.0, 4.0, 6.0])?;
/// let fit = Ridge::new().penalty(1.0).fit(&data)?;
/// assert!((fit.model().coefficients()[0] - 1.0).abs() < 1e-12); // half the slope of least squares
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Ridge {
    choice: Choice,
}

#[derive(Clone, Copy, Debug, Default)]
enum Choice {
    #[default]
    LeaveOneOut,
    Generalized,
    Folds(Folds),
    Given(f64),
}

impl Ridge {
    /// Chooses the penalty by the mean of (eᵢ/(1 − hᵢᵢ))², with residuals e and hat matrix h. That is
    /// the error of refitting without each row in turn, on the same column scales.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fixes the penalty. At 0 the fit is least squares, of least norm if that is not unique.
    #[must_use]
    pub fn penalty(mut self, penalty: f64) -> Self {
        self.choice = Choice::Given(penalty);
        self
    }

    /// Chooses the penalty by generalised cross-validation, which puts their mean for the hᵢᵢ.
    #[must_use]
    pub fn gcv(mut self) -> Self {
        self.choice = Choice::Generalized;
        self
    }

    /// Chooses the penalty by cross-validation, from a grid with six values to each factor of ten.
    #[must_use]
    pub fn folds(mut self, folds: Folds) -> Self {
        self.choice = Choice::Folds(folds);
        self
    }

    /// Fits the model.
    ///
    /// # Errors
    /// If the penalty is negative or not finite, or there are fewer than two folds.
    pub fn fit(&self, data: &Regression) -> Result<RidgeFit> {
        let spectrum = Spectrum::new(data)?;
        let grid = spectrum.grid();
        let search = |errors: &dyn Fn(&[f64]) -> Vec<f64>| {
            let curve = ErrorCurve::new(grid.clone(), errors(&grid));
            (refine(&grid, curve.errors(), curve.best(), |penalty| errors(&[penalty])[0]), Some(curve))
        };
        let (refined, curve) = match self.choice {
            Choice::Given(penalty) => (Some(Requirement::NonNegative.check("penalty", penalty)?), None),
            Choice::LeaveOneOut => {
                let leave_one_out = LeaveOneOut::new(data, &spectrum);
                search(&|penalties| leave_one_out.errors(penalties))
            }
            Choice::Generalized => search(&|penalties| generalized_errors(data, &spectrum, penalties)),
            Choice::Folds(folds) => (None, Some(data.cross_validate(folds, &grid, |train| Self::path(train, &grid))?)),
        };
        let best = curve.as_ref().map(ErrorCurve::best);
        let penalty =
            refined.or(best.map(|best| grid[best])).ok_or_else(|| Error::numerical("no penalty was found"))?;
        let warnings = match best {
            Some(0) => Some("the predictors do not help to predict, so the penalty is the largest tried"),
            Some(best) if best + 1 == grid.len() => Some("the error is least at the smallest penalty tried"),
            _ => None,
        };
        Ok(RidgeFit {
            model: LinearModel::new(&data.units, spectrum.coefficients(penalty).into_iter().enumerate()),
            penalty,
            df: spectrum.df(penalty),
            curve,
            warnings: warnings.map(|message| Warning::new(WarningKind::Boundary, message)).into_iter().collect(),
        })
    }

    /// The model at each of `penalties`, from one decomposition.
    ///
    /// # Errors
    /// If a penalty is negative or not finite.
    pub fn path(data: &Regression, penalties: &[f64]) -> Result<Vec<LinearModel>> {
        let penalties = Requirement::NonNegative.collect("penalties", penalties)?;
        let spectrum = Spectrum::new(data)?;
        let model = |&penalty| LinearModel::new(&data.units, spectrum.coefficients(penalty).into_iter().enumerate());
        Ok(penalties.par_iter().map(model).collect())
    }

    /// The exact leave-one-out mean squared error at each of `penalties`.
    ///
    /// # Errors
    /// If a penalty is not positive and finite.
    pub fn leave_one_out_errors(data: &Regression, penalties: &[f64]) -> Result<Vec<f64>> {
        let penalties = Requirement::Positive.collect("penalties", penalties)?;
        Ok(LeaveOneOut::new(data, &Spectrum::new(data)?).errors(&penalties))
    }
}

/// A fitted [`Ridge`].
#[derive(Clone, Debug)]
pub struct RidgeFit {
    model: LinearModel,
    penalty: f64,
    df: f64,
    curve: Option<ErrorCurve>,
    warnings: Vec<Warning>,
}

impl RidgeFit {
    /// The coefficients, which also predict.
    pub fn model(&self) -> &LinearModel {
        &self.model
    }

    /// The penalty that was given or chosen.
    pub fn penalty(&self) -> f64 {
        self.penalty
    }

    /// The effective number of coefficients, Σ d²/(d² + L) over the singular values d.
    pub fn df(&self) -> f64 {
        self.df
    }

    /// The estimated error along the path, unless the penalty was given.
    pub fn curve(&self) -> Option<&ErrorCurve> {
        self.curve.as_ref()
    }

    /// What to distrust.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// Polishes the minimum of `loss` that its values on a decreasing grid show at `best`. Gives `None`
/// at an end of the grid.
fn refine(grid: &[f64], losses: &[f64], best: usize, loss: impl Fn(f64) -> f64) -> Option<f64> {
    (best > 0 && best + 1 < grid.len()).then(|| {
        let bracket = [best + 1, best, best - 1].map(|index| (grid[index].ln(), -losses[index]));
        maximize_scalar(|ln_penalty| -loss(ln_penalty.exp()), bracket, 1e-7).0.exp()
    })
}

fn generalized_errors(data: &Regression, spectrum: &Spectrum<'_>, penalties: &[f64]) -> Vec<f64> {
    let outside = (spectrum.least_squares_rss(), (data.dimension() - spectrum.values.len()) as f64);
    let error = |penalty: &f64| {
        let (rss, free) = spectrum.components().fold(outside, |(rss, free), (value, z)| {
            let removed = penalty / (value + penalty);
            (rss + (removed * z).powi(2), free + removed)
        });
        data.rows() as f64 * rss / (free * free)
    };
    penalties.iter().map(error).collect()
}

/// Residuals and 1 − hᵢᵢ as those of least squares plus what the penalty removes from the fit, so
/// that neither is a small difference of large numbers.
struct LeaveOneOut<'a> {
    spectrum: &'a Spectrum<'a>,
    left: Cow<'a, Matrix>,
    squares: Matrix,
    /// Each row's residual and 1 − hᵢᵢ under least squares.
    unpenalized: Vec<(f64, f64)>,
}

impl<'a> LeaveOneOut<'a> {
    fn new(data: &Regression, spectrum: &'a Spectrum<'a>) -> Self {
        let left = spectrum.left();
        let mut squares = Matrix::zeros(left.rows(), left.columns());
        squares.par_columns_mut().enumerate().for_each(|(k, squares)| {
            vectorized! { squares.iter_mut().zip(left.column(k)).for_each(|(square, u)| *square = u * u) }
        });
        let room = data.dimension() as f64 / data.rows() as f64;
        let row = |(leverage, &residual): (f64, &f64)| {
            // A row that least squares must pass through leaves only rounding error in both.
            if spectrum.interpolates() || room - leverage < 1e-9 { (0.0, 0.0) } else { (residual, room - leverage) }
        };
        let unpenalized =
            squares.times(&vec![1.0; left.columns()]).into_iter().zip(&spectrum.outside).map(row).collect();
        Self { spectrum, left, squares, unpenalized }
    }

    fn errors(&self, penalties: &[f64]) -> Vec<f64> {
        let Spectrum { values, projections, .. } = self.spectrum;
        // Floored, so that a row of full leverage keeps a ratio under the smallest penalty.
        let removed = |k: usize, l: usize| (1.0 + values[k] / penalties[l]).recip().max(1e-200);
        let weights = Matrix::from_fn(values.len(), penalties.len(), removed);
        let signals = Matrix::from_fn(values.len(), penalties.len(), |k, l| removed(k, l) * projections[k]);
        let (residuals, free) =
            rayon::join(|| product(self.left.view(), signals.view()), || product(self.squares.view(), weights.view()));
        let error = |l| {
            let rows = self.unpenalized.iter().zip(residuals.column(l)).zip(free.column(l));
            rows.map(|((base, residual), free)| ((base.0 + residual) / (base.1 + free)).powi(2)).sum::<f64>()
                / self.unpenalized.len() as f64
        };
        (0..penalties.len()).map(error).collect()
    }
}
