//! Where a platform's load starts, and the path by which it comes to each host.

use super::links::Path;
use super::network::{Host, Network, Point, PointId, Routing};
use super::routes::PathFinder;
use crate::error::{Error, ErrorKind, bad_option, excerpt};

pub(super) struct Delivery {
    pub host: PointId,
    pub flops: f64,
    pub path: Path,
}

/// One for each host that takes part, in the file's order.
pub(super) fn deliveries(
    network: &Network<'_>,
    sender: Option<&str>,
) -> Result<Vec<Delivery>, Error> {
    let origin = sender.map_or(Ok(network.hosts[0].point), |name| named_sender(network, name))?;
    let is_lone =
        if sender.is_none() { lone_points(network) } else { vec![false; network.points.len()] };
    let from_router = |host: PointId| {
        let [_, down] = network.points[host].port.filter(|_| is_lone[host])?;
        let backbone = network.zones[&network.points[host].zone].backbone;
        Some(Path { links: backbone.into_iter().chain([down]).collect(), extra_latency: 0.0 })
    };
    // If the load enters only at lone clusters, no plan could use the plain hosts of other zones.
    let starts_at_routers = from_router(origin).is_some();
    let is_out_of_reach = |host: &Point<'_>| {
        starts_at_routers && host.port.is_none() && host.zone != network.points[origin].zone
    };

    let (mut finder, mut deliveries) = (PathFinder::new(network), Vec::new());
    for &Host { point: host, flops, .. } in &network.hosts {
        let point = &network.points[host];
        let path = match from_router(host) {
            Some(path) => path,
            None if is_lone[host] && network.links.is_empty() => Path::default(),
            None if is_out_of_reach(point) => continue,
            None => finder.find(origin, host)?.ok_or_else(|| {
                let message = format!(
                    "no route leads from {:?} to {:?}; add one, or name another sender",
                    network.points[origin].name, point.name
                );
                point.element.error(ErrorKind::Value, message)
            })?,
        };
        deliveries.push(Delivery { host, flops, path });
    }
    Ok(deliveries)
}

fn named_sender(network: &Network<'_>, name: &str) -> Result<PointId, Error> {
    network.host_or_router(name).ok_or_else(|| {
        let message = format!(
            "the sender is {:?}; name a host or a router of the platform, such as {:?}",
            excerpt(name),
            network.points[network.hosts[0].point].name
        );
        bad_option(message)
    })
}

/// For each point, whether the file says nothing about its way to the hosts of other zones: either
/// there are no such hosts, or no route ends at the point or at a zone around it. In a Vivaldi zone,
/// coordinates take the place of routes.
fn lone_points(network: &Network<'_>) -> Vec<bool> {
    let zone_of = |host: &Host| network.points[host.point].zone;
    let has_one_zone = network.hosts.iter().all(|host| zone_of(host) == zone_of(&network.hosts[0]));
    let mut is_lone = vec![true; network.points.len()];
    let ends = network.routes.keys().chain(network.bypasses.keys().map(|(_, ends)| ends));
    ends.flatten().filter(|_| !has_one_zone).for_each(|&end| is_lone[end] = false);
    for (id, point) in network.points.iter().enumerate() {
        let is_vivaldi = matches!(network.zones[&point.zone].routing, Routing::Vivaldi);
        is_lone[id] &= is_lone[point.zone] && !is_vivaldi;
    }
    is_lone
}
