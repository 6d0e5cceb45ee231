//! The stages of a training pipeline, from a profile as Perseus writes it (Chung et al. 2024).

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use dvfs::{MAX_POINTS, MAX_PROCESSORS, Profile, Stage};
use loadplan_core::solver::guard;
use ordered_float::OrderedFloat;

use crate::table::unit::{self, Scale};
use crate::table::{Label, Row, Table};
use crate::{Error, ErrorKind, file};

const PASSES: [[&str; 3]; 2] = [["forward", "fwd", "f"], ["backward", "bwd", "b"]];

/// Outside these, a frequency without a unit is unlikely to be in MHz.
const LIKELY_MEGAHERTZ: RangeInclusive<f64> = 20.0..=20_000.0;

struct Field {
    /// The first is the one that messages use.
    names: &'static [&'static str],
    units: fn(&str) -> Option<Scale>,
    /// Where the header gives none.
    default_unit: &'static str,
}

const FIELDS: [Field; 5] = [
    Field { names: &["stage", "rank"], units: unitless, default_unit: "" },
    Field { names: &["instruction", "pass"], units: unitless, default_unit: "" },
    Field {
        names: &["frequency", "freq", "clock", ""],
        units: unit::frequency,
        default_unit: "MHz",
    },
    Field { names: &["time", "duration", ""], units: unit::time, default_unit: "s" },
    Field { names: &["energy", ""], units: unit::energy, default_unit: "J" },
];

fn unitless(unit: &str) -> Option<Scale> {
    unit.is_empty().then_some(Scale::ONE)
}

#[derive(Clone, Copy)]
struct Column {
    index: usize,
    scale: Scale,
    has_unit: bool,
}

impl Field {
    fn column(&self, (index, header): (usize, &str)) -> Option<Column> {
        let label = Label::new(header);
        self.names.iter().find_map(|name| {
            let unit = label.unit_after(name)?;
            let has_unit = !unit.is_empty() || name.is_empty();
            Some(Column {
                index,
                scale: (self.units)(if has_unit { unit } else { self.default_unit })?,
                has_unit,
            })
        })
    }

    fn find(&self, table: &Table<'_>) -> Result<Column, Error> {
        let (name, mut found) =
            (self.names[0], table.names().enumerate().filter_map(|header| self.column(header)));
        let message = match (found.next(), found.next()) {
            (Some(column), None) => return Ok(column),
            (Some(first), Some(second)) => {
                format!(
                    "{} and {} both give the {name}; keep one",
                    table.name(first.index),
                    table.name(second.index)
                )
            }
            _ if self.default_unit.is_empty() => {
                format!("no column gives the {name}; add `{name}`")
            }
            _ => format!(
                "no column gives the {name} in a clear unit; add `{name} ({})`",
                self.default_unit
            ),
        };
        Err(table.error(ErrorKind::Format, message))
    }
}

impl Column {
    fn read(
        self,
        row: &Row<'_>,
        guard: fn(&str, f64, &str) -> Result<f64, loadplan_core::InputError>,
    ) -> Result<f64, Error> {
        guard("", self.scale.apply(row.number(self.index)?), "number")
            .map_err(|error| row.refuse(self.index, error.remedy()))
    }
}

/// Reads a pipeline's profile, as [`parse_stages`] describes.
///
/// # Errors
/// If the file cannot be read, is not text, or is larger than
/// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for [`parse_stages`].
pub fn read_stages(path: impl AsRef<Path>) -> Result<Vec<Stage>, Error> {
    file::read(path.as_ref(), parse_stages)
}

/// Reads a pipeline's stages from a table with the columns `stage`, `instruction`, `frequency`, `time` and `energy`.
///
/// Stages count from 0 or 1, and an instruction is `forward` or `backward`. The units are MHz, seconds and joules unless a
/// column names another, as in `time (ms)`. Rows come in any order, and other columns are passed over.
///
/// # Errors
/// If a column, a stage or one of its passes is missing, a number is invalid, or a pass has two rows for one frequency.
///
/// # Example
/// ```
/// let table = "stage,instruction,frequency,time (ms),energy\n0,forward,1410,125,40\n0,backward,1410,250,75";
/// assert_eq!(loadplan_io::parse_stages(table)?[0].forward.options(), [(1.41e9, 0.125, 40.0)]);
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_stages(text: &str) -> Result<Vec<Stage>, Error> {
    let is_known = |name: &str| FIELDS.iter().any(|field| field.column((0, name)).is_some());
    let table =
        Table::new(text, is_known, "`stage`, `instruction`, `frequency`, `time` and `energy`")?;
    let [stage, pass, frequency, time, energy] = FIELDS.each_ref().map(|field| field.find(&table));
    let [stage, pass, frequency, time, energy] = [stage?, pass?, frequency?, time?, energy?];
    let mut stages = BTreeMap::<usize, [BTreeMap<OrderedFloat<f64>, (f64, f64)>; 2]>::new();
    table.for_each_row(&[stage, frequency, time, energy].map(|column| column.index), |row| {
        let number = row.number(stage.index)?;
        if number.fract() != 0.0 || !(0.0..=MAX_PROCESSORS as f64).contains(&number) {
            return Err(
                row.refuse(stage.index, &format!("give a whole number from 0 to {MAX_PROCESSORS}"))
            );
        }
        let direction = (PASSES.iter())
            .position(|names| {
                names.iter().any(|name| name.eq_ignore_ascii_case(row.text(pass.index)))
            })
            .ok_or_else(|| row.refuse(pass.index, "give `forward` or `backward`"))?;
        let hertz = frequency.read(row, guard::positive)?;
        if !frequency.has_unit && !LIKELY_MEGAHERTZ.contains(&(hertz / 1e6)) {
            return Err(row.refuse(
                frequency.index,
                "that is unlikely in MHz, so name the unit, as in `frequency (GHz)`",
            ));
        }
        let measured = (time.read(row, guard::positive)?, energy.read(row, guard::non_negative)?);
        let options = &mut stages.entry(number as usize).or_default()[direction];
        if *options.entry(OrderedFloat(hertz)).or_insert(measured) != measured {
            return Err(row.refuse(
                frequency.index,
                "an earlier row has this pass at that frequency too, so keep one of them",
            ));
        }
        if options.len() > MAX_POINTS {
            return Err(row.error(
                ErrorKind::TooLarge,
                format!("this row is past the limit of {MAX_POINTS} frequencies"),
            ));
        }
        Ok(())
    })?;
    let first = usize::from(!stages.contains_key(&0) && !stages.is_empty());
    let profile = |stage: usize, direction: usize| {
        let options = stages
            .get(&stage)
            .map(|passes| &passes[direction])
            .filter(|options| !options.is_empty());
        let options = options.ok_or_else(|| {
            Error::new(
                ErrorKind::Value,
                format!("stage {stage} has no row for its {} pass; add one", PASSES[direction][0]),
            )
        })?;
        Profile::from_hertz_seconds_and_joules(
            options.iter().map(|(hertz, &(seconds, joules))| (hertz.0, seconds, joules)),
        )
        .map_err(|error| Error::new(ErrorKind::Value, error))
    };
    (first..first + stages.len().max(1))
        .map(|stage| Ok(Stage { forward: profile(stage, 0)?, backward: profile(stage, 1)? }))
        .collect()
}
