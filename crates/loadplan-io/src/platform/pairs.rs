//! The paths between all pairs of some hosts.
//!
//! The hosts on one switch differ only in their private links. So a path is found once for each
//! pair of such groups, and each pair of hosts adds its own private links to that.

use std::collections::{HashMap, HashSet};

use itertools::iproduct;

use super::links::{LinkId, Path};
use super::network::{Network, PointId, Routing};
use super::routes::PathFinder;
use crate::error::{Error, ErrorKind};

pub(super) struct Pairs {
    members: Vec<Member>,
    groups: usize,
    /// By the sender's group and the receiver's: the path without the private links at its ends.
    middles: Vec<Path>,
}

#[derive(Clone, Copy)]
struct Member {
    group: usize,
    /// The private links up and down, which the middle of a path leaves out.
    port: Option<[LinkId; 2]>,
}

impl Pairs {
    /// Hosts are numbered by their position in `hosts`.
    pub fn new(network: &Network<'_>, hosts: &[PointId]) -> Result<Self, Error> {
        let (members, groups) = group(network, hosts);
        let mut finder = PathFinder::new(network);
        let mut middles = Vec::new();
        for (senders, receivers) in iproduct!(&groups, &groups) {
            let from = senders[0];
            let Some(&to) = receivers.iter().find(|&&to| to != from) else {
                middles.push(Path::default());
                continue;
            };
            let path = finder.find(hosts[from], hosts[to])?;
            let path = path.or_else(|| network.links.is_empty().then(Path::default));
            let mut path = path.ok_or_else(|| no_route(network, hosts[from], hosts[to]))?;
            for private in private_links(members[from], members[to]) {
                if let Some(position) = path.links.iter().position(|&link| link == private) {
                    path.links.swap_remove(position);
                }
            }
            path.links.shrink_to_fit();
            middles.push(path);
        }
        Ok(Self { members, groups: groups.len(), middles })
    }

    /// Writes the path between two different hosts over `path`, whose memory is used again.
    pub fn write_path(&self, from: usize, to: usize, path: &mut Path) {
        let (from, to) = (self.members[from], self.members[to]);
        let middle = &self.middles[from.group * self.groups + to.group];
        path.links.clone_from(&middle.links);
        path.links.extend(private_links(from, to));
        path.extra_latency = middle.extra_latency;
    }
}

/// Each host's group, and each group's hosts. A host that a route names is a group of its own.
fn group(network: &Network<'_>, hosts: &[PointId]) -> (Vec<Member>, Vec<Vec<usize>>) {
    let routes = network.routes.values().chain(network.bypasses.values());
    let gateways: HashSet<_> = routes.flat_map(|route| route.gateways).collect();
    let (mut numbers, mut groups) = (HashMap::new(), Vec::<Vec<usize>>::new());
    let member = |(position, &host): (usize, &PointId)| {
        let point = &network.points[host];
        let is_on_switch = matches!(network.zones[&point.zone].routing, Routing::Star);
        let port = point.port.filter(|_| is_on_switch && !gateways.contains(&host));
        let key = if port.is_some() { point.zone } else { host };
        let group = *numbers.entry(key).or_insert(groups.len());
        groups.resize_with(numbers.len(), Vec::new);
        groups[group].push(position);
        Member { group, port }
    };
    let members = hosts.iter().enumerate().map(member).collect();
    (members, groups)
}

fn private_links(from: Member, to: Member) -> impl Iterator<Item = LinkId> {
    from.port.map(|[up, _]| up).into_iter().chain(to.port.map(|[_, down]| down))
}

fn no_route(network: &Network<'_>, from: PointId, to: PointId) -> Error {
    let [from, to] = [from, to].map(|host| &network.points[host]);
    let message = format!(
        "no route leads from {:?} to {:?}; add one, or choose hosts with `Platform::read_part`",
        from.name, to.name
    );
    to.element.error(ErrorKind::Value, message)
}
