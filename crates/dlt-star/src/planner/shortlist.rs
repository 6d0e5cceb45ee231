//! Of a great many workers, those that a better sequence is likely to use.

use super::ordering::membership;
use super::search::Search;
use crate::sequence::{Node, Profile};

/// About the places of the best sequence at which a worker is tried.
const PLACES: usize = 24;

const FEWEST_NEW: usize = 500;

/// The workers in use, and as many more: those that somewhere pay the least for each unit of load, at the
/// best sequence's prices. `None` if the meter stops.
pub(super) fn of(search: &mut Search, nodes: &[Node]) -> Option<Vec<Node>> {
    search.meter.afford(PLACES * nodes.len()).then_some(())?;
    let profile = Profile::of(search.best(), search.time());
    let used = search.best().len();
    let places = (0..used).step_by(used.div_ceil(PLACES).max(1));
    let conditions =
        Vec::from_iter(places.map(|place| (profile.left[place], profile.slope[place])));
    let cost = |node: &Node| {
        let at = |&(left, price): &(f64, f64)| {
            price * (node.transfer + node.startup / node.chunk(left).max(0.0))
        };
        conditions.iter().map(at).fold(f64::INFINITY, f64::min)
    };
    let is_used = membership(search.best(), nodes);
    let mut costs = Vec::from_iter(
        nodes
            .iter()
            .enumerate()
            .map(|(place, node)| (if is_used[node.index] { 0.0 } else { cost(node) }, place)),
    );
    let count = (used + used.max(FEWEST_NEW)).min(nodes.len());
    costs.select_nth_unstable_by(count - 1, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    costs.truncate(count);
    costs.sort_unstable_by_key(|&(_, place)| place);
    Some(costs.into_iter().map(|(_, place)| nodes[place]).collect())
}
