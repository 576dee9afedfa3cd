//! The most likely mixture of components that share a centre.
//!
//! Each component has one parameter t: a normal's standard deviation, or a uniform's end. t = 0 is the null, a point
//! mass at the centre. With fₜ a row's marginal density under component t, the fit maximises
//!
//! ```text
//! Σ weight × ln Σₖ πₖ f_tₖ(row) + null_bias × ln π₀
//! ```
//!
//! as in adaptive shrinkage (Stephens, 2017, Biostatistics). That paper fixes the t on a grid, while our solver lets
//! them fall anywhere. At a fixed centre the problem is concave, and the solver bounds what is left to gain.
//!
//! The profile likelihood of a free centre can have many local maxima. It is scanned on the sketch, and its highest
//! maxima are refined on the compressed data. There is no bound on what another centre could gain. The profile is often
//! nearly flat, and the centre is then poorly determined.

use ebayes_core::{Likelihood, Requirement, Result, Warning, WarningKind};
use ebayes_numeric::{Mixing, MixtureSearch, Scan, in_parallel, maximize_scalar};

use super::grid::SearchGrid;
use super::solve::{NullBiased, should_start_on_sketch, target_gap};
use crate::fit::{MOST_LOCAL_MAXIMA, RowPeaks, RowSet};

/// The number of quantiles of the data at which a free centre is tried. Each costs a run of the solver.
const CENTER_QUANTILES: u32 = 40;
/// The scan only has to rank the centres. Its gap is this many times the greatest of the target, a constant, and an
/// amount for each row.
const SCAN_GAP_FACTOR: f64 = 10.0;
const LEAST_GAP: f64 = 1e-2;
const LEAST_GAP_PER_ROW: f64 = 1e-6;
/// A local maximum of the scan is refined if it is within this much log-likelihood of the highest: a constant, plus an
/// amount for each row. That allows for the spacing of the scan and the error of the sketch.
const CONTENDER_DROP: f64 = 2.0;
const CONTENDER_DROP_PER_ROW: f64 = 1e-3;
/// The accuracy of the centre, in standard errors of the pooled mean.
const CENTER_TOLERANCE: f64 = 0.01;
/// The fit warns if components narrower than the noise hold more weight than this.
const HIDDEN_NULL_WEIGHT: f64 = 0.05;

/// The settings that the families of centred mixtures share.
#[derive(Clone, Debug)]
pub(super) struct CenteredSettings {
    /// `None` if it is estimated.
    pub(super) center: Option<f64>,
    pub(super) null_bias: f64,
    pub(super) gap: Option<f64>,
    /// Each component's t and weight, from an earlier fit.
    pub(super) start: Vec<(f64, f64)>,
}

/// Fills `out` with the log marginal densities of a run of rows under one component, given its t and the first row.
pub(super) type CenteredKernel<'a> = Box<dyn Fn(f64, usize, &mut [f64]) -> Result<()> + Sync + 'a>;

/// The search, with the types of the prior and the data hidden behind `kernel`.
pub(super) struct CenteredSearch<'a> {
    pub(super) settings: &'a CenteredSettings,
    pub(super) sketch: &'a dyn Likelihood,
    pub(super) compressed: &'a dyn Likelihood,
    pub(super) total_weight: f64,
    /// The kernel for some rows about a centre.
    pub(super) kernel: &'a (dyn Fn(RowSet, f64) -> CenteredKernel<'a> + Sync),
    /// The values of t for the solver to try about a centre.
    pub(super) grid: &'a (dyn Fn(f64) -> SearchGrid + Sync),
}

/// The result of a search.
pub(super) struct CenteredFit {
    pub(super) center: f64,
    /// Each component's t, in increasing order.
    pub(super) points: Vec<f64>,
    pub(super) weights: Vec<f64>,
    pub(super) gap: f64,
    pub(super) target_gap: f64,
    /// Whether every effect is null, or none is.
    pub(super) on_boundary: bool,
    pub(super) warning: Option<Warning>,
}

/// The best mixture about one centre.
struct MixtureAtCenter {
    center: f64,
    mixing: Mixing,
}

impl CenteredSearch<'_> {
    pub(super) fn run(&self) -> Result<CenteredFit> {
        let target_gap = target_gap(self.settings.gap, self.sketch)?;
        Requirement::NonNegative.check("null_bias", self.settings.null_bias)?;
        let MixtureAtCenter { center, mixing } = match self.settings.center {
            Some(center) => {
                Requirement::Finite.check("center", center)?;
                let mut search = self.search_about(center, target_gap, &self.settings.start);
                if should_start_on_sketch(self.sketch, self.compressed) {
                    search = self.with_components(RowSet::Sketch, center, |rough| search.started_on(rough))?;
                }
                let mixing = self.with_components(RowSet::Compressed, center, |exact| search.solve(exact))?;
                MixtureAtCenter { center, mixing }
            }
            None => self.best_center(target_gap)?,
        };
        let warning = self.hidden_nulls(&mixing);
        let (points, weights): (Vec<f64>, Vec<f64>) = mixing.atoms.into_iter().unzip();
        let on_boundary = points == [0.0] || !points.contains(&0.0);
        Ok(CenteredFit { center, points, weights, gap: mixing.gap, target_gap, on_boundary, warning })
    }

    fn solve(&self, set: RowSet, center: f64, gap: f64, start: &[(f64, f64)]) -> Result<MixtureAtCenter> {
        let search = self.search_about(center, gap, start);
        Ok(MixtureAtCenter {
            center,
            mixing: self.with_components(set, center, |components| search.solve(components))?,
        })
    }

    fn search_about(&self, center: f64, gap: f64, start: &[(f64, f64)]) -> MixtureSearch {
        let SearchGrid { points, is_fixed } = (self.grid)(center);
        MixtureSearch::new(points, gap).on_grid(is_fixed).anchor(0.0).start(start.to_vec())
    }

    fn with_components<T>(&self, set: RowSet, center: f64, job: impl FnOnce(&NullBiased<'_>) -> T) -> T {
        let rows = match set {
            RowSet::Sketch => self.sketch,
            RowSet::Compressed => self.compressed,
        };
        job(&NullBiased::new(rows, self.settings.null_bias, &|t| t == 0.0, &*(self.kernel)(set, center)))
    }

    /// Scans the profile likelihood of the centre, and refines its highest local maxima.
    fn best_center(&self, target_gap: f64) -> Result<MixtureAtCenter> {
        let peaks = RowPeaks::new(self.sketch);
        let centers = peaks.candidate_centers(self.sketch, CENTER_QUANTILES);
        let scan_gap = SCAN_GAP_FACTOR * target_gap.max(LEAST_GAP).max(LEAST_GAP_PER_ROW * self.total_weight);
        let scanned = in_parallel(centers.len(), |index| self.solve(RowSet::Sketch, centers[index], scan_gap, &[]));
        let scanned = scanned.collect::<Result<Vec<_>>>()?;
        let scan = Scan::new(scanned.iter().map(|point| (point.center, point.mixing.log_likelihood)).collect());

        let mut contenders = scan.highest_maxima(MOST_LOCAL_MAXIMA);
        let highest = scanned[contenders[0]].mixing.log_likelihood;
        let cutoff = highest - CONTENDER_DROP - CONTENDER_DROP_PER_ROW * self.total_weight;
        contenders.retain(|&index| scanned[index].mixing.log_likelihood > cutoff);

        let refine = |index: usize| {
            // At an end of the scan, the centre may move one standard error beyond the data.
            let lower = if index == 0 { centers[0] - peaks.least_width } else { centers[index - 1] };
            let upper = centers.get(index + 1).copied().unwrap_or(centers[index] + peaks.least_width);
            self.refine_center(&scanned[index], [lower, upper], CENTER_TOLERANCE * peaks.pooled_se, target_gap)
        };
        let mut refined = in_parallel(contenders.len(), |rank| refine(contenders[rank])).collect::<Result<Vec<_>>>()?;
        let mut best = refined.remove(0);
        for other in refined {
            if other.mixing.log_likelihood > best.mixing.log_likelihood {
                best = other;
            }
        }
        Ok(best)
    }

    /// The local maximum of the profile likelihood between `lower` and `upper`, on the compressed data.
    fn refine_center(
        &self,
        start: &MixtureAtCenter,
        [lower, upper]: [f64; 2],
        tolerance: f64,
        gap: f64,
    ) -> Result<MixtureAtCenter> {
        let mut best = self.solve(RowSet::Compressed, start.center, gap, &start.mixing.atoms)?;
        // The scan's values at the ends came from the sketch and are not comparable, so the ends only count as lower.
        let bracket =
            [(lower, f64::NEG_INFINITY), (best.center, best.mixing.log_likelihood), (upper, f64::NEG_INFINITY)];
        // Each evaluation starts from the best mixture so far, and replaces it if it is better.
        let profile = |center: f64| {
            let Ok(next) = self.solve(RowSet::Compressed, center, gap, &best.mixing.atoms) else { return f64::NAN };
            let log_likelihood = next.mixing.log_likelihood;
            if log_likelihood > best.mixing.log_likelihood {
                best = next;
            }
            log_likelihood
        };
        maximize_scalar(profile, bracket, tolerance);
        Ok(best)
    }

    /// Components narrower than the noise can stand in for nulls at almost no cost in likelihood. Without a null bias,
    /// the share of nulls is then arbitrary.
    fn hidden_nulls(&self, mixing: &Mixing) -> Option<Warning> {
        let least_se = (0..self.sketch.len()).map(|row| self.sketch.peak(row).width).fold(f64::INFINITY, f64::min);
        let narrow = mixing.atoms.iter().filter(|(t, _)| *t != 0.0 && t.abs() < least_se);
        let narrow_weight: f64 = narrow.map(|(_, weight)| weight).sum();
        let message = "effects smaller than the noise cannot be told from nulls, so the rates of false \
                       discoveries and signs may be too low; a null bias makes them conservative";
        let hidden = self.settings.null_bias == 0.0 && narrow_weight > HIDDEN_NULL_WEIGHT;
        hidden.then(|| Warning::new(WarningKind::Unidentified, message))
    }
}
