//! `ebayes fdr`: which of many tests are real.

mod report;
mod source;

use clap::ValueEnum;
use ebayes::{Fdr, LocalFdr, Null, QValues, Tests, TwoGroups};
use serde_json::{Map, json};

use crate::input::CompleteRows;
use crate::output::{Output, Summary};
use crate::{Common, Result};

const EXAMPLES: &str = "\
Examples:
  ebayes fdr results.csv --p pvalue --method bh -o adjusted.csv
  ebayes fdr results.csv --z z --method local --null mle --report report.html
  ebayes fdr top_hits.csv --p p --total 8000000

Columns named like the options need no option, nor do the usual names of p-values. Tests of z and t are two-sided.";

/// The false discovery rates at which discoveries are counted.
const RATES: [f64; 4] = [0.01, 0.05, 0.1, 0.2];
/// Efron's threshold for the local rate.
const LOCAL_RATE: f64 = 0.2;

/// Find which of many tests are real, with false discovery rates
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[command(flatten)]
    source: source::Args,

    /// How to find the rates
    #[arg(long, value_enum, default_value_t = Method::Bh, help_heading = "Method")]
    method: Method,

    /// The law of z when there is no effect
    #[arg(long, value_enum, default_value_t = NullName::Theoretical, help_heading = "Method")]
    null: NullName,

    /// How many tests were made, if the file holds only the most significant
    #[arg(long, value_name = "N", help_heading = "Method")]
    total: Option<usize>,

    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Method {
    /// Benjamini-Hochberg
    Bh,
    /// Benjamini-Yekutieli, which holds under any dependence
    By,
    /// Storey's q-values, which estimate the share of nulls
    Qvalue,
    /// Efron's local false discovery rate: the probability that each test is null
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum NullName {
    /// N(0, 1)
    Theoretical,
    /// The normal law that fits the central z-values best
    Mle,
    /// The normal law that matches the peak of their density
    Central,
}

struct Analysis {
    /// As judged: a step-up procedure under an empirical null has them standardised.
    tests: Tests,
    model: Option<TwoGroups>,
    qvalues: QValues,
    /// Only for the local method.
    lfdr: Option<Vec<f64>>,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let table = args.common.read()?;
    let (tests, columns) = args.source.read(&table)?;
    let analysis = analyze(args, if let Some(total) = args.total { tests.with_total(total)? } else { tests })?;
    let summary = summarize(args, &analysis, &columns);

    let qvalues: Vec<f64> = analysis.qvalues.iter().map(|q| q.unwrap_or(f64::NAN)).collect();
    let mut output = Output::beside(&table).with("qvalue", qvalues);
    if let Some(lfdr) = &analysis.lfdr {
        output = output.with("lfdr", lfdr.clone());
    }
    args.common.finish(output, summary, |summary| Ok(report::page(summary, &table, &analysis)))
}

fn analyze(args: &Args, tests: Tests) -> Result<Analysis> {
    let null = match args.null {
        NullName::Theoretical => Null::Theoretical,
        NullName::Mle => Null::MaximumLikelihood,
        NullName::Central => Null::CentralMatching,
    };
    let two_groups = || LocalFdr::new().null(null).fit(&tests);
    let procedure = match args.method {
        Method::Bh => Fdr::benjamini_hochberg(),
        Method::By => Fdr::benjamini_yekutieli(),
        Method::Qvalue => Fdr::storey(),
        Method::Local => {
            let model = two_groups()?;
            let (qvalues, lfdr) = (model.qvalues(&tests), Some(model.lfdrs(&tests)));
            return Ok(Analysis { tests, model: Some(model), qvalues, lfdr });
        }
    };
    let model = (null != Null::Theoretical).then(two_groups).transpose()?;
    let tests = model.as_ref().map(|model| model.standardize(&tests)).unwrap_or(tests);
    Ok(Analysis { qvalues: procedure.adjust(&tests)?, tests, model, lfdr: None })
}

fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}

fn summarize(args: &Args, analysis: &Analysis, columns: &Map<String, serde_json::Value>) -> Summary {
    let Analysis { tests, model, qvalues, lfdr } = analysis;
    let null = model.as_ref().map(TwoGroups::null);
    let mut summary = Summary::new("False discovery rates", tests.len(), tests.present());
    summary.set("columns", columns.clone()).set("method", name(args.method)).set("null", name(args.null));
    summary.set("total", tests.total()).set("pi0", qvalues.pi0());
    summary.set("null_mean", null.map_or(0.0, |null| null.mean)).set("null_sd", null.map_or(1.0, |null| null.sd));
    if let Some(fit) = null {
        let pi0_se = lfdr.as_ref().map(|_| fit.pi0_se);
        summary.set("standard_errors", json!({"pi0": pi0_se, "null_mean": fit.mean_se, "null_sd": fit.sd_se}));
    }

    let counts = RATES.map(|rate| (rate, qvalues.discoveries(rate).len()));
    summary.record(
        "discoveries",
        counts.iter().map(|(rate, count)| (rate.to_string(), json!(count))).collect::<Map<_, _>>(),
    );
    summary.say("discoveries", counts.map(|(rate, count)| format!("{count} at q ≤ {rate}")).join(", "));
    if let Some((model, lfdr)) = model.as_ref().zip(lfdr.as_ref()) {
        let count = lfdr.iter().filter(|&&rate| rate <= LOCAL_RATE).count();
        summary.record("local_discoveries", count).say("local discoveries", format!("{count} at lfdr ≤ {LOCAL_RATE}"));
        let power = model.power(LOCAL_RATE);
        summary.set("power", power.map(|power| json!({"expected_lfdr": power.expected_lfdr, "found": power.found})));
    }

    summary.warn_all(CompleteRows::missing(tests.len() - tests.present()));
    summary.warn_all(model.iter().flat_map(TwoGroups::warnings)).warn_all(qvalues.warnings());
    summary
}
