//! Polynomials on [−1, 1]² through values at Chebyshev points.

use std::f64::consts::PI;
use std::sync::LazyLock;

use crate::dot;

/// Points along each axis.
pub(super) const ORDER: usize = 13;
/// Points evaluated together: with more, Horner's rule outgrows the registers of AVX2.
pub(super) const LANES: usize = 24;

type Square = [[f64; ORDER]; ORDER];

/// Row k turns values at the points into the coefficient of Tₖ.
static ANALYSIS: LazyLock<Square> = LazyLock::new(|| {
    let halved_at_ends = |i: usize| if i == 0 || i == ORDER - 1 { 0.5 } else { 1.0 };
    let entry = |k: usize, i: usize| (PI * (k * i) as f64 / (ORDER - 1) as f64).cos() * 2.0 / (ORDER - 1) as f64;
    std::array::from_fn(|k| std::array::from_fn(|i| halved_at_ends(k) * halved_at_ends(i) * entry(k, i)))
});

/// `[p][k]` is the coefficient of the p-th power in Tₖ.
static POWERS: LazyLock<Square> = LazyLock::new(|| {
    let mut powers = Square::default();
    (powers[0][0], powers[1][1]) = (1.0, 1.0);
    for k in 2..ORDER {
        for p in 0..=k {
            powers[p][k] = if p > 0 { 2.0 * powers[p - 1][k - 1] } else { 0.0 } - powers[p][k - 2];
        }
    }
    powers
});

/// The points include the ends, so that a step anywhere in the interval shows in the values.
pub(super) fn point(index: usize) -> f64 {
    (PI * index as f64 / (ORDER - 1) as f64).cos()
}

#[derive(Debug)]
pub(super) struct Polynomial {
    /// `[j][k]` multiplies vʲuᵏ.
    coefficients: Box<Square>,
    /// How many coefficients each power of v needs.
    lengths: Vec<usize>,
}

/// The errors along u and v of a polynomial that missed its tolerance.
pub(super) type Errors = [f64; 2];

impl Polynomial {
    /// The shortest polynomial within `tolerance` of a function with these values, u varying
    /// fastest. An axis of order 1 is constant.
    pub(super) fn through(values: &[f64], [order_u, order_v]: [usize; 2], tolerance: f64) -> Result<Self, Errors> {
        // Taking out one value keeps a constant exact, even an infinite one, and removes any offset.
        let base = values[0];
        let mut square = Square::default();
        for (j, line) in square.iter_mut().enumerate() {
            for (i, entry) in line.iter_mut().enumerate() {
                let value = values[j % order_v * order_u + i % order_u];
                *entry = if value == base { 0.0 } else { value - base };
            }
        }
        let mut chebyshev = transform(&ANALYSIS, &square);
        let errors = [
            chebyshev.iter().flat_map(|line| &line[ORDER - 2..]).map(|c| c.abs()).sum::<f64>(),
            chebyshev[ORDER - 2..].as_flattened().iter().map(|c| c.abs()).sum::<f64>(),
        ];
        let within = errors[0] + errors[1] <= 0.5 * tolerance;
        if !within {
            return Err(errors);
        }

        let mut lengths = Vec::new();
        for line in chebyshev.iter_mut().rev() {
            let needed = line.iter().rposition(|c| c.abs() > tolerance / 200.0).map_or(0, |last| last + 1);
            // A lower power of v inherits terms from the Chebyshev polynomials above it.
            let length = needed.max(lengths.last().copied().unwrap_or(0));
            line[length..].fill(0.0);
            lengths.push(length);
        }
        lengths.reverse();
        lengths[0] = lengths[0].max(1);
        lengths.retain(|&length| length > 0);
        let mut coefficients = Box::new(transform(&POWERS, &chebyshev));
        coefficients[0][0] += base;
        Ok(Self { coefficients, lengths })
    }

    /// Horner's rule in both variables.
    #[inline(always)]
    pub(super) fn evaluate(&self, u: &[f64; LANES], v: &[f64; LANES]) -> [f64; LANES] {
        let mut total = [0.0; LANES];
        for (line, &length) in self.coefficients.iter().zip(&self.lengths).rev() {
            let mut inner = [line[length - 1]; LANES];
            for coefficient in line[..length - 1].iter().rev() {
                for lane in 0..LANES {
                    inner[lane] = inner[lane] * u[lane] + coefficient;
                }
            }
            for lane in 0..LANES {
                total[lane] = total[lane] * v[lane] + inner[lane];
            }
        }
        total
    }
}

/// M S Mᵀ: the same change of basis along both axes.
fn transform(matrix: &Square, square: &Square) -> Square {
    let along_lines = |square: &Square| matrix.map(|row| square.map(|line| dot(&row, &line)));
    along_lines(&along_lines(square))
}
