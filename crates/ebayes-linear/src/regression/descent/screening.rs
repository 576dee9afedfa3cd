//! The correlations of wide data at a new solution, without reading most of the columns.
//!
//! Write the new residual as r = cr₀ + e, where r₀ is the last one and e is orthogonal to it. By the Cauchy-Schwarz
//! inequality, |xⱼᵀr| ≤ |c||xⱼᵀr₀| + ‖xⱼ‖‖e‖. This holds too with a bound in place of |xⱼᵀr₀|. If the result is below
//! l₁, a coefficient of 0 is optimal and the column adds nothing to the duality gap, so the bound serves as well as the
//! value. It grows from one solution to the next, until the column must be read again.

use ebayes_numeric::{dot, vectorized};

use super::CoordinateDescent;
use crate::matrix::{MULTIPLICATIONS_PER_TASK, add_scaled, sum_of_squares};
use crate::parallel::for_each_chunk;

/// A bound is kept only below this share of l₁. That is just under the strong rule's threshold for the next penalty of
/// the grid, so that a loose bound does not bring a column into the working set.
const BOUND_SHARE: f64 = 0.9;

impl CoordinateDescent<'_> {
    /// Brings `correlations` up to date with the residuals.
    pub(super) fn screen_correlations(&mut self, l1: f64) {
        let (x, residuals) = (&self.data.x, &self.tracked);
        let multiple = dot(residuals, &self.last_residuals) / sum_of_squares(&self.last_residuals);
        let mut orthogonal = residuals.clone();
        add_scaled(&mut orthogonal, -multiple, &self.last_residuals);
        let distance = sum_of_squares(&orthogonal).sqrt();

        let (coefficients, squared_norms) = (&self.coefficients, &self.products.squared_norms);
        let columns_per_task = MULTIPLICATIONS_PER_TASK / x.rows() + 1;
        for_each_chunk(&mut self.correlations, columns_per_task, &|index, chunk| {
            let first = index * columns_per_task;
            let mut to_read = vec![0; chunk.len()];
            vectorized! {
                for (correlation, squared_norm) in chunk.iter_mut().zip(&squared_norms[first..]) {
                    *correlation = (multiple * *correlation).abs() + distance * squared_norm.sqrt();
                }
                // The columns are listed without a branch, which could not be predicted. If r₀ is 0 the bounds are
                // NaN, and every column is read.
                let mut count = 0;
                for (i, (&bound, &coefficient)) in chunk.iter().zip(&coefficients[first..]).enumerate() {
                    let is_settled = (bound < BOUND_SHARE * l1) & (coefficient == 0.0);
                    to_read[count] = first + i;
                    count += usize::from(!is_settled);
                }
                x.for_each_product(&to_read[..count], residuals, |j, product| chunk[j - first] = product);
            }
        });
        self.last_residuals.clone_from(residuals);
    }
}
