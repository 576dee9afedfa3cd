//! The one form in which every fitted ln f is kept.

use crate::LnDensity;

/// A map from the data's units to a scale on which a group lies within about ±1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub(crate) origin: f64,
    pub(crate) unit: f64,
}

impl Frame {
    pub(crate) fn between(lower: f64, upper: f64) -> Self {
        Self { origin: lower.midpoint(upper), unit: 0.5 * (upper - lower) }
    }

    pub(crate) fn position(self, x: f64) -> f64 {
        (x - self.origin) / self.unit
    }
}

/// A log-density as quintic pieces that match its value and two derivatives at some nodes.
#[derive(Clone, Debug)]
pub(crate) struct Curve {
    frame: Frame,
    nodes: Vec<f64>,
    /// For each interval, the coefficients of the powers of the distance from its start.
    pieces: Vec<[f64; 6]>,
}

impl Curve {
    /// From two or more increasing `nodes`, and the log-density at each, all in the frame's units.
    pub(crate) fn through(frame: Frame, nodes: Vec<f64>, at: impl Fn(f64) -> LnDensity) -> Self {
        let known: Vec<LnDensity> = nodes.iter().map(|&t| at(t)).collect();
        let piece = |(ends, known): (&[f64], &[LnDensity])| {
            let (h, a, b) = (ends[1] - ends[0], known[0], known[1]);
            // What the parabola of the left end misses at the right one.
            let value = (b.value - a.value - h * (a.slope + 0.5 * h * a.curvature)) / h.powi(3);
            let slope = (b.slope - a.slope - h * a.curvature) / (h * h);
            let curvature = (b.curvature - a.curvature) / h;
            [
                a.value - frame.unit.ln(),
                a.slope,
                0.5 * a.curvature,
                10.0 * value - 4.0 * slope + 0.5 * curvature,
                (-15.0 * value + 7.0 * slope - curvature) / h,
                (6.0 * value - 3.0 * slope + 0.5 * curvature) / (h * h),
            ]
        };
        Self { frame, pieces: nodes.windows(2).zip(known.windows(2)).map(piece).collect(), nodes }
    }

    /// Multiplies the density by `share`.
    pub(crate) fn scale(&mut self, share: f64) {
        self.pieces.iter_mut().for_each(|piece| piece[0] += share.ln());
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.frame.unit.powi(2).is_normal() && self.pieces.as_flattened().iter().all(|term| term.is_finite())
    }

    /// The first and last node, in the data's units.
    pub(crate) fn ends(&self) -> [f64; 2] {
        [self.nodes[0], self.nodes[self.pieces.len()]].map(|t| self.frame.origin + self.frame.unit * t)
    }

    #[inline]
    pub(crate) fn at(&self, x: f64) -> LnDensity {
        let per_unit = self.frame.unit.recip();
        let t = (x - self.frame.origin) * per_unit;
        let index = self.nodes[1..self.pieces.len()].partition_point(|&node| node <= t);
        let (d, [c0, c1, c2, c3, c4, c5]) = (t - self.nodes[index], self.pieces[index]);
        LnDensity::new(
            c0 + d * (c1 + d * (c2 + d * (c3 + d * (c4 + d * c5)))),
            (c1 + d * (2.0 * c2 + d * (3.0 * c3 + d * (4.0 * c4 + d * 5.0 * c5)))) * per_unit,
            (2.0 * c2 + d * (6.0 * c3 + d * (12.0 * c4 + d * 20.0 * c5))) * per_unit * per_unit,
        )
    }
}
