use dlt_mapreduce::keys::{self, Histogram, Partitioner};
use dlt_mapreduce::{Budget, Job, Mappers, Network, Reducers, Solution};
use proptest::prelude::*;

use crate::support::{assert_at_most, assert_close, cases, magnitude, planned};

/// Key k is the number k, so the keys sort as they are listed.
fn numbered(weights: impl IntoIterator<Item = f64>) -> Histogram {
    Histogram::new((0..).map(u32::to_be_bytes).zip(weights)).unwrap()
}

fn zipf(exponent: f64) -> Histogram {
    numbered((1..=100_000).map(|rank| f64::from(rank).powf(-exponent)))
}

fn hashed(keys: &Histogram, speeds: &[f64], most_named: usize) -> Solution<Partitioner> {
    keys::by_hash(keys, speeds, most_named, &Budget::default()).unwrap()
}

fn makespan(weights: &[f64], speeds: &[f64], reducers: &[usize]) -> f64 {
    let mut ends = vec![0.0; speeds.len()];
    weights
        .iter()
        .zip(reducers)
        .for_each(|(weight, &reducer)| ends[reducer] += weight / speeds[reducer]);
    ends.into_iter().fold(0.0, f64::max)
}

/// The best of all maps, and of those that keep the order.
fn optima(weights: &[f64], speeds: &[f64]) -> [f64; 2] {
    let mut best = [f64::INFINITY; 2];
    for code in 0..speeds.len().pow(weights.len() as u32) {
        let map = Vec::from_iter(
            (0..weights.len() as u32).map(|key| code / speeds.len().pow(key) % speeds.len()),
        );
        let time = makespan(weights, speeds, &map);
        best = [best[0].min(time), if map.is_sorted() { best[1].min(time) } else { best[1] }];
    }
    best
}

fn numbers(most: usize, powers: f64) -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(prop_oneof![3 => magnitude(-powers, powers), 1 => Just(1.0)], 1..=most)
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn both_kinds_answer_to_brute_force(
        (mut weights, speeds) in prop_oneof![3 => (numbers(6, 0.7), numbers(4, 0.5)), 1 => (numbers(6, 50.0), numbers(4, 50.0))],
        most_named in 0..9_usize,
    ) {
        weights.insert(weights.len() / 2, 0.0);
        let (keys, [any, ordered]) = (numbered(weights.clone()), optima(&weights, &speeds));
        let (by_hash, by_range) = (hashed(&keys, &speeds, most_named), keys::by_range(&keys, &speeds)?);
        for best in [&by_hash, &by_range] {
            let map = Vec::from_iter(keys.iter().map(|(key, _)| best.plan().reducer(key)));
            assert_close(makespan(&weights, &speeds, &map), best.objective());
            assert_close(keys::check(&keys, &speeds, best.plan())?, best.objective());
        }
        assert_at_most(by_hash.bound(), any);
        assert_at_most(by_range.bound(), ordered);
        if weights.iter().chain(&speeds).all(|&number| number == 0.0 || (0.1..10.0).contains(&number)) {
            assert_close(by_range.objective(), ordered);
            prop_assert!(by_range.is_optimal() && (most_named < 7 || by_hash.objective() < 1.3 * any));
        }
    }

    #[test]
    fn a_histogram_adds_up_and_sorts(entries in prop::collection::vec((prop::collection::vec(0..2_u8, 0..11), 1..9_u8), 1..60)) {
        let mut expected = std::collections::BTreeMap::<&[u8], f64>::new();
        entries.iter().for_each(|(key, weight)| *expected.entry(key).or_default() += f64::from(*weight));
        let keys = Histogram::new(entries.iter().map(|(key, weight)| (key, f64::from(*weight))))?;
        prop_assert!(keys.iter().eq(expected));

        let sorted = keys::by_range(&keys, &[1.0, 2.0, 1.0, 1.0])?.into_plan();
        prop_assert!(keys.iter().map(|(key, _)| sorted.reducer(key)).is_sorted());
        prop_assert_eq!(Partitioner::from_boundaries(&keys, &[1.0, 2.0, 1.0, 1.0], sorted.boundaries().unwrap())?, sorted);
    }
}

#[test]
fn skewed_keys_are_balanced_or_name_their_limit() {
    let speeds = Vec::from_iter((0..50).map(|reducer| f64::from(1 + reducer % 4)));
    for exponent in [0.0, 0.5, 0.8, 1.1] {
        let best = hashed(&zipf(exponent), &speeds, 1_000);
        assert!(best.gap() < 0.002, "{best}");
        assert_eq!(best.plan().limiting_key(), (exponent > 1.0).then_some(&[0; 4][..]));
    }
}

#[test]
fn unseen_keys_spread_by_speed_however_few_were_seen() {
    let (speeds, all) = ([1.0, 3.0, 2.0, 2.0], zipf(0.0));
    let sample = Histogram::of_sample((0..300_u32).map(|key| (331 * key).to_be_bytes())).unwrap();
    for seen in [sample, numbered([1.0, 3.0, 2.0, 2.0])] {
        let time = keys::check(&all, &speeds, hashed(&seen, &speeds, 1_000).plan()).unwrap();
        assert!(time < 1.03 * 100_000.0 / 8.0, "{time}");
    }
}

#[test]
fn a_plan_takes_the_shares_and_names_the_limiting_key() {
    let words = Histogram::new([("the", 16.0), ("of", 4.0), ("and", 4.0)]).unwrap();
    let partitioner = hashed(&words, &[1.0; 3], 10).into_plan();
    let plan = |reducers: Reducers| {
        let job = Job::new(
            24.0,
            Mappers::equal(1, 1.0),
            [reducers.with_partitioner(&partitioner)],
            Network::new(0.0),
        );
        planned(&job.unwrap()).into_plan()
    };
    assert_eq!(
        plan(Reducers::new(3, 1.0)).to_string(),
        "makespan 88 for 24 bytes on 1 mappers and 3 reducers; the key \"the\" is the limit of layer 1"
    );
    assert_eq!(plan(Reducers::unequal([1.0, 100.0, 100.0])).limiting_key(), None);
}

#[test]
fn bad_input_is_named() {
    let (keys, budget) = (numbered([1.0]), Budget::default());
    for (outcome, complaint) in [
        (Histogram::new([("a", 1.0), ("b\n", -1.0)]).map(drop), "key \"b\\n\": `weight` is -1"),
        (Histogram::new([("a", f64::NAN)]).map(drop), "key \"a\": `weight` is NaN"),
        (Histogram::new([("a", 0.0)]).map(drop), "`weights` is empty or all 0"),
        (Histogram::of_sample([""; 0]).map(drop), "`weights` is empty or all 0"),
        (keys::by_range(&keys, &[]).map(drop), "`speeds.len()` is 0"),
        (keys::by_hash(&keys, &[1.0, 0.0], 9, &budget).map(drop), "`speeds[1]` is 0"),
        (keys::by_hash(&keys, &[1.0], usize::MAX, &budget).map(drop), "give at most 1000000"),
        (
            keys::check(&keys, &[1.0], hashed(&keys, &[1.0; 2], 9).plan()).map(drop),
            "`speeds.len()` is 1",
        ),
        (
            Partitioner::from_boundaries(&keys, &[1.0; 3], ["m", "c"]).map(drop),
            "`boundaries[1]` is \"c\"; it sorts before \"m\"",
        ),
        (
            Partitioner::from_boundaries(&keys, &[1.0; 2], std::iter::repeat("a")).map(drop),
            "give fewer than the 2 reducers",
        ),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
}
