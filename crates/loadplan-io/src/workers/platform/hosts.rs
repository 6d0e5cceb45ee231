//! The hosts of a platform, one by one or in clusters and cabinets.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use dlt_star::MAX_WORKERS;
use roxmltree::NodeId;

use super::element::Element;
use super::links::{Link, Links};
use super::quantity;
use crate::workers::MAX_NAME_BYTES;
use crate::{Error, ErrorKind};

pub(super) struct Host<'a> {
    pub name: Rc<str>,
    /// Of all its cores together.
    pub flops: f64,
    pub port: Option<Port>,
    pub element: Element<'a>,
}

/// The private links between a host and the switch of its cluster or zone.
#[derive(Clone, Copy)]
pub(super) struct Port {
    pub up: Link,
    pub down: Link,
    pub switch: NodeId,
}

#[derive(Default)]
pub(super) struct Hosts<'a> {
    /// In the file's order, and not empty.
    pub all: Vec<Host<'a>>,
    pub places: HashMap<Rc<str>, usize>,
}

impl<'a> Hosts<'a> {
    pub fn read(platform: Element<'a>, links: &Links<'_>) -> Result<Self, Error> {
        let mut hosts = Self::default();
        for element in platform.descendants() {
            match element.tag() {
                "host" | "peer" => {
                    hosts.add(element, [element.required("id")?.to_owned()].into_iter())?;
                }
                "cluster" | "cabinet" => hosts.add(element, numbered_names(element)?)?,
                _ => {}
            }
        }
        for element in platform.descendants().filter(|element| element.tag() == "host_link") {
            let place = hosts.places.get(element.required("id")?);
            let place = *place.ok_or_else(|| element.refuse("id", "give the `id` of a host"))?;
            let (up, down) = (links.named_by(element, "up")?, links.named_by(element, "down")?);
            hosts.all[place].port = Some(Port { up, down, switch: element.parent().key() });
        }
        if hosts.all.is_empty() {
            let message = "it has no hosts; add a `host`, a `cluster` or a `cabinet`";
            return Err(platform.error(ErrorKind::Format, message));
        }
        Ok(hosts)
    }

    fn add(
        &mut self,
        element: Element<'a>,
        names: impl Iterator<Item = String>,
    ) -> Result<(), Error> {
        let flops = quantity::flops(element)? * quantity::whole(element, "core", 1)? as f64;
        let port = port(element)?;
        for name in names.map(Rc::<str>::from) {
            if self.all.len() == MAX_WORKERS {
                let message =
                    format!("it takes the platform past the limit of {MAX_WORKERS} workers");
                return Err(element.error(ErrorKind::TooLarge, message));
            }
            if name.len() > MAX_NAME_BYTES {
                let message = format!("a host's name is past the limit of {MAX_NAME_BYTES} bytes");
                return Err(element.error(ErrorKind::TooLarge, message));
            }
            if self.places.insert(name.clone(), self.all.len()).is_some() {
                let message = format!("two hosts are called {name:?}; rename one");
                return Err(element.error(ErrorKind::Value, message));
            }
            self.all.push(Host { name, flops, port, element });
        }
        Ok(())
    }
}

fn port(element: Element<'_>) -> Result<Option<Port>, Error> {
    let (up, down, switch) = match element.tag() {
        "cluster" => ("bw", "bw", element),
        "cabinet" => ("bw", "bw", element.parent()),
        "peer" => ("bw_out", "bw_in", element.parent()),
        _ => return Ok(None),
    };
    let limit = match element.optional("limiter_link") {
        Some(_) => quantity::bytes_per_second(element, "limiter_link")?,
        None => f64::INFINITY,
    };
    let link = |bandwidth| Link::read(element, bandwidth, "lat").map(|link| link.at_most(limit));
    Ok(Some(Port { up: link(up)?, down: link(down)?, switch: switch.key() }))
}

/// `radical` lists numbers and inclusive ranges, as in `1-29,58`.
fn numbered_names(element: Element<'_>) -> Result<impl Iterator<Item = String>, Error> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let range: RangeInclusive<u32> = first.trim().parse().ok()?..=last.trim().parse().ok()?;
        (!range.is_empty()).then_some(range)
    };
    let ranges = element.required("radical")?.split([',', ';']).map(range);
    if ranges.clone().any(|range| range.is_none()) {
        return Err(element.refuse("radical", "give numbers and rising ranges, as in 1-29,58"));
    }
    let [prefix, suffix] = ["prefix", "suffix"].map(|name| element.optional(name).unwrap_or(""));
    Ok(ranges.flatten().flatten().map(move |number| format!("{prefix}{number}{suffix}")))
}
