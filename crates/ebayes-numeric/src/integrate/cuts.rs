//! The first division of a range of integration, which is made before the function is evaluated.
//!
//! Adaptive quadrature refines only what its first nodes see, so those must not step over a narrow peak. There is a cut
//! at each named peak. Then pieces are divided until none is longer than [`GROWTH`] times its distance from any peak,
//! or about [`GROWTH`] times that peak's width if that is more. Their number grows only as the logarithm of the ratio
//! of the scales.

use ebayes_core::{Error, Peak, Requirement, Result, Support};

/// The ratio of a piece's length to its distance from a peak. More would make fewer first pieces, of which more would
/// then have to be divided.
pub(super) const GROWTH: f64 = 3.0;
/// A piece next to a peak may be this much longer than [`GROWTH`] widths, so that rounding does not divide one of
/// exactly that length.
const WIDTH_SLACK: f64 = 1.01;
/// Toward an infinite end, the first cut is at least this share of the peak's position away, so it is a different
/// number.
const LEAST_RELATIVE_REACH: f64 = 1e-12;
/// For the same reason, any other cut is at least this share of the peak's position from the one before.
const LEAST_RELATIVE_STEP: f64 = 1e-14;

/// Cuts in increasing order, which span the peaks and the finite ends of `range`. With no peaks, one of width 1 at 0 is
/// used.
pub(super) fn first_cuts(range: Support, peaks: &[Peak]) -> Result<Vec<f64>> {
    let default_peaks = [Peak::new(0.0, 1.0)];
    let peaks = if peaks.is_empty() { &default_peaks } else { peaks };

    // The cuts are settled from left to right. `pending` is a stack of those still to come, with the nearest on top.
    let mut pending = required_cuts(range, peaks)?;
    pending.reverse();
    let mut cuts = Vec::from_iter(pending.pop());
    while let Some(&upper) = pending.last() {
        match dividing_cut(cuts[cuts.len() - 1], upper, peaks) {
            Some(cut) => pending.push(cut),
            None => {
                cuts.push(upper);
                pending.pop();
            }
        }
    }
    if cuts.len() < 2 { Err(Error::numerical("a range of integration is not a pair of numbers")) } else { Ok(cuts) }
}

/// The finite ends, the peaks, and a point beyond each peak toward an infinite end, in increasing order.
fn required_cuts(range: Support, peaks: &[Peak]) -> Result<Vec<f64>> {
    let mut cuts = vec![range.lower, range.upper];
    for peak in peaks {
        let at = range.nearest(Requirement::Finite.check("a landmark", peak.at)?);
        let width = Requirement::Positive.check("a landmark's width", peak.width)?;
        let reach = (GROWTH * width).max(LEAST_RELATIVE_REACH * at.abs());
        cuts.push(at);
        if range.lower.is_infinite() {
            cuts.push(at - reach);
        }
        if range.upper.is_infinite() {
            cuts.push(at + reach);
        }
    }
    cuts.retain(|cut| cut.is_finite());
    cuts.sort_unstable_by(f64::total_cmp);
    cuts.dedup();

    // A tail's first piece is as long as the span of all the cuts, and must not be too long for a narrow peak at that end.
    if let [first, .., last] = cuts[..] {
        let reach = (last - first) / GROWTH;
        let is_near_a_peak = |end: f64| peaks.iter().any(|peak| (peak.at - end).abs() < 0.5 * reach);
        if range.lower.is_infinite() && is_near_a_peak(first) && (first - reach).is_finite() {
            cuts.insert(0, first - reach);
        }
        if range.upper.is_infinite() && is_near_a_peak(last) && (last + reach).is_finite() {
            cuts.push(last + reach);
        }
        cuts.dedup();
    }
    Ok(cuts)
}

/// Where to cut the piece from `lower` to `upper`, if it is too long for some peak. No peak is inside it.
fn dividing_cut(lower: f64, upper: f64, peaks: &[Peak]) -> Option<f64> {
    let allowed_length = |peak: &Peak| {
        let distance = (lower - peak.at).max(peak.at - upper);
        GROWTH * distance.max(WIDTH_SLACK * peak.width)
    };
    let strictest = peaks.iter().min_by(|a, b| allowed_length(a).total_cmp(&allowed_length(b)))?;
    let (length, allowed) = (upper - lower, allowed_length(strictest));
    // The short part is taken from the end that is nearer to that peak.
    let step = allowed.min(0.5 * length).max(LEAST_RELATIVE_STEP * strictest.at.abs());
    let cut = if strictest.at <= lower { lower + step } else { upper - step };
    (length > allowed && cut > lower && cut < upper).then_some(cut)
}
