//! A platform as processors and a network, for task graphs.

use std::path::Path;

use dvfs::{MAX_PROCESSORS, Node, Processor};

use super::network::{Host, Network};
use super::pairs::Pairs;
use super::{document, node_links};
use crate::error::{Error, ErrorKind, bad_option, too_large};
use crate::file;

/// The flops of a processor of speed 1. A task's cycles are then its operations.
const FLOPS_AT_SPEED_1: f64 = 1e9;

/// The most nodes that a `dvfs::Network` can have.
const MAX_NODES: usize = 2_000;

/// The hosts of a SimGrid platform as nodes, with a processor for each core.
///
/// A core of 1 Gflop/s has speed 1, so a recorded task takes its recorded seconds there. A processor's
/// kind is the name of its cluster or cabinet, or else of its host.
///
/// ```
/// let platform = loadplan_io::parse_platform(
///     r#"<platform version="4.1">
///         <cluster id="c" prefix="n" suffix="" radical="1-3" core="4" speed="2Gf" bw="125MBps" lat="50us"/>
///     </platform>"#,
/// )?;
/// assert_eq!(platform.processors().len(), 12);
/// assert_eq!(platform.network().bytes_per_second(0, 2), 125e6);
/// # Ok::<(), loadplan_io::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Platform {
    processors: Vec<Processor>,
    network: dvfs::Network,
}

/// Reads a platform in SimGrid's XML, for task graphs.
///
/// # Errors
/// As for [`Platform::read_part`].
pub fn read_platform(path: impl AsRef<Path>) -> Result<Platform, Error> {
    Platform::read_part(path, |_| true)
}

/// As [`read_platform`], from the text of the file.
///
/// # Errors
/// As for [`Platform::parse_part`].
pub fn parse_platform(text: &str) -> Result<Platform, Error> {
    Platform::parse_part(text, |_| true)
}

impl Platform {
    /// Reads only the hosts whose names `is_wanted` accepts. It is asked once for each, in the file's order.
    ///
    /// # Errors
    /// If the file cannot be read, is not text, or is too large; and as for [`parse_part`](Self::parse_part).
    pub fn read_part(
        path: impl AsRef<Path>,
        is_wanted: impl FnMut(&str) -> bool,
    ) -> Result<Self, Error> {
        file::read(path.as_ref(), |text| Self::parse_part(text, is_wanted))
    }

    /// As [`read_part`](Self::read_part), from the text of the file.
    ///
    /// # Errors
    /// If a tag or a number is invalid, no route joins two of the hosts, or there are no hosts, more
    /// than 2,000, or more than 10,000 cores.
    pub fn parse_part(text: &str, mut is_wanted: impl FnMut(&str) -> bool) -> Result<Self, Error> {
        document::read(text, |network| {
            let mut hosts = network.hosts.clone();
            hosts.retain(|host| is_wanted(&network.points[host.point].name));
            check_size(network, &hosts)?;
            let (mut processors, mut nodes) = (Vec::new(), Vec::new());
            for host in &hosts {
                let cores = processors.len()..processors.len() + host.cores;
                nodes.push(Node::of_processors(cores).with_name(&*network.points[host.point].name));
                processors.extend(cores_of(network, host)?);
            }
            let pairs = Pairs::new(network, &Vec::from_iter(hosts.iter().map(|host| host.point)))?;
            Ok(Self { processors, network: node_links::connect(nodes, &pairs, &network.links)? })
        })
    }

    /// The cores of all hosts, in the file's order.
    pub fn processors(&self) -> &[Processor] {
        &self.processors
    }

    /// The hosts and their links, for [`TaskGraph::with_network`](dvfs::TaskGraph::with_network).
    pub fn network(&self) -> &dvfs::Network {
        &self.network
    }
}

fn check_size(network: &Network<'_>, hosts: &[Host]) -> Result<(), Error> {
    if hosts.is_empty() {
        let first = &network.points[network.hosts[0].point].name;
        return Err(bad_option(format!(
            "no host was chosen; the platform's hosts have names such as {first:?}"
        )));
    }
    let cores = hosts.iter().fold(0, |sum, host| host.cores.saturating_add(sum));
    if hosts.len() > MAX_NODES || cores > MAX_PROCESSORS {
        return Err(too_large(format!(
            "the platform has {} hosts with {cores} cores, and the limits are {MAX_NODES} and {MAX_PROCESSORS}; \
             choose hosts with `Platform::read_part`",
            hosts.len()
        )));
    }
    Ok(())
}

fn cores_of(network: &Network<'_>, host: &Host) -> Result<Vec<Processor>, Error> {
    let point = &network.points[host.point];
    let core = Processor::of_speed(host.flops / host.cores as f64 / FLOPS_AT_SPEED_1)
        .map_err(|error| point.element.error(ErrorKind::Value, error))?
        .with_kind(point.element.optional("id").unwrap_or(&point.name));
    let name = |index| match host.cores {
        1 => point.name.to_string(),
        _ => format!("{} core {index}", point.name),
    };
    Ok((0..host.cores).map(|index| core.clone().with_name(name(index))).collect())
}
