//! The posterior under a prior whose density is a step function, and normal noise, by the textbook formulas.
//!
//! Let the density be dⱼ between the edges eⱼ and eⱼ₊₁, and write aⱼ = (eⱼ − x)/se. Step j has the posterior mass
//! dⱼ (Φ(aⱼ₊₁) − Φ(aⱼ)), and the moments of a truncated normal. All steps together take one erfcx and one exponential for
//! each edge, and a quantile is one inverse of Φ.
//!
//! Those differences cancel on steps that are narrow or remote. So each result comes with a bound on its rounding
//! error, and where that is too large the prior's slower [`Section`]s are used.

use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::OnceLock;

use ebayes_core::{Posterior, TailProbabilities};
use ebayes_numeric::{search_quantile, vectorized};
use ebayes_special::{normal_cdf, normal_quantile, slice};

use super::unimodal::Unimodal;
use crate::posterior::{MixturePosterior, NORMAL_PEAK, Section};

/// A result is used if the terms that were subtracted are at most this many times its size. It then has 10 digits.
const MOST_CANCELLATION: f64 = 1e6;
/// The floor on the exponent of φ, which avoids subnormal numbers. It could affect a mass below the second constant.
const LEAST_EXPONENT: f64 = -400.0;
const LEAST_MASS: f64 = 1e-150;
/// A quantile with less probability than this beyond it is found by a search, from checked tail probabilities.
const LEAST_INVERTED_TAIL: f64 = 1e-4;

/// A density that is constant between increasing edges.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct StepDensity {
    /// As offsets from the prior's centre.
    pub(super) edges: Vec<f64>,
    /// One for each step, in units of the highest.
    pub(super) heights: Vec<f64>,
    pub(super) ln_highest: f64,
}

/// The posterior under the part of a [`Unimodal`] prior that has a density.
pub(super) struct StepPosterior<'a> {
    prior: &'a Unimodal,
    /// The estimate less the prior's centre.
    offset: f64,
    se: f64,
    edges: Vec<NormalPoint>,
    /// The sum of the steps' masses, in units of the highest density.
    mass: f64,
    mean: f64,
    sd: f64,
    by_sections: OnceLock<MixturePosterior<Section>>,
}

/// A score a, and Φ(−|a|).
#[derive(Clone, Copy)]
struct NormalPoint {
    score: f64,
    tail: f64,
}

impl NormalPoint {
    /// The normal probability between this point and another.
    fn mass_to(self, other: Self) -> f64 {
        if (self.score < 0.0) == (other.score < 0.0) {
            (self.tail - other.tail).abs()
        } else {
            1.0 - self.tail - other.tail
        }
    }
}

/// A sum of masses, with the size of the terms that were subtracted in it.
#[derive(Clone, Copy, Default)]
struct CheckedMass {
    value: f64,
    terms: f64,
}

impl CheckedMass {
    fn add(&mut self, height: f64, from: NormalPoint, to: NormalPoint) {
        self.value += height * from.mass_to(to);
        self.terms += (height * (from.tail + to.tail)).max(f64::MIN_POSITIVE);
    }

    /// A sum with no terms is exactly 0.
    fn is_accurate(self) -> bool {
        self.terms == 0.0 || (self.value > LEAST_MASS && self.terms < MOST_CANCELLATION * self.value)
    }
}

impl<'a> StepPosterior<'a> {
    /// The posterior given an estimate at `offset` from the centre, unless its moments would lose too many digits.
    pub(super) fn new(prior: &'a Unimodal, offset: f64, se: f64) -> Option<Self> {
        let StepDensity { edges, heights, .. } = &prior.density;
        let mut buffer = vec![0.0; 3 * edges.len()];
        let (scores, rest) = buffer.split_at_mut(edges.len());
        let (ratios, exponentials) = rest.split_at_mut(edges.len());
        vectorized! {
            for (((score, ratio), exponent), edge) in scores.iter_mut().zip(&mut *ratios).zip(&mut *exponentials).zip(edges) {
                *score = (edge - offset) / se;
                (*ratio, *exponent) = (FRAC_1_SQRT_2 * score.abs(), (-0.5 * *score * *score).max(LEAST_EXPONENT));
            }
        }
        slice::erfcx(ratios);
        slice::exp(exponentials);
        let point = |j: usize| NormalPoint { score: scores[j], tail: 0.5 * ratios[j] * exponentials[j] };
        let edges: Vec<NormalPoint> = (0..scores.len()).map(point).collect();

        // The moments are about the estimate, in standard errors. `second` lacks the term that equals the mass.
        let (mut mass, mut first, mut second, mut terms) = (0.0, 0.0, 0.0, 0.0);
        for (j, height) in heights.iter().enumerate() {
            let [lower, upper] = [j, j + 1].map(|edge| height * NORMAL_PEAK * exponentials[edge]);
            mass += height * edges[j].mass_to(edges[j + 1]);
            first += lower - upper;
            second += scores[j] * lower - scores[j + 1] * upper;
            terms += (1.0 + scores[j].powi(2)) * lower + (1.0 + scores[j + 1].powi(2)) * upper;
        }
        let shift = first / mass;
        let variance = 1.0 + second / mass - shift * shift;
        let is_accurate = mass > LEAST_MASS && terms * (1.0 + shift.abs()) < MOST_CANCELLATION * mass * variance;
        let (mean, sd) = (prior.center() + (offset + se * shift), se * variance.sqrt());
        is_accurate.then(|| Self { prior, offset, se, edges, mass, mean, sd, by_sections: OnceLock::new() })
    }

    /// The masses below and above `t`.
    fn masses_about(&self, t: f64) -> [CheckedMass; 2] {
        let score = (t - self.prior.center() - self.offset) / self.se;
        let (mut below, mut above) = (CheckedMass::default(), CheckedMass::default());
        for (&height, ends) in self.prior.density.heights.iter().zip(self.edges.windows(2)) {
            if ends[1].score <= score {
                below.add(height, ends[0], ends[1]);
            } else if ends[0].score >= score {
                above.add(height, ends[0], ends[1]);
            } else {
                let point = NormalPoint { score, tail: normal_cdf(-score.abs()) };
                below.add(height, ends[0], point);
                above.add(height, point, ends[1]);
            }
        }
        [below, above]
    }

    /// The score that has this `mass` beyond it: below it if `side` is 1, and above it if `side` is −1.
    fn score_leaving(&self, mut mass: f64, side: f64) -> f64 {
        let heights = &self.prior.density.heights;
        for count in 0..heights.len() {
            let step = if side > 0.0 { count } else { heights.len() - 1 - count };
            let (lower, upper) = (self.edges[step], self.edges[step + 1]);
            let of_step = heights[step] * lower.mass_to(upper);
            if mass < of_step {
                let (start, gained) = (if side > 0.0 { lower } else { upper }, mass / heights[step]);
                let is_approaching_mode = side * start.score < 0.0;
                let inward = if is_approaching_mode {
                    normal_quantile((start.tail + gained).min(1.0))
                } else {
                    -normal_quantile((start.tail - gained).max(0.0))
                };
                return (side * inward).clamp(lower.score, upper.score);
            }
            mass -= of_step;
        }
        f64::NAN
    }
}

impl Posterior for StepPosterior<'_> {
    fn ln_marginal(&self) -> f64 {
        self.mass.ln() + self.prior.density.ln_highest
    }

    fn mean(&self) -> f64 {
        self.mean
    }

    fn sd(&self) -> f64 {
        self.sd
    }

    fn split(&self, t: f64) -> TailProbabilities {
        let [below, above] = self.masses_about(t);
        if below.is_accurate() && above.is_accurate() {
            let smaller = below.value.min(above.value) / (below.value + above.value);
            let tails = TailProbabilities::continuous(smaller.ln(), (-smaller).ln_1p());
            return if below.value < above.value { tails } else { tails.mirrored() };
        }
        self.by_sections.get_or_init(|| self.prior.tilted_parts(self.offset, self.se).slab).split(t)
    }

    fn cdf(&self, t: f64) -> f64 {
        (self.masses_about(t)[0].value / self.mass).min(1.0)
    }

    fn quantile(&self, p: f64) -> f64 {
        if !(LEAST_INVERTED_TAIL..=1.0 - LEAST_INVERTED_TAIL).contains(&p) {
            return search_quantile(self, p);
        }
        let (tail, side) = if p < 0.5 { (p, 1.0) } else { (1.0 - p, -1.0) };
        self.prior.center() + (self.offset + self.se * self.score_leaving(tail * self.mass, side))
    }
}
