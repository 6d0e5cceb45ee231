//! The rows that set the lab beside SAGA, which is `anrg-saga` on PyPI. Both sides are timed by their CPU time.

mod variants;

use loadplan::dvfs::generate::{Generator, Shape};
use loadplan::lab::{Experiment, Makespan, Scheduler, WeakSpot, WeakSpotSearch};
use serde::Deserialize;
use serde_json::json;

use self::variants::VARIANTS;
use crate::timing::mean;
use crate::{Measure, Outcome, Target, ensure, ensure_close, peer};

pub(crate) const MEASURES: &[Measure] = &[
    ("lab.saga_speedup", Target::AtLeast(100.0), speedup),
    ("lab.weak_spots", Target::AtLeast(0.9), weak_spots),
];

const NAMES: [&str; 4] = ["HEFT", "CPOP", "MinMin", "MaxMin"];

/// A quarter of the default, since the default takes about a tenth of the time of three runs of PISA.
const SEARCH_STEPS: usize = 5_000;

#[derive(Deserialize)]
struct Scheduled {
    /// By instance, and then by scheduler.
    makespans: Vec<[f64; 4]>,
    seconds: f64,
}

#[derive(Deserialize)]
struct Found {
    ratio: f64,
    seconds: f64,
}

/// SAGA's time is that of its schedulers alone. The lab's is that of a whole experiment on default settings, which also
/// makes the graphs, proves bounds, checks every plan and repeats runs to time them.
fn speedup() -> Outcome<f64> {
    const GRAPHS: usize = 200;
    const REPEATS: usize = 5;
    let family = Makespan::drawn(in_sagas_model(Shape::Layered, 100, 8));
    let instances =
        (0..GRAPHS).map(|index| family.instance(1, index)).collect::<Result<Vec<_>, _>>()?;
    let ours = built_in()?;
    let experiment =
        Experiment::new(family).with_seed(1).with_count(GRAPHS).with_schedulers(ours.clone());
    let ((), seconds) = cpu_seconds(|| {
        (0..REPEATS).try_for_each(|_| {
            let solved =
                experiment.run()?.records().iter().filter_map(|record| record.objective()).count();
            ensure(solved == GRAPHS * NAMES.len(), || format!("only {solved} runs gave a plan"))
        })
    })?;
    let (seconds, saga) = (seconds / REPEATS as f64, schedule_in_saga(&instances)?);

    for (column, (ours, variant)) in ours.iter().zip(as_in_saga()).enumerate() {
        let mut ratios = Vec::new();
        for (instance, makespans) in instances.iter().zip(&saga.makespans) {
            ensure_close(variant.evaluate(instance)?, makespans[column])?;
            ratios.push(ours.evaluate(instance)? / makespans[column]);
        }
        let equal = ratios.iter().filter(|ratio| (*ratio - 1.0).abs() < 1e-9).count();
        eprintln!(
            "  {}: our makespan is {:.4} of SAGA's on average, and equal on {equal} graphs",
            ours.name(),
            mean(&ratios)
        );
    }
    eprintln!("  the lab takes {seconds:.3} s, and SAGA {:.1} s", saga.seconds);
    Ok(saga.seconds / seconds)
}

/// Our schedulers are not quite SAGA's, so the search runs twice for each pair: on ours, and on SAGA's variants. SAGA itself
/// then works out the ratio on the second instance. The row is the lower of the two shares.
fn weak_spots() -> Outcome<f64> {
    let (tasks, processors, pisa_runs) = (5, 4, 3);
    let pisa: Vec<Found> = serde_json::from_str(&run_saga(
        "pisa",
        &json!([tasks, processors, pisa_runs]).to_string(),
    )?)?;
    // PISA starts from chains, and keeps every number from 0.1 to 1.
    let chains =
        Makespan::drawn(in_sagas_model(Shape::OutTree, tasks, processors).with_degree(1.0));
    let search = ["seconds", "bytes", "speed", "link_speed"]
        .into_iter()
        .fold(WeakSpotSearch::new(chains).with_steps(SEARCH_STEPS), |search, name| {
            search.with_range(name, 0.1..=1.0)
        });

    let pairs =
        Vec::from_iter((0..4).flat_map(|a| (0..4).filter(move |&b| a != b).map(move |b| (a, b))));
    let search_all =
        |schedulers: Vec<Scheduler<Makespan>>| -> Outcome<Vec<(WeakSpot<Makespan>, f64)>> {
            pairs
                .iter()
                .map(|&(a, b)| cpu_seconds(|| Ok(search.run(&schedulers[a], &schedulers[b])?)))
                .collect()
        };
    let (on_ours, on_variants) = (
        search_all(built_in()?)?,
        search_all(
            as_in_saga().into_iter().map(|variant| variant.only_where(has_no_ties)).collect(),
        )?,
    );
    let confirmed = schedule_in_saga(&Vec::from_iter(
        on_variants.iter().map(|(spot, _)| spot.instance().clone()),
    ))?;

    let mut wins = [0, 0];
    for (index, &(a, b)) in pairs.iter().enumerate() {
        let (pisa, makespans) = (&pisa[index], confirmed.makespans[index]);
        let found = [
            (on_ours[index].0.ratio(), on_ours[index].1),
            (makespans[a] / makespans[b], on_variants[index].1),
        ];
        for (wins, (ratio, seconds)) in wins.iter_mut().zip(found) {
            *wins += u32::from(ratio >= pisa.ratio && seconds <= pisa.seconds / 10.0);
        }
        eprintln!(
            "  {} over {}: PISA {:.2} in {:.1} s; on our schedulers {:.2} in {:.2} s; on SAGA's {:.2} in {:.2} s",
            NAMES[a],
            NAMES[b],
            pisa.ratio,
            pisa.seconds,
            found[0].0,
            found[0].1,
            found[1].0,
            found[1].1
        );
    }
    Ok(f64::from(wins[0].min(wins[1])) / pairs.len() as f64)
}

/// SAGA breaks ties by the order of a hash set, so it need not confirm a weak spot that rests on equal tasks or speeds.
fn has_no_ties(instance: &Makespan) -> bool {
    let are_distinct = |values: Vec<Option<f64>>| {
        (0..values.len()).all(|index| !values[..index].contains(&values[index]))
    };
    are_distinct(instance.graph().tasks().iter().map(|task| task.seconds()).collect())
        && are_distinct(instance.processors().iter().map(|processor| processor.speed()).collect())
}

/// SAGA's processors differ only in speed, and each pair has a link of its own.
fn in_sagas_model(shape: Shape, tasks: usize, processors: usize) -> Generator {
    let generator = Generator::new(shape, tasks).with_processors(processors);
    generator.with_heterogeneity(0.0).with_speed_ratio(4.0).with_link_ratio(4.0)
}

fn built_in() -> Outcome<Vec<Scheduler<Makespan>>> {
    Ok(NAMES.into_iter().map(Scheduler::built_in).collect::<Result<_, _>>()?)
}

fn as_in_saga() -> Vec<Scheduler<Makespan>> {
    let wrapped = NAMES.into_iter().zip(VARIANTS);
    wrapped
        .map(|(name, map)| Scheduler::new(name, move |problem: &Makespan| Ok(map(problem)?)))
        .collect()
}

fn schedule_in_saga(instances: &[Makespan]) -> Outcome<Scheduled> {
    let line = |instance: &Makespan| {
        let (graph, speeds) = (instance.graph(), instance.graph().links().unwrap_or_default());
        let links =
            (0..speeds.len()).flat_map(|to| (0..to).map(move |from| (from, to, speeds[from][to])));
        let object = json!({
            "work": Vec::from_iter(graph.tasks().iter().map(|task| task.seconds())),
            "edges": Vec::from_iter(graph.edges().map(|edge| (edge.parent(), edge.child(), edge.bytes()))),
            "speeds": Vec::from_iter(instance.processors().iter().map(|processor| processor.speed())),
            "links": Vec::from_iter(links),
        });
        format!("{object}\n")
    };
    Ok(serde_json::from_str(&run_saga(
        "schedule",
        &instances.iter().map(line).collect::<String>(),
    )?)?)
}

fn run_saga(job: &str, input: &str) -> Outcome<String> {
    peer::run("anrg-saga", include_str!("../../peers/saga_lab.py"), job, input)
}

/// The result of `run`, and the CPU time that this process spent on it. It needs Linux, which counts in hundredths of a
/// second.
fn cpu_seconds<T>(run: impl FnOnce() -> Outcome<T>) -> Outcome<(T, f64)> {
    let so_far = || -> Outcome<f64> {
        let status = std::fs::read_to_string("/proc/self/stat")?;
        let after_name = status.rsplit(')').next().unwrap_or_default();
        let user_and_system = after_name.split_whitespace().skip(11).take(2);
        Ok(user_and_system.map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
    };
    let (before, result) = (so_far()?, run()?);
    Ok((result, so_far()? - before))
}
