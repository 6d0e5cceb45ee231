//! A fleet's workers from a table.

use std::path::Path;

use dlt_fleet::{Fleet, Worker};

use super::memory_column;
use super::reader::WorkerTable;
use super::roles::{self, BILLING_STEP, BOOT, COMPUTE_STARTUP, MEMORY, PRICE};
use crate::error::{Error, too_large};
use crate::file;
use crate::platform;
use crate::table::{Column, Layout, Row};

/// Columns with these words hold fractions that are no prices.
const RATIOS: &str =
    "load util utilization utilisation usage ratio score efficiency share factor weight os";

/// Reads a fleet's workers from a CSV file or a similar table, in the file's order.
///
/// [`WorkerTable::parse_fleet_workers`] describes the further columns, and [`WorkerTable`] the others.
///
/// # Errors
/// As for [`WorkerTable::read_fleet_workers`].
pub fn read_fleet_workers(path: impl AsRef<Path>) -> Result<Vec<Worker>, Error> {
    WorkerTable::default().read_fleet_workers(path)
}

impl WorkerTable {
    /// Reads a fleet's workers in a file, in order.
    ///
    /// # Errors
    /// As for [`read`](Self::read) and [`parse_fleet_workers`](Self::parse_fleet_workers).
    pub fn read_fleet_workers(&self, path: impl AsRef<Path>) -> Result<Vec<Worker>, Error> {
        file::read(path.as_ref(), |text| self.parse_fleet_workers(text))
    }

    /// Reads a fleet's workers in a table's text, in order. The columns `boot`, `compute_startup`,
    /// `price` and `billing_step` are optional, and their units are converted to seconds. The column `memory`
    /// is read only after [`with_memory_per_load`](Self::with_memory_per_load).
    ///
    /// ```
    /// # use loadplan_io::WorkerTable;
    /// let table = "type,count,throughput (MB/s),boot (min),$/h\n\
    ///              large,2,40,1.5,0.36";
    /// let workers = WorkerTable::default().parse_fleet_workers(table)?;
    /// assert_eq!(workers[1].machine().name(), Some("large-2"));
    /// assert!(workers[1].available_at() == 90.0 && workers[1].price() == Some(0.36 / 3600.0));
    /// # Ok::<(), loadplan_io::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`parse`](Self::parse); if another column may hold a time or a price; if a price has
    /// no unit where other columns have one; or if a platform's hosts share a link, which only
    /// [`parse_fleet`](Self::parse_fleet) keeps.
    pub fn parse_fleet_workers(&self, text: &str) -> Result<Vec<Worker>, Error> {
        if platform::is_xml(text) {
            return self.platform_reader()?.fleet_workers(text);
        }
        let roles = roles::all(|role| role != MEMORY.name || self.memory_per_load.is_some());
        let layout = self.layout(text, &roles)?;
        layout.confirm()?;
        check_price(&layout)?;
        let columns = [BOOT, COMPUTE_STARTUP, BILLING_STEP, PRICE].map(|role| layout.get(&role));
        let memory = self.memory_per_load.map(|_| memory_column::find(&layout)).transpose()?;
        let read_terms = |row: &Row<'_>| {
            let read = |column: Option<&Column>| {
                column.map(|column| column.read_non_negative(row, "number")).transpose()
            };
            let [boot, compute_startup, billing_step, price] = columns.map(read);
            let memory = memory.map_or(Ok(None), |column| memory_column::limit(row, column))?;
            let largest_load =
                memory.zip(self.memory_per_load).map_or(f64::INFINITY, |(all, each)| all / each);
            Ok((
                [boot?, compute_startup?, billing_step?].map(Option::unwrap_or_default),
                price?,
                largest_load,
            ))
        };
        self.workers(
            &layout,
            read_terms,
            |machine, ([boot, compute_startup, billing_step], price, largest_load)| {
                let worker = Worker::new(machine)
                    .with_available_at(boot)?
                    .with_compute_startup(compute_startup)?
                    .with_billing_step(billing_step)?
                    .with_largest_load(largest_load)?;
                price.into_iter().try_fold(worker, Worker::with_price)
            },
        )
    }

    /// Reads a fleet from a file, as [`parse_fleet`](Self::parse_fleet) describes.
    ///
    /// # Errors
    /// As for [`read_fleet_workers`](Self::read_fleet_workers).
    pub fn read_fleet(&self, path: impl AsRef<Path>) -> Result<Fleet, Error> {
        file::read(path.as_ref(), |text| self.parse_fleet(text))
    }

    /// Reads a fleet from the text of a table or a platform. A link that a platform's hosts share,
    /// such as a backbone, becomes the fleet's source.
    ///
    /// # Errors
    /// As for [`parse_fleet_workers`](Self::parse_fleet_workers).
    pub fn parse_fleet(&self, text: &str) -> Result<Fleet, Error> {
        if platform::is_xml(text) {
            return self.platform_reader()?.fleet(text);
        }
        Fleet::new(self.parse_fleet_workers(text)?).map_err(too_large)
    }
}

fn check_price(layout: &Layout<'_>) -> Result<(), Error> {
    let has_units =
        layout.columns.iter().any(|column| column.unit.is_some() || column.shown_unit().is_some());
    // Price lists name their columns for the offer, such as `on_demand`, so only the cells tell.
    let may_be_price = |column: &&Column| {
        column.cells.has_cents && column.shown_unit().is_none() && !column.heading.has_word(RATIOS)
    };
    let (column, doubt) = match layout.get(&PRICE) {
        // Prices are quoted by the hour, but a table with units has its times in seconds.
        Some(price) => ((has_units && price.unit.is_none()).then_some(price), "has no clear unit"),
        None => (layout.unused().find(may_be_price), "may give a price"),
    };
    column.map_or(Ok(()), |column| Err(layout.ask(column, doubt, &[PRICE.example()])))
}
