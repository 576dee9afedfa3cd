//! Hidden Markov models.

mod baum_welch;
mod climb;
mod emissions;
mod leap;
mod passes;
mod row;
mod starts;

use std::borrow::Borrow;

use ebayes_core::{Error, Requirement, Result};
use ebayes_numeric::Random;
use ndarray::{Array2, ArrayView2};

use crate::Series;
use crate::series::room_for;
pub use baum_welch::BaumWelch;
pub use emissions::Emissions;
use passes::{Posterior, normalise};

/// A Markov chain of hidden states, each step of which emits one observation:
///
/// P(s₀ = i) = πᵢ, P(sₜ₊₁ = j | sₜ = i) = Aᵢⱼ, and yₜ | sₜ = i follows the i-th of the [`Emissions`].
///
/// States count from 0. Any probability may be zero, and nothing underflows at any length.
///
/// ```
/// use ebayes_sequence::{Emissions, HiddenMarkov, Series, ndarray::array};
///
/// let emissions = Emissions::normal([0.0, 3.0], [1.0, 1.0])?;
/// let model = HiddenMarkov::new([0.5, 0.5], array![[0.9, 0.1], [0.1, 0.9]].view(), emissions)?;
/// let series = Series::new([0.2, 1.8, -0.4, 3.1, f64::NAN, 2.7])?;
/// assert_eq!(model.viterbi(&series)?.states(), [0, 0, 0, 1, 1, 1]);
/// assert!(model.smooth(&series)?[[4, 1]] > 0.9);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct HiddenMarkov {
    initial: Vec<f64>,
    transition: Array2<f64>,
    emissions: Emissions,
}

impl HiddenMarkov {
    /// The model with π = `initial` and A = `transition`.
    ///
    /// # Errors
    /// If the numbers of states differ, or `initial` or a row of `transition` is not a list of
    /// probabilities that add up to 1 within 10⁻⁶.
    pub fn new(
        initial: impl IntoIterator<Item: Borrow<f64>>,
        transition: ArrayView2<'_, f64>,
        emissions: Emissions,
    ) -> Result<Self> {
        let states = emissions.means.len();
        let law = |name: &'static str, mut weights: Vec<f64>| {
            Error::check_length(name, states, weights.len())?;
            let sum: f64 = weights.iter().sum();
            if (sum - 1.0).abs() > 1e-6 {
                return Err(Error::invalid(format!("the sum of {name}"), sum, "1"));
            }
            normalise(&mut weights);
            Ok(weights)
        };
        let initial = law("initial", Requirement::Probability.collect("initial", initial)?)?;
        Error::check_length("transition", states, transition.nrows())?;
        let mut rows = Vec::new();
        for (from, row) in transition.outer_iter().enumerate() {
            let row = Requirement::Probability.collect("transition", row).and_then(|row| law("transition", row));
            rows.push(row.map_err(|error| error.in_row(from))?);
        }
        Ok(Self { initial, transition: Array2::from_shape_fn((states, states), |(i, j)| rows[i][j]), emissions })
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.initial.len()
    }

    /// π, the law of the first state.
    pub fn initial(&self) -> &[f64] {
        &self.initial
    }

    /// A, whose row i is the law of the state after state i.
    pub fn transition(&self) -> ArrayView2<'_, f64> {
        self.transition.view()
    }

    /// The law of an observation in each state.
    pub fn emissions(&self) -> &Emissions {
        &self.emissions
    }

    /// ln p(series), with all constants.
    ///
    /// # Errors
    /// If the series has several values a step, or one that the model cannot emit there.
    pub fn log_likelihood(&self, series: &Series) -> Result<f64> {
        passes::run(self, self.admit(series)?, None)
    }

    /// The probability of each state given the whole series, indexed by step and state, by the
    /// forward-backward algorithm.
    ///
    /// # Errors
    /// As [`log_likelihood`](Self::log_likelihood).
    pub fn smooth(&self, series: &Series) -> Result<Array2<f64>> {
        let mut posterior = Posterior::default();
        passes::run(self, self.admit(series)?, Some(&mut posterior))?;
        posterior.probabilities.chunks_exact_mut(self.states()).for_each(normalise);
        let shape = (series.len(), self.states());
        Ok(Array2::from_shape_vec(shape, posterior.probabilities).expect("each step has one row"))
    }

    /// The most probable path of states, by Viterbi's algorithm. Of equally probable paths, it is the
    /// one with the higher state where they last differ.
    ///
    /// # Errors
    /// As [`log_likelihood`](Self::log_likelihood).
    pub fn viterbi(&self, series: &Series) -> Result<StatePath> {
        let (states, ln_density) = passes::viterbi(self, self.admit(series)?)?;
        Ok(StatePath { states, ln_density })
    }

    /// A path of states and its observations.
    ///
    /// # Errors
    /// If the family cannot draw from one of the states.
    pub fn simulate(&self, steps: usize, seed: u64) -> Result<(Vec<usize>, Series)> {
        let (mut path, mut visits) = (room_for::<usize>(&[steps])?, vec![0; self.states()]);
        let mut random = Random::new(seed, 0);
        for _ in 0..steps {
            let state = match path.last() {
                Some(&from) => choose(self.transition.row(from).iter().copied(), &mut random),
                None => choose(self.initial.iter().copied(), &mut random),
            };
            visits[state] += 1;
            path.push(state);
        }
        let draws = visits.iter().enumerate().map(|(state, &count)| self.emissions.sample(state, count, &mut random));
        let mut draws = draws.collect::<Result<Vec<_>>>()?;
        let series = Series::new(path.iter().filter_map(|&state| draws[state].pop()))?;
        Ok((path, series))
    }

    fn admit<'a>(&self, series: &'a Series) -> Result<&'a [f64]> {
        let values = series.of_width(1)?;
        self.emissions.law.check(values)?;
        Ok(values)
    }

    fn ordered_by_mean(self) -> Self {
        let Emissions { law, means, variances } = self.emissions;
        let mut order: Vec<usize> = (0..means.len()).collect();
        order.sort_by(|&i, &j| means[i].total_cmp(&means[j]));
        let ordered = |values: &[f64]| order.iter().map(|&i| values[i]).collect();
        Self {
            initial: ordered(&self.initial),
            transition: Array2::from_shape_fn(self.transition.dim(), |(i, j)| self.transition[[order[i], order[j]]]),
            emissions: Emissions { law, means: ordered(&means), variances: ordered(&variances) },
        }
    }
}

/// An index with these probabilities. Rounding never selects one whose probability is zero.
fn choose(probabilities: impl Iterator<Item = f64>, random: &mut Random) -> usize {
    let (mut left, mut chosen) = (random.uniform(), 0);
    for (index, probability) in probabilities.enumerate() {
        if left > 0.0 && probability > 0.0 {
            (left, chosen) = (left - probability, index);
        }
    }
    chosen
}

/// The most probable states of a series.
#[derive(Clone, Debug, PartialEq)]
pub struct StatePath {
    states: Vec<usize>,
    ln_density: f64,
}

impl StatePath {
    /// The state at each step.
    pub fn states(&self) -> &[usize] {
        &self.states
    }

    /// ln p(states, series).
    pub fn ln_density(&self) -> f64 {
        self.ln_density
    }
}
