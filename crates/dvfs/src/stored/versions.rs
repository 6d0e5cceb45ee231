//! Writes the newest form of each type that has had several, and reads whichever it finds.

use std::fmt;

use loadplan_core::solver::guard;
use loadplan_core::solver::versions::{self, Versioned};
use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::forms::{CurveForm, GraphForm, ProcessorForm, ScheduleForm, TaskForm};
use super::migration::{self, OldTask};
use crate::{Curve, Processor, Profile, Schedule, Task, TaskGraph};

macro_rules! store_with_versions {
    ($type:ident, $newest:literal, $form:ident, $migrate:path, $fields:expr) => {
        impl Versioned for $type {
            const NAME: &'static str = stringify!($type);
            const NEWEST: u32 = $newest;
            const FIELDS: &'static [&'static str] = $fields;

            fn read<'de, D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
                let form = match version {
                    $newest => $form::deserialize(fields)?,
                    _ => $migrate(version, fields)?,
                };
                form.open().map_err(D::Error::custom)
            }
        }

        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $form::new($newest, self).serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                versions::deserialize(deserializer)
            }
        }
    };
}

store_with_versions!(
    TaskGraph,
    3,
    GraphForm,
    migration::graph,
    &[
        "version",
        "profiles",
        "tasks",
        "edges",
        "files",
        "network",
        "platform_watts",
        "bytes_per_second",
        "machine",
    ]
);
store_with_versions!(
    Processor,
    3,
    ProcessorForm,
    migration::processor,
    &[
        "version",
        "name",
        "kind",
        "speed",
        "points",
        "work_per_cycle",
        "idle_watts",
        "switch_seconds",
        "clock_domain",
        "sleep_states",
        "one_frequency_per_task",
        "free_from",
        "hardware",
    ]
);
store_with_versions!(
    Curve,
    2,
    CurveForm,
    migration::curve,
    &["version", "points", "idle_watts", "gap", "stop_reason", "is_reachable",]
);
store_with_versions!(
    Schedule,
    2,
    ScheduleForm,
    migration::schedule,
    &["version", "spells", "transfers"]
);

/// A task that stands alone is stored as a version and a [`TaskForm`].
///
/// Old tasks have no version, and start with their cycles as a float. A format without field names can tell old from
/// new only by that first float. In such a format the version is therefore written as a negative float, since cycles
/// are never negative.
const TASK_VERSION: u32 = 3;

impl Serialize for Task {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_text = serializer.is_human_readable();
        let mut fields = serializer.serialize_struct("Task", 2)?;
        match is_text {
            true => fields.serialize_field("version", &TASK_VERSION)?,
            false => fields.serialize_field("version", &-f64::from(TASK_VERSION))?,
        }
        fields.serialize_field("task", &TaskForm::new(self, Profile::clone))?;
        fields.end()
    }
}

impl<'de> Deserialize<'de> for Task {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_struct("Task", TASK_FIELDS, AnyTask)
    }
}

const TASK_FIELDS: &[&str] = &["version", "task", "cycles", "name", "work"];

struct AnyTask;

impl<'de> Visitor<'de> for AnyTask {
    type Value = Task;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("struct Task")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Task, A::Error> {
        let first: f64 =
            fields.next_element()?.ok_or_else(|| A::Error::missing_field("version"))?;
        if first > -f64::from(TASK_VERSION) {
            return OldTask::read_rest(first, fields)?.open_alone().map_err(A::Error::custom);
        }
        accept_task_version(first)?;
        open_task(fields.next_element()?)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Task, A::Error> {
        let (mut task, mut cycles, mut name, mut work) = (None, None, None, None);
        while let Some(field) = fields.next_key::<String>()? {
            match field.as_str() {
                "version" => accept_task_version(fields.next_value()?)?,
                "task" => task = fields.next_value()?,
                "cycles" => cycles = Some(fields.next_value()?),
                "name" => name = fields.next_value()?,
                "work" => work = fields.next_value()?,
                _ => return Err(A::Error::unknown_field(&field, TASK_FIELDS)),
            }
        }
        match cycles {
            Some(cycles) => OldTask { cycles, name, work }.open_alone().map_err(A::Error::custom),
            None => open_task(task),
        }
    }
}

fn accept_task_version<E: serde::de::Error>(version: f64) -> Result<(), E> {
    guard::version(version.abs() as u32, TASK_VERSION).map_err(E::custom)
}

fn open_task<E: serde::de::Error>(form: Option<TaskForm<Profile>>) -> Result<Task, E> {
    form.ok_or_else(|| E::missing_field("task"))?.open(Ok).map_err(E::custom)
}
