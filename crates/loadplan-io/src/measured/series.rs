//! A table with a row for each sample of one or more series.

use std::collections::HashMap;
use std::path::Path;

use perfmodel::Configuration;

use super::moment::Moment;
use super::parameter::{self, Parameters};
use crate::error::{Error, ErrorKind};
use crate::file;
use crate::table::Quantity::{Percent, Time};
use crate::table::{
    Called, Column, Columns, Heading, Holds, Layout, MAX_ROWS, Role, Row, RowLimit, Several, lists,
};

const VALUES: Role = Role {
    called: Called::Test(holds_values),
    holds: Holds::Numbers,
    ..Role::text("value", "the values", "").required()
};

/// The values are 100 less this, where the table has none.
const IDLE: Role = Role::text("idle", "the idle share", "percentidle").of(&[Percent], "%");

const CLOCK: Role = Role {
    called: Called::Test(is_clock),
    ..Role::text("time", "the time", "").several(Several::EarliestNameCounts)
};

const DATE: Role = Role::text("date", "the date", "date").several(Several::EarliestNameCounts);

const LABEL: Role = Role::text("label", "a label", "").several(Several::AllCount);

const ROLES: [Role; 5] = [VALUES, IDLE, CLOCK, DATE, LABEL];

/// The limit on the number of series times the columns of labels. Each label takes hundreds of bytes.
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
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SeriesTable {
    labels: Vec<String>,
    columns: Columns,
}

/// A series as it is being read.
struct Partial {
    labels: Configuration,
    values: Vec<f64>,
    last_time: Option<Moment>,
}

impl SeriesTable {
    /// Says what columns are: `value`, `idle` for 100 less the value, `time`, `date` or `label`.
    ///
    /// By default the values are in the column with a name such as `cpu_percent`, `value` or
    /// `utilisation`; without one, they are 100 less the column `%idle`.
    pub fn with_columns(self, columns: Columns) -> Self {
        Self { columns, ..self }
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
        let options = self.columns.after(self.labels.iter().map(|name| (name, LABEL)));
        let mut layout = Layout::new(text, &options, &ROLES, RowLimit(MAX_ROWS.0, "samples"))?;
        let is_idle_share = choose_values(&mut layout)?;
        layout.columns.iter_mut().filter(|column| column.is(&LABEL)).for_each(parameter::assign);
        layout.confirm()?;
        let (values, clock, date) =
            (layout.required(&VALUES)?, layout.get(&CLOCK), layout.get(&DATE));
        let mut labels = Parameters::new(&layout, MAX_LABELS + 1)?;
        let (mut all, mut positions) = (Vec::<Partial>::new(), HashMap::new());
        layout.for_each_row(|row| {
            row.refuse_total(None, layout.columns[0].declared.is_some())?;
            let cells = labels.read(row)?;
            let position = *positions
                .entry(Vec::from_iter(cells.iter().map(|cell| cell.to_bits())))
                .or_insert(all.len());
            if position == all.len() {
                check_count(row, all.len() + 1, labels.count())?;
                let labels = labels.configuration(&cells);
                all.push(Partial { labels, values: Vec::new(), last_time: None });
            }
            all[position].values.push(match values.read_unconverted(row)? {
                value if !is_idle_share => value,
                idle @ 0.0..=100.0 => 100.0 - idle,
                _ => return Err(row.refuse(values.index, "give 0 to 100")),
            });
            clock.map_or(Ok(()), |clock| all[position].advance(row, clock, date))
        })?;
        if all.is_empty() {
            return Err(layout.refuse("the table has no samples; add a row for each".into()));
        }
        Ok(all.into_iter().map(|series| (series.labels, series.values)).collect())
    }
}

/// Leaves one column of values, and returns whether it is the idle share.
fn choose_values(layout: &mut Layout<'_>) -> Result<bool, Error> {
    let is_declared = |role| layout.get(role).is_some_and(|column| column.declared.is_some());
    let is_idle_share =
        layout.get(&VALUES).is_none() || (is_declared(&IDLE) && !is_declared(&VALUES));
    // In tables made from sysstat, a bare `CPU` holds the CPU's number.
    let has_states = layout.columns.iter().any(|column| column.heading.has_word("idle user usr"));
    if let Some(cpu) = layout.get(&VALUES).filter(|values| {
        values.heading.is("cpu") && values.declared.is_none() && has_states && !is_idle_share
    }) {
        let doubt =
            "may be a CPU's number, as in the output of `sadf -d`, which `read_sysstat` takes";
        return Err(layout.ask(cpu, doubt, &[VALUES.name.into(), LABEL.name.into()]));
    }
    for column in &mut layout.columns {
        if column.is(if is_idle_share { &VALUES } else { &IDLE }) {
            column.exclude();
        } else if column.is(&IDLE) {
            (column.role, column.shown_as) = (Some(VALUES), Some(IDLE.name.into()));
        }
    }
    Ok(is_idle_share)
}

impl Partial {
    fn advance(
        &mut self,
        row: &Row<'_>,
        clock: &Column,
        date: Option<&Column>,
    ) -> Result<(), Error> {
        let time = Moment::new(date.map_or("", |date| row.text(date.index)), row.text(clock.index))
            .ok_or_else(|| row.refuse(clock.index, "give the sample's time"))?;
        let advances = self.last_time.as_ref().is_none_or(|last| time.follows(last));
        self.last_time = Some(time);
        let remedy = "time must advance, so sort the rows, or name the columns that tell several series apart";
        advances.then_some(()).ok_or_else(|| row.refuse(clock.index, remedy))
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

fn holds_values(heading: &Heading) -> bool {
    let is_about_use = heading.has_word("cpu value usage utilisation utilization busy")
        || heading.is("cpupercent");
    is_about_use
        && !heading.has_word("idle iowait free count id cores temperature mem memory disk net")
}

fn is_clock(heading: &Heading) -> bool {
    const NAMES: &str = "t time timestamp second seconds elapsed sample step";
    let has_time_unit = heading.unit.as_ref().is_some_and(|unit| unit.quantity == Time);
    heading.is(NAMES) || (has_time_unit && lists(NAMES, heading.stem().trim_end_matches("in")))
}
