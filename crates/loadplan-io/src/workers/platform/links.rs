//! The links and backbones of a platform.

use std::collections::HashMap;

use roxmltree::NodeId;

use super::element::Element;
use super::quantity;
use crate::Error;

/// One link, or several in a row.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub bytes_per_second: f64,
    pub latency: f64,
}

impl Link {
    pub const FREE: Self = Self { bytes_per_second: f64::INFINITY, latency: 0.0 };

    pub fn read(element: Element<'_>, bandwidth: &str, latency: &str) -> Result<Self, Error> {
        Ok(Self {
            bytes_per_second: quantity::bytes_per_second(element, bandwidth)?,
            latency: quantity::seconds(element, latency)?,
        })
    }

    pub fn then(self, next: Self) -> Self {
        Self { latency: self.latency + next.latency, ..self.at_most(next.bytes_per_second) }
    }

    pub fn at_most(self, bytes_per_second: f64) -> Self {
        Self { bytes_per_second: self.bytes_per_second.min(bytes_per_second), ..self }
    }
}

#[derive(Default)]
pub(super) struct Links<'a> {
    by_id: HashMap<&'a str, Link>,
    /// By their cluster or zone.
    backbones: HashMap<NodeId, Link>,
}

impl<'a> Links<'a> {
    pub fn read(platform: Element<'a>) -> Result<Self, Error> {
        let mut links = Self::default();
        for element in platform.descendants() {
            match element.tag() {
                "link" | "backbone" => links.add(element)?,
                "cluster" if element.optional("bb_bw").is_some() => {
                    links.backbones.insert(element.key(), Link::read(element, "bb_bw", "bb_lat")?);
                }
                _ => {}
            }
        }
        Ok(links)
    }

    fn add(&mut self, element: Element<'a>) -> Result<(), Error> {
        let link = Link::read(element, "bandwidth", "latency")?;
        if element.tag() == "backbone" {
            self.backbones.insert(element.parent().key(), link);
        }
        match self.by_id.insert(element.required("id")?, link) {
            Some(_) => Err(element.refuse("id", "an earlier link is called so too; rename one")),
            None => Ok(()),
        }
    }

    /// Whether the platform has no `link` tag and no `backbone` tag.
    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    /// The link that an attribute names. SimGrid splits a duplex link into `_UP` and `_DOWN`.
    pub fn named_by(&self, element: Element<'_>, attribute: &str) -> Result<Link, Error> {
        let id = element.required(attribute)?;
        let duplex = || self.by_id.get(id.strip_suffix("_UP").or(id.strip_suffix("_DOWN"))?);
        let link = self.by_id.get(id).or_else(duplex).copied();
        link.ok_or_else(|| element.refuse(attribute, "give the `id` of a link"))
    }

    pub fn backbone(&self, switch: NodeId) -> Link {
        self.backbones.get(&switch).copied().unwrap_or(Link::FREE)
    }
}
