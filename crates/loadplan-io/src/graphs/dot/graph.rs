//! The nodes and edges that DOT's statements make, by Graphviz's rules for defaults and subgraphs.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use dvfs::{MAX_EDGES, MAX_TASKS};
use itertools::Itertools;

use super::attributes::Attributes;
use crate::error::{Error, check_limit};

/// Subgraphs are read by recursion, so their depth has to fit the stack.
const MAX_DEPTH: usize = 200;
/// A node counts once for each subgraph that holds it.
const MAX_MEMBERS: usize = 20_000_000;

pub(super) struct Node {
    pub name: Rc<str>,
    pub attributes: Attributes,
}

pub(super) struct Edge {
    pub tail: usize,
    pub head: usize,
    /// Shared among the edges of one statement, which may be millions.
    pub attributes: Rc<Attributes>,
}

/// What stands on one side of an arrow.
pub(super) enum Operand {
    Nodes(Vec<usize>),
    Unnamed(BTreeSet<usize>),
    /// A subgraph of the current one. It may gain nodes until the statement ends.
    Named(String),
}

#[derive(Clone, Default)]
pub(super) struct Defaults {
    pub node: Attributes,
    pub edge: Attributes,
}

impl Defaults {
    fn updated(&self, newer: &Self) -> Self {
        Self { node: self.node.updated(&newer.node), edge: self.edge.updated(&newer.edge) }
    }
}

/// What a subgraph keeps for when it is opened again.
#[derive(Default)]
struct Subgraph {
    /// The defaults that its own statements have set.
    defaults: Defaults,
    /// Its nodes, including those of its subgraphs.
    members: BTreeSet<usize>,
    children: HashMap<String, Subgraph>,
}

/// The graph or a subgraph, between its braces.
#[derive(Default)]
struct Scope {
    subgraph: Subgraph,
    /// The subgraph's defaults over those of the scopes around it.
    defaults: Defaults,
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    is_strict: bool,
    node_indices: HashMap<Rc<str>, usize>,
    /// The edges that a later statement can name again, by tail, head and the number of their key.
    edge_indices: HashMap<(usize, usize, usize), usize>,
    key_numbers: HashMap<String, usize>,
    scope: Scope,
    /// The scopes around `scope`, from the whole graph inwards.
    outer_scopes: Vec<Scope>,
    member_count: usize,
    /// This counts repeated edges too, since they take time even where they add nothing.
    edges_written: usize,
}

impl Graph {
    pub fn new(is_strict: bool) -> Self {
        Self { is_strict, ..Self::default() }
    }

    pub fn set_defaults(&mut self, newer: &Defaults) {
        for defaults in [&mut self.scope.defaults, &mut self.scope.subgraph.defaults] {
            *defaults = defaults.updated(newer);
        }
    }

    pub fn open_subgraph(&mut self, name: Option<&str>) -> Result<(), Error> {
        check_limit("the graph", self.outer_scopes.len() + 1, MAX_DEPTH, "levels of subgraphs")?;
        let earlier = name.and_then(|name| self.scope.subgraph.children.remove(name));
        let subgraph = earlier.unwrap_or_default();
        let scope = Scope { defaults: self.scope.defaults.updated(&subgraph.defaults), subgraph };
        self.outer_scopes.push(std::mem::replace(&mut self.scope, scope));
        Ok(())
    }

    pub fn close_subgraph(&mut self, name: Option<&str>) -> Operand {
        let outer = self.outer_scopes.pop().unwrap_or_default();
        let subgraph = std::mem::replace(&mut self.scope, outer).subgraph;
        let Some(name) = name else { return Operand::Unnamed(subgraph.members) };
        self.scope.subgraph.children.insert(name.into(), subgraph);
        Operand::Named(name.into())
    }

    /// The index of the node with this name. Only a new node takes the current defaults.
    pub fn mention(&mut self, name: &str) -> Result<usize, Error> {
        let index = self.node_indices.get(name).copied().unwrap_or(self.nodes.len());
        if index == self.nodes.len() {
            check_limit("the graph", index + 1, MAX_TASKS, "tasks")?;
            let name = Rc::<str>::from(name);
            self.node_indices.insert(name.clone(), index);
            self.nodes.push(Node { name, attributes: self.scope.defaults.node.clone() });
        }
        // The outermost scope is the graph itself, which needs no list of its members.
        let depth = self.outer_scopes.len();
        for scope in self.outer_scopes.iter_mut().chain([&mut self.scope]).rev().take(depth) {
            if !scope.subgraph.members.insert(index) {
                break;
            }
            self.member_count += 1;
        }
        check_limit("the graph", self.member_count, MAX_MEMBERS, "members of subgraphs")?;
        Ok(index)
    }

    /// Joins every node of each operand to every node of the next.
    pub fn connect(
        &mut self,
        operands: &[Operand],
        attributes: &Attributes,
        key: Option<&str>,
    ) -> Result<(), Error> {
        let key_number = self.key_number(key);
        let with_defaults = Rc::new(self.scope.defaults.edge.updated(attributes));
        for pair in operands.windows(2) {
            let [tails, heads] = [&pair[0], &pair[1]].map(|side| side.nodes(&self.scope.subgraph));
            let count = tails.len().saturating_mul(heads.len());
            self.edges_written = self.edges_written.saturating_add(count);
            check_limit("the graph", self.edges_written, MAX_EDGES, "edges")?;
            if count == 0 {
                continue;
            }
            let heads = Vec::from_iter(heads);
            for (&tail, &head) in tails.cartesian_product(heads.iter().copied()) {
                let next = self.edges.len();
                let index = key_number.map_or(next, |key| {
                    *self.edge_indices.entry((tail, head, key)).or_insert(next)
                });
                match self.edges.get_mut(index) {
                    Some(earlier) => Rc::make_mut(&mut earlier.attributes).update(attributes),
                    None => self.edges.push(Edge { tail, head, attributes: with_defaults.clone() }),
                }
            }
        }
        Ok(())
    }

    /// A number for an edge's `key`. Edges with the same ends and the same number are one edge, and
    /// an edge without a number is always new.
    fn key_number(&mut self, key: Option<&str>) -> Option<usize> {
        if self.is_strict {
            return Some(0);
        }
        let next = self.key_numbers.len();
        Some(*self.key_numbers.entry(key?.into()).or_insert(next))
    }
}

impl Operand {
    fn nodes<'a>(
        &'a self,
        within: &'a Subgraph,
    ) -> Box<dyn ExactSizeIterator<Item = &'a usize> + 'a> {
        match self {
            Self::Nodes(nodes) => Box::new(nodes.iter()),
            Self::Unnamed(members) => Box::new(members.iter()),
            Self::Named(name) => Box::new(within.children[name].members.iter()),
        }
    }
}
