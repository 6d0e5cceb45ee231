//! Task graphs in Graphviz's DOT language.

mod syntax;

use std::collections::HashMap;
use std::path::Path;

use dvfs::{Edge, Task, TaskGraph};
use layout::gv::parser::ast::{ArrowKind, AttrStmtTarget, AttributeList, Stmt};
use loadplan_core::solver::guard;

use super::graph_error;
use crate::error::excerpt;
use crate::{Error, ErrorKind, file};

/// The attributes that count. `weight` comes last, since Graphviz also uses it for layout.
const NODE_NAMES: [&str; 3] = ["seconds", "cycles", "weight"];
const EDGE_NAMES: [&str; 3] = ["delay", "bytes", "weight"];

/// Reads a DOT file, as [`parse_dot`] describes.
///
/// # Errors
/// If the file cannot be read or is not text; and as for [`parse_dot`].
pub fn read_dot(path: impl AsRef<Path>) -> Result<TaskGraph, Error> {
    file::read(path.as_ref(), parse_dot)
}

/// Reads a `digraph` whose nodes are tasks, named and ordered as they first appear.
///
/// A node needs `weight` or `seconds`, its time at speed 1, or `cycles`. An edge may have `weight` or `delay`
/// in seconds, and `bytes`. Defaults and subgraphs count as in Graphviz, and other attributes are passed over.
///
/// # Errors
/// For faulty syntax, an undirected graph, a task without a weight, a number that is negative, a cycle, or a
/// text over 64 MiB or nested over 32 deep. An edge must join single nodes, not `{a b}`.
///
/// # Example
/// ```
/// let graph = loadplan_io::parse_dot("digraph { a [Weight=2]; b [Weight=3]; a -> b [Weight=0.5] }")?;
/// assert_eq!((graph.tasks()[1].name(), graph.edges().next().unwrap().delay_seconds()), (Some("b"), 0.5));
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_dot(text: &str) -> Result<TaskGraph, Error> {
    let (statements, is_strict) = syntax::parse(text)?;
    let mut reader = Reader { places_of_pairs: is_strict.then(HashMap::new), ..Reader::default() };
    reader.read(&statements, [Numbers::default(); 2])?;
    let task = |(name, numbers): (String, Numbers)| match numbers {
        [None, None, None] | [Some(_), Some(_), _] => {
            let message =
                "give it one of `weight`, `seconds` and `cycles`, or check the name in its edges";
            Err(Error::new(ErrorKind::Value, message).about(format!("task {:?}", excerpt(&name))))
        }
        [None, Some(cycles), _] => Ok(Task::new(cycles).with_name(name)),
        [Some(seconds), ..] | [.., Some(seconds)] => Ok(Task::of_seconds(seconds).with_name(name)),
    };
    let edge = |(edge, [delay, bytes, weight]): (Edge, Numbers)| {
        edge.with_delay_seconds(delay.or(weight.filter(|_| bytes.is_none())).unwrap_or(0.0))
            .with_bytes(bytes.unwrap_or(0.0))
    };
    let tasks = reader.nodes.into_iter().map(task).collect::<Result<Vec<_>, _>>()?;
    TaskGraph::new(tasks, reader.edges.into_iter().map(edge)).map_err(|error| graph_error(&error))
}

/// The values of [`NODE_NAMES`] or [`EDGE_NAMES`].
type Numbers = [Option<f64>; 3];

#[derive(Default)]
struct Reader {
    nodes: Vec<(String, Numbers)>,
    places: HashMap<String, usize>,
    edges: Vec<(Edge, Numbers)>,
    /// In a strict graph, a pair has one edge.
    places_of_pairs: Option<HashMap<(usize, usize), usize>>,
}

impl Reader {
    /// `defaults` are for nodes and for edges.
    fn read(&mut self, statements: &[Stmt], mut defaults: [Numbers; 2]) -> Result<(), Error> {
        for statement in statements {
            match statement {
                Stmt::Attribute(shared) => match shared.target {
                    AttrStmtTarget::Node => {
                        set(&mut defaults[0], &shared.list, NODE_NAMES, || "every node".into())?;
                    }
                    AttrStmtTarget::Edge => {
                        set(&mut defaults[1], &shared.list, EDGE_NAMES, || "every edge".into())?;
                    }
                    AttrStmtTarget::Graph => {}
                },
                Stmt::SubGraph(subgraph) => self.read(&subgraph.list.list, defaults)?,
                Stmt::Node(node) => {
                    let place = self.node(&node.id.name, defaults[0]);
                    set(&mut self.nodes[place].1, &node.list, NODE_NAMES, || {
                        format!("task {:?}", excerpt(&node.id.name))
                    })?;
                }
                Stmt::Edge(chain) => {
                    let subject = || {
                        let to = chain.to.first().map_or("", |(to, _)| &to.name);
                        format!(
                            "the edge from {:?} to {:?}",
                            excerpt(&chain.from.name),
                            excerpt(to)
                        )
                    };
                    let (mut parent, mut own) =
                        (self.node(&chain.from.name, defaults[0]), Numbers::default());
                    set(&mut own, &chain.list, EDGE_NAMES, subject)?;
                    for (to, arrow) in &chain.to {
                        if matches!(arrow, ArrowKind::Line) {
                            return Err(Error::new(
                                ErrorKind::Format,
                                "it has no direction; write `->`",
                            )
                            .about(subject()));
                        }
                        let child = self.node(&to.name, defaults[0]);
                        self.connect(
                            (std::mem::replace(&mut parent, child), child),
                            own,
                            defaults[1],
                        );
                    }
                }
            }
        }
        Ok(())
    }

    fn node(&mut self, name: &str, defaults: Numbers) -> usize {
        *self.places.entry(name.into()).or_insert_with(|| {
            self.nodes.push((name.into(), defaults));
            self.nodes.len() - 1
        })
    }

    fn connect(&mut self, pair: (usize, usize), own: Numbers, defaults: Numbers) {
        let next = self.edges.len();
        let place = self
            .places_of_pairs
            .as_mut()
            .map_or(next, |places| *places.entry(pair).or_insert(next));
        self.edges.extend((place == next).then_some((Edge::new(pair.0, pair.1), defaults)));
        self.edges[place].1.iter_mut().zip(own).for_each(|(number, own)| *number = own.or(*number));
    }
}

fn set(
    numbers: &mut Numbers,
    attributes: &AttributeList,
    names: [&str; 3],
    subject: impl Fn() -> String,
) -> Result<(), Error> {
    for (key, value) in attributes.iter() {
        if let Some(place) = names.iter().position(|name| key.eq_ignore_ascii_case(name)) {
            let number =
                guard::non_negative("", value.trim().parse().unwrap_or(f64::NAN), "number")
                    .map_err(|error| {
                        Error::new(
                            ErrorKind::Value,
                            format!("`{key}` is {:?}; {}", excerpt(value), error.remedy()),
                        )
                        .about(subject())
                    });
            numbers[place] = Some(number?);
        }
    }
    Ok(())
}
