//! The row `graphs.shared_error`: plans for shared links, followed in the graph race, where SimGrid times every transfer.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use itertools::Itertools;
use loadplan::Budget;
use loadplan::dvfs::generate::{Generator, Shape};
use loadplan::dvfs::{
    Error, File, Mapping, Network, Node, Processor, Scheduler, TaskGraph, check_makespan,
    min_makespan,
};
use serde_json::{Value, json};

use crate::graphs::{Instance, instances};
use crate::timing::mean;
use crate::{Measure, Outcome, Target, ensure, ensure_close, need_packages};

pub(crate) const MEASURES: &[Measure] =
    &[("graphs.shared_error", Target::AtMost(0.02), shared_error)];

/// The race leaves larger graphs out.
const MOST_TASKS: usize = 1_000;

fn shared_error() -> Outcome<f64> {
    let (mut names, mut plans) = (Vec::new(), Vec::new());
    for Instance { name, graph, processors, .. } in instances()? {
        if graph.tasks().len() <= MOST_TASKS {
            let graph = on_shared_links(&graph)?;
            let best = min_makespan(&graph, &processors, &Budget::default())?;
            ensure_close(
                check_makespan(&graph, &processors, best.plan().schedule(), 0.0)?,
                best.objective(),
            )?;
            names.push(name);
            plans.push(best);
        }
    }
    let cases = plans.iter().map(|best| race_case(best.plan())).collect::<Outcome<Vec<_>>>()?;
    let mut errors = Vec::new();
    for ((name, best), followed) in names.iter().zip(&plans).zip(follow(&cases)?) {
        let heft = Scheduler::Heft.map(best.plan().graph(), best.plan().processors())?.makespan();
        eprintln!(
            "  {name}: planned {:.7}, followed {followed:.7}, gap {:.3}; HEFT takes {:.2} times as long",
            best.objective(),
            best.gap(),
            heft / followed
        );
        errors.push((best.objective() / followed - 1.0).abs());
    }
    Ok(mean(&errors))
}

/// As the race reads a graph: processors with no delay between them are one node, and edges of equal size from one parent
/// are one file.
fn on_shared_links(graph: &TaskGraph) -> Outcome<TaskGraph> {
    let links = graph.links().ok_or("the graph has no links")?;
    let neighbours =
        |row: &Vec<f64>| row.iter().positions(|speed| speed.is_infinite()).collect_vec();
    let nodes = links.iter().map(neighbours).unique().collect_vec();
    let speeds =
        nodes.iter().map(|from| nodes.iter().map(|to| links[from[0]][to[0]]).collect_vec());
    let network = Network::of_links(nodes.iter().cloned().map(Node::of_processors), speeds)?;
    let readers = graph
        .edges()
        .map(|edge| ((edge.parent(), edge.bytes().to_bits()), edge.child()))
        .into_group_map();
    let file =
        |((writer, bytes), readers)| File::new(writer, readers).with_bytes(f64::from_bits(bytes));
    let files = readers.into_iter().sorted().map(file);
    Ok(TaskGraph::new(graph.tasks().to_vec(), [])?.with_files(files)?.with_network(network))
}

/// The mapping as the race's `follow.py` takes it, with no processor slowed.
fn race_case(mapping: &Mapping) -> Outcome<Value> {
    let (graph, processors) = (mapping.graph(), mapping.processors());
    let network = graph.network().ok_or("the graph has no network")?;
    let mut inputs = vec![Vec::new(); graph.tasks().len()];
    for (index, file) in graph.files().iter().enumerate() {
        file.readers().iter().for_each(|&reader| inputs[reader].push(index));
    }
    let nodes = || 0..network.nodes().len();
    let speed = |from, to| if from == to { 0.0 } else { network.bytes_per_second(from, to) };
    Ok(json!({
        "times": crate::graphs::times(graph, processors),
        "nodes": (0..processors.len()).map(|processor| network.node_of(processor)).collect_vec(),
        "inputs": inputs,
        "files": graph.files().iter().map(|file| (file.writer(), file.bytes())).collect_vec(),
        "bandwidth": nodes().map(|from| nodes().map(|to| speed(from, to)).collect_vec()).collect_vec(),
        "slowed": (0, 0.0, 1.0),
        "orders": mapping.orders(),
    }))
}

/// The makespan of each case in the race.
fn follow(cases: &[Value]) -> Outcome<Vec<f64>> {
    need_packages(&["python3-simgrid"])?;
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("graph-race/follow.py");
    let mut child = Command::new("/usr/bin/python3")
        .arg("-B")
        .arg(script)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    child.stdin.take().ok_or("no pipe to Python")?.write_all(&serde_json::to_vec(cases)?)?;
    let output = child.wait_with_output()?;
    ensure(output.status.success(), || "the race failed".into())?;
    let makespans: Vec<f64> = serde_json::from_slice(&output.stdout)?;
    ensure(makespans.len() == cases.len(), || "the race left a case out".into())?;
    Ok(makespans)
}

/// A random graph on 16 nodes of 4 cores. The mean edge takes a tenth of a task's time to send.
pub(crate) fn made_up_graph(tasks: usize) -> Result<(TaskGraph, Vec<Processor>), Error> {
    let generator = Generator::new(Shape::Layered, tasks).with_processors(64);
    let costs = generator.with_heterogeneity(0.0).with_ccr(0.1).generate(1)?;
    let nodes = (0..16).map(|node| Node::of_processors(4 * node..4 * node + 4));
    let graph = costs.graph().clone().with_network(Network::of_speed(nodes, 1.0)?);
    Ok((graph, costs.processors().to_vec()))
}
