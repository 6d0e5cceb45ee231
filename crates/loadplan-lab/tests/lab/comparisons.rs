//! Whether one scheduler is better than another.

use loadplan_lab::{Comparison, Experiment, Family, Report};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use serde::Deserialize;

use crate::given::{FAILS, Given, report, schedulers};

fn compare(instances: impl IntoIterator<Item = [f64; 2]>) -> Comparison {
    report::<false>(&["a", "b"], instances).compare("a", "b").unwrap()
}

fn counts(pair: &Comparison) -> [usize; 4] {
    [pair.wins(), pair.ties(), pair.losses(), pair.left_out()]
}

/// The file is written by `benches/peers/lab_statistics.py`.
#[test]
fn the_figures_are_those_of_scipy() {
    #[derive(Deserialize)]
    struct Case {
        name: String,
        objectives: Vec<Vec<f64>>,
        pairs: Vec<Pair>,
    }
    #[derive(Deserialize)]
    struct Pair {
        schedulers: [usize; 2],
        figures: [f64; 5],
    }
    let cases: Vec<Case> = serde_json::from_str(include_str!("scipy.json")).unwrap();
    assert_eq!(cases.len(), 9);
    for Case { name, objectives, pairs } in cases {
        let names = &["a", "b", "c", "d"][..objectives.len()];
        let instance = |index: usize| Vec::from_iter(objectives.iter().map(|all| all[index]));
        let report = report::<false>(names, (0..objectives[0].len()).map(instance));
        let pairwise = report.pairwise();
        assert_eq!(pairwise.comparisons().len(), pairs.len());
        for Pair { schedulers, figures } in pairs {
            let both = schedulers.map(|position| names[position]);
            let pair = report.compare(both[0], both[1]).unwrap();
            let mut all = pairwise.comparisons().iter();
            let corrected =
                all.find(|it| both.contains(&it.scheduler()) && both.contains(&it.rival()));
            let (low, high) = pair.interval().unwrap().into_inner();
            let ours = [
                pair.ratio().unwrap(),
                low,
                high,
                pair.p_value(),
                corrected.unwrap().corrected_p_value(),
            ];
            let agree =
                ours.iter().zip(figures).all(|(ours, theirs)| (ours / theirs - 1.0).abs() < 1e-8);
            assert!(agree, "{name}, {both:?}: {ours:?} for {figures:?}");
        }
    }
}

#[test]
fn equal_schedulers_are_called_different_in_about_one_experiment_of_twenty() {
    let random = &mut Random::seed_from_u64(1);
    let (mut alarms, mut misses) = (0, 0);
    for _ in 0..400 {
        let instances = (0..20).map(|_| [(); 2].map(|()| f64::from(random.random_range(1..9))));
        let given = Family::of("equal", instances.map(|pair| Given::<false>(pair.into())));
        let experiment = Experiment::new(given).with_schedulers(schedulers(&["a", "b"]));
        let pair = experiment.with_repeats(1).run().unwrap().compare("a", "b").unwrap();
        alarms += usize::from(pair.better().is_some());
        misses += usize::from(!pair.interval().unwrap().contains(&1.0));
    }
    assert!((8..=32).contains(&alarms) && (8..=32).contains(&misses), "{alarms}, {misses}");
}

#[test]
fn five_wins_are_too_few_and_six_are_enough() {
    let five = compare([[1.0, 2.0]; 5]);
    assert_eq!((five.p_value(), five.better()), (0.0625, None));
    assert!(five.to_string().ends_with("needs 6 independent differences, and has 5."), "{five}");
    assert_eq!(
        compare([[1.0, 2.0]; 6]).to_string(),
        "a against b: 6 won, 0 tied, 0 lost.\n\
        Mean ratio, with its 95% interval: 0.500 (0.500 to 0.500); below 1 favours a.\n\
        a is better (Wilcoxon, p = 0.031)."
    );
    let one = compare([[1.0, 2.0]]);
    assert_eq!((one.ratio(), one.interval(), one.p_value()), (Some(0.5), None, 1.0));
}

#[test]
fn rounding_is_a_tie_at_any_scale() {
    let pair = compare([1e-200, 1.0, 1e200, 0.0].map(|size| [size, size * (1.0 + 1e-12)]));
    assert_eq!((counts(&pair), pair.ratio(), pair.p_value()), ([0, 4, 0, 0], Some(1.0), 1.0));
    assert!(pair.to_string().ends_with("They never differ."), "{pair}");
    assert_eq!(counts(&compare([[1e-200, 2e-200]])), [1, 0, 0, 0]);
}

#[test]
fn failing_on_the_hard_instances_does_not_help() {
    let instances = [&[[0.9, 1.0]; 8][..], &[[FAILS, 1.0]; 22], &[[FAILS, FAILS]; 2]].concat();
    let report = report::<false>(&["a", "b"], instances);
    let pair = report.compare("a", "b").unwrap();
    assert_eq!((counts(&pair), pair.better()), ([8, 0, 22, 2], Some("b")));
    assert!((pair.ratio().unwrap() - 0.9).abs() < 1e-12);
    for text in [pair.to_string(), report.against_rest("a").unwrap().to_string()] {
        assert!(
            text.contains("22 lost because only a failed; 2 left out because both failed"),
            "{text}"
        );
    }
    let svg = report.pairwise_chart().to_svg().unwrap();
    assert!(svg.contains("a failed on 24 of 32 instances") && !svg.contains("<circle"));
}

#[test]
fn a_zero_decides_an_instance_but_has_no_ratio() {
    let pair = compare([[0.0, 1.0], [0.0, 0.0], [4.0, 1.0]]);
    assert_eq!(counts(&pair), [1, 1, 1, 0]);
    assert!((pair.ratio().unwrap() - 2.0).abs() < 1e-12);
    assert!(pair.to_string().contains("1 decided by an objective of 0"), "{pair}");
}

#[test]
fn more_is_better_where_the_objective_is_maximised() {
    let report =
        report::<true>(&["a", "b"], [&[[2.0, 1.0]; 6][..], &[[1.0, 0.0], [1.0, FAILS]]].concat());
    let pair = report.compare("a", "b").unwrap();
    assert_eq!((counts(&pair), pair.better()), ([8, 0, 0, 0], Some("a")));
    assert!(pair.to_string().contains("2.000 (2.000 to 2.000); above 1 favours a"), "{pair}");
    assert_eq!(report.pairwise_chart().to_svg().unwrap().matches("<circle").count(), 2);
}

fn sweep(draws: usize) -> Report {
    let family = Family::sweep("size", (1..=10).map(f64::from), |size, seed| {
        Ok(Given::<false>(vec![1.0, 1.0 + size * (1 + seed % 100) as f64 / 1e3]))
    });
    let experiment = Experiment::new(family).with_schedulers(schedulers(&["a", "b"]));
    experiment.with_count(draws).run().unwrap()
}

#[test]
fn the_instances_of_a_sweep_that_share_a_seed_are_one_observation() {
    let pair = sweep(3).compare("a", "b").unwrap();
    assert_eq!((pair.wins(), pair.p_value()), (30, 0.25));
}

#[test]
fn each_value_of_a_sweep_has_its_own_report_and_its_interval_in_the_chart() {
    let report = sweep(8);
    let part = report.at(2.0).unwrap();
    assert!(part.to_string().starts_with("size = 2: 8 instances"), "{part}");
    assert_eq!(counts(&part.compare("a", "b").unwrap()), [8, 0, 0, 0]);
    let distances = *part.summary("b").unwrap().from_best().unwrap();
    let half_width = distances.interval().unwrap().end() - distances.mean();
    let cell = format!("{:.2} ± {:.2}", 100.0 * distances.mean(), 100.0 * half_width);
    let table = report.sweep_table().unwrap().to_markdown();
    assert_eq!(table.lines().nth(3).unwrap().split(" | ").nth(2), Some(&*cell));
    // Each of the two bands is in the plot and in the legend.
    assert_eq!(report.sweep_chart().to_svg().unwrap().matches("fill-opacity").count(), 4);
    assert!(!sweep(1).sweep_chart().to_svg().unwrap().contains("fill-opacity"));
}

#[test]
fn what_is_not_in_the_report_is_refused_by_name() {
    let plain = report::<false>(&["a", "b"], [[1.0, 2.0]]);
    for (error, message) in [
        (plain.compare("a", "c").err(), "`rival` is \"c\"; give one that ran: a, b"),
        (plain.compare("a", "a").err(), "`rival` is \"a\"; give two different schedulers"),
        (plain.against_rest("A").err(), "`scheduler` is \"A\"; give one that ran: a, b"),
        (plain.sweep_table().err(), "`family` is \"given\"; the report holds no sweep"),
        (sweep(1).at(0.5).err(), "`size` is 0.5; give one of 1, 2, 3, 4, 5, 6, 7, 8, 9, 10"),
    ] {
        assert_eq!(error.unwrap().to_string(), message);
    }
}

#[test]
fn no_objectives_give_nan_or_a_chart_that_cannot_be_drawn() {
    let random = &mut Random::seed_from_u64(1);
    let numbers = [0.0, 5e-324, 1e-300, 1.0, 1.0, 2.0, 1e300, f64::MAX, FAILS];
    for trial in 0..150 {
        let names = &["a", "b", "c"][..random.random_range(1..=3)];
        let family = Family::sweep("size", [1.0, 2.0], move |size, seed| {
            let random = &mut Random::seed_from_u64(seed ^ size as u64);
            Ok(Given::<false>([(); 3].map(|()| numbers[random.random_range(0..9)]).into()))
        });
        let experiment = Experiment::new(family).with_schedulers(schedulers(names));
        let report =
            experiment.with_seed(trial).with_count(random.random_range(1..4)).run().unwrap();
        let pairwise = report.pairwise();
        let mut texts = vec![report.to_string(), report.sweep_table().unwrap().to_string()];
        texts.extend(pairwise.comparisons().iter().map(|pair| format!("{pair} {pair:?}")));
        texts.extend([report.sweep_chart(), report.quality_chart()].map(|it| it.to_svg().unwrap()));
        texts.extend([pairwise.to_string(), report.pairwise_chart().to_svg().unwrap()]);
        assert!(
            texts.iter().all(|text| !text.contains("NaN") || text.contains("objective is NaN")),
            "{texts:?}"
        );
    }
}
