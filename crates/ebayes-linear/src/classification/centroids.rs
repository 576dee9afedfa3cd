//! Nearest shrunken centroids.

use ebayes_core::{Requirement, Result};
use ebayes_estimators::ThresholdRule;
use ndarray::{Array2, ArrayView2};

use super::data::Summary;
use super::{Classification, Classifier};
use crate::matrix::largest_magnitude;
use crate::validation::{ErrorCurve, Folds};

const GRID: usize = 30;

/// Nearest shrunken centroids: diagonal discriminant analysis with soft-thresholded class means.
///
/// Feature j of class k has the deviation d = (class mean − overall mean)/(mₖ(sⱼ + s₀)), where sⱼ is
/// the pooled sd, s₀ its median over the features and mₖ = √(1/nₖ − 1/n). Each d moves toward 0 by
/// the threshold, and a feature whose deviations all reach 0 is dropped. By default the threshold is
/// chosen by stratified 10-fold cross-validation.
///
/// ```
/// use ebayes_linear::{Classification, ShrunkenCentroids, ndarray::array};
///
/// let x = array![[1.0, 0.3], [1.4, -0.2], [0.6, 0.1], [4.0, 0.2], [4.5, -0.3], [3.5, 0.2]];
/// let data = Classification::new(&x, ["a", "a", "a", "b", "b", "b"])?;
/// let fit = ShrunkenCentroids::new().threshold(0.5).fit(&data)?;
/// assert_eq!(fit.classifier().features(), [0]);
/// assert_eq!(fit.classifier().predict(&array![[3.9, 0.0]])?, [1]);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ShrunkenCentroids {
    threshold: Option<f64>,
    folds: Folds,
}

impl ShrunkenCentroids {
    /// Takes the best of 30 thresholds, evenly spaced from the largest deviation to 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fixes the threshold.
    #[must_use]
    pub fn threshold(mut self, threshold: f64) -> Self {
        self.threshold = Some(threshold);
        self
    }

    /// The folds of the cross-validation.
    #[must_use]
    pub fn folds(mut self, folds: Folds) -> Self {
        self.folds = folds;
        self
    }

    /// Fits the classifier.
    ///
    /// # Errors
    /// If the threshold is negative or not finite, there are fewer than two folds, or a feature
    /// varies by less than 10⁻⁷⁵.
    pub fn fit(&self, data: &Classification) -> Result<CentroidsFit> {
        let rows = data.all_rows();
        let summary = data.summarize(&rows)?;
        let centroids = Centroids::new(&summary);
        let (threshold, curve) = match self.threshold {
            Some(threshold) => (Requirement::NonNegative.check("threshold", threshold)?, None),
            None => {
                let largest = largest_magnitude(centroids.strengths.iter().copied());
                let mut grid: Vec<f64> = (0..GRID).rev().map(|i| largest * (i as f64 / (GRID - 1) as f64)).collect();
                grid.dedup();
                let curve = self.cross_validate(data, &grid)?;
                (grid[curve.best()], Some(curve))
            }
        };
        let classifier = centroids.classifier(data, threshold);
        let training_errors = data.mistakes(&classifier, &rows);
        let Centroids { deviations, scales, m, .. } = centroids;
        let shrunken = Array2::from_shape_fn(deviations.dim(), |(k, j)| {
            summary.center[j] + m[k] * scales[j] * soft(deviations[[k, j]], threshold)
        });
        Ok(CentroidsFit { classifier, threshold, deviations, centroids: shrunken, training_errors, curve })
    }

    /// The cross-validated error rate at each of `thresholds`.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), and if there is no threshold.
    pub fn cross_validate(&self, data: &Classification, thresholds: &[f64]) -> Result<ErrorCurve> {
        let thresholds = Requirement::NonNegative.collect("thresholds", thresholds)?;
        data.cross_validate(self.folds, &thresholds, |summary| {
            let centroids = Centroids::new(summary);
            Ok(thresholds.iter().map(|&threshold| centroids.classifier(data, threshold)).collect())
        })
    }
}

/// Fitted [`ShrunkenCentroids`].
#[derive(Clone, Debug)]
pub struct CentroidsFit {
    classifier: Classifier,
    threshold: f64,
    deviations: Array2<f64>,
    centroids: Array2<f64>,
    training_errors: usize,
    curve: Option<ErrorCurve>,
}

impl CentroidsFit {
    /// The rule, which lists its features and classifies new rows.
    pub fn classifier(&self) -> &Classifier {
        &self.classifier
    }

    /// The threshold that was given or chosen.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// The deviations d before thresholding, a row for each class. A constant feature has 0.
    pub fn deviations(&self) -> ArrayView2<'_, f64> {
        self.deviations.view()
    }

    /// The shrunken class means in the data's units, a row for each class.
    pub fn centroids(&self) -> ArrayView2<'_, f64> {
        self.centroids.view()
    }

    /// How many training rows it misclassifies.
    pub fn training_errors(&self) -> usize {
        self.training_errors
    }

    /// The cross-validated error rate at each threshold tried, unless one was given.
    pub fn curve(&self) -> Option<&ErrorCurve> {
        self.curve.as_ref()
    }
}

/// The classifier before its threshold is known.
struct Centroids<'a> {
    summary: &'a Summary,
    /// s + s₀.
    scales: Vec<f64>,
    m: Vec<f64>,
    deviations: Array2<f64>,
    /// Each feature's largest deviation.
    strengths: Vec<f64>,
}

impl<'a> Centroids<'a> {
    fn new(summary: &'a Summary) -> Self {
        // Mostly constant features would leave no offset at all.
        let offset = median(summary.sd.clone())
            .filter(|&median| median > 0.0)
            .or_else(|| median(summary.sd.iter().copied().filter(|&sd| sd > 0.0).collect()))
            .unwrap_or(0.0);
        let scales: Vec<f64> = (0..summary.sd.len()).map(|j| summary.usable_sd(j) + offset).collect();
        let rows: usize = summary.members.iter().map(Vec::len).sum();
        let spread = |members: &Vec<usize>| (1.0 / members.len().max(1) as f64 - 1.0 / rows as f64).sqrt();
        let m: Vec<f64> = summary.members.iter().map(spread).collect();
        let deviations = Array2::from_shape_fn((m.len(), scales.len()), |(k, j)| {
            let offset = summary.offsets.column(k)[j];
            if offset == 0.0 { 0.0 } else { offset / (m[k] * scales[j]) }
        });
        let strengths = deviations.columns().into_iter().map(|d| largest_magnitude(d.iter().copied())).collect();
        Self { summary, scales, m, deviations, strengths }
    }

    fn classifier(&self, data: &Classification, threshold: f64) -> Classifier {
        let mut classifier = Classifier::new(data, &self.summary.ln_priors);
        for j in (0..self.scales.len()).filter(|&j| self.strengths[j] > threshold) {
            let shifts = self.m.iter().enumerate().map(|(k, m)| m * soft(self.deviations[[k, j]], threshold));
            classifier.push(
                j,
                self.summary.center[j],
                shifts.map(|shift| (shift / self.scales[j], 0.5 * shift * shift)),
            );
        }
        classifier
    }
}

fn soft(deviation: f64, threshold: f64) -> f64 {
    ThresholdRule::SOFT.apply(deviation, threshold)
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    let last = values.len().checked_sub(1)?;
    let mut ranked = |rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1;
    Some(ranked(last / 2).midpoint(ranked(last.div_ceil(2))))
}
