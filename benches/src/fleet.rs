//! The `fleet.*` rows.

use loadplan::Budget;
use loadplan::fleet::generate::{item_weights, mixed_workers};
use loadplan::fleet::{Fleet, Source, assign_items, check, max_load, min_cost, min_makespan};
use loadplan::lp::Program;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::timing::{mean, median, median_seconds, seconds};
use crate::{Measure, Outcome, Target, ensure, ensure_close, highs};

pub(crate) const MEASURES: &[Measure] = &[
    ("fleet.mean_gap", Target::AtMost(0.02), mean_gap),
    ("fleet.items_gap", Target::AtMost(0.001), items_gap),
    ("fleet.highs_speedup", Target::AtLeast(50.0), highs_speedup),
    ("fleet.growth", Target::AtMost(20.0), growth),
];

fn log_uniform(rng: &mut Xoshiro256PlusPlus, low: f64, high: f64) -> f64 {
    low * (high / low).powf(rng.random())
}

/// For 100 workers its rate is from 0.05 to 0.6, and it grows with the fleet.
pub fn shared_source(workers: usize, seed: u64) -> Source {
    let rate = log_uniform(&mut Xoshiro256PlusPlus::seed_from_u64(!seed), 0.05, 0.6);
    Source::Shared { transfer_rate: rate * 100.0 / workers as f64 }
}

/// The load by the time at which half of the workers could have started. One message at a time
/// serves far fewer, so there the time is doubled until half are used, up to 1,024 times.
pub fn load_for_half(fleet: &Fleet) -> Outcome<f64> {
    let messages = if fleet.result_ratio() > 0.0 { 2.0 } else { 1.0 };
    let starts = fleet.workers().iter().map(|worker| {
        worker.available_at() + worker.compute_startup() + messages * worker.machine().startup()
    });
    let mut deadline = median(starts.collect());
    let rough = Budget::default().with_work_limit(2_000_000 + 3_000 * fleet.workers().len() as u64);
    let mut most = max_load(fleet, deadline, &rough)?;
    for _ in 0..10 {
        if fleet.source() != Source::OneAtATime
            || 2 * most.plan().workers_used() >= fleet.workers().len()
        {
            break;
        }
        deadline *= 2.0;
        most = max_load(fleet, deadline, &rough)?;
    }
    Ok(most.objective())
}

fn mean_gap() -> Outcome<f64> {
    let mut worst = 0.0_f64;
    for (name, ratio) in ["unlimited", "shared", "one at a time"]
        .into_iter()
        .flat_map(|name| [(name, 0.0), (name, 0.5)])
    {
        let (mut gaps, mut used, mut times) = (Vec::new(), Vec::new(), Vec::new());
        for seed in 1..=20 {
            let source = match name {
                "unlimited" => Source::Unlimited,
                "shared" => shared_source(100, seed),
                _ => Source::OneAtATime,
            };
            let fleet = Fleet::new(mixed_workers(100, seed)?)?
                .with_source(source)?
                .with_result_ratio(ratio)?;
            let load = load_for_half(&fleet)?;
            let (best, time) = seconds(|| min_makespan(&fleet, load, &Budget::default()));
            let best = best?;
            ensure_close(best.objective(), check(&fleet, load, best.plan())?.makespan())?;
            gaps.push(best.gap());
            used.push(best.plan().workers_used() as f64);
            times.push(time);
        }
        let widest = gaps.iter().copied().fold(0.0, f64::max);
        eprintln!(
            "  {name}, results {ratio}: mean {:.4}, worst {widest:.4}, {:.0} used, {:.2} s each",
            mean(&gaps),
            mean(&used),
            mean(&times)
        );
        worst = worst.max(mean(&gaps));
    }
    Ok(worst)
}

fn items_gap() -> Outcome<f64> {
    let mut gaps = Vec::new();
    for seed in 1..=20 {
        let (fleet, weights) =
            (Fleet::new(mixed_workers(40, seed)?)?, item_weights(600, 100 + seed)?);
        let (best, time) = seconds(|| assign_items(&fleet, &weights, &Budget::default()));
        let best = best?;
        ensure_close(
            best.objective(),
            check(&fleet, weights.iter().sum(), best.plan())?.makespan(),
        )?;
        eprintln!("  seed {seed}: {best} in {time:.2} s");
        gaps.push(best.gap());
    }
    Ok(mean(&gaps))
}

/// Workers with billing steps from a sixth of the deadline to twice it; a load; and that deadline,
/// which is 1.1 to 3 times the least makespan.
pub fn rented(workers: usize, seed: u64) -> Outcome<(Fleet, f64, f64)> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(!seed);
    let unbilled = Fleet::new(mixed_workers(workers, seed)?)?;
    let load = 50.0 * workers as f64;
    let deadline = min_makespan(&unbilled, load, &Budget::default())?.objective()
        * log_uniform(&mut rng, 1.1, 3.0);
    let billed = unbilled.workers().iter().map(|worker| {
        worker.clone().with_billing_step(log_uniform(&mut rng, deadline / 6.0, 2.0 * deadline))
    });
    Ok((Fleet::new(billed.collect::<Result<Vec<_>, _>>()?)?, load, deadline))
}

/// A binary for each worker and number of billed steps.
fn knapsack_program(fleet: &Fleet, load: f64, deadline: f64) -> Program {
    let (mut program, mut loads) = (Program::minimize(), Vec::new());
    for worker in fleet.workers() {
        let (machine, step) = (worker.machine(), worker.billing_step());
        let fixed = worker.available_at() + machine.startup() + worker.compute_startup();
        let (price, mut choices) = (worker.price().expect("drawn workers have prices"), Vec::new());
        for end in (1..=(deadline / step).ceil() as u32).map(|steps| step * f64::from(steps)) {
            if end.min(deadline) > fixed {
                let choice = program.integer(price * end, 0.0..=1.0);
                loads.push((
                    choice,
                    (end.min(deadline) - fixed)
                        / (machine.transfer_rate() + machine.compute_rate()),
                ));
                choices.push((choice, 1.0));
            }
        }
        if choices.len() > 1 {
            program.at_most(choices, 1.0);
        }
    }
    program.at_least(loads, load);
    program
}

fn highs_speedup() -> Outcome<f64> {
    let mut ratios = Vec::new();
    for seed in 1..=5 {
        let (fleet, load, deadline) = rented(200, seed)?;
        let (best, time) = median_seconds(|| min_cost(&fleet, load, deadline, &Budget::default()));
        let best = best?;
        ensure_close(best.objective(), check(&fleet, load, best.plan())?.cost())?;
        let peer = highs::solve(&knapsack_program(&fleet, load, deadline).to_lp()?, 10.0)?;
        // By default HiGHS stops within 0.01% of the optimum.
        let agrees =
            (-1e-7..=2e-4).contains(&(peer.objective / best.objective() - 1.0)) || !peer.finished;
        ensure(best.is_optimal() && agrees, || {
            format!("HiGHS has {}, and we have {best}", peer.objective)
        })?;
        eprintln!("  seed {seed}: HiGHS {:.1} ms, ours {:.3} ms", 1e3 * peer.seconds, 1e3 * time);
        ratios.push(peer.seconds / time);
    }
    Ok(median(ratios))
}

fn growth() -> Outcome<f64> {
    let time = |workers: usize, seed: u64| -> Outcome<f64> {
        let fleet =
            Fleet::new(mixed_workers(workers, seed)?)?.with_source(shared_source(workers, seed))?;
        let (load, budget) = (load_for_half(&fleet)?, Budget::default().with_target_gap(0.02));
        let (best, time) = median_seconds(|| min_makespan(&fleet, load, &budget));
        let best = best?;
        check(&fleet, load, best.plan())?;
        ensure(best.gap() <= 0.02, || best.to_string())?;
        eprintln!("  seed {seed}: {best} in {time:.3} s");
        Ok(time)
    };
    let ratios = (1..=3).map(|seed| Ok(time(100_000, seed)? / time(10_000, seed)?));
    Ok(median(ratios.collect::<Outcome<_>>()?))
}
