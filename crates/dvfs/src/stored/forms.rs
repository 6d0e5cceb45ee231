//! The newest forms of tasks, graphs, processors and curves.

use std::sync::Arc;

use loadplan_core::solver::{guard, results};
use loadplan_core::{InputError, StopReason};
use serde::{Deserialize, Serialize};

use crate::graph::task::Work;
use crate::{Curve, Edge, Error, OperatingPoint, Processor, Profile, SleepState, Task, TaskGraph};

/// `P` is a profile for a task that stands alone, and an index into the graph's profiles for a task in a graph.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Task", deny_unknown_fields)]
pub(super) struct TaskForm<P> {
    pub work: WorkForm<P>,
    pub fixed_share: f64,
    pub pins: Option<Vec<usize>>,
    pub name: Option<String>,
    pub label: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Work", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum WorkForm<P> {
    Unknown,
    Cycles(f64),
    Seconds { seconds: f64, recorded_hertz: Option<f64> },
    ByKind { seconds: Vec<(Arc<str>, f64)>, as_measured: bool },
    Profile { profile: P, as_measured: bool },
}

impl<P> TaskForm<P> {
    pub fn new(task: &Task, store_profile: impl FnOnce(&Profile) -> P) -> Self {
        let as_measured = task.has_times_as_measured();
        Self {
            work: match &task.work {
                Work::Unknown => WorkForm::Unknown,
                Work::Cycles(cycles) => WorkForm::Cycles(*cycles),
                &Work::Seconds(seconds) => {
                    WorkForm::Seconds { seconds, recorded_hertz: task.recorded_hertz() }
                }
                Work::ByKind(times) => WorkForm::ByKind { seconds: times.to_vec(), as_measured },
                Work::Profiled(profile) => {
                    WorkForm::Profile { profile: store_profile(profile), as_measured }
                }
            },
            fixed_share: task.fixed_share(),
            pins: task.pins().map(Vec::from),
            name: task.name().map(String::from),
            label: task.label().map(String::from),
        }
    }

    pub fn open(
        self,
        open_profile: impl FnOnce(P) -> Result<Profile, InputError>,
    ) -> Result<Task, InputError> {
        let mark = |task: Task, as_measured| {
            if as_measured { task.with_times_as_measured() } else { task }
        };
        let task = match self.work {
            WorkForm::Unknown => Task::untimed(),
            WorkForm::Cycles(cycles) => Task::new(cycles),
            WorkForm::Seconds { seconds, recorded_hertz } => recorded_hertz
                .into_iter()
                .fold(Task::of_seconds(seconds), Task::with_recorded_hertz),
            WorkForm::ByKind { seconds, as_measured } => {
                mark(Task::of_seconds_on(seconds), as_measured)
            }
            WorkForm::Profile { profile, as_measured } => {
                mark(Task::of_profile(&open_profile(profile)?), as_measured)
            }
        };
        let task =
            self.pins.into_iter().fold(task.with_fixed_share(self.fixed_share), Task::pinned_to);
        Ok(self
            .label
            .into_iter()
            .fold(self.name.into_iter().fold(task, Task::with_name), Task::with_label))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "TaskGraph", deny_unknown_fields)]
pub(super) struct GraphForm {
    #[serde(skip_deserializing)]
    pub version: u32,
    pub profiles: Vec<Profile>,
    pub tasks: Vec<TaskForm<usize>>,
    pub edges: Vec<Edge>,
    pub network: Network,
    pub platform_watts: f64,
}

/// A speed of `None` is infinite, which JSON cannot hold.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Network {
    Unknown,
    BytesPerSecond(Option<f64>),
    Links(Vec<Vec<Option<f64>>>),
}

impl GraphForm {
    pub fn new(version: u32, graph: &TaskGraph) -> Self {
        let finite = |speed: &f64| speed.is_finite().then_some(*speed);
        let task = |(index, task)| TaskForm::new(task, |_| graph.index.profile_of[index] as usize);
        Self {
            version,
            profiles: graph.index.profiles.clone(),
            tasks: graph.tasks().iter().enumerate().map(task).collect(),
            edges: graph.edges().collect(),
            network: match (graph.bytes_per_second(), graph.links()) {
                (Some(speed), _) => Network::BytesPerSecond(finite(&speed)),
                (_, Some(links)) => Network::Links(
                    links.iter().map(|row| row.iter().map(finite).collect()).collect(),
                ),
                _ => Network::Unknown,
            },
            platform_watts: graph.platform_watts(),
        }
    }

    pub fn open(self) -> Result<TaskGraph, Error> {
        let profile = |index: usize| {
            let remedy =
                || format!("the graph has {} profiles, which count from 0", self.profiles.len());
            self.profiles
                .get(index)
                .cloned()
                .ok_or_else(|| InputError::new("profile", index, remedy()))
        };
        let tasks =
            self.tasks.into_iter().map(|task| task.open(profile)).collect::<Result<Vec<_>, _>>()?;
        let graph = TaskGraph::new(tasks, self.edges)?.with_platform_watts(self.platform_watts)?;
        let speed = |speed: Option<f64>| speed.unwrap_or(f64::INFINITY);
        match self.network {
            Network::Unknown => Ok(graph),
            Network::BytesPerSecond(stored) => graph.with_bytes_per_second(speed(stored)),
            Network::Links(rows) => graph
                .with_links(rows.into_iter().map(|row| Vec::from_iter(row.into_iter().map(speed)))),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Processor", deny_unknown_fields)]
pub(super) struct ProcessorForm {
    #[serde(skip_deserializing)]
    pub version: u32,
    pub name: Option<Arc<str>>,
    pub kind: Option<Arc<str>>,
    pub speed: Option<f64>,
    pub points: Vec<OperatingPoint>,
    pub work_per_cycle: f64,
    pub idle_watts: f64,
    pub switch_seconds: f64,
    pub clock_domain: Option<String>,
    pub sleep_states: Vec<SleepState>,
    pub one_frequency_per_task: bool,
}

impl ProcessorForm {
    pub fn new(version: u32, processor: &Processor) -> Self {
        Self {
            version,
            name: processor.name.clone(),
            kind: processor.kind.clone(),
            speed: processor.speed(),
            points: processor.points().to_vec(),
            work_per_cycle: processor.work_per_cycle(),
            idle_watts: processor.idle_watts(),
            switch_seconds: processor.switch_seconds(),
            clock_domain: processor.clock_domain().map(String::from),
            sleep_states: processor.sleep_states().to_vec(),
            one_frequency_per_task: processor.has_one_frequency_per_task(),
        }
    }

    pub fn open(self) -> Result<Processor, Error> {
        let mut processor = match self.speed {
            Some(speed) if self.points.is_empty() => Processor::of_speed(speed)?,
            Some(speed) => {
                return Err(guard::refuse("speed", speed, "give either that or `points`").into());
            }
            None => Processor::from_hertz_and_watts(
                self.points.iter().map(|point| (point.hertz, point.watts)),
            )?,
        };
        (processor.name, processor.kind) = (self.name, self.kind);
        if self.one_frequency_per_task {
            processor = processor.with_one_frequency_per_task();
        }
        processor = (processor.with_work_per_cycle(self.work_per_cycle)?)
            .with_idle_watts(self.idle_watts)?
            .with_switch_seconds(self.switch_seconds)?;
        processor = self
            .clock_domain
            .as_deref()
            .into_iter()
            .try_fold(processor, Processor::with_clock_domain)?;
        self.sleep_states.into_iter().try_fold(processor, Processor::with_sleep_state)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Curve")]
pub(super) struct CurveForm {
    #[serde(skip_deserializing)]
    pub version: u32,
    pub points: Vec<(f64, f64)>,
    pub idle_watts: f64,
    #[serde(with = "results::unbounded")]
    pub gap: f64,
    pub stop_reason: StopReason,
    pub is_reachable: bool,
}

impl CurveForm {
    pub fn new(version: u32, curve: &Curve) -> Self {
        let Curve { points, idle_watts, gap, stop_reason, is_reachable } = curve.clone();
        Self { version, points, idle_watts, gap, stop_reason, is_reachable }
    }

    pub fn open(self) -> Result<Curve, InputError> {
        let Self { points, idle_watts, gap, stop_reason, is_reachable, .. } = self;
        results::curve("points", &points)?;
        results::amounts("idle_watts", [idle_watts])?;
        results::gap(gap)?;
        Ok(Curve { points, idle_watts, gap, stop_reason, is_reachable })
    }
}
