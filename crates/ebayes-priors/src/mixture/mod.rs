//! Priors whose whole mixing distribution is learnt. The solver in `ebayes-numeric` fits them all.
//!
//! | Prior | Components | Its file | Its fit |
//! |---|---|---|---|
//! | [`Discrete`] | Point masses | `discrete` | `npmle` |
//! | [`NormalMixture`] | Normals with one centre | `normals` | `centered`, `centered_search` |
//! | [`Unimodal`] | Uniforms with one end in common | `unimodal`, `uniform` | The same |
//! | [`LocationMixture`] | A null, and normals with one scale | `locations` | `location_family`, `location_search` |

mod centered;
mod centered_search;
mod discrete;
mod grid;
mod location_family;
mod location_search;
mod locations;
mod normals;
mod npmle;
mod solve;
mod steps;
mod uniform;
mod unimodal;
mod weighted;

pub use centered::{NormalMixtureFamily, UnimodalFamily, UnimodalShape};
pub use discrete::Discrete;
pub use location_family::LocationMixtureFamily;
pub use locations::LocationMixture;
pub use normals::NormalMixture;
pub use npmle::Npmle;
pub use unimodal::Unimodal;
pub(crate) use weighted::normalizer;
