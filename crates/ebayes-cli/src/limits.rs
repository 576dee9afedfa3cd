//! Sizes beyond which the command refuses at once. All are well above real use.

use crate::{Failure, Result};

/// Bytes in one row of a text file.
pub const LINE_BYTES: usize = 16 << 20;
/// Bytes in a saved prior.
pub const TEXT_BYTES: usize = 1 << 30;
/// Columns in a table.
pub const COLUMNS: usize = 500_000;
/// Groups that each get a prior of their own.
pub const GROUPS: usize = 100_000;
/// Steps of a forecast.
pub const FORECAST_STEPS: usize = 10_000_000;
/// Hidden states.
pub const STATES: usize = 100;
/// Starts of a search.
pub const RESTARTS: usize = 10_000;
/// Threads.
pub const THREADS: usize = 1024;

/// What is wrong with a row of more than [`LINE_BYTES`].
pub fn long_row() -> String {
    format!("the row is over the limit of {} MiB", LINE_BYTES >> 20)
}

/// Refuses a `count` of `things` that is above `limit`.
pub fn check(things: &str, count: usize, limit: usize) -> Result<()> {
    if count > limit {
        return Err(Failure::data(format!("there are {count} {things}, but the limit is {limit}")));
    }
    Ok(())
}
