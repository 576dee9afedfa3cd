//! Checks the caller's matrices, and takes the roots of covariances.

use ebayes_core::{Error, Requirement, Result};
use ndarray::{Array2, ArrayView2};

use super::affine::Affine;

/// How far a correlation may be from symmetric or semi-definite, to allow for the caller's rounding.
const SLACK: f64 = 1e-10;

/// The linear map with this matrix.
pub(super) fn linear(name: &'static str, matrix: ArrayView2<'_, f64>, shape: (usize, usize)) -> Result<Affine> {
    Error::check_length(format!("a column of {name}"), shape.0, matrix.nrows())?;
    Error::check_length(format!("a row of {name}"), shape.1, matrix.ncols())?;
    let mut map = Affine::zeros(shape.0, shape.1);
    for ((i, j), &entry) in matrix.indexed_iter() {
        map.row_mut(i)[j] = Requirement::Finite.check(name, entry).map_err(|error| error.in_row(i))?;
    }
    Ok(map)
}

pub(super) fn loadings(map: &Affine) -> Array2<f64> {
    Array2::from_shape_fn((map.variables(), map.sources()), |(i, j)| map.row(i)[j])
}

/// Variables with mean 0 and this covariance, over as many sources, and the covariance's rank.
///
/// Cholesky's method with pivoting, on the correlations so that units do not matter.
pub(super) fn root(name: &'static str, covariance: ArrayView2<'_, f64>, size: usize) -> Result<(Affine, usize)> {
    linear(name, covariance, (size, size))?;
    let sds: Vec<f64> = Requirement::NonNegative.collect(name, covariance.diag())?.iter().map(|v| v.sqrt()).collect();
    let correlation = |(i, j)| if covariance[[i, j]] == 0.0 { 0.0 } else { covariance[[i, j]] / sds[i] / sds[j] };
    let mut rest = Array2::from_shape_fn((size, size), correlation);
    let (mut root, mut rank) = (Affine::zeros(size, size), 0);
    while let Some(pivot) = (0..size).max_by(|&i, &j| rest[[i, i]].total_cmp(&rest[[j, j]]))
        && rest[[pivot, pivot]] > 8.0 * size as f64 * f64::EPSILON
        && rank < size
    {
        let column = &rest.column(pivot) / rest[[pivot, pivot]].sqrt();
        rest.indexed_iter_mut().for_each(|((i, j), entry)| *entry -= column[i] * column[j]);
        (0..size).for_each(|i| root.row_mut(i)[rank] = column[i] * sds[i]);
        rank += 1;
    }
    if rest.iter().all(|entry| entry.abs() <= SLACK) {
        Ok((root, rank))
    } else {
        Err(Error::unsuitable(format!("{name} is not symmetric and positive semi-definite")))
    }
}

/// The state's law in the long run, Σ TᵏQ(Tᵏ)ᵀ, by doubling the number of terms.
pub(super) fn stationary(transition: &Affine, noise: &Affine) -> Result<Affine> {
    let (size, mut power, mut sum) = (noise.variables(), loadings(transition), noise.clone());
    // More squarings would let rounding error pass a unit root off as a stable one.
    for _ in 0..44 {
        if power.iter().all(|entry| entry.abs() < 1e-100) && sum.is_finite() {
            return Ok(sum);
        }
        let mut doubled = Affine::zeros(size, 2 * size);
        for (i, weights) in power.outer_iter().enumerate() {
            doubled.add_combination(i, &weights.to_vec(), &sum);
            doubled.row_mut(i)[size..].copy_from_slice(sum.row(i));
        }
        doubled.triangulate(0..size, 0);
        sum.copy_part(&doubled, 0..size, std::slice::from_ref(&(0..size)));
        power = power.dot(&power);
    }
    Err(Error::unsuitable("the transition has an eigenvalue of modulus 1 or more, so no stationary law exists"))
}
