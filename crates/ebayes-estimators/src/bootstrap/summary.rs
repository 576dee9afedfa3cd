use ebayes_core::{Warning, WarningKind};
use ebayes_special::{normal_cdf, normal_quantile};

/// A way to turn replicates into an interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interval {
    /// Between two quantiles of the replicates.
    #[default]
    Percentile,
    /// The percentile interval, reflected about the estimate.
    Basic,
    /// Between quantiles that are corrected for bias and skewness. It is the most accurate, and adds
    /// a jackknife over the rows.
    Bca,
}

/// What the bootstrap says about one number.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Uncertainty {
    /// Its value on the data.
    pub estimate: f64,
    /// The standard deviation of the replicates.
    pub se: f64,
    /// Their mean, less the estimate.
    pub bias: f64,
    /// The interval's lower end.
    pub lower: f64,
    /// The interval's upper end.
    pub upper: f64,
    /// Its value on each replicate that succeeded. Components list them in the same order.
    pub replicates: Vec<f64>,
}

/// The result of a [`Bootstrap`](super::Bootstrap).
#[derive(Clone, Debug, PartialEq)]
pub struct Bootstrapped {
    components: Vec<Uncertainty>,
    warnings: Vec<Warning>,
}

impl Bootstrapped {
    pub(super) fn new(
        estimates: &[f64],
        replicates: &[&Vec<f64>],
        jackknife: &[(Vec<f64>, f64)],
        (interval, level): (Interval, f64),
        mut warnings: Vec<Warning>,
    ) -> Self {
        let (count, mut at_extreme) = (replicates.len() as f64, false);
        let summarize = |(index, &estimate): (usize, &f64)| {
            let replicates: Vec<f64> = replicates.iter().map(|values| values[index]).collect();
            let mut sorted = replicates.clone();
            sorted.sort_unstable_by(f64::total_cmp);
            let [bias, spread, _] = shape(estimate, replicates.iter().map(|&value| (value, 1.0)));
            let mut shares = [0.5 * (1.0 - level), 0.5 * (1.0 + level)];
            if interval == Interval::Bca {
                let [_, _, skewness] =
                    shape(estimate, jackknife.iter().map(|(values, weight)| (values[index], *weight)));
                let omissions: f64 = jackknife.iter().map(|omission| omission.1).sum();
                shares = shares.map(|share| corrected(share, &sorted, estimate, -skewness / (6.0 * omissions.sqrt())));
            }
            at_extreme |= spread > 0.0 && shares[0].min(1.0 - shares[1]) * count < 1.0;
            let [lower, upper] = match (interval, shares.map(|share| quantile(&sorted, share))) {
                (Interval::Basic, [lower, upper]) => [estimate - (upper - estimate), estimate - (lower - estimate)],
                (_, ends) => ends,
            };
            Uncertainty { estimate, se: spread * (count / (count - 1.0)).sqrt(), bias, lower, upper, replicates }
        };
        let components = estimates.iter().enumerate().map(summarize).collect();
        if at_extreme {
            let message =
                "an interval ends at the most extreme replicate, so it is too short; more replicates may help";
            warnings.push(Warning::new(WarningKind::Boundary, message));
        }
        Self { components, warnings }
    }

    /// One entry for each number that the statistic gives.
    pub fn components(&self) -> &[Uncertainty] {
        &self.components
    }

    /// What to distrust.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// The mean less `origin`, the standard deviation and the skewness of weighted values of any size.
fn shape(origin: f64, values: impl Iterator<Item = (f64, f64)> + Clone) -> [f64; 3] {
    let offsets = values.map(|(value, weight)| (0.5 * value - 0.5 * origin, weight));
    let unit = offsets.clone().fold(f64::MIN_POSITIVE, |most, (offset, _)| most.max(offset.abs()));
    let sum =
        |about: f64, power| offsets.clone().map(|(x, weight)| weight * (x / unit - about).powi(power)).sum::<f64>();
    let total = sum(0.0, 0);
    let mean = sum(0.0, 1) / total;
    let sd = (sum(mean, 2) / total).sqrt();
    [2.0 * mean * unit, 2.0 * sd * unit, if sd > 0.0 { sum(mean, 3) / total / sd.powi(3) } else { 0.0 }]
}

/// Φ(z₀ + (z₀ + z)/(1 − a (z₀ + z))), where Φ(z) = `share` and Φ(z₀) is the share of replicates below the estimate.
fn corrected(share: f64, sorted: &[f64], estimate: f64, acceleration: f64) -> f64 {
    let count = sorted.len() as f64;
    let below = 0.5 * (sorted.partition_point(|&x| x < estimate) + sorted.partition_point(|&x| x <= estimate)) as f64;
    let bias = normal_quantile(below.clamp(0.5, count - 0.5) / count);
    let shifted = bias + normal_quantile(share.min(1.0 - f64::EPSILON));
    normal_cdf(bias + shifted / (1.0 - acceleration * shifted).max(f64::MIN_POSITIVE))
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    let position = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[position as usize], sorted[position.ceil() as usize]);
    (below * (1.0 - position.fract()) + above * position.fract()).clamp(below, above)
}
