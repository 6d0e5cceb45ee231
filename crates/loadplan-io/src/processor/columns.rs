//! What the columns of a power table mean.

use crate::table::unit::{self, Scale};
use crate::table::{Label, Table};
use crate::{Error, ErrorKind};

pub(super) const REQUIRED: &str = "a frequency and a power column, such as `megahertz,milliwatts`";

/// Words that may come before a quantity's name without changing its meaning.
const QUALIFIERS: [&str; 10] =
    ["", "cpu", "core", "clock", "active", "busy", "total", "avg", "average", "mean"];
const PROCESSORS: [&str; 7] = ["cpu", "core", "processor", "cluster", "policy", "soc", "chip"];
const CURRENTS: [&str; 6] = ["current", "milliamps", "milliamperes", "amps", "amperes", "ma"];
const POWER_STEMS: [&str; 3] = ["power", "pwr", "watt"];
/// What a column of total power already holds.
const PARTS: [&str; 6] = ["static", "dynamic", "leakage", "leak", "dyn", "stat"];
/// Words that describe the power column, or bound it, and add nothing to it.
const STATISTICS: &str = "std stdev stddev sd stderr deviation variance error err min max minimum \
    maximum median peak percent relative normalized normalised efficiency cap limit";
/// Words that make a column without watts a setting.
const SETTINGS: [&str; 6] = ["state", "mode", "governor", "profile", "source", "domain"];

struct Quantity {
    /// The first is the one that messages use.
    names: &'static [&'static str],
    units: fn(&str) -> Option<Scale>,
    /// Words that show a column which is not understood to be meant as this one.
    hints: &'static [&'static str],
    advice: &'static str,
}

const FREQUENCY: Quantity = Quantity {
    names: &["frequency", "freq", "clock", "speed", "clockrate", "f", ""],
    units: unit::frequency,
    hints: &["frequency", "freq", "clock", "hz", "khz", "mhz", "ghz"],
    advice: "`Frequency (MHz)`, or the same with Hz, kHz or GHz",
};

const POWER: Quantity = Quantity {
    names: &["power", "powerdraw", "powerconsumption", "pwr", "p", ""],
    units: unit::power,
    hints: &["power", "watts", "w", "mw"],
    advice: "`Power (mW)` with a small m for milliwatts, or the same with W, uW or kW",
};

impl Quantity {
    /// Each way to read `label` as a name of this quantity and then a unit.
    fn endings<'a>(&self, label: &'a Label) -> impl Iterator<Item = &'a str> {
        let names = self.names;
        let spellings =
            QUALIFIERS.iter().flat_map(move |q| names.iter().map(move |n| [*q, n].concat()));
        spellings.filter_map(|name| label.unit_after(&name))
    }

    fn scale(&self, label: &Label) -> Option<Scale> {
        self.endings(label).find_map(self.units)
    }

    fn column(&self, table: &Table<'_>, labels: &[Label]) -> Result<Column, Error> {
        let mut found = (labels.iter().enumerate())
            .filter_map(|(index, label)| Some(Column { index, scale: self.scale(label)? }));
        let (name, advice) = (self.names[0], self.advice);
        let message = match (found.next(), found.next()) {
            (Some(column), None) => return Ok(column),
            (Some(first), Some(second)) => {
                let [first, second] = [first, second].map(|column| table.name(column.index));
                format!("{first} and {second} both give the {name}; keep one")
            }
            _ => match (mentioning(labels, &CURRENTS), mentioning(labels, self.hints)) {
                (Some(column), _) if name == "power" => format!(
                    "the column {} is a current; multiply milliamps by the supply's volts, and call it `milliwatts`",
                    table.name(column)
                ),
                (_, Some(column)) => format!(
                    "the name or unit of the column {} is not clear; call it {advice}",
                    table.name(column)
                ),
                _ => format!("no column gives the {name}; add {advice}"),
            },
        };
        Err(table.error(ErrorKind::Format, message))
    }
}

fn mentioning(labels: &[Label], words: &[&str]) -> Option<usize> {
    labels.iter().position(|label| words.iter().any(|word| label.mentions(word)))
}

/// A name without its unit counts, so that the error can be about the unit.
pub(super) fn is_known(name: &str) -> bool {
    let label = Label::new(name);
    [FREQUENCY, POWER].iter().any(|quantity| {
        quantity.hints.iter().any(|hint| label.is(hint)) || quantity.scale(&label).is_some()
    })
}

pub(super) struct Column {
    pub index: usize,
    pub scale: Scale,
}

pub(super) struct Columns {
    pub frequency: Column,
    pub power: Column,
    /// Those that say which processor a row is about.
    pub processors: Vec<usize>,
}

impl Columns {
    pub fn of(table: &Table<'_>) -> Result<Self, Error> {
        let labels: Vec<_> = table.names().map(Label::new).collect();
        let (frequency, power) = (FREQUENCY.column(table, &labels)?, POWER.column(table, &labels)?);
        if let Some(column) = labels.iter().position(is_idle_power) {
            let message = format!(
                "the column {} would be lost; remove it, and give the idle power as a row at 0 Hz",
                table.name(column)
            );
            return Err(table.error(ErrorKind::Format, message));
        }
        let is_total = labels[power.index].unit_after("total").is_some();
        let is_lost = |&index: &usize| {
            let label = &labels[index];
            index != power.index && looks_like_power(label) && !(is_total && is_part(label))
        };
        if let Some(column) = (0..labels.len()).find(is_lost) {
            let message = format!(
                "the column {} looks like power, and would be lost beside {}; \
                 keep one column, with all the power that the processor draws",
                table.name(column),
                table.name(power.index)
            );
            return Err(table.error(ErrorKind::Format, message));
        }
        let processors = (0..labels.len()).filter(|&i| names_processor(&labels[i])).collect();
        Ok(Self { frequency, power, processors })
    }
}

fn is_idle_power(label: &Label) -> bool {
    let is_power = |rest: &str| label.is("idle") || POWER.scale(&Label::new(rest)).is_some();
    label.unit_after("idle").is_some_and(is_power)
        || (label.has_word("idle") && POWER.hints.iter().any(|hint| label.has_word(hint)))
}

fn is_part(label: &Label) -> bool {
    PARTS.iter().any(|part| label.mentions(part) || label.unit_after(&format!("p{part}")).is_some())
}

/// Whatever else the name says, unless that makes it a ratio, a statistic or a setting.
fn looks_like_power(label: &Label) -> bool {
    let words = label.words();
    let is_watts = |word: &String| unit::power(word).is_some();
    let has_watts = words.iter().any(|word| word.len() > 1 && is_watts(word))
        || words.last().is_some_and(is_watts)
        || ["mW", "uW"].iter().any(|unit| label.ends_with(unit));
    let is_bare_part = |part: &&str| label.is(part) || label.is(&format!("p{part}"));
    let names_power = POWER_STEMS.iter().any(|stem| words.iter().any(|word| word.contains(stem)))
        || ["power", "baseline"].iter().any(|name| label.resembles(name))
        || PARTS.iter().any(is_bare_part);
    let is_setting = SETTINGS.iter().any(|word| label.has_word(word));
    let is_ratio = words.windows(2).any(|pair| {
        pair[0] == "per" && (is_watts(&pair[1]) || unit::frequency(&pair[1]).is_some())
    });
    let is_derived = is_ratio || STATISTICS.split(' ').any(|word| label.has_word(word));
    (has_watts || (names_power && !is_setting)) && (!is_derived || is_part(label))
}

fn names_processor(label: &Label) -> bool {
    let endings = ["", "id", "name", "type", "model"];
    PROCESSORS.iter().any(|noun| endings.iter().any(|ending| label.is(&[*noun, ending].concat())))
}
