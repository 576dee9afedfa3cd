//! Regression under the horseshoe prior.

use ebayes_core::{Error, Requirement, Result, Warning, WarningKind};
use ebayes_numeric::{Diagnostics, Random};
use ndarray::{Array1, Array3, ArrayView2, ArrayView3, ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::gibbs::{Chain, Target};
use super::{LinearModel, Regression};

/// The most numbers that a fit stores: 8 GB.
const MOST_VALUES: f64 = 1e9;

/// The places of a draw's values. The coefficients come last.
const SCALE: usize = 0;
const NOISE_SD: usize = 1;
const INTERCEPT: usize = 2;
const COEFFICIENTS: usize = 3;

/// y ~ N(Xb, σ²I) with bⱼ ~ N(0, σ²τ²λⱼ²) on the scaled columns, by Gibbs sampling. τ and each λⱼ
/// are standard half-Cauchy, p(σ) ∝ 1/σ, and the intercept has a flat prior.
///
/// With n rows and p columns, a sweep costs O(n²p) if p ≥ n and O(p³ + np) otherwise.
///
/// ```
/// use ebayes_linear::{HorseshoeRegression, Regression, ndarray::Array2};
///
/// let x = Array2::from_shape_fn((30, 5), |(i, j)| ((i * i + 1) as f64 * (j + 1) as f64).sin());
/// let y = (0..30).map(|i| 4.0 * x[[i, 2]] + 0.3 * (7.0 * i as f64).cos());
/// let fit = HorseshoeRegression::new().seed(1).fit(&Regression::new(&x, y)?)?;
/// let (lower, upper) = fit.intervals(0.95)?[2];
/// assert!(3.5 < lower && upper < 4.5);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct HorseshoeRegression {
    chains: usize,
    draws: usize,
    warmup: usize,
    seed: u64,
    scale: Option<f64>,
    noise_sd: Option<f64>,
}

impl Default for HorseshoeRegression {
    fn default() -> Self {
        Self { chains: 4, draws: 1000, warmup: 500, seed: 0, scale: None, noise_sd: None }
    }
}

impl HorseshoeRegression {
    /// Four chains of 1,000 draws, each after 500 sweeps of warm-up, with seed 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of chains, which run in parallel.
    #[must_use]
    pub fn chains(mut self, chains: usize) -> Self {
        self.chains = chains;
        self
    }

    /// The draws to keep from each chain, at least 4.
    #[must_use]
    pub fn draws(mut self, draws: usize) -> Self {
        self.draws = draws;
        self
    }

    /// The sweeps to discard first.
    #[must_use]
    pub fn warmup(mut self, warmup: usize) -> Self {
        self.warmup = warmup;
        self
    }

    /// The seed of all the chains.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Fixes the global scale τ.
    #[must_use]
    pub fn scale(mut self, scale: f64) -> Self {
        self.scale = Some(scale);
        self
    }

    /// Fixes σ.
    #[must_use]
    pub fn noise_sd(mut self, noise_sd: f64) -> Self {
        self.noise_sd = Some(noise_sd);
        self
    }

    /// Runs the chains.
    ///
    /// # Errors
    /// If a setting is out of its range, the draws would exceed 10⁹ numbers, or the response is
    /// constant or so nearly free of noise that the arithmetic fails.
    pub fn fit(&self, data: &Regression) -> Result<HorseshoeFit> {
        self.check(data)?;
        let target = Target::new(data, self.scale, self.noise_sd);
        let mut draws = Array3::zeros((self.chains, COEFFICIENTS + data.columns(), self.draws));
        let chains: Vec<_> = draws.outer_iter_mut().zip(0..).collect();
        chains.into_par_iter().try_for_each(|(out, stream)| {
            self.record(data, Chain::new(&target, Random::new(self.seed, stream)), out)
        })?;

        let diagnose = |place| Diagnostics::new(draws.index_axis(Axis(1), place).outer_iter().map(|one| one.to_vec()));
        let diagnostics = (0..draws.dim().1).into_par_iter().map(diagnose).collect::<Result<Vec<_>>>()?;
        let worst = diagnostics.iter().fold(diagnostics[SCALE], |worst, &next| worst.worst(next));
        let unmixed = (!worst.converged()).then(|| {
            let (r_hat, size) = (worst.r_hat(), worst.effective_size());
            let message =
                format!("the chains need more draws: R-hat reaches {r_hat:.3}, and the effective size {size:.0}");
            Warning::new(WarningKind::NotConverged, message)
        });
        let mean = |j: usize| mean(draws.index_axis(Axis(1), COEFFICIENTS + j));
        let scaled = data.units.kept.iter().zip(&data.units.scales).map(|(&j, scale)| mean(j) * scale);
        let model = LinearModel::new(&data.units, scaled.enumerate());
        Ok(HorseshoeFit { model, draws, diagnostics, worst, warnings: unmixed.into_iter().collect() })
    }

    fn check(&self, data: &Regression) -> Result<()> {
        for (name, value, least) in [("chains", self.chains, 1), ("draws", self.draws, 4)] {
            if value < least {
                return Err(Error::invalid(name, value as f64, format!("at least {least}")));
            }
        }
        let room = (MOST_VALUES / self.chains as f64 / (COEFFICIENTS + data.columns()) as f64).floor();
        if self.draws as f64 > room {
            return Err(Error::invalid("draws", self.draws as f64, format!("at most {room} to be held in memory")));
        }
        self.scale.map(|scale| Requirement::Positive.check("scale", scale)).transpose()?;
        match self.noise_sd {
            Some(sd) => Requirement::Positive.check("noise_sd", sd).map(drop),
            None => data.require_varying_response(),
        }
    }

    fn record(&self, data: &Regression, mut chain: Chain<'_>, mut out: ArrayViewMut2<'_, f64>) -> Result<()> {
        (0..self.warmup).try_for_each(|sweep| chain.sweep((sweep as f64 + 1.0).powf(-0.6)))?;
        for mut draw in out.columns_mut() {
            chain.sweep(0.0)?;
            let model = LinearModel::new(&data.units, chain.coefficients.iter().copied().enumerate());
            draw[SCALE] = chain.tau;
            draw[NOISE_SD] = chain.sigma;
            draw[INTERCEPT] = model.intercept() + chain.draw_level();
            draw.slice_axis_mut(Axis(0), (COEFFICIENTS..).into()).assign(&model.coefficients());
        }
        Ok(())
    }
}

/// The draws of a [`HorseshoeRegression`], in the data's units.
#[derive(Clone, Debug)]
pub struct HorseshoeFit {
    model: LinearModel,
    /// By chain, place and draw.
    draws: Array3<f64>,
    diagnostics: Vec<Diagnostics>,
    worst: Diagnostics,
    warnings: Vec<Warning>,
}

impl HorseshoeFit {
    /// The posterior mean, which also predicts.
    pub fn model(&self) -> &LinearModel {
        &self.model
    }

    /// The posterior sd of each coefficient.
    pub fn sds(&self) -> Array1<f64> {
        self.coefficient_draws().axis_iter(Axis(1)).map(|draws| draws.std(1.0)).collect()
    }

    /// The equal-tailed interval of each coefficient.
    ///
    /// # Errors
    /// Unless `level` is strictly between 0 and 1.
    pub fn intervals(&self, level: f64) -> Result<Vec<(f64, f64)>> {
        let tail = 0.5 * (1.0 - Requirement::OpenProbability.check("level", level)?);
        let interval = |draws: ArrayView2<'_, f64>| {
            let mut draws: Vec<f64> = draws.iter().copied().collect();
            let last = draws.len() - 1;
            let outside = (tail * last as f64) as usize;
            let mut ranked = |rank| *draws.select_nth_unstable_by(rank, f64::total_cmp).1;
            (ranked(outside), ranked(last - outside))
        };
        Ok(self.coefficient_draws().axis_iter(Axis(1)).map(interval).collect())
    }

    /// The draws of the coefficients, by chain, column and draw.
    pub fn coefficient_draws(&self) -> ArrayView3<'_, f64> {
        self.draws.slice_axis(Axis(1), (COEFFICIENTS..).into())
    }

    /// The draws of the intercept, a row for each chain.
    pub fn intercept_draws(&self) -> ArrayView2<'_, f64> {
        self.draws.index_axis(Axis(1), INTERCEPT)
    }

    /// The draws of τ, a row for each chain.
    pub fn scale_draws(&self) -> ArrayView2<'_, f64> {
        self.draws.index_axis(Axis(1), SCALE)
    }

    /// The draws of σ, a row for each chain.
    pub fn noise_sd_draws(&self) -> ArrayView2<'_, f64> {
        self.draws.index_axis(Axis(1), NOISE_SD)
    }

    /// The largest R̂ and the least effective size among τ, σ, the intercept and the coefficients.
    pub fn diagnostics(&self) -> Diagnostics {
        self.worst
    }

    /// R̂ and the effective size of each coefficient.
    pub fn coefficient_diagnostics(&self) -> &[Diagnostics] {
        &self.diagnostics[COEFFICIENTS..]
    }

    /// What to distrust.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

fn mean(draws: ArrayView2<'_, f64>) -> f64 {
    draws.sum() / draws.len() as f64
}
