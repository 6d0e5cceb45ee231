use std::collections::HashMap;
use std::path::Path;

use perfmodel::Configuration;

use super::moment::Moment;
use super::{Column, is_called, named_column, number, only_column};
use crate::table::{Label, MAX_ROWS, Row, Table, Totals, unit};
use crate::{Error, ErrorKind, file};

const VALUES: [&str; 6] = ["cpu", "value", "usage", "utilisation", "utilization", "busy"];
const OTHER_STATES: [&str; 11] = [
    "idle",
    "iowait",
    "free",
    "count",
    "id",
    "cores",
    "temperature",
    "mem",
    "memory",
    "disk",
    "net",
];
const CLOCKS: [&str; 8] =
    ["t", "time", "timestamp", "second", "seconds", "elapsed", "sample", "step"];

/// Series times columns of labels. Each label is kept with its name, in hundreds of bytes.
const MAX_LABELS: usize = 1_000_000;

/// Reads a table that holds one series. [`SeriesTable`] has the options.
///
/// # Errors
/// As [`SeriesTable::read`].
pub fn read_series(path: impl AsRef<Path>) -> Result<Vec<f64>, Error> {
    Ok(SeriesTable::default().read(path)?.swap_remove(0).1)
}

/// Reads a table with a row for each sample, of one series or of many.
///
/// Samples are taken as evenly spaced. A column such as `second` or `time` is only checked: within
/// a series it must advance.
///
/// # Example
/// ```
/// let table = "job,second,cpu_percent\nsort,0,80\ngrep,0,30\nsort,1,95";
/// let all = loadplan_io::SeriesTable::default().with_labels(["job"]).parse(table)?;
/// assert_eq!((all[0].0.category("job"), &all[0].1), (Some("sort"), &vec![80.0, 95.0]));
/// # Ok::<(), loadplan_io::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct SeriesTable {
    values: Option<String>,
    labels: Vec<String>,
}

struct Columns {
    values: usize,
    /// Whether the series is 100 less the values.
    is_idle_share: bool,
    labels: Vec<Column>,
    clock: Option<usize>,
    date: Option<usize>,
}

/// A series as it is being read.
#[derive(Default)]
struct Partial {
    labels: Configuration,
    values: Vec<f64>,
    last_time: Option<Moment>,
}

impl SeriesTable {
    /// Names the column of values. By default it is the one with a name such as `cpu_percent`,
    /// `value` or `utilisation`; without one, the values are 100 less the column `%idle`.
    pub fn with_values(self, name: impl Into<String>) -> Self {
        Self { values: Some(name.into()), ..self }
    }

    /// Names the columns that tell the series apart. Without any, the table is one series.
    pub fn with_labels(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { labels: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Reads a file.
    ///
    /// # Errors
    /// If it cannot be read, is not text, or is larger than
    /// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for [`parse`](Self::parse).
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<(Configuration, Vec<f64>)>, Error> {
        file::read(path.as_ref(), |text| self.parse(text))
    }

    /// Each series with its labels, in the order of their first rows.
    ///
    /// # Errors
    /// If a column is missing or ambiguous, a cell is empty, time does not advance, or there is no row.
    pub fn parse(&self, text: &str) -> Result<Vec<(Configuration, Vec<f64>)>, Error> {
        let is_wanted = |name: &str| match &self.values {
            Some(values) => is_called(name, values),
            None => holds_values(name) || is_idle(name),
        };
        let wanted = match &self.values {
            Some(values) => format!("`{values}`"),
            None => "a column such as `cpu_percent`, or name the values".into(),
        };
        let table = Table::new(text, is_wanted, &wanted)?.with_max_rows(MAX_ROWS, "samples");
        let columns = self.columns(&table)?;
        let numeric = columns.labels.iter().filter(|label| label.is_numeric);
        let numeric: Vec<_> = numeric.map(|label| label.index).chain([columns.values]).collect();

        let (mut all, mut places) = (Vec::<Partial>::new(), HashMap::new());
        table.for_each_row(&numeric, |row| {
            Totals::check_label(row, None)?;
            let labels: Vec<_> =
                columns.labels.iter().map(|column| column.value(row)).collect::<Result<_, _>>()?;
            let key = labels.iter().map(|(_, value)| format!("{value:?}")).collect::<String>();
            let place = *places.entry(key).or_insert(all.len());
            if place == all.len() {
                check_count(row, all.len() + 1, labels.len())?;
                all.push(Partial { labels: labels.into_iter().collect(), ..Partial::default() });
            }
            all[place].push(row, &columns)
        })?;
        if all.is_empty() {
            return Err(table
                .error(ErrorKind::Format, "the table has no samples; add a row for each".into()));
        }
        Ok(all.into_iter().map(|series| (series.labels, series.values)).collect())
    }

    fn columns(&self, table: &Table<'_>) -> Result<Columns, Error> {
        let is_idle_share =
            self.values.is_none() && !table.names().any(holds_values) && table.names().any(is_idle);
        let values = match &self.values {
            Some(name) => named_column(table, name)?,
            None if is_idle_share => only_column(table, "the idle share", is_idle)?,
            None => default_values(table)?,
        };
        let labels = self.labels.iter().map(|name| named_column(table, name));
        let labels = labels.collect::<Result<Vec<_>, _>>()?;
        let unused = |matches: fn(&str) -> bool| {
            let mut names = table.names().enumerate();
            names.position(|(i, name)| i != values && !labels.contains(&i) && matches(name))
        };
        let (clock, date) = (unused(is_clock), unused(|name| Label::new(name).is("date")));
        let mut labels = Column::all(table, &labels)?;
        labels.iter_mut().for_each(|label| label.is_declared = true);
        Ok(Columns { values, is_idle_share, labels, clock, date })
    }
}

impl Partial {
    fn push(&mut self, row: &Row<'_>, columns: &Columns) -> Result<(), Error> {
        self.values.push(match number(row, columns.values)? {
            value if !columns.is_idle_share => value,
            idle @ 0.0..=100.0 => 100.0 - idle,
            _ => return Err(row.refuse(columns.values, "give 0 to 100")),
        });
        let Some(clock) = columns.clock else { return Ok(()) };
        let time = Moment::new(columns.date.map_or("", |date| row.text(date)), row.text(clock))
            .ok_or_else(|| row.refuse(clock, "give the sample's time"))?;
        let advances = self.last_time.as_ref().is_none_or(|last| time.follows(last));
        self.last_time = Some(time);
        let remedy = "time must advance, so sort the rows, or name the columns that tell several series apart";
        advances.then_some(()).ok_or_else(|| row.refuse(clock, remedy))
    }
}

fn check_count(row: &Row<'_>, series: usize, labels: usize) -> Result<(), Error> {
    if series * labels > MAX_LABELS {
        let message = format!(
            "this row starts series {series}, and series times labels are past the limit of \
             {MAX_LABELS}; leave out a label that differs in every row"
        );
        return Err(row.error(ErrorKind::TooLarge, message));
    }
    Ok(())
}

/// In tables made from sysstat, a bare `CPU` holds the CPU's number.
fn default_values(table: &Table<'_>) -> Result<usize, Error> {
    let column = only_column(table, "the values", holds_values)?;
    let is_state =
        |name| ["idle", "user", "usr"].iter().any(|word| Label::new(name).has_word(word));
    if table.names().nth(column).is_some_and(|name| Label::new(name).is("cpu"))
        && table.names().any(is_state)
    {
        let message = format!(
            "{} may be a CPU's number; name the column of values, or give the output of `sadf -d` to `read_sysstat`",
            table.name(column)
        );
        return Err(table.error(ErrorKind::Format, message));
    }
    Ok(column)
}

fn holds_values(name: &str) -> bool {
    let label = Label::new(name);
    let has_any = |words: &[&str]| words.iter().any(|word| label.has_word(word));
    (has_any(&VALUES) || label.is("cpupercent")) && !has_any(&OTHER_STATES)
}

fn is_idle(name: &str) -> bool {
    Label::new(name).is("percentidle")
}

fn is_clock(name: &str) -> bool {
    let label = Label::new(name);
    CLOCKS
        .iter()
        .filter_map(|clock| label.unit_after(clock))
        .any(|rest| rest.is_empty() || unit::time(rest).is_some())
}
