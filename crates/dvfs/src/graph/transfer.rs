use std::fmt::{self, Display};

/// What a transfer moves, by its index in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub(crate) enum Payload {
    File(usize),
    Edge(usize),
}

/// Data on its way from the node of the task that made it to another node.
///
/// Without a [`Network`](crate::Network), each processor counts as a node, and data moves edge by edge.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[must_use]
pub struct Transfer {
    pub(crate) payload: Payload,
    pub(crate) node: usize,
    pub(crate) start: f64,
    pub(crate) seconds: f64,
}

impl Transfer {
    /// A transfer of one of the graph's [files](crate::TaskGraph::files), to node 0 at time 0, of no length.
    pub fn of_file(file: usize) -> Self {
        Self::of(Payload::File(file))
    }

    /// The same for the bytes of an [edge](crate::TaskGraph::edges) that carries no file.
    pub fn of_edge(edge: usize) -> Self {
        Self::of(Payload::Edge(edge))
    }

    pub(crate) fn of(payload: Payload) -> Self {
        Self { payload, node: 0, start: 0.0, seconds: 0.0 }
    }

    /// Sets the node that receives the data.
    pub fn to_node(self, node: usize) -> Self {
        Self { node, ..self }
    }

    /// Sets the start, in seconds.
    pub fn starting_at(self, start: f64) -> Self {
        Self { start, ..self }
    }

    /// Sets the length.
    pub fn lasting(self, seconds: f64) -> Self {
        Self { seconds, ..self }
    }

    /// The file, if it moves one.
    pub fn file(&self) -> Option<usize> {
        match self.payload {
            Payload::File(file) => Some(file),
            Payload::Edge(_) => None,
        }
    }

    /// The edge, if it moves an edge's own bytes.
    pub fn edge(&self) -> Option<usize> {
        match self.payload {
            Payload::File(_) => None,
            Payload::Edge(edge) => Some(edge),
        }
    }

    /// The node that receives the data.
    pub fn node(&self) -> usize {
        self.node
    }

    /// When it starts.
    pub fn start(&self) -> f64 {
        self.start
    }

    /// How long it lasts.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// When the data has arrived.
    pub fn end(&self) -> f64 {
        self.start + self.seconds
    }
}

impl Display for Transfer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.payload {
            Payload::File(file) => write!(f, "the transfer of file {file} to node {}", self.node),
            Payload::Edge(edge) => write!(f, "the transfer of edge {edge} to node {}", self.node),
        }
    }
}
