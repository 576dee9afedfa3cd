//! Componentwise L2 boosting.

use std::sync::Arc;

use ebayes_core::{Error, Result};
use ebayes_numeric::vectorized;

use super::active::{Products, nonzero};
use super::data::Units;
use super::{LinearModel, Regression};
use crate::matrix::add_scaled;
use crate::validation::{ErrorCurve, Folds};

const MOST_STEPS: usize = 100_000_000;

/// Componentwise L2 boosting: each step regresses the residual on the one column that explains most
/// of it, and adds a share ν of that coefficient.
///
/// The number of steps does the work of a penalty. As ν → 0 the path becomes that of
/// [`Lars::stagewise`](crate::Lars::stagewise) on columns of unit norm.
///
/// ```
/// use ebayes_linear::{Boosting, Regression, ndarray::array};
///
/// let data = Regression::new(&array![[1.0], [2.0], [3.0]], [2.0, 4.0, 6.0])?;
/// let path = Boosting::new(100).rate(0.5).fit(&data)?;
/// assert!((path.after(2).coefficients()[0] - 1.5).abs() < 1e-12); // half of 2, then half of the rest
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Boosting {
    steps: usize,
    rate: f64,
}

impl Boosting {
    /// This many steps, with ν = 0.1.
    pub fn new(steps: usize) -> Self {
        Self { steps, rate: 0.1 }
    }

    /// ν, above 0 and at most 1.
    #[must_use]
    pub fn rate(mut self, rate: f64) -> Self {
        self.rate = rate;
        self
    }

    /// Takes the steps.
    ///
    /// # Errors
    /// If the rate is out of its range, or there are more than 10⁸ steps.
    pub fn fit(&self, data: &Regression) -> Result<BoostingPath> {
        if !(self.rate > 0.0 && self.rate <= 1.0) {
            return Err(Error::invalid("rate", self.rate, "above 0 and at most 1"));
        }
        if self.steps > MOST_STEPS {
            return Err(Error::invalid("steps", self.steps as f64, "at most 1e8"));
        }
        let products = Products::new(data);
        let mut correlations = data.x.transpose_times(&data.y);
        let weights: Vec<f64> = products.diagonal.iter().map(|diagonal| diagonal.sqrt().recip()).collect();
        // The same few columns are picked again and again.
        let mut slopes: Vec<Option<Vec<f64>>> = vec![None; correlations.len()];
        let mut moves = Vec::new();
        for _ in 0..self.steps {
            let strengths = correlations.iter().zip(&weights).map(|(c, weight)| c.abs() * weight).enumerate();
            let Some((j, _)) = strengths.reduce(|best, next| if next.1 > best.1 { next } else { best }) else { break };
            let change = self.rate * correlations[j] / products.diagonal[j];
            let slopes = slopes[j].get_or_insert_with(|| products.times([(j, 1.0)]));
            vectorized! { add_scaled(&mut correlations, -change, slopes) }
            moves.push((j, change));
        }
        Ok(BoostingPath { moves, units: Arc::clone(&data.units) })
    }

    /// The prediction error after up to 101 evenly spaced numbers of steps, from none to all.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), and if there are fewer than two folds.
    pub fn cross_validate(&self, data: &Regression, folds: Folds) -> Result<ErrorCurve> {
        let mut stops: Vec<f64> = (0..=100).map(|part| (self.steps as f64 * f64::from(part) / 100.0).round()).collect();
        stops.dedup();
        data.cross_validate(folds, &stops, |train| {
            let path = self.fit(train)?;
            Ok(stops.iter().map(|&steps| path.after(steps as usize)).collect())
        })
    }
}

/// Every step that [`Boosting`] took.
#[derive(Clone, Debug)]
pub struct BoostingPath {
    moves: Vec<(usize, f64)>,
    units: Arc<Units>,
}

impl BoostingPath {
    /// The model after this many steps, or after the last if there were fewer.
    pub fn after(&self, steps: usize) -> LinearModel {
        let mut coefficients = vec![0.0; self.units.kept.len()];
        self.moves.iter().take(steps).for_each(|&(j, change)| coefficients[j] += change);
        LinearModel::new(&self.units, nonzero(&coefficients))
    }
}
