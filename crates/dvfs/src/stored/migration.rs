//! Reads the older forms, and turns each into the newest with the meaning that it had.
//!
//! - Bytes on a graph without a speed moved in no time, so the graph gets an infinite speed.
//! - Profiles and times by kind held on any processor, so they are marked as measured.
//! - A processor of a speed or a kind was a table of one point at 1 W, and stays that.

use std::fmt;
use std::sync::Arc;

use loadplan_core::solver::{guard, results};
use loadplan_core::{InputError, StopReason};
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, Error as _, MapAccess, SeqAccess, Visitor};

use super::forms::{
    CurveForm, GraphForm, NetworkForm, ProcessorForm, ScheduleForm, TaskForm, WorkForm,
};
use crate::{Edge, OperatingPoint, Profile, SleepState, Spell, Task};

/// Old tasks have no version. If one has more than cycles and a name, its `cycles` hold this marker, and a third field,
/// `work`, follows.
const HAS_WORK: f64 = -1.0;

#[derive(Deserialize)]
#[serde(remote = "Self", rename = "Task", deny_unknown_fields)]
pub(super) struct OldTask {
    pub cycles: f64,
    pub name: Option<String>,
    pub work: Option<OldWork>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum OldWork {
    Cycles {
        cycles: f64,
        fixed_share: f64,
    },
    ByKind {
        seconds: Vec<(Arc<str>, f64)>,
        fixed_share: f64,
    },
    Profile {
        profile: Profile,
        fixed_share: f64,
    },
    /// The index of an earlier task of the graph.
    ProfileOf(usize),
}

impl OldTask {
    /// Reads the fields that follow the cycles, in a format without field names.
    pub fn read_rest<'de, A: SeqAccess<'de>>(cycles: f64, mut fields: A) -> Result<Self, A::Error> {
        let name = fields.next_element()?.ok_or_else(|| A::Error::missing_field("name"))?;
        let work = if cycles == HAS_WORK { fields.next_element()?.flatten() } else { None };
        Ok(Self { cycles, name, work })
    }

    /// For a task that was stored outside a graph.
    pub fn open_alone(self) -> Result<Task, InputError> {
        let mut profiles = Vec::new();
        self.migrate(&[], &mut profiles)?.open(|index| Ok(profiles.swap_remove(index)))
    }

    /// `earlier` are the tasks before it in its graph. A new profile is added to `profiles`.
    fn migrate(
        self,
        earlier: &[TaskForm<usize>],
        profiles: &mut Vec<Profile>,
    ) -> Result<TaskForm<usize>, InputError> {
        let (work, fixed_share) = match self.work {
            None => (WorkForm::Cycles(self.cycles), 0.0),
            Some(OldWork::Cycles { cycles, fixed_share }) => {
                (WorkForm::Cycles(cycles), fixed_share)
            }
            Some(OldWork::ByKind { seconds, fixed_share }) => {
                (WorkForm::ByKind { seconds, as_measured: true }, fixed_share)
            }
            Some(OldWork::Profile { profile, fixed_share }) => {
                profiles.push(profile);
                (WorkForm::Profile { profile: profiles.len() - 1, as_measured: true }, fixed_share)
            }
            Some(OldWork::ProfileOf(task)) => match earlier.get(task).map(|task| &task.work) {
                Some(&WorkForm::Profile { profile, as_measured }) => {
                    (WorkForm::Profile { profile, as_measured }, 0.0)
                }
                _ => {
                    return Err(InputError::new(
                        "profile_of",
                        task,
                        "name an earlier task that has a profile",
                    ));
                }
            },
        };
        Ok(TaskForm {
            work,
            fixed_share,
            pins: None,
            name: self.name,
            label: None,
            task_type: None,
            earliest_start: 0.0,
        })
    }
}

impl<'de> Deserialize<'de> for OldTask {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields;
        impl<'de> Visitor<'de> for Fields {
            type Value = OldTask;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("struct Task")
            }

            fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<OldTask, A::Error> {
                OldTask::deserialize(MapAccessDeserializer::new(fields))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<OldTask, A::Error> {
                OldTask::read_rest(
                    fields.next_element()?.ok_or_else(|| A::Error::missing_field("cycles"))?,
                    fields,
                )
            }
        }
        deserializer.deserialize_struct("Task", &["cycles", "name", "work"], Fields)
    }
}

#[derive(Deserialize)]
struct GraphV1 {
    tasks: Vec<OldTask>,
    edges: Vec<Edge>,
    bytes_per_second: Option<f64>,
}

#[derive(Deserialize)]
struct GraphV2 {
    tasks: Vec<OldTask>,
    edges: Vec<Edge>,
    bytes_per_second: Option<f64>,
    machine: Option<Machine>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Machine {
    links: Vec<Vec<Option<f64>>>,
    platform_watts: f64,
}

pub(super) fn graph<'de, D: Deserializer<'de>>(
    version: u32,
    fields: D,
) -> Result<GraphForm, D::Error> {
    let GraphV2 { tasks: old_tasks, edges, bytes_per_second, machine } = if version == 1 {
        let GraphV1 { tasks, edges, bytes_per_second } = GraphV1::deserialize(fields)?;
        GraphV2 { tasks, edges, bytes_per_second, machine: None }
    } else {
        GraphV2::deserialize(fields)?
    };
    let (mut tasks, mut profiles) = (Vec::with_capacity(old_tasks.len()), Vec::new());
    for task in old_tasks {
        tasks.push(task.migrate(&tasks, &mut profiles).map_err(D::Error::custom)?);
    }
    let Machine { links, platform_watts } = machine.unwrap_or_default();
    let network = match (bytes_per_second, links.is_empty()) {
        (None, true) if edges.iter().all(|edge| edge.bytes() == 0.0) => NetworkForm::Unknown,
        (speed, true) => NetworkForm::BytesPerSecond(speed),
        (None, false) => NetworkForm::Links(links),
        (Some(speed), false) => {
            return Err(D::Error::custom(guard::refuse(
                "bytes_per_second",
                speed,
                "give either that or `links`",
            )));
        }
    };
    Ok(GraphForm { version, profiles, tasks, edges, files: Vec::new(), network, platform_watts })
}

#[derive(Deserialize)]
struct ProcessorV1 {
    name: Option<Arc<str>>,
    points: Vec<OperatingPoint>,
    idle_watts: f64,
    switch_seconds: f64,
}

#[derive(Deserialize)]
struct ProcessorV2 {
    name: Option<Arc<str>>,
    points: Vec<OperatingPoint>,
    idle_watts: f64,
    switch_seconds: f64,
    hardware: Option<Hardware>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Hardware {
    work_per_cycle: f64,
    clock_domain: Option<String>,
    sleep_states: Vec<SleepState>,
    one_frequency_per_task: bool,
}

pub(super) fn processor<'de, D: Deserializer<'de>>(
    version: u32,
    fields: D,
) -> Result<ProcessorForm, D::Error> {
    let ProcessorV2 { name, points, idle_watts, switch_seconds, hardware } = if version == 1 {
        let ProcessorV1 { name, points, idle_watts, switch_seconds } =
            ProcessorV1::deserialize(fields)?;
        ProcessorV2 { name, points, idle_watts, switch_seconds, hardware: None }
    } else {
        ProcessorV2::deserialize(fields)?
    };
    let Hardware { work_per_cycle, clock_domain, sleep_states, one_frequency_per_task } =
        hardware.unwrap_or(Hardware { work_per_cycle: 1.0, ..Hardware::default() });
    Ok(ProcessorForm {
        version,
        name,
        kind: None,
        speed: None,
        points,
        work_per_cycle,
        idle_watts,
        switch_seconds,
        clock_domain,
        sleep_states,
        one_frequency_per_task,
        free_from: 0.0,
    })
}

#[derive(Deserialize)]
struct CurveV1 {
    points: Vec<(f64, f64)>,
    idle_watts: f64,
    #[serde(with = "results::unbounded")]
    gap: f64,
    stop_reason: StopReason,
}

pub(super) fn curve<'de, D: Deserializer<'de>>(
    version: u32,
    fields: D,
) -> Result<CurveForm, D::Error> {
    let CurveV1 { points, idle_watts, gap, stop_reason } = CurveV1::deserialize(fields)?;
    Ok(CurveForm { version, points, idle_watts, gap, stop_reason, is_reachable: true })
}

#[derive(Deserialize)]
struct ScheduleV1 {
    spells: Vec<Spell>,
}

pub(super) fn schedule<'de, D: Deserializer<'de>>(
    version: u32,
    fields: D,
) -> Result<ScheduleForm, D::Error> {
    Ok(ScheduleForm {
        version,
        spells: ScheduleV1::deserialize(fields)?.spells,
        transfers: Vec::new(),
    })
}
