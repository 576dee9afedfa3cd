//! Student's t as a prior, and the fit of its degrees of freedom.
//!
//! A t variable is normal with standard deviation λ, where df/λ² is χ² on df degrees of freedom, so the prior is a
//! [`ScaleMixture`]. The fit has three stages. It compares up to six values of df on a short outline of the rows, runs the
//! global search for the centre and scale at the best of them, and then refines all three by Newton's method. The
//! likelihood is nearly flat in large df, so an estimate above about 30 means only that the tails are close to normal.

use std::sync::OnceLock;

use ebayes_core::{Density, Error, Family, Fit, Peak, Result, Support};
use ebayes_data::{Means, OutlineOrder};
use ebayes_numeric::{Coordinate, in_parallel, maximize, vectorized};

use super::{ScaleMixture, named_scale_mixture};
use crate::fit::{FINAL_TOLERANCE, PlacementFit, PlacementVariables, RowPeaks, log_likelihood, weighted_tolerance};
use crate::location_scale::Placement;
use crate::noise::{SlabShape, ln_student_maximum, student_width};
use crate::{LocationScale, LocationScaleFamily, Normal};

/// The degrees of freedom that a fit scans. Each costs a global search. At the last, the prior is as good as normal.
const SCANNED: [f64; 6] = [0.5, 1.3, 3.0, 8.0, 30.0, 200.0];
/// The lightest tails need the finest rules. So those beyond this many are skipped if the log-likelihood is already
/// falling, by the second amount.
const ALWAYS_SCANNED: usize = 4;
const CLEAR_FALL: f64 = 1.0;
/// Log-likelihoods this close are a tie, which goes to the lighter tails. At scale 0, every df ties.
const TIE: f64 = 1e-7;
/// The scan runs on about this many rows. It only chooses a starting point, and its cost is in proportion.
const SCANNED_ROWS: usize = 200;
/// One set of differences uses three values of df.
const KEPT_SHAPES: usize = 3;

/// The distribution of center + scale × t, where t has Student's distribution.
///
/// ```
/// use ebayes_core::PriorFor;
/// use ebayes_data::NormalMeans;
/// use ebayes_priors::StudentT;
///
/// // Far estimates move by (df + 1) se²/estimate.
/// let data = NormalMeans::with_common_se([400.0], 1.0)?;
/// let mean = StudentT::new(0.0, 1.0, 3.0)?.posterior(&data, 0)?.mean();
/// assert!((mean - 399.99).abs() < 1e-5);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct StudentT {
    mixture: ScaleMixture,
    df: f64,
}

named_scale_mixture!(StudentT, "student-t", df);

/// The distribution of λ when df/λ² is χ² with df degrees of freedom, up to a constant.
struct InverseChi {
    df: f64,
}

impl Density for InverseChi {
    fn ln_pdf(&self, lambda: f64) -> f64 {
        -(self.df + 1.0) * lambda.ln() - 0.5 * self.df * (lambda.powi(-2) - 1.0)
    }

    fn peaks(&self) -> Vec<Peak> {
        vec![Peak::new(1.0, (2.0 * self.df).sqrt().recip().min(1.0))]
    }
}

/// The density of Student's t itself.
#[derive(Clone, Copy, Default)]
pub(super) struct StudentDensity {
    df: f64,
    /// The log-density at 0.
    ln_maximum: f64,
}

impl StudentDensity {
    pub(super) fn shape(self, Placement { center, scale }: Placement) -> SlabShape {
        SlabShape { tail_index: self.df, ..SlabShape::one_peak(center, student_width(self.df) * scale, scale) }
    }

    pub(super) fn ln_densities(self, scale: f64, offsets: &[f64], out: &mut [f64]) {
        let (inverse_unit, ln_height) = ((scale * self.df.sqrt()).recip(), self.ln_maximum - scale.ln());
        vectorized! { out.iter_mut().zip(offsets).for_each(|(square, offset)| *square = (offset * inverse_unit).powi(2)) }
        ebayes_special::slice::ln_1p(out);
        vectorized! { out.iter_mut().for_each(|log| *log = ln_height - 0.5 * (self.df + 1.0) * *log) }
    }
}

impl StudentT {
    /// The prior with `df` degrees of freedom.
    ///
    /// # Errors
    /// If `center` or `scale` is not finite, `scale` is negative, or `df` is outside 0.1 to 10⁶.
    pub fn new(center: f64, scale: f64, df: f64) -> Result<Self> {
        if !(0.1..=1e6).contains(&df) {
            return Err(Error::invalid("df", df, "between 0.1 and 1e6"));
        }
        let student = Some(StudentDensity { df, ln_maximum: ln_student_maximum(df) });
        Ok(Self { mixture: ScaleMixture { student, ..ScaleMixture::new(InverseChi { df }, center, scale)? }, df })
    }

    /// The degrees of freedom.
    pub fn df(&self) -> f64 {
        self.df
    }

    /// All Student's t priors with 0.5 to 200 degrees of freedom, centred on 0 unless told otherwise.
    pub fn family() -> StudentTFamily {
        StudentTFamily { placements: Normal::family(), df: None }
    }
}

/// The settings of a fit of [`StudentT`]. The degrees of freedom are estimated with the other parameters.
///
/// ```
/// use ebayes_core::Family;
/// use ebayes_data::NormalMeans;
/// use ebayes_priors::StudentT;
///
/// let data = NormalMeans::with_common_se([1.5, -2.0, 0.3, 2.6, -90.0], 1.0)?;
/// assert!(StudentT::family().fit(&data)?.prior().df() < 1.0);
/// # Ok::<(), ebayes_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct StudentTFamily {
    /// The settings of the centre and scale. Its shape is not used.
    placements: LocationScaleFamily<Normal>,
    df: Option<f64>,
}

impl StudentTFamily {
    /// Fixes the centre. The default is 0.
    #[must_use]
    pub fn center(self, center: f64) -> Self {
        Self { placements: self.placements.center(center), ..self }
    }

    /// Estimates the centre.
    #[must_use]
    pub fn free_center(self) -> Self {
        Self { placements: self.placements.free_center(), ..self }
    }

    /// Fixes the scale, in the units of the effects. By default it is estimated.
    #[must_use]
    pub fn scale(self, scale: f64) -> Self {
        Self { placements: self.placements.scale(scale), ..self }
    }

    /// Fixes the degrees of freedom. By default they are estimated.
    #[must_use]
    pub fn df(self, df: f64) -> Self {
        Self { df: Some(df), ..self }
    }

    /// Also searches from the centre and scale of an earlier fit.
    #[must_use]
    pub fn start(self, prior: &StudentT) -> Self {
        Self { placements: self.placements.starting_at(prior.center(), prior.scale()), ..self }
    }

    /// The location-scale family with these settings and `df` degrees of freedom.
    pub(crate) fn with_df(&self, df: f64) -> Result<LocationScaleFamily<StudentT>> {
        Ok(self.placements.with_shape(StudentT::new(0.0, 1.0, df)?))
    }

    /// The scanned shape whose best member is the most likely on a short outline of the rows.
    fn starting_shape(&self, data: &impl Means) -> Result<&'static StudentT> {
        let sketch = data.sketch();
        let nodes = OutlineOrder::new(sketch, &sketch.canonical_order(), SCANNED_ROWS).nodes(sketch, &|_| 1.0);
        let outline = sketch.outline_of(&nodes);
        let objective_at =
            |index: usize| Ok(self.placements.settings.search(scanned_shape(index)?, &outline)?.1.objective);
        let mut objectives = in_parallel(ALWAYS_SCANNED, objective_at).collect::<Result<Vec<f64>>>()?;
        if objectives[ALWAYS_SCANNED - 1] > objectives[ALWAYS_SCANNED - 2] - CLEAR_FALL {
            for objective in in_parallel(SCANNED.len() - ALWAYS_SCANNED, |index| objective_at(ALWAYS_SCANNED + index)) {
                objectives.push(objective?);
            }
        }
        let highest = objectives.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        scanned_shape(objectives.iter().rposition(|&objective| objective >= highest - TIE).unwrap_or(0))
    }

    /// The local maximum in df and in whichever of the centre and scale are free, and whether the search reached it.
    fn refine(&self, start: StudentT, found: PlacementFit, data: &impl Means) -> Result<(StudentT, bool)> {
        let sketch = data.sketch();
        let [least_df, .., greatest_df] = SCANNED;
        let ln_df_range = Support::new(least_df.ln(), greatest_df.ln());
        let placement = PlacementVariables::new(&self.placements.settings, found);
        let mut coordinates = vec![Coordinate::new(start.df.ln(), 1.0).within(ln_df_range.lower, ln_df_range.upper)];
        coordinates.extend(placement.coordinates(sketch, &RowPeaks::new(sketch)));

        // Each df needs tables of its own, and the differences return to the same few values.
        let mut shapes = vec![start];
        let mut member = |point: &[f64]| {
            let df = match point[0] {
                ln_df if ln_df <= ln_df_range.lower => least_df,
                ln_df if ln_df >= ln_df_range.upper => greatest_df,
                ln_df => ln_df.exp(),
            };
            let known = shapes.iter().position(|shape| shape.df == df);
            if known.is_none() {
                shapes.truncate(KEPT_SHAPES - 1);
                shapes.insert(0, StudentT::new(0.0, 1.0, df)?);
            }
            let (center, scale) = placement.center_and_scale(&point[1..]);
            shapes[known.unwrap_or(0)].placed(center, scale)
        };
        let objective = |point: &[f64]| {
            let value = member(point).and_then(|prior| log_likelihood(&prior, data.compressed()));
            Ok(value.unwrap_or(f64::NEG_INFINITY))
        };
        let maximum = maximize(objective, &coordinates, weighted_tolerance(FINAL_TOLERANCE, sketch))?;
        Ok((member(&maximum.at)?, maximum.converged))
    }
}

/// The standard prior with one of the [`SCANNED`] degrees of freedom. It is kept, so that all fits share its tables.
fn scanned_shape(index: usize) -> Result<&'static StudentT> {
    static SHAPES: [OnceLock<Result<StudentT>>; SCANNED.len()] = [const { OnceLock::new() }; SCANNED.len()];
    SHAPES[index].get_or_init(|| StudentT::new(0.0, 1.0, SCANNED[index])).as_ref().map_err(Clone::clone)
}

impl<L: Means> Family<L> for StudentTFamily {
    type Prior = StudentT;

    fn fit(&self, data: &L) -> Result<Fit<StudentT>> {
        if let Some(df) = self.df {
            return self.with_df(df)?.fit(data);
        }
        let (mut prior, mut found) = self.placements.settings.search(self.starting_shape(data)?, data)?;
        if found.scale > 0.0 {
            // From inside the thread pool, each of the many small sums is shared out without waking a thread.
            (prior, found.converged) = rayon::scope(|_| self.refine(prior, found, data))?;
        }
        let at_an_end = prior.df == SCANNED[0] || prior.df == SCANNED[SCANNED.len() - 1];
        let fit = self.placements.settings.report(prior, found, data)?;
        let on_boundary = at_an_end || fit.on_boundary();
        Ok(fit.with_boundary(on_boundary))
    }
}
