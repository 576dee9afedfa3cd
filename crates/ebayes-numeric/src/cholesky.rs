//! The Cholesky factorisation A = LLᵀ of a small dense matrix, built one row at a time.
//!
//! If A gains a last row (aᵀ, α), then L gains the row (lᵀ, √(α − lᵀl)), where Ll = a. If A loses a row and its column,
//! Givens rotations make L triangular again. Both take time of order n² for n rows (Golub and Van Loan, 2013, Matrix
//! Computations). There is no pivoting, so a matrix that is singular to working precision is refused.

use crate::{dot, vectorized};

/// α − lᵀl must be above this share of α. Anything less could be rounding error in the subtraction.
const LEAST_RELATIVE_PIVOT: f64 = 8.0 * f64::EPSILON;

/// The factor L of a small positive definite matrix A = LLᵀ, which can gain and lose rows.
///
/// ```
/// use ebayes_numeric::Cholesky;
///
/// let factor = Cholesky::new(2, |i, j| [[4.0, 2.0], [2.0, 2.0]][i][j]).unwrap();
/// let mut x = [8.0, 6.0];
/// factor.solve(&mut x);
/// assert_eq!(x, [1.0, 2.0]);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cholesky {
    /// Row i of L, up to its diagonal.
    rows: Vec<Vec<f64>>,
}

impl Cholesky {
    /// Factors the matrix of `size` rows whose lower triangle is `entry(i, j)`, `j ≤ i`. Gives
    /// `None` unless it is positive definite in working precision.
    pub fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Option<Self> {
        let mut factor = Self::default();
        (0..size).all(|i| factor.push(|j| entry(i, j))).then_some(factor)
    }

    /// The number of rows.
    pub fn size(&self) -> usize {
        self.rows.len()
    }

    /// Appends a row and column to A, with entries `entry(0)` to the diagonal `entry(size)`. Returns
    /// false, and changes nothing, if A would not stay positive definite.
    #[must_use]
    pub fn push(&mut self, entry: impl Fn(usize) -> f64) -> bool {
        self.push_row((0..=self.size()).map(entry).collect(), LEAST_RELATIVE_PIVOT)
    }

    /// As [`push`](Self::push), if the new pivot is above `least_share` of the diagonal entry.
    #[doc(hidden)]
    #[must_use]
    pub fn push_row(&mut self, mut row: Vec<f64>, least_share: f64) -> bool {
        let size = self.size();
        self.solve_lower(&mut row[..size]);
        let pivot = row[size] - dot(&row[..size], &row[..size]);
        let positive = pivot > least_share * row[size].abs() && pivot.is_finite();
        if positive {
            row[size] = pivot.sqrt();
            self.rows.push(row);
        }
        positive
    }

    /// Deletes row and column `index` from A, if there is one.
    pub fn remove(&mut self, index: usize) {
        if index >= self.size() {
            return;
        }
        self.rows.remove(index);
        // Each later row now has one entry beyond the diagonal. A rotation of two columns sets it to 0, and must then
        // be applied to the rows below.
        let mut rotations: Vec<(f64, f64)> = Vec::with_capacity(self.size() - index);
        let rotate = |row: &mut [f64], j: usize, (cos, sin): (f64, f64)| {
            (row[j], row[j + 1]) = (cos * row[j] + sin * row[j + 1], cos * row[j + 1] - sin * row[j]);
        };
        for rows in self.rows[index..].chunks_mut(4) {
            // Along one row each rotation waits for the last, so four rows are rotated side by side.
            let mut shared = 0;
            if let [a, b, c, d] = rows {
                let (a, b, c, d) = (&mut a[..], &mut b[..], &mut c[..], &mut d[..]);
                for (j, &rotation) in (index..).zip(&rotations) {
                    rotate(a, j, rotation);
                    rotate(b, j, rotation);
                    rotate(c, j, rotation);
                    rotate(d, j, rotation);
                }
                shared = rotations.len();
            }
            for row in rows {
                (index..).zip(&rotations).skip(shared).for_each(|(j, &rotation)| rotate(row, j, rotation));
                let i = index + rotations.len();
                let length = row[i].hypot(row[i + 1]);
                rotations.push((row[i] / length, row[i + 1] / length));
                row[i] = length;
                row.pop();
            }
        }
    }

    /// Replaces `b` by A⁻¹b.
    ///
    /// # Panics
    /// If `b` is shorter than [`size`](Self::size), as do the two half solves.
    pub fn solve(&self, b: &mut [f64]) {
        self.solve_lower(b);
        self.solve_upper(b);
    }

    /// Replaces `b` by L⁻¹b.
    pub fn solve_lower(&self, b: &mut [f64]) {
        vectorized! {
            for (i, row) in self.rows.iter().enumerate() {
                b[i] = (b[i] - dot(&row[..i], b)) / row[i];
            }
        }
    }

    /// Replaces `b` by L⁻ᵀb.
    pub fn solve_upper(&self, b: &mut [f64]) {
        vectorized! {
            for (i, row) in self.rows.iter().enumerate().rev() {
                let solved = b[i] / row[i];
                b[i] = solved;
                for (b, entry) in b[..i].iter_mut().zip(row) {
                    *b -= solved * entry;
                }
            }
        }
    }

    /// ln det A.
    pub fn ln_determinant(&self) -> f64 {
        2.0 * self.rows.iter().enumerate().map(|(i, row)| row[i].ln()).sum::<f64>()
    }
}
