use ebayes_core::{Requirement, Result, Warning, WarningKind};
use ebayes_special::digamma;

use super::{Tests, pi0};

/// A step-up procedure. The test of rank i among m gets q = min over j ≥ i of c m p₍ⱼ₎/j, capped at 1.
///
/// Calling every test with q ≤ α a discovery keeps the expected share of false ones at or below α.
///
/// ```
/// use ebayes_estimators::{Fdr, Tests};
///
/// let q = Fdr::benjamini_hochberg().adjust(&Tests::from_p([0.01, 0.5, f64::NAN, 0.02, 0.9])?)?;
/// assert_eq!((q.get(0), q.get(2)), (Some(0.04), None));
/// assert_eq!(q.discoveries(0.05), [0, 3]);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fdr(Method);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Method {
    Hochberg,
    Yekutieli,
    Storey(Option<f64>),
}

impl Fdr {
    /// c = 1, for tests that are independent or positively dependent.
    pub fn benjamini_hochberg() -> Self {
        Self(Method::Hochberg)
    }

    /// c = 1 + 1/2 + … + 1/m, for any dependence.
    pub fn benjamini_yekutieli() -> Self {
        Self(Method::Yekutieli)
    }

    /// Storey's q-values: c = π0, the estimated share of nulls.
    ///
    /// π0 is the value at λ = 0.95 of a smoothing spline, with 3 degrees of freedom, through the
    /// shares #{p ≥ λ}/(m (1 − λ)). With under 200 tests, or if that value is less than half the one
    /// of [`storey_at(0.5)`](Self::storey_at), the latter is used.
    pub fn storey() -> Self {
        Self(Method::Storey(None))
    }

    /// Storey's q-values with π0 = (#{p > λ} + 1)/(m (1 − λ)), at most 1.
    pub fn storey_at(lambda: f64) -> Self {
        Self(Method::Storey(Some(lambda)))
    }

    /// The q-values of `tests`. A list that looks truncated, and has no stated total, gets a warning.
    ///
    /// # Errors
    /// If λ is not strictly between 0 and 1.
    pub fn adjust(&self, tests: &Tests) -> Result<QValues> {
        let total = tests.total() as f64;
        let mut warnings = Vec::new();
        if let Some(cause) = tests.truncation().filter(|_| tests.total() == tests.present()) {
            let message = format!("{cause}; if it is, these q-values are too small: state the total number of tests");
            warnings.push(Warning::new(WarningKind::PoorFit, message));
        }
        let (pi0, dependence) = match self.0 {
            Method::Hochberg => (1.0, 1.0),
            Method::Yekutieli => (1.0, (digamma(total + 1.0) - digamma(1.0)).max(1.0)),
            Method::Storey(lambda) => {
                let lambda = lambda.map(|lambda| Requirement::OpenProbability.check("lambda", lambda)).transpose()?;
                (pi0::estimate(tests, lambda, &mut warnings)?, 1.0)
            }
        };
        let (significance, factor) = (tests.significance(), pi0 * dependence * total);
        // Unlisted tests count as p = 1, and the last of all has q = c.
        let most = (pi0 * dependence).min(1.0);
        let values = if tests.are_z() {
            step_up(&significance, most.ln(), |ln_p, rank| ln_p + (factor / rank).ln())
        } else {
            step_up(&significance, most, |p, rank| factor / rank * p)
        };
        Ok(QValues { values, logarithmic: tests.are_z(), pi0, warnings })
    }
}

/// The running minimum of `bound(value, rank)`, from `most` at the largest value downward.
fn step_up(values: &[f64], most: f64, bound: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let (mut adjusted, mut least) = (values.to_vec(), most);
    for (index, row) in increasing_rows(values).into_iter().enumerate().rev() {
        let value = &mut adjusted[row as usize];
        least = least.min(bound(*value, (index + 1) as f64));
        *value = least;
    }
    adjusted
}

/// The rows that are not NaN, in the order of their values.
///
/// Single words sort about twice as fast as pairs, so each row replaces the last bits of its value.
/// The few runs that this leaves undecided are sorted again.
fn increasing_rows(values: &[f64]) -> Vec<u64> {
    let mask = values.len().next_power_of_two() as u64 - 1;
    let ordered = |value: f64| if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | 1 << 63 };
    let mut keys = Vec::with_capacity(values.len());
    keys.extend(
        (0..).zip(values).filter(|(_, value)| !value.is_nan()).map(|(row, &value)| ordered(value) & !mask | row),
    );
    sort(&mut keys, rayon::current_num_threads());
    for run in keys.chunk_by_mut(|a, b| a ^ b <= mask).filter(|run| run.len() > 1) {
        run.sort_unstable_by_key(|key| ordered(values[(key & mask) as usize]));
    }
    keys.iter_mut().for_each(|key| *key &= mask);
    keys
}

/// The standard sort on each of several parts, which is faster than rayon's on few threads.
fn sort(keys: &mut [u64], threads: usize) {
    if threads < 2 || keys.len() < 1 << 14 {
        return keys.sort_unstable();
    }
    let (lower, _, upper) = keys.select_nth_unstable(keys.len() / 2);
    rayon::join(|| sort(lower, threads / 2), || sort(upper, threads.div_ceil(2)));
}

/// For each test, the false discovery rate of the shortest list of discoveries that includes it.
#[derive(Clone, Debug)]
pub struct QValues {
    /// NaN for a missing test.
    values: Vec<f64>,
    logarithmic: bool,
    pi0: f64,
    warnings: Vec<Warning>,
}

impl QValues {
    pub(super) fn new(values: Vec<f64>, pi0: f64) -> Self {
        Self { values, logarithmic: false, pi0, warnings: Vec::new() }
    }

    #[inline]
    fn stored(&self, row: usize) -> Option<f64> {
        self.values.get(row).copied().filter(|value| !value.is_nan())
    }

    /// The row's q-value, unless its test is missing or there is no such row.
    #[inline]
    pub fn get(&self, row: usize) -> Option<f64> {
        self.stored(row).map(|value| if self.logarithmic { value.exp() } else { value })
    }

    /// Its logarithm. After a step-up procedure on z-values, this stays exact where q underflows.
    pub fn ln(&self, row: usize) -> Option<f64> {
        self.stored(row).map(|value| if self.logarithmic { value } else { value.ln() })
    }

    /// [`get`](Self::get) of every row.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<f64>> {
        (0..self.values.len()).map(|row| self.get(row))
    }

    /// The rows whose q-value is at most `rate`.
    pub fn discoveries(&self, rate: f64) -> Vec<usize> {
        (0..self.values.len()).filter(|&row| self.get(row).is_some_and(|q| q <= rate)).collect()
    }

    /// The share of nulls that was estimated, or 1 for a method that does not estimate it.
    pub fn pi0(&self) -> f64 {
        self.pi0
    }

    /// What to distrust.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}
