//! What the path algorithms share: the inner products of columns, and a Cholesky factor of the active ones.
//!
//! The factor is updated as a column enters or leaves, which costs O(k²) with k active columns, where factoring anew
//! would cost O(k³). In these modules a column's *correlation* is its inner product with the residual, xⱼᵀr.

use ebayes_numeric::{Cholesky, dot_four, vectorized};

use super::data::Regression;
use crate::matrix::{Matrix, SparseEntry, gram, largest_magnitude, sum_of_squares};

/// A column depends on the active ones if less than this share of its squared norm is outside their span. A lower
/// limit would admit more nearly collinear columns, and leave fewer correct digits in the solutions.
const DEPENDENT_SHARE: f64 = 1e-12;

/// The penalties on a grid. More locate the best one more finely, and each costs a solution in every fold.
pub(super) const GRID_SIZE: usize = 100;
/// The ratio of the last penalty on a grid to the first. Wide data are nearly interpolated at a larger ratio than tall
/// data need to approach least squares, and smaller penalties are the slowest to solve. glmnet has the same defaults.
const WIDE_GRID_RATIO: f64 = 1e-2;
const TALL_GRID_RATIO: f64 = 1e-4;

/// XᵀX, which is usually stored if it is smaller than X, and otherwise computed as it is needed.
pub(super) struct InnerProducts<'a> {
    x: &'a Matrix,
    pub(super) stored: Option<Matrix>,
    /// The diagonal.
    pub(super) squared_norms: Vec<f64>,
}

impl<'a> InnerProducts<'a> {
    pub(super) fn new(data: &'a Regression) -> Self {
        Self::stored_if(data, !data.is_wide())
    }

    pub(super) fn stored_if(data: &'a Regression, is_stored: bool) -> Self {
        let x = &data.x;
        let squared_norms = (0..x.columns()).map(|j| sum_of_squares(x.column(j))).collect();
        Self { x, stored: is_stored.then(|| gram(x.view())), squared_norms }
    }

    /// The inner product of column `j` with each of `columns`.
    fn with_column(&self, columns: &[usize], j: usize) -> Vec<f64> {
        if let Some(gram) = &self.stored {
            return columns.iter().map(|&i| gram.column(j)[i]).collect();
        }
        let mut products = Vec::with_capacity(columns.len() + 1);
        vectorized! { self.x.for_each_product(columns, self.x.column(j), |_, product| products.push(product)) }
        products
    }

    /// Writes the inner products of each of `columns` with up to four `others` to that column's entry of `out`. Each column
    /// is then read from memory once for all four.
    pub(super) fn with_four(&self, columns: &[usize], others: &[usize], out: &mut [[f64; 4]]) {
        let others: [usize; 4] = std::array::from_fn(|k| others[k.min(others.len() - 1)]);
        if let Some(gram) = &self.stored {
            return columns.iter().for_each(|&i| out[i] = others.map(|j| gram.column(j)[i]));
        }
        let others = others.map(|j| self.x.column(j));
        vectorized! {
            for &i in columns {
                out[i] = dot_four(self.x.column(i), others);
            }
        }
    }

    /// XᵀXv, for the vector v that has these entries.
    pub(super) fn times(&self, entries: &[SparseEntry]) -> Vec<f64> {
        let source = self.stored.as_ref().unwrap_or(self.x);
        let mut sum = vec![0.0; source.rows()];
        source.add_columns(entries, &mut sum);
        if self.stored.is_some() { sum } else { self.x.transpose_times(&sum) }
    }
}

/// Linearly independent columns A, with the Cholesky factor of AᵀA + ridge · I.
#[derive(Default)]
pub(super) struct ActiveSet {
    pub(super) columns: Vec<usize>,
    pub(super) ridge: f64,
    factor: Cholesky,
}

impl ActiveSet {
    pub(super) fn with_ridge(ridge: f64) -> Self {
        Self { ridge, ..Self::default() }
    }

    /// Adds column `j` and returns true, unless it depends on the active columns.
    pub(super) fn push(&mut self, products: &InnerProducts<'_>, j: usize) -> bool {
        self.push_known(products, j, products.with_column(&self.columns, j))
    }

    /// The same, given its inner products with them.
    pub(super) fn push_known(&mut self, products: &InnerProducts<'_>, j: usize, mut row: Vec<f64>) -> bool {
        row.push(products.squared_norms[j] + self.ridge);
        let is_added = self.factor.push_row(row, DEPENDENT_SHARE);
        if is_added {
            self.columns.push(j);
        }
        is_added
    }

    /// Removes the column at this position among the active ones.
    pub(super) fn remove(&mut self, position: usize) {
        self.columns.remove(position);
        self.factor.remove(position);
    }

    /// Solves (AᵀA + ridge · I)v = c, where c has `right_side(j)` for each active column j.
    pub(super) fn solve(&self, right_side: impl Fn(usize) -> f64) -> Vec<SparseEntry> {
        self.solve_for(self.columns.iter().map(|&j| right_side(j)).collect())
    }

    /// The coefficients of the regression of column `j` on the active columns.
    pub(super) fn regress(&self, products: &InnerProducts<'_>, j: usize) -> Vec<SparseEntry> {
        self.solve_for(products.with_column(&self.columns, j))
    }

    fn solve_for(&self, mut values: Vec<f64>) -> Vec<SparseEntry> {
        self.factor.solve(&mut values);
        self.columns.iter().zip(values).map(|(&column, value)| SparseEntry { column, value }).collect()
    }
}

/// The point on a line of coefficients at which a column enters or leaves. The nearer of two points compares as less,
/// and a tie goes to the lower column.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Breakpoint {
    pub(super) distance: f64,
    pub(super) column: usize,
}

/// Penalties in geometric progression, down from the least at which every coefficient is 0. `l1_ratio` is the share
/// of the penalty that is on ‖b‖₁.
pub(super) fn penalty_grid(data: &Regression, l1_ratio: f64) -> Vec<f64> {
    let largest = (largest_magnitude(data.x.transpose_times(&data.y)) / l1_ratio).min(f64::MAX);
    if largest == 0.0 {
        return vec![0.0];
    }
    let ratio = if data.is_wide() { WIDE_GRID_RATIO } else { TALL_GRID_RATIO };
    (0..GRID_SIZE).map(|step| largest * ratio.powf(step as f64 / (GRID_SIZE - 1) as f64)).collect()
}
