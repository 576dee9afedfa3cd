//! A mixing density, tabulated for the trapezoid rule in u = ln λ.
//!
//! The rule converges geometrically, and its even and odd nodes are two rules of twice the step,
//! whose difference checks it. Where the check fails, adaptive quadrature finds the nodes instead.

use std::borrow::Cow;
use std::f64::consts::LN_2;
use std::ops::Range;

use ebayes_core::{Density, Error, Landmark, Result, Split, Support};
use ebayes_numeric::{Integral, vectorized};
use ebayes_special::slice;

use crate::posterior::{Gaussians, LN_ROOT_TAU};

/// The table covers |u| up to this. Nodes beyond it are computed when a row needs them.
const TABULATED: f64 = 48.0;
/// λ and its square stay within the range of `f64`.
const FARTHEST: f64 = 340.0;
/// The relative difference allowed between the even and odd rules. The error is about its square.
const AGREEMENT: f64 = 1e-6;
/// This far in u from where λ matters to a row, two terms of a series replace the nodes.
const SERIES_FROM: f64 = 6.0;

pub(super) struct Lattice {
    density: Box<dyn Density>,
    ln_total: f64,
    /// The law of u, as adaptive quadrature resolved it.
    law: Integral,
    /// The root mean square of λ.
    pub(super) rms: f64,
    table: Option<Table>,
}

struct Table {
    step: f64,
    /// The index of the node at u = 0.
    zero: i64,
    spreads: Vec<f64>,
    ln_weights: Vec<f64>,
    weights: Vec<f64>,
    /// Σ w and Σ wλ² over the nodes before each.
    before: Vec<[f64; 2]>,
    /// Σ w/λ and Σ w/λ³ over each node and those after it.
    after: Vec<[f64; 2]>,
    /// The range of u that holds all but 1e-14 of the mass.
    bulk: [f64; 2],
    /// The same for all but 1e-6.
    core: [f64; 2],
}

/// The λ and the log weight of each node of a rule.
pub(super) type Nodes<'a> = (Cow<'a, [f64]>, Cow<'a, [f64]>);

impl Lattice {
    pub(super) fn new(density: Box<dyn Density>) -> Result<Self> {
        let (range, landmarks) = (range(&*density), landmarks(&*density));
        let ln_f = |u: f64| density.ln_pdf(density.support().nearest(u.exp())) + u;
        let law = Integral::new(ln_f, range, &landmarks)?;
        if !law.ln_value().is_finite()
            || [-FARTHEST, FARTHEST].iter().any(|&u| range.contains(u) && ln_f(u) > law.ln_value() - 18.0)
        {
            return Err(Error::unsuitable(
                "a mixing density must have a positive, finite integral over positive scales",
            ));
        }
        let ln_square = Integral::new(|u| ln_f(u) + 2.0 * u, range, &landmarks)?.ln_value();
        let diverges = range.upper == FARTHEST && ln_f(FARTHEST) + 2.0 * FARTHEST > ln_square - 12.0;
        let rms = if diverges { f64::INFINITY } else { (0.5 * (ln_square - law.ln_value())).exp() };

        let mut lattice = Self { ln_total: law.ln_value(), density, law, rms, table: None };
        if range == Support::new(-FARTHEST, FARTHEST) {
            lattice.table = (3..8).find_map(|halvings| lattice.tabulate(0.5_f64.powi(halvings)));
        }
        Ok(lattice)
    }

    /// The normalised log-density of u.
    fn ln_density(&self, u: f64) -> f64 {
        self.density.ln_pdf(self.density.support().nearest(u.exp())) + u - self.ln_total
    }

    fn tabulate(&self, step: f64) -> Option<Table> {
        let zero = (TABULATED / step) as i64;
        let points = (-zero..=zero).map(|k| k as f64 * step);
        let mut ln_weights: Vec<f64> = points.clone().map(|u| self.ln_density(u) + step.ln()).collect();
        let (mut spreads, mut weights): (Vec<f64>, _) = (points.collect(), ln_weights.clone());
        slice::exp(&mut spreads);
        slice::exp(&mut weights);
        let [even, odd] = alternate_sums(&weights);
        let resolved = (even - odd).abs() < 0.01 * AGREEMENT && (even + odd - 1.0).abs() < 1e-10;
        if !resolved {
            return None;
        }
        ln_weights.iter_mut().for_each(|ln_weight| *ln_weight -= (even + odd).ln());
        weights.iter_mut().for_each(|weight| *weight = if *weight < 1e-250 { 0.0 } else { *weight / (even + odd) });

        let running = |terms: &mut dyn Iterator<Item = [f64; 2]>| -> Vec<[f64; 2]> {
            let add = |sums: &mut [f64; 2], terms: [f64; 2]| {
                *sums = [sums[0] + terms[0], sums[1] + terms[1]];
                Some(*sums)
            };
            std::iter::once([0.0; 2]).chain(terms.scan([0.0; 2], add)).collect()
        };
        let nodes = || weights.iter().zip(&spreads);
        let before = running(&mut nodes().map(|(weight, spread)| [*weight, weight * spread * spread]));
        let mut after = running(&mut nodes().rev().map(|(weight, spread)| [weight / spread, weight / spread.powi(3)]));
        after.reverse();
        let holding = |least: f64| {
            let matters = |weight: &f64| *weight > least * step;
            let ends = [weights.iter().position(matters)?, weights.iter().rposition(matters)?];
            Some(ends.map(|index| (index as i64 - zero) as f64 * step))
        };
        let (bulk, core) = (holding(1e-14)?, holding(1e-6)?);
        Some(Table { step, zero, spreads, ln_weights, weights, before, after, bulk, core })
    }

    /// The trapezoid rule between two values of u.
    fn nodes<'a>(&self, table: &'a Table, lower: f64, upper: f64) -> Nodes<'a> {
        let indices = table.indices(lower.max(-FARTHEST), upper.min(FARTHEST));
        if let Some(inside) = table.inside(&indices) {
            return (table.spreads[inside.clone()].into(), table.ln_weights[inside].into());
        }
        let points = indices.map(|index| (index - table.zero) as f64 * table.step);
        let (spreads, ln_weights): (Vec<f64>, Vec<f64>) =
            points.map(|u| (u.exp(), self.ln_density(u) + table.step.ln())).unzip();
        (spreads.into(), ln_weights.into())
    }

    /// A rule for the prior itself.
    pub(super) fn prior_nodes(&self) -> Nodes<'_> {
        match &self.table {
            Some(table) => self.nodes(table, table.bulk[0] - 1.0, table.bulk[1] + 1.0),
            None => {
                let (spreads, ln_weights): (Vec<f64>, Vec<f64>) =
                    self.law.nodes().map(|(u, ln_share)| (u.exp(), ln_share)).unzip();
                (spreads.into(), ln_weights.into())
            }
        }
    }

    /// How a new estimate falls about `x`, to about four digits.
    pub(super) fn predict(&self, center: f64, scale: f64, x: f64, se: f64) -> Split {
        let Some(table) = &self.table else {
            let (spreads, ln_weights) = self.prior_nodes();
            return Gaussians::predict(center, scale, &spreads, &ln_weights, x, se);
        };
        let flat = ((x - center).abs() / scale).ln().max(0.0);
        let (spreads, ln_weights) = self.nodes(table, table.core[0], flat + table.core[1].max(0.0));
        let spreads: Vec<f64> = spreads.iter().step_by(4).copied().collect();
        let ln_weights: Vec<f64> = ln_weights.iter().step_by(4).map(|ln_weight| ln_weight + 2.0 * LN_2).collect();
        Gaussians::predict(center, scale, &spreads, &ln_weights, x, se)
    }

    pub(super) fn given(&self, center: f64, scale: f64, x: f64, se: f64) -> Result<Gaussians> {
        let (z, ratio) = ((x - center) / se, scale / se);
        // Below the first u a component is a point mass to this row, and above the second it is flat.
        let [sharp, flat] = [-1.0, 1.0].map(|side| side * z.abs().max(1.0).ln() - ratio.ln());
        if let Some(table) = &self.table {
            let (lower, upper) = (table.bulk[0] + sharp.min(0.0), flat.max(0.0) + table.core[1].max(0.0) + 3.0);
            let (spreads, ln_weights) = self.nodes(table, lower, upper);
            let posterior = Gaussians::given(center, scale, &spreads, &ln_weights, x, se);
            let (shares, [even, odd]) = (posterior.shares(), alternate_sums(posterior.shares()));
            let covered = [shares.first(), shares.last()].iter().all(|end| end.is_some_and(|&share| share < 1e-13));
            if covered && (even - odd).abs() < AGREEMENT {
                return Ok(posterior);
            }
        }

        let ln_likelihood = |u: f64| {
            let variance = 1.0 + (ratio * u.exp()).min(1e150).powi(2);
            -0.5 * (z * z / variance + variance.ln())
        };
        let integral = self.average(ln_likelihood, &[sharp, -ratio.ln(), flat])?;
        let node = |(u, ln_share): (f64, f64)| (u.exp(), ln_share + integral.ln_value() - ln_likelihood(u));
        let (spreads, ln_weights): (Vec<f64>, Vec<f64>) = integral.nodes().map(node).unzip();
        Ok(Gaussians::given(center, scale, &spreads, &ln_weights, x, se))
    }

    /// The integral of e^`ln_f` under the law of u. The function changes near `features`.
    pub(super) fn average(&self, ln_f: impl Fn(f64) -> f64, features: &[f64]) -> Result<Integral> {
        let mut landmarks = landmarks(&*self.density);
        landmarks.extend(features.iter().map(|&u| Landmark::new(u, 0.5)));
        Integral::new(|u| self.ln_density(u) + ln_f(u), range(&*self.density), &landmarks)
    }

    /// The log marginal density of z = (x − center)/se, unless it needs the care of
    /// [`given`](Self::given). `scratch` is reused from row to row.
    pub(super) fn quick_ln_marginal(&self, z: f64, ratio: f64, scratch: &mut Vec<f64>) -> Option<f64> {
        let table = self.table.as_ref()?;
        let (ln_size, ln_ratio) = (z.abs().max(1.0).ln(), ratio.ln());
        let (lower, upper) = (-ln_size - ln_ratio - SERIES_FROM, ln_size - ln_ratio + SERIES_FROM);
        // The series run to the ends of the table, and need room to converge.
        let window = table.inside(&table.indices(lower, upper)).filter(|_| upper < TABULATED - 16.0)?;
        let len = window.len();
        scratch.resize(2 * len, 0.0);
        let (terms, factors) = scratch.split_at_mut(len);
        let (spreads, weights) = (&table.spreads[window.clone()], &table.weights[window.clone()]);
        vectorized! {
            for (((term, factor), spread), weight) in terms.iter_mut().zip(&mut *factors).zip(spreads).zip(weights) {
                let kappa = 1.0 / (1.0 + (ratio * spread).powi(2));
                (*term, *factor) = ((-0.5 * z * z * kappa).max(-400.0), weight * kappa.sqrt());
            }
        }
        slice::exp(terms);
        let [even, odd] = vectorized! {
            terms.iter_mut().zip(&*factors).for_each(|(term, factor)| *term *= factor);
            alternate_sums(terms)
        };
        let ([mass, second], [inverse, third]) = (table.before[window.start], table.after[window.end]);
        let sharp = (-0.5 * z * z).exp() * (mass + 0.5 * (z * z - 1.0) * ratio * ratio * second);
        let flat = (inverse - 0.5 * (z * z + 1.0) * third / (ratio * ratio)) / ratio;
        let total = even + odd + sharp + flat;

        // Cutting the rule off leaves each half of it a known excess, by Boole's summation formula.
        let excess = |[a, b, c, d]: [f64; 4]| (15.0 * a - 11.0 * b + 5.0 * c - d) / 16.0;
        let (first, last) = (*terms.first_chunk::<4>()?, std::array::from_fn(|i| terms[len - 1 - i]));
        let expected = excess(first) + if len % 2 == 1 { excess(last) } else { -excess(last) };
        (total > 1e-150 && (even - odd - expected).abs() < 30.0 * AGREEMENT * total).then(|| total.ln() - LN_ROOT_TAU)
    }
}

impl Table {
    fn indices(&self, lower: f64, upper: f64) -> Range<i64> {
        let index = |u: f64| (u.clamp(-FARTHEST, FARTHEST) / self.step).round() as i64 + self.zero;
        index(lower)..index(upper) + 1
    }

    fn inside(&self, indices: &Range<i64>) -> Option<Range<usize>> {
        let inside = usize::try_from(indices.start).ok()?..usize::try_from(indices.end).ok()?;
        (inside.start < inside.end && inside.end <= self.spreads.len()).then_some(inside)
    }
}

fn range(density: &dyn Density) -> Support {
    let support = density.support().intersect(Support::POSITIVE);
    Support::new(support.lower.ln(), support.upper.max(0.0).ln()).intersect(Support::new(-FARTHEST, FARTHEST))
}

/// The density's landmarks, in u.
fn landmarks(density: &dyn Density) -> Vec<Landmark> {
    let in_u = |mark: &Landmark| Landmark::new(mark.at.max(mark.width).ln(), mark.width / mark.at.max(mark.width));
    density.landmarks().iter().map(in_u).collect()
}

/// The sums of the values at even and at odd positions.
#[inline(always)]
fn alternate_sums(values: &[f64]) -> [f64; 2] {
    let (blocks, rest) = values.as_chunks::<8>();
    let mut lanes = blocks.iter().fold([0.0; 8], |lanes, block| std::array::from_fn(|i| lanes[i] + block[i]));
    lanes = std::hint::black_box(lanes);
    lanes.iter_mut().zip(rest).for_each(|(lane, value)| *lane += value);
    [0, 1].map(|parity| lanes.iter().skip(parity).step_by(2).sum())
}
