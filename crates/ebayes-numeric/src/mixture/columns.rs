//! The matrix of likelihoods Lᵢ(t), stored one column for each component t.
//!
//! Two things keep it small and in range.
//!
//! - The rows are cut into *tiles* of consecutive rows. A column stores only the tiles that have a row within reach of
//!   its component, and counts as 0 in the others.
//! - Each row is divided by its largest likelihood on the grid, so that it neither overflows nor underflows. That
//!   changes the log-likelihood of every mixture by the same constant, which is added back at the end.

use ebayes_core::{Error, Result, Support};
use rayon::prelude::*;

use super::components::Components;
use crate::parallel::map_short_tasks;
use crate::{dot, vectorized};

/// Rows in a tile. More would make the vector loops longer, and skip fewer negligible entries.
pub(super) const TILE: usize = 128;
/// See [`TiledRows::are_many`].
const MANY_ROWS: usize = 8192;
/// The most tiles of the grid's columns that are kept between rounds, which is 256 MB. The other columns are computed
/// again in each round.
const MOST_KEPT_TILES: usize = 1 << 18;
/// The grid's columns are computed this many at a time. More would keep more threads busy, and hold more memory beyond
/// [`MOST_KEPT_TILES`].
const GRID_BATCH: usize = 64;
/// A scaled likelihood whose logarithm is below this is set to 0. It is too small to matter, and products of much
/// smaller ones would be subnormal numbers, on which arithmetic is slow.
const LN_NEGLIGIBLE: f64 = -200.0;

/// One value for each row of a tile.
pub(super) type Tile = [f64; TILE];

/// One component's scaled likelihood in each row.
#[derive(Clone)]
pub(super) struct LikelihoodColumn {
    /// The index of each stored tile among all the tiles, in increasing order.
    indices: Vec<usize>,
    tiles: Vec<Tile>,
}

impl LikelihoodColumn {
    /// Each stored tile, with its index.
    pub(super) fn tiles(&self) -> impl Iterator<Item = (usize, &Tile)> {
        self.indices.iter().copied().zip(&self.tiles)
    }

    /// The inner product with a vector that has every tile.
    pub(super) fn dot(&self, dense: &[Tile]) -> f64 {
        vectorized! {
            let mut sum = 0.0;
            for (index, tile) in self.tiles() {
                sum += dot(tile, &dense[index]);
            }
            sum
        }
    }

    /// Adds `factor` times this column to a vector that has every tile.
    pub(super) fn add_to(&self, factor: f64, dense: &mut [Tile]) {
        vectorized! {
            for (index, tile) in self.tiles() {
                for (target, value) in dense[index].iter_mut().zip(tile) {
                    *target += factor * value;
                }
            }
        }
    }
}

/// The rows, in tiles. The last tile is padded with rows of weight 0 and likelihood 1.
pub(super) struct TiledRows<'a> {
    components: &'a dyn Components,
    pub(super) weights: Vec<Tile>,
    total_weight: f64,
    /// For each tile, the effects outside which the likelihoods of all its rows are negligible.
    reaches: Vec<Support>,
    /// Each row's largest log-likelihood on the grid.
    pub(super) ln_scales: Vec<Tile>,
}

impl<'a> TiledRows<'a> {
    /// The rows, and the column of each point of `grid` as far as there is room to keep them.
    pub(super) fn new(components: &'a dyn Components, grid: &[f64]) -> Result<(Self, Vec<Option<LikelihoodColumn>>)> {
        let row_weights = components.weights();
        let tile_count = row_weights.len().div_ceil(TILE);
        let mut weights = vec![[0.0; TILE]; tile_count];
        weights.as_flattened_mut()[..row_weights.len()].copy_from_slice(row_weights);
        let mut rows = Self {
            components,
            weights,
            total_weight: row_weights.iter().sum(),
            reaches: map_short_tasks(tile_count, &|index| reach_of_tile(components, index)),
            ln_scales: vec![[f64::NEG_INFINITY; TILE]; tile_count],
        };

        // The scales are not known until every column has been seen, so the columns are first held as logarithms.
        let (mut columns, mut tiles_so_far) = (Vec::new(), 0);
        for batch in grid.chunks(GRID_BATCH) {
            for ln_column in map_short_tasks(batch.len(), &|task| rows.ln_column(batch[task])) {
                let ln_column = ln_column?;
                rows.raise_scales(&ln_column);
                tiles_so_far += ln_column.tiles.len();
                columns.push((tiles_so_far <= MOST_KEPT_TILES).then_some(ln_column));
            }
        }
        if !rows.ln_scales.as_flattened().iter().all(|ln_scale| ln_scale.is_finite()) {
            return Err(Error::unsuitable("a row is impossible under every component of the mixture"));
        }
        columns.par_iter_mut().for_each(|column| {
            if let Some(column) = column {
                rows.scale_and_exponentiate(column);
            }
        });
        Ok((rows, columns))
    }

    /// Whether columns are so long that their number decides the cost of a search.
    pub(super) fn are_many(&self) -> bool {
        self.weights.len() * TILE > MANY_ROWS
    }

    pub(super) fn total_weight(&self) -> f64 {
        self.total_weight
    }

    /// The scaled likelihoods under the component `t`.
    pub(super) fn column(&self, t: f64) -> Result<LikelihoodColumn> {
        let mut column = self.ln_column(t)?;
        self.scale_and_exponentiate(&mut column);
        Ok(column)
    }

    /// The log-likelihoods under the component `t`, not yet scaled.
    fn ln_column(&self, t: f64) -> Result<LikelihoodColumn> {
        let span = self.components.span(t);
        let is_within_reach = |&index: &usize| {
            let reach = self.reaches[index];
            reach.lower <= span.upper && span.lower <= reach.upper
        };
        let indices: Vec<usize> = (0..self.reaches.len()).filter(is_within_reach).collect();
        let mut tiles = vec![[0.0; TILE]; indices.len()];
        for (index, tile) in indices.iter().zip(&mut tiles) {
            let len = TILE.min(self.components.weights().len() - index * TILE);
            self.components.ln_likelihood_into(t, index * TILE, &mut tile[..len])?;
        }
        Ok(LikelihoodColumn { indices, tiles })
    }

    /// Raises each row's scale to its entry in `ln_column`, where that is larger.
    fn raise_scales(&mut self, ln_column: &LikelihoodColumn) {
        vectorized! {
            for (index, tile) in ln_column.tiles() {
                for (ln_scale, &value) in self.ln_scales[index].iter_mut().zip(tile) {
                    *ln_scale = if value > *ln_scale { value } else { *ln_scale };
                }
            }
        }
    }

    /// Turns a column of log-likelihoods into one of scaled likelihoods.
    fn scale_and_exponentiate(&self, column: &mut LikelihoodColumn) {
        vectorized! {
            for (index, tile) in column.indices.iter().zip(&mut column.tiles) {
                for (value, ln_scale) in tile.iter_mut().zip(&self.ln_scales[*index]) {
                    let scaled = *value - ln_scale;
                    *value = if scaled < LN_NEGLIGIBLE { f64::NEG_INFINITY } else { scaled };
                }
            }
        }
        ebayes_special::slice::exp(column.tiles.as_flattened_mut());
    }
}

/// The smallest interval that holds the reach of every row in the tile.
fn reach_of_tile(components: &dyn Components, index: usize) -> Support {
    let rows = index * TILE..components.weights().len().min((index + 1) * TILE);
    let hull = |a: Support, b: Support| Support::new(a.lower.min(b.lower), a.upper.max(b.upper));
    rows.map(|row| components.reach(row)).reduce(hull).unwrap_or(Support::REAL)
}
