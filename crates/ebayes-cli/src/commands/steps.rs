//! What the subcommands on series share: rows are steps of time, and plots count them from 1.

use ebayes::sequence::Series;

use crate::Result;
use crate::input::{Block, Column, Table};
use crate::output::{Summary, counted};
use crate::report::{Color, Mark};

/// A column as a series, in the order of the file.
pub(super) fn read(table: &Table, column: Column) -> Result<Series> {
    Series::new(table.numbers(column)?).map_err(|error| table.locate(error, &[("value", column)], |row| row))
}

/// A summary that tells of the gaps in the series.
pub(super) fn summary(title: impl Into<String>, table: &Table, series: &Series) -> Summary {
    let (mut summary, missing) =
        (Summary::new(title, table.len(), series.observed()), series.len() - series.observed());
    if missing > 0 {
        summary.warn(format!("{} had no value; the results there come from the other rows", counted(missing, "row")));
    }
    // In a file of one column, this is how many programs write a missing value.
    let lines = || table.blocks().iter().flat_map(|block: &Block| (0..block.len()).map(|row| block.line(row)));
    if table.header().names().len() == 1
        && let Some((before, _)) = lines().zip(lines().skip(1)).find(|(line, next)| next - line > 1)
    {
        summary
            .warn(format!("line {} is empty and does not count as a step; write NA for a missing value", before + 1));
    }
    summary
}

/// Values by their row, from row `first` on.
pub(super) fn by_row<T>(first: usize, values: impl IntoIterator<Item = T>) -> impl Iterator<Item = (f64, T)> {
    (first + 1..).map(|row| row as f64).zip(values)
}

/// The raw series, for the back of a plot.
pub(super) fn observed(series: &Series) -> Mark {
    Mark::points(by_row(0, series.values().iter().copied())).named("observed").color(Color::Grey)
}
