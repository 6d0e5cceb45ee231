//! Workers and fleets from a platform file of SimGrid.

mod connections;
mod delivery;
mod element;
mod links;
mod network;
mod points;
mod quantity;
mod routes;
#[cfg(feature = "fleet")]
mod sharing;
mod topology;

#[cfg(feature = "fleet")]
use dlt_fleet::{Fleet, Source};
use dlt_star::Worker;
use roxmltree::{Document, ParsingOptions};

use crate::error::{Error, ErrorKind, bad_option, invalid, malformed, too_large};
use delivery::{Delivery, deliveries};
use element::Element;
use network::Network;

/// The parsed tree takes up to 30 times its text.
const MAX_BYTES: usize = 64 << 20;

/// Looks beyond the first `<`, since a Markdown table may start with markup too.
pub(super) fn is_xml(text: &str) -> bool {
    let start = without_padding(text);
    start.starts_with("<?xml") || (start.starts_with('<') && start.contains("<platform"))
}

/// The options of `WorkerTable` that apply to a platform.
pub(super) struct Reader<'a> {
    pub flop_per_byte: Option<f64>,
    pub extra_startup: f64,
    pub sender: Option<&'a str>,
}

impl Reader<'_> {
    /// Workers that are served one at a time, so that each has the whole bandwidth of its path.
    pub fn workers(&self, text: &str) -> Result<Vec<Worker>, Error> {
        self.read(text, |network, deliveries| {
            let worker =
                |to: &Delivery| self.worker(network, to, network.links.bytes_per_second(&to.path));
            deliveries.iter().map(worker).collect()
        })
    }

    #[cfg(feature = "fleet")]
    pub fn fleet(&self, text: &str) -> Result<Fleet, Error> {
        self.read(text, |network, deliveries| {
            let sharing = sharing::Sharing::of(deliveries, &network.links, self.flop_per_byte()?);
            let rates = deliveries.iter().zip(sharing.bytes_per_second);
            let workers: Result<Vec<_>, _> =
                rates.map(|(to, rate)| self.worker(network, to, rate)).collect();
            let fleet = Fleet::new(workers?).map_err(too_large)?;
            let source = sharing.source.map_or(Source::Unlimited, Source::shared_bytes_per_second);
            fleet.with_source(source).map_err(invalid)
        })
    }

    #[cfg(feature = "fleet")]
    pub fn fleet_workers(&self, text: &str) -> Result<Vec<dlt_fleet::Worker>, Error> {
        let fleet = self.fleet(text)?;
        if fleet.source() != Source::Unlimited {
            let message = "all hosts of this platform share a link, which a list of workers would \
                           lose; call `read_fleet`, which makes that link the fleet's source";
            return Err(bad_option(message));
        }
        Ok(fleet.workers().to_vec())
    }

    fn read<T>(
        &self,
        text: &str,
        finish: impl FnOnce(&Network<'_>, &[Delivery]) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let xml = without_padding(text);
        let lines_above = text[..text.len() - xml.len()].matches('\n').count();
        let outcome = document(xml).and_then(|document| {
            let network = network(Element::root(&document)?)?;
            finish(&network, &deliveries(&network, self.sender)?)
        });
        outcome.map_err(|error| match error.line() {
            Some(line) => error.on_line(line + lines_above),
            None => error,
        })
    }

    fn flop_per_byte(&self) -> Result<f64, Error> {
        let message = "a platform gives flops, which need the job's operations per byte; \
                       call `WorkerTable::default().with_flop_per_byte(..).read(path)`";
        self.flop_per_byte.ok_or_else(|| bad_option(message))
    }

    fn worker(
        &self,
        network: &Network<'_>,
        to: &Delivery,
        bytes_per_second: f64,
    ) -> Result<Worker, Error> {
        let host = &network.points[to.host];
        let mut builder =
            Worker::builder().name(&host.name).flops(to.flops).flop_per_byte(self.flop_per_byte()?);
        if bytes_per_second.is_finite() {
            builder = builder.bytes_per_second(bytes_per_second);
        }
        let builder = builder.startup(self.extra_startup).latency(network.links.latency(&to.path));
        builder.build().map_err(|error| host.element.error(ErrorKind::Value, error))
    }
}

fn without_padding(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim_start()
}

fn document(xml: &str) -> Result<Document<'_>, Error> {
    if xml.len() > MAX_BYTES {
        let message = format!("the platform is larger than the limit of {} MiB", MAX_BYTES >> 20);
        return Err(too_large(message));
    }
    // Entities can expand without bound.
    if xml.contains("<!ENTITY") {
        let message =
            "the platform declares entities; expand them with `xmllint --noent --dropdtd`";
        return Err(malformed(message));
    }
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(xml, options).map_err(|error| match error {
        roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
            malformed("the file is cut short, or a tag does not close")
        }
        _ => {
            let cause = error.to_string();
            let message = format!("this is not XML: {}", &cause[..cause.floor_char_boundary(400)]);
            malformed(message).on_line(error.pos().row as usize)
        }
    })
}

fn network(platform: Element<'_>) -> Result<Network<'_>, Error> {
    let mut network = Network::new(platform)?;
    platform.descendants().try_for_each(|element| network.add_points(element))?;
    if network.hosts.is_empty() {
        let message = "it has no hosts; add a `host`, a `cluster` or a `cabinet`";
        return Err(platform.error(ErrorKind::Format, message));
    }
    platform.descendants().try_for_each(|element| network.add_connection(element))?;
    Ok(network)
}
