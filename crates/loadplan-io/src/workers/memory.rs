//! Workers with their memory, for plans in many rounds.

use std::path::Path;

use dlt_memory::Worker;

use super::memory_column;
use super::reader::{WorkerTable, refuse_delays};
use super::roles::{self, MEMORY};
use crate::error::{Error, malformed};
use crate::file;
use crate::platform;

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
        let memory = memory_column::find(&layout)?;
        self.workers(
            &layout,
            |row| memory_column::limit(row, memory),
            |machine, limit| match limit {
                Some(limit) => Worker::new(machine, limit / self.memory_per_load.unwrap_or(1.0)),
                None => Ok(Worker::unlimited(machine)),
            },
        )
    }
}
