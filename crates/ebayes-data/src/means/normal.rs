//! The normal means model: estimate ~ N(effect, se²), with se known.

use std::borrow::{Borrow, Cow};
use std::f64::consts::TAU;
use std::ops::Range;

use ebayes_core::{Error, Likelihood, Peak, Requirement, Result, Support, TailProbabilities};
use ebayes_numeric::{Node, PanelCoordinates, vectorized};
use ebayes_special::ln_normal_cdf;

use super::tails::symmetric_tails;
use crate::common::{column, common_settings, methods_compiled_once, node_weights};
use crate::values::CompactColumn;
use crate::{Compression, Dataset, Means};

/// The most that estimates and standard errors may exceed the least standard error by. Squares of
/// such ratios, and their sums, stay finite.
const WIDEST_RATIO: f64 = 1e100;
/// Standard errors and estimates keep this far from the ends of `f64`, to leave room for the search.
const LARGEST: f64 = 1e250;

/// Estimates with normal noise of known size: estimate ~ N(effect, se²).
///
/// A row with se 0 keeps its estimate, and one with infinite se gets the prior. Neither enters a fit.
///
/// ```
/// use ebayes_core::Likelihood;
/// use ebayes_data::NormalMeans;
///
/// let data = NormalMeans::new([28.4, 7.9, -2.8], [14.9, 10.2, 16.3])?;
/// assert_eq!(data.len(), 3);
/// assert!(NormalMeans::new([1.0], [-0.5]).is_err());
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct NormalMeans {
    pub(super) estimates: Vec<f64>,
    se: CompactColumn,
    weights: Option<Vec<f64>>,
    compression: Compression<Self>,
}

impl NormalMeans {
    /// Takes slices, vectors (without a copy), ndarray views or iterators. A matrix is flattened.
    ///
    /// # Errors
    /// If the lengths differ, an estimate is not finite, or a standard error is negative or NaN. Also
    /// if a value is beyond 10^±250, or 10¹⁰⁰ times the least standard error.
    pub fn new(
        estimates: impl IntoIterator<Item: Borrow<f64>>,
        se: impl IntoIterator<Item: Borrow<f64>>,
    ) -> Result<Self> {
        let estimates = Requirement::Finite.collect("estimate", estimates)?;
        let se = column("se", se, Requirement::NonNegativeOrInfinite, estimates.len())?;
        Self::checked(estimates, CompactColumn::Each(se))
    }

    /// Estimates that share one standard error. For z-values it is 1.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn with_common_se(estimates: impl IntoIterator<Item: Borrow<f64>>, se: f64) -> Result<Self> {
        let se = Requirement::NonNegativeOrInfinite.check("se", se)?;
        Self::checked(Requirement::Finite.collect("estimate", estimates)?, CompactColumn::Shared(se))
    }

    common_settings!();

    /// Checks that the values are within [`LARGEST`] and [`WIDEST_RATIO`].
    fn checked(estimates: Vec<f64>, se: CompactColumn) -> Result<Self> {
        let least = vectorized! { least_positive(se.stored()) };
        if least < 1.0 / LARGEST {
            let error = Error::invalid("se", least, "0 or at least 1e-250");
            return Err(match &se {
                CompactColumn::Shared(_) => error,
                CompactColumn::Each(values) => error.in_row(values.iter().take_while(|&&se| se != least).count()),
            });
        }
        let limit = (WIDEST_RATIO * least).min(LARGEST);
        let too_large = |value: f64| (value.abs() > limit) & (value < f64::INFINITY);
        for (name, values) in [("estimate", estimates.as_slice()), ("se", se.stored())] {
            if vectorized! { values.iter().fold(false, |any, &value| any | too_large(value)) } {
                let row = values.iter().position(|&value| too_large(value)).unwrap_or(0);
                let requirement = format!("at most 1e250 in size, and at most 1e100 times the least se ({least:?})");
                return Err(Error::invalid(name, values[row], requirement).in_row(row));
            }
        }
        Ok(Self { estimates, se, weights: None, compression: Compression::default() })
    }
}

/// The least positive value, or ∞ if there is none. It compares bits, because positive floats order as their bits do,
/// and a minimum of integers vectorises.
#[inline(always)]
fn least_positive(values: &[f64]) -> f64 {
    let bits = values.iter().map(|&value| if value > 0.0 { value } else { f64::INFINITY }.to_bits() as i64);
    f64::from_bits(bits.fold(f64::INFINITY.to_bits() as i64, i64::min) as u64)
}

impl Likelihood for NormalMeans {
    fn len(&self) -> usize {
        self.estimates.len()
    }

    fn ln_likelihood(&self, row: usize, effect: f64) -> f64 {
        let se = self.se(row);
        -0.5 * ((self.estimates[row] - effect) / se).powi(2) - (se * TAU.sqrt()).ln()
    }

    fn support(&self) -> Support {
        Support::REAL
    }

    fn landmark(&self, row: usize) -> Peak {
        Peak::new(self.estimates[row], self.se(row))
    }

    fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    fn ln_likelihood_into(&self, start: usize, effect: f64, out: &mut [f64]) {
        let rows = start..start + out.len();
        let se = self.se.slice(rows.clone());
        out.copy_from_slice(&se);
        ebayes_special::slice::ln(out);
        vectorized! {
            for ((value, estimate), se) in out.iter_mut().zip(&self.estimates[rows]).zip(&*se) {
                *value = -0.5 * (((estimate - effect) / se).powi(2) + TAU.ln()) - *value;
            }
        }
    }

    fn ln_likelihood_kernel_into(&self, start: usize, effect: f64, out: &mut [f64]) {
        let rows = start..start + out.len();
        let se = self.se.slice(rows.clone());
        vectorized! {
            for ((value, estimate), se) in out.iter_mut().zip(&self.estimates[rows]).zip(&*se) {
                *value = -0.5 * ((estimate - effect) / se).powi(2);
            }
        }
    }

    fn ln_relative_likelihoods(&self, row: usize, effects: &mut [f64]) {
        let (estimate, inverse_se) = (self.estimates[row], self.se(row).recip());
        effects.iter_mut().for_each(|effect| *effect = -0.5 * ((estimate - *effect) * inverse_se).powi(2));
    }

    fn is_outline(&self) -> bool {
        self.compression.is_outline()
    }

    fn repeat(&self, row: usize, effect: f64) -> Option<TailProbabilities> {
        Some(symmetric_tails((self.estimates[row] - effect) / self.se(row), ln_normal_cdf))
    }
}

impl Dataset for NormalMeans {
    methods_compiled_once!(NormalMeans);

    fn rebuild(&self, nodes: &[Node]) -> Self {
        let values = |node: &Node| -> (f64, f64) {
            node.moved.unwrap_or_else(|| [self.estimates[node.row], self.se(node.row)]).into()
        };
        let (estimates, se) = nodes.iter().map(values).collect::<(Vec<f64>, Vec<f64>)>();
        Self {
            estimates,
            se: CompactColumn::Each(se),
            weights: node_weights(nodes),
            compression: self.compression.for_nodes(nodes),
        }
    }

    fn compression(&self) -> &Compression<Self> {
        &self.compression
    }

    #[inline(always)]
    fn place(&self, row: usize) -> PanelCoordinates {
        PanelCoordinates::new(self.estimates[row], self.se.get(row), 0)
    }
}

impl Means for NormalMeans {
    fn estimates(&self) -> &[f64] {
        &self.estimates
    }

    #[inline]
    fn se(&self, row: usize) -> f64 {
        self.se.get(row)
    }

    fn standard_errors(&self, rows: Range<usize>) -> Cow<'_, [f64]> {
        self.se.slice(rows)
    }

    #[inline]
    fn df(&self, _row: usize) -> f64 {
        f64::INFINITY
    }

    fn with_estimates(&self, estimates: impl IntoIterator<Item: Borrow<f64>>) -> Result<Self> {
        let checked = Self::checked(column("estimate", estimates, Requirement::Finite, self.len())?, self.se.clone())?;
        Ok(Self { weights: self.weights.clone(), compression: self.compression.fresh(), ..checked })
    }
}
