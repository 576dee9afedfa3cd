//! Dense storage by columns, and the products that the fits spend their time in.
//!
//! Parallel work is cut by the shape of the data alone, so the threads never change a result.

use ebayes_numeric::{dot, vectorized};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

/// The multiplications that make a task worth handing to another thread.
const TASK: usize = 1 << 17;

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

    pub(crate) fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        for j in 0..columns {
            values.extend((0..rows).map(|i| entry(i, j)));
        }
        Self { values, rows, columns }
    }

    /// A copy of `source`, whatever its layout.
    pub(crate) fn from_array(source: ndarray::ArrayView2<'_, f64>) -> Self {
        /// Narrow enough that a strip's columns stay in the cache while its rows are read.
        const STRIP: usize = 16;
        let (rows, columns) = source.dim();
        let mut copy = Self::zeros(rows, columns);
        copy.values.par_chunks_mut(STRIP * rows.max(1)).enumerate().for_each(|(strip, out)| {
            for top in (0..rows).step_by(256) {
                for (j, out) in (STRIP * strip..).zip(out.chunks_mut(rows)) {
                    let column = source.column(j);
                    (top..rows.min(top + 256)).for_each(|i| out[i] = column[i]);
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

    pub(crate) fn par_columns_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [f64]> {
        let rows = self.rows.max(1);
        self.values.par_chunks_mut(rows).with_min_len(TASK / 8 / rows + 1)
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

    pub(crate) fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.values, self.rows, self.columns)
    }

    fn view_mut(&mut self) -> MatMut<'_, f64> {
        MatMut::from_column_major_slice_mut(&mut self.values, self.rows, self.columns)
    }

    /// Adds Σ weight · column to `out`.
    pub(crate) fn add_columns(&self, terms: impl IntoIterator<Item = (usize, f64)>, out: &mut [f64]) {
        vectorized! {
            for (j, weight) in terms {
                add_scaled(out, weight, self.column(j));
            }
        }
    }

    /// Av.
    pub(crate) fn times(&self, v: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.rows];
        self.add_columns(v.iter().copied().enumerate(), &mut out);
        out
    }

    /// Aᵀv.
    pub(crate) fn transpose_times(&self, v: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.columns];
        let block = TASK / self.rows.max(1) + 1;
        out.par_chunks_mut(block).enumerate().for_each(|(index, out)| {
            vectorized! {
                for (j, out) in (index * block..).zip(out) {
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

pub(crate) fn largest_magnitude(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, |most, value| if value.abs() > most { value.abs() } else { most })
}

/// AB.
pub(crate) fn product(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Matrix {
    fn fill(out: MatMut<'_, f64>, a: MatRef<'_, f64>, b: MatRef<'_, f64>) {
        let half = a.nrows() / 2;
        if half < 512 {
            return matmul(out, Accum::Replace, a, b, 1.0, Par::Seq);
        }
        let ((out_top, out_bottom), (top, bottom)) = (out.split_at_row_mut(half), a.split_at_row(half));
        rayon::join(|| fill(out_top, top, b), || fill(out_bottom, bottom, b));
    }
    let mut out = Matrix::zeros(a.nrows(), b.ncols());
    fill(out.view_mut(), a, b);
    out
}

/// AᵀA.
pub(crate) fn gram(a: MatRef<'_, f64>) -> Matrix {
    fn lower(a: MatRef<'_, f64>) -> Matrix {
        use BlockStructure::{Rectangular, TriangularLower};
        let (size, half) = (a.ncols(), a.nrows() / 2);
        if half >= size.max(1024) {
            let (top, bottom) = a.split_at_row(half);
            let (mut sum, rest) = rayon::join(|| lower(top), || lower(bottom));
            add_scaled(&mut sum.values, 1.0, &rest.values);
            return sum;
        }
        let mut out = Matrix::zeros(size, size);
        let (into, left) = (out.view_mut(), a.transpose());
        triangular::matmul(into, TriangularLower, Accum::Replace, left, Rectangular, a, Rectangular, 1.0, Par::Seq);
        out
    }
    let mut out = lower(a);
    let size = out.rows;
    for j in 0..size {
        for i in 0..j {
            out.values[j * size + i] = out.values[i * size + j];
        }
    }
    out
}
