use dlt_star::Schedule;
use loadplan_lab::{
    Experiment, FailureKind, GraphShape, ManyRounds, MapReduce, OneRound, OneRoundByDeadline,
    Problem, Scaling, Scheduler, WeakSpotSearch,
};

fn built_in<P: Problem>(name: &str) -> Scheduler<P> {
    Scheduler::built_in(name).unwrap()
}

#[test]
fn the_default_planner_passes_the_assertion() {
    let experiment = Experiment::new(OneRound::slow_links(10, 20.0));
    experiment.clone().with_scheduler(built_in("min_makespan")).assert_within(0.0);
    let untested = experiment.with_scheduler(built_in("FPTAS")).find_counterexample(0.0);
    assert!(untested.unwrap_err().to_string().contains("applies to no instance"));
}

#[test]
#[should_panic(
    expected = "let problem = lab::OneRound::new([\n    star::Worker::builder().startup(0.0)"
)]
fn a_poor_scheduler_fails_it() {
    Experiment::new(OneRound::slow_links(10, 20.0))
        .with_scheduler(built_in("single worker"))
        .assert_within(0.05);
}

#[test]
fn a_counterexample_is_as_small_as_its_fault_allows() {
    let third = Scheduler::new("third", |p: &OneRound| {
        assert!(p.workers().len() < 3, "three is a crowd");
        Ok(Schedule::new([(0, p.load())]))
    });
    let found = Experiment::new(OneRound::slow_links(40, 20.0))
        .with_scheduler(third)
        .find_counterexample(1e9)
        .unwrap()
        .unwrap();
    assert_eq!((found.instance().workers().len(), found.instance().load()), (3, 1.0));
    assert_eq!(found.failure().unwrap().kind(), FailureKind::Panic);

    fn shrunk<P: Problem>(experiment: Experiment<P>, name: &str) -> P {
        let found =
            experiment.with_scheduler(built_in(name)).find_counterexample(0.05).unwrap().unwrap();
        found.instance().clone()
    }
    assert!(
        shrunk(Experiment::new(Scaling::thesis(GraphShape::Lu)), "RDVFS")
            .mapping()
            .graph()
            .tasks()
            .len()
            <= 3
    );
    assert!(shrunk(Experiment::new(ManyRounds::thesis(Some(2.0))), "FF").workers().len() <= 2);
    assert!(
        shrunk(Experiment::new(MapReduce::random(20)), "equal split").job().mappers().count() <= 5
    );
}

#[test]
fn the_greedy_algorithm_loses_by_nearly_the_number_of_workers() {
    let search = WeakSpotSearch::new(OneRoundByDeadline::slow_links(4, 10.0));
    let (greedy, best) = (built_in("greedy"), built_in("max_load"));
    let spot = search.run(&greedy, &best).unwrap();
    assert!(spot.ratio() > 3.6 && spot.ratio() <= 4.0, "{spot}");
    let ratio = best.evaluate(spot.instance()).unwrap() / greedy.evaluate(spot.instance()).unwrap();
    assert!((ratio - spot.ratio()).abs() < 1e-12);
    let short = search.with_steps(300);
    assert_eq!(short.run(&greedy, &best).unwrap(), short.run(&greedy, &best).unwrap());
}

#[test]
fn shrinking_keeps_the_fault_that_was_found() {
    let fourth = Scheduler::new::<Schedule>("fourth", |p: &OneRound| {
        panic!("real bug at {}", p.workers()[3])
    });
    let found = Experiment::new(OneRound::slow_links(9, 5.0))
        .with_scheduler(fourth)
        .find_counterexample(1.0)
        .unwrap()
        .unwrap();
    assert!(
        found.instance().workers().len() == 4 && found.to_string().contains("real bug"),
        "{found}"
    );
}

#[test]
fn a_graph_with_kinds_and_links_shrinks_to_its_weak_spot() -> Result<(), Box<dyn std::error::Error>>
{
    use dvfs::{Edge, Mapping, Processor, Task, TaskGraph};
    use loadplan_lab::Makespan;
    let tasks =
        (1..=6).map(|task| Task::of_seconds_on([("cpu", f64::from(task) + 8.3), ("gpu", 1.1)]));
    let graph = TaskGraph::new(tasks, [Edge::new(0, 1).with_bytes(3.0), Edge::new(2, 5)])?
        .with_links([[1.0; 3]; 3])?;
    let processors = ["cpu", "cpu", "gpu"].map(Processor::of_kind);
    let on_the_first = Scheduler::new("first", |p: &Makespan| {
        Ok(Mapping::from_assignment(p.graph(), p.processors(), &vec![0; p.graph().tasks().len()])?)
    });
    let family = Makespan::of_graphs([("mine", graph.clone())], &processors)?;
    let found =
        Experiment::new(family).with_scheduler(on_the_first).find_counterexample(1.0)?.unwrap();
    let spot = found.instance();
    assert_eq!(
        (spot.graph().tasks().len(), spot.processors(), spot.graph().links().unwrap().len()),
        (1, &processors[1..], 2)
    );

    let error =
        Makespan::of_graphs([("mine", graph)], &["tpu"; 3].map(Processor::of_kind)).unwrap_err();
    assert!(error.to_string().starts_with("mine, task 0: "), "{error}");
    Ok(())
}
