//! Newton's method on the dual of the elastic net, whose unknowns are the n residuals.
//!
//! With l₂ > 0 the coefficients follow from the residuals, as b = S(Xᵀr, l₁)/l₂, and the residuals minimise
//!
//! ```text
//! φ(r) = ½l₂‖r − y‖² + ½‖S(Xᵀr, l₁)‖².
//! ```
//!
//! φ is convex, and is quadratic wherever the signs of b stay the same. A step solves the equations of `row_system` for
//! the minimum of that quadratic, and is the last if the signs there are unchanged. This is the semismooth Newton
//! method that Li, Sun and Toh (2018, SIAM Journal on Optimization) apply to the lasso. Any number of columns can enter
//! and leave in a step, and the equations do not grow with the number of coefficients.

use ebayes_numeric::{dot, vectorized};

use super::row_system::RowSystem;
use super::{CoordinateDescent, ElasticPenalty};
use crate::matrix::{SparseEntry, add_scaled, sum_of_squares};

/// The coefficients are differences divided by l₂, so they lose digits as it falls. The method is used only if l₂ is at
/// least this share of the largest ‖xⱼ‖². Below that the solution is close to the lasso's, and has few coefficients.
const LEAST_RIDGE_SHARE: f64 = 1e-6;
/// The method gives up after this many steps. From the solution at a nearby penalty it takes one to three.
const MOST_STEPS: usize = 40;
/// A whole solution takes about as long as n³ divided by this many multiplications in sweeps. A larger value turns to
/// the method sooner, and so uses it on more data that sweeps would have solved in less time.
const CUBE_DIVISOR: usize = 8;
/// A step that overshoots is cut back to the minimum along its line, by this many bisections.
const BISECTIONS: usize = 20;

/// A forecast reaches at most this many times as far as the last step. It only affects the number of steps.
const LONGEST_FORECAST: f64 = 2.0;

/// Residuals, with their correlations with the working columns.
struct DualPoint {
    residuals: Vec<f64>,
    correlations: Vec<f64>,
}

/// The straight line in l₁ through the correlations at the last two solutions, continued to the next penalty. For the
/// lasso it would be exact until a column entered or left.
pub(super) struct Forecast {
    /// The correlations at the solution before the last.
    earlier: Vec<f64>,
    /// The next change in l₁, as a multiple of the last.
    step_ratio: f64,
}

impl Forecast {
    /// From the `earlier` correlations and the three values of l₁, if those fall by steps of similar size.
    pub(super) fn new(earlier: Vec<f64>, [earlier_l1, last_l1, next_l1]: [f64; 3]) -> Option<Self> {
        let step_ratio = (last_l1 - next_l1) / (earlier_l1 - last_l1);
        (next_l1 < last_l1 && step_ratio > 0.0 && step_ratio <= LONGEST_FORECAST)
            .then_some(Self { earlier, step_ratio })
    }

    /// Only sizes are continued, because screening does not keep the sign of a small correlation.
    fn correlation(&self, column: usize, last: f64) -> f64 {
        let size = last.abs() + self.step_ratio * (last.abs() - self.earlier[column].abs());
        size.max(0.0).copysign(last)
    }
}

impl CoordinateDescent<'_> {
    pub(super) fn suits_dual(&self, penalty: ElasticPenalty) -> bool {
        self.products.stored.is_none() && penalty.l2 > LEAST_RIDGE_SHARE * self.largest_squared_norm
    }

    /// The work of a solution, as a number of sweeps. A sweep takes up to 2n multiplications for each column.
    pub(super) fn dual_cost_in_sweeps(&self, working: &[usize]) -> usize {
        1 + self.data.rows().pow(2) / (2 * CUBE_DIVISOR * working.len()).max(1)
    }

    /// Solves the problem that has only the `working` columns. Returns false, and changes no coefficient, if it fails.
    ///
    /// The first step takes the signs of the coefficients, unless there is a `forecast` of the correlations.
    pub(super) fn solve_dual(
        &mut self,
        working: &[usize],
        penalty: ElasticPenalty,
        forecast: Option<&Forecast>,
    ) -> bool {
        let mut signs = vec![0; self.coefficients.len()];
        for &j in working {
            signs[j] = match forecast {
                Some(forecast) => sign_beyond(forecast.correlation(j, self.correlations[j]), penalty.l1),
                None => sign_beyond(self.coefficients[j], 0.0),
            };
        }
        let mut system = self.row_system.take().unwrap_or_else(|| RowSystem::new(&self.data.x));
        system.set_signs(&self.data.x, penalty.l2, signs.into_iter().enumerate());
        let Some(minimum) = self.minimize_dual(&mut system, working, penalty) else { return false };
        vectorized! {
            for (&j, &correlation) in working.iter().zip(&minimum.correlations) {
                let excess = if system.sign(j) == 0 { 0.0 } else { soft_threshold(correlation, penalty.l1) };
                self.set_coefficient(j, excess / penalty.l2);
            }
        }
        self.row_system = Some(system);
        true
    }

    /// Recovers the digits that [`solve_dual`](Self::solve_dual) has just lost, by a Newton step in the coefficients.
    /// For the gradient −g, Woodbury's identity gives that step as (g − Aᵀ(AAᵀ + l₂I)⁻¹Ag)/l₂.
    pub(super) fn refine_dual(&mut self, working: &[usize], penalty: ElasticPenalty) {
        let Some(system) = &self.row_system else { return };
        let active = working.iter().copied().filter(|&j| self.coefficients[j] != 0.0);
        let g: Vec<SparseEntry> =
            active.map(|column| SparseEntry { column, value: self.negative_gradient(column, penalty) }).collect();
        let mut solved = vec![0.0; self.data.rows()];
        self.data.x.add_columns(&g, &mut solved);
        system.solve(&mut solved);
        vectorized! {
            for &SparseEntry { column, value } in &g {
                let step = (value - dot(self.data.x.column(column), &solved)) / penalty.l2;
                self.set_coefficient(column, self.coefficients[column] + step);
            }
        }
    }

    fn minimize_dual(&self, system: &mut RowSystem, working: &[usize], penalty: ElasticPenalty) -> Option<DualPoint> {
        let (x, y) = (&self.data.x, &self.data.y);
        let thresholds: Vec<f64> = working.iter().map(|&j| penalty.l1 + self.rounding_error(j)).collect();
        let signs_at = |point: &DualPoint| -> Vec<i8> {
            point.correlations.iter().zip(&thresholds).map(|(&c, &threshold)| sign_beyond(c, threshold)).collect()
        };
        let mut current: Option<DualPoint> = None;
        for _ in 0..MOST_STEPS {
            let residuals = system.residuals(y, penalty)?;
            let mut correlations = Vec::with_capacity(working.len());
            vectorized! { x.for_each_product(working, &residuals, |_, product| correlations.push(product)) }
            let target = DualPoint { residuals, correlations };
            if working.iter().zip(signs_at(&target)).all(|(&j, sign)| system.sign(j) == sign) {
                return Some(target);
            }
            let next = match current {
                Some(from) if target.objective(y, penalty) >= from.objective(y, penalty) => {
                    from.minimum_toward(target, y, penalty)
                }
                _ => target,
            };
            system.set_signs(x, penalty.l2, working.iter().copied().zip(signs_at(&next)));
            current = Some(next);
        }
        None
    }
}

impl DualPoint {
    /// 2φ, less a constant.
    fn objective(&self, y: &[f64], ElasticPenalty { l1, l2 }: ElasticPenalty) -> f64 {
        let excess: f64 = self.correlations.iter().map(|&c| soft_threshold(c, l1).powi(2)).sum();
        l2 * (sum_of_squares(&self.residuals) - 2.0 * dot(&self.residuals, y)) + excess
    }

    /// The point of least φ on the line to `target`, or just past it, so that a column that stopped the step enters.
    fn minimum_toward(mut self, target: Self, y: &[f64], ElasticPenalty { l1, l2 }: ElasticPenalty) -> Self {
        let mut step = target;
        add_scaled(&mut step.residuals, -1.0, &self.residuals);
        add_scaled(&mut step.correlations, -1.0, &self.correlations);
        let first_slope = dot(&self.residuals, &step.residuals) - dot(y, &step.residuals);
        let curvature = sum_of_squares(&step.residuals);
        let (mut lower, mut upper) = (0.0, 1.0);
        for _ in 0..BISECTIONS {
            let middle = 0.5 * (lower + upper);
            let columns = self.correlations.iter().zip(&step.correlations);
            let of_columns: f64 = columns.map(|(c, change)| soft_threshold(c + middle * change, l1) * change).sum();
            if l2 * (first_slope + middle * curvature) + of_columns < 0.0 { lower = middle } else { upper = middle }
        }
        add_scaled(&mut self.residuals, upper, &step.residuals);
        add_scaled(&mut self.correlations, upper, &step.correlations);
        self
    }
}

#[inline(always)]
fn soft_threshold(value: f64, threshold: f64) -> f64 {
    (value.abs() - threshold).max(0.0).copysign(value)
}

/// The sign of `value`, or 0 if its size is at most `threshold`.
#[inline(always)]
fn sign_beyond(value: f64, threshold: f64) -> i8 {
    i8::from(value > threshold) - i8::from(value < -threshold)
}
