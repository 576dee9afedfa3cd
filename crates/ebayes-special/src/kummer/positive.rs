//! The power series of M for a, b, x > 0. Its terms are positive, so plain doubles are enough.

use crate::double_double::DoubleDouble;
use crate::float::{power_of_two, round};

/// Beyond this many terms, plain doubles collect too much rounding error.
const MAX_TERMS: u32 = 2000;
/// The sum is complete when the rest of the series is below this share of it.
const TOLERANCE: f64 = power_of_two(-56);
/// Arguments in this range cannot make one step overflow or underflow.
const ORDINARY: core::ops::Range<f64> = 1e-50..1e50;
/// The sums are scaled down by this power of two before they can overflow.
const RESCALE: i32 = 500;

/// M and x ∂M/∂x, each over 2 to the `exponent`.
pub(super) struct PositiveSeries {
    pub(super) sum: f64,
    pub(super) x_derivative: f64,
    pub(super) exponent: i64,
}

impl PositiveSeries {
    /// The series of M(a, b + b_steps, x) for a whole number `b_steps`, if the arguments are positive and it is short.
    pub(super) fn sum(a: DoubleDouble, b: f64, b_steps: f64, x: f64) -> Option<Self> {
        if ![a.high, b + b_steps, x].iter().all(|argument| ORDINARY.contains(argument)) {
            return None;
        }
        let (ax, whole_b, fraction_of_b) = (a * x, round(b) + b_steps, b - round(b));
        let (mut term, mut sum, mut x_derivative, mut exponent) = (1.0, 1.0, 0.0, 0);
        for k in (1..=MAX_TERMS).map(f64::from) {
            // a + k and b + k would round the same way for many k in a row; these forms do not.
            term *= ((k - 1.0) * x + ax.low + ax.high) / (fraction_of_b * k + (whole_b + (k - 1.0)) * k);
            sum += term;
            x_derivative += k * term;
            if term <= TOLERANCE * sum {
                // No later term is more than this multiple of the one before it.
                let ratio = x * ((a.high + k) / (k + 1.0)).max(1.0) / (b + b_steps + k);
                if term * ratio <= TOLERANCE * sum * (1.0 - ratio) {
                    return Some(Self { sum, x_derivative, exponent });
                }
            } else if sum > power_of_two(RESCALE) {
                [term, sum, x_derivative] = [term, sum, x_derivative].map(|value| value * power_of_two(-RESCALE));
                exponent += i64::from(RESCALE);
            }
        }
        None
    }
}
