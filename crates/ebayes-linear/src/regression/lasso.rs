//! The lasso (Tibshirani, 1996, JRSS B) and the elastic net (Zou and Hastie, 2005, JRSS B) on a grid of penalties.
//!
//! This module chooses the penalty, and `descent` solves at each. The elastic net is the one that Zou and Hastie call
//! naive: its coefficients are not rescaled afterwards.

use ebayes_core::{Error, Requirement, Result, Warning, WarningKind};
use ndarray::{Array1, AsArray, Ix2};

use super::active::{GRID_SIZE, penalty_grid};
use super::data::Regression;
use super::descent::{CoordinateDescent, ElasticPenalty};
use super::model::LinearModel;
use super::prediction_error::{generalized_error, sds_from_error};
use crate::accessors::accessors;
use crate::validation::{ErrorCurve, Folds};

/// A gap of this share bounds the error of the fitted values by 10⁻⁵ of ‖y‖. A looser one saves few sweeps, because
/// the last step is usually exact.
const DEFAULT_TOLERANCE: f64 = 1e-10;
/// A smaller gap than this cannot be told from rounding error.
const LEAST_TOLERANCE: f64 = 1e-14;
/// The final fit approaches its penalty through one in this many penalties of the grid. Closer warm starts keep the
/// working set smaller, and each costs a solution.
const WARM_START_STRIDE: usize = 5;

/// The minimum of ½‖y − Xb‖² + L(α‖b‖₁ + ½(1 − α)‖b‖²) over the coefficients of the scaled columns,
/// by coordinate descent. α = 1, the default, is the lasso, and a smaller α the elastic net.
///
/// By default L is chosen by 10-fold cross-validation. Every solution is certified by its duality gap.
///
/// ```
/// use ebayes_linear::{Lasso, Regression, Scaling, ndarray::Array2};
///
/// // On an orthonormal design the lasso is soft thresholding.
/// let data = Regression::with_scaling(&Array2::eye(3), [3.0, -0.5, -2.0], Scaling::Raw)?;
/// let fit = Lasso::new().penalty(1.0).fit(&data)?;
/// assert_eq!(fit.model().coefficients().to_vec(), [2.0, 0.0, -1.0]);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Lasso {
    l1_ratio: f64,
    penalty: Option<f64>,
    folds: Folds,
    tolerance: f64,
}

impl Default for Lasso {
    fn default() -> Self {
        Self { l1_ratio: 1.0, penalty: None, folds: Folds::default(), tolerance: DEFAULT_TOLERANCE }
    }
}

impl Lasso {
    /// The lasso, with a cross-validated penalty.
    pub fn new() -> Self {
        Self::default()
    }

    /// α, above 0 and at most 1.
    #[must_use]
    pub fn l1_ratio(mut self, l1_ratio: f64) -> Self {
        self.l1_ratio = l1_ratio;
        self
    }

    /// Fixes the penalty L.
    #[must_use]
    pub fn penalty(mut self, penalty: f64) -> Self {
        self.penalty = Some(penalty);
        self
    }

    /// Chooses the penalty from the [`grid`](Self::grid) with these folds. A fold's penalty is in
    /// proportion to its rows, or to their weight.
    #[must_use]
    pub fn folds(mut self, folds: Folds) -> Self {
        (self.folds, self.penalty) = (folds, None);
        self
    }

    /// The largest duality gap to accept, as a share of the objective at b = 0. The default is 10⁻¹⁰.
    #[must_use]
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// Fits the model.
    ///
    /// # Errors
    /// If a setting is out of its range, or there are fewer than two folds.
    pub fn fit(&self, data: &Regression) -> Result<LassoFit> {
        let grid = self.grid(data)?;
        if let Some(penalty) = self.penalty {
            return Ok(self.fit_at(data, &grid, Requirement::NonNegative.check("penalty", penalty)?));
        }
        let curve = data.cross_validate(self.folds, &grid, &|train| {
            let share = train.share_of(data);
            let penalties: Vec<f64> = grid.iter().map(|penalty| share * penalty).collect();
            Ok(self.path(train, &penalties)?.into_iter().map(|fit| fit.model).collect())
        })?;
        let mut fit = self.fit_at(data, &grid, grid[curve.best()]);
        if curve.best() + 1 == GRID_SIZE {
            fit.warnings.push(Warning::new(WarningKind::Boundary, "the error is least at the smallest penalty tried"));
        }
        Ok(LassoFit { error: Some(curve.least_error()), curve: Some(curve), ..fit })
    }

    /// 100 penalties in geometric progression, from the least that keeps no column down to 10⁻⁴ of
    /// it, or 10⁻² if the columns can fit any response. Only 0, if no column can enter.
    ///
    /// # Errors
    /// If a setting is out of its range.
    pub fn grid(&self, data: &Regression) -> Result<Vec<f64>> {
        self.check()?;
        Ok(penalty_grid(data, self.l1_ratio))
    }

    /// The fit at each of `penalties`, each started from the one before. Falling penalties are fastest.
    ///
    /// # Errors
    /// If a setting is out of its range, or a penalty is negative or not finite.
    pub fn path(&self, data: &Regression, penalties: &[f64]) -> Result<Vec<LassoFit>> {
        self.check()?;
        let penalties = Requirement::NonNegative.collect("penalties", penalties)?;
        let mut descent = CoordinateDescent::new(data, self.l1_ratio == 1.0);
        Ok(penalties.into_iter().map(|penalty| self.solve(data, &mut descent, penalty)).collect())
    }

    fn check(&self) -> Result<()> {
        if !(self.l1_ratio > 0.0 && self.l1_ratio <= 1.0) {
            return Err(Error::invalid("l1_ratio", self.l1_ratio, "above 0 and at most 1"));
        }
        if !(LEAST_TOLERANCE..1.0).contains(&self.tolerance) {
            return Err(Error::invalid("tolerance", self.tolerance, "at least 1e-14 and below 1"));
        }
        Ok(())
    }

    /// The fit at one penalty, reached through the larger penalties of `grid`.
    fn fit_at(&self, data: &Regression, grid: &[f64], penalty: f64) -> LassoFit {
        let mut descent = CoordinateDescent::new(data, self.l1_ratio == 1.0);
        for &larger in grid.iter().step_by(WARM_START_STRIDE).take_while(|&&larger| larger > penalty) {
            self.solve(data, &mut descent, larger);
        }
        self.solve(data, &mut descent, penalty)
    }

    fn solve(&self, data: &Regression, descent: &mut CoordinateDescent<'_>, penalty: f64) -> LassoFit {
        let parts = ElasticPenalty { l1: penalty * self.l1_ratio, l2: penalty * (1.0 - self.l1_ratio) };
        let gap = descent.solve(parts, self.tolerance);
        let mut warnings = Vec::new();
        if gap > self.tolerance {
            let message = format!("the descent stopped with a gap of {gap:.1e}");
            warnings.push(Warning::new(WarningKind::NotConverged, message));
        }
        let coefficients = descent.coefficients();
        let error = generalized_error(&data.units, descent.rss(&coefficients), coefficients.len());
        LassoFit { model: LinearModel::new(&data.units, &coefficients), penalty, gap, error, curve: None, warnings }
    }
}

/// A fitted [`Lasso`] or elastic net.
#[derive(Clone, Debug)]
pub struct LassoFit {
    model: LinearModel,
    penalty: f64,
    gap: f64,
    /// The estimated mean squared error of a prediction.
    error: Option<f64>,
    curve: Option<ErrorCurve>,
    warnings: Vec<Warning>,
}

impl LassoFit {
    accessors!(model, penalty, curve, warnings);

    /// A bound on how far the objective is above its minimum, as a share of its value at b = 0.
    pub fn gap(&self) -> f64 {
        self.gap
    }

    /// The sd of the error in predicting a new response at each row of `x`, whose `weights` are 1 unless given.
    ///
    /// It is √(e/w), where e is the cross-validated error. If the penalty was given, e is the generalised
    /// cross-validation error, with a degree of freedom for each coefficient that is not 0. That count is unbiased for
    /// the lasso (Zou, Hastie and Tibshirani, 2007, Annals of Statistics), and too large for the elastic net. Either e
    /// is an average over the training rows, so it does not grow with the distance from them.
    ///
    /// # Errors
    /// As [`LinearModel::predict`] and [`Regression::with_weights`], and if a given penalty leaves no degree of
    /// freedom.
    pub fn predictive_sds<'a>(&self, x: impl AsArray<'a, f64, Ix2>, weights: Option<&[f64]>) -> Result<Array1<f64>> {
        sds_from_error(self.model.units(), self.error, x.into(), weights)
    }
}
