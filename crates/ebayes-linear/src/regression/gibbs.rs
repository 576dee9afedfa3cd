//! One chain of the horseshoe regression sampler.
//!
//! A sweep moves τ by Metropolis with b and σ integrated out, which keeps it from sticking to the
//! coefficients, then draws σ given τ, b given both, and each λ by a slice step. Last, τ moves
//! again with the products τλ held fixed, which keeps it from sticking to the λ.

use ebayes_core::{Error, Result};
use ebayes_numeric::{Cholesky, Random};
use ebayes_special::ln_1p_exp;

use super::Regression;
use crate::matrix::{Matrix, gram, sum_of_squares};

/// The best acceptance rate of a random walk in one dimension.
const TARGET_ACCEPTANCE: f64 = 0.44;

/// What all the chains share.
pub(super) struct Target<'a> {
    data: &'a Regression,
    /// XᵀX and Xᵀy, when there are fewer columns than rows.
    tall: Option<(Matrix, Vec<f64>)>,
    scale: Option<f64>,
    noise_sd: Option<f64>,
}

impl<'a> Target<'a> {
    pub(super) fn new(data: &'a Regression, scale: Option<f64>, noise_sd: Option<f64>) -> Self {
        let tall = (!data.is_wide()).then(|| (gram(data.x.view()), data.x.transpose_times(&data.y)));
        Self { data, tall, scale, noise_sd }
    }

    /// With Λ = diag(λ), the smaller of ΛXᵀXΛ and XΛ²Xᵀ. The second takes the O(n²p) of a sweep.
    fn kernel(&self, local: &[f64], scratch: &mut Matrix) -> Matrix {
        if let Some((gram, _)) = &self.tall {
            return Matrix::from_fn(local.len(), local.len(), |i, j| local[i] * gram.column(j)[i] * local[j]);
        }
        for (j, lambda) in local.iter().enumerate() {
            scratch.column_mut(j).iter_mut().zip(self.data.x.column(j)).for_each(|(out, x)| *out = lambda * x);
        }
        gram(scratch.view().transpose())
    }

    fn condition(&self, kernel: &Matrix, local: &[f64], tau: f64) -> Option<Conditional> {
        let factor = Cholesky::new(kernel.rows(), |i, j| tau * tau * kernel.column(i)[j] + f64::from(i == j))?;
        let (mean, misfit) = if let Some((_, correlations)) = &self.tall {
            let mut mean: Vec<f64> = correlations.iter().zip(local).map(|(c, lambda)| tau * lambda * c).collect();
            factor.solve(&mut mean);
            let residuals = self.data.residuals(mean.iter().zip(local).map(|(m, lambda)| tau * lambda * m).enumerate());
            let misfit = sum_of_squares(&residuals) + sum_of_squares(&mean);
            (mean, misfit)
        } else {
            let mut whitened = self.data.y.clone();
            factor.solve_lower(&mut whitened);
            (Vec::new(), sum_of_squares(&whitened))
        };
        let deviance = match self.noise_sd {
            Some(sd) => misfit / (sd * sd),
            None => self.data.dimension() as f64 * misfit.ln(),
        };
        let ln_density = tau.ln() - ln_1p_exp(2.0 * tau.ln()) - 0.5 * (factor.ln_determinant() + deviance);
        ln_density.is_finite().then_some(Conditional { tau, factor, mean, misfit, ln_density })
    }

    /// Draws b/(στλ), whose prior is standard normal.
    fn draw_standardized(&self, given: &Conditional, local: &[f64], sigma: f64, random: &mut Random) -> Vec<f64> {
        let mut draw: Vec<f64> = local.iter().map(|_| random.normal()).collect();
        if self.tall.is_some() {
            given.factor.solve_upper(&mut draw);
            draw.iter_mut().zip(&given.mean).for_each(|(draw, mean)| *draw += mean / sigma);
            return draw;
        }
        // Simulate data from a draw of the prior, and correct the draw by how the real data differ.
        let scaled = draw.iter().zip(local).map(|(draw, lambda)| sigma * given.tau * lambda * draw);
        let mut surprise = self.data.residuals(scaled.enumerate());
        surprise.iter_mut().for_each(|surprise| *surprise = *surprise / sigma - random.normal());
        given.factor.solve(&mut surprise);
        for ((draw, lambda), pull) in draw.iter_mut().zip(local).zip(self.data.x.transpose_times(&surprise)) {
            *draw += given.tau * lambda * pull;
        }
        draw
    }
}

/// The model given τ and λ.
struct Conditional {
    tau: f64,
    /// Of I + τ² · kernel.
    factor: Cholesky,
    /// The mean of b/(τλ), for tall data.
    mean: Vec<f64>,
    /// yᵀ(I + τ²XΛ²Xᵀ)⁻¹y.
    misfit: f64,
    /// Of ln τ, up to a constant.
    ln_density: f64,
}

pub(super) struct Chain<'a> {
    target: &'a Target<'a>,
    random: Random,
    local: Vec<f64>,
    ln_stride: f64,
    scratch: Matrix,
    pub(super) tau: f64,
    pub(super) sigma: f64,
    /// Of the scaled columns.
    pub(super) coefficients: Vec<f64>,
}

impl<'a> Chain<'a> {
    pub(super) fn new(target: &'a Target<'a>, mut random: Random) -> Self {
        let x = &target.data.x;
        let largest = (0..x.columns()).map(|j| sum_of_squares(x.column(j))).fold(1.0, f64::max);
        Self {
            target,
            // Spread out, so that R-hat can tell whether the chains forget their starts.
            tau: target.scale.unwrap_or_else(|| random.normal().exp() / largest.sqrt()),
            local: (0..x.columns()).map(|_| random.normal().exp()).collect(),
            random,
            ln_stride: -0.5,
            scratch: Matrix::zeros(x.rows(), if target.tall.is_some() { 0 } else { x.columns() }),
            sigma: 1.0,
            coefficients: vec![0.0; x.columns()],
        }
    }

    /// One sweep, which tunes the walk of τ by the weight `adaptation`.
    pub(super) fn sweep(&mut self, adaptation: f64) -> Result<()> {
        let Self { target, random, local, .. } = self;
        let kernel = target.kernel(local, &mut self.scratch);
        let mut given = target.condition(&kernel, local, self.tau).ok_or_else(|| {
            Error::numerical(
                "the noise is too small beside the signal to sample: the columns may fit the response exactly",
            )
        })?;
        if target.scale.is_none() {
            let proposal = target.condition(&kernel, local, self.tau * (self.ln_stride.exp() * random.normal()).exp());
            let accepted = proposal.filter(|proposal| random.uniform().ln() < proposal.ln_density - given.ln_density);
            self.ln_stride += adaptation * (f64::from(accepted.is_some()) - TARGET_ACCEPTANCE);
            given = accepted.unwrap_or(given);
        }
        let shape = 0.5 * target.data.dimension() as f64;
        self.tau = given.tau;
        self.sigma = target.noise_sd.unwrap_or_else(|| (0.5 * given.misfit / random.gamma(shape)).sqrt());
        let standardized = target.draw_standardized(&given, local, self.sigma, random);
        for ((b, lambda), standardized) in self.coefficients.iter_mut().zip(local).zip(standardized) {
            *b = self.sigma * self.tau * *lambda * standardized;
            *lambda = draw_local(*lambda, *lambda * standardized, random);
        }
        if target.scale.is_none() {
            (0..3).for_each(|_| self.trade_scales());
        }
        Ok(())
    }

    /// A Metropolis step that multiplies τ by a factor and divides every λ by it. Only the priors change.
    fn trade_scales(&mut self) {
        // The logarithm of a half-Cauchy variable carries an information of ½ about its location.
        let stride = 2.4 * (2.0 / (self.local.len() as f64 + 1.0)).sqrt();
        let factor = (stride * self.random.normal()).exp();
        let gain = |from: f64, to: f64| ((from + from.recip()) / (to + to.recip())).ln();
        let local_gain: f64 = self.local.iter().map(|&lambda| gain(lambda, lambda / factor)).sum();
        if self.random.uniform().ln() < gain(self.tau, self.tau * factor) + local_gain {
            self.tau *= factor;
            self.local.iter_mut().for_each(|lambda| *lambda /= factor);
        }
    }

    /// Draws the mean response at the centre of the columns, less its estimate.
    pub(super) fn draw_level(&mut self) -> f64 {
        let data = self.target.data;
        if data.units.has_intercept { self.sigma * self.random.normal() / (data.rows() as f64).sqrt() } else { 0.0 }
    }
}

/// A slice step for λ given b/(στ). The density of η = 1/λ² is exp(−η · effect²/2)/(1 + η).
fn draw_local(lambda: f64, effect: f64, random: &mut Random) -> f64 {
    let rate = (0.5 * effect * effect).max(1e-200);
    let height = random.uniform();
    let limit = (1.0 - height + lambda.powi(-2)) / height;
    let eta = -(random.uniform() * (-rate * limit).exp_m1()).ln_1p() / rate;
    eta.sqrt().recip()
}
