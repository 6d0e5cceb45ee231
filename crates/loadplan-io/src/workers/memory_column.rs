//! The memory column of a table of workers.

use loadplan_core::solver::guard;

use super::reader::column_in_bytes;
use super::roles::MEMORY;
use crate::error::Error;
use crate::table::{Column, Layout, Quantity, Row};

/// The column, once its unit is known to fit the rates.
pub(super) fn find<'a>(layout: &'a Layout<'_>) -> Result<&'a Column, Error> {
    let memory = layout.required(&MEMORY)?;
    check_unit_of_load(layout, memory).map(|()| memory)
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
pub(super) fn limit(row: &Row<'_>, memory: &Column) -> Result<Option<f64>, Error> {
    if row.is_infinite(memory.index) {
        return Ok(None);
    }
    let refuse =
        |remedy| row.refuse(memory.index, &format!("{remedy}, or write `unlimited` for no limit"));
    let value = memory.value_or_remedy(row).map_err(refuse)?;
    guard::positive("memory", value, "size")
        .map(Some)
        .map_err(|error| refuse(error.remedy().into()))
}
