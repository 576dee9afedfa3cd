//! The walk from knot to knot that LARS makes.
//!
//! Every active column has inner product ±L with the residual, and the coefficients move so that L
//! falls at unit speed. Columns enter or leave one at a time. Ties become steps of length 0 taken in
//! order of column, which is Murty's rule and so cannot cycle.

use ebayes_numeric::vectorized;

use super::Regression;
use super::active::{ActiveSet, Products};
use super::lars::Variant;
use crate::matrix::{add_scaled, largest_magnitude};

/// Steps below this share of the first penalty are rounding error.
const NEGLIGIBLE: f64 = 1e-13;
/// A column that gains on the active ones more slowly than this moves with them.
const PARALLEL: f64 = 1e-10;

pub(super) struct Homotopy<'a> {
    variant: Variant,
    products: Products<'a>,
    capacity: usize,
    active: ActiveSet,
    /// The sign of each active column's inner product, and 0 for the rest.
    signs: Vec<f64>,
    /// Columns that are active, or depend on those that are.
    barred: Vec<bool>,
    correlations: Vec<f64>,
    negligible: f64,
    pub(super) coefficients: Vec<f64>,
    pub(super) penalty: f64,
}

/// One straight piece of the path.
pub(super) struct Segment {
    /// The columns that moved, in increasing order.
    pub(super) columns: Vec<usize>,
    /// The fall in the residual sum of squares.
    pub(super) gain: f64,
}

#[derive(Clone, Copy)]
enum Event {
    Enter(usize),
    Leave(usize),
    End,
}

impl<'a> Homotopy<'a> {
    pub(super) fn new(data: &'a Regression, variant: Variant) -> Self {
        let correlations = data.x.transpose_times(&data.y);
        let (columns, penalty) = (correlations.len(), largest_magnitude(correlations.iter().copied()));
        Self {
            variant,
            products: Products::new(data),
            capacity: columns.min(data.dimension()),
            active: ActiveSet::default(),
            signs: vec![0.0; columns],
            barred: vec![false; columns],
            correlations,
            negligible: NEGLIGIBLE * penalty,
            coefficients: vec![0.0; columns],
            penalty,
        }
    }

    /// Moves to the next knot. Gives `None` at the end, or if rounding error keeps a tie from resolving.
    pub(super) fn advance(&mut self) -> Option<Segment> {
        for _ in 0..1000 + 20 * self.capacity {
            if self.penalty == 0.0 {
                break;
            }
            let direction = self.active.solve(|j| self.signs[j]);
            let slopes = self.products.times(direction.iter().copied());
            let (length, event) = self.next_event(&direction, &slopes);
            let gain = self.travel(length, &direction, &slopes);
            self.apply(event);
            if length > 0.0 {
                let mut columns: Vec<usize> = direction.iter().map(|term| term.0).collect();
                columns.sort_unstable();
                return Some(Segment { columns, gain });
            }
        }
        None
    }

    /// The first thing to happen, and how far off it is. An entering column joins the factor here,
    /// because only that shows whether it can.
    fn next_event(&mut self, direction: &[(usize, f64)], slopes: &[f64]) -> (f64, Event) {
        let exit = self.first_exit(direction);
        let end = self.penalty - self.negligible;
        while let Some(entry) =
            self.first_entry(slopes).filter(|&entry| entry.0 < end && exit.is_none_or(|e| entry < e))
        {
            self.barred[entry.1] = true;
            if self.active.push(&self.products, entry.1) {
                return (entry.0, Event::Enter(entry.1));
            }
        }
        match exit {
            Some((length, column)) if length < end => (length, Event::Leave(column)),
            _ => (self.penalty, Event::End),
        }
    }

    fn first_entry(&self, slopes: &[f64]) -> Option<(f64, usize)> {
        if self.active.columns.len() == self.capacity {
            return None;
        }
        let mut lengths = vec![0.0; slopes.len()];
        let (penalty, negligible) = (self.penalty, self.negligible);
        vectorized! {
            for (((length, c), a), barred) in lengths.iter_mut().zip(&self.correlations).zip(slopes).zip(&self.barred) {
                let up = if 1.0 - a > PARALLEL { (penalty - c) / (1.0 - a) } else { f64::INFINITY };
                let down = if 1.0 + a > PARALLEL { (penalty + c) / (1.0 + a) } else { f64::INFINITY };
                let first = if up < down { up } else { down };
                *length = if *barred { f64::INFINITY } else if first > negligible { first } else { 0.0 };
            }
        }
        // Copies of a column differ by rounding at most, and the first of them should be the one to enter.
        let least = lengths.iter().fold(f64::INFINITY, |least, &length| if length < least { length } else { least });
        lengths.iter().position(|&length| length <= least + negligible).map(|column| (least, column))
    }

    fn first_exit(&self, direction: &[(usize, f64)]) -> Option<(f64, usize)> {
        let still = NEGLIGIBLE * largest_magnitude(direction.iter().map(|term| term.1));
        let backward = direction.iter().filter(|&&(j, speed)| self.signs[j] * speed < -still);
        let exits = backward.filter_map(|&(j, speed)| match self.variant {
            Variant::LeastAngle => None,
            Variant::Lasso => Some((-self.coefficients[j] / speed, j)),
            Variant::Stagewise => Some((0.0, j)),
        });
        exits
            .map(|(length, j)| (if length > self.negligible { length } else { 0.0 }, j))
            .min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))
    }

    fn travel(&mut self, length: f64, direction: &[(usize, f64)], slopes: &[f64]) -> f64 {
        let curvature: f64 = direction.iter().map(|&(j, speed)| self.signs[j] * speed).sum();
        direction.iter().for_each(|&(j, speed)| self.coefficients[j] += length * speed);
        vectorized! { add_scaled(&mut self.correlations, -length, slopes) }
        let gain = length * curvature * (2.0 * self.penalty - length);
        self.penalty -= length;
        gain
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Enter(column) => self.signs[column] = self.correlations[column].signum(),
            Event::Leave(column) => {
                if let Some(position) = self.active.columns.iter().position(|&j| j == column) {
                    self.active.remove(position);
                }
                if self.variant == Variant::Lasso {
                    self.coefficients[column] = 0.0;
                }
                self.signs[column] = 0.0;
                self.barred.iter_mut().zip(&self.signs).for_each(|(barred, &sign)| *barred = sign != 0.0);
            }
            Event::End => {}
        }
    }
}
