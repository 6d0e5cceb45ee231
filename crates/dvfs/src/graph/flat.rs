//! A graph on its processors, with every dependency as a file and every processor in a node.

use std::fmt;
use std::sync::Arc;

use loadplan_core::Row;

use super::instance::Instance;
use super::labels::{processor_label, task_label, transfer_rows};
use super::links::Links;
use super::packed_lists::PackedLists;
use super::transfer::Payload;
use crate::{Error, Network, Processor, TaskGraph, Transfer};

/// A file as one of its readers sees it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Input {
    /// The file's index.
    pub file: u32,
    /// The fixed delay that follows the file's arrival from another node.
    pub delay: f64,
}

/// A graph on its processors, as tables of tasks, files and nodes for a simulator or a run-time scheduler. Clones share their data.
///
/// With a network, the graph's own files come first, and then a file for each edge that carries none. Without one, each
/// processor is a node, and each edge is a file. An index that is out of range panics.
#[derive(Clone)]
pub struct Flat {
    pub(crate) instance: Instance,
    tables: Arc<Tables>,
}

struct Tables {
    /// By file: (what it stands for, its writer, its bytes).
    files: Vec<(Payload, u32, f64)>,
    /// By file: its readers, and the fixed delay of each.
    readers: PackedLists<u32>,
    delays: PackedLists<f64>,
    /// By task.
    inputs: PackedLists<Input>,
    outputs: PackedLists<u32>,
}

impl Flat {
    /// # Errors
    /// As [`Scheduler::map`](crate::Scheduler::map).
    pub fn new(graph: &TaskGraph, processors: &[Processor]) -> Result<Self, Error> {
        let instance = Instance::new(graph, processors)?;
        instance.refuse_numbered_kinds()?;
        Ok(Self::of_instance(&instance))
    }

    pub(crate) fn of_instance(instance: &Instance) -> Self {
        let (graph, tasks) = (&instance.graph, instance.graph.tasks().len());
        let has_network = graph.network().is_some();
        // Each read is (the file, its reader, the fixed delay).
        let (mut files, mut reads) = (Vec::new(), Vec::new());
        let mut carrying_edges = graph.files.carrying_edges.iter();
        for (index, file) in graph.files().iter().enumerate().take_while(|_| has_network) {
            for (&reader, &edge) in file.readers().iter().zip(&mut carrying_edges) {
                let delay = graph.edge(edge as usize).delay_seconds();
                reads.push((index as u32, reader as u32, delay));
            }
            files.push((Payload::File(index), file.writer() as u32, file.bytes()));
        }
        for (index, edge) in graph.edges().enumerate() {
            if !has_network || graph.files.largest_on(index).is_none() {
                reads.push((files.len() as u32, edge.child() as u32, edge.delay_seconds()));
                files.push((Payload::Edge(index), edge.parent() as u32, edge.bytes()));
            }
        }
        let readers = reads.iter().map(|&(file, reader, _)| (file as usize, reader));
        let delays = reads.iter().map(|&(file, _, delay)| (file as usize, delay));
        let inputs =
            reads.iter().map(|&(file, reader, delay)| (reader as usize, Input { file, delay }));
        let outputs =
            files.iter().enumerate().map(|(file, &(_, writer, _))| (writer as usize, file as u32));
        let tables = Tables {
            readers: PackedLists::new(files.len(), readers),
            delays: PackedLists::new(files.len(), delays),
            inputs: PackedLists::new(tasks, inputs),
            outputs: PackedLists::new(tasks, outputs),
            files,
        };
        Self { instance: instance.clone(), tables: tables.into() }
    }

    /// The graph.
    pub fn graph(&self) -> &TaskGraph {
        &self.instance.graph
    }

    /// The number of tasks.
    pub fn tasks(&self) -> usize {
        self.graph().tasks().len()
    }

    /// The number of processors.
    pub fn processors(&self) -> usize {
        self.instance.processors.len()
    }

    /// The number of nodes.
    pub fn nodes(&self) -> usize {
        self.instance.nodes()
    }

    /// The number of files.
    pub fn files(&self) -> usize {
        self.tables.files.len()
    }

    /// The task's time at full speed. It is infinite where the task may not run.
    #[inline]
    pub fn seconds(&self, task: usize, processor: usize) -> f64 {
        self.instance.seconds(task, processor)
    }

    /// The time before which the task may not start.
    #[inline]
    pub fn earliest_start(&self, task: usize) -> f64 {
        self.graph().index.earliest_start(task)
    }

    /// The time before which the processor starts no task.
    #[inline]
    pub fn free_from(&self, processor: usize) -> f64 {
        self.instance.processors[processor].free_from()
    }

    /// The processor's node.
    #[inline]
    pub fn node_of(&self, processor: usize) -> usize {
        self.graph().node_of(processor)
    }

    /// What charts call the processor.
    pub fn processor_name(&self, processor: usize) -> String {
        processor_label(&self.instance, processor)
    }

    /// What charts call the task.
    pub fn task_name(&self, task: usize) -> String {
        task_label(self.graph(), task)
    }

    /// How messages name the task.
    pub fn describe(&self, task: usize) -> String {
        self.graph().describe(task)
    }

    /// A row of a chart for each node that receives one of these transfers.
    pub fn transfer_rows(&self, transfers: &[Transfer]) -> Vec<Row> {
        transfer_rows(&self.instance, transfers)
    }

    /// The task that makes the file.
    #[inline]
    pub fn writer(&self, file: usize) -> usize {
        self.tables.files[file].1 as usize
    }

    /// The file's size.
    #[inline]
    pub fn bytes(&self, file: usize) -> f64 {
        self.tables.files[file].2
    }

    /// The tasks that read the file.
    #[inline]
    pub fn readers(&self, file: usize) -> &[u32] {
        self.tables.readers.of(file)
    }

    /// The fixed delay for each of the file's [`readers`](Self::readers).
    #[inline]
    pub(crate) fn delays(&self, file: usize) -> &[f64] {
        self.tables.delays.of(file)
    }

    /// The files that the task reads.
    #[inline]
    pub fn inputs(&self, task: usize) -> &[Input] {
        self.tables.inputs.of(task)
    }

    /// The files that the task makes.
    #[inline]
    pub fn outputs(&self, task: usize) -> &[u32] {
        self.tables.outputs.of(task)
    }

    /// The readers of each of the task's outputs. A task that reads several of those files is listed once for each.
    pub fn children(&self, task: usize) -> impl Iterator<Item = usize> + '_ {
        let readers = self.outputs(task).iter().flat_map(|&file| self.readers(file as usize));
        readers.map(|&reader| reader as usize)
    }

    /// A transfer of the file, which still needs its node and times.
    pub fn transfer(&self, file: usize) -> Transfer {
        Transfer::of(self.tables.files[file].0)
    }

    /// The speed between two nodes of a transfer that meets no other. It is infinite within a node.
    #[inline]
    pub fn bytes_per_second(&self, from: usize, to: usize) -> f64 {
        self.graph().speed_between_nodes(from, to)
    }

    /// The time that passes before a transfer's bytes start to flow.
    #[inline]
    pub fn latency(&self, from: usize, to: usize) -> f64 {
        self.graph().latency(from, to)
    }

    /// The time that the file needs between two nodes if it meets no other transfer, without any fixed delay.
    #[inline]
    pub fn lone_seconds(&self, file: usize, from: usize, to: usize) -> f64 {
        self.graph().lone_seconds(self.bytes(file), from, to)
    }

    /// The bytes a second of each *channel* of the network. Node n has its way out at 2n and its way in at 2n + 1, and the
    /// links that several pairs of nodes share follow.
    pub fn channel_speeds(&self) -> impl Iterator<Item = f64> + '_ {
        self.graph().network().into_iter().flat_map(Network::channel_speeds)
    }

    /// The channels that a transfer between two different nodes uses.
    pub fn channels(&self, from: usize, to: usize) -> impl Iterator<Item = usize> + '_ {
        self.graph().network().into_iter().flat_map(move |network| network.channels(from, to))
    }

    /// The bytes a second of the node's way out. Without a network it is infinite.
    pub(crate) fn way_out(&self, node: usize) -> f64 {
        self.graph().network().map_or(f64::INFINITY, |network| network.way_speeds[node][0])
    }

    /// The bytes a second of the node's way in. Without a network it is infinite.
    pub(crate) fn way_in(&self, node: usize) -> f64 {
        self.graph().network().map_or(f64::INFINITY, |network| network.way_speeds[node][1])
    }

    /// Whether transfers slow each other down.
    pub fn is_shared(&self) -> bool {
        self.graph().shares_links()
    }

    /// The links at time 0, with nothing under way.
    pub fn links(&self) -> Links {
        Links::new(self.graph())
    }
}

impl fmt::Debug for Flat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Flat").field("instance", &self.instance).finish_non_exhaustive()
    }
}
