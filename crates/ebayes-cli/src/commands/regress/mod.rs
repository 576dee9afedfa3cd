//! `ebayes regress`.

mod fit;
mod report;

use ebayes::Requirement;
use ebayes::linear::ndarray::Axis;
use ebayes::linear::{Regression, Scaling};

use super::predictors::{self, Predictors, check_option, refuse_unused};
use crate::input::{Column, CompleteRows};
use crate::output::{Cells, Output, Summary};
use crate::{Common, Failure, Result};
use fit::{Detail, Fitted};

const INTERCEPT: &str = "(Intercept)";

/// Predict one column from the others, with shrunken coefficients
///
/// Predictors are centred and scaled to unit norm, and penalties are on that scale. The coefficients are written in
/// the data's units.
#[derive(Debug, clap::Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Args {
    /// The column to predict
    #[arg(long, value_name = "COL")]
    response: String,

    /// How to shrink
    #[arg(long, value_enum, default_value_t = Method::Ridge)]
    method: Method,

    /// Fix the penalty: L in |y - Xb|^2 + L |b|^2 for ridge, and in |y - Xb|^2 / 2 + L |b|_1 for the lasso
    #[arg(long, value_name = "L", conflicts_with = "folds")]
    penalty: Option<f64>,

    /// Make the lasso an elastic net, with this share of the penalty on |b|_1 and the rest on |b|^2 / 2
    #[arg(long, value_name = "SHARE")]
    l1_ratio: Option<f64>,

    /// The horseshoe's draws in each of its four chains [default: 1000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(4..=10_000_000))]
    draws: Option<u32>,

    /// The probability inside the intervals of evidence and horseshoe [default: 0.95]
    #[arg(long, value_name = "P")]
    level: Option<f64>,

    #[command(flatten)]
    predictors: predictors::Options,

    #[command(flatten)]
    pub(super) common: Common,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Method {
    /// Shrink every coefficient, by leave-one-out error
    Ridge,
    /// Shrink every coefficient, by marginal likelihood; gives intervals
    Evidence,
    /// Set some coefficients to 0, by Cp, or by cross-validation if that is not defined
    Lasso,
    /// Least angle regression, stopped in the same way
    Lar,
    /// Forward stagewise regression, stopped in the same way
    Stagewise,
    /// Shrink small coefficients and spare large ones, by sampling; gives intervals
    Horseshoe,
}

impl Args {
    fn check(&self) -> Result<()> {
        let (method, is_bayesian) = (self.method, matches!(self.method, Method::Evidence | Method::Horseshoe));
        refuse_unused(
            method,
            [
                ("penalty", self.penalty.is_some() && method == Method::Horseshoe),
                ("l1-ratio", self.l1_ratio.is_some() && method != Method::Lasso),
                ("draws", self.draws.is_some() && method != Method::Horseshoe),
                ("level", self.level.is_some() && !is_bayesian),
                ("folds", self.predictors.folds.is_some() && is_bayesian),
            ],
        )?;
        check_option(
            "--penalty",
            self.penalty,
            if is_bayesian { Requirement::Positive } else { Requirement::NonNegative },
        )?;
        check_option("--l1-ratio", self.l1_ratio, Requirement::Probability)?;
        check_option("--l1-ratio", self.l1_ratio, Requirement::Positive)?;
        check_option("--level", self.level, Requirement::OpenProbability)
    }

    fn level(&self) -> f64 {
        self.level.unwrap_or(0.95)
    }
}

/// The rows that have a response as well as their predictors.
struct Training {
    data: Regression,
    names: Vec<String>,
    /// Their positions among the rows that have their predictors.
    positions: Vec<usize>,
    y: Vec<f64>,
}

impl Training {
    fn read(predictors: &Predictors<'_>, response: Column) -> Result<Self> {
        let (table, rows) = (predictors.table, &predictors.complete.rows);
        let responses = table.numbers(response)?;
        if responses.iter().all(|y| y.is_nan()) {
            return Err(Failure::data(format!(
                "the response {:?} is missing in every row",
                table.header().name(response)
            )));
        }
        let positions: Vec<usize> = (0..rows.len()).filter(|&i| !responses[rows[i]].is_nan()).collect();
        let y: Vec<f64> = positions.iter().map(|&i| responses[rows[i]]).collect();
        let (x, row_of) = (predictors.x.select(Axis(0), &positions), |i: usize| rows[positions[i]]);
        let data =
            Regression::with_names(&x, &y, Scaling::UnitNorm, predictors.names()).map_err(|error| match &error {
                ebayes::Error::InvalidValue { argument, .. } if argument == "response" => {
                    table.locate(error, &[("response", response)], row_of)
                }
                _ => predictors.locate(error, predictors.names(), row_of),
            })?;
        Ok(Self { data, names: predictors.names().collect(), positions, y })
    }
}

pub(super) fn run(args: &Args) -> Result<()> {
    args.check()?;
    let table = args.common.read()?;
    let new_rows = args.predictors.new_rows(&args.common)?;
    if new_rows.is_none() && args.predictors.keeps_columns() {
        return Err(Failure::usage("--keep needs --predict, since coefficients have no rows to keep"));
    }
    let response = table.column(&args.response)?;
    let (predictors, passed_over) = args.predictors.select(&table, response)?;
    let training = Training::read(&predictors, response)?;

    let title = format!("Regression of {}", table.header().name(response));
    let mut summary = Summary::new(title, table.len(), training.y.len());
    summary.warn_all(passed_over).warn_all(CompleteRows::missing(table.len() - training.y.len()));
    let new = new_rows.as_ref().map(|table| predictors.find_in(table, &mut summary)).transpose()?;
    let fitted = fit::fit(args, &training.data, &mut summary)?;
    let coefficients = || [fitted.model.intercept()].into_iter().chain(fitted.model.coefficients().to_vec());

    let output = match &new {
        Some(new) => {
            let terms = [INTERCEPT.to_owned()].into_iter().chain(predictors.names());
            summary.record("coefficients", terms.zip(coefficients()).collect::<serde_json::Value>());
            predictions(args, &fitted, &predictors, new)?
        }
        None => {
            let names = predictors.columns.iter().map(|column| table.header().names()[column.index()].trim_ascii());
            let terms = Cells::text([INTERCEPT.as_bytes()].into_iter().chain(names));
            let output =
                Output::apart_from(&table).with("term", terms).with("coefficient", Vec::from_iter(coefficients()));
            ["post_sd", "lower", "upper"].into_iter().zip(0..).filter(|_| !fitted.spreads.is_empty()).fold(
                output,
                |output, (name, k)| {
                    output.with(
                        name,
                        Vec::from_iter([f64::NAN].into_iter().chain(fitted.spreads.iter().map(|spread| spread[k]))),
                    )
                },
            )
        }
    };
    args.common.finish(output, summary, |summary| report::page(summary, args, &fitted, &training, &predictors))
}

fn predictions<'a>(args: &Args, fitted: &Fitted, known: &Predictors<'_>, new: &Predictors<'a>) -> Result<Output<'a>> {
    let predicted =
        fitted.model.predict(&new.x).map_err(|error| new.locate(error, known.names(), |i| new.complete.rows[i]))?;
    let output = args.predictors.start_output(new.table)?.with("predicted", new.complete.spread(&predicted.to_vec()));
    let Detail::Evidence(fit) = &fitted.detail else { return Ok(output) };
    Ok(output.with("predicted_sd", new.complete.spread(&fit.predictive_variances(&new.x)?.sqrt().to_vec())))
}
