//! A sparse Cholesky factor with a fixed pattern, and the entries of the inverse that lie on it.

use std::ops::Range;

use ebayes_core::{Error, Result};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::sparse::linalg::cholesky::{
    LltRef, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMat};
use faer::{Accum, Conj, Mat, MatMut, MatRef, Par, Side, linalg::matmul::matmul};

const MOST_ENTRIES: usize = 400_000_000;

/// The factor L of PAPᵀ = LLᵀ, where P is chosen to keep L sparse.
pub(super) struct SparseFactor {
    pattern: SymbolicSparseColMat<usize>,
    symbolic: SymbolicCholesky<usize>,
    values: Vec<f64>,
    scratch: MemBuffer,
}

/// Neighbouring columns of L with the same rows below them, stored as one dense panel.
struct Supernode<'a> {
    columns: Range<usize>,
    below: &'a [usize],
    /// Where the panel starts among the values.
    start: usize,
}

impl Supernode<'_> {
    fn height(&self) -> usize {
        self.columns.len() + self.below.len()
    }

    fn span(&self) -> Range<usize> {
        self.start..self.start + self.height() * self.columns.len()
    }

    /// The place among the values of an entry on the pattern.
    fn place(&self, row: usize, column: usize) -> usize {
        let depth = if row < self.columns.end {
            row - self.columns.start
        } else {
            self.columns.len() + self.below.partition_point(|&other| other < row)
        };
        self.start + (column - self.columns.start) * self.height() + depth
    }
}

impl SparseFactor {
    /// Plans for matrices whose upper triangle lies on `pattern`, and for solving `width` columns at once.
    pub(super) fn new(pattern: SymbolicSparseColMat<usize>, width: usize) -> Result<Self> {
        let too_large = || {
            Error::unsuitable(format!(
                "the crossed groups need a factor with more than the limit of {MOST_ENTRIES} entries"
            ))
        };
        let symbolic =
            factorize_symbolic_cholesky(pattern.as_ref(), Side::Upper, SymmetricOrdering::Amd, Default::default())
                .ok()
                .filter(|symbolic| symbolic.len_val() <= MOST_ENTRIES)
                .ok_or_else(too_large)?;
        let to_factor = symbolic.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default());
        let scratch = MemBuffer::new(to_factor.or(symbolic.solve_in_place_scratch::<f64>(width, Par::Seq)));
        Ok(Self { pattern, values: vec![0.0; symbolic.len_val()], symbolic, scratch })
    }

    /// The number of entries in L.
    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    /// Factors the matrix with these entries, and gives its log-determinant if it is positive definite.
    pub(super) fn factorize(&mut self, entries: &[f64]) -> Option<f64> {
        let matrix = SparseColMatRef::new(self.pattern.as_ref(), entries);
        let (stack, plain) = (MemStack::new(&mut self.scratch), Default::default());
        self.symbolic
            .factorize_numeric_llt(&mut self.values, matrix, Side::Upper, plain, Par::Seq, stack, Default::default())
            .ok()?;
        let ln_pivots = |node: Supernode| node.columns.clone().map(|j| self.values[node.place(j, j)].ln()).sum::<f64>();
        // A plain sum of so many terms would be too noisy to take differences of.
        Some(2.0 * pairwise_sum(&self.supernodes().map(ln_pivots).collect::<Vec<f64>>()))
    }

    /// Replaces `columns` by A⁻¹ times them.
    pub(super) fn solve(&mut self, columns: MatMut<f64>) {
        let stack = MemStack::new(&mut self.scratch);
        LltRef::new(&self.symbolic, &self.values).solve_in_place_with_conj(Conj::No, columns, Par::Seq, stack);
    }

    /// A⁻¹ as a function of row and column, for entries on the pattern of A.
    ///
    /// Takahashi's recurrence runs from the last supernode to the first. With D its diagonal block, B the block below,
    /// Y = BD⁻¹ and S the inverse on the rows of B, the inverse is −SY in B's place and D⁻ᵀD⁻¹ + YᵀSY in D's.
    pub(super) fn selected_inverse(&self) -> impl Fn(usize, usize) -> f64 {
        let nodes: Vec<Supernode> = self.supernodes().collect();
        let owners: Vec<usize> =
            nodes.iter().zip(0..).flat_map(|(node, at)| node.columns.clone().map(move |_| at)).collect();
        let place = move |nodes: &[Supernode], i: usize, j: usize| nodes[owners[i.min(j)]].place(i.max(j), i.min(j));

        let mut inverse = vec![0.0; self.len()];
        for node in nodes.iter().rev() {
            let (width, below) = (node.columns.len(), node.below);
            let panel = MatRef::from_column_major_slice(&self.values[node.span()], node.height(), width);
            let (mut d_inverse, mut y) = (Mat::zeros(width, width), Mat::zeros(below.len(), width));
            invert_lower_triangular(d_inverse.as_mut(), panel.subrows(0, width), Par::Seq);
            matmul(&mut y, Accum::Replace, panel.subrows(width, below.len()), &d_inverse, 1.0, Par::Seq);
            let s = Mat::from_fn(below.len(), below.len(), |i, j| inverse[place(&nodes, below[i], below[j])]);

            let panel = MatMut::from_column_major_slice_mut(&mut inverse[node.span()], node.height(), width);
            let (mut top, mut bottom) = panel.split_at_row_mut(width);
            matmul(&mut bottom, Accum::Replace, &s, &y, -1.0, Par::Seq);
            matmul(&mut top, Accum::Replace, d_inverse.transpose(), &d_inverse, 1.0, Par::Seq);
            matmul(&mut top, Accum::Add, y.transpose(), &bottom, -1.0, Par::Seq);
        }
        let permuted = |index: usize| self.symbolic.perm().map_or(index, |order| order.arrays().1[index]);
        move |i, j| inverse[place(&nodes, permuted(i), permuted(j))]
    }

    fn supernodes(&self) -> Box<dyn Iterator<Item = Supernode<'_>> + '_> {
        match self.symbolic.raw() {
            SymbolicCholeskyRaw::Simplicial(factor) => {
                Box::new(factor.col_ptr().windows(2).enumerate().map(|(column, ends)| Supernode {
                    columns: column..column + 1,
                    below: &factor.row_idx()[ends[0] + 1..ends[1]],
                    start: ends[0],
                }))
            }
            SymbolicCholeskyRaw::Supernodal(factor) => Box::new((0..factor.n_supernodes()).map(|node| Supernode {
                columns: factor.supernode_begin()[node]..factor.supernode_end()[node],
                below: factor.supernode(node).pattern(),
                start: factor.col_ptr_for_val()[node],
            })),
        }
    }
}

fn pairwise_sum(values: &[f64]) -> f64 {
    let (left, right) = values.split_at(values.len() / 2);
    if values.len() <= 16 { values.iter().sum() } else { pairwise_sum(left) + pairwise_sum(right) }
}
