//! Integrals of exp(±t²).
//!
//! The rational fits only supply a correction to each reciprocal's leading term, which damps
//! their rounding errors.

use super::elementary::{exp_of_sum, ln_of_sum};
use crate::coefficients::{DAWSON, ERFCX};
use crate::lanes::Lanes;
use core::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

const SQRT_PI: f64 = 1.772_453_850_905_516;
/// Beyond this, the first term of an asymptotic series in 1/x² is exact to rounding.
const ASYMPTOTIC: f64 = 2e8;

#[inline(always)]
pub(crate) fn dawson<V: Lanes>(x: V) -> V {
    let far = x.magnitude().above(ASYMPTOTIC);
    let square = x * x;
    let (p, q) = DAWSON.parts(square);
    (x * q).replace(far, 0.5) / V::choose(far, x, (square + square).times_plus(q, p))
}

#[inline(always)]
pub(crate) fn erfcx<V: Lanes>(x: V) -> V {
    let right = erfcx_of_positive(x.magnitude());
    let negative = x.below(0.0);
    if !V::any(negative) {
        return right;
    }
    let growth = exp_of_square(x.at_least(-27.0).at_most(0.0), 1.0);
    V::choose(negative, growth + growth - right, right)
}

#[inline(always)]
pub(crate) fn normal_cdf<V: Lanes>(x: V) -> V {
    let distance = x.magnitude().at_most(40.0);
    let tail = (scaled_normal_tail(distance) * exp_of_square(distance, -0.5)).at_most(0.5);
    V::choose(x.below(0.0), tail, -tail + 1.0)
}

#[inline(always)]
pub(crate) fn ln_normal_cdf<V: Lanes>(x: V) -> V {
    let negative = x.below(0.0);
    let scaled = scaled_normal_tail(x.magnitude().at_most(1e200));
    let exponent = x * -0.5 * x;
    if V::all(negative) {
        return ln_of_sum(scaled, x.constant(0.0)) + exponent;
    }
    let tail = scaled * exp_of_square(x.at_least(0.0).at_most(40.0), -0.5);
    let cdf = -tail + 1.0;
    let correction = (-tail - (cdf - 1.0)).replace(negative, 0.0);
    ln_of_sum(V::choose(negative, scaled, cdf), correction) + exponent.replace(!negative, 0.0)
}

/// exp(x²/2) Φ(−x) for x ≥ 0.
#[inline(always)]
fn scaled_normal_tail<V: Lanes>(x: V) -> V {
    erfcx_of_positive(x * FRAC_1_SQRT_2) * 0.5
}

#[inline(always)]
fn erfcx_of_positive<V: Lanes>(x: V) -> V {
    let far = x.above(ASYMPTOTIC);
    let (p, q) = ERFCX.parts(x);
    q.replace(far, 0.5 * FRAC_2_SQRT_PI) / V::choose(far, x, (x * SQRT_PI).times_plus(q, p))
}

/// exp(factor × x²) for |x| ≤ 40 and a factor that is a power of two. Rounding x² would cost
/// up to three digits, so x is split into a head whose square is exact, and the rest.
#[inline(always)]
fn exp_of_square<V: Lanes>(x: V, factor: f64) -> V {
    let head = x.bits_and(u64::MAX << 27);
    exp_of_sum(head * head * factor, (x - head) * (x + head) * factor)
}
