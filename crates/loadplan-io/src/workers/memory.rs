//! The memory column of a table of workers.

use std::path::Path;

use dlt_memory::Worker;
use loadplan_core::solver::guard;

use super::platform;
use super::reader::{WorkerTable, column_in_bytes, refuse_delays};
use super::roles::{self, MEMORY};
use crate::error::{Error, malformed};
use crate::file;
use crate::table::{Column, Layout, Quantity, Row};

/// "none" is not among these, since it could as well mean no memory.
const NO_LIMIT: [&str; 6] = ["unlimited", "no limit", "inf", "infinite", "infinity", "∞"];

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
        file::read(path.as_ref(), |text| self.parse_with_memory(text))
    }

    /// Reads the workers in a table's text, each with its memory, in order.
    ///
    /// The column `memory`, `ram` or `buffer` gives the most load that one worker holds at once,
    /// or `unlimited`. Where another column counts the load in bytes, it needs a unit, as in
    /// `memory (GiB)` or `16 GiB`. Otherwise it has none, and is in the same unit of load as the rates.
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
        if platform::is_xml(text) {
            let message = "this is XML, and a SimGrid platform gives no memory; \
                           give a table with a column such as `memory (GB)`";
            return Err(malformed(message));
        }
        let roles = roles::all(|role| role == MEMORY.name);
        let mut layout = self.layout(text, &roles)?;
        refuse_delays(&mut layout)?;
        layout.confirm()?;
        let memory = layout.required(&MEMORY)?;
        check_unit_of_load(&layout, memory)?;
        self.workers(
            &layout,
            |row| limit(row, memory),
            |machine, limit| match limit {
                Some(limit) => Worker::new(machine, limit),
                None => Ok(Worker::unlimited(machine)),
            },
        )
    }
}

fn check_unit_of_load(layout: &Layout<'_>, memory: &Column) -> Result<(), Error> {
    match column_in_bytes(layout) {
        // A bare 16 or 64000 is seldom meant as bytes.
        Some(rate) if memory.unit.is_none() => {
            let doubt = format!("needs a unit, since {} counts the load in bytes", rate.quoted());
            Err(layout.ask(memory, &doubt, &[MEMORY.example()]))
        }
        None if memory.has(&[Quantity::Bytes]) => Err(layout.refuse(format!(
            "the column {} is a size in bytes, but no rate says that the load is in bytes; \
             give a rate a unit, as in `compute_rate (s/byte)` or `throughput (MB/s)`, \
             or give `memory` in the rates' unit of load",
            memory.quoted()
        ))),
        _ => Ok(()),
    }
}

/// The limit in the unit of load, or `None` for no limit.
fn limit(row: &Row<'_>, memory: &Column) -> Result<Option<f64>, Error> {
    if NO_LIMIT.iter().any(|word| row.text(memory.index).eq_ignore_ascii_case(word)) {
        return Ok(None);
    }
    let refuse =
        |remedy| row.refuse(memory.index, &format!("{remedy}, or write `unlimited` for no limit"));
    let value = memory.value_or_remedy(row).map_err(refuse)?;
    guard::positive("memory", value, "size")
        .map(Some)
        .map_err(|error| refuse(error.remedy().into()))
}
