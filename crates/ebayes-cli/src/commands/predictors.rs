//! The matrix of predictors that `regress` and `classify` read, and the new rows that they predict.

use std::path::PathBuf;

use ebayes::linear::ndarray::{Array2, ShapeBuilder};
use ebayes::linear::{ErrorCurve, Folds};

use crate::input::{Column, CompleteRows, Table};
use crate::output::{Cells, Output, Summary, counted};
use crate::report::{Mark, Plot};
use crate::{Common, Failure, Result};

/// What R, pandas and people call a column of row numbers.
const ROW_NUMBERS: [&str; 4] = ["", "id", "unnamed: 0", "...1"];
const NAMES_SHOWN: usize = 8;

#[derive(Debug, clap::Args)]
pub(super) struct Options {
    /// Use only these columns [default: every other column of numbers, but for an id]
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Predictors")]
    predictors: Vec<String>,

    /// Leave these columns out
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        conflicts_with = "predictors",
        help_heading = "Predictors"
    )]
    exclude: Vec<String>,

    /// Write predictions for the rows of this table, whose columns are found by name
    #[arg(long, value_name = "FILE", help_heading = "Predictors")]
    predict: Option<PathBuf>,

    /// Copy these columns, such as an id, in front of the predictions
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Predictors")]
    keep: Vec<String>,

    /// Cross-validate with this many folds
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(2..))]
    pub(super) folds: Option<u32>,
}

impl Options {
    pub(super) fn folds(&self, common: &Common) -> Folds {
        self.folds.map_or_else(Folds::default, |count| Folds::new(count as usize)).seed(common.seed)
    }

    pub(super) fn keeps_columns(&self) -> bool {
        !self.keep.is_empty()
    }

    /// The predictors of `target` in the training table, and a warning about the columns passed over.
    pub(super) fn select<'a>(&self, table: &'a Table, target: Column) -> Result<(Predictors<'a>, Option<String>)> {
        let named = |names: &[String]| names.iter().map(|name| table.column(name)).collect::<Result<Vec<_>>>();
        let (mut columns, mut passed) = (named(&self.predictors)?, Vec::new());
        if columns.contains(&target) {
            return Err(Failure::usage(format!("{} cannot be its own predictor", table.header().name(target))));
        }
        if columns.is_empty() {
            let excluded = named(&self.exclude)?;
            let others = table.header().columns().filter(|column| *column != target && !excluded.contains(column));
            let is_id = |column| ROW_NUMBERS.contains(&table.header().name(column).to_lowercase().as_str());
            (columns, passed) = others.partition(|&column| table.is_numeric(column) && !is_id(column));
        }
        if columns.is_empty() {
            let (file, name) = (table.header().file(), table.header().name(target));
            return Err(Failure::data(format!("{file} has no column of numbers to predict {name} from")));
        }
        let warning = (!passed.is_empty()).then(|| {
            let shown = passed.iter().take(NAMES_SHOWN).map(|&column| format!("{:?}", table.header().name(column)));
            let rest = (passed.len() > NAMES_SHOWN).then(|| format!("{} more", passed.len() - NAMES_SHOWN));
            format!("columns of text or ids are not predictors: {}", shown.chain(rest).collect::<Vec<_>>().join(", "))
        });
        let predictors = Predictors::read(table, columns)?;
        if predictors.complete.rows.len() < table.len().min(2) {
            let gaps = |column| table.numbers(column).map_or(0, |all| all.iter().filter(|x| x.is_nan()).count());
            let worst = predictors.columns.iter().copied().max_by_key(|&column| gaps(column)).unwrap_or(target);
            let (name, rows) = (table.header().name(worst), counted(gaps(worst), "row"));
            return Err(Failure::data(format!("too few rows have every predictor: {name:?} is missing in {rows}")));
        }
        Ok((predictors, warning))
    }

    /// The table of `--predict`, if there is one.
    pub(super) fn new_rows(&self, common: &Common) -> Result<Option<Table>> {
        self.predict.as_deref().map(|path| Table::read(path, &common.reading)).transpose()
    }

    /// An output with a row for each of `table`'s, holding the columns of `--keep`.
    pub(super) fn start_output<'a>(&self, table: &'a Table) -> Result<Output<'a>> {
        self.keep.iter().try_fold(Output::apart_from(table), |output, name| {
            let column = table.column(name)?;
            Ok(output.with(table.header().names()[column.index()].clone(), Cells::text(table.cells(column))))
        })
    }
}

/// The rows of a table that have all their predictors.
pub(super) struct Predictors<'a> {
    pub(super) table: &'a Table,
    pub(super) columns: Vec<Column>,
    pub(super) complete: CompleteRows,
    pub(super) x: Array2<f64>,
}

impl<'a> Predictors<'a> {
    fn read(table: &'a Table, columns: Vec<Column>) -> Result<Self> {
        let mut complete = table.complete(&columns)?;
        let values = std::mem::take(&mut complete.values);
        let x = Array2::from_shape_fn((complete.rows.len(), columns.len()).f(), |(i, j)| values[j][i]);
        Ok(Self { table, columns, complete, x })
    }

    /// The same predictors in another table.
    pub(super) fn find_in<'b>(&self, table: &'b Table, summary: &mut Summary) -> Result<Predictors<'b>> {
        let columns = if table.header().names() == self.table.header().names() {
            self.columns.clone()
        } else {
            self.names().map(|name| table.column(&name)).collect::<Result<_>>()?
        };
        let found = Predictors::read(table, columns)?;
        let missing = found.complete.warning().map(|warning| format!("{}: {warning}", table.header().file()));
        summary.warn_all(self.table.warnings()).warn_all(missing);
        Ok(found)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.columns.iter().map(|&column| self.table.header().name(column))
    }

    /// Restates an error about one value in the file's terms. `row_of` turns the library's rows into the table's.
    pub(super) fn locate(
        &self,
        error: ebayes::Error,
        names: impl Iterator<Item = String>,
        row_of: impl Fn(usize) -> usize,
    ) -> Failure {
        let names: Vec<String> = names.collect();
        let arguments: Vec<_> = names.iter().map(String::as_str).zip(self.columns.iter().copied()).collect();
        self.table.locate(error, &arguments, row_of)
    }
}

/// Draws an error curve with its standard errors, and a guide at the setting that was chosen.
pub(super) fn with_curve(plot: Plot, curve: &ErrorCurve, chosen: f64) -> Plot {
    let points = || curve.settings().iter().copied().zip(curve.errors().iter().copied()).rev();
    let band = curve.se().map(|se| Mark::band(points().zip(se.iter().rev()).map(|((x, y), se)| (x, y - se, y + se))));
    plot.with_all(band).with(Mark::line(points())).with(Mark::vertical(chosen))
}

/// Refuses the first option that was given although the method does not take it.
pub(super) fn refuse_unused<const N: usize>(method: impl clap::ValueEnum, unused: [(&str, bool); N]) -> Result<()> {
    match (unused.iter().find(|option| option.1), method.to_possible_value()) {
        (Some((name, _)), Some(method)) => {
            Err(Failure::usage(format!("--{name} does not apply to --method {}", method.get_name())))
        }
        _ => Ok(()),
    }
}

/// Checks an option's value before any file is read.
pub(super) fn check_option(name: &'static str, value: Option<f64>, requirement: ebayes::Requirement) -> Result<()> {
    let checked = value.map(|value| requirement.check(name, value)).transpose();
    checked.map(drop).map_err(|error| Failure::usage(error.to_string()))
}
