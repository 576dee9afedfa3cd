use std::f64::consts::TAU;

use ebayes_core::{Error, Result, Support, Warning, WarningKind};
use ebayes_density::{DensityEstimate, Lindsey, Marginal, Sample, Smoother};
use ebayes_priors::tail_rates;
use ebayes_special::{normal_cdf, slice};
use rayon::prelude::*;

use super::null::{self, no_bulk};
use super::{Null, NullFit, QValues, Tests};

const LEAST_ROWS: usize = 100;
const AMPLE_ROWS: f64 = 500.0;
/// The null is refused if there are only enough z-values near its mean for this share to be null.
const LEAST_PI0: f64 = 0.2;
/// The points of the bulk at which the rate is compared with 1.
const CHECKS: u32 = 512;
const BLOCK: usize = 1 << 12;

/// Efron's two-groups model: z is null with probability π0, and then has density f0.
///
/// The local false discovery rate of z is π0 f0(z)/f(z), where the density f of all the z-values is
/// estimated by Lindsey's method.
///
/// ```
/// use ebayes_estimators::{LocalFdr, Null, Tests};
/// use ebayes_special::normal_quantile;
///
/// // 2,000 nulls that are wider than theory says, and 100 effects.
/// let spread = |count: u32| (0..count).map(move |i| normal_quantile((f64::from(i) + 0.5) / f64::from(count)));
/// let tests = Tests::from_z(spread(2000).map(|z| 1.2 * z).chain(spread(100).map(|z| 5.0 + z)))?;
/// let fit = LocalFdr::new().null(Null::MaximumLikelihood).fit(&tests)?;
/// assert!((fit.null().sd - 1.2).abs() < 0.01 && (fit.null().pi0 - 0.952).abs() < 0.01);
/// assert!(fit.lfdr(2.0) > 0.9 && fit.lfdr(5.0) < 0.01);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalFdr {
    null: Null,
    lindsey: Lindsey,
}

impl Default for LocalFdr {
    fn default() -> Self {
        Self { null: Null::default(), lindsey: Lindsey::spline().df_from(7) }
    }
}

impl LocalFdr {
    /// The theoretical null, and a spline with 7 degrees of freedom, or more if the data ask for them.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the null.
    #[must_use]
    pub fn null(mut self, null: Null) -> Self {
        self.null = null;
        self
    }

    /// Sets how f is estimated.
    #[must_use]
    pub fn lindsey(mut self, lindsey: Lindsey) -> Self {
        self.lindsey = lindsey;
        self
    }

    /// Fits the model. P-values are taken as two-sided, and give a symmetric one.
    ///
    /// # Errors
    /// If there are fewer than 100 tests, the list is truncated, or the z-values have no null bulk.
    pub fn fit(&self, tests: &Tests) -> Result<TwoGroups> {
        if tests.present() < LEAST_ROWS {
            return Err(Error::too_few_rows("the local false discovery rate", LEAST_ROWS, tests.present()));
        }
        if tests.total() > tests.present() {
            return Err(Error::unsuitable("the local false discovery rate needs all the tests, not a truncated list"));
        }
        // Nulls far from 0 leave no large p-values either, but an empirical null can find them.
        if let Some(cause) = tests.truncation().filter(|_| self.null == Null::Theoretical || !tests.are_z()) {
            return Err(no_bulk(&cause));
        }
        let sample = tests.sample()?;
        let density = self.lindsey.fit(&sample)?;
        let explain = |error: Error| tests.truncation().map_or(error, |cause| no_bulk(&cause));
        let null = null::fit(self.null, &sample, &density).map_err(explain)?;
        let doubts = check(&null, self.null, &sample, &density).map_err(explain)?;
        let doubts =
            doubts.into_iter().chain(tests.truncation()).map(|doubt| Warning::new(WarningKind::PoorFit, doubt));
        let warnings = density.warnings().iter().cloned().chain(doubts).collect();

        // An empirical null keeps the height that fits the bulk, even if that makes its mass exceed 1.
        let pi0 = null.pi0.min(1.0);
        let ln_peak = (if self.null == Null::Theoretical { pi0 } else { null.pi0 } / (null.sd * TAU.sqrt())).ln();
        let (null, certain) = (NullFit { pi0, ..null }, Support::new(f64::INFINITY, f64::NEG_INFINITY));
        let mut model = TwoGroups { sample, density, null, ln_peak, certain, warnings };

        let bulk = model.density.bulk();
        let grid = (0..=CHECKS).map(|i| bulk.lower + (bulk.upper - bulk.lower) * f64::from(i) / f64::from(CHECKS));
        let capped = grid.filter(|&z| model.ln_lfdr(z) == 0.0);
        model.certain = capped.fold(certain, |span, z| Support::new(span.lower.min(z), z));
        Ok(model)
    }
}

/// Compares the null with the number of z-values that lie near its mean.
fn check(null: &NullFit, kind: Null, sample: &Sample, density: &DensityEstimate) -> Result<Vec<String>> {
    let (values, size) = (sample.values(), sample.total());
    let room_within = |reach: f64| {
        let [start, end] = [-reach, reach].map(|u| values.partition_point(|&z| z < null.mean + u * null.sd));
        sample.weights()[start..end].iter().sum::<f64>() / size / (1.0 - 2.0 * normal_cdf(-reach))
    };
    let law = format!("N({:.3}, {:.3}²)", null.mean, null.sd);
    let room = room_within(0.2);
    if room < LEAST_PI0 || null.pi0.is_nan() {
        return Err(no_bulk(&format!(
            "too few lie near the mean of {law} for more than {:.0}% to be null",
            100.0 * room
        )));
    }
    let mut doubts = Vec::new();
    if size < AMPLE_ROWS {
        doubts.push(format!("with only {size} tests, local rates are rough and tend to be too small"));
    }
    if room.min(null.pi0) < 0.5 {
        doubts.push(format!("under half of the z-values can come from the null {law}, but the model needs most to"));
    }
    if kind != Null::Theoretical {
        if null.pi0 > 1.1 {
            doubts.push(format!("the empirical null {law} is wider than the z-values, so rates are too large"));
        }
        if null.mean.abs() > 1.0 || !(0.5..=2.0).contains(&null.sd) {
            doubts.push(format!("the empirical null {law} is far from N(0, 1), and may describe effects, not nulls"));
        }
    } else if let Ok(middle) = null::fit(Null::MaximumLikelihood, sample, density) {
        let differs = |miss: f64, se: f64| miss.abs() > (4.0 * se).max(0.15);
        if differs(middle.mean, middle.mean_se) || differs(middle.sd - 1.0, middle.sd_se) {
            doubts.push(format!(
                "the middle of the z-values looks like N({:.3}, {:.3}²), not N(0, 1); consider an empirical null",
                middle.mean, middle.sd
            ));
        }
    }
    Ok(doubts)
}

/// A fitted [two-groups model](LocalFdr).
#[derive(Clone, Debug)]
pub struct TwoGroups {
    sample: Sample,
    density: DensityEstimate,
    null: NullFit,
    ln_peak: f64,
    /// The rate is 1 between the outermost places where it reaches 1: dips between them are noise.
    certain: Support,
    warnings: Vec<Warning>,
}

/// How well the study can single out its non-null tests.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Power {
    /// The mean lfdr of a non-null test. Above about 0.4, most effects cannot be told from nulls.
    pub expected_lfdr: f64,
    /// The share of non-null tests whose lfdr is at most the threshold.
    pub found: f64,
}

impl TwoGroups {
    /// The null component.
    pub fn null(&self) -> &NullFit {
        &self.null
    }

    /// The density f of all the z-values.
    pub fn density(&self) -> &DensityEstimate {
        &self.density
    }

    /// The z-values that were fitted. From 200,000 tests on, those within about 10⁻⁴ are pooled.
    pub fn sample(&self) -> &Sample {
        &self.sample
    }

    /// ln π0 f0(z). An empirical null's π0 is not capped here.
    #[inline]
    pub fn ln_null_density(&self, z: f64) -> f64 {
        self.ln_peak - 0.5 * ((z - self.null.mean) / self.null.sd).powi(2)
    }

    /// ln [`lfdr`](Self::lfdr), which does not underflow.
    #[inline]
    pub fn ln_lfdr(&self, z: f64) -> f64 {
        if self.certain.contains(z) {
            return 0.0;
        }
        let ln_null = self.ln_null_density(z);
        if !ln_null.is_finite() {
            return ln_null;
        }
        (ln_null - self.density.ln_density(z).value).min(0.0)
    }

    /// The probability that a test with this z is null.
    pub fn lfdr(&self, z: f64) -> f64 {
        self.ln_lfdr(z).exp()
    }

    fn lfdr_of_all(&self, z: &[f64]) -> Vec<f64> {
        let mut rates = vec![0.0; z.len()];
        rates.par_chunks_mut(BLOCK).zip(z.par_chunks(BLOCK)).for_each(|(rates, z)| {
            rates.iter_mut().zip(z).for_each(|(rate, &z)| *rate = self.ln_lfdr(z));
            slice::exp(rates);
        });
        rates
    }

    /// The [`lfdr`](Self::lfdr) of each row, NaN where the test is missing.
    pub fn lfdrs(&self, tests: &Tests) -> Vec<f64> {
        let z = tests.z();
        let mut rates = self.lfdr_of_all(&z);
        if !tests.are_z() {
            rates.par_iter_mut().zip(&*z).for_each(|(rate, z)| *rate = rate.midpoint(self.lfdr(-z)));
        }
        rates
    }

    /// For each row, the mean lfdr of the tests whose lfdr is at most its own.
    pub fn qvalues(&self, tests: &Tests) -> QValues {
        let rates = tail_rates(self.lfdrs(tests), None).expect("local rates are capped at 1, and have no weights");
        QValues::new(rates, self.null.pi0)
    }

    /// The tail-area Fdr: the mean lfdr of the fitted tests at or beyond `z`, on its side of the null's
    /// mean. `None` if there are none. It takes time in proportion to their number.
    pub fn tail_fdr(&self, z: f64) -> Option<f64> {
        let values = self.sample.values();
        let tail = if z < self.null.mean {
            0..values.partition_point(|&value| value <= z)
        } else {
            values.partition_point(|&value| value < z || z.is_nan())..values.len()
        };
        let (rates, weights) = (self.lfdr_of_all(&values[tail.clone()]), &self.sample.weights()[tail]);
        (!rates.is_empty()).then(|| ebayes_numeric::dot(&rates, weights) / weights.iter().sum::<f64>())
    }

    /// Power diagnostics, in which each fitted test counts as 1 − lfdr of a non-null one. `threshold` is
    /// the lfdr that makes a discovery, usually 0.2. `None` if every test looks null.
    pub fn power(&self, threshold: f64) -> Option<Power> {
        let [mut non_null, mut rates, mut found] = [0.0; 3];
        for (rate, weight) in self.lfdr_of_all(self.sample.values()).into_iter().zip(self.sample.weights()) {
            let share = weight * (1.0 - rate);
            non_null += share;
            rates += share * rate;
            found += if rate <= threshold { share } else { 0.0 };
        }
        (non_null > 0.0).then(|| Power { expected_lfdr: rates / non_null, found: found / non_null })
    }

    /// `tests` with z measured from the null's mean in its standard deviations, so that a
    /// [step-up procedure](super::Fdr) judges them by the fitted null.
    pub fn standardize(&self, tests: &Tests) -> Tests {
        tests.standardized(self.null.mean, self.null.sd)
    }

    /// What to distrust.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}
