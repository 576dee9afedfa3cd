//! `ebayes classify`.

mod report;

use ebayes::linear::ndarray::Axis;
use ebayes::linear::{BayesClassifier, BayesFit, CentroidsFit, Classification, Classifier, ShrunkenCentroids};
use ebayes::{Horseshoe, Laplace, Normal, Requirement};

use super::predictors::{self, Predictors, check_option, refuse_unused};
use crate::input::{Column, CompleteRows};
use crate::output::{Cells, Output, Summary};
use crate::{Common, Result, limits};

/// Beyond this the label is an id or a measurement, and the work grows with its square.
const MOST_CLASSES: usize = 1000;

/// Predict each row's class from many features
///
/// Writes the most probable class and the probability of each, for the rows of FILE or of --predict.
#[derive(Debug, clap::Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Args {
    /// The column of classes; rows without one are predicted but not learnt from
    #[arg(long, value_name = "COL")]
    label: String,

    /// How to shrink and select the features
    #[arg(long, value_enum, default_value_t = Method::Centroids)]
    method: Method,

    /// Fix the centroids' threshold [default: by cross-validation]
    #[arg(long, value_name = "T")]
    threshold: Option<f64>,

    /// The predicted error at which bayes stops adding features [default: 0.025]
    #[arg(long, value_name = "P")]
    target_error: Option<f64>,

    /// Have bayes shrink by a fitted prior, not by Tweedie's formula
    #[arg(long, value_enum, value_name = "NAME")]
    prior: Option<Prior>,

    /// Take the classes to be equally common, whatever their shares in FILE
    #[arg(long)]
    equal_classes: bool,

    #[command(flatten)]
    predictors: predictors::Options,

    #[command(flatten)]
    pub(super) common: Common,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Method {
    /// Nearest shrunken centroids, for any number of classes
    Centroids,
    /// Efron's empirical Bayes rule, for two classes
    Bayes,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Prior {
    Normal,
    PointNormal,
    PointLaplace,
    Horseshoe,
}

enum Fitted {
    Centroids(CentroidsFit),
    Bayes(BayesFit),
}

impl Fitted {
    fn classifier(&self) -> &Classifier {
        match self {
            Self::Centroids(fit) => fit.classifier(),
            Self::Bayes(fit) => fit.classifier(),
        }
    }
}

/// The rows that have a label as well as their features.
struct Training {
    data: Classification,
    /// Each class's label as it is in the file, in alphabetical order.
    classes: Vec<Vec<u8>>,
}

impl Training {
    fn read(predictors: &Predictors<'_>, label: Column) -> Result<Self> {
        let (labels, rows) = (predictors.table.labels(label), &predictors.complete.rows);
        let labelled = rows.iter().enumerate().filter_map(|(i, &row)| Some((i, &labels.names[labels.codes[row]?])));
        let (positions, names): (Vec<usize>, Vec<&Vec<u8>>) = labelled.unzip();
        let classes = Vec::from_iter(std::collections::BTreeSet::from_iter(names.iter().map(|&name| name.clone())));
        limits::check("classes", classes.len(), MOST_CLASSES)?;
        let numbers = names.iter().map(|&name| classes.partition_point(|class| class < name));
        let data = Classification::with_names(&predictors.x.select(Axis(0), &positions), numbers, predictors.names())
            .map_err(|error| predictors.locate(error, predictors.names(), |i| rows[positions[i]]))?;
        Ok(Self { data, classes })
    }
}

pub(super) fn run(args: &Args) -> Result<()> {
    let is_bayes = args.method == Method::Bayes;
    refuse_unused(
        args.method,
        [
            ("threshold", args.threshold.is_some() && is_bayes),
            ("target-error", args.target_error.is_some() && !is_bayes),
            ("prior", args.prior.is_some() && !is_bayes),
        ],
    )?;
    check_option("--threshold", args.threshold, Requirement::NonNegative)?;
    check_option("--target-error", args.target_error, Requirement::Probability)?;

    let table = args.common.read()?;
    let new_rows = args.predictors.new_rows(&args.common)?;
    let label = table.column(&args.label)?;
    let (predictors, passed_over) = args.predictors.select(&table, label)?;
    let Training { mut data, classes } = Training::read(&predictors, label)?;
    if args.equal_classes {
        data = data.with_priors(&vec![1.0; classes.len()])?;
    }

    let used = data.labels().len();
    let mut summary = Summary::new(format!("Classification of {}", table.header().name(label)), table.len(), used);
    summary.warn_all(passed_over).warn_all(CompleteRows::missing(table.len() - used));
    let new = new_rows.as_ref().map(|table| predictors.find_in(table, &mut summary)).transpose()?;
    let shown: Vec<String> = classes.iter().map(|class| String::from_utf8_lossy(class).into()).collect();
    summary.set("classes", shown).set("features", predictors.columns.len());
    let (fitted, cv_error) =
        if is_bayes { bayes(args, &data, &mut summary) } else { centroids(args, &data, &mut summary) }?;
    let names: Vec<String> = predictors.names().collect();
    let kept: Vec<&str> = fitted.classifier().features().iter().map(|&j| names[j].as_str()).collect();
    summary.set("cv_error", cv_error).set("features_kept", kept.len()).record("kept", kept);

    let output = predictions(args, fitted.classifier(), &classes, &predictors, new.as_ref().unwrap_or(&predictors))?;
    args.common.finish(output, summary, |summary| Ok(report::page(summary, &fitted, &data, &names, cv_error)))
}

/// The fit and its cross-validated error.
fn centroids(args: &Args, data: &Classification, summary: &mut Summary) -> Result<(Fitted, f64)> {
    let settings = ShrunkenCentroids::new().folds(args.predictors.folds(&args.common));
    let fit = args.threshold.map_or(settings, |threshold| settings.threshold(threshold)).fit(data)?;
    let curve = fit.curve().cloned().map_or_else(|| settings.cross_validate(data, &[fit.threshold()]), Ok)?;
    summary.set("threshold", fit.threshold()).set("training_errors", fit.training_errors());
    Ok((Fitted::Centroids(fit), curve.errors()[curve.best()]))
}

fn bayes(args: &Args, data: &Classification, summary: &mut Summary) -> Result<(Fitted, f64)> {
    let target = args.target_error.unwrap_or(0.025);
    let settings = BayesClassifier::new().target_error(target).folds(args.predictors.folds(&args.common));
    let settings = match args.prior {
        None => settings,
        Some(Prior::Normal) => settings.prior(Normal::family()),
        Some(Prior::PointNormal) => settings.prior(Normal::family().spiked()),
        Some(Prior::PointLaplace) => settings.prior(Laplace::family().spiked()),
        Some(Prior::Horseshoe) => settings.prior(Horseshoe::family()),
    };
    let fit = settings.fit(data)?;
    summary.set("predicted_error", fit.predicted_errors()[fit.classifier().features().len()]);
    summary.set("training_errors", fit.training_errors()).warn_all(fit.warnings());
    Ok((Fitted::Bayes(fit), settings.cross_validate(data, &[target])?.errors()[0]))
}

fn predictions<'a>(
    args: &Args,
    classifier: &Classifier,
    classes: &[Vec<u8>],
    known: &Predictors<'_>,
    new: &Predictors<'a>,
) -> Result<Output<'a>> {
    let rows = &new.complete.rows;
    let found = classifier.predict(&new.x).map_err(|error| new.locate(error, known.names(), |i| rows[i]))?;
    let mut predicted = vec![Vec::new(); new.table.len()];
    rows.iter().zip(found).for_each(|(&row, class)| predicted[row].clone_from(&classes[class]));
    let mut output = args.predictors.start_output(new.table)?.with("predicted", Cells::Text(predicted));
    for (class, probabilities) in classes.iter().zip(classifier.probabilities(&new.x)?.columns()) {
        output = output.with([b"p_", &class[..]].concat(), new.complete.spread(&probabilities.to_vec()));
    }
    Ok(output)
}
