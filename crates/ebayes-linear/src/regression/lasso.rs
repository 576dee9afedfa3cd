//! The lasso and the elastic net on a grid of penalties.

use ebayes_core::{Error, Requirement, Result, Warning, WarningKind};

use super::active::penalty_grid;
use super::descent::{Descent, Penalty};
use super::{LinearModel, Regression};
use crate::matrix::largest_magnitude;
use crate::validation::{ErrorCurve, Folds};

const GRID: usize = 100;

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
        Self { l1_ratio: 1.0, penalty: None, folds: Folds::default(), tolerance: 1e-10 }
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
    /// proportion to its rows.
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
        let (penalty, curve) = match self.penalty {
            Some(penalty) => (Requirement::NonNegative.check("penalty", penalty)?, None),
            None => {
                let curve = data.cross_validate(self.folds, &grid, |train| {
                    let share = train.rows() as f64 / data.rows() as f64;
                    let penalties: Vec<f64> = grid.iter().map(|penalty| share * penalty).collect();
                    Ok(self.path(train, &penalties)?.into_iter().map(|fit| fit.model).collect())
                })?;
                (grid[curve.best()], Some(curve))
            }
        };
        let mut descent = Descent::new(data);
        // Warm starts keep the working set small.
        for &larger in grid.iter().step_by(5).take_while(|&&larger| larger > penalty) {
            self.solve(data, &mut descent, larger);
        }
        let mut fit = self.solve(data, &mut descent, penalty);
        if curve.as_ref().is_some_and(|curve| curve.best() + 1 == GRID) {
            fit.warnings.push(Warning::new(WarningKind::Boundary, "the error is least at the smallest penalty tried"));
        }
        Ok(LassoFit { curve, ..fit })
    }

    /// 100 penalties in geometric progression, from the least that keeps no column down to 10⁻⁴ of
    /// it, or 10⁻² if the columns can fit any response. Only 0, if no column can enter.
    ///
    /// # Errors
    /// If a setting is out of its range.
    pub fn grid(&self, data: &Regression) -> Result<Vec<f64>> {
        self.check()?;
        let largest = largest_magnitude(data.x.transpose_times(&data.y)) / self.l1_ratio;
        Ok(penalty_grid(data, largest.min(f64::MAX), GRID))
    }

    /// The fit at each of `penalties`, each started from the one before. Falling penalties are fastest.
    ///
    /// # Errors
    /// If a setting is out of its range, or a penalty is negative or not finite.
    pub fn path(&self, data: &Regression, penalties: &[f64]) -> Result<Vec<LassoFit>> {
        self.check()?;
        let penalties = Requirement::NonNegative.collect("penalties", penalties)?;
        let mut descent = Descent::new(data);
        Ok(penalties.into_iter().map(|penalty| self.solve(data, &mut descent, penalty)).collect())
    }

    fn check(&self) -> Result<()> {
        if !(self.l1_ratio > 0.0 && self.l1_ratio <= 1.0) {
            return Err(Error::invalid("l1_ratio", self.l1_ratio, "above 0 and at most 1"));
        }
        if !(1e-14..1.0).contains(&self.tolerance) {
            return Err(Error::invalid("tolerance", self.tolerance, "at least 1e-14 and below 1"));
        }
        Ok(())
    }

    fn solve(&self, data: &Regression, descent: &mut Descent<'_>, penalty: f64) -> LassoFit {
        let parts = Penalty { l1: penalty * self.l1_ratio, l2: penalty * (1.0 - self.l1_ratio) };
        let gap = descent.solve(parts, self.tolerance);
        let stalled = (gap > self.tolerance)
            .then(|| Warning::new(WarningKind::NotConverged, format!("the descent stopped with a gap of {gap:.1e}")));
        let model = LinearModel::new(&data.units, descent.terms());
        LassoFit { model, penalty, gap, curve: None, warnings: stalled.into_iter().collect() }
    }
}

/// A fitted [`Lasso`] or elastic net.
#[derive(Clone, Debug)]
pub struct LassoFit {
    model: LinearModel,
    penalty: f64,
    gap: f64,
    curve: Option<ErrorCurve>,
    warnings: Vec<Warning>,
}

impl LassoFit {
    /// The coefficients, which also predict.
    pub fn model(&self) -> &LinearModel {
        &self.model
    }

    /// The penalty L that was given or chosen.
    pub fn penalty(&self) -> f64 {
        self.penalty
    }

    /// A bound on how far the objective is above its minimum, as a share of its value at b = 0.
    pub fn gap(&self) -> f64 {
        self.gap
    }

    /// The cross-validated error along the grid, unless the penalty was given.
    pub fn curve(&self) -> Option<&ErrorCurve> {
        self.curve.as_ref()
    }

    /// What to distrust.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}
