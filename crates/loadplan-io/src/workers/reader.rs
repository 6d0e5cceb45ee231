//! The options for reading workers, and what every table of workers has.

use std::path::Path;

use dlt_star::{MAX_WORKERS, Worker};
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::roles::{
    self, BANDWIDTH, BOOT, COMPUTE_RATE, COMPUTE_STARTUP, COUNT, FLOPS, LATENCY, NAME, NUMBER_OF,
    STARTUP, THROUGHPUT,
};
use crate::error::{Error, ErrorKind, bad_option, excerpt, invalid, malformed};
use crate::file;
use crate::platform;
use crate::table::{Column, Columns, Layout, MAX_ROWS, Quantity, Role, Row};

/// Above any host name. A count copies the name, so its length has to be bounded.
const MAX_NAME_BYTES: usize = 256;

/// What Slurm and Kubernetes say of a node that takes no work.
const OUT_OF_SERVICE: &str = "down drain drng fail maint offline notready disabled";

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
/// | `transfer_rate` or `bandwidth` | time to send a unit of load, or the link's speed | free |
/// | `compute_rate`, `throughput` or `flops` | time to compute a unit of load, or a speed | an error |
///
/// A unit in a column's name or cells, as in `latency_ms` or `10 Gbit/s`, is converted to seconds and
/// bytes. Another column that holds a time, or the only speed of a link, is an error until
/// [`with_columns`](Self::with_columns) says what it is or leaves it out. The rest are passed over. A time to
/// boot is an error, since only a fleet can use it.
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
/// The XML of a SimGrid platform may stand in place of a table. Each host is a worker, with the flops of
/// all its cores, and the least bandwidth and summed latency on its route. The load starts at the router of
/// a lone cluster, and otherwise at the first host, unless [`with_sender`](Self::with_sender) names another place.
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
pub struct WorkerTable {
    flop_per_byte: Option<f64>,
    extra_startup: f64,
    pub(super) memory_per_load: Option<f64>,
    sender: Option<String>,
    columns: Columns,
}

impl WorkerTable {
    /// Says what the table's columns are, where their names do not. A platform has none, and is refused.
    pub fn with_columns(self, columns: Columns) -> Self {
        Self { columns, ..self }
    }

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

    /// The memory that the job needs for each unit of load, such as 1 if it holds only its input. With
    /// this, a fleet's workers get their largest loads from the memory column, which they otherwise pass over.
    pub fn with_memory_per_load(mut self, memory: f64) -> Self {
        self.memory_per_load = Some(memory);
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
        file::read(path.as_ref(), |text| self.parse(text))
    }

    /// Reads the workers in the text of a table or a platform, in order.
    ///
    /// # Errors
    /// If an option is invalid or missing; if a column, a row, a tag or a number is invalid or
    /// ambiguous; if no route leads to a host; or if there are no workers, or more than
    /// [`MAX_WORKERS`].
    pub fn parse(&self, text: &str) -> Result<Vec<Worker>, Error> {
        if platform::is_xml(text) {
            return self.platform_reader()?.workers(text);
        }
        self.refuse_memory("these workers have no limit; call `read_fleet` or `read_with_memory`")?;
        let roles = roles::all(|_| false);
        let mut layout = self.layout(text, &roles)?;
        refuse_delays(&mut layout)?;
        layout.confirm()?;
        self.workers(&layout, |_| Ok(()), |worker, ()| Ok(worker))
    }

    pub(super) fn platform_reader(&self) -> Result<platform::Reader<'_>, Error> {
        self.check()?;
        self.refuse_memory("a SimGrid platform gives no memory")?;
        if let Some(name) = self.columns.names().next() {
            let message =
                format!("the column `{}` is named, but a SimGrid platform has none", excerpt(name));
            return Err(bad_option(message));
        }
        let Self { flop_per_byte, extra_startup, .. } = *self;
        Ok(platform::Reader { flop_per_byte, extra_startup, sender: self.sender.as_deref() })
    }

    pub(super) fn layout<'a>(
        &'a self,
        text: &'a str,
        roles: &'a [Role],
    ) -> Result<Layout<'a>, Error> {
        self.check()?;
        if let Some(sender) = &self.sender {
            let message = format!(
                "the sender is {:?}, but a table has no routes; name none, or give a SimGrid platform",
                excerpt(sender)
            );
            return Err(bad_option(message));
        }
        Layout::new(text, &self.columns, roles, MAX_ROWS)
    }

    fn refuse_memory(&self, cause: &str) -> Result<(), Error> {
        let refusal = |memory| bad_option(format!("`memory_per_load` is {memory}, but {cause}"));
        self.memory_per_load.map(refusal).map_or(Ok(()), Err)
    }

    fn check(&self) -> Result<(), Error> {
        guard::non_negative("extra_startup", self.extra_startup, "time")
            .and(guard::positive("flop_per_byte", self.flop_per_byte.unwrap_or(1.0), "number"))
            .and(guard::positive("memory_per_load", self.memory_per_load.unwrap_or(1.0), "number"))
            .map(drop)
            .map_err(bad_option)
    }

    /// The workers of all rows. `read_extra` reads what a domain adds to a worker, and `join` adds it.
    pub(super) fn workers<Extra: Copy, Joined>(
        &self,
        layout: &Layout<'_>,
        read_extra: impl Fn(&Row<'_>) -> Result<Extra, Error>,
        join: impl Fn(Worker, Extra) -> Result<Joined, InputError>,
    ) -> Result<Vec<Joined>, Error> {
        let columns = WorkerColumns::of(layout, self)?;
        // Copies are made only once their total is known to fit.
        let (mut groups, mut total) = (Vec::new(), 0);
        layout.for_each_row(|row| {
            row.refuse_total(columns.name, false)?;
            let name = columns.name.map(|column| row.text(column)).filter(|name| !name.is_empty());
            let mut add_group = || -> Result<(), Error> {
                let (worker, extra, count) =
                    (columns.worker(row, self)?, read_extra(row)?, columns.count(row)?);
                total = usize::saturating_add(total, count);
                row.check_limit(total, MAX_WORKERS, "workers")?;
                groups.extend((count > 0).then_some((worker, extra, count)));
                Ok(())
            };
            add_group().map_err(|error| match name {
                Some(name) => error.about(format!("worker {:?}", excerpt(name))),
                None => error,
            })
        })?;
        if groups.is_empty() {
            return Err(malformed("the table has no workers; add a row for each below the header"));
        }
        let mut workers = Vec::with_capacity(total);
        for (worker, extra, count) in groups {
            for number in 1..=count {
                let copy = match worker.name().filter(|_| count > 1) {
                    Some(name) => worker.clone().with_name(format!("{name}-{number}")),
                    None => worker.clone(),
                };
                workers.push(join(copy, extra).map_err(invalid)?);
            }
        }
        Ok(workers)
    }
}

/// Refuses a table whose workers start late, which only a fleet's plan takes into account.
pub(super) fn refuse_delays(layout: &mut Layout<'_>) -> Result<(), Error> {
    let is_delay = |column: &Column| column.is(&BOOT) || column.is(&COMPUTE_STARTUP);
    if let Some(column) =
        layout.columns.iter().find(|column| is_delay(column) && column.cells.has_amount())
    {
        let message = format!(
            "only a fleet's workers can have the column {}; call `read_fleet_workers`, or {}",
            column.quoted(),
            column.how_to_leave_out()
        );
        return Err(layout.refuse(message).in_column(&column.heading.text));
    }
    layout.columns.iter_mut().filter(|column| is_delay(column)).for_each(Column::exclude);
    Ok(())
}

/// A column that makes the byte the table's unit of load.
pub(super) fn column_in_bytes<'a>(layout: &'a Layout<'_>) -> Option<&'a Column> {
    let mut rates = [THROUGHPUT, BANDWIDTH].into_iter().filter_map(|role| layout.get(&role));
    rates.find(|column| {
        column.is(&FLOPS) || column.has(&[Quantity::BytesPerTime, Quantity::TimePerByte])
    })
}

struct WorkerColumns<'a> {
    name: Option<usize>,
    count: Option<&'a Column>,
    times: [Option<&'a Column>; 2],
    link: Option<&'a Column>,
    speed: &'a Column,
    /// Columns of states by which the user has not chosen the rows.
    states: Vec<&'a Column>,
}

impl<'a> WorkerColumns<'a> {
    fn of(layout: &'a Layout<'_>, options: &WorkerTable) -> Result<Self, Error> {
        let (link, speed) = (layout.get(&BANDWIDTH), layout.required(&THROUGHPUT)?);
        if speed.is(&FLOPS) && options.flop_per_byte.is_none() {
            let message = format!(
                "the column {} needs the job's operations per byte; \
                 call `WorkerTable::default().with_flop_per_byte(..).read(path)`",
                speed.quoted()
            );
            return Err(layout.table.error(ErrorKind::Options, message));
        }
        // A `unit` of load may be a byte, but a record is not.
        let counts_records = |column: &&Column| {
            let names_unit = column
                .unit
                .as_ref()
                .is_some_and(|unit| unit.symbol.to_lowercase().contains("unit"));
            column.has(&[Quantity::LoadPerTime, Quantity::TimePerLoad]) && !names_unit
        };
        if let Some((records, bytes)) =
            link.into_iter().chain([speed]).find(counts_records).zip(column_in_bytes(layout))
        {
            let doubt = format!(
                "does not count the load in bytes, as {} does, so it needs a record's size, here 200 bytes",
                bytes.quoted()
            );
            let symbol = records.unit.as_ref().map_or("", |unit| &unit.symbol);
            let (top, bottom) = symbol.split_once('/').unwrap_or(("s", "s"));
            let unit = match records.has(&[Quantity::LoadPerTime]) {
                true => format!("200 B/{bottom}"),
                false => format!("0.005 {top}/byte"),
            };
            let meanings =
                Vec::from_iter(records.role.map(|role| format!("{} ({unit})", role.name)));
            return Err(layout.ask(records, &doubt, &meanings));
        }
        // A bare whole number may as well be a rack or the cores, so only its notation shows a count.
        let may_be_count = |column: &&Column| {
            column.cells.has_multiplier || (column.cells.has_number && column.heading.is(NUMBER_OF))
        };
        if let Some(column) =
            layout.unused().find(may_be_count).filter(|_| layout.get(&COUNT).is_none())
        {
            return Err(layout.ask(
                column,
                &format!("may give {}", COUNT.gives),
                &[COUNT.example()],
            ));
        }
        let name = layout.get(&NAME).map(|column| column.index);
        let times = [STARTUP, LATENCY].map(|role| layout.get(&role));
        let states = layout.unused().filter(|column| column.heading.is("state status avail"));
        Ok(Self { name, count: layout.get(&COUNT), times, link, speed, states: states.collect() })
    }

    fn count(&self, row: &Row<'_>) -> Result<usize, Error> {
        let count = self.count.map_or(Ok(1), |column| column.read_whole(row))?;
        let is_out = |column: &&&Column| {
            let state = row.text(column.index).to_lowercase();
            count > 0 && OUT_OF_SERVICE.split(' ').any(|word| state.contains(word))
        };
        self.states.iter().find(is_out).map_or(Ok(count), |column| {
            let remedy = "choose the workers that are in service with `Columns::only_rows`";
            Err(row.refuse(column.index, &format!("{remedy}, or {}", column.how_to_leave_out())))
        })
    }

    fn worker(&self, row: &Row<'_>, options: &WorkerTable) -> Result<Worker, Error> {
        let mut builder = Worker::builder();
        if let Some(column) = self.name.filter(|&column| !row.text(column).is_empty()) {
            if row.text(column).len() > MAX_NAME_BYTES {
                return Err(row.refuse(column, &format!("give at most {MAX_NAME_BYTES} bytes")));
            }
            builder = builder.name(row.text(column));
        }
        let [startup, latency] = self
            .times
            .map(|column| column.map_or(Ok(0.0), |column| column.read_non_negative(row, "time")));
        builder = builder.startup(startup? + options.extra_startup).latency(latency?);
        builder = match self.link {
            Some(link) if link.is(&BANDWIDTH) => {
                builder.bytes_per_second(link.read_positive(row, "speed")?)
            }
            Some(link) => builder.transfer_rate(link.read_non_negative(row, "time per unit")?),
            None => builder,
        };
        builder = match (self.speed, options.flop_per_byte) {
            (rate, _) if rate.is(&COMPUTE_RATE) => {
                builder.compute_rate(rate.read_positive(row, "time per unit")?)
            }
            (flops, Some(flop)) if flops.is(&FLOPS) => {
                builder.flops(flops.read_positive(row, "speed")?).flop_per_byte(flop)
            }
            (throughput, _) => builder.throughput(throughput.read_positive(row, "speed")?),
        };
        builder.build().map_err(|error| row.error(ErrorKind::Value, error))
    }
}
