//! The subcommands, one module each.

mod classify;
mod completions;
mod fdr;
mod hmm;
mod mixed;
mod predictors;
mod regress;
mod shrink;
mod smooth;
mod steps;

use crate::Result;

/// Empirical Bayes shrinkage: each noisy estimate is corrected by what the others show
#[derive(Debug, clap::Parser)]
#[command(name = "ebayes", version, max_term_width = 110, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  ebayes shrink results.csv -o shrunk.csv --report report.html
  ebayes shrink --help

The table goes to standard output, and a summary to standard error.
Exit status: 0 for success, 1 for bad data, 2 for bad usage.";

#[derive(Debug, clap::Subcommand)]
enum Command {
    Shrink(Box<shrink::Args>),
    Fdr(Box<fdr::Args>),
    Mixed(Box<mixed::Args>),
    Smooth(smooth::Args),
    Hmm(hmm::Args),
    Regress(Box<regress::Args>),
    Classify(Box<classify::Args>),
    Completions(completions::Args),
}

impl Cli {
    pub(crate) fn run(self) -> Result<()> {
        match self.command {
            Command::Fdr(args) => args.common.start().and_then(|()| fdr::run(&args)),
            Command::Mixed(args) => args.common.start().and_then(|()| mixed::run(&args)),
            Command::Smooth(args) => args.common.start().and_then(|()| smooth::run(&args)),
            Command::Hmm(args) => args.common.start().and_then(|()| hmm::run(&args)),
            Command::Shrink(args) => args.common.start().and_then(|()| shrink::run(&args)),
            Command::Regress(args) => args.common.start().and_then(|()| regress::run(&args)),
            Command::Classify(args) => args.common.start().and_then(|()| classify::run(&args)),
            Command::Completions(args) => completions::run(&args),
        }
    }
}
