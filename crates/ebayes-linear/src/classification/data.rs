//! Labelled rows, and their class means and pooled standard deviations.

use std::fmt::Display;
use std::sync::Arc;

use ebayes_core::{Error, Requirement, Result};
use ebayes_numeric::vectorized;
use ndarray::{ArrayView2, AsArray, Ix2};

use super::Classifier;
use crate::input::{Names, SMALLEST, check_matrix, too_little_spread};
use crate::matrix::{Matrix, largest_magnitude};
use crate::validation::{ErrorCurve, Folds};

/// Rows of features, each with the label of its class.
///
/// Classes are numbered from 0 in the order of their labels, and classifiers answer with those numbers.
///
/// ```
/// use ebayes_linear::{Classification, ndarray::array};
///
/// let data = Classification::new(&array![[5.0], [1.0], [1.2]], ["sick", "healthy", "healthy"])?;
/// assert_eq!(data.classes(), ["healthy", "sick"]);
/// assert_eq!(data.labels(), [1, 0, 0]);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Classification {
    /// One row of the data in each column.
    pub(super) samples: Matrix,
    labels: Vec<usize>,
    classes: Vec<String>,
    ln_priors: Option<Vec<f64>>,
    pub(super) names: Arc<Names>,
}

impl Classification {
    /// From a matrix with one row for each label.
    ///
    /// # Errors
    /// If the lengths differ, there are fewer than two classes or no class with two rows, or a value
    /// is not finite or above 10⁷⁵.
    pub fn new<'a>(x: impl AsArray<'a, f64, Ix2>, labels: impl IntoIterator<Item: Ord + Display>) -> Result<Self> {
        Self::checked(x.into(), number(labels), Names::default())
    }

    /// As [`new`](Self::new), with the names that errors call the columns by.
    ///
    /// # Errors
    /// As [`new`](Self::new), and unless there is one name for each column.
    pub fn with_names<'a>(
        x: impl AsArray<'a, f64, Ix2>,
        labels: impl IntoIterator<Item: Ord + Display>,
        names: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Self> {
        let x = x.into();
        Self::checked(x, number(labels), Names::new(names, x.ncols())?)
    }

    fn checked(x: ArrayView2<'_, f64>, (labels, classes): (Vec<usize>, Vec<String>), names: Names) -> Result<Self> {
        Error::check_length("labels", x.nrows(), labels.len())?;
        if classes.len() < 2 {
            return Err(Error::unsuitable(format!(
                "a classifier needs two classes or more, but has {}",
                classes.len()
            )));
        }
        if classes.len() == labels.len() {
            return Err(Error::unsuitable("every row has a label of its own, so the spread within classes is unknown"));
        }
        check_matrix(x, x.ncols(), &names)?;
        Ok(Self { samples: Matrix::from_array(x.t()), labels, classes, ln_priors: None, names: Arc::new(names) })
    }

    /// Sets how common each class is among the rows to be classified, in any proportion. By default
    /// it is as common as in these rows.
    ///
    /// # Errors
    /// Unless there is one positive, finite number for each class.
    pub fn with_priors(mut self, priors: &[f64]) -> Result<Self> {
        Error::check_length("priors", self.classes.len(), priors.len())?;
        self.ln_priors = Some(Requirement::Positive.collect("priors", priors)?.into_iter().map(f64::ln).collect());
        Ok(self)
    }

    /// The label of each class.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The class of each row.
    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    pub(super) fn all_rows(&self) -> Vec<usize> {
        (0..self.labels.len()).collect()
    }

    /// How many of these rows `classifier` gets wrong.
    pub(super) fn mistakes(&self, classifier: &Classifier, rows: &[usize]) -> usize {
        let is_wrong = |&&row: &&usize| classifier.class_of(self.samples.column(row).into()) != self.labels[row];
        rows.iter().filter(is_wrong).count()
    }

    /// The error rate of the classifiers that `train` makes, one for each setting, from the summary
    /// of all folds but one.
    pub(super) fn cross_validate(
        &self,
        folds: Folds,
        settings: &[f64],
        train: impl Fn(&Summary) -> Result<Vec<Classifier>> + Sync,
    ) -> Result<ErrorCurve> {
        ErrorCurve::cross_validate(settings.to_vec(), &folds.deal(&self.labels)?, |fold| {
            let classifiers = train(&self.summarize(&fold.train)?)?;
            Ok(classifiers.iter().map(|classifier| self.mistakes(classifier, &fold.test) as f64).collect())
        })
    }

    pub(super) fn summarize(&self, rows: &[usize]) -> Result<Summary> {
        let features = self.samples.rows();
        let mut members = vec![Vec::new(); self.classes.len()];
        rows.iter().for_each(|&row| members[self.labels[row]].push(row));
        let (mut means, mut squares) = (Matrix::zeros(features, members.len()), vec![0.0; features]);
        for (class, members) in members.iter().enumerate() {
            let means = means.column_mut(class);
            // Welford's update, under which a constant feature has a spread of exactly 0.
            for (seen, &row) in members.iter().enumerate() {
                let share = (seen as f64 + 1.0).recip();
                vectorized! {
                    for ((mean, square), x) in means.iter_mut().zip(&mut squares).zip(self.samples.column(row)) {
                        let step = x - *mean;
                        *mean += share * step;
                        *square += step * (x - *mean);
                    }
                }
            }
        }
        let first = means.column(rows.first().map_or(0, |&row| self.labels[row]));
        let mut center = first.to_vec();
        for (class, members) in members.iter().enumerate() {
            let share = members.len() as f64 / rows.len() as f64;
            center
                .iter_mut()
                .zip(means.column(class))
                .zip(first)
                .for_each(|((at, mean), first)| *at += share * (mean - first));
        }
        let df = (rows.len() - members.iter().filter(|members| !members.is_empty()).count()).max(1) as f64;
        let is_real = |gap: f64, j: usize| gap.abs() > 2.0 * f64::EPSILON * center[j].abs();
        let sd =
            (0..features).map(|j| Some((squares[j] / df).sqrt()).filter(|&sd| is_real(sd, j)).unwrap_or(0.0)).collect();
        let offsets = Matrix::from_fn(features, members.len(), |j, class| {
            let offset = means.column(class)[j] - center[j];
            if is_real(offset, j) && !members[class].is_empty() { offset } else { 0.0 }
        });
        let prior = |(class, members): (usize, &Vec<usize>)| match &self.ln_priors {
            Some(given) if !members.is_empty() => given[class],
            _ => (members.len() as f64).ln(),
        };
        let summary =
            Summary { ln_priors: members.iter().enumerate().map(prior).collect(), members, center, offsets, sd, df };
        let spread = |j: usize| summary.sd[j].max(summary.separation(j));
        match (0..features).find(|&j| spread(j) > 0.0 && spread(j) < SMALLEST) {
            Some(j) => Err(too_little_spread(&self.names.of(j), spread(j))),
            None => Ok(summary),
        }
    }
}

/// Numbers the distinct labels in their order.
fn number(labels: impl IntoIterator<Item: Ord + Display>) -> (Vec<usize>, Vec<String>) {
    let labels: Vec<_> = labels.into_iter().collect();
    let mut classes: Vec<_> = labels.iter().collect();
    classes.sort_unstable();
    classes.dedup();
    let numbers = labels.iter().map(|label| classes.partition_point(|&class| class < label)).collect();
    (numbers, classes.iter().map(ToString::to_string).collect())
}

/// What both classifiers learn from. A class can be absent from a fold, and then has no prior mass.
pub(super) struct Summary {
    /// The rows of each class.
    pub(super) members: Vec<Vec<usize>>,
    /// Up to a constant.
    pub(super) ln_priors: Vec<f64>,
    /// Each feature's mean over all the rows.
    pub(super) center: Vec<f64>,
    /// Each class's means less the centre, in a column.
    pub(super) offsets: Matrix,
    /// The pooled sd within classes, and its degrees of freedom.
    pub(super) sd: Vec<f64>,
    pub(super) df: f64,
}

impl Summary {
    /// The farthest that a class's mean is from the centre.
    pub(super) fn separation(&self, feature: usize) -> f64 {
        largest_magnitude((0..self.members.len()).map(|class| self.offsets.column(class)[feature]))
    }

    /// The sd, raised where it is 0 although the classes differ, so that a feature which separates
    /// them perfectly is the strongest and not infinite.
    pub(super) fn usable_sd(&self, feature: usize) -> f64 {
        self.sd[feature].max(1e-8 * self.separation(feature))
    }
}
