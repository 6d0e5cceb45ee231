//! Runs and configurations, whose storage is built for size, against plain definitions.

use std::collections::BTreeMap;

use perfmodel::{Configuration, MAX_CATEGORIES, MAX_PARAMETERS, MAX_RUNS, Runs, Value};
use proptest::prelude::*;

use crate::support::{at, cases};

fn refusal(runs: impl IntoIterator<Item = (Configuration, f64)>) -> String {
    Runs::new("y", runs).unwrap_err().to_string()
}

fn wide(run: usize) -> Configuration {
    let value = |place: usize| match place % 2 {
        0 => Value::from(run * place % 10),
        _ => Value::from(format!("c{}", (run * 7 + place) % MAX_CATEGORIES)),
    };
    (0..MAX_PARAMETERS).map(|place| (format!("p{place}"), value(place))).collect()
}

#[test]
fn runs_with_the_most_parameters_and_categories_come_back_as_given() {
    let given = || (0..1_500).map(|run| (wide(run), run as f64));
    let runs = Runs::new("y", given()).unwrap();
    assert!(runs.iter().eq(given()));
    assert_eq!(runs.configurations().len(), MAX_CATEGORIES);
}

#[test]
fn the_configurations_of_runs_share_their_names_and_categories() {
    let runs = Runs::new("y", (0..3).map(|run| (wide(run), 1.0))).unwrap();
    let configurations = runs.configurations();
    let name = |run: usize| configurations[run].iter().next().unwrap().0.as_ptr();
    assert_eq!(name(0), name(2));
    let first = [0, 1].map(|_| runs.iter().next().unwrap().0);
    assert_eq!(
        first[0].category("p1").unwrap().as_ptr(),
        first[1].category("p1").unwrap().as_ptr()
    );
    let changed = configurations[0].clone().with("extra", 1).with("p0", 99);
    assert_eq!((changed.iter().len(), changed.number("p0")), (101, Some(99.0)));
    assert_eq!(configurations[0], wide(0));
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    assert!(refusal(std::iter::repeat((at(1.0), 1.0))).starts_with("`runs.len()` is 1000001"));
    assert_eq!(Runs::new("y", vec![(at(1.0), 1.0); MAX_RUNS]).unwrap().iter().len(), MAX_RUNS);
    assert!(refusal([(wide(0).with("extra", 1), 1.0)]).starts_with("`parameters.len()` is 101"));
    // "b" passes the limit sooner, but "a" is the first by name.
    let labels = |run: usize| at(1.0).with("a", (run / 2).to_string()).with("b", run.to_string());
    let message = refusal((0..1_200).map(|run| (labels(run), 1.0)));
    assert!(message.starts_with("`a` is one of 600 categories; give at most 500"), "{message}");
}

#[test]
fn the_first_faulty_run_is_named_with_the_categories_of_all() {
    let kinds = [Value::from("b"), Value::from(3), Value::from(4), Value::from("a")];
    assert_eq!(
        refusal(kinds.map(|kind| (at(1.0).with("kind", kind), 1.0))),
        "run 1: `kind` is 3; give a category that the runs have: a; b",
    );
    let renamed = Configuration::new().with("w", 1);
    assert!(refusal([(at(1.0), 1.0), (renamed, 1.0)]).starts_with("run 1: `w` is not a parameter"));
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn a_configuration_behaves_as_a_sorted_map(
        lists in prop::collection::vec(prop::collection::vec((0..4, 0..3), 0..6), 2),
    ) {
        let pairs = |side: usize| lists[side].iter().map(|&(name, value)| (format!("p{name}"), Value::from(value)));
        let [left, right]: [BTreeMap<_, _>; 2] = [0, 1].map(|side| pairs(side).collect());
        let built = pairs(0).fold(Configuration::new(), |all, (name, value)| all.with(name, value));
        let collected: Configuration = pairs(1).collect();
        prop_assert_eq!(format!("{built:?}"), format!("Configuration({left:?})"));
        prop_assert_eq!(format!("{collected:?}"), format!("Configuration({right:?})"));
        prop_assert_eq!(built.partial_cmp(&collected), left.partial_cmp(&right));
        prop_assert_eq!(built == collected, left == right);
        prop_assert_eq!(built.get("p2"), left.get("p2"));
    }
}
