//! A data set, as the likelihood that each row gives to its own effect.

use crate::{Peak, Support, TailProbabilities};

/// A whole data set: for each row, the likelihood of that row's effect.
///
/// Each row's likelihood has one peak. Like slice indexing, the methods that take a `row` may panic
/// when it is out of range.
pub trait Likelihood: Send + Sync + 'static {
    /// The number of rows.
    fn len(&self) -> usize;

    /// ln p(row's measurement | `effect`), with all constants. It is only asked of
    /// [usable](Self::is_usable) rows, inside the support.
    fn ln_likelihood(&self, row: usize, effect: f64) -> f64;

    /// The values that an effect can take.
    fn support(&self) -> Support;

    /// The peak of the row's likelihood, and its width. Width 0 marks a row that shows its effect
    /// exactly, and an infinite width an uninformative one.
    ///
    /// Implement this method, and call it as [`peak`](Self::peak).
    fn landmark(&self, row: usize) -> Peak;

    /// The maximum-likelihood estimate of the row's effect, and about its standard error.
    #[inline]
    fn peak(&self, row: usize) -> Peak {
        self.landmark(row)
    }

    /// Whether there are no rows.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many units each row stands for, if not one each.
    fn weights(&self) -> Option<&[f64]> {
        None
    }

    /// How many units `row` stands for.
    fn weight(&self, row: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[row])
    }

    /// Whether the row has some noise and some information. Only such rows enter a fit.
    #[inline]
    fn is_usable(&self, row: usize) -> bool {
        // A data set that was written with the earlier name keeps its own rule.
        #[allow(deprecated)]
        self.is_regular(row)
    }

    /// An earlier name of [`is_usable`](Self::is_usable).
    #[deprecated(note = "use `is_usable`")]
    fn is_regular(&self, row: usize) -> bool {
        let width = self.peak(row).width;
        width > 0.0 && width.is_finite()
    }

    /// The effect that lies a signed number of `widths` from the row's peak. A skewed likelihood
    /// measures them on a scale where it is nearly symmetric.
    fn effect_at(&self, row: usize, widths: f64) -> f64 {
        let peak = self.peak(row);
        self.support().nearest(peak.at + widths * peak.width)
    }

    /// [`ln_likelihood`](Self::ln_likelihood) of the rows from `start` on, as many as fill `out`.
    fn ln_likelihood_into(&self, start: usize, effect: f64, out: &mut [f64]) {
        for (row, value) in (start..).zip(out) {
            *value = self.ln_likelihood(row, effect);
        }
    }

    /// As [`ln_likelihood_into`](Self::ln_likelihood_into), but a term that does not depend on the effect may be left out.
    #[doc(hidden)]
    fn ln_likelihood_kernel_into(&self, start: usize, effect: f64, out: &mut [f64]) {
        self.ln_likelihood_into(start, effect, out);
    }

    /// Replaces each of `effects` by the row's log-likelihood there, less that at its [`peak`](Self::peak). Quadratures
    /// over the effect spend their time here.
    #[doc(hidden)]
    fn ln_relative_likelihoods(&self, row: usize, effects: &mut [f64]) {
        let ln_reference = self.ln_reference_likelihood(row);
        for effect in effects {
            *effect = self.ln_likelihood(row, *effect) - ln_reference;
        }
    }

    /// What [`ln_relative_likelihoods`](Self::ln_relative_likelihoods) subtracts. It is 0 if the log-likelihood at the
    /// peak is not finite.
    #[doc(hidden)]
    fn ln_reference_likelihood(&self, row: usize) -> f64 {
        let at_peak = self.ln_likelihood(row, self.support().nearest(self.peak(row).at));
        if at_peak.is_finite() { at_peak } else { 0.0 }
    }

    /// Whether these rows are only an outline of a data set, for comparing families and checking fits. Priors may then
    /// give marginal and predictive probabilities to about three digits, and families may search a coarser grid.
    #[doc(hidden)]
    fn is_outline(&self) -> bool {
        false
    }

    /// The chances that a repeat of the row's measurement is below, at or above the observed one, given `effect`.
    /// Without it, fits cannot check themselves against the data.
    fn repeat(&self, _row: usize, _effect: f64) -> Option<TailProbabilities> {
        None
    }
}
