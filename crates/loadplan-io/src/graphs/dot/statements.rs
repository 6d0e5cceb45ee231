//! The productions of DOT's grammar that nest: statements and subgraphs. Each statement changes the
//! graph as soon as it is read, so no tree of the whole text is kept.

use winnow::Parser;
use winnow::combinator::{opt, preceded};

use super::attributes::Attributes;
use super::graph::{Defaults, Graph, Operand};
use super::syntax::{self, Fault, keyword, symbol};
use crate::error::{Error, excerpt, malformed};

pub(super) fn read(text: &str) -> Result<Graph, Error> {
    let mut reader = Reader { text, rest: text, graph: Graph::default() };
    reader.graph = Graph::new(reader.take(syntax::header)?);
    reader.statements()?;
    reader.take(syntax::footer)?;
    Ok(reader.graph)
}

struct Reader<'a> {
    text: &'a str,
    /// The end of `text` that is still to be read.
    rest: &'a str,
    graph: Graph,
}

impl<'a> Reader<'a> {
    /// Reads on to the end of the current graph or subgraph.
    fn statements(&mut self) -> Result<(), Error> {
        while self.take(opt(symbol("}")))?.is_none() {
            let start = self.rest;
            if start.is_empty() {
                return Err(self.syntax_error("it is cut short, or a `}` is missing"));
            }
            self.statement().map_err(|error| match error.line() {
                Some(_) => error,
                None => error.on_line(self.line_of(start)),
            })?;
            self.take(opt(symbol(";")))?;
        }
        Ok(())
    }

    fn statement(&mut self) -> Result<(), Error> {
        if let Some(pairs) = self.take(opt(preceded(keyword("node"), syntax::defaults)))? {
            let node =
                Attributes::of_node(&pairs).map_err(|error| error.about("every node".into()))?;
            self.graph.set_defaults(&Defaults { node, ..Defaults::default() });
        } else if let Some(pairs) = self.take(opt(preceded(keyword("edge"), syntax::defaults)))? {
            let edge =
                Attributes::of_edge(&pairs).map_err(|error| error.about("every edge".into()))?;
            self.graph.set_defaults(&Defaults { edge, ..Defaults::default() });
        } else if self.take(opt(syntax::graph_attributes))?.is_none() {
            let mut operands = vec![self.operand()?];
            while self.take(opt(syntax::arrow))?.is_some() {
                operands.push(self.operand()?);
            }
            self.apply_attributes(&operands)?;
        }
        Ok(())
    }

    /// A subgraph, or nodes with commas between them.
    fn operand(&mut self) -> Result<Operand, Error> {
        if let Some(name) = self.take(opt(syntax::subgraph_header))? {
            let name = name.as_ref().map(|name| &*name.text);
            self.graph.open_subgraph(name)?;
            self.statements()?;
            return Ok(self.graph.close_subgraph(name));
        }
        let mut nodes = Vec::new();
        while nodes.is_empty() || self.take(opt(symbol(",")))?.is_some() {
            let name = self.take(syntax::node)?;
            nodes.push(self.graph.mention(&name.text)?);
        }
        Ok(Operand::Nodes(nodes))
    }

    /// Reads the lists that end a statement about nodes or edges, and carries the statement out.
    fn apply_attributes(&mut self, operands: &[Operand]) -> Result<(), Error> {
        let pairs = self.take(syntax::attributes)?;
        match operands {
            [task @ Operand::Nodes(nodes)] => {
                let attributes = Attributes::of_node(&pairs)
                    .map_err(|error| error.about(format!("task {}", self.describe(task))))?;
                nodes
                    .iter()
                    .for_each(|&node| self.graph.nodes[node].attributes.update(&attributes));
                Ok(())
            }
            [tail, head, ..] => {
                let attributes = Attributes::of_edge(&pairs).map_err(|error| {
                    let [tail, head] = [tail, head].map(|operand| self.describe(operand));
                    error.about(format!("the edge from {tail} to {head}"))
                })?;
                let key = pairs.iter().rfind(|(name, _)| name.text == "key");
                self.graph.connect(operands, &attributes, key.map(|(_, value)| &*value.text))
            }
            // Graphviz gives the attributes after a lone subgraph to nothing.
            _ => Ok(()),
        }
    }

    fn describe(&self, operand: &Operand) -> String {
        match operand {
            Operand::Nodes(nodes) => format!("{:?}", excerpt(&self.graph.nodes[nodes[0]].name)),
            _ => "a subgraph".into(),
        }
    }

    fn take<T>(&mut self, mut parser: impl Parser<&'a str, T, Fault>) -> Result<T, Error> {
        parser.parse_next(&mut self.rest).map_err(|fault| {
            let remedy = fault.into_inner().ok().and_then(|error| error.context().next().copied());
            self.syntax_error(remedy.unwrap_or("check its syntax"))
        })
    }

    fn syntax_error(&self, remedy: &str) -> Error {
        let culprit = match self.rest.lines().next() {
            Some(line) => format!("{:?}", excerpt(line)),
            None => "the end of the text".into(),
        };
        malformed(format!("{culprit} cannot be read as DOT: {remedy}"))
            .on_line(self.line_of(self.rest))
    }

    /// The line on which an end of the text starts.
    fn line_of(&self, end: &str) -> usize {
        1 + self.text[..self.text.len() - end.len()].matches('\n').count()
    }
}
