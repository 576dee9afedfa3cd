//! `ebayes mixed`: a linear mixed model.

mod report;
mod rows;

use std::path::PathBuf;

use ebayes::linear::mixed::{Criterion, Formula, MixedFit, MixedModel, RandomEffects};
use serde_json::{Map, Value, json};

use crate::input::{CompleteRows, Table};
use crate::output::{Cells, Output, Summary, counted, rounded};
use crate::{Common, Failure, Result};
use rows::{Rows, label_bytes, shown};

/// Fit a linear mixed model, and shrink each group's effects
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The model, as in lme4: + : * 0 1 factor(x) (x | g) (1 | a/b)
    #[arg(long)]
    formula: String,

    /// Maximise the likelihood, not REML, to compare models with different fixed effects
    #[arg(long)]
    ml: bool,

    /// Write the rows of this table with their predictions, in place of the effects
    #[arg(long, value_name = "FILE")]
    predict: Option<PathBuf>,

    #[command(flatten)]
    pub(super) common: Common,
}

const EXAMPLES: &str = "\
Examples:
  ebayes mixed sleepstudy.csv --formula 'Reaction ~ Days + (Days | Subject)' --report report.html
  ebayes mixed scores.csv --formula 'score ~ sex * hours + (1 | school/class)' --predict pupils.csv

The table has a row for each random effect: group, level, term, post_mean, post_sd.";

pub(crate) fn run(args: &Args) -> Result<()> {
    let formula: Formula = args.formula.parse().map_err(|error| Failure::usage(format!("{error}")))?;
    let table = args.common.read()?;
    let rows = Rows::to_fit(&table, &formula)?;
    let criterion = if args.ml { Criterion::MaximumLikelihood } else { Criterion::Reml };
    let fit =
        MixedModel::new(formula.clone()).criterion(criterion).fit(&rows.frame).map_err(|error| rows.locate(error))?;

    let mut summary = Summary::new("Linear mixed model", table.len(), rows.complete.len());
    summary.set("formula", args.formula.trim()).set("criterion", if args.ml { "ML" } else { "REML" });
    summary.warn_all(CompleteRows::missing(table.len() - rows.complete.len())).warn_all(table.warnings());
    describe(&fit, &mut summary);

    let new_table = args.predict.as_ref().map(|path| Table::read(path, &args.common.reading)).transpose()?;
    let output = match &new_table {
        Some(new_table) => predictions(&fit, &rows.to_predict(new_table)?, new_table)?,
        None => effects(&fit, &table),
    };
    args.common.finish(output, summary, |summary| report::page(summary, &fit, &rows, formula.response()))
}

fn effects<'a>(fit: &MixedFit, table: &'a Table) -> Output<'a> {
    let mut labels = [const { Vec::new() }; 3];
    for term in fit.random() {
        for (level, name) in term.levels().iter().flat_map(|level| term.names().iter().map(move |name| (level, name))) {
            labels
                .iter_mut()
                .zip([term.grouping(), level, name])
                .for_each(|(cells, text)| cells.push(label_bytes(text)));
        }
    }
    let [groups, levels, terms] = labels.map(Cells::Text);
    let means: Vec<f64> = fit.random().iter().flat_map(RandomEffects::means).copied().collect();
    let sds: Vec<f64> = fit.random().iter().flat_map(RandomEffects::sds).copied().collect();
    let output = Output::apart_from(table).with("group", groups).with("level", levels).with("term", terms);
    output.with("post_mean", means).with("post_sd", sds)
}

fn predictions<'a>(fit: &MixedFit, rows: &Rows, table: &'a Table) -> Result<Output<'a>> {
    let mut predicted = vec![f64::NAN; table.len()];
    let values = fit.predict(&rows.frame).map_err(|error| rows.locate(error))?;
    rows.complete.iter().zip(values).for_each(|(&row, value)| predicted[row] = value);
    Ok(Output::beside(table).with("predicted", predicted))
}

fn describe(fit: &MixedFit, summary: &mut Summary) {
    const MOST_LINES: usize = 20;
    let fixed = fit.fixed();
    let by_name = |values: &[f64]| {
        let mut object = Map::new();
        for (name, &value) in fixed.names().iter().zip(values) {
            // The column `a1` and level 1 of the column `a` have the same name.
            let mut key = shown(name);
            while object.contains_key(&key) {
                key.push('\'');
            }
            object.insert(key, value.into());
        }
        object
    };
    summary.set("log_likelihood", fit.log_likelihood());
    summary.record("fixed", by_name(fixed.estimates())).record("fixed_se", by_name(fixed.se()));
    for ((name, &estimate), &se) in fixed.names().iter().zip(fixed.estimates()).zip(fixed.se()).take(MOST_LINES) {
        summary.say(&shown(name), format!("{} (se {})", rounded(estimate), rounded(se)));
    }
    if fixed.names().len() > MOST_LINES {
        summary.say("…", counted(fixed.names().len() - MOST_LINES, "more fixed effect"));
    }

    let mut random = Vec::new();
    for term in fit.random() {
        let names: Vec<String> = term.names().iter().map(|name| shown(name)).collect();
        let covariance: Vec<Vec<f64>> = term.covariance().rows().into_iter().map(|row| row.to_vec()).collect();
        let variances = names.iter().enumerate().map(|(j, name)| format!("{name} {}", rounded(covariance[j][j])));
        let label = format!("variance by {}", term.grouping());
        summary.say(&label, variances.collect::<Vec<_>>().join(", "));
        random.push(json!({ "group": term.grouping(), "levels": term.levels().len(), "terms": names, "covariance": covariance }));
    }
    summary.record("random", Value::Array(random)).set("residual_variance", fit.residual_variance());
    summary.set("converged", fit.converged()).record("on_boundary", fit.on_boundary());
    summary.warn_all(fit.warnings().iter().map(|warning| shown(&warning.to_string())));
}
