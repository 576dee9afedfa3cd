//! Plain floating-point arithmetic that carries its own rounding error along, to first order (Ogita, Rump and Oishi,
//! 2005, SIAM Journal on Scientific Computing 26).
//!
//! Unlike the low part of a double-double, the error is never folded back into the value. It therefore shows how far a
//! long computation has amplified its rounding, and the corrected result is wrong by about ε times the error.

use crate::double_double::DoubleDouble;
use crate::float::power_of_two;
use core::ops::Add;
use num_traits::Float;

#[derive(Clone, Copy)]
pub(super) struct Compensated {
    /// What plain arithmetic gives.
    pub(super) value: f64,
    /// What must be added to it.
    pub(super) error: f64,
}

impl Compensated {
    #[inline]
    pub(super) fn new(value: f64) -> Self {
        Self { value, error: 0.0 }
    }

    /// The number, with a value so rounded that sums of such values are exact while their size stays within `limit`.
    #[inline]
    pub(super) fn on_grid(number: DoubleDouble, limit: f64) -> Self {
        let value = (number.high + 4.0 * limit) - 4.0 * limit;
        Self { value, error: (number.high - value) + number.low }
    }

    /// The product. `FUSED` says that the processor has a fused multiply-add, which gives the rounding error in one step.
    #[inline(always)]
    pub(super) fn times<const FUSED: bool>(self, other: Self) -> Self {
        let value = self.value * other.value;
        let rounding = match FUSED {
            true => Float::mul_add(self.value, other.value, -value),
            false => DoubleDouble::product(self.value, other.value).low,
        };
        Self { value, error: (rounding + self.value * other.error) + self.error * other.value }
    }

    #[inline]
    pub(super) fn times_power_of_two(self, exponent: i32) -> Self {
        let power = power_of_two(exponent);
        Self { value: self.value * power, error: self.error * power }
    }
}

impl Add for Compensated {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        let sum = DoubleDouble::sum(self.value, other.value);
        Self { value: sum.high, error: (sum.low + other.error) + self.error }
    }
}
