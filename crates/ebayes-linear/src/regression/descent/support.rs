//! A Newton step on the coefficients that are not 0, which is exact if their signs are right.
//!
//! The *support* is a linearly independent set A of those columns, and the *factor* is the Cholesky factor of
//! AᵀA + l₂I, which is updated as columns enter and leave. An *exchange* removes a linear dependence among columns by
//! moving one coefficient to 0.

use ebayes_numeric::vectorized;

use super::{CoordinateDescent, ElasticPenalty, ROUNDING_MARGIN};
use crate::matrix::{SparseEntry, largest_magnitude};
use crate::regression::active::{ActiveSet, Breakpoint};

/// When the two are compared, a multiplication in a sweep counts as this many in an update of the factor. A larger
/// value takes Newton steps sooner, and wastes more work on supports that then change.
const SWEEP_COST: usize = 8;
/// An exchange may change the dependent column's coefficient by at most this multiple of the largest coefficient
/// involved. On a longer move, the rounding error of its direction would change the fitted values.
const LONGEST_EXCHANGE: f64 = 1e3;

impl CoordinateDescent<'_> {
    /// The work of bringing the factor up to date, as a number of sweeps. A new l₂ changes the diagonal of AᵀA + l₂I,
    /// so no column of the factor can then be reused.
    ///
    /// With k coefficients that are not 0 and n rows, adding a column takes about k² multiplications, and kn more if
    /// XᵀX is not stored. A sweep takes about k times the length of `tracked`. The common factor k is left out.
    pub(super) fn newton_cost_in_sweeps(&self, working: &[usize], penalty: ElasticPenalty) -> usize {
        let size = self.count_nonzero(working);
        let reusable = if self.support.ridge == penalty.l2 { self.count_nonzero(&self.support.columns) } else { 0 };
        let cost_per_column = size + if self.products.stored.is_some() { 0 } else { self.tracked.len() };
        1 + (size - reusable) * cost_per_column / (SWEEP_COST * self.tracked.len()).max(1)
    }

    /// Whether the factor holds exactly the columns whose coefficients are not 0, and there are some.
    pub(super) fn is_support_factored(&self, working: &[usize], penalty: ElasticPenalty) -> bool {
        let count = self.count_nonzero(working);
        let columns = &self.support.columns;
        count > 0 && self.support.ridge == penalty.l2 && columns.len() == count && self.count_nonzero(columns) == count
    }

    fn count_nonzero(&self, columns: &[usize]) -> usize {
        columns.iter().filter(|&&j| self.coefficients[j] != 0.0).count()
    }

    /// Minimises exactly over the coefficients that are not 0. One that would change sign stops at 0 and is dropped.
    pub(super) fn newton_step(&mut self, working: &[usize], penalty: ElasticPenalty) {
        if self.support.ridge != penalty.l2 {
            self.support = ActiveSet::with_ridge(penalty.l2);
        }
        self.drop_zeros_from_support();
        let mut is_factored = vec![false; self.coefficients.len()];
        self.support.columns.iter().for_each(|&j| is_factored[j] = true);
        let entering: Vec<usize> =
            working.iter().copied().filter(|&j| !is_factored[j] && self.coefficients[j] != 0.0).collect();
        let mut products = vec![[0.0; 4]; if entering.is_empty() { 0 } else { self.coefficients.len() }];
        for four in entering.chunks(4) {
            self.products.with_four(&[&self.support.columns, four].concat(), four, &mut products);
            for (k, &j) in four.iter().enumerate() {
                // A column that depends on the support can join it only after an exchange has removed another.
                while self.coefficients[j] != 0.0 {
                    let row = self.support.columns.iter().map(|&i| products[i][k]).collect();
                    if self.support.push_known(&self.products, j, row) || !self.exchange(j, penalty) {
                        break;
                    }
                }
            }
        }
        self.minimize_on_support(penalty);
    }

    /// Takes Newton steps until one drops no column. A share t of a step leaves the gradient multiplied by 1 − t, so the
    /// columns are read only before the first step and after the last.
    pub(super) fn minimize_on_support(&mut self, penalty: ElasticPenalty) {
        let columns = self.support.columns.clone();
        let before: Vec<f64> = columns.iter().map(|&j| self.coefficients[j]).collect();
        let mut gradients = vec![0.0; self.coefficients.len()];
        for (&j, correlation) in columns.iter().zip(self.correlations_of(&columns)) {
            gradients[j] = correlation - penalty.slope(self.coefficients[j]);
        }
        let mut remaining = 1.0;
        loop {
            let step = self.support.solve(|j| remaining * gradients[j]);
            let zero = self.first_zero(&step, 1.0);
            let distance = zero.map_or(1.0, |zero| zero.distance);
            step.iter().for_each(|entry| self.coefficients[entry.column] += distance * entry.value);
            zero.iter().for_each(|zero| self.coefficients[zero.column] = 0.0);
            self.drop_zeros_from_support();
            if zero.is_none() {
                break;
            }
            remaining *= 1.0 - distance;
        }
        let fall = |(&column, before): (&usize, f64)| SparseEntry { column, value: before - self.coefficients[column] };
        let falls: Vec<SparseEntry> = columns.iter().zip(before).map(fall).collect();
        self.products.stored.as_ref().unwrap_or(&self.data.x).add_columns(&falls, &mut self.tracked);
    }

    /// Shifts weight between column `j` and the combination of the support that equals it, until a coefficient reaches
    /// 0. The fitted values stay the same, and the penalty does not rise. Returns whether a coefficient reached 0.
    fn exchange(&mut self, j: usize, penalty: ElasticPenalty) -> bool {
        let mut direction = self.support.regress(&self.products, j);
        direction.push(SparseEntry { column: j, value: -1.0 });
        let rate_of_decrease: f64 =
            direction.iter().map(|entry| entry.value * self.negative_gradient(entry.column, penalty)).sum();
        // If the objective is level along the line, go the way that moves column j toward 0.
        let is_level = rate_of_decrease.abs() <= ROUNDING_MARGIN * self.rounding_error(j);
        let sign = if is_level { self.coefficients[j] } else { rate_of_decrease }.signum();
        direction.iter_mut().for_each(|entry| entry.value *= sign);
        let limit = LONGEST_EXCHANGE * largest_magnitude(direction.iter().map(|entry| self.coefficients[entry.column]));
        self.first_zero(&direction, limit).is_some() && self.move_along(&direction, limit)
    }

    /// Minus the derivative of the objective in a coefficient that is not 0.
    pub(super) fn negative_gradient(&self, j: usize, penalty: ElasticPenalty) -> f64 {
        (vectorized! { self.correlation(j) }) - penalty.slope(self.coefficients[j])
    }

    /// The first coefficient to reach 0 within `limit` times `direction`.
    fn first_zero(&self, direction: &[SparseEntry], limit: f64) -> Option<Breakpoint> {
        let zero = |&SparseEntry { column, value }: &SparseEntry| Breakpoint {
            distance: -self.coefficients[column] / value,
            column,
        };
        let within_reach = direction.iter().map(zero).filter(|zero| zero.distance > 0.0 && zero.distance <= limit);
        within_reach.min_by(|first, second| first.distance.total_cmp(&second.distance))
    }

    /// Moves by `limit` times `direction`, or until a coefficient reaches 0. Returns whether one did.
    fn move_along(&mut self, direction: &[SparseEntry], limit: f64) -> bool {
        let zero = self.first_zero(direction, limit);
        let distance = zero.map_or(limit, |zero| zero.distance);
        let dropped = zero.map(|zero| zero.column);
        vectorized! {
            for &SparseEntry { column, value } in direction {
                let moved = if dropped == Some(column) { 0.0 } else { self.coefficients[column] + distance * value };
                self.set_coefficient(column, moved);
            }
        }
        self.drop_zeros_from_support();
        zero.is_some()
    }

    fn drop_zeros_from_support(&mut self) {
        for position in (0..self.support.columns.len()).rev() {
            if self.coefficients[self.support.columns[position]] == 0.0 {
                self.support.remove(position);
            }
        }
    }
}
