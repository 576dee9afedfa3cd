//! The linear rule that every regression ends in.

use std::sync::Arc;

use ebayes_core::Result;
use ndarray::{Array1, ArrayView1, AsArray, Ix2};

use super::data::Units;
use crate::input::check_matrix;

/// An intercept and one coefficient for each column, in the data's units.
#[derive(Clone, Debug)]
pub struct LinearModel {
    intercept: f64,
    coefficients: Array1<f64>,
    units: Arc<Units>,
}

impl LinearModel {
    /// From the coefficients of the scaled columns. Those not listed are 0.
    pub(super) fn new(units: &Arc<Units>, scaled: impl IntoIterator<Item = (usize, f64)>) -> Self {
        let coefficients = units.restore(scaled);
        let shift: f64 = units.kept.iter().zip(&units.centers).map(|(&j, center)| coefficients[j] * center).sum();
        Self { intercept: units.response_center - shift, coefficients, units: Arc::clone(units) }
    }

    /// The prediction where every predictor is 0.
    pub fn intercept(&self) -> f64 {
        self.intercept
    }

    /// The coefficients, in the order of the columns.
    pub fn coefficients(&self) -> ArrayView1<'_, f64> {
        self.coefficients.view()
    }

    /// The columns whose coefficient is not 0, each with that coefficient.
    pub fn terms(&self) -> impl Iterator<Item = (usize, f64)> {
        self.coefficients.iter().copied().enumerate().filter(|&(_, coefficient)| coefficient != 0.0)
    }

    /// The prediction for each row of `x`.
    ///
    /// # Errors
    /// If `x` has another number of columns than the training data, or a value that they could not have.
    pub fn predict<'a>(&self, x: impl AsArray<'a, f64, Ix2>) -> Result<Array1<f64>> {
        let (x, units) = (x.into(), &self.units);
        check_matrix(x, units.columns, &units.names)?;
        // About the centres, since the intercept can be far larger than any prediction.
        let predict = |row: ArrayView1<'_, f64>| {
            let terms = units.kept.iter().zip(&units.centers).map(|(&j, at)| self.coefficients[j] * (row[j] - at));
            units.response_center + terms.sum::<f64>()
        };
        Ok(x.outer_iter().map(predict).collect())
    }
}
