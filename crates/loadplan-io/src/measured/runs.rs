use std::path::Path;

use perfmodel::{MAX_PARAMETERS, MAX_RUNS, Runs};

use super::packed::PackedRuns;
use super::{Column, column_name, is_called, named_column, only_column};
use crate::table::{Label, Table, Totals, unit};
use crate::{Error, ErrorKind, file};

const TIMES: [&str; 9] = [
    "runtime",
    "runningtime",
    "time",
    "duration",
    "elapsed",
    "elapsedtime",
    "makespan",
    "walltime",
    "",
];
const QUALIFIERS: [&str; 7] = ["", "gross", "net", "total", "job", "execution", "completion"];

/// As parameters, these would make every repeat a configuration of its column.
const LABELS: [&str; 15] = [
    "run",
    "repeat",
    "repetition",
    "rep",
    "trial",
    "attempt",
    "index",
    "no",
    "id",
    "jobid",
    "date",
    "timestamp",
    "note",
    "notes",
    "comment",
];
const LABEL_ENDINGS: [&str; 6] = ["", "id", "no", "nr", "number", "index"];

/// A count of repeats as often as a setting of the job.
const AMBIGUOUS: [&str; 4] = ["iteration", "iter", "round", "sample"];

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
/// and `notes`, are passed over. Units are not converted.
///
/// # Example
/// ```
/// let table = "nodes;type;run;shuffled (GB)\n2;m4;1;7,5\n2;m4;2;7,9\n4;c4;1;8,8";
/// let runs = loadplan_io::RunTable::default().with_target("shuffled (GB)").parse(table)?;
/// assert_eq!(runs.to_string(), "3 runs of 2 configurations: shuffled (GB) by nodes, type");
/// # Ok::<(), loadplan_io::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct RunTable {
    target: Option<String>,
    parameters: Option<Vec<String>>,
    categorical: Vec<String>,
}

impl RunTable {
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
    /// If the target is missing or ambiguous, a cell is empty, a column mixes numbers and text, or
    /// a limit of [`Runs`] is passed.
    pub fn parse(&self, text: &str) -> Result<Runs, Error> {
        let is_target = |name: &str| {
            self.target.as_ref().map_or_else(|| is_time(name), |target| is_called(name, target))
        };
        let wanted = self
            .target
            .as_ref()
            .map_or("a column such as `runtime`, or name the target".into(), |target| {
                format!("`{target}`")
            });
        let table = Table::new(text, is_target, &wanted)?.with_max_rows(MAX_RUNS, "runs");
        let target = match &self.target {
            Some(name) => named_column(&table, name)?,
            None => only_column(&table, "the target", is_time)?,
        };
        let mut columns = Column::all(&table, &self.parameter_columns(&table, target)?)?;
        for name in &self.categorical {
            let index = named_column(&table, name)?;
            columns
                .iter_mut()
                .filter(|column| column.index == index)
                .for_each(|column| (column.is_numeric, column.is_declared) = (false, true));
        }
        let numeric: Vec<_> = columns
            .iter()
            .filter(|column| column.is_numeric)
            .map(|column| column.index)
            .chain([target])
            .collect();
        let (mut runs, mut totals) = (PackedRuns::new(&columns, target), Totals::default());
        table.for_each_row(&numeric, |row| {
            Totals::check_label(row, None)?;
            totals.add(row, false, &runs.push(row)?)
        })?;
        totals.finish(&table)?;
        if runs.is_empty() {
            return Err(
                table.error(ErrorKind::Format, "the table has no runs; add a row for each".into())
            );
        }
        Runs::new(column_name(&table, target), runs.unpack())
            .map_err(|error| Error::new(ErrorKind::TooLarge, error))
    }

    fn parameter_columns(&self, table: &Table<'_>, target: usize) -> Result<Vec<usize>, Error> {
        let columns: Vec<_> = match &self.parameters {
            Some(names) => {
                names.iter().map(|name| named_column(table, name)).collect::<Result<_, _>>()?
            }
            None => {
                refuse_unnamed_data(table)?;
                if let Some(column) = table
                    .names()
                    .position(|name| AMBIGUOUS.iter().any(|word| Label::new(name).is(word)))
                {
                    let message = format!(
                        "{} may count repeats or be a parameter; call it `run`, or name the parameters",
                        table.name(column)
                    );
                    return Err(table.error(ErrorKind::Format, message));
                }
                let is_label = |name: &str| {
                    name.trim_start_matches('#').is_empty()
                        || LABELS.iter().any(|label| {
                            LABEL_ENDINGS
                                .iter()
                                .any(|end| Label::new(name).is(&[*label, end].concat()))
                        })
                };
                table
                    .names()
                    .enumerate()
                    .filter(|&(column, name)| column != target && !is_label(name))
                    .map(|(column, _)| column)
                    .collect()
            }
        };
        if columns.contains(&target) {
            return Err(table.error(
                ErrorKind::Options,
                format!("{} is the target, so it is no parameter", table.name(target)),
            ));
        }
        if columns.len() > MAX_PARAMETERS {
            let message =
                format!("{} parameters are past the limit of {MAX_PARAMETERS}", columns.len());
            return Err(table.error(ErrorKind::TooLarge, message));
        }
        Ok(columns)
    }
}

/// A column without a name may be empty, or count the rows, as data frames save it.
fn refuse_unnamed_data(table: &Table<'_>) -> Result<(), Error> {
    let unnamed: Vec<_> = table
        .names()
        .enumerate()
        .filter(|(_, name)| name.is_empty())
        .map(|(column, _)| column)
        .collect();
    if unnamed.is_empty() {
        return Ok(());
    }
    let mut last_index = None;
    table.for_each_row(&[], |row| {
        let index = row.text(0).parse::<u64>().ok();
        let counts = index > std::mem::replace(&mut last_index, index);
        match unnamed
            .iter()
            .take_while(|&&column| column < row.width())
            .find(|&&column| !(row.text(column).is_empty() || (column == 0 && counts)))
        {
            Some(column) => Err(row.error(
                ErrorKind::Format,
                format!("column {} has a value but no name; name it or remove it", column + 1),
            )),
            None => Ok(()),
        }
    })
}

fn is_time(name: &str) -> bool {
    let label = Label::new(name);
    // A bare `s` or `h` could be anything.
    let fits = |start: String| match label.unit_after(&start) {
        Some(rest) if start.is_empty() => rest.len() > 3 && unit::time(rest).is_some(),
        Some(rest) => {
            (rest.is_empty() && !QUALIFIERS.contains(&&*start))
                || (!rest.is_empty() && unit::time(rest).is_some())
        }
        None => false,
    };
    QUALIFIERS.iter().any(|qualifier| TIMES.iter().any(|time| fits([*qualifier, time].concat())))
}
