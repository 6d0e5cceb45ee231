//! What the columns of a table of workers mean.

use crate::table::unit::{self, Scale};
use crate::table::{Label, Table};
use crate::{Error, ErrorKind};

pub(super) const REQUIRED: &str = "a column `compute_rate`, `throughput` or `flops`";

/// Of several such columns, the one earliest here names the worker.
const NAMES: [&str; 14] = [
    "name",
    "workername",
    "hostname",
    "nodename",
    "machinename",
    "worker",
    "host",
    "node",
    "machine",
    "server",
    "clustername",
    "cluster",
    "workerid",
    "id",
];
pub(super) const COUNTED: [&str; 6] = ["host", "worker", "node", "machine", "server", "instance"];
const LINK_SPEEDS: [&str; 7] =
    ["", "bandwidth", "linkbandwidth", "networkbandwidth", "linkspeed", "networkspeed", "bw"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Count,
    Startup,
    Latency,
    TransferRate,
    BytesPerSecond,
    ComputeRate,
    Throughput,
    Flops,
}

impl Field {
    /// The field that this one is another way to give.
    pub fn role(self) -> Self {
        match self {
            Self::BytesPerSecond => Self::TransferRate,
            Self::Throughput | Self::Flops => Self::ComputeRate,
            _ => self,
        }
    }

    fn of(label: &Label) -> Option<(Self, Scale)> {
        if count_names().any(|name| label.is(&name)) {
            return Some((Self::Count, Scale::ONE));
        }
        type Units = fn(&str) -> Option<Scale>;
        // The flag says whether the unit may be left out.
        let spellings: [(Self, &[&str], Units, bool); 7] = [
            (Self::Startup, &["startup", "startuptime", "startupcost"], unit::time, true),
            (Self::Latency, &["latency", "linklatency", "networklatency"], unit::time, true),
            (Self::TransferRate, &["transferrate"], unit::time_per_unit, true),
            (Self::BytesPerSecond, &LINK_SPEEDS, unit::data_speed, false),
            (Self::ComputeRate, &["computerate"], unit::time_per_unit, true),
            (Self::Throughput, &["throughput"], unit::data_speed, true),
            (Self::Flops, &["", "speed", "flops"], unit::flops, false),
        ];
        spellings.into_iter().find_map(|(field, names, units, is_optional)| {
            let mut written = names.iter().filter_map(|name| label.unit_after(name));
            written.find_map(|unit| match unit {
                "" if is_optional => Some((field, Scale::ONE)),
                _ => Some((field, units(unit)?)),
            })
        })
    }

    /// If `label`, which is not understood, may be meant as this field: how to write it.
    fn advice(self, label: &Label) -> Option<&'static str> {
        let (hints, advice): (&[&str], _) = match self {
            Self::Count => {
                let is_word = ["notes", "county"].iter().any(|word| label.is(word));
                let is_close = count_names().any(|name| label.resembles(&name));
                let has_unit = label.unit_after("count").is_some() && label.has_word("count");
                let has_plural = COUNTED.iter().any(|noun| label.has_word(&format!("{noun}s")));
                return ((is_close || has_unit || has_plural) && !is_word).then_some("`count`");
            }
            Self::Startup => {
                (&["startup", "setup", "overhead"], "`startup`, or with a unit as in `startup_ms`")
            }
            Self::Latency => (
                &["latency", "latencies", "lat", "delay", "rtt", "ping"],
                "`latency`, or with a unit as in `latency_ms`",
            ),
            Self::TransferRate => (
                &[
                    "transfer",
                    "transferrate",
                    "bandwidth",
                    "bw",
                    "bytespersecond",
                    "linkspeed",
                    "networkspeed",
                    "netspeed",
                    "linkrate",
                    "communication",
                    "comm",
                    "bps",
                    "kbps",
                    "mbps",
                    "gbps",
                    "mbit",
                    "gbit",
                    "mbpers",
                    "gbpers",
                ],
                "`transfer_rate` for a time per unit of load, or `bytes_per_second`, \
                 `bandwidth (MB/s)` or `bandwidth (Mbit/s)` for a speed",
            ),
            _ => (
                &["computerate", "throughput", "flops", "speed"],
                "`compute_rate` for a time per unit of load, `throughput` for load per unit of \
                 time, or `flops`",
            ),
        };
        hints.iter().any(|hint| label.mentions(hint)).then_some(advice)
    }
}

fn count_names() -> impl Iterator<Item = String> {
    let counted = COUNTED.iter().flat_map(|noun| {
        let plurals = ["", "n", "num", "of", "noof", "numberof"].map(|n| format!("{n}{noun}s"));
        plurals.into_iter().chain([format!("{noun}count")])
    });
    ["count", "quantity", "qty"].map(String::from).into_iter().chain(counted)
}

pub(super) fn is_known(name: &str) -> bool {
    let label = Label::new(name);
    NAMES.iter().any(|name| label.is(name)) || Field::of(&label).is_some()
}

pub(super) struct Column {
    pub index: usize,
    pub field: Field,
    pub scale: Scale,
}

#[cfg(feature = "fleet")]
impl Column {
    /// Whether its name makes the second the unit of time.
    pub fn has_unit(&self, table: &Table<'_>) -> bool {
        let label = Label::new(table.names().nth(self.index).unwrap_or_default());
        let bare = [
            "startup",
            "startuptime",
            "startupcost",
            "latency",
            "transferrate",
            "computerate",
            "throughput",
        ];
        self.field != Field::Count && !bare.iter().any(|name| label.is(name))
    }
}

pub(super) struct Columns {
    pub name: Option<usize>,
    pub numbers: Vec<Column>,
}

impl Columns {
    pub fn of(table: &Table<'_>, is_taken: impl Fn(&str) -> bool) -> Result<Self, Error> {
        let refuse = |message| Err(table.error(ErrorKind::Format, message));
        let labels: Vec<_> = table.names().map(Label::new).collect();
        let name = NAMES.iter().find_map(|name| labels.iter().position(|label| label.is(name)));
        let mut columns = Self { name, numbers: Vec::new() };
        let mut unknown = Vec::new();
        for (index, (label, written)) in labels.iter().zip(table.names()).enumerate() {
            if is_taken(written) {
                continue;
            }
            let Some((field, scale)) = Field::of(label) else {
                unknown.extend((!NAMES.iter().any(|name| label.is(name))).then_some(index));
                continue;
            };
            if let Some(earlier) = columns.giving(field.role()) {
                let [first, second] = [earlier.index, index].map(|column| table.name(column));
                return refuse(format!("{first} and {second} give the same thing; keep one"));
            }
            columns.numbers.push(Column { index, field, scale });
        }
        // A column that is passed over matters only if nothing else gives its value.
        use Field::{ComputeRate, Count, Latency, Startup, TransferRate};
        for role in [Count, Startup, Latency, TransferRate, ComputeRate] {
            let mut missed = unknown.iter().filter(|_| columns.giving(role).is_none());
            if let Some((name, advice)) = missed
                .find_map(|&index| role.advice(&labels[index]).map(|how| (table.name(index), how)))
            {
                return refuse(format!(
                    "the name or unit of the column {name} is not clear; call it {advice}, \
                     or remove it if it means something else"
                ));
            }
        }
        if columns.giving(ComputeRate).is_none() {
            return refuse(format!("nothing says how fast a worker computes; add {REQUIRED}"));
        }
        Ok(columns)
    }

    pub fn giving(&self, role: Field) -> Option<&Column> {
        self.numbers.iter().find(|column| column.field.role() == role)
    }
}
