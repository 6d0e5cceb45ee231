//! Files, and the edges that carry them.

use std::collections::HashMap;

use itertools::Itertools;
use loadplan_core::solver::{Figure, guard};
use loadplan_core::{InputError, RELATIVE_TOLERANCE};

use super::limits::{MAX_READS, MAX_TASKS};
use crate::Edge;

/// An output of one task that others read. On a [`Network`](crate::Network) it crosses to a node once, however many tasks
/// read it there. [`TaskGraph::with_files`](crate::TaskGraph::with_files) checks its numbers.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[must_use]
pub struct File {
    writer: usize,
    readers: Vec<usize>,
    bytes: f64,
    name: Option<Box<str>>,
}

impl File {
    /// An empty file that `writer` makes and `readers` wait for. All are indices into the list of tasks.
    pub fn new(writer: usize, readers: impl IntoIterator<Item = usize>) -> Self {
        // An index that is too high gets the file refused, so an endless range need not be read to its end.
        let readers = readers.into_iter().take_while_inclusive(|&reader| reader < MAX_TASKS);
        Self { writer, readers: readers.collect(), bytes: 0.0, name: None }
    }

    /// Sets the size.
    pub fn with_bytes(self, bytes: f64) -> Self {
        Self { bytes, ..self }
    }

    /// Sets the name that charts show.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into().into()), ..self }
    }

    /// The task that makes it.
    pub fn writer(&self) -> usize {
        self.writer
    }

    /// The tasks that read it. In a graph they are sorted, and without repeats.
    pub fn readers(&self) -> &[usize] {
        &self.readers
    }

    /// The size.
    pub fn bytes(&self) -> f64 {
        self.bytes
    }

    /// The name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn validate(&self, index: usize, tasks: usize) -> Result<(), InputError> {
        let readers = self.readers.iter().map(|&reader| ("reader", reader));
        let outcome =
            match readers.chain([("writer", self.writer)]).find(|&(_, task)| task >= tasks) {
                Some((field, task)) => {
                    let remedy = format!("there are {tasks} tasks, which count from 0");
                    Err(InputError::new(field, task, remedy))
                }
                None => guard::non_negative("bytes", self.bytes, "size").map(drop),
            };
        outcome.map_err(|error| error.about(format_args!("file {index}")))
    }
}

/// A graph's files. A *read* is a file together with one of its readers. Each read is carried by the first edge from the
/// writer to the reader.
#[derive(Default)]
pub(crate) struct Files {
    pub list: Vec<File>,
    /// By read, in the order of the files and then of their readers.
    pub carrying_edges: Vec<u32>,
    /// By edge: the bytes of the largest file that it carries. Empty if there are no files.
    largest: Vec<Option<f64>>,
}

impl Files {
    /// Adds the edges that the files need, and gives each edge that carries files the sum of their bytes.
    pub fn laid_onto(
        edges: &mut Vec<Edge>,
        tasks: usize,
        files: impl IntoIterator<Item = File>,
    ) -> Result<Self, InputError> {
        let list = valid_files(tasks, files)?;
        if list.is_empty() {
            return Ok(Self::default());
        }
        let ends = |(index, edge): (usize, &Edge)| ((edge.parent, edge.child), index);
        let mut first_edges: HashMap<_, _> = edges.iter().enumerate().rev().map(ends).collect();
        let mut carrying_edges = Vec::new();
        let (mut largest, mut sums) = (vec![None; edges.len()], vec![0.0; edges.len()]);
        for file in &list {
            for &reader in &file.readers {
                let edge = *first_edges.entry((file.writer, reader)).or_insert_with(|| {
                    edges.push(Edge::new(file.writer, reader));
                    largest.push(None);
                    sums.push(0.0);
                    edges.len() - 1
                });
                carrying_edges.push(edge as u32);
                largest[edge] = Some(file.bytes.max(largest[edge].unwrap_or(0.0)));
                sums[edge] += file.bytes;
            }
        }
        for index in largest.iter().positions(Option::is_some) {
            let (own, sum) = (edges[index].bytes(), sums[index]);
            if own > 0.0 && (own - sum).abs() > RELATIVE_TOLERANCE * own {
                let remedy = format!(
                    "its files have {} bytes, so leave its own out, or make them a file too",
                    Figure(sum)
                );
                return Err(guard::refuse("bytes", own, remedy).about(format_args!("edge {index}")));
            }
            edges[index] = edges[index].with_bytes(sum);
        }
        Ok(Self { list, carrying_edges, largest })
    }

    /// Accepts files whose writers and readers are all among this many tasks.
    pub fn validate(&self, tasks: usize) -> Result<(), InputError> {
        self.list.iter().enumerate().try_for_each(|(index, file)| file.validate(index, tasks))
    }

    /// The bytes of the largest file that the edge carries, if it carries any.
    #[inline]
    pub fn largest_on(&self, edge: usize) -> Option<f64> {
        self.largest.get(edge).copied().flatten()
    }
}

fn valid_files(
    tasks: usize,
    files: impl IntoIterator<Item = File>,
) -> Result<Vec<File>, InputError> {
    let (mut list, mut reads) = (Vec::new(), 0);
    for (index, mut file) in files.into_iter().enumerate() {
        file.validate(index, tasks)?;
        file.readers.sort_unstable();
        file.readers.dedup();
        reads += file.readers.len().max(1);
        if reads > MAX_READS {
            let value = format!("a list with more than {MAX_READS} readers in all");
            return Err(InputError::new("files", value, "give fewer"));
        }
        list.push(file);
    }
    Ok(list)
}
