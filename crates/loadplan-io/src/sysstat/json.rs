//! The output of `sadf -j`.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::clock::{Midnights, Stamp, timestamp};
use super::collector::{Collector, KILOBYTE, Shares};
use super::report::When;
use crate::date::Day;
use crate::error::{Error, malformed};
use crate::json::{Document, Name, Unparsed};

#[derive(Deserialize)]
#[serde(expecting = "an object with `sysstat`", bound = "'de: 'a")]
struct Output<'a> {
    sysstat: Hosts<'a>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `hosts`", bound = "'de: 'a")]
struct Hosts<'a> {
    hosts: Unparsed<'a>,
}

#[derive(Deserialize)]
#[serde(expecting = "a host", bound = "'de: 'a")]
struct Host<'a> {
    nodename: Option<Name<'a>>,
    statistics: Unparsed<'a>,
    restarts: Option<Unparsed<'a>>,
}

/// Every field is optional, since the record at a restart can be empty.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "a record", bound = "'de: 'a")]
struct Record<'a> {
    timestamp: Option<Timestamp<'a>>,
    #[serde(alias = "cpu-load-all")]
    cpu_load: Option<Unparsed<'a>>,
    network: Option<Network<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a timestamp with an `interval`, which mpstat lacks", bound = "'de: 'a")]
struct Timestamp<'a> {
    date: Option<Name<'a>>,
    time: Name<'a>,
    interval: u32,
}

#[derive(Deserialize)]
#[serde(expecting = "a CPU", bound = "'de: 'a")]
struct Cpu<'a> {
    cpu: Name<'a>,
    idle: f64,
    #[serde(default)]
    iowait: f64,
    #[serde(alias = "usr")]
    user: Option<f64>,
    nice: Option<f64>,
    #[serde(alias = "sys")]
    system: Option<f64>,
    steal: Option<f64>,
    irq: Option<f64>,
    soft: Option<f64>,
    guest: Option<f64>,
    gnice: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "an object of tables", bound = "'de: 'a")]
struct Network<'a> {
    net_dev: Option<Unparsed<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an interface", bound = "'de: 'a")]
struct Interface<'a> {
    iface: Name<'a>,
    #[serde(rename = "rxkB")]
    received: f64,
    #[serde(rename = "txkB")]
    sent: f64,
}

pub(super) fn read(text: &str, collector: &mut Collector) -> Result<(), Error> {
    let document = Document::new(text, "the output of `sadf -j`");
    document.parse_each().try_for_each(|output: Result<Output<'_>, _>| {
        document.for_each(Some(output?.sysstat.hosts), |host| read_host(document, host, collector))
    })
}

fn read_host<'a>(
    document: Document<'a>,
    host: Host<'a>,
    collector: &mut Collector,
) -> Result<(), Error> {
    host.nodename.map_or(Ok(()), |name| collector.set_host(&name.0))?;
    document.for_each(host.restarts, |IgnoredAny| {
        collector.add_restart();
        Ok(())
    })?;
    let (mut number, mut midnights) = (0, Midnights::default());
    document.for_each(Some(host.statistics), |record| {
        number += 1;
        read_record(document, record, &mut midnights, collector)
            .map_err(|error| error.about(format!("record {number}")))
    })
}

fn read_record<'a>(
    document: Document<'a>,
    record: Record<'a>,
    midnights: &mut Midnights,
    collector: &mut Collector,
) -> Result<(), Error> {
    let interfaces = record.network.and_then(|network| network.net_dev);
    if record.cpu_load.or(interfaces).is_none() {
        return Ok(());
    }
    let Some(Timestamp { date, time, interval }) = record.timestamp else {
        return Err(malformed("`timestamp` is missing; keep it with the figures"));
    };
    let (day, time_of_day) =
        timestamp("`time`", date.as_ref().map_or("", |date| &date.0), &time.0)?;
    let day = day.unwrap_or_else(|| Day::numbered(midnights.advance(time_of_day)));
    let stamp = Stamp { day, when: When { time_of_day, interval } };
    document.for_each(record.cpu_load, |row: Cpu<'a>| {
        let Cpu { cpu, idle, iowait, user, nice, system, steal, irq, soft, guest, gnice } = row;
        let others = [user, nice, system, steal, irq, soft, guest, gnice].into_iter().flatten();
        collector.add_cpu(stamp, &cpu.0, Shares { idle, iowait, others })
    })?;
    document.for_each(interfaces, |Interface { iface, received, sent }| {
        collector.add_network(stamp, &iface.0, [received, sent].map(|rate| KILOBYTE * rate))
    })
}
