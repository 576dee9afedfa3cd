//! The settings of fits of mixtures whose components share a centre. The method is in `centered_search`.

use ebayes_core::{Family, Fit, FoundPrior, PriorFor, Result};
use ebayes_data::Means;

use super::centered_search::{CenteredFit, CenteredKernel, CenteredSearch, CenteredSettings};
use super::grid::{Direction, SearchGrid, UniformEnds, scales};
use super::normals::NormalMixture;
use super::solve::report;
use super::uniform::UniformsAbout;
use super::unimodal::Unimodal;
use crate::fit::{RowSet, total_weight};

/// The settings of a fit of [`NormalMixture`].
///
/// Scales fall anywhere, not on a grid, and [`Fit::gap`] bounds what any scale mixture with the
/// same centre could gain.
#[derive(Clone, Debug)]
pub struct NormalMixtureFamily {
    settings: CenteredSettings,
}

/// The settings of a fit of [`Unimodal`].
///
/// Ends fall anywhere, not on a grid, and [`Fit::gap`] bounds what any prior of the shape with the
/// same mode could gain. But rows that are spread over many hundreds of standard errors would need thousands of ends.
/// For them the ends are chosen from 200 on each side of the mode, and the gap holds among such priors.
#[derive(Clone, Debug)]
pub struct UnimodalFamily {
    settings: CenteredSettings,
    shape: UnimodalShape,
}

/// A restriction on a unimodal prior.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum UnimodalShape {
    /// None.
    #[default]
    Any,
    /// Symmetric about the centre.
    Symmetric,
    /// No effect below the centre.
    NonNegative,
    /// No effect above the centre.
    NonPositive,
}

const DEFAULTS: CenteredSettings = CenteredSettings { center: Some(0.0), null_bias: 0.0, gap: None, start: Vec::new() };

/// The setters that both families have.
macro_rules! settings {
    ($prior:ty) => {
        /// Fixes the centre. The default is 0.
        #[must_use]
        pub fn center(mut self, center: f64) -> Self {
            self.settings.center = Some(center);
            self
        }

        /// Estimates the centre, by a scan across the data and a local search from its best points.
        #[must_use]
        pub fn free_center(mut self) -> Self {
            self.settings.center = None;
            self
        }

        /// Adds `rows` × ln π₀ to the likelihood, as if that many more rows were known to be null. It
        /// makes false discovery rates conservative. ashr's default is 9; ours is 0.
        #[must_use]
        pub fn null_bias(mut self, rows: f64) -> Self {
            self.settings.null_bias = rows;
            self
        }

        /// Stops once at most this much log-likelihood is left to gain. The default is at most 0.01,
        /// or 1e-7 a row if that is more.
        #[must_use]
        pub fn gap(mut self, gap: f64) -> Self {
            self.settings.gap = Some(gap);
            self
        }

        /// Starts from an earlier fit, which saves time on similar data.
        #[must_use]
        pub fn start(mut self, prior: &$prior) -> Self {
            self.settings.start = prior.mixing.pairs().collect();
            self
        }
    };
}

impl NormalMixture {
    /// All scale mixtures of normals, centred on 0 unless told otherwise.
    pub fn family() -> NormalMixtureFamily {
        NormalMixtureFamily { settings: DEFAULTS }
    }
}

impl NormalMixtureFamily {
    settings!(NormalMixture);
}

impl Unimodal {
    /// All unimodal priors, with their mode at 0 unless told otherwise.
    pub fn family() -> UnimodalFamily {
        UnimodalFamily { settings: DEFAULTS, shape: UnimodalShape::Any }
    }
}

impl UnimodalFamily {
    /// Restricts the prior.
    #[must_use]
    pub fn shape(self, shape: UnimodalShape) -> Self {
        Self { shape, ..self }
    }

    settings!(Unimodal);
}

impl UnimodalShape {
    fn build(self, center: f64, ends: &[f64], weights: &[f64]) -> Result<Unimodal> {
        match self {
            Self::Symmetric => Unimodal::symmetric(center, ends, weights),
            _ => Unimodal::new(center, ends, weights),
        }
    }

    /// The ends that this shape allows about `center`, as offsets from it.
    fn grid(self, ends: &UniformEnds<'_>, center: f64) -> SearchGrid {
        let downward = || {
            let mut grid = ends.distances(center, &[Direction::Down]);
            grid.points.iter_mut().for_each(|distance| *distance = -*distance);
            grid
        };
        let upward = || ends.distances(center, &[Direction::Up]);
        match self {
            Self::Any => {
                let (below, above) = (downward(), upward());
                SearchGrid { points: [below.points, above.points].concat(), is_fixed: below.is_fixed || above.is_fixed }
            }
            Self::Symmetric => ends.distances(center, &[Direction::Down, Direction::Up]),
            Self::NonNegative => upward(),
            Self::NonPositive => downward(),
        }
    }
}

impl NormalMixtureFamily {
    fn search<L: Means>(&self, data: &L) -> Result<(NormalMixture, CenteredFit)> {
        let kernel = |set: RowSet, center: f64| -> CenteredKernel<'_> {
            Box::new(move |t, first, out| {
                NormalMixture::new(center, [t], [1.0])?.ln_marginal_into(set.of(data), first, out)
            })
        };
        let found = search_centered(&self.settings, data, &kernel, &|center| scales(data.sketch(), center))?;
        Ok((NormalMixture::new(found.center, &found.points, &found.weights)?, found))
    }
}

impl UnimodalFamily {
    fn search<L: Means>(&self, data: &L) -> Result<(Unimodal, CenteredFit)> {
        let (shape, candidates) = (self.shape, UniformEnds::new(data.sketch()));
        let kernel = |set: RowSet, center: f64| -> CenteredKernel<'_> {
            let rows = set.of(data);
            if (0..rows.len()).any(|row| rows.df(row).is_finite()) {
                return Box::new(move |t, first, out| {
                    shape.build(center, &[t], &[1.0])?.ln_marginal_into(rows, first, out)
                });
            }
            let (se, is_symmetric) = (rows.standard_errors(0..rows.len()), shape == UnimodalShape::Symmetric);
            let uniforms = UniformsAbout::new(center, is_symmetric, rows.estimates(), se);
            Box::new(move |t, first, out| {
                uniforms.ln_marginals(t, first, out);
                Ok(())
            })
        };
        let found = search_centered(&self.settings, data, &kernel, &|center| shape.grid(&candidates, center))?;
        Ok((shape.build(found.center, &found.points, &found.weights)?, found))
    }
}

/// Implements [`Family`] through the type's own `search`.
macro_rules! centered_family {
    ($family:ty, $prior:ty) => {
        impl<L: Means> Family<L> for $family {
            type Prior = $prior;

            fn fit(&self, data: &L) -> Result<Fit<$prior>> {
                let (prior, found) = self.search(data)?;
                let fit = report(prior, data, found.gap, found.target_gap)?;
                Ok(fit.with_boundary(found.on_boundary).with_warnings(found.warning))
            }

            fn find_prior(&self, data: &L, near: Option<&$prior>) -> Result<FoundPrior<$prior>> {
                let (prior, found) = match near {
                    Some(near) => self.clone().start(near).search(data)?,
                    None => self.search(data)?,
                };
                Ok(FoundPrior { prior, converged: found.gap <= found.target_gap })
            }
        }
    };
}

centered_family!(NormalMixtureFamily, NormalMixture);
centered_family!(UnimodalFamily, Unimodal);

fn search_centered<'a, L: Means>(
    settings: &'a CenteredSettings,
    data: &'a L,
    kernel: &'a (dyn Fn(RowSet, f64) -> CenteredKernel<'a> + Sync),
    grid: &'a (dyn Fn(f64) -> SearchGrid + Sync),
) -> Result<CenteredFit> {
    let (sketch, compressed) = (data.sketch(), data.compressed());
    CenteredSearch { settings, sketch, compressed, total_weight: total_weight(data)?, kernel, grid }.run()
}
