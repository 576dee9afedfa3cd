//! The singular value decomposition X = UDVᵀ, which gives the ridge fit at every penalty.
//!
//! With singular values d and z = Uᵀy, the coefficients at the penalty L are V · (dz/(d² + L)), and the trace of the
//! hat matrix is Σ d²/(d² + L) (Hastie, Tibshirani and Friedman, 2009, *The Elements of Statistical Learning*).
//!
//! The eigenvectors of XᵀX or XXᵀ, whichever is smaller, are tried first because they are faster to compute. Forming
//! that product squares the condition number, so the smallest singular values come from a true SVD. Singular values at the level
//! of rounding error count as 0.

use std::borrow::Cow;
use std::ops::Range;

use ebayes_core::{Error, Result};
use faer::{Accum, MatRef};

use super::data::Regression;
use super::model::LinearModel;
use crate::linalg::{multiply, symmetric_eigen, thin_svd};
use crate::matrix::{Matrix, all_entries, gram, product, sum_of_squares};

/// The largest ratio of eigenvalues for which the Gram matrix is used. The smallest then keeps about nine digits. A
/// lower limit would keep more, and send more problems to the slower SVD.
const WORST_CONDITION: f64 = 1e7;
/// Below this rank, the SVD of X itself is quick enough.
const LEAST_RANK_TO_COMPLETE: usize = 100;
/// A singular value counts as 0 below ε · (the longer side of X) times the largest. The side is taken to be at least
/// this, because the SVD of a small matrix still has several ε of error.
const LEAST_SIDE_FOR_RANK: usize = 64;

/// Penalties in the grid for each factor of ten. More would separate closer local optima, at a cost in proportion.
const PENALTIES_PER_DECADE: f64 = 6.0;
/// The grid starts at this multiple of the largest d², where the fit is under 10⁻⁴ of that of least squares.
const GRID_START: f64 = 1e4;
/// It ends at this multiple of the smallest d², where the penalty removes under 10⁻⁶ of the fit.
const GRID_END: f64 = 1e-6;
/// For a precise response the best penalty is about d² times the ratio of noise to signal. The grid then continues to
/// this share of that penalty, but not below the multiple [`LOWEST_GRID_END`] of d², which bounds its length.
const SHARE_OF_NOISE_RATIO: f64 = 0.01;
const LOWEST_GRID_END: f64 = 1e-20;

pub(super) struct Spectrum<'a> {
    pub(super) data: &'a Regression,
    /// The squared singular values that are not 0, largest first. They are the eigenvalues of XᵀX.
    pub(super) eigenvalues: Vec<f64>,
    /// Uᵀy.
    pub(super) projections: Vec<f64>,
    pub(super) least_squares_residuals: Vec<f64>,
    vectors: SingularVectors,
}

/// The data along one singular vector.
#[derive(Clone, Copy)]
pub(super) struct SingularDirection {
    /// d².
    pub(super) eigenvalue: f64,
    /// The entry of Uᵀy.
    pub(super) projection: f64,
}

/// The singular vectors that the decomposition gave. The other side costs a product, which not every fit needs.
enum SingularVectors {
    Left(Matrix),
    Right(Matrix),
    Both { left: Matrix, right: Matrix },
}

struct Decomposition {
    eigenvalues: Vec<f64>,
    vectors: SingularVectors,
}

impl<'a> Spectrum<'a> {
    pub(super) fn new(data: &'a Regression) -> Result<Self> {
        let Decomposition { eigenvalues, vectors } = match decompose_gram(data) {
            Some(decomposition) => decomposition,
            None => decompose_columns(data)?,
        };
        let projections = match &vectors {
            SingularVectors::Left(left) | SingularVectors::Both { left, .. } => left.transpose_times(&data.y),
            SingularVectors::Right(right) => {
                // Uᵀy = D⁻¹VᵀXᵀy.
                let rotated = right.transpose_times(&data.x.transpose_times(&data.y));
                rotated.iter().zip(&eigenvalues).map(|(rotated, eigenvalue)| rotated / eigenvalue.sqrt()).collect()
            }
        };
        let least_squares_residuals = vec![0.0; data.rows()];
        let mut spectrum = Self { data, eigenvalues, projections, least_squares_residuals, vectors };
        if !spectrum.interpolates() {
            spectrum.least_squares_residuals = data.residuals(all_entries(&spectrum.coefficients(0.0)));
        }
        Ok(spectrum)
    }

    pub(super) fn rank(&self) -> usize {
        self.eigenvalues.len()
    }

    /// Whether least squares would fit any response exactly.
    pub(super) fn interpolates(&self) -> bool {
        self.rank() == self.data.dimension()
    }

    /// U.
    pub(super) fn left(&self) -> Cow<'_, Matrix> {
        match &self.vectors {
            SingularVectors::Left(left) | SingularVectors::Both { left, .. } => Cow::Borrowed(left),
            SingularVectors::Right(right) => Cow::Owned(self.other_side(self.data.x.view(), right)),
        }
    }

    /// V.
    pub(super) fn right(&self) -> Cow<'_, Matrix> {
        match &self.vectors {
            SingularVectors::Right(right) | SingularVectors::Both { right, .. } => Cow::Borrowed(right),
            SingularVectors::Left(left) => Cow::Owned(self.other_side(self.data.x.view().transpose(), left)),
        }
    }

    /// U = XVD⁻¹ from X and V, or V = XᵀUD⁻¹ from Xᵀ and U.
    fn other_side(&self, x: MatRef<'_, f64>, side: &Matrix) -> Matrix {
        let divided = |i: usize, k: usize| side.column(k)[i] / self.eigenvalues[k].sqrt();
        product(x, Matrix::from_fn(side.rows(), side.columns(), divided).view())
    }

    pub(super) fn directions(&self) -> impl Iterator<Item = SingularDirection> {
        let pairs = self.eigenvalues.iter().zip(&self.projections);
        pairs.map(|(&eigenvalue, &projection)| SingularDirection { eigenvalue, projection })
    }

    /// The ridge fit at this penalty.
    pub(super) fn model(&self, penalty: f64) -> LinearModel {
        LinearModel::new(&self.data.units, &all_entries(&self.coefficients(penalty)))
    }

    /// The ridge coefficients of the scaled columns: V · (dz/(d² + L)), or equally XᵀU · (z/(d² + L)).
    fn coefficients(&self, penalty: f64) -> Vec<f64> {
        let shrunken = |multiplier: fn(f64) -> f64| -> Vec<f64> {
            let entry = |SingularDirection { eigenvalue, projection }| {
                multiplier(eigenvalue) * projection / (eigenvalue + penalty)
            };
            self.directions().map(entry).collect()
        };
        match &self.vectors {
            SingularVectors::Right(right) | SingularVectors::Both { right, .. } => right.times(&shrunken(f64::sqrt)),
            SingularVectors::Left(left) => self.data.x.transpose_times(&left.times(&shrunken(|_| 1.0))),
        }
    }

    /// The trace of the hat matrix, without the intercept.
    pub(super) fn df(&self, penalty: f64) -> f64 {
        self.eigenvalues.iter().fold(0.0, |df, eigenvalue| df + eigenvalue / (eigenvalue + penalty))
    }

    pub(super) fn least_squares_rss(&self) -> f64 {
        sum_of_squares(&self.least_squares_residuals)
    }

    /// Decreasing penalties, from one whose fit is practically 0 to one whose fit is practically least squares.
    pub(super) fn grid(&self) -> Vec<f64> {
        let largest = self.eigenvalues.first().unwrap_or(&1.0);
        let smallest = self.eigenvalues.last().unwrap_or(&1.0);
        let end_multiple = if self.interpolates() {
            GRID_END
        } else {
            let noise_ratio = self.least_squares_rss() / sum_of_squares(&self.data.y) / self.data.rows() as f64;
            // Unlike `clamp`, this gives a number for the NaN of a constant response.
            f64::max(SHARE_OF_NOISE_RATIO * noise_ratio, LOWEST_GRID_END).min(GRID_END)
        };
        let (first, last) = (largest * GRID_START, smallest * end_multiple);
        let steps = ((first / last).log10() * PENALTIES_PER_DECADE).ceil() as i32;
        (0..=steps).map(|step| first * 10_f64.powf(-f64::from(step) / PENALTIES_PER_DECADE)).collect()
    }
}

/// The decomposition from the smaller Gram matrix, unless that is ill-conditioned.
fn decompose_gram(data: &Regression) -> Option<Decomposition> {
    let (x, rank) = (data.x.view(), data.x.columns().min(data.dimension()));
    if rank == 0 {
        let vectors = SingularVectors::Right(Matrix::zeros(x.ncols(), 0));
        return Some(Decomposition { eigenvalues: Vec::new(), vectors });
    }
    let gram = gram(if data.is_wide() { x.transpose() } else { x });
    let last = gram.rows() - 1;
    // The matrix is divided by its largest entry, because the solver's tolerances are partly absolute.
    let unit = (0..=last).map(|j| gram.column(j)[j]).fold(0.0, f64::max);
    let eigen = symmetric_eigen(gram.scaled(unit.recip()).view())?;
    let eigenvalues: Vec<f64> = (0..rank).map(|k| unit * eigen.S()[last - k]).collect();
    let accurate = eigenvalues.partition_point(|eigenvalue| eigenvalue * WORST_CONDITION > eigenvalues[0]);
    let columns =
        |range: Range<usize>| Matrix::from_fn(last + 1, range.len(), |i, k| eigen.U()[(i, last - range.start - k)]);
    if accurate < rank {
        let has_few_small = rank >= LEAST_RANK_TO_COMPLETE && accurate >= rank - rank / 4;
        return has_few_small
            .then(|| completed(data, &eigenvalues[..accurate], columns(0..accurate), columns(accurate..last + 1)))?;
    }
    let vectors = columns(0..rank);
    let vectors = if data.is_wide() { SingularVectors::Left(vectors) } else { SingularVectors::Right(vectors) };
    Some(Decomposition { eigenvalues, vectors })
}

/// The decomposition from the Gram matrix's `accurate` eigenvalues with their vectors `known`, and an SVD of X in the few
/// directions that are left, which `rest` spans. Nearly square data always have such directions.
fn completed(data: &Regression, accurate: &[f64], known: Matrix, mut rest: Matrix) -> Option<Decomposition> {
    let x = if data.is_wide() { data.x.view().transpose() } else { data.x.view() };
    let over_singular_values = |matrix: &Matrix| {
        Matrix::from_fn(matrix.rows(), accurate.len(), |i, k| matrix.column(k)[i] / accurate[k].sqrt())
    };
    let scaled_known = over_singular_values(&known);
    let other_known = product(x, scaled_known.view());
    // Rounding leaves a trace of the known directions in the rest, which X would magnify. One projection removes it.
    let traces = product(other_known.view().transpose(), product(x, rest.view()).view());
    multiply(rest.view_mut(), Accum::Add, scaled_known.view(), traces.view(), -1.0);

    let unit = accurate[0].sqrt();
    // The product's own rounding leaves such a trace too, which is large beside a small singular value.
    let mut other_rest = product(x, rest.view()).scaled(unit.recip());
    let traces = product(other_known.view().transpose(), other_rest.view());
    multiply(other_rest.view_mut(), Accum::Add, other_known.view(), traces.view(), -1.0);
    let svd = thin_svd(other_rest.view())?;
    let most = data.x.columns().min(data.dimension()) - accurate.len();
    let small = (0..most).map(|k| svd.S()[k]).take_while(|&value| value > relative_rounding_error(&data.x));
    let eigenvalues: Vec<f64> = accurate.iter().copied().chain(small.map(|value| (unit * value).powi(2))).collect();
    let joined = |first: &Matrix, second: MatRef<'_, f64>| {
        let entry = |i: usize, k: usize| {
            if k < first.columns() { first.column(k)[i] } else { second[(i, k - first.columns())] }
        };
        Matrix::from_fn(first.rows(), eigenvalues.len(), entry)
    };
    let (own, other) = (joined(&known, product(rest.view(), svd.V()).view()), joined(&other_known, svd.U()));
    let (left, right) = if data.is_wide() { (own, other) } else { (other, own) };
    Some(Decomposition { eigenvalues, vectors: SingularVectors::Both { left, right } })
}

/// A singular value counts as 0 below this share of the largest.
fn relative_rounding_error(x: &Matrix) -> f64 {
    f64::EPSILON * x.rows().max(x.columns()).max(LEAST_SIDE_FOR_RANK) as f64
}

/// The decomposition from an SVD of X itself.
fn decompose_columns(data: &Regression) -> Result<Decomposition> {
    let (x, unit) = (&data.x, data.x.largest_magnitude());
    let svd = thin_svd(x.scaled(unit.recip()).view())
        .ok_or_else(|| Error::numerical("the decomposition of the predictors did not converge"))?;
    let rounding_error = svd.S()[0] * relative_rounding_error(x);
    let singular_values = (0..x.columns().min(data.dimension())).map(|k| svd.S()[k]);
    let eigenvalues: Vec<f64> =
        singular_values.take_while(|&value| value > rounding_error).map(|value| (unit * value).powi(2)).collect();
    let leading = |side: MatRef<'_, f64>| Matrix::from_fn(side.nrows(), eigenvalues.len(), |i, k| side[(i, k)]);
    let vectors = SingularVectors::Both { left: leading(svd.U()), right: leading(svd.V()) };
    Ok(Decomposition { eigenvalues, vectors })
}
