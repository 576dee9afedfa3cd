//! Which columns of the table hold the tests.

use ebayes::Tests;
use serde_json::{Map, Value};

use crate::input::{Column, Table};
use crate::{Failure, Result};

const P_NAMES: [&str; 5] = ["p", "pvalue", "p_value", "pval", "p_val"];
const Z_NAMES: [&str; 4] = ["z", "zscore", "z_score", "z_value"];

#[derive(Debug, clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// The p-values
    #[arg(long, value_name = "COL", group = "statistic", help_heading = "Data")]
    p: Option<String>,

    /// The z-values, or with --df the t-values
    #[arg(long, value_name = "COL", group = "statistic", help_heading = "Data")]
    z: Option<String>,

    /// Estimates, to be divided by --se
    #[arg(long, value_name = "COL", group = "statistic", help_heading = "Data")]
    estimate: Option<String>,

    /// Their standard errors
    #[arg(long, value_name = "COL|NUMBER", conflicts_with_all = ["p", "z"], help_heading = "Data")]
    se: Option<String>,

    /// Degrees of freedom, which make the statistics Student's t
    #[arg(long, value_name = "COL|NUMBER", conflicts_with = "p", help_heading = "Data")]
    df: Option<String>,
}

/// Reads columns, and notes which it took.
struct Reading<'a> {
    table: &'a Table,
    taken: Map<String, Value>,
}

impl Reading<'_> {
    fn column(&mut self, role: &str, column: Column) -> Result<Vec<f64>> {
        self.taken.insert(role.into(), self.table.header().name(column).into());
        self.table.numbers(column)
    }

    /// A column, or one number for every row.
    fn positive(&mut self, role: &str, given: &str) -> Result<Vec<f64>> {
        if let (None, Ok(number)) = (self.table.header().find(given)?, given.parse::<f64>()) {
            ebayes::Requirement::PositiveOrInfinite
                .check("value", number)
                .map_err(|_| Failure::usage(format!("--{role} must be positive, but is {given}")))?;
            self.taken.insert(role.into(), number.into());
            return Ok(vec![number; self.table.len()]);
        }
        let column = self.table.column(given)?;
        let values = self.column(role, column)?;
        match values.iter().position(|&value| value <= 0.0) {
            Some(row) => Err(self.table.fault(row, column, "must be positive")),
            None => Ok(values),
        }
    }
}

impl Args {
    /// The tests, and the columns that they came from.
    pub(super) fn read(&self, table: &Table) -> Result<(Tests, Map<String, Value>)> {
        let (role, column) = self.statistic(table)?;
        let mut reading = Reading { table, taken: Map::new() };
        let mut values = reading.column(role, column)?;
        if role == "estimate" {
            let se = reading.positive("se", self.se.as_deref().unwrap_or("se"))?;
            values.iter_mut().zip(se).for_each(|(estimate, se)| *estimate /= se);
        }
        let tests = match &self.df {
            Some(df) => Tests::from_t(values, reading.positive("df", df)?),
            None if role == "p" => Tests::from_p(values),
            None => Tests::from_z(values),
        };
        Ok((tests.map_err(|error| table.locate(error, &[(role, column)], |row| row))?, reading.taken))
    }

    fn statistic(&self, table: &Table) -> Result<(&'static str, Column)> {
        for (role, given) in [("p", &self.p), ("z", &self.z), ("estimate", &self.estimate)] {
            if let Some(name) = given {
                return Ok((role, table.column(name)?));
            }
        }
        // Each kind is tried only if the other options leave it possible.
        let usual: [(&'static str, &[&str], bool); 4] = [
            ("z", &["t"], self.se.is_none() && self.df.is_some()),
            ("p", &P_NAMES, self.se.is_none() && self.df.is_none()),
            ("z", &Z_NAMES, self.se.is_none()),
            ("estimate", &["estimate"], true),
        ];
        for (role, names, _) in usual.into_iter().filter(|kind| kind.2) {
            for name in names {
                if let Some(column) = table.header().find(name)? {
                    return Ok((role, column));
                }
            }
        }
        let (file, names) = (table.header().file(), table.header().listing());
        Err(Failure::usage(format!(
            "say which column holds the tests, with --p or --z; the columns of {file} are {names}"
        )))
    }
}
