use std::collections::HashMap;
use std::path::Path;

use perfmodel::Configuration;

use super::{Column, is_called, named_column, number, only_column};
use crate::table::{Label, Row, Table, Totals, unit};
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

/// A series as it is being read.
#[derive(Default)]
struct Partial {
    labels: Configuration,
    values: Vec<f64>,
    last_time: Option<Vec<f64>>,
}

impl SeriesTable {
    /// Names the column of values. By default it is the one with a name such as `cpu_percent`,
    /// `value` or `utilisation`.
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
        let is_wanted = |name: &str| {
            self.values.as_ref().map_or_else(|| holds_values(name), |own| is_called(name, own))
        };
        let wanted = self
            .values
            .as_ref()
            .map_or("a column such as `cpu_percent`, or name the values".into(), |own| {
                format!("`{own}`")
            });
        let table = Table::new(text, is_wanted, &wanted)?;
        let values = match &self.values {
            Some(name) => named_column(&table, name)?,
            None => default_values(&table)?,
        };
        let labels = self
            .labels
            .iter()
            .map(|name| named_column(&table, name))
            .collect::<Result<Vec<_>, _>>()?;
        let is_free = |column| column != values && !labels.contains(&column);
        let clock =
            table.names().enumerate().position(|(column, name)| is_clock(name) && is_free(column));
        let mut labels = Column::all(&table, &labels)?;
        labels.iter_mut().for_each(|own| own.is_declared = true);
        let numeric: Vec<_> = labels
            .iter()
            .filter(|own| own.is_numeric)
            .map(|own| own.index)
            .chain([values])
            .collect();

        let (mut all, mut places) = (Vec::<Partial>::new(), HashMap::new());
        table.for_each_row(&numeric, |row| {
            Totals::check_label(row, None)?;
            let labels: Configuration =
                labels.iter().map(|column| column.value(row)).collect::<Result<_, _>>()?;
            let place = *places.entry(format!("{labels:?}")).or_insert(all.len());
            if place == all.len() {
                all.push(Partial { labels, ..Partial::default() });
            }
            all[place].values.push(number(row, values)?);
            clock.map_or(Ok(()), |column| all[place].advance(row, column))
        })?;
        if all.is_empty() {
            return Err(table
                .error(ErrorKind::Format, "the table has no samples; add a row for each".into()));
        }
        Ok(all.into_iter().map(|series| (series.labels, series.values)).collect())
    }
}

impl Partial {
    fn advance(&mut self, row: &Row<'_>, clock: usize) -> Result<(), Error> {
        let time = moment(row, clock).ok_or_else(|| row.refuse(clock, "give the sample's time"))?;
        let is_next_day = |last: &[f64]| matches!((last, &time[..]), ([23.0, _, ..], [0.0, _, ..]));
        let advances = self.last_time.as_ref().is_none_or(|last| *last < time || is_next_day(last));
        self.last_time = Some(time);
        let remedy = "time must advance, so sort the rows, or name the columns that tell several series apart";
        advances.then_some(()).ok_or_else(|| row.refuse(clock, remedy))
    }
}

/// Numbers that sort as the time does, from the year down.
fn moment(row: &Row<'_>, clock: usize) -> Option<Vec<f64>> {
    let text = row.text(clock).to_lowercase();
    if let Ok(number) = text.replace(',', ".").parse::<f64>() {
        return number.is_finite().then(|| vec![number]);
    }
    let mut parts: Vec<f64> =
        text.split(|c: char| !c.is_ascii_digit() && c != '.').flat_map(str::parse).collect();
    let hour = parts.len().checked_sub(1 + text.matches(':').count());
    if let Some(hour) = hour.filter(|_| text.ends_with("am") || text.ends_with("pm")) {
        parts[hour] = parts[hour] % 12.0 + if text.ends_with("pm") { 12.0 } else { 0.0 };
    }
    // A date that does not start with its year has no order that can be known.
    if let Some(hour) = hour.filter(|_| parts[0] < 1_000.0) {
        parts.drain(..hour);
    }
    (!parts.is_empty()).then_some(parts)
}

/// In tables made from sysstat, a bare `CPU` holds the CPU's number.
fn default_values(table: &Table<'_>) -> Result<usize, Error> {
    let column = only_column(table, "the values", holds_values)?;
    let is_state =
        |name| ["idle", "user", "usr"].iter().any(|word| Label::new(name).has_word(word));
    if table.names().nth(column).is_some_and(|name| Label::new(name).is("cpu"))
        && table.names().any(is_state)
    {
        let message =
            format!("{} may be a CPU's number; name the column of values", table.name(column));
        return Err(table.error(ErrorKind::Format, message));
    }
    Ok(column)
}

fn holds_values(name: &str) -> bool {
    let label = Label::new(name);
    let has_any = |words: &[&str]| words.iter().any(|word| label.has_word(word));
    (has_any(&VALUES) || label.is("cpupercent")) && !has_any(&OTHER_STATES)
}

fn is_clock(name: &str) -> bool {
    let label = Label::new(name);
    CLOCKS
        .iter()
        .filter_map(|clock| label.unit_after(clock))
        .any(|rest| rest.is_empty() || unit::time(rest).is_some())
}
