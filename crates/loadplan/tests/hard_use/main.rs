//! The whole library under extreme numbers, damaged files and large jobs. The only outcomes allowed
//! are a checked result and a typed error. `PROPTEST_CASES` sets how long it goes on.

mod budgets;
mod damaged_files;
mod experiments;
mod extreme_numbers;
mod large_files;
mod large_jobs;
mod near_ties;
mod one_library;
mod pipelines;
mod runners;
mod workflows;

use proptest::test_runner::{Config, RngSeed};

fn cases(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |text| text.parse().unwrap());
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    }
}
