//! The crate's tests, as one binary.

mod accuracy;
mod any_input;
mod identities;
mod limits;
mod table;

use proptest::test_runner::{Config, RngSeed};

/// Seeded, unless `PROPTEST_RNG_SEED` asks for other cases.
fn seeded() -> Config {
    let config = Config { failure_persistence: None, ..Config::default() };
    match config.rng_seed {
        RngSeed::Random => Config { rng_seed: RngSeed::Fixed(1), ..config },
        RngSeed::Fixed(_) => config,
    }
}

/// Whether the two differ by at most `tolerance` times `scale`, or are the same infinity.
fn close(a: f64, b: f64, tolerance: f64, scale: f64) -> bool {
    a == b || (a - b).abs() <= tolerance * scale.abs().max(f64::MIN_POSITIVE)
}
