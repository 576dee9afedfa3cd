//! M(a, b, x) for a negative a or b, by recurrences from positive parameters, where the power series does not cancel.
//!
//! Write f = M(a, b, x)/Γ(b) and h = x ∂f/∂x. The relations of DLMF §13.3 give two kinds of step:
//!
//! | Step | The new f | The new h |
//! |---|---|---|
//! | a and b fall by 1 | (b − 1 − x) f + h | (a − 1) x f |
//! | b falls by 1, with h − x f in place of h | (b − 1 + x) f + h | (a − b + 1) x f |
//!
//! A recurrence is stable where no other solution outgrows M (Gil, Segura and Temme, 2007, *Numerical Methods for
//! Special Functions*, chapter 4). For x > 0 that holds for the first kind while b > x, and for the second while
//! b > −x. So a is brought to its value at a b above x, and then b falls alone. A polynomial needs only the first kind,
//! from M = 1 at a = 0. That route is ours. Its stability is not relied on: the arithmetic measures its own error.

use super::compensated::Compensated;
use super::extended::{Extended, gamma};
use super::positive::PositiveSeries;
use crate::double_double::DoubleDouble;
use crate::float::{power_of_two, round, sqrt};

/// Arguments of these sizes cannot overflow or underflow in one step, and the upper end bounds the number of steps.
const ORDINARY: core::ops::Range<f64> = 1e-30..1e4;
/// The starting values have only a double's accuracy. They are taken at a b so high that any other solution which their
/// errors bring in has shrunk by this factor before it can grow.
const DAMPING: f64 = power_of_two(-44);
/// A result is accepted if plain arithmetic was right to this share. What is left after the correction is then about
/// 2⁻⁶⁴, which leaves a wide margin for an error that is small by chance.
const MAX_CORRECTION: f64 = power_of_two(-20);
/// Values are scaled down by this power of two before they can overflow.
const RESCALE: i32 = 800;

/// M(a, b, x), unless the recurrences lose too many digits. x must be positive unless M is a polynomial.
pub(super) fn evaluate(a: DoubleDouble, b: f64, x: f64) -> Option<Extended> {
    let is_ordinary = [a.high, b, x].iter().all(|argument| ORDINARY.contains(&argument.abs()));
    if !is_ordinary || DoubleDouble::new(b).is_nonpositive_integer() {
        return None;
    }
    let a_steps = steps_to_reach(0.0, a);
    let (state, start_b) = if a.is_nonpositive_integer() {
        let (mut state, start_b) = (Recurrence::new(1.0, 0.0, 0), DoubleDouble::sum(b, a_steps));
        state.lower_both(DoubleDouble::new(0.0), start_b, x, a_steps);
        (state, start_b)
    } else if x > 0.0 {
        let b_steps = steps_to_reach(x.max(1.0), DoubleDouble::sum(b, a_steps));
        let (start_a, middle_b) = (a + a_steps, DoubleDouble::sum(b, a_steps + b_steps));
        let damping_steps = steps_to_damp(start_a.high, middle_b.high, x);
        let start = PositiveSeries::sum(start_a, b, a_steps + b_steps + damping_steps, x)?;
        let mut state = Recurrence::new(start.sum, start.x_derivative, start.exponent);
        state.lower_b(start_a, middle_b + damping_steps, x, damping_steps);
        state.lower_both(start_a, middle_b, x, a_steps);
        state.lower_b(a, DoubleDouble::sum(b, b_steps), x, b_steps);
        (state, middle_b + damping_steps)
    } else {
        return None;
    };
    let Compensated { value, error } = state.f;
    let scaled = Extended::new(value + error).times_power_of_two(state.exponent);
    (error.abs() < MAX_CORRECTION * value.abs()).then(|| scaled * gamma(DoubleDouble::new(b)) / gamma(start_b))
}

/// The least whole number, not negative, that brings `from` up to `target` or beyond.
fn steps_to_reach(target: f64, from: DoubleDouble) -> f64 {
    let nearest = round(target - from.high).max(0.0);
    if (from + nearest).high < target { nearest + 1.0 } else { nearest }
}

/// How far above `b` the fall in b must start to achieve the [`DAMPING`]. At each step the two solutions grow by about
/// the roots of λ² − (b + x)λ + (b − a)x.
fn steps_to_damp(a: f64, b: f64, x: f64) -> f64 {
    let (mut steps, mut factor) = (0.0, 1.0);
    while factor > DAMPING {
        let b = b + steps;
        let difference = sqrt((b - x) * (b - x) + 4.0 * a * x);
        // The smaller root vanishes at b = a, where this estimate of the growth is too hopeful.
        factor *= (b + x - difference).abs().max(x.min(1.0)) / (b + x + difference);
        steps += 1.0;
    }
    steps
}

/// f and h, each times Γ of the first b and over 2 to the `exponent`.
struct Recurrence {
    f: Compensated,
    h: Compensated,
    exponent: i64,
}

impl Recurrence {
    fn new(f: f64, h: f64, exponent: i64) -> Self {
        Self { f: Compensated::new(f), h: Compensated::new(h), exponent }
    }

    /// Moves from (a, b) to (a − steps, b − steps).
    fn lower_both(&mut self, a: DoubleDouble, b: DoubleDouble, x: f64, steps: f64) {
        self.advance(b - 1.0 - x, (a - 1.0) * x, -x, steps);
    }

    /// Moves from (a, b) to (a, b − steps).
    fn lower_b(&mut self, a: DoubleDouble, b: DoubleDouble, x: f64, steps: f64) {
        self.h = self.h + self.f.times::<false>(Compensated::new(-x));
        self.advance(b - 1.0 + x, (a - b + 1.0) * x, x, steps);
        self.h = self.h + self.f.times::<false>(Compensated::new(x));
    }

    /// Replaces (f, h) by (p f + h, q f), `steps` times. After each, p falls by 1 and q changes by `q_change`.
    fn advance(&mut self, p: DoubleDouble, q: DoubleDouble, q_change: f64, steps: f64) {
        #[cfg(all(target_arch = "x86_64", feature = "std"))]
        if let Some(avx2) = fearless_simd::Level::new().as_avx2() {
            return fearless_simd::Simd::vectorize(
                avx2,
                #[inline(always)]
                || self.advance_with::<true>(p, q, q_change, steps),
            );
        }
        self.advance_with::<false>(p, q, q_change, steps);
    }

    #[inline(always)]
    fn advance_with<const FUSED: bool>(&mut self, p: DoubleDouble, q: DoubleDouble, q_change: f64, steps: f64) {
        let (p_limit, q_limit) = (p.high.abs() + steps, q.high.abs() + steps * q_change.abs());
        let (mut p, mut q) = (Compensated::on_grid(p, p_limit), Compensated::on_grid(q, q_limit));
        let q_change = Compensated::on_grid(DoubleDouble::new(q_change), q_limit);
        let Self { mut f, mut h, mut exponent } = *self;
        for _ in 0..steps as u32 {
            (f, h) = (f.times::<FUSED>(p) + h, f.times::<FUSED>(q));
            p.value -= 1.0;
            q.value += q_change.value;
            q.error += q_change.error;
            if f.value.abs() > power_of_two(RESCALE) {
                (f, h) = (f.times_power_of_two(-RESCALE), h.times_power_of_two(-RESCALE));
                exponent += i64::from(RESCALE);
            }
        }
        *self = Self { f, h, exponent };
    }
}
