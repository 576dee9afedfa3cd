//! Ridge regression (Hoerl and Kennard, 1970, Technometrics), and the choice of its penalty by prediction error.
//!
//! The coefficients are b = (XᵀX + LI)⁻¹Xᵀy. One singular value decomposition gives them for every penalty L, and also
//! gives the leave-one-out error: see the modules `spectrum` and `leave_one_out`. That error can have several local
//! minima, so it is computed on a grid of penalties, and the best is refined between its neighbours. A minimum at an
//! end of the grid is reported with a warning.

use ebayes_core::{Requirement, Result, Warning, WarningKind};
use ebayes_numeric::{BoxInterpolant, Scan, in_parallel};
use ndarray::{Array1, AsArray, Ix2};

use super::data::Regression;
use super::leave_one_out::{LeaveOneOut, generalized_error};
use super::model::LinearModel;
use super::prediction_error::sds_from_error;
use super::spectrum::Spectrum;
use crate::accessors::accessors;
use crate::validation::{ErrorCurve, Folds};

/// The accuracy of the chosen ln L. The error is flat at its minimum, so rounding hides much smaller changes.
const LN_PENALTY_TOLERANCE: f64 = 1e-7;
/// The relative error allowed in the interpolated error. It is analytic in ln L, so this is nearly always met.
const INTERPOLATION_TOLERANCE: f64 = 1e-11;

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
    choice: PenaltyChoice,
}

#[derive(Clone, Copy, Debug, Default)]
enum PenaltyChoice {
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
        self.choice = PenaltyChoice::Given(penalty);
        self
    }

    /// Chooses the penalty by generalised cross-validation, which replaces each hᵢᵢ by their mean.
    #[must_use]
    pub fn gcv(mut self) -> Self {
        self.choice = PenaltyChoice::Generalized;
        self
    }

    /// Chooses the penalty by cross-validation, from a grid with six values to each factor of ten.
    #[must_use]
    pub fn folds(mut self, folds: Folds) -> Self {
        self.choice = PenaltyChoice::Folds(folds);
        self
    }

    /// Fits the model.
    ///
    /// # Errors
    /// If the penalty is negative or not finite, or there are fewer than two folds.
    pub fn fit(&self, data: &Regression) -> Result<RidgeFit> {
        let spectrum = Spectrum::new(data)?;
        let ChosenPenalty { penalty, error, curve } = self.choose_penalty(&spectrum)?;
        let warnings = curve.as_ref().and_then(boundary_warning).into_iter().collect();
        Ok(RidgeFit { model: spectrum.model(penalty), penalty, df: spectrum.df(penalty), error, curve, warnings })
    }

    /// The model at each of `penalties`, from one decomposition.
    ///
    /// # Errors
    /// If a penalty is negative or not finite.
    pub fn path(data: &Regression, penalties: &[f64]) -> Result<Vec<LinearModel>> {
        let penalties = Requirement::NonNegative.collect("penalties", penalties)?;
        let spectrum = Spectrum::new(data)?;
        Ok(in_parallel(penalties.len(), |index| spectrum.model(penalties[index])).collect())
    }

    /// The exact leave-one-out mean squared error at each of `penalties`.
    ///
    /// # Errors
    /// If a penalty is not positive and finite.
    pub fn leave_one_out_errors(data: &Regression, penalties: &[f64]) -> Result<Vec<f64>> {
        let penalties = Requirement::Positive.collect("penalties", penalties)?;
        Ok(LeaveOneOut::new(&Spectrum::new(data)?).errors(&penalties))
    }

    fn choose_penalty(&self, spectrum: &Spectrum<'_>) -> Result<ChosenPenalty> {
        let least_squares_rss = spectrum.least_squares_rss();
        let gcv = |penalty: f64| generalized_error(spectrum, least_squares_rss, penalty);
        Ok(match self.choice {
            PenaltyChoice::Given(penalty) => {
                let penalty = Requirement::NonNegative.check("penalty", penalty)?;
                ChosenPenalty { penalty, error: gcv(penalty), curve: None }
            }
            PenaltyChoice::LeaveOneOut => {
                let leave_one_out = LeaveOneOut::new(spectrum);
                minimize_error(spectrum.grid(), &|penalties| leave_one_out.errors(penalties))
            }
            PenaltyChoice::Generalized => {
                minimize_error(spectrum.grid(), &|penalties| penalties.iter().copied().map(gcv).collect())
            }
            PenaltyChoice::Folds(folds) => {
                let grid = spectrum.grid();
                let curve = spectrum.data.cross_validate(folds, &grid, &|train| Self::path(train, &grid))?;
                ChosenPenalty { penalty: grid[curve.best()], error: curve.least_error(), curve: Some(curve) }
            }
        })
    }
}

/// A penalty, with the estimated prediction error there.
struct ChosenPenalty {
    penalty: f64,
    error: f64,
    curve: Option<ErrorCurve>,
}

/// Scans a decreasing grid of penalties, and refines the best unless it is at an end. `errors` gives the error at each
/// of several penalties.
fn minimize_error(grid: Vec<f64>, errors: &dyn Fn(&[f64]) -> Vec<f64>) -> ChosenPenalty {
    let curve = ErrorCurve::new(grid.clone(), errors(&grid));
    // A scan maximises over increasing values, so it holds minus the error, in the reverse order of the grid.
    let points = grid.iter().zip(curve.errors()).rev().map(|(penalty, error)| (penalty.ln(), -error));
    let scan = Scan::new(points.collect());
    let best_in_scan = grid.len() - 1 - curve.best();
    if !scan.is_interior(best_in_scan) {
        return ChosenPenalty { penalty: grid[curve.best()], error: curve.least_error(), curve: Some(curve) };
    }
    // One call for many penalties costs little more than a call for one, so the error is interpolated between them.
    let [(lower, _), _, (upper, _)] = scan.bracket(best_in_scan);
    let corners = [[lower, 0.0], [upper, 0.0]];
    let penalties: Vec<f64> = BoxInterpolant::nodes(corners).iter().map(|[ln_penalty, _]| ln_penalty.exp()).collect();
    let interpolant =
        BoxInterpolant::through(corners, &errors(&penalties), INTERPOLATION_TOLERANCE * curve.least_error());
    let mut objective = |ln_penalty: f64| {
        let interpolated = interpolant.as_ref().and_then(|polynomial| polynomial.at([ln_penalty, 0.0]));
        -interpolated.unwrap_or_else(|| errors(&[ln_penalty.exp()])[0])
    };
    let (ln_penalty, maximum) = scan.refine(best_in_scan, &mut objective, LN_PENALTY_TOLERANCE);
    ChosenPenalty { penalty: ln_penalty.exp(), error: -maximum, curve: Some(curve) }
}

fn boundary_warning(curve: &ErrorCurve) -> Option<Warning> {
    let message = match curve.best() {
        0 => "the predictors do not help to predict, so the penalty is the largest tried",
        best if best + 1 == curve.settings().len() => "the error is least at the smallest penalty tried",
        _ => return None,
    };
    Some(Warning::new(WarningKind::Boundary, message))
}

/// A fitted [`Ridge`].
#[derive(Clone, Debug)]
pub struct RidgeFit {
    model: LinearModel,
    penalty: f64,
    df: f64,
    /// The estimated mean squared error of a prediction. It is NaN for an exact fit with no penalty.
    error: f64,
    curve: Option<ErrorCurve>,
    warnings: Vec<Warning>,
}

impl RidgeFit {
    accessors!(model, penalty, df, curve, warnings);

    /// The sd of the error in predicting a new response at each row of `x`, whose `weights` are 1 unless given.
    ///
    /// It is √(e/w), where e is the error that chose the penalty, or the generalised cross-validation error if the
    /// penalty was given. That is an average over the training rows, so it does not grow with the distance from them.
    ///
    /// # Errors
    /// As [`LinearModel::predict`] and [`Regression::with_weights`], and if a penalty of 0 fits the response exactly.
    pub fn predictive_sds<'a>(&self, x: impl AsArray<'a, f64, Ix2>, weights: Option<&[f64]>) -> Result<Array1<f64>> {
        sds_from_error(self.model.units(), Some(self.error), x.into(), weights)
    }
}
