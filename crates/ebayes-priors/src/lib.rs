//! Priors, their posteriors, and fitting them.

mod table;

pub use table::{Column, Request, Table, draws, shrink, tail_rates};
