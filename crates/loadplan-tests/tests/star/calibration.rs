use dlt_star::Timings;
use proptest::prelude::*;

use crate::support::cases;

fn timings(transfers: &[(f64, f64)]) -> Timings {
    Timings::default()
        .with_transfers(transfers.to_vec())
        .with_computations([(1.0, 2.0), (3.0, 6.0)])
}

proptest! {
    #![proptest_config(cases(500))]

    /// Some best line passes through two samples, or passes through one sample and is flat or starts at the origin.
    #[test]
    fn no_line_has_less_error(times in prop::collection::btree_map(0..12, prop_oneof![0.1..9.0, (1..5).prop_map(f64::from)], 2..9)) {
        let samples: Vec<_> = times.into_iter().map(|(load, time)| (f64::from(load), time)).collect();
        let fit = timings(&samples).calibrate().unwrap();
        let error = |(offset, rate): (f64, f64)| samples.iter().map(|&(x, t)| ((offset + rate * x) / t - 1.0).abs()).sum::<f64>();
        let through = |a: (f64, f64), b: (f64, f64)| (a.1 - a.0 * (b.1 - a.1) / (b.0 - a.0), (b.1 - a.1) / (b.0 - a.0));
        let lines = samples.iter().flat_map(|&a| samples.iter().map(move |&b| through(a, b)).chain([(a.1, 0.0), (0.0, a.1 / a.0)]));
        let least = lines.filter(|line| line.0 >= 0.0 && line.1 >= 0.0).map(error).fold(f64::INFINITY, f64::min);
        let line = fit.transfer().unwrap();
        prop_assert!(line.offset() >= 0.0 && line.rate() >= 0.0 && error((line.offset(), line.rate())) <= least + 1e-9, "{line} {least}");
    }
}

#[test]
fn a_stray_slow_sample_is_passed_over_wherever_it_is() {
    for stray in 0..5 {
        let mut samples = [1.0, 1e2, 1e4, 1e5, 1e6].map(|bytes| (bytes, 3e-5 + 1e-8 * bytes));
        samples[stray].1 *= 50.0;
        let fit = timings(&samples).calibrate().unwrap();
        let (worker, line) = (fit.worker(), fit.transfer().unwrap());
        assert!(
            (worker.startup() / 3e-5 - 1.0).abs() < 1e-9
                && (worker.transfer_rate() / 1e-8 - 1.0).abs() < 1e-9,
            "{fit}"
        );
        assert!(
            line.median_error() < 1e-9
                && (line.worst_error() - 0.98).abs() < 1e-9
                && worker.compute_rate() == 2.0
        );
    }
}

#[test]
fn unusable_timings_say_what_to_measure() {
    for (timings, complaint) in [
        (
            timings(&[(8.0, 1.0), (8.0, 2.0)]),
            "`transfers` is all of the size 8; time a very small load and a large one",
        ),
        (timings(&[]), "`transfers` is empty"),
        (timings(&[(1.0, 1.0), (2.0, 0.0)]), "transfers[1]: `time` is 0"),
        (
            Timings::default().with_computations([(1.0, 5.0), (9.0, 4.0)]),
            "time some much larger ones",
        ),
    ] {
        let message = timings.calibrate().unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
}

#[test]
fn repeats_outvote_a_fast_stray_and_a_curve_shows() {
    let exact = [1.0, 1e3, 1e4, 1e5].repeat(3).into_iter().map(|load| (load, 1.0 + 1e-3 * load));
    let fit = timings(&Vec::from_iter(exact.chain([(1e5, 0.05)]))).calibrate().unwrap();
    assert!((fit.worker().transfer_rate() / 1e-3 - 1.0).abs() < 1e-9, "{fit}");
    let curved = timings(&[(1.0, 1.0), (100.0, 50.0), (1e4, 100.0)]).calibrate().unwrap();
    assert!(curved.transfer().unwrap().median_error() > 0.9, "{curved}");
}

#[test]
fn a_large_fixed_cost_of_computing_gets_a_warning() {
    for (fixed, is_warned) in [(30.0, true), (0.1, false)] {
        let times = [1.0, 10.0, 100.0].map(|load| (load, fixed + load));
        let text =
            dlt_star::Timings::default().with_computations(times).calibrate().unwrap().to_string();
        assert_eq!(text.contains("warning") && text.contains("fleet::Worker"), is_warned, "{text}");
    }
}
