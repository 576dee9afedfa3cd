//! A uniform prior under normal noise.

use std::f64::consts::FRAC_1_SQRT_2;

use ebayes_core::Support;
use ebayes_numeric::vectorized;
use ebayes_special::{normal_cdf, slice};

use crate::location_scale::{BLOCK, Placement};
use crate::posterior::LN_ROOT_TAU;

/// The log marginal densities under the uniform prior on `center` + `range`, which may be a point.
pub(super) fn ln_marginals(center: f64, range: Support, x: &[f64], se: &[f64], out: &mut [f64]) {
    let width = range.upper - range.lower;
    if width == 0.0 {
        return Placement { center, scale: 0.0 }.normal_ln_marginals(x, se, out);
    }
    let (ln_width, peak_density) = (width.ln(), (-LN_ROOT_TAU).exp());
    for ((x, se), out) in x.chunks(BLOCK).zip(se.chunks(BLOCK)).zip(out.chunks_mut(BLOCK)) {
        let len = out.len();
        let mut scratch = [[0.0; BLOCK]; 6];
        let [outside, spans, near, far, drops, curves] = scratch.each_mut().map(|column| &mut column[..len]);
        let (x, se) = (&x[..len], &se[..len]);
        vectorized! {
            for i in 0..len {
                let (offset, inverse) = (x[i] - center, 1.0 / se[i]);
                (outside[i], spans[i]) = ((range.lower - offset).max(offset - range.upper) * inverse, width * inverse);
                (near[i], far[i]) = (FRAC_1_SQRT_2 * outside[i].abs(), FRAC_1_SQRT_2 * (outside[i] + spans[i]));
                drops[i] = (-spans[i] * (outside[i] + 0.5 * spans[i])).max(-100.0);
                curves[i] = (-0.5 * outside[i] * outside[i]).max(-100.0);
            }
        }
        slice::erfcx(near);
        slice::erfcx(far);
        slice::exp(drops);
        slice::exp(curves);
        // Each row's mass is e^curve × out.
        vectorized! {
            for i in 0..len {
                let (middle, beyond) = (outside[i] + 0.5 * spans[i], drops[i] * far[i]);
                let inside = (1.0 - 0.5 * curves[i] * (near[i] + beyond), 0.0);
                let apart = (0.5 * (near[i] - beyond), -0.5 * outside[i] * outside[i]);
                let bend = 1.0 + (middle * middle - 1.0) * spans[i] * spans[i] * (1.0 / 24.0);
                let narrow = (peak_density * spans[i] * bend, -0.5 * middle * middle);
                let wide = if outside[i] < 0.0 { inside } else { apart };
                (out[i], curves[i]) = if spans[i] * (1.0 + middle) < 2e-3 { narrow } else { wide };
            }
        }
        slice::ln(out);
        vectorized! { out.iter_mut().zip(&*curves).for_each(|(log, curve)| *log += curve - ln_width) }
    }
}

/// The probability that an effect uniform on `range`, plus noise, exceeds `x`.
pub(super) fn exceedance(range: Support, x: f64, se: f64) -> f64 {
    let (near, far) = ((x - range.upper) / se, (x - range.lower) / se);
    if far - near < 1e-4 {
        return normal_cdf(-near);
    }
    let beyond = |z: f64| (-0.5 * z * z - LN_ROOT_TAU).exp() - z * normal_cdf(-z);
    ((beyond(near) - beyond(far)) / (far - near)).clamp(0.0, 1.0)
}
