//! The bootstrap.

mod fits;
mod summary;

use ebayes_core::{Error, Requirement, Result, Warning, WarningKind};
use ebayes_numeric::Random;
use ebayes_numeric::in_parallel;

pub use summary::{Bootstrapped, Interval, Uncertainty};

const MOST_REPLICATES: usize = 10_000_000;
/// The share of replicates that may fail before the rest stop being representative.
const MOST_FAILURES: f64 = 0.1;
/// With more rows than this, the jackknife leaves them out in this many random groups.
const JACKKNIFE_GROUPS: usize = 1000;

/// Standard errors, biases and intervals for any statistic, from its values on resampled data.
///
/// A statistic gives one or more numbers. Replicates run in parallel, each on its own random stream,
/// so a seed gives the same results on any number of threads.
///
/// ```
/// use ebayes_estimators::{Bootstrap, Interval};
///
/// let hours = [3.0, 5.0, 7.0, 18.0, 43.0, 85.0, 91.0, 98.0, 100.0, 130.0, 230.0, 487.0];
/// let mean = |rows: &[f64]| Ok([rows.iter().sum::<f64>() / rows.len() as f64]);
/// let result = Bootstrap::new().seed(1).interval(Interval::Bca).nonparametric(&hours, mean)?;
/// let mean = &result.components()[0];
/// assert!((mean.se - 37.7).abs() < 2.0);
/// assert!(mean.upper - mean.estimate > 1.5 * (mean.estimate - mean.lower)); // skewed, like the data
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bootstrap {
    seed: u64,
    replicates: usize,
    interval: Interval,
    level: f64,
}

/// A statistic of the rows, given how many times each is to count.
type Statistic<'a> = &'a (dyn Fn(&[f64]) -> Result<Vec<f64>> + Sync);

impl Default for Bootstrap {
    fn default() -> Self {
        Self::new()
    }
}

impl Bootstrap {
    /// 2,000 replicates, and 95% percentile intervals.
    pub fn new() -> Self {
        Self { seed: 0, replicates: 2000, interval: Interval::default(), level: 0.95 }
    }

    /// Sets the seed of the resampling. The default is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the number of replicates, from 2 to 10⁷. About 200 are enough for a standard error.
    #[must_use]
    pub fn replicates(mut self, replicates: usize) -> Self {
        self.replicates = replicates;
        self
    }

    /// Chooses the kind of interval.
    #[must_use]
    pub fn interval(mut self, interval: Interval) -> Self {
        self.interval = interval;
        self
    }

    /// Sets the intervals' coverage.
    #[must_use]
    pub fn level(mut self, level: f64) -> Self {
        self.level = level;
        self
    }

    /// Resamples `rows` with replacement. The statistic must not depend on their order.
    ///
    /// # Errors
    /// If a setting is invalid, there are fewer than two rows, or the statistic fails or is not finite
    /// on the data or on more than a tenth of the replicates. Fewer failures give a warning.
    pub fn nonparametric<T: Clone + Sync, S: AsRef<[f64]>>(
        &self,
        rows: &[T],
        statistic: impl Fn(&[T]) -> Result<S> + Sync,
    ) -> Result<Bootstrapped> {
        self.resample(&vec![1.0; rows.len()], &|counts| Ok(statistic(&repeated(rows, counts))?.as_ref().to_vec()))
    }

    /// Draws new data from a model fitted to `rows`, with `simulate`.
    ///
    /// ```
    /// // The mean of four Poisson counts has standard error √(9/4).
    /// let mean = |rows: &[f64]| Ok([rows.iter().sum::<f64>() / 4.0]);
    /// let simulate = |random: &mut ebayes_numeric::Random| (0..4).map(|_| random.poisson(9.0)).collect();
    /// let result = ebayes_estimators::Bootstrap::new().seed(1).parametric(&[7.0, 12.0, 9.0, 8.0], simulate, mean)?;
    /// assert!((result.components()[0].se - 1.5).abs() < 0.1);
    /// # Ok::<(), ebayes_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`nonparametric`](Self::nonparametric), except that one row is enough unless intervals are BCa.
    pub fn parametric<T: Clone + Sync, S: AsRef<[f64]>>(
        &self,
        rows: &[T],
        simulate: impl Fn(&mut Random) -> Vec<T> + Sync,
        statistic: impl Fn(&[T]) -> Result<S> + Sync,
    ) -> Result<Bootstrapped> {
        let of = |rows: &[T]| Ok(statistic(rows)?.as_ref().to_vec());
        self.run(&vec![1.0; rows.len()], &|counts| of(&repeated(rows, counts)), &|random| of(&simulate(random)))
    }

    /// Resamples the units, of which each row holds a whole number.
    fn resample(&self, units: &[f64], statistic: Statistic<'_>) -> Result<Bootstrapped> {
        let total: f64 = units.iter().sum();
        if total < 2.0 {
            return Err(Error::too_few_rows("the bootstrap", 2, total as usize));
        }
        let one_each = units.iter().all(|&count| count == 1.0);
        self.run(units, statistic, &|random| {
            let mut counts = vec![0.0; units.len()];
            if one_each {
                units.iter().for_each(|_| counts[random.index(units.len())] += 1.0);
            } else {
                let (mut to_draw, mut remaining) = (total, total);
                for (count, &held) in counts.iter_mut().zip(units).filter(|row| *row.1 > 0.0) {
                    *count = random.binomial(to_draw as u64, (held / remaining).min(1.0));
                    (to_draw, remaining) = (to_draw - *count, remaining - held);
                }
            }
            statistic(&counts)
        })
    }

    fn run(
        &self,
        units: &[f64],
        statistic: Statistic<'_>,
        replicate: &(dyn Fn(&mut Random) -> Result<Vec<f64>> + Sync),
    ) -> Result<Bootstrapped> {
        Requirement::OpenProbability.check("level", self.level)?;
        if !(2..=MOST_REPLICATES).contains(&self.replicates) {
            return Err(Error::invalid(
                "replicates",
                self.replicates as f64,
                format!("between 2 and {MOST_REPLICATES}"),
            ));
        }
        let estimates = Requirement::Finite.collect("statistic", statistic(units)?)?;
        let checked = |values: Result<Vec<f64>>| {
            let values = Requirement::Finite.collect("statistic", values?)?;
            Error::check_length("statistic", estimates.len(), values.len()).map(|()| values)
        };
        let of_stream = |stream: usize| checked(replicate(&mut Random::new(self.seed, 1 + stream as u64)));
        let outcomes: Vec<_> = in_parallel(self.replicates, of_stream).collect();

        let replicates: Vec<&Vec<f64>> = outcomes.iter().flatten().collect();
        let mut warnings = Vec::new();
        if let Some(Err(error)) = outcomes.iter().find(|outcome| outcome.is_err()) {
            let failures = self.replicates - replicates.len();
            let message = format!("{failures} of {} replicates failed, the first because {error}", self.replicates);
            if failures as f64 > MOST_FAILURES * self.replicates as f64 {
                return Err(Error::unsuitable(message));
            }
            warnings.push(Warning::new(WarningKind::RowsLeftOut, message));
        }
        let jackknife = if self.interval == Interval::Bca {
            self.jackknife(units, &|counts| checked(statistic(counts)))?
        } else {
            Vec::new()
        };
        Ok(Bootstrapped::new(&estimates, &replicates, &jackknife, (self.interval, self.level), warnings))
    }

    /// The statistic with each unit, or group of units, left out, and how many such omissions it stands for.
    fn jackknife(&self, units: &[f64], statistic: Statistic<'_>) -> Result<Vec<(Vec<f64>, f64)>> {
        let mut rows: Vec<usize> = (0..units.len()).filter(|&row| units[row] > 0.0).collect();
        if rows.len() < 2 {
            return Err(Error::too_few_rows("a BCa interval", 2, rows.len()));
        }
        // Rows share a group only if they hold equally many units.
        Random::new(self.seed, 0).shuffle(&mut rows);
        rows.sort_by(|&a, &b| units[a].total_cmp(&units[b]));
        let size = rows.len().div_ceil(JACKKNIFE_GROUPS);
        let groups: Vec<&[usize]> =
            rows.chunk_by(|&a, &b| units[a] == units[b]).flat_map(|run| run.chunks(size)).collect();
        let without = |group: &&[usize]| {
            let mut counts = units.to_vec();
            group.iter().for_each(|&row| counts[row] -= 1.0);
            Ok((statistic(&counts)?, units[group[0]]))
        };
        in_parallel(groups.len(), |index| without(&groups[index])).collect()
    }
}

pub(crate) fn repeated<T: Clone>(rows: &[T], counts: &[f64]) -> Vec<T> {
    rows.iter().zip(counts).flat_map(|(row, &count)| std::iter::repeat_n(row, count as usize)).cloned().collect()
}
