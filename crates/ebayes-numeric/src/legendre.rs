//! Gauss-Legendre rules on [−1, 1].

use std::f64::consts::PI;

use crate::dot;

pub(crate) struct GaussRule<const N: usize> {
    /// In increasing order.
    pub(crate) nodes: [f64; N],
    pub(crate) weights: [f64; N],
    /// Row k turns values at the nodes into the coefficient of Pₖ in the polynomial through them.
    pub(crate) analysis: [[f64; N]; N],
}

impl<const N: usize> GaussRule<N> {
    pub(crate) fn new() -> Self {
        let order = N as f64;
        // Newton's method from the cosine estimate of each root of the N-th polynomial.
        let slope = |x: f64| order * (legendre(N - 1, x) - x * legendre(N, x)) / (1.0 - x * x);
        let nodes: [f64; N] = std::array::from_fn(|i| {
            let estimate = -(PI * (i as f64 + 0.75) / (order + 0.5)).cos();
            (0..6).fold(estimate, |x, _| x - legendre(N, x) / slope(x))
        });
        let weights = nodes.map(|x| 2.0 / ((1.0 - x * x) * slope(x).powi(2)));
        let analysis =
            std::array::from_fn(|k| std::array::from_fn(|i| (k as f64 + 0.5) * weights[i] * legendre(k, nodes[i])));
        Self { nodes, weights, analysis }
    }

    pub(crate) fn coefficient(&self, degree: usize, values: &[f64; N]) -> f64 {
        dot(&self.analysis[degree], values)
    }
}

fn legendre(degree: usize, x: f64) -> f64 {
    let next =
        |(previous, current): (f64, f64), k: f64| (current, ((2.0 * k + 1.0) * x * current - k * previous) / (k + 1.0));
    (0..degree).map(|k| k as f64).fold((0.0, 1.0), next).1
}
