//! The rules on data that moves between nodes.

use std::collections::HashMap;

use super::order::{Run, is_before, lone_seconds, lone_speed, node_of};
use super::sharing::{self, Flow};
use crate::graph::transfer::Payload;
use crate::{Edge, File, TaskGraph, Transfer, Violation};

/// A task's need for some data of another task.
struct Need {
    payload: Payload,
    reader: usize,
    /// The fixed delay that follows the data's arrival.
    delay: f64,
}

/// Checks that each transfer starts once its data is written and lasts as long as the links make it, and that each task
/// waits for its data. A needed transfer that is not `listed` starts as soon as its data is written.
pub(super) fn check_transfers(
    graph: &TaskGraph,
    processors: usize,
    runs: &[Run],
    listed: &[Transfer],
    slack: f64,
    violations: &mut Vec<Violation>,
) {
    let data = Data::new(graph);
    let nodes = graph.network().map_or(processors, |network| network.nodes().len());
    let node_of_task = |task: usize| node_of(graph, runs[task].processor);
    // By copy, which is a payload on a node: the index of its flow. The listed transfers have the first flows.
    let (mut flows, mut flow_of_copy, mut well_formed) = (Vec::new(), HashMap::new(), Vec::new());
    for &transfer in listed {
        let Transfer { payload, node: to, start, seconds } = transfer;
        let cause = match data.writer_and_bytes(payload) {
            None => "names data that the graph does not move on its own",
            Some(_) if to >= nodes => "names a node that does not exist",
            Some(_) if !(start >= 0.0 && seconds >= 0.0 && transfer.end().is_finite()) => {
                "needs a finite start and length of 0 or more"
            }
            Some((writer, _)) if node_of_task(writer) == to => "goes to the node that has the data",
            Some(_) if flow_of_copy.contains_key(&(payload, to)) => "repeats an earlier transfer",
            Some((writer, bytes)) => {
                if is_before(start + slack, runs[writer].end) {
                    violations
                        .push(Violation::SentTooEarly { transfer, written: runs[writer].end });
                }
                flow_of_copy.insert((payload, to), flows.len());
                flows.push(Flow { from: node_of_task(writer), to, start, bytes });
                well_formed.push(transfer);
                continue;
            }
        };
        violations.push(Violation::MalformedTransfer { transfer, cause });
    }
    let mut waits = Vec::new();
    for Need { payload, reader, delay } in data.needs() {
        if let Some((writer, bytes)) = data.writer_and_bytes(payload)
            && let (from, to) = (node_of_task(writer), node_of_task(reader))
            && from != to
        {
            let flow = *flow_of_copy.entry((payload, to)).or_insert_with(|| {
                flows.push(Flow { from, to, start: runs[writer].end, bytes });
                flows.len() - 1
            });
            waits.push((reader, writer, flow, delay));
        }
    }
    let mut arrivals = earliest_arrivals(graph, flows, slack);
    for (transfer, arrival) in well_formed.into_iter().zip(&mut arrivals) {
        if is_before(transfer.end() + slack, *arrival) {
            violations.push(Violation::TransferTooFast { transfer, arrival: *arrival });
        }
        *arrival = arrival.max(transfer.end());
    }
    for (task, parent, flow, delay) in waits {
        let (time, ready) = (runs[task].start, arrivals[flow] + delay);
        if is_before(time + slack, ready) {
            violations.push(Violation::TooEarly { task, parent, time, ready });
        }
    }
}

fn earliest_arrivals(graph: &TaskGraph, mut flows: Vec<Flow>, slack: f64) -> Vec<f64> {
    let Some(network) = graph.network().filter(|network| network.is_shared()) else {
        return flows
            .iter()
            .map(|flow| flow.start + lone_seconds(graph, flow.bytes, flow.from, flow.to))
            .collect();
    };
    for flow in flows.iter_mut().filter(|flow| flow.bytes > 0.0) {
        flow.start += network.latency_seconds(flow.from, flow.to);
        // A start that is off by the tolerance can move an arrival by far more, if the link fills up in between. So each
        // flow is shortened by the bytes that it could have moved within the tolerance.
        if slack > 0.0 {
            flow.bytes = (flow.bytes - slack * lone_speed(graph, flow.from, flow.to)).max(0.0);
        }
    }
    sharing::arrivals(network, &flows)
}

/// The data that moves as one: with a network each file and each edge without files, and otherwise each edge.
struct Data<'a> {
    graph: &'a TaskGraph,
    edges: Vec<Edge>,
    /// By (writer, reader) of a file: the first edge between them, which carries their files.
    carrying_edges: HashMap<(usize, usize), Option<usize>>,
}

impl<'a> Data<'a> {
    fn new(graph: &'a TaskGraph) -> Self {
        let mut data =
            Self { graph, edges: graph.edges().collect(), carrying_edges: HashMap::new() };
        for file in data.files() {
            data.carrying_edges
                .extend(file.readers().iter().map(|&task| ((file.writer(), task), None)));
        }
        for (index, edge) in data.edges.iter().enumerate() {
            if let Some(first) = data.carrying_edges.get_mut(&(edge.parent(), edge.child())) {
                first.get_or_insert(index);
            }
        }
        data
    }

    fn files(&self) -> &'a [File] {
        if self.graph.network().is_some() { self.graph.files() } else { &[] }
    }

    fn carrying_edge(&self, writer: usize, reader: usize) -> Option<usize> {
        self.carrying_edges.get(&(writer, reader)).copied().flatten()
    }

    /// `None` if the payload does not exist, or is an edge whose data moves as files.
    fn writer_and_bytes(&self, payload: Payload) -> Option<(usize, f64)> {
        match payload {
            Payload::File(index) => {
                self.files().get(index).map(|file| (file.writer(), file.bytes()))
            }
            Payload::Edge(index) => (self.edges.get(index))
                .filter(|edge| self.carrying_edge(edge.parent(), edge.child()) != Some(index))
                .map(|edge| (edge.parent(), edge.bytes())),
        }
    }

    fn needs(&self) -> impl Iterator<Item = Need> + '_ {
        let of_files = self.files().iter().enumerate().flat_map(move |(index, file)| {
            file.readers().iter().map(move |&reader| {
                let edge = self.carrying_edge(file.writer(), reader);
                let delay = edge.map_or(0.0, |edge| self.edges[edge].delay_seconds());
                Need { payload: Payload::File(index), reader, delay }
            })
        });
        of_files.chain(self.edges.iter().enumerate().map(|(index, edge)| Need {
            payload: Payload::Edge(index),
            reader: edge.child(),
            delay: edge.delay_seconds(),
        }))
    }
}
