//! The nonparametric maximum likelihood estimate of the prior.
//!
//! It maximises Σ weight × ln ∫ L(t) dG(t) over every distribution G, where L is a row's likelihood (Kiefer and
//! Wolfowitz, 1956, Annals of Mathematical Statistics). The problem is concave, and its solution is discrete with at
//! most one atom for each row (Lindsay, 1983, Annals of Statistics). The mixture solver finds it, with point masses as
//! the components, and bounds the log-likelihood that is left to gain.
//!
//! The marginal density and the posterior means are well determined. The atoms themselves are not, since quite
//! different priors can come within the same gap of the maximum.

use ebayes_core::{Family, Fit, FoundPrior, Likelihood, Posterior, PriorFor, Result, Support, Warning, WarningKind};
use ebayes_data::Dataset;
use ebayes_numeric::{Components, Coordinate, MixtureSearch, dot, maximize};

use super::discrete::Discrete;
use super::grid::{LOCATION_SPACING, NEAR_PEAK, effects_near, places, spaced_by_rank, thinned};
use super::solve::{report, should_start_on_sketch, target_gap};
use crate::fit::total_weight;

/// A likelihood counts as 0 once its logarithm has dropped this far from its maximum. The solver then skips the row.
const NEGLIGIBLE: f64 = 45.0;
/// The numbers of widths from a row's peak at which that is tested. The first suffices for normal noise.
const REACHES: [f64; 2] = [10.0, 30.0];
/// The log-likelihood that is left to gain when a lone atom is located.
const LONE_ATOM_TOLERANCE: f64 = 1e-12;
/// If an outline needs a grid of more points than the first number, its atoms are chosen from the second number of them.
/// Its rows are then mostly so precise that each would get an atom of its own, which predicts no other row.
const MOST_FREE_POINTS: usize = 256;
const KEPT_POINTS: usize = 96;
/// About this many rows of the sketch are checked for intervals of no width. Each costs a posterior.
const CHECKED_ROWS: usize = 200;

/// Every prior there is, for any kind of data: Kiefer and Wolfowitz's nonparametric maximum
/// likelihood estimate. The maximum is always a [`Discrete`] prior.
///
/// Atoms fall anywhere, not on a grid, and [`Fit::gap`] bounds what any other prior could gain.
/// Its posterior means are excellent. Its intervals and sign rates inherit the prior's atoms, and
/// are too confident.
///
/// ```
/// use ebayes_core::Family;
/// use ebayes_data::NormalMeans;
/// use ebayes_priors::Npmle;
///
/// let data = NormalMeans::with_common_se([-5.2, -4.8, 6.9, 7.0, 7.1], 1.0)?;
/// let fit = Npmle::new().fit(&data)?;
/// assert!(fit.prior().atoms().len() == 2 && fit.gap() < Some(0.01));
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Npmle {
    gap: Option<f64>,
    start: Vec<(f64, f64)>,
}

impl Npmle {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops once at most this much log-likelihood is left to gain. The default is at most 0.01,
    /// or 1e-7 a row if that is more.
    #[must_use]
    pub fn gap(mut self, gap: f64) -> Self {
        self.gap = Some(gap);
        self
    }

    /// Starts from an earlier fit, which saves time on similar data.
    #[must_use]
    pub fn start(mut self, prior: &Discrete) -> Self {
        self.start = prior.mixing.pairs().collect();
        self
    }

    /// The most likely prior, and its gap. `sorted` holds the rows of `compressed` in order. The search starts on
    /// `sorted_sketch` if that is given.
    fn solve(
        &self,
        sketch: &dyn Likelihood,
        compressed: &dyn Likelihood,
        sorted: &dyn Likelihood,
        sorted_sketch: Option<&dyn Likelihood>,
        target_gap: f64,
    ) -> Result<(Discrete, f64)> {
        let grid = places(&thinned(effects_near(sketch, &NEAR_PEAK), LOCATION_SPACING));
        let is_on_grid = sketch.is_outline() && grid.len() > MOST_FREE_POINTS;
        let grid = if is_on_grid { spaced_by_rank(&grid, KEPT_POINTS) } else { grid };
        let mut search = MixtureSearch::new(grid, target_gap).on_grid(is_on_grid).start(self.start.clone());
        // A grid with gaps may have no point within reach of a row, so then every point must count.
        let skips_far_rows = !is_on_grid;
        if let Some(rows) = sorted_sketch {
            search = search.started_on(&PointMasses { rows, skips_far_rows })?;
        }
        let mixing = search.solve(&PointMasses { rows: sorted, skips_far_rows })?;
        let (mut atoms, weights): (Vec<f64>, Vec<f64>) = mixing.atoms.into_iter().unzip();
        if let [only] = &mut atoms[..] {
            *only = common_effect(compressed, *only)?;
        }
        Ok((Discrete::new(atoms, weights)?, mixing.gap))
    }

    /// The most likely prior, its gap, and the gap that was aimed for.
    fn search<L: Dataset>(&self, data: &L) -> Result<(Discrete, f64, f64)> {
        total_weight(data)?;
        let (sketch, compressed) = (data.sketch(), data.compressed());
        let target = target_gap(self.gap, sketch)?;
        // The solver can skip whole runs of rows only if similar rows are adjacent.
        let in_order = |rows: &L| rows.select(&rows.canonical_order());
        let sorted_sketch = should_start_on_sketch(sketch, compressed).then(|| in_order(sketch)).transpose()?;
        let sorted_sketch = sorted_sketch.as_ref().map(|rows| rows as &dyn Likelihood);
        let (prior, gap) = self.solve(sketch, compressed, &in_order(compressed)?, sorted_sketch, target)?;
        Ok((prior, gap, target))
    }
}

impl<L: Dataset> Family<L> for Npmle {
    type Prior = Discrete;

    fn fit(&self, data: &L) -> Result<Fit<Discrete>> {
        let ((prior, gap, target), sketch) = (self.search(data)?, data.sketch());
        let fit = report(prior, data, gap, target)?;
        let warned = fit.warnings().iter().any(|warning| warning.kind() == WarningKind::Collapsed);
        let message =
            "the prior has so few atoms that most intervals have no width: they ignore the error in the prior";
        let collapsed = !warned && intervals_mostly_vanish(sketch, &|row| fit.prior().posterior(sketch, row))?;
        Ok(fit.with_warnings(collapsed.then(|| Warning::new(WarningKind::Collapsed, message))))
    }

    fn find_prior(&self, data: &L, near: Option<&Discrete>) -> Result<FoundPrior<Discrete>> {
        let (prior, gap, target) = match near {
            Some(near) => self.clone().start(near).search(data)?,
            None => self.search(data)?,
        };
        Ok(FoundPrior { prior, converged: gap <= target })
    }
}

/// The maximum-likelihood estimate of an effect that all the rows share, from a value `near` it.
///
/// A lone atom is every row's result, so it needs more digits than the gap gives it.
fn common_effect(data: &dyn Likelihood, near: f64) -> Result<f64> {
    let (support, mut logs) = (data.support(), vec![0.0; data.len()]);
    let log_likelihood = |shift: &[f64]| {
        data.ln_likelihood_into(0, support.nearest(near + shift[0]), &mut logs);
        Ok(dot(data.weights().unwrap_or_default(), &logs))
    };
    let shift = Coordinate::new(0.0, data.peak(0).width).within(support.lower - near, support.upper - near);
    Ok(support.nearest(near + maximize(log_likelihood, &[shift], LONE_ATOM_TOLERANCE)?.at[0]))
}

/// Whether the 95% intervals of most rows, by weight, are single points.
fn intervals_mostly_vanish<'a>(
    sketch: &dyn Likelihood,
    posterior_of: &dyn Fn(usize) -> Result<Box<dyn Posterior + 'a>>,
) -> Result<bool> {
    let mut majority = 0.0;
    for row in (0..sketch.len()).step_by(sketch.len().div_ceil(CHECKED_ROWS)) {
        let posterior = posterior_of(row)?;
        let is_point = posterior.quantile(0.025) == posterior.quantile(0.975);
        majority += if is_point { sketch.weight(row) } else { -sketch.weight(row) };
    }
    Ok(majority > 0.0)
}

/// The solver's components: a point mass at each effect.
struct PointMasses<'a> {
    rows: &'a dyn Likelihood,
    skips_far_rows: bool,
}

impl Components for PointMasses<'_> {
    fn weights(&self) -> &[f64] {
        self.rows.weights().unwrap_or_default()
    }

    fn ln_likelihood_into(&self, t: f64, start: usize, out: &mut [f64]) -> Result<()> {
        self.rows.ln_likelihood_kernel_into(start, t, out);
        Ok(())
    }

    fn reach(&self, row: usize) -> Support {
        let (rows, support) = (self.rows, self.rows.support());
        if !self.skips_far_rows {
            return support;
        }
        let floor = rows.ln_likelihood(row, rows.peak(row).at) - NEGLIGIBLE;
        let end = |side: f64| {
            let effects = REACHES.map(|widths| rows.effect_at(row, side * widths));
            effects.into_iter().find(|&t| rows.ln_likelihood(row, t) < floor)
        };
        // A heavy-tailed likelihood is not negligible at either distance, and reaches the end of the support.
        Support::new(end(-1.0).unwrap_or(support.lower), end(1.0).unwrap_or(support.upper))
    }

    fn span(&self, t: f64) -> Support {
        Support::new(t, t)
    }
}
