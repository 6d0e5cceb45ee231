//! A table of each task's time on each kind of processor.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use dvfs::{MAX_TIMES, Task, TaskGraph};
use loadplan_core::solver::guard;

use super::graph_error;
use crate::error::excerpt;
use crate::table::unit::{self, Scale};
use crate::table::{Label, Row, Table};
use crate::{Error, ErrorKind, file};

/// The first that a table has names its tasks.
const TASK_COLUMNS: [&str; 5] = ["task", "taskname", "taskid", "name", "id"];

/// Columns for people, which are no kind of processor.
const REMARKS: [&str; 7] =
    ["note", "notes", "comment", "comments", "remark", "remarks", "description"];

const BARRED: [&str; 7] = ["", "-", "n/a", "na", "inf", "infinity", "∞"];

/// Reads a table of times, as [`parse_task_times`] describes.
///
/// # Errors
/// If the file cannot be read, is not text, or is larger than
/// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for [`parse_task_times`].
pub fn read_task_times(path: impl AsRef<Path>, graph: &TaskGraph) -> Result<TaskGraph, Error> {
    file::read(path.as_ref(), |text| parse_task_times(text, graph))
}

/// Gives the tasks of `graph` their times by kind of processor, from a table with a row for each.
///
/// The column `task` has its name or, if it has none, its index. Every other column but `notes` and its like is a kind, in seconds unless
/// it ends with a unit, as in `gpu (ms)`. A cell that is empty, `-`, `n/a` or `inf` bars the task from that kind.
///
/// # Errors
/// They name a task that is unknown, missing, listed twice or barred from every kind, or a time that is no number
/// or is negative.
///
/// # Example
/// ```
/// let graph = loadplan_io::parse_dot("digraph { node [weight=1]; load -> train }")?;
/// let graph = loadplan_io::parse_task_times("task,cpu,gpu (ms)\nload,2,-\ntrain,60,500", &graph)?;
/// assert_eq!(graph.tasks()[1].seconds_by_kind(), Some(&[("cpu".into(), 60.0), ("gpu".into(), 0.5)][..]));
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_task_times(text: &str, graph: &TaskGraph) -> Result<TaskGraph, Error> {
    let rank = |name: &str| TASK_COLUMNS.iter().position(|known| Label::new(name).is(known));
    let table = Table::new(
        text,
        |name| rank(name).is_some(),
        "`task`, and a column for each kind of processor",
    )?;
    let names_at = table
        .names()
        .enumerate()
        .filter_map(|(column, name)| Some((rank(name)?, column)))
        .min()
        .unwrap_or_default()
        .1;
    let kinds = Vec::from_iter(
        table
            .names()
            .enumerate()
            .filter(|(_, name)| !name.is_empty() && rank(name).is_none())
            .filter(|(_, name)| !REMARKS.iter().any(|word| Label::new(name).is(word)))
            .map(Kind::new),
    );
    check_kinds(&table, &kinds, graph.tasks().len())?;

    let label =
        |task: usize| graph.tasks()[task].name().map_or_else(|| task.to_string(), String::from);
    let mut places = HashMap::new();
    if let Some(twice) =
        (0..graph.tasks().len()).find(|&task| places.insert(label(task), task).is_some())
    {
        let message = format!(
            "the graph has two tasks called {:?}, which a table cannot tell apart",
            excerpt(&label(twice))
        );
        return Err(Error::new(ErrorKind::Options, message));
    }
    let mut tasks = vec![None; places.len()];
    table.for_each_row(&Vec::from_iter(kinds.iter().map(|kind| kind.column)), |row| {
        let &task = places
            .get(row.text(names_at))
            .ok_or_else(|| row.refuse(names_at, "the graph has no such task"))?;
        let times =
            kinds.iter().filter_map(|kind| kind.time(row)).collect::<Result<Vec<_>, _>>()?;
        if times.is_empty() {
            return Err(
                row.refuse(names_at, "this task can run nowhere, so give it a time on some kind")
            );
        }
        let timed = graph.tasks()[task].name().into_iter().fold(
            Task::of_seconds_on(times).with_fixed_share(graph.tasks()[task].fixed_share()),
            Task::with_name,
        );
        tasks[task].replace(timed).map_or(Ok(()), |_| {
            Err(row.refuse(names_at, "an earlier row has this task too, so keep one of them"))
        })
    })?;
    if let Some(missing) = tasks.iter().position(Option::is_none) {
        return Err(Error::new(
            ErrorKind::Value,
            format!("task {:?} has no row; add one", excerpt(&label(missing))),
        ));
    }
    graph.with_tasks(tasks.into_iter().flatten()).map_err(|error| graph_error(&error))
}

struct Kind {
    column: usize,
    name: Arc<str>,
    scale: Scale,
}

impl Kind {
    fn new((column, header): (usize, &str)) -> Self {
        let parts =
            header.trim_end_matches([')', ']', '）']).rsplit_once([' ', '_', '(', '[', '（']);
        let with_unit = parts.and_then(|(name, unit)| {
            Some((name.trim_end(), unit::time(&unit.replace(['µ', 'μ'], "u"))?))
        });
        let (name, scale) = with_unit.unwrap_or((header, Scale::ONE));
        Self { column, name: name.into(), scale }
    }

    /// `None` where the task is barred.
    fn time(&self, row: &Row<'_>) -> Option<Result<(Arc<str>, f64), Error>> {
        let read = || {
            let seconds =
                guard::non_negative("", self.scale.apply(row.number(self.column)?), "time");
            Ok((
                self.name.clone(),
                seconds.map_err(|error| row.refuse(self.column, error.remedy()))?,
            ))
        };
        (!BARRED.iter().any(|word| row.text(self.column).eq_ignore_ascii_case(word))).then(read)
    }
}

fn check_kinds(table: &Table<'_>, kinds: &[Kind], tasks: usize) -> Result<(), Error> {
    let mut seen = std::collections::HashSet::new();
    let (kind, message) = match kinds.iter().find(|kind| !seen.insert(kind.name.to_lowercase())) {
        Some(twice) => (
            ErrorKind::Format,
            format!("two columns are for the kind {:?}; keep one of them", excerpt(&twice.name)),
        ),
        None if kinds.is_empty() => {
            (ErrorKind::Format, "add a column of times for each kind of processor".into())
        }
        None if kinds.len() * tasks > MAX_TIMES => (
            ErrorKind::TooLarge,
            format!("the tasks times the kinds are past the limit of {MAX_TIMES}"),
        ),
        None => return Ok(()),
    };
    Err(table.error(kind, message))
}
