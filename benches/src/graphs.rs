//! The `graphs.*` rows, on `graphs/` in the data folder.

use std::sync::OnceLock;

use loadplan::dvfs::{
    Edge, Mapping, Processor, Scheduler, Task, TaskGraph, check_makespan, min_makespan,
};
use loadplan::{Budget, Solution};
use serde::Deserialize;

use crate::timing::{mean, median, seconds};
use crate::{Measure, Outcome, Target, data, ensure, peer};

pub(crate) const MEASURES: &[Measure] = &[
    ("graphs.over_peers", Target::AtMost(0.99), || Ok(mean(&on_instances()?.ratios))),
    ("graphs.worst", Target::AtMost(1.01), || {
        Ok(on_instances()?.ratios.iter().copied().fold(0.0, f64::max))
    }),
    ("graphs.mean_gap", Target::AtMost(0.08), || Ok(mean(&on_instances()?.gaps))),
    ("graphs.cpsat_speedup", Target::AtLeast(100.0), cpsat_speedup),
    ("graphs.excess", Target::AtMost(0.001), || Ok(mean(&on_optima()?.ratios) - 1.0)),
    ("graphs.proven", Target::AtLeast(0.5), || {
        Ok(mean(&Vec::from_iter(on_optima()?.gaps.iter().map(|&gap| f64::from(gap == 0.0)))))
    }),
];

/// A graph on its processors, and the best makespan that others have reached.
#[derive(Debug)]
pub struct Instance {
    pub(crate) name: String,
    pub(crate) graph: TaskGraph,
    pub(crate) processors: Vec<Processor>,
    known: f64,
    /// What CP-SAT has reached in the table.
    cpsat: Option<f64>,
}

impl Instance {
    /// Our plan, once the checker has confirmed it and its bound has not passed the known makespan.
    pub fn plan(&self, budget: &Budget) -> Outcome<Solution<Mapping>> {
        let best = min_makespan(&self.graph, &self.processors, budget)?;
        crate::ensure_close(
            check_makespan(&self.graph, &self.processors, best.plan().schedule(), 0.0)?,
            best.objective(),
        )?;
        // The table has ten digits.
        ensure(best.bound() <= self.known * (1.0 + 1e-8), || {
            format!("{}: {best} passes {}", self.name, self.known)
        })?;
        Ok(best)
    }
}

/// The measured workflows and factorizations, against the better of SAGA and CP-SAT.
pub fn instances() -> Outcome<Vec<Instance>> {
    #[derive(Deserialize)]
    struct Peers {
        file: String,
        best_list: f64,
        cpsat: Option<f64>,
    }
    #[derive(Deserialize)]
    struct Stored {
        times: Vec<Vec<f64>>,
        edges: Vec<(usize, usize, f64)>,
        bandwidth: Vec<Vec<f64>>,
    }
    let folder = data("graphs")?;
    let instance = |Peers { file, best_list, cpsat }| {
        let Stored { times, edges, bandwidth } =
            serde_json::from_slice(&std::fs::read(folder.join(&file))?)?;
        let first_like = |processor: usize| {
            (0..processor)
                .find(|&other| times.iter().all(|row| row[other] == row[processor]))
                .unwrap_or(processor)
        };
        let kinds = Vec::from_iter((0..bandwidth.len()).map(first_like));
        let firsts = || (0..kinds.len()).filter(|&processor| kinds[processor] == processor);
        let tasks = times
            .iter()
            .map(|row| Task::of_seconds_on(firsts().map(|kind| (kind.to_string(), row[kind]))));
        let edges = edges
            .into_iter()
            .map(|(parent, child, bytes)| Edge::new(parent, child).with_bytes(bytes));
        let links = bandwidth.iter().map(|row| {
            Vec::from_iter(row.iter().map(|&speed| if speed > 0.0 { speed } else { f64::INFINITY }))
        });
        Ok(Instance {
            name: file,
            graph: TaskGraph::new(tasks, edges)?.with_links(links)?,
            processors: kinds.iter().map(|kind| Processor::of_kind(kind.to_string())).collect(),
            known: best_list.min(cpsat.unwrap_or(best_list)),
            cpsat,
        })
    };
    csv::Reader::from_path(folder.join("expected.csv"))?
        .deserialize()
        .map(|peers| instance(peers?))
        .collect()
}

/// The small graphs with published optima.
pub fn optima() -> Outcome<Vec<Instance>> {
    #[derive(Deserialize)]
    struct Stored {
        name: String,
        processors: usize,
        optimum: f64,
        weights: Vec<f64>,
        edges: Vec<(usize, usize, f64)>,
    }
    let instance = |line: &str| {
        let Stored { name, processors, optimum, weights, edges } = serde_json::from_str(line)?;
        let edges = edges
            .into_iter()
            .map(|(parent, child, delay)| Edge::new(parent, child).with_delay_seconds(delay));
        let graph = TaskGraph::new(weights.into_iter().map(Task::of_seconds), edges)?;
        Ok(Instance {
            name,
            graph,
            processors: vec![Processor::of_speed(1.0)?; processors],
            known: optimum,
            cpsat: None,
        })
    };
    std::fs::read_to_string(data("graphs/optimal.jsonl")?)?.lines().map(instance).collect()
}

/// By instance: our makespan over the known one, and the proven gap.
#[derive(Default)]
struct Results {
    ratios: Vec<f64>,
    gaps: Vec<f64>,
}

/// They are planned once for all of their rows.
fn results(
    kept: &'static OnceLock<Results>,
    load: fn() -> Outcome<Vec<Instance>>,
) -> Outcome<&'static Results> {
    if let Some(results) = kept.get() {
        return Ok(results);
    }
    let (mut results, mut times, mut heft) = (Results::default(), Vec::new(), Vec::new());
    for instance in load()? {
        let (best, time) = seconds(|| instance.plan(&Budget::default()));
        let (best, Instance { name, graph, processors, known, .. }) = (best?, instance);
        if !best.is_optimal() {
            eprintln!(
                "  {name}: {:.4} of theirs, gap {:.4}, {time:.2} s",
                best.objective() / known,
                best.gap()
            );
        }
        results.ratios.push(best.objective() / known);
        results.gaps.push(best.gap());
        heft.push(Scheduler::Heft.map(&graph, &processors)?.makespan() / known);
        times.push(time);
    }
    ensure(!times.is_empty(), || "there is no instance".into())?;
    eprintln!(
        "  {:.3} s on average, and {:.4} s as the median; HEFT has {:.3} of theirs",
        mean(&times),
        median(times.clone()),
        mean(&heft)
    );
    Ok(kept.get_or_init(|| results))
}

fn on_instances() -> Outcome<&'static Results> {
    static KEPT: OnceLock<Results> = OnceLock::new();
    results(&KEPT, instances)
}

fn on_optima() -> Outcome<&'static Results> {
    static KEPT: OnceLock<Results> = OnceLock::new();
    results(&KEPT, optima)
}

fn cpsat_speedup() -> Outcome<f64> {
    let mut ratios = Vec::new();
    for Instance { name, graph, processors, cpsat, .. } in
        instances()?.iter().filter(|instance| instance.graph.tasks().len() <= 120)
    {
        let (theirs, their_time) = by_cpsat(graph, processors)?;
        // The run in the table is often luckier. We must match that too, though it may have taken longer.
        let theirs = theirs.min(cpsat.unwrap_or(theirs));
        // The least limit on work that does as well, to within a fifth. If none does, the ratio is 0.
        let mut our_time = f64::INFINITY;
        for work in std::iter::successors(Some(100_000), |work| Some(work + work / 5))
            .take_while(|&work| work < 1_000_000_000)
        {
            let (best, time) = seconds(|| {
                min_makespan(graph, processors, &Budget::default().with_work_limit(work))
            });
            if best?.objective() <= theirs * (1.0 + 1e-8) {
                our_time = time;
                break;
            }
        }
        eprintln!("  {name}: {theirs} after {their_time:.2} s, and ours after {our_time:.4} s");
        ratios.push(their_time / our_time);
    }
    Ok(median(ratios))
}

/// The seconds by task and then by processor, for tasks with times by kind.
pub(crate) fn times(graph: &TaskGraph, processors: &[Processor]) -> Vec<Vec<Option<f64>>> {
    let seconds_on = |task: &Task, processor: &Processor| {
        task.seconds_by_kind()?
            .iter()
            .find(|(kind, _)| Some(&**kind) == processor.kind())
            .map(|time| time.1)
    };
    let row = |task| processors.iter().map(|processor| seconds_on(task, processor)).collect();
    graph.tasks().iter().map(row).collect()
}

/// The makespan of CP-SAT's best schedule when we time it, and when it was found.
pub(crate) fn by_cpsat(graph: &TaskGraph, processors: &[Processor]) -> Outcome<(f64, f64)> {
    let heft = Scheduler::Heft.map(graph, processors)?;
    let problem = serde_json::json!({
        "times": times(graph, processors),
        "edges": Vec::from_iter(graph.edges().map(|edge| (edge.parent(), edge.child(), edge.bytes()))),
        "speeds": graph.links(),
        "orders": heft.orders(),
        "makespan": heft.makespan(),
        "topological_order": graph.topological_order(),
    });
    let answer =
        peer::run("ortools", include_str!("../peers/cpsat.py"), "20", &problem.to_string())?;
    let (orders, time): (Vec<Vec<usize>>, f64) = serde_json::from_str(&answer)?;
    Ok((Mapping::new(graph, processors, orders)?.makespan(), time))
}
