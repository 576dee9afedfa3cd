//! M for large x (DLMF §13.7). With c = b − a,
//!
//! M(a, b, x) ~ Γ(b)/Γ(a) eˣ x⁻ᶜ Σ (c)ₖ (1 − a)ₖ/(k! xᵏ) + a part of size Γ(b)/Γ(c) x⁻ᵃ.

use super::extended::{Extended, gamma};
use crate::double_double::DoubleDouble;

/// Beyond this, the error of a logarithm times a parameter would show.
const MAX_PARAMETER: f64 = 1e5;
/// The sum of the absolute terms may be at most this multiple of the sum, which loses five bits.
const MAX_CANCELLATION: f64 = 32.0;
/// x must exceed |a| + |c| by this much. The series diverges, and for smaller x its least term is above rounding error.
const MIN_EXCESS: f64 = 30.0;
/// The series ends when a term is below this share of the sum.
const TOLERANCE: f64 = 0.125 * f64::EPSILON;
/// A longer series is left to the power series.
const MAX_TERMS: u32 = 2000;
/// The second part is negligible below e to this power times the first, which is less than one rounding error.
const LN_NEGLIGIBLE: f64 = -38.0;

/// e⁻ˣ M(a, b, x), if the first part alone gives it to full accuracy.
pub(super) fn scaled(a: DoubleDouble, c: DoubleDouble, b: f64, x: f64) -> Option<Extended> {
    let size = a.high.abs() + c.high.abs();
    if x < size + MIN_EXCESS || size > MAX_PARAMETER || a.is_nonpositive_integer() {
        return None;
    }
    let ln_x = DoubleDouble::new(x).ln();
    let first = (Extended::new(series(a.high, c.high, x)?) / gamma(a)).times_exp(-(c * ln_x));
    // The second part has a series too, whose growth a binomial series bounds.
    let growth = a.high.abs() * (c.high.abs() + 1.0) / (x - c.high.abs() - 1.0);
    let negligible =
        c.is_nonpositive_integer() || growth - x - a.high * ln_x.high - (gamma(c) * first).ln_abs() < LN_NEGLIGIBLE;
    negligible.then(|| first * gamma(DoubleDouble::new(b)))
}

fn series(a: f64, c: f64, x: f64) -> Option<f64> {
    // The terms start out like those of exp(c (1 − a)/x).
    if c * (1.0 - a) < -2.0 * x {
        return None;
    }
    let (mut term, mut sum, mut total) = (1.0, 1.0, 1.0);
    for k in (1..MAX_TERMS).map(f64::from) {
        let ratio = (c + (k - 1.0)) * (k - a) / (k * x);
        term *= ratio;
        sum += term;
        total += term.abs();
        if term.abs() <= TOLERANCE * sum.abs() {
            return (sum.is_finite() && total <= MAX_CANCELLATION * sum.abs()).then_some(sum);
        }
        if k > x && ratio.abs() > 1.0 {
            break;
        }
    }
    None
}
