//! The linear rule that every regression ends in.

use std::sync::Arc;

use ebayes_core::Result;
use ndarray::{Array1, ArrayView1, ArrayView2, AsArray, Ix2};

use super::scaling::OriginalUnits;
use crate::matrix::SparseEntry;

/// An intercept and one coefficient for each column, in the data's units.
#[derive(Clone, Debug)]
pub struct LinearModel {
    intercept: f64,
    coefficients: Array1<f64>,
    units: Arc<OriginalUnits>,
}

impl LinearModel {
    /// From the coefficients of the scaled columns. Those not listed are 0.
    pub(super) fn new(units: &Arc<OriginalUnits>, scaled: &[SparseEntry]) -> Self {
        let coefficients = units.restore(scaled);
        let shift: f64 =
            scaled.iter().map(|entry| coefficients[units.kept[entry.column]] * units.centers[entry.column]).sum();
        Self { intercept: units.response_center - shift, coefficients, units: Arc::clone(units) }
    }

    pub(super) fn units(&self) -> &OriginalUnits {
        &self.units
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
        self.predict_view(x.into())
    }

    fn predict_view(&self, x: ArrayView2<'_, f64>) -> Result<Array1<f64>> {
        let units = &self.units;
        units.check_rows(x)?;
        // The sum is taken about the centres. The intercept can be far larger than any prediction, and would cancel.
        let predict = |row: ArrayView1<'_, f64>| {
            let centers = units.kept.iter().zip(&units.centers);
            let terms = centers.map(|(&j, center)| self.coefficients[j] * (row[j] - center));
            units.response_center + terms.sum::<f64>()
        };
        Ok(x.outer_iter().map(predict).collect())
    }
}
