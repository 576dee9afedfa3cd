//! Marginal densities under a scale mixture to about 1e-9, for a fit that needs them at many scales.
//!
//! Only a short window of the trapezoid rule's nodes is evaluated for a row. The rest are summed by [`series`](super::series).

use std::ops::Range;

use ebayes_numeric::vectorized;
use ebayes_special::slice;

use super::series::{
    AtCuts, CUT_SPACING, LEAST_EXPONENT, LEAST_TRUSTED_MARGINAL, PowerSums, laguerre_step, short_window, squared_size,
};
use super::table::MixingTable;
use crate::location_scale::{BLOCK, Placement};
use crate::posterior::LN_ROOT_TWO_PI;

/// The terms of each series.
const TERMS: usize = 12;
/// The check needs fewer digits, and so fewer terms.
const CHECKED_TERMS: usize = 6;
/// How far a window reaches in u beyond the range where the row's likelihood changes. The neglected terms are about
/// exp(−2 × [`TERMS`] × this), or 2e-10, and the cost of a row grows with the window's length.
const REACH: f64 = 0.93;

pub(super) struct MarginalRule {
    table: MixingTable,
    narrow_sums: AtCuts<PowerSums<TERMS>>,
    wide_sums: AtCuts<PowerSums<TERMS>>,
}

/// What the rows of one block need, apart from their nodes' terms.
struct RowBlock {
    half_squares: [f64; BLOCK],
    /// r = scale/se.
    ratios: [f64; BLOCK],
    /// A row that is outside the table has an empty window.
    windows: [Range<usize>; BLOCK],
}

/// For each row of a block, some nodes' part of √(2π) m(z), and the same for the even nodes less the odd ones.
struct PartialSums {
    totals: [f64; BLOCK],
    differences: [f64; BLOCK],
}

impl MarginalRule {
    pub(super) fn new(table: MixingTable) -> Self {
        Self { narrow_sums: AtCuts::new(&table), wide_sums: AtCuts::new(&table), table }
    }

    /// The log marginal densities of estimates `x`, with NaN for each row that needs a slower rule.
    pub(super) fn ln_marginals(&self, placement: Placement, x: &[f64], se: &[f64], out: &mut [f64]) {
        for ((x, se), out) in x.chunks(BLOCK).zip(se.chunks(BLOCK)).zip(out.chunks_mut(BLOCK)) {
            let rows = self.find_windows(placement, &x[..out.len()], se);
            let mut sums = self.sum_windows(&rows, out.len());
            self.add_series(&rows, out.len(), &mut sums);
            for (i, density) in out.iter_mut().enumerate() {
                let is_trusted = !rows.windows[i].is_empty()
                    && sums.totals[i] > LEAST_TRUSTED_MARGINAL
                    && sums.differences[i].abs() < self.table.spacing.agreement * sums.totals[i];
                *density = if is_trusted { sums.totals[i] / se[i] } else { f64::NAN };
            }
            slice::ln(out);
            out.iter_mut().for_each(|log| *log = if log.is_finite() { *log - LN_ROOT_TWO_PI } else { f64::NAN });
        }
    }

    fn find_windows(&self, Placement { center, scale }: Placement, x: &[f64], se: &[f64]) -> RowBlock {
        let (len, se) = (x.len().min(BLOCK), &se[..x.len()]);
        let mut rows = RowBlock { half_squares: [0.0; BLOCK], ratios: [1.0; BLOCK], windows: [const { 0..0 }; BLOCK] };
        let mut ln_sizes = [0.0; BLOCK];
        vectorized! {
            for i in 0..len {
                let z = (x[i] - center) / se[i];
                (rows.half_squares[i], rows.ratios[i], ln_sizes[i]) = (0.5 * z * z, scale / se[i], squared_size(z));
            }
        }
        let mut ln_ratios = rows.ratios;
        slice::ln(&mut ln_sizes[..len]);
        slice::ln(&mut ln_ratios[..len]);
        for i in 0..len {
            rows.windows[i] = short_window(&self.table, ln_ratios[i], ln_sizes[i], REACH).unwrap_or_default();
        }
        rows
    }

    /// With κ = 1/(1 + r²λ²), a node's term is the factor w √κ times exp(−κz²/2).
    fn sum_windows(&self, rows: &RowBlock, len: usize) -> PartialSums {
        let windows = &rows.windows[..len];
        let (spreads, _) = self.table.spreads().as_chunks::<CUT_SPACING>();
        let (weights, _) = self.table.weights().as_chunks::<CUT_SPACING>();
        let chunks_of = |window: &Range<usize>| window.start / CUT_SPACING..window.end / CUT_SPACING;
        let chunk_count = windows.iter().map(|window| chunks_of(window).len()).sum();

        // The rows' windows lie end to end, so that the costly steps are single long loops.
        let (mut roots, mut terms) = (Vec::with_capacity(chunk_count), Vec::with_capacity(chunk_count));
        for (i, window) in windows.iter().enumerate() {
            let ratio = rows.ratios[i];
            roots.extend(spreads[chunks_of(window)].iter().map(|spreads| spreads.map(|spread| ratio * spread)));
            terms.resize(roots.len(), [-rows.half_squares[i]; CUT_SPACING]);
        }
        let (all_roots, all_terms) = (roots.as_flattened_mut(), terms.as_flattened_mut());
        vectorized! {
            for (root, exponent) in all_roots.iter_mut().zip(all_terms.iter_mut()) {
                let kappa = 1.0 / (1.0 + *root * *root);
                (*root, *exponent) = (kappa.sqrt(), (*exponent * kappa).max(LEAST_EXPONENT));
            }
        }
        slice::exp(all_terms);
        vectorized! { all_terms.iter_mut().zip(&*all_roots).for_each(|(term, root)| *term *= root) }

        let mut sums = PartialSums { totals: [0.0; BLOCK], differences: [0.0; BLOCK] };
        let mut terms = terms.iter();
        for (i, window) in windows.iter().enumerate() {
            let (mut even, mut odd) = (0.0, 0.0);
            for (weights, terms) in weights[chunks_of(window)].iter().zip(&mut terms) {
                even += weights[0] * terms[0] + weights[2] * terms[2];
                odd += weights[1] * terms[1] + weights[3] * terms[3];
            }
            (sums.totals[i], sums.differences[i]) = (even + odd, even - odd);
        }
        sums
    }

    /// Adds the nodes on both sides of each window.
    fn add_series(&self, rows: &RowBlock, len: usize, sums: &mut PartialSums) {
        let (table, spreads, windows) = (&self.table, self.table.spreads(), &rows.windows[..len]);
        let (mut factors, mut y) = ([0.0; BLOCK], [0.0; BLOCK]);

        for (i, window) in windows.iter().enumerate() {
            factors[i] = (-rows.half_squares[i]).max(LEAST_EXPONENT);
            y[i] = -(rows.ratios[i] * spreads[window.start]).powi(2);
        }
        slice::exp(&mut factors[..len]);
        let narrow = windows
            .iter()
            .map(|&Range { start, .. }| self.narrow_sums.get(start, || PowerSums::narrow(table, start, 0.0)));
        sums.add(&factors[..len], &rows.half_squares, &y, narrow);

        for (i, window) in windows.iter().enumerate() {
            factors[i] = (rows.ratios[i] * spreads[window.end]).recip();
            y[i] = -factors[i].powi(2);
        }
        let wide = windows.iter().map(|&Range { end, .. }| self.wide_sums.get(end, || PowerSums::wide(table, end)));
        sums.add(&factors[..len], &rows.half_squares.map(|x| -x), &y, wide);
    }
}

impl PartialSums {
    /// Adds factor × Σⱼ Lⱼ(x) yʲ × sumⱼ for each row.
    fn add<'a>(
        &mut self,
        factors: &[f64],
        x: &[f64; BLOCK],
        y: &[f64; BLOCK],
        power_sums: impl Iterator<Item = &'a PowerSums<TERMS>>,
    ) {
        let len = factors.len().min(BLOCK);
        // Row j + 1 holds the terms of degree j.
        let mut terms = [[0.0; BLOCK]; TERMS + 1];
        terms[1][..len].copy_from_slice(&factors[..len]);
        vectorized! {
            for j in 1..TERMS {
                let ([.., earlier, last, next], step) = (&mut terms[..j + 2], laguerre_step(j)) else { break };
                (0..len).for_each(|i| next[i] = step(x[i], y[i], [earlier[i], last[i]]));
            }
        }
        for (i, sums) in (0..len).zip(power_sums) {
            // Two partial sums halve the wait for each addition.
            let (mut totals, mut difference) = ([0.0; 2], 0.0);
            for j in 0..TERMS {
                totals[j % 2] += terms[j + 1][i] * sums.plain[j];
            }
            for j in 0..CHECKED_TERMS {
                difference += terms[j + 1][i] * sums.alternating[j];
            }
            self.totals[i] += totals[0] + totals[1];
            self.differences[i] += difference;
        }
    }
}
