//! A table with a row for each run of a job.

use std::path::Path;

use perfmodel::{MAX_CATEGORIES, MAX_PARAMETERS, MAX_RUNS, Runs};

use super::outcome;
use super::parameter::{self, CATEGORY, NUMERIC, Parameters};
use crate::error::{Error, ErrorKind, too_large};
use crate::file;
use crate::table::Quantity::{Bytes, Frequency, Percent, Time};
use crate::table::{Amount, Ask, Column, Columns, Holds, Layout, REMARKS, Role, RowLimit, lists};

const RUNTIME: Role = Role::text(
    "runtime",
    "the target",
    "runtime runningtime time duration elapsed elapsedtime makespan walltime",
)
.also("_", "gross net total job execution completion")
.of(&[Time], "s")
.asked(Ask::IfAbsent, "time")
.required();

/// A target that need not be a time.
const TARGET: Role = Role { holds: Holds::Numbers, ..Role::text("target", "the target", "") };

/// If such a column were a parameter, every repeated run would be a configuration of its own.
const RUN_LABEL: Role = Role::text(
    "run",
    "a run's label",
    "run repeat repetition rep trial attempt index no id jobid date timestamp",
)
.also("", "id no nr number index")
.unread();

const ROLES: [Role; 5] = [RUNTIME, TARGET, NUMERIC, CATEGORY, RUN_LABEL];

/// A column with one of these names may count repeated runs, or may be a setting of the job.
const AMBIGUOUS: &str = "iteration iter round sample";

/// Reads a table of runs whose target is its one column of times. [`RunTable`] has the options.
///
/// # Errors
/// As [`RunTable::read`].
pub fn read_runs(path: impl AsRef<Path>) -> Result<Runs, Error> {
    RunTable::default().read(path)
}

/// Reads a table with a row for each run.
///
/// Every column but the target is a parameter, named as in the header: numeric if it holds a
/// number, and otherwise categorical. Columns that only label a run, such as `run`, `id`, `date`
/// and `notes`, are passed over. A column such as `completed` or `status` says which runs were stopped or failed.
/// Units are not converted: the target's stays in its name. Categories that
/// differ only in letter case are one, except in a word that may be a unit, as in `100Mb/s`.
///
/// # Example
/// ```
/// let table = "nodes;type;run;shuffled (GB)\n2;m4;1;7,5\n2;m4;2;7,9\n4;c4;1;8,8";
/// let runs = loadplan_io::RunTable::default().with_target("shuffled (GB)").parse(table)?;
/// assert_eq!(runs.to_string(), "3 runs of 2 configurations: shuffled (GB) by nodes, type");
/// # Ok::<(), loadplan_io::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RunTable {
    target: Option<String>,
    parameters: Option<Vec<String>>,
    categorical: Vec<String>,
    columns: Columns,
}

impl RunTable {
    /// Says what columns are: `target` or `runtime`, either with a unit, `parameter` or `category`. A column that says how each
    /// run ended is an `outcome` with words such as `FAILED`, an `exit_code`, or `completed`, `failed` or `timed_out` with yes and no.
    pub fn with_columns(self, columns: Columns) -> Self {
        Self { columns, ..self }
    }

    /// Names the column that was measured. By default it is the one with a name such as `runtime`,
    /// `seconds` or `Time (s)`.
    pub fn with_target(self, name: impl Into<String>) -> Self {
        Self { target: Some(name.into()), ..self }
    }

    /// Takes just these columns as parameters.
    pub fn with_parameters(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { parameters: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Reads a column as categories, even if it holds numbers.
    pub fn with_categorical(mut self, name: impl Into<String>) -> Self {
        self.categorical.push(name.into());
        self
    }

    /// Reads a file.
    ///
    /// # Errors
    /// If it cannot be read, is not text, or is larger than
    /// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for [`parse`](Self::parse).
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Runs, Error> {
        file::read(path.as_ref(), |text| self.parse(text))
    }

    /// Reads a table from a string.
    ///
    /// # Errors
    /// If the target is missing or ambiguous, a cell is empty, a column mixes numbers and text, no run completed, or
    /// a limit of [`Runs`] is passed.
    pub fn parse(&self, text: &str) -> Result<Runs, Error> {
        let listed = self.parameters.iter().flatten().map(|name| (name, NUMERIC));
        let named = listed.chain(self.categorical.iter().map(|name| (name, CATEGORY)));
        let options =
            self.columns.after(named.chain(self.target.iter().map(|name| (name, TARGET))));
        let roles = [ROLES, outcome::ROLES].concat();
        let mut layout = Layout::new(text, &options, &roles, RowLimit(MAX_RUNS, "runs"))?;
        outcome::assign(&mut layout)?;
        self.assign_parameters(&mut layout)?;
        layout.confirm()?;
        let target = layout.required(&RUNTIME)?;
        let mut parameters = Parameters::new(&layout, MAX_CATEGORIES)?;
        layout.table.check_limit(parameters.count(), MAX_PARAMETERS, "parameters")?;
        let (mut rows, outcomes) = (Vec::new(), outcome::columns(&layout));
        layout.for_each_row(|row| {
            row.refuse_total(None, layout.columns[0].declared.is_some())?;
            rows.push((parameters.read(row)?, outcome::read(row, target, &outcomes)?));
            Ok(())
        })?;
        layout.require_rows(rows.len(), "runs")?;
        let Some(longest) = rows.iter().filter_map(|row| row.1.completed_time()).reduce(f64::max)
        else {
            let message =
                format!("all {} runs were stopped or failed; add one that completed", rows.len());
            return Err(layout.table.error(ErrorKind::Value, message));
        };
        let runs = rows
            .into_iter()
            .map(|(cells, outcome)| (parameters.configuration(&cells), outcome.result(longest)));
        Runs::from_results(target_name(target), runs).map_err(too_large)
    }

    fn assign_parameters(&self, layout: &mut Layout<'_>) -> Result<(), Error> {
        if layout.get(&RUNTIME).is_none() {
            return Ok(());
        }
        let listed = self.parameters.iter().flatten().map(|name| layout.find(name));
        let listed = listed.collect::<Result<Vec<_>, _>>()?;
        if let Some(target) = layout.get(&RUNTIME).filter(|target| listed.contains(&target.index)) {
            let message = format!("{} is the target, so it is no parameter", target.quoted());
            return Err(layout.table.error(ErrorKind::Options, message));
        }
        let takes_all = self.parameters.is_none();
        if takes_all {
            refuse_unnamed_data(layout)?;
        }
        for index in 0..layout.columns.len() {
            let column = &layout.columns[index];
            let is_taken = takes_all
                && column.is_free()
                && !parameter::name(column).is_empty()
                && !column.heading.is(REMARKS);
            if is_taken && column.heading.is(AMBIGUOUS) {
                let doubt = "may count repeats or be a parameter";
                return Err(layout.ask(column, doubt, &[NUMERIC.name.into()]));
            }
            let is_parameter = column.is(&NUMERIC) || column.is(&CATEGORY);
            if is_parameter && !takes_all && !listed.contains(&index) {
                layout.columns[index].exclude();
            } else if is_taken || column.is(&NUMERIC) {
                parameter::assign(&mut layout.columns[index]);
                layout.columns[index].declared = None;
            }
        }
        refuse_amounts_as_categories(layout)
    }
}

/// The target's heading. A unit from the cells or from the user replaces the heading's own unit.
fn target_name(target: &Column) -> String {
    let written = target.heading.unit.as_ref().map(|unit| &unit.symbol);
    let is_from_elsewhere = target.declared.is_some() || target.has_unit_in_cells;
    match target.unit.as_ref().filter(|unit| is_from_elsewhere && Some(&unit.symbol) != written) {
        Some(unit) => {
            format!("{} ({})", target.heading.written_stem(""), unit.symbol).trim().into()
        }
        None => parameter::name(target).into(),
    }
}

/// As categories, `9 GB` and `16 GB` would lose their order.
fn refuse_amounts_as_categories(layout: &Layout<'_>) -> Result<(), Error> {
    let is_amount = |cell: &str| {
        Amount::split(cell).is_some_and(|amount| {
            let is_size = amount
                .unit()
                .0
                .is_some_and(|unit| [Bytes, Time, Frequency, Percent].contains(&unit.quantity));
            is_size || lists("k m g t", amount.after.trim())
        })
    };
    let mut suspects = layout.all(&CATEGORY);
    suspects.retain(|column| column.declared.is_none() && column.cells.has_amount());
    if !suspects.is_empty() {
        layout.table.scan(|row| {
            suspects.retain(|column| is_amount(row.text(column.index)));
            Ok(())
        })?;
    }
    suspects.first().map_or(Ok(()), |column| {
        let doubt = "has units in its cells, so move the unit to the header if they are numbers";
        Err(layout.ask(column, doubt, &[CATEGORY.name.into()]))
    })
}

/// A column without a name may be empty, or count the rows, as data frames save it.
fn refuse_unnamed_data(layout: &Layout<'_>) -> Result<(), Error> {
    let is_unnamed = |index: usize| {
        layout
            .columns
            .get(index)
            .is_some_and(|column| column.heading.text.is_empty() && column.is_free())
    };
    if !(0..layout.columns.len()).any(is_unnamed) {
        return Ok(());
    }
    let mut last_number = None;
    layout.for_each_row(|row| {
        let number = row.text(0).parse::<u64>().ok();
        let counts_rows = number > std::mem::replace(&mut last_number, number);
        let is_data = |&(index, cell): &(usize, &str)| {
            !(cell.is_empty() || (index == 0 && counts_rows)) && is_unnamed(index)
        };
        row.cells().enumerate().find(is_data).map_or(Ok(()), |(index, _)| {
            let message =
                format!("column {} has a value but no name; name it or remove it", index + 1);
            Err(row.error(ErrorKind::Format, message))
        })
    })
}
