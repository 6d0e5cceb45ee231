//! Nodes of processors, and the links between them.

use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::limits::{MAX_LINKED, MAX_PROCESSORS};
use super::route::{Route, Routes, speed_table, validate_speed};
use crate::Error;

/// Processors that share their data, such as the cores of one machine. A [`Network`] checks its numbers.
///
/// All data that enters the node takes its *way in*, and all that leaves takes its *way out*. A way whose speed is not set
/// is as fast as the node's fastest link, not counting links that several pairs of nodes share.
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

/// Nodes, and a link or a route from each to each other. Clones share their data.
///
/// A transfer uses its source's way out, the links in between, and its target's way in. Transfers that meet on any of
/// these share it, max-min fair: all speed up together, and each stops once something that it uses is full.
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
    pub(crate) routes: Routes,
    is_shared: bool,
    /// By processor.
    pub(crate) node_by_processor: Arc<[usize]>,
    /// By node: the speeds of its way out and its way in, whether they were set or not.
    pub(crate) way_speeds: Arc<[[f64; 2]]>,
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
        Ok(Self::new(nodes, |_| Ok(Routes::Equal(bytes_per_second)))?)
    }

    /// Nodes with a speed for each pair, as `bytes_per_second[from][to]`. The diagonal is not looked at.
    ///
    /// # Errors
    /// As [`of_speed`](Self::of_speed), or unless the table has a row and a column for each node.
    pub fn of_links(
        nodes: impl IntoIterator<Item = Node>,
        bytes_per_second: impl IntoIterator<Item = impl Into<Vec<f64>>>,
    ) -> Result<Self, Error> {
        let table = speed_table(bytes_per_second)?;
        Ok(Self::new(nodes, |count| {
            guard::count("links.len()", table.len(), count..=count).map(|()| Routes::ByPair(table))
        })?)
    }

    /// Nodes with latencies, or with links that several pairs share, such as a backbone. `shared_links` has the bytes a
    /// second of each such link, and `route(from, to)` is called for each pair of different nodes.
    ///
    /// # Errors
    /// As [`of_speed`](Self::of_speed), or for a route with an unknown link or a latency that is negative or not finite.
    ///
    /// # Example
    /// ```
    /// # use dvfs::*;
    /// // Two racks of four nodes, and one slow link between the racks.
    /// let nodes = (0..8).map(|index| Node::of_processors([index]).with_bytes_per_second_in(1e9).with_bytes_per_second_out(1e9));
    /// let route = |from: usize, to: usize| Route::through((from / 4 != to / 4).then_some(0)).with_latency_seconds(5e-5);
    /// let network = Network::of_routes(nodes, [2e8], route)?;
    /// assert_eq!((network.bytes_per_second(0, 3), network.bytes_per_second(0, 4)), (1e9, 2e8));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn of_routes(
        nodes: impl IntoIterator<Item = Node>,
        shared_links: impl IntoIterator<Item = f64>,
        route: impl FnMut(usize, usize) -> Route,
    ) -> Result<Self, Error> {
        Ok(Self::new(nodes, |count| Routes::general(count, shared_links, route))?)
    }

    /// `routes_for` gets the number of nodes.
    fn new(
        nodes: impl IntoIterator<Item = Node>,
        routes_for: impl FnOnce(usize) -> Result<Routes, InputError>,
    ) -> Result<Self, InputError> {
        let nodes: Arc<[Node]> = nodes.into_iter().take(MAX_LINKED + 1).collect();
        guard::count("nodes.len()", nodes.len(), 1..=MAX_LINKED)?;
        let (node_by_processor, routes) = (node_by_processor(&nodes)?, routes_for(nodes.len())?);
        let ways_of = |(index, node): (usize, &Node)| {
            let others = || (0..nodes.len()).filter(|&other| other != index);
            let fastest_out =
                others().map(|to| routes.between(index, to).own_speed).reduce(f64::max);
            let fastest_in =
                others().map(|from| routes.between(from, index).own_speed).reduce(f64::max);
            [node.speed_out.or(fastest_out), node.speed_in.or(fastest_in)]
                .map(|speed| speed.unwrap_or(f64::INFINITY))
        };
        let way_speeds = nodes.iter().enumerate().map(ways_of).collect();
        Ok(Self { nodes, routes, is_shared: true, node_by_processor, way_speeds })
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
                self.routes.between(from, to).least_speed.min(out).min(into)
            }
            _ => 0.0,
        }
    }

    /// The time that passes before a transfer's bytes start to flow. It is 0 within a node, or if either does not exist.
    #[inline]
    pub fn latency_seconds(&self, from: usize, to: usize) -> f64 {
        let are_two_nodes = from != to && from.max(to) < self.nodes.len();
        if are_two_nodes { self.routes.between(from, to).latency } else { 0.0 }
    }

    /// The speed of each *channel*, which is a way or a shared link. Node n has its way out at 2n and its way in at 2n + 1,
    /// and the shared links follow.
    pub(crate) fn channel_speeds(&self) -> impl Iterator<Item = f64> + '_ {
        self.way_speeds.as_flattened().iter().chain(self.routes.shared_speeds()).copied()
    }

    /// The channels that a transfer between two different nodes uses.
    #[inline]
    pub(crate) fn channels(&self, from: usize, to: usize) -> impl Iterator<Item = usize> + '_ {
        let links = self.routes.between(from, to).shared_links.iter();
        [2 * from, 2 * to + 1].into_iter().chain(links.map(|link| 2 * self.nodes.len() + link))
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
