//! Checks on the matrices that callers pass.

use ebayes_core::{Error, Result};
use ndarray::ArrayView2;

/// Within these sizes, the square of a product or a ratio of two values is still an `f64`.
const LARGEST: f64 = 1e75;
pub(crate) const SMALLEST: f64 = 1e-75;

pub(crate) fn check_value(argument: impl FnOnce() -> String, row: usize, value: f64) -> Result<()> {
    if value.abs() <= LARGEST {
        return Ok(());
    }
    let requirement = if value.is_finite() { "at most 1e75 in size" } else { "finite" };
    Err(Error::invalid(argument(), value, requirement).in_row(row))
}

/// What errors call the columns of a matrix.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names(Vec<String>);

impl Names {
    pub(crate) fn new(names: impl IntoIterator<Item: Into<String>>, columns: usize) -> Result<Self> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        Error::check_length("names", columns, names.len())?;
        Ok(Self(names))
    }

    pub(crate) fn of(&self, column: usize) -> String {
        self.0.get(column).cloned().unwrap_or_else(|| format!("x.column({column})"))
    }
}

/// Checks that `x` has this many columns, and values that can be computed with.
pub(crate) fn check_matrix(x: ArrayView2<'_, f64>, columns: usize, names: &Names) -> Result<()> {
    Error::check_length("a row of x", columns, x.ncols())?;
    if x.fold(true, |valid, value| valid & (value.abs() <= LARGEST)) {
        return Ok(());
    }
    x.indexed_iter().try_for_each(|((row, column), &value)| check_value(|| names.of(column), row, value))
}

pub(crate) fn too_little_spread(name: &str, spread: f64) -> Error {
    Error::unsuitable(format!("{name} varies by only {spread:e}, which is too little to compute with: rescale it"))
}
