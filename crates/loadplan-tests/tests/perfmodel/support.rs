use perfmodel::{Configuration, Runs};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn cases(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |text| text.parse().unwrap());
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

pub fn at(x: f64) -> Configuration {
    Configuration::new().with("x", x)
}

pub fn runs(points: impl IntoIterator<Item = (f64, f64)>) -> Runs {
    Runs::new("y", points.into_iter().map(|(x, y)| (at(x), y))).unwrap()
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64) {
    assert!(
        (found - expected).abs() <= 1e-8 * expected.abs().max(1e-3),
        "{found} is not {expected}"
    );
}
