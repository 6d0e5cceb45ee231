//! The stored forms of tasks and graphs. Version 2 adds all but cycles, names, edges and one speed of the network, and is
//! written only for a graph that needs it.

use std::collections::HashMap;
use std::sync::Arc;

use loadplan_core::InputError;
use loadplan_core::solver::guard;
use serde::{Deserialize, Serialize};

use crate::{Edge, Error, Profile, Task, TaskGraph};
use loadplan_core::with_optional_end;

/// In place of the cycles of a task whose work follows.
const HAS_WORK: f64 = -1.0;

with_optional_end!(StoredTask as "Task" deny_unknown_fields { cycles: f64, name: Option<String>; work: Work } if cycles == HAS_WORK);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Work {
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

with_optional_end!(StoredGraph as "TaskGraph" {
    version: u32, tasks: Vec<StoredTask>, edges: Vec<Edge>, bytes_per_second: Option<f64>; machine: Machine
} if version >= 2);

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Machine {
    /// `None` is an infinite speed, which JSON cannot hold.
    links: Vec<Vec<Option<f64>>>,
    platform_watts: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Profile")]
pub(crate) struct StoredProfile {
    version: u32,
    hertz_seconds_joules: Vec<(f64, f64, f64)>,
}

impl From<Profile> for StoredProfile {
    fn from(profile: Profile) -> Self {
        Self { version: 1, hertz_seconds_joules: profile.options().to_vec() }
    }
}

impl TryFrom<StoredProfile> for Profile {
    type Error = Error;

    fn try_from(stored: StoredProfile) -> Result<Self, Error> {
        guard::version(stored.version, 1)?;
        Self::from_hertz_seconds_and_joules(stored.hertz_seconds_joules)
    }
}

impl From<Task> for StoredTask {
    fn from(task: Task) -> Self {
        let (cycles, fixed_share) = (task.cycles(), task.fixed_share());
        let work = match (task.seconds_by_kind(), task.profile()) {
            (Some(seconds), _) => Some(Work::ByKind { seconds: seconds.to_vec(), fixed_share }),
            (_, Some(profile)) => Some(Work::Profile { profile: profile.clone(), fixed_share }),
            _ => (fixed_share != 0.0).then_some(Work::Cycles { cycles, fixed_share }),
        };
        Self {
            cycles: if work.is_some() { HAS_WORK } else { cycles },
            name: task.name().map(String::from),
            work,
        }
    }
}

impl StoredTask {
    fn after(self, earlier: &[Task]) -> Result<Task, InputError> {
        let task = match self.work {
            None => Task::new(self.cycles),
            Some(Work::Cycles { cycles, fixed_share }) => {
                Task::new(cycles).with_fixed_share(fixed_share)
            }
            Some(Work::ByKind { seconds, fixed_share }) => {
                Task::of_seconds_on(seconds).with_fixed_share(fixed_share)
            }
            Some(Work::Profile { profile, fixed_share }) => {
                Task::of_profile(&profile).with_fixed_share(fixed_share)
            }
            Some(Work::ProfileOf(task)) => {
                Task::of_profile(earlier.get(task).and_then(Task::profile).ok_or_else(|| {
                    InputError::new("profile_of", task, "name an earlier task that has a profile")
                })?)
            }
        };
        Ok(self.name.into_iter().fold(task, Task::with_name))
    }
}

impl TryFrom<StoredTask> for Task {
    type Error = InputError;

    fn try_from(stored: StoredTask) -> Result<Self, InputError> {
        stored.after(&[])
    }
}

impl From<TaskGraph> for StoredGraph {
    fn from(graph: TaskGraph) -> Self {
        let mut firsts = HashMap::new();
        let tasks = Vec::from_iter(graph.tasks().iter().enumerate().map(|(index, task)| {
            let stored = StoredTask::from(task.clone());
            match task.profile().map(|profile| *firsts.entry(profile.identity()).or_insert(index)) {
                Some(first) if first < index => {
                    StoredTask { work: Some(Work::ProfileOf(first)), ..stored }
                }
                _ => stored,
            }
        }));
        let row =
            |row: &Vec<f64>| row.iter().map(|&speed| speed.is_finite().then_some(speed)).collect();
        let is_extended =
            graph.links().is_some() || !graph.counts_in_cycles() || graph.platform_watts() > 0.0;
        let links = graph.links().into_iter().flatten().map(row).collect();
        Self {
            version: if is_extended { 2 } else { 1 },
            tasks,
            edges: graph.edges().collect(),
            bytes_per_second: graph.bytes_per_second(),
            machine: is_extended
                .then_some(Machine { links, platform_watts: graph.platform_watts() }),
        }
    }
}

impl TryFrom<StoredGraph> for TaskGraph {
    type Error = Error;

    fn try_from(stored: StoredGraph) -> Result<Self, Error> {
        guard::version(stored.version, 2)?;
        let mut tasks = Vec::with_capacity(stored.tasks.len());
        for task in stored.tasks {
            tasks.push(task.after(&tasks)?);
        }
        let Machine { links, platform_watts } = stored.machine.unwrap_or_default();
        let graph = Self::new(tasks, stored.edges)?.with_platform_watts(platform_watts)?;
        let row = |row: Vec<Option<f64>>| {
            Vec::from_iter(row.into_iter().map(|speed| speed.unwrap_or(f64::INFINITY)))
        };
        match (links.is_empty(), stored.bytes_per_second) {
            (true, speed) => speed.into_iter().try_fold(graph, Self::with_bytes_per_second),
            (false, None) => graph.with_links(links.into_iter().map(row)),
            (false, Some(speed)) => {
                Err(guard::refuse("bytes_per_second", speed, "give either that or `links`").into())
            }
        }
    }
}
