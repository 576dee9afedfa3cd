//! Signed numbers far outside the range of a double, and the gamma function in that form.

use crate::double_double::{DoubleDouble, LN_2};
use crate::float::{exp, ln, power_of_two, round, sin_pi};
use crate::gamma::{LN_SQRT_TAU, STIRLING_FROM, reciprocal_gamma, stirling_remainder};
use core::f64::consts::{LOG2_E, PI};
use core::ops::{Div, Mul};
use num_traits::Float;

/// mantissa × 2^binary × exp(natural), with the mantissa near 1 unless it is 0 or infinite.
#[derive(Clone, Copy)]
pub(super) struct Extended {
    mantissa: f64,
    binary: i64,
    natural: DoubleDouble,
}

impl Extended {
    pub(super) fn new(value: f64) -> Self {
        let natural = DoubleDouble::new(0.0);
        if value == 0.0 || !value.is_finite() {
            return Self { mantissa: value, binary: 0, natural };
        }
        let (integer, exponent, sign) = value.integer_decode();
        let mantissa = f64::from(sign) * integer as f64 * f64::EPSILON;
        Self { mantissa, binary: i64::from(exponent) + 52, natural }
    }

    pub(super) fn times_power_of_two(self, exponent: i64) -> Self {
        Self { binary: self.binary + exponent, ..self }
    }

    pub(super) fn times_exp(self, exponent: DoubleDouble) -> Self {
        Self { natural: self.natural + exponent, ..self }
    }

    pub(super) fn sign(self) -> f64 {
        if self.mantissa == 0.0 { 0.0 } else { self.mantissa.signum() }
    }

    pub(super) fn ln_abs(self) -> f64 {
        let scale = LN_2 * self.binary as f64 + self.natural;
        scale.high + (scale.low + ln(self.mantissa.abs()))
    }

    pub(super) fn value(self) -> f64 {
        let doublings = round(self.natural.high * LOG2_E);
        let binary = doublings + self.binary as f64;
        if self.mantissa == 0.0 || binary < -2000.0 {
            return 0.0_f64.copysign(self.mantissa);
        }
        if binary > 2000.0 {
            return f64::INFINITY.copysign(self.mantissa);
        }
        let (fraction, half) = (exp((self.natural - LN_2 * doublings).high), binary as i32 / 2);
        self.mantissa * fraction * power_of_two(half) * power_of_two(binary as i32 - half)
    }
}

impl Mul for Extended {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let product = Self { mantissa: self.mantissa * other.mantissa, ..self };
        product.times_power_of_two(other.binary).times_exp(other.natural)
    }
}

impl Div for Extended {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let quotient = Self { mantissa: self.mantissa / other.mantissa, ..self };
        quotient.times_power_of_two(-other.binary).times_exp(-other.natural)
    }
}

/// Γ(z) away from its poles, by Stirling's series, the recurrence or the reflection formula (DLMF §5.11 and §5.5).
pub(super) fn gamma(z: DoubleDouble) -> Extended {
    if z.high >= STIRLING_FROM {
        let exponent = (z - 0.5) * z.ln() - z + (LN_SQRT_TAU + stirling_remainder(z.high));
        Extended::new(1.0).times_exp(exponent)
    } else if z.high > 1.0 {
        Extended::new(1.0 / reciprocal_gamma(z.high))
    } else if z.high > -0.5 {
        Extended::new(1.0 / reciprocal_gamma(z.high + 1.0)) / Extended::new(z.high)
    } else {
        let nearest = round(z.high);
        let sine = sin_pi((z - nearest).high) * sin_pi(nearest + 0.5);
        Extended::new(PI) / (Extended::new(sine) * gamma(-z + 1.0))
    }
}
