#![doc = include_str!("../README.md")]

mod cholesky;
mod deprecated;
mod diagnostics;
mod integrate;
mod interrupt;
mod legendre;
mod mixture;
mod newton;
mod panels;
mod parallel;
mod product;
mod quantile;
mod random;
mod saddlepoint;
mod scalar;
mod spline;
mod vector;

pub use cholesky::Cholesky;
#[allow(deprecated)]
pub use deprecated::{Place, Rule};
pub use diagnostics::Diagnostics;
pub use integrate::Integral;
#[doc(hidden)]
pub use interrupt::{Interrupt, stop_if_interrupted};
pub use mixture::{Components, Mixing, MixtureSearch};
pub use newton::{Coordinate, Maximum, maximize};
#[doc(hidden)]
pub use panels::BoxInterpolant;
pub use panels::{Interpolants, Node, PanelCoordinates, Panels, QuadratureRule, Surface};
pub use parallel::in_parallel;
#[doc(hidden)]
pub use product::{Factors, ProductIntegral, SharedRule, graded_cuts};
pub use quantile::search_quantile;
pub use random::Random;
#[doc(hidden)]
pub use saddlepoint::{BINOMIAL_BLOCK, ln_binomials};
pub use saddlepoint::{ln_binomial, ln_poisson, poisson_fall};
pub use scalar::{Scan, find_root, maximize_scalar};
pub use spline::NaturalSpline;
#[doc(hidden)]
pub use vector::dot_four;
pub use vector::{dispatch, dot};
