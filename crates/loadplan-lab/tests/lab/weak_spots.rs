use std::ops::RangeInclusive;

use dlt_fleet::Source;
use dvfs::generate::{Generator, Shape};
use dvfs::{Edge, File, Mapping, Network, Node, Processor, Task, TaskGraph};
use itertools::Itertools;
use loadplan_lab::{
    Energy, Error, Family, Fleet, GraphShape, Makespan, ManyRounds, MapReduce, OneRound, Outcome,
    Problem, Scaling, Scheduler, WeakSpot, WeakSpotSearch,
};

use crate::given::{Given, schedulers};

fn numbers<P: Problem>(instance: &P) -> Vec<(&'static str, f64)> {
    let mut numbers = Vec::new();
    instance.with_named_numbers(&mut |name, number| {
        numbers.push((name, number));
        number
    });
    numbers
}

fn called<P: Problem>(name: &str, instance: &P) -> Vec<f64> {
    numbers(instance).into_iter().filter(|number| number.0 == name).map(|number| number.1).collect()
}

/// The weak spot, once its ratio and its ranges are confirmed.
#[track_caller]
fn found<P: Problem>(search: WeakSpotSearch<P>, names: [&str; 2]) -> WeakSpot<P> {
    let schedulers = names.map(|name| Scheduler::built_in(name).unwrap());
    let spot = search.run(&schedulers[0], &schedulers[1]).unwrap();
    let [objective, rival] =
        schedulers.map(|scheduler| scheduler.evaluate(spot.instance()).unwrap());
    assert!((objective / rival / spot.ratio() - 1.0).abs() < 1e-8, "{spot}");
    for (name, range) in spot.ranges() {
        let is_within = |number: &f64| {
            (range.start() * (1.0 - 1e-9)..=range.end() * (1.0 + 1e-9)).contains(number)
        };
        assert!(called(name, spot.instance()).iter().all(is_within), "{name} in {spot}");
    }
    spot
}

fn related(shape: Shape, tasks: usize) -> Generator {
    Generator::new(shape, tasks).with_processors(3).with_heterogeneity(0.0)
}

fn short(generator: Generator) -> WeakSpotSearch<Makespan> {
    WeakSpotSearch::new(Makespan::drawn(generator)).with_steps(1_000)
}

#[test]
fn heft_and_etf_each_lose_to_the_other_on_five_tasks() {
    let family =
        Makespan::generated(GraphShape::Random, 5, &vec![Processor::of_speed(1.0).unwrap(); 3]);
    for names in [["HEFT", "ETF"], ["ETF", "HEFT"]] {
        let spot = found(WeakSpotSearch::new(family.clone()).with_steps(5_000), names);
        assert!((1.3..100.0).contains(&spot.ratio()), "{spot}");
        assert!(
            spot.ranges().all(|(_, range)| (10.0..=200.0).contains(&(range.end() / range.start()))),
            "{spot}"
        );
    }
}

/// On equal processors and without edges, list scheduling is at most 2 − 1/m times the optimum (Graham 1966). Tasks of 1,
/// 1 and 2 s on two processors reach that.
#[test]
fn it_reaches_grahams_bound() {
    let independent = related(Shape::Layered, 6).with_processors(2).with_width(6.0);
    let search = short(independent).with_fixed("speed");
    let spot =
        found(search.with_fixed_structure().with_range("seconds", 0.0..=2.0), ["list", "LPT"]);
    assert!((1.45..=1.5).contains(&spot.ratio()), "{spot}");
    assert_eq!(spot.instance().graph().tasks().len(), 6);
    assert_eq!(called("speed", spot.instance()), [1.0; 2]);
}

#[test]
fn it_adds_the_edges_and_changes_the_speeds_that_a_loss_needs() {
    // Without edges and at equal speeds, HEFT and LPT are the same rule.
    let search = short(related(Shape::Layered, 5).with_width(5.0));
    assert_eq!(found(search.clone().with_fixed_structure(), ["LPT", "HEFT"]).ratio(), 1.0);
    let spot = found(search, ["LPT", "HEFT"]);
    assert!(spot.ratio() > 1.2 && spot.instance().graph().edges().len() > 0, "{spot}");

    let spot =
        found(short(related(Shape::InTree, 4)).with_range("speed", 1.0..=5.0), ["ETF", "HEFT"]);
    assert!(spot.ratio() > 2.0 && !called("speed", spot.instance()).iter().all_equal(), "{spot}");
}

#[test]
fn a_fixed_structure_stays() {
    let trees = related(Shape::InTree, 40);
    let ends =
        |graph: &TaskGraph| graph.edges().map(|edge| (edge.parent(), edge.child())).collect_vec();
    let spot = found(short(trees).with_steps(200).with_fixed_structure(), ["CPOP", "HEFT"]);
    assert_eq!(ends(spot.instance().graph()), ends(trees.generate(1).unwrap().graph()));
}

#[test]
fn large_instances_give_a_small_case_with_short_numbers() {
    let spot = found(
        short(Generator::new(Shape::Layered, 60).with_processors(6).with_link_ratio(3.0)),
        ["MinMin", "HEFT"],
    );
    let all = numbers(spot.instance());
    assert!(
        spot.ratio() > 1.5 && all.iter().filter(|number| number.1 > 0.0).count() <= 30,
        "{spot}"
    );
    assert!(all.iter().all(|(_, number)| format!("{number:.1e}").parse() == Ok(*number)), "{spot}");
}

#[test]
fn a_weakness_that_needs_a_large_instance_is_not_cut_away() {
    let gives_up = Scheduler::new("gives up", |p: &Makespan| match p.graph().tasks().len() {
        ..40 => Ok(dvfs::Scheduler::Heft.map_costs(p)?),
        tasks => Ok(Mapping::from_assignment(p.graph(), p.processors(), &vec![0; tasks])?),
    });
    let family =
        Family::of("one", [Makespan::drawn(related(Shape::Layered, 50)).instance(1, 0).unwrap()]);
    let spot = WeakSpotSearch::new(family)
        .with_steps(100)
        .run(&gives_up, &Scheduler::built_in("HEFT").unwrap())
        .unwrap();
    assert!(spot.ratio() > 2.0 && spot.instance().graph().tasks().len() == 40, "{spot}");
}

#[test]
fn every_problem_has_a_small_weak_spot_within_its_ranges() {
    #[track_caller]
    fn assert_found<P: Problem>(family: Family<P>, names: [&str; 2], least: f64) {
        let spot = found(WeakSpotSearch::new(family.with_limit(2)).with_steps(400), names);
        let count = numbers(spot.instance()).iter().filter(|number| number.1 > 0.0).count();
        assert!(spot.ratio() > least && count <= 30 && spot.ranges().count() > 1, "{spot}");
    }
    assert_found(OneRound::data_centre(20, 1e9), ["equal split", "single worker"], 1.05);
    assert_found(ManyRounds::data_centre(3, 1e10), ["FF", "BR1"], 1.05);
    assert_found(
        Fleet::mixed(10, Source::Unlimited, 1e9),
        ["equal split", "proportional split"],
        1.05,
    );
    let jobs = Family::new("jobs", |seed| Ok(loadplan_dispatch::Scenario::random(3, seed)?));
    assert_found(jobs, ["guided", "factoring"], 1.05);
    let runs = Family::new("runs", |seed| {
        let costs = related(Shape::Layered, 5).generate(seed)?;
        Ok(loadplan_workflow::Scenario::new(costs.graph(), costs.processors())?)
    });
    assert_found(runs, ["dmdas", "HEFT replanned"], 1.05);
    // Equal mappers leave an equal split little to lose.
    assert_found(MapReduce::random(3), ["equal split", "min_makespan"], 1.02);
    assert_found(
        Energy::generated(GraphShape::Lu, 6, &vec![Processor::xscale(); 2], 1.5),
        ["HEFT + RDVFS", "HEFT + min_energy"],
        1.05,
    );
    let mapping = dvfs::Scheduler::Heft
        .map(&dvfs::generate::lu_graph(6, 1).unwrap(), &vec![Processor::xscale(); 3])
        .unwrap();
    let deadline = mapping.makespan();
    assert_found(
        Family::of("one", [Scaling::new(mapping, deadline).unwrap()]),
        ["full speed", "RDVFS"],
        1.05,
    );
}

#[test]
fn a_bad_range_is_refused() {
    let run = |name: &str, range: RangeInclusive<f64>| {
        let heft = Scheduler::built_in("HEFT").unwrap();
        match short(related(Shape::Layered, 5)).with_range(name, range).run(&heft, &heft) {
            Err(Error::Input(error)) => error.to_string(),
            other => panic!("{other:?}"),
        }
    };
    for (name, range, complaint) in [
        ("sped", 1.0..=2.0, "give one of delay, seconds, speed"),
        ("speed", RangeInclusive::new(2.0, 1.0), "give the lower end first"),
        ("speed", -1.0..=1.0, "0 or more"),
        ("delay", 0.0..=f64::INFINITY, "finite"),
        ("delay", f64::NAN..=1.0, "finite"),
        ("speed", 0.0..=0.0, "within the ranges"),
    ] {
        assert!(run(name, range.clone()).contains(complaint), "{}", run(name, range));
    }
}

#[test]
fn equal_schedulers_give_a_true_statement() {
    let spot = found(short(related(Shape::Layered, 5)).with_steps(100), ["HEFT", "HEFT"]);
    assert!(spot.to_string().starts_with(
        "no instance was found on which \"HEFT\" loses to \"HEFT\"\nThe ranges were: delay"
    ));
}

#[test]
fn edits_keep_nodes_files_types_and_releases() -> Outcome<()> {
    let tasks = [
        Task::of_seconds(2.0).with_type("split"),
        Task::of_seconds(3.0).with_earliest_start(4.0),
        Task::of_seconds(5.0),
    ];
    let network = Network::of_speed(
        [Node::of_processors([0, 1]).with_name("big"), Node::of_processors([2])],
        2.0,
    )?;
    let graph = TaskGraph::new(tasks, [Edge::new(1, 2).with_bytes(1.0)])?;
    let graph = graph
        .with_files([File::new(0, [1, 2]).with_bytes(6.0).with_name("part")])?
        .with_network(network);
    let mut processors = vec![Processor::of_speed(1.0)?; 3];
    processors[2] = Processor::of_speed(2.0)?.with_free_from(1.5)?;
    let problem = Makespan::new(&graph, &processors)?;

    assert_eq!(problem.with_numbers(&mut |number| number).as_ref(), Some(&problem));
    assert_eq!(called("bytes", &problem), [1.0, 6.0]);
    let doubled = problem.with_numbers(&mut |number| 2.0 * number).unwrap();
    assert_eq!(doubled.graph().edges().map(|edge| edge.bytes()).collect_vec(), [2.0, 12.0, 12.0]);
    assert_eq!(
        (doubled.graph().tasks()[1].earliest_start(), doubled.processors()[2].free_from()),
        (8.0, 3.0)
    );

    let without_first_edge = problem.rewired(&mut |_| 0).unwrap();
    assert_eq!(without_first_edge.graph().files()[0].readers(), [2]);
    assert!(
        problem.smaller().count() >= 8
            && problem.smaller().all(|smaller| smaller.graph().network() == graph.network())
    );
    for call in [
        "with_type(\"split\")",
        "with_earliest_start(4.0)",
        "with_free_from(1.5)",
        "File::new(0, [1, 2])",
        "of_processors([0, 1]).with_name(\"big\")",
    ] {
        assert!(problem.to_rust().contains(call), "{}", problem.to_rust());
    }
    Ok(())
}

#[test]
fn a_number_without_a_name_stays_near_its_start_even_if_the_problem_rounds_it() {
    /// A cost in whole units, beside a number of a far smaller scale.
    #[derive(Clone, Debug, PartialEq)]
    struct Whole(f64, f64);
    impl std::fmt::Display for Whole {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(f, "{self:?}")
        }
    }
    impl Problem for Whole {
        fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
            Some(Self(change(self.0).ceil(), change(self.1)))
        }
    }
    impl loadplan_lab::Answer<Whole> for f64 {
        fn check(&self, _: &Whole) -> Outcome<f64> {
            Ok(*self)
        }
    }
    let dear = Scheduler::new("dear", |whole: &Whole| Ok(whole.0));
    let cheap = Scheduler::new("cheap", |whole: &Whole| Ok(whole.1));
    let search = WeakSpotSearch::new(Family::of("one", [Whole(1.0, 1e-3)])).with_steps(2_000);
    assert_eq!(search.run(&dear, &cheap).unwrap().instance(), &Whole(10.0, 1e-4));
}

/// If each number were looked up among all the others, this would take minutes.
#[test]
fn thousands_of_numbers_without_names_can_be_searched() {
    let family = Family::of("long", [Given::<false>([vec![2.0], vec![1.0; 3_000]].concat())]);
    let rivals = schedulers(&["a", "b"]);
    let spot = WeakSpotSearch::new(family).with_steps(160).run(&rivals[0], &rivals[1]).unwrap();
    assert!((2.0..=200.0).contains(&spot.ratio()), "{}", spot.ratio());
}
