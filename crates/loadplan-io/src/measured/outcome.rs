//! How each run of a table ended.

use perfmodel::TrialResult;

use crate::error::Error;
use crate::table::{Column, Layout, Role, Row, Several, lists};

/// It is assigned by [`assign`], which looks at the cells too.
pub(super) const OUTCOME: Role =
    Role::text("outcome", "how a run ended", "").several(Several::AllCount);

/// Names of columns. In the first list "yes" means completed, in the second failed, and in the third stopped.
const HAS_COMPLETED: &str =
    "completed complete iscompleted finished success successful succeeded done ok";
const HAS_FAILED: &str = "failed failure crashed error oom";
const WAS_STOPPED: &str = "timedout timeout stopped censored killed";
/// In these, 0 means completed.
const EXIT_CODE: &str = "exitcode exitstatus returncode";
const STATUS: &str = "status finalstatus jobstatus runstatus state result outcome";

/// Words in cells.
const YES: &str = "true yes y t 1";
const NO: &str = "false no n f 0";
const COMPLETED: &str = "completed complete finished success successful succeeded done ok passed";
const FAILED: &str = "failed fail failure crashed crash error oom outofmemory oomkilled nodefail";
const STOPPED: &str = "timeout timedout timelimit stopped cancelled canceled deadline";
const INCOMPLETE: &str = "incomplete unfinished dnf killed aborted";

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Completed,
    Failed,
    Stopped,
    /// The table does not say whether it failed or was stopped.
    Incomplete,
}

/// A run's ending, with its time if the table has one.
#[derive(Clone, Copy)]
pub(super) struct Outcome(Ending, Option<f64>);

/// Finds the column, unless the user has named one or said that it is something else. A name alone is not enough, since
/// a column `state` or `timeout` may be a parameter: some cell must be a word for an ending, too.
pub(super) fn assign(layout: &mut Layout<'_>) -> Result<(), Error> {
    let names = [HAS_COMPLETED, HAS_FAILED, WAS_STOPPED, EXIT_CODE, STATUS];
    let is_named =
        |column: &&Column| column.is_free() && names.iter().any(|names| column.heading.is(names));
    let suspects = Vec::from_iter(layout.columns.iter().filter(is_named));
    if suspects.is_empty() || layout.get(&OUTCOME).is_some() {
        return Ok(());
    }
    // For each: whether a cell is an ending, and whether a cell is a number that is none.
    let mut signs = vec![(false, false); suspects.len()];
    layout.table.scan(|row| {
        for (column, (has_ending, has_amount)) in suspects.iter().zip(&mut signs) {
            let is_ending = ending(column, row.text(column.index)).is_some();
            *has_ending |= is_ending;
            *has_amount |= !is_ending && row.is_number(column.index);
        }
        Ok(())
    })?;
    let found = suspects.iter().zip(signs).filter(|(_, signs)| *signs == (true, false));
    for index in Vec::from_iter(found.map(|(column, _)| column.index)) {
        layout.columns[index].assign(&OUTCOME, None);
    }
    Ok(())
}

fn letters(cell: &str) -> String {
    cell.chars().filter(|letter| letter.is_alphanumeric()).collect::<String>().to_lowercase()
}

fn ending_in_words(cell: &str) -> Option<Ending> {
    let words = [
        (COMPLETED, Ending::Completed),
        (FAILED, Ending::Failed),
        (STOPPED, Ending::Stopped),
        (INCOMPLETE, Ending::Incomplete),
    ];
    // Slurm writes "CANCELLED by 1234".
    let cell = letters(cell.split_once(" by ").map_or(cell, |parts| parts.0));
    words.into_iter().find(|(words, _)| lists(words, &cell)).map(|(_, ending)| ending)
}

fn ending(column: &Column, cell: &str) -> Option<Ending> {
    if column.heading.is(EXIT_CODE) {
        let codes: Option<Vec<i64>> = cell.split(':').map(|code| code.parse().ok()).collect();
        return Some(if codes?.iter().all(|&code| code == 0) {
            Ending::Completed
        } else {
            Ending::Incomplete
        });
    }
    let [if_yes, if_no] = match &column.heading {
        heading if heading.is(HAS_FAILED) => [Ending::Failed, Ending::Completed],
        heading if heading.is(WAS_STOPPED) => [Ending::Stopped, Ending::Completed],
        // Under a name such as `status`, 0 may mean either.
        heading if heading.is(STATUS) => return ending_in_words(cell),
        _ => [Ending::Completed, Ending::Incomplete],
    };
    let word = cell.to_lowercase();
    let answer = [(YES, if_yes), (NO, if_no)].into_iter().find(|(words, _)| lists(words, &word));
    answer.map(|(_, ending)| ending).or_else(|| ending_in_words(cell))
}

/// The target's cell may say how the run ended too, as in `timeout`, `OOM` or `>7200`.
pub(super) fn read(row: &Row<'_>, target: &Column, columns: &[&Column]) -> Result<Outcome, Error> {
    let mut endings = Vec::new();
    for column in columns {
        let cell = row.text(column.index);
        let is_unmarked =
            cell.is_empty() && (column.heading.is(HAS_FAILED) || column.heading.is(WAS_STOPPED));
        let ending = ending(column, cell).or(is_unmarked.then_some(Ending::Completed));
        let remedy = "write `completed`, `failed` or `timeout`, or say with `Columns::with` that the column is a `category`";
        endings.push(ending.ok_or_else(|| row.refuse(column.index, remedy))?);
    }
    let cell = row.text(target.index);
    let stopped_at = cell.strip_prefix('>').and_then(|time| row.number(time.trim()).ok());
    endings.extend(stopped_at.map(|_| Ending::Stopped).or_else(|| ending_in_words(cell)));
    let known = [Ending::Stopped, Ending::Failed, Ending::Incomplete]
        .into_iter()
        .find(|ending| endings.contains(ending));
    Ok(match known {
        None => Outcome(Ending::Completed, Some(target.read_unconverted(row)?)),
        Some(ending)
            if cell.contains(char::is_numeric)
                && stopped_at.is_none()
                && ending != Ending::Failed =>
        {
            Outcome(ending, Some(target.read_unconverted(row)?))
        }
        Some(ending) => Outcome(ending, stopped_at),
    })
}

impl Outcome {
    pub fn completed_time(self) -> Option<f64> {
        self.1.filter(|_| self.0 == Ending::Completed)
    }

    /// `longest` is the time of the longest completed run. A time limit must have been at least that. So a run that
    /// ended sooner for no stated cause has failed.
    pub fn result(self, longest: f64) -> TrialResult {
        match self {
            Self(Ending::Completed, Some(time)) => TrialResult::Completed(time),
            Self(Ending::Stopped, time) => TrialResult::Stopped(time.unwrap_or(longest)),
            Self(Ending::Incomplete, Some(time)) if time >= longest => TrialResult::Stopped(time),
            _ => TrialResult::Failed,
        }
    }
}
