//! What every search promises about its budget.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use loadplan::star::generate::UniformWorkers;
use loadplan::*;

/// An objective to minimise, with its bound and the reason for stopping.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Outcome {
    cost: f64,
    floor: f64,
    reason: StopReason,
}

fn cost_of<Plan>(best: &Solution<Plan>) -> Outcome {
    Outcome { cost: best.objective(), floor: best.bound(), reason: best.stop_reason() }
}

fn gain_of<Plan>(best: &Solution<Plan>) -> Outcome {
    Outcome { cost: -best.objective(), floor: -best.bound(), reason: best.stop_reason() }
}

/// Runs `plan` on a ladder of limits, from a search that is stopped at once up to `most_work`.
#[track_caller]
fn assert_more_is_never_worse(most_work: u64, plan: impl Fn(&Budget) -> Outcome) {
    let ladder = std::iter::successors(Some(most_work), |&work| (work > 0).then_some(work / 7));
    let mut outcomes: Vec<_> =
        ladder.map(|work| plan(&Budget::default().with_work_limit(work))).collect();
    outcomes.reverse();
    let best = outcomes[outcomes.len() - 1];
    for pair in outcomes.windows(2) {
        let (less, more) = (pair[0], pair[1]);
        assert!(more.cost <= less.cost + 1e-12 * less.cost.abs(), "{outcomes:#?}");
        assert!(less.floor <= best.cost + 1e-9 * best.cost.abs(), "{outcomes:#?}");
        // Only a search that its limit stopped has anything left to try.
        assert!(less.reason == StopReason::WorkLimit || less == more, "{outcomes:#?}");
    }
    let unlimited = Budget::default().without_work_limit();
    for (budget, reason) in [
        (unlimited.clone().with_time_limit(Duration::ZERO), StopReason::TimeLimit),
        (unlimited.with_cancel_flag(Arc::new(AtomicBool::new(true))), StopReason::Cancelled),
    ] {
        let stopped = plan(&budget);
        assert!(stopped.reason == reason || stopped.cost == stopped.floor, "{stopped:?}");
        assert!(best.cost <= stopped.cost + 1e-12 * stopped.cost.abs(), "{stopped:?} {best:?}");
        assert!(stopped.floor <= best.cost + 1e-9 * best.cost.abs(), "{stopped:?} {best:?}");
    }
}

#[test]
fn one_round() {
    for (seed, count) in [(1, 6), (2, 14), (3, 60), (4, 150), (5, 2_000)] {
        let links = [UniformWorkers::slow_links(), UniformWorkers::fast_links()][seed as usize % 2];
        let workers = links.draw(count, seed).unwrap();
        let order = Vec::from_iter((0..count).rev());
        let (load, deadline) = (3.0 * count as f64, 0.2 * count as f64);
        let check =
            |plan: &dyn Fn(&Budget) -> Outcome| assert_more_is_never_worse(30_000_000, plan);
        check(&|budget| cost_of(&star::min_makespan(&workers, load, budget).unwrap()));
        check(&|budget| gain_of(&star::max_load(&workers, deadline, budget).unwrap()));
        check(&|budget| {
            cost_of(&star::in_order::min_makespan(&workers, &order, load, budget).unwrap())
        });
        check(&|budget| {
            gain_of(&star::in_order::max_load(&workers, &order, deadline, budget).unwrap())
        });
    }
}

#[test]
fn many_rounds() {
    for seed in 1..=4 {
        let (workers, load) = memory::generate::thesis_job(seed).unwrap();
        assert_more_is_never_worse(100_000_000, |budget| {
            cost_of(&memory::min_makespan(&workers, load, budget).unwrap())
        });
    }
}

#[test]
fn many_rounds_under_a_cap() {
    for seed in 1..=3 {
        let workers =
            memory::generate::uniform_workers(&UniformWorkers::slow_links(), 1.0, 4, seed).unwrap();
        for search in [memory::exact_min_makespan, memory::published::branch_and_bound] {
            assert_more_is_never_worse(30_000_000, |budget| {
                cost_of(search(&workers, 2.5, 8, budget).unwrap().under_cap())
            });
        }
        assert_more_is_never_worse(30_000_000, |budget| {
            let genetic = memory::published::Genetic::default();
            cost_of(genetic.run(&workers, 2.5, budget).unwrap().solution())
        });
    }
}

#[test]
fn fleets() {
    use fleet::{Fleet, Source, generate};
    let sources = [Source::Unlimited, Source::Shared { transfer_rate: 0.1 }, Source::OneAtATime];
    for (seed, source) in (1..).zip(sources) {
        let all = Fleet::new(generate::mixed_workers(20, seed).unwrap()).unwrap();
        let all =
            all.with_source(source).unwrap().with_result_ratio(0.5 * (seed % 2) as f64).unwrap();
        let weights = generate::item_weights(60, seed).unwrap();
        let check =
            |plan: &dyn Fn(&Budget) -> Outcome| assert_more_is_never_worse(40_000_000, plan);
        check(&|budget| cost_of(&fleet::min_makespan(&all, 300.0, budget).unwrap()));
        check(&|budget| gain_of(&fleet::max_load(&all, 60.0, budget).unwrap()));
        check(&|budget| cost_of(&fleet::min_cost(&all, 300.0, 150.0, budget).unwrap()));
        check(&|budget| cost_of(&fleet::assign_items(&all, &weights, budget).unwrap()));
        check(&|budget| cost_of(&fleet::split_items(&all, &weights, budget).unwrap()));
    }
}

#[test]
fn mapreduce() {
    for seed in 1..=12 {
        let job = mapreduce::generate::random_job([6, 25, 200][seed as usize % 3], seed).unwrap();
        assert_more_is_never_worse(100_000_000, |budget| {
            cost_of(&mapreduce::min_makespan(&job, budget).unwrap())
        });
        if seed % 6 < 2 {
            assert_more_is_never_worse(10_000_000, |budget| {
                cost_of(&mapreduce::whole_transfers::min_makespan(&job, budget).unwrap())
            });
        }
    }
}

#[test]
fn energy() {
    for (seed, tasks) in [(1, 8), (2, 40), (3, 400)] {
        let graph = dvfs::generate::random_graph(tasks, seed).unwrap();
        let little = dvfs::Processor::from_hertz_and_watts([(3e8, 0.05), (6e8, 0.15)]).unwrap();
        let processors = [dvfs::Processor::xscale(), dvfs::Processor::xscale(), little];
        let mapping = dvfs::Scheduler::Heft.map(&graph, &processors).unwrap();
        let deadline = 1.3 * mapping.makespan();
        assert_more_is_never_worse(30_000_000, |budget| {
            cost_of(&dvfs::min_energy(&mapping, deadline, budget).unwrap())
        });
        assert_more_is_never_worse(30_000_000, |budget| {
            cost_of(&dvfs::map_and_scale(&graph, &processors, deadline, budget).unwrap())
        });
        assert_more_is_never_worse(30_000_000, |budget| {
            cost_of(&dvfs::min_makespan(&graph, &processors, budget).unwrap())
        });
    }
}

#[test]
fn shared_links() -> Result<(), Error> {
    for (seed, tasks) in [(1, 8), (2, 40), (3, 400)] {
        let (graph, cores) = crate::large_jobs::on_shared_links(tasks, 3, seed)?;
        assert_more_is_never_worse(10_000_000, |budget| {
            cost_of(&dvfs::min_makespan(&graph, &cores, budget).unwrap())
        });
    }
    Ok(())
}

#[test]
fn energy_on_real_hardware() -> Result<(), Error> {
    let (graph, state) = (
        dvfs::generate::random_graph(30, 1)?,
        dvfs::SleepState::of_watts(0.01).with_wake_seconds(0.002),
    );
    let core = dvfs::Processor::xscale().with_idle_watts(0.05)?.with_sleep_state(state)?;
    for core in [core.clone().with_clock_domain("all")?, core.with_one_frequency_per_task()] {
        let mapping = dvfs::Scheduler::Heft.map(&graph, &vec![core; 3])?;
        let deadline = 1.2 * mapping.makespan();
        assert_more_is_never_worse(10_000_000, |budget| {
            cost_of(&dvfs::min_energy(&mapping, deadline, budget).unwrap())
        });
    }
    Ok(())
}

/// Its patterns are dear to size, which must not crowd out the cheap stages.
#[test]
fn a_larger_limit_keeps_the_default_plan_of_a_rented_cluster() {
    let kinds = [(2e6, 10e9, 4e9), (5e6, 10e9, 8e9), (12e6, 25e9, 16e9), (20e6, 25e9, 32e9)];
    let fifteen = |(throughput, bits_per_second, memory): (f64, f64, f64)| {
        let link = star::Worker::builder().latency(0.05).bytes_per_second(bits_per_second / 8.0);
        vec![memory::Worker::new(link.throughput(throughput).build().unwrap(), memory).unwrap(); 15]
    };
    let workers: Vec<_> = kinds.into_iter().flat_map(fifteen).collect();
    let plan = |budget| memory::min_makespan(&workers, 1.35e12, &budget).unwrap();
    let (usual, longer) =
        (plan(Budget::default()), plan(Budget::default().with_work_limit(1 << 28)));
    assert!(longer.objective() <= usual.objective(), "{longer} after {usual}");
    assert_eq!(longer.stop_reason(), StopReason::WorkLimit);
}
