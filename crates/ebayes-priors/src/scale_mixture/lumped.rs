use std::sync::OnceLock;

use ebayes_core::{Posterior, Split};
use ebayes_numeric::search_quantile;

use crate::posterior::Gaussians;

/// A scale mixture's posterior with its narrowest components as one. They are told apart, at three
/// times the cost, only when a question reaches that close to the centre.
pub(super) struct Lumped<F> {
    short: Gaussians,
    center: f64,
    /// The greatest sd among the components that became one.
    narrow: f64,
    whole: OnceLock<Option<Gaussians>>,
    make_whole: F,
}

impl<F: Fn() -> Option<Gaussians>> Lumped<F> {
    pub(super) fn new((short, narrow): (Gaussians, f64), center: f64, make_whole: F) -> Self {
        Self { short, center, narrow, whole: OnceLock::new(), make_whole }
    }

    fn resolving(&self, t: f64) -> &Gaussians {
        if t != self.center && (t - self.center).abs() < 40.0 * self.narrow { self.whole() } else { &self.short }
    }

    fn whole(&self) -> &Gaussians {
        self.whole.get_or_init(&self.make_whole).as_ref().unwrap_or(&self.short)
    }
}

impl<F: Fn() -> Option<Gaussians> + Send + Sync> Posterior for Lumped<F> {
    fn ln_marginal(&self) -> f64 {
        self.short.ln_marginal()
    }

    fn mean(&self) -> f64 {
        self.short.mean()
    }

    fn sd(&self) -> f64 {
        self.short.sd()
    }

    fn split(&self, t: f64) -> Split {
        self.resolving(t).split(t)
    }

    fn cdf(&self, t: f64) -> f64 {
self.resolving(t).cdf(t)
    }

    fn quantile(&self, p: f64) -> f64 {
        search_quantile(self, p)
    }

    fn kappa(&self) -> Option<f64> {
        self.short.kappa()
    }

    fn draw(&self, uniform: &mut dyn FnMut() -> f64) -> f64 {
        self.whole().draw(uniform)
    }
}
