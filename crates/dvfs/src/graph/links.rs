//! The fluid model of the links: each transfer flows at a rate that holds until another starts or ends.
//!
//! A *route* is a pair of nodes with transfers under way. All transfers of a route flow at one rate, so the route counts
//! the bytes that each has been served, and keeps them in a heap by the count at which they end. An event therefore costs
//! time in the number of routes, however many transfers there are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

use crate::TaskGraph;

type MinHeap<T> = BinaryHeap<Reverse<T>>;

/// The transfers that are under way, and when each will arrive. Time never goes back.
#[derive(Clone, Debug)]
pub struct Links {
    graph: TaskGraph,
    now: f64,
    /// The transfers that nothing can slow down, as (arrival, id, source, target).
    unhindered: MinHeap<(OrderedFloat<f64>, usize, usize, usize)>,
    /// Node n has its way out at 2n, and its way in at 2n + 1. There are none if nothing is shared.
    ways: Vec<Way>,
    routes: Vec<Route>,
    /// By route: when its first transfer arrives. It is infinite for an unused route.
    arrivals: Vec<f64>,
    unused_routes: Vec<usize>,
    /// The ways whose rates must be worked out again.
    stale_ways: Vec<usize>,
    /// The route with the first arrival, if that is known.
    first_route: Option<usize>,
    /// Working space for [`share_out`](Self::share_out): the rate at which each limit would be reached.
    limits: MinHeap<(OrderedFloat<f64>, Limit)>,
    steps: usize,
}

#[derive(Clone, Debug, Default)]
struct Way {
    speed: f64,
    routes: Vec<usize>,
    is_stale: bool,
    /// While rates are worked out: the speed that is left, and the transfers that have no rate yet.
    spare_speed: f64,
    open_transfers: usize,
}

#[derive(Clone, Debug, Default)]
struct Route {
    /// The source's way out, and the target's way in.
    ways: [usize; 2],
    /// The speed of a lone transfer.
    speed: f64,
    /// The bytes a second of each transfer. It is `None` only while rates are worked out.
    rate: Option<f64>,
    /// The bytes that a transfer would have been served from the route's start until `served_at`.
    served: f64,
    served_at: f64,
    /// Each transfer as (the value of `served` at which it ends, its id).
    transfers: MinHeap<(OrderedFloat<f64>, usize)>,
}

/// What can stop a rate from rising.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Limit {
    Way(u32),
    LinkOfRoute(u32),
}

impl Route {
    fn serve_until(&mut self, now: f64) {
        self.served += self.rate.unwrap_or(0.0) * (now - self.served_at);
        self.served_at = now;
    }

    fn first_arrival(&self) -> f64 {
        match self.transfers.peek() {
            Some(Reverse((end, _))) if end.0 <= self.served => self.served_at,
            Some(Reverse((end, _))) => {
                self.served_at + (end.0 - self.served) / self.rate.unwrap_or(0.0)
            }
            None => f64::INFINITY,
        }
    }
}

impl Links {
    pub(super) fn new(graph: &TaskGraph) -> Self {
        let shared = graph.network().filter(|network| network.is_shared());
        let speeds = shared.map_or(&[][..], |network| network.way_speeds.as_flattened());
        Self {
            graph: graph.clone(),
            now: 0.0,
            unhindered: MinHeap::new(),
            ways: speeds.iter().map(|&speed| Way { speed, ..Way::default() }).collect(),
            routes: Vec::new(),
            arrivals: Vec::new(),
            unused_routes: Vec::new(),
            stale_ways: Vec::new(),
            first_route: None,
            limits: MinHeap::new(),
            steps: 0,
        }
    }

    /// Starts a transfer between two nodes. All that arrives before `now` must have been popped.
    pub fn send(&mut self, now: f64, id: usize, from: usize, to: usize, bytes: f64) {
        self.advance_to(now);
        self.steps += 10;
        let speed = self.graph.speed_between_nodes(from, to);
        if self.ways.is_empty() || bytes == 0.0 || speed == f64::INFINITY {
            self.unhindered.push(Reverse((OrderedFloat(now + bytes / speed), id, from, to)));
            return;
        }
        let ways = [2 * from, 2 * to + 1];
        let mut from_source = self.ways[ways[0]].routes.iter().copied();
        let known = from_source.find(|&route| self.routes[route].ways == ways);
        let index = known.unwrap_or_else(|| self.open_route(ways, speed));
        let route = &mut self.routes[index];
        route.serve_until(self.now);
        route.transfers.push(Reverse((OrderedFloat(route.served + bytes), id)));
        self.note_change(index);
    }

    /// When the next transfer arrives if no other starts. It is infinite if none is under way.
    pub fn next_arrival(&mut self) -> f64 {
        let unhindered = self.unhindered.peek().map_or(f64::INFINITY, |first| first.0.0.0);
        // What arrives at this instant does so at any rate, so transfers that end together need only one sharing out.
        if !self.stale_ways.is_empty() && unhindered.min(self.first_shared_arrival()) > self.now {
            self.share_out();
        }
        unhindered.min(self.first_shared_arrival())
    }

    /// Moves on to the next arrival, and gives its time and id.
    pub fn pop_arrival(&mut self) -> Option<(f64, usize)> {
        let time = self.next_arrival();
        if self.unhindered.peek().is_some_and(|first| first.0.0.0 == time) {
            self.advance_to(time);
            return self.unhindered.pop().map(|Reverse((_, id, ..))| (time, id));
        }
        // An unused route can come first only if every arrival has overflowed to infinity.
        let is_used = |&route: &usize| !self.routes[route].transfers.is_empty();
        let index = self.first_route.into_iter().chain(0..self.routes.len()).find(is_used)?;
        self.now = self.now.max(time);
        let route = &mut self.routes[index];
        let Reverse((end, id)) = route.transfers.pop()?;
        (route.served, route.served_at) = (route.served.max(end.0), self.now);
        self.note_change(index);
        Some((time, id))
    }

    /// Drops a transfer, if it is under way. It takes time in the number of transfers.
    pub fn cancel(&mut self, now: f64, id: usize) {
        self.advance_to(now);
        self.steps += self.unhindered.len();
        self.unhindered.retain(|&Reverse((_, other, ..))| other != id);
        for index in 0..self.routes.len() {
            let transfers = &mut self.routes[index].transfers;
            let count = transfers.len();
            self.steps += 1 + count;
            transfers.retain(|&Reverse((_, other))| other != id);
            if transfers.len() < count {
                self.note_change(index);
            }
        }
    }

    /// Each transfer that is under way, as (id, source, target, bytes left).
    pub fn under_way(&mut self, now: f64) -> Vec<(usize, usize, usize, f64)> {
        self.advance_to(now);
        let mut all = Vec::new();
        for &Reverse((arrival, id, from, to)) in &self.unhindered {
            // No time at an infinite speed gives NaN, which `max` turns into 0.
            let left = (arrival.0 - now) * self.graph.speed_between_nodes(from, to);
            all.push((id, from, to, left.max(0.0)));
        }
        for route in &self.routes {
            let [from, to] = route.ways.map(|way| way / 2);
            let served = route.served + route.rate.unwrap_or(0.0) * (now - route.served_at);
            for Reverse((end, id)) in &route.transfers {
                all.push((*id, from, to, (end.0 - served).max(0.0)));
            }
        }
        self.steps += all.len();
        all
    }

    /// Drops all transfers, and goes back to time 0.
    pub fn clear(&mut self) {
        self.unhindered.clear();
        for way in self.stale_ways.drain(..) {
            self.ways[way].is_stale = false;
        }
        for route in &mut self.routes {
            route.transfers.clear();
            route.ways.iter().for_each(|&way| self.ways[way].routes.clear());
        }
        // Routes are then used in the same order as by new links, so ties break in the same way.
        self.unused_routes.clear();
        self.unused_routes.extend((0..self.routes.len()).rev());
        self.arrivals.clear();
        (self.now, self.first_route) = (0.0, None);
    }

    /// The work done since this was last called, in the steps of a meter.
    pub fn take_steps(&mut self) -> usize {
        std::mem::take(&mut self.steps)
    }

    fn advance_to(&mut self, now: f64) {
        if now > self.now {
            self.share_out();
            self.now = now;
        }
    }

    fn first_shared_arrival(&mut self) -> f64 {
        if self.first_route.is_none() {
            self.steps += self.arrivals.len() / 2;
            let mut least = f64::INFINITY;
            for (route, &arrival) in self.arrivals.iter().enumerate() {
                if arrival < least {
                    (least, self.first_route) = (arrival, Some(route));
                }
            }
        }
        self.first_route.map_or(f64::INFINITY, |route| self.arrivals[route])
    }

    fn open_route(&mut self, ways: [usize; 2], speed: f64) -> usize {
        let index = self.unused_routes.pop().unwrap_or_else(|| {
            self.routes.push(Route::default());
            self.routes.len() - 1
        });
        self.arrivals.resize(self.arrivals.len().max(index + 1), f64::INFINITY);
        let route = &mut self.routes[index];
        (route.ways, route.speed, route.rate) = (ways, speed, Some(0.0));
        (route.served, route.served_at) = (0.0, self.now);
        ways.iter().for_each(|&way| self.ways[way].routes.push(index));
        index
    }

    /// Takes note that a route has gained or lost a transfer.
    fn note_change(&mut self, index: usize) {
        let route = &self.routes[index];
        let (ways, is_unused) = (route.ways, route.transfers.is_empty());
        (self.arrivals[index], self.first_route) = (route.first_arrival(), None);
        for way in ways {
            if is_unused {
                self.ways[way].routes.retain(|&other| other != index);
            }
            if !self.ways[way].routes.is_empty() {
                self.mark_stale(way);
            }
        }
        self.unused_routes.extend(is_unused.then_some(index));
    }

    fn mark_stale(&mut self, way: usize) {
        if !std::mem::replace(&mut self.ways[way].is_stale, true) {
            self.stale_ways.push(way);
        }
    }

    /// Gives max-min fair rates by progressive filling: the limit that allows the lowest rate fixes the rate of its
    /// routes, and the others share what is left.
    fn share_out(&mut self) {
        let mut open_routes = self.reopen_connected_routes();
        while open_routes > 0
            && let Some(Reverse((OrderedFloat(rate), limit))) = self.limits.pop()
        {
            self.steps += 5;
            match limit {
                Limit::LinkOfRoute(route) => open_routes -= self.fix_rate(route as usize, rate),
                Limit::Way(index) => {
                    let way = &self.ways[index as usize];
                    if way.open_transfers == 0 {
                        continue;
                    }
                    // Fixing other routes can only have raised the way's share since it entered the heap.
                    let share = way.spare_speed / way.open_transfers as f64;
                    if share > rate {
                        self.limits.push(Reverse((OrderedFloat(share), limit)));
                        continue;
                    }
                    for turn in 0..way.routes.len() {
                        open_routes -= self.fix_rate(self.ways[index as usize].routes[turn], rate);
                    }
                }
            }
        }
        self.limits.clear();
    }

    /// Takes the rate from each route that a chain of ways and routes joins to a stale way, since no other rate can
    /// change. Fills `limits`, and returns the number of those routes.
    fn reopen_connected_routes(&mut self) -> usize {
        let (mut visited, mut reopened) = (0, 0);
        while let Some(&index) = self.stale_ways.get(visited) {
            visited += 1;
            let mut transfers = 0;
            for turn in 0..self.ways[index].routes.len() {
                let number = self.ways[index].routes[turn];
                let route = &mut self.routes[number];
                transfers += route.transfers.len();
                if route.rate.is_some() {
                    route.serve_until(self.now);
                    (route.rate, reopened) = (None, reopened + 1);
                    // A link that is as fast as one of its ways never fills up before that way.
                    if route.ways.iter().all(|&way| route.speed < self.ways[way].speed) {
                        let share = OrderedFloat(route.speed / route.transfers.len() as f64);
                        self.limits.push(Reverse((share, Limit::LinkOfRoute(number as u32))));
                    }
                    route.ways.into_iter().for_each(|way| self.mark_stale(way));
                }
            }
            let way = &mut self.ways[index];
            (way.spare_speed, way.open_transfers) = (way.speed, transfers);
            let share = OrderedFloat(way.speed / transfers as f64);
            self.limits.push(Reverse((share, Limit::Way(index as u32))));
        }
        for way in self.stale_ways.drain(..) {
            self.ways[way].is_stale = false;
        }
        self.steps += 4 * visited + 5 * reopened;
        reopened
    }

    /// Gives a route its rate, unless it has one. Returns the number of routes that got a rate.
    fn fix_rate(&mut self, index: usize, rate: f64) -> usize {
        let route = &mut self.routes[index];
        if route.rate.is_some() {
            return 0;
        }
        route.rate = Some(rate);
        for way in route.ways {
            self.ways[way].spare_speed -= rate * route.transfers.len() as f64;
            self.ways[way].open_transfers -= route.transfers.len();
        }
        (self.arrivals[index], self.first_route) = (route.first_arrival(), None);
        1
    }
}
