//! Dense storage by columns, and the products that the fits spend their time in.
//!
//! Parallel work is cut by the shape of the data alone, so the number of threads never changes a result.

use std::ops::Range;

use ebayes_numeric::{dot, dot_four, vectorized};
use faer::{Accum, MatMut, MatRef};
use ndarray::{ArrayView2, ArrayViewMut1, Axis};

use crate::linalg::{lower_gram, multiply};
use crate::parallel::{for_each_chunk, join};

/// The multiplications in one parallel task. Smaller tasks balance the threads better, and cost more to hand over.
pub(crate) const MULTIPLICATIONS_PER_TASK: usize = 1 << 17;
/// The same for a task that rewrites values, which takes several passes over each.
const VALUES_PER_TASK: usize = MULTIPLICATIONS_PER_TASK / 8;
/// The fewest rows of a product that go to a thread of their own. Shorter pieces make faer's kernels less efficient.
const PRODUCT_ROWS_PER_TASK: usize = 384;
/// The same for a Gram matrix, where each piece also costs a result of its own that must be added to the others.
const GRAM_ROWS_PER_TASK: usize = 1024;
/// A Gram matrix with this many columns is always shared by two threads, unless it has under half as many rows.
const LARGE_GRAM: usize = 256;
/// A matrix is copied in tiles of this shape, which stay in the cache whether the source is held by rows or columns.
const TILE_COLUMNS: usize = 16;
const TILE_ROWS: usize = 256;

/// One entry of a sparse vector that has a place for each column, such as a coefficient that is not 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SparseEntry {
    pub(crate) column: usize,
    pub(crate) value: f64,
}

/// Every one of `values`, as an entry.
pub(crate) fn all_entries(values: &[f64]) -> Vec<SparseEntry> {
    values.iter().enumerate().map(|(column, &value)| SparseEntry { column, value }).collect()
}

/// The entries of `values` that are not 0.
pub(crate) fn nonzero_entries(values: &[f64]) -> Vec<SparseEntry> {
    let entries = values.iter().enumerate().map(|(column, &value)| SparseEntry { column, value });
    entries.filter(|entry| entry.value != 0.0).collect()
}

#[derive(Clone, Debug)]
pub(crate) struct Matrix {
    values: Vec<f64>,
    rows: usize,
    columns: usize,
}

impl Matrix {
    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        Self { values: vec![0.0; rows * columns], rows, columns }
    }

    /// The matrix with `entry(i, j)` in row i and column j.
    pub(crate) fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        for j in 0..columns {
            values.extend((0..rows).map(|i| entry(i, j)));
        }
        Self { values, rows, columns }
    }

    /// A copy of `source`, whatever its layout.
    pub(crate) fn from_array(source: ArrayView2<'_, f64>) -> Self {
        let (rows, columns) = source.dim();
        let mut copy = Self::zeros(rows, columns);
        for_each_chunk(&mut copy.values, TILE_COLUMNS * rows.max(1), &|strip, strip_values| {
            for first_row in (0..rows).step_by(TILE_ROWS) {
                let tile = first_row..rows.min(first_row + TILE_ROWS);
                for (j, out) in (TILE_COLUMNS * strip..).zip(strip_values.chunks_mut(rows)) {
                    let column = source.column(j).slice_axis_move(Axis(0), tile.clone().into());
                    ArrayViewMut1::from(&mut out[tile.clone()]).assign(&column);
                }
            }
        });
        copy
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    pub(crate) fn columns(&self) -> usize {
        self.columns
    }

    #[inline(always)]
    pub(crate) fn column(&self, j: usize) -> &[f64] {
        &self.values[j * self.rows..][..self.rows]
    }

    pub(crate) fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.values[j * self.rows..][..self.rows]
    }

    /// Runs `task` on each column with its index, in parallel.
    pub(crate) fn for_each_column(&mut self, task: &(dyn Fn(usize, &mut [f64]) + Sync)) {
        let rows = self.rows.max(1);
        let columns_per_task = VALUES_PER_TASK / rows + 1;
        for_each_chunk(&mut self.values, columns_per_task * rows, &|index, chunk| {
            for (j, column) in (index * columns_per_task..).zip(chunk.chunks_mut(rows)) {
                task(j, column);
            }
        });
    }

    /// Keeps only these columns, which are in increasing order.
    pub(crate) fn retain(&mut self, kept: &[usize]) {
        for (to, &from) in kept.iter().enumerate().filter(|&(to, &from)| to != from) {
            self.values.copy_within(from * self.rows..(from + 1) * self.rows, to * self.rows);
        }
        self.columns = kept.len();
        self.values.truncate(self.rows * self.columns);
    }

    pub(crate) fn select_rows(&self, rows: &[usize]) -> Self {
        Self::from_fn(rows.len(), self.columns, |i, j| self.column(j)[rows[i]])
    }

    pub(crate) fn row_block(&self, rows: Range<usize>) -> Self {
        let values = (0..self.columns).map(|j| &self.column(j)[rows.clone()]).collect::<Vec<_>>().concat();
        Self { values, rows: rows.len(), columns: self.columns }
    }

    pub(crate) fn select_columns(&self, columns: &[usize]) -> Self {
        let values = columns.iter().map(|&j| self.column(j)).collect::<Vec<_>>().concat();
        Self { values, rows: self.rows, columns: columns.len() }
    }

    /// A copy with every entry multiplied by `factor`.
    pub(crate) fn scaled(&self, factor: f64) -> Self {
        Self { values: self.values.iter().map(|value| value * factor).collect(), ..*self }
    }

    pub(crate) fn largest_magnitude(&self) -> f64 {
        largest_in_slice(&self.values)
    }

    pub(crate) fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.values, self.rows, self.columns)
    }

    pub(crate) fn view_mut(&mut self) -> MatMut<'_, f64> {
        MatMut::from_column_major_slice_mut(&mut self.values, self.rows, self.columns)
    }

    /// Adds Av to `out`, for the vector v that has these entries.
    pub(crate) fn add_columns(&self, entries: &[SparseEntry], out: &mut [f64]) {
        let (fours, rest) = entries.as_chunks::<4>();
        vectorized! {
            for [a, b, c, d] in fours {
                let first_pair = self.column(a.column).iter().zip(self.column(b.column));
                let second_pair = self.column(c.column).iter().zip(self.column(d.column));
                for ((out, (of_a, of_b)), (of_c, of_d)) in out.iter_mut().zip(first_pair).zip(second_pair) {
                    *out = *out + a.value * of_a + b.value * of_b + c.value * of_c + d.value * of_d;
                }
            }
            for entry in rest {
                add_scaled(out, entry.value, self.column(entry.column));
            }
        }
    }

    /// Av.
    pub(crate) fn times(&self, v: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.rows];
        self.add_columns(&all_entries(v), &mut out);
        out
    }

    /// Calls `found(j, product)` with the inner product of `v` and each of the `columns`. It vectorises inside [`vectorized!`].
    #[inline(always)]
    pub(crate) fn for_each_product(&self, columns: &[usize], v: &[f64], mut found: impl FnMut(usize, f64)) {
        let (fours, rest) = columns.as_chunks::<4>();
        for &[a, b, c, d] in fours {
            let products = dot_four(v, [self.column(a), self.column(b), self.column(c), self.column(d)]);
            for (j, product) in [a, b, c, d].into_iter().zip(products) {
                found(j, product);
            }
        }
        for &j in rest {
            found(j, dot(self.column(j), v));
        }
    }

    /// Aᵀv.
    pub(crate) fn transpose_times(&self, v: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.columns];
        let columns_per_task = MULTIPLICATIONS_PER_TASK / self.rows.max(1) + 1;
        for_each_chunk(&mut out, columns_per_task, &|index, chunk| {
            vectorized! {
                for (j, out) in (index * columns_per_task..).zip(chunk) {
                    *out = dot(self.column(j), v);
                }
            }
        });
        out
    }
}

/// Adds `weight · v` to `out`. It vectorises inside [`vectorized!`].
#[inline(always)]
pub(crate) fn add_scaled(out: &mut [f64], weight: f64, v: &[f64]) {
    for (out, v) in out.iter_mut().zip(v) {
        *out += weight * v;
    }
}

pub(crate) fn sum_of_squares(v: &[f64]) -> f64 {
    vectorized! { dot(v, v) }
}

/// The largest absolute value. Sizes order as their bits do, and a maximum of integers vectorises. NaN counts as largest.
pub(crate) fn largest_in_slice(values: &[f64]) -> f64 {
    f64::from_bits(
        vectorized! { values.iter().fold(0, |most, value| i64::max(most, value.abs().to_bits() as i64)) } as u64
    )
}

pub(crate) fn largest_magnitude(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, |most, value| if value.abs() > most { value.abs() } else { most })
}

/// AB.
pub(crate) fn product(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Matrix {
    let mut out = Matrix::zeros(a.nrows(), b.ncols());
    fill_product(out.view_mut(), a, b);
    out
}

/// Writes AB to `out`. A tall product is halved by rows, and the halves run in parallel.
fn fill_product(out: MatMut<'_, f64>, a: MatRef<'_, f64>, b: MatRef<'_, f64>) {
    let half = a.nrows() / 2;
    if half < PRODUCT_ROWS_PER_TASK {
        return multiply(out, Accum::Replace, a, b, 1.0);
    }
    let (mut out_top, mut out_bottom) = out.split_at_row_mut(half);
    let (top, bottom) = a.split_at_row(half);
    join(&mut || fill_product(out_top.as_mut(), top, b), &mut || fill_product(out_bottom.as_mut(), bottom, b));
}

/// AᵀA.
pub(crate) fn gram(a: MatRef<'_, f64>) -> Matrix {
    let mut out = lower_triangle_of_gram(a, true);
    let size = out.rows;
    for j in 0..size {
        for i in 0..j {
            out.values[j * size + i] = out.values[i * size + j];
        }
    }
    out
}

/// A tall matrix is halved by rows, and the Gram matrices of the halves are computed in parallel and added.
fn lower_triangle_of_gram(a: MatRef<'_, f64>, is_whole: bool) -> Matrix {
    let (size, half) = (a.ncols(), a.nrows() / 2);
    let least_rows = if is_whole && size >= LARGE_GRAM { size / 4 } else { size.max(GRAM_ROWS_PER_TASK) };
    if half < least_rows {
        let mut out = Matrix::zeros(size, size);
        lower_gram(out.view_mut(), a);
        return out;
    }
    let (top, bottom) = a.split_at_row(half);
    let (mut sum, mut rest) = (Matrix::zeros(0, 0), Matrix::zeros(0, 0));
    join(&mut || sum = lower_triangle_of_gram(top, false), &mut || rest = lower_triangle_of_gram(bottom, false));
    add_scaled(&mut sum.values, 1.0, &rest.values);
    sum
}
