//! Checks on the matrices and weights that callers pass.

use ebayes_core::{Error, Requirement, Result};
use ndarray::ArrayView2;

use crate::matrix::largest_in_slice;

/// The largest value, and the smallest spread, that a column may have. Between them, the square of a product or a
/// ratio of two values neither overflows nor underflows.
pub(crate) const LARGEST: f64 = 1e75;
pub(crate) const SMALLEST: f64 = 1e-75;

/// Checks one value. `argument` gives its column's name, and is called only for an error.
pub(crate) fn check_value(argument: &dyn Fn() -> String, row: usize, value: f64) -> Result<()> {
    if value.abs() <= LARGEST {
        return Ok(());
    }
    let requirement = if value.is_finite() { "at most 1e75 in size" } else { "finite" };
    Err(Error::invalid(argument(), value, requirement).in_row(row))
}

/// What errors call the columns of a matrix. By default they are called by their positions.
#[derive(Clone, Debug, Default)]
pub(crate) struct ColumnNames {
    given: Vec<String>,
}

impl ColumnNames {
    pub(crate) fn new(names: impl IntoIterator<Item: Into<String>>, columns: usize) -> Result<Self> {
        let given: Vec<String> = names.into_iter().map(Into::into).collect();
        Error::check_length("names", columns, given.len())?;
        Ok(Self { given })
    }

    pub(crate) fn of(&self, column: usize) -> String {
        self.given.get(column).cloned().unwrap_or_else(|| format!("x.column({column})"))
    }
}

/// Checks that `x` has this many columns, and values that can be computed with.
pub(crate) fn check_matrix(x: ArrayView2<'_, f64>, columns: usize, names: &ColumnNames) -> Result<()> {
    Error::check_length("a row of x", columns, x.ncols())?;
    // This pass has no early exit, so it vectorises. The second pass only finds the value to report.
    if x.as_slice_memory_order().is_some_and(|values| largest_in_slice(values) <= LARGEST) {
        return Ok(());
    }
    x.indexed_iter().try_for_each(|((row, column), &value)| check_value(&|| names.of(column), row, value))
}

pub(crate) fn too_little_spread(name: &str, spread: f64) -> Error {
    Error::unsuitable(format!("{name} varies by only {spread:e}, which is too little to compute with: rescale it"))
}

/// Checks that each of the rows has a positive weight. `argument` is what an error calls the weights.
pub(crate) fn check_weights(argument: &str, weights: &[f64], rows: usize) -> Result<()> {
    Error::check_length(argument.to_owned(), rows, weights.len())?;
    for (row, &weight) in weights.iter().enumerate() {
        if !(SMALLEST..=LARGEST).contains(&weight) {
            let is_positive = Requirement::Positive.check("weight", weight).is_ok();
            let requirement = if is_positive { "between 1e-75 and 1e75" } else { "positive and finite" };
            return Err(Error::invalid(argument.to_owned(), weight, requirement).in_row(row));
        }
    }
    Ok(())
}

/// The sd of a new response in each row, √(v + σ²/w). Here v is the variance of the row's expected response, σ² is
/// `noise_variance`, and w is the row's weight, or 1 if there are no weights.
pub(crate) fn sds_with_noise(variances: &[f64], noise_variance: f64, weights: Option<&[f64]>) -> Result<Vec<f64>> {
    if let Some(weights) = weights {
        check_weights("weights", weights, variances.len())?;
    }
    let mut sds = Vec::with_capacity(variances.len());
    for (row, variance) in variances.iter().enumerate() {
        let weight = weights.map_or(1.0, |weights| weights[row]);
        let sd = (variance + noise_variance / weight).sqrt();
        if !sd.is_finite() {
            return Err(Error::invalid("the prediction's sd", sd, "finite").in_row(row));
        }
        sds.push(sd);
    }
    Ok(sds)
}
