//! The path from a sender to every host, over the routes that a platform declares.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use roxmltree::NodeId;

use super::element::Element;
use super::hosts::Hosts;
use super::links::{Link, Links};
use crate::error::excerpt;
use crate::{Error, ErrorKind};

/// Kinds of zone whose paths follow from their routes and ports alone.
const ROUTINGS: [&str; 6] = ["Full", "Floyd", "Dijkstra", "DijkstraCache", "Cluster", "None"];

/// For each host, the links from `sender` to it, if any lead there.
pub(super) fn from(
    sender: &str,
    platform: Element<'_>,
    hosts: &Hosts<'_>,
    links: &Links<'_>,
) -> Result<Vec<Option<Link>>, Error> {
    platform.descendants().try_for_each(check_routable)?;
    let network = Network::read(platform, hosts, links)?;
    let start = network.point(sender).ok_or_else(|| {
        let message = format!(
            "the sender is {:?}; name a host or a router of the platform, such as {:?}",
            excerpt(sender),
            hosts.all[0].name
        );
        Error::new(ErrorKind::Options, message)
    })?;
    let mut paths = network.shortest_paths(start);
    paths.truncate(hosts.all.len());
    Ok(paths)
}

fn check_routable(element: Element<'_>) -> Result<(), Error> {
    const REMEDY: &str = "such paths are not worked out, so name no sender and give every host a \
                          private link, or list the workers in a table";
    let is_outside = |attribute, known: &[&str]| {
        let value = element.optional(attribute);
        value.is_some_and(|value| !known.iter().any(|name| name.eq_ignore_ascii_case(value)))
    };
    match element.tag() {
        "cluster" if is_outside("topology", &["FLAT"]) => Err(element.refuse("topology", REMEDY)),
        "zone" | "AS" if is_outside("routing", &ROUTINGS) => Err(element.refuse("routing", REMEDY)),
        tag if tag.starts_with("bypass") => Err(element.error(ErrorKind::Format, REMEDY)),
        _ => Ok(()),
    }
}

/// Its points are the hosts, in their order, and then the routers and switches.
struct Network<'a> {
    hosts: &'a Hosts<'a>,
    routers: HashMap<String, usize>,
    switches: HashMap<NodeId, usize>,
    /// By the point that they leave.
    hops: Vec<Vec<Hop>>,
}

struct Hop {
    to: usize,
    link: Link,
    length: usize,
}

impl<'a> Network<'a> {
    fn read(platform: Element<'_>, hosts: &'a Hosts<'a>, links: &Links<'_>) -> Result<Self, Error> {
        let hops = hosts.all.iter().map(|_| Vec::new()).collect();
        let mut network = Self { hosts, routers: HashMap::new(), switches: HashMap::new(), hops };
        for (place, host) in hosts.all.iter().enumerate() {
            if let Some(port) = host.port {
                network.plug(place, port.switch, [port.up, port.down], links);
            }
        }
        for element in platform.descendants() {
            let (name, switch) = match element.tag() {
                "router" => (element.required("id")?.into(), element.parent().key()),
                "cluster" => (cluster_router(element), element.key()),
                _ => continue,
            };
            let router = network.add_point();
            network.routers.insert(name, router);
            if network.switches.contains_key(&switch) {
                network.plug(router, switch, [Link::FREE; 2], links);
            }
        }
        for element in platform.descendants() {
            match element.tag() {
                "route" => network.add_route(element, ["src", "dst"], links)?,
                "zoneRoute" | "ASroute" => {
                    network.add_route(element, ["gw_src", "gw_dst"], links)?;
                }
                _ => {}
            }
        }
        Ok(network)
    }

    fn point(&self, name: &str) -> Option<usize> {
        self.hosts.places.get(name).or_else(|| self.routers.get(name)).copied()
    }

    fn add_point(&mut self) -> usize {
        self.hops.push(Vec::new());
        self.hops.len() - 1
    }

    /// The backbone counts on the way out of a switch, and so once on every path through it.
    fn plug(&mut self, point: usize, switch: NodeId, [up, down]: [Link; 2], links: &Links<'_>) {
        let centre = self.switches.get(&switch).copied().unwrap_or_else(|| self.add_point());
        self.switches.insert(switch, centre);
        self.hops[point].push(Hop { to: centre, link: up, length: 1 });
        self.hops[centre].push(Hop {
            to: point,
            link: links.backbone(switch).then(down),
            length: 1,
        });
    }

    fn add_route(
        &mut self,
        route: Element<'_>,
        ends: [&str; 2],
        links: &Links<'_>,
    ) -> Result<(), Error> {
        let [from, to] = ends.map(|end| {
            let point = self.point(route.required(end)?);
            point.ok_or_else(|| route.refuse(end, "give the name of a host or a router"))
        });
        let (from, to, mut link, mut count) = (from?, to?, Link::FREE, 0);
        for step in route.children().filter(|child| child.tag() == "link_ctn") {
            (link, count) = (link.then(links.named_by(step, "id")?), count + 1);
        }
        // A `Full` zone lists the route for each pair. The others take the fewest links.
        let routing = route.parent().optional("routing").unwrap_or_default();
        let length = if routing.eq_ignore_ascii_case("Full") { 1 } else { count };
        self.hops[from].push(Hop { to, link, length });
        match route.optional("symmetrical").unwrap_or("yes") {
            "yes" | "YES" => self.hops[to].push(Hop { to: from, link, length }),
            "no" | "NO" => {}
            _ => return Err(route.refuse("symmetrical", "give YES or NO")),
        }
        Ok(())
    }

    /// Dijkstra's algorithm.
    fn shortest_paths(&self, start: usize) -> Vec<Option<Link>> {
        let mut best = vec![None; self.hops.len()];
        best[start] = Some((0, Link::FREE));
        let mut queue = BinaryHeap::from([Reverse((0, start))]);
        while let Some(Reverse((length, point))) = queue.pop() {
            let Some((_, path)) = best[point].filter(|&(least, _)| least == length) else {
                continue;
            };
            for hop in &self.hops[point] {
                let further = length + hop.length;
                if best[hop.to].is_none_or(|(least, _)| further < least) {
                    best[hop.to] = Some((further, path.then(hop.link)));
                    queue.push(Reverse((further, hop.to)));
                }
            }
        }
        best.into_iter().map(|found| found.map(|(_, path)| path)).collect()
    }
}

fn cluster_router(cluster: Element<'_>) -> String {
    let [prefix, id, suffix] =
        ["prefix", "id", "suffix"].map(|name| cluster.optional(name).unwrap_or(""));
    cluster.optional("router_id").map_or_else(|| format!("{prefix}{id}_router{suffix}"), Into::into)
}
