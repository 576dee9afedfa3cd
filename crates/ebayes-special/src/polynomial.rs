//! Polynomials and their ratios, constant term first.

use crate::lanes::Lanes;

#[inline(always)]
pub(crate) fn horner<V: Lanes, const N: usize>(x: V, coefficients: &[f64; N]) -> V {
    let mut sum = x.constant(coefficients[N - 1]);
    for k in (0..N - 1).rev() {
        sum = sum.times_plus(x, x.constant(coefficients[k]));
    }
    sum
}

/// Horner's rule in x² on pairs of terms: half the latency, for one more multiplication.
#[inline(always)]
pub(crate) fn paired_horner<V: Lanes, const N: usize>(x: V, coefficients: &[f64; N]) -> V {
    let square = x * x;
    let mut sum = x.constant(coefficients[N - 1]);
    if N.is_multiple_of(2) {
        sum = sum.times_plus(x, x.constant(coefficients[N - 2]));
    }
    for k in (0..(N - 1) / 2).rev() {
        let (even, odd) = (x.constant(coefficients[2 * k]), x.constant(coefficients[2 * k + 1]));
        sum = sum.times_plus(square, odd.times_plus(x, even));
    }
    sum
}

pub(crate) struct Rational<const M: usize, const N: usize> {
    pub(crate) numerator: [f64; M],
    pub(crate) denominator: [f64; N],
}

impl<const M: usize, const N: usize> Rational<M, N> {
    /// Numerator and denominator, for callers that fold the division into another.
    #[inline(always)]
    pub(crate) fn parts<V: Lanes>(&self, x: V) -> (V, V) {
        (paired_horner(x, &self.numerator), paired_horner(x, &self.denominator))
    }

    #[inline(always)]
    pub(crate) fn at(&self, x: f64) -> f64 {
        let (numerator, denominator) = self.parts(x);
        numerator / denominator
    }
}
