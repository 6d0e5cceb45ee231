//! A table of each task's time, on each kind of processor or on all.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use dvfs::{MAX_TIMES, Task, TaskGraph};
use itertools::Itertools;

use crate::error::{Error, bad_option, excerpt, invalid};
use crate::file;
use crate::table::Quantity::{Percent, Time};
use crate::table::{Called, Column, Columns, Layout, MAX_ROWS, REMARKS, Role, Row, Several, Unit};

const TASK: Role = Role::text("task", "the task", "task taskname taskid name id label rule")
    .several(Several::EarliestNameCounts)
    .required();

const KIND: Role = Role {
    called: Called::Anything,
    ..Role::text("time", "a time", "").of(&[Time], "s").several(Several::AllCount)
};

const ROLES: [Role; 2] = [TASK, KIND];

/// Words around a kind's name, as in `mean time on gpu`, which are no part of it.
const TIME_WORDS: &str =
    "time times runtime duration elapsed walltime run wall exec execution mean avg on in";

/// Reads a table of times, as [`parse_task_times`] describes.
///
/// # Errors
/// If the file cannot be read, is not text, or is larger than
/// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for [`parse_task_times`].
pub fn read_task_times(path: impl AsRef<Path>, graph: &TaskGraph) -> Result<TaskGraph, Error> {
    Columns::default().read_task_times(path, graph)
}

/// Gives the tasks of `graph` their times, from a table with a row for each.
///
/// The column `task` has a task's name or, if it has none, its index. It may also have a label, or a label's
/// first line, and then stands for every such task that has no row of its own. A task that takes no time needs no row.
///
/// A lone column `time` gives the seconds at speed 1. Otherwise each column of times is a kind of processor, in seconds
/// unless it has a unit, as in `gpu (ms)`. A cell that is empty, `-`, `n/a` or `inf` bars the task from that kind.
///
/// # Errors
/// They name a task that is unknown, missing, listed twice or barred from every kind, a column whose unit is
/// not clear, or a time that is no number or is negative.
///
/// # Example
/// ```
/// let graph = loadplan_io::parse_dot("digraph { load -> train }")?;
/// let graph = loadplan_io::parse_task_times("task,cpu,gpu (ms)\nload,2,-\ntrain,60,500", &graph)?;
/// assert_eq!(graph.tasks()[1].seconds_by_kind(), Some(&[("cpu".into(), 60.0), ("gpu".into(), 0.5)][..]));
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_task_times(text: &str, graph: &TaskGraph) -> Result<TaskGraph, Error> {
    Columns::default().parse_task_times(text, graph)
}

impl Columns {
    /// [`read_task_times`] with these columns. A meaning is `task`, `time` or a kind, such as `gpu (ms)`.
    ///
    /// # Errors
    /// As for that function.
    pub fn read_task_times(
        &self,
        path: impl AsRef<Path>,
        graph: &TaskGraph,
    ) -> Result<TaskGraph, Error> {
        file::read(path.as_ref(), |text| self.parse_task_times(text, graph))
    }

    /// [`parse_task_times`] with these columns.
    ///
    /// # Errors
    /// As for that function.
    pub fn parse_task_times(&self, text: &str, graph: &TaskGraph) -> Result<TaskGraph, Error> {
        let mut layout = Layout::new(text, self, &ROLES, MAX_ROWS)?;
        assign_kinds(&mut layout)?;
        layout.confirm()?;
        let names = layout.required(&TASK)?;
        let kinds = kinds(&layout, graph.tasks().len())?;
        let (ids, labels) = ids_and_labels(graph)?;
        let mut rows = HashMap::new();
        layout.for_each_row(|row| {
            let (key, times) = (spaced_alike(row.text(names.index)), times(row, &kinds)?);
            let remedy = if !ids.contains(&key) && !labels.contains(&key) {
                "the graph has no such task"
            } else if times.is_empty() {
                "this task can run nowhere, so give it a time"
            } else if rows.insert(key, times).is_some() {
                "an earlier row has this task too, so keep one of them"
            } else {
                return Ok(());
            };
            Err(row.refuse(names.index, remedy))
        })?;
        // A number can be the id of one task and the label of another. It is the id, unless only the
        // labels account for all rows.
        let cover_rows = |keys: &HashSet<String>| rows.keys().all(|key| keys.contains(key));
        let goes_by_label = names.heading.is("label") || (cover_rows(&labels) && !cover_rows(&ids));
        let timed = |(index, task): (usize, &Task)| {
            let id = (!goes_by_label || task.label().is_none()).then(|| id(task, index));
            let labels = labels_of(task).filter(|label| goes_by_label || !ids.contains(label));
            let keys = id.into_iter().chain(labels).dedup().collect_vec();
            match keys.iter().find_map(|key| rows.get(key)).map(Vec::as_slice) {
                Some([(kind, time)]) if kind.is_empty() => Ok(task.clone().with_seconds(*time)),
                Some(times) => Ok(task.clone().with_seconds_on(times.iter().cloned())),
                None if task.has_time() && task.cycles() == 0.0 => Ok(task.clone()),
                None => {
                    let keys = keys.iter().map(|key| excerpt(key)).format(" or ");
                    Err(invalid(format!("task {keys:?} has no row; add one")))
                }
            }
        };
        let tasks: Vec<_> = graph.tasks().iter().enumerate().map(timed).try_collect()?;
        graph.with_tasks(tasks).map_err(invalid)
    }
}

/// Makes a kind of each free column that may hold times. A kind's name is empty for times on any processor.
fn assign_kinds(layout: &mut Layout<'_>) -> Result<(), Error> {
    for index in 0..layout.columns.len() {
        let column = &layout.columns[index];
        if !column.is_free() || column.is_understood || !may_hold_times(column) {
            continue;
        }
        let heading = &column.heading;
        let unit = heading.unit.clone().filter(|unit| unit.quantity == Time);
        // Brackets with a digit hold a model, as in `gpu (A100)`, and others may hold a unit.
        let (_, end) = heading.text.rsplit_once(['(', '[']).unwrap_or_default();
        if unit.is_none() && heading.has_unknown_brackets && !end.contains(char::is_numeric) {
            let meaning = format!("{} (s)", excerpt(heading.written_stem("")));
            return Err(layout.ask(column, "has no clear unit", &[meaning]));
        }
        let column = &mut layout.columns[index];
        if unit.is_none() {
            column.heading.forget_unit();
        }
        column.assign(&KIND, unit);
    }
    for column in layout.columns.iter_mut().filter(|column| column.is(&KIND)) {
        let kind = column.declared.as_ref().unwrap_or(&column.heading).written_stem(TIME_WORDS);
        column.shown_as = (!kind.is_empty()).then(|| kind.into());
    }
    Ok(())
}

fn may_hold_times(Column { heading, cells, .. }: &Column) -> bool {
    // The end of `A100 80 GB` or `node_b` is part of a name, but that of `input_bytes` is a unit.
    let is_sure = |unit: &&Unit| match heading.text.contains(['(', '[']) {
        true => !heading.has_unknown_brackets,
        false => {
            unit.quantity == Percent
                || (unit.symbol.len() > 1 && !heading.text.contains(char::is_numeric))
        }
    };
    let unit = heading.unit.as_ref().filter(is_sure).or(cells.unit.as_ref());
    let is_for_people = heading.letters.is_empty() || heading.is(REMARKS) || cells.is_text();
    !is_for_people && unit.is_none_or(|unit| unit.quantity == Time)
}

fn kinds<'a>(layout: &'a Layout<'_>, tasks: usize) -> Result<Vec<(Arc<str>, &'a Column)>, Error> {
    let name = |column: &Column| Arc::<str>::from(column.shown_as.as_deref().unwrap_or_default());
    let kinds = layout.all(&KIND).into_iter().map(|column| (name(column), column)).collect_vec();
    let [plain, named] =
        [true, false].map(|is| kinds.iter().find(|(kind, _)| kind.is_empty() == is));
    if let Some(((_, plain), (_, named))) = plain.zip(named) {
        let doubt = format!("stands beside {}, which is a time on any processor", plain.quoted());
        return Err(layout.ask(named, &doubt, &["gpu (s)".into()]));
    }
    if let Some((kind, column)) = kinds.iter().duplicates_by(|(kind, _)| kind.to_lowercase()).next()
    {
        let doubt = format!("is the second for the kind {:?}", excerpt(kind));
        return Err(layout.ask(column, &doubt, &["gpu (s)".into()]));
    }
    if kinds.is_empty() {
        return Err(layout.refuse("add a column `time`, or one for each kind of processor".into()));
    }
    layout.table.check_limit(kinds.len() * tasks, MAX_TIMES, "times, for all tasks and kinds")?;
    Ok(kinds)
}

/// The seconds on each kind from which the task is not barred.
fn times(row: &Row<'_>, kinds: &[(Arc<str>, &Column)]) -> Result<Vec<(Arc<str>, f64)>, Error> {
    let is_barred = |column: &Column| row.is_blank(column.index) || row.is_infinite(column.index);
    let allowed = kinds.iter().filter(|(_, column)| !is_barred(column));
    allowed
        .map(|(kind, column)| Ok((kind.clone(), column.read_non_negative(row, "time")?)))
        .collect()
}

fn id(task: &Task, index: usize) -> String {
    task.name().map_or_else(|| index.to_string(), spaced_alike)
}

/// The whole label, and then its first line.
fn labels_of(task: &Task) -> impl Iterator<Item = String> {
    let first_line = task.label().and_then(|label| label.trim().lines().next());
    task.label().into_iter().chain(first_line).map(spaced_alike)
}

fn ids_and_labels(graph: &TaskGraph) -> Result<(HashSet<String>, HashSet<String>), Error> {
    let mut ids = HashSet::new();
    for (index, task) in graph.tasks().iter().enumerate() {
        if let Some(twice) = ids.replace(id(task, index)).as_deref().map(excerpt) {
            let message = format!(
                "the graph has two tasks called {twice:?}, which a table cannot tell apart"
            );
            return Err(bad_option(message));
        }
    }
    Ok((ids, graph.tasks().iter().flat_map(labels_of).collect()))
}

/// A label's line ends are spaces in a table.
fn spaced_alike(text: &str) -> String {
    text.split_whitespace().join(" ")
}
