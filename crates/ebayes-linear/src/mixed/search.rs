//! The search for the best θ.
//!
//! The likelihood is even in each column of Λ, so the search lets θ take either sign. A variance of zero is then an
//! ordinary stationary point, which Newton's method reaches quickly if it is a maximum and leaves if it is not.

use ebayes_core::Result;
use ebayes_numeric::{Coordinate, Maximum, dot, maximize};

use super::profile::Profile;

/// The largest ratio of a random effect's standard deviation to the residual one.
pub(super) const LARGEST_RATIO: f64 = 1e7;
const TOLERANCE: f64 = 1e-9;
/// Small data can have several maxima. A factor up to this size is cheap enough to try several starts.
const SMALL_FACTOR: usize = 5000;

/// The best θ, with exact zeros where the likelihood cannot tell an entry from zero.
pub(super) fn best_theta(profile: &mut Profile) -> Result<Maximum> {
    let scales = moment_scales(profile);
    let mut best = climb(profile, &scales)?;
    if profile.factor.len() <= SMALL_FACTOR {
        for scale in [0.1, 1.0, 10.0] {
            let other = climb(profile, &vec![scale; scales.len()])?;
            if other.value > best.value + TOLERANCE {
                best = other;
            }
        }
    }
    snap_to_boundary(profile, &mut best);
    Ok(best)
}

/// Climbs from the diagonal Λ that has these `scales`.
fn climb(profile: &mut Profile, scales: &[f64]) -> Result<Maximum> {
    let rows = profile.blocks.iter().flat_map(|block| 0..block.width()).zip(scales);
    let entries = rows.flat_map(|(row, &scale)| (0..=row).map(move |j| (if j == row { scale } else { 0.0 }, scale)));
    // A first step as long as the start could land on the stationary point at zero.
    let coordinate = |(start, scale)| Coordinate::new(start, 0.7 * scale).within(-LARGEST_RATIO, LARGEST_RATIO);
    let start: Vec<Coordinate> = entries.map(coordinate).collect();
    maximize(|theta| Ok(profile.log_likelihood(theta)), &start, TOLERANCE)
}

/// A rough diagonal of Λ, from the share of the least-squares residuals that each predictor explains between groups.
fn moment_scales(profile: &Profile) -> Vec<f64> {
    let mut shares = Vec::new();
    for block in profile.blocks {
        let (rows, groups) = (block.groups.len() as f64, block.group_count as f64);
        for (j, predictor) in block.predictors.iter().enumerate() {
            let mut squares = vec![0.0; block.group_count];
            block.groups.iter().zip(predictor).for_each(|(&group, z)| squares[group] += z * z);
            let totals: Vec<f64> =
                (0..block.group_count).map(|g| profile.response_totals()[block.effects_of(g).start + j]).collect();
            let slopes: Vec<f64> =
                totals.iter().zip(&squares).map(|(total, squares)| total / (squares + 1e-9)).collect();
            let explained = dot(&totals, &slopes);
            // By chance alone it explains groups/rows, give or take the floor.
            shares.push((explained * rows - groups).max(groups.sqrt()) / (rows - groups));
        }
    }
    let residual_share = (1.0 - shares.iter().sum::<f64>()).max(0.1);
    shares.iter().map(|share| (share / residual_share).sqrt()).collect()
}

fn snap_to_boundary(profile: &mut Profile, best: &mut Maximum) {
    let floor = best.value - 10.0 * TOLERANCE.max(8.0 * f64::EPSILON * best.value.abs());
    for block in profile.blocks {
        let diagonal = (0..block.width()).map(|j| block.parameter(j, j)).map(|entry| entry..entry + 1);
        for entries in diagonal.chain((block.width() > 1).then(|| block.parameters())) {
            let mut theta = best.at.clone();
            theta[entries].fill(0.0);
            let value = profile.log_likelihood(&theta);
            if value >= floor {
                (best.at, best.value) = (theta, value);
            }
        }
    }
}
