//! Likelihood columns, stored in the tiles of rows that each component can reach.

use ebayes_core::{Error, Result, Support};
use rayon::prelude::*;

use super::Components;
use crate::{dot, vectorized};

pub(super) const TILE: usize = 128;
/// The most tiles of the grid's columns that are kept between rounds: 256 MB.
const MOST_KEPT: usize = 1 << 18;

pub(super) type Tile = [f64; TILE];

/// One component's likelihood in each row, over the row's largest on the grid.
#[derive(Clone)]
pub(super) struct Column {
    /// In increasing order.
    indices: Vec<usize>,
    tiles: Vec<Tile>,
}

impl Column {
    pub(super) fn tiles(&self) -> impl Iterator<Item = (usize, &Tile)> {
        self.indices.iter().copied().zip(&self.tiles)
    }

    pub(super) fn dot(&self, other: &[Tile]) -> f64 {
        vectorized! {
            let mut sum = 0.0;
            for (index, tile) in self.tiles() {
                sum += dot(tile, &other[index]);
            }
            sum
        }
    }

    pub(super) fn add_to(&self, factor: f64, target: &mut [Tile]) {
        vectorized! {
            for (index, tile) in self.tiles() {
                for (target, value) in target[index].iter_mut().zip(tile) {
                    *target += factor * value;
                }
            }
        }
    }
}

/// The rows in tiles. The last tile is padded with rows of weight 0 and likelihood 1.
pub(super) struct Rows<'a> {
    components: &'a dyn Components,
    pub(super) weights: Vec<Tile>,
    total_weight: f64,
    reaches: Vec<Support>,
    /// Each row's largest log-likelihood on the grid.
    pub(super) ln_scales: Vec<Tile>,
}

impl<'a> Rows<'a> {
    /// Also gives the grid's columns, as many as may be kept.
    pub(super) fn new(components: &'a dyn Components, grid: &[f64]) -> Result<(Self, Vec<Option<Column>>)> {
        let given = components.weights();
        let mut weights = vec![[0.0; TILE]; given.len().div_ceil(TILE)];
        weights.as_flattened_mut()[..given.len()].copy_from_slice(given);
        let reach = |index: usize| {
            let reaches = (index * TILE..given.len().min((index + 1) * TILE)).map(|row| components.reach(row));
            reaches.reduce(|a, b| Support::new(a.lower.min(b.lower), a.upper.max(b.upper))).unwrap_or(Support::REAL)
        };
        let reaches = (0..weights.len()).into_par_iter().map(reach).collect();
        let ln_scales = vec![[f64::NEG_INFINITY; TILE]; weights.len()];
        let mut rows = Self { components, total_weight: given.iter().sum(), weights, reaches, ln_scales };

        let (mut columns, mut kept) = (Vec::new(), 0);
        for batch in grid.chunks(64) {
            for column in batch.par_iter().map(|&t| rows.ln_column(t)).collect::<Result<Vec<_>>>()? {
                vectorized! {
                    for (index, tile) in column.tiles() {
                        for (scale, &value) in rows.ln_scales[index].iter_mut().zip(tile) {
                            *scale = if value > *scale { value } else { *scale };
                        }
                    }
                }
                kept += column.tiles.len();
                columns.push((kept <= MOST_KEPT).then_some(column));
            }
        }
        if !rows.ln_scales.as_flattened().iter().all(|scale| scale.is_finite()) {
            return Err(Error::unsuitable("a row is impossible under every component of the mixture"));
        }
        columns.par_iter_mut().flatten().for_each(|column| rows.exponentiate(column));
        Ok((rows, columns))
    }

    pub(super) fn total_weight(&self) -> f64 {
        self.total_weight
    }

    pub(super) fn column(&self, t: f64) -> Result<Column> {
        let mut column = self.ln_column(t)?;
        self.exponentiate(&mut column);
        Ok(column)
    }

    fn ln_column(&self, t: f64) -> Result<Column> {
        let span = self.components.span(t);
        let overlaps =
            |index: &usize| self.reaches[*index].lower <= span.upper && span.lower <= self.reaches[*index].upper;
        let indices: Vec<usize> = (0..self.reaches.len()).filter(overlaps).collect();
        let mut tiles = vec![[0.0; TILE]; indices.len()];
        for (index, tile) in indices.iter().zip(&mut tiles) {
            let len = TILE.min(self.components.weights().len() - index * TILE);
            self.components.ln_likelihood_into(t, index * TILE, &mut tile[..len])?;
        }
        Ok(Column { indices, tiles })
    }

    fn exponentiate(&self, column: &mut Column) {
        vectorized! {
            for (index, tile) in column.indices.iter().zip(&mut column.tiles) {
                for (value, scale) in tile.iter_mut().zip(&self.ln_scales[*index]) {
                    // Flushed to 0 well before products turn subnormal, which is slow.
                    *value = if *value - scale < -200.0 { f64::NEG_INFINITY } else { *value - scale };
                }
            }
        }
        ebayes_special::slice::exp(column.tiles.as_flattened_mut());
    }
}
