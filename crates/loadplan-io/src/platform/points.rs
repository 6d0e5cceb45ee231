//! Reads the tags that make zones, hosts and routers.

use std::ops::RangeInclusive;

use super::element::Element;
use super::links::Link;
use super::network::{Host, Network, Point, PointId, Routing, Zone};
use super::quantity;
use super::topology::Topology;
use crate::error::{Error, ErrorKind, check_limit};

/// As many as a plan for one round can have.
const MAX_HOSTS: usize = 2_000_000;
/// A cluster copies its prefix into every name, so a name's length has to be bounded.
const MAX_NAME_BYTES: usize = 256;

impl<'a> Network<'a> {
    /// Adds the points that this one tag makes, if any.
    pub fn add_points(&mut self, element: Element<'a>) -> Result<(), Error> {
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
        check_limit("a name", name.len(), MAX_NAME_BYTES, "bytes")
            .map_err(|error| element.error(error.kind(), error))?;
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
        let (flops, cores) = (quantity::flops(element)?, quantity::cores(element)?);
        let port = private_links(element)?;
        for name in names {
            check_limit("the platform", self.hosts.len() + 1, MAX_HOSTS, "workers")
                .map_err(|error| element.error(error.kind(), error))?;
            let host = self.add_named(element, &name, zone)?;
            if let Some([up, down]) = port {
                // One link that is not duplex carries both directions.
                let is_duplex = up.is_duplex;
                let up = self.links.add(Link { is_duplex: false, ..up });
                let down =
                    if is_duplex { self.links.add(Link { is_duplex: false, ..down }) } else { up };
                self.plug_in(host, [up, down]);
            }
            self.hosts.push(Host { point: host, cores, flops });
        }
        Ok(())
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
        Ok(Link {
            bytes_per_second: link.bytes_per_second.min(limiter),
            latency,
            is_shared: link.is_shared || limiter.is_finite(),
            // Unlike other links, private ones are duplex by default.
            is_duplex: link.is_duplex || element.optional("sharing_policy").is_none(),
        })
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
