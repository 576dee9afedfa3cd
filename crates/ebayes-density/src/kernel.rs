use std::f64::consts::TAU;

use ebayes_core::{Error, Requirement, Result};

use crate::curve::{Curve, Frame};
use crate::estimate::no_spread;
use crate::sample::View;
use crate::{DensityEstimate, LnDensity, Sample, Smoother};

/// Grid points per bandwidth.
const FINENESS: f64 = 16.0;
/// Grid points per node of the fitted curve.
const STRIDE: usize = 4;
/// The curve runs this many bandwidths past the values.
const MARGIN: f64 = 4.0;
/// The kernel is negligible this many bandwidths beyond the nearest value.
const REACH: f64 = 8.0;
const MOST_BANDWIDTHS: f64 = 1e5;

/// The kernel estimate f(x) = Σ wᵢ φ((x − xᵢ)/h) / (h Σ wᵢ), on linearly binned values.
///
/// It follows the data more closely than [`Lindsey`](crate::Lindsey), and its derivatives are
/// rougher in the tails. The default bandwidth, s (4/(5n))^(1/7), is the best for f′ when f is normal
/// with standard deviation s.
///
/// ```
/// use ebayes_density::{Kernel, Marginal, Sample, Smoother};
///
/// let density = Kernel::new().bandwidth(1.0).fit(&Sample::new([-1.0, 1.0])?)?;
/// assert!((density.ln_density(0.5).slope - (0.5_f64.tanh() - 0.5)).abs() < 1e-3);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Kernel {
    bandwidth: Option<f64>,
}

impl Kernel {
    /// A kernel estimate with the default bandwidth.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fixes h, in the data's units.
    #[must_use]
    pub fn bandwidth(mut self, bandwidth: f64) -> Self {
        self.bandwidth = Some(bandwidth);
        self
    }
}

impl Smoother for Kernel {
    fn fit(&self, sample: &Sample) -> Result<DensityEstimate> {
        let least_gap = match (self.bandwidth, sample.values()) {
            (Some(bandwidth), _) => 2.0 * MARGIN * Requirement::Positive.check("bandwidth", bandwidth)?,
            (None, &[only]) => return Err(no_spread(only)),
            (None, _) => 0.0,
        };
        let mut of_bulk = None;
        let mut estimate = DensityEstimate::assemble(sample, least_gap, |rows, _| {
            let bandwidth = self.bandwidth.unwrap_or_else(|| reference_bandwidth(rows));
            of_bulk.get_or_insert(bandwidth);
            smooth(rows, bandwidth)
        })?;
        estimate.bandwidth = of_bulk;
        Ok(estimate)
    }
}

fn reference_bandwidth(rows: View<'_>) -> f64 {
    let ((median, spread), span, total) = (rows.median_and_spread(), rows.span(), rows.total());
    let moment = |power| rows.rows().map(|(x, weight)| weight * ((x - median) / span).powi(power)).sum::<f64>() / total;
    let sd = span * (moment(2) - moment(1).powi(2)).sqrt();
    let reference = if spread > 0.0 { sd.min(spread) } else { sd } * (0.8 / rows.size()).powf(1.0 / 7.0);
    // Rounded values must not show as a comb.
    let step = rows.values.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::INFINITY, f64::min);
    reference.max(step).max(2.0 * span / MOST_BANDWIDTHS)
}

fn smooth(rows: View<'_>, bandwidth: f64) -> Result<Curve> {
    let widths = rows.span() / bandwidth;
    if widths > MOST_BANDWIDTHS {
        let least = format!("at least {:?}, given the range of the values", rows.span() / MOST_BANDWIDTHS);
        return Err(Error::invalid("bandwidth", bandwidth, least));
    }
    // Positions are in grid steps from the middle of the values.
    let frame = Frame { origin: rows.values[0] + 0.5 * rows.span(), unit: bandwidth / FINENESS };
    let half = ((0.5 * widths + MARGIN) * FINENESS / STRIDE as f64).ceil() as usize * STRIDE;
    let mut masses = vec![0.0; 2 * half + 1];
    let (total, mut blur) = (rows.total(), 0.0);
    for (x, weight) in rows.rows() {
        let position = frame.position(x) + half as f64;
        let index = (position as usize).min(2 * half - 1);
        let (above, share) = ((position - index as f64).min(1.0), weight / total);
        masses[index] += share * (1.0 - above);
        masses[index + 1] += share * above;
        blur += share * above * (1.0 - above);
    }
    let atom = |(index, mass): (usize, f64)| (mass > 0.0).then(|| (index as f64 - half as f64, mass.ln()));
    let atoms: Vec<(f64, f64)> = masses.into_iter().enumerate().filter_map(atom).collect();

    // Binning has already spread the values a little, and the kernel adds the rest.
    let variance = FINENESS * FINENESS - blur;
    let ln_peak = -0.5 * (TAU * variance).ln();
    let at = |t: f64| {
        let first_from = |bound: f64| atoms.partition_point(|atom| atom.0 < bound);
        let next = first_from(t);
        let neighbours = &atoms[next.saturating_sub(1)..(next + 1).min(atoms.len())];
        let reach =
            neighbours.iter().fold(f64::INFINITY, |least, atom| least.min((atom.0 - t).abs())) + REACH * FINENESS;
        let term = |&(position, ln_mass): &(f64, f64)| {
            let slope = (position - t) / variance;
            LnDensity::new(ln_mass + ln_peak - 0.5 * slope * (position - t), slope, -variance.recip())
        };
        LnDensity::of_sum(&atoms[first_from(t - reach)..first_from(t + reach)].iter().map(term).collect::<Vec<_>>())
    };
    Ok(Curve::through(frame, (0..=2 * half).step_by(STRIDE).map(|index| index as f64 - half as f64).collect(), at))
}
