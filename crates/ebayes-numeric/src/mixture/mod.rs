//! The mixture solver: the nonparametric maximum-likelihood estimate of a mixing distribution.
//!
//! Row i has weight wᵢ, and likelihood Lᵢ(t) under the component with parameter t. A mixing distribution with weight πⱼ
//! on the *atom* tⱼ gives it the density fᵢ = Σⱼ πⱼ Lᵢ(tⱼ). The solver maximises ℓ = Σᵢ wᵢ ln fᵢ over the atoms and
//! their weights. The *directional derivative* of ℓ toward the component t is
//!
//! D(t) = Σᵢ wᵢ Lᵢ(t)/fᵢ − Σᵢ wᵢ.
//!
//! Because ℓ is concave in the mixing distribution, no mixture has a log-likelihood above ℓ + max D (Lindsay, 1983,
//! Annals of Statistics 11). That maximum is the *gap*, and the search stops when it is small.
//!
//! The method is the constrained Newton method of Wang (2007, Journal of the Royal Statistical Society B). Each round
//! adds the local maxima of D to the atoms ([`derivative`]), takes a Newton step in the weights that keeps them from
//! being negative ([`weights`], [`quadratic`]), and drops the atoms whose weight is 0. These parts are ours: the start,
//! the sparse storage of likelihoods ([`columns`]), the quick and thorough searches of D, and the final merging of
//! atoms.
//!
//! The gap can miss a maximum of D that is narrower than half the grid's spacing. Compressed data have some negative
//! weights, and for them ℓ is concave only as far as they reproduce the sums over the original rows.

mod columns;
mod components;
mod derivative;
mod grid;
mod quadratic;
mod weights;

use ebayes_core::{Error, Result, Support};

use crate::parallel::map_short_tasks;
use columns::{LikelihoodColumn, TiledRows};
pub use components::Components;
use derivative::{DerivativeMaximum, DerivativeSearch, Thoroughness, gap};
use grid::ComponentGrid;
use weights::{MixtureAtom, MixtureIterate};

/// The search gives up after this many rounds, and reports the gap that is left.
const MOST_ROUNDS: usize = 400;
/// A local maximum of D becomes an atom only if it is above this share of the tolerance, or of the gap if that is
/// less. Lower ones would enlarge the Newton step and gain almost nothing.
const LEAST_DERIVATIVE_SHARE: f64 = 0.01;
/// With no usable start, the first atoms are every third point of the grid, which makes the first steps cheaper. If
/// those leave a row too unlikely, they are every point.
const START_STRIDES: [usize; 2] = [3, 1];
/// EM steps that adjust those equal weights before the first Newton step. From a poor start a Newton step can cut a
/// row's density too far, which later ones repair only slowly. EM steps are safe, but gain less each time.
const START_EM_STEPS: usize = 4;
/// A start is solved to this multiple of the tolerance. It is on other rows, so a closer solution would gain nothing.
const START_GAP_FACTOR: f64 = 5.0;
/// At the end, atoms closer than this share of the grid's spacing are merged. More would merge atoms that are really
/// distinct, and the merged mixture would then be rejected.
const MERGE_SHARE: f64 = 0.25;

/// What the mixture solver is to search.
#[derive(Clone, Debug)]
pub struct MixtureSearch {
    grid: ComponentGrid,
    tolerance: f64,
    anchor: Option<f64>,
    start: Vec<(f64, f64)>,
    is_on_grid: bool,
}

/// A mixing distribution that the solver found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mixing {
    /// Each component's `t` and weight, in increasing order of `t`.
    pub atoms: Vec<(f64, f64)>,
    /// The weighted log-likelihood of the rows.
    pub log_likelihood: f64,
    /// A bound on what any mixture of components between the ends of the grid could add to it.
    pub gap: f64,
}

impl MixtureSearch {
    /// A search between the ends of `grid`, until the gap is at most `tolerance`. Atoms fall
    /// anywhere: the grid only has to be fine enough to show each peak of the likelihoods.
    pub fn new(grid: Vec<f64>, tolerance: f64) -> Self {
        Self { grid: ComponentGrid::new(grid), tolerance, anchor: None, start: Vec::new(), is_on_grid: false }
    }

    /// Marks a component, such as a point mass at 0, that is always tried and never moved.
    #[must_use]
    pub fn anchor(self, t: f64) -> Self {
        Self { grid: self.grid.with_point(t), anchor: Some(t), ..self }
    }

    /// Starts from these `(t, weight)` pairs, unless they make some row very unlikely.
    #[must_use]
    pub fn start(mut self, atoms: Vec<(f64, f64)>) -> Self {
        self.start = atoms;
        self
    }

    /// Whether atoms must be points of the grid. That is faster, and the gap then holds only among such mixtures.
    #[doc(hidden)]
    #[must_use]
    pub fn on_grid(self, is_on_grid: bool) -> Self {
        Self { is_on_grid, ..self }
    }

    /// Runs the search. Check [`Mixing::gap`]: it can end above the tolerance.
    ///
    /// # Errors
    /// If there is no row or grid, or a row is impossible under every component.
    pub fn solve(&self, components: &dyn Components) -> Result<Mixing> {
        let (rows, grid_columns) = self.tile(components)?;
        let search = DerivativeSearch { rows: &rows, grid: &self.grid, grid_columns, tolerance: self.tolerance };
        let (quick, full) = match self.is_on_grid {
            true => (Thoroughness::OnGrid, Thoroughness::OnGrid),
            false if rows.are_many() => (Thoroughness::TwoSteps, Thoroughness::Full),
            false => (Thoroughness::Quick, Thoroughness::Full),
        };
        let mut mixture = self.first_iterate(&search)?;
        for round in 1..=MOST_ROUNDS {
            crate::stop_if_interrupted();
            let mut maxima = search.local_maxima(&mixture, quick)?;
            if gap(&maxima) <= self.tolerance {
                if self.is_on_grid {
                    return Ok(Mixing::new(mixture, gap(&maxima)));
                }
                // The quick search can understate the gap, so convergence is confirmed.
                maxima = search.local_maxima(&mixture, full)?;
                if gap(&maxima) <= self.tolerance {
                    return self.merge_close_atoms(&search, Mixing::new(mixture, gap(&maxima)));
                }
            }
            if !self.advance(&mut mixture, maxima, round) {
                break;
            }
        }
        let gap = gap(&search.local_maxima(&mixture, full)?);
        Ok(Mixing::new(mixture, gap))
    }

    /// The same search, started from a rough solution for other `components`, which stand for the same rows at less cost.
    ///
    /// # Errors
    /// As [`solve`](Self::solve).
    #[doc(hidden)]
    pub fn started_on(self, components: &dyn Components) -> Result<Self> {
        let (rows, grid_columns) = self.tile(components)?;
        let search = DerivativeSearch { rows: &rows, grid: &self.grid, grid_columns, tolerance: self.tolerance };
        let quick = if self.is_on_grid { Thoroughness::OnGrid } else { Thoroughness::TwoSteps };
        let (mut mixture, mut has_searched_fully) = (self.first_iterate(&search)?, self.is_on_grid);
        for round in 1..=MOST_ROUNDS {
            let mut maxima = search.local_maxima(&mixture, quick)?;
            if gap(&maxima) <= START_GAP_FACTOR * self.tolerance {
                if has_searched_fully {
                    break;
                }
                // One full search finds the maxima that quick ones miss, while that is still cheap.
                (maxima, has_searched_fully) = (search.local_maxima(&mixture, Thoroughness::Full)?, true);
            }
            if !self.advance(&mut mixture, maxima, round) {
                break;
            }
        }
        let atoms = Mixing::new(mixture, f64::NAN).atoms;
        Ok(self.start(atoms))
    }

    fn tile<'a>(&self, components: &'a dyn Components) -> Result<(TiledRows<'a>, Vec<Option<LikelihoodColumn>>)> {
        if self.grid.points().is_empty() || components.weights().is_empty() {
            return Err(Error::too_few_rows("a mixture", 1, 0));
        }
        TiledRows::new(components, self.grid.points())
    }

    /// Adds the `maxima` of D to the atoms, and takes a Newton step in the weights. Returns whether one was found.
    fn advance(&self, mixture: &mut MixtureIterate<'_>, mut maxima: Vec<DerivativeMaximum>, round: usize) -> bool {
        let least_derivative = LEAST_DERIVATIVE_SHARE * self.tolerance.min(gap(&maxima));
        maxima.retain(|maximum| maximum.derivative > least_derivative);
        mixture.add(maxima.into_iter().map(|maximum| MixtureAtom::new(maximum.t, 0.0, maximum.column)));
        mixture.newton_sweep(round)
    }

    /// The given start, or failing that atoms spread over the grid, after one Newton step in the weights.
    fn first_iterate<'a>(&self, search: &DerivativeSearch<'a>) -> Result<MixtureIterate<'a>> {
        let grid = self.grid.points();
        let last = grid.len() - 1;
        let range = Support::new(grid[0], grid[last]);
        let allowed = |t: f64| if self.is_on_grid { self.grid.nearest(t) } else { range.nearest(t) };
        let with_weight = self.start.iter().filter(|&&(_, weight)| weight > 0.0);
        let start: Vec<_> = with_weight.map(|&(t, weight)| (allowed(t), weight)).collect();

        let mut mixture = iterate_from(search, &start)?;
        for stride in START_STRIDES {
            if mixture.covers_every_row() {
                break;
            }
            let is_used = |&index: &usize| index % stride == 0 || index == last || Some(grid[index]) == self.anchor;
            let atoms: Vec<_> = (0..=last).filter(is_used).map(|index| (grid[index], 1.0)).collect();
            mixture = iterate_from(search, &atoms)?;
            for _ in 0..START_EM_STEPS {
                mixture.em_step();
            }
        }
        mixture.newton_sweep(0);
        Ok(mixture)
    }

    /// The search never moves an atom, so it tends to leave two close ones on either side of each atom of the optimum.
    /// This replaces them by their weighted mean, if the gap then stays within the tolerance.
    fn merge_close_atoms(&self, search: &DerivativeSearch<'_>, unmerged: Mixing) -> Result<Mixing> {
        let mut atoms = unmerged.atoms.clone();
        atoms.dedup_by(|(t, weight), (earlier_t, earlier_weight)| {
            let are_movable = self.anchor.is_none_or(|anchor| anchor != *t && anchor != *earlier_t);
            let merges = are_movable && *t - *earlier_t < MERGE_SHARE * self.grid.spacing_near(*t);
            if merges {
                *earlier_weight += *weight;
                *earlier_t += (*t - *earlier_t) * *weight / *earlier_weight;
            }
            merges
        });
        if atoms.len() == unmerged.atoms.len() {
            return Ok(unmerged);
        }
        let mut mixture = iterate_from(search, &atoms)?;
        mixture.newton_sweep(0);
        let mut merged = Mixing::new(mixture, 0.0);
        // The earlier bound on the maximum still holds, so D need not be searched again.
        let upper_bound = unmerged.gap + unmerged.log_likelihood;
        merged.gap = (upper_bound - merged.log_likelihood).max(0.0);
        Ok(if merged.gap <= self.tolerance { merged } else { unmerged })
    }
}

impl Mixing {
    fn new(mixture: MixtureIterate<'_>, gap: f64) -> Self {
        let atoms = mixture.atoms().iter().map(|atom| (atom.t, atom.weight)).collect();
        Self { atoms, log_likelihood: mixture.into_log_likelihood(), gap }
    }
}

/// The mixture with these `(t, weight)` pairs.
fn iterate_from<'a>(search: &DerivativeSearch<'a>, pairs: &[(f64, f64)]) -> Result<MixtureIterate<'a>> {
    let columns = map_short_tasks(pairs.len(), &|index| {
        let (t, _) = pairs[index];
        search.column(t)
    });
    let mut atoms = Vec::with_capacity(pairs.len());
    for (&(t, weight), column) in pairs.iter().zip(columns) {
        atoms.push(MixtureAtom::new(t, weight, column?));
    }
    Ok(MixtureIterate::new(search.rows, atoms))
}
