//! Compression: rows that are nearly alike share a panel, and a few nodes stand in for each panel.
//!
//! A row is a point in the plane: for a normal measurement, its estimate (the *position*) and its standard error (the
//! *scale*). What a fit or a table needs from a row, such as its log marginal density or its posterior mean, is a
//! smooth function h of that point. On a small box, called a *panel*, h is close to a polynomial of low degree. So a
//! few values of h in each panel give both its sum over all the rows and its value at each of them.
//!
//! | Module | What it does |
//! |---|---|
//! | [`lattice`] | Defines the panels, and says which one a row is in |
//! | [`group`] | Sorts the rows by panel |
//! | [`sparse`] | Sets aside, in a long table, the rows whose panels are nearly empty |
//! | [`rule`] | Finds nodes and weights for Σᵢ wᵢ h(rowᵢ), and checks their accuracy |
//! | [`sketch`] | Reduces those to a rougher rule with positive weights |
//! | [`thin`] | Finds a few of the rows themselves that give the same sums |
//! | [`interpolate`] | Evaluates h at every row |
//! | [`smooth`] | Offers the same polynomials for any function of two variables |
//!
//! Each of those names its method and its source. The lattice, and this way of combining them, are ours. Nothing is
//! gained where rows are so spread out that a panel has fewer rows than nodes: such a panel keeps its rows.

mod bounds;
mod group;
mod interpolate;
mod lattice;
mod patch;
mod polynomial;
mod recombine;
mod rule;
mod sketch;
mod smooth;
mod sparse;
mod thin;

use rustc_hash::FxHashMap;

use crate::in_parallel;
use group::{BlockReader, CHUNK, GroupedChunk, Panel, group_chunk};
pub use interpolate::Interpolants;
pub use lattice::PanelCoordinates;
use lattice::PanelKey;
pub use patch::Surface;
pub use rule::QuadratureRule;
pub use smooth::BoxInterpolant;
use sparse::PanelCounts;

/// A table of more chunks than this is searched for sparse panels if its first [`PROBED_ROWS`] occupy more panels than
/// half their number. A smaller one takes little memory in any case.
const MOST_CHUNKS_UNPROBED: usize = 4;
const PROBED_ROWS: usize = 4096;

/// A weighted row of a derived data set.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Node {
    /// The row that it copies.
    pub row: usize,
    /// The position and scale that replace the row's own, if any.
    pub moved: Option<[f64; 2]>,
    /// How many units it stands for. In a [`QuadratureRule`] this can be negative.
    pub weight: f64,
}

impl Node {
    /// A plain copy of `row`.
    pub const fn new(row: usize, weight: f64) -> Self {
        Self { row, moved: None, weight }
    }
}

/// The rows of a data set, grouped into the occupied panels of a lattice in position and scale.
///
/// [`rule`](Self::rule) sums smooth functions over the rows, and [`tabulate`](Self::tabulate)
/// evaluates them at every row, both from values at a few nodes in each panel. Each must be given
/// the same `place` as [`new`](Self::new). No result depends on the number of threads.
///
/// ```
/// use ebayes_numeric::{Panels, PanelCoordinates};
///
/// let place = |row: usize| PanelCoordinates::new(row as f64 / 1e4, 1.0, 0);
/// let rule = Panels::new(50_000, place).rule(place, None);
/// let position = |node: &ebayes_numeric::Node| node.moved.map_or(place(node.row).position, |to| to[0]);
/// let sum: f64 = rule.nodes().iter().map(|node| node.weight * position(node).sin()).sum();
///
/// let exact: f64 = (0..50_000).map(|row| place(row).position.sin()).sum();
/// assert!(rule.nodes().len() == 80 && (sum - exact).abs() < 1e-8);
/// ```
#[derive(Clone, Debug)]
pub struct Panels {
    /// The number of rows.
    len: usize,
    chunks: Vec<GroupedChunk>,
    /// The occupied panels, in the order of their first rows. A panel's number is its index here.
    panels: Vec<Panel>,
    row_by_row: bool,
}

/// Gives the position and scale of each row of a chunk. Copying them in order, and then picking from the copy, is
/// faster than picking from columns that are not in cache.
///
/// The public methods wrap the caller's `place` in a reader such as this. Only the reader is then compiled for each
/// kind of data, and it is called through a pointer once for many rows.
type ChunkReader<'a> = &'a (dyn Fn(&GroupedChunk) -> Vec<[f64; 2]> + Sync);

impl Panels {
    /// Groups the rows `0..len`.
    pub fn new(len: usize, place: impl Fn(usize) -> PanelCoordinates + Sync) -> Self {
        Self::group(len, &|rows, block| block.read(rows, &place))
    }

    /// Groups each chunk on its own, and then gives the panels that they found one numbering.
    fn group(len: usize, read: BlockReader<'_>) -> Self {
        let rows_of_chunk = |index: usize| index * CHUNK..len.min((index + 1) * CHUNK);
        let may_be_sparse =
            len > MOST_CHUNKS_UNPROBED * CHUNK && 2 * group_chunk(0..PROBED_ROWS, read, None).1.len() > PROBED_ROWS;
        let counts = may_be_sparse.then(|| PanelCounts::new(len, read));
        let grouped =
            in_parallel(len.div_ceil(CHUNK), |index| group_chunk(rows_of_chunk(index), read, counts.as_ref()));

        let mut numbers = FxHashMap::default();
        let (mut chunks, mut panels) = (Vec::new(), Vec::<Panel>::new());
        for (mut chunk, panels_of_chunk) in grouped {
            for (run, part) in chunk.runs.iter_mut().zip(panels_of_chunk) {
                run.panel = *numbers.entry(part.key).or_insert_with(|| {
                    panels.push(Panel { count: 0, ..part });
                    panels.len() - 1
                });
                let whole = &mut panels[run.panel];
                whole.count += part.count;
                whole.bounds.include(part.bounds.lower, part.bounds.upper);
            }
            chunks.push(chunk);
        }
        Self { len, chunks, panels, row_by_row: false }
    }

    /// Turns the compression off: every sum and every table then comes from the rows themselves.
    #[must_use]
    pub fn row_by_row(mut self) -> Self {
        self.row_by_row = true;
        self
    }

    /// Whether to replace the panel's rows by a grid with `order` nodes along each axis.
    fn is_worth_compressing(&self, panel: &Panel, order: usize) -> bool {
        !self.row_by_row
            && ![PanelKey::UNUSABLE, PanelKey::SPARSE].contains(&panel.key)
            && panel.count > panel.bounds.node_count(order)
    }

    /// Calls `visit(panel, row)` for each row of the panels that are marked in `wanted`, chunk by chunk.
    fn for_each_row(&self, wanted: &[bool], mut visit: impl FnMut(usize, usize)) {
        for chunk in &self.chunks {
            for (panel, run) in chunk.runs().filter(|&(panel, _)| wanted[panel]) {
                for &offset in run {
                    visit(panel, chunk.first_row + usize::from(offset));
                }
            }
        }
    }
}
