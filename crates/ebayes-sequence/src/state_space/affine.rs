//! Gaussian variables written as mean + loadings · sources, and changes of source that keep their law.
//!
//! A covariance is never formed, so it cannot lose its sign.

use std::ops::Range;

use ebayes_numeric::dot;

/// One variable a row and one independent source a column.
#[derive(Clone, Debug, Default)]
pub(super) struct Affine {
    pub(super) means: Vec<f64>,
    loadings: Vec<f64>,
    sources: usize,
}

impl Affine {
    pub(super) fn zeros(variables: usize, sources: usize) -> Self {
        Self { means: vec![0.0; variables], loadings: vec![0.0; variables * sources], sources }
    }

    /// Becomes [`zeros`](Self::zeros) in the memory it has.
    pub(super) fn reset(&mut self, variables: usize, sources: usize) {
        self.sources = sources;
        self.means.clear();
        self.means.resize(variables, 0.0);
        self.loadings.clear();
        self.loadings.resize(variables * sources, 0.0);
    }

    pub(super) fn variables(&self) -> usize {
        self.means.len()
    }

    pub(super) fn sources(&self) -> usize {
        self.sources
    }

    pub(super) fn row(&self, variable: usize) -> &[f64] {
        &self.loadings[variable * self.sources..][..self.sources]
    }

    pub(super) fn row_mut(&mut self, variable: usize) -> &mut [f64] {
        &mut self.loadings[variable * self.sources..][..self.sources]
    }

    pub(super) fn is_finite(&self) -> bool {
        self.means.iter().chain(&self.loadings).all(|value| value.is_finite())
    }

    /// The variable's value when the sources take these values.
    pub(super) fn at(&self, variable: usize, sources: &[f64]) -> f64 {
        self.means[variable] + inner(self.row(variable), sources)
    }

    /// Adds Σ `weights[i]` × variable i of `other`, whose sources are the first of ours.
    pub(super) fn add_combination(&mut self, variable: usize, weights: &[f64], other: &Self) {
        for (i, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
            self.means[variable] += weight * other.means[i];
            add_scaled(self.row_mut(variable), weight, other.row(i));
        }
    }

    /// Becomes a part of `other`.
    pub(super) fn copy_part(&mut self, other: &Self, variables: Range<usize>, sources: &[Range<usize>]) {
        self.sources = sources.iter().map(Range::len).sum();
        self.means.clear();
        self.means.extend(&other.means[variables.clone()]);
        self.loadings.clear();
        for variable in variables {
            for sources in sources {
                self.loadings.extend(&other.row(variable)[sources.clone()]);
            }
        }
    }

    /// Reflects `sources` among themselves until `variable` loads on the first of them only, and
    /// returns that loading. Earlier variables must not load on them, or no longer matter.
    pub(super) fn concentrate(&mut self, variable: usize, sources: Range<usize>) -> f64 {
        let (row, later) = self.loadings[variable * self.sources..].split_at_mut(self.sources);
        let row = &mut row[sources.clone()];
        // Leading with the largest entry keeps the digits of small loadings beside huge ones.
        let lead = (0..row.len()).fold(0, |lead, j| if row[j].abs() > row[lead].abs() { j } else { lead });
        let Some(&pivot) = row.get(lead).filter(|pivot| **pivot != 0.0) else { return 0.0 };
        row.swap(0, lead);
        row.iter_mut().for_each(|entry| *entry /= pivot);
        let length = inner(row, row).sqrt();
        row[0] += length;
        let gain = -1.0 / (length * row[0]);
        for other in later.chunks_exact_mut(self.sources) {
            let other = &mut other[sources.clone()];
            other.swap(0, lead);
            add_scaled(other, gain * inner(other, row), row);
        }
        row.fill(0.0);
        row[0] = -pivot * length;
        row[0]
    }

    /// Makes `variables` load on as many of the sources from `first` on, and on no later ones.
    pub(super) fn triangulate(&mut self, variables: Range<usize>, first: usize) {
        for (variable, source) in variables.zip(first..self.sources) {
            self.concentrate(variable, source..self.sources);
        }
    }

    /// Solves `variable` = `value` for `source`, and substitutes that in the later variables.
    pub(super) fn eliminate(&mut self, variable: usize, source: usize, value: f64) {
        let (row, later) = self.loadings[variable * self.sources..].split_at_mut(self.sources);
        let surprise = value - self.means[variable];
        for (other, mean) in later.chunks_exact_mut(self.sources).zip(&mut self.means[variable + 1..]) {
            let gain = other[source] / row[source];
            *mean += gain * surprise;
            add_scaled(other, -gain, row);
            other[source] = 0.0;
        }
    }

    /// Appends the numbers to a stack.
    pub(super) fn push_to(&self, stack: &mut Vec<f64>) {
        stack.extend(&self.means);
        stack.extend(&self.loadings);
    }

    /// Becomes the top of a stack, given its shape, and returns the rest of the stack.
    pub(super) fn pop_from<'a>(&mut self, stack: &'a [f64], variables: usize, sources: usize) -> &'a [f64] {
        let (rest, top) = stack.split_at(stack.len() - variables * (1 + sources));
        self.reset(variables, sources);
        self.means.copy_from_slice(&top[..variables]);
        self.loadings.copy_from_slice(&top[variables..]);
        rest
    }
}

fn add_scaled(target: &mut [f64], weight: f64, addend: &[f64]) {
    target.iter_mut().zip(addend).for_each(|(target, addend)| *target += weight * addend);
}

/// Rows are mostly shorter than one block of [`dot`].
pub(super) fn inner(a: &[f64], b: &[f64]) -> f64 {
    if a.len() < 16 { a.iter().zip(b).map(|(a, b)| a * b).sum() } else { dot(a, b) }
}

/// The largest absolute value, as a norm that cannot overflow.
pub(super) fn size(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| value.abs().max(most))
}
