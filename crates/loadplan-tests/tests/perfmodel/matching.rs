use perfmodel::{Configuration, Database, Distance, Dtw, Trace, UncertainSeries, average_nodes};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, Normal};

use crate::support::assert_close;

fn trace(means: &[f64], nodes: u32) -> Trace {
    Trace::new(UncertainSeries::from_runs(&[means]).unwrap())
        .with_configuration(Configuration::new().with("nodes", nodes))
}

#[test]
fn the_bound_matches_a_simulation() {
    // With equal means, the printed (7-6) would give no variance at all.
    for shift in [0.0, 1.5] {
        let series = |shift: f64, deviation| {
            UncertainSeries::from_means_and_deviations(
                (0..60).map(|i| (f64::from(i) + shift, deviation)),
            )
            .unwrap()
        };
        let distance = series(0.0, 0.6).squared_distance(&series(shift, 0.8)).unwrap();
        let mut gaps =
            Normal::new(shift, 1.0).unwrap().sample_iter(Xoshiro256PlusPlus::seed_from_u64(1));
        let draws =
            (0..4_000).map(|_| gaps.by_ref().take(60).map(|gap: f64| gap * gap).sum::<f64>());
        let within = draws.filter(|&draw| draw <= distance.bound(0.9).unwrap()).count();
        assert!((3_520..3_680).contains(&within), "{within}");
    }
}

#[test]
fn runs_and_nodes_are_averaged() {
    assert_eq!(average_nodes(&[&[2.0, 4.0, 9.0][..], &[4.0, 0.0]]).unwrap(), [3.0, 2.0, 9.0]);
    let series =
        UncertainSeries::from_runs(&[&[1.0, 7.0][..], &[3.0, 3.0, 7.0, 7.0], &[2.0, 4.5, 7.0]])
            .unwrap();
    assert_eq!((series.means(), series.deviations()), (&[2.0, 4.5, 7.0][..], &[1.0, 0.5, 0.0][..]));
    let normal = series.normalised();
    assert_close(normal.means()[2], 1.5_f64.sqrt());
    assert_close(normal.deviations()[0], 0.24_f64.sqrt());
    assert_eq!(UncertainSeries::from_runs(&[[0.1; 7]]).unwrap().normalised().means(), [0.0; 7]);
    let (left, right) =
        series.aligned_with(&UncertainSeries::from_runs(&[[2.0, 2.0, 7.0]]).unwrap()).unwrap();
    assert_eq!((left.deviations(), right.means()), (&[1.0, 0.5, 0.0][..], &[2.0, 2.0, 7.0][..]));
}

#[test]
fn a_shape_ignores_speed_and_level() {
    let [short, long] = [
        trace(&[1.0, 5.0, 2.0, 0.0], 1),
        trace(&[13.0, 13.0, 25.0, 25.0, 16.0, 16.0, 10.0, 10.0], 1),
    ];
    assert_close(Distance::Shape.between(short.series(), long.series()).unwrap(), 0.0);
    assert_close(Distance::Uncertain(0.95).between(short.series(), long.series()).unwrap(), 0.0);
}

fn known() -> Database {
    let mut known = Database::new();
    for (name, nodes, level) in [
        ("a", 1, 0.0),
        ("a", 2, 10.0),
        ("a", 3, 20.0),
        ("b", 1, 4.0),
        ("b", 2, 14.0),
        ("b", 3, 50.0),
    ] {
        known.insert(name, trace(&[level], nodes)).unwrap();
    }
    known
}

#[test]
fn like_is_compared_with_like_where_it_can_be() {
    let identify =
        |query| known().identify(&query, Distance::Dtw(Dtw::default())).unwrap().to_string();
    assert_eq!(identify(trace(&[9.0], 1)), "b at a distance of 5; then a, by a margin of 44%");
    assert_eq!(identify(trace(&[9.0], 7)), "a at a distance of 1; then b, by a margin of 80%");
}

#[test]
fn votes_count_before_distances() {
    let queries = [trace(&[1.0], 1), trace(&[11.0], 2), trace(&[50.0], 3)];
    let found = known().vote(&queries, Distance::Dtw(Dtw::default())).unwrap();
    assert_eq!((found.best().application(), found.best().votes()), ("a", 2));
    assert_eq!(found.runner_up().unwrap().nearest(), &queries[2]);
    assert_close(found.margin().unwrap(), (6.0 - 32.0) / 32.0);
}

#[test]
fn the_fastest_configuration_is_taken_at_the_nearest_size() {
    let mut known = Database::new();
    let timed =
        |nodes, size, seconds| trace(&[1.0], nodes).with_input_size(size).with_seconds(seconds);
    for (nodes, size, seconds) in [(1, 1.0, 5.0), (2, 1.0, 6.0), (1, 9.0, 50.0), (2, 9.0, 30.0)] {
        known.insert("sort", timed(nodes, size, seconds)).unwrap();
    }
    let seconds = |size| known.fastest("sort", size).and_then(Trace::seconds);
    assert_eq!([Some(2.0), Some(80.0), None].map(seconds), [Some(5.0), Some(30.0), Some(30.0)]);
    assert!(known.insert("sort", timed(1, 1.0, 7.0)).unwrap_err().to_string().contains("already"));
    assert_eq!(known.remove("sort", &timed(1, 1.0, 7.0)), Some(timed(1, 1.0, 5.0)));
}

/// A job that is busy in so many bursts.
fn bursts(count: u32, length: u32) -> Vec<f64> {
    (0..length)
        .map(|step| {
            60.0 + 35.0
                * (f64::from(count * step) / f64::from(length) * std::f64::consts::TAU).sin()
        })
        .collect()
}

fn bursty_jobs() -> Database {
    let mut known = Database::new();
    for ((name, count), length) in
        itertools::iproduct!([("one", 1), ("two", 2), ("three", 3)], [40, 55, 70])
    {
        known.insert(name, trace(&bursts(count, length), length)).unwrap();
    }
    known
}

#[test]
fn idle_samples_around_a_job_change_nothing() {
    for distance in [Distance::Shape, Distance::Dtw(Dtw::default())] {
        let found = |before: usize, after: usize| {
            bursty_jobs()
                .identify(
                    &trace(&[vec![1.5; before], bursts(2, 48), vec![2.0; after]].concat(), 9),
                    distance,
                )
                .unwrap()
        };
        assert!(found(0, 0) == found(30, 5) && found(0, 0).best().application() == "two");
    }
}

#[test]
fn a_stranger_and_an_idle_machine_are_unknown_until_one_is_added() {
    let mut known = bursty_jobs();
    let identify = |known: &Database, series: &[f64]| {
        known.identify(&trace(series, 9), Distance::Shape).unwrap()
    };
    assert!(!identify(&known, &bursts(3, 62)).is_unknown());
    assert!(identify(&known, &bursts(9, 62)).is_unknown());
    assert!(
        identify(&known, &[1.0, 2.0, 1.0, 1.5, 1.0])
            .to_string()
            .starts_with("unknown; the nearest is ")
    );
    known.insert("nine", trace(&bursts(9, 70), 1)).unwrap();
    assert!(!identify(&known, &bursts(9, 62)).is_unknown());
}

#[test]
fn plain_shapes_get_no_name_from_a_small_database() {
    let identify = |known: &Database, series: &[f64]| {
        known.identify(&trace(series, 9), Distance::Shape).unwrap()
    };
    let sort = [60.0, 61.0, 58.0, 15.0, 12.0, 14.0, 45.0];
    let mut one = Database::new();
    one.insert("sort", trace(&[90.0, 85.0, 20.0, 25.0, 70.0], 1)).unwrap();
    let mut two = one.clone();
    two.insert("grep", trace(&[10.0, 95.0, 95.0, 95.0, 5.0], 1)).unwrap();
    assert!(identify(&one, &sort).is_unknown() && !identify(&two, &sort).is_unknown());

    let shapes: [fn(f64) -> f64; 5] = [
        |_| 50.0,
        |part| 50.0 + (99.0 * part).sin(),
        |part| 10.0 + 85.0 * part,
        |part| 95.0 - 85.0 * part,
        |part| if (4.0 * part).fract() < 0.5 { 90.0 } else { 15.0 },
    ];
    for (known, shape, length) in itertools::iproduct!([&one, &two], shapes, [8, 16, 60, 400]) {
        let series =
            Vec::from_iter((0..length).map(|step| shape(f64::from(step) / f64::from(length))));
        assert!(identify(known, &series).is_unknown(), "{series:?}");
    }

    // A job that is steady itself is still found.
    two.insert("steady", trace(&[70.0, 71.0, 70.0].repeat(20), 1)).unwrap();
    let found = identify(&two, &[50.0; 55]);
    assert!(!found.is_unknown() && found.best().application() == "steady", "{found}");
}
