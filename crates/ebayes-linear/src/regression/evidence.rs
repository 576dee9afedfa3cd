//! Bayesian ridge regression with both precisions set by marginal likelihood.

use std::f64::consts::TAU;
use std::sync::Arc;

use ebayes_core::{Error, Requirement, Result, Warning, WarningKind};
use ebayes_numeric::find_root;
use ndarray::{Array1, Array2, AsArray, Ix2};

use super::data::Units;
use super::spectrum::Spectrum;
use super::{LinearModel, Regression};
use crate::matrix::{Matrix, gram, product, sum_of_squares};

/// The evidence approximation: y ~ N(Xb, I/β) and b ~ N(0, I/α) on the scaled columns, with the α
/// and β that maximise the marginal likelihood of y. The posterior mean is ridge at L = α/β.
///
/// β has a closed form given L, and the search over L is global. The centred response counts as n
/// observations. If the columns can fit it exactly, that makes the likelihood grow without bound as
/// L → 0, so the highest maximum elsewhere is taken if there is one.
///
/// ```
/// use ebayes_linear::{Evidence, Regression, ndarray::array};
///
/// let data = Regression::new(&array![[1.0], [2.0], [3.0], [4.0], [5.0]], [1.2, 1.9, 3.2, 3.8, 5.1])?;
/// let fit = Evidence::new().fit(&data)?;
/// let variances = fit.predictive_variances(&array![[3.0], [30.0]])?;
/// assert!(variances[1] > 10.0 * variances[0]); // far from the data, far less is known
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence {
    penalty: Option<f64>,
}

impl Evidence {
    /// Learns both precisions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fixes the ratio L = α/β, and learns β alone.
    #[must_use]
    pub fn penalty(mut self, penalty: f64) -> Self {
        self.penalty = Some(penalty);
        self
    }

    /// Fits the model.
    ///
    /// # Errors
    /// If the response is constant, or the penalty is not positive or leaves no noise.
    pub fn fit(&self, data: &Regression) -> Result<EvidenceFit> {
        data.require_varying_response()?;
        let spectrum = Spectrum::new(data)?;
        let (rows, outside) = (data.rows() as f64, spectrum.least_squares_rss());
        let noise_variance = |penalty: f64| {
            (outside + spectrum.components().map(|(value, z)| z * z / (1.0 + value / penalty)).sum::<f64>()) / rows
        };
        let loss = |penalty: f64| {
            let ln_determinant: f64 = spectrum.values.iter().map(|value| (value / penalty).ln_1p()).sum();
            0.5 * (rows * ((TAU * noise_variance(penalty)).ln() + 1.0) + ln_determinant)
        };
        // The derivative in ln L, whose root is MacKay's fixed point α‖b‖² = γ.
        let slope = |penalty: f64| {
            let norm: f64 = spectrum.components().map(|(value, z)| value * (z / (value + penalty)).powi(2)).sum();
            0.5 * (penalty * norm / noise_variance(penalty) - spectrum.df(penalty))
        };
        let (penalty, warning) = match self.penalty {
            Some(penalty) => (Requirement::Positive.check("penalty", penalty)?, None),
            None => search(&spectrum, loss, slope),
        };
        if !loss(penalty).is_finite() {
            return Err(Error::invalid("penalty", penalty, "large enough to leave some noise"));
        }
        Ok(EvidenceFit {
            model: LinearModel::new(&data.units, spectrum.coefficients(penalty).into_iter().enumerate()),
            penalty,
            noise_variance: noise_variance(penalty),
            log_likelihood: -loss(penalty),
            df: spectrum.df(penalty),
            right: spectrum.right().into_owned(),
            values: spectrum.values,
            units: Arc::clone(&data.units),
            warnings: warning.map(|message| Warning::new(WarningKind::Boundary, message)).into_iter().collect(),
        })
    }
}

fn search(
    spectrum: &Spectrum<'_>,
    loss: impl Fn(f64) -> f64,
    slope: impl Fn(f64) -> f64,
) -> (f64, Option<&'static str>) {
    let grid = spectrum.grid();
    let losses: Vec<f64> = grid.iter().map(|&penalty| loss(penalty)).collect();
    let last = grid.len() - 1;
    let dips = (0..=last).filter(|&i| if i < last { losses[i] <= losses[i + 1] } else { !spectrum.interpolates() });
    let best = dips.min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(last);
    if best == 0 {
        return (grid[0], Some("the evidence favours no predictors, so the penalty is the largest tried"));
    }
    if best == last {
        return (grid[last], Some("the evidence favours an exact fit, so the noise variance is not to be believed"));
    }
    let end = |index: usize| (grid[index], slope(grid[index]));
    (find_root(&slope, end(best + 1), end(best - 1), 0.0), None)
}

/// A fitted [`Evidence`], with the normal posterior of the coefficients.
#[derive(Clone, Debug)]
pub struct EvidenceFit {
    model: LinearModel,
    penalty: f64,
    noise_variance: f64,
    log_likelihood: f64,
    df: f64,
    right: Matrix,
    values: Vec<f64>,
    units: Arc<Units>,
    warnings: Vec<Warning>,
}

impl EvidenceFit {
    /// The posterior mean, which also predicts.
    pub fn model(&self) -> &LinearModel {
        &self.model
    }

    /// The ridge penalty α/β.
    pub fn penalty(&self) -> f64 {
        self.penalty
    }

    /// β, one over the variance of the noise.
    pub fn noise_precision(&self) -> f64 {
        self.noise_variance.recip()
    }

    /// α, one over the prior variance of a scaled column's coefficient.
    pub fn weight_precision(&self) -> f64 {
        self.penalty / self.noise_variance
    }

    /// The log marginal likelihood, with all constants.
    pub fn log_likelihood(&self) -> f64 {
        self.log_likelihood
    }

    /// The effective number of parameters, γ = Σ d²/(d² + L) over the singular values d.
    pub fn df(&self) -> f64 {
        self.df
    }

    /// What to distrust.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The posterior sd of each coefficient, in the data's units. It never forms the covariance.
    pub fn sds(&self) -> Array1<f64> {
        let variance = |j| self.variance(1.0, (0..self.values.len()).map(|k| self.right.column(k)[j]));
        self.units.restore((0..self.right.rows()).map(|j| (j, variance(j).sqrt())))
    }

    /// The posterior covariance (βXᵀX + αI)⁻¹ of the coefficients, in the data's units.
    pub fn covariance(&self) -> Array2<f64> {
        let Units { kept, scales, columns, .. } = &*self.units;
        // With directions that the data never saw, start from the prior and take away what was learnt.
        let (prior, sign) = if self.spans_all() { (0.0, 1.0) } else { (self.penalty.recip(), -1.0) };
        let root = |value: f64| ((value + self.penalty).recip() - prior).abs().sqrt();
        let factor =
            Matrix::from_fn(self.values.len(), kept.len(), |k, j| root(self.values[k]) * self.right.column(k)[j]);
        let learnt = gram(factor.view());
        let mut covariance = Array2::zeros((*columns, *columns));
        for (i, &row) in kept.iter().enumerate() {
            for (j, &column) in kept.iter().enumerate() {
                let scaled = sign * learnt.column(i)[j] + if i == j { prior } else { 0.0 };
                covariance[[row, column]] = self.noise_variance * scaled / (scales[i] * scales[j]);
            }
        }
        covariance
    }

    /// The variance of a new response at each row of `x`: the noise, and the uncertainty in the
    /// coefficients and the intercept.
    ///
    /// # Errors
    /// As [`LinearModel::predict`].
    pub fn predictive_variances<'a>(&self, x: impl AsArray<'a, f64, Ix2>) -> Result<Array1<f64>> {
        let rows = self.units.scale_rows(x.into())?;
        let rotated = product(self.right.view().transpose(), rows.view());
        let intercept = if self.units.has_intercept { (self.units.rows as f64).recip() } else { 0.0 };
        let of_mean = |i| self.variance(sum_of_squares(rows.column(i)), rotated.column(i).iter().copied());
        Ok((0..rows.columns()).map(|i| self.noise_variance * (1.0 + intercept) + of_mean(i)).collect())
    }

    fn spans_all(&self) -> bool {
        self.values.len() == self.right.rows()
    }

    /// The posterior variance of aᵀb, from ‖a‖² and Vᵀa.
    fn variance(&self, squared_norm: f64, rotated: impl Iterator<Item = f64>) -> f64 {
        let (mut seen, mut unseen) = (0.0, squared_norm);
        for (along, value) in rotated.zip(&self.values) {
            seen += along * along / (value + self.penalty);
            unseen -= along * along;
        }
        let rounding = self.spans_all() || unseen < 64.0 * f64::EPSILON * squared_norm;
        self.noise_variance * (seen + if rounding { 0.0 } else { unseen / self.penalty })
    }
}
