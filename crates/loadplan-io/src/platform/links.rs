//! The links of a platform.

use std::collections::HashMap;
use std::ops::Index;

use super::element::Element;
use super::quantity;
use crate::error::Error;

/// An index into [`Links`]. Routes hold millions of them, so it is small.
pub(super) type LinkId = u32;

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub bytes_per_second: f64,
    pub latency: f64,
    /// Whether transfers divide the bandwidth among them. In a `FATPIPE`, each has all of it.
    pub is_shared: bool,
    /// Whether each direction has the whole bandwidth to itself.
    pub is_duplex: bool,
}

impl Link {
    /// The link that three attributes describe.
    pub fn read(
        element: Element<'_>,
        [bandwidth, latency, policy]: [&str; 3],
    ) -> Result<Self, Error> {
        let policy = element.one_of(policy, &["SHARED", "SPLITDUPLEX", "FULLDUPLEX", "FATPIPE"])?;
        Ok(Self {
            bytes_per_second: quantity::bytes_per_second(element, bandwidth)?,
            latency: quantity::seconds(element, latency)?,
            is_shared: policy != "FATPIPE",
            is_duplex: policy.ends_with("DUPLEX"),
        })
    }

    /// A link that takes time but limits no bandwidth.
    pub fn delay(latency: f64) -> Self {
        Self { bytes_per_second: f64::INFINITY, latency, is_shared: false, is_duplex: false }
    }
}

/// What a message crosses on its way to a host.
#[derive(Clone, Default)]
pub(super) struct Path {
    /// In no particular order.
    pub links: Vec<LinkId>,
    /// From the distance in a Vivaldi zone, or the hops in a torus and its like.
    pub extra_latency: f64,
}

pub(super) struct Links<'a> {
    all: Vec<Link>,
    /// For each link, the one that carries the other direction, which is itself unless it is duplex.
    opposites: Vec<LinkId>,
    by_name: HashMap<&'a str, LinkId>,
    bandwidth_factor: f64,
    latency_factor: f64,
}

impl<'a> Links<'a> {
    /// Those that have a tag of their own. Clusters add theirs later.
    pub fn read(platform: Element<'a>) -> Result<Self, Error> {
        let mut links = Self {
            all: Vec::new(),
            opposites: Vec::new(),
            by_name: HashMap::new(),
            bandwidth_factor: factor(platform, "network/bandwidth-factor")?,
            latency_factor: factor(platform, "network/latency-factor")?,
        };
        for element in platform.descendants().filter(|tag| matches!(tag.tag(), "link" | "backbone"))
        {
            let link = links.add(Link::read(element, ["bandwidth", "latency", "sharing_policy"])?);
            if links.by_name.insert(element.required("id")?, link).is_some() {
                return Err(element.refuse("id", "an earlier link is called so too; rename one"));
            }
        }
        Ok(links)
    }

    /// A duplex link becomes two. The one that is returned is the direction `UP`.
    pub fn add(&mut self, mut link: Link) -> LinkId {
        link.bytes_per_second *= self.bandwidth_factor;
        let up = self.all.len() as LinkId;
        if link.is_duplex {
            self.all.push(link);
            self.opposites.push(up + 1);
        }
        self.all.push(link);
        self.opposites.push(up);
        up
    }

    pub fn opposite(&self, link: LinkId) -> LinkId {
        self.opposites[link as usize]
    }

    #[cfg(feature = "dvfs")]
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The link that an attribute names. SimGrid splits a duplex link into `_UP` and `_DOWN`.
    pub fn named_by(&self, element: Element<'_>, attribute: &str) -> Result<LinkId, Error> {
        let name = element.required(attribute)?;
        let named = |name: &str| self.by_name.get(name).copied();
        let link = (named(name).or_else(|| named(name.strip_suffix("_UP")?)))
            .or_else(|| Some(self.opposite(named(name.strip_suffix("_DOWN")?)?)))
            .ok_or_else(|| element.refuse(attribute, "give the `id` of a link"))?;
        let direction = element.one_of("direction", &["NONE", "UP", "DOWN"])?;
        Ok(if direction == "DOWN" { self.opposite(link) } else { link })
    }

    /// The least bandwidth on a path, which is infinite if it has no links.
    pub fn bytes_per_second(&self, path: &Path) -> f64 {
        path.links.iter().map(|&link| self[link].bytes_per_second).fold(f64::INFINITY, f64::min)
    }

    pub fn latency(&self, path: &Path) -> f64 {
        let of_links: f64 = path.links.iter().map(|&link| self[link].latency).sum();
        (of_links + path.extra_latency) * self.latency_factor
    }
}

impl Index<LinkId> for Links<'_> {
    type Output = Link;

    fn index(&self, link: LinkId) -> &Link {
        &self.all[link as usize]
    }
}

/// The factor that the platform's `config` sets for every link, or 1.
fn factor(platform: Element<'_>, name: &str) -> Result<f64, Error> {
    let configs = platform.children().filter(|child| child.tag() == "config");
    let is_named =
        |prop: &Element<'_>| prop.optional("id").is_some_and(|id| id.replace('_', "-") == name);
    let prop = configs.flat_map(Element::children).filter(is_named).last();
    prop.map_or(Ok(1.0), |prop| quantity::factor(prop, "value"))
}
