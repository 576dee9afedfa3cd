use ebayes_core::{Error, Result};
use ndarray::{Array2, Array3, ArrayView2, ArrayView3};

use super::affine::{Affine, inner, size};
use super::filter::CANCELLED;
use crate::series::room_for;

/// A normal law for each step of a series: its mean vector and covariance matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Moments {
    means: Array2<f64>,
    covariances: Array3<f64>,
}

impl Moments {
    /// The means, indexed by step and component.
    pub fn means(&self) -> ArrayView2<'_, f64> {
        self.means.view()
    }

    /// The covariance matrices, indexed by step and two components.
    pub fn covariances(&self) -> ArrayView3<'_, f64> {
        self.covariances.view()
    }

    /// The standard deviations, indexed by step and component.
    pub fn sds(&self) -> Array2<f64> {
        Array2::from_shape_fn(self.means.dim(), |(step, i)| self.covariances[[step, i, i]].sqrt())
    }

    pub(super) fn zeros(steps: usize, components: usize) -> Result<Self> {
        let shape = [steps, components, components];
        let mut values = room_for(&shape)?;
        values.resize(shape.iter().product(), 0.0);
        let covariances = Array3::from_shape_vec(shape, values).expect("the length is that of the shape");
        Ok(Self { means: Array2::zeros((steps, components)), covariances })
    }

    /// Records a law whose first `flat` sources have infinite variance.
    pub(super) fn set(&mut self, step: usize, law: &Affine, flat: usize) {
        for i in 0..law.variables() {
            self.means[[step, i]] = law.means[i];
            for j in 0..=i {
                let ((flat_i, normal_i), (flat_j, normal_j)) = (law.row(i).split_at(flat), law.row(j).split_at(flat));
                let (size_i, size_j) = (size(flat_i), size(flat_j));
                let overlap: f64 = flat_i.iter().zip(flat_j).map(|(a, b)| a / size_i * (b / size_j)).sum();
                let entry = if overlap.abs() > CANCELLED { overlap * f64::INFINITY } else { inner(normal_i, normal_j) };
                self.covariances[[step, i, j]] = entry;
                self.covariances[[step, j, i]] = entry;
            }
        }
    }

    /// Fails if a law that should be proper has overflowed.
    pub(super) fn finite(self) -> Result<Self> {
        let finite = self.means.iter().chain(&self.covariances).all(|value| value.is_finite());
        if finite { Ok(self) } else { Err(overflow()) }
    }

    /// Fails if overflow has left an entry without a value.
    pub(super) fn defined(self) -> Result<Self> {
        if self.covariances.iter().any(|value| value.is_nan()) { Err(overflow()) } else { Ok(self) }
    }
}

fn overflow() -> Error {
    Error::numerical("a mean or covariance of the states overflows")
}

/// The laws of the steps after a series, given all of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Forecast {
    pub(super) states: Moments,
    pub(super) observations: Moments,
}

impl Forecast {
    /// The future states.
    pub fn states(&self) -> &Moments {
        &self.states
    }

    /// The future observations, with their noise.
    pub fn observations(&self) -> &Moments {
        &self.observations
    }
}
