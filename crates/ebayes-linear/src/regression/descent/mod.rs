//! Coordinate descent for the elastic net, ½‖y − Xb‖² + l₁‖b‖₁ + ½l₂‖b‖², from one penalty to the next.
//!
//! A sweep minimises over each coefficient in turn (Friedman, Hastie and Tibshirani, 2010, Journal of Statistical
//! Software). With the residual r and the soft threshold S, the update is bⱼ ← S(xⱼᵀr + ‖xⱼ‖²bⱼ, l₁)/(‖xⱼ‖² + l₂).
//! Only a working set of columns is swept. It starts from the sequential strong rule (Tibshirani et al., 2012, JRSS B),
//! and grows if a column outside it turns out to violate the optimality conditions.
//!
//! Here a column's *correlation* is xⱼᵀr, without normalisation.
//!
//! Three things differ from those papers:
//! - Sweeps converge slowly on correlated columns, and on more columns than rows. So once they have cost as much as a
//!   factorisation would, we turn to Newton's method. `support` takes a step in the coefficients that are not 0,
//!   and from then on sweeps only admit new ones. The elastic net can have far more of those than rows, and `dual` then
//!   solves for the residuals instead.
//! - On wide data, `screening` bounds most correlations in place of computing them.
//! - The only test of convergence is the duality gap over all columns, which bounds the distance of the objective from
//!   its minimum. It cannot resolve less than about 10⁻¹⁴ of the objective at b = 0.

mod dual;
mod row_system;
mod screening;
mod support;

use ebayes_numeric::{dot, vectorized};

use self::dual::Forecast;
use self::row_system::RowSystem;
use super::active::{ActiveSet, InnerProducts};
use super::data::Regression;
use crate::matrix::{SparseEntry, add_scaled, largest_magnitude, nonzero_entries, sum_of_squares};

/// The sweeps allowed at one penalty. It only bounds the time spent on a gap that rounding error keeps from closing.
const MOST_SWEEPS: usize = 100_000;
/// The sweeps between evaluations of the duality gap, which costs about as much as a sweep. A larger value saves more
/// of that cost, and wastes more sweeps after convergence.
const SWEEPS_PER_CHECK: usize = 4;
/// The working set is solved to this share of the tolerance, so that the gap over all columns usually passes at once.
const WORKING_TOLERANCE_SHARE: f64 = 0.5;
/// The rounding error of xⱼᵀr, as a share of ‖xⱼ‖‖y‖. A column must pass the threshold by this much to enter, so that
/// an exact copy of an active column stays at 0.
const CORRELATION_ROUNDING: f64 = 1e-14;
/// Tests of optimality allow this multiple of that error, so that they accept a column which a sweep has left at 0.
const ROUNDING_MARGIN: f64 = 4.0;

/// The multipliers of ‖b‖₁ and of ½‖b‖².
#[derive(Clone, Copy)]
pub(super) struct ElasticPenalty {
    pub(super) l1: f64,
    pub(super) l2: f64,
}

impl ElasticPenalty {
    /// The derivative of the penalty in a coefficient that is not 0.
    fn slope(self, b: f64) -> f64 {
        self.l2 * b + self.l1.copysign(b)
    }
}

/// The state of the descent. The solution at one penalty is the start for the next.
pub(super) struct CoordinateDescent<'a> {
    data: &'a Regression,
    products: InnerProducts<'a>,
    /// Xᵀy.
    response_correlations: Vec<f64>,
    /// ‖y‖².
    total_squares: f64,
    /// The vector that each update keeps current: Xᵀr if XᵀX is stored, and otherwise r. That is the shorter one.
    tracked: Vec<f64>,
    /// Xᵀr at the last solution, and the l₁ of that solution. On wide data, a correlation that is well below l₁ may be
    /// replaced by a bound on its size.
    correlations: Vec<f64>,
    last_l1: f64,
    /// The same two at the solution before.
    earlier_correlations: Vec<f64>,
    earlier_l1: f64,
    /// On wide data, the r that `correlations` belong to.
    last_residuals: Vec<f64>,
    /// The largest ‖xⱼ‖².
    largest_squared_norm: f64,
    /// The equations of the dual method, from its first use until it fails to converge.
    row_system: Option<RowSystem>,
    /// The columns of the last Newton step.
    support: ActiveSet,
    coefficients: Vec<f64>,
}

impl<'a> CoordinateDescent<'a> {
    pub(super) fn new(data: &'a Regression, is_lasso: bool) -> Self {
        // On nearly square data most columns enter the lasso, so most of XᵀX is needed. The elastic net has `dual` there.
        let is_nearly_square = 2 * data.x.columns() <= 3 * data.rows();
        let products = InnerProducts::stored_if(data, !data.is_wide() || (is_lasso && is_nearly_square));
        let response_correlations = data.x.transpose_times(&data.y);
        Self {
            data,
            total_squares: sum_of_squares(&data.y),
            tracked: if products.stored.is_some() { response_correlations.clone() } else { data.y.clone() },
            correlations: response_correlations.clone(),
            last_l1: largest_magnitude(response_correlations.iter().copied()),
            earlier_correlations: response_correlations.clone(),
            earlier_l1: 0.0,
            last_residuals: data.y.clone(),
            largest_squared_norm: largest_magnitude(products.squared_norms.iter().copied()),
            row_system: None,
            support: ActiveSet::default(),
            coefficients: vec![0.0; response_correlations.len()],
            products,
            response_correlations,
        }
    }

    /// Solves until the duality gap is at most `tolerance` times the objective at b = 0. Returns the gap as a share of
    /// that objective, which is above `tolerance` only if `MOST_SWEEPS` was reached.
    pub(super) fn solve(&mut self, penalty: ElasticPenalty, tolerance: f64) -> f64 {
        // The strong rule expects a column to stay at 0 if |xⱼᵀr| at the last solution is below 2l₁ − the last l₁.
        let mut entry_threshold = penalty.l1.min(2.0 * penalty.l1 - self.last_l1);
        let earlier = std::mem::replace(&mut self.earlier_correlations, self.correlations.clone());
        let mut forecast = Forecast::new(earlier, [self.earlier_l1, self.last_l1, penalty.l1]);
        (self.earlier_l1, self.last_l1) = (self.last_l1, penalty.l1);
        let mut working = Vec::new();
        let mut sweeps = 0;
        loop {
            ebayes_numeric::stop_if_interrupted();
            let size_before = working.len();
            let is_admitted = |&j: &usize| self.coefficients[j] != 0.0 || self.correlations[j].abs() > entry_threshold;
            working.extend((0..self.coefficients.len()).filter(is_admitted));
            working.sort();
            working.dedup();
            // Sweeps only get slower along a path, so once the dual method has been needed it is tried first.
            let is_dual_first = self.row_system.is_some() && working.len() > size_before && self.suits_dual(penalty);
            if !(is_dual_first && self.solve_dual(&working, penalty, forecast.as_ref())) {
                self.solve_among(&working, penalty, WORKING_TOLERANCE_SHARE * tolerance, &mut sweeps);
            }
            match self.products.stored {
                Some(_) => self.correlations.clone_from(&self.tracked),
                None => self.screen_correlations(penalty.l1),
            }
            let gap = self.duality_gap(self.correlations.iter().copied().enumerate(), penalty);
            if gap <= tolerance || sweeps >= MOST_SWEEPS {
                return gap;
            }
            // From now on a column is admitted only if it violates the optimality condition |xⱼᵀr| ≤ l₁.
            entry_threshold = penalty.l1;
            forecast = None;
        }
    }

    /// The coefficients that are not 0.
    pub(super) fn coefficients(&self) -> Vec<SparseEntry> {
        nonzero_entries(&self.coefficients)
    }

    /// The residual sum of squares at the last solution, which has these coefficients: ‖y‖² − bᵀ(Xᵀy + Xᵀr).
    pub(super) fn rss(&self, coefficients: &[SparseEntry]) -> f64 {
        let explained = |&SparseEntry { column, value }: &SparseEntry| {
            value * (self.response_correlations[column] + self.correlations[column])
        };
        self.total_squares - coefficients.iter().map(explained).sum::<f64>()
    }

    /// Solves the problem that has only the `working` columns, and adds the sweeps that it takes to `sweeps`.
    fn solve_among(&mut self, working: &[usize], penalty: ElasticPenalty, tolerance: f64, sweeps: &mut usize) {
        let mut sweeps_since_newton = 0;
        let mut may_use_dual = self.suits_dual(penalty);
        // While the factor is up to date, Newton's method alone moves the support, and sweeps only let other columns enter.
        let mut is_support_solved = self.is_support_factored(working, penalty);
        if is_support_solved {
            self.minimize_on_support(penalty);
        }
        loop {
            if is_support_solved {
                let outside: Vec<usize> = working.iter().copied().filter(|&j| self.coefficients[j] == 0.0).collect();
                self.sweep(&outside, penalty);
                is_support_solved = false;
            } else {
                self.sweep(working, penalty);
            }
            *sweeps += 1;
            sweeps_since_newton += 1;
            if may_use_dual && sweeps_since_newton >= self.dual_cost_in_sweeps(working) {
                // It solves the whole problem or fails, so a second attempt would add nothing.
                may_use_dual = false;
                if self.solve_dual(working, penalty, None) {
                    self.refine_dual(working, penalty);
                }
                sweeps_since_newton = 0;
            } else if sweeps_since_newton >= self.newton_cost_in_sweeps(working, penalty) {
                self.newton_step(working, penalty);
                is_support_solved = self.is_support_factored(working, penalty);
                sweeps_since_newton = 0;
            } else if sweeps_since_newton % SWEEPS_PER_CHECK != 0 {
                continue;
            }
            let gap = self.duality_gap(working.iter().copied().zip(self.correlations_of(working)), penalty);
            if gap <= tolerance || *sweeps >= MOST_SWEEPS {
                return;
            }
        }
    }

    /// xⱼᵀr.
    #[inline(always)]
    fn correlation(&self, j: usize) -> f64 {
        if self.products.stored.is_some() { self.tracked[j] } else { dot(self.data.x.column(j), &self.tracked) }
    }

    fn correlations_of(&self, columns: &[usize]) -> Vec<f64> {
        if self.products.stored.is_some() {
            return columns.iter().map(|&j| self.tracked[j]).collect();
        }
        let mut correlations = Vec::with_capacity(columns.len());
        vectorized! { self.data.x.for_each_product(columns, &self.tracked, |_, product| correlations.push(product)) }
        correlations
    }

    #[inline(always)]
    fn rounding_error(&self, j: usize) -> f64 {
        CORRELATION_ROUNDING * (self.products.squared_norms[j] * self.total_squares).sqrt()
    }

    #[inline(always)]
    fn set_coefficient(&mut self, j: usize, value: f64) {
        let change = value - self.coefficients[j];
        if change != 0.0 {
            self.coefficients[j] = value;
            add_scaled(&mut self.tracked, -change, self.products.stored.as_ref().unwrap_or(&self.data.x).column(j));
        }
    }

    fn sweep(&mut self, working: &[usize], ElasticPenalty { l1, l2 }: ElasticPenalty) {
        vectorized! {
            for &j in working {
                let squared_norm = self.products.squared_norms[j];
                // This is the column's inner product with the residual of all the other columns.
                let partial = self.correlation(j) + squared_norm * self.coefficients[j];
                let is_active = partial.abs() > l1 + self.rounding_error(j);
                let value = if is_active { (partial - l1.copysign(partial)) / (squared_norm + l2) } else { 0.0 };
                self.set_coefficient(j, value);
            }
        }
    }

    /// The duality gap over the given columns, each with its correlation, as a share of the objective at b = 0.
    ///
    /// The elastic net is a lasso on X with √l₂ · I appended, whose residual ρ has the correlations g = Xᵀr − l₂b. The
    /// dual point is sρ, with the largest s ≤ 1 that keeps every |sgⱼ| ≤ l₁. The gap is ½(1 − s)²‖ρ‖² + l₁‖b‖₁ − sbᵀg.
    fn duality_gap(&self, correlations: impl Iterator<Item = (usize, f64)>, penalty: ElasticPenalty) -> f64 {
        let ElasticPenalty { l1, l2 } = penalty;
        let mut largest_g = l1;
        let (mut l1_norm, mut b_dot_g, mut explained_squares) = (0.0, 0.0, 0.0);
        for (j, correlation) in correlations {
            let b = self.coefficients[j];
            let g = correlation - l2 * b;
            if g.abs() > largest_g {
                largest_g = largest_g.max(g.abs() - ROUNDING_MARGIN * self.rounding_error(j));
            }
            l1_norm += b.abs();
            b_dot_g += b * g;
            explained_squares += b * (self.response_correlations[j] + g);
        }
        let s = if largest_g > l1 { l1 / largest_g } else { 1.0 };
        let residual_squares = self.total_squares - explained_squares;
        let gap = 0.5 * (1.0 - s).powi(2) * residual_squares + l1 * l1_norm - s * b_dot_g;
        if gap > 0.0 { 2.0 * gap / self.total_squares } else { 0.0 }
    }
}
