//! The `ebayes` command.

fn main() -> std::process::ExitCode {
    ebayes_cli::main()
}
