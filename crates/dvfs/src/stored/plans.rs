//! The types that have had only one stored form.

use loadplan_core::solver::stored::{Achievement, declare};
use loadplan_core::solver::{guard, results};
use loadplan_core::{InputError, store_fields};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::forms::{LinksForm, NodeForm};
use crate::check::replay::replay;
use crate::{
    Energy, Error, Mapping, Network, OperatingPoint, Plan, Processor, Profile, Schedule, Spell,
    TaskGraph, TaskPlan,
};

const VERSION: u32 = 1;

/// Stores a type as a version and some fields. Each field comes with the expression that gets it from a value, and
/// `$open` builds the value from the fields.
macro_rules! store_by_constructor {
    ($type:ident as $name:literal, |$value:ident| { $($field:ident: $kind:ty = $get:expr),+ }, $open:expr) => {
        const _: () = {
            #[derive(Serialize, Deserialize)]
            #[serde(rename = $name)]
            struct Form {
                version: u32,
                $($field: $kind),+
            }

            impl Serialize for $type {
                fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    let $value = self;
                    Form { version: VERSION, $($field: $get),+ }.serialize(serializer)
                }
            }

            impl<'de> Deserialize<'de> for $type {
                fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    let Form { version, $($field),+ } = Form::deserialize(deserializer)?;
                    guard::version(version, VERSION).map_err(D::Error::custom)?;
                    $open.map_err(D::Error::custom)
                }
            }
        };
    };
}

store_by_constructor!(Profile as "Profile", |profile| {
    hertz_seconds_joules: Vec<(f64, f64, f64)> = profile.options().to_vec()
}, Profile::allowing_no_energy(hertz_seconds_joules));

store_by_constructor!(Network as "Network", |network| {
    nodes: Vec<NodeForm> = network.nodes().iter().map(NodeForm::new).collect(),
    links: LinksForm = LinksForm::new(network),
    is_shared: bool = network.is_shared()
}, links.open(nodes, is_shared));

store_by_constructor!(Mapping as "Mapping", |mapping| {
    graph: TaskGraph = mapping.graph().clone(),
    processors: Vec<Processor> = mapping.processors().to_vec(),
    orders: Vec<Vec<usize>> = mapping.orders().to_vec()
}, open_mapping(&graph, &processors, orders));

store_by_constructor!(Plan as "Plan", |plan| {
    mapping: Mapping = plan.mapping().clone(),
    deadline: f64 = plan.deadline(),
    spells: Vec<Spell> = plan.spells().to_vec()
}, open_plan(&mapping, deadline, spells));

store_fields!(Energy { busy: f64, idle: f64, platform: f64 }, |energy| {
    results::amounts("busy", [energy.busy])?;
    results::amounts("idle", [energy.idle])?;
    results::amounts("platform", [energy.platform])
});

store_fields!(TaskPlan { parts: Vec<(OperatingPoint, f64)>, energy: Energy }, |plan| {
    results::amounts("parts", plan.parts.iter().map(|part| part.1))
});

fn open_mapping(
    graph: &TaskGraph,
    processors: &[Processor],
    orders: Vec<Vec<usize>>,
) -> Result<Mapping, Error> {
    let mapping = Mapping::new(graph, processors, orders)?;
    declare::<Mapping>([Achievement::cost("makespan", mapping.makespan())]);
    Ok(mapping)
}

fn open_plan(mapping: &Mapping, deadline: f64, spells: Vec<Spell>) -> Result<Plan, Error> {
    let deadline = guard::non_negative("deadline", deadline, "time")?;
    // `check` would refuse a table that draws less than idling, but a plan that was stored with one must open.
    for task in (0..mapping.assignment().len()).filter(|&task| !mapping.host(task).has_table()) {
        mapping.instance.require_power(task, mapping.assignment()[task])?;
    }
    mapping.instance.require_plain_timing()?;
    let schedule = Schedule::new(spells);
    replay(mapping.graph(), mapping.processors(), Some(deadline), &schedule, 0.0)?;
    let plan = Plan::new(mapping, deadline, schedule.spells);
    // The replay has shown that each task has a spell, and one processor.
    let first = |task: usize| plan.spells_of(task)[0];
    for (processor, order) in mapping.orders().iter().enumerate() {
        let is_assigned = order.iter().all(|&task| first(task).processor == processor);
        if !(is_assigned && order.is_sorted_by(|&a, &b| first(a).start <= first(b).end())) {
            let field = format!("orders[{processor}]");
            return Err(InputError::new(field, "at odds with the spells", "plan again").into());
        }
    }
    let joules = plan.energy().joules();
    // The idle time is a difference, which rounding moves by a small share of the deadline.
    let idling = mapping.processors().iter().map(Processor::idle_watts).sum::<f64>() * deadline;
    declare::<Plan>([Achievement {
        magnitude: joules + 1e-3 * idling,
        ..Achievement::cost("energy", joules)
    }]);
    Ok(plan)
}
