//! The leave-one-out error of ridge regression, exact and generalised, without refitting.
//!
//! Leaving out row i turns its residual eᵢ into eᵢ/(1 − hᵢᵢ), where h is the hat matrix (Allen, 1974, Technometrics).
//! Generalised cross-validation replaces each hᵢᵢ by their mean (Golub, Heath and Wahba, 1979, Technometrics).
//!
//! Near an exact fit, eᵢ and 1 − hᵢᵢ are both tiny, and computing them by subtraction would leave only rounding error.
//! So we write each as its value under least squares, plus what the penalty L removes from the fit. With X = UDVᵀ,
//! z = Uᵀy and the removed shares rₖ = L/(dₖ² + L), those additions are Σₖ Uᵢₖrₖzₖ and Σₖ Uᵢₖ²rₖ.

use std::borrow::Cow;
use std::ops::Range;

use ebayes_numeric::{in_parallel, vectorized};

use super::data::Regression;
use super::spectrum::{SingularDirection, Spectrum};
use crate::matrix::{Matrix, add_scaled, product, sum_of_squares};

/// Least squares is taken to pass through a row whose 1 − hᵢᵢ is below this. The leverages have about nine digits
/// when they come from a Gram matrix, so a smaller value could be all rounding error.
const FULL_LEVERAGE_GAP: f64 = 1e-9;
/// The removed share is kept above this, so that a row of full leverage never gives 0/0 under a tiny penalty.
const LEAST_REMOVED_SHARE: f64 = 1e-200;

/// Generalised cross-validation, n · RSS/(n − trace h)².
pub(super) fn generalized_error(spectrum: &Spectrum<'_>, least_squares_rss: f64, penalty: f64) -> f64 {
    let mut rss = least_squares_rss;
    let mut residual_df = (spectrum.data.dimension() - spectrum.rank()) as f64;
    for SingularDirection { eigenvalue, projection } in spectrum.directions() {
        let removed = penalty / (eigenvalue + penalty);
        rss += (removed * projection).powi(2);
        residual_df += removed;
    }
    spectrum.data.rows() as f64 * rss / (residual_df * residual_df)
}

/// Rows whose errors are found together. Their part of U then stays in the cache while it is squared and multiplied.
const ROWS_PER_TASK: usize = 192;

/// What the exact error needs at every penalty.
pub(super) struct LeaveOneOut<'a> {
    spectrum: &'a Spectrum<'a>,
    /// U.
    left: Cow<'a, Matrix>,
}

/// One row under least squares.
struct LeastSquaresRow {
    residual: f64,
    /// 1 − hᵢᵢ.
    leverage_gap: f64,
}

impl<'a> LeaveOneOut<'a> {
    pub(super) fn new(spectrum: &'a Spectrum<'a>) -> Self {
        Self { spectrum, left: spectrum.left() }
    }

    /// The mean of (eᵢ/(1 − hᵢᵢ))² at each penalty.
    pub(super) fn errors(&self, penalties: &[f64]) -> Vec<f64> {
        let Spectrum { eigenvalues, projections, .. } = self.spectrum;
        // These matrices have a row for each singular vector and a column for each penalty. A last column of shares, which
        // are 1, gives the leverages.
        let share = |k: usize, l: usize| {
            penalties.get(l).map_or(1.0, |penalty| (1.0 + eigenvalues[k] / penalty).recip().max(LEAST_REMOVED_SHARE))
        };
        let removed_shares = Matrix::from_fn(eigenvalues.len(), penalties.len() + 1, share);
        let removed_fits =
            Matrix::from_fn(eigenvalues.len(), penalties.len(), |k, l| removed_shares.column(l)[k] * projections[k]);

        let row_count = self.left.rows();
        let of_task = |task: usize| {
            let rows = task * ROWS_PER_TASK..row_count.min((task + 1) * ROWS_PER_TASK);
            self.sums_of_squares(rows, &removed_fits, &removed_shares)
        };
        let mut errors = vec![0.0; penalties.len()];
        for sums in in_parallel(row_count.div_ceil(ROWS_PER_TASK), of_task) {
            add_scaled(&mut errors, (row_count as f64).recip(), &sums);
        }
        errors
    }

    /// Σ (eᵢ/(1 − hᵢᵢ))² over some rows, at each penalty.
    fn sums_of_squares(&self, rows: Range<usize>, removed_fits: &Matrix, removed_shares: &Matrix) -> Vec<f64> {
        let mut left = self.left.row_block(rows.clone());
        let mut residuals = product(left.view(), removed_fits.view());
        for k in 0..left.columns() {
            left.column_mut(k).iter_mut().for_each(|u| *u *= *u);
        }
        let added_gaps = product(left.view(), removed_shares.view());
        let leverages = added_gaps.column(removed_fits.columns());
        let least_squares: Vec<LeastSquaresRow> =
            rows.zip(leverages).map(|(row, &leverage)| self.least_squares_row(row, leverage)).collect();

        let sum_at = |l: usize| {
            let ratios = residuals.column_mut(l);
            vectorized! {
                for ((added, row), added_gap) in ratios.iter_mut().zip(&least_squares).zip(added_gaps.column(l)) {
                    *added = (row.residual + *added) / (row.leverage_gap + added_gap);
                }
            }
            sum_of_squares(ratios)
        };
        (0..removed_fits.columns()).map(sum_at).collect()
    }

    fn least_squares_row(&self, row: usize, leverage: f64) -> LeastSquaresRow {
        let intercept_gap = intercept_leverage_gap(self.spectrum.data, row);
        let leverage_gap = intercept_gap - leverage;
        // A row that holds most of the weight starts from a small gap, and its rounding error is in proportion.
        let rounding_error = FULL_LEVERAGE_GAP * (2.0 * intercept_gap).min(1.0);
        if self.spectrum.interpolates() || leverage_gap < rounding_error {
            return LeastSquaresRow { residual: 0.0, leverage_gap: 0.0 };
        }
        LeastSquaresRow { residual: self.spectrum.least_squares_residuals[row], leverage_gap }
    }
}

/// 1 − hᵢᵢ under the intercept alone, whose leverage on a row is the row's share of the weight.
fn intercept_leverage_gap(data: &Regression, row: usize) -> f64 {
    match &data.root_weights {
        Some(roots) if data.units.has_intercept() => 1.0 - roots[row].powi(2) / data.units.total_weight,
        _ => data.dimension() as f64 / data.rows() as f64,
    }
}
