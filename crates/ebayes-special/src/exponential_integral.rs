//! The exponential integrals.

use crate::float::{narrow, widen};
use crate::kernel;
use num_traits::Float;

/// The exponential integral E₁(x) = ∫ₓ^∞ e⁻ᵗ/t dt. It is ∞ at 0 and NaN for x < 0.
///
/// Up to x = 1 it is a polynomial minus ln x. Above, it is e⁻ˣ/(x + R(x)) with one rational
/// function R. It underflows from x = 702, where [`e1_scaled`] does not.
///
/// ```
/// assert!((ebayes_special::e1(1.0_f64) - 0.21938393439552029).abs() < 1e-16);
/// ```
pub fn e1<T: Float>(x: T) -> T {
    narrow(kernel::e1(widen(x)))
}

/// The scaled exponential integral eˣ E₁(x). It is ∞ at 0 and NaN for x < 0.
///
/// The method is that of [`e1`].
///
/// ```
/// assert!((ebayes_special::e1_scaled(1000.0_f64) - 0.0009990019940238808).abs() < 1e-18);
/// ```
pub fn e1_scaled<T: Float>(x: T) -> T {
    narrow(kernel::e1_scaled(widen(x)))
}
