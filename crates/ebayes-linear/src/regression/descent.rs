//! Coordinate descent for ½‖y − Xb‖² + l₁‖b‖₁ + ½l₂‖b‖², from one penalty to the next.
//!
//! The strong rule picks the columns to sweep. Sweeps find the support; once they have cost as much
//! as a factorisation would, a Newton step on the support finishes exactly. The duality gap over all
//! columns is the only test of convergence.

use ebayes_numeric::{dot, vectorized};

use super::Regression;
use super::active::{ActiveSet, Products, nonzero};
use crate::matrix::{add_scaled, largest_magnitude, sum_of_squares};

const MOST_SWEEPS: usize = 100_000;
/// The rounding error of a column's inner product with the residual, over its norm and the response's.
const ROUNDING: f64 = 1e-14;

#[derive(Clone, Copy)]
pub(super) struct Penalty {
    pub(super) l1: f64,
    pub(super) l2: f64,
}

pub(super) struct Descent<'a> {
    data: &'a Regression,
    products: Products<'a>,
    /// Xᵀy and yᵀy.
    initial: Vec<f64>,
    total: f64,
    /// Xᵀr if XᵀX is stored, and otherwise the residual r: whichever is shorter to keep up.
    tracked: Vec<f64>,
    /// Xᵀr at the last solution.
    correlations: Vec<f64>,
    last_l1: f64,
    support: ActiveSet,
    coefficients: Vec<f64>,
}

impl<'a> Descent<'a> {
    pub(super) fn new(data: &'a Regression) -> Self {
        let (products, initial) = (Products::new(data), data.x.transpose_times(&data.y));
        Self {
            data,
            total: sum_of_squares(&data.y),
            tracked: if products.stored.is_some() { initial.clone() } else { data.y.clone() },
            correlations: initial.clone(),
            last_l1: largest_magnitude(initial.iter().copied()),
            support: ActiveSet::default(),
            coefficients: vec![0.0; initial.len()],
            products,
            initial,
        }
    }

    /// Solves until the gap is at most `tolerance` of the objective at b = 0, and returns that share.
    pub(super) fn solve(&mut self, penalty: Penalty, tolerance: f64) -> f64 {
        let columns = 0..self.coefficients.len();
        let (mut bar, mut sweeps) = (penalty.l1.min(2.0 * penalty.l1 - self.last_l1), 0);
        let mut working = Vec::new();
        self.last_l1 = penalty.l1;
        loop {
            let admitted = |&j: &usize| self.coefficients[j] != 0.0 || self.correlations[j].abs() > bar;
            working.extend(columns.clone().filter(admitted));
            working.sort_unstable();
            working.dedup();
            self.solve_among(&working, penalty, 0.5 * tolerance, &mut sweeps);
            self.correlations = match self.products.stored {
                Some(_) => self.tracked.clone(),
                None => self.data.x.transpose_times(&self.tracked),
            };
            let gap = self.gap(self.correlations.iter().copied().enumerate(), penalty);
            if gap <= tolerance || sweeps >= MOST_SWEEPS {
                return gap;
            }
            bar = penalty.l1;
        }
    }

    fn solve_among(&mut self, working: &[usize], penalty: Penalty, tolerance: f64, sweeps: &mut usize) {
        let mut unpolished = 0;
        loop {
            self.sweep(working, penalty);
            (*sweeps, unpolished) = (*sweeps + 1, unpolished + 1);
            if unpolished >= self.cost_of_polish(working, penalty) {
                self.polish(working, penalty);
                unpolished = 0;
            } else if unpolished % 4 != 0 {
                continue;
            }
            let correlations: Vec<f64> = vectorized! { working.iter().map(|&j| self.correlation(j)).collect() };
            if self.gap(working.iter().copied().zip(correlations), penalty) <= tolerance || *sweeps >= MOST_SWEEPS {
                return;
            }
        }
    }

    #[inline(always)]
    fn correlation(&self, j: usize) -> f64 {
        if self.products.stored.is_some() { self.tracked[j] } else { dot(self.data.x.column(j), &self.tracked) }
    }

    #[inline(always)]
    fn set(&mut self, j: usize, value: f64) {
        let change = value - self.coefficients[j];
        if change != 0.0 {
            self.coefficients[j] = value;
            add_scaled(&mut self.tracked, -change, self.products.stored.as_ref().unwrap_or(&self.data.x).column(j));
        }
    }

    fn sweep(&mut self, working: &[usize], Penalty { l1, l2 }: Penalty) {
        vectorized! {
            for &j in working {
                let diagonal = self.products.diagonal[j];
                let pull = self.correlation(j) + diagonal * self.coefficients[j];
                let is_in = pull.abs() > l1 + self.rounding(j);
                self.set(j, if is_in { (pull - l1.copysign(pull)) / (diagonal + l2) } else { 0.0 });
            }
        }
    }

    #[inline(always)]
    fn rounding(&self, j: usize) -> f64 {
        ROUNDING * (self.products.diagonal[j] * self.total).sqrt()
    }

    /// The duality gap at the residual, scaled until it is feasible, over the objective at b = 0.
    fn gap(&self, correlations: impl Iterator<Item = (usize, f64)>, Penalty { l1, l2 }: Penalty) -> f64 {
        let (mut steepest, mut l1_norm, mut aligned, mut explained) = (l1, 0.0, 0.0, 0.0);
        for (j, correlation) in correlations {
            let b = self.coefficients[j];
            let slope = correlation - l2 * b;
            if slope.abs() > steepest {
                steepest = steepest.max(slope.abs() - 4.0 * self.rounding(j));
            }
            l1_norm += b.abs();
            aligned += b * slope;
            explained += b * (self.initial[j] + slope);
        }
        let scale = if steepest > l1 { l1 / steepest } else { 1.0 };
        let gap = 0.5 * (1.0 - scale).powi(2) * (self.total - explained) + l1 * l1_norm - scale * aligned;
        if gap > 0.0 { 2.0 * gap / self.total } else { 0.0 }
    }

    /// The work of bringing the factor up to date, counted in sweeps.
    fn cost_of_polish(&self, working: &[usize], penalty: Penalty) -> usize {
        let in_use = |columns: &[usize]| columns.iter().filter(|&&j| self.coefficients[j] != 0.0).count();
        let size = in_use(working);
        let missing = size - if self.support.ridge == penalty.l2 { in_use(&self.support.columns) } else { 0 };
        let per_column = size + if self.products.stored.is_some() { 0 } else { self.tracked.len() };
        1 + missing * per_column / (8 * self.tracked.len()).max(1)
    }

    /// Minimises exactly over the coefficients that are not 0, dropping any that would change sign.
    fn polish(&mut self, working: &[usize], penalty: Penalty) {
        if self.support.ridge != penalty.l2 {
            self.support = ActiveSet::with_ridge(penalty.l2);
        }
        self.prune();
        let mut factored = vec![false; self.coefficients.len()];
        self.support.columns.iter().for_each(|&j| factored[j] = true);
        for &j in working.iter().filter(|&&j| !factored[j]) {
            while self.coefficients[j] != 0.0 && !self.support.push(&self.products, j) && self.trade(j, penalty) {}
        }
        while self.travel(&self.support.solve(|j| self.downhill(j, penalty)), 1.0) {}
    }

    /// Trades a dependent column against the support, which leaves the fit alone and does not raise
    /// the penalty, until a coefficient reaches 0. Says whether one did.
    fn trade(&mut self, j: usize, penalty: Penalty) -> bool {
        let mut direction = self.support.express(&self.products, j);
        direction.push((j, -1.0));
        let descent: f64 = direction.iter().map(|&(i, speed)| speed * self.downhill(i, penalty)).sum();
        let is_level = descent.abs() <= 4.0 * self.rounding(j);
        let sign = if is_level { self.coefficients[j] } else { descent }.signum();
        direction.iter_mut().for_each(|term| term.1 *= sign);
        // Any farther, and the rounding error in the direction would spoil the fit.
        let limit = 1e3 * largest_magnitude(direction.iter().map(|term| self.coefficients[term.0]));
        self.first_zero(&direction, limit).is_some() && self.travel(&direction, limit)
    }

    fn downhill(&self, j: usize, Penalty { l1, l2 }: Penalty) -> f64 {
        let b = self.coefficients[j];
        (vectorized! { self.correlation(j) }) - l2 * b - l1.copysign(b)
    }

    fn first_zero(&self, direction: &[(usize, f64)], limit: f64) -> Option<(f64, usize)> {
        let crossings = direction.iter().map(|&(j, speed)| (-self.coefficients[j] / speed, j));
        crossings.filter(|&(length, _)| length > 0.0 && length <= limit).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Moves `limit` along `direction`, or until a coefficient reaches 0. Says whether one did.
    fn travel(&mut self, direction: &[(usize, f64)], limit: f64) -> bool {
        let stop = self.first_zero(direction, limit);
        let (length, zeroed) = stop.unwrap_or((limit, usize::MAX));
        vectorized! {
            for &(j, speed) in direction {
                self.set(j, if j == zeroed { 0.0 } else { self.coefficients[j] + length * speed });
            }
        }
        self.prune();
        stop.is_some()
    }

    fn prune(&mut self) {
        for position in (0..self.support.columns.len()).rev() {
            if self.coefficients[self.support.columns[position]] == 0.0 {
                self.support.remove(position);
            }
        }
    }

    pub(super) fn terms(&self) -> Vec<(usize, f64)> {
        nonzero(&self.coefficients)
    }
}
