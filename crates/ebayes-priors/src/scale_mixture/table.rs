//! A mixing density, tabulated once at the nodes of a trapezoid rule, and the fast evaluation of a row from it.
//!
//! The prior is a scale mixture of normals, θ | λ ~ N(center, (scale × λ)²), and the mixing density is that of λ. A row
//! is an estimate x ~ N(θ, se²). The nodes λₖ are evenly spaced in u = ln λ, and the weight wₖ is the step times the
//! density of u. With z = (x − center)/se and r = scale/se, the marginal density of z is
//!
//! m(z) = Σ wₖ N(z; 0, 1 + r²λₖ²).
//!
//! Only a *window* of the nodes needs to be evaluated for a row. On either side of it, the normal density has a short
//! expansion. With φ the standard normal density:
//!
//! - for the *narrow* nodes, where rλ max(|z|, 1) is small, it is φ(z) (1 + (z² − 1) r²λ²/2 + …);
//! - for the *wide* nodes, where rλ/max(|z|, 1) is large, it is φ(0) (1/(rλ) − (z² + 1)/(2r³λ³) + …).
//!
//! So the narrow nodes enter only through Σ w and Σ wλ², and the wide ones through Σ w/λ and Σ w/λ³. These are
//! tabulated as running sums. A row then costs the same however heavy the mixing density's tails are.
//!
//! The trapezoid rule converges geometrically here (Trefethen and Weideman, 2014, SIAM Review 56). Its even and its odd
//! nodes are two rules of twice the step, and each row is checked by comparing them. A method returns `None` if that
//! check fails, or if the window leaves the table, and the caller then uses a slower rule. The window is our own
//! device.

use std::ops::Range;
use std::sync::OnceLock;

use ebayes_core::Posterior;
use ebayes_special::slice;

use crate::location_scale::Placement;
use crate::posterior::{Gaussians, LANES};

/// The table covers |u| up to this. A longer table takes longer to build, and a shorter one sends more rows whose
/// standard error is far from the prior's scale to the slower rule.
const TABULATED: f64 = 48.0;
/// A window must end this far below the top of the table, so that Σ w/λ has enough nodes above it to converge.
const ROOM_ABOVE: f64 = 16.0;
/// A window must start this far above the bottom of the table.
const ROOM_BELOW: f64 = 1.0;
/// A window must be this long in u, so that it has the five nodes that the check needs at each end.
const SHORTEST_WINDOW: f64 = 1.0;

/// How many steps are tried, each half the one before. Each halving doubles the cost of every row.
const STEPS_TRIED: i32 = 5;
/// The mixing density alone may use only this fraction of the difference allowed between the even and odd nodes. The
/// rest is left for a row's likelihood.
const DENSITY_SHARE_OF_AGREEMENT: f64 = 0.03;
/// The weights must add up to 1 within this. If they do not, the density has mass outside the table or between nodes.
const TOTAL_TOLERANCE: f64 = 1e-10;

/// Weights below this are set to 0, to avoid subnormal numbers, on which arithmetic is slow.
const LEAST_WEIGHT: f64 = 1e-200;
/// `posterior` returns `None` if ln m(z) is below this, since that floor could then affect the result. e⁻³⁵⁰ ≈ 1e-152.
const LEAST_TRUSTED_LN_MARGINAL: f64 = -350.0;

/// How far a window reaches in u below and above the range where the row's likelihood changes. The neglected terms of
/// each expansion shrink as exp(−4 × reach), but a posterior's variance and tails depend on them strongly. The cost of
/// a row grows with the window's length.
const REACH_BELOW: f64 = 9.5;
const REACH_ABOVE: f64 = 7.5;

/// The step of a rule, and the relative difference allowed between the sums of its even and odd nodes. The error of
/// the whole rule is about the square of that difference.
#[derive(Clone, Copy)]
pub(super) struct Spacing {
    pub(super) step: f64,
    pub(super) agreement: f64,
}

/// A mixing density at the nodes of a trapezoid rule.
pub(super) struct MixingTable {
    pub(super) spacing: Spacing,
    inverse_step: f64,
    /// The index of the node at u = 0.
    zero: i64,
    /// The first node whose weight is not 0.
    first_with_weight: usize,
    /// λₖ.
    spreads: Vec<f64>,
    ln_weights: Vec<f64>,
    weights: Vec<f64>,
    /// Built on first use, since only quantiles and tail probabilities need them.
    running_sums: OnceLock<RunningSums>,
}

struct RunningSums {
    /// Entry k sums over the nodes before node k.
    narrow: Vec<NarrowSums>,
    /// Entry k sums over node k and those after it.
    wide: Vec<WideSums>,
}

/// Σ w, Σ wλ and Σ wλ².
#[derive(Clone, Copy, Default)]
struct NarrowSums {
    mass: f64,
    first: f64,
    second: f64,
}

/// Σ w/λ and Σ w/λ³.
#[derive(Clone, Copy, Default)]
struct WideSums {
    inverse: f64,
    inverse_cube: f64,
}

/// A row's posterior in which the narrow nodes are merged into one component, and the wide nodes into another.
pub(super) struct MergedPosterior {
    pub(super) mixture: Gaussians,
    /// An upper bound on the prior sd of the narrow nodes, in the units of the effects. Tail probabilities are not
    /// accurate at a point that is only a few such sds from the centre, though they are at the centre itself.
    pub(super) narrow_sd: f64,
}

impl MixingTable {
    /// Tabulates a normalised log-density of u, halving the step of `spacing` until the rule resolves it.
    pub(super) fn resolving(ln_density: &dyn Fn(f64) -> f64, spacing: Spacing) -> Option<Self> {
        (0..STEPS_TRIED).find_map(|halvings| {
            Self::new(ln_density, Spacing { step: spacing.step * 0.5_f64.powi(halvings), ..spacing })
        })
    }

    fn new(ln_density: &dyn Fn(f64) -> f64, spacing: Spacing) -> Option<Self> {
        let zero = (TABULATED / spacing.step) as i64;
        let ln_spreads: Vec<f64> = (-zero..=zero).map(|k| k as f64 * spacing.step).collect();
        let mut ln_weights: Vec<f64> = ln_spreads.iter().map(|&u| ln_density(u) + spacing.step.ln()).collect();
        let (mut spreads, mut weights) = (ln_spreads, ln_weights.clone());
        slice::exp(&mut spreads);
        slice::exp(&mut weights);

        let [even, odd] = alternate_sums(&weights);
        let total = even + odd;
        let resolved = (even - odd).abs() < DENSITY_SHARE_OF_AGREEMENT * spacing.agreement
            && (total - 1.0).abs() < TOTAL_TOLERANCE;
        if !resolved {
            return None;
        }
        ln_weights.iter_mut().for_each(|ln_weight| *ln_weight -= total.ln());
        weights.iter_mut().for_each(|weight| *weight = if *weight < LEAST_WEIGHT { 0.0 } else { *weight / total });

        let first_with_weight = weights.iter().position(|&weight| weight > 0.0)?;
        Some(Self {
            spacing,
            inverse_step: spacing.step.recip(),
            zero,
            first_with_weight,
            spreads,
            ln_weights,
            weights,
            running_sums: OnceLock::new(),
        })
    }

    fn running_sums(&self) -> RunningSums {
        let (weights, spreads, count) = (&self.weights, &self.spreads, self.weights.len());
        let mut narrow_sums = vec![NarrowSums::default(); count + 1];
        for k in 0..count {
            let (before, weight, spread) = (narrow_sums[k], weights[k], spreads[k]);
            narrow_sums[k + 1] = NarrowSums {
                mass: before.mass + weight,
                first: before.first + weight * spread,
                second: before.second + weight * spread * spread,
            };
        }
        let mut wide_sums = vec![WideSums::default(); count + 1];
        for k in (0..count).rev() {
            let (after, weight, spread) = (wide_sums[k + 1], weights[k], spreads[k]);
            wide_sums[k] = WideSums {
                inverse: after.inverse + weight / spread,
                inverse_cube: after.inverse_cube + weight / spread.powi(3),
            };
        }
        RunningSums { narrow: narrow_sums, wide: wide_sums }
    }

    pub(super) fn spreads(&self) -> &[f64] {
        &self.spreads
    }

    pub(super) fn first_with_weight(&self) -> usize {
        self.first_with_weight
    }

    pub(super) fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The range of u outside which the tabulated density of u is below `least`.
    pub(super) fn range_above(&self, least: f64) -> Range<f64> {
        let is_above = |weight: &f64| *weight > least * self.spacing.step;
        let u_at = |index: usize| (index as i64 - self.zero) as f64 * self.spacing.step;
        let (first, last) = (self.weights.iter().position(is_above), self.weights.iter().rposition(is_above));
        first.map_or(0.0, u_at)..last.map_or(0.0, u_at)
    }

    /// The λ and log weights of the nodes between two values of u, if the table has them.
    pub(super) fn between(&self, lower: f64, upper: f64) -> Option<(&[f64], &[f64])> {
        self.indices(lower, upper).map(|nodes| (&self.spreads[nodes.clone()], &self.ln_weights[nodes]))
    }

    /// The nodes from the one nearest u = `lower` to the one nearest `upper`, or `None` if that range is too short or
    /// too near an end of the table.
    #[inline]
    pub(super) fn indices(&self, lower: f64, upper: f64) -> Option<Range<usize>> {
        let nearest = |u: f64| (u * self.inverse_step + (self.zero as f64 + 0.5)) as u32 as usize;
        let fits = -TABULATED + ROOM_BELOW < lower && lower + SHORTEST_WINDOW < upper && upper < TABULATED - ROOM_ABOVE;
        fits.then(|| nearest(lower)..nearest(upper) + 1)
    }

    /// A row's window. Its likelihood changes where rλ is between 1/max(|z|, 1) and max(|z|, 1).
    fn window(&self, z: f64, ratio: f64) -> Option<Range<usize>> {
        let (ln_size, ln_ratio) = (z.abs().max(1.0).ln(), ratio.ln());
        let window = self.indices(-ln_size - ln_ratio - REACH_BELOW, ln_size - ln_ratio + REACH_ABOVE)?;
        // Student's t has no weight at small λ, which is often half of the window.
        let latest_start = window.end.saturating_sub((SHORTEST_WINDOW / self.spacing.step) as usize + 1);
        Some(window.start.max(self.first_with_weight.min(latest_start))..window.end)
    }

    /// Whether the sums of a window's even and odd `terms` agree. The terms are shares of the whole rule.
    fn agrees(&self, terms: &[f64]) -> bool {
        let [even, odd] = alternate_sums(terms);
        // The terms are not small at the ends of the window, so even an exact rule leaves a difference. Each end
        // contributes the alternating sum t₀ − t₁ + t₂ − … of a smooth sequence, which Euler's transformation gives as
        // t₀/2 − Δt₀/4 + Δ²t₀/8 − …. These are its first five terms, as multiples of t₀/32 to t₄/32.
        const EULER_COEFFICIENTS: [f64; 5] = [31.0, -26.0, 16.0, -6.0, 1.0];
        let from_end = |term: &dyn Fn(usize) -> f64| {
            EULER_COEFFICIENTS.iter().enumerate().map(|(i, coefficient)| coefficient * term(i)).sum::<f64>() / 32.0
        };
        let (from_first, from_last) = (from_end(&|i| terms[i]), from_end(&|i| terms[terms.len() - 1 - i]));
        let last_is_even = terms.len() % 2 == 1;
        let expected = from_first + if last_is_even { from_last } else { -from_last };
        (even - odd - expected).abs() < self.spacing.agreement
    }

    /// The posterior given an estimate `x`, to about 1e-13.
    pub(super) fn posterior(&self, placement: Placement, x: f64, se: f64) -> Option<MergedPosterior> {
        let Placement { center, scale } = placement;
        let window = self.window((x - center) / se, scale / se)?;
        let sums = self.running_sums.get_or_init(|| self.running_sums());
        let (narrow, wide) = (sums.narrow[window.start], sums.wide[window.end]);
        let (narrow_limit, wide_limit) = (self.spreads[window.start], self.spreads[window.end]);

        // Each merged component gets the weight and λ that reproduce both sums in its expansion. A side with no weight
        // gives 0/0, and `min` or `max` then replaces that NaN by the limit.
        let narrow_spread = (narrow.second / narrow.mass).sqrt().min(narrow_limit);
        let wide_spread = (wide.inverse / wide.inverse_cube).sqrt().max(wide_limit).min(f64::MAX);
        let wide_weight = wide.inverse * wide_spread;
        let spreads = [&[narrow_spread], &self.spreads[window.clone()], &[wide_spread]].concat();
        let ln_weights = [&[narrow.mass.ln()], &self.ln_weights[window], &[wide_weight.ln()]].concat();
        let mixture = Gaussians::given(center, scale, &spreads, &ln_weights, x, se);

        let window_shares = &mixture.shares()[1..spreads.len() - 1];
        let trusted = self.agrees(window_shares) && mixture.ln_marginal() + se.ln() > LEAST_TRUSTED_LN_MARGINAL;
        if !trusted {
            return None;
        }
        // The root mean square λ of the narrow nodes gives the right moments. But the probability on one side of the
        // centre is linear in λ, and so needs their mean λ. This ratio corrects it.
        let mean_over_rms = (narrow.first / narrow.mass / narrow_spread).min(1.0);
        let mixture = mixture.with_merged_first_component(mean_over_rms);
        Some(MergedPosterior { mixture, narrow_sd: if narrow.mass > 0.0 { scale * narrow_limit } else { 0.0 } })
    }
}

/// The sums of the values at even and at odd positions.
#[inline(always)]
pub(super) fn alternate_sums(values: &[f64]) -> [f64; 2] {
    let (blocks, rest) = values.as_chunks::<LANES>();
    let mut lanes = blocks.iter().fold([0.0; LANES], |lanes, block| std::array::from_fn(|i| lanes[i] + block[i]));
    // `black_box` stops the compiler from narrowing the vectors of the loop above to suit the steps below.
    lanes = std::hint::black_box(lanes);
    lanes.iter_mut().zip(rest).for_each(|(lane, value)| *lane += value);
    [0, 1].map(|parity| (lanes[parity] + lanes[parity + 2]) + (lanes[parity + 4] + lanes[parity + 6]))
}
