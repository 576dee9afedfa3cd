//! Priors whose whole mixing distribution is learnt. One solver fits them all.

mod centered;
mod discrete;
mod locations;
mod normals;
mod npmle;
mod solve;
mod uniform;
mod unimodal;

use std::borrow::{Borrow, Cow};

pub use centered::{NormalMixtureFamily, UnimodalFamily, UnimodalShape};
pub use discrete::Discrete;
use ebayes_core::{Error, Parameter, Requirement, Result};
pub use locations::{LocationMixture, LocationMixtureFamily};
pub use normals::NormalMixture;
pub use npmle::Npmle;
pub use unimodal::Unimodal;

use crate::posterior::add_ln_terms;

/// Distinct points in increasing order, with positive weights that add up to 1.
#[derive(Clone, Debug, PartialEq)]
struct Weighted {
    points: Vec<f64>,
    weights: Vec<f64>,
    ln_weights: Vec<f64>,
}

impl Weighted {
    fn new(
        name: &'static str,
        requirement: Requirement,
        points: impl IntoIterator<Item: Borrow<f64>>,
        weights: impl IntoIterator<Item: Borrow<f64>>,
    ) -> Result<Self> {
        let (points, weights) =
            (requirement.collect(name, points)?, Requirement::NonNegative.collect("weights", weights)?);
        Error::check_length("weights", points.len(), weights.len())?;
        let total = normalizer(&weights)?;
        let shares = points.into_iter().zip(weights).map(|(point, weight)| (point + 0.0, weight / total));
        let mut pairs: Vec<(f64, f64)> = shares.filter(|pair| pair.1 > 0.0).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let merged =
            pairs.chunk_by(|a, b| a.0 == b.0).map(|ties| (ties[0].0, ties.iter().map(|tie| tie.1).sum::<f64>()));
        let (points, weights): (Vec<f64>, Vec<f64>) = merged.unzip();
        Ok(Self { points, ln_weights: weights.iter().map(|weight| weight.ln()).collect(), weights })
    }

    fn pairs(&self) -> impl DoubleEndedIterator<Item = (f64, f64)> + Clone {
        self.points.iter().copied().zip(self.weights.iter().copied())
    }

    fn weight_at_zero(&self) -> f64 {
        self.pairs().find(|pair| pair.0 == 0.0).map_or(0.0, |pair| pair.1)
    }

    fn parameters(&self, name: &'static str) -> Vec<(Cow<'static, str>, Parameter)> {
        vec![
            (name.into(), Parameter::List(self.points.clone())),
            ("weights".into(), Parameter::List(self.weights.clone())),
        ]
    }

    /// The parameters of a mixture about a centre, whose point 0 is the null.
    fn centered_parameters(&self, center: f64, name: &'static str) -> Vec<(Cow<'static, str>, Parameter)> {
        let numbers = [("pi0", self.weight_at_zero()), ("center", center)];
        numbers
            .map(|(name, value)| (name.into(), Parameter::Number(value)))
            .into_iter()
            .chain(self.parameters(name))
            .collect()
    }

    /// ln Σ weight × density, where `component(point, out)` gives one component's log-densities.
    fn ln_marginals(&self, out: &mut [f64], component: impl Fn(f64, &mut [f64])) {
        if let [only] = self.points[..] {
            return component(only, out);
        }
        out.fill(f64::NEG_INFINITY);
        let mut terms = vec![0.0; out.len()];
        for (&point, &ln_weight) in self.points.iter().zip(&self.ln_weights) {
            component(point, &mut terms);
            add_ln_terms(out, ln_weight, &mut terms);
        }
    }
}

/// What to divide weights by to make them shares. Those that are shares already stay as they are,
/// so that a saved prior loads bit for bit.
pub(crate) fn normalizer(weights: &[f64]) -> Result<f64> {
    let total = Requirement::Positive.check("the sum of the weights", weights.iter().sum())?;
    Ok(if (total - 1.0).abs() < 1e-12 { 1.0 } else { total })
}
