//! Loops that use the widest vector instructions of the processor that they run on.

use fearless_simd::Level;

/// Partial sums that are kept side by side, so that each addition need not wait for the one before.
const LANES: usize = 8;

/// Compiles a block once per instruction set, and runs the best that the processor has.
///
/// Branch-free loops over slices then vectorise. Functions that the block calls gain only if they
/// are `#[inline(always)]`.
///
/// ```
/// let mut values = [1.0_f64, 4.0, 9.0];
/// ebayes_numeric::vectorized! {
///     for value in &mut values {
///         *value = value.sqrt();
///     }
/// }
/// assert_eq!(values, [1.0, 2.0, 3.0]);
/// ```
#[macro_export]
macro_rules! vectorized {
    ($($body:tt)*) => {
        $crate::dispatch(#[inline(always)] || { $($body)* })
    };
}

#[doc(hidden)]
#[inline]
pub fn dispatch<R>(kernel: impl FnOnce() -> R) -> R {
    fearless_simd::dispatch!(Level::new(), _ => kernel())
}

/// Σ aᵢbᵢ over the shorter length, added in the same order on every processor. It vectorises
/// inside [`vectorized!`].
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let len = a.len().min(b.len());
    let (a_blocks, a_rest) = a[..len].as_chunks::<LANES>();
    let (b_blocks, b_rest) = b[..len].as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    // Without this barrier the compiler shapes the loop around the final sum, and halves its vector width.
    finish(std::hint::black_box(sums), a_rest, b_rest)
}

/// The [`dot`] of `a` with each of four vectors that are at least as long. It is about twice as fast as four calls.
#[doc(hidden)]
#[inline(always)]
pub fn dot_four(a: &[f64], others: [&[f64]; 4]) -> [f64; 4] {
    let (blocks, rest) = a.as_chunks::<LANES>();
    let [b, c, d, e] = others.map(|other| &other.as_chunks::<LANES>().0[..blocks.len()]);
    let mut sums = [[0.0; LANES]; 4];
    for (index, block) in blocks.iter().enumerate() {
        for (sums, other) in sums.iter_mut().zip([&b[index], &c[index], &d[index], &e[index]]) {
            for lane in 0..LANES {
                sums[lane] += block[lane] * other[lane];
            }
        }
    }
    let (sums, mut products) = (std::hint::black_box(sums), [0.0; 4]);
    for k in 0..4 {
        products[k] = finish(sums[k], rest, &others[k][a.len() - rest.len()..]);
    }
    products
}

/// Adds up the partial sums, and the products that did not fill a block.
#[inline(always)]
fn finish(sums: [f64; LANES], a_rest: &[f64], b_rest: &[f64]) -> f64 {
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7])) + rest
}
