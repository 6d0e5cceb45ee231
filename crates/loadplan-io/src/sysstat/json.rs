//! The output of `sadf -j`.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::report::When;
use super::{SEVERAL_HOSTS, Sysstat, time_of_day};
use crate::error::excerpt;
use crate::{Error, ErrorKind};

#[derive(Deserialize)]
struct Document {
    sysstat: Hosts,
}

#[derive(Deserialize)]
struct Hosts {
    hosts: Vec<Host>,
}

#[derive(Deserialize)]
struct Host {
    statistics: Vec<Record>,
    #[serde(default)]
    restarts: Vec<IgnoredAny>,
}

/// A record at a restart can be empty.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Record {
    timestamp: Timestamp,
    #[serde(alias = "cpu-load-all")]
    cpu_load: Vec<Cpu>,
    network: Network,
}

#[derive(Default, Deserialize)]
struct Timestamp {
    time: String,
    interval: u32,
}

#[derive(Deserialize)]
struct Cpu {
    cpu: String,
    idle: f64,
    #[serde(default)]
    iowait: f64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Network {
    net_dev: Vec<Interface>,
}

#[derive(Deserialize)]
struct Interface {
    iface: String,
    #[serde(rename = "rxkB")]
    received: f64,
    #[serde(rename = "txkB")]
    sent: f64,
}

pub(super) fn parse(text: &str) -> Result<Sysstat, Error> {
    let hosts = crate::json::parse::<Document>(text, "the output of `sadf -j`")?.sysstat.hosts;
    if hosts.len() > 1 {
        return Err(Error::new(ErrorKind::Format, SEVERAL_HOSTS));
    }
    let mut report = Sysstat::default();
    for host in hosts {
        report.restarts = host.restarts.len();
        for (number, record) in (1..).zip(host.statistics) {
            add(&mut report, &record).map_err(|fault| {
                Error::new(ErrorKind::Value, fault).about(format!("record {number}"))
            })?;
        }
    }
    Ok(report)
}

fn add(
    report: &mut Sysstat,
    Record { timestamp, cpu_load, network }: &Record,
) -> Result<(), String> {
    let when = time_of_day(&timestamp.time)
        .map(|time_of_day| When { time_of_day, interval: timestamp.interval })
        .ok_or_else(|| {
            format!("`time` is {:?}; give one such as 13:20:19", excerpt(&timestamp.time))
        });
    cpu_load
        .iter()
        .try_for_each(|own| report.add_cpu(when.clone()?, &own.cpu, own.idle, own.iowait))?;
    let mut interfaces = network.net_dev.iter();
    interfaces.try_for_each(|own| {
        report.add_network(
            when.clone()?,
            &own.iface,
            [own.received, own.sent].map(|kb| 1024.0 * kb),
        )
    })
}
