//! A mixing density at the nodes of a trapezoid rule in u = ln λ.
//!
//! To a given row, every component far narrower than the noise is nearly a point mass, and every one
//! far wider is nearly flat. Running sums turn each of those two tails into one component.

use std::ops::Range;

use ebayes_core::Posterior;
use ebayes_numeric::vectorized;
use ebayes_special::slice;

use crate::posterior::{Gaussians, LN_ROOT_TAU};

/// The table covers |u| up to this.
const TABULATED: f64 = 48.0;
/// The running sums reach the end of the table, and need this much room to converge.
const ROOM: f64 = 16.0;

/// The step of a rule, and the relative difference allowed between its even and odd nodes. The
/// error is about the square of that.
#[derive(Clone, Copy)]
pub(super) struct Spacing {
    pub(super) step: f64,
    pub(super) agreement: f64,
}

pub(super) struct Table {
    pub(super) spacing: Spacing,
    /// The index of the node at u = 0.
    zero: i64,
    spreads: Vec<f64>,
    ln_weights: Vec<f64>,
    weights: Vec<f64>,
    /// Σ w, Σ wλ and Σ wλ² over the nodes before each.
    before: Vec<[f64; 3]>,
    /// Σ w/λ and Σ w/λ³ over each node and those after it.
    after: Vec<[f64; 2]>,
}

fn running_sums<const N: usize>(terms: impl Iterator<Item = [f64; N]>) -> Vec<[f64; N]> {
    let add = |sums: &mut [f64; N], terms: [f64; N]| {
        *sums = std::array::from_fn(|i| sums[i] + terms[i]);
        Some(*sums)
    };
    std::iter::once([0.0; N]).chain(terms.scan([0.0; N], add)).collect()
}

impl Table {
    /// The coarsest of a few halvings of `spacing` that resolves a normalised log-density of u.
    pub(super) fn resolving(ln_density: impl Fn(f64) -> f64, spacing: Spacing) -> Option<Self> {
        (0..5).find_map(|halvings| {
            Self::new(&ln_density, Spacing { step: spacing.step * 0.5_f64.powi(halvings), ..spacing })
        })
    }

    fn new(ln_density: impl Fn(f64) -> f64, spacing: Spacing) -> Option<Self> {
        let zero = (TABULATED / spacing.step) as i64;
        let mut spreads: Vec<f64> = (-zero..=zero).map(|k| k as f64 * spacing.step).collect();
        let mut ln_weights: Vec<f64> = spreads.iter().map(|&u| ln_density(u) + spacing.step.ln()).collect();
        let mut weights = ln_weights.clone();
        slice::exp(&mut spreads);
        slice::exp(&mut weights);
        let [even, odd] = alternate_sums(&weights);
        let resolved = (even - odd).abs() < 0.03 * spacing.agreement && (even + odd - 1.0).abs() < 1e-10;
        if !resolved {
            return None;
        }
        ln_weights.iter_mut().for_each(|ln_weight| *ln_weight -= (even + odd).ln());
        weights.iter_mut().for_each(|weight| *weight = if *weight < 1e-200 { 0.0 } else { *weight / (even + odd) });

        let nodes = || weights.iter().copied().zip(spreads.iter().copied());
        let before = running_sums(nodes().map(|(weight, spread)| [weight, weight * spread, weight * spread * spread]));
        let mut after = running_sums(nodes().rev().map(|(weight, spread)| [weight / spread, weight / spread.powi(3)]));
        after.reverse();
        Some(Self { spacing, zero, spreads, ln_weights, weights, before, after })
    }

    /// The range of u outside which its density is below `least`.
    pub(super) fn holding(&self, least: f64) -> [f64; 2] {
        let matters = |weight: &f64| *weight > least * self.spacing.step;
        let ends = [self.weights.iter().position(matters), self.weights.iter().rposition(matters)];
        ends.map(|index| index.map_or(0.0, |index| (index as i64 - self.zero) as f64 * self.spacing.step))
    }

    /// The λ and log weights of the nodes between two values of u, if the table has them.
    pub(super) fn between(&self, lower: f64, upper: f64) -> Option<(&[f64], &[f64])> {
        self.window(lower, upper).map(|nodes| (&self.spreads[nodes.clone()], &self.ln_weights[nodes]))
    }

    fn window(&self, lower: f64, upper: f64) -> Option<Range<usize>> {
        let index = |u: f64| ((u + 0.5 * self.spacing.step) / self.spacing.step + self.zero as f64) as usize;
        let inside = -TABULATED + 1.0 < lower && lower + 1.0 < upper && upper < TABULATED - ROOM;
        inside.then(|| index(lower)..index(upper) + 1)
    }

    /// Whether the even and odd `terms` of a rule that was cut off at both ends agree.
    fn agrees(&self, terms: &[f64], [even, odd]: [f64; 2], total: f64) -> bool {
        // Each cut leaves one half of the rule a known excess, by Boole's summation formula.
        let excess = |term: &dyn Fn(usize) -> f64| {
            [31.0, -26.0, 16.0, -6.0, 1.0].iter().enumerate().map(|(i, factor)| factor * term(i)).sum::<f64>() / 32.0
        };
        let (first, last) = (excess(&|i| terms[i]), excess(&|i| terms[terms.len() - 1 - i]));
        let expected = first + if terms.len() % 2 == 1 { last } else { -last };
        (even - odd - expected).abs() < self.spacing.agreement * total
    }

    /// A row's posterior, and the greatest sd among the narrow components that became one. It is
    /// good to 1e-13, except in how it divides about a point within a few such sds of the centre.
    pub(super) fn lumped(&self, center: f64, scale: f64, x: f64, se: f64) -> Option<(Gaussians, f64)> {
        let (ln_size, ln_ratio) = (((x - center) / se).abs().max(1.0).ln(), (scale / se).ln());
        let nodes = self.window(-ln_size - ln_ratio - 9.5, ln_size - ln_ratio + 7.5)?;
        let ([mass, first, second], [inverse, third]) = (self.before[nodes.start], self.after[nodes.end]);
        let edges = [self.spreads[nodes.start], self.spreads[nodes.end]];
        // An empty tail gives 0/0, and then takes its edge.
        let (narrow, wide) =
            ((second / mass).sqrt().min(edges[0]), (inverse / third).sqrt().max(edges[1]).min(f64::MAX));
        let spreads = [&[narrow], &self.spreads[nodes.clone()], &[wide]].concat();
        let ln_weights = [&[mass.ln()], &self.ln_weights[nodes], &[(inverse * wide).ln()]].concat();

        let posterior = Gaussians::given(center, scale, &spreads, &ln_weights, x, se);
        let terms = &posterior.shares()[1..spreads.len() - 1];
        // Weights that were flushed to 0 could have mattered to a row this unlikely.
        let trusted = self.agrees(terms, alternate_sums(terms), 1.0) && posterior.ln_marginal() + se.ln() > -350.0;
        trusted.then(|| (posterior.with_first_lean((first / mass / narrow).min(1.0)), scale * edges[0]))
    }

    /// The log marginal density of z = (x − center)/se, to about 1e-9. `scratch` is reused from row to row.
    pub(super) fn ln_marginal(&self, z: f64, ratio: f64, scratch: &mut Vec<f64>) -> Option<f64> {
        let (ln_size, ln_ratio) = (z.abs().max(1.0).ln(), ratio.ln());
        let nodes = self.window(-ln_size - ln_ratio - 5.0, ln_size - ln_ratio + 5.0)?;
        // Whole vectors leave no remainder for scalar code.
        let nodes = nodes.start..nodes.start + nodes.len().next_multiple_of(8);
        scratch.resize(2 * nodes.len() + 8, 0.0);
        let (factors, terms) = scratch.split_at_mut(nodes.len());
        let (spreads, weights) = (&self.spreads[nodes.clone()], &self.weights[nodes.clone()]);
        terms[nodes.len()..].fill((-0.5 * z * z).max(-400.0));
        vectorized! {
            for (((term, factor), spread), weight) in terms.iter_mut().zip(&mut *factors).zip(spreads).zip(weights) {
                let kappa = 1.0 / (1.0 + (ratio * spread).powi(2));
                (*term, *factor) = ((-0.5 * z * z * kappa).max(-400.0), weight * kappa.sqrt());
            }
        }
        slice::exp(terms);
        let (terms, at_null) = terms.split_at_mut(nodes.len());
        let halves = vectorized! {
            terms.iter_mut().zip(&*factors).for_each(|(term, factor)| *term *= factor);
            alternate_sums(terms)
        };
        let ([mass, _, second], [inverse, third]) = (self.before[nodes.start], self.after[nodes.end]);
        let narrow = at_null[0] * (mass + 0.5 * (z * z - 1.0) * ratio * ratio * second);
        let wide = (inverse - 0.5 * (z * z + 1.0) * third / (ratio * ratio)) / ratio;
        let total = halves[0] + halves[1] + narrow + wide;
        (total > 1e-130 && self.agrees(terms, halves, total)).then(|| total.ln() - LN_ROOT_TAU)
    }
}

/// The sums of the values at even and at odd positions.
#[inline(always)]
pub(super) fn alternate_sums(values: &[f64]) -> [f64; 2] {
    let (blocks, rest) = values.as_chunks::<8>();
    let mut lanes = blocks.iter().fold([0.0; 8], |lanes, block| std::array::from_fn(|i| lanes[i] + block[i]));
    lanes = std::hint::black_box(lanes);
    lanes.iter_mut().zip(rest).for_each(|(lane, value)| *lane += value);
    [0, 1].map(|parity| (lanes[parity] + lanes[parity + 2]) + (lanes[parity + 4] + lanes[parity + 6]))
}
