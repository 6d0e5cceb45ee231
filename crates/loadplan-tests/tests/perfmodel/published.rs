use perfmodel::published::{
    Polynomial, correlations, p_values, select_by_correlation, select_by_p_value,
};
use perfmodel::{Accuracy, Configuration, Ernest, Error, Runs};
use proptest::prelude::*;

use crate::support::{assert_close, at, cases, runs};

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn a_polynomial_finds_its_own_weights(weights in prop::collection::vec(-5.0..5.0, 5), start in -20..20, has_intercept: bool) {
        let value = |x: f64, is_a| f64::from(has_intercept) * weights[0] + weights[1] * x + weights[2] * x * x + weights[3] * x.powi(3) + if is_a { weights[4] } else { 0.0 };
        let run = |i: i32| (at(f64::from(start + i)).with("k", if i % 3 == 0 { "a" } else { "b" }), value(f64::from(start + i), i % 3 == 0));
        let cubic = if has_intercept { Polynomial::default() } else { Polynomial::default().without_intercept() };
        let found = cubic.fit(&Runs::new("y", (0..12).map(run)).unwrap()).unwrap().coefficients();
        for (term, expected) in ["x", "x^2", "x^3", "k = a"].into_iter().zip(&weights[1..]) {
            let weight = found.iter().find(|coefficient| coefficient.0 == term).unwrap().1;
            prop_assert!((weight - expected).abs() < 1e-7, "{found:?}");
        }
    }

    /// The conditions of Karush, Kuhn and Tucker.
    #[test]
    fn no_weight_of_ernest_can_be_improved(points in prop::collection::vec((1..40_u32, 0.0..9.0_f64, 1.0..99.0), 8..30)) {
        let run = |&(nodes, size, time): &(u32, f64, f64)| (Configuration::new().with("n", nodes).with("s", size), time);
        let model = Ernest::new("n").with_size("s").fit(&Runs::new("y", points.iter().map(run)).unwrap()).unwrap();
        let terms = |&(nodes, size, _): &(u32, f64, f64)| [1.0, size / f64::from(nodes), f64::from(nodes).ln(), f64::from(nodes)];
        for (term, (_, weight)) in model.coefficients().into_iter().enumerate() {
            let slope: f64 = points.iter().map(|p| terms(p)[term] * (model.predict(&run(p).0).unwrap().value() - p.2)).sum();
            prop_assert!(weight >= 0.0 && slope > -1e-3 && (weight * slope).abs() < 1e-3, "{weight} {slope}");
        }
    }
}

#[test]
fn data_that_do_not_fix_the_weights() {
    let pairs = runs([(1.0, 1.0), (1.0, 3.0), (2.0, 5.0), (2.0, 7.0)]);
    assert!(matches!(
        Polynomial::of_degree(2).fit(&pairs),
        Err(Error::TooFewRuns { found: 2, needed: 3, .. })
    ));
    let run = |x: f64| (at(x).with("double", 2.0 * x).with("fixed", 7), 3.0 * x);
    let model = Polynomial::of_degree(1)
        .fit(&Runs::new("y", [1.0, 2.0, 4.0, 5.0].map(run)).unwrap())
        .unwrap();
    assert_close(model.predict(&run(3.0).0).unwrap().value(), 9.0);
}

#[test]
fn measures_of_error() {
    let accuracy =
        Accuracy::of_observed_and_predicted([(1.0, 4.0), (2.0, 2.0), (4.0, 3.0), (5.0, 5.0)])
            .unwrap();
    assert_eq!(
        (accuracy.mape(), accuracy.pred(25.0), accuracy.pred(26.0)),
        (Ok(0.8125), Ok(0.5), Ok(0.75))
    );
    assert_close(accuracy.rmse(), 2.5_f64.sqrt());
    assert_close(accuracy.r_squared().unwrap(), 0.0);
    let reversed = Accuracy::of_observed_and_predicted([(0.0, 2.0), (2.0, 0.0)]).unwrap();
    assert_eq!(reversed.r_squared(), Some(-3.0));
    assert!(reversed.mape().unwrap_err().to_string().starts_with("run 0: `observed` is 0"));
}

#[test]
fn correlation_and_p_value_agree_with_the_t_test() {
    // r = 0.8 on 4 points gives t² = 32/9 with 2 degrees of freedom, where p = 1 - r.
    let line = runs([(1.0, 1.0), (2.0, 3.0), (3.0, 2.0), (4.0, 4.0)]);
    assert_close(correlations(&line)[0].1, 0.8);
    assert_close(p_values(&line, &Polynomial::of_degree(1)).unwrap()[0].1, 0.2);
}

#[test]
fn only_the_p_value_sees_a_curve() {
    let run = |i: i32| {
        let (curved, kind, idle) = (i % 5 - 2, ["a", "b"][i as usize / 5 % 2], i / 10);
        let configuration =
            Configuration::new().with("curved", curved).with("kind", kind).with("idle", idle);
        (configuration.with("fixed", 1), f64::from(curved * curved + 3 * i32::from(kind == "a")))
    };
    let noisy =
        (0..40).map(run).flat_map(|(setting, y)| [(setting.clone(), y - 0.1), (setting, y + 0.1)]);
    let runs = Runs::new("y", noisy).unwrap();
    assert!(select_by_correlation(&runs, 0.3).unwrap().parameters().eq(["kind"]));
    assert!(
        select_by_p_value(&runs, &Polynomial::default(), 0.05)
            .unwrap()
            .parameters()
            .eq(["curved", "kind"])
    );
}

#[test]
fn repeats_are_no_further_evidence() {
    let once = [(1.0, 1.0), (2.0, 3.0), (3.0, 2.0), (4.0, 4.0)];
    assert_close(p_values(&runs(once.repeat(9)), &Polynomial::of_degree(1)).unwrap()[0].1, 0.2);
}
