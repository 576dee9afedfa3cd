//! Two classifiers of prostate cancer from 6,033 genes, and how each shrinks a gene's z-value.
//!
//! The empirical Bayes curve is learnt from the genes, and the centroids' is imposed on them. Both are
//! flat near 0 and parallel to z in the tails.

use std::fs::File;

use ebayes::linear::ndarray::Array2;
use ebayes::linear::{BayesClassifier, Classification, ShrunkenCentroids};
use ebayes::{Bootstrap, NormalMeans, ThresholdRule, Tweedie};
use ebayes_plot::{Mark, Plot};

fn main() -> ebayes_examples::Result {
    let (labels, expression) = read_expression()?;
    let data = Classification::new(&expression, labels.iter().map(|label| label == "cancer"))?;

    let centroids = ShrunkenCentroids::new().fit(&data)?;
    let curve = centroids.curve().ok_or("no cross-validation")?;
    let (genes, error) = (centroids.classifier().features().len(), curve.errors()[curve.best()]);
    println!("shrunken centroids: {genes} genes, cross-validated error {error:.3}");

    let bayes = BayesClassifier::new().fit(&data)?;
    let error = BayesClassifier::new().cross_validate(&data, &[0.025])?.errors()[0];
    println!("empirical Bayes:    {} genes, cross-validated error {error:.3}", bayes.classifier().features().len());

    // Resampling the genes gives the curve's standard error.
    let grid: Vec<f64> = (-45..=45).map(|tenths| f64::from(tenths) / 10.0).collect();
    let shrunken = |z: &[f64]| {
        let fit = Tweedie::new().fit(&NormalMeans::with_common_se(z, 1.0)?)?;
        grid.iter().map(|&z| Ok(fit.at(z)?.mean)).collect::<ebayes::Result<Vec<f64>>>()
    };
    let resampled = Bootstrap::new().seed(1).replicates(200).nonparametric(bayes.z(), shrunken)?;
    let points = || grid.iter().copied().zip(resampled.components());

    // The centroids add the median sd to each gene's own, which halves the z of a typical gene.
    let soft = |z: f64| ThresholdRule::SOFT.apply(z, 2.0 * centroids.threshold());
    let path = std::env::args().nth(1).unwrap_or("classifier.svg".into());
    Plot::new("Two ways to shrink a gene's effect", "z-value", "shrunken effect")
        .with(Mark::diagonal())
        .with(Mark::band(points().map(|(z, at)| (z, at.estimate - at.se, at.estimate + at.se))))
        .with(Mark::line(points().map(|(z, at)| (z, at.estimate))).named("empirical Bayes, ± 1 se"))
        .with(Mark::curve(-4.5..=4.5, soft).dashed().named("shrunken centroids"))
        .save(&path)?;
    println!("wrote {path}");
    Ok(())
}

/// Each man's diagnosis, and his row of gene expression.
fn read_expression() -> ebayes_examples::Result<(Vec<String>, Array2<f64>)> {
    let file = File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/data/prostate_expression.csv.gz"))?;
    let records: Vec<_> =
        csv::Reader::from_reader(flate2::read::GzDecoder::new(file)).records().collect::<Result<_, _>>()?;
    let values = records.iter().flat_map(|record| record.iter().skip(1).map(str::parse)).collect::<Result<_, _>>()?;
    let labels = records.iter().map(|record| record[0].to_owned()).collect();
    Ok((labels, Array2::from_shape_vec((records.len(), records[0].len() - 1), values)?))
}
