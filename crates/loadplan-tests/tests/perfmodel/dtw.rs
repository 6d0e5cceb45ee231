use perfmodel::{Cost, Dtw};
use proptest::prelude::*;

use crate::support::cases;

fn cost_of(cost: Cost, gap: f64) -> f64 {
    if cost == Cost::Squared { gap * gap } else { gap.abs() }
}

fn rooted(cost: Cost, total: f64) -> f64 {
    if cost == Cost::Squared { total.sqrt() } else { total }
}

fn by_table(left: &[f64], right: &[f64], cost: Cost, radius: usize) -> f64 {
    let radius = radius.max(left.len().abs_diff(right.len()));
    let mut table = vec![vec![f64::INFINITY; right.len() + 1]; left.len() + 1];
    table[0][0] = 0.0;
    for (i, a) in left.iter().enumerate() {
        for (j, b) in right.iter().enumerate().filter(|(j, _)| i.abs_diff(*j) <= radius) {
            table[i + 1][j + 1] =
                cost_of(cost, a - b) + table[i][j].min(table[i][j + 1]).min(table[i + 1][j]);
        }
    }
    rooted(cost, table[left.len()][right.len()])
}

fn series() -> impl Strategy<Value = Vec<f64>> {
    let walk = |steps: Vec<f64>| {
        steps
            .iter()
            .scan(0.0, |level, step| Some(std::mem::replace(level, *level + step)))
            .collect()
    };
    let lengths = prop_oneof![1..4_usize, 1..90_usize, Just(40_usize)];
    lengths.prop_flat_map(move |length| {
        prop_oneof![
            prop::collection::vec(-1.0..1.0, length).prop_map(walk),
            prop::collection::vec((0..3).prop_map(f64::from), length),
        ]
    })
}

fn settings() -> impl Strategy<Value = (Cost, usize)> {
    (
        prop::sample::select(&[Cost::Squared, Cost::Absolute]),
        prop_oneof![0..3_usize, 0..30_usize, Just(usize::MAX)],
    )
}

proptest! {
    #![proptest_config(cases(1_000))]

    #[test]
    fn distance_and_path_match_the_whole_table(left in series(), right in series(), (cost, radius) in settings()) {
        let (dtw, exact) = (Dtw::default().with_cost(cost).with_band(radius), by_table(&left, &right, cost, radius));
        prop_assert_eq!(dtw.distance(&left, &right).unwrap(), exact);
        prop_assert_eq!(dtw.distance(&right, &left).unwrap(), exact);
        let path = dtw.path(&left, &right).unwrap();
        let (pairs, radius) = (path.pairs(), radius.max(left.len().abs_diff(right.len())));
        let along = pairs.iter().map(|&(i, j)| cost_of(cost, left[i] - right[j])).sum();
        prop_assert_eq!((path.distance(), rooted(cost, along)), (exact, exact));
        prop_assert_eq!((pairs[0], pairs[pairs.len() - 1]), ((0, 0), (left.len() - 1, right.len() - 1)));
        prop_assert!(pairs.windows(2).all(|p| (p[1].0 - p[0].0).max(p[1].1 - p[0].1) == 1));
        prop_assert!(pairs.iter().all(|&(i, j)| i.abs_diff(j) <= radius));
    }

    #[test]
    fn the_search_finds_the_first_nearest(query in series(), all in prop::collection::vec(series(), 1..12), (cost, radius) in settings()) {
        let found = Dtw::default().with_cost(cost).with_band(radius).nearest(&query, &all).unwrap();
        let distances = all.iter().map(|candidate| by_table(&query, candidate, cost, radius)).enumerate();
        prop_assert_eq!(Some((found.index(), found.distance())), distances.min_by(|a, b| a.1.total_cmp(&b.1)));
    }
}

#[test]
fn known_distances() {
    let (squared, low, high) = (Dtw::default(), [0.0, 1.0, 2.0], [3.0, 4.0, 5.0]);
    assert_eq!(squared.distance(&low, &high), Ok(26_f64.sqrt()));
    assert_eq!(squared.with_cost(Cost::Absolute).distance(&low, &high), Ok(9.0));
    let banded = |radius| {
        squared.with_band(radius).distance(&[0.0, 0.0, 0.0, 5.0], &[0.0, 5.0, 5.0, 5.0]).unwrap()
    };
    assert_eq!([0, 1, 2].map(banded), [50_f64.sqrt(), 5.0, 0.0]);
    assert_eq!(
        squared.with_band(1).distance(&[1.0, 2.0, 3.0, 4.0, 5.0], &[2.0, 4.0]),
        Ok(3_f64.sqrt())
    );
}
