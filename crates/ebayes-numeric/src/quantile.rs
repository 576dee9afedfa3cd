use ebayes_core::Posterior;
use ebayes_special::{normal_quantile, normal_quantile_from_ln};

use crate::find_root;

/// The `p` quantile of a law, from its [`split`](Posterior::split) and its
/// [`atoms`](Posterior::atoms). `p` of 0 or 1 gives −∞ or ∞, and one outside them NaN.
///
/// The search runs on the normal-score scale, where most posteriors are nearly straight.
pub fn search_quantile(law: &(impl Posterior + ?Sized), p: f64) -> f64 {
    let target = normal_score(p.ln(), (-p).ln_1p());
    if !target.is_finite() {
        return target;
    }
    // The scores just before and just after a point, relative to the target.
    let scores = |t: f64| {
        let split = law.split(t);
        let before = normal_score(split.ln_below, split.ln_at_least()) - target;
        let continuous = split.ln_at == f64::NEG_INFINITY;
        (before, if continuous { before } else { normal_score(split.ln_at_most(), split.ln_above) - target })
    };

    let central = (1e-3..=1.0 - 1e-3).contains(&p);
    let score = |t: f64| if central { normal_quantile(law.cdf(t).min(1.0)) - target } else { scores(t).1 };

    let (mut left, mut right) = (None, None);
    let atoms = law.atoms();
    let mut remaining = atoms.as_slice();
    while let Some(&atom) = remaining.get(remaining.len() / 2) {
        match scores(atom) {
            (_, after) if after < 0.0 => {
                (left, remaining) = (Some((atom, after)), &remaining[remaining.len() / 2 + 1..])
            }
            (before, _) if before > 0.0 => {
                (right, remaining) = (Some((atom, before)), &remaining[..remaining.len() / 2])
            }
            _ => return atom,
        }
    }

    let (mean, sd) = (law.mean(), law.sd());
    let mut step = if sd > 0.0 && sd.is_finite() { (0.5 * sd).max(f64::MIN_POSITIVE) } else { 1.0 };
    let mut t = mean + 2.0 * target * step;
    loop {
        if left.is_none_or(|(end, _)| t > end) && right.is_none_or(|(end, _)| t < end) {
            let score = score(t);
            *(if score < 0.0 { &mut left } else { &mut right }) = Some((t, score));
        }
        t = match (left, right) {
            (Some(left), Some(right)) => {
                // Close enough in probability, which holds on any scale of the effects.
                let residual = |t: f64| Some(score(t)).filter(|score| score.abs() > 1e-12).unwrap_or(0.0);
                return find_root(residual, left, right, 0.0);
            }
            (Some((end, _)), None) => end + step,
            (None, Some((end, _))) => end - step,
            (None, None) => f64::NAN,
        };
        step *= 4.0;
        if !t.is_finite() {
            return t;
        }
    }
}

/// Φ⁻¹ of a probability, from whichever of its two log tails is smaller.
fn normal_score(ln_lower: f64, ln_upper: f64) -> f64 {
    if ln_lower < ln_upper { normal_quantile_from_ln(ln_lower) } else { -normal_quantile_from_ln(ln_upper) }
}
