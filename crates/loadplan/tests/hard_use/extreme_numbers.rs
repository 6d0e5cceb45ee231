//! Every planner and published algorithm, through the lab, which checks each plan.

use loadplan::lab::{self, Experiment, Family, Problem, Scheduler};
use loadplan::*;
use proptest::prelude::*;

use crate::cases;

/// Numbers of any one scale, of wildly mixed scales, and a few that are refused; with many ties.
pub fn numbers() -> impl Strategy<Value = Vec<f64>> {
    let powers = |most: f64| (-most..most).prop_map(|power| 10_f64.powf(power));
    let one = |most: f64| prop_oneof![40 => powers(most), 20 => Just(1.0), 5 => Just(0.0), 1 => powers(300.0)];
    let list = move |most: f64| prop::collection::vec(one(most), 16);
    let scaled = (list(2.0), powers(55.0))
        .prop_map(|(all, scale)| all.iter().map(|number| number * scale).collect());
    prop_oneof![list(1.0), list(8.0), list(60.0), scaled]
}

/// Why a published method or a baseline may decline a valid problem: its name's start, and a part of
/// its message. The default planners are not here, since they always have a plan.
const REFUSALS: [(&str, &str); 6] = [
    ("first method", "than the limit"),
    ("second method", "the arithmetic failed"),
    ("ap", "the arithmetic failed"),
    ("BR", "the arithmetic failed"),
    ("Rnd", "the arithmetic failed"),
    ("Rnd", "allow more messages"),
];

/// Deadlines here follow from HEFT's makespan, so any other list scheduler may be too slow for them.
fn misses_the_deadline_of_heft(scheduler: &str, message: &str) -> bool {
    scheduler.split_once(" +").is_some_and(|(mapper, _)| mapper != "HEFT")
        && message.contains("at full speed the work takes")
}

/// The schedulers in `left_out` take seconds, and have such tests in their own crates.
fn assert_sound<P: Problem>(problem: P, left_out: &[&str]) {
    let all = Scheduler::all_built_in().into_iter();
    let report = Experiment::new(Family::of("extreme", [problem.clone()]))
        .with_schedulers(all.filter(|scheduler| !left_out.contains(&scheduler.name())))
        .with_repeats(1)
        .run()
        .unwrap();
    for record in report.records() {
        let is_sound = match record.failure() {
            Some(failure) if misses_the_deadline_of_heft(record.scheduler(), failure.message()) => {
                true
            }
            Some(failure) => REFUSALS.iter().any(|(name, cause)| {
                record.scheduler().starts_with(name) && failure.message().contains(cause)
            }),
            None => {
                record.objective().is_some_and(f64::is_finite)
                    && record.gap().is_some_and(|gap| gap >= -1e-9)
            }
        };
        assert!(is_sound, "{record:?} on {}", problem.to_rust());
    }
    assert!(
        !report.to_string().contains("NaN")
            && report.quality_chart().to_svg().is_ok()
            && report.profile_chart().to_svg().is_ok()
    );
}

/// Whether the planners take it as a load or a deadline.
pub fn is_accepted(number: f64) -> bool {
    (1e-60..=1e60).contains(&number)
}

/// The ratio of the largest to the smallest that is not 0.
fn spread(numbers: &[f64]) -> f64 {
    let positive = || numbers.iter().copied().filter(|&number| number > 0.0);
    positive().fold(0.0, f64::max) / positive().fold(f64::INFINITY, f64::min)
}

fn machines(numbers: &[f64]) -> Vec<star::Worker> {
    let worker = |n: &[f64]| {
        star::Worker::builder()
            .startup(n[0])
            .transfer_rate(n[1] * numbers[15].min(1.0).floor())
            .compute_rate(n[2])
            .build()
    };
    let mut all: Vec<_> = numbers[..9].chunks(3).flat_map(worker).collect();
    all.extend(all.first().cloned());
    all
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn fleets(n in numbers(), kind in 0..3_usize) {
        let rented = |(machine, index): (star::Worker, usize)| {
            let timed = fleet::Worker::new(machine).with_available_at(n[10 + index % 2])?.with_compute_startup(n[12 - index % 3])?;
            timed.with_price(n[index])?.with_billing_step(n[13 - index])
        };
        let source = [fleet::Source::Unlimited, fleet::Source::OneAtATime, fleet::Source::Shared { transfer_rate: n[13] }][kind];
        let all = fleet::Fleet::new(machines(&n).into_iter().zip(0..3).flat_map(rented));
        if let Ok(all) = all.and_then(|all| all.with_source(source)?.with_result_ratio(n[14])) && is_accepted(n[9]) {
            let (load, budget) = (n[9], Budget::default().with_work_limit(30_000_000));
            let soonest = fleet::min_makespan(&all, load, &budget)?;
            let time = fleet::check(&all, load, soonest.plan())?.makespan();
            prop_assert!((time / soonest.objective() - 1.0).abs() < 1e-8 && soonest.plan().ranges(u64::MAX)?.makespan().is_finite());
            prop_assert!(!plot::Gantt::new(&soonest.plan().timeline()).to_svg()?.contains("NaN"));
            if is_accepted(2.0 * time) {
                let most = fleet::max_load(&all, 2.0 * time, &budget)?;
                prop_assert!(fleet::check(&all, most.objective(), most.plan())?.makespan() <= 2.000_001 * time);
                let cheapest = fleet::min_cost(&all, load, 2.0 * time, &budget)?;
                prop_assert!(fleet::check(&all, load, cheapest.plan())?.makespan() <= 2.000_001 * time);
            }
            prop_assert!(fleet::cost_frontier(&all, load, &budget)?.points().iter().all(|point| point.1.is_finite()));
            let weights: Vec<_> = n[4..10].iter().copied().filter(|&weight| is_accepted(10.0 * weight) && is_accepted(weight)).collect();
            for plan in [fleet::assign_items, fleet::split_items].into_iter().filter(|_| !weights.is_empty()) {
                fleet::check(&all, weights.iter().sum(), plan(&all, &weights, &budget)?.plan())?;
            }
        }
    }

    #[test]
    fn fleets_with_batches(n in numbers()) {
        let limited = |(machine, index): (star::Worker, usize)| {
            let batched = fleet::Worker::new(machine).with_largest_batch(n[10 + index])?.with_batch_overhead(n[13])?;
            batched.with_largest_load(if index == 0 { f64::INFINITY } else { n[14] })
        };
        let Ok(all) = fleet::Fleet::new(machines(&n).into_iter().zip(0..3).flat_map(limited)) else { return Ok(()) };
        match fleet::min_makespan(&all, n[9], &Budget::default().with_work_limit(3_000_000)) {
            Ok(best) => {
                let time = fleet::check(&all, n[9], best.plan())?.makespan();
                prop_assert!((time - best.objective()).abs() <= 1e-8 * time && best.bound() <= best.objective(), "{best}");
            }
            Err(error) => prop_assert!(!is_accepted(n[9]) || all.workers().iter().all(|worker| worker.largest_load().is_some()), "{error}"),
        }
    }

    #[test]
    fn one_round(n in numbers()) {
        let workers = machines(&n);
        lab::OneRound::new(workers.clone(), n[9]).into_iter().for_each(|problem| assert_sound(problem, &[]));
        lab::OneRoundByDeadline::new(workers.clone(), n[9]).into_iter().for_each(|problem| assert_sound(problem, &[]));
        if !workers.is_empty() && is_accepted(n[9]) {
            let curve = star::load_curve(&workers, n[9], &Budget::default())?;
            prop_assert!(curve.points().iter().all(|point| point.1.is_finite()));
            let best = star::min_makespan(&workers, n[9], &Budget::default())?;
            let records: u64 = best.plan().ranges(u64::MAX)?.iter().map(|(_, range)| range.end - range.start).sum();
            prop_assert_eq!(records, u64::MAX);
            prop_assert!(star::sensitivity(&workers, best.plan(), &star::Noise::new(1.0).with_trials(5))?.mean().is_finite());
            prop_assert!(!plot::Gantt::new(&best.plan().timeline()).to_svg()?.contains("NaN"));
        }
    }

    #[test]
    fn calibration(n in numbers()) {
        let samples = |part: &[f64]| Vec::from_iter(part.chunks(2).map(|pair| (pair[0], pair[1])));
        if let Ok(fit) = star::Timings::default().with_transfers(samples(&n[..8])).with_computations(samples(&n[8..])).calibrate() {
            prop_assert!(fit.transfer().into_iter().chain([fit.computation()]).all(|line| line.worst_error().is_finite()));
        }
    }

    #[test]
    fn many_rounds(n in numbers(), chunks in 0.1..7.0) {
        let workers: Vec<_> = machines(&n).into_iter().zip(&n[10..]).flat_map(|(machine, &room)| memory::Worker::new(machine, room)).collect();
        // Within a tenth of each other, or the heuristics would send too many messages for a test.
        let most = workers.iter().filter_map(memory::Worker::memory).fold(0.0, f64::max);
        let workers: Vec<_> = workers.into_iter().filter(|worker| worker.memory() > Some(most / 10.0)).collect();
        if let Ok(best) = memory::min_makespan(&workers, chunks * most, &Budget::default()) {
            let few = memory::fewest_messages(&workers, chunks * most, 0.05, &Budget::default())?;
            prop_assert!(memory::check(&workers, chunks * most, few.plan())? <= 1.050_001 * best.objective());
        }
        lab::ManyRounds::new(workers, chunks * most).into_iter().for_each(|problem| assert_sound(problem, &["GA", "branch and bound in 5"]));
    }

    #[test]
    fn mapreduce_chains(n in numbers(), counts in [1..4_usize, 1..4, 1..4]) {
        let mappers = mapreduce::Mappers::unequal([n[0], n[1], n[0]]).with_startup(n[2]).with_output_ratio(n[3]);
        let layer = |count, n: &[f64]| mapreduce::Reducers::new(count, n[0]).with_startup(n[1]).with_output_ratio(n[2]);
        let (layers, network) = ([layer(counts[0], &n[4..]), layer(counts[1], &n[7..])], mapreduce::Network::new(n[10]).with_channels(counts[2]));
        if let Ok(job) = mapreduce::Job::new(n[11], mappers, layers.into_iter().take(1 + usize::from(n[12] < n[13])), network) {
            match mapreduce::undominated_sizes(&job, n[14], &Budget::default()) {
                Ok(all) => prop_assert!(!all.sizes().is_empty() && all.sizes().iter().all(|size| size.makespan() <= n[14] * (1.0 + 1e-9))),
                Err(mapreduce::Error::Infeasible { makespan, .. }) => prop_assert!(makespan > n[14]),
                Err(error) => prop_assert!(!is_accepted(n[14]) && error.to_string().contains("`deadline`"), "{error}"),
            }
            assert_sound(lab::MapReduce::new(job), &[]);
        }
    }

    #[test]
    fn keys(n in numbers()) {
        use mapreduce::keys::{Histogram, by_hash, by_range, check};
        let keys = Histogram::new(n[3..].iter().enumerate().map(|(key, &weight)| ([key as u8], weight)));
        for best in keys.iter().flat_map(|keys| [by_range(keys, &n[..3]), by_hash(keys, &n[..3], 4, &Budget::default())]) {
            match best {
                Ok(best) => {
                    let checked = check(keys.as_ref().unwrap(), &n[..3], best.plan())?;
                    prop_assert!((checked - best.objective()).abs() <= 1e-9 * checked && best.bound() <= checked * (1.0 + 1e-9), "{best}");
                }
                Err(error) => prop_assert!(!n[..3].iter().copied().all(is_accepted), "{error}"),
            }
        }
    }

    #[test]
    fn dispatched_runs(n in numbers(), has_hints: bool) {
        if let Ok(all) = fleet::Fleet::new(machines(&n)) {
            let scenario = dispatch::Scenario::new(all.clone(), 200);
            let job = if has_hints { scenario.job().with_hints(&all) } else { scenario.job() };
            match scenario.run(job.with_repeats()) {
                Ok(report) => {
                    prop_assert!(report.records_done() == 200 && report.seconds() >= scenario.floor() * (1.0 - 1e-9), "{report}");
                    prop_assert!(!(plot::Gantt::new(&report.timeline()).to_svg()? + &report.to_string()).contains("NaN"));
                }
                Err(error) => prop_assert!(matches!(error, dispatch::Error::Input(_)) && n.iter().any(|&number| number > 1e50), "{error}"),
            }
        }
    }

    #[test]
    fn energy(n in numbers()) {
        let problem = || -> Result<_, Error> {
            let processor = dvfs::Processor::from_hertz_and_watts([(n[0], n[1]), (n[2], n[3])])?.with_switch_seconds(n[4])?;
            let edges = [1, 2, 2].into_iter().zip(&n[5..]).map(|(child, &delay)| dvfs::Edge::new(0, child).with_delay_seconds(delay));
            let graph = dvfs::TaskGraph::new(n[8..12].iter().copied().map(dvfs::Task::new), edges)?;
            let mapping = dvfs::Scheduler::Heft.map(&graph, &[processor.clone(), processor])?;
            let deadline = mapping.makespan() * (1.0 + n[12]);
            Ok((lab::Energy::new(&graph, mapping.processors(), deadline)?, lab::Scaling::new(mapping, deadline)?))
        };
        if let Ok((free, mapped)) = problem() {
            assert_sound(free, &[]);
            assert_sound(mapped, &[]);
        }
    }

    #[test]
    fn real_hardware(n in numbers(), [shares_clock, holds, sleeps, has_profiles]: [bool; 4]) {
        let problem = || -> Result<_, Error> {
            let mut core = dvfs::Processor::from_hertz_and_watts([(n[0], n[1]), (n[2], n[3])])?.with_work_per_cycle(n[4])?;
            if sleeps {
                core = core.with_idle_watts(n[1])?.with_sleep_state(dvfs::SleepState::of_watts(n[5]).with_wake_seconds(n[6]))?;
            }
            core = if shares_clock { core.with_clock_domain("a")?.with_switch_seconds(n[6])? } else { core };
            core = if holds { core.with_one_frequency_per_task() } else { core };
            let last = match has_profiles && !shares_clock {
                true => dvfs::Task::of_profile(&dvfs::Profile::from_hertz_seconds_and_joules([(1.0, n[7], n[8]), (2.0, n[9], n[10])])?),
                false => dvfs::Task::new(n[7]).with_fixed_share(n[8].min(1.0)),
            };
            let tasks = n[9..12].iter().copied().map(dvfs::Task::new).chain([last]);
            let graph = dvfs::TaskGraph::new(tasks, [dvfs::Edge::new(0, 3).with_delay_seconds(n[13])])?.with_platform_watts(n[14])?;
            let mapping = dvfs::Scheduler::Heft.map(&graph, &[core.clone(), core])?;
            let deadline = mapping.makespan() * (1.0 + n[12]);
            Ok((dvfs::Plan::at_full_speed(&mapping, deadline)?, mapping, deadline))
        };
        if let Ok((full, mapping, deadline)) = problem() {
            let (graph, cores, budget) = (mapping.graph(), mapping.processors(), Budget::default().with_work_limit(300_000));
            dvfs::check(graph, cores, deadline, full)?;
            for best in [dvfs::min_energy(&mapping, deadline, &budget)?, dvfs::map_and_scale(graph, cores, deadline, &budget)?] {
                prop_assert!(dvfs::check(graph, cores, deadline, best.plan())?.joules().is_finite() && best.bound() <= best.objective());
                prop_assert!(dvfs::energy_bound(graph, cores, deadline)? <= best.objective() * (1.0 + 1e-9), "{best}");
            }
            prop_assert!(dvfs::energy_curve(&mapping, &budget)?.points().iter().all(|point| point.1.is_finite()));
        }
    }

    #[test]
    fn task_graphs(n in numbers(), has_links: bool) {
        let problem = || -> Result<_, Error> {
            let timed = |index: usize| dvfs::Task::of_seconds_on([("XScale", n[index]), ("gpu", n[index + 1])]);
            let tasks = [timed(0), timed(2), timed(4), dvfs::Task::new(n[6]), dvfs::Task::of_seconds_on([("gpu", n[7])])];
            let edges = [(0, 1), (0, 2), (2, 3), (2, 3)].into_iter().zip(8..).map(|((parent, child), index)| {
                dvfs::Edge::new(parent, child).with_delay_seconds(n[index]).with_bytes(n[index + 1])
            });
            let graph = dvfs::TaskGraph::new(tasks, edges)?;
            let graph = if has_links { graph.with_links([[n[13], n[14], n[15]]; 3])? } else { graph.with_bytes_per_second(f64::INFINITY)? };
            let gpu = dvfs::Processor::from_hertz_and_watts([(1e9, 1.0)])?.with_kind("gpu");
            let processors = [dvfs::Processor::xscale(), dvfs::Processor::xscale(), gpu];
            let deadline = 1.5 * dvfs::Scheduler::Heft.map(&graph, &processors)?.makespan();
            Ok((lab::Makespan::new(&graph, &processors)?, lab::Energy::new(&graph, &processors, deadline)?))
        };
        if let Ok((soonest, thriftiest)) = problem() {
            assert_sound(soonest, &[]);
            assert_sound(thriftiest, &[]);
        }
    }

    #[test]
    fn task_graphs_on_shared_links(n in numbers()) {
        use dvfs::{File, Network, Node, Processor, Route, Task, TaskGraph};
        let problem = || -> Result<_, Error> {
            let task = |index: usize| Task::of_seconds(n[index]);
            let tasks = [task(0).pinned_to([0]), task(1).with_earliest_start(n[4]), task(2), task(3).pinned_to([2])];
            let files = [File::new(0, [1, 2, 3]).with_bytes(n[5]), File::new(1, [3]).with_bytes(n[6])];
            let nodes = (0..3).map(|node| Node::of_processors([node]).with_bytes_per_second_in(n[7]));
            let route = |from: usize, _| Route::through(0..from % 2).with_bytes_per_second(n[8]).with_latency_seconds(n[9]);
            let graph = TaskGraph::new(tasks, [])?.with_files(files)?.with_network(Network::of_routes(nodes, [n[10]], route)?);
            let processors = [Processor::of_speed(1.0)?, Processor::of_speed(n[11])?, Processor::of_speed(2.0)?.with_free_from(n[12])?];
            Ok(dvfs::Mapping::from_assignment(&graph, &processors, &[0, 1, 2, 2])?)
        };
        let Ok(start) = problem() else { return Ok(()) };
        let (graph, processors, budget) = (start.graph(), start.processors(), Budget::default().with_work_limit(300_000));
        let (floor, improved) = (dvfs::makespan_bound(graph, processors)?, dvfs::min_makespan_from(&start, &budget)?);
        prop_assert!(improved.objective() <= start.makespan() * (1.0 + 1e-9), "{improved}");
        for best in [improved, dvfs::min_makespan(graph, processors, &budget)?] {
            let checked = dvfs::check_makespan(graph, processors, best.plan().schedule(), 0.0)?;
            prop_assert!((checked - best.objective()).abs() <= 1e-9 * checked && floor.max(best.bound()) <= checked * (1.0 + 1e-9), "{best}");
            prop_assert!(!plot::Gantt::new(&best.plan().timeline_with_transfers()).to_svg()?.contains("NaN"));
        }
    }

    #[test]
    fn runs_that_did_not_complete(n in numbers()) {
        use perfmodel::TrialResult::{Completed, Failed, Stopped};
        let on = |index: usize| perfmodel::Configuration::new().with("machines", n[index]);
        let results = [Completed(n[8]), Completed(n[9]), Completed(n[10]), Stopped(n[11]), Stopped(n[12]), Failed];
        let runs = perfmodel::Runs::from_results("seconds", (0..6).map(on).zip(results));
        if let Ok(prediction) = runs.and_then(|runs| perfmodel::fit(&runs)?.predict(&on(6))) {
            prop_assert!(prediction.interval(0.9)?.contains(&prediction.value()), "{prediction}");
        }
    }

    #[test]
    fn few_runs_and_searches(n in numbers()) {
        use perfmodel::TrialResult::{Completed, Stopped};
        let on = |index: usize| perfmodel::Configuration::new().with("machines", n[index]).with("cores", n[index + 1]).with("rows", n[index + 2]);
        let listed = || (0..4).map(|index| (on(index), n[index + 8]));
        if let Ok(prediction) = perfmodel::Runs::new("seconds", listed()).and_then(|runs| perfmodel::fit(&runs)?.predict(&on(5))) {
            prop_assert!(prediction.interval(0.9)?.contains(&prediction.value()), "{prediction}");
        }
        let Ok(mut search) = perfmodel::Search::new(listed()) else { return Ok(()) };
        for result in [Stopped(n[12]), Completed(n[13]), Stopped(n[14]), Completed(n[15])] {
            let trial = search.ask().unwrap();
            prop_assert!(trial.expected_saving().is_none_or(|saving| (-1e-9..=1.0).contains(&saving)), "{trial}");
            prop_assert!(trial.stop_after().is_none_or(|seconds| seconds > 0.0 && seconds.is_finite()), "{trial}");
            let _ = search.tell(trial.index(), result);
        }
    }

    #[test]
    fn programs_and_charts(n in numbers()) {
        let mut program = lp::Program::maximize();
        let (x, y) = (program.variable(n[0], 0.0..=n[1]), program.variable(n[2], 0.0..));
        program.at_most([(x, n[3]), (y, n[4])], n[5]);
        program.at_least([(x, n[6]), (y, -n[7])], n[8]);
        // With all numbers at least 0, x goes as far as the rows allow if y stays at 0.
        let is_feasible = n[8] == 0.0 || (n[6] > 0.0 && n[1].min(if n[3] == 0.0 { f64::MAX } else { n[5] / n[3] }) >= n[8] / n[6]);
        match program.solve() {
            Ok(optimum) => prop_assert!(is_feasible && optimum.objective().is_finite(), "{optimum:?}"),
            Err(lp::Error::Input(_)) => prop_assert!(n.contains(&f64::INFINITY)),
            Err(lp::Error::Infeasible) => prop_assert!(!is_feasible),
            Err(lp::Error::Unbounded) => prop_assert!(is_feasible && n[2] > 0.0 && n[4] == 0.0 && n[7] == 0.0),
            Err(error) => prop_assert!(matches!(error, lp::Error::Numerical { .. }) && spread(&n[..9]) > 1e16, "{error}"),
        }
        let chart = plot::LineChart::new().with_series(plot::Series::labelled_points("a", n.chunks(2).map(|pair| ("b", pair[0], pair[1]))));
        let zoomed = (chart.clone().with_series(plot::Series::line("c", n.chunks(2).map(|pair| (pair[0], pair[1])))))
            .with_x_range(-1.0..n[0])
            .with_y_range(-1.0..n[5]);
        for (chart, is_logarithmic) in [(chart.clone(), false), (zoomed, false), (chart.with_log_x().with_log_y(), true)] {
            match chart.to_svg() {
                Ok(svg) => prop_assert!(!svg.contains("NaN") && !svg.contains("inf")),
                Err(error) => prop_assert!(n.iter().any(|&number| number > 1e300) || (is_logarithmic && n.contains(&0.0)), "{error}"),
            }
        }
    }
}
