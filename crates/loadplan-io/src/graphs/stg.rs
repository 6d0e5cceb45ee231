//! Files of the Standard Task Graph Set.

use std::path::Path;

use dvfs::{Edge, MAX_EDGES, MAX_TASKS, Task, TaskGraph};
use loadplan_core::solver::guard;

use super::errors::graph_error;
use crate::error::{Error, check_limit, excerpt, invalid, malformed, too_large};
use crate::file;

/// Reads a file of the Standard Task Graph Set, as [`parse_stg`] describes.
///
/// # Errors
/// If the file cannot be read, is not text, or is larger than
/// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for [`parse_stg`].
pub fn read_stg(path: impl AsRef<Path>) -> Result<TaskGraph, Error> {
    file::read(path.as_ref(), parse_stg)
}

/// Reads a task graph in the format of the Standard Task Graph Set.
///
/// A task's cycles are its time, and its name is its id. The dummies 0 and n + 1 are left out, so
/// id 1 is the graph's task 0.
///
/// # Errors
/// For a line that is missing, extra or malformed, an unknown predecessor, a cycle, a dummy that
/// takes time or stands between tasks, and the set's variant with communication costs.
///
/// # Example
/// ```
/// let graph = loadplan_io::parse_stg("2\n0 0 0\n1 4 1 0\n2 3 1 1\n3 0 1 2")?;
/// assert_eq!((graph.tasks().len(), graph.critical_path_cycles()), (2, 7.0));
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_stg(text: &str) -> Result<TaskGraph, Error> {
    let text = text.trim_start_matches('\u{feff}');
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let mut lines = (lines.map(|line| line.split('#').next().unwrap_or(line).trim()).zip(1..))
        .filter(|(line, _)| !line.is_empty())
        .peekable();
    let Some((header, mut number)) = lines.next() else {
        return Err(malformed("the file has no tasks; start it with their number"));
    };
    let count = task_count(header).map_err(|error| error.on_line(number))?;
    let expected = format!("the count of {count} calls for the ids 0 to {}", count + 1);
    let (mut tasks, mut edges, mut task_lines) = (Vec::new(), Vec::new(), Vec::new());
    for id in 0..=count + 1 {
        let Some(next) = lines.next() else {
            let message = format!(
                "the tasks end before id {id}, but {expected}; the file is cut short or the count is wrong"
            );
            return Err(malformed(message).on_line(number));
        };
        number = next.1;
        let below = lines.peek().map(|&(line, _)| line);
        let (time, parents) =
            task(next.0, below, id, count + 1).map_err(|error| error.on_line(number))?;
        if (1..=count).contains(&id) {
            tasks.push(Task::new(time).with_name(id.to_string()));
            task_lines.push(number);
            let real = parents.into_iter().filter(|&parent| parent > 0);
            edges.extend(real.map(|parent| Edge::new(parent - 1, id - 1)));
            check_limit("the graph", edges.len(), MAX_EDGES, "edges")
                .map_err(|error| error.on_line(number))?;
        }
    }
    if let Some((line, number)) = lines.next() {
        let message = format!(
            "{:?} follows the last task, as {expected}; correct the count, or start a comment with `#`",
            excerpt(line)
        );
        return Err(malformed(message).on_line(number));
    }
    TaskGraph::new(tasks, edges).map_err(|error| match &error {
        dvfs::Error::Cycle { tasks, .. } => graph_error(&error).on_line(task_lines[tasks[0]]),
        _ => graph_error(&error),
    })
}

fn task_count(header: &str) -> Result<usize, Error> {
    match whole("the number of tasks", header)? {
        0 => Err(invalid("the number of tasks is 0; give 1 or more")),
        count @ ..=MAX_TASKS => Ok(count),
        count => {
            let message = format!("the number of tasks is {count}, above the limit of {MAX_TASKS}");
            Err(too_large(message))
        }
    }
}

/// The time and the distinct predecessors on the line of task `id`. `below` is the next line.
fn task(
    line: &str,
    below: Option<&str>,
    id: usize,
    exit: usize,
) -> Result<(f64, Vec<usize>), Error> {
    let mut words = line.split_whitespace();
    let (Some(written), Some(time), Some(count)) = (words.next(), words.next(), words.next())
    else {
        return Err(malformed(format!(
            "{:?} is cut short; give an id, a time and the number of predecessors, with spaces between",
            excerpt(line)
        )));
    };
    let found = whole("the id", written)?;
    if found != id {
        let fault = if found < id { "is repeated" } else { "comes too early" };
        return Err(malformed(format!("the id {found} {fault}; give task {id} here")));
    }
    let about = |error: Error| error.about(format!("task {id}"));
    let count = whole("the number of predecessors", count).map_err(about)?;
    check_length(count, words.clone().count(), below).map_err(about)?;
    let parents: Result<Vec<_>, _> = words.map(|word| predecessor(word, id, exit)).collect();
    let mut parents = parents.map_err(about)?;
    parents.sort_unstable();
    parents.dedup();
    let remedy = match time.parse::<f64>() {
        Ok(value) if value != 0.0 && [0, exit].contains(&id) => {
            "the first and last tasks are dummies, so give 0 and move the work to a task of its own"
        }
        Ok(value) if guard::non_negative("", value, "").is_ok() => return Ok((value, parents)),
        _ => "give 0, or a number from 1e-60 to 1e60",
    };
    Err(about(invalid(format!("the time is {:?}; {remedy}", excerpt(time)))))
}

fn check_length(count: usize, listed: usize, below: Option<&str>) -> Result<(), Error> {
    if listed == count {
        return Ok(());
    }
    let is_pair_below = below.is_some_and(|line| line.split_whitespace().count() == 2);
    let remedy = if count.checked_mul(2) == Some(listed) || (listed == 0 && is_pair_below) {
        "correct it or, if the file has communication costs, use the version without: they are not read"
    } else if listed < count && below.is_none() {
        "the file is cut short"
    } else {
        "make them agree"
    };
    let message = format!("the number of predecessors is {count}, but the line lists {listed}");
    Err(malformed(format!("{message}; {remedy}")))
}

fn predecessor(word: &str, id: usize, exit: usize) -> Result<usize, Error> {
    let parent = whole("a predecessor", word)?;
    let fault = match parent {
        _ if parent == id => "is the task itself, and no task can depend on itself",
        _ if parent > exit => "is not a task in this file",
        _ if parent == exit => "is the dummy that ends the graph",
        _ if id == 0 => "comes before the dummy that starts the graph",
        _ => return Ok(parent),
    };
    Err(invalid(format!("the predecessor {parent} {fault}; correct it or remove it")))
}

fn whole(field: &str, word: &str) -> Result<usize, Error> {
    let message = || format!("{field} is {:?}; give one whole number in digits", excerpt(word));
    word.parse().map_err(|_| invalid(message()))
}
