//! Graphs and platforms as their producers write them.

use loadplan::io::{self, WorkerTable};
use loadplan::{Budget, dvfs, fleet, star};

use crate::{data_folder, files_in};

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn dot_files_are_read_and_planned_once_they_have_times() {
    let processors = [dvfs::Processor::of_kind("cpu"), dvfs::Processor::of_kind("cpu")];
    let plan = |graph: &_| dvfs::min_makespan(graph, &processors, &Budget::default());
    for file in files_in(&data_folder().join("from-the-field"), &["dot", "gv"]) {
        let mut graph = io::read_dot(&file).unwrap().with_bytes_per_second(1e8).unwrap();
        assert!(graph.edges().len() > 0, "{file:?}");
        if !graph.tasks().iter().all(dvfs::Task::has_time) {
            assert!(plan(&graph).is_err(), "{file:?}");
            graph = io::parse_task_times(&times_by_label(&graph), &graph).unwrap();
        }
        assert!(plan(&graph).unwrap().objective() > 0.0, "{file:?}");
    }
}

/// A table as a user would write it: a row for each label's first line, or else for the id.
fn times_by_label(graph: &dvfs::TaskGraph) -> String {
    let tasks = graph.tasks().iter().filter(|task| !task.has_time() || task.cycles() > 0.0);
    let names = tasks.filter_map(|task| task.label().or(task.name())?.lines().next());
    let rows = names.map(|name| format!("\"{}\",60\n", name.replace('"', "\"\"")));
    format!("task,cpu\n{}", String::from_iter(std::collections::BTreeSet::from_iter(rows)))
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn platforms_are_planned_as_stars_and_as_fleets() {
    const BYTES: f64 = 1e10;
    let table = WorkerTable::default().with_flop_per_byte(100.0);
    let budget = Budget::default().with_work_limit(1_000_000);
    let folders = ["from-the-field", "platforms"].map(|name| data_folder().join(name));
    for file in folders.iter().flat_map(|folder| files_in(folder, &["xml"])) {
        let (workers, fleet) = (table.read(&file).unwrap(), table.read_fleet(&file).unwrap());
        assert_eq!(workers.len(), fleet.workers().len(), "{file:?}");
        let without_transfers =
            BYTES / workers.iter().map(|worker| 1.0 / worker.compute_rate()).sum::<f64>();
        let in_turn = star::min_makespan(&workers, BYTES, &budget).unwrap();
        let at_once = fleet::min_makespan(&fleet, BYTES, &budget).unwrap();
        assert!(in_turn.objective().min(at_once.objective()) >= without_transfers, "{file:?}");
    }
}
