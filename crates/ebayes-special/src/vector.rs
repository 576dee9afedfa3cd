//! Runs a kernel over a slice with the best vector instructions at hand.

use crate::lanes::Lanes;
use fearless_simd::{Level, Simd, SimdBase, dispatch, f64x8};

const WIDTH: usize = 8;

/// A function of each lane. A closure could not be generic over the instruction set.
pub(crate) trait Kernel {
    fn at<V: Lanes>(&self, x: V) -> V;
}

/// Replaces each value by the kernel's result for it.
#[inline]
pub(crate) fn apply(kernel: &impl Kernel, values: &mut [f64]) {
    let level = Level::try_detect().unwrap_or(Level::baseline());
    dispatch!(level, simd => apply_with(simd, kernel, values));
}

#[inline(always)]
fn apply_with<S: Simd>(simd: S, kernel: &impl Kernel, values: &mut [f64]) {
    // The remainder is covered by a last vector that overlaps its predecessor, so that vector is
    // read before anything is overwritten.
    let last = match (values.last_chunk(), values.first()) {
        (Some(&chunk), _) => chunk,
        (None, Some(&first)) => core::array::from_fn(|lane| *values.get(lane).unwrap_or(&first)),
        (None, None) => return,
    };
    let leading = (values.len() - 1) / WIDTH;
    for chunk in &mut values.as_chunks_mut::<WIDTH>().0[..leading] {
        *chunk = kernel.at(f64x8::load_array(simd, *chunk)).to_array();
    }
    let last = kernel.at(f64x8::load_array(simd, last)).to_array();
    match values.last_chunk_mut() {
        Some(chunk) => *chunk = last,
        None => values.iter_mut().zip(last).for_each(|(value, result)| *value = result),
    }
}
