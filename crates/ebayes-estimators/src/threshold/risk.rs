//! Stein's unbiased estimate of a rule's risk, at any threshold in logarithmic time.
//!
//! A row with |z| = a, moved to δ(a), adds (δ − a)² + 2δ′ − 1.

use super::rule::Shape;

pub(super) struct Risk {
    shape: Shape,
    /// Each row's |z|, in increasing order.
    sizes: Vec<f64>,
    /// The weighted sums of 1, |z| and z² over the rows before each position.
    moments: Vec<[f64; 3]>,
    /// The weighted sum of 1/z² over the rows from each position on.
    reciprocals: Vec<f64>,
}

impl Risk {
    /// From each row's |z| and weight.
    pub(super) fn new(shape: Shape, mut rows: Vec<(f64, f64)>) -> Self {
        rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut moments, mut reciprocals) = (vec![[0.0; 3]; rows.len() + 1], vec![0.0; rows.len() + 1]);
        for (i, &(size, weight)) in rows.iter().enumerate() {
            let [count, sum, squares] = moments[i];
            moments[i + 1] = [count + weight, sum + weight * size, squares + weight * size * size];
        }
        for (i, &(size, weight)) in rows.iter().enumerate().rev() {
            reciprocals[i] = reciprocals[i + 1] + weight / (size * size).max(1e-200);
        }
        Self { shape, sizes: rows.into_iter().map(|row| row.0).collect(), moments, reciprocals }
    }

    /// √(2 ln n).
    pub(super) fn universal_threshold(&self) -> f64 {
        (2.0 * self.totals()[0].ln()).max(0.0).sqrt()
    }

    /// The threshold of least estimated risk, up to the universal one.
    pub(super) fn best_threshold(&self) -> f64 {
        let [count, _, squares] = self.totals();
        // The estimate rises with the threshold, and drops only where a row reaches a gentler slope.
        let edge = match self.shape {
            Shape::Linear => return count / (squares - count).max(0.0),
            Shape::Ramp { start, .. } => start,
            _ => 1.0,
        };
        let limit = self.universal_threshold();
        let candidates = self.sizes.iter().flat_map(|size| [*size, size / edge]).filter(|&t| t < limit);
        let scored = [limit, 0.0].into_iter().chain(candidates).map(|t| (self.at(t), t));
        scored.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(limit, |best| best.1)
    }

    /// The mean over the rows.
    pub(super) fn at(&self, t: f64) -> f64 {
        const TOP: f64 = f64::INFINITY;
        // The rows with |z| in (from, to], under δ = slope · |z| + offset.
        let straight = |from: f64, to: f64, slope: f64, offset: f64| {
            let ([count, sum, squares], tilt) = (self.between(from, to), slope - 1.0);
            let bias = tilt * (tilt * squares + 2.0 * offset * sum) + offset * offset * count;
            if count > 0.0 { bias + (2.0 * slope - 1.0) * count } else { 0.0 }
        };
        let count = self.totals()[0];
        let kept = match self.shape {
            Shape::Linear => return straight(-1.0, TOP, (1.0 + t).recip(), 0.0) / count,
            _ if self.between(t, TOP)[0] == 0.0 && self.shape != Shape::Hard => 0.0,
            Shape::Soft => straight(t, TOP, 1.0, -t),
            Shape::Garrote => self.between(t, TOP)[0] + t * t * self.reciprocals[self.rank(t)] * (t * t + 2.0),
            Shape::Ramp { start, end } => {
                let slope = 1.0 + (end - start).recip();
                straight(t, start * t, 1.0, -t)
                    + straight(start * t, end * t, slope, (1.0 - slope) * end * t)
                    + straight(end * t, TOP, 1.0, 0.0)
            }
            Shape::Hard => {
                // The jump adds 2t times the density of |z| at t, which a window has to estimate.
                let width = (3.0 / count.cbrt()).min(1.0);
                let near = self.between(t - width, t + width)[0] + self.between(-1.0, (width - t).max(-1.0))[0];
                straight(t, TOP, 1.0, 0.0) + if near > 0.0 { t * near / width } else { 0.0 }
            }
        };
        (straight(-1.0, t, 0.0, 0.0) + kept) / count
    }

    fn rank(&self, size: f64) -> usize {
        self.sizes.partition_point(|&other| other <= size)
    }

    fn between(&self, from: f64, to: f64) -> [f64; 3] {
        let (lower, upper) = (self.moments[self.rank(from)], self.moments[self.rank(to)]);
        [0, 1, 2].map(|power| upper[power] - lower[power])
    }

    fn totals(&self) -> [f64; 3] {
        self.moments[self.sizes.len()]
    }
}
