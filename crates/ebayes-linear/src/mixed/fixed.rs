//! The fitted fixed effects.

use ndarray::{Array2, ArrayView2};

use super::coding::Coding;
use super::design::Design;
use super::frame::Frame;
use super::profile::Solution;
use ebayes_core::Result;

/// The coefficients that all groups share, in the data's units.
#[derive(Clone, Debug)]
pub struct FixedEffects {
    coding: Coding,
    is_kept: Vec<bool>,
    names: Vec<String>,
    estimates: Vec<f64>,
    se: Vec<f64>,
    covariance: Array2<f64>,
}

impl FixedEffects {
    pub(super) fn new(design: &Design, solution: &Solution) -> Self {
        let p = solution.beta.len();
        // The search saw only what least squares left of the response, scaled to length 1.
        let response = design.basis.coordinates(p);
        let (least_squares, unit) = (&response[..p], response[p]);
        let estimates = least_squares.iter().zip(&solution.beta).map(|(start, change)| start + unit * change).collect();

        let mut root = Array2::zeros((p, p));
        for (j, mut column) in root.columns_mut().into_iter().enumerate() {
            let mut axis = vec![0.0; p];
            axis[j] = unit * solution.variance.sqrt();
            solution.information.solve_upper(&mut axis);
            column.assign(&ndarray::aview1(&design.basis.to_original(axis)));
        }
        let names = design.fixed.names().into_iter().zip(&design.is_kept);
        Self {
            coding: design.fixed.clone(),
            is_kept: design.is_kept.clone(),
            names: names.filter_map(|(name, &is_kept)| is_kept.then_some(name)).collect(),
            estimates: design.basis.to_original(estimates),
            se: root.rows().into_iter().map(|row| row.fold(0.0, |length: f64, &x| length.hypot(x))).collect(),
            covariance: root.dot(&root.t()),
        }
    }

    /// The coefficients' names, as R writes them: `(Intercept)`, `dose`, `sexM`, `dose:sexM`.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The generalised least-squares estimates, β̂ = (XᵀV⁻¹X)⁻¹XᵀV⁻¹y, where V is the fitted covariance of y.
    pub fn estimates(&self) -> &[f64] {
        &self.estimates
    }

    /// Their standard errors, which treat the fitted variances as known.
    pub fn se(&self) -> &[f64] {
        &self.se
    }

    /// Their covariance, (XᵀV⁻¹X)⁻¹.
    pub fn covariance(&self) -> ArrayView2<'_, f64> {
        self.covariance.view()
    }

    pub(super) fn predict(&self, frame: &Frame) -> Result<Vec<f64>> {
        let mut means = vec![0.0; frame.rows()];
        let columns = self.coding.columns(frame)?;
        let kept = columns.iter().zip(&self.is_kept).filter_map(|(column, &is_kept)| is_kept.then_some(column));
        for (column, estimate) in kept.zip(&self.estimates) {
            means.iter_mut().zip(column).for_each(|(mean, x)| *mean += estimate * x);
        }
        Ok(means)
    }
}
