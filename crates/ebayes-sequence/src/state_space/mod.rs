//! Linear Gaussian state-space models.

mod affine;
mod filter;
mod local;
mod matrices;
mod moments;
mod profile;
mod search;
mod smoother;

use std::borrow::Borrow;

use ebayes_core::{Error, Requirement, Result};
use ebayes_numeric::Random;
use ndarray::{Array2, Array3, ArrayView2};

use crate::Series;
use crate::series::room_for;
use affine::Affine;
use filter::Filter;
pub use local::{LocalLevel, LocalTrend};
pub use moments::{Forecast, Moments};
pub use search::{FittedStateSpace, StateSpaceSearch};
use smoother::Trace;

/// A linear Gaussian state-space model of any dimension:
///
/// xₜ₊₁ = T xₜ + wₜ with wₜ ~ N(0, Q), and yₜ = Z xₜ + eₜ with eₜ ~ N(0, H).
///
/// Q and H may be singular. The first state is diffuse unless a start is set. Covariances are carried
/// as square roots, so they stay positive semi-definite at any length.
///
/// ```
/// use ebayes_sequence::{Series, StateSpace, ndarray::array};
///
/// // An autoregression seen through noise.
/// let (one, transition) = (array![[1.0]], array![[0.6]]);
/// let model = StateSpace::new(transition.view(), one.view(), one.view(), one.view())?.with_stationary_start()?;
/// let smoothed = model.smooth(&Series::new([2.0, f64::NAN, 1.0])?)?;
/// assert!(smoothed.sds()[[1, 0]] > smoothed.sds()[[0, 0]]);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct StateSpace {
    transition: Affine,
    state_noise: Affine,
    design: Affine,
    observation_noise: Affine,
    observation_noise_is_definite: bool,
    /// The first state, over one flat source for each diffuse component and then normal ones.
    start: Affine,
}

impl StateSpace {
    /// The model with T = `transition`, Q = `state_covariance`, Z = `design` and
    /// H = `observation_covariance`, and a diffuse start.
    ///
    /// # Errors
    /// If `design` is empty, the shapes disagree, an entry is not finite, or a covariance is not
    /// symmetric and positive semi-definite.
    pub fn new(
        transition: ArrayView2<'_, f64>,
        state_covariance: ArrayView2<'_, f64>,
        design: ArrayView2<'_, f64>,
        observation_covariance: ArrayView2<'_, f64>,
    ) -> Result<Self> {
        let (width, states) = (design.nrows(), transition.nrows());
        if design.is_empty() {
            return Err(Error::unsuitable("design needs at least one row and one column"));
        }
        let transition = matrices::linear("transition", transition, (states, states))?;
        let (observation_noise, rank) = matrices::root("observation_covariance", observation_covariance, width)?;
        let mut start = Affine::zeros(states, 2 * states);
        (0..states).for_each(|i| start.row_mut(i)[i] = 1.0);
        Ok(Self {
            transition,
            state_noise: matrices::root("state_covariance", state_covariance, states)?.0,
            design: matrices::linear("design", design, (width, states))?,
            observation_noise,
            observation_noise_is_definite: rank == width,
            start,
        })
    }

    /// Gives the first state the law N(`mean`, `covariance`). An infinite variance on the diagonal
    /// makes that component diffuse, and the rest of its row and column is then ignored.
    ///
    /// # Errors
    /// If the shapes disagree with the model's, another entry is not finite, or the rest of the
    /// covariance is not symmetric and positive semi-definite.
    pub fn with_start(
        mut self,
        mean: impl IntoIterator<Item: Borrow<f64>>,
        covariance: ArrayView2<'_, f64>,
    ) -> Result<Self> {
        let (mean, states) = (Requirement::Finite.collect("mean", mean)?, self.states());
        Error::check_length("mean", states, mean.len())?;
        let mut finite = covariance.to_owned();
        let diffuse: Vec<usize> = (0..finite.diag().len()).filter(|&i| finite[[i, i]] == f64::INFINITY).collect();
        for &i in &diffuse {
            finite.row_mut(i).fill(0.0);
            finite.column_mut(i).fill(0.0);
        }
        let (root, _) = matrices::root("covariance", finite.view(), states)?;
        self.start.reset(states, diffuse.len() + states);
        self.start.means = mean;
        (0..states).for_each(|i| self.start.row_mut(i)[diffuse.len()..].copy_from_slice(root.row(i)));
        diffuse.iter().enumerate().for_each(|(source, &i)| self.start.row_mut(i)[source] = 1.0);
        Ok(self)
    }

    /// Gives the first state its long-run law: N(0, P) with P = TPTᵀ + Q.
    ///
    /// # Errors
    /// If T has an eigenvalue of modulus 1 or more.
    pub fn with_stationary_start(mut self) -> Result<Self> {
        self.start = matrices::stationary(&self.transition, &self.state_noise)?;
        Ok(self)
    }

    /// The number of components of the state.
    pub fn states(&self) -> usize {
        self.transition.variables()
    }

    /// The number of values observed in a step.
    pub fn width(&self) -> usize {
        self.design.variables()
    }

    /// ln p(series), with all constants.
    ///
    /// With d diffuse components of variance κ it is the limit of ln p + (d/2) ln κ, as in Durbin and
    /// Koopman: an observation spent on the start still counts −½ ln 2π.
    ///
    /// # Errors
    /// If the series has another width, the model leaves an observation no variance, or a number overflows.
    pub fn log_likelihood(&self, series: &Series) -> Result<f64> {
        Ok(self.run(series, |_, _| ())?.log_likelihood())
    }

    /// The law of each state given the observations up to its step. A component that they do not yet
    /// determine has infinite variance.
    ///
    /// # Errors
    /// As [`log_likelihood`](Self::log_likelihood).
    pub fn filter(&self, series: &Series) -> Result<Moments> {
        let mut moments = Moments::zeros(series.len(), self.states())?;
        self.run(series, |step, filter| moments.set(step, &filter.state, filter.flat()))?;
        moments.defined()
    }

    /// The law of each state given the whole series.
    ///
    /// # Errors
    /// As [`log_likelihood`](Self::log_likelihood), and if the series does not determine a diffuse start.
    pub fn smooth(&self, series: &Series) -> Result<Moments> {
        Trace::new(self, series)?.smooth()
    }

    /// `count` independent paths of the state given the whole series, indexed by draw, step and component.
    ///
    /// # Errors
    /// As [`smooth`](Self::smooth).
    pub fn draw(&self, series: &Series, count: usize, seed: u64) -> Result<Array3<f64>> {
        Trace::new(self, series)?.draw(count, seed)
    }

    /// The laws of the states and observations of the next `steps` steps.
    ///
    /// ```
    /// use ebayes_sequence::{LocalLevel, Series};
    ///
    /// let forecast = LocalLevel::new(1.0, 3.0)?.state_space().forecast(&Series::new([7.0])?, 2)?;
    /// assert_eq!(forecast.states().means()[[1, 0]], 7.0);
    /// assert!((forecast.observations().covariances()[[1, 0, 0]] - 8.0).abs() < 1e-12);
    /// # Ok::<(), ebayes_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`smooth`](Self::smooth).
    pub fn forecast(&self, series: &Series, steps: usize) -> Result<Forecast> {
        let mut filter = self.run(series, |_, _| ())?;
        filter.require_proper()?;
        let (count, width) = (self.states(), self.width());
        let (mut states, mut observations) = (Moments::zeros(steps, count)?, Moments::zeros(steps, width)?);
        let (missing, mut observation) = (vec![f64::NAN; width], Affine::default());
        for step in 0..steps {
            filter.step(&missing)?;
            observation.reset(width, count + width);
            for i in 0..width {
                observation.add_combination(i, self.design.row(i), &filter.state);
                observation.row_mut(i)[count..].copy_from_slice(self.observation_noise.row(i));
            }
            states.set(step, &filter.state, 0);
            observations.set(step, &observation, 0);
        }
        Ok(Forecast { states: states.finite()?, observations: observations.finite()? })
    }

    /// A path of states, one row a step, and its observations. Diffuse components start at their mean,
    /// which is 0 unless set.
    ///
    /// # Errors
    /// If the path overflows.
    pub fn simulate(&self, steps: usize, seed: u64) -> Result<(Array2<f64>, Series)> {
        let (mut path, mut values) = (room_for(&[steps, self.states()])?, room_for(&[steps, self.width()])?);
        let mut random = Random::new(seed, 0);
        let mut noisy = |map: &Affine, input: &[f64], noise: &Affine| -> Vec<f64> {
            let sources: Vec<f64> = (0..noise.sources()).map(|_| random.normal()).collect();
            (0..map.variables()).map(|i| map.at(i, input) + noise.at(i, &sources)).collect()
        };
        let (mut start, sources) = (Affine::default(), self.start.sources());
        start.copy_part(&self.start, 0..self.states(), std::slice::from_ref(&(sources - self.states()..sources)));
        let mut state = noisy(&self.transition, &[], &start);
        for _ in 0..steps {
            values.extend(noisy(&self.design, &state, &self.observation_noise));
            path.extend(&state);
            state = noisy(&self.transition, &state, &self.state_noise);
        }
        if !path.iter().chain(&values).all(|value: &f64| value.is_finite()) {
            return Err(Error::numerical("the simulated path overflows"));
        }
        let rows = |values, width| Array2::from_shape_vec((steps, width), values).expect("each step added one row");
        Ok((rows(path, self.states()), Series::from_rows(rows(values, self.width()).view())?))
    }

    fn run(&self, series: &Series, mut visit: impl FnMut(usize, &Filter<'_>)) -> Result<Filter<'_>> {
        let mut filter = Filter::new(self);
        for (step, values) in series.of_width(self.width())?.chunks_exact(self.width()).enumerate() {
            filter.step(values)?;
            visit(step, &filter);
        }
        Ok(filter)
    }
}
