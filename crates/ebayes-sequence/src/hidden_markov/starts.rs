//! Where the climbs begin, and the part of a long series on which they are compared.

use ebayes_core::{Error, Result};
use ebayes_numeric::Random;
use ndarray::Array2;

use super::emissions::Law;
use super::passes::normalise;
use super::{Emissions, HiddenMarkov, choose};

/// The excerpt of a long series has about this many windows of this many steps.
const WINDOWS: usize = 40;
const WINDOW: usize = 500;

const MOST_SORTED: usize = 100_000;

/// The observed values in increasing order, thinned to the extremes and an even share if they are many.
/// There is at least one.
pub(super) struct Sample {
    sorted: Vec<f64>,
    mean: f64,
    variance: f64,
}

impl Sample {
    pub(super) fn new(sequences: &[&[f64]]) -> Self {
        let values = sequences.iter().copied().flatten().copied().filter(|x| !x.is_nan());
        let stride = values.clone().count().div_ceil(MOST_SORTED);
        let mut sorted: Vec<f64> = values.clone().step_by(stride).collect();
        if stride > 1 {
            sorted.extend(values.fold([f64::MAX, f64::MIN], |[least, most], x| [least.min(x), most.max(x)]));
        }
        sorted.sort_unstable_by(f64::total_cmp);
        let (mean, variance) = moments(&sorted);
        Self { sorted, mean, variance }
    }

    /// The variance below which a normal state counts as collapsed: that of rounding to the spacing of
    /// the values where they are dense, and at most 10⁻⁶ of their own.
    pub(super) fn least_variance(&self) -> Result<f64> {
        let mut gaps: Vec<f64> =
            self.sorted.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0).collect();
        if gaps.is_empty() {
            return Err(Error::unsuitable("the values are all equal, so no variance can be estimated"));
        }
        let (decile, range) = (gaps.len() / 10, self.sorted[self.sorted.len() - 1] - self.sorted[0]);
        if range < 1e-100 {
            return Err(Error::invalid("the range of the values", range, "at least 1e-100"));
        }
        let spacing = *gaps.select_nth_unstable_by(decile, f64::total_cmp).1;
        Ok((spacing * spacing / 12.0).clamp(1e-100 * self.variance, 1e-6 * self.variance))
    }

    /// Start number `index`. The first cuts the values into equal shares. The others take turns to cut
    /// them at random, and to spread centres apart so that rare and distant values get a state.
    pub(super) fn start(
        &self,
        law: &Law,
        states: usize,
        least_variance: f64,
        (seed, index): (u64, usize),
    ) -> Result<HiddenMarkov> {
        let (mut random, len) = (Random::new(seed, index as u64), self.sorted.len());
        let mut cuts: Vec<usize> = match index {
            0 => (1..states).map(|state| state * len / states).collect(),
            _ if index % 2 == 1 => self.cuts_between_centers(states, &mut random),
            _ => (1..states).map(|_| random.index(len)).collect(),
        };
        cuts.extend([0, len]);
        cuts.sort_unstable();
        let share = |cut: &[usize]| moments(&self.sorted[cut[0].min(len - 1)..cut[1].max(cut[0] + 1).min(len)]);
        let (mut means, mut variances): (Vec<f64>, Vec<f64>) = cuts.windows(2).map(share).unzip();

        let emissions = match law {
            Law::Normal => {
                for (mean, variance) in means.iter_mut().zip(&mut variances) {
                    match index % 6 {
                        // States that differ in spread rather than in mean.
                        2 => (*mean, *variance) = (self.sorted[len / 2], self.variance * (2.0 * random.normal()).exp()),
                        3 | 4 => *variance += self.variance * random.uniform().powi(2),
                        _ if *variance == 0.0 => *variance = self.variance / (states * states) as f64,
                        _ => {}
                    }
                    *variance = variance.max(4.0 * least_variance);
                }
                Emissions::normal(means, variances)?
            }
            Law::Family(family) => {
                // A mean at an end of the support could never leave it.
                for mean in means.iter_mut().filter(|mean| !family.natural(**mean).is_finite()) {
                    *mean += 0.2 * random.uniform() * (self.mean - *mean);
                }
                Emissions::members(family.clone(), means)?
            }
        };

        let stickiness = if index == 0 { 0.0 } else { [0.0, 1.0, 9.0][random.index(3)] * states as f64 };
        let mut transition = Array2::from_shape_fn((states, states), |(i, j)| {
            (if index == 0 { 1.0 } else { 0.1 + random.gamma(1.0) }) + if i == j { stickiness } else { 0.0 }
        });
        transition.as_slice_mut().expect("it is new").chunks_exact_mut(states).for_each(normalise);
        Ok(HiddenMarkov { initial: vec![1.0 / states as f64; states], transition, emissions })
    }

    /// Each centre is drawn in proportion to its squared distance from the earlier ones.
    fn cuts_between_centers(&self, states: usize, random: &mut Random) -> Vec<usize> {
        let mut centers = vec![self.sorted[random.index(self.sorted.len())]];
        let mut distances = vec![f64::INFINITY; self.sorted.len()];
        while centers.len() < states {
            let newest = centers[centers.len() - 1];
            distances.iter_mut().zip(&self.sorted).for_each(|(least, x)| *least = least.min((x - newest).powi(2)));
            let total: f64 = distances.iter().sum();
            centers.push(self.sorted[choose(distances.iter().map(|distance| distance / total), random)]);
        }
        centers.sort_by(f64::total_cmp);
        centers.windows(2).map(|pair| self.sorted.partition_point(|&x| x <= pair[0].midpoint(pair[1]))).collect()
    }
}

fn moments(values: &[f64]) -> (f64, f64) {
    let (origin, count) = (values[0], values.len() as f64);
    let mean = origin + values.iter().map(|x| (x - origin) / count).sum::<f64>();
    (mean, values.iter().map(|x| (x - mean).powi(2) / count).sum())
}

/// Evenly spread windows, and those with the extreme values. `None` if that would save little.
pub(super) fn excerpt<'a>(sequences: &[&'a [f64]], states: usize) -> Option<Vec<&'a [f64]>> {
    let observed = |window: &[f64]| window.iter().filter(|x| !x.is_nan()).count();
    let windows: Vec<&[f64]> = sequences.iter().flat_map(|s| s.chunks(WINDOW)).filter(|w| observed(w) > 0).collect();
    let stride = windows.iter().map(|window| observed(window)).sum::<usize>() / (WINDOW * WINDOWS.max(5 * states));
    if stride < 2 {
        return None;
    }
    let extremes = [-1.0, 1.0].map(|sign| {
        let peaks = windows.iter().map(|window| window.iter().fold(f64::NEG_INFINITY, |most, x| most.max(sign * x)));
        peaks.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    });
    let chosen = (0..windows.len()).filter(|&index| index % stride == 0 || extremes.contains(&Some(index)));
    Some(chosen.map(|index| windows[index]).collect())
}
