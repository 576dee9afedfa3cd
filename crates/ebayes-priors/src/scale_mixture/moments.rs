//! A row's posterior mean, sd and sign probabilities under a scale mixture, to about 1e-13.
//!
//! Given λ, the posterior is normal. With κ = 1/(1 + t) and the *signal* 1 − κ, its mean is (1 − κ) z and its variance
//! 1 − κ, in standard errors. So the moments follow from those of κ, and the probability beyond the centre is the mean of
//! Φ(−|z| √(1 − κ)). Each is a sum over a short window of nodes, and over the rest by [`series`](super::series):
//!
//! - A factor 1/(1 + t) raises the order of the Laguerre polynomials by 1, which gives the moments.
//! - On the narrow side, the likelihood's Taylor series in θ is integrated over half of each normal prior.
//! - On the wide side, each prior's Taylor series in θ is integrated over half of the likelihood.

use std::f64::consts::FRAC_1_SQRT_2;

use ebayes_core::TailProbabilities;
use ebayes_numeric::vectorized;
use ebayes_special::slice;

use super::series::{
    AtCuts, LEAST_EXPONENT, LEAST_TRUSTED_MARGINAL, PowerSums, laguerre_step, short_window, squared_size,
};
use super::table::MixingTable;
use crate::location_scale::Placement;
use crate::posterior::{LN_ROOT_TWO_PI, NORMAL_PEAK, from_tail};

/// The terms of each series. The second moment needs two more powers of λ².
const TERMS: usize = 14;
const POWERS: usize = TERMS + 2;
/// How far a window reaches in u. The neglected terms are about exp(−2 × [`TERMS`] × this), or 1e-14.
const REACH: f64 = 1.15;

/// What most tables need of a posterior.
#[derive(Clone, Copy)]
pub(super) struct PosteriorMoments {
    pub(super) ln_marginal: f64,
    pub(super) mean: f64,
    pub(super) sd: f64,
    pub(super) kappa: f64,
    pub(super) about_center: TailProbabilities,
}

/// The sums beyond the windows of one table.
pub(super) struct MomentRule {
    /// Of the even and of the odd powers of λ.
    narrow_sums: AtCuts<[PowerSums<POWERS>; 2]>,
    wide_sums: AtCuts<PowerSums<POWERS>>,
}

/// Sums over some nodes, each weighted by its term of √(2π) m(z).
#[derive(Clone, Copy, Default)]
struct WeightedSums {
    mass: f64,
    /// The even nodes' mass less that of the odd ones.
    difference: f64,
    /// Of κ and κ².
    kappa: [f64; 2],
    /// Of 1 − κ and its square. Each form is accurate where it is small.
    signal: [f64; 2],
    /// Of the probability beyond the centre. It lacks the factor exp(−z²/2), so that it cannot underflow.
    beyond_center: f64,
}

impl MomentRule {
    pub(super) fn new(table: &MixingTable) -> Self {
        Self { narrow_sums: AtCuts::new(table), wide_sums: AtCuts::new(table) }
    }

    /// The moments given an estimate `x`, unless the row needs a slower rule.
    pub(super) fn given(&self, table: &MixingTable, prior: Placement, x: f64, se: f64) -> Option<PosteriorMoments> {
        let (z, ratio) = ((x - prior.center) / se, prior.scale / se);
        let half_square = 0.5 * z * z;
        let window = short_window(table, ratio.ln(), squared_size(z).ln(), REACH)?;
        let narrowest = ratio * table.spreads()[window.start];
        let inverse_widest = (ratio * table.spreads()[window.end]).recip();

        let narrow_sums = self
            .narrow_sums
            .get(window.start, || [0.0, 1.0].map(|first_power| PowerSums::narrow(table, window.start, first_power)));
        let wide_sums = self.wide_sums.get(window.end, || PowerSums::wide(table, window.end));
        let sums = in_window(z.abs(), ratio, &table.spreads()[window.clone()], &table.weights()[window])
            .plus(narrow_side(z.abs(), narrowest, narrow_sums))
            .plus(wide_side(z.abs(), inverse_widest, wide_sums));
        if !(sums.mass > LEAST_TRUSTED_MARGINAL && sums.difference.abs() < table.spacing.agreement * sums.mass) {
            return None;
        }

        let [kappa, signal] = [sums.kappa, sums.signal].map(|powers| powers.map(|sum| sum / sums.mass));
        // The mean is measured from the nearer of the estimate and the centre, to avoid cancellation.
        let (mean, [first, second]) =
            if kappa[0] < 0.5 { (x - se * z * kappa[0], kappa) } else { (prior.center + se * z * signal[0], signal) };
        Some(PosteriorMoments {
            ln_marginal: sums.mass.ln() - se.ln() - LN_ROOT_TWO_PI,
            mean,
            sd: se * (signal[0] + z * z * (second - first * first).max(0.0)).sqrt(),
            kappa: kappa[0],
            about_center: from_tail((sums.beyond_center / sums.mass).ln() - half_square, z > 0.0),
        })
    }
}

impl WeightedSums {
    fn plus(self, other: Self) -> Self {
        Self {
            mass: self.mass + other.mass,
            difference: self.difference + other.difference,
            kappa: [0, 1].map(|power| self.kappa[power] + other.kappa[power]),
            signal: [0, 1].map(|power| self.signal[power] + other.signal[power]),
            beyond_center: self.beyond_center + other.beyond_center,
        }
    }
}

/// A node's term is w √κ exp(−κz²/2). Its part beyond the centre is w √κ exp(−z²/2) erfcx(z √((1 − κ)/2))/2.
fn in_window(z: f64, ratio: f64, spreads: &[f64], weights: &[f64]) -> WeightedSums {
    let (len, weights) = (spreads.len(), &weights[..spreads.len()]);
    let mut buffer = vec![0.0; 3 * len];
    let (roots, rest) = buffer.split_at_mut(len);
    let (exponentials, tails) = rest.split_at_mut(len);
    vectorized! {
        for (((root, exponent), score), spread) in roots.iter_mut().zip(&mut *exponentials).zip(&mut *tails).zip(spreads) {
            *root = (1.0 + (ratio * spread).powi(2)).sqrt().recip();
            *exponent = (-0.5 * (z * *root).powi(2)).max(LEAST_EXPONENT);
            *score = FRAC_1_SQRT_2 * z * ratio * spread * *root;
        }
    }
    slice::exp(exponentials);
    slice::erfcx(tails);
    let mut sums = WeightedSums::default();
    for k in 0..len {
        let (kappa, signal) = (roots[k].powi(2), (ratio * spreads[k] * roots[k]).powi(2));
        let (factor, sign) = (weights[k] * roots[k], if k % 2 == 0 { 1.0 } else { -1.0 });
        let mass = factor * exponentials[k];
        sums = sums.plus(WeightedSums {
            mass,
            difference: sign * mass,
            kappa: [mass * kappa, mass * kappa * kappa],
            signal: [mass * signal, mass * signal * signal],
            beyond_center: 0.5 * factor * tails[k],
        });
    }
    sums
}

/// The nodes before the window. `narrowest` is rλ at the cut.
fn narrow_side(z: f64, narrowest: f64, [even, odd]: &[PowerSums<POWERS>; 2]) -> WeightedSums {
    let SeriesSums { mass, difference, small, complement, raised } =
        SeriesSums::new(0.5 * z * z, narrowest.powi(2), even);
    // The even powers of θ give half of the mass. Hermite's polynomials of odd degree are Laguerre's of order ½
    // (DLMF §18.7), and their coefficients with the half-normal moments are 4ʲ j!²/(2j + 1)!.
    let (mut coefficient, mut from_odd_powers) = (1.0, 0.0);
    for (j, (term, sum)) in raised.iter().zip(&odd.plain).enumerate() {
        from_odd_powers += coefficient * term * sum;
        coefficient *= (2 * j + 2) as f64 / (2 * j + 3) as f64;
    }
    let at_null = (-0.5 * z * z).max(LEAST_EXPONENT).exp();
    WeightedSums {
        mass: at_null * mass,
        difference: at_null * difference,
        kappa: complement.map(|sum| at_null * sum),
        signal: small.map(|sum| at_null * sum),
        beyond_center: 0.5 * mass - NORMAL_PEAK * z * narrowest * from_odd_powers,
    }
}

/// The nodes after the window. `s` is 1/(rλ) at the cut.
fn wide_side(z: f64, s: f64, sums: &PowerSums<POWERS>) -> WeightedSums {
    let SeriesSums { mass, difference, small, complement, .. } = SeriesSums::new(-0.5 * z * z, s * s, sums);
    // Let Kₙ be sⁿ exp(z²/2) times the integral of θⁿ φ(θ + z) over θ > 0. By parts, Kₙ₊₁ = n s² Kₙ₋₁ − z s Kₙ. Since
    // z s < 1, rounding errors shrink.
    let mut even_moment = 0.5 * ebayes_special::erfcx(FRAC_1_SQRT_2 * z);
    let mut odd_moment = s * (NORMAL_PEAK - z * even_moment);
    let (mut coefficient, mut beyond_center) = (1.0, 0.0);
    for (j, sum) in sums.plain[..TERMS].iter().enumerate() {
        beyond_center += coefficient * even_moment * sum;
        coefficient *= -0.5 / (j + 1) as f64;
        even_moment = (2 * j + 1) as f64 * s * s * even_moment - z * s * odd_moment;
        odd_moment = (2 * j + 2) as f64 * s * s * odd_moment - z * s * even_moment;
    }
    WeightedSums {
        mass: s * mass,
        difference: s * difference,
        kappa: small.map(|sum| s * sum),
        signal: complement.map(|sum| s * sum),
        beyond_center: s * beyond_center,
    }
}

/// One side's series in y, which is t on the narrow side and 1/t on the wide one.
struct SeriesSums {
    mass: f64,
    difference: f64,
    /// Weighted by y/(1 + y), and by its square.
    small: [f64; 2],
    /// Weighted by 1/(1 + y), and by its square.
    complement: [f64; 2],
    /// The terms of order ½.
    raised: [f64; TERMS],
}

impl SeriesSums {
    /// `x` is the argument of the polynomials, and `y` is the value at the cut.
    fn new(x: f64, y: f64, sums: &PowerSums<POWERS>) -> Self {
        let (mut mass, mut difference, mut first, mut second) = (0.0, 0.0, 0.0, 0.0);
        let (mut raised, mut once, mut twice) = ([0.0; TERMS], 0.0, 0.0);
        let (mut earlier, mut term) = (0.0, 1.0);
        for (j, raised) in raised.iter_mut().enumerate() {
            // Each step divides a series by 1 + y.
            once = term - y * once;
            twice = once - y * twice;
            *raised = once;
            mass += term * sums.plain[j];
            difference += term * sums.alternating[j];
            first += once * sums.plain[j + 1];
            second += twice * sums.plain[j + 2];
            (earlier, term) = (term, laguerre_step(j + 1)(x, -y, [earlier, term]));
        }
        let small = [y * first, y * y * second];
        Self { mass, difference, small, complement: [mass - small[0], mass - 2.0 * small[0] + small[1]], raised }
    }
}
