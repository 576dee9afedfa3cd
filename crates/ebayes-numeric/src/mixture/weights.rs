//! Steps in the weights of a fixed set of atoms.
//!
//! The objective is Σᵢ wᵢ ln fᵢ − W Σⱼ πⱼ over π ≥ 0, with W = Σᵢ wᵢ. Its maximum has Σⱼ πⱼ = 1 without
//! a constraint, so a block of atoms can move while the others wait.

use std::ops::Range;

use rayon::prelude::*;

use super::Mixing;
use super::columns::{Column, Rows, TILE, Tile};
use super::quadratic::bounded_step;
use crate::{dot, vectorized};

/// The most atoms in one Newton step, whose cost is cubic in their number.
const BLOCK: usize = 200;
/// No step may cut a row's density below this share: the quadratic model ignores the pole at 0.
const LEAST_SHARE: f64 = 0.02;

pub(super) struct Atom {
    pub(super) t: f64,
    weight: f64,
    pub(super) column: Column,
}

impl Atom {
    pub(super) fn new(t: f64, weight: f64, column: Column) -> Self {
        Self { t, weight, column }
    }
}

pub(super) struct State<'a> {
    rows: &'a Rows<'a>,
    /// In increasing order of `t`.
    atoms: Vec<Atom>,
    /// The mixture's scaled density in each row.
    densities: Vec<Tile>,
}

impl<'a> State<'a> {
    pub(super) fn new(rows: &'a Rows<'a>, atoms: Vec<Atom>) -> Self {
        let mut state = Self { rows, atoms: Vec::new(), densities: Vec::new() };
        state.add(atoms);
        state.normalize();
        state
    }

    pub(super) fn atoms(&self) -> &[Atom] {
        &self.atoms
    }

    pub(super) fn add(&mut self, atoms: impl IntoIterator<Item = Atom>) {
        self.atoms.extend(atoms);
        self.atoms.sort_by(|a, b| a.t.total_cmp(&b.t));
        self.atoms.dedup_by(|later, kept| {
            kept.weight += if later.t == kept.t { later.weight } else { 0.0 };
            later.t == kept.t
        });
    }

    /// At the optimum a row's scaled density is at least its share of the total weight.
    pub(super) fn covers_every_row(&self) -> bool {
        let rows = self.densities.as_flattened().iter().zip(self.rows.weights.as_flattened());
        !self.atoms.is_empty()
            && rows.into_iter().all(|(f, weight)| f * self.rows.total_weight() >= 1e-3 * weight.abs())
    }

    /// The derivative of the log-likelihood toward a component.
    pub(super) fn derivative(&self) -> impl Fn(&Column) -> f64 + Sync + use<> {
        let (mut ratios, total) = (self.rows.weights.clone(), self.rows.total_weight());
        vectorized! {
            for (ratio, density) in ratios.as_flattened_mut().iter_mut().zip(self.densities.as_flattened()) {
                *ratio /= density;
            }
        }
        move |column| column.dot(&ratios) - total
    }

    pub(super) fn expectation_maximization(&mut self) {
        let (derivative, total) = (self.derivative(), self.rows.total_weight());
        self.atoms.par_iter_mut().for_each(|atom| atom.weight *= 1.0 + derivative(&atom.column) / total);
        self.normalize();
    }

    /// One Newton step in each block of atoms. False if none gained anything.
    pub(super) fn improve(&mut self, round: usize) -> bool {
        let len = self.atoms.len();
        // The blocks' edges move from round to round, so that any two neighbours meet.
        let (mut start, mut end) = (0, if len <= BLOCK { len } else { BLOCK - round % 3 * BLOCK / 3 });
        let mut gained = false;
        while start < len {
            gained |= self.newton_step(start..end);
            (start, end) = (end, len.min(end + BLOCK));
        }
        self.normalize();
        gained
    }

    pub(super) fn into_mixing(self, gap: f64) -> Mixing {
        let mut logs = self.densities;
        ebayes_special::slice::ln(logs.as_flattened_mut());
        let weights = self.rows.weights.as_flattened();
        let log_likelihood = dot(weights, logs.as_flattened()) + dot(weights, self.rows.ln_scales.as_flattened());
        Mixing { atoms: self.atoms.iter().map(|atom| (atom.t, atom.weight)).collect(), log_likelihood, gap }
    }

    fn normalize(&mut self) {
        self.atoms.retain(|atom| atom.weight > 0.0);
        let total: f64 = self.atoms.iter().map(|atom| atom.weight).sum();
        self.densities = vec![[1e-150; TILE]; self.rows.weights.len()];
        for atom in &mut self.atoms {
            atom.weight /= total;
            atom.column.add_to(atom.weight, &mut self.densities);
        }
    }

    fn newton_step(&mut self, block: Range<usize>) -> bool {
        let atoms = &self.atoms[block.clone()];
        let mut members: Vec<Vec<(usize, &Tile)>> = vec![Vec::new(); self.densities.len()];
        for (j, atom) in atoms.iter().enumerate() {
            atom.column.tiles().for_each(|(index, tile)| members[index].push((j, tile)));
        }
        let touched: Vec<usize> = (0..members.len()).filter(|&index| !members[index].is_empty()).collect();
        let (gradient, information) = self.derivatives(atoms.len(), &touched, &members);
        let weights: Vec<f64> = atoms.iter().map(|atom| atom.weight).collect();
        let Some(step) = bounded_step(&information, &gradient, &weights) else { return false };

        let mut change = vec![[0.0; TILE]; self.densities.len()];
        for (atom, &step) in atoms.iter().zip(&step).filter(|(_, step)| **step != 0.0) {
            atom.column.add_to(step, &mut change);
        }
        let Some(length) = self.step_length(&touched, &change, step.iter().sum(), dot(&gradient, &step)) else {
            return false;
        };
        for (atom, step) in self.atoms[block].iter_mut().zip(step) {
            atom.weight += length * step;
        }
        for index in touched {
            self.densities[index].iter_mut().zip(&change[index]).for_each(|(f, change)| *f += length * change);
        }
        true
    }

    /// The gradient, and minus the Hessian.
    fn derivatives(
        &self,
        size: usize,
        touched: &[usize],
        members: &[Vec<(usize, &Tile)>],
    ) -> (Vec<f64>, Vec<Vec<f64>>) {
        // A fixed number of parts, added in order, keeps the result the same on any number of threads.
        let parts = touched.par_chunks(touched.len().div_ceil(16).max(4)).map(|indices| {
            let (mut gradient, mut information) = (vec![0.0; size], vec![0.0; size * size]);
            vectorized! {
                for &index in indices {
                    let (weights, densities) = (&self.rows.weights[index], &self.densities[index]);
                    let first: Tile = std::array::from_fn(|i| weights[i] / densities[i]);
                    let second: Tile = std::array::from_fn(|i| first[i] / densities[i]);
                    for (position, &(j, tile)) in members[index].iter().enumerate() {
                        gradient[j] += dot(tile, &first);
                        let scaled: Tile = std::array::from_fn(|i| tile[i] * second[i]);
                        for &(k, other) in &members[index][..=position] {
                            information[j * size + k] += dot(&scaled, other);
                        }
                    }
                }
            }
            (gradient, information)
        });
        let (mut gradient, mut information) = (vec![-self.rows.total_weight(); size], vec![vec![0.0; size]; size]);
        for (part_gradient, part_information) in parts.collect::<Vec<_>>() {
            for j in 0..size {
                gradient[j] += part_gradient[j];
                for k in 0..=j {
                    information[j][k] += part_information[j * size + k];
                    information[k][j] = information[j][k];
                }
            }
        }
        (gradient, information)
    }

    /// Backtracks until the gain is a fair part of what the slope promises.
    fn step_length(&self, touched: &[usize], change: &[Tile], total_change: f64, slope: f64) -> Option<f64> {
        let gain = |length: f64| {
            let mut gain = -length * total_change * self.rows.total_weight();
            for &index in touched {
                let mut logs: Tile = std::array::from_fn(|i| length * change[index][i] / self.densities[index][i]);
                let weights = &self.rows.weights[index];
                for (relative, &weight) in logs.iter_mut().zip(weights) {
                    *relative = if weight == 0.0 { 0.0 } else { *relative };
                }
                if logs.iter().any(|&relative| relative < LEAST_SHARE - 1.0) {
                    return f64::NEG_INFINITY;
                }
                ebayes_special::slice::ln_1p(&mut logs);
                gain += dot(&logs, weights);
            }
            gain
        };
        // A gain below rounding error cannot be checked, and needs no check.
        let noise = 8.0 * f64::EPSILON * self.rows.total_weight();
        let mut lengths = std::iter::successors(Some(1.0), |length| Some(0.5 * length)).take(40);
        lengths.find(|&length| slope > 0.0 && gain(length) >= 0.1 * length * slope - noise)
    }
}
