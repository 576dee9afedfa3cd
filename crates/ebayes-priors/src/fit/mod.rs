//! Learning a prior from all the rows.

mod assess;
mod family;
mod nulls;
mod peaks;
mod search;
mod trapezoid;

pub use assess::assess;
pub(crate) use assess::{not_converged, total_weight};
pub use family::{LocationScaleFamily, SpikedFamily};
pub(crate) use peaks::{Peaks, hills};
pub(crate) use search::{Found, Search};
pub(crate) use trapezoid::{Precision, Trapezoid, improper};
