//! Sorts the links between hosts into the parts of a network for task graphs: a node's ways in and
//! out, a pair's own link, and the links that several pairs share.

use dvfs::{Network, Node, Route};
use itertools::iproduct;

use super::links::{LinkId, Links, Path};
use super::pairs::Pairs;
use crate::error::{Error, invalid};

/// A summary of the pairs of nodes whose routes cross one link.
#[derive(Clone, Copy, Default)]
struct Users {
    pairs: usize,
    last_pair: Option<(usize, usize)>,
    has_several_senders: bool,
    has_several_receivers: bool,
}

#[derive(Clone, Copy)]
enum Part {
    /// The link is a node's way in or out, and its speed is stored with the node.
    Way,
    /// The link is not shared, so it limits each pair separately.
    Own,
    /// An index into the network's shared links.
    Shared(usize),
}

pub(super) fn connect(
    nodes: Vec<Node>,
    pairs: &Pairs,
    links: &Links<'_>,
) -> Result<Network, Error> {
    let others = nodes.len() - 1;
    let mut ways_out = vec![f64::INFINITY; nodes.len()];
    let mut ways_in = ways_out.clone();
    let mut shared = Vec::new();
    let part_of = |(id, users): (LinkId, Users)| {
        let speed = links[id].bytes_per_second;
        let (from, to) = users.last_pair.unwrap_or_default();
        let way = match users {
            _ if !links[id].is_shared || users.pairs <= 1 => return Part::Own,
            Users { has_several_senders: false, pairs, .. } if pairs == others => {
                &mut ways_out[from]
            }
            Users { has_several_receivers: false, pairs, .. } if pairs == others => {
                &mut ways_in[to]
            }
            _ => {
                shared.push(speed);
                return Part::Shared(shared.len() - 1);
            }
        };
        *way = way.min(speed);
        Part::Way
    };
    let parts: Vec<Part> = (0..).zip(users(nodes.len(), pairs, links)).map(part_of).collect();

    let mut path = Path::default();
    let route = |from: usize, to: usize| {
        pairs.write_path(from, to, &mut path);
        let (mut own, mut crossed) = (f64::INFINITY, Vec::new());
        for &link in &path.links {
            match parts[link as usize] {
                Part::Own => own = own.min(links[link].bytes_per_second),
                Part::Shared(index) if !crossed.contains(&index) => crossed.push(index),
                Part::Shared(_) | Part::Way => {}
            }
        }
        Route::through(crossed)
            .with_bytes_per_second(own)
            .with_latency_seconds(links.latency(&path))
    };
    let with_ways = |(index, node): (usize, Node)| {
        node.with_bytes_per_second_out(ways_out[index]).with_bytes_per_second_in(ways_in[index])
    };
    Network::of_routes(nodes.into_iter().enumerate().map(with_ways), shared, route).map_err(invalid)
}

/// The users of each link, by the link's id.
fn users(nodes: usize, pairs: &Pairs, links: &Links<'_>) -> Vec<Users> {
    let (mut all, mut path) = (vec![Users::default(); links.len()], Path::default());
    for (from, to) in iproduct!(0..nodes, 0..nodes).filter(|(from, to)| from != to) {
        pairs.write_path(from, to, &mut path);
        for &link in &path.links {
            let users = &mut all[link as usize];
            let last = users.last_pair.replace((from, to));
            users.pairs += usize::from(last != Some((from, to)));
            users.has_several_senders |= last.is_some_and(|last| last.0 != from);
            users.has_several_receivers |= last.is_some_and(|last| last.1 != to);
        }
    }
    all
}
