//! A regression problem, brought to the scale that penalties apply on.

use std::borrow::Borrow;
use std::sync::Arc;

use ebayes_core::{Error, Result};
use ndarray::{Array1, ArrayView2, AsArray, Ix2};
use rayon::prelude::*;

use super::LinearModel;
use crate::input::{Names, SMALLEST, check_matrix, check_value, too_little_spread};
use crate::matrix::{Matrix, largest_magnitude, sum_of_squares};
use crate::validation::{ErrorCurve, Folds};

/// What is done to the predictors before a penalty or prior applies. Results are always in the data's units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scaling {
    /// Centre each column and scale it to unit Euclidean norm. The intercept is free.
    #[default]
    UnitNorm,
    /// Centre each column. The intercept is free.
    Centered,
    /// Take the columns as they are, and fit no intercept.
    Raw,
}

/// Predictors and a response, checked and scaled once for any number of fits.
///
/// A constant column gets the coefficient 0.
///
/// ```
/// use ebayes_linear::{Regression, ndarray::array};
///
/// let x = array![[1.0, 0.5], [2.0, f64::NAN], [3.0, 0.1]];
/// let error = Regression::new(&x, [1.0, 2.0, 4.0]).unwrap_err();
/// assert_eq!(error.to_string(), "x.column(1)[1] is NaN, but must be finite");
/// ```
#[derive(Clone, Debug)]
pub struct Regression {
    /// The columns that vary, scaled.
    pub(super) x: Matrix,
    pub(super) y: Vec<f64>,
    pub(super) units: Arc<Units>,
}

impl Regression {
    /// From a matrix with one row for each value of `y`, under [`Scaling::UnitNorm`].
    ///
    /// # Errors
    /// If the lengths differ, there are fewer than two rows, or a value is not finite. Values above
    /// 10⁷⁵, and columns that vary by less than 10⁻⁷⁵, are refused too.
    pub fn new<'a>(x: impl AsArray<'a, f64, Ix2>, y: impl IntoIterator<Item: Borrow<f64>>) -> Result<Self> {
        Self::with_scaling(x, y, Scaling::default())
    }

    /// As [`new`](Self::new), under any scaling.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn with_scaling<'a>(
        x: impl AsArray<'a, f64, Ix2>,
        y: impl IntoIterator<Item: Borrow<f64>>,
        scaling: Scaling,
    ) -> Result<Self> {
        Self::checked(x.into(), y.into_iter().map(|y| *y.borrow()).collect(), scaling, Names::default())
    }

    /// As [`with_scaling`](Self::with_scaling), with the names that errors call the columns by.
    ///
    /// # Errors
    /// As [`new`](Self::new), and unless there is one name for each column.
    pub fn with_names<'a>(
        x: impl AsArray<'a, f64, Ix2>,
        y: impl IntoIterator<Item: Borrow<f64>>,
        scaling: Scaling,
        names: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Self> {
        let x = x.into();
        Self::checked(x, y.into_iter().map(|y| *y.borrow()).collect(), scaling, Names::new(names, x.ncols())?)
    }

    fn checked(x: ArrayView2<'_, f64>, y: Vec<f64>, scaling: Scaling, names: Names) -> Result<Self> {
        Error::check_length("y", x.nrows(), y.len())?;
        if y.len() < 2 {
            return Err(Error::too_few_rows("regression", 2, y.len()));
        }
        check_matrix(x, x.ncols(), &names)?;
        y.iter().enumerate().try_for_each(|(row, &value)| check_value(|| "response".into(), row, value))?;
        Self::scaled(Matrix::from_array(x), y, scaling, names, SMALLEST)
    }

    fn scaled(mut x: Matrix, mut y: Vec<f64>, scaling: Scaling, names: Names, least_spread: f64) -> Result<Self> {
        let response = Shift::apply(&mut y, if scaling == Scaling::Raw { scaling } else { Scaling::Centered });
        let shifts: Vec<Shift> = x.par_columns_mut().map(|column| Shift::apply(column, scaling)).collect();
        let faint = |shift: &Shift| shift.spread > 0.0 && shift.spread < least_spread;
        if faint(&response) {
            return Err(too_little_spread("the response", response.spread));
        }
        if let Some(column) = shifts.iter().position(faint) {
            return Err(too_little_spread(&names.of(column), shifts[column].spread));
        }
        let kept: Vec<usize> = (0..shifts.len()).filter(|&j| shifts[j].spread > 0.0).collect();
        x.retain(&kept);
        let units = Units {
            centers: kept.iter().map(|&j| shifts[j].center).collect(),
            scales: kept.iter().map(|&j| shifts[j].scale).collect(),
            kept,
            columns: shifts.len(),
            response_center: response.center,
            rows: y.len(),
            has_intercept: scaling != Scaling::Raw,
            names,
        };
        Ok(Self { x, y, units: Arc::new(units) })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.y.len()
    }

    /// The number of predictors, constant ones included.
    pub fn columns(&self) -> usize {
        self.units.columns
    }

    /// What each column was divided by, or 0 if it is constant. A coefficient times its column's
    /// scale is what the penalty sees.
    pub fn scales(&self) -> Array1<f64> {
        let mut scales = Array1::zeros(self.columns());
        self.units.kept.iter().zip(&self.units.scales).for_each(|(&j, &scale)| scales[j] = scale);
        scales
    }

    /// The dimension that the response is free to vary in once the intercept is fitted.
    pub(super) fn dimension(&self) -> usize {
        self.rows() - usize::from(self.units.has_intercept)
    }

    pub(super) fn is_wide(&self) -> bool {
        self.x.columns() >= self.dimension()
    }

    pub(super) fn require_varying_response(&self) -> Result<()> {
        if self.y.iter().all(|&y| y == 0.0) {
            return Err(Error::unsuitable("the response is constant, so its noise cannot be estimated"));
        }
        Ok(())
    }

    pub(super) fn residuals(&self, coefficients: impl IntoIterator<Item = (usize, f64)>) -> Vec<f64> {
        let mut residuals = self.y.clone();
        self.x.add_columns(coefficients.into_iter().map(|(j, b)| (j, -b)), &mut residuals);
        residuals
    }

    /// The mean squared error of the models that `fit` makes, one for each setting, from all folds
    /// but one. Each fold refits the intercept and keeps the scales, so a penalty keeps its meaning.
    pub(super) fn cross_validate(
        &self,
        folds: Folds,
        settings: &[f64],
        fit: impl Fn(&Self) -> Result<Vec<LinearModel>> + Sync,
    ) -> Result<ErrorCurve> {
        let scaling = if self.units.has_intercept { Scaling::Centered } else { Scaling::Raw };
        ErrorCurve::cross_validate(settings.to_vec(), &folds.deal(&vec![0; self.rows()])?, |fold| {
            let y = fold.train.iter().map(|&row| self.y[row]).collect();
            let train = Self::scaled(self.x.select_rows(&fold.train), y, scaling, Names::default(), 0.0)?;
            let test = self.x.select_rows(&fold.test);
            let loss = |model: &LinearModel| {
                let mut misses: Vec<f64> = fold.test.iter().map(|&row| model.intercept() - self.y[row]).collect();
                test.add_columns(model.terms(), &mut misses);
                sum_of_squares(&misses)
            };
            Ok(fit(&train)?.iter().map(loss).collect())
        })
    }
}

/// What was done to one column.
struct Shift {
    center: f64,
    scale: f64,
    /// The largest distance from the centre, or 0 if that is rounding error.
    spread: f64,
}

impl Shift {
    fn apply(column: &mut [f64], scaling: Scaling) -> Self {
        let mut center = 0.0;
        if scaling != Scaling::Raw {
            // The second pass removes the rounding error of the first.
            for _ in 0..2 {
                let mean = ndarray::aview1(column).sum() / column.len() as f64;
                column.iter_mut().for_each(|value| *value -= mean);
                center += mean;
            }
        }
        let spread = largest_magnitude(column.iter().copied());
        if spread <= 2.0 * f64::EPSILON * center.abs() {
            column.fill(0.0);
            return Self { center, scale: 1.0, spread: 0.0 };
        }
        let mut scale = 1.0;
        if scaling == Scaling::UnitNorm {
            scale = sum_of_squares(column).sqrt();
            let factor = scale.recip();
            column.iter_mut().for_each(|value| *value *= factor);
        }
        Self { center, scale, spread }
    }
}

/// The way back from the scaled columns to the caller's.
#[derive(Debug)]
pub(super) struct Units {
    /// The caller's index of each scaled column.
    pub(super) kept: Vec<usize>,
    pub(super) centers: Vec<f64>,
    pub(super) scales: Vec<f64>,
    pub(super) columns: usize,
    pub(super) response_center: f64,
    pub(super) rows: usize,
    pub(super) has_intercept: bool,
    pub(super) names: Names,
}

impl Units {
    /// New rows on the fit's scale, one in each column of the result.
    pub(super) fn scale_rows(&self, x: ArrayView2<'_, f64>) -> Result<Matrix> {
        check_matrix(x, self.columns, &self.names)?;
        Ok(Matrix::from_fn(self.kept.len(), x.nrows(), |j, i| {
            (x[[i, self.kept[j]]] - self.centers[j]) / self.scales[j]
        }))
    }

    /// Coefficients of the scaled columns, or their sds, in the caller's units and order.
    pub(super) fn restore(&self, scaled: impl IntoIterator<Item = (usize, f64)>) -> Array1<f64> {
        let mut values = Array1::zeros(self.columns);
        scaled.into_iter().for_each(|(j, value)| values[self.kept[j]] = value / self.scales[j]);
        values
    }
}
