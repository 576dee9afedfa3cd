use std::f64::consts::TAU;
use std::fmt::Debug;

use ebayes_core::{Error, Result, Support, Warning};

use crate::curve::Curve;
use crate::islands::Islands;
use crate::lindsey::Regression;
use crate::sample::View;
use crate::{LnDensity, Marginal, Sample};

/// The most units that the straight continuation past an end of a group may hold. About one is expected.
const MOST_OVERHANG: f64 = 3.0;

/// The settings of a way to estimate a density: [`Lindsey`](crate::Lindsey) or [`Kernel`](crate::Kernel).
pub trait Smoother: Debug + Send + Sync + 'static {
    /// Estimates the density of `sample`.
    ///
    /// # Errors
    /// If a setting is invalid, or the sample has too few rows or distinct values for it.
    fn fit(&self, sample: &Sample) -> Result<DensityEstimate>;
}

/// A fitted density. Read it through [`Marginal`].
#[derive(Clone, Debug)]
pub struct DensityEstimate {
    /// The bulk first.
    groups: Vec<Group>,
    strays: Vec<Stray>,
    pub(crate) regression: Option<Regression>,
    pub(crate) bandwidth: Option<f64>,
    pub(crate) warnings: Vec<Warning>,
}

#[derive(Clone, Debug)]
struct Group {
    curve: Curve,
    range: Support,
    share: f64,
    size: f64,
}

/// A lone value, spread as a log-normal law of the distance from the nearest group's edge.
#[derive(Clone, Debug)]
struct Stray {
    edge: f64,
    offset: f64,
    share: f64,
}

impl DensityEstimate {
    /// Fits each group with `fit`, which is told whether it has the bulk. That comes first.
    pub(crate) fn assemble(
        sample: &Sample,
        least_gap: f64,
        mut fit: impl FnMut(View<'_>, bool) -> Result<Curve>,
    ) -> Result<Self> {
        let (islands, total) = (Islands::find(sample.view(), least_gap), sample.total());
        let mut groups = Vec::new();
        for &rows in &islands.groups {
            let (mut curve, share) = (fit(rows, groups.is_empty())?, rows.total() / total);
            curve.scale(share);
            if !curve.is_finite() {
                return Err(Error::numerical("the values are too close or too far apart to represent their density"));
            }
            let [lower, upper] = curve.ends();
            let range = Support::new(lower.min(rows.values[0]), upper.max(rows.values[rows.len() - 1]));
            groups.push(Group { curve, range, share, size: rows.size() });
        }
        let stray = |&(x, weight): &(f64, f64)| {
            let edges = islands.groups.iter().flat_map(|rows| [rows.values[0], rows.values[rows.len() - 1]]);
            let edge = edges.min_by(|a, b| (x - a).abs().total_cmp(&(x - b).abs()))?;
            Some(Stray { edge, offset: x - edge, share: weight / total })
        };
        let strays = islands.strays.iter().filter_map(stray).collect();
        Ok(Self { groups, strays, regression: None, bandwidth: None, warnings: Vec::new() })
    }

    /// The range that was fitted as the bulk.
    pub fn bulk(&self) -> Support {
        self.groups[0].range
    }

    /// For Lindsey's method, the degrees of freedom in the bulk, without the intercept.
    pub fn df(&self) -> Option<usize> {
        self.regression.as_ref().map(Regression::df)
    }

    /// For a kernel estimate, the kernel's standard deviation in the bulk.
    pub fn bandwidth(&self) -> Option<f64> {
        self.bandwidth
    }

    /// For Lindsey's method, the standard error of Σ a ln f(x) over the pairs (x, a) of `terms`, by
    /// the delta method for independent rows. `None` for a kernel estimate, or an x outside the bulk.
    pub fn se(&self, terms: &[(f64, f64)]) -> Option<f64> {
        let regression = self.regression.as_ref().filter(|_| terms.iter().all(|&(x, _)| self.bulk().contains(x)))?;
        // The regression takes the total as random, but a density does not depend on it.
        let of_total = terms.iter().map(|term| term.1).sum::<f64>().powi(2) * self.groups[0].share / regression.size();
        Some((regression.variance(terms) - of_total).max(0.0).sqrt())
    }

    /// What to distrust.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    #[cold]
    fn between_groups(&self, x: f64) -> LnDensity {
        if x.is_nan() {
            return LnDensity::new(x, x, x);
        }
        let tails = self.groups.iter().map(|group| group.tail(x));
        LnDensity::of_sum(&tails.chain(self.strays.iter().filter_map(|stray| stray.at(x))).collect::<Vec<_>>())
    }
}

impl Marginal for DensityEstimate {
    #[inline(always)]
    fn ln_density(&self, x: f64) -> LnDensity {
        match self.groups.iter().find(|group| group.range.contains(x)) {
            Some(group) => group.curve.at(x),
            None => self.between_groups(x),
        }
    }
}

impl Group {
    /// The straight continuation to an `x` outside the range, made to fall if the data end abruptly.
    fn tail(&self, x: f64) -> LnDensity {
        let edge = self.range.nearest(x);
        let (end, outward) = (self.curve.at(edge), (x - edge).signum());
        let overhang = self.share * (MOST_OVERHANG / self.size).clamp(0.002, 0.05);
        let slowest = (end.value.exp() / overhang).max(2.0 / (self.range.upper - self.range.lower));
        let decay = (-outward * end.slope).max(slowest);
        LnDensity::new(end.value - decay * (x - edge).abs(), -outward * decay, 0.0)
    }
}

impl Stray {
    fn at(&self, x: f64) -> Option<LnDensity> {
        let distance = x - self.edge;
        let u = (distance / self.offset).ln();
        let value = self.share.ln() - 0.5 * (u * u + TAU.ln()) - distance.abs().ln();
        u.is_finite().then(|| LnDensity::new(value, -(1.0 + u) / distance, u / distance / distance))
    }
}

pub(crate) fn no_spread(value: f64) -> Error {
    Error::unsuitable(format!("every value is {value:?}, so there is no density to estimate"))
}
