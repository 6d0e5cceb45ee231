//! Each planner at ten times the size that `docs/limits.md` calls usual. Run these under a cap on
//! memory, as that page shows.

use loadplan::*;

type Outcome = Result<(), Error>;

/// The checker's figure is the objective, and is at most `gap` above the bound.
#[track_caller]
fn assert_near_the_bound<Plan>(checked: f64, best: &Solution<Plan>, gap: f64) {
    let (objective, bound) = (best.objective(), best.bound());
    assert!((checked - objective).abs() <= 1e-9 * objective, "{checked} is not {objective}");
    assert!((1.0 - 1e-9..=1.0 + gap).contains(&(checked / bound)), "{checked} over {bound}");
}

#[test]
#[ignore = "takes seconds"]
fn one_round() -> Outcome {
    let workers = star::generate::data_centre(100_000, 1)?;
    let best = star::min_makespan(&workers, 1e13, &Budget::default())?;
    let makespan = star::check(&workers, 1e13, best.plan())?;
    assert_near_the_bound(makespan, &best, 0.001);
    Ok(())
}

#[test]
#[ignore = "takes seconds"]
fn fleets() -> Outcome {
    let workers = fleet::generate::mixed_workers(100_000, 1)?;
    let few = fleet::Fleet::new(workers[..1_000].to_vec())?;
    let shared =
        fleet::Fleet::new(workers)?.with_source(fleet::Source::Shared { transfer_rate: 2e-4 })?;
    let best = fleet::min_makespan(&shared, 1e5, &Budget::default())?;
    assert_near_the_bound(fleet::check(&shared, 1e5, best.plan())?.makespan(), &best, 0.02);

    let weights = fleet::generate::item_weights(10_000_000, 1)?;
    for plan in [fleet::assign_items, fleet::split_items] {
        let best = plan(&few, &weights, &Budget::default())?;
        assert_near_the_bound(
            fleet::check(&few, weights.iter().sum(), best.plan())?.makespan(),
            &best,
            0.001,
        );
    }
    Ok(())
}

#[test]
#[ignore = "takes seconds"]
fn fleets_with_batches() -> Outcome {
    let limited = |worker: fleet::Worker| {
        worker.with_largest_batch(0.25)?.with_batch_overhead(0.01)?.with_largest_load(5.0)
    };
    let workers = fleet::generate::mixed_workers(100_000, 1)?.into_iter().map(limited);
    let all = fleet::Fleet::new(workers.collect::<Result<Vec<_>, _>>()?)?;
    let best = fleet::min_makespan(&all, 1e5, &Budget::default())?;
    assert_near_the_bound(fleet::check(&all, 1e5, best.plan())?.makespan(), &best, 0.02);
    Ok(())
}

#[test]
#[ignore = "takes seconds"]
fn dispatch() -> Outcome {
    let workers = fleet::Fleet::new(fleet::generate::mixed_workers(10_000, 1)?)?;
    // No worker goes faster than the slower of its link and its processor.
    let speed = |worker: &fleet::Worker| {
        1.0 / worker.machine().compute_rate().max(worker.machine().transfer_rate())
    };
    let floor = 1e9 / workers.workers().iter().map(speed).sum::<f64>();
    let scenario = dispatch::Scenario::new(workers, 1_000_000_000).with_noise(0.1, 1)?;
    let report = scenario.run(scenario.job())?;
    assert_eq!(report.records_done(), 1_000_000_000);
    assert!(report.seconds() <= 1.05 * floor, "{report} for {floor}");
    Ok(())
}

#[test]
#[ignore = "takes seconds"]
fn many_rounds() -> Outcome {
    let workers = memory::generate::data_centre(1_000, 1)?;
    let best = memory::min_makespan(&workers, 2e16, &Budget::default())?;
    assert_near_the_bound(memory::check(&workers, 2e16, best.plan())?, &best, 0.02);
    assert!(best.plan().chunks().len() > 500_000);
    Ok(())
}

#[test]
#[ignore = "takes seconds"]
fn mapreduce() -> Outcome {
    let best = mapreduce::min_makespan(
        &mapreduce::generate::reference_system_with(100_000, 10_000)?,
        &Budget::default(),
    )?;
    // Its billions of transfers are too many to replay.
    assert!(best.gap() < 0.01 && best.plan().transfers().take(1_000_000).count() == 1_000_000);
    Ok(())
}

#[test]
#[ignore = "takes seconds"]
fn keys() -> Outcome {
    use mapreduce::keys;
    let weights =
        (1..=10_000_000_u32).map(|rank| (format!("customer-{rank}"), f64::from(rank).powf(-0.5)));
    let (all, speeds) = (keys::Histogram::new(weights)?, [1.0; 200]);
    for best in
        [keys::by_hash(&all, &speeds, 4_000, &Budget::default())?, keys::by_range(&all, &speeds)?]
    {
        assert_near_the_bound(keys::check(&all, &speeds, best.plan())?, &best, 0.001);
    }
    Ok(())
}

#[test]
#[ignore = "takes seconds"]
fn generated_graphs_under_a_scheduler_of_ones_own() -> Outcome {
    for shape in dvfs::generate::Shape::all() {
        let costs =
            dvfs::generate::Generator::new(shape, 100_000).with_processors(32).generate(1)?;
        let mut schedule = dvfs::PartialSchedule::filling_gaps(&costs);
        for task in costs.highest_first(&costs.upward_ranks())? {
            assert!(schedule.is_ready(task));
            schedule.place(task, schedule.best_slot(task)?.processor())?;
        }
        assert_eq!(
            schedule.into_mapping()?.orders(),
            dvfs::Scheduler::Heft.map_costs(&costs)?.orders()
        );
    }
    Ok(())
}

#[test]
#[ignore = "takes seconds"]
fn task_graphs() -> Outcome {
    let graph = dvfs::generate::random_graph(100_000, 1)?;
    let timed = |(index, task): (usize, &dvfs::Task)| {
        let seconds = task.cycles() / 1e9;
        dvfs::Task::of_seconds_on([("cpu", seconds), ("gpu", seconds / (1 + index % 20) as f64)])
    };
    let graph = graph.with_tasks(graph.tasks().iter().enumerate().map(timed))?;
    let processors = Vec::from_iter(
        (0..32).map(|index| dvfs::Processor::of_kind(if index < 28 { "cpu" } else { "gpu" })),
    );
    let best = dvfs::min_makespan(&graph, &processors, &Budget::default())?;
    assert_near_the_bound(
        dvfs::check_makespan(&graph, &processors, best.plan().schedule(), 0.0)?,
        &best,
        0.07,
    );
    Ok(())
}

/// A random graph on nodes of four cores. Each task writes one file, which takes a tenth of the task's time to send.
pub(crate) fn on_shared_links(
    tasks: usize,
    nodes: usize,
    seed: u64,
) -> Result<(dvfs::TaskGraph, Vec<dvfs::Processor>), Error> {
    let graph = dvfs::generate::random_graph(tasks, seed)?;
    let mut readers = vec![Vec::new(); tasks];
    graph.edges().for_each(|edge| readers[edge.parent()].push(edge.child()));
    let file = |(writer, readers): (usize, Vec<usize>)| {
        dvfs::File::new(writer, readers).with_bytes(graph.tasks()[writer].cycles() / 10.0)
    };
    let cores_of = |node| dvfs::Node::of_processors(4 * node..4 * node + 4);
    let with_files = dvfs::TaskGraph::new(graph.tasks().to_vec(), [])?
        .with_files(readers.into_iter().enumerate().map(file))?
        .with_network(dvfs::Network::of_speed((0..nodes).map(cores_of), 1e9)?);
    Ok((with_files, vec![dvfs::Processor::of_speed(1.0)?; 4 * nodes]))
}

#[test]
#[ignore = "takes seconds"]
fn task_graphs_on_shared_links() -> Outcome {
    let (graph, cores) = on_shared_links(100_000, 8, 1)?;
    let best = dvfs::min_makespan(&graph, &cores, &Budget::default())?;
    assert_near_the_bound(
        dvfs::check_makespan(&graph, &cores, best.plan().schedule(), 0.0)?,
        &best,
        0.2,
    );
    let improved = dvfs::min_makespan_from(best.plan(), &Budget::default())?;
    let floor = dvfs::makespan_bound(&graph, &cores)?;
    assert!((floor..=best.objective()).contains(&improved.objective()), "{improved} after {best}");
    Ok(())
}

#[test]
#[ignore = "takes seconds"]
fn energy() -> Outcome {
    let (graph, processors) =
        (dvfs::generate::random_graph(200_000, 1)?, vec![dvfs::Processor::xscale(); 32]);
    let deadline = 1.2 * dvfs::Scheduler::Heft.map(&graph, &processors)?.makespan();
    let best = dvfs::map_and_scale(&graph, &processors, deadline, &Budget::default())?;
    let joules = dvfs::check(&graph, &processors, deadline, best.plan())?.joules();
    assert_near_the_bound(joules, &best, 0.01);
    assert!(dvfs::energy_bound(&graph, &processors, deadline)? <= joules);
    Ok(())
}

#[test]
#[ignore = "takes seconds"]
fn energy_on_real_hardware() -> Outcome {
    let graph = dvfs::generate::random_graph(200_000, 1)?;
    let shared = |index: usize| {
        dvfs::Processor::xscale().with_clock_domain(&format!("cluster{}", index / 4))
    };
    let held = vec![dvfs::Processor::xscale().with_one_frequency_per_task(); 32];
    for processors in [(0..32).map(shared).collect::<Result<_, _>>()?, held] {
        let mapping = dvfs::Scheduler::Heft.map(&graph, &processors)?;
        let deadline = 1.2 * mapping.makespan();
        let best = dvfs::min_energy(&mapping, deadline, &Budget::default())?;
        println!("{best}");
        assert_near_the_bound(
            dvfs::check(&graph, &processors, deadline, best.plan())?.joules(),
            &best,
            0.05,
        );
    }
    Ok(())
}

#[test]
#[ignore = "takes seconds"]
fn prediction() -> Outcome {
    let model = perfmodel::fit(&perfmodel::generate::scaling_runs(280, 1)?)?;
    assert!(model.cross_validation().mape()? < 0.04);
    let [left, right] =
        [1, 2].map(|seed| Vec::from_iter(perfmodel::generate::random_walk(seed).take(100_000)));
    assert!(perfmodel::Dtw::default().distance(&left, &right)? > 0.0);
    Ok(())
}
