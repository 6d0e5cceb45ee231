//! Nodes of processors, and the links between them.

use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::limits::{MAX_LINKED, MAX_PROCESSORS};
use crate::Error;

/// Processors that share their data, such as the cores of one machine. A [`Network`] checks its numbers.
///
/// All data that enters the node takes its *way in*, and all that leaves takes its *way out*. A way whose speed is not set
/// is as fast as the fastest link that it leads to.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Node {
    processors: Vec<usize>,
    name: Option<String>,
    pub(crate) speed_in: Option<f64>,
    pub(crate) speed_out: Option<f64>,
}

impl Node {
    /// A node of these processors, by their indices in the list that a planner gets.
    pub fn of_processors(processors: impl IntoIterator<Item = usize>) -> Self {
        let processors = processors.into_iter().take(MAX_PROCESSORS + 1).collect();
        Self { processors, name: None, speed_in: None, speed_out: None }
    }

    /// Sets the name that charts show.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Sets the speed of the way in.
    pub fn with_bytes_per_second_in(self, speed: f64) -> Self {
        Self { speed_in: Some(speed), ..self }
    }

    /// Sets the speed of the way out.
    pub fn with_bytes_per_second_out(self, speed: f64) -> Self {
        Self { speed_out: Some(speed), ..self }
    }

    /// The indices of its processors.
    pub fn processors(&self) -> &[usize] {
        &self.processors
    }

    /// The name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The speed of the way in, if it is set.
    pub fn bytes_per_second_in(&self) -> Option<f64> {
        self.speed_in
    }

    /// The speed of the way out, if it is set.
    pub fn bytes_per_second_out(&self) -> Option<f64> {
        self.speed_out
    }

    fn validate(&self) -> Result<(), InputError> {
        guard::count("the number of its processors", self.processors.len(), 1..=MAX_PROCESSORS)?;
        [("bytes_per_second_in", self.speed_in), ("bytes_per_second_out", self.speed_out)]
            .into_iter()
            .filter_map(|(field, speed)| Some((field, speed?)))
            .try_for_each(|(field, speed)| validate_speed(|| field.into(), speed))
    }
}

/// Nodes, and a link from each to each other. Clones share their data.
///
/// A transfer uses its source's way out, the link, and its target's way in. Transfers that meet on any of these share it,
/// max-min fair: all speed up together, and each stops at the first of its three that is full.
///
/// # Example
/// ```
/// # use dvfs::*;
/// // Two tasks on one node each send 10 bytes to a task on the other.
/// let edges = [0, 1].map(|parent| Edge::new(parent, 2).with_bytes(10.0));
/// let graph = TaskGraph::new([1.0; 3].map(Task::of_seconds), edges)?;
/// let network = Network::of_speed([Node::of_processors([0, 1]), Node::of_processors([2])], 5.0)?;
/// let cores = vec![Processor::of_speed(1.0)?; 3];
/// let makespan = |network| Mapping::new(&graph.clone().with_network(network), &cores, [[0], [1], [2]]).map(|mapping| mapping.makespan());
/// assert_eq!(makespan(network.clone())?, 1.0 + 4.0 + 1.0);
/// assert_eq!(makespan(network.without_sharing())?, 1.0 + 2.0 + 1.0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    nodes: Arc<[Node]>,
    pub(crate) link_speeds: LinkSpeeds,
    is_shared: bool,
    /// By processor.
    pub(crate) node_by_processor: Arc<[usize]>,
    /// By node: the speeds of its way out and its way in, whether they were set or not.
    pub(crate) way_speeds: Arc<[[f64; 2]]>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum LinkSpeeds {
    Equal(f64),
    /// By source and then by target. The diagonal is infinite.
    ByPair(Arc<[Vec<f64>]>),
}

impl LinkSpeeds {
    #[inline]
    fn between(&self, from: usize, to: usize) -> f64 {
        match self {
            Self::Equal(speed) => *speed,
            Self::ByPair(speeds) => speeds[from][to],
        }
    }
}

impl Network {
    /// Nodes whose links all have one speed, as on a switch.
    ///
    /// # Errors
    /// For a speed that is not above 0, an empty node, more than 2,000 nodes, or a processor that is in two nodes, or in
    /// none although a later one is.
    pub fn of_speed(
        nodes: impl IntoIterator<Item = Node>,
        bytes_per_second: f64,
    ) -> Result<Self, Error> {
        validate_speed(|| "bytes_per_second".into(), bytes_per_second)?;
        Ok(Self::new(nodes, LinkSpeeds::Equal(bytes_per_second))?)
    }

    /// Nodes with a speed for each pair, as `bytes_per_second[from][to]`. The diagonal is not looked at.
    ///
    /// # Errors
    /// As [`of_speed`](Self::of_speed), or unless the table has a row and a column for each node.
    pub fn of_links(
        nodes: impl IntoIterator<Item = Node>,
        bytes_per_second: impl IntoIterator<Item = impl Into<Vec<f64>>>,
    ) -> Result<Self, Error> {
        Ok(Self::new(nodes, LinkSpeeds::ByPair(speed_table(bytes_per_second)?))?)
    }

    fn new(
        nodes: impl IntoIterator<Item = Node>,
        link_speeds: LinkSpeeds,
    ) -> Result<Self, InputError> {
        let nodes: Arc<[Node]> = nodes.into_iter().take(MAX_LINKED + 1).collect();
        guard::count("nodes.len()", nodes.len(), 1..=MAX_LINKED)?;
        if let LinkSpeeds::ByPair(table) = &link_speeds
            && table.len() != nodes.len()
        {
            let remedy = format!("give a row for each of the {} nodes", nodes.len());
            return Err(InputError::new("links.len()", table.len(), remedy));
        }
        let node_by_processor = node_by_processor(&nodes)?;
        let ways_of = |(index, node): (usize, &Node)| {
            let others = || (0..nodes.len()).filter(|&other| other != index);
            let fastest_out = others().map(|to| link_speeds.between(index, to)).reduce(f64::max);
            let fastest_in = others().map(|from| link_speeds.between(from, index)).reduce(f64::max);
            [node.speed_out.or(fastest_out), node.speed_in.or(fastest_in)]
                .map(|speed| speed.unwrap_or(f64::INFINITY))
        };
        let way_speeds = nodes.iter().enumerate().map(ways_of).collect();
        Ok(Self { nodes, link_speeds, is_shared: true, node_by_processor, way_speeds })
    }

    /// Lets every transfer move as fast as if it were the only one.
    #[must_use]
    pub fn without_sharing(self) -> Self {
        Self { is_shared: false, ..self }
    }

    /// The nodes, as they were given.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The index of the processor's node, if it is in one.
    pub fn node_of(&self, processor: usize) -> Option<usize> {
        self.node_by_processor.get(processor).copied()
    }

    /// Whether transfers share the ways and links.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// The speed of a lone transfer between two nodes. It is infinite within a node, and 0 if either does not exist.
    #[inline]
    pub fn bytes_per_second(&self, from: usize, to: usize) -> f64 {
        match (self.way_speeds.get(from), self.way_speeds.get(to)) {
            (Some(_), _) if from == to => f64::INFINITY,
            (Some(&[out, _]), Some(&[_, into])) => {
                self.link_speeds.between(from, to).min(out).min(into)
            }
            _ => 0.0,
        }
    }
}

fn node_by_processor(nodes: &[Node]) -> Result<Arc<[usize]>, InputError> {
    let mut found = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        let about = |error: InputError| error.about(format_args!("node {index}"));
        node.validate().map_err(about)?;
        for &processor in &node.processors {
            guard::count("processor", processor, 0..=MAX_PROCESSORS - 1).map_err(about)?;
            found.resize(found.len().max(processor + 1), None);
            if let Some(first) = found[processor].replace(index) {
                let remedy = format!("it is in node {first} already, so list it only once");
                return Err(about(InputError::new("processor", processor, remedy)));
            }
        }
    }
    let missing = |processor| {
        let value = format!("a list without processor {processor}");
        InputError::new("nodes", value, "put every processor into a node, counting from 0")
    };
    let node = |(processor, node): (usize, Option<usize>)| node.ok_or_else(|| missing(processor));
    found.into_iter().enumerate().map(node).try_collect()
}

/// A square table of valid speeds, with an infinite diagonal.
pub(super) fn speed_table(
    rows: impl IntoIterator<Item = impl Into<Vec<f64>>>,
) -> Result<Arc<[Vec<f64>]>, InputError> {
    let mut links: Vec<Vec<f64>> = rows.into_iter().take(MAX_LINKED + 1).map(Into::into).collect();
    let count = links.len();
    guard::count("links.len()", count, 1..=MAX_LINKED)?;
    for (from, row) in links.iter_mut().enumerate() {
        guard::count(&format!("links[{from}].len()"), row.len(), count..=count)?;
        row[from] = f64::INFINITY;
        for (to, &speed) in row.iter().enumerate() {
            validate_speed(|| format!("links[{from}][{to}]"), speed)?;
        }
    }
    Ok(links.into())
}

/// `field` is built only for an error, since a table of links can have millions of speeds.
pub(super) fn validate_speed(field: impl Fn() -> String, speed: f64) -> Result<(), InputError> {
    if speed == f64::INFINITY || guard::positive("", speed, "").is_ok() {
        return Ok(());
    }
    guard::positive(&field(), speed, "or infinite speed").map(drop)
}
