//! Tails of the gamma, beta and Student distributions.
//!
//! One tail is computed directly, as the density times a series or continued fraction, and is
//! never so close to 1 that the other loses more than two digits.

pub(crate) mod beta;
mod density;
mod expansions;
pub(crate) mod gamma;
mod inverse;
pub(crate) mod student;

use crate::float::{exp, ln, ln_1p};

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Lower,
    Upper,
}

impl Side {
    fn opposite(self) -> Self {
        if self == Self::Lower { Self::Upper } else { Self::Lower }
    }

    /// The sign of this tail's derivative.
    fn slope(self) -> f64 {
        if self == Self::Lower { 1.0 } else { -1.0 }
    }
}

/// factor × exp(exponent), which keeps its logarithm when it underflows.
#[derive(Clone, Copy)]
struct Scaled {
    factor: f64,
    exponent: f64,
}

impl Scaled {
    const fn plain(value: f64) -> Self {
        Self { factor: value, exponent: 0.0 }
    }

    fn over(self, divisor: f64) -> Self {
        let factor = self.factor / divisor;
        if factor < f64::MIN_POSITIVE {
            return Self { factor: 1.0, exponent: self.ln() - ln(divisor) };
        }
        Self { factor, ..self }
    }

    fn value(self) -> f64 {
        self.factor * exp(self.exponent)
    }

    fn ln(self) -> f64 {
        ln(self.factor) + self.exponent
    }
}

/// A distribution cut at a point.
#[derive(Clone, Copy)]
struct Tails {
    /// The side that was computed directly, and its probability.
    side: Side,
    mass: Scaled,
    /// The density of ln x (gamma) or of logit x (beta), which is log-concave.
    density: Scaled,
}

impl Tails {
    const UNDEFINED: Self = Self { mass: Scaled::plain(f64::NAN), ..Self::empty(Side::Lower) };

    const fn empty(side: Side) -> Self {
        Self { side, mass: Scaled::plain(0.0), density: Scaled::plain(0.0) }
    }

    fn probability(self, side: Side) -> f64 {
        if side == self.side { self.mass.value() } else { 1.0 - self.mass.value() }
    }

    fn ln_probability(self, side: Side) -> f64 {
        if side == self.side { self.mass.ln() } else { ln_1p(-self.mass.value()) }
    }

    /// The density over the probability.
    fn hazard(self, side: Side) -> f64 {
        if side == self.side {
            self.density.factor / self.mass.factor * exp(self.density.exponent - self.mass.exponent)
        } else {
            self.density.value() / self.probability(side)
        }
    }
}
