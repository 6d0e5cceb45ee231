//! The `dvfs.*` rows on real hardware's tables: `pipelines`, `power` and `workflows` in the data folder.

use std::collections::BTreeMap;

use loadplan::dvfs::{
    Edge, Mapping, Plan, Processor, Profile, Scheduler, Task, TaskGraph, energy_curve, min_energy,
};
use loadplan::{Budget, io};
use serde::Deserialize;

use crate::dvfs::checked;
use crate::timing::{mean, median_seconds, seconds};
use crate::{Measure, Outcome, Target, data, ensure, peer};

pub(crate) const MEASURES: &[Measure] = &[
    ("dvfs.pipeline_excess", Target::AtMost(0.002), pipeline_excess),
    ("dvfs.lowtime_speedup", Target::AtLeast(500.0), lowtime_speedup),
    ("dvfs.shared_clock_kept", Target::AtLeast(0.92), shared_clock_kept),
];

/// A training step, as the data has it.
#[derive(Debug, Deserialize)]
pub struct Step {
    idle_watts: f64,
    /// Each (MHz, seconds, joules).
    tables: BTreeMap<String, Vec<(f64, f64, f64)>>,
    tasks: Vec<Pass>,
    orders: Vec<Vec<usize>>,
    edges: Vec<(usize, usize)>,
}

#[derive(Debug, Deserialize)]
struct Pass {
    table: String,
}

/// A row of `pipelines/expected.csv`.
#[derive(Debug, Deserialize)]
pub struct Case {
    /// For [`Step::read`].
    pub file: String,
    /// How the deadline was chosen.
    pub case: String,
    /// In seconds.
    pub deadline: f64,
    /// With every pass at its quickest.
    pub full_speed_joules: f64,
    /// HiGHS's optimum where passes may mix frequencies.
    pub lp_joules: f64,
    /// What HiGHS proved for one frequency per pass.
    pub milp_bound: Option<f64>,
}

impl Case {
    /// Every row.
    ///
    /// # Errors
    /// If the table cannot be read.
    pub fn all() -> Outcome<Vec<Self>> {
        Ok(csv::Reader::from_path(data("pipelines/expected.csv")?)?
            .deserialize()
            .collect::<Result<_, _>>()?)
    }
}

impl Step {
    /// From a file in `pipelines`.
    ///
    /// # Errors
    /// If it cannot be read.
    pub fn read(file: &str) -> Outcome<Self> {
        Ok(serde_json::from_slice(&std::fs::read(data("pipelines")?.join(file))?)?)
    }

    /// On GPUs that keep one frequency per pass, or may mix.
    ///
    /// # Errors
    /// If the step is not valid.
    pub fn mapping(&self, may_mix: bool) -> Outcome<Mapping> {
        let mut profiles = BTreeMap::new();
        for (name, options) in &self.tables {
            let options = options
                .iter()
                .map(|&(megahertz, seconds, joules)| (megahertz * 1e6, seconds, joules));
            profiles.insert(name, Profile::from_hertz_seconds_and_joules(options)?);
        }
        let tasks = self.tasks.iter().map(|pass| Task::of_profile(&profiles[&pass.table]));
        let graph = TaskGraph::new(
            tasks,
            self.edges.iter().map(|&(parent, child)| Edge::new(parent, child)),
        )?;
        let gpu = Processor::of_kind("GPU").with_idle_watts(self.idle_watts)?;
        let gpu = if may_mix { gpu } else { gpu.with_one_frequency_per_task() };
        Ok(Mapping::new(&graph, &vec![gpu; self.orders.len()], self.orders.clone())?)
    }
}

fn pipeline_excess() -> Outcome<f64> {
    let mut excess = Vec::new();
    for Case { file, case, deadline, lp_joules, .. } in
        Case::all()?.into_iter().filter(|row| row.case != "lowtime")
    {
        let mapping = Step::read(&file)?.mapping(false)?;
        let (best, time) = seconds(|| min_energy(&mapping, deadline, &Budget::default()));
        let above = checked(best?.plan())? / lp_joules - 1.0;
        eprintln!("  {file}, {case}: {:.3}% in {time:.2} s", 100.0 * above);
        excess.push(above);
    }
    Ok(mean(&excess))
}

fn lowtime_speedup() -> Outcome<f64> {
    const GAP: f64 = 1e-5;
    let step = Step::read("instances/bloom-a100-4x32.json")?;
    let (curve, ours) = median_seconds(|| -> Outcome<_> {
        Ok(energy_curve(&step.mapping(true)?, &Budget::default().with_target_gap(GAP))?)
    });
    let curve = curve?;
    ensure(curve.gap() <= GAP, || format!("the curve is unfinished: {curve}"))?;
    let turns =
        step.orders.iter().flat_map(|order| order.windows(2)).map(|pair| (pair[0], pair[1]));
    let problem = serde_json::json!({
        "idle_watts": step.idle_watts,
        "tables": Vec::from_iter(step.tables.values()),
        "tasks": Vec::from_iter(step.tasks.iter().map(|pass| step.tables.keys().position(|name| *name == pass.table))),
        "edges": Vec::from_iter(step.edges.iter().copied().chain(turns)),
    });
    let answer = peer::run(
        "lowtime",
        include_str!("../peers/lowtime_curve.py"),
        "0.001",
        &problem.to_string(),
    )?;
    let (theirs, plans) = answer.trim().split_once(' ').ok_or("lowtime gave no time")?;
    eprintln!(
        "  lowtime: {plans} plans in {theirs} s. Ours: {} points in {ours:.3} s",
        curve.points().len()
    );
    Ok(theirs.parse::<f64>()? / ours)
}

pub(crate) fn workflow_files() -> Outcome<Vec<std::path::PathBuf>> {
    let mut files = data("workflows")?
        .read_dir()?
        .map(|entry| Ok(entry?.path()))
        .collect::<Outcome<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|end| end == "json"));
    files.sort();
    // One run is there in several versions of the format, as in `run.v1.2.json`.
    files.dedup_by_key(|file| {
        file.file_name().and_then(|name| Some(name.to_str()?.split('.').next()?.to_owned()))
    });
    Ok(files)
}

fn shared_clock_kept() -> Outcome<f64> {
    let (mut separate, mut shared) = (Vec::new(), Vec::new());
    for (first, count) in [(1, 4), (4, 3), (7, 1)] {
        let core = io::read_processor(data(&format!("power/cores/sm8150-cpu{first}.csv"))?)?;
        shared.extend(vec![core.clone().with_clock_domain(&format!("cluster{first}"))?; count]);
        separate.extend(vec![core; count]);
    }
    let mut kept = Vec::new();
    for file in workflow_files()? {
        let graph = io::read_workflow(&file)?.with_bytes_per_second(125e6)?;
        let heft = Scheduler::Heft.map(&graph, &separate)?;
        let deadline = 1.1 * heft.makespan();
        let full = checked(&Plan::at_full_speed(&heft, deadline)?)?;
        let saving = |cores: &[Processor]| -> Outcome<f64> {
            let mapping = Mapping::new(&graph, cores, heft.orders().to_vec())?;
            Ok(1.0 - checked(min_energy(&mapping, deadline, &Budget::default())?.plan())? / full)
        };
        let (alone, (together, time)) = (saving(&separate)?, seconds(|| saving(&shared)));
        let together = together?;
        eprintln!(
            "  {}: {:.1}% of {:.1}% in {time:.2} s",
            file.file_stem().unwrap_or_default().display(),
            100.0 * together,
            100.0 * alone
        );
        kept.push(together / alone);
    }
    Ok(mean(&kept))
}
