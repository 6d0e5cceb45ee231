//! The path between two hosts or routers, found zone by zone as SimGrid finds it.
//!
//! The innermost zone around both ends gives a way between its two members that hold them. That
//! way starts and ends at gateways, which leaves two smaller questions: from the start to the first
//! gateway, and from the last gateway to the end.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::links::Path;
use super::network::{Network, Point, PointId, Route, Routing};
use super::quantity;
use crate::error::{Error, check_limit};

/// A step is a link or a zone on some path. Two million hosts that are 20 links away stay below it.
const MAX_STEPS: usize = 100_000_000;

/// For each member of a zone, the last leg of its chain of routes from one start.
type Tree<'a> = HashMap<PointId, Leg<'a>>;

#[derive(Clone, Copy)]
struct Leg<'a> {
    from: PointId,
    route: &'a Route,
    /// The links on the whole chain.
    length: usize,
}

pub(super) struct PathFinder<'a> {
    network: &'a Network<'a>,
    /// The trees that have been worked out, by their start.
    trees: HashMap<PointId, Tree<'a>>,
    steps: usize,
}

impl<'a> PathFinder<'a> {
    pub fn new(network: &'a Network<'a>) -> Self {
        Self { network, trees: HashMap::new(), steps: 0 }
    }

    /// `None` if no route leads there.
    pub fn find(&mut self, from: PointId, to: PointId) -> Result<Option<Path>, Error> {
        // A gap is a pair of points between which the links are still to be found.
        let (mut path, mut gaps) = (Path::default(), vec![[from, to]]);
        while let Some([mut start, end]) = gaps.pop() {
            if start == end {
                continue;
            }
            let (zone, lineages) = self.common_zone(start, end)?;
            let members = [0, 1].map(|side| lineages[side][lineages[side].len() - 1]);
            let routes = match self.bypass(zone, &lineages)? {
                Some(bypass) => vec![bypass],
                None if members == [start, end]
                    && self.joins_directly(zone, members, &mut path)? =>
                {
                    continue;
                }
                None => self.chain(zone, members)?,
            };
            if routes.is_empty() {
                return Ok(None);
            }
            for route in routes {
                self.spend(route.links.len() + 1)?;
                path.links.extend(route.links.iter());
                gaps.push([start, route.gateways[0]]);
                start = route.gateways[1];
            }
            gaps.push([start, end]);
        }
        Ok((from == to || !path.links.is_empty() || path.extra_latency > 0.0).then_some(path))
    }

    /// The innermost zone around two points. With it, for each point, the point itself and the
    /// zones around it that lie within that zone, from the inside out.
    fn common_zone(
        &mut self,
        from: PointId,
        to: PointId,
    ) -> Result<(PointId, [Vec<PointId>; 2]), Error> {
        let points = &self.network.points;
        let (mut lineages, mut tops) = ([vec![from], vec![to]], [from, to]);
        while points[tops[0]].zone != points[tops[1]].zone {
            self.spend(1)?;
            let deeper = usize::from(points[tops[1]].depth > points[tops[0]].depth);
            tops[deeper] = points[tops[deeper]].zone;
            lineages[deeper].push(tops[deeper]);
        }
        Ok((points[tops[0]].zone, lineages))
    }

    /// The zone's bypass between the innermost zones of the two lineages that have one.
    fn bypass(
        &mut self,
        zone: PointId,
        [from, to]: &[Vec<PointId>; 2],
    ) -> Result<Option<&'a Route>, Error> {
        let bypasses = &self.network.bypasses;
        if bypasses.range((zone, [0; 2])..(zone + 1, [0; 2])).next().is_none() {
            return Ok(None);
        }
        self.spend(from.len().saturating_mul(to.len()))?;
        let levels = itertools::iproduct!(0..from.len(), 0..to.len());
        let found =
            levels.filter_map(|(i, j)| Some((i, j, bypasses.get(&(zone, [from[i], to[j]]))?)));
        Ok(found.min_by_key(|&(i, j, _)| (i.max(j), i.min(j))).map(|(.., route)| route))
    }

    /// Whether two hosts or routers of a zone are joined without a declared route. If so, adds
    /// what lies between them to `path`.
    fn joins_directly(
        &self,
        zone: PointId,
        ends: [PointId; 2],
        path: &mut Path,
    ) -> Result<bool, Error> {
        let Network { points, zones, links, routes, .. } = self.network;
        let [from, to] = ends.map(|end| &points[end]);
        let is_unplugged = |end: &Point<'_>| end.port.is_none() && end.element.tag() == "host";
        match &zones[&zone].routing {
            // As in SimGrid, a leg that a `Full` zone does not declare is free. Platforms rely on
            // this for the leg between a zone's gateway and its hosts.
            Routing::Full => return Ok(!routes.contains_key(&ends)),
            Routing::Floyd | Routing::Dijkstra => return Ok(false),
            Routing::Star if is_unplugged(from) || is_unplugged(to) => return Ok(false),
            Routing::Star => {}
            Routing::Vivaldi => {
                let [a, b] =
                    [quantity::coordinates(from.element)?, quantity::coordinates(to.element)?];
                path.extra_latency +=
                    ((a[0] - b[0]).hypot(a[1] - b[1]) + a[2].abs() + b[2].abs()) / 1e3;
            }
            // A cluster's router is one private link away from each host.
            Routing::Wired(_) if from.port.is_none() || to.port.is_none() => {}
            Routing::Wired(topology) => {
                let hops = topology.hops(ends[0] - zone - 1, ends[1] - zone - 1);
                let latency = from.port.map_or(0.0, |[up, _]| links[up].latency);
                // The two private links stand for two of the hops.
                path.extra_latency += (hops as f64 - 2.0) * latency;
            }
        }
        let (up, down) = (from.port.map(|[up, _]| up), to.port.map(|[_, down]| down));
        let backbone = zones[&zone].backbone.filter(|_| up.or(down).is_some());
        path.links.extend([up, backbone, down].into_iter().flatten());
        Ok(true)
    }

    /// The declared routes that lead from one member of a zone to another, in order. Empty if none do.
    fn chain(&mut self, zone: PointId, [from, to]: [PointId; 2]) -> Result<Vec<&'a Route>, Error> {
        let routing = &self.network.zones[&zone].routing;
        if !matches!(routing, Routing::Floyd | Routing::Dijkstra) {
            return Ok(Vec::from_iter(self.network.routes.get(&[from, to])));
        }
        if !self.trees.contains_key(&from) {
            let tree = self.shortest_chains(from, matches!(routing, Routing::Floyd))?;
            self.trees.insert(from, tree);
        }
        let tree = &self.trees[&from];
        let legs = std::iter::successors(tree.get(&to), |leg| tree.get(&leg.from));
        let mut routes = Vec::from_iter(legs.map(|leg| leg.route));
        routes.reverse();
        Ok(routes)
    }

    /// Dijkstra's algorithm. Of two equally long chains, SimGrid's `Dijkstra` zones keep the one
    /// that is found first, and its `Floyd` zones the one that [`Self::floyd_prefers`].
    fn shortest_chains(&mut self, start: PointId, is_floyd: bool) -> Result<Tree<'a>, Error> {
        /// A route costs more time and memory here than a link on a path does.
        const STEPS_PER_ROUTE: usize = 10;
        let network = self.network;
        let (mut tree, mut queue) = (Tree::new(), BinaryHeap::from([Reverse((0, 0, start))]));
        while let Some(Reverse((reached, _, from))) = queue.pop() {
            if tree.get(&from).is_some_and(|leg| leg.length < reached) {
                continue;
            }
            for (&[_, to], route) in network.routes.range([from, 0]..[from + 1, 0]) {
                self.spend(STEPS_PER_ROUTE)?;
                let length = reached + route.links.len().max(1);
                match tree.get(&to) {
                    _ if to == start => continue,
                    Some(best) if best.length < length => continue,
                    Some(best) if best.length == length => {
                        if !(is_floyd && self.floyd_prefers(&tree, from, best.from)?) {
                            continue;
                        }
                    }
                    _ => queue.push(Reverse((length, network.mentions[&to], to))),
                }
                tree.insert(to, Leg { from, route, length });
            }
        }
        Ok(tree)
    }

    /// Whether Floyd's algorithm goes through `new` rather than `old`. It admits stops in the file's
    /// order, so it avoids the last stop in that order that lies on only one of the two chains.
    fn floyd_prefers(
        &mut self,
        tree: &Tree<'a>,
        new: PointId,
        old: PointId,
    ) -> Result<bool, Error> {
        let length = |point| tree.get(&point).map_or(0, |leg| leg.length);
        let (mut stops, mut last_stops) = ([new, old], [0, 0]);
        while stops[0] != stops[1] {
            self.spend(1)?;
            let further = usize::from(length(stops[1]) > length(stops[0]));
            last_stops[further] = last_stops[further].max(stops[further]);
            stops[further] = tree[&stops[further]].from;
        }
        Ok(last_stops[0] < last_stops[1])
    }

    fn spend(&mut self, steps: usize) -> Result<(), Error> {
        self.steps = self.steps.saturating_add(steps);
        check_limit("finding the platform's routes", self.steps, MAX_STEPS, "steps")
    }
}
