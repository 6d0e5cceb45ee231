//! The formats for serde. Each has a version, and whatever is read is checked as its constructor would check it.

use loadplan_core::solver::stored::{Achievement, declare};
use loadplan_core::solver::{guard, results};
use loadplan_core::{InputError, store_fields};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{
    Cluster, Cost, Curve, Cut, Error, Gpu, Layers, Order, Pass, Plan, Solution, Stage, Step, check,
};

store_fields!(
    Stage {
        forward: Cost,
        backward: Option<Cost>,
        input_gradient: Option<Cost>,
        weight_gradient: Option<Cost>,
        load_seconds: f64,
        fixed_memory: f64,
        memory_after_forward: Option<f64>,
        memory_after_input_gradient: Option<f64>,
    },
    Stage::validate
);

store_fields!(
    Gpu { kind: Option<String>, memory_limit: Option<f64>, idle_watts: Option<f64>, slowdown: f64 },
    Gpu::validate
);

store_fields!(Cluster { gpus: Vec<Gpu>, gpu_of_stage: Vec<usize>, link_seconds: Vec<f64> }, Cluster::validate);

store_fields!(Step { stages: Vec<Stage>, cluster: Cluster, microbatches: usize }, Step::validate);

store_fields!(Layers { by_kind: Vec<(Option<String>, Vec<Stage>)> }, Layers::validate);

store_fields!(Order { by_gpu: Vec<Vec<Pass>> }, |_| Ok(()));

store_fields!(Cut { layer_counts: Vec<usize>, plan: Plan }, |cut| {
    let stages = cut.plan.step.stages.len();
    guard::count("layer_counts.len()", cut.layer_counts.len(), stages..=stages)?;
    for &count in &cut.layer_counts {
        guard::count("a count of layers", count, 1..=crate::MAX_STAGES)?;
    }
    declare::<Cut>([Achievement::cost("makespan", cut.plan.makespan)]);
    Ok(())
});

store_fields!(Curve { solutions: Vec<Solution<Plan>> }, |curve| {
    results::curve("solutions", &curve.points())?;
    let first = curve.solutions[0].plan();
    match curve.solutions.iter().map(Solution::plan).all(|plan| plan.step == first.step && plan.joules().is_some()) {
        true => Ok(()),
        false => Err(InputError::new("solutions", "not the energies of one step", "plan again")),
    }
});

const PLAN_VERSION: u32 = 1;

/// The times, the memory and the energy are worked out again when a plan is read.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Plan", deny_unknown_fields)]
struct StoredPlan<StepOrBorrowed, OrderOrBorrowed> {
    version: u32,
    step: StepOrBorrowed,
    order: OrderOrBorrowed,
    deadline: f64,
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (step, order, deadline) = (&self.step, &self.order, self.deadline);
        StoredPlan { version: PLAN_VERSION, step, order, deadline }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Plan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        open_plan(StoredPlan::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

fn open_plan(stored: StoredPlan<Step, Order>) -> Result<Plan, Error> {
    guard::version(stored.version, PLAN_VERSION)?;
    let plan = check(&stored.step, stored.order)?.with_deadline(stored.deadline)?;
    let energy = plan.joules().map(|joules| Achievement::cost("energy", joules));
    declare::<Plan>(Vec::from_iter(
        [Achievement::cost("makespan", plan.makespan)].into_iter().chain(energy),
    ));
    Ok(plan)
}
