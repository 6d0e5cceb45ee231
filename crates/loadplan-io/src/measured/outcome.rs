//! How each run of a table ended.

use perfmodel::TrialResult;

use super::parameter::NUMERIC;
use crate::error::Error;
use crate::table::{Column, Layout, REMARKS, Role, Row, Several, lists};

/// These roles have no names, since [`assign`] looks at a column's cells too.
const fn role(name: &'static str) -> Role {
    Role::text(name, "how a run ended", "").several(Several::AllCount)
}

/// The cells are words such as `FAILED`.
const OUTCOME: Role = role("outcome");
/// In these three, the cells are yes or no.
const HAS_COMPLETED: Role = role("completed");
const HAS_FAILED: Role = role("failed");
const HAS_TIMED_OUT: Role = role("timed_out");
/// A run has completed if its cell is 0.
const EXIT_CODE: Role = role("exit_code");

pub(super) const ROLES: [Role; 5] = [OUTCOME, HAS_COMPLETED, HAS_FAILED, HAS_TIMED_OUT, EXIT_CODE];

/// The headings that suggest each role, alone or after one of the `PREFIXES`.
const HEADINGS: [(Role, &str); 5] = [
    (OUTCOME, "status state result outcome"),
    (HAS_COMPLETED, COMPLETED),
    (HAS_FAILED, "failed failure crashed error oom"),
    (HAS_TIMED_OUT, "timedout timeout stopped censored killed cancelled canceled"),
    (EXIT_CODE, "exit exitcode exitstatus exitvalue exitval returncode retcode rc"),
];
const PREFIXES: &str = "is has was job run task trial final";

const YES: &str = "true yes y t ✓ ✔";
const NO: &str = "false no n f ✗ ✘";

/// The words for each ending, without their punctuation. `sacct` shortens `OUT_OF_MEMORY` to `OUT_OF_ME+`.
const COMPLETED: &str = "completed complete finished success successful succeeded done ok passed";
const FAILED: &str =
    "failed fail failure crashed crash error oom outofmemory outofme oomkilled nodefail bootfail";
const STOPPED: &str =
    "timeout timedout timelimit stopped cancelled canceled deadline preempted pruned";
const INCOMPLETE: &str = "incomplete unfinished dnf killed aborted";

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Completed,
    Failed,
    Stopped,
    /// The table does not say whether the run failed or was stopped.
    Incomplete,
}

/// A run's ending, with its time if the table has one.
#[derive(Clone, Copy)]
pub(super) struct Outcome(Ending, Option<f64>);

/// What the cells of a column show, if they are read in the role that its heading suggests.
struct Suspect<'a> {
    column: &'a Column,
    role: Option<Role>,
    has_completed: bool,
    has_other_ending: bool,
    /// Whether a cell has a digit and is no ending.
    has_amount: bool,
    /// Whether a cell says yes or no.
    has_answer: bool,
    /// Whether a cell names an ending, such as `FAILED`.
    has_word: bool,
}

impl<'a> Suspect<'a> {
    fn new(column: &'a Column) -> Self {
        let name = column.heading.letters.to_lowercase();
        let stem =
            PREFIXES.split(' ').find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
        let role = HEADINGS.iter().find(|(_, names)| lists(names, stem)).map(|&(role, _)| role);
        Self {
            column,
            role,
            has_completed: false,
            has_other_ending: false,
            has_amount: false,
            has_answer: false,
            has_word: false,
        }
    }

    /// Returns whether the column may still hold outcomes.
    fn learn(&mut self, row: &Row<'_>) -> bool {
        let (index, role) = (self.column.index, self.role.unwrap_or(OUTCOME));
        match ending(&role, row, index) {
            Some(Ending::Completed) => self.has_completed = true,
            Some(_) => self.has_other_ending = true,
            None => self.has_amount |= row.text(index).contains(char::is_numeric),
        }
        self.has_answer |= answer(row, index).is_some();
        self.has_word |= ending_in_words(row.text(index)).is_some();
        self.role.is_some() || !self.has_amount
    }

    fn outcome_role(&self) -> Option<Role> {
        let is_outcome = match self.role {
            // An unknown word, such as a translated "true", is then refused by name and does not become a category.
            Some(role) if [HAS_COMPLETED.name, HAS_FAILED.name].contains(&role.name) => true,
            // Names this short may stand for anything, so they need a run that has completed.
            Some(_) if self.column.heading.is("rc exit") => self.has_completed,
            // A column `state` or `timeout` may be a parameter.
            Some(_) => self.has_completed || self.has_other_ending,
            None => self.has_completed && self.has_other_ending,
        };
        // Beside known words, a cell such as `FAILED (exit 137)` is refused by name and does not become a category.
        let holds_amounts = self.has_amount && !(self.has_word && self.role.is_some());
        (is_outcome && !holds_amounts).then(|| self.role.unwrap_or(OUTCOME))
    }
}

/// Finds the columns that say how each run ended, unless the user has named one.
pub(super) fn assign(layout: &mut Layout<'_>) -> Result<(), Error> {
    if layout.get(&OUTCOME).is_some() {
        return Ok(());
    }
    let is_open = |column: &&Column| column.is_free() && !column.heading.is(REMARKS);
    let mut suspects = Vec::from_iter(layout.columns.iter().filter(is_open).map(Suspect::new));
    suspects.retain(|suspect| suspect.role.is_some() || suspect.column.cells.is_text());
    if suspects.is_empty() {
        return Ok(());
    }
    layout.table.scan(|row| {
        suspects.retain_mut(|suspect| suspect.learn(row));
        Ok(())
    })?;
    let mut found = Vec::new();
    for suspect @ Suspect { column, .. } in &suspects {
        match suspect.outcome_role() {
            Some(role) => found.push((column.index, role)),
            // Under `status`, 0 or "false" may stand for a success or for a failure.
            None if column.heading.has_word("status")
                && (column.cells.has_number || suspect.has_answer) =>
            {
                let meanings = [EXIT_CODE.name, HAS_COMPLETED.name, NUMERIC.name].map(String::from);
                return Err(layout.ask(column, "may say how each run ended", &meanings));
            }
            None => {}
        }
    }
    found.into_iter().for_each(|(index, role)| layout.columns[index].assign(&role, None));
    Ok(())
}

pub(super) fn columns<'a>(layout: &'a Layout<'_>) -> Vec<&'a Column> {
    ROLES.iter().flat_map(|role| layout.all(role)).collect()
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

/// Whether a cell says yes or no. A data frame writes `1.0` and `0.0` in a column that has empty cells.
fn answer(row: &Row<'_>, column: usize) -> Option<bool> {
    let cell = row.text(column);
    match row.number(cell) {
        Ok(number) => (number == 0.0 || number == 1.0).then_some(number == 1.0),
        Err(_) => (lists(YES, cell) || lists(NO, cell)).then(|| lists(YES, cell)),
    }
}

/// The ending that a cell stands for, if its column has `role`.
fn ending(role: &Role, row: &Row<'_>, column: usize) -> Option<Ending> {
    use Ending::{Completed, Failed, Incomplete, Stopped};
    let cell = row.text(column);
    let [if_yes, if_no] = match role.name {
        name if name == HAS_COMPLETED.name => [Completed, Incomplete],
        name if name == HAS_FAILED.name => [Failed, Completed],
        name if name == HAS_TIMED_OUT.name => [Stopped, Completed],
        name if name == EXIT_CODE.name => {
            // Slurm writes the code and the signal, as in `0:9`.
            let codes: Option<Vec<_>> = cell.split(':').map(|code| row.number(code).ok()).collect();
            let Some(codes) = codes else { return ending_in_words(cell) };
            return Some(if codes.iter().all(|&code| code == 0.0) {
                Completed
            } else {
                Incomplete
            });
        }
        _ => return ending_in_words(cell),
    };
    answer(row, column)
        .map(|is_yes| if is_yes { if_yes } else { if_no })
        .or_else(|| ending_in_words(cell))
}

/// Reads a row's outcome from `columns`, and from the target's cell, which may be `timeout`, `OOM` or `>7200`.
pub(super) fn read(row: &Row<'_>, target: &Column, columns: &[&Column]) -> Result<Outcome, Error> {
    let mut endings = Vec::new();
    for column in columns {
        // People mark only the runs that failed or timed out.
        if row.is_blank(column.index) && (column.is(&HAS_FAILED) || column.is(&HAS_TIMED_OUT)) {
            continue;
        }
        let remedy = "write `completed`, `failed` or `timeout`, or say with `Columns::with` that the column is \
            `completed` or `failed` with yes and no, an `exit_code`, or a `category`";
        let ending = column.role.and_then(|role| ending(&role, row, column.index));
        endings.push(ending.ok_or_else(|| row.refuse(column.index, remedy))?);
    }
    let cell = row.text(target.index);
    let stopped_at = cell.strip_prefix('>').and_then(|time| row.number(time.trim()).ok());
    endings.extend(stopped_at.map(|_| Ending::Stopped).or_else(|| ending_in_words(cell)));
    // A timed-out run has a bad exit code too, so the most specific ending counts.
    let ending = [Ending::Stopped, Ending::Failed, Ending::Incomplete]
        .into_iter()
        .find(|ending| endings.contains(ending))
        .unwrap_or(Ending::Completed);
    let has_time = match ending {
        Ending::Completed => true,
        Ending::Failed => false,
        Ending::Stopped | Ending::Incomplete => {
            stopped_at.is_none() && cell.contains(char::is_numeric)
        }
    };
    Ok(Outcome(ending, if has_time { Some(target.read_unconverted(row)?) } else { stopped_at }))
}

impl Outcome {
    pub fn completed_time(self) -> Option<f64> {
        self.1.filter(|_| self.0 == Ending::Completed)
    }

    /// `longest` is the time of the longest completed run. Any time limit was at least that long, so an incomplete run that
    /// ended sooner was not stopped: it failed.
    pub fn result(self, longest: f64) -> TrialResult {
        match self {
            Self(Ending::Completed, Some(time)) => TrialResult::Completed(time),
            Self(Ending::Stopped, time) => TrialResult::Stopped(time.unwrap_or(longest)),
            Self(Ending::Incomplete, Some(time)) if time >= longest => TrialResult::Stopped(time),
            _ => TrialResult::Failed,
        }
    }
}
