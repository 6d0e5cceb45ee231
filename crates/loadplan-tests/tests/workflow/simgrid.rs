//! The simulator against SimGrid. It is ignored by default, since it needs python3-simgrid.

use std::io::Write;
use std::process::{Command, Stdio};

use dvfs::{Mapping, Scheduler};
use loadplan_workflow::Scenario;
use loadplan_workflow::policy::Flat;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Rng, assert_close, random_cluster};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../benches/graph-race/follow.py");

/// A case as `follow.py` reads it, and our makespan for it.
fn case(seed: u64) -> Option<(Value, f64)> {
    let mut rng = Rng::seed_from_u64(seed);
    let (graph, processors) = random_cluster(&mut rng, 150);
    let flat = Flat::new(&graph, &processors).ok().filter(|flat| flat.nodes() > 1)?;
    let (tasks, nodes) = (0..flat.tasks(), 0..flat.nodes());
    // A random mapping sends far more than a good one does.
    let assignment = Vec::from_iter(tasks.clone().map(|_| rng.random_range(0..processors.len())));
    let mapping = match seed % 2 {
        0 => Mapping::from_assignment(&graph, &processors, &assignment).unwrap(),
        _ => Scheduler::Heft.map(&graph, &processors).unwrap(),
    };
    let noisy = Scenario::new(&graph, &processors).unwrap().with_noise(0.3, seed).unwrap();
    let mut times = vec![Vec::new(); flat.tasks()];
    for timing in noisy.follow(&mapping).unwrap().timings() {
        times[timing.task] = vec![timing.seconds; processors.len()];
    }
    let speed = |from, to| if from == to { 0.0 } else { flat.bytes_per_second(from, to) };
    let case = json!({
        "times": times,
        "inputs": Vec::from_iter(tasks.map(|task| Vec::from_iter(flat.inputs(task).iter().map(|input| input.file)))),
        "files": Vec::from_iter((0..flat.files()).map(|file| (flat.writer(file), flat.bytes(file)))),
        "nodes": Vec::from_iter((0..processors.len()).map(|processor| flat.node_of(processor))),
        "bandwidth": Vec::from_iter(nodes.clone().map(|from| Vec::from_iter(nodes.clone().map(|to| speed(from, to))))),
        "orders": mapping.orders(),
        "slowed": [1, 20.0, 2.5],
    });
    Some((case, noisy.with_slowdown(1, 20.0, 2.5).unwrap().follow(&mapping).unwrap().seconds()))
}

#[test]
#[ignore = "it needs python3-simgrid"]
fn makespans_on_shared_links_are_within_a_hundredth_of_simgrids() {
    let (cases, ours): (Vec<_>, Vec<_>) = (0..40).filter_map(case).unzip();
    let mut python = Command::new("/usr/bin/python3");
    let mut python =
        python.args(["-B", SCRIPT]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    python.stdin.take().unwrap().write_all(json!(cases).to_string().as_bytes()).unwrap();
    let theirs: Vec<f64> =
        serde_json::from_slice(&python.wait_with_output().unwrap().stdout).unwrap();
    assert!(theirs.len() == ours.len() && ours.len() > 20);
    let errors = ours.iter().zip(&theirs).map(|(ours, theirs)| (ours / theirs - 1.0).abs());
    println!("the largest of {} errors is {:e}", ours.len(), errors.fold(0.0, f64::max));
    ours.into_iter().zip(theirs).for_each(|(ours, theirs)| assert_close(ours, theirs, 0.01));
}
