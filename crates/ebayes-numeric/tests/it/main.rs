//! The numerical machinery, against closed forms.

mod calculus;
mod compression;
mod diagnostics;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
