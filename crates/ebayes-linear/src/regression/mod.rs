//! Penalised and Bayesian linear regression.

mod active;
mod boosting;
mod data;
mod descent;
mod evidence;
mod gibbs;
mod homotopy;
mod horseshoe;
mod lars;
mod lasso;
mod model;
mod ridge;
mod spectrum;

pub use boosting::{Boosting, BoostingPath};
pub use data::{Regression, Scaling};
pub use evidence::{Evidence, EvidenceFit};
pub use horseshoe::{HorseshoeFit, HorseshoeRegression};
pub use lars::{Knot, Lars, LarsPath};
pub use lasso::{Lasso, LassoFit};
pub use model::LinearModel;
pub use ridge::{Ridge, RidgeFit};
