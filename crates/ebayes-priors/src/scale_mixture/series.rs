//! The nodes of a [`MixingTable`] outside a short window, summed by series.
//!
//! With the notation of [`table`](super::table), m(z) = Σ wₖ N(z; 0, 1 + tₖ), where tₖ = r²λₖ². The generating function of
//! the Laguerre polynomials Lⱼ = Lⱼ^(−½) (DLMF §18.12) gives two series, in which φ is the standard normal density:
//!
//! - for the *narrow* nodes, where t max(z², 1) is small, N(z; 0, 1 + t) = φ(z) Σⱼ Lⱼ(z²/2) (−t)ʲ;
//! - for the *wide* nodes, where t/max(z², 1) is large, N(z; 0, 1 + t) = φ(0) t^(−½) Σⱼ Lⱼ(−z²/2) (−1/t)ʲ.
//!
//! So those nodes enter only through sums of w times powers of λ, which all rows share. The same sums with alternating
//! signs give the difference between the even and the odd nodes of the whole rule, which checks each row.

use std::ops::Range;
use std::sync::OnceLock;

use ebayes_numeric::vectorized;

use super::table::MixingTable;

/// Windows start and end at multiples of this many nodes, which are called *cuts*. It is even, so that the signs of the
/// alternating sums match, and it fills a vector register.
pub(super) const CUT_SPACING: usize = 4;
/// A sum below this is set to 0, and an exponent is kept above the second, to avoid subnormal numbers.
const LEAST_SUM: f64 = 1e-200;
pub(super) const LEAST_EXPONENT: f64 = -400.0;
/// A row is left to a slower rule if √(2π) m(z) is below this, since those two floors could then affect it.
pub(super) const LEAST_TRUSTED_MARGINAL: f64 = 1e-130;

/// The series converge as powers of t (1 + z²/6) and of (1 + z²/6)/t. The 6 is from the growth of Lⱼ(−z²/2) for j near 12.
#[inline(always)]
pub(super) fn squared_size(z: f64) -> f64 {
    1.0 + z * z * (1.0 / 6.0)
}

/// The nodes at which both of those are above exp(−2 `reach`), from the logarithms of r and of the [`squared_size`].
#[inline]
pub(super) fn short_window(
    table: &MixingTable,
    ln_ratio: f64,
    ln_squared_size: f64,
    reach: f64,
) -> Option<Range<usize>> {
    let half_length = 0.5 * ln_squared_size + reach;
    let nodes = table.indices(-ln_ratio - half_length, -ln_ratio + half_length)?;
    // Student's t has no weight at small λ.
    let start = nodes.start.max(table.first_with_weight().min(nodes.end - 1));
    Some(start - start % CUT_SPACING..nodes.end.next_multiple_of(CUT_SPACING))
}

/// A value for each cut. It is computed on first use, since the rows of a data set need only a few.
pub(super) struct AtCuts<T>(Vec<OnceLock<Box<T>>>);

impl<T> AtCuts<T> {
    pub(super) fn new(table: &MixingTable) -> Self {
        Self((0..=table.weights().len() / CUT_SPACING).map(|_| OnceLock::new()).collect())
    }

    #[inline]
    pub(super) fn get(&self, cut: usize, compute: impl FnOnce() -> T) -> &T {
        self.0[cut / CUT_SPACING].get_or_init(|| Box::new(compute()))
    }
}

/// Sums of w times N powers of λ, over the nodes on one side of a cut. λ is measured in units of its value at the cut.
pub(super) struct PowerSums<const N: usize> {
    pub(super) plain: [f64; N],
    /// The even nodes less the odd ones.
    pub(super) alternating: [f64; N],
}

impl<const N: usize> PowerSums<N> {
    /// Entry j is Σ w λ^(2j + `first_power`) over the nodes before the cut.
    pub(super) fn narrow(table: &MixingTable, cut: usize, first_power: f64) -> Self {
        let ratios = Self::powers_of_step(table, first_power);
        let sums = Self::by_horner(table.weights()[table.first_with_weight().min(cut)..cut].iter(), &ratios);
        // The last node is one step before the cut, and is odd.
        Self {
            plain: std::array::from_fn(|j| sums.plain[j] * ratios[j]),
            alternating: std::array::from_fn(|j| -sums.alternating[j] * ratios[j]),
        }
    }

    /// Entry j is Σ w/λ^(2j + 1) over the nodes from the cut on.
    pub(super) fn wide(table: &MixingTable, cut: usize) -> Self {
        let weights = table.weights()[cut..].iter().rev().skip_while(|&&weight| weight == 0.0);
        Self::by_horner(weights, &Self::powers_of_step(table, 1.0))
    }

    fn powers_of_step(table: &MixingTable, first_power: f64) -> [f64; N] {
        std::array::from_fn(|j| (-(2.0 * j as f64 + first_power) * table.spacing.step).exp())
    }

    /// The sums relative to the last of the `weights`, by Horner's rule.
    fn by_horner<'a>(weights: impl Iterator<Item = &'a f64>, ratios: &[f64; N]) -> Self {
        let (mut plain, mut alternating) = ([0.0; N], [0.0; N]);
        let flushed = |sum: f64| if sum.abs() < LEAST_SUM { 0.0 } else { sum };
        vectorized! {
            for weight in weights {
                for j in 0..N {
                    plain[j] = flushed(weight + plain[j] * ratios[j]);
                    alternating[j] = flushed(weight - alternating[j] * ratios[j]);
                }
            }
        }
        Self { plain, alternating }
    }
}

/// Lⱼ(x) yʲ for j ≥ 1, from the two terms before it, by the recurrence of the Laguerre polynomials (DLMF §18.9). The terms
/// for j = −1 and 0 are 0 and 1.
#[inline(always)]
pub(super) fn laguerre_step(j: usize) -> impl Fn(f64, f64, [f64; 2]) -> f64 {
    let (degree, reciprocal) = (j as f64, (j as f64).recip());
    move |x, y, [earlier, last]| y * reciprocal * ((2.0 * degree - 1.5 - x) * last - (degree - 1.5) * y * earlier)
}
