#![doc = include_str!("../README.md")]

mod hidden_markov;
mod series;
mod state_space;

pub use hidden_markov::{BaumWelch, Emissions, HiddenMarkov, StatePath};
pub use ndarray;
pub use series::Series;
pub use state_space::{FittedStateSpace, Forecast, LocalLevel, LocalTrend, Moments, StateSpace, StateSpaceSearch};
