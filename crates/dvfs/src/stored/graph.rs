//! The stored forms of tasks and graphs. Version 2 adds times by kind and links by pair, and is written only
//! for a graph that has either.

use std::fmt;
use std::sync::Arc;

use loadplan_core::solver::guard;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Edge, Error, Task, TaskGraph};

/// In place of the cycles of a task whose times follow.
const HAS_TIMES: f64 = -1.0;

/// A struct whose last field is there only if its first says so. Formats without names, such as bincode,
/// cannot tell otherwise, and would read past the end of version 1.
macro_rules! with_optional_end {
    ($form:ident as $name:literal $($strictness:ident)? { $first:ident: $first_type:ty, $($field:ident: $type:ty),+; $last:ident: $last_type:ty } if $has_last:expr) => {
        #[derive(Serialize, Deserialize)]
        #[serde(remote = "Self", rename = $name $(, $strictness)?)]
        pub(crate) struct $form {
            $first: $first_type,
            $($field: $type,)+
            #[serde(default, skip_serializing_if = "Option::is_none")]
            $last: Option<$last_type>,
        }

        impl Serialize for $form {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> Deserialize<'de> for $form {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Fields;
                impl<'de> Visitor<'de> for Fields {
                    type Value = $form;

                    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                        f.write_str(concat!("struct ", $name))
                    }

                    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<$form, A::Error> {
                        $form::deserialize(MapAccessDeserializer::new(map))
                    }

                    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<$form, A::Error> {
                        let $first = next(&mut fields, stringify!($first))?;
                        $(let $field = next(&mut fields, stringify!($field))?;)+
                        let $last = if $has_last { next(&mut fields, stringify!($last))? } else { None };
                        Ok($form { $first, $($field,)+ $last })
                    }
                }
                let names = &[stringify!($first), $(stringify!($field),)+ stringify!($last)];
                deserializer.deserialize_struct($name, names, Fields)
            }
        }
    };
}

fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(
    fields: &mut A,
    name: &'static str,
) -> Result<T, A::Error> {
    fields.next_element()?.ok_or_else(|| A::Error::missing_field(name))
}

with_optional_end!(StoredTask as "Task" deny_unknown_fields { cycles: f64, name: Option<String>; seconds: Vec<(Arc<str>, f64)> } if cycles == HAS_TIMES);

// Among the links, `None` is an infinite speed, which JSON cannot hold.
with_optional_end!(StoredGraph as "TaskGraph" {
    version: u32, tasks: Vec<Task>, edges: Vec<Edge>, bytes_per_second: Option<f64>; links: Vec<Vec<Option<f64>>>
} if version >= 2);

impl From<Task> for StoredTask {
    fn from(task: Task) -> Self {
        let seconds = task.seconds_by_kind().map(<[_]>::to_vec);
        let cycles = if seconds.is_some() { HAS_TIMES } else { task.cycles() };
        Self { cycles, name: task.name().map(String::from), seconds }
    }
}

impl From<StoredTask> for Task {
    fn from(StoredTask { cycles, name, seconds }: StoredTask) -> Self {
        name.into_iter()
            .fold(seconds.map_or(Self::new(cycles), Self::of_seconds_on), Self::with_name)
    }
}

impl From<TaskGraph> for StoredGraph {
    fn from(graph: TaskGraph) -> Self {
        let row =
            |row: &Vec<f64>| row.iter().map(|&speed| speed.is_finite().then_some(speed)).collect();
        let is_extended = graph.links().is_some() || !graph.times.is_empty();
        Self {
            version: if is_extended { 2 } else { 1 },
            tasks: graph.tasks().to_vec(),
            edges: graph.edges().collect(),
            bytes_per_second: graph.bytes_per_second(),
            links: is_extended.then(|| graph.links().into_iter().flatten().map(row).collect()),
        }
    }
}

impl TryFrom<StoredGraph> for TaskGraph {
    type Error = Error;

    fn try_from(stored: StoredGraph) -> Result<Self, Error> {
        guard::version(stored.version, 2)?;
        let graph = Self::new(stored.tasks, stored.edges)?;
        let row = |row: Vec<Option<f64>>| {
            Vec::from_iter(row.into_iter().map(|speed| speed.unwrap_or(f64::INFINITY)))
        };
        match (stored.links.filter(|links| !links.is_empty()), stored.bytes_per_second) {
            (None, speed) => speed.into_iter().try_fold(graph, Self::with_bytes_per_second),
            (Some(links), None) => graph.with_links(links.into_iter().map(row)),
            (Some(_), Some(speed)) => {
                Err(guard::refuse("bytes_per_second", speed, "give either that or `links`").into())
            }
        }
    }
}
