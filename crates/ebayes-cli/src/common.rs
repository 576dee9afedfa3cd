use std::io::Write;
use std::path::{Path, PathBuf};

use clap::builder::RangedU64ValueParser;

use crate::input::{ReadOptions, Table};
use crate::output::{self, Destination, Output, Summary, TableWriter};
use crate::{Failure, Result, limits, progress};

/// The arguments that every subcommand takes.
#[derive(Debug, clap::Args)]
pub struct Common {
    /// The table to read, or - for standard input
    pub file: PathBuf,

    /// Write the table here, not to standard output; a name ending in .gz is compressed
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,

    /// Write the summary as JSON too
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub summary: Option<PathBuf>,

    /// Write a page that explains the result, with plots
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    pub report: Option<PathBuf>,

    /// Keep text that a spreadsheet would run as a formula as text
    #[arg(long, help_heading = "Output")]
    pub spreadsheet: bool,

    /// Print only warnings and errors on standard error
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,

    /// How to read the table.
    #[command(flatten)]
    pub reading: ReadOptions,

    /// Threads to use; results do not depend on it [default: one per core]
    #[arg(long, value_name = "N", help_heading = "Running")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=limits::THREADS as u64))]
    pub threads: Option<usize>,

    /// The seed of anything random
    #[arg(long, value_name = "N", default_value_t = 1, help_heading = "Running")]
    pub seed: u64,
}

impl Common {
    /// Starts the threads, and tries the outputs so that a wrong path shows before any long work.
    pub fn start(&self) -> Result<()> {
        Destination::check([&self.output, &self.summary, &self.report].into_iter().flatten())?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0));
        pool.build_global().map_err(|error| Failure::usage(format!("cannot start the threads: {error}")))
    }

    /// Reads the whole of `FILE`.
    pub fn read(&self) -> Result<Table> {
        Table::read(&self.file, &self.reading)
    }

    /// Writes every output. `report` makes the HTML page, and is only called if one is wanted.
    pub fn finish(
        &self,
        output: Output<'_>,
        mut summary: Summary,
        report: impl FnOnce(&Summary) -> Result<String>,
    ) -> Result<()> {
        summary.warn_all(output.warnings());
        let page = self.report.as_deref().map(|path| Ok::<_, Failure>((path, report(&summary)?))).transpose()?;
        let mut writer = self.table_writer(false)?;
        output.write(&mut writer)?;
        self.deliver(writer, &summary, page)
    }

    /// Opens the table's destination. If any other file is wanted, here or by `has_more_files`, the
    /// work goes on after a pipe has closed.
    pub fn table_writer(&self, has_more_files: bool) -> Result<TableWriter> {
        let mut destination = Destination::create(self.output.as_deref())?;
        if has_more_files || self.summary.is_some() || self.report.is_some() {
            destination.outlive_pipe();
        }
        Ok(TableWriter::new(destination, self.spreadsheet))
    }

    /// Ends the table, and writes the summary and any other `files`. None of them takes its name
    /// until all are complete.
    pub fn deliver<'a>(
        &'a self,
        writer: TableWriter,
        summary: &Summary,
        files: impl IntoIterator<Item = (&'a Path, String)>,
    ) -> Result<()> {
        let mut complete = vec![writer.close()?];
        let json = self.summary.as_deref().map(|path| (path, summary.to_json()));
        for (path, text) in json.into_iter().chain(files) {
            let mut file = Destination::create(Some(path))?;
            file.write(text.as_bytes())?;
            complete.push(file.close()?);
        }
        complete.into_iter().try_for_each(output::Complete::publish)?;

        progress::clear();
        let text = if self.quiet { summary.warning_lines() } else { summary.to_string() };
        // The results are safe, so a closed standard error is no failure.
        let _ = std::io::stderr().write_all(output::printable(&text).as_bytes());
        Ok(())
    }
}
