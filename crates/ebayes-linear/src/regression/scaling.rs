//! Centring and scaling of columns, and the way back to the caller's units.
//!
//! Weighted least squares is ordinary least squares on rows multiplied by √w. The intercept's column of ones becomes
//! the column of √w, and centring becomes the removal of the projection on that column. So once the columns are scaled,
//! the methods need no further knowledge of the weights.

use ebayes_core::Result;
use ebayes_numeric::{dot, vectorized};
use ndarray::{Array1, ArrayView2};

use crate::input::{ColumnNames, check_matrix};
use crate::matrix::{Matrix, SparseEntry, add_scaled, largest_in_slice, largest_magnitude, sum_of_squares};

/// A column is constant if no value is farther from the centre than this share of the centre, which is the rounding
/// error of the centre itself.
const CONSTANT_SPREAD: f64 = 2.0 * f64::EPSILON;
/// The same with weights, where multiplying by √w and dividing again adds rounding error.
const WEIGHTED_CONSTANT_SPREAD: f64 = 8.0 * f64::EPSILON;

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

impl Scaling {
    /// The same centring, with no change of scale.
    pub(super) fn centering_only(self) -> Self {
        if self == Self::Raw { Self::Raw } else { Self::Centered }
    }
}

/// What was done to one column: each value x became (x − center)/scale.
pub(super) struct Standardization {
    pub(super) center: f64,
    pub(super) scale: f64,
    /// The largest distance of a value from the centre, or 0 if the column is constant.
    pub(super) spread: f64,
}

impl Standardization {
    /// Standardises `column` in place. If the rows have weights, it is already multiplied by `root_weights`.
    pub(super) fn apply(column: &mut [f64], scaling: Scaling, root_weights: Option<&[f64]>) -> Self {
        let mut center = 0.0;
        if scaling != Scaling::Raw {
            // The second pass removes the rounding error of the first.
            for _ in 0..2 {
                center += remove_mean(column, root_weights);
            }
        }
        let (spread, rounding) = match root_weights {
            None => (largest_in_slice(column), CONSTANT_SPREAD),
            Some(roots) => {
                let unweighted = column.iter().zip(roots).map(|(value, root)| value / root);
                (largest_magnitude(unweighted), WEIGHTED_CONSTANT_SPREAD)
            }
        };
        if spread <= rounding * center.abs() {
            column.fill(0.0);
            return Self { center, scale: 1.0, spread: 0.0 };
        }
        let mut scale = 1.0;
        if scaling == Scaling::UnitNorm {
            scale = sum_of_squares(column).sqrt();
            let factor = scale.recip();
            vectorized! { column.iter_mut().for_each(|value| *value *= factor) }
        }
        Self { center, scale, spread }
    }
}

/// Subtracts the mean, weighted if there are weights, and returns it.
fn remove_mean(column: &mut [f64], root_weights: Option<&[f64]>) -> f64 {
    let Some(roots) = root_weights else {
        let mean = ndarray::aview1(column).sum() / column.len() as f64;
        vectorized! { column.iter_mut().for_each(|value| *value -= mean) }
        return mean;
    };
    let mean = dot(column, roots) / sum_of_squares(roots);
    add_scaled(column, -mean, roots);
    mean
}

/// How the scaled columns relate to the caller's. Every fitted model keeps this, to predict and to report.
#[derive(Debug)]
pub(super) struct OriginalUnits {
    pub(super) scaling: Scaling,
    /// The caller's index of each scaled column. Constant columns are not among them.
    pub(super) kept: Vec<usize>,
    /// The centre and the scale of each kept column.
    pub(super) centers: Vec<f64>,
    pub(super) scales: Vec<f64>,
    /// The number of the caller's columns.
    pub(super) columns: usize,
    pub(super) response_center: f64,
    pub(super) rows: usize,
    /// The sum of the weights, which is the number of rows if there are none.
    pub(super) total_weight: f64,
    pub(super) names: ColumnNames,
}

impl OriginalUnits {
    pub(super) fn has_intercept(&self) -> bool {
        self.scaling != Scaling::Raw
    }

    /// Checks that `x` has the training data's columns, and values that can be computed with.
    pub(super) fn check_rows(&self, x: ArrayView2<'_, f64>) -> Result<()> {
        check_matrix(x, self.columns, &self.names)
    }

    /// New rows on the fit's scale, one in each column of the result.
    pub(super) fn scale_rows(&self, x: ArrayView2<'_, f64>) -> Result<Matrix> {
        self.check_rows(x)?;
        let scaled = |j: usize, row: usize| (x[[row, self.kept[j]]] - self.centers[j]) / self.scales[j];
        Ok(Matrix::from_fn(self.kept.len(), x.nrows(), scaled))
    }

    /// Coefficients of the scaled columns, or their sds, in the caller's units and order. The others are 0.
    pub(super) fn restore(&self, scaled: &[SparseEntry]) -> Array1<f64> {
        let mut values = Array1::zeros(self.columns);
        for &SparseEntry { column, value } in scaled {
            values[self.kept[column]] = value / self.scales[column];
        }
        values
    }

    /// Updates these units after the scaled columns were standardised again, as `second` describes.
    pub(super) fn followed_by(&self, second: &Self) -> Self {
        let (mut kept, mut centers, mut scales) = (Vec::new(), Vec::new(), Vec::new());
        for (position, &j) in second.kept.iter().enumerate() {
            kept.push(self.kept[j]);
            centers.push(self.centers[j] + self.scales[j] * second.centers[position]);
            scales.push(self.scales[j] * second.scales[position]);
        }
        Self {
            kept,
            centers,
            scales,
            response_center: self.response_center + second.response_center,
            total_weight: second.total_weight,
            names: self.names.clone(),
            ..*self
        }
    }
}
