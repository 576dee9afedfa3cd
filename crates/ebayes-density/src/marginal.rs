/// A density of the measurements, with the derivatives that Tweedie's formula needs.
///
/// Closures implement it.
///
/// ```
/// use ebayes_density::{LnDensity, Marginal};
///
/// let normal = |x: f64| LnDensity::new(-0.5 * x * x - 0.9189385332046727, -x, -1.0);
/// assert_eq!(normal.ln_density(2.0).slope, -2.0);
/// ```
pub trait Marginal: Send + Sync {
    /// ln f and its first two derivatives at `x`.
    fn ln_density(&self, x: f64) -> LnDensity;
}

impl<F: Fn(f64) -> LnDensity + Send + Sync> Marginal for F {
    fn ln_density(&self, x: f64) -> LnDensity {
        self(x)
    }
}

/// The logarithm of a density at one point, with its derivatives.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LnDensity {
    /// ln f.
    pub value: f64,
    /// (ln f)′.
    pub slope: f64,
    /// (ln f)″.
    pub curvature: f64,
}

impl LnDensity {
    /// From ln f, (ln f)′ and (ln f)″.
    pub const fn new(value: f64, slope: f64, curvature: f64) -> Self {
        Self { value, slope, curvature }
    }

    /// The same for the sum of several densities.
    pub(crate) fn of_sum(terms: &[Self]) -> Self {
        let top = terms.iter().fold(f64::NEG_INFINITY, |most, term| term.value.max(most));
        let shares: Vec<(f64, &Self)> =
            terms.iter().map(|term| ((term.value - top).exp(), term)).filter(|(share, _)| *share > 0.0).collect();
        if shares.is_empty() {
            return Self::new(top, 0.0, 0.0);
        }
        let total: f64 = shares.iter().map(|(share, _)| share).sum();
        let slope = shares.iter().map(|(share, term)| share * term.slope).sum::<f64>() / total;
        let bend: f64 =
            shares.iter().map(|(share, term)| share * (term.curvature + (term.slope - slope).powi(2))).sum();
        Self::new(top + total.ln(), slope, bend / total)
    }
}
