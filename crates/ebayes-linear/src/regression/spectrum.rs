//! The singular value decomposition X = UDVᵀ, which gives every ridge fit at once.

use std::borrow::Cow;

use ebayes_core::{Error, Result};
use faer::{MatRef, Side};

use super::Regression;
use crate::matrix::{Matrix, gram, product, sum_of_squares};

/// A Gram matrix whose eigenvalues span more than this has lost too many digits.
const WORST_CONDITION: f64 = 1e7;

pub(super) struct Spectrum<'a> {
    data: &'a Regression,
    /// The squared singular values that are not 0, largest first.
    pub(super) values: Vec<f64>,
    /// Uᵀy.
    pub(super) projections: Vec<f64>,
    /// The residuals of least squares.
    pub(super) outside: Vec<f64>,
    vectors: Vectors,
}

/// The singular vectors at hand. The other side costs a product, which not every fit needs.
enum Vectors {
    Left(Matrix),
    Right(Matrix),
    Both { left: Matrix, right: Matrix },
}

impl<'a> Spectrum<'a> {
    pub(super) fn new(data: &'a Regression) -> Result<Self> {
        let (values, vectors) = from_gram(data).map_or_else(|| from_svd(data), Ok)?;
        let projections = match &vectors {
            Vectors::Left(left) | Vectors::Both { left, .. } => left.transpose_times(&data.y),
            Vectors::Right(right) => {
                let scaled = right.transpose_times(&data.x.transpose_times(&data.y));
                scaled.iter().zip(&values).map(|(scaled, value)| scaled / value.sqrt()).collect()
            }
        };
        let mut spectrum = Self { data, values, projections, outside: vec![0.0; data.rows()], vectors };
        if !spectrum.interpolates() {
            spectrum.outside = data.residuals(spectrum.coefficients(0.0).into_iter().enumerate());
        }
        Ok(spectrum)
    }

    /// Whether least squares would fit any response exactly.
    pub(super) fn interpolates(&self) -> bool {
        self.values.len() == self.data.dimension()
    }

    /// U.
    pub(super) fn left(&self) -> Cow<'_, Matrix> {
        match &self.vectors {
            Vectors::Left(left) | Vectors::Both { left, .. } => Cow::Borrowed(left),
            Vectors::Right(right) => Cow::Owned(self.other_side(self.data.x.view(), right)),
        }
    }

    /// V.
    pub(super) fn right(&self) -> Cow<'_, Matrix> {
        match &self.vectors {
            Vectors::Right(right) | Vectors::Both { right, .. } => Cow::Borrowed(right),
            Vectors::Left(left) => Cow::Owned(self.other_side(self.data.x.view().transpose(), left)),
        }
    }

    fn other_side(&self, x: MatRef<'_, f64>, side: &Matrix) -> Matrix {
        let scaled = Matrix::from_fn(side.rows(), side.columns(), |i, k| side.column(k)[i] / self.values[k].sqrt());
        product(x, scaled.view())
    }

    /// Each squared singular value with its projection of the response.
    pub(super) fn components(&self) -> impl Iterator<Item = (f64, f64)> {
        self.values.iter().copied().zip(self.projections.iter().copied())
    }

    /// The ridge coefficients of the scaled columns.
    pub(super) fn coefficients(&self, penalty: f64) -> Vec<f64> {
        let weights = |power: fn(f64) -> f64| -> Vec<f64> {
            self.components().map(|(value, z)| power(value) * z / (value + penalty)).collect()
        };
        match &self.vectors {
            Vectors::Right(right) | Vectors::Both { right, .. } => right.times(&weights(f64::sqrt)),
            Vectors::Left(left) => self.data.x.transpose_times(&left.times(&weights(|_| 1.0))),
        }
    }

    /// The trace of the hat matrix, without the intercept.
    pub(super) fn df(&self, penalty: f64) -> f64 {
        self.values.iter().fold(0.0, |df, value| df + value / (value + penalty))
    }

    pub(super) fn least_squares_rss(&self) -> f64 {
        sum_of_squares(&self.outside)
    }

    /// Decreasing penalties, from one that leaves next to nothing of the fit to one that takes next
    /// to nothing from it.
    pub(super) fn grid(&self) -> Vec<f64> {
        const PER_DECADE: f64 = 6.0;
        let (largest, smallest) = (self.values.first().unwrap_or(&1.0), self.values.last().unwrap_or(&1.0));
        // A precise response calls for a penalty of about the noise-to-signal ratio.
        let noise_share = self.least_squares_rss() / sum_of_squares(&self.data.y) / self.data.rows() as f64;
        let depth = if self.interpolates() { 1e-6 } else { f64::max(0.01 * noise_share, 1e-20).min(1e-6) };
        let (top, bottom) = (largest * 1e4, smallest * depth);
        let steps = ((top / bottom).log10() * PER_DECADE).ceil() as i32;
        (0..=steps).map(|step| top * 10_f64.powf(-f64::from(step) / PER_DECADE)).collect()
    }
}

/// The quick way, through the smaller Gram matrix, unless that is ill-conditioned.
fn from_gram(data: &Regression) -> Option<(Vec<f64>, Vectors)> {
    let (x, rank) = (data.x.view(), data.x.columns().min(data.dimension()));
    if rank == 0 {
        return Some((Vec::new(), Vectors::Right(Matrix::zeros(x.ncols(), 0))));
    }
    let gram = gram(if data.is_wide() { x.transpose() } else { x });
    let last = gram.rows() - 1;
    // In units of the largest entry, since the solver's tolerances are partly absolute.
    let unit = (0..=last).map(|j| gram.column(j)[j]).fold(0.0, f64::max);
    let eigen = (gram.view() * faer::Scale(unit.recip())).self_adjoint_eigen(Side::Lower).ok()?;
    let values: Vec<f64> = (0..rank).map(|k| unit * eigen.S()[last - k]).collect();
    let vectors = Matrix::from_fn(last + 1, rank, |i, k| eigen.U()[(i, last - k)]);
    (values[rank - 1] * WORST_CONDITION > values[0])
        .then(|| (values, if data.is_wide() { Vectors::Left(vectors) } else { Vectors::Right(vectors) }))
}

fn from_svd(data: &Regression) -> Result<(Vec<f64>, Vectors)> {
    let (x, unit) = (data.x.view(), data.x.view().norm_max());
    let svd = (x * faer::Scale(unit.recip()))
        .thin_svd()
        .map_err(|_| Error::numerical("the decomposition of the predictors did not converge"))?;
    let noise = svd.S()[0] * f64::EPSILON * x.nrows().max(x.ncols()).max(64) as f64;
    let singular = (0..x.ncols().min(data.dimension())).map(|k| svd.S()[k]);
    let values: Vec<f64> = singular.take_while(|&value| value > noise).map(|value| (unit * value).powi(2)).collect();
    let leading = |side: MatRef<'_, f64>| Matrix::from_fn(side.nrows(), values.len(), |i, k| side[(i, k)]);
    let vectors = Vectors::Both { left: leading(svd.U()), right: leading(svd.V()) };
    Ok((values, vectors))
}
