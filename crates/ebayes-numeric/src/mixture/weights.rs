//! The current mixture, and steps in the weights of its atoms.
//!
//! Write Lᵢⱼ for the likelihood of row i under atom j, fᵢ = Σⱼ πⱼ Lᵢⱼ, and W = Σᵢ wᵢ. The objective is
//!
//! Σᵢ wᵢ ln fᵢ − W Σⱼ πⱼ, over π ≥ 0.
//!
//! Its maximum has Σⱼ πⱼ = 1 without that being imposed, and so is the maximum-likelihood estimate. With no constraint
//! on the sum, one block of atoms can move while the others stay. The gradient and the information (minus the Hessian)
//! are
//!
//! gⱼ = Σᵢ wᵢ Lᵢⱼ/fᵢ − W and Hⱼₖ = Σᵢ wᵢ Lᵢⱼ Lᵢₖ/fᵢ².
//!
//! A Newton step maximises the quadratic model that they give, subject to π ≥ 0, and then backtracks by Armijo's rule,
//! as in Wang (2007, Journal of the Royal Statistical Society B). The shifting blocks, and the limit on how far a row's
//! density may fall, are ours.

use std::ops::Range;

use super::columns::{LikelihoodColumn, TILE, Tile, TiledRows};
use super::quadratic::bounded_step;
use crate::parallel::map_short_tasks;
use crate::{dot, dot_four, vectorized};

/// The most atoms in one Newton step. Its cost is cubic in their number, but smaller blocks need more rounds.
const BLOCK: usize = 200;
/// The edges of the blocks cycle through this many positions, so that any two neighbouring atoms often share a block.
const BLOCK_SHIFTS: usize = 3;
/// No step may cut a row's density below this share of what it was. The quadratic model does not see that ln f falls to
/// −∞ at 0, and later steps can only about double a density that is far too low. More would shorten good steps.
const LEAST_DENSITY_SHARE: f64 = 0.02;
/// At the optimum a row's scaled density is at least wᵢ/W. A start is accepted if each row has this share of that. Less
/// would accept starts that take longer to repair than to replace.
const LEAST_START_SHARE: f64 = 1e-3;
/// This is added to every scaled density. A row that no atom reaches then still has a finite 1/f².
const DENSITY_FLOOR: f64 = 1e-150;
/// The sums over the rows are made in at most this many parts. More could use more threads, and each holds a matrix.
const MOST_PARTS: usize = 16;
/// A part has at least this many tiles, to repay the cost of its matrix.
const LEAST_TILES_PER_PART: usize = 4;
/// Armijo's rule: a step must gain this share of what its slope predicts. More would reject steps that are good enough.
const SUFFICIENT_GAIN: f64 = 0.1;
/// The line search tries this many lengths, down to about 10⁻¹² of the full step.
const MOST_LENGTHS: usize = 40;
/// The rounding error of the objective, for each unit of the rows' weight.
const ROUNDING_PER_WEIGHT: f64 = 8.0 * f64::EPSILON;

/// One component of the mixture.
pub(super) struct MixtureAtom {
    pub(super) t: f64,
    pub(super) weight: f64,
    pub(super) column: LikelihoodColumn,
}

impl MixtureAtom {
    pub(super) fn new(t: f64, weight: f64, column: LikelihoodColumn) -> Self {
        Self { t, weight, column }
    }
}

/// The derivative of one mixture's log-likelihood toward any component: Σᵢ wᵢ Lᵢ/fᵢ − W.
pub(super) struct DirectionalDerivative {
    /// wᵢ/fᵢ for each row.
    ratios: Vec<Tile>,
    total_weight: f64,
}

impl DirectionalDerivative {
    pub(super) fn toward(&self, column: &LikelihoodColumn) -> f64 {
        column.dot(&self.ratios) - self.total_weight
    }
}

/// The mixture that the search has reached.
pub(super) struct MixtureIterate<'a> {
    rows: &'a TiledRows<'a>,
    /// In increasing order of `t`.
    atoms: Vec<MixtureAtom>,
    /// fᵢ for each row, scaled as the columns are.
    densities: Vec<Tile>,
}

/// The gradient g and the information H, for a block of atoms.
struct QuadraticModel {
    gradient: Vec<f64>,
    information: Vec<Vec<f64>>,
}

/// The atoms of a block that reach one tile of rows: each one's index in the block, with its likelihoods there.
type AtomsInTile<'a> = Vec<(usize, &'a Tile)>;

/// A full Newton step, in the terms that the line search needs.
struct NewtonDirection<'a> {
    /// The tiles in which any density changes.
    tiles: &'a [usize],
    /// The change in each fᵢ.
    density_change: &'a [Tile],
    /// The change in Σⱼ πⱼ.
    total_change: f64,
    /// The derivative of the objective along the step.
    slope: f64,
}

impl<'a> MixtureIterate<'a> {
    /// The mixture of `atoms`, whose weights need not add up to 1.
    pub(super) fn new(rows: &'a TiledRows<'a>, atoms: Vec<MixtureAtom>) -> Self {
        let mut mixture = Self { rows, atoms: Vec::new(), densities: Vec::new() };
        mixture.add(atoms);
        mixture.normalize();
        mixture
    }

    pub(super) fn atoms(&self) -> &[MixtureAtom] {
        &self.atoms
    }

    /// Adds atoms, and pools those with the same `t`. The densities are not updated, so after the start the new weights
    /// must be 0.
    pub(super) fn add(&mut self, atoms: impl IntoIterator<Item = MixtureAtom>) {
        self.atoms.extend(atoms);
        self.sort_and_pool();
    }

    fn sort_and_pool(&mut self) {
        self.atoms.sort_by(|a, b| a.t.total_cmp(&b.t));
        self.atoms.dedup_by(|later, kept| {
            let is_repeat = later.t == kept.t;
            if is_repeat {
                kept.weight += later.weight;
            }
            is_repeat
        });
    }

    /// Whether every row is likely enough for this mixture to serve as a start.
    pub(super) fn covers_every_row(&self) -> bool {
        let total_weight = self.rows.total_weight();
        let mut rows = self.densities.as_flattened().iter().zip(self.rows.weights.as_flattened());
        !self.atoms.is_empty()
            && rows.all(|(density, weight)| density * total_weight >= LEAST_START_SHARE * weight.abs())
    }

    pub(super) fn derivative(&self) -> DirectionalDerivative {
        let mut ratios = self.rows.weights.clone();
        vectorized! {
            for (ratio, density) in ratios.as_flattened_mut().iter_mut().zip(self.densities.as_flattened()) {
                *ratio /= density;
            }
        }
        DirectionalDerivative { ratios, total_weight: self.rows.total_weight() }
    }

    /// One step of the EM algorithm, which multiplies πⱼ by 1 + gⱼ/W.
    pub(super) fn em_step(&mut self) {
        let derivative = self.derivative();
        let gradient = map_short_tasks(self.atoms.len(), &|j| derivative.toward(&self.atoms[j].column));
        for (atom, slope) in self.atoms.iter_mut().zip(gradient) {
            atom.weight *= 1.0 + slope / self.rows.total_weight();
        }
        self.normalize();
    }

    /// One Newton step in each block of atoms. Returns whether any was taken.
    pub(super) fn newton_sweep(&mut self, round: usize) -> bool {
        let len = self.atoms.len();
        let first_block_len = if len <= BLOCK { len } else { BLOCK - round % BLOCK_SHIFTS * BLOCK / BLOCK_SHIFTS };
        let mut block = 0..first_block_len;
        let mut has_moved = false;
        while block.start < len {
            has_moved |= self.newton_step(block.clone());
            block = block.end..len.min(block.end + BLOCK);
        }
        self.normalize();
        has_moved
    }

    /// Σᵢ wᵢ ln fᵢ, with the rows' scales put back.
    pub(super) fn into_log_likelihood(self) -> f64 {
        let mut ln_densities = self.densities;
        ebayes_special::slice::ln(ln_densities.as_flattened_mut());
        let weights = self.rows.weights.as_flattened();
        dot(weights, ln_densities.as_flattened()) + dot(weights, self.rows.ln_scales.as_flattened())
    }

    /// Drops the atoms with no weight, makes the weights add up to 1, and computes the densities afresh.
    fn normalize(&mut self) {
        self.atoms.retain(|atom| atom.weight > 0.0);
        let total: f64 = self.atoms.iter().map(|atom| atom.weight).sum();
        self.densities = vec![[DENSITY_FLOOR; TILE]; self.rows.weights.len()];
        for atom in &mut self.atoms {
            atom.weight /= total;
            atom.column.add_to(atom.weight, &mut self.densities);
        }
    }

    /// Moves the weights of the atoms in `block`. Returns whether a step was found.
    fn newton_step(&mut self, block: Range<usize>) -> bool {
        let atoms = &self.atoms[block.clone()];
        let mut atoms_in_tile: Vec<AtomsInTile<'_>> = vec![Vec::new(); self.densities.len()];
        for (j, atom) in atoms.iter().enumerate() {
            for (index, likelihoods) in atom.column.tiles() {
                atoms_in_tile[index].push((j, likelihoods));
            }
        }
        let tiles: Vec<usize> = (0..atoms_in_tile.len()).filter(|&index| !atoms_in_tile[index].is_empty()).collect();

        let model = self.quadratic_model(atoms.len(), &tiles, &atoms_in_tile);
        let weights: Vec<f64> = atoms.iter().map(|atom| atom.weight).collect();
        let Some(step) = bounded_step(&model.information, &model.gradient, &weights) else { return false };

        let mut density_change = vec![[0.0; TILE]; self.densities.len()];
        for (atom, &change) in atoms.iter().zip(&step) {
            if change != 0.0 {
                atom.column.add_to(change, &mut density_change);
            }
        }
        let direction = NewtonDirection {
            tiles: &tiles,
            density_change: &density_change,
            total_change: step.iter().sum(),
            slope: dot(&model.gradient, &step),
        };
        let Some(length) = self.step_length(&direction) else { return false };

        for (atom, change) in self.atoms[block].iter_mut().zip(step) {
            atom.weight += length * change;
        }
        for index in tiles {
            for (density, change) in self.densities[index].iter_mut().zip(&density_change[index]) {
                *density += length * change;
            }
        }
        true
    }

    /// The model for a block of `size` atoms, which reach the given `tiles`.
    fn quadratic_model(&self, size: usize, tiles: &[usize], atoms_in_tile: &[AtomsInTile<'_>]) -> QuadraticModel {
        // The parts do not depend on the number of threads, and are added in order, so neither does the result.
        let parts: Vec<&[usize]> = tiles.chunks(tiles.len().div_ceil(MOST_PARTS).max(LEAST_TILES_PER_PART)).collect();
        let sums_of_parts = map_short_tasks(parts.len(), &|part| self.partial_sums(size, parts[part], atoms_in_tile));

        let mut gradient = vec![-self.rows.total_weight(); size];
        let mut information = vec![vec![0.0; size]; size];
        for (part_gradient, part_information) in sums_of_parts {
            for j in 0..size {
                gradient[j] += part_gradient[j];
                for k in 0..=j {
                    information[j][k] += part_information[j * size + k];
                    information[k][j] = information[j][k];
                }
            }
        }
        QuadraticModel { gradient, information }
    }

    /// Σᵢ wᵢ Lᵢⱼ/fᵢ at index j, and Σᵢ wᵢ Lᵢⱼ Lᵢₖ/fᵢ² at index j × size + k for k ≤ j, over the rows of some tiles.
    fn partial_sums(&self, size: usize, tiles: &[usize], atoms_in_tile: &[AtomsInTile<'_>]) -> (Vec<f64>, Vec<f64>) {
        let (mut gradient, mut information) = (vec![0.0; size], vec![0.0; size * size]);
        vectorized! {
            for &index in tiles {
                let (weights, densities) = (&self.rows.weights[index], &self.densities[index]);
                let over_density: Tile = std::array::from_fn(|i| weights[i] / densities[i]);
                let over_square: Tile = std::array::from_fn(|i| over_density[i] / densities[i]);
                let atoms = &atoms_in_tile[index];
                for (position, &(j, likelihoods)) in atoms.iter().enumerate() {
                    gradient[j] += dot(likelihoods, &over_density);
                    let weighted: Tile = std::array::from_fn(|i| likelihoods[i] * over_square[i]);
                    let (fours, rest) = atoms[..=position].as_chunks::<4>();
                    for others in fours {
                        let products = dot_four(&weighted, others.map(|(_, other_likelihoods)| &other_likelihoods[..]));
                        for (&(k, _), product) in others.iter().zip(products) {
                            information[j * size + k] += product;
                        }
                    }
                    for &(k, other_likelihoods) in rest {
                        information[j * size + k] += dot(&weighted, other_likelihoods);
                    }
                }
            }
        }
        (gradient, information)
    }

    /// The first of 1, ½, ¼, … at which the step gains enough.
    fn step_length(&self, direction: &NewtonDirection<'_>) -> Option<f64> {
        // A gain below rounding error cannot be checked, and such a step does no harm.
        let rounding_error = ROUNDING_PER_WEIGHT * self.rows.total_weight();
        let is_ascent = direction.slope > 0.0;
        if !is_ascent {
            return None;
        }
        let mut length = 1.0;
        for _ in 0..MOST_LENGTHS {
            if self.gain(direction, length) >= SUFFICIENT_GAIN * length * direction.slope - rounding_error {
                return Some(length);
            }
            length *= 0.5;
        }
        None
    }

    /// The rise in the objective over a step of this length, or −∞ if it cuts a row's density too far. It is summed
    /// from the densities' relative changes, since the difference of two log-likelihoods would lose a small gain to
    /// rounding.
    fn gain(&self, direction: &NewtonDirection<'_>, length: f64) -> f64 {
        let mut gain = -length * direction.total_change * self.rows.total_weight();
        for &index in direction.tiles {
            let (changes, densities) = (&direction.density_change[index], &self.densities[index]);
            let weights = &self.rows.weights[index];
            let mut relative_changes: Tile = std::array::from_fn(|i| length * changes[i] / densities[i]);
            for (relative, &weight) in relative_changes.iter_mut().zip(weights) {
                *relative = if weight == 0.0 { 0.0 } else { *relative };
            }
            if relative_changes.iter().any(|&relative| relative < LEAST_DENSITY_SHARE - 1.0) {
                return f64::NEG_INFINITY;
            }
            let ln_ratios = &mut relative_changes;
            ebayes_special::slice::ln_1p(ln_ratios);
            gain += dot(ln_ratios, weights);
        }
        gain
    }
}
