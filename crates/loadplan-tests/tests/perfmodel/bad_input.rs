use std::fmt::Debug;

use perfmodel::generate::scaling_runs;
use perfmodel::published::{Polynomial, correlations, p_values};
use perfmodel::{
    Configuration, Database, Distance, Dtw, Ernest, Error, GaussianProcess, Runs, Trace,
    UncertainSeries, fit,
};
use proptest::prelude::*;

use crate::support::{at, cases, runs};

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, Error>, complaint: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(complaint), "{message}");
}

#[test]
fn unusable_runs() {
    for (second, measured, complaint) in [
        (at(f64::NAN), 1.0, "run 1: `x` is NaN"),
        (at(2.0), f64::INFINITY, "run 1: `y` is inf"),
        (Configuration::new(), 1.0, "run 1: `x` is missing"),
        (at(2.0).with("z", 1), 1.0, "run 1: `z` is not a parameter; the runs have: x"),
        (at(2.0).with("x", "two"), 1.0, "run 1: `x` is \"two\"; give a number"),
    ] {
        assert_refused(Runs::new("y", [(at(1.0), 1.0), (second, measured)]), complaint);
    }
    assert_refused(Runs::new("y", []), "`runs.len()` is 0");
    assert_refused(
        fit(&runs([(1.0, 2.0), (1.0, 3.0), (2.0, 1.0)])),
        "at least 3 distinct configurations, and there are 2",
    );
    let from_zero = runs((0..6).rev().map(|x| (f64::from(x), 1.0)));
    assert_refused(Ernest::new("x").fit(&from_zero), "run 5: `x` is 0");
    assert_refused(Ernest::new("nodes").fit(&from_zero), "`nodes` is not a parameter");
    assert_refused(Polynomial::of_degree(usize::MAX).fit(&from_zero), "give at most 30");
}

#[test]
fn unusable_queries() {
    let model = GaussianProcess::default().fit(&scaling_runs(1, 1).unwrap()).unwrap();
    let query = model.runs().configurations().remove(0);
    assert_refused(
        model.predict(&query.clone().with("type", "huge")),
        "`type` is \"huge\"; give a category that the runs have: large; small",
    );
    assert_refused(
        model.predict(&query.clone().with("machines", 0)),
        "`machines` is 0; the model takes its log",
    );
    assert_refused(model.predict(&query).unwrap().interval(90.0), "`confidence` is 90");
}

#[test]
fn unusable_series() {
    for (other, complaint) in [
        (&[][..], "`right` is empty"),
        (&[1.0, f64::NAN, 2.0], "`right[1]` is NaN"),
        (&[1e200], "`right[0]` is 1e200"),
    ] {
        assert_refused(Dtw::default().distance(&[1.0, 2.0], other), complaint);
        assert_refused(Dtw::default().path(&[1.0, 2.0], other), complaint);
        assert_refused(Dtw::default().nearest(&[1.0], &[&[1.0][..], other]), "candidate 1");
        assert_refused(UncertainSeries::from_runs(&[&[1.0][..], other]), "`runs[1]");
    }
    assert_refused(Dtw::default().distance(&[], &[]), "`left` is empty");
    assert_refused(Dtw::default().path(&vec![0.0; 40_000], &vec![0.0; 40_000]), "set a band");
    let query = Trace::new(UncertainSeries::from_runs(&[[1.0]]).unwrap());
    assert_refused(Database::new().identify(&query, Distance::default()), "`database` is empty");
    assert_refused(
        Database::new().insert("a", query.with_seconds(-1.0)),
        "application \"a\": `seconds` is -1",
    );
}

fn extreme() -> impl Strategy<Value = f64> + Clone {
    let magnitude = |most: f64| (-most..most).prop_map(|power| 10_f64.powf(power));
    let near_one = (0..4).prop_map(|steps| 1.0 + f64::from(steps) * f64::EPSILON);
    prop_oneof![4 => magnitude(60.0), 4 => magnitude(2.0), 4 => (1..4).prop_map(f64::from), 2 => near_one, 1 => magnitude(9.0).prop_map(|x| -x), 1 => Just(0.0)]
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn extreme_numbers_give_finite_predictions_or_an_error(
        points in prop::collection::vec([extreme(), extreme(), extreme()], 3..9),
        query in [extreme(), extreme()],
        confidence in prop::sample::select(&[1e-300, 0.3, 0.5, 0.9, 1.0 - 1e-16]),
    ) {
        let runs = Runs::new("y", points.iter().map(|&[x, z, y]| (at(x).with("z", z), y))).unwrap();
        prop_assert!(correlations(&runs).iter().all(|parameter| parameter.1.abs() <= 1.0));
        prop_assert!(p_values(&runs, &Polynomial::of_degree(1)).iter().flatten().all(|parameter| (0.0..=1.0).contains(&parameter.1)));
        let default = fit(&runs);
        prop_assert_eq!(default.is_ok(), runs.configurations().len() > 2);
        for model in [default, Polynomial::default().fit(&runs), Ernest::new("x").with_size("z").fit(&runs)].into_iter().flatten() {
            prop_assert!(model.cross_validation().rmse().is_finite() && !model.to_string().contains("NaN"));
            if let Ok(prediction) = model.predict(&at(query[0]).with("z", query[1])) {
                let (range, bound) = (prediction.interval(confidence).unwrap(), prediction.upper_bound(confidence).unwrap());
                prop_assert!(range.contains(&prediction.value()) && (range.end() - range.start() + bound).is_finite(), "{range:?}");
            }
        }
    }

    #[test]
    fn extreme_series_have_a_finite_distance(runs in prop::collection::vec(prop::collection::vec(extreme(), 1..6), 4)) {
        let [left, right] = [&runs[..2], &runs[2..]].map(|repeats| UncertainSeries::from_runs(repeats).unwrap());
        for distance in [Distance::Shape, Distance::Dtw(Dtw::default()), Distance::Uncertain(0.95)] {
            prop_assert!(distance.between(&left, &right).unwrap().is_finite());
        }
    }
}
