use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ebayes::{Column, Request};

use crate::{Common, Failure, Result};

const EXAMPLES: &str = "\
Examples:
  ebayes shrink results.csv -o shrunk.csv --report report.html
  ebayes shrink trials.csv --estimate lift --se lift_se --prior point-laplace --threshold 0.01
  ebayes shrink players.csv --successes hits --trials at_bats --by league
  ebayes shrink today.csv --load-prior history.json
  ebayes shrink gwas.tsv.gz --columns post_mean,post_sd,lfsr -o shrunk.csv.gz

Columns named like the options need no option, nor do the tables of DESeq2, limma, broom and GWAS programs.";

/// Correct each noisy estimate, rate or count by what the others show
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::commands) struct Args {
    /// The estimates
    #[arg(long, value_name = "COL", group = "measurement", help_heading = "Data")]
    pub estimate: Option<String>,

    /// Their standard errors; the word estimate integrates over a common one, with --full-bayes
    #[arg(long, value_name = "COL|NUMBER|estimate", allow_negative_numbers = true, help_heading = "Data")]
    #[arg(conflicts_with_all = ["z", "successes", "trials", "count", "exposure", "variance"])]
    pub se: Option<String>,

    /// Estimates whose standard errors are 1
    #[arg(long, value_name = "COL", group = "measurement", help_heading = "Data")]
    pub z: Option<String>,

    /// Degrees of freedom: of the variances, or of the standard errors, which makes the noise Student's t
    #[arg(long, value_name = "COL|NUMBER", allow_negative_numbers = true, help_heading = "Data")]
    #[arg(conflicts_with_all = ["successes", "trials", "count", "exposure"])]
    pub df: Option<String>,

    /// Successes out of --trials
    #[arg(long, value_name = "COL", group = "measurement", help_heading = "Data")]
    pub successes: Option<String>,

    /// The number of trials
    #[arg(long, value_name = "COL|NUMBER", help_heading = "Data")]
    #[arg(conflicts_with_all = ["estimate", "z", "count", "exposure", "variance"])]
    pub trials: Option<String>,

    /// Counts of events
    #[arg(long, value_name = "COL", group = "measurement", help_heading = "Data")]
    pub count: Option<String>,

    /// The time or size over which they were counted [default: 1]
    #[arg(long, value_name = "COL|NUMBER", help_heading = "Data")]
    #[arg(conflicts_with_all = ["estimate", "z", "successes", "variance"])]
    pub exposure: Option<String>,

    /// Sample variances, with --df
    #[arg(long, value_name = "COL", group = "measurement", help_heading = "Data")]
    pub variance: Option<String>,

    /// How many units each row stands for [default: 1]
    #[arg(long, value_name = "COL|NUMBER", help_heading = "Data")]
    pub weight: Option<String>,

    /// Learn one prior for each value of this column
    #[arg(long, value_name = "COL", help_heading = "Data")]
    pub by: Option<String>,

    /// Shrink each row toward a regression on these columns, under a normal prior (Fay-Herriot)
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Data")]
    #[arg(conflicts_with_all = ["method", "center", "full_bayes"])]
    pub covariates: Vec<String>,

    /// The family that the prior is learnt from
    #[arg(long, value_name = "NAME", default_value = "auto", help_heading = "Model")]
    pub prior: PriorName,

    /// A classical rule, in place of a prior
    #[arg(long, value_name = "NAME", conflicts_with_all = ["prior", "scale"], help_heading = "Model")]
    pub method: Option<Method>,

    /// The prior's centre [default: 0, and auto tries both]
    #[arg(long, value_name = "NUMBER|estimate", value_parser = center, allow_hyphen_values = true)]
    #[arg(help_heading = "Model")]
    pub center: Option<Center>,

    /// Fix the prior's scale, in the data's units
    #[arg(long, value_name = "NUMBER", value_parser = not_negative, allow_hyphen_values = true, help_heading = "Model")]
    pub scale: Option<f64>,

    /// Count this many extra rows as null, in a scale mixture or a unimodal prior; ashr uses 9 [default: 0]
    #[arg(long, value_name = "ROWS", value_parser = not_negative, allow_hyphen_values = true, help_heading = "Model")]
    pub null_bias: Option<f64>,

    /// Whether results allow for the error in the prior [default: plug-in for a named prior, honest for auto]
    #[arg(long, value_name = "KIND", conflicts_with_all = ["method", "full_bayes", "covariates"])]
    #[arg(help_heading = "Model")]
    pub intervals: Option<Intervals>,

    /// Integrate over the horseshoe's scale, in place of estimating it
    #[arg(long, conflicts_with_all = ["method", "scale"], help_heading = "Model")]
    pub full_bayes: bool,

    /// Save the prior as JSON, to apply it to new rows
    #[arg(long, value_name = "FILE", conflicts_with_all = ["covariates", "load_prior"], help_heading = "Model")]
    pub save_prior: Option<PathBuf>,

    /// Apply a saved prior, in place of learning one
    #[arg(long, value_name = "FILE", help_heading = "Model")]
    #[arg(conflicts_with_all = ["prior", "method", "center", "scale", "null_bias", "intervals", "full_bayes", "covariates"])]
    pub load_prior: Option<PathBuf>,

    /// The probability inside the interval from lower to upper
    #[arg(long, value_name = "P", default_value_t = 0.95, value_parser = level, help_heading = "Results")]
    pub level: f64,

    /// Add p_above, the probability that the effect exceeds T
    #[arg(long, value_name = "T", value_parser = finite, allow_hyphen_values = true, help_heading = "Results")]
    pub threshold: Option<f64>,

    /// Compute and write only these result columns, separated by commas
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = column(), help_heading = "Results")]
    pub columns: Option<Vec<Column>>,

    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(in crate::commands) enum PriorName {
    Auto,
    Normal,
    PointNormal,
    Laplace,
    PointLaplace,
    PointExponential,
    StudentT,
    Horseshoe,
    ScaleMixture,
    Unimodal,
    UnimodalSymmetric,
    UnimodalNonnegative,
    UnimodalNonpositive,
    LocationMixture,
    Spline,
    Npmle,
    Beta,
    Gamma,
    InverseGamma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(in crate::commands) enum Method {
    JamesStein,
    Tweedie,
    Robbins,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(in crate::commands) enum Intervals {
    /// Treat the fitted prior as known
    PlugIn,
    /// Integrate over a parametric prior's parameters, and resample the rows for any other
    Honest,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::commands) enum Center {
    At(f64),
    Estimate,
}

impl Args {
    /// The result columns that are wanted, where they apply.
    pub(super) fn wanted(&self) -> Vec<Column> {
        let Some(listed) = &self.columns else {
            return Column::ALL.iter().copied().filter(|&column| column != Column::Kappa).collect();
        };
        let mut columns = Vec::new();
        for column in listed.iter().copied() {
            if !columns.contains(&column) {
                columns.push(column);
            }
        }
        columns
    }

    pub(super) fn request(&self, columns: &[Column]) -> Request {
        self.threshold.into_iter().fold(Request::new(columns.iter().copied()).level(self.level), Request::threshold)
    }

    pub(super) fn estimates_se(&self) -> bool {
        self.se.as_deref() == Some("estimate")
    }

    /// The option that chose a model other than a plain family, as it was typed.
    pub(super) fn special_model(&self) -> Option<String> {
        let flags = [
            (self.estimates_se(), "--se estimate"),
            (self.full_bayes, "--full-bayes"),
            (!self.covariates.is_empty(), "--covariates"),
        ];
        let flag = flags.into_iter().find(|flag| flag.0).map(|flag| flag.1.into());
        flag.or_else(|| self.method.map(|method| format!("--method {}", spelling(method))))
    }

    /// The option that chose the model.
    pub(super) fn model(&self) -> String {
        self.special_model().unwrap_or_else(|| format!("--prior {}", spelling(self.prior)))
    }

    /// Whether the data choose the family.
    pub(super) fn chooses_prior(&self) -> bool {
        self.prior == PriorName::Auto && self.special_model().is_none()
    }

    /// Whether the model needs the rows themselves, where a digest would not do.
    pub(super) fn needs_rows(&self) -> bool {
        matches!(self.method, Some(Method::Tweedie | Method::Robbins))
            || self.estimates_se()
            || !self.covariates.is_empty()
    }

    /// Refuses any prior but the one that the model implies.
    pub(super) fn refuse_priors_but(&self, implied: PriorName) -> Result<()> {
        self.refuse(&format!("--prior {}", spelling(self.prior)), ![PriorName::Auto, implied].contains(&self.prior))
    }

    /// Refuses `option`, if it `is_given`, as one that the model has no use for.
    pub(super) fn refuse(&self, option: &str, is_given: bool) -> Result<()> {
        if is_given { Err(Failure::usage(format!("{option} does not apply to {}", self.model()))) } else { Ok(()) }
    }

    /// Refuses the options that only some priors have, where the model is another.
    pub(super) fn refuse_misplaced(&self) -> Result<()> {
        use PriorName::{ScaleMixture, Unimodal, UnimodalNonnegative, UnimodalNonpositive, UnimodalSymmetric};
        let biased = [ScaleMixture, Unimodal, UnimodalSymmetric, UnimodalNonnegative, UnimodalNonpositive];
        self.refuse("--null-bias", self.null_bias.is_some() && !biased.contains(&self.prior))?;
        self.refuse("--intervals", self.intervals.is_some() && self.special_model().is_some())?;
        self.refuse("--intervals plug-in", self.intervals == Some(Intervals::PlugIn) && self.chooses_prior())
    }

    /// For models that have neither a centre nor a scale to set.
    pub(super) fn refuse_placement(&self) -> Result<()> {
        self.refuse("--center", self.center.is_some())?;
        self.refuse("--scale", self.scale.is_some())
    }
}

pub(super) fn spelling(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}

fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value: &f64| value.is_finite()).ok_or("it must be a finite number")
}

fn center(text: &str) -> Result<Center, &'static str> {
    match text {
        "estimate" => Ok(Center::Estimate),
        _ => finite(text).map(Center::At).or(Err("it must be a finite number, or the word estimate")),
    }
}

fn not_negative(text: &str) -> Result<f64, &'static str> {
    finite(text).ok().filter(|&scale| scale >= 0.0).ok_or("it must be a number that is not negative")
}

fn level(text: &str) -> Result<f64, &'static str> {
    finite(text).ok().filter(|&level| level > 0.0 && level < 1.0).ok_or("it must be between 0 and 1, such as 0.95")
}

fn column() -> impl TypedValueParser<Value = Column> {
    let named = |name: String| Column::ALL.iter().copied().find(|column| column.name() == name).ok_or("no such column");
    PossibleValuesParser::new(Column::ALL.iter().map(|column| column.name())).try_map(named)
}
