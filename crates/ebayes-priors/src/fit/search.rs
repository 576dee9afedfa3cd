//! The global search for the centre and scale of a location-scale prior, by maximum marginal likelihood.
//!
//! The estimator is the usual one of parametric empirical Bayes. With a spike, it is that of Johnstone and Silverman
//! (2004, Annals of Statistics). It maximises Σ weight × ln(π₀ f₀ + (1 − π₀) f₁), where f₀ and f₁ are a row's marginal
//! densities under the spike and the slab. Unequal standard errors, a spike or a free centre can each give that
//! function several local maxima. The search is our own, and has four stages:
//!
//! 1. Scan the scale on a geometric grid, and a free centre across the data. This runs on the sketch.
//! 2. Maximise locally from the highest points of the scans, roughly, and still on the sketch.
//! 3. Maximise again on the compressed data, from each maximum that could be the highest.
//! 4. Compare the best with a point mass, which a search in ln scale cannot reach.
//!
//! A local maximum narrower than the spacing of the scans can be missed. An outline of the data is its own sketch, and
//! gets a shorter search with no stage 3.

use ebayes_core::{Error, Result};
use ebayes_numeric::{Scan, in_parallel};

use super::objective::{PlacementFit, PlacementObjective, PlacementSettings, SpikeAndSlabDensities};
use super::peaks::{MOST_LOCAL_MAXIMA, RowPeaks};
use super::rows::{RowSet, positive_weight};
use super::scales::RowSizes;

/// Stage 3 ends with a Newton step that gains less log-likelihood than this, and leaves about its square to gain.
pub(crate) const FINAL_TOLERANCE: f64 = 1e-6;
/// The same for stage 2, which only has to rank the maxima. A gain below this also ends the extension of a scan.
const ROUGH_TOLERANCE: f64 = 1e-3;
/// The same for a search from an earlier fit, whose result is one of many that are compared or averaged.
const NEAR_TOLERANCE: f64 = 0.02;

/// The ratio of successive scales. A larger one is quicker, and may step over a maximum. A spike makes maxima narrower.
const SCALE_RATIO_WITH_SPIKE: f64 = 2.0;
const SCALE_RATIO_WITHOUT_SPIKE: f64 = 4.0;
/// A limit on the extensions of a scan, which only data near the limits of `f64` reach.
const MOST_EXTENSIONS: i32 = 29;
/// The number of quantiles of the data at which a free centre is tried. Each costs one or two evaluations.
const CENTER_QUANTILES: u32 = 20;
/// On an outline, the same for a prior with no spike, whose likelihood has only broad maxima in the centre.
const CENTER_QUANTILES_ON_OUTLINE: u32 = 5;
/// On an outline, stage 2 skips a start that is this much log-likelihood below a maximum that it has found: a constant,
/// plus an amount for each row. A local search from a scan seldom gains more.
const HOPELESS_DROP: f64 = 5.0;
const HOPELESS_DROP_PER_ROW: f64 = 0.02;
/// The data's range is taken between these quantiles, so that a few outliers do not set it.
const RANGE_LEVELS: [f64; 2] = [0.02, 0.98];

/// Two rough maxima count as one if their objectives are this close, and their centres and their scales are within
/// these shares of the scale. Merging them saves repeating stage 3.
const SAME_OBJECTIVE: f64 = 0.01;
const SAME_CENTER: f64 = 0.1;
const SAME_SCALE: f64 = 0.2;
/// The error allowed for in the sketch's log-likelihood: a constant, plus an amount for each row. A larger allowance
/// sends more maxima to stage 3.
const SKETCH_ERROR: f64 = 0.1;
const SKETCH_ERROR_PER_ROW: f64 = 1e-4;
/// The rounding error allowed for in a log-likelihood: an amount for each row, and a share of its size.
const ROUNDING_PER_ROW: f64 = 1e-12;
const RELATIVE_ROUNDING: f64 = 1e-14;

/// The most likely member of the family.
pub(super) fn global_maximum(
    settings: &PlacementSettings,
    densities: &dyn SpikeAndSlabDensities,
) -> Result<PlacementFit> {
    // From inside the thread pool, each of the many small sums is shared out without waking a thread.
    rayon::scope(|_| run_stages(settings, densities))
}

/// The maximum for rows much like those whose maximum is `near`: stages 3 and 4 alone.
pub(super) fn maximum_near(
    settings: &PlacementSettings,
    densities: &dyn SpikeAndSlabDensities,
    near: PlacementFit,
) -> Result<PlacementFit> {
    let sketch = densities.rows(RowSet::Sketch);
    let (total_weight, peaks) = (positive_weight(sketch)?, &RowPeaks::new(sketch));
    let exact = PlacementObjective { settings, densities, set: RowSet::Compressed, peaks };
    // A search in ln scale cannot leave 0, so it starts from the scale that the rows could just detect.
    let detectable = peaks.typical_se(total_weight) * total_weight.max(1.0).powf(-0.25);
    let scale = settings.scale.unwrap_or(if near.scale > 0.0 { near.scale } else { detectable });
    let start = PlacementFit { center: settings.center.unwrap_or(near.center), scale, ..near };
    let best = exact.maximize_from(start, NEAR_TOLERANCE)?;
    if !best.objective.is_finite() {
        return global_maximum(settings, densities);
    }
    Ok(or_point_mass(&exact, best))
}

/// A rough stage 4: the point mass at the centre of `best`, if the scale is free and that is no less likely.
fn or_point_mass(objective: &PlacementObjective<'_>, best: PlacementFit) -> PlacementFit {
    let point_mass = objective.settings.scale.is_none().then(|| objective.at(best.center, 0.0));
    point_mass.filter(|point_mass| point_mass.objective >= best.objective).unwrap_or(best)
}

fn run_stages(settings: &PlacementSettings, densities: &dyn SpikeAndSlabDensities) -> Result<PlacementFit> {
    let sketch = densities.rows(RowSet::Sketch);
    let total_weight = positive_weight(sketch)?;
    let peaks = &RowPeaks::new(sketch);
    let rough = PlacementObjective { settings, densities, set: RowSet::Sketch, peaks };
    let exact = PlacementObjective { set: RowSet::Compressed, ..rough };

    // Stage 1.
    let mut starts = match settings.center {
        Some(center) => scan_scale(&rough, center),
        None => scan_center_and_scale(&rough),
    };
    if let Some([center, scale]) = settings.start {
        starts.push(rough.at(settings.center.unwrap_or(center), settings.scale.unwrap_or(scale)));
    }

    // Stage 2.
    let hopeless_drop =
        if sketch.is_outline() { HOPELESS_DROP + HOPELESS_DROP_PER_ROW * total_weight } else { f64::INFINITY };
    let maxima = distinct_maxima(&rough, &starts, hopeless_drop)?;
    let Some(&highest) = maxima.first() else {
        // If the prior itself gives an error, that says more than the message below.
        rough.evaluate(settings.center.unwrap_or(peaks.quantile(0.5)), settings.scale.unwrap_or(peaks.least_width))?;
        return Err(Error::unsuitable("a row is impossible under every prior of the family"));
    };

    if sketch.is_outline() {
        return Ok(or_point_mass(&exact, highest));
    }

    // Stage 3.
    let cutoff = highest.objective - SKETCH_ERROR - SKETCH_ERROR_PER_ROW * total_weight;
    let mut best: Option<PlacementFit> = None;
    for &maximum in maxima.iter().filter(|maximum| maximum.objective > cutoff) {
        let refined = exact.maximize_from(maximum, FINAL_TOLERANCE)?;
        if best.is_none_or(|best| refined.objective > best.objective) {
            best = Some(refined);
        }
    }
    let best = best.unwrap_or(highest);
    if settings.scale.is_some() {
        return Ok(best);
    }

    // Stage 4. The point mass wins a tie, since a search toward scale 0 ends at an arbitrary tiny scale.
    let point_mass = exact.maximize_from(PlacementFit { scale: 0.0, ..best }, FINAL_TOLERANCE)?;
    let tie = 0.1 * FINAL_TOLERANCE + ROUNDING_PER_ROW * total_weight + RELATIVE_ROUNDING * best.objective.abs();
    Ok(if point_mass.objective >= best.objective - tie { point_mass } else { best })
}

/// The different local maxima that are reached from `starts`, highest first. A start that is more than
/// `hopeless_drop` below one of them is skipped.
fn distinct_maxima(
    rough: &PlacementObjective<'_>,
    starts: &[PlacementFit],
    hopeless_drop: f64,
) -> Result<Vec<PlacementFit>> {
    let mut maxima = Vec::<PlacementFit>::new();
    for &start in starts {
        // A free scale of 0 is left to stage 4.
        let has_scale = start.scale > 0.0 || rough.settings.scale.is_some();
        let is_hopeless = maxima.iter().any(|known| start.objective < known.objective - hopeless_drop);
        if is_hopeless || !(start.objective.is_finite() && has_scale) {
            continue;
        }
        let maximum = rough.maximize_from(start, ROUGH_TOLERANCE)?;
        if !maxima.iter().any(|known| are_same(known, &maximum, rough.peaks.pooled_se)) {
            maxima.push(maximum);
        }
    }
    sort_highest_first(&mut maxima);
    Ok(maxima)
}

/// Whether two searches ended at one maximum. The data cannot resolve a difference below `pooled_se`.
fn are_same(known: &PlacementFit, new: &PlacementFit, pooled_se: f64) -> bool {
    (known.objective - new.objective).abs() < SAME_OBJECTIVE
        && (known.center - new.center).abs() < pooled_se.max(SAME_CENTER * known.scale)
        && (known.scale - new.scale).abs() < pooled_se.max(SAME_SCALE * known.scale)
}

fn sort_highest_first(members: &mut [PlacementFit]) {
    members.sort_by(|a, b| b.objective.total_cmp(&a.objective));
}

/// Starting points for a free centre, highest first.
///
/// A full grid in two variables would be slow, so they are scanned in turn: the scale at the median of the data, then
/// the centre at one or two scales, then the scale again at each of the best centres.
fn scan_center_and_scale(rough: &PlacementObjective<'_>) -> Vec<PlacementFit> {
    let mut starts = scan_scale(rough, rough.peaks.quantile(0.5));

    let mut scales: Vec<f64> = starts.first().map(|best| best.scale).into_iter().collect();
    if rough.settings.has_spike() {
        // With the spike on a cluster far from the median, the slab must be as wide as the data to cover the rest.
        let [low, high] = RANGE_LEVELS.map(|level| rough.peaks.quantile(level));
        scales.push(rough.settings.scale.unwrap_or(0.5 * (high - low)));
    }
    let sketch = rough.densities.rows(RowSet::Sketch);
    let is_short = sketch.is_outline() && !rough.settings.has_spike();
    let candidates =
        rough.peaks.candidate_centers(sketch, if is_short { CENTER_QUANTILES_ON_OUTLINE } else { CENTER_QUANTILES });
    let mut best_centers = Vec::new();
    for scale in scales {
        let scan = Scan::new(candidates.iter().map(|&center| (center, rough.at(center, scale).objective)).collect());
        best_centers.extend(scan.highest_maxima(MOST_LOCAL_MAXIMA).into_iter().map(|index| candidates[index]));
    }
    best_centers.sort_unstable_by(f64::total_cmp);
    best_centers.dedup();

    for center in best_centers {
        match starts.first().filter(|_| is_short) {
            Some(at_median) => starts.push(rough.at(center, at_median.scale)),
            None => starts.extend(scan_scale(rough, center)),
        }
    }
    sort_highest_first(&mut starts);
    starts.dedup_by(|a, b| a.objective == b.objective);
    starts.truncate(2 * MOST_LOCAL_MAXIMA);
    starts
}

/// The highest local maxima of a scan of the scale at one centre, highest first.
fn scan_scale(rough: &PlacementObjective<'_>, center: f64) -> Vec<PlacementFit> {
    if let Some(scale) = rough.settings.scale {
        return vec![rough.at(center, scale)];
    }
    let ratio = if rough.settings.has_spike() { SCALE_RATIO_WITH_SPIKE } else { SCALE_RATIO_WITHOUT_SPIKE };
    let scales = RowSizes::new(rough.densities.rows(RowSet::Sketch), center).scales(ratio);
    let mut members: Vec<PlacementFit> = in_parallel(scales.len(), |index| rough.at(center, scales[index])).collect();

    // While the objective still rises toward an end, the grid is extended there in growing steps. The list is reversed
    // after each direction, so the end to extend is always last, and the scales finish in increasing order.
    for direction in [1, -1] {
        for stride in 1..=MOST_EXTENSIONS {
            let [.., inner, end] = members[..] else { break };
            if end.objective - inner.objective < ROUGH_TOLERANCE {
                break;
            }
            members.push(rough.at(center, end.scale * ratio.powi(direction * stride)));
        }
        members.reverse();
    }
    let scan = Scan::new(members.iter().map(|member| (member.scale, member.objective)).collect());
    scan.highest_maxima(MOST_LOCAL_MAXIMA).into_iter().map(|index| members[index]).collect()
}
