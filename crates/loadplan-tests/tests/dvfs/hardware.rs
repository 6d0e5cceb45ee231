//! Profiles and real processors, against linear programs and brute force.

use dvfs::published::Method;
use dvfs::*;
use itertools::Itertools;
use loadplan_lp::Program;
use proptest::prelude::*;

use crate::support::{self, assert_at_most, cases, every_mapping, idle_blur, stretch};

#[derive(Clone, Copy, Debug, Default)]
struct Rules {
    held: bool,
    shared: bool,
    sleeps: bool,
    switches: bool,
}

/// Noisy, with ties, and not convex.
fn profile() -> impl Strategy<Value = Profile> {
    let number = || prop_oneof![0.2..3.0, Just(1.0)];
    prop::collection::btree_map(1..9_u32, (number(), number()), 1..5).prop_map(|options| {
        let options = options
            .into_iter()
            .map(|(hertz, (seconds, joules))| (f64::from(hertz), seconds, joules));
        Profile::from_hertz_seconds_and_joules(options).unwrap()
    })
}

/// With fixed shares, work per cycle and platform power, and profiles where the rules allow them.
fn problem(tasks: usize, rules: impl Strategy<Value = Rules>) -> impl Strategy<Value = Mapping> {
    let share = prop_oneof![3 => Just(0.0), 2 => 0.0..1.0, 1 => Just(1.0)];
    let works = prop::collection::vec((share, prop::option::weighted(0.3, profile())), tasks);
    let cores =
        prop::collection::vec((prop_oneof![Just(1.0), 0.3..3.0], 0.0..0.3, 0.0..1.5, 0.0..0.2), 4);
    (support::mapping(tasks), rules, works, cores, prop_oneof![Just(0.0), 0.0..3.0]).prop_map(
        |(mapping, rules, works, cores, platform_watts)| {
            // A profile holds as measured if it has an even number of options. Otherwise it is moved to the frequencies of
            // the task's processor, with one more that no processor has.
            let task =
                |(index, (task, (share, profile))): (usize, (&Task, (f64, Option<Profile>)))| {
                    match profile {
                        Some(profile) if !rules.shared && !rules.switches => {
                            if profile.options().len() % 2 == 0 {
                                return Task::of_profile(&profile).with_times_as_measured();
                            }
                            let points = mapping.processors()[mapping.assignment()[index]].points();
                            let moved = points
                                .iter()
                                .zip(profile.options())
                                .map(|(point, option)| (point.hertz(), option.1, option.2));
                            Task::of_profile(
                                &Profile::from_hertz_seconds_and_joules(
                                    moved.chain([(99.0, 0.1, 0.1)]),
                                )
                                .unwrap(),
                            )
                        }
                        _ if task.seconds_by_kind().is_some() => {
                            task.clone().with_fixed_share(share).with_times_as_measured()
                        }
                        _ => task.clone().with_fixed_share(share),
                    }
                };
            let graph = mapping
                .graph()
                .with_tasks(mapping.graph().tasks().iter().zip(works).enumerate().map(task))
                .unwrap();
            let core = |index: usize| -> Result<Processor, Error> {
                let first = if rules.shared { index / 3 * 3 } else { index };
                let (_, watts, wake, entry) = cores[first];
                let name = mapping.processors()[index].name().unwrap_or("core");
                let mut core = mapping.processors()[first]
                    .clone()
                    .with_name(name)
                    .with_work_per_cycle(cores[index].0)?;
                core = core.with_clock_domain(&format!("clock{first}"))?;
                if rules.sleeps {
                    core = core.with_sleep_state(
                        SleepState::of_watts(watts)
                            .with_wake_seconds(wake)
                            .with_entry_joules(entry),
                    )?;
                }
                core = core.with_switch_seconds(if rules.switches { entry } else { 0.0 })?;
                Ok(if rules.held { core.with_one_frequency_per_task() } else { core })
            };
            let processors: Vec<_> =
                (0..mapping.processors().len()).map(core).try_collect().unwrap();
            Mapping::new(
                &graph.with_platform_watts(platform_watts).unwrap(),
                &processors,
                mapping.orders().to_vec(),
            )
            .unwrap()
        },
    )
}

fn any_rules() -> impl Strategy<Value = Rules> {
    (prop::bool::weighted(0.3), any::<[bool; 3]>())
        .prop_map(|(held, [shared, sleeps, switches])| Rules { held, shared, sleeps, switches })
}

#[track_caller]
fn replayed(plan: &Plan) -> f64 {
    let joules = check_mapping(plan.mapping(), plan.deadline(), plan)
        .unwrap_or_else(|error| panic!("{error}"))
        .joules();
    assert!(
        (joules - plan.energy().joules()).abs() <= 1e-9 * joules + idle_blur(plan),
        "{joules} is not {plan}"
    );
    joules
}

/// Each (hertz, seconds, joules), from the definitions.
fn options(mapping: &Mapping, task: usize) -> Vec<(f64, f64, f64)> {
    let (work, host) =
        (&mapping.graph().tasks()[task], &mapping.processors()[mapping.assignment()[task]]);
    let (highest, share) = (host.fastest().hertz(), work.fixed_share());
    let own = |times: &[(std::sync::Arc<str>, f64)]| {
        times.iter().find(|time| time.0.eq_ignore_ascii_case(host.name().unwrap())).unwrap().1
    };
    let least = work.seconds_by_kind().map_or(work.cycles() / highest / host.work_per_cycle(), own);
    let option = |point: &OperatingPoint| {
        let seconds = least * share + least * (1.0 - share) * highest / point.hertz();
        (point.hertz(), seconds, seconds * point.watts())
    };
    work.profile().map_or_else(
        || host.points().iter().map(option).collect(),
        |profile| {
            let speed = if work.has_times_as_measured() { 1.0 } else { host.work_per_cycle() };
            let is_offered = |hertz| {
                work.has_times_as_measured()
                    || host.points().iter().any(|point| point.hertz() == hertz)
            };
            let offered = profile.options().iter().filter(|option| is_offered(option.0));
            offered
                .map(|&(hertz, seconds, joules)| (hertz, seconds / speed, joules / speed))
                .collect()
        },
    )
}

/// Each (before, after, delay).
fn waits(mapping: &Mapping) -> Vec<(usize, usize, f64)> {
    let (graph, hosts) = (mapping.graph(), mapping.assignment());
    let edge = |edge: Edge| {
        let (from, to) = (hosts[edge.parent()], hosts[edge.child()]);
        let delay = graph.delay_seconds(&edge)
            + graph.links().map_or(0.0, |links| edge.bytes() / links[from][to]);
        (edge.parent(), edge.child(), if from == to { 0.0 } else { delay })
    };
    let turns = mapping
        .orders()
        .iter()
        .flat_map(|order| order.windows(2))
        .map(|pair| (pair[0], pair[1], 0.0));
    graph.edges().map(edge).chain(turns).collect()
}

/// The least joules where tasks may mix their options.
fn by_program(mapping: &Mapping, deadline: f64) -> f64 {
    let mut program = Program::minimize();
    let finish = program.variable(mapping.graph().platform_watts(), 0.0..=deadline * (1.0 + 1e-12));
    let mut times = Vec::new();
    for (task, &host) in mapping.assignment().iter().enumerate() {
        let idle = mapping.processors()[host].idle_watts();
        let part =
            |(_, seconds, joules)| (program.variable(joules - idle * seconds, 0.0..), seconds);
        let mut end = options(mapping, task).into_iter().map(part).collect_vec();
        program.equal(end.iter().map(|part| (part.0, 1.0)), 1.0);
        let start = program.variable(0.0, 0.0..);
        end.push((start, 1.0));
        program.at_most(end.iter().copied().chain([(finish, -1.0)]), 0.0);
        times.push((start, end));
    }
    for (before, after, delay) in waits(mapping) {
        program.at_most(times[before].1.iter().copied().chain([(times[after].0, -1.0)]), -delay);
    }
    program.solve().unwrap().objective()
        + deadline * mapping.processors().iter().map(Processor::idle_watts).sum::<f64>()
}

/// The least joules that the checker finds with one option for each task, as early as it can run.
fn by_brute_force(mapping: &Mapping, deadline: f64) -> f64 {
    let (tasks, waits) = (mapping.assignment().len(), waits(mapping));
    let joules = |chosen: Vec<(f64, f64, f64)>| {
        let mut starts = vec![0.0_f64; tasks];
        for &(before, after, delay) in waits.iter().cycle().take(tasks * waits.len()) {
            starts[after] = starts[after].max(starts[before] + chosen[before].1 + delay);
        }
        let spell = |(task, &(hertz, seconds, _)): (usize, &(f64, f64, f64))| {
            Spell::of_task(task)
                .on_processor(mapping.assignment()[task])
                .starting_at(starts[task])
                .lasting(seconds)
                .at_hertz(hertz)
        };
        check_mapping(mapping, deadline, Schedule::new(chosen.iter().enumerate().map(spell)))
            .ok()
            .map(|energy| energy.joules())
    };
    (0..tasks)
        .map(|task| options(mapping, task))
        .multi_cartesian_product()
        .filter_map(joules)
        .fold(f64::INFINITY, f64::min)
}

fn brief() -> Budget {
    Budget::default().with_work_limit(300_000)
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn mixed_plans_and_curves_equal_a_linear_program(mapping in problem(7, Just(Rules::default())), stretch in 1.0..2.5) {
        let deadline = stretch * mapping.makespan();
        let (best, expected) = (min_energy(&mapping, deadline, &Budget::default())?, by_program(&mapping, deadline));
        let on_curve = energy_curve(&mapping, &Budget::default())?.joules_at(deadline).unwrap();
        prop_assert!(best.gap() < 1e-6, "{best}");
        for joules in [replayed(best.plan()), on_curve] {
            prop_assert!((joules - expected).abs() <= 1e-6 * (1.0 + expected), "{joules} is not {expected}");
        }
    }

    #[test]
    fn one_frequency_per_task_equals_brute_force(mapping in problem(5, Just(Rules { held: true, ..Rules::default() })), stretch in 1.0..2.5) {
        let deadline = stretch * mapping.makespan();
        let (best, expected) = (min_energy(&mapping, deadline, &Budget::default())?, by_brute_force(&mapping, deadline));
        prop_assert!((replayed(best.plan()) - expected).abs() <= 1e-8 * (1.0 + expected), "{best} is not {expected}");
    }

    #[test]
    fn no_schedule_is_below_the_bound(mapping in problem(4, any_rules()), stretch in 1.0..3.0) {
        let deadline = stretch * mapping.makespan();
        assert_at_most(min_energy(&mapping, deadline, &brief())?.bound(), by_brute_force(&mapping, deadline) + 1e-9);
    }

    #[test]
    fn every_planner_obeys_every_rule(mapping in problem(12, any_rules()), stretch in stretch()) {
        let (graph, processors, deadline) = (mapping.graph(), mapping.processors(), stretch * mapping.makespan());
        let best = min_energy(&mapping, deadline, &Budget::default().with_work_limit(3_000_000))?;
        let (least, blur) = (replayed(best.plan()), idle_blur(best.plan()));
        assert_at_most(least, replayed(&Plan::at_full_speed(&mapping, deadline)?) + blur);
        for method in Method::all() {
            match method.plan(&mapping, deadline) {
                Ok(plan) => assert_at_most(best.bound(), replayed(&plan) + blur),
                Err(error) => prop_assert!(error.to_string().contains("clock_domain"), "{error}"),
            }
        }
        let shortest = min_makespan(graph, processors, &brief())?;
        assert_at_most(check_makespan(graph, processors, shortest.plan().schedule(), 0.0)?, shortest.objective());
        assert_at_most(shortest.bound(), mapping.makespan());
    }
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn no_mapping_is_below_the_bound_for_all(mapping in problem(3, any_rules()), stretch in 1.0..3.0) {
        let (graph, processors) = (mapping.graph(), mapping.processors());
        let deadline = stretch * Scheduler::Heft.map(graph, processors)?.makespan();
        let best = map_and_scale(graph, processors, deadline, &brief())?;
        replayed(best.plan());
        for other in every_mapping(graph, processors).iter().filter_map(|other| min_energy(other, deadline, &brief()).ok()) {
            assert_at_most(best.bound(), other.objective() + 1e-9);
        }
    }

    /// The program gives each set of running tasks some time at each frequency.
    #[test]
    fn independent_tasks_on_one_clock_lie_between_a_program_and_the_highest_request(
        core in support::processor(), cycles in prop::collection::vec(0.1..4.0, 2..4), stretch in 1.0..3.0,
    ) {
        let cores = vec![core.clone().with_clock_domain("all")?; cycles.len()];
        let graph = TaskGraph::new(cycles.iter().copied().map(Task::new), [])?;
        let mapping = Mapping::new(&graph, &cores, (0..cycles.len()).map(|task| [task]))?;
        let deadline = stretch * mapping.makespan();
        let mut program = Program::minimize();
        let sets = itertools::iproduct!(1..1_u32 << cycles.len(), core.points());
        let time = |(set, point): (u32, &OperatingPoint)| {
            (program.variable(f64::from(set.count_ones()) * (point.watts() - core.idle_watts()), 0.0..), set, point.hertz())
        };
        let times = sets.map(time).collect_vec();
        program.at_most(times.iter().map(|time| (time.0, 1.0)), deadline * (1.0 + 1e-12));
        for (task, &cycles) in cycles.iter().enumerate() {
            program.equal(times.iter().filter(|time| time.1 >> task & 1 == 1).map(|time| (time.0, time.2)), cycles);
        }
        let idle = core.idle_watts() * deadline * cycles.len() as f64;
        let least = program.solve().unwrap().objective() + idle;
        let best = min_energy(&mapping, deadline, &Budget::default())?;
        prop_assert!(best.bound() <= least + 1e-6 && least - 1e-6 <= replayed(best.plan()), "{best} and {least}");
        let is_fast_enough = |point: &&OperatingPoint| point.hertz() * stretch >= core.fastest().hertz();
        let point = core.points().iter().find(is_fast_enough).unwrap();
        assert_at_most(best.objective(), idle + graph.total_cycles() / point.hertz() * (point.watts() - core.idle_watts()) + 1e-9);
    }
}
