use std::sync::Arc;

use ebayes_core::{Error, Fit, Requirement, Result, Warning, WarningKind};
use ebayes_expfam::ExponentialFamily;
use rayon::prelude::*;

use super::HiddenMarkov;
use super::climb::{Estimate, Problem};
use super::emissions::Law;
use super::starts::{Sample, excerpt};
use crate::Series;

const MOST_STATES: usize = 500;
const MOST_RESTARTS: usize = 100_000;
/// Every start climbs for about this many steps of the series, and at least this many iterations.
const TRIAL_STEPS: usize = 100_000;
const LEAST_TRIAL: usize = 25;
/// After the trial, the best of every so many starts climbs to the top.
const STARTS_PER_FINALIST: usize = 6;

/// Maximum likelihood for a [`HiddenMarkov`] model, by expectation-maximisation from several starts.
///
/// A climb that takes more than 20 iterations is sped up by extrapolation. The initial law is a free
/// parameter.
///
/// A normal state can make the likelihood infinite by shrinking
/// onto one value, so its variance has a floor, and a start that reaches the floor is used only if
/// all do. The fit then carries a [`WarningKind::Collapsed`].
///
/// ```
/// use ebayes_expfam::families::Poisson;
/// use ebayes_sequence::{BaumWelch, Series};
///
/// let counts = Series::new([1.0, 0.0, 2.0, 1.0, 19.0, 22.0, 20.0, 19.0, 0.0, 2.0])?;
/// let fit = BaumWelch::family(Poisson, 2).seed(7).fit(&counts)?;
/// assert!((fit.prior().emissions().means()[1] - 20.0).abs() < 1e-3);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BaumWelch {
    origin: Origin,
    restarts: Option<usize>,
    seed: u64,
    iterations: usize,
    tolerance: f64,
    least_variance: Option<f64>,
}

#[derive(Clone, Debug)]
enum Origin {
    Restarts(Law, usize),
    Given(HiddenMarkov),
}

impl BaumWelch {
    /// Normal emissions, with a mean and a variance for each state. The fitted states are ordered by mean.
    pub fn normal(states: usize) -> Self {
        Self::new(Origin::Restarts(Law::Normal, states))
    }

    /// Emissions from an exponential family, with a mean for each state. The fitted states are ordered by mean.
    pub fn family(family: impl ExponentialFamily, states: usize) -> Self {
        Self::new(Origin::Restarts(Law::Family(Arc::new(family)), states))
    }

    /// One climb from this model. Its states keep their order and its zeros stay, so it can impose a
    /// structure such as left to right.
    pub fn starting_at(model: HiddenMarkov) -> Self {
        Self::new(Origin::Given(model))
    }

    fn new(origin: Origin) -> Self {
        Self { origin, restarts: None, seed: 0, iterations: 5000, tolerance: 1e-10, least_variance: None }
    }

    /// The number of starts. By default it falls from 100 for a short series, which has more local
    /// maxima, to 24 for a long one.
    #[must_use]
    pub fn restarts(self, restarts: usize) -> Self {
        Self { restarts: Some(restarts), ..self }
    }

    /// The seed of the starts, 0 by default.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The most iterations of one climb, 5000 by default.
    #[must_use]
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// A climb stops when an iteration gains less log-likelihood than this, 10⁻¹⁰ by default. At 0 it
    /// uses all its iterations.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The floor of a normal state's variance. By default it is the variance of rounding to the spacing
    /// of the values, and at most 10⁻⁶ of the variance of the values.
    #[must_use]
    pub fn least_variance(self, least_variance: f64) -> Self {
        Self { least_variance: Some(least_variance), ..self }
    }

    /// Learns the model from one series.
    ///
    /// # Errors
    /// If a setting is invalid, a value cannot be emitted, the series has several values a step or
    /// fewer observations than the emissions have parameters, a value is beyond ±10¹⁰⁰, or normal
    /// values are all equal or span less than 10⁻¹⁰⁰.
    pub fn fit(&self, series: &Series) -> Result<Fit<HiddenMarkov>> {
        self.fit_many(std::slice::from_ref(series))
    }

    /// Learns one model from independent series, each of which starts afresh from the initial law.
    ///
    /// # Errors
    /// As [`fit`](Self::fit). Rows in an error count within their own series.
    pub fn fit_many(&self, series: &[Series]) -> Result<Fit<HiddenMarkov>> {
        let problem = self.problem(series)?;
        let best = match &self.origin {
            Origin::Given(model) => problem.climb(model.clone(), self.iterations)?,
            Origin::Restarts(law, states) => {
                let best = self.search(&problem, law, *states)?;
                let mut ordered = problem.climb(best.model.ordered_by_mean(), 0)?;
                ordered.converged = best.converged;
                ordered
            }
        };
        let best = problem.settle(best);

        let collapsed = problem.collapsed(&best).into_iter().map(|state| {
            let mean = best.model.emissions.means[state];
            let message = format!(
                "the state with mean {mean} rests on one value or very few, so its variance and the \
                 log-likelihood mean little; try fewer states"
            );
            Warning::new(WarningKind::Collapsed, message)
        });
        let mut warnings: Vec<_> = collapsed.collect();
        let on_boundary = !warnings.is_empty() || best.model.transition.iter().any(|&p| p == 0.0);
        if !best.converged {
            let message = format!("the likelihood was still rising after {} iterations", self.iterations);
            warnings.push(Warning::new(WarningKind::NotConverged, message));
        }
        Ok(Fit::new(best.model, best.log_likelihood).with_boundary(on_boundary).with_warnings(warnings))
    }

    fn problem<'a>(&self, series: &'a [Series]) -> Result<Problem<'a>> {
        let (law, states) = match &self.origin {
            Origin::Restarts(law, states) => (law, *states),
            Origin::Given(model) => (&model.emissions.law, model.states()),
        };
        for (name, count, most) in
            [("states", states, MOST_STATES), ("restarts", self.restarts.unwrap_or(1), MOST_RESTARTS)]
        {
            if !(1..=most).contains(&count) {
                return Err(Error::invalid(name, count as f64, format!("from 1 to {most}")));
            }
        }
        let tolerance = Requirement::NonNegative.check("tolerance", self.tolerance)?;
        let sequences = series.iter().map(|series| series.of_width(1)).collect::<Result<Vec<_>>>()?;
        sequences.iter().try_for_each(|values| law.check(values))?;
        if let Some(&value) = sequences.iter().copied().flatten().find(|value| value.abs() > 1e100) {
            return Err(Error::invalid("a value", value, "at most 1e100 in size"));
        }
        let normal = matches!(law, Law::Normal);
        let (needed, observed) = (states * (1 + usize::from(normal)), series.iter().map(Series::observed).sum());
        if observed < needed {
            return Err(Error::too_few_rows(format!("a {states}-state hidden Markov model"), needed, observed));
        }
        let default = if normal { Sample::new(&sequences).least_variance()? } else { f64::MIN_POSITIVE };
        let least_variance = Requirement::Positive.check("least_variance", self.least_variance.unwrap_or(default))?;
        Ok(Problem { sequences, least_variance, tolerance })
    }

    /// A short trial of every start, then full climbs of the leaders. On a long series both run on an
    /// excerpt, and only the winner climbs on the whole.
    fn search(&self, whole: &Problem<'_>, law: &Law, states: usize) -> Result<Estimate> {
        let part = excerpt(&whole.sequences, states).map(|sequences| Problem {
            sequences,
            tolerance: whole.tolerance.max(1e-5),
            ..*whole
        });
        let problem = part.as_ref().unwrap_or(whole);
        let sample = Sample::new(&problem.sequences);
        let steps: usize = problem.sequences.iter().map(|values| values.len()).sum();
        let restarts = self.restarts.unwrap_or((TRIAL_STEPS / steps).clamp(24, 100));
        let trial = (TRIAL_STEPS / steps).max(LEAST_TRIAL).min(self.iterations);
        let attempt =
            |index| problem.climb(sample.start(law, states, whole.least_variance, (self.seed, index))?, trial);
        let mut waiting = ranked(problem, (0..restarts).into_par_iter().map(attempt).collect())?;

        // A leader may yet collapse, and then the next in line get their turn.
        let mut finished = Vec::new();
        let sound = |estimate: &Estimate| problem.collapsed(estimate).is_empty();
        while finished.is_empty() || (!finished.iter().any(sound) && waiting.first().is_some_and(sound)) {
            let leaders: Vec<_> = waiting.drain(..restarts.div_ceil(STARTS_PER_FINALIST).min(waiting.len())).collect();
            let finish = |leader: Estimate| {
                if leader.converged { Ok(leader) } else { problem.climb(leader.model, self.iterations - trial) }
            };
            finished.extend(ranked(problem, leaders.into_par_iter().map(finish).collect())?);
        }
        if part.is_none() {
            return Ok(ranked(whole, finished.into_iter().map(Ok).collect())?.swap_remove(0));
        }
        let on_whole = |estimate: Estimate| whole.climb(loosened(estimate.model), 3.min(self.iterations));
        let winner = ranked(whole, finished.into_par_iter().map(on_whole).collect())?.swap_remove(0);
        whole.climb(winner.model, self.iterations)
    }
}

/// The best first, and collapsed ones last.
fn ranked(problem: &Problem<'_>, outcomes: Vec<Result<Estimate>>) -> Result<Vec<Estimate>> {
    let mut estimates = outcomes.into_iter().collect::<Result<Vec<_>>>()?;
    let collapsed = |estimate: &Estimate| !problem.collapsed(estimate).is_empty();
    estimates.sort_by(|a, b| collapsed(a).cmp(&collapsed(b)).then(b.log_likelihood.total_cmp(&a.log_likelihood)));
    Ok(estimates)
}

/// Makes room for the moves that an excerpt happened to lack.
fn loosened(mut model: HiddenMarkov) -> HiddenMarkov {
    const SHARE: f64 = 1e-4;
    let even = 1.0 / model.states() as f64;
    model.initial.fill(even);
    model.transition.mapv_inplace(|p| p + SHARE * (even - p));
    model
}
