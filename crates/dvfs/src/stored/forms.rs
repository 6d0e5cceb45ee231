//! The newest forms of tasks, graphs, networks, processors, schedules and curves.

use std::convert::Infallible;
use std::sync::Arc;

use loadplan_core::solver::{guard, results};
use loadplan_core::{InputError, StopReason};
use serde::{Deserialize, Serialize};

use crate::graph::route::Routes;
use crate::graph::task::Work;
use crate::{
    Curve, Edge, Error, File, Network, Node, OperatingPoint, Processor, Profile, Route, Schedule,
    SleepState, Spell, Task, TaskGraph, Transfer,
};

/// `P` is a profile for a task that stands alone, and an index into the graph's profiles for a task in a graph.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Task", deny_unknown_fields)]
pub(super) struct TaskForm<P> {
    pub work: WorkForm<P>,
    pub fixed_share: f64,
    pub pins: Option<Vec<usize>>,
    pub name: Option<String>,
    pub label: Option<String>,
    #[serde(rename = "type")]
    pub task_type: Option<String>,
    pub earliest_start: f64,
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
            task_type: task.task_type().map(String::from),
            earliest_start: task.earliest_start(),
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
        let task = self
            .task_type
            .into_iter()
            .fold(task.with_earliest_start(self.earliest_start), Task::with_type);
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
    pub files: Vec<File>,
    pub network: NetworkForm,
    pub platform_watts: f64,
}

/// `None` is infinite, which JSON cannot hold.
type Speed = Option<f64>;

fn store_speed(speed: &f64) -> Speed {
    speed.is_finite().then_some(*speed)
}

fn open_speed(speed: Speed) -> f64 {
    speed.unwrap_or(f64::INFINITY)
}

fn store_table(table: &[Vec<f64>]) -> Vec<Vec<Speed>> {
    table.iter().map(|row| row.iter().map(store_speed).collect()).collect()
}

fn open_table(table: Vec<Vec<Speed>>) -> impl Iterator<Item = Vec<f64>> {
    table.into_iter().map(|row| row.into_iter().map(open_speed).collect())
}

/// How a graph's data moves.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Network", rename_all = "snake_case")]
pub(super) enum NetworkForm {
    Unknown,
    BytesPerSecond(Speed),
    Links(Vec<Vec<Speed>>),
    Nodes(Network),
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Node", deny_unknown_fields)]
pub(super) struct NodeForm {
    processors: Vec<usize>,
    name: Option<String>,
    way_in: WayForm,
    way_out: WayForm,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Way", rename_all = "snake_case")]
enum WayForm {
    AsFastestLink,
    BytesPerSecond(Speed),
}

impl NodeForm {
    pub fn new(node: &Node) -> Self {
        let way = |speed: Option<f64>| {
            speed.map_or(WayForm::AsFastestLink, |speed| {
                WayForm::BytesPerSecond(store_speed(&speed))
            })
        };
        Self {
            processors: node.processors().to_vec(),
            name: node.name().map(String::from),
            way_in: way(node.speed_in),
            way_out: way(node.speed_out),
        }
    }

    fn open(self) -> Node {
        let mut node =
            self.name.into_iter().fold(Node::of_processors(self.processors), Node::with_name);
        [node.speed_in, node.speed_out] = [self.way_in, self.way_out].map(|way| match way {
            WayForm::AsFastestLink => None,
            WayForm::BytesPerSecond(speed) => Some(open_speed(speed)),
        });
        node
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Links", rename_all = "snake_case")]
pub(super) enum LinksForm {
    BytesPerSecond(Speed),
    ByPair(Vec<Vec<Speed>>),
    /// `by_pair` has an index into `routes`, by source and then by target.
    Routes {
        shared_links: Vec<Speed>,
        routes: Vec<RouteForm>,
        by_pair: Vec<Vec<u32>>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Route", deny_unknown_fields)]
pub(super) struct RouteForm {
    shared_links: Vec<usize>,
    bytes_per_second: Speed,
    latency_seconds: f64,
}

impl RouteForm {
    fn new(route: &Route) -> Self {
        Self {
            shared_links: route.shared_links.clone(),
            bytes_per_second: store_speed(&route.own_speed),
            latency_seconds: route.latency,
        }
    }

    fn open(&self) -> Route {
        Route::through(self.shared_links.iter().copied())
            .with_bytes_per_second(open_speed(self.bytes_per_second))
            .with_latency_seconds(self.latency_seconds)
    }
}

impl LinksForm {
    pub fn new(network: &Network) -> Self {
        match &network.routes {
            Routes::Equal(speed) => Self::BytesPerSecond(store_speed(speed)),
            Routes::ByPair(table) => Self::ByPair(store_table(table)),
            Routes::General(table) => Self::Routes {
                shared_links: table.shared_speeds.iter().map(store_speed).collect(),
                routes: table.distinct.iter().map(|(route, _)| RouteForm::new(route)).collect(),
                by_pair: table.by_pair.clone(),
            },
        }
    }

    pub fn open(self, nodes: Vec<NodeForm>, is_shared: bool) -> Result<Network, Error> {
        let nodes = nodes.into_iter().map(NodeForm::open);
        let network = match self {
            Self::BytesPerSecond(speed) => Network::of_speed(nodes, open_speed(speed))?,
            Self::ByPair(table) => Network::of_links(nodes, open_table(table))?,
            Self::Routes { shared_links, routes, by_pair } => {
                let count = nodes.len();
                guard::count("by_pair.len()", by_pair.len(), count..=count)?;
                for row in &by_pair {
                    guard::count("the length of a row of `by_pair`", row.len(), count..=count)?;
                }
                let highest = by_pair.iter().flatten().max().filter(|_| count > 1);
                let needed = highest.map_or(0, |&index| index as usize + 1);
                guard::count("routes.len()", routes.len(), needed..=usize::MAX)?;
                let route = |from: usize, to: usize| routes[by_pair[from][to] as usize].open();
                Network::of_routes(nodes, shared_links.into_iter().map(open_speed), route)?
            }
        };
        Ok(if is_shared { network } else { network.without_sharing() })
    }
}

impl GraphForm {
    pub fn new(version: u32, graph: &TaskGraph) -> Self {
        let task = |(index, task)| TaskForm::new(task, |_| graph.index.profile_of[index] as usize);
        Self {
            version,
            profiles: graph.index.profiles.clone(),
            tasks: graph.tasks().iter().enumerate().map(task).collect(),
            edges: graph.edges().collect(),
            files: graph.files().to_vec(),
            network: match (graph.bytes_per_second(), graph.links(), graph.network()) {
                (Some(speed), ..) => NetworkForm::BytesPerSecond(store_speed(&speed)),
                (_, Some(links), _) => NetworkForm::Links(store_table(links)),
                (.., Some(network)) => NetworkForm::Nodes(network.clone()),
                _ => NetworkForm::Unknown,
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
        let graph = TaskGraph::new(tasks, self.edges)?
            .with_files(self.files)?
            .with_platform_watts(self.platform_watts)?;
        match self.network {
            NetworkForm::Unknown => Ok(graph),
            NetworkForm::BytesPerSecond(speed) => graph.with_bytes_per_second(open_speed(speed)),
            NetworkForm::Links(table) => graph.with_links(open_table(table)),
            NetworkForm::Nodes(network) => Ok(graph.with_network(network)),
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
    pub free_from: f64,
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
            free_from: processor.free_from(),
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
            .with_free_from(self.free_from)?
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

#[derive(Serialize, Deserialize)]
#[serde(rename = "Schedule")]
pub(super) struct ScheduleForm {
    #[serde(skip_deserializing)]
    pub version: u32,
    pub spells: Vec<Spell>,
    pub transfers: Vec<Transfer>,
}

impl ScheduleForm {
    pub fn new(version: u32, schedule: &Schedule) -> Self {
        Self {
            version,
            spells: schedule.spells().to_vec(),
            transfers: schedule.transfers().to_vec(),
        }
    }

    /// A schedule is checked only against a graph, so any opens.
    pub fn open(self) -> Result<Schedule, Infallible> {
        Ok(Schedule::new(self.spells).with_transfers(self.transfers))
    }
}
