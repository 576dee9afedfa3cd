//! The power series M(a, b, x) = Σ (a)ₖ xᵏ/((b)ₖ k!) (DLMF §13.2), in as much precision as its cancellation demands.
//!
//! Each attempt compares the size of its terms with their sum, and gives up if too few digits are left. The next
//! attempt has about twice the precision. The recurrences spare most arguments all but the first.

use super::big_float::BigFloat;
use super::extended::Extended;
use super::positive::PositiveSeries;
use super::recurrence;
use crate::double_double::DoubleDouble;
use crate::float::{power_of_two, sqrt};

/// The limit on terms, which bounds the time. Each higher precision gets proportionally fewer.
const MAX_TERMS: u32 = 1 << 22;
/// A series whose terms fall after fewer than this cancels by at most e to twice this power, which 106 bits can bear.
const SHORT_LENGTH: f64 = 14.0;
/// The sum is complete when the rest of the series is this many bits below it.
const GUARD_BITS: i32 = 56;
/// With b < 0 the terms fall, and rise again near k = −b. Once a term is below this share of the sum, the rest are
/// scanned in plain doubles, which is far cheaper than summing them.
const LOOK_AHEAD_SHARE: f64 = power_of_two(-GUARD_BITS - 8);
/// A double-double term must stay in this range, where both of its parts are normal numbers.
const DOUBLE_DOUBLE_RANGE: core::ops::Range<f64> = 1e-280..1e300;
/// Each double-double term is taken to add a relative error of 2 to minus this power.
const DOUBLE_DOUBLE_BITS: i32 = 102;
/// A double-double sum is accepted if its estimated relative error is below this.
const MAX_ERROR: f64 = 16.0 * f64::EPSILON;
/// The highest precision, in limbs of 64 bits.
const MAX_LIMBS: usize = 128;
/// Sums are scaled down by this power of two before they can overflow.
const RESCALE: i32 = 500;

/// M(a, b, x) for finite arguments.
#[inline]
pub(super) fn sum(a: DoubleDouble, b: f64, x: f64) -> Option<Extended> {
    let series = KummerSeries { a, b, x };
    let length = series.rough_length();
    if length.is_nan() || length > f64::from(MAX_TERMS) {
        return None;
    }
    if let Some(PositiveSeries { sum, exponent, .. }) = PositiveSeries::sum(a, b, 0.0, x) {
        return Some(Extended::new(sum).times_power_of_two(exponent));
    }
    // A short series is faster than the recurrences, and below b = −|x| they are seldom stable.
    let first_attempts = if length < SHORT_LENGTH || b < -x.abs() {
        series.in_double_double().or_else(|| recurrence::evaluate(a, b, x))
    } else {
        recurrence::evaluate(a, b, x).or_else(|| series.in_double_double())
    };
    first_attempts
        .or_else(|| series.in_limbs::<4>())
        .or_else(|| series.in_limbs::<8>())
        .or_else(|| series.in_limbs::<16>())
        .or_else(|| series.in_limbs::<32>())
        .or_else(|| series.in_limbs::<64>())
        .or_else(|| series.in_limbs::<MAX_LIMBS>())
}

struct KummerSeries {
    a: DoubleDouble,
    b: f64,
    x: f64,
}

impl KummerSeries {
    /// About how many terms pass before they decrease steadily.
    fn rough_length(&self) -> f64 {
        let (a, b, x) = (self.a.high.abs(), self.b, self.x.abs());
        let past_x = if b < -9.0 * x { 0.0 } else { (x - b).max(0.0) };
        let length = past_x + (sqrt(a) * sqrt(x)).min(a / b.abs() * x);
        if self.a.is_nonpositive_integer() { length.min(a) } else { length }
    }

    /// A bound on the sum of all terms after the k-th, as a multiple of that term.
    fn remainder_bound(&self, k: f64) -> f64 {
        // No later |(a + j) x/(j + 1)| exceeds this.
        let numerator = self.x.abs() * ((self.a.high + k).abs() / (k + 1.0)).max(1.0);
        let denominator = self.b + k;
        if denominator > numerator {
            numerator / (denominator - numerator)
        } else if -denominator > 8.0 * numerator + 50.0 {
            // The terms rise again where b + j crosses zero, but from too far below to matter.
            1.0
        } else {
            f64::INFINITY
        }
    }

    /// Whether the terms after the k-th, which is this `share` of the sum, are bounded by a negligible amount.
    fn is_last_term(&self, k: f64, share: f64) -> bool {
        share * self.remainder_bound(k) <= power_of_two(-GUARD_BITS)
    }

    /// Whether the terms after the `first`, which is this `share` of the sum, turn out to be negligible.
    fn stays_negligible(&self, first: f64, mut share: f64) -> bool {
        let (mut total, mut lifts) = (0.0, 0);
        for k in (first as u32..MAX_TERMS).map(f64::from) {
            share *= ((self.a.high + k + self.a.low) * self.x / ((self.b + k) * (k + 1.0))).abs();
            // The share is lifted before it can underflow, since it may still rise by as much. One that has fallen too far
            // in a single step has lost digits, unless the series has ended.
            if share < power_of_two(-2 * RESCALE) {
                return self.a.high + k + self.a.low == 0.0;
            } else if share < power_of_two(-RESCALE) {
                (share, lifts) = (share * power_of_two(RESCALE), lifts + 1);
            } else if share > 1.0 && lifts > 0 {
                (share, lifts) = (share * power_of_two(-RESCALE), lifts - 1);
            }
            let term = if lifts == 0 { share } else { share * power_of_two(-RESCALE) };
            total += term;
            if total.is_nan() || total > power_of_two(-GUARD_BITS) {
                return false;
            }
            if self.is_last_term(k + 1.0, term) {
                return true;
            }
        }
        false
    }

    fn in_double_double(&self) -> Option<Extended> {
        let (mut term, mut sum) = (DoubleDouble::new(1.0), DoubleDouble::new(1.0));
        let (mut total, mut scale, mut has_looked_ahead) = (1.0, 0, false);
        for k in (0..MAX_TERMS).map(f64::from) {
            let upper = self.a + k;
            let share = (term.high / sum.high).abs();
            let mut is_complete = share <= power_of_two(-GUARD_BITS) && self.is_last_term(k, share);
            if !is_complete && !has_looked_ahead && share < LOOK_AHEAD_SHARE {
                (is_complete, has_looked_ahead) = (self.stays_negligible(k, share), true);
            }
            if upper.high == 0.0 || is_complete {
                let error = total * (k + 1.0) * power_of_two(-DOUBLE_DOUBLE_BITS);
                return (error < MAX_ERROR * sum.high.abs()).then(|| Extended::new(sum.high).times_power_of_two(scale));
            }
            let numerator = upper * self.x;
            term = term * (numerator / (DoubleDouble::sum(self.b, k) * (k + 1.0)));
            if !DOUBLE_DOUBLE_RANGE.contains(&term.high.abs()) || numerator.high.abs() < DOUBLE_DOUBLE_RANGE.start {
                return None;
            }
            sum = sum + term;
            total += term.high.abs();
            if total > power_of_two(RESCALE) {
                (term, sum) = (term.times_power_of_two(-RESCALE), sum.times_power_of_two(-RESCALE));
                total *= power_of_two(-RESCALE);
                scale += i64::from(RESCALE);
            }
        }
        None
    }

    /// Term and sum are held over a common denominator, so that nothing is divided.
    fn in_limbs<const N: usize>(&self) -> Option<Extended> {
        let max_terms = MAX_TERMS / N as u32;
        if self.rough_length() > f64::from(max_terms) {
            return None;
        }
        let exact = BigFloat::<N>::new;
        let x = exact(self.x);
        // a + k and b + k.
        let (mut upper, mut lower) = (exact(self.a.high).plus(&exact(self.a.low)), exact(self.b));
        let (one, mut term, mut sum) = (exact(1.0), exact(1.0), exact(1.0));
        let (mut denominator, mut largest) = (BigFloat::<3>::new(1.0), 0);
        for k in 0..max_terms {
            let headroom = sum.log2() - term.log2() - i64::from(GUARD_BITS) - 1;
            let complete = headroom > 0 && self.remainder_bound(f64::from(k)) < power_of_two(headroom.min(1000) as i32);
            if upper.is_zero() || complete {
                let lost = largest - (sum.log2() - denominator.log2()) + 2 * i64::from((k + 1).ilog2());
                // Only a true zero of a polynomial cancels to nothing at the highest precision, if its terms use
                // at most half of the bits.
                let is_root = N == MAX_LIMBS && sum.is_zero() && largest < 32 * MAX_LIMBS as i64;
                return (is_root || lost + i64::from(GUARD_BITS) < BigFloat::<N>::PRECISION)
                    .then(|| sum.rounded() / denominator.rounded());
            }
            let factor = lower.times(&BigFloat::<2>::new(f64::from(k + 1)));
            term = term.times(&upper.times(&x));
            sum = sum.times(&factor).plus(&term);
            denominator = denominator.times(&factor);
            largest = largest.max(term.log2() - denominator.log2());
            (upper, lower) = (upper.plus(&one), lower.plus(&one));
        }
        None
    }
}
