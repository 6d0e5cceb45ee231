//! Smaller, changed and rewired forms of a graph on its processors.

use std::collections::HashSet;
use std::ops::Range;

use dvfs::{Edge, File, Mapping, Network, Processor, Task, TaskGraph};
use itertools::Itertools;
use loadplan_core::InputError;

use super::cuts;
use crate::problem::Change;

/// A graph and its processors as plain lists that can be edited. It need not be valid.
#[derive(Clone)]
pub(super) struct Draft {
    tasks: Vec<Task>,
    /// An edge that carries files has no bytes of its own.
    edges: Vec<Edge>,
    files: Vec<File>,
    links: Links,
    platform_watts: f64,
    processors: Vec<Processor>,
    /// By processor, if the draft is that of a mapping. Otherwise there are none.
    orders: Vec<Vec<usize>>,
}

#[derive(Clone)]
enum Links {
    /// The time for an edge's bytes is part of its delay, so that the edge has one number to change.
    Equal,
    ByPair(Vec<Vec<f64>>),
    /// It stays as it is, and so does the number of processors.
    Network(Network),
}

impl Draft {
    pub fn new(graph: &TaskGraph, processors: &[Processor]) -> Self {
        let links = match (graph.network(), graph.links()) {
            (Some(network), _) => Links::Network(network.clone()),
            (_, Some(speeds)) => Links::ByPair(speeds.to_vec()),
            _ => Links::Equal,
        };
        // Without nodes, an edge's files count only by their sum, which the edge has.
        let files = if graph.network().is_some() { graph.files() } else { &[] };
        let mut carriers: HashSet<_> = files.iter().flat_map(pairs_of).collect();
        let plain = |edge: Edge| match links {
            Links::Equal => edge.with_delay_seconds(graph.delay_seconds(&edge)).with_bytes(0.0),
            _ if carriers.remove(&(edge.parent(), edge.child())) => edge.with_bytes(0.0),
            _ => edge,
        };
        Self {
            tasks: graph.tasks().to_vec(),
            edges: graph.edges().map(plain).collect(),
            files: files.to_vec(),
            links,
            platform_watts: graph.platform_watts(),
            processors: processors.to_vec(),
            orders: Vec::new(),
        }
    }

    pub fn of_mapping(mapping: &Mapping) -> Self {
        Self {
            orders: mapping.orders().to_vec(),
            ..Self::new(mapping.graph(), mapping.processors())
        }
    }

    /// What `make` gives for the graph and the processors, if all is valid.
    pub fn build<T, E>(
        self,
        make: impl FnOnce(&TaskGraph, &[Processor]) -> Result<T, E>,
    ) -> Option<T> {
        let graph = TaskGraph::new(self.tasks, self.edges)
            .ok()?
            .with_platform_watts(self.platform_watts)
            .ok()?;
        let graph = match self.links {
            Links::Equal => graph,
            Links::ByPair(speeds) => graph.with_links(speeds).ok()?,
            Links::Network(network) => graph.with_files(self.files).ok()?.with_network(network),
        };
        make(&graph, &self.processors).ok()
    }

    pub fn into_mapping(mut self) -> Option<Mapping> {
        let orders = std::mem::take(&mut self.orders);
        self.build(|graph, processors| Mapping::new(graph, processors, orders))
    }

    /// The draft without some of its tasks, processors or edges. The largest cuts of each come first.
    pub fn smaller(self) -> impl Iterator<Item = Self> {
        type Cut = fn(Draft, &Range<usize>) -> Draft;
        let processors =
            if matches!(self.links, Links::Network(_)) { 0 } else { self.processors.len() };
        let lists: [(usize, Cut); 3] = [
            (self.tasks.len(), Self::without_tasks),
            (processors, Self::without_processors),
            (self.edges.len(), Self::without_edges),
        ];
        // The three lists of cuts take turns.
        let numbered = lists.map(|(length, cut)| {
            cuts(length).enumerate().map(move |(turn, range)| (turn, cut, range))
        });
        let edits = numbered.into_iter().kmerge_by(|a, b| a.0 < b.0);
        edits.map(move |(_, cut, range)| cut(self.clone(), &range))
    }

    fn without_tasks(mut self, cut: &Range<usize>) -> Self {
        let moved = |task: &usize| renumber(*task, cut);
        let moved_edge =
            |edge: &Edge| Some(between(moved(&edge.parent())?, moved(&edge.child())?, edge));
        let moved_file = |file: &File| {
            with_tasks(file, moved(&file.writer())?, file.readers().iter().filter_map(moved))
        };
        self.tasks.drain(cut.clone());
        Self {
            edges: self.edges.iter().filter_map(moved_edge).collect(),
            files: self.files.iter().filter_map(moved_file).collect(),
            orders: self
                .orders
                .iter()
                .map(|order| order.iter().filter_map(moved).collect())
                .collect(),
            ..self
        }
    }

    fn without_processors(mut self, cut: &Range<usize>) -> Self {
        self.processors.drain(cut.clone());
        if !self.orders.is_empty() {
            self.orders.drain(cut.clone());
        }
        if let Links::ByPair(speeds) = &mut self.links {
            speeds.drain(cut.clone());
            speeds.iter_mut().for_each(|row| drop(row.drain(cut.clone())));
        }
        let repinned = |task: Task| match task.pins().map(Vec::from) {
            Some(pins) => task.pinned_to(pins.into_iter().filter_map(|pin| renumber(pin, cut))),
            None => task,
        };
        Self { tasks: self.tasks.into_iter().map(repinned).collect(), ..self }
            .without_unused_kinds()
    }

    /// A time for a kind that no processor has would only be a number more to search and to read.
    fn without_unused_kinds(mut self) -> Self {
        let kinds: HashSet<_> =
            self.processors.iter().filter_map(Processor::kind).map(str::to_lowercase).collect();
        for task in &mut self.tasks {
            if let Some(times) = task.seconds_by_kind() {
                let used = times.iter().filter(|(kind, _)| kinds.contains(&kind.to_lowercase()));
                *task = with_times_by_kind(task, used.cloned());
            }
        }
        self
    }

    fn without_edges(mut self, cut: &Range<usize>) -> Self {
        let gone: HashSet<_> =
            self.edges.drain(cut.clone()).map(|edge| (edge.parent(), edge.child())).collect();
        let rest = |file: &File| {
            let readers =
                pairs_of(file).filter(|pair| !gone.contains(pair)).map(|(_, reader)| reader);
            with_tasks(file, file.writer(), readers)
        };
        Self { files: self.files.iter().filter_map(rest).collect(), ..self }
    }

    /// Takes two tasks, and removes the edge between them or else adds one. The new edge may close a cycle.
    pub fn rewired(mut self, choose: &mut dyn FnMut(usize) -> usize) -> Option<Self> {
        let count = self.tasks.len();
        if count < 2 {
            return None;
        }
        let parent = choose(count);
        let child = (parent + 1 + choose(count - 1)) % count;
        let joins_them = |edge: &Edge| {
            [(parent, child), (child, parent)].contains(&(edge.parent(), edge.child()))
        };
        if let Some(index) = self.edges.iter().position(joins_them) {
            return Some(self.without_edges(&(index..index + 1)));
        }
        let model = self.model_edge(parent, choose);
        self.edges.push(between(parent, child, &model));
        Some(self)
    }

    /// A new edge takes the numbers of a file or of another edge. The first edge takes about as long as its parent.
    fn model_edge(&self, parent: usize, choose: &mut dyn FnMut(usize) -> usize) -> Edge {
        let (bare, seconds) = (Edge::new(0, 0), self.tasks[parent].cycles() / 1e9);
        if !self.files.is_empty() {
            return bare.with_bytes(self.files[choose(self.files.len())].bytes());
        }
        if !self.edges.is_empty() {
            return self.edges[choose(self.edges.len())];
        }
        let speed = match &self.links {
            Links::Equal => None,
            Links::ByPair(speeds) => speeds[0].get(1).copied(),
            Links::Network(network) => Some(network.bytes_per_second(0, 1)),
        };
        match speed.filter(|speed| speed.is_normal()) {
            Some(speed) => bare.with_bytes(seconds * speed),
            None => bare.with_delay_seconds(seconds),
        }
    }

    /// Profiles and tables of power stay as they are.
    pub fn with_numbers(mut self, change: Change) -> Option<Self> {
        for task in &mut self.tasks {
            *task = with_changed_times(task, change);
        }
        for edge in &mut self.edges {
            *edge = edge.with_delay_seconds(change("delay", edge.delay_seconds()));
            if edge.bytes() > 0.0 {
                *edge = edge.with_bytes(change("bytes", edge.bytes()));
            }
        }
        for file in &mut self.files {
            *file = file.clone().with_bytes(change("bytes", file.bytes()));
        }
        // Where every task has its own time on each kind, a speed would say the same thing again.
        let speeds_matter = self.tasks.iter().any(|task| task.seconds_by_kind().is_none());
        for processor in &mut self.processors {
            if speeds_matter {
                *processor = with_changed_speed(processor, change)?;
            }
            if processor.free_from() > 0.0 {
                *processor = processor
                    .clone()
                    .with_free_from(change("free_from", processor.free_from()))
                    .ok()?;
            }
        }
        if let Links::ByPair(speeds) = &mut self.links {
            change_links(speeds, change);
        }
        Some(self)
    }
}

/// An index once those in `cut` are gone, unless it is one of them.
fn renumber(index: usize, cut: &Range<usize>) -> Option<usize> {
    (!cut.contains(&index)).then(|| if index < cut.start { index } else { index - cut.len() })
}

fn between(parent: usize, child: usize, model: &Edge) -> Edge {
    Edge::new(parent, child).with_delay_seconds(model.delay_seconds()).with_bytes(model.bytes())
}

/// Each (writer, reader).
fn pairs_of(file: &File) -> impl Iterator<Item = (usize, usize)> {
    file.readers().iter().map(|&reader| (file.writer(), reader))
}

/// The file between other tasks, unless no task reads it.
fn with_tasks(file: &File, writer: usize, readers: impl Iterator<Item = usize>) -> Option<File> {
    let moved = File::new(writer, readers).with_bytes(file.bytes());
    (!moved.readers().is_empty()).then(|| file.name().into_iter().fold(moved, File::with_name))
}

fn with_times_by_kind(
    task: &Task,
    times: impl Iterator<Item = (std::sync::Arc<str>, f64)>,
) -> Task {
    let timed = task.clone().with_seconds_on(times);
    if task.has_times_as_measured() { timed.with_times_as_measured() } else { timed }
}

fn with_changed_times(task: &Task, change: Change) -> Task {
    let timed = match (task.seconds_by_kind(), task.seconds()) {
        (Some(times), _) => with_times_by_kind(
            task,
            times.iter().map(|(kind, seconds)| (kind.clone(), change("seconds", *seconds))),
        ),
        (_, Some(old)) => match change("seconds", old) {
            new if new == old => task.clone(),
            new => task
                .recorded_hertz()
                .into_iter()
                .fold(task.clone().with_seconds(new), Task::with_recorded_hertz),
        },
        _ => task.clone(),
    };
    match task.earliest_start() {
        0.0 => timed,
        start => timed.with_earliest_start(change("earliest_start", start)),
    }
}

/// A processor that is only a speed gets another speed. Any other keeps its settings, and gets another work per cycle.
fn with_changed_speed(processor: &Processor, change: Change) -> Option<Processor> {
    match processor.speed() {
        Some(speed) if Processor::of_speed(speed).as_ref() == Ok(processor) => {
            Processor::of_speed(change("speed", speed)).ok()
        }
        speed => {
            let (speed, work) = (speed.unwrap_or(1.0), processor.work_per_cycle());
            match change("speed", speed * work) {
                new if new == speed * work => Some(processor.clone()),
                new => processor.clone().with_work_per_cycle(new / speed).ok(),
            }
        }
    }
}

/// A link that is equally fast in both directions stays so, and an infinite speed stays infinite.
fn change_links(speeds: &mut [Vec<f64>], change: Change) {
    let mut changed =
        |speed: f64| if speed.is_finite() { change("link_speed", speed) } else { speed };
    for (first, second) in (0..speeds.len()).tuple_combinations() {
        let (there, back) = (speeds[first][second], speeds[second][first]);
        speeds[first][second] = changed(there);
        speeds[second][first] = if back == there { speeds[first][second] } else { changed(back) };
    }
}

pub(super) fn input_error(error: dvfs::Error) -> InputError {
    match error {
        dvfs::Error::Input(error) => error,
        other => InputError::new("graph", "unusable", other.to_string()),
    }
}
