//! The memory column of a table of workers.

use std::path::Path;

use dlt_memory::Worker;
use loadplan_core::solver::guard;

use super::columns::{self, COUNTED, Column, Columns, Field};
use super::{WorkerTable, expand, platform};
use crate::table::unit::{self, Scale};
use crate::table::{Label, Row, Table};
use crate::{Error, ErrorKind, file};

const NOUNS: [&str; 4] = ["memory", "mem", "ram", "buffer"];
/// Not "none", which could as well mean no memory.
const NO_LIMIT: [&str; 6] = ["unlimited", "no limit", "inf", "infinite", "infinity", "∞"];
const IN_BYTES: &str = "`memory_bytes`, `memory (MB)` or `memory (GiB)`";

/// Reads workers and their memory from a CSV file or a similar table, in the file's order.
///
/// [`WorkerTable::parse_with_memory`] describes the memory column, and [`WorkerTable`] the others.
///
/// # Errors
/// As for [`WorkerTable::read_with_memory`].
pub fn read_workers_with_memory(path: impl AsRef<Path>) -> Result<Vec<Worker>, Error> {
    WorkerTable::default().read_with_memory(path)
}

impl WorkerTable {
    /// Reads the workers in a file, each with its memory, in order.
    ///
    /// # Errors
    /// As for [`read`](Self::read) and [`parse_with_memory`](Self::parse_with_memory).
    pub fn read_with_memory(&self, path: impl AsRef<Path>) -> Result<Vec<Worker>, Error> {
        self.check()?;
        file::read(path.as_ref(), |text| self.parse_with_memory(text))
    }

    /// Reads the workers in a table's text, each with its memory, in order.
    ///
    /// The column `memory`, `ram` or `buffer` gives the most load that one worker holds at once,
    /// or `unlimited`. Where another column counts the load in bytes, its name needs a unit, as in
    /// `memory (GiB)`. Otherwise it has none, and is in the same unit of load as the rates.
    ///
    /// ```
    /// # use loadplan_io::WorkerTable;
    /// let table = "name,throughput (MB/s),RAM (GB)\n\
    ///              ash,40,16\n\
    ///              elm,25,unlimited";
    /// let workers = WorkerTable::default().parse_with_memory(table)?;
    /// assert_eq!((workers[0].memory(), workers[1].memory()), (Some(16e9), None));
    /// # Ok::<(), loadplan_io::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`parse`](Self::parse); if the memory column is missing or its unit does not fit
    /// the rates; or if a cell of it is neither a number above 0 nor `unlimited`.
    pub fn parse_with_memory(&self, text: &str) -> Result<Vec<Worker>, Error> {
        self.check()?;
        if platform::is_xml(text) {
            let message = "this is XML, and a SimGrid platform gives no memory; \
                           give a table with a column such as `memory (GB)`";
            return Err(Error::new(ErrorKind::Format, message));
        }
        let is_known = |name: &str| columns::is_known(name) || Unit::of(name).is_some();
        let table = Table::new(text, is_known, columns::REQUIRED)?;
        let columns = self.columns_without_delays(&table)?;
        let memory = MemoryColumn::of(&table, &columns)?;
        let groups = self.groups(&table, &columns, &[memory.index], |row| memory.read(row))?;
        expand(groups, |machine, limit| match limit {
            Some(limit) => Worker::new(machine, limit),
            None => Ok(Worker::unlimited(machine)),
        })
    }
}

/// What the name of a memory column says of its unit.
enum Unit {
    Unstated,
    Load,
    Bytes(Scale),
}

impl Unit {
    /// `None` if `name` is not that of a memory column.
    fn of(name: &str) -> Option<Self> {
        let label = Label::new(name);
        names().find_map(|name| {
            let written = label.unit_after(&name)?;
            match written.to_lowercase().as_str() {
                "" => Some(Self::Unstated),
                "units" | "loadunits" | "unitsofload" => Some(Self::Load),
                _ => unit::data_size(written).map(Self::Bytes),
            }
        })
    }
}

/// Not `total_memory`, which could be that of a row's workers together.
fn names() -> impl Iterator<Item = String> {
    NOUNS.iter().flat_map(|noun| {
        let before = ["", "max", "available"].map(|word| format!("{word}{noun}"));
        let after = ["size", "limit", "capacity"].map(|word| format!("{noun}{word}"));
        before.into_iter().chain(after).chain(COUNTED.map(|one| format!("{noun}per{one}")))
    })
}

struct MemoryColumn {
    index: usize,
    scale: Scale,
}

impl MemoryColumn {
    fn of(table: &Table<'_>, columns: &Columns) -> Result<Self, Error> {
        let refuse = |message| Err(table.error(ErrorKind::Format, message));
        let in_bytes = columns.numbers.iter().find(|column| counts_bytes(table, column));
        let mut found =
            table.names().enumerate().filter_map(|(index, name)| Some((index, Unit::of(name)?)));
        let Some((index, unit)) = found.next() else {
            return refuse(why_missing(table, in_bytes.is_some()));
        };
        let name = table.name(index);
        if let Some((second, _)) = found.next() {
            let second = table.name(second);
            return refuse(format!("{name} and {second} give the same thing; keep one"));
        }
        match (unit, in_bytes) {
            (Unit::Bytes(scale), Some(_)) => Ok(Self { index, scale }),
            (Unit::Load, _) | (Unit::Unstated, None) => Ok(Self { index, scale: Scale::ONE }),
            // A bare 16 or 64000 is seldom meant as bytes.
            (Unit::Unstated, Some(other)) => refuse(format!(
                "the column {name} needs a unit, since {} counts the load in bytes; \
                 call it {IN_BYTES}",
                table.name(other.index)
            )),
            (Unit::Bytes(_), None) => refuse(format!(
                "the column {name} is a size in bytes, but no rate says that the load is in bytes; \
                 give a rate a unit, as in `compute_rate (s/byte)` or `throughput (MB/s)`, \
                 or give `memory` in the rates' unit of load"
            )),
        }
    }

    /// The limit in the unit of load, or `None` for no limit.
    fn read(&self, row: &Row<'_>) -> Result<Option<f64>, Error> {
        let text = row.text(self.index);
        if NO_LIMIT.iter().any(|word| text.eq_ignore_ascii_case(word)) {
            return Ok(None);
        }
        let refuse = |remedy| {
            row.refuse(self.index, &format!("{remedy}, or write `unlimited` for no limit"))
        };
        let value = row.number_or_remedy(self.index).map_err(refuse)?;
        let limit = guard::positive("memory", self.scale.apply(value), "size");
        limit.map(Some).map_err(|error| refuse(error.remedy().into()))
    }
}

/// Whether the column makes the byte the table's unit of load.
fn counts_bytes(table: &Table<'_>, column: &Column) -> bool {
    let label = Label::new(table.names().nth(column.index).unwrap_or_default());
    match column.field {
        Field::BytesPerSecond | Field::Flops => true,
        Field::Throughput => label.unit_after("throughput") != Some(""),
        Field::TransferRate => label.unit_after("transferrate").is_some_and(unit::is_per_byte),
        Field::ComputeRate => label.unit_after("computerate").is_some_and(unit::is_per_byte),
        Field::Count | Field::Startup | Field::Latency => false,
    }
}

fn why_missing(table: &Table<'_>, is_in_bytes: bool) -> String {
    let wanted = if is_in_bytes { IN_BYTES } else { "`memory`, in the rates' unit of load" };
    let is_close = |name| {
        let label = Label::new(name);
        NOUNS.iter().any(|noun| label.mentions(noun))
    };
    match table.names().position(is_close) {
        Some(index) => format!(
            "the name or unit of the column {} is not clear; \
             if it is one worker's memory, call it {wanted}",
            table.name(index)
        ),
        None => format!("nothing says how much a worker holds; add a column {wanted}"),
    }
}
