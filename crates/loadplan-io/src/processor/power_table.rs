//! A processor from a table of its power at each frequency.

use std::collections::BTreeMap;
use std::path::Path;

use dvfs::{MAX_POINTS, Processor};

use crate::error::{Error, ErrorKind, excerpt, invalid};
use crate::file;
use crate::table::Quantity::{Current, Frequency, Power};
use crate::table::{Ask, Column, Columns, Layout, MAX_ROWS, Role, Row, Several};

const QUALIFIERS: &str = "cpu core clock active busy total avg average mean";

const FREQUENCY: Role = Role::text("frequency", "the frequency", "frequency freq clock clockrate")
    .also("speed f _", QUALIFIERS)
    .of(&[Frequency], "MHz")
    .needing_unit()
    .asked(Ask::IfAbsent, "frequency freq clock")
    .required();

const POWER: Role = Role::text("power", "the power", "power powerdraw powerconsumption pwr")
    .also("p _", QUALIFIERS)
    .of(&[Power], "mW")
    .needing_unit()
    .asked(Ask::IfAbsent, "power pwr")
    .required();

const IDLE: Role = Role::text("idle", "the idle power", "idle idlepower poweridle")
    .of(&[Power], "mW")
    .needing_unit()
    .asked(Ask::IfAbsentAndNamed, "idle sleep standby");

const EXTRA_POWER: Role = Role::text("extra_power", "a further part of the power", "extrapower")
    .of(&[Power], "mW")
    .needing_unit()
    .several(Several::AllCount)
    .asked(Ask::Always, "power pwr static stat dynamic dyn leakage leak baseline");

const PROCESSOR: Role =
    Role::text("processor", "the processor", "processor cpu core cluster policy soc chip")
        .also("", "id name type model")
        .several(Several::AllCount);

const ROLES: [Role; 5] = [FREQUENCY, POWER, IDLE, EXTRA_POWER, PROCESSOR];

/// Reads a power table, as [`parse_processor`] describes, and names the processor after the file:
/// `big-core.csv` gives "big-core".
///
/// # Errors
/// If the file cannot be read, is not text, or is larger than
/// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for [`parse_processor`].
pub fn read_processor(path: impl AsRef<Path>) -> Result<Processor, Error> {
    Columns::default().read_processor(path)
}

/// Reads one processor from a table with the columns `frequency` and `power`.
///
/// Both have a unit, as in `megahertz,milliwatts` or `Frequency (kHz),Power (W)`. Rows come in any order.
/// One at 0 Hz gives the idle power, and so does a column `idle`. Columns `extra_power` are added to the power.
/// For powers that were measured above idle, call [`Processor::with_baseline_watts`] on the result.
///
/// # Errors
/// If a column, a unit or a number is missing, invalid or ambiguous; if the table is empty, all
/// zero or about several processors; if another column may hold a power; or if a frequency has
/// two powers.
///
/// # Example
/// ```
/// let cpu = loadplan_io::parse_processor("freq_ghz,Power (mW)\n2,900\n1,250\n0,50")?;
/// assert_eq!((cpu.fastest().hertz(), cpu.fastest().watts(), cpu.idle_watts()), (2e9, 0.9, 0.05));
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_processor(text: &str) -> Result<Processor, Error> {
    Columns::default().parse_processor(text)
}

impl Columns {
    /// [`read_processor`] with these columns.
    ///
    /// # Errors
    /// As for that function.
    pub fn read_processor(&self, path: impl AsRef<Path>) -> Result<Processor, Error> {
        let name = path.as_ref().file_stem().unwrap_or_default().to_string_lossy();
        Ok(file::read(path.as_ref(), |text| self.parse_processor(text))?.with_name(name))
    }

    /// [`parse_processor`] with these columns.
    ///
    /// # Errors
    /// As for that function.
    pub fn parse_processor(&self, text: &str) -> Result<Processor, Error> {
        let mut layout = Layout::new(text, self, &ROLES, MAX_ROWS)?;
        refuse_current(&layout)?;
        // A total holds every other power that the processor draws while it works.
        if layout.get(&POWER).is_some_and(|power| power.heading.has_word("total")) {
            let parts =
                layout.columns.iter_mut().filter(|column| !column.heading.mentions(IDLE.hints));
            parts.for_each(|column| column.is_understood = true);
        }
        layout.confirm()?;
        let mut watts_at = watts_by_frequency(&layout)?;
        let idle = watts_at.remove(&0).unwrap_or(0.0);
        if watts_at.is_empty() {
            let message = "the table has no frequency above 0; add a row for each below the header";
            return Err(layout.refuse(message.into()));
        }
        if watts_at.values().all(|&watts| watts == 0.0) {
            let name = layout.required(&POWER)?.quoted();
            let message =
                format!("{name} is 0 at every frequency; give the power that was measured");
            return Err(layout.table.error(ErrorKind::Value, message));
        }
        Processor::from_hertz_and_watts(
            watts_at.into_iter().map(|(hertz, watts)| (f64::from_bits(hertz), watts)),
        )
        .and_then(|processor| processor.with_idle_watts(idle))
        .map_err(invalid)
    }
}

fn refuse_current(layout: &Layout<'_>) -> Result<(), Error> {
    let is_current =
        |column: &&Column| column.shown_unit().is_some_and(|unit| unit.quantity == Current);
    match layout.unused().find(is_current).filter(|_| layout.get(&POWER).is_none()) {
        Some(column) => {
            let doubt =
                "is a current, so its unit needs the supply's volts, here 3.8 for milliamps";
            Err(layout.ask(column, doubt, &["power (3.8 mW)".into()]))
        }
        None => Ok(()),
    }
}

/// The keys are the bits of the frequencies, which sort as they do. The idle power is at 0.
fn watts_by_frequency(layout: &Layout<'_>) -> Result<BTreeMap<u64, f64>, Error> {
    let (frequency, power, idle) =
        (layout.required(&FREQUENCY)?, layout.required(&POWER)?, layout.get(&IDLE));
    let extras = layout.all(&EXTRA_POWER);
    let mut processors =
        Vec::from_iter(layout.all(&PROCESSOR).into_iter().map(|column| (column, String::new())));
    let mut watts_at = BTreeMap::new();
    layout.for_each_row(|row| {
        row.refuse_total(None, false)?;
        let width = row.cells().count();
        for (column, first) in processors.iter_mut().take_while(|(column, _)| column.index < width) {
            check_same_processor(row, column, first)?;
        }
        let hertz = frequency.read_non_negative(row, "number")?;
        let parts = [&power].into_iter().chain(&extras).map(|part| part.read_non_negative(row, "number"));
        let mut points = vec![(hertz, parts.sum::<Result<f64, _>>()?, power)];
        if let Some(idle) = idle {
            points.push((0.0, idle.read_non_negative(row, "number")?, idle));
        }
        for (hertz, watts, column) in points {
            let earlier = *watts_at.entry(hertz.to_bits()).or_insert(watts);
            if earlier != watts {
                let place = if hertz == 0.0 { "as the idle power" } else { "at the same frequency" };
                let remedy = format!("the table has {earlier} W {place} too, and a processor has only one, so keep one of them");
                return Err(row.refuse(column.index, &remedy));
            }
        }
        row.check_limit(watts_at.len() - usize::from(watts_at.contains_key(&0)), MAX_POINTS, "frequencies")
    })?;
    Ok(watts_at)
}

/// Two processors need not share a frequency, so their rows could merge without a clash.
fn check_same_processor(row: &Row<'_>, column: &Column, first: &mut String) -> Result<(), Error> {
    let name = row.text(column.index);
    if first.is_empty() {
        first.push_str(name);
    } else if !name.is_empty() && name != first {
        let [heading, first] = [&column.heading.text, &*first].map(|text| excerpt(text));
        let remedy = format!(
            "earlier rows have {first:?}, so the table holds several CPUs: \
             choose one, as with `Columns::only_rows({heading:?}, {first:?})`"
        );
        return Err(row.refuse(column.index, &remedy));
    }
    Ok(())
}
