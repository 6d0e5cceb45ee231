use petgraph::visit::{
    EdgeRef, GraphProp, IntoEdgeReferences, IntoNodeReferences, NodeIndexable, NodeRef,
};

use crate::{Edge, Error, Task, TaskGraph};

impl TaskGraph {
    /// Converts a directed graph of petgraph 0.8. It needs the feature `petgraph`.
    ///
    /// Task i is the graph's i-th node. `edge` gets the bare [`Edge`], to add a delay or data to.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    ///
    /// # Example
    /// ```
    /// # use dvfs::{Task, TaskGraph};
    /// let mut jobs = petgraph::graph::DiGraph::new();
    /// let (load, train) = (jobs.add_node(2e9), jobs.add_node(7e9));
    /// jobs.add_edge(load, train, 5e6);
    /// let graph =
    ///     TaskGraph::from_petgraph(&jobs, |&cycles| Task::new(cycles), |edge, &b| edge.with_bytes(b))?;
    /// assert_eq!(graph.critical_path_cycles(), 9e9);
    /// # Ok::<(), dvfs::Error>(())
    /// ```
    pub fn from_petgraph<G>(
        graph: G,
        mut task: impl FnMut(&G::NodeWeight) -> Task,
        mut edge: impl FnMut(Edge, &G::EdgeWeight) -> Edge,
    ) -> Result<Self, Error>
    where
        G: IntoNodeReferences
            + IntoEdgeReferences
            + NodeIndexable
            + GraphProp<EdgeType = petgraph::Directed>,
    {
        // A stable graph's indices can have holes.
        let mut indices = vec![0; graph.node_bound()];
        for (index, node) in graph.node_references().enumerate() {
            indices[graph.to_index(node.id())] = index;
        }
        let index = |node| indices[graph.to_index(node)];
        let edges = (graph.edge_references())
            .map(|arc| edge(Edge::new(index(arc.source()), index(arc.target())), arc.weight()));
        Self::new(graph.node_references().map(|node| task(node.weight())), edges)
    }
}
