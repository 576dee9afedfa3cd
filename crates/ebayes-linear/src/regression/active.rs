//! What the path algorithms share: inner products of columns, and a factor of the active ones.

use ebayes_numeric::{Cholesky, dot, vectorized};

use super::Regression;
use crate::matrix::{Matrix, gram, sum_of_squares};

/// A column with less than this share of its squared norm outside the active ones depends on them.
const DEPENDENT: f64 = 1e-12;

/// XᵀX: stored if it is smaller than X, and otherwise computed as needed.
pub(super) struct Products<'a> {
    x: &'a Matrix,
    pub(super) stored: Option<Matrix>,
    pub(super) diagonal: Vec<f64>,
}

impl<'a> Products<'a> {
    pub(super) fn new(data: &'a Regression) -> Self {
        let x = &data.x;
        let diagonal = (0..x.columns()).map(|j| sum_of_squares(x.column(j))).collect();
        Self { x, stored: (!data.is_wide()).then(|| gram(x.view())), diagonal }
    }

    fn entries(&self, columns: &[usize], j: usize) -> Vec<f64> {
        let mut entries = vec![0.0; columns.len()];
        match &self.stored {
            Some(gram) => entries.iter_mut().zip(columns).for_each(|(entry, &i)| *entry = gram.column(j)[i]),
            None => vectorized! {
                for (entry, &i) in entries.iter_mut().zip(columns) {
                    *entry = dot(self.x.column(i), self.x.column(j));
                }
            },
        }
        entries
    }

    /// XᵀXw, for the entries of w that are not 0.
    pub(super) fn times(&self, terms: impl IntoIterator<Item = (usize, f64)>) -> Vec<f64> {
        let source = self.stored.as_ref().unwrap_or(self.x);
        let mut sum = vec![0.0; source.rows()];
        source.add_columns(terms, &mut sum);
        if self.stored.is_some() { sum } else { self.x.transpose_times(&sum) }
    }
}

/// Independent columns A, with the Cholesky factor of AᵀA + ridge · I.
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

    /// Adds column `j`, unless it depends on the others.
    pub(super) fn push(&mut self, products: &Products<'_>, j: usize) -> bool {
        let diagonal = products.diagonal[j] + self.ridge;
        let entries = products.entries(&self.columns, j);
        let mut inside = entries.clone();
        self.factor.solve_lower(&mut inside);
        let added = diagonal - sum_of_squares(&inside) > DEPENDENT * diagonal
            && self.factor.push(|i| entries.get(i).copied().unwrap_or(diagonal));
        self.columns.extend(added.then_some(j));
        added
    }

    pub(super) fn remove(&mut self, position: usize) {
        self.columns.remove(position);
        self.factor.remove(position);
    }

    /// Solves the system whose right side is `value` of each column, and pairs the result with the columns.
    pub(super) fn solve(&self, value: impl Fn(usize) -> f64) -> Vec<(usize, f64)> {
        self.solved(self.columns.iter().map(|&j| value(j)).collect())
    }

    /// The combination of the active columns that is nearest to column `j`.
    pub(super) fn express(&self, products: &Products<'_>, j: usize) -> Vec<(usize, f64)> {
        self.solved(products.entries(&self.columns, j))
    }

    fn solved(&self, mut values: Vec<f64>) -> Vec<(usize, f64)> {
        self.factor.solve(&mut values);
        self.columns.iter().copied().zip(values).collect()
    }
}

/// The entries that are not 0, with their positions.
pub(super) fn nonzero(values: &[f64]) -> Vec<(usize, f64)> {
    values.iter().copied().enumerate().filter(|&(_, value)| value != 0.0).collect()
}

/// Penalties in geometric progression down from `largest`.
pub(super) fn penalty_grid(data: &Regression, largest: f64, count: usize) -> Vec<f64> {
    if largest == 0.0 {
        return vec![0.0];
    }
    // Wide data are all but interpolated well before tall data reach least squares.
    let span: f64 = if data.is_wide() { 1e-2 } else { 1e-4 };
    (0..count).map(|step| largest * span.powf(step as f64 / (count - 1) as f64)).collect()
}
