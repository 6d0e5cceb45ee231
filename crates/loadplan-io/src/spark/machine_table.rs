//! A price list: a table with a row for each type of machine.

use std::path::Path;

use super::machines::MachineType;
use crate::error::{Error, ErrorKind};
use crate::file;
use crate::table::Quantity::{Bytes, Money, PerTime, Price, Time};
use crate::table::{Amount, Ask, Column, Columns, Layout, Role, Row, RowLimit, Several, lists};

pub(super) const MAX_TYPES: usize = 10_000;

const NAME: Role = Role::text(
    "name",
    "a type's name",
    "apiname instancetype machinetype nodetype vmsize name instancename machinename instance machine type vm \
     sku flavor size node host",
)
.several(Several::EarliestNameCounts);

/// Spark counts each vCPU as a core, so a column of vCPUs is preferred to a column of physical cores.
const CORES: Role = Role::text(
    "cores",
    "a machine's cores",
    "vcpus vcpu virtualcpus vcores cores cpus cpucores cpu",
)
.also("", "n num noof numberof count permachine pernode perinstance")
.of(&[], "")
.several(Several::EarliestNameCounts)
.asked(Ask::IfAbsent, "cores cpus vcpus threads slots")
.required();

const PRICE: Role = Role::text("price", "a machine's price", "price cost ondemand")
    .also("rate _", "ondemand")
    .of(&[Price, Money, PerTime], "$/h")
    .asked(Ask::UntilDeclared, "price cost spot demand hourly")
    .required();

const MEMORY: Role = Role::text("memory", "a machine's memory", "memory mem ram")
    .also("", "instance size permachine pernode perinstance")
    .of(&[Bytes], "GiB")
    .needing_unit()
    .asked(Ask::IfAbsentAndNamed, "memory mem ram");

const GPUS: Role =
    Role::text("gpus", "a machine's GPUs", "gpus gpucount accelerators acceleratorcount")
        .also("", "n num noof numberof permachine pernode perinstance")
        .of(&[], "")
        .asked(Ask::IfAbsentAndNamed, "gpu gpus");

const AVAILABLE: Role =
    Role::text("available", "the most machines to be had", "available count quantity qty quota")
        .of(&[], "")
        .asked(Ask::IfAbsentAndNamed, "machines nodes instances available quota");

const BOOT: Role = Role::text("boot", "the time until a machine is ready", "boot boottime startup")
    .of(&[Time], "s")
    .asked(Ask::IfAbsentAndNamed, "boot provisioning startup");

const BILLING_STEP: Role =
    Role::text("billing_step", "the step of billing", "billingstep billingincrement billing")
        .of(&[Time], "s")
        .asked(Ask::IfAbsentAndNamed, "billing billed");

const ROLES: [Role; 8] = [NAME, CORES, PRICE, MEMORY, GPUS, AVAILABLE, BOOT, BILLING_STEP];

/// Reads a table of machine types with their prices. [`MachineTable`] describes it.
///
/// # Errors
/// As [`MachineTable::read`].
pub fn read_machine_types(path: impl AsRef<Path>) -> Result<Vec<MachineType>, Error> {
    MachineTable::default().read(path)
}

/// Reads a table with a row for each [`MachineType`].
///
/// It needs the columns `cores` and `price`. A price without a unit is for an hour. The columns `name`,
/// `memory`, `gpus`, `available`, `boot` and `billing_step` are optional. A row whose price is `unavailable` is left out.
///
/// # Example
/// ```
/// let table = "type;vCPUs;RAM (GiB);$/h\nsmall;4;16;0,19\nlarge;16;64;0,77";
/// assert_eq!(loadplan_io::MachineTable::default().parse(table)?[1].name(), "large");
/// # Ok::<(), loadplan_io::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MachineTable {
    columns: Columns,
}

impl MachineTable {
    /// Says what columns are, or which columns and rows to leave out.
    pub fn with_columns(self, columns: Columns) -> Self {
        Self { columns }
    }

    /// Reads a file.
    ///
    /// # Errors
    /// If it cannot be read, is not text, or is larger than
    /// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for [`parse`](Self::parse).
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<MachineType>, Error> {
        file::read(path.as_ref(), |text| self.parse(text))
    }

    /// Reads a table from a string.
    ///
    /// # Errors
    /// If a column is missing or ambiguous, a value is out of range, or there is no row or over 10,000.
    pub fn parse(&self, text: &str) -> Result<Vec<MachineType>, Error> {
        let layout =
            Layout::new(text, &self.columns, &ROLES, RowLimit(MAX_TYPES, "machine types"))?;
        layout.confirm()?;
        let (price, mut types) = (layout.required(&PRICE)?, Vec::new());
        layout.for_each_row(|row| {
            if !row.text(price.index).eq_ignore_ascii_case("unavailable") {
                types.push(machine_type(&layout, row, types.len() + 1)?);
            }
            Ok(())
        })?;
        layout.require_rows(types.len(), "machine types")?;
        Ok(types)
    }
}

fn machine_type(layout: &Layout<'_>, row: &Row<'_>, number: usize) -> Result<MachineType, Error> {
    let filled = |role: &Role| layout.filled(role, row);
    let seconds =
        |role: &Role| filled(role).map_or(Ok(0.0), |column| column.read_non_negative(row, "time"));

    row.refuse_total(layout.get(&NAME).map(|column| column.index), false)?;
    let name = filled(&NAME).map_or(format!("type {number}"), |name| row.text(name.index).into());
    let cores = cores(layout.required(&CORES)?, row)?;
    let price_per_hour = price_per_hour(layout.required(&PRICE)?, row)?;
    let memory = layout.get(&MEMORY).map(|column| column.read_positive(row, "size")).transpose()?;
    let gpus = filled(&GPUS).map_or(Ok(0), |column| column.read_whole(row))?;
    // Only an empty cell means no limit, since `N/A` may as well mean that no machine is available.
    let available = layout.get(&AVAILABLE).filter(|column| !row.text(column.index).is_empty());
    let available = available.map(|column| column.read_whole(row)).transpose()?;
    let (boot, billing_step) = (seconds(&BOOT)?, seconds(&BILLING_STEP)?);

    let checked = MachineType::new(name, cores, price_per_hour)
        .map_err(|error| row.error(ErrorKind::Value, error))?;
    Ok(MachineType { memory, gpus, available, boot, billing_step, ..checked })
}

/// Some price lists name what they count in each cell, as in `4 vCPUs`.
fn cores(column: &Column, row: &Row<'_>) -> Result<usize, Error> {
    let named = Amount::split(row.text(column.index))
        .filter(|amount| lists("vcpu vcpus cpu cpus core cores", amount.after.trim()));
    named.and_then(|amount| amount.number.parse().ok()).map_or_else(|| column.read_whole(row), Ok)
}

fn price_per_hour(column: &Column, row: &Row<'_>) -> Result<f64, Error> {
    // A price with a unit has been converted to a price per second.
    let seconds = if column.unit.is_some() { 3_600.0 } else { 1.0 };
    Ok(seconds * column.read_positive(row, "price")?)
}
