use std::collections::BTreeMap;

use loadplan::Budget;
use loadplan::dvfs::generate::lu_graph;
use loadplan::dvfs::published::Method;
use loadplan::dvfs::{Plan, Processor, Scheduler, TaskGraph, check, map_and_scale, min_energy};
use loadplan::io::{read_processor, read_stg, read_workflow};

use crate::{Expected, data_folder, files_in};

fn checked(plan: &Plan) -> f64 {
    let (graph, processors) = (plan.mapping().graph(), plan.mapping().processors());
    check(graph, processors, plan.deadline(), plan).unwrap().joules()
}

/// Plans by every method, a quarter later than HEFT ends.
fn plan_every_way(name: &std::path::Path, graph: &TaskGraph, processors: &[Processor]) {
    let mapping = Scheduler::Heft.map(graph, processors).unwrap();
    let deadline = 1.25 * mapping.makespan();
    let best = min_energy(&mapping, deadline, &Budget::default()).unwrap();
    assert!(best.is_optimal(), "{name:?}: {best}");
    let least = checked(best.plan());
    let by_method = |method: Method| checked(&method.plan(&mapping, deadline).unwrap());
    assert!(Method::all().all(|method| least <= by_method(method) * (1.0 + 1e-9)), "{name:?}");
    let budget = Budget::default().with_work_limit(3_000_000);
    let free = checked(map_and_scale(graph, processors, deadline, &budget).unwrap().plan());
    assert!(free <= least * (1.0 + 1e-9), "{name:?}");
    let full = checked(&Plan::at_full_speed(&mapping, deadline).unwrap());
    let [mvfs, scaled, remapped] =
        [by_method(Method::Mvfs), least, free].map(|j| 100.0 * (1.0 - j / full));
    println!(
        "{name:?}: MVFS saves {mvfs:.1}%, min_energy {scaled:.1}%, map_and_scale {remapped:.1}%"
    );
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn every_graph_is_planned() {
    let processors = vec![Processor::xscale().with_idle_watts(0.04).unwrap(); 8];
    for file in files_in(&data_folder().join("workflows"), &["json"]) {
        let graph = read_workflow(&file).unwrap().with_bytes_per_second(125e6).unwrap();
        plan_every_way(&file, &graph, &processors);
    }
    for file in crate::dvfs_files::stg_files() {
        plan_every_way(&file, &read_stg(&file).unwrap(), &processors);
    }
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn every_power_table_is_planned() {
    let (folder, graph) = (data_folder().join("power"), lu_graph(14, 1).unwrap());
    let mut files = files_in(&folder.join("cores"), &["csv"]);
    files.retain(|file| Expected::of(&folder, file).0["max_power"].parse() != Ok(0.0));
    let cores: Vec<_> = files.iter().map(|file| read_processor(file).unwrap()).collect();
    for (file, core) in files.iter().zip(&cores) {
        plan_every_way(file, &graph, &vec![core.clone(); 4]);
    }
    plan_every_way(&folder, &graph, &cores);
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn no_schedule_beats_a_published_optimum() {
    let folder = data_folder().join("stg");
    let mut table = csv::Reader::from_path(folder.join("optimal.csv")).unwrap();
    let mut excess: BTreeMap<String, Vec<f64>> = BTreeMap::new();
    for row in table.deserialize::<(String, usize, f64, f64, Option<f64>)>() {
        let (file, count, lower, upper, optimal) = row.unwrap();
        let graph = read_stg(folder.join(&file)).unwrap();
        let processors = vec![Processor::from_hertz_and_watts([(1.0, 1.0)]).unwrap(); count];
        let best = loadplan::dvfs::min_makespan(
            &graph,
            &processors,
            &Budget::default().with_work_limit(30_000_000),
        )
        .unwrap();
        assert!(best.bound() <= optimal.unwrap_or(upper) * (1.0 + 1e-9), "{best} on {file}");
        let rules =
            Scheduler::all().map(|rule| (rule.to_string(), rule.map(&graph, &processors).unwrap()));
        for (scheduler, mapping) in rules.chain([("min_makespan".into(), best.into_plan())]) {
            checked(&Plan::at_full_speed(&mapping, mapping.makespan()).unwrap());
            assert!(mapping.makespan() >= optimal.unwrap_or(lower), "{scheduler} on {file}");
            let above = optimal.map(|optimal| mapping.makespan() / optimal - 1.0);
            excess.entry(scheduler).or_default().extend(above);
        }
    }
    assert!(!excess.is_empty());
    for (scheduler, excess) in excess {
        let mean = 100.0 * excess.iter().sum::<f64>() / excess.len() as f64;
        let worst = 100.0 * excess.iter().copied().fold(0.0, f64::max);
        let (hits, all) = (excess.iter().filter(|&&above| above == 0.0).count(), excess.len());
        println!(
            "{scheduler}: {mean:.1}% above on average, {worst:.1}% at worst; optimal in {hits} of {all}"
        );
    }
}
