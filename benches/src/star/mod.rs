//! The `star.*` rows.

mod literal_fptas;

use std::fmt::Write;

use loadplan::Budget;
use loadplan::star::generate::UniformWorkers;
use loadplan::star::{self, Worker, published};

use crate::timing::{mean, median, median_seconds, seconds};
use crate::{Measure, Outcome, Target, ensure, highs};

pub(crate) const MEASURES: &[Measure] = &[
    ("star.fptas_speedup", Target::AtLeast(50.0), fptas_speedup),
    ("star.highs_speedup", Target::AtLeast(1_000.0), highs_speedup),
    ("star.mean_gap", Target::AtMost(0.005), mean_gap),
    ("star.growth", Target::AtMost(35.0), growth),
    ("star.wide_gap", Target::AtMost(0.02), wide_gap),
];

/// Workers with free transfers, and a deadline at which about half of them go unused.
pub fn half_used(count: usize, seed: u64) -> Outcome<(Vec<Worker>, f64)> {
    Ok((UniformWorkers::free_transfers().draw(count, seed)?, count as f64 / 7.0))
}

fn fptas_speedup() -> Outcome<f64> {
    const EPSILON: f64 = 0.01;
    let mut ratios = Vec::new();
    for seed in 1..=3 {
        let (workers, deadline) = half_used(300, seed)?;
        let (literal, slow) = seconds(|| literal_fptas::max_load(&workers, deadline, EPSILON));
        let (plan, fast) =
            median_seconds(|| published::fptas_max_load(&workers, deadline, EPSILON));
        let plan = plan?;
        let ours = star::check_by_deadline(&workers, deadline, &plan)?;
        let bound = star::max_load(&workers, deadline, &Budget::default())?.bound();
        let within = |load| (bound * (1.0 - EPSILON)..=bound * (1.0 + 1e-9)).contains(&load);
        ensure(within(literal) && within(ours), || {
            format!("{literal} and {ours} against {bound}")
        })?;
        eprintln!(
            "  seed {seed}: literal {literal:.1} in {slow:.2} s, ours {ours:.1} in {:.3} ms, {} used",
            fast * 1e3,
            plan.workers_used()
        );
        ratios.push(slow / fast);
    }
    Ok(median(ratios))
}

fn highs_speedup() -> Outcome<f64> {
    const DEADLINE: f64 = 25.0;
    let mut ratios = Vec::new();
    for seed in 1..=5 {
        let workers = UniformWorkers::free_transfers().draw(100, seed)?;
        let peer = highs::solve(&selection_program(&workers, DEADLINE)?, 10.0)?;
        let (best, time) =
            median_seconds(|| star::max_load(&workers, DEADLINE, &Budget::default()));
        let best = best?;
        let ours = star::check_by_deadline(&workers, DEADLINE, best.plan())?;
        // HiGHS stops at its default gap of 1e-4, and lets a row slip by 1e-6.
        let least = if peer.finished { ours * (1.0 - 2e-4) } else { 0.0 };
        let agree = best.is_optimal() && (least..=ours * (1.0 + 1e-5)).contains(&peer.objective);
        ensure(agree, || format!("HiGHS has {}, and we have {best}", peer.objective))?;
        eprintln!(
            "  seed {seed}: HiGHS {:.3} in {:.2} s ({}), ours {ours:.3} in {:.3} ms",
            peer.objective,
            peer.seconds,
            if peer.finished { "finished" } else { "stopped" },
            time * 1e3
        );
        ratios.push(peer.seconds / time);
    }
    Ok(median(ratios))
}

/// A load x and a binary u for each worker, in the order of S·A.
fn selection_program(workers: &[Worker], deadline: f64) -> Outcome<String> {
    let mut workers = workers.to_vec();
    let overhead = |w: &Worker| w.startup() * w.compute_rate();
    workers.sort_by(|a, b| overhead(a).total_cmp(&overhead(b)));
    let [mut objective, mut rows, mut binaries, mut startups] = [const { String::new() }; 4];
    for (i, worker) in workers.iter().enumerate() {
        let (rate, startup) = (worker.compute_rate(), worker.startup());
        write!(objective, " + x{i}")?;
        write!(binaries, " u{i}")?;
        write!(startups, " + {startup} u{i}")?;
        writeln!(rows, " {rate} x{i}{startups} <= {deadline}")?;
        writeln!(rows, " {rate} x{i} - {} u{i} <= 0", deadline - startup)?;
    }
    Ok(format!("Maximize\n{objective}\nSubject To\n{rows}Binary\n{binaries}\nEnd\n"))
}

fn mean_gap() -> Outcome<f64> {
    let mut all = Vec::new();
    for (name, family) in
        [("slow", UniformWorkers::slow_links()), ("fast", UniformWorkers::fast_links())]
    {
        for deadline in [1.0, 10.0, 100.0, 1_000.0, 10_000.0] {
            let (mut gaps, mut times) = (Vec::new(), Vec::new());
            for seed in 1..=20 {
                let workers = family.draw(100, seed)?;
                let (best, time) =
                    seconds(|| star::max_load(&workers, deadline, &Budget::default()));
                let best = best?;
                star::check_by_deadline(&workers, deadline, best.plan())?;
                gaps.push(best.gap());
                times.push(time);
            }
            eprintln!(
                "  {name} links, deadline {deadline}: mean {:.1e}, worst {:.1e}, {:.0} ms each",
                mean(&gaps),
                gaps.iter().copied().fold(0.0, f64::max),
                mean(&times) * 1e3
            );
            all.extend(gaps);
        }
    }
    Ok(mean(&all))
}

fn growth() -> Outcome<f64> {
    let budget = Budget::default().with_target_gap(0.01);
    let time_for = |count, seed| -> Outcome<f64> {
        let (workers, deadline) = half_used(count, seed)?;
        let (best, time) = median_seconds(|| star::max_load(&workers, deadline, &budget));
        let best = best?;
        star::check_by_deadline(&workers, deadline, best.plan())?;
        ensure(best.gap() <= 0.01, || format!("the gap was not reached: {best}"))?;
        eprintln!("  seed {seed}: {best} in {:.1} ms", time * 1e3);
        Ok(time)
    };
    let ratios = (1..=3).map(|seed| Ok(time_for(100_000, seed)? / time_for(10_000, seed)?));
    Ok(median(ratios.collect::<Outcome<_>>()?))
}

fn wide_gap() -> Outcome<f64> {
    let mut worst = 0.0_f64;
    for count in [100_000, 1_000_000] {
        let families = [
            (UniformWorkers::free_transfers(), count as f64 / 7.0),
            (UniformWorkers::slow_links(), 100.0),
            (UniformWorkers::fast_links(), 100.0),
        ];
        for (family, deadline) in families {
            let workers = family.draw(count, 1)?;
            let (best, time) = seconds(|| star::max_load(&workers, deadline, &Budget::default()));
            let best = best?;
            eprintln!("  {time:.1} s: {best}");
            worst = worst.max(
                best.bound() / star::check_by_deadline(&workers, deadline, best.plan())? - 1.0,
            );
        }
    }
    Ok(worst)
}
