//! A fleet's workers from a table.

use std::path::Path;

use dlt_fleet::Worker;
use loadplan_core::solver::guard;

use super::terms::Term;
use super::{WorkerTable, columns, expand, platform};
use crate::table::unit::Scale;
use crate::table::{Label, Row, Table};
use crate::{Error, ErrorKind, file};

/// For each term, words that suggest it, and how to write it.
const ADVICE: [(Term, &[&str], &str); 4] = [
    (Term::AvailableAt, &["boot", "availableat", "provisioning"], "`boot (s)` or `boot (min)`"),
    (Term::ComputeStartup, &["computestartup", "warmup", "modelload"], "`compute_startup (s)`"),
    (Term::Price, &["price", "cost", "usd", "eur"], "`$/h`, or `price per second`"),
    (Term::BillingStep, &["billing", "billed"], "`billing_step (s)` or `billing_step (min)`"),
];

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
        self.check()?;
        file::read(path.as_ref(), |text| self.parse_fleet_workers(text))
    }

    /// Reads a fleet's workers in a table's text, in order. The columns `boot`, `compute_startup`,
    /// `price` and `billing_step` are optional, and their units are converted to seconds.
    ///
    /// ```
    /// # use loadplan_io::WorkerTable;
    /// let table = "type,count,throughput (MB/s),boot (min),$/h\n\
    ///              large,2,40,1.5,0.36";
    /// let workers = WorkerTable::default().parse_fleet_workers(table)?;
    /// assert_eq!(workers[1].machine().name(), Some("large-2"));
    /// assert!(workers[1].available_at() == 90.0 && (workers[1].price() - 1e-4).abs() < 1e-18);
    /// # Ok::<(), loadplan_io::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`parse`](Self::parse); if a column looks like one of these but is not understood; or if
    /// a price has no unit where other columns have one.
    pub fn parse_fleet_workers(&self, text: &str) -> Result<Vec<Worker>, Error> {
        if platform::is_xml(text) {
            return Ok(self.parse(text)?.into_iter().map(Worker::new).collect());
        }
        self.check()?;
        let is_term = |name: &str| Term::of(name).is_some();
        let table =
            Table::new(text, |name| columns::is_known(name) || is_term(name), columns::REQUIRED)?;
        let mut columns = self.columns(&table, is_term)?;
        let is_type = |name| {
            ["type", "instancetype", "machinetype", "instance"]
                .iter()
                .any(|word| Label::new(name).is(word))
        };
        columns.name = columns.name.or_else(|| table.names().position(is_type));
        let terms = term_columns(&table, &columns)?;
        let indices: Vec<_> = terms.iter().flatten().map(|&(index, _)| index).collect();
        let groups = self.groups(&table, &columns, &indices, |row| {
            let [a, b, c, d] =
                terms.map(|column| column.map_or(Ok(0.0), |column| amount(row, column)));
            Ok([a?, b?, c?, d?])
        })?;
        expand(groups, |machine, [available_at, compute_startup, price, billing_step]| {
            Worker::new(machine)
                .with_available_at(available_at)?
                .with_compute_startup(compute_startup)?
                .with_price(price)?
                .with_billing_step(billing_step)
        })
    }
}

/// By [`Term`], its column and unit.
fn term_columns(
    table: &Table<'_>,
    columns: &columns::Columns,
) -> Result<[Option<(usize, Scale)>; 4], Error> {
    let refuse = |message| Err(table.error(ErrorKind::Format, message));
    let (mut found, mut unknown) = ([None; 4], Vec::new());
    let mut has_units = columns.numbers.iter().any(|column| column.has_unit(table));
    for (index, name) in table.names().enumerate() {
        let Some((term, unit)) = Term::of(name) else {
            let is_read = columns.name == Some(index)
                || columns.numbers.iter().any(|column| column.index == index);
            unknown.extend((!is_read).then_some((index, name)));
            continue;
        };
        has_units |= unit.is_some();
        if let Some((earlier, _)) = found[term as usize].replace((index, unit)) {
            let [first, second] = [earlier, index].map(|column| table.name(column));
            return refuse(format!("{first} and {second} give the same thing; keep one"));
        }
    }
    for (term, hints, advice) in ADVICE {
        let resembles = |name: &str| {
            hints.iter().any(|hint| Label::new(name).mentions(hint))
                || (term == Term::Price && name.contains('$'))
        };
        let unclear = match found[term as usize] {
            // Prices are quoted by the hour, but other times are now in seconds.
            Some((index, None)) if term == Term::Price && has_units => Some(index),
            Some(_) => None,
            None => unknown.iter().find(|(_, name)| resembles(name)).map(|&(index, _)| index),
        };
        if let Some(index) = unclear {
            return refuse(format!(
                "the name or unit of the column {} is not clear; call it {advice}, or remove it if it means something else",
                table.name(index)
            ));
        }
    }
    Ok(found.map(|column| column.map(|(index, unit)| (index, unit.unwrap_or(Scale::ONE)))))
}

fn amount(row: &Row<'_>, (index, scale): (usize, Scale)) -> Result<f64, Error> {
    guard::non_negative("", scale.apply(row.number(index)?), "number")
        .map_err(|error| row.refuse(index, error.remedy()))
}
