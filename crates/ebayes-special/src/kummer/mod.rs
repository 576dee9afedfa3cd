//! Kummer's confluent hypergeometric function M(a, b, x).
//!
//! The power series and Kummer's transformation are in DLMF §13.2, and the expansion for large x is in DLMF §13.7.
//! Where the series cancels, recurrences in the parameters take its place. Where those are unstable, the precision is
//! raised until the cancellation is covered.

mod asymptotic;
mod big_float;
mod compensated;
mod extended;
mod positive;
mod recurrence;
mod series;

use crate::double_double::DoubleDouble;
use crate::float::{narrow, widen};
use extended::Extended;
use num_traits::Float;

/// A negative x is not reflected if its size is between this and [`UNREFLECTED_SHARE`] of |b|. The terms then fall from
/// the start, and reflecting would only lengthen the series.
const UNREFLECTED_FROM: f64 = 1e3;
const UNREFLECTED_SHARE: f64 = 0.9;
/// M has the sign of its limit at this |x|.
const NEARLY_INFINITE: f64 = 1e300;

/// Kummer's confluent hypergeometric function, M(a, b, x) = ₁F₁(a; b; x) = Σ (a)ₖ xᵏ/((b)ₖ k!).
///
/// It is NaN at the poles b = 0, −1, −2, …, unless a is an integer in b..=0, which ends the series
/// first. It overflows readily; [`ln_kummer_m`] does not.
///
/// Negative x is first reflected by M(a, b, x) = eˣ M(b − a, b, −x), with b − a held exactly. Then:
///
/// | Region | Method |
/// |---|---|
/// | x > \|a\| + \|b − a\| + 30 | the asymptotic series, if it converges without cancellation |
/// | a, b > 0 | the power series, whose terms are positive |
/// | a short series | the power series in 106 bits |
/// | otherwise | recurrences in a and b from positive values, in 106 bits |
/// | where those lose too many digits | the power series in 256 to 8192 bits, until it has outlasted its own cancellation |
///
/// The last three methods check their own error, so M keeps its relative accuracy even beside a zero. The last is needed
/// there and for some b < −|x|, and can take a millisecond. The result is NaN where the series would need more than
/// 8192 bits or four million terms, which takes a parameter beyond ±1000.
///
/// Worst measured relative error: 5.4·10⁻¹⁵ for 0 < a < b ≤ 50 and |x| ≤ 10⁴, and 2.4·10⁻¹⁴ for
/// parameters and x of either sign up to 1000.
///
/// ```
/// use ebayes_special::kummer_m;
/// assert!((kummer_m(1.0, 2.0, 3.0) - f64::exp_m1(3.0) / 3.0).abs() < 1e-14);
/// assert_eq!(kummer_m(-2.0, 1.0, 4.0), 1.0); // the Laguerre polynomial 1 − 2x + x²/2
/// ```
pub fn kummer_m<T: Float>(a: T, b: T, x: T) -> T {
    narrow(evaluate(widen(a), widen(b), widen(x)).map_or(f64::NAN, Extended::value))
}

/// ln |M(a, b, x)| and the sign of M, which is −1, 0 or 1. Both are NaN where [`kummer_m`] is.
///
/// The error of the logarithm, over max(1, |ln |M||), is within the relative error of [`kummer_m`].
///
/// ```
/// let (ln_m, sign) = ebayes_special::ln_kummer_m(1.0, 2.0, 1e4);
/// assert!((ln_m - (1e4 - f64::ln(1e4))).abs() < 1e-11);
/// assert_eq!(sign, 1.0);
/// ```
pub fn ln_kummer_m<T: Float>(a: T, b: T, x: T) -> (T, T) {
    let m = evaluate(widen(a), widen(b), widen(x));
    let (ln_abs, sign) = m.map_or((f64::NAN, f64::NAN), |m| (m.ln_abs(), m.sign()));
    (narrow(ln_abs), narrow(sign))
}

// This and `series::sum` are `#[inline]` so that the six precisions are compiled only in a program that calls M.
#[inline]
fn evaluate(a: f64, b: f64, x: f64) -> Option<Extended> {
    let polynomial = DoubleDouble::new(a).is_nonpositive_integer();
    let pole = DoubleDouble::new(b).is_nonpositive_integer() && !(polynomial && a >= b);
    if !a.is_finite() || b.is_nan() || x.is_nan() || pole {
        return None;
    }
    if a == 0.0 || x == 0.0 || b == f64::INFINITY && x.is_finite() {
        return Some(Extended::new(1.0));
    }
    let (a, rest) = (DoubleDouble::new(a), DoubleDouble::sum(b, -a));
    if !rest.high.is_finite() {
        return None;
    }
    if x.is_infinite() {
        let grows = x > 0.0 || polynomial || a.high < 0.0 && !rest.is_nonpositive_integer();
        let sign = evaluate(a.high, b, NEARLY_INFINITE.copysign(x))?.sign();
        return Some(Extended::new(sign * if grows { f64::INFINITY } else { 0.0 }));
    }
    if polynomial || (UNREFLECTED_FROM..UNREFLECTED_SHARE * b.abs()).contains(&-x) {
        series::sum(a, b, x)
    } else if x > 0.0 {
        let scaled = asymptotic::scaled(a, rest, b, x);
        scaled.map(|m| m.times_exp(DoubleDouble::new(x))).or_else(|| series::sum(a, b, x))
    } else {
        asymptotic::scaled(rest, a, b, -x).or_else(|| Some(series::sum(rest, b, -x)?.times_exp(DoubleDouble::new(x))))
    }
}
