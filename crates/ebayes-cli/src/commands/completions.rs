use clap::CommandFactory;

use crate::Result;
use crate::output::Destination;

/// Print a script that completes ebayes commands in your shell
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ebayes completions bash > ~/.local/share/bash-completion/completions/ebayes")]
pub(super) struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "ebayes", &mut script);
    let mut destination = Destination::create(None)?;
    destination.write(&script)?;
    destination.close()?.publish()
}
