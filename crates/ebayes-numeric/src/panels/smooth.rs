//! One costly function of two variables, replaced within a box by a checked polynomial.

use super::bounds::PanelBounds;
use super::polynomial::{LANES, ORDER, Polynomial, chebyshev_point};

/// A polynomial that stands for a smooth function within a box.
#[doc(hidden)]
#[derive(Debug)]
pub struct BoxInterpolant {
    bounds: PanelBounds,
    polynomial: Polynomial,
}

impl BoxInterpolant {
    /// The points of the box between two corners at which values are needed: 13 along each axis on which they differ.
    pub fn nodes([lower, upper]: [[f64; 2]; 2]) -> Vec<[f64; 2]> {
        let bounds = PanelBounds { lower, upper };
        let [first_order, _] = bounds.orders(ORDER);
        let node = |index: usize| bounds.point_at([index % first_order, index / first_order].map(chebyshev_point));
        (0..bounds.node_count(ORDER)).map(node).collect()
    }

    /// The polynomial through the `values` at those [`nodes`](Self::nodes), if its estimated error is within `tolerance`.
    pub fn through([lower, upper]: [[f64; 2]; 2], values: &[f64], tolerance: f64) -> Option<Self> {
        let bounds = PanelBounds { lower, upper };
        Some(Self { bounds, polynomial: Polynomial::through(values, bounds.orders(ORDER), tolerance).ok()? })
    }

    /// The value at a point, if that is in the box.
    pub fn at(&self, point: [f64; 2]) -> Option<f64> {
        let [u, v] = self.bounds.to_unit()(point);
        self.bounds.contains(point).then(|| self.polynomial.evaluate(&[u; LANES], &[v; LANES])[0])
    }
}
