//! Exact piecewise-linear paths: least angle, the lasso and forward stagewise.

use std::sync::Arc;

use ebayes_core::{Requirement, Result, Warning, WarningKind};

use super::active::{nonzero, penalty_grid};
use super::data::Units;
use super::homotopy::Homotopy;
use super::{LinearModel, Regression};
use crate::matrix::{largest_magnitude, sum_of_squares};
use crate::validation::{ErrorCurve, Folds};

/// Least angle regression and its two modifications, each an exact path from no predictors to least squares.
///
/// A point of the path is named by its penalty L, the largest inner product of a scaled column with
/// the residual. A column that depends on the active ones does not enter.
///
/// ```
/// use ebayes_linear::{Lars, Regression, ndarray::array};
///
/// let x = array![[1.0, 1.0], [2.0, -1.0], [3.0, -1.0], [4.0, 1.0], [5.0, 0.0]];
/// let path = Lars::lasso().fit(&Regression::new(&x, [2.5, 3.4, 5.6, 8.5, 10.1])?);
/// assert_eq!(path.knots()[0].entering(), [0]);
/// assert_eq!(path.at_penalty(3.0)?.coefficients()[1], 0.0);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Lars {
    variant: Variant,
    max_steps: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variant {
    LeastAngle,
    Lasso,
    Stagewise,
}

impl Lars {
    /// Columns enter and never leave.
    pub fn least_angle() -> Self {
        Self { variant: Variant::LeastAngle, max_steps: None }
    }

    /// The minimum of ½‖y − Xb‖² + L‖b‖₁ for every L: a column leaves when its coefficient reaches 0.
    pub fn lasso() -> Self {
        Self { variant: Variant::Lasso, max_steps: None }
    }

    /// The limit of [`Boosting`](crate::Boosting) with small steps: a coefficient rests while it would
    /// move against its column's inner product with the residual.
    pub fn stagewise() -> Self {
        Self { variant: Variant::Stagewise, max_steps: None }
    }

    /// Stops after this many steps. The default is 100 more than 50 times the smaller side of X.
    #[must_use]
    pub fn max_steps(mut self, max_steps: usize) -> Self {
        self.max_steps = Some(max_steps);
        self
    }

    /// Follows the path. One that stops short of its end has a warning.
    pub fn fit(&self, data: &Regression) -> LarsPath {
        self.follow(data, 0.0)
    }

    /// The prediction error at 100 penalties. A fold's penalty is in proportion to its rows.
    ///
    /// # Errors
    /// If there are fewer than two folds.
    pub fn cross_validate(&self, data: &Regression, folds: Folds) -> Result<ErrorCurve> {
        let grid = penalty_grid(data, largest_magnitude(data.x.transpose_times(&data.y)), 100);
        data.cross_validate(folds, &grid, |train| {
            let share = train.rows() as f64 / data.rows() as f64;
            let path = self.follow(train, share * grid[grid.len() - 1]);
            grid.iter().map(|penalty| path.at_penalty(share * penalty)).collect()
        })
    }

    fn follow(&self, data: &Regression, last_penalty: f64) -> LarsPath {
        let max_steps = self.max_steps.unwrap_or(100 + 50 * data.x.columns().min(data.rows()));
        let mut walk = Homotopy::new(data, self.variant);
        let knot = |walk: &Homotopy<'_>, moved: usize| Knot {
            penalty: walk.penalty,
            terms: nonzero(&walk.coefficients),
            rss: 0.0,
            df: moved + usize::from(data.units.has_intercept),
            cp: None,
            entering: Vec::new(),
            leaving: Vec::new(),
            units: Arc::clone(&data.units),
        };
        let (mut knots, mut gains, mut moved) = (vec![knot(&walk, 0)], Vec::new(), Vec::new());
        while gains.len() < max_steps && walk.penalty > last_penalty {
            let Some(segment) = walk.advance() else { break };
            let only_in = |these: &[usize], not: &[usize]| {
                these.iter().filter(|j| not.binary_search(j).is_err()).map(|&j| data.units.kept[j]).collect()
            };
            knots[gains.len()].entering = only_in(&segment.columns, &moved);
            knots[gains.len()].leaving = only_in(&moved, &segment.columns);
            knots.push(knot(&walk, segment.columns.len()));
            gains.push(segment.gain);
            moved = segment.columns;
        }
        let last = &knots[gains.len()];
        let mut rss = sum_of_squares(&data.residuals(last.terms.iter().copied()));
        let spare = data.rows() - last.df;
        let is_noisy = spare > 0 && rss > NEAR_ZERO * sum_of_squares(&data.y);
        let noise_variance = (walk.penalty == 0.0 && is_noisy).then(|| rss / spare as f64);
        // From the end, so that small sums of squares are not differences of large ones.
        for knot in knots.iter_mut().rev() {
            knot.rss = rss;
            knot.cp = noise_variance.map(|variance| rss / variance - data.rows() as f64 + 2.0 * knot.df as f64);
            rss += gains.pop().unwrap_or(0.0);
        }
        let stopped = (walk.penalty > 0.0).then(|| {
            Warning::new(WarningKind::NotConverged, format!("the path stops early, at penalty {:.3e}", walk.penalty))
        });
        LarsPath { knots, warnings: stopped.into_iter().collect() }
    }
}

/// A share of the response's sum of squares that only rounding error leaves.
const NEAR_ZERO: f64 = 1e-26;

/// A whole path, which is straight between its knots.
#[derive(Clone, Debug)]
pub struct LarsPath {
    knots: Vec<Knot>,
    warnings: Vec<Warning>,
}

impl LarsPath {
    /// The corners in order of falling penalty, with both ends. There is at least one.
    pub fn knots(&self) -> &[Knot] {
        &self.knots
    }

    /// The knot with the least [`Cp`](Knot::cp), if that is defined.
    pub fn best_by_cp(&self) -> Option<&Knot> {
        let scored = self.knots.iter().filter_map(|knot| Some((knot.cp?, knot)));
        scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
    }

    /// The model at any penalty. Beyond an end of the path it is the model at that end.
    ///
    /// # Errors
    /// If `penalty` is negative or not finite.
    pub fn at_penalty(&self, penalty: f64) -> Result<LinearModel> {
        Requirement::NonNegative.check("penalty", penalty)?;
        let passed = self.knots.partition_point(|knot| knot.penalty >= penalty);
        let before = &self.knots[passed.saturating_sub(1)];
        let Some(after) = self.knots.get(passed).filter(|_| passed > 0) else { return Ok(before.model()) };
        let along = (before.penalty - penalty) / (before.penalty - after.penalty);
        let mut blend = vec![0.0; before.units.kept.len()];
        for (knot, weight) in [(before, 1.0 - along), (after, along)] {
            knot.terms.iter().for_each(|&(j, coefficient)| blend[j] += weight * coefficient);
        }
        Ok(LinearModel::new(&before.units, nonzero(&blend)))
    }

    /// What to distrust.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// A corner of a [`LarsPath`].
#[derive(Clone, Debug)]
pub struct Knot {
    penalty: f64,
    terms: Vec<(usize, f64)>,
    rss: f64,
    df: usize,
    cp: Option<f64>,
    entering: Vec<usize>,
    leaving: Vec<usize>,
    units: Arc<Units>,
}

impl Knot {
    /// The largest inner product of a scaled column with the residual.
    pub fn penalty(&self) -> f64 {
        self.penalty
    }

    /// The coefficients here, which also predict.
    pub fn model(&self) -> LinearModel {
        LinearModel::new(&self.units, self.terms.iter().copied())
    }

    /// The residual sum of squares.
    pub fn rss(&self) -> f64 {
        self.rss
    }

    /// The number of columns that moved in the step to here, plus one for an intercept.
    pub fn df(&self) -> usize {
        self.df
    }

    /// Mallows's Cp, RSS/σ² − n + 2 df, with σ² from least squares. It is not defined if least
    /// squares leaves no residual, or the path stops before it.
    pub fn cp(&self) -> Option<f64> {
        self.cp
    }

    /// The columns that start to move here.
    pub fn entering(&self) -> &[usize] {
        &self.entering
    }

    /// The columns that stop moving here.
    pub fn leaving(&self) -> &[usize] {
        &self.leaving
    }
}
