use loadplan::perfmodel::published::Polynomial;
use loadplan::perfmodel::{Configuration, Cost, Dtw, Runs, UncertainSeries};
use serde_json::Value;

use crate::{assert_close, for_each_case, list, number};

fn numbers(value: &Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

#[test]
fn warpings() {
    for_each_case("perfmodel", "warpings", |case| {
        let (left, right) = (numbers(&case["left"]), numbers(&case["right"]));
        for (cost, field) in [(Cost::Absolute, "absolute"), (Cost::Squared, "euclidean")] {
            let dtw = Dtw::default().with_cost(cost);
            assert_close(dtw.distance(&left, &right).unwrap(), number(case, field));
            assert_close(dtw.path(&left, &right).unwrap().distance(), number(case, field));
        }
    });
}

#[test]
fn uncertain_distances() {
    for_each_case("perfmodel", "uncertain_distances", |case| {
        let [left, right] = [&case["left"], &case["right"]].map(|series| {
            let points = numbers(&series["mean"]).into_iter().zip(numbers(&series["deviation"]));
            UncertainSeries::from_means_and_deviations(points).unwrap()
        });
        let distance = left.squared_distance(&right).unwrap();
        assert_close(distance.mean(), number(case, "mean"));
        assert_close(distance.variance(), number(case, "variance"));
        assert_close(distance.bound(number(case, "confidence")).unwrap(), number(case, "bound"));
    });
}

#[test]
fn cubic_regressions() {
    for_each_case("perfmodel", "cubic_regressions", |case| {
        let named = |point: &Value| {
            Configuration::from_iter((0..).map(|i| format!("p{i}")).zip(numbers(point)))
        };
        let runs = list(case, "inputs").iter().map(named).zip(numbers(&case["targets"]));
        let model = Polynomial::default().fit(&Runs::new("y", runs).unwrap()).unwrap();
        for (query, expected) in list(case, "queries").iter().zip(numbers(&case["predictions"])) {
            assert_close(model.predict(&named(query)).unwrap().value(), expected);
        }
    });
}
