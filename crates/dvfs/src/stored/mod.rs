//! The forms in which values are stored. Reading goes through the validating constructors.

mod graph;

pub(crate) use graph::{StoredGraph, StoredProfile, StoredTask};
use loadplan_core::InputError;
use loadplan_core::solver::guard;
use loadplan_core::solver::stored::{Achievement, declare};
use serde::{Deserialize, Serialize};

use crate::model::Hardware;
use crate::{Error, Mapping, OperatingPoint, Plan, Processor, Schedule, Spell, TaskGraph, check};
use loadplan_core::with_optional_end;

const VERSION: u32 = 1;

// Version 2 is written only for a processor that needs it.
with_optional_end!(StoredProcessor as "Processor" {
    version: u32, name: Option<String>, points: Vec<OperatingPoint>, idle_watts: f64, switch_seconds: f64; hardware: Hardware
} if version >= 2);

impl From<Processor> for StoredProcessor {
    fn from(processor: Processor) -> Self {
        let hardware =
            Some(processor.hardware.clone()).filter(|hardware| *hardware != Hardware::default());
        Self {
            version: if hardware.is_some() { 2 } else { 1 },
            hardware,
            name: processor.name().map(String::from),
            points: processor.points().to_vec(),
            idle_watts: processor.idle_watts(),
            switch_seconds: processor.switch_seconds(),
        }
    }
}

impl TryFrom<StoredProcessor> for Processor {
    type Error = Error;

    fn try_from(stored: StoredProcessor) -> Result<Self, Error> {
        guard::version(stored.version, 2)?;
        let bare = Self::from_hertz_and_watts(stored.points.iter().map(|p| (p.hertz, p.watts)))?;
        let named = stored.name.into_iter().fold(bare, Self::with_name);
        let Hardware { work_per_cycle, clock_domain, sleep_states, one_frequency_per_task } =
            stored.hardware.unwrap_or_default();
        let mut processor = named
            .with_idle_watts(stored.idle_watts)?
            .with_switch_seconds(stored.switch_seconds)?
            .with_work_per_cycle(work_per_cycle)?;
        processor.hardware.one_frequency_per_task = one_frequency_per_task;
        processor =
            clock_domain.as_deref().into_iter().try_fold(processor, Self::with_clock_domain)?;
        sleep_states.iter().copied().try_fold(processor, Self::with_sleep_state)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Mapping")]
pub(crate) struct StoredMapping {
    version: u32,
    graph: TaskGraph,
    processors: Vec<Processor>,
    orders: Vec<Vec<usize>>,
}

impl From<Mapping> for StoredMapping {
    fn from(mapping: Mapping) -> Self {
        let (processors, orders) = (mapping.processors().to_vec(), mapping.orders().to_vec());
        Self { version: VERSION, graph: mapping.graph().clone(), processors, orders }
    }
}

impl TryFrom<StoredMapping> for Mapping {
    type Error = Error;

    fn try_from(stored: StoredMapping) -> Result<Self, Error> {
        guard::version(stored.version, VERSION)?;
        let mapping = Self::new(&stored.graph, &stored.processors, stored.orders)?;
        declare::<Mapping>([Achievement::cost("makespan", mapping.makespan())]);
        Ok(mapping)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Schedule")]
pub(crate) struct StoredSchedule {
    version: u32,
    spells: Vec<Spell>,
}

impl From<Schedule> for StoredSchedule {
    fn from(schedule: Schedule) -> Self {
        Self { version: VERSION, spells: schedule.spells().to_vec() }
    }
}

impl TryFrom<StoredSchedule> for Schedule {
    type Error = InputError;

    fn try_from(stored: StoredSchedule) -> Result<Self, InputError> {
        guard::version(stored.version, VERSION)?;
        Ok(Self::new(stored.spells))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Plan")]
pub(crate) struct StoredPlan {
    version: u32,
    mapping: Mapping,
    deadline: f64,
    spells: Vec<Spell>,
}

impl From<Plan> for StoredPlan {
    fn from(plan: Plan) -> Self {
        let (mapping, spells) = (plan.mapping().clone(), plan.spells().to_vec());
        Self { version: VERSION, mapping, deadline: plan.deadline(), spells }
    }
}

impl TryFrom<StoredPlan> for Plan {
    type Error = Error;

    fn try_from(stored: StoredPlan) -> Result<Self, Error> {
        guard::version(stored.version, VERSION)?;
        let StoredPlan { mapping, deadline, spells, .. } = stored;
        check(mapping.graph(), mapping.processors(), deadline, Schedule::new(spells.clone()))?;
        let plan = Self::new(&mapping, deadline, spells);
        // The check has shown that each task has a spell, and one processor.
        let first = |task: usize| plan.spells_of(task)[0];
        for (processor, order) in mapping.orders().iter().enumerate() {
            let is_placed = order.iter().all(|&task| first(task).processor == processor);
            if !(is_placed && order.is_sorted_by(|&a, &b| first(a).start <= first(b).end())) {
                let field = format!("orders[{processor}]");
                return Err(InputError::new(field, "at odds with the spells", "plan again").into());
            }
        }
        let joules = plan.energy().joules();
        // The idle time is a difference, which rounding moves by a small share of the deadline.
        let idling = mapping.processors().iter().map(Processor::idle_watts).sum::<f64>() * deadline;
        let magnitude = joules + 1e-3 * idling;
        declare::<Plan>([Achievement { magnitude, ..Achievement::cost("energy", joules) }]);
        Ok(plan)
    }
}
