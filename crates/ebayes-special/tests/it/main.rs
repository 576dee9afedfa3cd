//! The crate's tests, as one binary.

mod accuracy;
mod table;
