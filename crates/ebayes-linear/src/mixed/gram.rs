//! The sparse matrix ZᵀZ, and from it ΛᵀZᵀZΛ + I.

use faer::sparse::SymbolicSparseColMat;

use super::block::Block;

/// The upper block triangle of ZᵀZ, by columns.
///
/// The columns of one group have the same rows, so they form a dense panel. Its rows are the effects of each group of
/// an earlier block that shares data with it, and last its own.
pub(super) struct Gram {
    entries: Vec<f64>,
    /// For each panel, the block of each group among its rows.
    neighbours: Vec<usize>,
    /// For each panel, its number of such groups and its height.
    panels: Vec<(usize, usize)>,
}

impl Gram {
    /// The matrix and its pattern.
    pub(super) fn new(blocks: &[Block]) -> (Self, SymbolicSparseColMat<usize>) {
        let size = blocks.last().map_or(0, |block| block.effects().end);
        let mut gram = Self { entries: Vec::new(), neighbours: Vec::new(), panels: Vec::new() };
        let (mut column_ends, mut row_indices) = (vec![0], Vec::new());
        let mut depth_of = vec![0; size];
        for (index, block) in blocks.iter().enumerate() {
            let so_far = &blocks[..=index];
            let mut rows: Vec<usize> = (0..block.groups.len()).collect();
            rows.sort_by_key(|&row| block.groups[row]);
            for rows in rows.chunk_by(|&a, &b| block.groups[a] == block.groups[b]) {
                let groups_in = |other: usize| rows.iter().map(move |&row| (other, blocks[other].groups[row]));
                let mut met: Vec<(usize, usize)> = (0..=index).flat_map(groups_in).collect();
                met.sort_unstable();
                met.dedup();
                let effects: Vec<usize> =
                    met.iter().flat_map(|&(other, group)| blocks[other].effects_of(group)).collect();
                effects.iter().enumerate().for_each(|(depth, &effect)| depth_of[effect] = depth);

                for predictor in &block.predictors {
                    let mut column = vec![0.0; effects.len()];
                    for (&row, other) in rows.iter().flat_map(|row| so_far.iter().map(move |other| (row, other))) {
                        for (effect, z) in other.effects_of(other.groups[row]).zip(&other.predictors) {
                            column[depth_of[effect]] += z[row] * predictor[row];
                        }
                    }
                    gram.entries.extend(column);
                    row_indices.extend(&effects);
                    column_ends.push(row_indices.len());
                }
                gram.neighbours.extend(met.iter().map(|&(other, _)| other));
                gram.panels.push((met.len(), effects.len()));
            }
        }
        (gram, SymbolicSparseColMat::new_checked(size, size, column_ends, None, row_indices))
    }

    /// Fills `entries` with ΛᵀZᵀZΛ + I, on the same pattern.
    pub(super) fn penalized(&self, blocks: &[Block], theta: &[f64], entries: &mut Vec<f64>) {
        entries.clear();
        let (mut source, mut neighbours) = (&self.entries[..], &self.neighbours[..]);
        let owners = blocks.iter().flat_map(|block| std::iter::repeat_n(block, block.group_count));
        for (block, &(count, height)) in owners.zip(&self.panels) {
            let (panel, met);
            (panel, source) = source.split_at(height * block.width());
            (met, neighbours) = neighbours.split_at(count);
            for j in 0..block.width() {
                let start = entries.len();
                entries.resize(start + height, 0.0);
                let column = &mut entries[start..];
                for (i, original) in panel.chunks(height).enumerate().skip(j) {
                    let weight = theta[block.parameter(i, j)];
                    column.iter_mut().zip(original).for_each(|(entry, original)| *entry += weight * original);
                }
                let mut depth = 0;
                for other in met.iter().map(|&other| &blocks[other]) {
                    other.apply_transposed(theta, &mut column[depth..depth + other.width()]);
                    depth += other.width();
                }
                column[height - block.width() + j] += 1.0;
            }
        }
    }
}
