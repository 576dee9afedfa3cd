//! The fitted random effects of one term.

use ebayes_core::Result;
use ndarray::{Array2, ArrayView2, aview1};

use super::block::Block;
use super::coding::{Coding, Grouping};
use super::design::TermDesign;
use super::frame::Frame;
use super::profile::Solution;

/// One term's learnt prior, and the posterior of each group's effects under it.
///
/// The posterior treats the fixed effects and the variances as known.
#[derive(Clone, Debug)]
pub struct RandomEffects {
    coding: Coding,
    grouping: Grouping,
    names: Vec<String>,
    levels: Vec<String>,
    covariance: Array2<f64>,
    means: Array2<f64>,
    sds: Array2<f64>,
}

impl RandomEffects {
    /// `unit` is the scale taken out of the response, and `inverse` gives entries of A⁻¹.
    pub(super) fn new(
        term: &TermDesign,
        block: &Block,
        theta: &[f64],
        solution: &Solution,
        unit: f64,
        inverse: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let width = block.width();
        // A group's effects, in the data's units, are this matrix times its part of u.
        let mut loading = Array2::zeros((width, width));
        for (j, mut column) in loading.columns_mut().into_iter().enumerate() {
            let mut axis = vec![0.0; width];
            axis[j] = unit * (block.groups.len() as f64).sqrt();
            block.apply(theta, &mut axis);
            column.assign(&aview1(&term.basis.to_original(axis)));
        }
        let root = &loading * solution.variance.sqrt();

        let mean = |(group, j)| loading.row(j).dot(&aview1(&solution.u[block.effects_of(group)]));
        let sd = |(group, j)| {
            let effects = || block.effects_of(group).zip(root.row(j));
            let row_sum = |a: usize| effects().map(|(b, weight)| inverse(a, b) * weight).sum::<f64>();
            effects().map(|(a, weight)| weight * row_sum(a)).sum::<f64>().abs().sqrt()
        };
        Self {
            coding: term.coding.clone(),
            grouping: term.grouping.clone(),
            names: term.coding.names(),
            levels: term.grouping.labels(),
            covariance: root.dot(&root.t()),
            means: Array2::from_shape_fn((block.group_count, width), mean),
            sds: Array2::from_shape_fn((block.group_count, width), sd),
        }
    }

    /// What defines the groups, such as `school` or `school:class`.
    pub fn grouping(&self) -> &str {
        &self.grouping.name
    }

    /// The effects that each group has, such as `(Intercept)` and `Days`.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The groups' labels, sorted. Those of several columns are joined by colons.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    /// The covariance of one group's effects under the learnt prior.
    pub fn covariance(&self) -> ArrayView2<'_, f64> {
        self.covariance.view()
    }

    /// The shrunken effects: posterior means, with a row for each level and a column for each name.
    pub fn means(&self) -> ArrayView2<'_, f64> {
        self.means.view()
    }

    /// The conditional standard deviations, laid out like the [`means`](Self::means).
    pub fn sds(&self) -> ArrayView2<'_, f64> {
        self.sds.view()
    }

    pub(super) fn add_to(&self, frame: &Frame, predictions: &mut [f64]) -> Result<()> {
        let groups = self.grouping.groups(frame)?;
        for (column, means) in self.coding.columns(frame)?.iter().zip(self.means.columns()) {
            for ((prediction, z), group) in predictions.iter_mut().zip(column).zip(&groups) {
                *prediction += group.map_or(0.0, |group| z * means[group]);
            }
        }
        Ok(())
    }
}
