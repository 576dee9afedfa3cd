#![doc = include_str!("../README.md")]

mod commands;
mod common;
mod failure;
pub mod input;
pub mod limits;
pub mod output;
pub mod progress;
pub mod report;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

pub use common::Common;
pub use failure::{Failure, Result};

/// Runs the command on the process's arguments.
pub fn main() -> ExitCode {
    let outcome = commands::Cli::parse().run();
    progress::clear();
    let (status, message) = match outcome {
        Ok(()) | Err(Failure::ClosedPipe) => return ExitCode::SUCCESS,
        Err(Failure::Data(message)) => (1, message),
        Err(Failure::Usage(message)) => (2, message),
    };
    // With standard error closed, the status is all that is left to report with.
    let _ = writeln!(std::io::stderr(), "error: {}", output::printable(&message));
    ExitCode::from(status)
}
