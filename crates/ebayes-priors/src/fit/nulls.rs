//! The most likely share of nulls, given each row's density under the spike and the slab.

use ebayes_numeric::{dot, vectorized};
use ebayes_special::slice;

/// The log-likelihood at a share of nulls.
#[derive(Clone, Copy, Debug)]
pub(super) struct Profile {
    pub(super) pi0: f64,
    pub(super) log_likelihood: f64,
    /// At `pi0` = 1 the slab has no effect. This falls to 0 as it comes nearer to having one, which
    /// leads a search across that plateau.
    pub(super) slack: f64,
}

/// The profile at `fixed`, or else at its maximum. The log-densities are used up.
pub(super) fn profile(weights: &[f64], ln_spike: &[f64], mut ln_slab: Vec<f64>, fixed: Option<f64>) -> Profile {
    let [all_slab, all_spike] = vectorized! { [dot(weights, &ln_slab), dot(weights, ln_spike)] };
    // Both densities are taken over the greater one.
    let mut greater = ln_slab.clone();
    let mut spike = ln_spike.to_vec();
    vectorized! {
        for ((greater, spike), slab) in greater.iter_mut().zip(&mut spike).zip(&mut ln_slab) {
            *greater = spike.max(*slab);
            (*spike, *slab) = ((*spike - *greater).max(-300.0), (*slab - *greater).max(-300.0));
        }
    }
    let mut slab = ln_slab;
    slice::exp(&mut spike);
    slice::exp(&mut slab);

    let mut scratch = vec![0.0; 2 * weights.len()];
    let mut derivatives = |pi0: f64| {
        let (scores, squares) = scratch.split_at_mut(weights.len());
        vectorized! {
            for (((score, square), spike), slab) in scores.iter_mut().zip(&mut *squares).zip(&spike).zip(&slab) {
                *score = (spike - slab) / (pi0 * spike + (1.0 - pi0) * slab);
                *square = *score * *score;
            }
            (dot(weights, scores), dot(weights, squares))
        }
    };
    let (pi0, slack) = match fixed {
        Some(pi0) => (pi0, 0.0),
        None => match derivatives(1.0) {
            (slope, information) if slope >= 0.0 => (1.0, slope / (1.0 + information).sqrt()),
            _ if derivatives(0.0).0 <= 0.0 => (0.0, 0.0),
            _ => (interior_maximum(derivatives), 0.0),
        },
    };
    let log_likelihood = match pi0 {
        0.0 => all_slab,
        1.0 => all_spike,
        _ => {
            vectorized! { slab.iter_mut().zip(&spike).for_each(|(slab, spike)| *slab = pi0 * spike + (1.0 - pi0) * *slab) }
            slice::ln(&mut slab);
            vectorized! { dot(weights, &slab) + dot(weights, &greater) }
        }
    };
    Profile { pi0, log_likelihood, slack }
}

/// Newton's method on π(1 − π) × slope, which has none of the slope's poles at 0 and 1.
fn interior_maximum(mut derivatives: impl FnMut(f64) -> (f64, f64)) -> f64 {
    let (mut lower, mut upper, mut pi0) = (0.0, 1.0, 0.7);
    for _ in 0..100 {
        let (slope, information) = derivatives(pi0);
        *(if slope > 0.0 { &mut lower } else { &mut upper }) = pi0;
        let inside = |step: &f64| (lower..=upper).contains(&(pi0 + step)) && pi0 + step > 0.0 && pi0 + step < 1.0;
        let steps = [slope / (information - slope * (1.0 - 2.0 * pi0) / (pi0 * (1.0 - pi0))), slope / information];
        let step = steps.into_iter().find(inside).unwrap_or(0.5 * (lower + upper) - pi0);
        pi0 += step;
        if (step * slope).abs() < 1e-9 {
            break;
        }
    }
    pi0
}
