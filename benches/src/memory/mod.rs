//! The `lp.*` and `memory.*` rows.

pub mod printed_program;

use std::time::Duration;

use loadplan::Budget;
use loadplan::memory::generate::{short_thesis_job, uniform_workers};
use loadplan::memory::published::{self, Genetic, Heuristic};
use loadplan::memory::{self, Pattern, Worker};
use loadplan::star::generate::UniformWorkers;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::budget::rented_workers;
use crate::timing::{mean, median, median_seconds, seconds};
use crate::{Measure, Outcome, Target, ensure, ensure_close, highs};

pub(crate) const MEASURES: &[Measure] = &[
    ("lp.highs_speedup", Target::AtLeast(2.0), highs_speedup),
    ("memory.mean_gap", Target::AtMost(0.04), mean_gap),
    ("memory.gain", Target::AtLeast(0.05), gain),
    ("memory.planner_speedup", Target::AtLeast(10.0), planner_speedup),
    ("memory.genetic_speedup", Target::AtLeast(3.0), genetic_speedup),
    ("memory.exact_speedup", Target::AtLeast(200.0), exact_speedup),
    ("memory.wide_gap", Target::AtMost(0.04), wide_gap),
    ("memory.messages", Target::AtMost(4_000.0), messages),
];

fn eight_workers(seed: u64) -> Outcome<Vec<Worker>> {
    Ok(uniform_workers(&UniformWorkers::slow_links(), 1.0, 8, seed)?)
}

/// Eight workers, random receivers with overlaps of 0 or 1, and 70% of the load that these hold.
pub fn random_pattern(messages: usize, seed: u64) -> Outcome<(Vec<Worker>, f64, Pattern)> {
    let workers = eight_workers(seed)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed + 1_000);
    let mut draw =
        |below: usize| (0..messages).map(|_| rng.random_range(0..below)).collect::<Vec<_>>();
    let pattern = Pattern::new(draw(8), draw(2))?;
    let load = 0.7 * pattern.capacity(&workers)?;
    Ok((workers, load, pattern))
}

/// The first jobs of section 3.4, from seed 1, that fit in 200 messages.
pub fn thesis_jobs(count: usize) -> Vec<(Vec<Worker>, f64)> {
    let mut jobs: Vec<_> =
        (1..=2 * count as u64).flat_map(|seed| short_thesis_job(None, seed)).collect();
    jobs.dedup();
    jobs.truncate(count);
    jobs
}

/// The default planner's checked makespan, and its bound.
fn plan(workers: &[Worker], load: f64) -> Outcome<(f64, f64)> {
    let best = memory::min_makespan(workers, load, &Budget::default())?;
    Ok((memory::check(workers, load, best.plan())?, best.bound()))
}

fn highs_speedup() -> Outcome<f64> {
    let mut least = f64::INFINITY;
    for messages in [20, 1_000] {
        let mut ratios = Vec::new();
        for seed in 1..=5 {
            let (workers, load, pattern) = random_pattern(messages, seed)?;
            let (program, unit) = printed_program::build(&workers, load, &pattern);
            let peer = highs::solve(&program.to_lp()?, 60.0)?;
            let (ours, time) = median_seconds(|| memory::size_chunks(&workers, load, &pattern));
            let ours = ours?;
            memory::check(&workers, load, ours.plan())?;
            ensure_close(ours.makespan(), peer.objective * unit)?;
            eprintln!(
                "  {messages} messages: HiGHS {:.3} ms, ours {:.3} ms",
                peer.seconds * 1e3,
                time * 1e3
            );
            ratios.push(peer.seconds / time);
        }
        least = least.min(median(ratios));
    }
    Ok(least)
}

fn mean_gap() -> Outcome<f64> {
    let (mut gaps, mut printed) = (Vec::new(), Vec::new());
    for (workers, load) in thesis_jobs(200) {
        let (makespan, bound) = plan(&workers, load)?;
        gaps.push(makespan / bound - 1.0);
        printed.push(published::lower_bound(&workers, load)? / makespan);
    }
    let worst = gaps.iter().copied().fold(0.0, f64::max);
    let optimal = gaps.iter().filter(|&&gap| gap < 1e-9).count();
    eprintln!(
        "  worst {worst:.4}, {optimal} optimal; (3.23) averages {:.2} of the makespan",
        mean(&printed)
    );
    Ok(mean(&gaps))
}

/// The least checked makespan of the thesis's five strongest heuristics.
pub(crate) fn best_heuristic(workers: &[Worker], load: f64) -> Outcome<f64> {
    use Heuristic::{ApSbcr, Br, BrLp};
    let mut least = f64::INFINITY;
    for heuristic in [Br(1), Br(2), BrLp(1), BrLp(2), ApSbcr] {
        least = least.min(memory::check(workers, load, heuristic.plan(workers, load, 0)?)?);
    }
    Ok(least)
}

fn gain() -> Outcome<f64> {
    let (mut gains, mut ceilings) = (Vec::new(), Vec::new());
    for (workers, load) in thesis_jobs(200) {
        let rival = best_heuristic(&workers, load)?;
        let (makespan, bound) = plan(&workers, load)?;
        gains.push(1.0 - makespan / rival);
        ceilings.push(1.0 - bound / rival);
    }
    eprintln!("  by the bounds, no planner gains over {:.4} on these jobs", mean(&ceilings));
    Ok(mean(&gains))
}

fn planner_speedup() -> Outcome<f64> {
    let (mut ours, mut theirs, mut fast, mut slow) = (Vec::new(), Vec::new(), 0.0, 0.0);
    for (workers, load) in thesis_jobs(50) {
        let (best, time) = seconds(|| memory::min_makespan(&workers, load, &Budget::default()));
        ours.push(memory::check(&workers, load, best?.plan())?);
        fast += time;
        let (evolved, time) =
            seconds(|| Genetic::default().run(&workers, load, &Budget::default()));
        theirs.push(memory::check(&workers, load, evolved?.plan())?);
        slow += time;
    }
    let (ours, theirs) = (mean(&ours), mean(&theirs));
    eprintln!(
        "  planner: mean makespan {ours:.2}, {fast:.2} s in all; genetic: {theirs:.2}, {slow:.2} s"
    );
    Ok(if ours <= theirs { slow / fast } else { 0.0 })
}

fn genetic_speedup() -> Outcome<f64> {
    let (mut fast, mut slow, mut reduced) = (0.0, 0.0, 0.0);
    for ((workers, load), seed) in thesis_jobs(10).into_iter().zip(1..) {
        let (genetic, budget) = (Genetic::default().with_seed(seed), Budget::default());
        let (shipped, time) = seconds(|| genetic.run(&workers, load, &budget));
        let shipped = memory::check(&workers, load, shipped?.plan())?;
        fast += time;
        let time_with = |makespan_of: &dyn Fn(&Pattern) -> Option<f64>| -> Outcome<f64> {
            let (plain, time) = seconds(|| genetic.run_with(&workers, load, &budget, makespan_of));
            ensure_close(plain?.plan().makespan(), shipped).map(|()| time)
        };
        slow += time_with(&|pattern| {
            let (program, unit) = printed_program::build(&workers, load, pattern);
            Some(program.solve().ok()?.objective() * unit)
        })?;
        reduced += time_with(&|pattern| {
            Some(memory::size_chunks(&workers, load, pattern).ok()?.makespan())
        })?;
    }
    eprintln!(
        "  printed program {slow:.2} s, `size_chunks` {reduced:.2} s, as shipped {fast:.2} s"
    );
    Ok(slow / fast)
}

fn exact_speedup() -> Outcome<f64> {
    let patient = Budget::default().without_work_limit().with_time_limit(Duration::from_secs(30));
    let mut ratios = Vec::new();
    for seed in 1..=5 {
        let workers = eight_workers(seed)?;
        // It takes four messages at the least, and the optimum usually uses all seven.
        let load = 3.5 * workers.iter().filter_map(Worker::memory).fold(0.0, f64::max);
        let (theirs, slow) = seconds(|| published::branch_and_bound(&workers, load, 7, &patient));
        let (ours, fast) =
            median_seconds(|| memory::exact_min_makespan(&workers, load, 7, &patient));
        let (theirs, ours) = (theirs?, ours?);
        let (optimum, found) =
            (memory::check(&workers, load, ours.plan())?, theirs.plan().makespan());
        ensure(ours.is_optimal_under_cap(), || format!("no proof: {ours}"))?;
        ensure_close(
            optimum,
            if theirs.is_optimal_under_cap() { found } else { found.min(optimum) },
        )?;
        eprintln!("  thesis in {slow:.1} s: {theirs}\n  ours in {:.1} ms: {ours}", fast * 1e3);
        ratios.push(slow / fast);
    }
    Ok(median(ratios))
}

fn wide_gap() -> Outcome<f64> {
    let mut worst = 0.0_f64;
    for (name, links) in
        [("slow", UniformWorkers::slow_links()), ("fast", UniformWorkers::fast_links())]
    {
        for memories in [1.0, 10.0, 10_000.0] {
            let (mut gaps, mut times) = (Vec::new(), Vec::new());
            for seed in 1..=5 {
                let workers = uniform_workers(&links, 1.0, 100, seed)?;
                let load = memories * workers.iter().filter_map(Worker::memory).sum::<f64>();
                let (best, time) =
                    seconds(|| memory::min_makespan(&workers, load, &Budget::default()));
                let best = best?;
                gaps.push(memory::check(&workers, load, best.plan())? / best.bound() - 1.0);
                times.push(time);
            }
            let largest = gaps.iter().copied().fold(0.0, f64::max);
            eprintln!(
                "  {name} links, {memories} memories: {:.4}, at most {largest:.4}; {:.2} s",
                mean(&gaps),
                median(times)
            );
            worst = worst.max(mean(&gaps));
        }
    }
    Ok(worst)
}

fn messages() -> Outcome<f64> {
    const DEADLINE: f64 = 15_439.0;
    let (workers, load) = (rented_workers(25)?, 1.5e13);
    for slack in [0.003, 0.01, 0.03] {
        eprintln!(
            "  a slack of {slack}: {}",
            memory::fewest_messages(&workers, load, slack, &Budget::default())?
        );
    }
    let best = memory::min_makespan(&workers, load, &Budget::default())?;
    eprintln!("  by default: {best}");
    ensure(memory::check(&workers, load, best.plan())? <= DEADLINE, || {
        format!("{best} is too late")
    })?;
    Ok(best.plan().chunks().len() as f64)
}
