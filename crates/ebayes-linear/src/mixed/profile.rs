//! The log-likelihood as a function of θ alone, with β and σ at their best.
//!
//! The model is y = Xβ + ZΛu + ε, where u and ε are N(0, σ²I). With A = ΛᵀZᵀZΛ + I and V = ZΛΛᵀZᵀ + I, det V = det A,
//! and for M = [X y], MᵀV⁻¹M = MᵀM − BᵀA⁻¹B where B = ΛᵀZᵀM. Here M is orthonormal, so MᵀM = I.

use std::f64::consts::TAU;

use ebayes_core::Result;
use ebayes_numeric::{Cholesky, dot};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

use super::Criterion;
use super::block::Block;
use super::gram::Gram;
use super::sparse::SparseFactor;

/// If the random effects leave less than this share of the response, the subtraction above loses too many digits.
const RESPONSE_SHARE: f64 = 1e-2;
/// The same for a predictor, whose error is not multiplied by the number of rows.
const PREDICTOR_SHARE: f64 = 1e-6;

pub(super) struct Profile<'a> {
    pub(super) blocks: &'a [Block],
    /// The columns of M.
    columns: &'a [Vec<f64>],
    criterion: Criterion,
    /// ZᵀM.
    totals: Mat<f64>,
    gram: Gram,
    entries: Vec<f64>,
    /// The factor of A at the last θ.
    pub(super) factor: SparseFactor,
}

/// The best of everything else at one θ.
pub(super) struct Solution {
    pub(super) log_likelihood: f64,
    pub(super) variance: f64,
    pub(super) beta: Vec<f64>,
    /// The factor of XᵀV⁻¹X.
    pub(super) information: Cholesky,
    pub(super) u: Vec<f64>,
}

impl<'a> Profile<'a> {
    pub(super) fn new(blocks: &'a [Block], columns: &'a [Vec<f64>], criterion: Criterion) -> Result<Self> {
        let (gram, pattern) = Gram::new(blocks);
        let mut totals = Mat::zeros(pattern.ncols(), columns.len());
        for (j, column) in columns.iter().enumerate() {
            blocks.iter().for_each(|block| block.add_totals(column, totals.col_as_slice_mut(j)));
        }
        let factor = SparseFactor::new(pattern, columns.len())?;
        Ok(Self { blocks, columns, criterion, totals, gram, entries: Vec::new(), factor })
    }

    /// Zᵀy.
    pub(super) fn response_totals(&self) -> &[f64] {
        self.totals.col_as_slice(self.columns.len() - 1)
    }

    /// Minus infinity where rounding leaves no answer.
    pub(super) fn log_likelihood(&mut self, theta: &[f64]) -> f64 {
        self.solve(theta).map_or(f64::NEG_INFINITY, |solution| solution.log_likelihood)
    }

    pub(super) fn solve(&mut self, theta: &[f64]) -> Option<Solution> {
        self.gram.penalized(self.blocks, theta, &mut self.entries);
        let ln_determinant = self.factor.factorize(&self.entries)?;

        let p = self.columns.len() - 1;
        let mut b = self.totals.clone();
        for (j, block) in (0..=p).flat_map(|j| self.blocks.iter().map(move |block| (j, block))) {
            let groups = b.col_as_slice_mut(j)[block.effects()].chunks_mut(block.width());
            groups.for_each(|group| block.apply_transposed(theta, group));
        }
        let mut w = b.clone();
        self.factor.solve(w.as_mut());
        let mut products = Mat::identity(p + 1, p + 1);
        matmul(&mut products, Accum::Add, b.transpose(), &w, -1.0, Par::Seq);
        if (0..p).any(|j| products[(j, j)] < PREDICTOR_SHARE) {
            products = self.products_from_rows(theta, &w);
        }

        let information = Cholesky::new(p, |i, j| products[(i, j)])?;
        let with_response = &products.col_as_slice(p)[..p];
        let mut beta = with_response.to_vec();
        information.solve(&mut beta);
        let u = less_predictors(|j| w.col_as_slice(j), &beta);
        let mut squares = products[(p, p)] - dot(with_response, &beta);
        if squares < RESPONSE_SHARE {
            let mut residuals = less_predictors(|j| &self.columns[j], &beta);
            self.blocks.iter().for_each(|block| block.subtract(theta, &u, &mut residuals));
            squares = dot(&residuals, &residuals) + dot(&u, &u);
        }

        let rows = self.columns[p].len();
        let (df, ln_information) = match self.criterion {
            Criterion::Reml => ((rows - p) as f64, information.ln_determinant()),
            Criterion::MaximumLikelihood => (rows as f64, 0.0),
        };
        let variance = squares / df;
        let log_likelihood = -0.5 * (ln_determinant + ln_information + df * (1.0 + (TAU * variance).ln()));
        log_likelihood.is_finite().then_some(Solution { log_likelihood, variance, beta, information, u })
    }

    /// MᵀV⁻¹M as the sum of squares EᵀE + WᵀW, where W = A⁻¹B and E = M − ZΛW.
    fn products_from_rows(&self, theta: &[f64], w: &Mat<f64>) -> Mat<f64> {
        let width = self.columns.len();
        let mut e = Mat::from_fn(self.columns[0].len(), width, |i, j| self.columns[j][i]);
        for j in 0..width {
            self.blocks.iter().for_each(|block| block.subtract(theta, w.col_as_slice(j), e.col_as_slice_mut(j)));
        }
        let mut products = Mat::zeros(width, width);
        for part in [&e, w] {
            matmul(&mut products, Accum::Add, part.transpose(), part, 1.0, Par::Seq);
        }
        products
    }
}

/// The column after the predictors, less their combination with weights `beta`.
fn less_predictors<'a>(column: impl Fn(usize) -> &'a [f64], beta: &[f64]) -> Vec<f64> {
    let mut rest = column(beta.len()).to_vec();
    for (j, weight) in beta.iter().enumerate() {
        rest.iter_mut().zip(column(j)).for_each(|(value, x)| *value -= weight * x);
    }
    rest
}
