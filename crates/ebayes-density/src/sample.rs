use std::borrow::Borrow;
use std::ops::Range;

use ebayes_core::{Error, Requirement, Result};
use rayon::prelude::*;

/// The interquartile range of the standard normal law.
const NORMAL_IQR: f64 = 1.348_979_500_392_163_4;

/// A column of values, sorted and with ties merged, ready for any number of fits.
///
/// ```
/// let sample = ebayes_density::Sample::weighted([3.0, 1.0, 2.0], [1.0, 4.0, 1.0])?;
/// assert_eq!((sample.total(), sample.quantile(0.5)), (6.0, 1.0));
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sample {
    values: Vec<f64>,
    weights: Vec<f64>,
}

impl Sample {
    /// One unit at each value.
    ///
    /// # Errors
    /// If a value is not finite, or there is none.
    pub fn new(values: impl IntoIterator<Item: Borrow<f64>>) -> Result<Self> {
        let mut values = Requirement::Finite.collect("values", values)?;
        // Integers in the same order compare faster than floats, and the map is its own inverse.
        let flip = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
        let mut keys: Vec<i64> = values.into_iter().map(|x| flip((x + 0.0).to_bits() as i64)).collect();
        keys.par_sort_unstable();
        let weights = keys.chunk_by(|a, b| a == b).map(|run| run.len() as f64).collect();
        keys.dedup();
        values = keys.into_iter().map(|key| f64::from_bits(flip(key) as u64)).collect();
        Self { values, weights }.checked()
    }

    /// `weights` says how many units each value stands for.
    ///
    /// # Errors
    /// If a value is not finite, a weight is negative, the lengths differ, or no row has weight.
    pub fn weighted(
        values: impl IntoIterator<Item: Borrow<f64>>,
        weights: impl IntoIterator<Item: Borrow<f64>>,
    ) -> Result<Self> {
        let values = Requirement::Finite.collect("values", values)?;
        let weights = Requirement::NonNegative.collect("weights", weights)?;
        Error::check_length("weights", values.len(), weights.len())?;
        let mut rows: Vec<(f64, f64)> = values.into_iter().zip(weights).filter(|row| row.1 > 0.0).collect();
        rows.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.total_cmp(&b.1)));
        let merged = rows.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, run.iter().map(|row| row.1).sum::<f64>()));
        let (values, weights) = merged.unzip();
        Self { values, weights }.checked()
    }

    fn checked(self) -> Result<Self> {
        if self.values.is_empty() {
            return Err(Error::too_few_rows("a sample", 1, 0));
        }
        Requirement::Finite.check("the range of the values", self.view().span())?;
        Requirement::Finite.check("the sum of the weights", self.total())?;
        Ok(self)
    }

    /// The distinct values, in increasing order.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The number of units at each of [`values`](Self::values).
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The number of units.
    pub fn total(&self) -> f64 {
        self.view().total()
    }

    /// The value with a share `p` of the units below it; halfway between two where `p` falls on a step.
    pub fn quantile(&self, p: f64) -> f64 {
        self.view().quantiles([p])[0]
    }

    pub(crate) fn view(&self) -> View<'_> {
        View { values: &self.values, weights: &self.weights }
    }
}

/// A run of neighbouring values of a sample.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) values: &'a [f64],
    pub(crate) weights: &'a [f64],
}

impl<'a> View<'a> {
    pub(crate) fn len(self) -> usize {
        self.values.len()
    }

    pub(crate) fn part(self, range: Range<usize>) -> Self {
        Self { values: &self.values[range.clone()], weights: &self.weights[range] }
    }

    pub(crate) fn rows(self) -> impl Iterator<Item = (f64, f64)> + 'a {
        self.values.iter().copied().zip(self.weights.iter().copied())
    }

    pub(crate) fn total(self) -> f64 {
        self.weights.iter().sum()
    }

    /// How many observations it amounts to. Weights that were scaled down to shares still stand for a row each.
    pub(crate) fn size(self) -> f64 {
        self.total().max(self.len() as f64)
    }

    pub(crate) fn span(self) -> f64 {
        self.values[self.len() - 1] - self.values[0]
    }

    /// `shares` is in increasing order.
    pub(crate) fn quantiles<const N: usize>(self, shares: [f64; N]) -> [f64; N] {
        let (total, last) = (self.total(), self.len() - 1);
        let (mut index, mut reached, slack) = (0, self.weights[0], 1e-12 * total);
        shares.map(|share| {
            while index < last && reached < share * total - slack {
                index += 1;
                reached += self.weights[index];
            }
            let on_step = index < last && reached <= share * total + slack;
            self.values[index].midpoint(self.values[index + usize::from(on_step)])
        })
    }

    /// The median, and the sd of a normal law with the same quartiles, which ties can make 0.
    pub(crate) fn median_and_spread(self) -> (f64, f64) {
        let [lower, median, upper] = self.quantiles([0.25, 0.5, 0.75]);
        (median, (upper - lower) / NORMAL_IQR)
    }
}
