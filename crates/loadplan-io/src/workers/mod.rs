//! Workers from a table or a SimGrid platform.

mod columns;
#[cfg(feature = "fleet")]
mod fleet;
#[cfg(feature = "memory")]
mod memory;
mod platform;
#[cfg_attr(not(feature = "fleet"), allow(dead_code, reason = "only its delays are looked for"))]
mod terms;

use std::path::Path;

use dlt_star::{MAX_WORKERS, Worker, WorkerBuilder};
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::error::excerpt;
use crate::table::{Row, Table, Totals};
use crate::{Error, ErrorKind, file};
use columns::{Columns, Field};
#[cfg(feature = "fleet")]
pub use fleet::read_fleet_workers;
#[cfg(feature = "memory")]
pub use memory::read_workers_with_memory;

/// Above any host name. A count copies the name, so its length has to be bounded.
const MAX_NAME_BYTES: usize = 256;

/// Reads workers from a CSV file or a similar table, in the file's order.
///
/// [`WorkerTable`] lists the columns, and has the option that a `flops` column needs.
///
/// # Errors
/// As for [`WorkerTable::read`].
pub fn read_workers(path: impl AsRef<Path>) -> Result<Vec<Worker>, Error> {
    WorkerTable::default().read(path)
}

/// Options for reading a table with one row for each worker, or for each group of equal workers.
///
/// | Column | Meaning | If absent |
/// | --- | --- | --- |
/// | `name`, `host` or `cluster` | a name | none |
/// | `count` or `hosts` | equal workers; several are named `name-1`, `name-2` and so on | 1 |
/// | `startup`, `latency` or both | time per message | 0 |
/// | `transfer_rate` or `bytes_per_second` | time to send a unit of load, or the link's speed | free |
/// | `compute_rate`, `throughput` or `flops` | time to compute a unit of load, or a speed | an error |
///
/// A unit in a column's name, as in `latency_ms` or `Bandwidth (Gbit/s)`, is converted to seconds
/// and bytes. Unrelated columns are passed over. A time to boot is an error, since only a fleet can
/// use it.
///
/// ```
/// # use loadplan_io::WorkerTable;
/// let table = "cluster,hosts,gflops,bandwidth (MB/s),latency_ms\n\
///              north,2,4,125,250";
/// let workers = WorkerTable::default().with_flop_per_byte(1e9).parse(table)?;
/// assert_eq!(workers[1].name(), Some("north-2"));
/// assert_eq!((workers[1].startup(), workers[1].compute_rate()), (0.25, 0.25));
/// # Ok::<(), loadplan_io::Error>(())
/// ```
///
/// # SimGrid platforms
/// The XML of a SimGrid platform may stand in place of a table. Each host is a worker, with the
/// flops of all its cores. A host of a cluster or a cabinet has its private link, and any other the
/// route from the first host. [`with_sender`](Self::with_sender) gives every host its route.
///
/// ```
/// # use loadplan_io::WorkerTable;
/// let platform = r#"<platform version="4.1">
///     <cluster id="c" prefix="node-" suffix="" radical="1-3,7" speed="2Gf" core="2" bw="1Gbps" lat="50us"/>
/// </platform>"#;
/// let workers = WorkerTable::default().with_flop_per_byte(1e9).parse(platform)?;
/// assert_eq!((workers[3].name(), workers[3].compute_rate()), (Some("node-7"), 0.25));
/// # Ok::<(), loadplan_io::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
#[non_exhaustive]
pub struct WorkerTable {
    flop_per_byte: Option<f64>,
    extra_startup: f64,
    sender: Option<String>,
}

impl WorkerTable {
    /// The operations that the job needs for each byte. A platform or a `flops` column needs it;
    /// other tables do not use it.
    pub fn with_flop_per_byte(mut self, flop: f64) -> Self {
        self.flop_per_byte = Some(flop);
        self
    }

    /// A time added to each row's start-up and latency, such as the time to launch a task.
    pub fn with_extra_startup(mut self, time: f64) -> Self {
        self.extra_startup = time;
        self
    }

    /// The host or router of a SimGrid platform that holds the load. Each worker then has the least
    /// bandwidth and the summed latency of the links on its route. A table has no routes, and is
    /// refused.
    pub fn with_sender(mut self, name: impl Into<String>) -> Self {
        self.sender = Some(name.into());
        self
    }

    /// Reads the workers in a file, in order.
    ///
    /// # Errors
    /// If the file cannot be read, is not text, or is larger than
    /// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for [`parse`](Self::parse).
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<Worker>, Error> {
        self.check()?;
        file::read(path.as_ref(), |text| self.parse(text))
    }

    /// Reads the workers in the text of a table or a platform, in order.
    ///
    /// # Errors
    /// If an option is invalid or missing; if a column, a row, a tag or a number is invalid or
    /// ambiguous; if no route leads to a host; or if there are no workers, or more than
    /// [`MAX_WORKERS`].
    pub fn parse(&self, text: &str) -> Result<Vec<Worker>, Error> {
        self.check()?;
        if platform::is_xml(text) {
            return platform::parse(text, self);
        }
        let table = Table::new(text, columns::is_known, columns::REQUIRED)?;
        let columns = self.columns_without_delays(&table)?;
        let groups = self.groups(&table, &columns, &[], |_| Ok(()))?;
        expand(groups, |worker, ()| Ok(worker))
    }

    fn columns_without_delays(&self, table: &Table<'_>) -> Result<Columns, Error> {
        terms::refuse_delays(table)?;
        self.columns(table, |_| false)
    }

    /// The caller reads the columns whose names are `is_taken`.
    fn columns(
        &self,
        table: &Table<'_>,
        is_taken: impl Fn(&str) -> bool,
    ) -> Result<Columns, Error> {
        if let Some(sender) = &self.sender {
            let message = format!(
                "the sender is {:?}, but a table has no routes; name none, or give a SimGrid platform",
                excerpt(sender)
            );
            return Err(Error::new(ErrorKind::Options, message));
        }
        let columns = Columns::of(table, is_taken)?;
        let flops = columns.numbers.iter().find(|column| column.field == Field::Flops);
        if let (Some(flops), None) = (flops, self.flop_per_byte) {
            let message = format!(
                "the column {} needs the job's operations per byte; \
                 call `WorkerTable::default().with_flop_per_byte(..).read(path)`",
                table.name(flops.index)
            );
            return Err(table.error(ErrorKind::Options, message));
        }
        Ok(columns)
    }

    fn check(&self) -> Result<(), Error> {
        guard::non_negative("extra_startup", self.extra_startup, "time")
            .and(guard::positive("flop_per_byte", self.flop_per_byte.unwrap_or(1.0), "number"))
            .map(drop)
            .map_err(|error| Error::new(ErrorKind::Options, error))
    }

    /// Each row's worker and count. Copies are made only once the total is known to fit.
    ///
    /// `read_extra` reads what a domain adds to a worker, from `extra_columns`.
    fn groups<Extra>(
        &self,
        table: &Table<'_>,
        columns: &Columns,
        extra_columns: &[usize],
        read_extra: impl Fn(&Row<'_>) -> Result<Extra, Error>,
    ) -> Result<Vec<Group<Extra>>, Error> {
        let indices = || columns.numbers.iter().map(|column| column.index);
        let numeric: Vec<_> = indices().chain(extra_columns.iter().copied()).collect();
        let (mut groups, mut total, mut totals) = (Vec::new(), 0, Totals::default());
        table.for_each_row(&numeric, |row| {
            Totals::check_label(row, columns.name)?;
            let name = columns.name.map(|column| row.text(column)).filter(|name| !name.is_empty());
            let about = |error: Error| match name {
                Some(name) => error.about(format!("worker {:?}", excerpt(name))),
                None => error,
            };
            let values: Result<Vec<_>, _> = indices().map(|index| row.number(index)).collect();
            let mut values = values.map_err(about)?;
            // A spreadsheet's sum passes over a word such as `unlimited`.
            values.extend(extra_columns.iter().map(|&index| row.number(index).unwrap_or(0.0)));
            totals.add(row, name.is_some(), &values)?;
            let (worker, count) = self.group(row, columns, &values).map_err(about)?;
            let extra = read_extra(row).map_err(about)?;
            if count > MAX_WORKERS - total {
                let message =
                    format!("this row takes the table past the limit of {MAX_WORKERS} workers");
                return Err(about(row.error(ErrorKind::TooLarge, message)));
            }
            total += count;
            groups.extend((count > 0).then_some(Group { worker, extra, count }));
            Ok(())
        })?;
        totals.finish(table)?;
        if groups.is_empty() {
            let message = "the table has no workers; add a row for each below the header";
            return Err(Error::new(ErrorKind::Format, message));
        }
        Ok(groups)
    }

    fn group(
        &self,
        row: &Row<'_>,
        columns: &Columns,
        values: &[f64],
    ) -> Result<(Worker, usize), Error> {
        let mut builder = Worker::builder().startup(self.extra_startup);
        if let Some(column) = columns.name.filter(|&column| !row.text(column).is_empty()) {
            if row.text(column).len() > MAX_NAME_BYTES {
                return Err(row.refuse(column, &format!("give at most {MAX_NAME_BYTES} bytes")));
            }
            builder = builder.name(row.text(column));
        }
        let mut count = 1;
        for (column, &value) in columns.numbers.iter().zip(values) {
            let value = column.scale.apply(value);
            builder = match column.field {
                Field::Count if value >= 0.0 && value.fract() == 0.0 => {
                    count = value as usize;
                    builder
                }
                Field::Count => {
                    return Err(row.refuse(column.index, "give a whole number of 0 or more"));
                }
                // Passed on as it is, so that the extra time cannot hide it.
                Field::Startup if value < 0.0 => builder.startup(value),
                Field::Startup => builder.startup(value + self.extra_startup),
                Field::Latency => builder.latency(value),
                Field::TransferRate => builder.transfer_rate(value),
                Field::BytesPerSecond => builder.bytes_per_second(value),
                Field::ComputeRate => builder.compute_rate(value),
                Field::Throughput => builder.throughput(value),
                Field::Flops => builder.flops(value),
            };
        }
        if let Some(flop) = self.flop_per_byte {
            builder = builder.flop_per_byte(flop);
        }
        Ok((builder.build().map_err(|error| blame(row, columns, &error))?, count))
    }
}

/// Restates the builder's error in terms of the cell that caused it.
fn blame(row: &Row<'_>, columns: &Columns, error: &InputError) -> Error {
    let role = match error.field() {
        "startup" => Field::Startup,
        "latency" => Field::Latency,
        "transfer_rate" | "bytes_per_second" => Field::TransferRate,
        _ => Field::ComputeRate,
    };
    match columns.giving(role) {
        Some(column) => row.refuse(column.index, error.remedy()),
        None => row.error(ErrorKind::Value, error),
    }
}

/// The equal workers of one row.
struct Group<Extra> {
    worker: Worker,
    extra: Extra,
    count: usize,
}

fn expand<Extra: Copy, Joined: Clone>(
    groups: Vec<Group<Extra>>,
    join: impl Fn(Worker, Extra) -> Result<Joined, InputError>,
) -> Result<Vec<Joined>, Error> {
    let invalid = |error| Error::new(ErrorKind::Value, error);
    let mut workers = Vec::with_capacity(groups.iter().map(|group| group.count).sum());
    for Group { worker, extra, count } in groups {
        let Some(name) = worker.name().filter(|_| count > 1) else {
            workers.extend(std::iter::repeat_n(join(worker, extra).map_err(invalid)?, count));
            continue;
        };
        let alike = WorkerBuilder::default()
            .startup(worker.startup())
            .transfer_rate(worker.transfer_rate())
            .compute_rate(worker.compute_rate());
        for number in 1..=count {
            let copy = alike.clone().name(format!("{name}-{number}")).build();
            workers.push(copy.and_then(|copy| join(copy, extra)).map_err(invalid)?);
        }
    }
    Ok(workers)
}
