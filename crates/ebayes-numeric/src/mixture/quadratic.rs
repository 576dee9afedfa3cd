//! The quadratic programme inside a Newton step, by an active-set method.

use crate::{Cholesky, dot, vectorized};

/// The step d that maximises gᵀd − ½ dᵀHd while keeping `weights` + d ≥ 0. A weight that leaves
/// gets exactly minus itself.
pub(super) fn bounded_step(information: &[Vec<f64>], gradient: &[f64], weights: &[f64]) -> Option<Vec<f64>> {
    // Neighbouring atoms make H nearly singular. The least ridge that works leaves the step sharpest.
    [1e-13, 1e-11, 1e-9, 1e-6, 1e-3, 1.0].into_iter().find_map(|ridge| attempt(information, gradient, weights, ridge))
}

fn attempt(information: &[Vec<f64>], gradient: &[f64], weights: &[f64], ridge: f64) -> Option<Vec<f64>> {
    let size = weights.len();
    let diagonal: Vec<f64> = (0..size).map(|j| information[j][j].abs() + f64::MIN_POSITIVE).collect();
    let entry = |j: usize, k: usize| if j == k { diagonal[j] * (1.0 + ridge) } else { information[j][k] };
    let mut free: Vec<usize> = (0..size).filter(|&j| weights[j] > 0.0).collect();
    let mut factor = Cholesky::new(free.len(), |a, b| entry(free[a], free[b]))?;
    let mut step = vec![0.0; size];
    let mut entries = vec![0; size];
    let mut residual = gradient.to_vec();
    // A variable enters at most twice, so this ends.
    loop {
        let mut direction: Vec<f64> = free.iter().map(|&j| residual[j]).collect();
        factor.solve(&mut direction);
        let limits = free.iter().zip(&direction).enumerate().filter(|(_, (_, d))| **d < 0.0);
        let limits = limits.map(|(position, (&j, d))| (position, (weights[j] + step[j]).max(0.0) / -d));
        let blocking = limits.filter(|limit| limit.1 < 1.0).min_by(|a, b| a.1.total_cmp(&b.1));
        let length = blocking.map_or(1.0, |limit| limit.1);
        free.iter().zip(&direction).for_each(|(&j, d)| step[j] += length * d);

        if let Some((position, _)) = blocking {
            let j = free.remove(position);
            step[j] = -weights[j];
            factor.remove(position);
            free.iter().for_each(|&j| residual[j] *= 1.0 - length);
            continue;
        }
        vectorized! {
            for j in 0..size {
                residual[j] = gradient[j] - dot(&information[j], &step) - ridge * diagonal[j] * step[j];
            }
        }
        let candidates = (0..size).filter(|&j| residual[j] > 0.0 && entries[j] < 2 && step[j] == -weights[j]);
        let promise = |j: usize| residual[j] / diagonal[j].sqrt();
        let Some(entering) =
            candidates.filter(|j| !free.contains(j)).max_by(|&a, &b| promise(a).total_cmp(&promise(b)))
        else {
            return step.iter().all(|d| d.is_finite()).then_some(step);
        };
        entries[entering] += 1;
        free.push(entering);
        factor.push(|position| entry(entering, free[position])).then_some(())?;
    }
}
