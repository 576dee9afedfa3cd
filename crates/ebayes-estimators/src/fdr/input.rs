use std::borrow::{Borrow, Cow};
use std::f64::consts::LN_2;

use ebayes_core::{Error, Requirement, Result};
use ebayes_density::Sample;
use ebayes_special::{ln_student_t_cdf, normal_cdf, normal_quantile, normal_quantile_from_ln, slice};
use rayon::prelude::*;

/// Where infinite z-values stand in a sample.
const FAR: f64 = 1e100;
/// From this many tests on, pooling is much faster than sorting.
const LEAST_TO_POOL: usize = 200_000;

/// The z-value with the same tail probability as `t` on `df` degrees of freedom, however small that is.
///
/// Like a special function, it gives NaN for a NaN or a `df` that is not positive.
///
/// ```
/// // The tail probability is about 10⁻⁹⁰¹.
/// assert!((ebayes_estimators::z_from_t(100.0, 1e10) - 64.3).abs() < 0.1);
/// ```
pub fn z_from_t(df: f64, t: f64) -> f64 {
    if df == f64::INFINITY || (t == 0.0 && df > 0.0) {
        return t;
    }
    normal_quantile_from_ln(ln_student_t_cdf(df, -t.abs())).copysign(t)
}

/// The outcomes of many tests, as p-values or z-values.
///
/// NaN marks a missing test, which gets no result and changes no other.
///
/// ```
/// let tests = ebayes_estimators::Tests::from_p([0.001, f64::NAN, 0.04])?.with_total(500)?;
/// assert_eq!((tests.len(), tests.present(), tests.total()), (3, 2, 500));
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tests {
    values: Vec<f64>,
    are_z: bool,
    present: usize,
    total: Option<usize>,
}

impl Tests {
    /// Tests given by their p-values.
    ///
    /// # Errors
    /// If one is outside \[0, 1\], or none is present.
    pub fn from_p(p: impl IntoIterator<Item: Borrow<f64>>) -> Result<Self> {
        let p: Vec<f64> = p.into_iter().map(|p| p.borrow() + 0.0).collect();
        if let Some(row) = p.iter().position(|p| !(0.0..=1.0).contains(p) && !p.is_nan()) {
            Requirement::Probability.check("p", p[row]).map_err(|error| error.in_row(row))?;
        }
        Self::new(p, false)
    }

    /// Two-sided tests of z-values, which are N(0, 1) under the null. They may be infinite.
    ///
    /// # Errors
    /// If none is present.
    pub fn from_z(z: impl IntoIterator<Item: Borrow<f64>>) -> Result<Self> {
        Self::new(z.into_iter().map(|z| *z.borrow()).collect(), true)
    }

    /// Two-sided tests of t-values, each with its degrees of freedom, by way of [`z_from_t`].
    ///
    /// # Errors
    /// If the lengths differ, a `df` is not positive, or no test is present.
    pub fn from_t(t: impl IntoIterator<Item: Borrow<f64>>, df: impl IntoIterator<Item: Borrow<f64>>) -> Result<Self> {
        let mut values: Vec<f64> = t.into_iter().map(|t| *t.borrow()).collect();
        let df: Vec<f64> = df.into_iter().map(|df| *df.borrow()).collect();
        Error::check_length("df", values.len(), df.len())?;
        if let Some(row) = df.iter().position(|&df| df <= 0.0) {
            return Err(Error::invalid("df", df[row], "positive").in_row(row));
        }
        values.par_iter_mut().zip(df).for_each(|(t, df)| *t = z_from_t(df, *t));
        Self::new(values, true)
    }

    fn new(values: Vec<f64>, are_z: bool) -> Result<Self> {
        match values.iter().filter(|value| !value.is_nan()).count() {
            0 => Err(Error::too_few_rows("a false discovery rate", 1, 0)),
            present => Ok(Self { values, are_z, present, total: None }),
        }
    }

    /// States that these are the most significant of `total` tests.
    ///
    /// # Errors
    /// If more than `total` are present.
    pub fn with_total(mut self, total: usize) -> Result<Self> {
        if total < self.present {
            return Err(Error::invalid("total", total as f64, format!("at least the {} tests given", self.present)));
        }
        self.total = Some(total);
        Ok(self)
    }

    /// The number of rows, missing ones included.
    #[expect(clippy::len_without_is_empty, reason = "there is always a test")]
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The number of tests that are not missing.
    pub fn present(&self) -> usize {
        self.present
    }

    /// The number of tests that were made: as stated, or else those present.
    pub fn total(&self) -> usize {
        self.total.unwrap_or(self.present)
    }

    /// Each row's p-value, NaN where it is missing.
    pub fn p(&self) -> Cow<'_, [f64]> {
        if self.are_z { self.values.par_iter().map(|z| 2.0 * normal_cdf(-z.abs())).collect() } else { self.given() }
    }

    /// Each row's z-value, NaN where it is missing. A p-value gives |z|, as if it were two-sided.
    pub fn z(&self) -> Cow<'_, [f64]> {
        if self.are_z { self.given() } else { self.values.par_iter().map(|p| normal_quantile(0.5 * p).abs()).collect() }
    }

    fn given(&self) -> Cow<'_, [f64]> {
        Cow::Borrowed(&self.values)
    }

    /// 1 for each row that is present, and 0 for the others.
    pub(crate) fn units(&self) -> Vec<f64> {
        self.values.iter().map(|value| f64::from(!value.is_nan())).collect()
    }

    /// Each row, as many times as `counts` says.
    pub(crate) fn repeated(&self, counts: &[f64]) -> Result<Self> {
        let tests = Self::new(crate::bootstrap::repeated(&self.values, counts), self.are_z)?;
        let total = tests.present + (self.total() - self.present);
        tests.with_total(total)
    }

    pub(super) fn are_z(&self) -> bool {
        self.are_z
    }

    /// The same tests, with z-values that have been centred and scaled.
    pub(super) fn standardized(&self, mean: f64, sd: f64) -> Self {
        Self { values: self.z().iter().map(|z| (z - mean) / sd).collect(), are_z: true, ..*self }
    }

    /// Each row's p-value, or for z-values its logarithm, which does not underflow.
    pub(super) fn significance(&self) -> Cow<'_, [f64]> {
        if !self.are_z {
            return self.given();
        }
        let mut ln_p: Vec<f64> = self.values.iter().map(|z| -z.abs()).collect();
        ln_p.par_chunks_mut(1 << 12).for_each(|block| {
            slice::ln_normal_cdf(block);
            block.iter_mut().for_each(|ln_tail| *ln_tail += LN_2);
        });
        Cow::Owned(ln_p)
    }

    /// The z-values, with infinite ones brought in to a far, finite place. P-values carry no signs, so
    /// they take each in turn, which makes the sample symmetric.
    pub(super) fn sample(&self) -> Result<Sample> {
        if self.are_z && self.present >= LEAST_TO_POOL {
            return pooled(&self.values);
        }
        let mut z = Vec::with_capacity(self.present);
        z.extend(self.z().iter().filter(|z| !z.is_nan()).map(|z| z.clamp(-FAR, FAR)));
        if !self.are_z {
            z.par_sort_unstable_by(f64::total_cmp);
            z.iter_mut().step_by(2).for_each(|z| *z = -*z);
        }
        Sample::new(z)
    }

    pub(super) fn largest_p(&self) -> f64 {
        if self.are_z {
            2.0 * normal_cdf(-self.values.iter().fold(f64::INFINITY, |least, z| least.min(z.abs())))
        } else {
            self.values.iter().fold(0.0, |most, &p| if p > most { p } else { most })
        }
    }

    /// Says so if the p-values stop shorter of 1 than a list with many nulls could by chance.
    pub(super) fn truncation(&self) -> Option<String> {
        // This settles nearly every list within a few rows.
        let is_large = |&value: &f64| if self.are_z { value.abs() < 0.06 } else { value >= 0.95 };
        if self.values.iter().any(is_large) {
            return None;
        }
        let largest = self.largest_p();
        (largest < 0.95 && self.present >= 10 && largest.powf(self.present as f64) < 1e-6).then(|| {
            let largest =
                if largest < 1e-4 { format!("{largest:.3e}") } else { format!("{:?}", (largest * 1e6).round() / 1e6) };
            format!("the largest p-value is {largest}, so the list looks truncated to its most significant tests")
        })
    }
}

/// The z-values with those in each cell of width 2⁻¹³ moved to the least of them, which leaves lone and
/// rounded values in place. Cells cover ±8.
fn pooled(z: &[f64]) -> Result<Sample> {
    const REACH: f64 = 8.0;
    const CELLS: usize = 1 << 17;
    // A position's upper bits are its cell, and its lower 32 its place there.
    const PER_UNIT: f64 = (1_u64 << 45) as f64;
    let (mut cells, mut rows) = (vec![(0_u32, u32::MAX); CELLS + 1], Vec::new());
    for &z in z {
        if z.abs() < REACH {
            let position = ((z + REACH) * PER_UNIT) as i64;
            let (count, least) = &mut cells[(position >> 32) as usize];
            (*count, *least) = (count.saturating_add(1), (*least).min(position as u32));
        } else if !z.is_nan() {
            rows.push((z.clamp(-FAR, FAR), 1.0));
        }
    }
    let occupied = (0_i64..).zip(cells).filter(|(_, (count, _))| *count > 0);
    rows.extend(
        occupied.map(|(cell, (count, least))| {
            ((cell << 32 | i64::from(least)) as f64 / PER_UNIT - REACH, f64::from(count))
        }),
    );
    Sample::weighted(rows.iter().map(|row| row.0), rows.iter().map(|row| row.1))
}
