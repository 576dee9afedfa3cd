//! A uniform prior under normal noise.
//!
//! Let θ be uniform on (lower, upper), and x ~ N(θ, se²). In standard errors, the distance of x beyond the nearer end
//! is a = max(lower − x, x − upper)/se, which is negative inside, and the prior's width is w = (upper − lower)/se. The
//! marginal density of x is (Q(a) − Q(a + w))/(upper − lower). Here Q is the standard normal upper tail, φ is the
//! standard normal density, and erfcx(t) = e^(t²) erfc(t).
//!
//! That difference underflows far outside the prior, and cancels when w is small. So with Q(z) = ½ e^(−z²/2)
//! erfcx(z/√2), it is computed in one of three forms:
//!
//! | Case | Q(a) − Q(a + w) |
//! |---|---|
//! | Outside, a ≥ 0 | e^(−a²/2) × ½ (erfcx(a/√2) − r erfcx((a + w)/√2)), where r = e^(−w (a + w/2)) |
//! | Inside, a < 0 | 1 − Q(−a) − Q(a + w) |
//! | Narrow | φ(m) w (1 + (m² − 1) w²/24), the series about the midpoint m = a + w/2 |
//!
//! Just above the switch to the series, cancellation leaves a relative error of about 1e-13.

use std::borrow::Cow;
use std::f64::consts::FRAC_1_SQRT_2;

use ebayes_core::Support;
use ebayes_numeric::vectorized;
use ebayes_special::{normal_cdf, slice};

use crate::location_scale::{BLOCK, Placement};
use crate::posterior::{LN_ROOT_TWO_PI, NORMAL_PEAK};

/// The series is used where w (1 + m) is below this. Its error grows as the fourth power of that, and the cancellation
/// in the other forms as the reciprocal.
const NARROW: f64 = 2e-3;
/// The floor on the exponents of r and of e^(−a²/2), which avoids subnormal numbers, on which arithmetic is slow. A
/// term with a factor of e⁻¹⁰⁰ is lost in rounding beside the other term of its form, so the floor changes no result.
const LEAST_EXPONENT: f64 = -100.0;
/// An end this many standard errors beyond a row changes its marginal density by under 1e-13.
const END_REACH: f64 = 7.5;
/// In `exceedance`, a prior narrower than this many standard errors counts as a point at its upper end, because the
/// exact formula cancels as w falls. At z standard errors, that makes a relative error of about w max(z, 1)/2.
const POINT_WIDTH: f64 = 1e-4;

/// The log marginal densities under the uniform prior on `center` + `range`, which may be a point.
pub(super) fn ln_marginals(center: f64, range: Support, x: &[f64], se: &[f64], out: &mut [f64]) {
    let width = range.upper - range.lower;
    if width == 0.0 {
        return Placement { center, scale: 0.0 }.normal_ln_marginals(x, se, out);
    }
    let ln_width = width.ln();
    for ((x, se), out) in x.chunks(BLOCK).zip(se.chunks(BLOCK)).zip(out.chunks_mut(BLOCK)) {
        let len = out.len();
        let mut scratch = [[0.0; BLOCK]; 6];
        // In the notation above: a, w, the erfcx at the nearer and the farther end, r, and e^(−a²/2).
        let [outside, spans, near, far, ratios, gaussians] = scratch.each_mut().map(|column| &mut column[..len]);
        let (x, se) = (&x[..len], &se[..len]);
        vectorized! {
            for i in 0..len {
                let (offset, inverse) = (x[i] - center, 1.0 / se[i]);
                (outside[i], spans[i]) = ((range.lower - offset).max(offset - range.upper) * inverse, width * inverse);
                (near[i], far[i]) = (FRAC_1_SQRT_2 * outside[i].abs(), FRAC_1_SQRT_2 * (outside[i] + spans[i]));
                ratios[i] = (-spans[i] * (outside[i] + 0.5 * spans[i])).max(LEAST_EXPONENT);
                gaussians[i] = (-0.5 * outside[i] * outside[i]).max(LEAST_EXPONENT);
            }
        }
        slice::erfcx(near);
        slice::erfcx(far);
        slice::exp(ratios);
        slice::exp(gaussians);
        // Each form is written as factor × e^exponent, so that its logarithm can be taken without underflow. The factor
        // is stored in `out`, and the exponent in `gaussians`. `apart` is the form for an estimate outside the prior.
        // All three are computed for every row, since a loop without branches can be vectorised.
        vectorized! {
            for i in 0..len {
                let (middle, beyond) = (outside[i] + 0.5 * spans[i], ratios[i] * far[i]);
                let inside = (1.0 - 0.5 * gaussians[i] * (near[i] + beyond), 0.0);
                let apart = (0.5 * (near[i] - beyond), -0.5 * outside[i] * outside[i]);
                let bend = 1.0 + (middle * middle - 1.0) * spans[i] * spans[i] * (1.0 / 24.0);
                let narrow = (NORMAL_PEAK * spans[i] * bend, -0.5 * middle * middle);
                let wide = if outside[i] < 0.0 { inside } else { apart };
                (out[i], gaussians[i]) = if spans[i] * (1.0 + middle) < NARROW { narrow } else { wide };
            }
        }
        slice::ln(out);
        vectorized! { out.iter_mut().zip(&*gaussians).for_each(|(log, exponent)| *log += exponent - ln_width) }
    }
}

/// Rows under the many uniform priors that run from one centre, or are symmetric about it.
///
/// Once such a prior's end is well beyond a row, the row's marginal density is a constant over the prior's width. In a
/// fit, that is so for most pairs of a row and an end.
pub(super) struct UniformsAbout<'a> {
    center: f64,
    is_symmetric: bool,
    x: &'a [f64],
    se: Cow<'a, [f64]>,
    /// For ends below the centre, and above it.
    sides: [FarEnds; 2],
}

/// For each row, the distance from the centre beyond which an end does not affect it, and the logarithm of that constant.
struct FarEnds {
    distances: Vec<f64>,
    ln_constants: Vec<f64>,
}

impl<'a> UniformsAbout<'a> {
    pub(super) fn new(center: f64, is_symmetric: bool, x: &'a [f64], se: Cow<'a, [f64]>) -> Self {
        let sides = [-1.0, 1.0].map(|side| {
            let of_row = |(x, se): (&f64, &f64)| match side * (x - center) {
                offset if is_symmetric => (offset.abs() + END_REACH * se, f64::INFINITY),
                offset => (offset.max(0.0) + END_REACH * se, offset / se),
            };
            let (distances, mut scores): (Vec<f64>, Vec<f64>) = x.iter().zip(&*se).map(of_row).unzip();
            slice::ln_normal_cdf(&mut scores);
            FarEnds { distances, ln_constants: scores }
        });
        Self { center, is_symmetric, x, se, sides }
    }

    /// The log marginal densities of the rows from `first` on, under the prior with this `end`.
    pub(super) fn ln_marginals(&self, end: f64, first: usize, out: &mut [f64]) {
        let range = if self.is_symmetric { Support::new(-end, end) } else { Support::new(end.min(0.0), end.max(0.0)) };
        let (ln_width, far) = ((range.upper - range.lower).ln(), &self.sides[usize::from(end > 0.0)]);
        out.iter_mut().zip(&far.ln_constants[first..]).for_each(|(value, ln_constant)| *value = ln_constant - ln_width);

        for (first, out) in (first..).step_by(BLOCK).zip(out.chunks_mut(BLOCK)) {
            // The rows that the end does affect are listed without a branch, which could not be predicted.
            let (mut positions, mut count) = ([0_u8; BLOCK], 0);
            for (position, &distance) in far.distances[first..first + out.len()].iter().enumerate() {
                positions[count] = position as u8;
                count += usize::from(end.abs() <= distance);
            }
            if count == out.len() {
                ln_marginals(self.center, range, &self.x[first..], &self.se[first..], out);
            } else if count > 0 {
                let (mut x, mut se, mut values) = ([0.0; BLOCK], [0.0; BLOCK], [0.0; BLOCK]);
                let positions = positions[..count].iter().map(|&position| usize::from(position));
                for (index, position) in positions.clone().enumerate() {
                    (x[index], se[index]) = (self.x[first + position], self.se[first + position]);
                }
                ln_marginals(self.center, range, &x, &se, &mut values[..count]);
                positions.zip(values).for_each(|(position, value)| out[position] = value);
            }
        }
    }
}

/// The probability that an effect uniform on `range`, plus noise, exceeds `x`.
///
/// It is the mean of Q over the range, and the integral of Q from z upward is φ(z) − z Q(z). This is not on the
/// log scale, so it underflows to 0 about 38 standard errors above the range.
pub(super) fn exceedance(range: Support, x: f64, se: f64) -> f64 {
    let (near, far) = ((x - range.upper) / se, (x - range.lower) / se);
    if far - near < POINT_WIDTH {
        return normal_cdf(-near);
    }
    let beyond = |z: f64| (-0.5 * z * z - LN_ROOT_TWO_PI).exp() - z * normal_cdf(-z);
    ((beyond(near) - beyond(far)) / (far - near)).clamp(0.0, 1.0)
}
