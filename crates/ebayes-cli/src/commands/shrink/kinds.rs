//! Each kind of data, and the models that suit it.

use ebayes::{
    Auto, Bagged, Beta, Chosen, Counts, Digestible, DynFamily, Exponential, Family, Gamma, Horseshoe, Integrated,
    InverseGamma, Laplace, LocationMixture, Means, Normal, NormalMeans, NormalMixture, Npmle, Rates, Spline,
    StudentMeans, StudentT, Unimodal, UnimodalShape, Variances, erase,
};

use super::args::{Args, Center, Intervals, Method, PriorName};
use super::batch::Part;
use super::fitted::Fitted;
use super::methods;
use crate::{Failure, Result};

/// Learns from a data set what the options ask for.
pub(super) type Learner<L> = Box<dyn Fn(&Part<L>) -> ebayes::Result<Fitted<L>> + Sync>;

/// A data set that the command can read.
pub(super) trait Kind: Digestible + Clone {
    /// What messages call it.
    const NOUN: &str;

    /// From the columns of [`Roles::inputs`](super::roles::Roles::inputs).
    fn build(columns: &[Vec<f64>], weights: Option<&[f64]>) -> ebayes::Result<Self>;

    /// Fails if the options do not suit this kind of data.
    fn learner(args: &Args) -> Result<Learner<Self>>;
}

/// Applies the optional weights of any data set.
macro_rules! weighted {
    ($data:expr, $weights:ident) => {
        $weights.into_iter().try_fold($data, Self::with_weights)
    };
}

impl Kind for NormalMeans {
    const NOUN: &str = "estimates with standard errors";

    fn build(columns: &[Vec<f64>], weights: Option<&[f64]>) -> ebayes::Result<Self> {
        weighted!(Self::new(&columns[0], &columns[1])?, weights)
    }

    fn learner(args: &Args) -> Result<Learner<Self>> {
        match args.method {
            _ if args.full_bayes || args.estimates_se() => methods::full_bayes(args),
            _ if !args.covariates.is_empty() => methods::fay_herriot(args),
            Some(Method::JamesStein) => Ok(methods::james_stein(args)),
            Some(Method::Tweedie) => methods::tweedie(args),
            _ => of_means(args),
        }
    }
}

impl Kind for StudentMeans {
    const NOUN: &str = "estimates with Student's t noise (--df inf makes it normal)";

    fn build(columns: &[Vec<f64>], weights: Option<&[f64]>) -> ebayes::Result<Self> {
        Self::new(NormalMeans::build(columns, weights)?, &columns[2])
    }

    fn learner(args: &Args) -> Result<Learner<Self>> {
        of_means(args)
    }
}

impl Kind for Rates {
    const NOUN: &str = "successes out of trials";

    fn build(columns: &[Vec<f64>], weights: Option<&[f64]>) -> ebayes::Result<Self> {
        weighted!(Self::new(&columns[0], &columns[1])?, weights)
    }

    fn learner(args: &Args) -> Result<Learner<Self>> {
        conjugate(args, PriorName::Beta, parametric(Beta::family(), args))
    }
}

impl Kind for Counts {
    const NOUN: &str = "counts";

    fn build(columns: &[Vec<f64>], weights: Option<&[f64]>) -> ebayes::Result<Self> {
        let counts = &columns[0];
        weighted!(
            columns.get(1).map_or_else(|| Self::new(counts), |exposure| Self::with_exposure(counts, exposure))?,
            weights
        )
    }

    fn learner(args: &Args) -> Result<Learner<Self>> {
        match args.method {
            Some(Method::Robbins) => methods::robbins(args),
            _ => conjugate(args, PriorName::Gamma, parametric(Gamma::family(), args)),
        }
    }
}

impl Kind for Variances {
    const NOUN: &str = "variances";

    fn build(columns: &[Vec<f64>], weights: Option<&[f64]>) -> ebayes::Result<Self> {
        weighted!(Self::new(&columns[0], &columns[1])?, weights)
    }

    fn learner(args: &Args) -> Result<Learner<Self>> {
        conjugate(args, PriorName::InverseGamma, parametric(InverseGamma::family(), args))
    }
}

fn from_family<L: Kind>(family: DynFamily<L>) -> Learner<L> {
    Box::new(move |part| family.fit(&part.data).map(Fitted::from))
}

/// Applies `--intervals` by integrating over the parameters.
fn parametric<L: Kind, F: Family<L> + 'static>(family: F, args: &Args) -> DynFamily<L>
where
    Integrated<F>: Family<L>,
{
    if args.intervals == Some(Intervals::Honest) { erase(Integrated::new(family)) } else { erase(family) }
}

/// Applies `--intervals` by resampling the rows.
fn flexible<L: Kind>(family: impl Family<L> + 'static, args: &Args) -> DynFamily<L> {
    match args.intervals {
        Some(Intervals::Honest) => erase(Bagged::new(family).seed(args.common.seed)),
        _ => erase(family),
    }
}

fn automatic<L: Kind>(settings: Auto, args: &Args) -> Learner<L>
where
    Auto: Family<L, Prior = Chosen<L>>,
{
    let settings = settings.seed(args.common.seed);
    Box::new(move |part| settings.fit(&part.data).map(Fitted::chosen))
}

fn unsuited<L: Kind>(args: &Args) -> Failure {
    Failure::usage(format!("{} does not apply to {}", args.model(), L::NOUN))
}

/// Applies `--center` to any family that has one.
macro_rules! centered {
    ($family:expr, $args:ident) => {
        match $args.center {
            None => $family,
            Some(Center::At(center)) => $family.center(center),
            Some(Center::Estimate) => $family.free_center(),
        }
    };
}

/// Applies `--center` and `--scale`.
macro_rules! placed {
    ($family:expr, $args:ident) => {
        parametric($args.scale.into_iter().fold(centered!($family, $args), |family, scale| family.scale(scale)), $args)
    };
}

/// Applies `--center` and `--null-bias` to a mixture, which has every scale.
macro_rules! unscaled {
    ($family:expr, $args:ident) => {{
        $args.refuse("--scale", $args.scale.is_some())?;
        flexible(centered!($family, $args).null_bias($args.null_bias.unwrap_or(0.0)), $args)
    }};
}

fn of_means<L: Kind + Means>(args: &Args) -> Result<Learner<L>>
where
    Auto: Family<L, Prior = Chosen<L>>,
{
    Ok(from_family(match args.prior {
        _ if args.special_model().is_some() => return Err(unsuited::<L>(args)),
        PriorName::Auto => {
            args.refuse("--scale", args.scale.is_some())?;
            return Ok(automatic(centered!(Auto::new(), args), args));
        }
        PriorName::Normal => placed!(Normal::family(), args),
        PriorName::PointNormal => placed!(Normal::family().spiked(), args),
        PriorName::Laplace => placed!(Laplace::family(), args),
        PriorName::PointLaplace => placed!(Laplace::family().spiked(), args),
        PriorName::PointExponential => placed!(Exponential::family().spiked(), args),
        PriorName::StudentT => placed!(StudentT::family(), args),
        PriorName::Horseshoe => placed!(Horseshoe::family(), args),
        PriorName::ScaleMixture => unscaled!(NormalMixture::family(), args),
        PriorName::Unimodal => unscaled!(Unimodal::family(), args),
        PriorName::UnimodalSymmetric => unscaled!(Unimodal::family().shape(UnimodalShape::Symmetric), args),
        PriorName::UnimodalNonnegative => unscaled!(Unimodal::family().shape(UnimodalShape::NonNegative), args),
        PriorName::UnimodalNonpositive => unscaled!(Unimodal::family().shape(UnimodalShape::NonPositive), args),
        PriorName::LocationMixture => {
            args.refuse("--center", args.center.is_some())?;
            flexible(args.scale.into_iter().fold(LocationMixture::family(), |family, scale| family.scale(scale)), args)
        }
        _ => return of_anything(args),
    }))
}

/// For data whose conjugate prior is called `name`.
fn conjugate<L: Kind>(args: &Args, name: PriorName, family: DynFamily<L>) -> Result<Learner<L>>
where
    Auto: Family<L, Prior = Chosen<L>>,
{
    match args.prior {
        _ if args.special_model().is_some() => Err(unsuited::<L>(args)),
        PriorName::Auto => args.refuse_placement().map(|()| automatic(Auto::new(), args)),
        prior if prior == name => args.refuse_placement().map(|()| from_family(family)),
        _ => of_anything(args),
    }
}

/// The families that suit every kind of data.
fn of_anything<L: Kind>(args: &Args) -> Result<Learner<L>> {
    let family = match args.prior {
        PriorName::Npmle => flexible(Npmle::new(), args),
        PriorName::Spline => flexible(Spline::family(), args),
        _ => return Err(unsuited::<L>(args)),
    };
    args.refuse_placement().map(|()| from_family(family))
}
