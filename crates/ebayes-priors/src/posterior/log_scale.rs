//! Arithmetic on probabilities that are held as logarithms.
//!
//! Every sum uses the identity ln Σ e^aᵢ = m + ln Σ e^(aᵢ − m), with m the largest aᵢ, so that nothing overflows.

use ebayes_core::TailProbabilities;
use ebayes_numeric::vectorized;
use ebayes_special::{ln_1m_exp, slice};

/// ln √(2π).
pub(crate) const LN_ROOT_TWO_PI: f64 = 0.918_938_533_204_672_8;

/// 1/√(2π).
pub(crate) const NORMAL_PEAK: f64 = 0.398_942_280_401_432_7;

/// A term whose logarithm is this far below the largest is set to 0. From about 708 on, its exponential would be a
/// subnormal number, on which arithmetic is slow.
const FLUSHED_BELOW: f64 = 700.0;

/// In a sum of two terms, the log ratio of the smaller to the larger is raised to this. The error, e⁻¹⁰⁰, is far below
/// rounding, and the floor keeps out subnormal numbers and the NaN of −∞ − (−∞).
const LEAST_LN_RATIO: f64 = -100.0;

/// The number of partial results in a reduction: as many `f64` as the widest vector register holds.
pub(crate) const LANES: usize = 8;

/// Both tail probabilities of a continuous distribution, from the logarithm of one that is not near 1.
pub(crate) fn from_tail(ln_tail: f64, is_below: bool) -> TailProbabilities {
    let ln_tail = ln_tail.min(0.0);
    let tails = TailProbabilities::continuous(ln_tail, ln_1m_exp(ln_tail));
    if is_below { tails } else { tails.mirrored() }
}

/// Returns ln Σ e^aᵢ, and replaces each aᵢ in `logs` by e^(aᵢ − max a). If all are −∞, they stay so.
pub(crate) fn exponentiate(logs: &mut [f64]) -> f64 {
    let largest = vectorized! { fold(logs, f64::NEG_INFINITY, |a, b| if b > a { b } else { a }) };
    if largest == f64::NEG_INFINITY {
        return largest;
    }
    vectorized! {
        for log in logs.iter_mut() {
            *log = if *log < largest - FLUSHED_BELOW { f64::NEG_INFINITY } else { *log - largest };
        }
    }
    slice::exp(logs);
    largest + vectorized! { sum(logs) }.ln()
}

/// Adds a weighted mixture component to many marginal densities: each of `logs` becomes
/// ln(e^log + e^(`ln_weight` + term)). `terms` is overwritten.
pub(crate) fn add_ln_terms(logs: &mut [f64], ln_weight: f64, terms: &mut [f64]) {
    // ln(eᵃ + eᵇ) = max(a, b) + ln(1 + e^−|a − b|).
    vectorized! {
        for (log, term) in logs.iter_mut().zip(&mut *terms) {
            let added = ln_weight + *term;
            *term = (-(*log - added).abs()).max(LEAST_LN_RATIO);
            *log = log.max(added);
        }
    }
    slice::exp(terms);
    slice::ln_1p(terms);
    vectorized! { logs.iter_mut().zip(&*terms).for_each(|(log, excess)| *log += excess) }
}

/// The sum, by [`fold`].
#[inline(always)]
pub(super) fn sum(values: &[f64]) -> f64 {
    fold(values, 0.0, |a, b| a + b)
}

/// A reduction in [`LANES`] partial results, which vectorises and has the same order on every processor.
#[inline(always)]
pub(super) fn fold(values: &[f64], identity: f64, combine: impl Fn(f64, f64) -> f64 + Copy) -> f64 {
    let (blocks, rest) = values.as_chunks::<LANES>();
    let lanes =
        blocks.iter().fold([identity; LANES], |lanes, block| std::array::from_fn(|i| combine(lanes[i], block[i])));
    // `black_box` stops the compiler from narrowing the vectors of the loop above to suit this last step.
    std::hint::black_box(lanes).iter().chain(rest).copied().fold(identity, combine)
}
