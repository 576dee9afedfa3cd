use std::borrow::Borrow;

use ebayes_core::{Error, Result};
use ndarray::ArrayView2;

/// Observations at equal steps of time. NaN marks a missing one.
///
/// ```
/// let series = ebayes_sequence::Series::new([1.5, f64::NAN, 2.5])?;
/// assert_eq!((series.len(), series.observed()), (3, 2));
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Series {
    values: Vec<f64>,
    width: usize,
}

impl Series {
    /// One value a step, from a slice, a vector (without a copy), an ndarray view or an iterator.
    ///
    /// # Errors
    /// If a value is infinite.
    pub fn new(values: impl IntoIterator<Item: Borrow<f64>>) -> Result<Self> {
        Self::checked(values.into_iter().map(|value| *value.borrow()).collect(), 1)
    }

    /// One row of values a step. Any part of a row may be missing.
    ///
    /// # Errors
    /// If a value is infinite, or there are no columns.
    pub fn from_rows(rows: ArrayView2<'_, f64>) -> Result<Self> {
        if rows.ncols() == 0 {
            return Err(Error::invalid("the number of columns", 0.0, "at least 1"));
        }
        Self::checked(rows.iter().copied().collect(), rows.ncols())
    }

    fn checked(values: Vec<f64>, width: usize) -> Result<Self> {
        match values.iter().position(|value| value.is_infinite()) {
            Some(index) => Err(Error::invalid("value", values[index], "finite or missing").in_row(index / width)),
            None => Ok(Self { values, width }),
        }
    }

    /// The number of steps.
    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    /// Whether there are no steps.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The number of values in a step.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of values that are not missing.
    pub fn observed(&self) -> usize {
        self.values.iter().filter(|value| !value.is_nan()).count()
    }

    /// All the values, step after step.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The values, for a model that sees `width` of them a step.
    pub(crate) fn of_width(&self, width: usize) -> Result<&[f64]> {
        Error::check_length("a step of the series", width, self.width)?;
        Ok(&self.values)
    }
}

/// An empty vector with room for an array of this shape, whose size the caller of the library chose.
pub(crate) fn room_for<T>(shape: &[usize]) -> Result<Vec<T>> {
    // An axis of length 0 does not excuse the others: ndarray limits their product too.
    let size = shape.iter().try_fold(1_usize, |size, &length| size.checked_mul(length.max(1)));
    let mut values = Vec::new();
    match size.map(|size| values.try_reserve_exact(size)) {
        Some(Ok(())) => Ok(values),
        _ => Err(Error::unsuitable(format!("a result of shape {shape:?} does not fit in memory"))),
    }
}
