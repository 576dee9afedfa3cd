//! Which columns of the table hold the measurements.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::args::{Args, Method, PriorName};
use crate::input::{Column, Header, Table};
use crate::{Failure, Result};

/// Names that standard errors go by.
const SE: &[&str] =
    &["se", "std_error", "standard_error", "stderr", "std_err", "sebeta", "se_beta", "beta_se", "lfcse"];
const Z: &[&str] = &["z", "zscore", "z_score", "z_value", "z_stat"];

/// The table of another program.
struct Layout {
    program: &'static str,
    estimate: &'static [&'static str],
    se: &'static [&'static str],
    meaning: Meaning,
}

enum Meaning {
    Plain,
    /// The second column is the estimate over its standard error.
    Statistic,
    /// The first column is a ratio, and the standard error is that of its logarithm.
    Ratio,
}

const LAYOUTS: [Layout; 5] = [
    Layout { program: "broom", estimate: &["estimate"], se: &["std_error"], meaning: Meaning::Plain },
    Layout { program: "DESeq2", estimate: &["log2FoldChange"], se: &["lfcSE"], meaning: Meaning::Plain },
    Layout {
        program: "GWAS",
        estimate: &["beta", "b", "effect", "log_odds", "logfc"],
        se: SE,
        meaning: Meaning::Plain,
    },
    Layout { program: "limma", estimate: &["logFC"], se: &["t"], meaning: Meaning::Statistic },
    Layout {
        program: "GWAS",
        estimate: &["or", "odds_ratio", "hazard_ratio"],
        se: &["log(or)_se", "se", "standard_error"],
        meaning: Meaning::Ratio,
    },
];

/// What was measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Measurement {
    Means,
    Rates,
    Counts,
    Variances,
}

/// Where one of the library's arguments comes from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Input {
    Column(Column),
    Number(f64),
    Logarithm(Column),
    Quotient(Column, Column),
}

impl Input {
    pub(super) fn values(self, table: &Table) -> Result<Vec<f64>> {
        Ok(match self {
            Self::Column(column) => table.numbers(column)?,
            Self::Number(value) => vec![value; table.len()],
            Self::Logarithm(column) => {
                let ratios = table.numbers(column)?;
                if let Some(row) = ratios.iter().position(|&ratio| ratio <= 0.0) {
                    return Err(table.fault(row, column, "must be positive"));
                }
                ratios.into_iter().map(f64::ln).collect()
            }
            Self::Quotient(top, bottom) => {
                table.numbers(top)?.into_iter().zip(table.numbers(bottom)?).map(|(top, bottom)| top / bottom).collect()
            }
        })
    }

    /// The column to blame for a bad value.
    pub(super) fn column(self) -> Option<Column> {
        match self {
            Self::Column(column) | Self::Logarithm(column) | Self::Quotient(_, column) => Some(column),
            Self::Number(_) => None,
        }
    }

    fn describe(self, header: &Header) -> Value {
        match self {
            Self::Column(column) => header.name(column).into(),
            Self::Number(value) => value.into(),
            Self::Logarithm(column) => format!("ln({})", header.name(column)).into(),
            Self::Quotient(top, bottom) => format!("{} / {}", header.name(top), header.name(bottom)).into(),
        }
    }
}

/// The columns that were taken.
#[derive(Debug)]
pub(super) struct Roles {
    pub measurement: Measurement,
    /// Under the library's names, in the order of its constructor, and then any `weight`.
    pub inputs: Vec<(&'static str, Input)>,
    pub by: Option<Column>,
    pub covariates: Vec<Column>,
    /// The program whose table this is.
    pub program: Option<&'static str>,
}

impl Roles {
    pub(super) fn find(args: &Args, header: &Header) -> Result<Self> {
        let finder = Finder(header);
        let measurement = measurement(args, &finder)?;
        let by = args.by.as_deref().map(|name| header.column(name)).transpose()?;
        let covariates = args.covariates.iter().map(|name| header.column(name)).collect::<Result<_>>()?;
        let mut roles = Self { measurement, inputs: Vec::new(), by, covariates, program: None };
        let column = |role, given: &Option<String>| {
            header.column(given.as_deref().unwrap_or(role)).map(|column| (role, Input::Column(column)))
        };
        let required = |role, given: &Option<String>| finder.input(role, given.as_deref().unwrap_or(role));
        match measurement {
            Measurement::Means => roles.take_means(args, &finder)?,
            Measurement::Rates => {
                roles.inputs = vec![column("successes", &args.successes)?, required("trials", &args.trials)?]
            }
            Measurement::Counts => roles.inputs = vec![column("count", &args.count)?],
            Measurement::Variances => {
                roles.inputs = vec![column("variance", &args.variance)?, required("df", &args.df)?]
            }
        }
        match measurement {
            Measurement::Means => roles.take_optional("df", args.df.as_deref(), f64::INFINITY, &finder)?,
            Measurement::Counts => roles.take_optional("exposure", args.exposure.as_deref(), 1.0, &finder)?,
            Measurement::Rates | Measurement::Variances => {}
        }
        roles.take_optional("weight", args.weight.as_deref(), 1.0, &finder)?;
        Ok(roles)
    }

    pub(super) fn has(&self, role: &str) -> bool {
        self.inputs.iter().any(|input| input.0 == role)
    }

    /// Each role with its source, for the summary.
    pub(super) fn describe(&self, header: &Header) -> Map<String, Value> {
        let inputs = self.inputs.iter().copied().chain(self.by.map(|column| ("by", Input::Column(column))));
        let covariates: Vec<String> = self.covariates.iter().map(|&column| header.name(column)).collect();
        let covariates = (!covariates.is_empty()).then(|| ("covariates".into(), covariates.into()));
        inputs.map(|(role, input)| (role.into(), input.describe(header))).chain(covariates).collect()
    }

    fn take_means(&mut self, args: &Args, finder: &Finder<'_>) -> Result<()> {
        let header = finder.0;
        let z = |column| (Input::Column(column), Input::Number(1.0));
        let (estimate, se) = if let Some(name) = &args.z {
            z(header.column(name)?)
        } else if let Some(name) = &args.se {
            let known = LAYOUTS.iter().filter(|layout| !matches!(layout.meaning, Meaning::Ratio));
            let usual: Vec<&str> = known.flat_map(|layout| layout.estimate).copied().collect();
            let found = if args.estimate.is_none() { finder.any(&usual)? } else { None };
            let estimate = found.map_or_else(|| header.column(args.estimate.as_deref().unwrap_or("estimate")), Ok)?;
            (
                Input::Column(estimate),
                if args.estimates_se() { Input::Number(1.0) } else { finder.input("se", name)?.1 },
            )
        } else if let Some((program, estimate, se)) = finder.means(args.estimate.as_deref())? {
            self.program = program;
            (estimate, se)
        } else if let Some(column) = finder.any(Z)?.filter(|_| args.estimate.is_none()) {
            self.program = header.find("z")?.is_none().then_some("GWAS");
            z(column)
        } else {
            header.column(args.estimate.as_deref().unwrap_or("estimate")).map_err(|failure| {
                failure.and("name the measurements with --estimate and --se, --z, --successes and --trials, --count or --variance")
            })?;
            let advice = "give the standard errors with --se, as a column or a number";
            return Err(header.missing("se").and(advice));
        };
        self.inputs = vec![("estimate", estimate), ("se", se)];
        Ok(())
    }

    /// A number equal to `default` turns the role off. Other programs mean other things by these
    /// names, so in their tables they are only taken when asked for.
    fn take_optional(
        &mut self,
        role: &'static str,
        given: Option<&str>,
        default: f64,
        finder: &Finder<'_>,
    ) -> Result<()> {
        let is_taken = |column: &Column| self.inputs.iter().any(|input| input.1.column() == Some(*column));
        let input = match given {
            Some(name) => Some(finder.input(role, name)?.1),
            None if self.program.is_some() => None,
            None => finder
                .any(&[role])?
                .filter(|column| !is_taken(column) && self.by != Some(*column) && !self.covariates.contains(column))
                .map(Input::Column),
        };
        let wanted = input.filter(|input| !matches!(input, Input::Number(value) if *value == default));
        self.inputs.extend(wanted.map(|input| (role, input)));
        Ok(())
    }
}

/// The options decide, then the model, and then the names in the table.
fn measurement(args: &Args, finder: &Finder<'_>) -> Result<Measurement> {
    let has = |name| finder.any(&[name]).map(|found| found.is_some());
    Ok(match (args.prior, args.method) {
        _ if args.estimate.is_some() || args.se.is_some() || args.z.is_some() => Measurement::Means,
        _ if args.successes.is_some() || args.trials.is_some() => Measurement::Rates,
        _ if args.count.is_some() || args.exposure.is_some() => Measurement::Counts,
        _ if args.variance.is_some() => Measurement::Variances,
        (PriorName::Beta, _) if has("successes")? => Measurement::Rates,
        (PriorName::Gamma, _) | (_, Some(Method::Robbins)) if has("count")? => Measurement::Counts,
        (PriorName::InverseGamma, _) if has("variance")? => Measurement::Variances,
        _ if finder.means(None)?.is_some() || finder.any(Z)?.is_some() => Measurement::Means,
        _ if has("successes")? => Measurement::Rates,
        _ if has("estimate")? => Measurement::Means,
        _ if has("variance")? => Measurement::Variances,
        _ if has("count")? => Measurement::Counts,
        _ => Measurement::Means,
    })
}

struct Finder<'a>(&'a Header);

impl Finder<'_> {
    /// The column with the first of these names that is there.
    fn any(&self, names: &[&str]) -> Result<Option<Column>> {
        names.iter().find_map(|name| self.0.find(name).transpose()).transpose()
    }

    /// A number, or else a column.
    fn input(&self, role: &'static str, text: &str) -> Result<(&'static str, Input)> {
        match text.parse::<f64>() {
            Ok(value) if value >= 0.0 => Ok((role, Input::Number(value))),
            Ok(_) => Err(Failure::usage(format!(
                "--{role} is {text}, but must be a column or a number that is not negative"
            ))),
            Err(_) => Ok((role, Input::Column(self.0.column(text)?))),
        }
    }

    /// The estimates, called `named` if that is given, with their standard errors.
    fn means(&self, named: Option<&str>) -> Result<Option<(Option<&'static str>, Input, Input)>> {
        let named = named.map(|name| self.0.column(name)).transpose()?;
        if let Some((estimate, se)) = named.or(self.any(&["estimate"])?).zip(self.any(&["se"])?) {
            return Ok(Some((None, Input::Column(estimate), Input::Column(se))));
        }
        for layout in &LAYOUTS {
            let estimate = self.any(layout.estimate)?.filter(|&column| named.is_none_or(|named| named == column));
            if let Some((estimate, second)) = estimate.zip(self.any(layout.se)?) {
                let (estimate, se) = match layout.meaning {
                    Meaning::Plain => (Input::Column(estimate), Input::Column(second)),
                    Meaning::Statistic => (Input::Column(estimate), Input::Quotient(estimate, second)),
                    Meaning::Ratio => (Input::Logarithm(estimate), Input::Column(second)),
                };
                return Ok(Some((Some(layout.program), estimate, se)));
            }
        }
        let pair = named.or(self.any(&["estimate"])?).zip(self.any(SE)?);
        Ok(pair.map(|(estimate, se)| (None, Input::Column(estimate), Input::Column(se))))
    }
}
