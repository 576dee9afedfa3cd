//! A fitted mixed model.

use ebayes_core::{Error, Result, Warning, WarningKind};
use ebayes_numeric::Maximum;

use super::design::Design;
use super::profile::Profile;
use super::search::{LARGEST_RATIO, best_theta};
use super::{Criterion, FixedEffects, Frame, RandomEffects};

/// A fitted [`MixedModel`](super::MixedModel).
#[derive(Clone, Debug)]
pub struct MixedFit {
    log_likelihood: f64,
    residual_variance: f64,
    fixed: FixedEffects,
    random: Vec<RandomEffects>,
    warnings: Vec<Warning>,
}

impl MixedFit {
    pub(super) fn new(design: &Design, criterion: Criterion) -> Result<Self> {
        let mut profile = Profile::new(&design.blocks, &design.basis.columns, criterion)?;
        let best = best_theta(&mut profile)?;
        let solution =
            profile.solve(&best.at).ok_or_else(|| Error::numerical("the mixed model's equations are singular"))?;

        // The search saw columns of length 1. Their true lengths come back through the Jacobian.
        let p = solution.beta.len();
        let length = |j: usize| design.basis.coordinates(j)[j];
        let (rows, unit) = (design.basis.columns[p].len(), length(p));
        let ln_jacobian = match criterion {
            Criterion::Reml => (rows - p) as f64 * unit.ln() + (0..p).map(|j| length(j).ln()).sum::<f64>(),
            Criterion::MaximumLikelihood => rows as f64 * unit.ln(),
        };
        let inverse = profile.factor.selected_inverse();
        let terms = design.terms.iter().zip(&design.blocks);
        Self {
            log_likelihood: solution.log_likelihood - ln_jacobian,
            residual_variance: solution.variance * unit * unit,
            fixed: FixedEffects::new(design, &solution),
            random: terms
                .map(|(term, block)| RandomEffects::new(term, block, &best.at, &solution, unit, &inverse))
                .collect(),
            warnings: warnings(design, &best),
        }
        .representable()
    }

    fn representable(self) -> Result<Self> {
        let covariances = self.random.iter().map(RandomEffects::covariance).chain([self.fixed.covariance()]);
        let is_finite = covariances.flatten().chain(self.fixed.estimates()).all(|value| value.is_finite());
        if is_finite && self.log_likelihood.is_finite() && self.residual_variance.is_normal() {
            Ok(self)
        } else {
            Err(Error::unsuitable("the variances are beyond the range of floating point: rescale the data"))
        }
    }

    /// The maximum of the restricted or ordinary log-likelihood, with all constants, as lme4 defines them.
    pub fn log_likelihood(&self) -> f64 {
        self.log_likelihood
    }

    /// The variance of the noise in one row.
    pub fn residual_variance(&self) -> f64 {
        self.residual_variance
    }

    /// The fixed effects.
    pub fn fixed(&self) -> &FixedEffects {
        &self.fixed
    }

    /// The random effects of each term, in the formula's order.
    pub fn random(&self) -> &[RandomEffects] {
        &self.random
    }

    /// Whether the search reached its tolerance.
    pub fn converged(&self) -> bool {
        self.warnings.iter().all(|warning| warning.kind() != WarningKind::NotConverged)
    }

    /// Whether a variance is zero, or some effects are perfectly correlated.
    pub fn on_boundary(&self) -> bool {
        self.warnings.iter().any(|warning| warning.kind() == WarningKind::Boundary)
    }

    /// What to distrust.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The expected response of each row: its fixed part, plus the shrunken effects of its groups. A group that the
    /// fit never saw has the prior's mean, zero.
    ///
    /// ```
    /// use ebayes_linear::mixed::{Frame, MixedModel};
    ///
    /// let history = Frame::new().with_numbers("y", [1.0, 3.0, 7.0, 9.0]).with_labels("g", ["a", "a", "b", "b"]);
    /// let fit = MixedModel::new("y ~ (1 | g)".parse()?).fit(&history)?;
    /// let predicted = fit.predict(&Frame::new().with_labels("g", ["b", "new"]))?;
    /// assert!(predicted[0] > 7.5 && predicted[0] < 8.0);
    /// assert!((predicted[1] - 5.0).abs() < 1e-9);
    /// # Ok::<(), ebayes_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a column on the right of the formula is absent, of the wrong length or kind, or not finite; or if a
    /// categorical predictor has a level that the fit never saw.
    pub fn predict(&self, frame: &Frame) -> Result<Vec<f64>> {
        let mut predictions = self.fixed.predict(frame)?;
        self.random.iter().try_for_each(|term| term.add_to(frame, &mut predictions))?;
        match predictions.iter().position(|value| !value.is_finite()) {
            Some(row) => Err(Error::invalid("prediction", predictions[row], "finite").in_row(row)),
            None => Ok(predictions),
        }
    }
}

fn warnings(design: &Design, best: &Maximum) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let mut warn = |kind, message: String| warnings.push(Warning::new(kind, message));
    let names = design.fixed.names();
    let dropped: Vec<String> = names
        .iter()
        .zip(&design.is_kept)
        .filter(|(_, is_kept)| !**is_kept)
        .map(|(name, _)| format!("`{name}`"))
        .collect();
    if !dropped.is_empty() {
        let dropped = dropped.join(", ");
        warn(
            WarningKind::Redundant,
            format!("fixed effects that are combinations of earlier ones are left out: {dropped}"),
        );
    }
    for (term, block) in design.terms.iter().zip(&design.blocks) {
        let (effects, grouping) = (term.coding.names().join("`, `"), &term.grouping.name);
        if best.at[block.parameters()].iter().all(|&entry| entry == 0.0) {
            let message = format!(
                "the variance of `{effects}` between levels of `{grouping}` is estimated as zero, so those effects are all 0"
            );
            warn(WarningKind::Boundary, message);
        } else if (0..block.width()).any(|j| best.at[block.parameter(j, j)] == 0.0) {
            let message = format!(
                "the covariance of `{effects}` between levels of `{grouping}` is singular: the data support a simpler term"
            );
            warn(WarningKind::Boundary, message);
        }
    }
    if best.at.iter().any(|entry| entry.abs() > 0.1 * LARGEST_RATIO) {
        let message =
            "the residual variance is practically zero, so the log-likelihood and the conditional sds mean little";
        warn(WarningKind::Boundary, message.to_owned());
    }
    if !best.converged {
        warn(WarningKind::NotConverged, "the search for the variances stopped before it converged".to_owned());
    }
    warnings
}
