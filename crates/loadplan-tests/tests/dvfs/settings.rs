//! Every setting of a task, an edge, a processor and a graph, against every planner, scheduler and checker. A call either
//! gives the value that was worked out by hand, or refuses the setting by name.

use dvfs::published::{Method, continuous_joules};
use dvfs::*;

use crate::support::{assert_at_most, assert_close, table};

/// By default: two tasks in a chain, on two processors that draw 1 W at 1 GHz and 4 W at 2 GHz.
#[derive(Clone)]
struct Case {
    tasks: [Task; 2],
    edge: Option<Edge>,
    finish_graph: fn(TaskGraph) -> Result<TaskGraph, Error>,
    processors: [Processor; 2],
    /// The best processor for each task.
    assignment: [usize; 2],
}

#[derive(Clone, Copy)]
enum Expected {
    /// The least makespan; and a deadline, with the least energy by it.
    Honoured {
        seconds: f64,
        deadline: f64,
        joules: f64,
    },
    /// The least makespan, while every call about energy refuses with these words.
    TimeOnly {
        seconds: f64,
        complaint: &'static str,
    },
    Refused(&'static str),
}

fn honoured(seconds: f64, (deadline, joules): (f64, f64)) -> Expected {
    Expected::Honoured { seconds, deadline, joules }
}

fn core() -> Processor {
    table(&[(1e9, 1.0), (2e9, 4.0)])
}

fn chain_of(task: Task) -> Case {
    let (edge, processors) = (Some(Edge::new(0, 1)), [core(), core()]);
    Case { tasks: [task.clone(), task], edge, finish_graph: Ok, processors, assignment: [0, 0] }
}

impl Case {
    fn on(self, processor: Processor) -> Self {
        Self { processors: [processor.clone(), processor], ..self }
    }

    fn on_both(self, processors: [Processor; 2], best: usize) -> Self {
        Self { processors, assignment: [best; 2], ..self }
    }

    fn graph(&self) -> Result<TaskGraph, Error> {
        (self.finish_graph)(TaskGraph::new(self.tasks.clone(), self.edge)?)
    }
}

fn task_cases() -> Result<Vec<(&'static str, Case, Expected)>, Error> {
    let (cycles, slow) = (Task::new(2e9), table(&[(1e9, 1.0)]));
    let recorded = Task::of_seconds(2.0).with_recorded_hertz(2e9);
    let by_kind = Task::of_seconds_on([("cpu", 3.0), ("gpu", 1.0)]);
    let profile = Task::of_profile(&Profile::from_hertz_seconds_and_joules([
        (1e9, 4.0, 3.0),
        (2e9, 2.0, 10.0),
    ])?);
    let kinds =
        [core().with_kind("cpu").with_name("gpu"), core().with_kind("GPU").with_name("gpu0")];
    let gpu_of_speed = |speed| Ok::<_, Error>(Processor::of_speed(speed)?.with_kind("gpu"));
    let time_only =
        |seconds| Expected::TimeOnly { seconds, complaint: "`its table of powers` is missing" };
    Ok(vec![
        ("cycles", chain_of(cycles.clone()), honoured(2.0, (3.0, 6.0))),
        (
            "seconds, name and label",
            chain_of(Task::of_seconds(2.0).with_name("a").with_label("b")),
            honoured(2.0, (3.0, 6.0)),
        ),
        ("no time", chain_of(Task::untimed()), Expected::Refused("task 0: `its time` is missing")),
        (
            "a time given later",
            chain_of(Task::untimed().with_seconds(2.0)),
            honoured(2.0, (3.0, 6.0)),
        ),
        ("recorded clock", chain_of(recorded.clone()), honoured(4.0, (6.0, 12.0))),
        (
            "recorded clock on a speed",
            chain_of(recorded.clone()).on(Processor::of_speed(4.0)?),
            time_only(1.0),
        ),
        (
            "recorded clock on both sorts",
            chain_of(recorded).on_both([slow.clone(), Processor::of_speed(0.8)?], 1),
            time_only(5.0),
        ),
        (
            "recorded clock on cycles",
            chain_of(cycles.clone().with_recorded_hertz(2e9)),
            Expected::Refused("`recorded_hertz`"),
        ),
        (
            "kind apart from name",
            chain_of(by_kind.clone()).on_both(kinds, 1),
            honoured(2.0, (3.0, 6.0)),
        ),
        (
            "name as kind",
            chain_of(by_kind.clone())
                .on_both([core().with_name("cpu"), core().with_name("gpu")], 1),
            honoured(2.0, (3.0, 6.0)),
        ),
        (
            "kind and speed",
            chain_of(by_kind.clone()).on_both([gpu_of_speed(1.0)?, gpu_of_speed(2.0)?], 1),
            time_only(1.0),
        ),
        (
            "kind and work per cycle",
            chain_of(by_kind.clone()).on(Processor::of_kind("gpu").with_work_per_cycle(0.5)?),
            time_only(4.0),
        ),
        (
            "one kind, unlike work per cycle",
            chain_of(by_kind.clone()).on_both(
                [core().with_kind("gpu"), core().with_kind("gpu").with_work_per_cycle(0.5)?],
                0,
            ),
            Expected::Refused("processor 1: `work_per_cycle` is 0.5"),
        ),
        ("no such kind", chain_of(by_kind), Expected::Refused("without its kinds")),
        ("profile", chain_of(profile.clone()), honoured(4.0, (6.0, 13.0))),
        (
            "profile without a table",
            chain_of(profile.clone()).on(Processor::of_kind("gpu")),
            honoured(4.0, (6.0, 13.0)),
        ),
        (
            "profile and speed",
            chain_of(profile.clone()).on(Processor::of_speed(2.0)?),
            honoured(2.0, (3.0, 6.5)),
        ),
        (
            "profile and work per cycle",
            chain_of(profile.clone()).on(core().with_work_per_cycle(0.5)?),
            honoured(8.0, (12.0, 26.0)),
        ),
        (
            "profile above the table",
            chain_of(profile.clone()).on(slow.clone()),
            honoured(8.0, (8.0, 6.0)),
        ),
        (
            "profile as measured",
            chain_of(profile.clone().with_times_as_measured()).on(slow.clone()),
            honoured(4.0, (6.0, 13.0)),
        ),
        (
            "profile beside the table",
            chain_of(profile.clone()).on(table(&[(3e9, 1.0)])),
            Expected::Refused("without its frequencies"),
        ),
        (
            "profile and switching",
            chain_of(profile.clone()).on(core().with_switch_seconds(0.1)?),
            Expected::Refused("`switch_seconds`"),
        ),
        (
            "profile and one clock",
            chain_of(profile.clone()).on(core().with_clock_domain("a")?),
            Expected::Refused("`clock_domain`"),
        ),
        (
            "profile and fixed share",
            chain_of(profile.with_fixed_share(0.5)),
            Expected::Refused("`fixed_share`"),
        ),
        (
            "cycles as measured",
            chain_of(cycles.clone().with_times_as_measured()),
            Expected::Refused("`times_as_measured`"),
        ),
        ("fixed share", chain_of(cycles.clone().with_fixed_share(0.5)), honoured(2.0, (3.0, 3.0))),
        (
            "fixed share in per cent",
            chain_of(cycles.clone().with_fixed_share(20.0)),
            Expected::Refused("0.2 for 20%"),
        ),
        (
            "pin",
            chain_of(cycles.clone().pinned_to([1])).on_both([core(), table(&[(1e9, 3.0)])], 1),
            honoured(4.0, (4.0, 12.0)),
        ),
        (
            "pin past the list",
            chain_of(cycles.clone().pinned_to([0, 2])),
            Expected::Refused("`pinned_to` is 2"),
        ),
        (
            "endless pins",
            chain_of(cycles.clone().pinned_to(0..)),
            Expected::Refused("`pinned_to` is 10000"),
        ),
        (
            "no pins",
            chain_of(cycles.pinned_to([])),
            Expected::Refused("`the number of its pins` is 0"),
        ),
    ])
}

fn other_cases() -> Result<Vec<(&'static str, Case, Expected)>, Error> {
    let (plain, on_first) = (chain_of(Task::new(2e9)), chain_of(Task::new(2e9).pinned_to([0])));
    let across = |edge: Edge, finish_graph| Case {
        tasks: [0, 1].map(|processor| Task::new(2e9).pinned_to([processor])),
        edge: Some(edge),
        finish_graph,
        assignment: [0, 1],
        ..plain.clone()
    };
    let data = Edge::new(0, 1).with_bytes(6.0);
    let side_by_side =
        Case { tasks: [2e9, 1e9].map(Task::new), edge: None, assignment: [0, 1], ..plain.clone() };
    let sleeper = core()
        .with_idle_watts(1.0)?
        .with_sleep_state(SleepState::of_watts(0.0).with_entry_joules(0.25))?;
    Ok(vec![
        ("delay", across(Edge::new(0, 1).with_delay_seconds(1.0), Ok), honoured(3.0, (4.0, 6.0))),
        (
            "bytes",
            across(data, |graph| graph.with_bytes_per_second(6.0)),
            honoured(3.0, (4.0, 6.0)),
        ),
        (
            "bytes without a speed",
            across(data, Ok),
            Expected::Refused("`bytes_per_second` is missing"),
        ),
        (
            "infinite speed",
            across(data, |graph| graph.with_bytes_per_second(f64::INFINITY)),
            honoured(2.0, (3.0, 6.0)),
        ),
        (
            "links",
            across(data, |graph| graph.with_links([[0.0, 3.0], [1.0, 0.0]])),
            honoured(4.0, (5.0, 6.0)),
        ),
        (
            "platform power",
            Case { finish_graph: |graph| graph.with_platform_watts(10.0), ..plain.clone() },
            honoured(2.0, (4.0, 28.0)),
        ),
        (
            "more cycles",
            Case { finish_graph: |graph| graph.with_cycles_times(2.0), ..plain.clone() },
            honoured(4.0, (6.0, 12.0)),
        ),
        (
            "work per cycle",
            plain.clone().on(core().with_work_per_cycle(2.0)?),
            honoured(1.0, (2.0, 2.0)),
        ),
        ("idle power", plain.clone().on(core().with_idle_watts(0.5)?), honoured(2.0, (4.0, 6.0))),
        (
            "baseline power",
            plain.clone().on(core().with_baseline_watts(1.0)?),
            honoured(2.0, (4.0, 12.0)),
        ),
        (
            "switching",
            on_first.clone().on(core().with_switch_seconds(1.0)?),
            honoured(2.0, (3.0, 8.0)),
        ),
        (
            "one frequency per task",
            plain.on(core().with_one_frequency_per_task()),
            honoured(2.0, (2.5, 8.0)),
        ),
        ("one clock", side_by_side.on(core().with_clock_domain("a")?), honoured(1.0, (1.0, 6.0))),
        ("sleep", on_first.on(sleeper), honoured(2.0, (4.0, 4.25))),
    ])
}

fn network_cases() -> Result<Vec<(&'static str, Case, Expected)>, Error> {
    fn two_nodes() -> Result<Network, Error> {
        Network::of_speed([0, 1].map(|processor| Node::of_processors([processor])), 6.0)
    }
    let plain = chain_of(Task::new(2e9));
    let across = |edge: Edge, finish_graph| Case {
        tasks: [0, 1].map(|processor| Task::new(2e9).pinned_to([processor])),
        edge: Some(edge),
        finish_graph,
        assignment: [0, 1],
        ..plain.clone()
    };
    let data = Edge::new(0, 1).with_bytes(6.0);
    let time_only = |seconds, complaint| Expected::TimeOnly { seconds, complaint };
    Ok(vec![
        ("type", chain_of(Task::new(2e9).with_type("a")), honoured(2.0, (3.0, 6.0))),
        (
            "earliest start",
            chain_of(Task::new(2e9).with_earliest_start(5.0)),
            time_only(7.0, "task 0: `earliest_start` is 5"),
        ),
        (
            "free from",
            plain.clone().on(core().with_free_from(3.0)?),
            time_only(5.0, "processor 0: `free_from` is 3"),
        ),
        (
            "one node",
            across(data.with_delay_seconds(9.0), |graph| {
                Ok(graph.with_network(
                    Network::of_speed([Node::of_processors(0..2)], 6.0)?.without_sharing(),
                ))
            }),
            honoured(2.0, (3.0, 6.0)),
        ),
        (
            "nodes without sharing",
            across(data, |graph| Ok(graph.with_network(two_nodes()?.without_sharing()))),
            honoured(3.0, (4.0, 6.0)),
        ),
        (
            "a slow way in, and latency",
            across(data, |graph| {
                let nodes =
                    [0, 1].map(|index| Node::of_processors([index]).with_bytes_per_second_in(3.0));
                let network = Network::of_routes(nodes, [6.0], |_, _| {
                    Route::through([0]).with_latency_seconds(1.0)
                })?;
                Ok(graph.with_network(network.without_sharing()))
            }),
            honoured(5.0, (6.0, 6.0)),
        ),
        (
            "shared links",
            across(data, |graph| Ok(graph.with_network(two_nodes()?))),
            time_only(3.0, "`network` is shared"),
        ),
        (
            "files",
            across(Edge::new(0, 1), |graph| {
                graph
                    .with_files(vec![File::new(0, [1]).with_bytes(3.0); 2])?
                    .with_bytes_per_second(6.0)
            }),
            honoured(3.0, (4.0, 6.0)),
        ),
        (
            "files without a speed",
            across(Edge::new(0, 1), |graph| graph.with_files([File::new(0, [1]).with_bytes(3.0)])),
            Expected::Refused("`bytes_per_second` is missing"),
        ),
        (
            "too few nodes",
            across(data, |graph| {
                Ok(graph.with_network(Network::of_speed([Node::of_processors([0])], 6.0)?))
            }),
            Expected::Refused("`processors.len()` is 2"),
        ),
    ])
}

/// The makespan that each call gives, once the checker has confirmed it.
fn makespans(case: &Case) -> Vec<Result<f64, Error>> {
    let processors = &case.processors;
    let by = |map: &dyn Fn(&TaskGraph) -> Result<Mapping, Error>| {
        let graph = case.graph()?;
        let mapping = map(&graph)?;
        assert_close(
            check_makespan(&graph, processors, mapping.schedule(), 0.0).unwrap(),
            mapping.makespan(),
        );
        Ok(mapping.makespan())
    };
    let mut all =
        Vec::from_iter(Scheduler::all().map(|rule| by(&|graph| rule.map(graph, processors))));
    all.push(by(&|graph| Ok(min_makespan(graph, processors, &Budget::default())?.into_plan())));
    all.push(by(&|graph| Mapping::from_assignment(graph, processors, &case.assignment)));
    all.push(by(&|graph| {
        let start = Mapping::from_assignment(graph, processors, &case.assignment)?;
        Ok(min_makespan_from(&start, &Budget::default())?.into_plan())
    }));
    all
}

/// The least energy by each call that claims to find it, or what each of the other calls says against the case.
fn energies(case: &Case, deadline: f64) -> Result<Vec<Result<f64, Error>>, Error> {
    let (graph, processors, budget) = (case.graph()?, &case.processors, Budget::default());
    let mapping = Mapping::from_assignment(&graph, processors, &case.assignment)?;
    let replayed = |plan: Plan| {
        let joules = check(&graph, processors, deadline, &plan).unwrap().joules();
        assert_close(plan.energy().joules(), joules);
        joules
    };
    let best = min_energy(&mapping, deadline, &budget).map(|best| replayed(best.into_plan()));
    let at_least_best = |joules: f64| best.clone().inspect(|&best| assert_at_most(best, joules));
    let mut all = vec![
        best.clone(),
        map_and_scale(&graph, processors, deadline, &budget).map(|best| replayed(best.into_plan())),
        Plan::at_full_speed(&mapping, deadline).map(replayed).and_then(at_least_best),
        check_mapping(&mapping, deadline, mapping.schedule())
            .and_then(|energy| at_least_best(energy.joules())),
        Plan::from_schedule(&graph, processors, deadline, mapping.schedule())
            .map(replayed)
            .and_then(at_least_best),
        energy_bound(&graph, processors, deadline).map(|bound| {
            assert_at_most(bound, best.clone().unwrap());
            best.clone().unwrap()
        }),
        energy_curve(&mapping, &budget).map(|curve| {
            let (joules, best) = (curve.joules_at(deadline).unwrap(), best.clone().unwrap());
            assert_eq!(curve.to_string().starts_with("at least"), !curve.is_reachable());
            assert_at_most(joules, best);
            if curve.is_reachable() { joules } else { best }
        }),
    ];
    let shares_a_clock = processors[0].clock_domain().is_some();
    for method in Method::all() {
        match method.plan(&mapping, deadline) {
            outcome if shares_a_clock => assert_refused(outcome, "`clock_domain`"),
            outcome => all.push(outcome.map(replayed).and_then(at_least_best)),
        }
    }
    let is_beyond_the_cubic = shares_a_clock
        || graph.platform_watts() > 0.0
        || !processors[0].sleep_states().is_empty()
        || case.tasks[0].profile().is_some()
        || case.tasks[0].fixed_share() > 0.0;
    assert_eq!(
        continuous_joules(&mapping, deadline).is_err(),
        is_beyond_the_cubic || best.is_err()
    );
    Ok(all)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Error>, complaint: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(complaint), "{message}");
}

#[test]
fn every_call_honours_every_setting_or_refuses_it_by_name() -> Result<(), Error> {
    for (name, case, expected) in [task_cases()?, other_cases()?, network_cases()?].concat() {
        println!("{name}");
        match expected {
            Expected::Honoured { seconds, deadline, joules } => {
                makespans(&case)
                    .into_iter()
                    .for_each(|found| assert_close(found.unwrap(), seconds));
                energies(&case, deadline)?
                    .into_iter()
                    .for_each(|found| assert_close(found.unwrap(), joules));
            }
            Expected::TimeOnly { seconds, complaint } => {
                makespans(&case)
                    .into_iter()
                    .for_each(|found| assert_close(found.unwrap(), seconds));
                energies(&case, seconds)?
                    .into_iter()
                    .for_each(|found| assert_refused(found, complaint));
            }
            Expected::Refused(complaint) => {
                makespans(&case).into_iter().for_each(|found| assert_refused(found, complaint));
                let (processors, nothing) = (&case.processors, Schedule::default());
                let on_graph = |call: &dyn Fn(TaskGraph) -> Result<(), Error>| {
                    assert_refused(case.graph().and_then(call), complaint);
                };
                on_graph(&|graph| {
                    map_and_scale(&graph, processors, 99.0, &Budget::default()).map(drop)
                });
                on_graph(&|graph| check(&graph, processors, 99.0, &nothing).map(drop));
                on_graph(&|graph| check_makespan(&graph, processors, &nothing, 0.0).map(drop));
            }
        }
    }
    Ok(())
}

#[test]
fn plans_for_one_task_need_a_table() {
    let (processor, window) = (Processor::of_kind("gpu"), Window::of_seconds(1.0).with_cycles(1.0));
    assert_refused(min_task_energy(&processor, window), "`its table of powers` is missing");
    Method::all()
        .for_each(|method| assert_refused(method.plan_task(&processor, window), "table of powers"));
}

fn pipeline_on(gpu: &Processor) -> Result<Mapping, Error> {
    let pass = |seconds: f64| {
        Profile::from_hertz_seconds_and_joules([
            (1.4e9, seconds, 300.0 * seconds),
            (1e9, 1.25 * seconds, 250.0 * seconds),
        ])
    };
    let stages = [
        Stage { forward: pass(1.0)?, backward: pass(2.0)? },
        Stage { forward: pass(3.0)?, backward: pass(6.0)? },
    ];
    Pipeline::OneForwardOneBackward.map(&stages, 4, gpu)
}

#[test]
fn a_pass_stays_on_the_gpu_that_holds_its_layers() -> Result<(), Error> {
    let step = pipeline_on(&Processor::of_kind("A100"))?;
    let (graph, gpus, budget) =
        (step.graph(), step.processors(), Budget::default().with_work_limit(1_000_000));
    let shortest = min_makespan(graph, gpus, &budget)?;
    assert_eq!((shortest.objective(), shortest.plan().assignment()), (39.0, step.assignment()));
    assert_eq!(
        map_and_scale(graph, gpus, 45.0, &budget)?.plan().mapping().assignment(),
        step.assignment()
    );
    assert!(matches!(map_and_scale(graph, gpus, 30.0, &budget), Err(Error::Infeasible { .. })));
    let swapped = step
        .schedule()
        .spells()
        .iter()
        .map(|spell| spell.on_processor(1 - spell.processor()))
        .collect::<Vec<_>>();
    assert_refused(
        check_makespan(graph, gpus, Schedule::new(swapped), 0.0),
        "task 0 cannot run on processor 1",
    );
    assert_refused(Mapping::from_assignment(graph, gpus, &[0; 16]), "it is pinned to 1");
    Ok(())
}

#[test]
fn a_profile_follows_its_gpu() -> Result<(), Error> {
    assert_eq!(
        pipeline_on(&Processor::of_kind("A100").with_work_per_cycle(0.5)?)?.makespan(),
        78.0
    );
    let capped = pipeline_on(&table(&[(0.8e9, 150.0), (1e9, 200.0), (1.2e9, 260.0)]))?;
    assert_eq!(capped.makespan(), 1.25 * 39.0);
    assert_eq!(
        min_energy(&capped, 50.0, &Budget::default())?.plan().start_frequencies(),
        [1e9; 16]
    );
    let uncapped = pipeline_on(&Processor::of_kind("A100"))?.schedule();
    assert_refused(
        check_makespan(capped.graph(), capped.processors(), uncapped, 0.0),
        "a frequency that its processor lacks",
    );
    assert_refused(
        Profile::from_hertz_seconds_and_joules([(1e9, 0.012, 0.0)]),
        "1000 MHz: `joules` is 0",
    );
    Ok(())
}

#[test]
fn a_numbered_name_is_not_taken_for_another_kind() -> Result<(), Error> {
    let graph = TaskGraph::new([Task::of_seconds_on([("cpu", 60.0), ("gpu", 4.0)])], [])?;
    let with = |gpu| {
        Ok(min_makespan(&graph, &[Processor::of_kind("cpu"), gpu], &Budget::default())?.objective())
    };
    assert_eq!(with(Processor::of_kind("gpu").with_name("gpu0")), Ok(4.0));
    assert_eq!(with(core().with_name("dsp")), Ok(60.0));
    assert_refused(with(core().with_name("GPU-1")), "`with_kind(\"GPU\")`");
    Ok(())
}
