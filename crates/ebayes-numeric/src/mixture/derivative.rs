//! The local maxima of the directional derivative D(t) = Σᵢ wᵢ Lᵢ(t)/fᵢ − Σᵢ wᵢ.
//!
//! They are the components that would raise the log-likelihood fastest, and the highest bounds what is left to gain. D
//! is scanned at the points of the grid and at the current atoms, and each local maximum of the scan is refined between
//! its neighbours. A maximum that no point of the scan comes near is missed.

use ebayes_core::Result;

use super::columns::{LikelihoodColumn, TiledRows};
use super::grid::ComponentGrid;
use super::weights::{DirectionalDerivative, MixtureIterate};
use crate::Scan;
use crate::parallel::map_short_tasks;
use crate::scalar::vertex;

/// D is at least −Σᵢ wᵢ. Where it is below this share of that at two neighbouring points, it is taken not to rise above
/// 0 between them, and the midpoint is skipped. Less would skip more, and rely more on the grid being fine.
const FAR_BELOW_SHARE: f64 = 0.5;
/// Between neighbouring points of the scan, D is taken to rise by at most this multiple of its range over the nearest few.
/// A smooth peak rises by about a quarter of that range at most.
const HIDDEN_RISE: f64 = 1.0;
/// Points closer than this share of the grid's spacing count as one. Their values differ mostly by rounding, which
/// would look like a local maximum.
const COINCIDENT_SHARE: f64 = 1e-6;
/// A full search locates a maximum to this share of its bracket. The error in D is of second order in that, so a finer
/// search would barely change the gap.
const REFINED_SHARE: f64 = 1e-3;
/// With many rows, a flat maximum is located only until the error in D is about this share of the tolerance.
const REFINED_ERROR_SHARE: f64 = 0.005;

/// How carefully the maxima are located.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Thoroughness {
    /// The points of the scan themselves.
    OnGrid,
    /// One parabolic step from the scan. The scan includes the atoms from earlier rounds, so this sharpens as they do.
    Quick,
    /// Two such steps. The second often spares a full search that would have failed.
    TwoSteps,
    /// A scan at half the spacing, and a search to convergence at each of its local maxima.
    Full,
}

/// A local maximum of D.
pub(super) struct DerivativeMaximum {
    pub(super) t: f64,
    pub(super) derivative: f64,
    /// The likelihoods under `t`, kept because it is likely to become an atom.
    pub(super) column: LikelihoodColumn,
}

/// The highest of the maxima, or 0 if none is positive.
pub(super) fn gap(maxima: &[DerivativeMaximum]) -> f64 {
    maxima.iter().fold(0.0, |highest, maximum| maximum.derivative.max(highest))
}

/// What the searches of D share from round to round.
pub(super) struct DerivativeSearch<'a> {
    pub(super) rows: &'a TiledRows<'a>,
    pub(super) grid: &'a ComponentGrid,
    /// The column of each point of the grid, as far as there was room to keep them.
    pub(super) grid_columns: Vec<Option<LikelihoodColumn>>,
    /// The gap at which the solver stops.
    pub(super) tolerance: f64,
}

impl DerivativeSearch<'_> {
    /// The local maxima of D for `mixture`, in increasing order of t.
    pub(super) fn local_maxima(
        &self,
        mixture: &MixtureIterate<'_>,
        thoroughness: Thoroughness,
    ) -> Result<Vec<DerivativeMaximum>> {
        let derivative = mixture.derivative();
        let scan = self.scan(mixture, &derivative, thoroughness)?;
        let indices = scan.local_maxima();
        let refine = |task: usize| self.refine(&scan, indices[task], &derivative, thoroughness);
        map_short_tasks(indices.len(), &refine).into_iter().collect()
    }

    fn scan(
        &self,
        mixture: &MixtureIterate<'_>,
        derivative: &DirectionalDerivative,
        thoroughness: Thoroughness,
    ) -> Result<Scan> {
        let (grid, atoms) = (self.grid.points(), mixture.atoms());
        // The tasks take the points of the grid, and then the atoms.
        let mut points = scan_points(grid.len() + atoms.len(), &|task| match self.grid_columns.get(task) {
            Some(Some(column)) => Ok((grid[task], derivative.toward(column))),
            Some(None) => self.point_at(grid[task], derivative),
            None => {
                let atom = &atoms[task - grid.len()];
                Ok((atom.t, derivative.toward(&atom.column)))
            }
        })?;
        sort_by_t(&mut points);

        if thoroughness == Thoroughness::Full {
            let far_below = -FAR_BELOW_SHARE * self.rows.total_weight();
            let mut midpoints = Vec::new();
            for (index, (&(left_t, left), &(right_t, right))) in points.iter().zip(&points[1..]).enumerate() {
                let nearby = &points[index.saturating_sub(1)..points.len().min(index + 3)];
                if left.max(right) > far_below && may_reach_zero(nearby) {
                    midpoints.push(left_t.midpoint(right_t));
                }
            }
            points.extend(scan_points(midpoints.len(), &|task| self.point_at(midpoints[task], derivative))?);
            sort_by_t(&mut points);
        }

        // Of points that nearly coincide, the highest is kept.
        points.dedup_by(|&mut (t, value), (kept_t, kept_value)| {
            let coincides = t - *kept_t <= COINCIDENT_SHARE * self.grid.spacing_near(*kept_t);
            if coincides && value > *kept_value {
                (*kept_t, *kept_value) = (t, value);
            }
            coincides
        });
        Ok(Scan::new(points))
    }

    /// The maximum of D near the point of the scan at `index`.
    fn refine(
        &self,
        scan: &Scan,
        index: usize,
        derivative: &DirectionalDerivative,
        thoroughness: Thoroughness,
    ) -> Result<DerivativeMaximum> {
        let bracket @ [(left_t, _), (scanned_t, scanned_value), (right_t, _)] = scan.bracket(index);
        let refined_t = match thoroughness {
            Thoroughness::OnGrid => scanned_t,
            Thoroughness::Full if may_reach_zero(&bracket) => {
                let mut value_at = |t: f64| self.point_at(t, derivative).map_or(f64::NAN, |(_, value)| value);
                let (t, _) = scan.refine(index, &mut value_at, self.refined_share(bracket) * (right_t - left_t));
                t
            }
            Thoroughness::Quick | Thoroughness::TwoSteps | Thoroughness::Full => vertex(bracket).unwrap_or(scanned_t),
        };
        let maximum_at = |t: f64| {
            let column = self.column(t)?;
            Ok(DerivativeMaximum { t, derivative: derivative.toward(&column), column })
        };
        let mut refined = maximum_at(refined_t)?;
        if thoroughness == Thoroughness::TwoSteps
            && let Some(t) = second_vertex(bracket, (refined.t, refined.derivative))
        {
            let second = maximum_at(t)?;
            if second.derivative > refined.derivative {
                refined = second;
            }
        }
        // A parabolic step can land lower than it started, and must not hide a gap that the scan has already shown.
        if refined.derivative < scanned_value && scanned_value > self.tolerance {
            maximum_at(scanned_t)
        } else {
            Ok(refined)
        }
    }

    /// The share of its bracket to which a full search locates a maximum.
    fn refined_share(&self, [(_, left), (_, middle), (_, right)]: [(f64, f64); 3]) -> f64 {
        if !self.rows.are_many() {
            return REFINED_SHARE;
        }
        let drop = middle - left.min(right);
        (REFINED_ERROR_SHARE * self.tolerance / drop).sqrt().max(REFINED_SHARE)
    }

    /// The likelihoods under `t`, which are copied if they have been kept.
    pub(super) fn column(&self, t: f64) -> Result<LikelihoodColumn> {
        let index = self.grid.points().binary_search_by(|point| point.total_cmp(&t));
        match index.ok().and_then(|index| self.grid_columns[index].as_ref()) {
            Some(kept) => Ok(kept.clone()),
            None => self.rows.column(t),
        }
    }

    /// The point (t, D(t)).
    fn point_at(&self, t: f64, derivative: &DirectionalDerivative) -> Result<(f64, f64)> {
        Ok((t, derivative.toward(&self.rows.column(t)?)))
    }
}

/// The points (t, D(t)) of `count` tasks, computed in parallel.
fn scan_points(count: usize, point: &(dyn Fn(usize) -> Result<(f64, f64)> + Sync)) -> Result<Vec<(f64, f64)>> {
    map_short_tasks(count, point).into_iter().collect()
}

/// Whether D could be positive between some neighbouring points (t, D(t)) of the scan.
fn may_reach_zero(points: &[(f64, f64)]) -> bool {
    let values = || points.iter().map(|&(_, value)| value);
    let (least, greatest) = (values().fold(f64::INFINITY, f64::min), values().fold(f64::NEG_INFINITY, f64::max));
    greatest + HIDDEN_RISE * (greatest - least) >= 0.0
}

/// The next parabolic step, after one from `bracket` has led to the point `found`.
fn second_vertex([left, middle, right]: [(f64, f64); 3], found: (f64, f64)) -> Option<f64> {
    let mut points = [left, middle, right, found];
    sort_by_t(&mut points);
    let [first, second, third, fourth] = points;
    let bracket = if second.1 > third.1 { [first, second, third] } else { [second, third, fourth] };
    vertex(bracket).filter(|&t| bracket[0].0 < t && t < bracket[2].0)
}

fn sort_by_t(points: &mut [(f64, f64)]) {
    points.sort_by(|(t, _), (other_t, _)| t.total_cmp(other_t));
}
