//! The `dvfs.*` rows.

use loadplan::Budget;
use loadplan::dvfs::generate::{gauss_jordan_graph, lu_graph, random_graph};
use loadplan::dvfs::published::Method;
use loadplan::dvfs::{
    Edge, Mapping, Plan, Processor, Scheduler, TaskGraph, check, map_and_scale, min_energy,
};
use loadplan::lp::Program;

use crate::timing::{mean, median, median_seconds, seconds};
use crate::{Measure, Outcome, Target, ensure, ensure_close, highs};

pub(crate) const MEASURES: &[Measure] = &[
    ("dvfs.gain", Target::AtLeast(1.25), gain),
    ("dvfs.highs_speedup", Target::AtLeast(20.0), highs_speedup),
    ("dvfs.growth", Target::AtMost(40.0), growth),
    ("dvfs.wide_growth", Target::AtMost(20.0), || growth_on("random", random_graph, 256)),
    ("dvfs.heft_growth", Target::AtMost(16.0), heft_growth),
    ("dvfs.remap_gap", Target::AtMost(0.08), remap_gap),
];

type Shape = fn(usize, u64) -> Result<TaskGraph, loadplan::dvfs::Error>;

const LU: Shape = |tasks, seed| lu_graph((2 * tasks).isqrt(), seed);

/// Deadlines over the makespan.
const STRETCHES: [f64; 3] = [1.0, 1.2, 1.5];

pub(crate) fn checked(plan: &Plan) -> Outcome<f64> {
    let (graph, processors) = (plan.mapping().graph(), plan.mapping().processors());
    Ok(check(graph, processors, plan.deadline(), plan)?.joules())
}

/// The worst of the three shapes.
fn gain() -> Outcome<f64> {
    let gauss_jordan: Shape = |tasks, seed| gauss_jordan_graph((2 * tasks).isqrt(), seed);
    Ok(gain_on("LU", LU)?
        .min(gain_on("Gauss-Jordan", gauss_jordan)?)
        .min(gain_on("random", random_graph)?))
}

fn gain_on(name: &str, shape: Shape) -> Outcome<f64> {
    let (mut by_task, mut whole) = (Vec::new(), Vec::new());
    for (tasks, seed) in (100..=500).step_by(100).flat_map(|n| (1..=4).map(move |seed| (n, seed))) {
        let graph = shape(tasks, seed)?;
        for (kind, count) in [Processor::crusoe(), Processor::xscale()]
            .iter()
            .flat_map(|kind| [2, 4, 8, 16, 32].map(|n| (kind, n)))
        {
            for scheduler in [Scheduler::List, Scheduler::Lpt, Scheduler::Spt] {
                let mapping = scheduler.map(&graph, &vec![kind.clone(); count])?;
                let deadline = mapping.makespan();
                let full = checked(&Plan::at_full_speed(&mapping, deadline)?)?;
                by_task.push(1.0 - checked(&Method::Mvfs.plan(&mapping, deadline)?)? / full);
                whole.push(
                    1.0 - checked(min_energy(&mapping, deadline, &Budget::default())?.plan())?
                        / full,
                );
            }
        }
    }
    let (by_task, whole) = (mean(&by_task), mean(&whole));
    eprintln!("  {name}: MVFS saves {:.1}%, min_energy {:.1}%", 100.0 * by_task, 100.0 * whole);
    Ok(whole / by_task)
}

fn on_xscales(shape: Shape, tasks: usize, seed: u64, count: usize) -> Outcome<Mapping> {
    Ok(Scheduler::Heft.map(&shape(tasks, seed)?, &vec![Processor::xscale(); count])?)
}

/// The proven least joules, and the seconds taken to find them.
fn timed_optimum(mapping: &Mapping, stretch: f64) -> Outcome<(f64, f64)> {
    let deadline = stretch * mapping.makespan();
    let (best, time) = median_seconds(|| min_energy(mapping, deadline, &Budget::default()));
    let best = best?;
    ensure(best.is_optimal(), || format!("not optimal: {best}"))?;
    Ok((checked(best.plan())?, time))
}

fn highs_speedup() -> Outcome<f64> {
    let least_ratio = |name: &str, shape: Shape| -> Outcome<f64> {
        let mut least = f64::INFINITY;
        for (seed, stretch) in (1..).zip(STRETCHES) {
            let mapping = on_xscales(shape, 2_000, seed, 16)?;
            let peer = highs::solve(&whole_graph_program(&mapping, stretch).to_lp()?, 600.0)?;
            let (joules, time) = timed_optimum(&mapping, stretch)?;
            ensure_close(joules, peer.objective / 1e3)?;
            eprintln!(
                "  {name}, {stretch} makespans: HiGHS {:.3} s, ours {:.2} ms",
                peer.seconds,
                time * 1e3
            );
            least = least.min(peer.seconds / time);
        }
        Ok(least)
    };
    Ok(least_ratio("random", random_graph)?.min(least_ratio("LU", LU)?))
}

/// A start for each task and a time at each operating point, in milliseconds. No idle power.
fn whole_graph_program(mapping: &Mapping, stretch: f64) -> Program {
    let (graph, hosts) = (mapping.graph(), mapping.assignment());
    let mut program = Program::minimize();
    let mut ends = Vec::new();
    for (task, &host) in graph.tasks().iter().zip(hosts) {
        let points = mapping.processors()[host].points().iter();
        let times: Vec<_> =
            points.map(|p| (program.variable(p.watts(), 0.0..), p.hertz() / 1e9)).collect();
        program.equal(times.iter().copied(), task.cycles() / 1e6);
        let start = program.variable(0.0, 0.0..);
        ends.push((
            start,
            times.iter().map(|time| (time.0, 1.0)).chain([(start, 1.0)]).collect::<Vec<_>>(),
        ));
    }
    let remote = graph.edges().filter(|edge| hosts[edge.parent()] != hosts[edge.child()]);
    let turns = mapping.orders().iter().flat_map(|order| order.windows(2));
    for edge in remote.chain(turns.map(|pair| Edge::new(pair[0], pair[1]))) {
        let terms = ends[edge.parent()].1.iter().copied().chain([(ends[edge.child()].0, -1.0)]);
        program.at_most(terms, -1e3 * edge.delay_seconds());
    }
    for &last in mapping.orders().iter().filter_map(|order| order.last()) {
        program.at_most(ends[last].1.iter().copied(), 1e3 * stretch * mapping.makespan());
    }
    program
}

fn growth() -> Outcome<f64> {
    Ok(growth_on("random", random_graph, 16)?.max(growth_on("LU", LU, 16)?))
}

fn growth_on(name: &str, shape: Shape, processors: usize) -> Outcome<f64> {
    let mut totals = [0.0; 2];
    for (seed, stretch) in (1..).zip(STRETCHES) {
        for (total, tasks) in totals.iter_mut().zip([2_000, 20_000]) {
            let time = timed_optimum(&on_xscales(shape, tasks, seed, processors)?, stretch)?.1;
            eprintln!("  {name}, {tasks} tasks, {stretch} makespans: {:.2} ms", time * 1e3);
            *total += time;
        }
    }
    Ok(totals[1] / totals[0])
}

fn heft_growth() -> Outcome<f64> {
    let processors = vec![Processor::xscale(); 32];
    let time = |tasks, seed| -> Outcome<f64> {
        let graph = random_graph(tasks, seed)?;
        let (mapping, time) = median_seconds(|| Scheduler::Heft.map(&graph, &processors));
        let mapping = mapping?;
        checked(&Plan::at_full_speed(&mapping, mapping.makespan())?)?;
        eprintln!("  {tasks} tasks: {:.1} ms", time * 1e3);
        Ok(time)
    };
    let ratios = (1..=9).map(|seed| Ok(time(100_000, seed)? / time(10_000, seed)?));
    Ok(median(ratios.collect::<Outcome<_>>()?))
}

fn remap_gap() -> Outcome<f64> {
    let (processors, mut worst) = (vec![Processor::xscale(); 16], 0.0_f64);
    for graph in [random_graph(100, 1)?, lu_graph(63, 1)?, lu_graph(447, 1)?] {
        let heft = Scheduler::Heft.map(&graph, &processors)?;
        let deadline = 1.2 * heft.makespan();
        let (best, time) =
            seconds(|| map_and_scale(&graph, &processors, deadline, &Budget::default()));
        let (best, scaled) = (best?, min_energy(&heft, deadline, &Budget::default())?);
        eprintln!(
            "  {time:.1} s, {:.2}% below HEFT's: {best}",
            100.0 * (1.0 - best.objective() / scaled.objective())
        );
        worst = worst.max(checked(best.plan())? / best.bound() - 1.0);
    }
    Ok(worst)
}
