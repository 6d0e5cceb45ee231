//! The zones, hosts and routers of a platform, and the routes that it declares between them.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::rc::Rc;

use dlt_star::MAX_WORKERS;
use roxmltree::NodeId;

use super::element::Element;
use super::links::{Link, LinkId, Links};
use super::quantity;
use super::topology::Topology;
use crate::error::{Error, ErrorKind};

/// A cluster copies its prefix into every name, so a name's length has to be bounded.
const MAX_NAME_BYTES: usize = 256;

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
    is_mirrored: bool,
}

pub(super) struct Network<'a> {
    pub links: Links<'a>,
    /// In the file's order.
    pub points: Vec<Point<'a>>,
    /// With their flops, in the file's order. There is at least one.
    pub hosts: Vec<(PointId, f64)>,
    pub zones: HashMap<PointId, Zone>,
    /// By the two members of one zone that they join.
    pub routes: BTreeMap<[PointId; 2], Route>,
    /// By the zone that declares them, and their ends.
    pub bypasses: BTreeMap<(PointId, [PointId; 2]), Route>,
    /// For each end of a route, how many others the routes name before it.
    pub mentions: HashMap<PointId, usize>,
    hosts_and_routers: HashMap<Rc<str>, PointId>,
    zones_by_name: HashMap<&'a str, PointId>,
    zones_by_tag: HashMap<NodeId, PointId>,
}

impl<'a> Network<'a> {
    pub fn read(platform: Element<'a>) -> Result<Self, Error> {
        let root = Point { name: "".into(), element: platform, zone: 0, depth: 0, port: None };
        let mut network = Self {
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
        };
        platform.descendants().try_for_each(|element| network.add_points(element))?;
        if network.hosts.is_empty() {
            let message = "it has no hosts; add a `host`, a `cluster` or a `cabinet`";
            return Err(platform.error(ErrorKind::Format, message));
        }
        platform.descendants().try_for_each(|element| network.add_connection(element))?;
        Ok(network)
    }

    pub fn host_or_router(&self, name: &str) -> Option<PointId> {
        self.hosts_and_routers.get(name).copied()
    }

    fn add_points(&mut self, element: Element<'a>) -> Result<(), Error> {
        match element.tag() {
            "zone" | "AS" => self.add_zone(element, routing(element)?).map(drop),
            "router" => self
                .add_named(element, element.required("id")?, self.zone_around(element)?)
                .map(drop),
            "host" | "peer" => {
                let name = element.required("id")?.to_owned();
                self.add_hosts(element, [name].into_iter(), self.zone_around(element)?)
            }
            "cabinet" => {
                self.add_hosts(element, numbered_names(element)?, self.zone_around(element)?)
            }
            "cluster" => self.add_cluster(element),
            _ => Ok(()),
        }
    }

    fn zone_around(&self, element: Element<'_>) -> Result<PointId, Error> {
        let zone = self.zones_by_tag.get(&element.parent().key()).copied();
        zone.ok_or_else(|| element.error(ErrorKind::Format, "move it directly into a `zone`"))
    }

    fn add_point(&mut self, element: Element<'a>, name: &str, zone: PointId) -> PointId {
        let depth = self.points[zone].depth + 1;
        self.points.push(Point { name: name.into(), element, zone, depth, port: None });
        self.points.len() - 1
    }

    fn add_zone(&mut self, element: Element<'a>, routing: Routing) -> Result<PointId, Error> {
        let name = element.optional("id").unwrap_or_default();
        let zone = self.add_point(element, name, self.zone_around(element)?);
        self.zones_by_name.insert(name, zone);
        self.zones_by_tag.insert(element.key(), zone);
        self.zones.insert(zone, Zone { routing, backbone: None });
        Ok(zone)
    }

    fn add_named(
        &mut self,
        element: Element<'a>,
        name: &str,
        zone: PointId,
    ) -> Result<PointId, Error> {
        if name.len() > MAX_NAME_BYTES {
            let message = format!("a name is past the limit of {MAX_NAME_BYTES} bytes");
            return Err(element.error(ErrorKind::TooLarge, message));
        }
        let point = self.add_point(element, name, zone);
        if self.hosts_and_routers.insert(self.points[point].name.clone(), point).is_some() {
            let message = format!("two hosts or routers are called {name:?}; rename one");
            return Err(element.error(ErrorKind::Value, message));
        }
        Ok(point)
    }

    fn add_hosts(
        &mut self,
        element: Element<'a>,
        names: impl Iterator<Item = String>,
        zone: PointId,
    ) -> Result<(), Error> {
        let (flops, port) = (quantity::flops(element)?, private_links(element)?);
        for name in names {
            if self.hosts.len() == MAX_WORKERS {
                let message =
                    format!("it takes the platform past the limit of {MAX_WORKERS} workers");
                return Err(element.error(ErrorKind::TooLarge, message));
            }
            let host = self.add_named(element, &name, zone)?;
            if let Some(port) = port {
                let port = port.map(|link| self.links.add(link));
                self.plug_in(host, port);
            }
            self.hosts.push((host, flops));
        }
        Ok(())
    }

    /// Private links lead to a switch, so they make a star of the host's zone.
    fn plug_in(&mut self, host: PointId, port: [LinkId; 2]) {
        self.points[host].port = Some(port);
        let zone = self.zones.get_mut(&self.points[host].zone);
        if let Some(zone) = zone.filter(|zone| zone.routing.takes_routes()) {
            zone.routing = Routing::Star;
        }
    }

    /// A cluster is a zone of its own, whose hosts follow it in [`Self::points`].
    fn add_cluster(&mut self, cluster: Element<'a>) -> Result<(), Error> {
        let id = self.add_zone(cluster, Routing::Star)?;
        self.add_hosts(cluster, numbered_names(cluster)?, id)?;
        let topology = Topology::read(cluster, self.points.len() - id - 1)?;
        let [prefix, name, suffix] =
            ["prefix", "id", "suffix"].map(|name| cluster.optional(name).unwrap_or(""));
        let default_router = format!("{prefix}{name}_router{suffix}");
        self.add_named(cluster, cluster.optional("router_id").unwrap_or(&default_router), id)?;
        let backbone = match cluster.optional("bb_bw") {
            Some(_) => Link::read(cluster, ["bb_bw", "bb_lat", "bb_sharing_policy"])?,
            None => Link::delay(quantity::seconds(cluster, "bb_lat")?),
        };
        let zone = match topology {
            Some(topology) => Zone { routing: Routing::Wired(topology), backbone: None },
            None => Zone { routing: Routing::Star, backbone: Some(self.links.add(backbone)) },
        };
        self.zones.insert(id, zone);
        Ok(())
    }

    fn add_connection(&mut self, element: Element<'a>) -> Result<(), Error> {
        match element.tag() {
            "host_link" => {
                let [up, down] = ["up", "down"].map(|end| self.links.named_by(element, end));
                self.plug_in(self.named_by(element, "id")?, [up?, down?]);
            }
            "backbone" => {
                let (zone, link) =
                    (self.zone_around(element)?, self.links.named_by(element, "id")?);
                self.zones.entry(zone).and_modify(|zone| zone.backbone = Some(link));
            }
            "route" | "zoneRoute" | "ASroute" => self.add_route(element)?,
            "bypassRoute" | "bypassZoneRoute" | "bypassASroute" => {
                let (ends, route) = self.read_route(element)?;
                self.bypasses.insert((self.zone_around(element)?, ends), route);
            }
            _ => {}
        }
        Ok(())
    }

    fn add_route(&mut self, element: Element<'_>) -> Result<(), Error> {
        let ([from, to], route) = self.read_route(element)?;
        let zone = self.zone_around(element)?;
        if !self.zones[&zone].routing.takes_routes() {
            let message = "its zone's members are joined by private links, so it takes no routes";
            return Err(element.error(ErrorKind::Format, message));
        }
        for (end, attribute) in [(from, "src"), (to, "dst")] {
            if self.points[end].zone != zone {
                let remedy = "a route joins members of its own zone; join zones with a `zoneRoute`";
                return Err(element.refuse(attribute, remedy));
            }
            let next = self.mentions.len();
            self.mentions.entry(end).or_insert(next);
        }
        if self.routes.insert([from, to], route.clone()).is_some_and(|earlier| !earlier.is_mirrored)
        {
            return Err(element.refuse("dst", "an earlier route has the same ends; keep one"));
        }
        if element.one_of("symmetrical", &["YES", "NO"])? == "YES" {
            let gateways = [route.gateways[1], route.gateways[0]];
            self.routes.entry([to, from]).or_insert(Route { gateways, is_mirrored: true, ..route });
        }
        Ok(())
    }

    /// A route or a bypass, with the hosts, routers or zones that it joins.
    fn read_route(&self, element: Element<'_>) -> Result<([PointId; 2], Route), Error> {
        let (from, first_gateway) = self.read_end(element, "src", "gw_src")?;
        let (to, last_gateway) = self.read_end(element, "dst", "gw_dst")?;
        let links = element.children().map(|step| self.links.named_by(step, "id"));
        let links = links.collect::<Result<_, _>>()?;
        Ok((
            [from, to],
            Route { gateways: [first_gateway, last_gateway], links, is_mirrored: false },
        ))
    }

    /// One end of a route, and its gateway. A host or a router is its own gateway.
    fn read_end(
        &self,
        route: Element<'_>,
        end: &str,
        gateway: &str,
    ) -> Result<(PointId, PointId), Error> {
        if route.optional(gateway).is_none() && matches!(route.tag(), "route" | "bypassRoute") {
            return self.named_by(route, end).map(|point| (point, point));
        }
        let (name, point) = (route.required(end)?, self.named_by(route, gateway)?);
        // A host or a router may stand beside zones, and be joined to them.
        let zone = self.zones_by_name.get(name).copied();
        let zone = zone.or(self.host_or_router(name).filter(|&named| named == point));
        let zone = zone.ok_or_else(|| route.refuse(end, "give the `id` of a zone or a cluster"))?;
        if !self.points[zone].element.contains(self.points[point].element) {
            return Err(route.refuse(gateway, format!("give a host or a router within `{end}`")));
        }
        Ok((zone, point))
    }

    fn named_by(&self, element: Element<'_>, attribute: &str) -> Result<PointId, Error> {
        let point = self.host_or_router(element.required(attribute)?);
        point.ok_or_else(|| element.refuse(attribute, "give the name of a host or a router"))
    }
}

fn routing(zone: Element<'_>) -> Result<Routing, Error> {
    let known = ["Full", "Floyd", "Dijkstra", "DijkstraCache", "Cluster", "Vivaldi", "None"];
    Ok(match zone.one_of("routing", &known)? {
        "Floyd" => Routing::Floyd,
        "Dijkstra" | "DijkstraCache" => Routing::Dijkstra,
        "Cluster" => Routing::Star,
        "Vivaldi" => Routing::Vivaldi,
        _ => Routing::Full,
    })
}

/// The links up and down that each host of a cluster, a cabinet or a peer comes with.
fn private_links(element: Element<'_>) -> Result<Option<[Link; 2]>, Error> {
    let bandwidths = match element.tag() {
        "cluster" | "cabinet" => ["bw", "bw"],
        "peer" => ["bw_out", "bw_in"],
        _ => return Ok(None),
    };
    let limiter = element
        .optional("limiter_link")
        .map(|_| quantity::bytes_per_second(element, "limiter_link"));
    let limiter = limiter.transpose()?.unwrap_or(f64::INFINITY);
    let [up, down] = bandwidths.map(|bandwidth| {
        let link = Link::read(element, [bandwidth, "lat", "sharing_policy"])?;
        // SimGrid takes a peer's latency from its coordinates alone.
        let latency = if element.optional("coordinates").is_some() { 0.0 } else { link.latency };
        Ok(Link { bytes_per_second: link.bytes_per_second.min(limiter), latency, is_shared: true })
    });
    Ok(Some([up?, down?]))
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
