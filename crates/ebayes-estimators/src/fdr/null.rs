//! The null component π0 N(δ, σ²) of the two-groups model, learnt from the middle of the z-values.

use std::f64::consts::TAU;

use ebayes_core::{Error, Result};
use ebayes_density::{DensityEstimate, Marginal, Sample};
use ebayes_numeric::{Cholesky, Coordinate, dot, maximize};
use ebayes_special::{normal_cdf, normal_quantile};

/// The points between the quartiles at which the fitted density is read.
const POINTS: usize = 32;
/// A truncated normal curve this many times wider than its window is as good as flat.
const FLAT: f64 = 4.0;

/// What the z-values of the null tests are taken to follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Null {
    /// N(0, 1). π0 is the ratio of the fitted density to it between the quartiles.
    #[default]
    Theoretical,
    /// The normal law of greatest likelihood for the z within b standard deviations of the centre,
    /// all taken as null. b = 4.3 N^(−0.113), and at least 1.
    MaximumLikelihood,
    /// The parabola that best matches the fitted ln f between the quartiles. It is less stable.
    CentralMatching,
}

/// A fitted null component π0 N(mean, sd²). Standard errors take the tests as independent.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NullFit {
    /// The mean of a null z-value.
    pub mean: f64,
    /// Its standard deviation.
    pub sd: f64,
    /// The share of tests that are null, at most 1.
    pub pi0: f64,
    /// The standard error of `mean`.
    pub mean_se: f64,
    /// The standard error of `sd`.
    pub sd_se: f64,
    /// The standard error of `pi0` before it is capped.
    pub pi0_se: f64,
}

fn ln_standard_density(u: f64) -> f64 {
    -0.5 * (u * u + TAU.ln())
}

impl NullFit {
    fn new([mean, sd, pi0]: [f64; 3], [mean_se, sd_se, pi0_se]: [f64; 3]) -> Self {
        Self { mean, sd, pi0, mean_se, sd_se, pi0_se }
    }
}

pub(super) fn no_bulk(cause: &str) -> Error {
    Error::unsuitable(format!("the z-values have no null bulk: {cause}"))
}

/// π0 is not yet capped.
pub(super) fn fit(null: Null, sample: &Sample, density: &DensityEstimate) -> Result<NullFit> {
    let (lower, upper) = (sample.quantile(0.25), sample.quantile(0.75));
    if lower >= upper {
        return Err(no_bulk(&format!("half or more of them are exactly {lower:?}")));
    }
    // Where a far cluster holds a quartile, the density says nothing across the gap.
    let [lower, upper] = [lower, upper].map(|z| density.bulk().nearest(z));
    let middle = Middle { center: lower.midpoint(upper), half: 0.5 * (upper - lower), density };
    match null {
        Null::Theoretical => Ok(middle.theoretical()),
        Null::CentralMatching => middle.parabola(),
        Null::MaximumLikelihood => {
            let reach = (4.3 * (-0.26 * sample.total().log10()).exp()).max(1.0);
            let first = truncated(sample, sample.quantile(0.5), reach * middle.half / normal_quantile(0.75))?;
            truncated(sample, first.mean, reach * first.sd)
        }
    }
}

/// The fitted density between the quartiles.
struct Middle<'a> {
    center: f64,
    half: f64,
    density: &'a DensityEstimate,
}

impl Middle<'_> {
    /// Each point's place on (−1, 1), and its z.
    fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        (0..POINTS).map(|i| (2 * i + 1) as f64 / POINTS as f64 - 1.0).map(|t| (t, self.center + self.half * t))
    }

    /// The standard error of Σ factor(t, z) ln f(z).
    fn se(&self, factor: impl Fn(f64, f64) -> f64) -> f64 {
        let terms: Vec<(f64, f64)> = self.points().map(|(t, z)| (z, factor(t, z))).collect();
        self.density.se(&terms).unwrap_or(f64::INFINITY)
    }

    fn theoretical(&self) -> NullFit {
        let f = |z: f64| self.density.ln_density(z).value.exp();
        let null: f64 = self.points().map(|(_, z)| ln_standard_density(z).exp()).sum();
        let pi0 = self.points().map(|(_, z)| f(z)).sum::<f64>() / null;
        NullFit::new([0.0, 1.0, pi0], [0.0, 0.0, self.se(|_, z| f(z) / null)])
    }

    fn parabola(&self) -> Result<NullFit> {
        // 1, t and t² less its mean are orthogonal, so each coefficient is a weighted sum of ln f.
        let mean_square = self.points().map(|(t, _)| t * t).sum::<f64>() / POINTS as f64;
        let basis = |t: f64| [1.0, t, t * t - mean_square];
        let norms = [0, 1, 2].map(|k| self.points().map(|(t, _)| basis(t)[k].powi(2)).sum::<f64>());
        let weights = |t: f64| [0, 1, 2].map(|k| basis(t)[k] / norms[k]);
        let [level, slope, bend] = [0, 1, 2]
            .map(|k| self.points().map(|(t, z)| weights(t)[k] * self.density.ln_density(z).value).sum::<f64>());
        let variance = -0.5 / bend;
        let peak = slope * variance;
        if !(variance > 0.0 && peak.abs() <= 2.0) {
            return Err(no_bulk("their density has no peak near the middle half of them"));
        }
        let sd = self.half * variance.sqrt();
        let pi0 = (dot(&[level, slope, bend], &basis(peak))).exp() * sd * TAU.sqrt();
        let gradients = [
            [0.0, self.half * variance, 2.0 * self.half * peak * variance],
            [0.0, 0.0, sd * variance],
            [pi0, pi0 * peak, pi0 * (basis(peak)[2] + variance)],
        ];
        let errors = gradients.map(|gradient| self.se(|t, _| dot(&gradient, &weights(t))));
        Ok(NullFit::new([self.center + self.half * peak, sd, pi0], errors))
    }
}

/// ∫ uᵏ φ(u) du from `lower` to `upper`, for k from 0 to 4.
fn partial_moments(lower: f64, upper: f64) -> [f64; 5] {
    let edge = |power| {
        lower.powi(power) * ln_standard_density(lower).exp() - upper.powi(power) * ln_standard_density(upper).exp()
    };
    let (mass, first) = (normal_cdf(upper) - normal_cdf(lower), edge(0));
    let second = mass + edge(1);
    [mass, first, second, 2.0 * first + edge(2), 3.0 * second + edge(3)]
}

/// Maximum likelihood on the values within `half` of `center`.
fn truncated(sample: &Sample, center: f64, half: f64) -> Result<NullFit> {
    let values = sample.values();
    let window = values.partition_point(|&z| z < center - half)..values.partition_point(|&z| z <= center + half);
    if window.len() < 3 {
        return Err(no_bulk("too few distinct values lie near their median"));
    }
    // With rounded values the window must end halfway between two, or it would be wider than what it holds.
    let end = |inside: usize, outside: Option<usize>, cut: f64| match outside.and_then(|index| values.get(index)) {
        Some(next) if sample.weights()[inside] > 1.0 && (next - cut).abs() < 0.5 * half => {
            next.midpoint(values[inside])
        }
        _ => cut,
    };
    let lower = end(window.start, window.start.checked_sub(1), center - half);
    let upper = end(window.end - 1, Some(window.end), center + half);
    let (center, half) = (lower.midpoint(upper), 0.5 * (upper - lower));
    let [count, sum, squares] =
        values[window.clone()].iter().zip(&sample.weights()[window]).fold([0.0; 3], |sums, (z, weight)| {
            let t = (z - center) / half;
            [sums[0] + weight, sums[1] + weight * t, sums[2] + weight * t * t]
        });
    let (average, spread) = (sum / count, squares / count - (sum / count).powi(2));
    let moments = |mean: f64, sd: f64| partial_moments((-1.0 - mean) / sd, (1.0 - mean) / sd);
    let log_likelihood = |at: &[f64]| {
        let (mean, sd) = (at[0], at[1].exp());
        Ok(-0.5 * (spread + (average - mean).powi(2)) / (sd * sd) - (sd * moments(mean, sd)[0]).ln())
    };
    let start = [
        Coordinate::new(average, 0.1).within(-2.0, 2.0),
        Coordinate::new(0.5 * spread.ln(), 0.3).within(-20.0, FLAT.ln()),
    ];
    let best = maximize(log_likelihood, &start, 1e-13)?.at;
    let (mean, sd) = (best[0], best[1].exp());
    if !(mean.abs() < 1.0 && sd < 0.99 * FLAT) {
        return Err(no_bulk("their histogram has no peak near their median"));
    }

    // The information in a test about (mean/sd, ln sd, ln π0). Its score is (u, u² − 1, 1) inside the
    // window, and outside only its being there counts.
    let [m0, m1, m2, m3, m4] = moments(mean, sd);
    let (size, totals) = (sample.total(), [m1, m2 - m0, m0]);
    let (pi0, outside) = (count / size / m0, (size - count).max(1.0) / size);
    let inside = [[m2, 0.0, 0.0], [m3 - m1, m4 - 2.0 * m2 + m0, 0.0], totals];
    let information = Cholesky::new(3, |i, j| size * pi0 * (inside[i][j] + pi0 * totals[i] * totals[j] / outside))
        .ok_or_else(|| no_bulk("the values near their median do not determine a normal curve"))?;
    let sd = half * sd;
    let errors = [[sd, 0.0, 0.0], [0.0, sd, 0.0], [0.0, 0.0, pi0]].map(|mut gradient| {
        information.solve_lower(&mut gradient);
        dot(&gradient, &gradient).sqrt()
    });
    Ok(NullFit::new([center + half * mean, sd, pi0], errors))
}
