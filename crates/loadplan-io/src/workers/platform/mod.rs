//! Workers from a platform file of SimGrid.

mod element;
mod hosts;
mod links;
mod quantity;
mod routes;

use dlt_star::Worker;
use roxmltree::{Document, ParsingOptions};

use super::WorkerTable;
use crate::{Error, ErrorKind};
use element::Element;
use hosts::Hosts;
use links::{Link, Links};

/// The parsed tree takes up to 30 times its text.
const MAX_BYTES: usize = 64 << 20;

/// A Markdown table may start with markup too.
pub(super) fn is_xml(text: &str) -> bool {
    let start = without_padding(text);
    start.starts_with("<?xml") || (start.starts_with('<') && start.contains("<platform"))
}

pub(super) fn parse(text: &str, options: &WorkerTable) -> Result<Vec<Worker>, Error> {
    let xml = without_padding(text);
    let lines_above = text[..text.len() - xml.len()].matches('\n').count();
    let read = document(xml).and_then(|document| workers(Element::root(&document)?, options));
    read.map_err(|error| match error.line() {
        Some(line) => error.on_line(line + lines_above),
        None => error,
    })
}

fn without_padding(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim_start()
}

fn document(xml: &str) -> Result<Document<'_>, Error> {
    if xml.len() > MAX_BYTES {
        let message = format!("the platform is larger than the limit of {} MiB", MAX_BYTES >> 20);
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    // Entities can expand without bound.
    if xml.contains("<!ENTITY") {
        let message =
            "the platform declares entities; expand them with `xmllint --noent --dropdtd`";
        return Err(Error::new(ErrorKind::Format, message));
    }
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(xml, options).map_err(|error| match error {
        roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
            Error::new(ErrorKind::Format, "the file is cut short, or a tag does not close")
        }
        _ => {
            let cause = error.to_string();
            let message = format!("this is not XML: {}", &cause[..cause.floor_char_boundary(400)]);
            Error::new(ErrorKind::Format, message).on_line(error.pos().row as usize)
        }
    })
}

fn workers(platform: Element<'_>, options: &WorkerTable) -> Result<Vec<Worker>, Error> {
    let links = Links::read(platform)?;
    let hosts = Hosts::read(platform, &links)?;
    let Some(flop_per_byte) = options.flop_per_byte else {
        let message = "a platform gives flops, which need the job's operations per byte; \
                       call `WorkerTable::default().with_flop_per_byte(..).read(path)`";
        return Err(Error::new(ErrorKind::Options, message));
    };
    let paths = paths(platform, &hosts, &links, options.sender.as_deref())?;
    let worker = |(host, path): (&hosts::Host<'_>, Link)| {
        let mut builder = Worker::builder().name(&host.name).flops(host.flops);
        if path.bytes_per_second.is_finite() {
            builder = builder.bytes_per_second(path.bytes_per_second);
        }
        let builder = builder.startup(options.extra_startup).latency(path.latency);
        let built = builder.flop_per_byte(flop_per_byte).build();
        built.map_err(|error| host.element.error(ErrorKind::Value, error))
    };
    hosts.all.iter().zip(paths).map(worker).collect()
}

/// What a message crosses on its way to each host.
fn paths(
    platform: Element<'_>,
    hosts: &Hosts<'_>,
    links: &Links<'_>,
    sender: Option<&str>,
) -> Result<Vec<Link>, Error> {
    let private_link = |host: &hosts::Host<'_>| match &host.port {
        _ if sender.is_some() => None,
        Some(port) => Some(port.down.at_most(links.backbone(port.switch).bytes_per_second)),
        None => links.is_empty().then_some(Link::FREE),
    };
    if let Some(all) = hosts.all.iter().map(private_link).collect() {
        return Ok(all);
    }
    let sender = sender.unwrap_or(&hosts.all[0].name);
    let routed = routes::from(sender, platform, hosts, links)?;
    let path = |(host, route): (&hosts::Host<'_>, Option<Link>)| {
        private_link(host).or(route).ok_or_else(|| {
            let message = format!(
                "no route leads from {sender:?} to {:?}; add one, or name another sender",
                host.name
            );
            host.element.error(ErrorKind::Value, message)
        })
    };
    hosts.all.iter().zip(routed).map(path).collect()
}
