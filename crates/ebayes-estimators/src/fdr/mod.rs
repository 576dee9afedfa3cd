//! False discovery rates.

mod input;
mod local;
mod null;
mod pi0;
mod step_up;

pub use input::{Tests, z_from_t};
pub use local::{LocalFdr, Power, TwoGroups};
pub use null::{Null, NullFit};
pub use step_up::{Fdr, QValues};
