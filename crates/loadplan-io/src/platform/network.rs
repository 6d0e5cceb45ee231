//! The zones, hosts and routers of a platform, and the routes that it declares between them.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use roxmltree::NodeId;

use super::element::Element;
use super::links::{LinkId, Links};
use super::topology::Topology;
use crate::error::{Error, ErrorKind};

/// An index into [`Network::points`].
pub(super) type PointId = usize;

/// A host, a router or a zone. The `platform` tag is the zone 0, which holds all others.
pub(super) struct Point<'a> {
    pub name: Rc<str>,
    pub element: Element<'a>,
    /// The zone that holds it.
    pub zone: PointId,
    /// The number of zones around it.
    pub depth: usize,
    /// Its private links to and from the switch of its zone.
    pub port: Option<[LinkId; 2]>,
}

pub(super) struct Zone {
    pub routing: Routing,
    pub backbone: Option<LinkId>,
}

/// How a zone finds the way between two of its members.
pub(super) enum Routing {
    /// By the route that is declared for that pair.
    Full,
    /// By the chain of declared routes with the fewest links. The two differ in how they break ties.
    Floyd,
    Dijkstra,
    /// Through one switch, over the members' private links and the backbone.
    Star,
    /// As a star, with a latency that grows with the distance between the members' coordinates.
    Vivaldi,
    /// As a star, with the latency of a private link for each hop.
    Wired(Topology),
}

impl Routing {
    pub fn takes_routes(&self) -> bool {
        matches!(self, Self::Full | Self::Floyd | Self::Dijkstra)
    }
}

/// A declared route, in one direction.
#[derive(Clone)]
pub(super) struct Route {
    /// The hosts or routers where it starts and ends.
    pub gateways: [PointId; 2],
    pub links: Rc<[LinkId]>,
    /// Whether the file gives only the way back, and calls that symmetrical.
    pub is_mirrored: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Host {
    pub point: PointId,
    pub cores: usize,
    /// Of all cores together.
    pub flops: f64,
}

pub(super) struct Network<'a> {
    pub links: Links<'a>,
    /// In the file's order, so a zone comes before its members.
    pub points: Vec<Point<'a>>,
    /// In the file's order.
    pub hosts: Vec<Host>,
    pub zones: HashMap<PointId, Zone>,
    /// By the two members of one zone that they join.
    pub routes: BTreeMap<[PointId; 2], Route>,
    /// By the zone that declares them, and their ends.
    pub bypasses: BTreeMap<(PointId, [PointId; 2]), Route>,
    /// The ends of routes, numbered in the order in which the routes first name them.
    pub mentions: HashMap<PointId, usize>,
    pub hosts_and_routers: HashMap<Rc<str>, PointId>,
    pub zones_by_name: HashMap<&'a str, PointId>,
    pub zones_by_tag: HashMap<NodeId, PointId>,
}

impl<'a> Network<'a> {
    /// A network that has only the links with tags of their own.
    pub fn new(platform: Element<'a>) -> Result<Self, Error> {
        let root = Point { name: "".into(), element: platform, zone: 0, depth: 0, port: None };
        Ok(Self {
            links: Links::read(platform)?,
            points: vec![root],
            hosts: Vec::new(),
            zones: HashMap::from([(0, Zone { routing: Routing::Full, backbone: None })]),
            routes: BTreeMap::new(),
            bypasses: BTreeMap::new(),
            mentions: HashMap::new(),
            hosts_and_routers: HashMap::new(),
            zones_by_name: HashMap::new(),
            zones_by_tag: HashMap::from([(platform.key(), 0)]),
        })
    }

    pub fn host_or_router(&self, name: &str) -> Option<PointId> {
        self.hosts_and_routers.get(name).copied()
    }

    pub fn zone_around(&self, element: Element<'_>) -> Result<PointId, Error> {
        let zone = self.zones_by_tag.get(&element.parent().key()).copied();
        zone.ok_or_else(|| element.error(ErrorKind::Format, "move it directly into a `zone`"))
    }

    /// Private links lead to a switch, so they make a star of the host's zone.
    pub fn plug_in(&mut self, host: PointId, port: [LinkId; 2]) {
        self.points[host].port = Some(port);
        let zone = self.zones.get_mut(&self.points[host].zone);
        if let Some(zone) = zone.filter(|zone| zone.routing.takes_routes()) {
            zone.routing = Routing::Star;
        }
    }
}
