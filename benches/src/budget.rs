//! The `budget.*` row.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use loadplan::{Budget, Error, dvfs, fleet, mapreduce, memory, pipeline, star};

use crate::timing::seconds;
use crate::{Measure, Outcome, Target};

pub(crate) const MEASURES: &[Measure] = &[("budget.overrun", Target::AtMost(1.25), overrun)];

const TIME_LIMIT: Duration = Duration::from_secs(2);

/// A planner's name, and a call of it on a large job.
type Call = (&'static str, Box<dyn Fn(&Budget) -> Result<(), Error>>);

fn overrun() -> Outcome<f64> {
    let budget = Budget::default().without_work_limit().with_time_limit(TIME_LIMIT);
    let mut worst = 0.0_f64;
    for (name, call) in large_calls()? {
        let (result, time) = seconds(|| call(&budget));
        result?;
        eprintln!("  {name}: {time:.2} s");
        worst = worst.max(time / TIME_LIMIT.as_secs_f64());
    }
    Ok(worst)
}

/// Every function that takes a budget, at ten times the size that `docs/limits.md` calls usual.
fn large_calls() -> Result<Vec<Call>, Error> {
    let areas = [one_round, many_rounds, fleets, map_reduce, task_graphs, energy, pipelines];
    areas.into_iter().map(|calls| calls()).flatten_ok().collect()
}

fn call<Job: Clone + 'static, Answer, Failure: Into<Error>>(
    name: &'static str,
    job: &Job,
    plan: impl Fn(&Job, &Budget) -> Result<Answer, Failure> + 'static,
) -> Call {
    let job = job.clone();
    (name, Box::new(move |budget| plan(&job, budget).map(drop).map_err(Into::into)))
}

fn one_round() -> Result<Vec<Call>, Error> {
    let workers =
        star::generate::UniformWorkers::fast_links().with_max_startup(1e-3).draw(100_000, 1)?;
    let hosts = star::generate::data_centre(100_000, 1)?;
    let as_listed = |workers: &[star::Worker]| Vec::from_iter(0..workers.len());
    Ok(vec![
        call("star::min_makespan", &workers, |all, budget| star::min_makespan(all, 1e5, budget)),
        call("star::min_makespan, data centre", &hosts, |all, budget| {
            star::min_makespan(all, 1e13, budget)
        }),
        call("star::max_load", &workers, |all, budget| star::max_load(all, 10.0, budget)),
        call("star::load_curve", &workers, |all, budget| star::load_curve(all, 10.0, budget)),
        call("star::published::short_sequence_max_load", &workers, |all, budget| {
            star::published::short_sequence_max_load(all, 10.0, 1_000, budget)
        }),
        call("star::in_order::min_makespan", &workers, move |all, budget| {
            star::in_order::min_makespan(all, &as_listed(all), 1e5, budget)
        }),
        call("star::in_order::max_load", &workers, move |all, budget| {
            star::in_order::max_load(all, &as_listed(all), 10.0, budget)
        }),
    ])
}

fn many_rounds() -> Result<Vec<Call>, Error> {
    let workers = memory::generate::data_centre(1_000, 1)?;
    let genetic = memory::published::Genetic::default();
    Ok(vec![
        call("memory::min_makespan", &workers, |all, budget| {
            memory::min_makespan(all, 2e16, budget)
        }),
        call("memory::min_makespan, fewer messages", &workers, |all, budget| {
            memory::min_makespan(all, 1e14, budget)
        }),
        call("memory::min_makespan, 60 rented workers", &rented_workers(15)?, |all, budget| {
            memory::min_makespan(all, 1.35e12, budget)
        }),
        call("memory::fewest_messages", &workers, |all, budget| {
            memory::fewest_messages(all, 2e16, 0.01, budget)
        }),
        call("memory::exact_min_makespan", &workers, |all, budget| {
            memory::exact_min_makespan(all, 2e16, 2_000_000, budget)
        }),
        call("memory::published::branch_and_bound", &workers, |all, budget| {
            memory::published::branch_and_bound(all, 1e14, 10_000, budget)
        }),
        call("memory::published::Genetic", &workers, move |all, budget| {
            genetic.run(all, 1e13, budget)
        }),
    ])
}

/// Machines of four kinds, whose patterns make the sizing program dense.
pub fn rented_workers(each: usize) -> Result<Vec<memory::Worker>, Error> {
    let mut workers = Vec::new();
    for (throughput, bits_per_second, memory) in
        [(2e6, 10e9, 4e9), (5e6, 10e9, 8e9), (12e6, 25e9, 16e9), (20e6, 25e9, 32e9)]
    {
        let link = star::Worker::builder().latency(0.05).bytes_per_second(bits_per_second / 8.0);
        workers
            .extend(vec![memory::Worker::new(link.throughput(throughput).build()?, memory)?; each]);
    }
    Ok(workers)
}

fn fleets() -> Result<Vec<Call>, Error> {
    let unlimited = fleet::Fleet::new(fleet::generate::mixed_workers(100_000, 1)?)?;
    let returning = unlimited.clone().with_result_ratio(0.5)?;
    let shared = returning.clone().with_source(fleet::Source::Shared { transfer_rate: 2e-4 })?;
    let in_turn = returning.with_source(fleet::Source::OneAtATime)?;
    let small = shared.workers().iter().map(|worker| worker.clone().with_largest_load(1.0));
    let small =
        fleet::Fleet::new(small.collect::<Result<Vec<_>, _>>()?)?.with_source(shared.source())?;
    let weights = Arc::new(fleet::generate::item_weights(10_000_000, 1)?);
    let (items, shared_items) = ((unlimited.clone(), weights.clone()), (shared.clone(), weights));
    Ok(vec![
        call("fleet::min_makespan", &shared, |all, budget| fleet::min_makespan(all, 6e4, budget)),
        call("fleet::min_makespan, largest loads", &small, |all, budget| {
            fleet::min_makespan(all, 6e4, budget)
        }),
        call("fleet::max_load", &in_turn, |all, budget| fleet::max_load(all, 3e3, budget)),
        call("fleet::min_cost", &unlimited, |all, budget| fleet::min_cost(all, 1e6, 60.0, budget)),
        call("fleet::min_cost, shared", &shared, |all, budget| {
            fleet::min_cost(all, 6e4, 60.0, budget)
        }),
        call("fleet::cost_frontier", &unlimited, |all, budget| {
            fleet::cost_frontier(all, 1e6, budget)
        }),
        call("fleet::cost_frontier, shared", &shared, |all, budget| {
            fleet::cost_frontier(all, 6e4, budget)
        }),
        call("fleet::assign_items, shared", &shared_items, |job, budget| {
            fleet::assign_items(&job.0, &job.1, budget)
        }),
        call("fleet::split_items, shared", &shared_items, |job, budget| {
            fleet::split_items(&job.0, &job.1, budget)
        }),
        call("fleet::assign_items", &items, |job, budget| {
            fleet::assign_items(&job.0, &job.1, budget)
        }),
        call("fleet::split_items", &items, |job, budget| {
            fleet::split_items(&job.0, &job.1, budget)
        }),
    ])
}

fn pipelines() -> Result<Vec<Call>, Error> {
    let step = crate::pipeline::made_up_step(64, 1_280)?;
    let first = pipeline::min_makespan(&step, &Budget::default().with_work_limit(0))?;
    let deadline = 1.2 * first.objective();
    let layers = pipeline::Layers::new(
        (0..1_000).map(crate::pipeline::made_up_stage).try_collect::<_, Vec<_>, _>()?,
    )?;
    let cluster = pipeline::Cluster::one_stage_each(vec![pipeline::Gpu::default(); 64])?;
    Ok(vec![
        call("pipeline::min_makespan", &step, pipeline::min_makespan),
        call("pipeline::min_energy", &step, move |step, budget| {
            pipeline::min_energy(step, deadline, budget)
        }),
        call("pipeline::energy_curve", &step, pipeline::energy_curve),
        call("pipeline::scale_frequencies", first.plan(), move |plan, budget| {
            pipeline::scale_frequencies(plan.step(), plan, deadline, budget)
        }),
        call("pipeline::cut_layers", &layers, move |layers, budget| {
            pipeline::cut_layers(layers, &cluster, 256, None, budget)
        }),
    ])
}

fn map_reduce() -> Result<Vec<Call>, Error> {
    use mapreduce::{Job, Mappers, Network, Reducers};
    let rates = (0..100_000).map(|rank| 1e-7 * (1.0 + f64::from(rank) / 50_000.0));
    let mappers = Mappers::unequal(rates).with_startup(1e-3).with_output_ratio(0.1);
    let layers = [Reducers::new(10_000, 1e-7), Reducers::new(1_000, 1e-7)];
    let job = Job::new(1e15, mappers, layers, Network::new(1e-8).with_channels(1_000))?;
    let deadline = 2.0 * mapreduce::min_makespan(&job, &Budget::default())?.objective();
    let machines = Vec::from_iter((1..=100).map(|thousands| 1_000 * thousands));
    let reference = mapreduce::generate::reference_system_with(100_000, 10_000)?;
    Ok(vec![
        call("mapreduce::min_makespan", &reference, mapreduce::min_makespan),
        call(
            "mapreduce::min_makespan, a chain from unequal mappers",
            &job,
            mapreduce::min_makespan,
        ),
        call(
            "mapreduce::whole_transfers::min_makespan",
            &mapreduce::generate::reference_system_with(5_000, 1_000)?,
            mapreduce::whole_transfers::min_makespan,
        ),
        call(
            "mapreduce::keys::by_hash",
            &crate::mapreduce::zipf_keys(1_000_000, 0.8)?,
            |keys, budget| mapreduce::keys::by_hash(keys, &[1.0; 500], 10_000, budget),
        ),
        call(
            "mapreduce::keys::by_hash, as many reducers as keys",
            &crate::mapreduce::zipf_keys(100_000, 0.8)?,
            |keys, budget| mapreduce::keys::by_hash(keys, &vec![1.0; 100_000], 100_000, budget),
        ),
        call("mapreduce::undominated_sizes", &job, move |job, budget| {
            mapreduce::undominated_sizes(job, deadline, budget)
        }),
        call("mapreduce::time_curve", &job, move |job, budget| {
            mapreduce::time_curve(job, &machines, budget)
        }),
    ])
}

fn task_graphs() -> Result<Vec<Call>, Error> {
    let (graph, processors) = crate::shared_links::made_up_graph(100_000)?;
    let heft = dvfs::Scheduler::Heft.map(&graph, &processors)?;
    Ok(vec![
        call("dvfs::min_makespan, shared links", &heft, |mapping, budget| {
            dvfs::min_makespan(mapping.graph(), mapping.processors(), budget)
        }),
        call("dvfs::min_makespan_from, shared links", &heft, dvfs::min_makespan_from),
    ])
}

fn energy() -> Result<Vec<Call>, Error> {
    let graph = dvfs::generate::random_graph(200_000, 1)?;
    let mapping = dvfs::Scheduler::Heft.map(&graph, &vec![dvfs::Processor::xscale(); 32])?;
    let deadline = 1.2 * mapping.makespan();
    let on = |core: dvfs::Processor| {
        dvfs::Mapping::new(&graph, &vec![core; 32], mapping.orders().to_vec())
    };
    let shared = on(dvfs::Processor::xscale().with_clock_domain("all")?)?;
    let held = on(dvfs::Processor::xscale().with_one_frequency_per_task())?;
    let point = |step: u32| (1e6 * f64::from(step), 1e-9 * f64::from(step).powi(3));
    let fine_core = dvfs::Processor::from_hertz_and_watts((1..=1_000).map(point))?;
    let task = |index: u32| dvfs::Task::new(1e7).with_fixed_share(f64::from(index) / 1e5);
    let unlike_tasks = dvfs::TaskGraph::new((1..=50_000).map(task), [])?;
    let shares = dvfs::Scheduler::Heft.map(&unlike_tasks, &vec![fine_core; 8])?;
    Ok(vec![
        call("dvfs::min_energy, 50,000 fixed shares", &shares, |mapping, budget| {
            dvfs::min_energy(mapping, 1.2 * mapping.makespan(), budget)
        }),
        call("dvfs::energy_curve, 50,000 fixed shares", &shares, dvfs::energy_curve),
        call("dvfs::map_and_scale, 50,000 fixed shares", &shares, |mapping, budget| {
            dvfs::map_and_scale(
                mapping.graph(),
                mapping.processors(),
                1.2 * mapping.makespan(),
                budget,
            )
        }),
        call("dvfs::min_energy, one clock", &shared, move |mapping, budget| {
            dvfs::min_energy(mapping, deadline, budget)
        }),
        call("dvfs::min_energy, one frequency per task", &held, move |mapping, budget| {
            dvfs::min_energy(mapping, deadline, budget)
        }),
        call("dvfs::min_energy", &mapping, move |mapping, budget| {
            dvfs::min_energy(mapping, deadline, budget)
        }),
        call("dvfs::min_makespan", &mapping, |mapping, budget| {
            dvfs::min_makespan(mapping.graph(), mapping.processors(), budget)
        }),
        call("dvfs::energy_curve", &mapping, dvfs::energy_curve),
        call("dvfs::map_and_scale", &mapping, move |mapping, budget| {
            dvfs::map_and_scale(mapping.graph(), mapping.processors(), deadline, budget)
        }),
    ])
}
