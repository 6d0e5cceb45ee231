//! A processor from a table of its power at each frequency.

mod columns;
mod energy_model;

use std::collections::BTreeMap;
use std::path::Path;

use dvfs::{MAX_POINTS, Processor};
use loadplan_core::solver::guard;
use ordered_float::OrderedFloat;

use crate::error::excerpt;
use crate::table::{Row, Table, Totals};
use crate::{Error, ErrorKind, file};
use columns::{Column, Columns};
pub use energy_model::read_energy_model;

/// Reads a power table, as [`parse_processor`] describes, and names the processor after the file:
/// `big-core.csv` gives "big-core".
///
/// # Errors
/// If the file cannot be read, is not text, or is larger than
/// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for [`parse_processor`].
pub fn read_processor(path: impl AsRef<Path>) -> Result<Processor, Error> {
    let path = path.as_ref();
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    Ok(file::read(path, parse_processor)?.with_name(name))
}

/// Reads one processor from a table with a frequency column and a power column.
///
/// Both name their unit, as in `megahertz,milliwatts` or `Frequency (kHz),Power (W)`. Rows come in
/// any order, and one at 0 Hz gives the idle power. Unrelated columns are passed over.
/// For powers that were measured above idle, call [`Processor::with_baseline_watts`] on the result.
///
/// # Errors
/// If a column, a unit or a number is missing, invalid or ambiguous; if the table is empty, all
/// zero or about several processors; if a second column looks like power; or if a frequency has
/// two powers.
///
/// # Example
/// ```
/// let cpu = loadplan_io::parse_processor("freq_ghz,Power (mW)\n2,900\n1,250\n0,50")?;
/// assert_eq!((cpu.fastest().hertz(), cpu.fastest().watts(), cpu.idle_watts()), (2e9, 0.9, 0.05));
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_processor(text: &str) -> Result<Processor, Error> {
    let table = Table::new(text, columns::is_known, columns::REQUIRED)?;
    let columns = Columns::of(&table)?;
    let mut points = points(&table, &columns)?;
    let idle = points.remove(&OrderedFloat(0.0)).map_or(0.0, |point| point.watts);
    if points.is_empty() {
        let message = "the table has no frequency above 0; add a row for each below the header";
        return Err(table.error(ErrorKind::Format, message.into()));
    }
    if points.values().all(|point| point.watts == 0.0) {
        let name = table.name(columns.power.index);
        let message = format!("{name} is 0 at every frequency; give the power that was measured");
        return Err(table.error(ErrorKind::Value, message));
    }
    let pairs = points.iter().map(|(hertz, point)| (hertz.0, point.watts));
    Processor::from_hertz_and_watts(pairs)
        .and_then(|processor| processor.with_idle_watts(idle))
        .map_err(|error| Error::new(ErrorKind::Value, error))
}

struct Power {
    watts: f64,
    written: String,
}

/// The power at each frequency.
fn points(
    table: &Table<'_>,
    columns: &Columns,
) -> Result<BTreeMap<OrderedFloat<f64>, Power>, Error> {
    let Columns { frequency, power, processors } = columns;
    let (mut points, mut totals) = (BTreeMap::new(), Totals::default());
    let mut firsts = vec![String::new(); processors.len()];
    table.for_each_row(&[frequency.index, power.index], |row| {
        Totals::check_label(row, None)?;
        for (&column, first) in processors.iter().take_while(|&&i| i < row.width()).zip(&mut firsts)
        {
            check_same_processor(row, column, first)?;
        }
        let (hertz, watts) = (amount(row, frequency)?, amount(row, power)?);
        totals.add(row, false, &[hertz, watts])?;
        let new = || Power { watts, written: excerpt(row.text(power.index)) };
        let earlier = points.entry(OrderedFloat(hertz)).or_insert_with(new);
        if earlier.watts != watts {
            let remedy = format!(
                "an earlier row has {:?} at the same frequency, {:?}, so keep one of them, \
                 or give each processor a table of its own",
                earlier.written,
                excerpt(row.text(frequency.index))
            );
            return Err(row.refuse(power.index, &remedy));
        }
        if points.len() > MAX_POINTS + usize::from(points.contains_key(&OrderedFloat(0.0))) {
            let message = format!("this row is past the limit of {MAX_POINTS} frequencies");
            return Err(row.error(ErrorKind::TooLarge, message));
        }
        Ok(())
    })?;
    totals.finish(table)?;
    Ok(points)
}

/// Two processors need not share a frequency, so their rows could merge without a clash.
fn check_same_processor(row: &Row<'_>, column: usize, first: &mut String) -> Result<(), Error> {
    let name = row.text(column);
    if first.is_empty() {
        first.push_str(name);
    } else if !name.is_empty() && name != first {
        let remedy = format!(
            "earlier rows have {:?}, so the table holds several CPUs: give each a table of its own",
            excerpt(first)
        );
        return Err(row.refuse(column, &remedy));
    }
    Ok(())
}

fn amount(row: &Row<'_>, column: &Column) -> Result<f64, Error> {
    let value = column.scale.apply(row.number(column.index)?);
    guard::non_negative("", value, "number")
        .map_err(|error| row.refuse(column.index, error.remedy()))
}
