//! Two priors that the library does not have, each from a few lines in a crate of your own.

use ebayes::{Column, Density, Family, NormalMeans, Numeric, Request, ScaleMixture, shrink};
use ebayes_examples::{Result, column};

/// A density of the effects, up to a constant.
struct HyperbolicSecant;

impl Density for HyperbolicSecant {
    fn ln_pdf(&self, effect: f64) -> f64 {
        -effect.abs() - (-2.0 * effect.abs()).exp().ln_1p()
    }
}

/// A density of the standard deviation of a normal effect. This way is the faster one.
struct LogNormal;

impl Density for LogNormal {
    fn ln_pdf(&self, sd: f64) -> f64 {
        -0.5 * sd.ln().powi(2) - sd.ln()
    }
}

fn main() -> Result {
    let data = NormalMeans::with_common_se(column::<f64>("prostate.csv", "z")?, 1.0)?;
    let secant = Numeric::family(HyperbolicSecant)?.spiked().fit(&data)?;
    let mixture = ScaleMixture::family(LogNormal)?.fit(&data)?;
    println!("log-likelihoods: {:.2} and {:.2}", secant.log_likelihood(), mixture.log_likelihood());

    for (column, values) in
        shrink(secant.prior(), &data, &Request::new([Column::Mean, Column::Sd, Column::Lfsr]))?.iter()
    {
        println!("gene 610 has {column} {:.4}", values[609]);
    }
    Ok(())
}
