//! What lies between two nodes.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::{Itertools, iproduct};
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::limits::{MAX_CROSSINGS, MAX_LINKED, MAX_SHARED_LINKS};

/// What data crosses between one node's way out and another's way in.
/// [`Network::of_routes`](crate::Network::of_routes) checks its numbers.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Route {
    /// Sorted, and without repeats.
    pub(crate) shared_links: Vec<usize>,
    pub(crate) own_speed: f64,
    pub(crate) latency: f64,
}

impl Route {
    /// A route through these of the network's shared links, such as a backbone. There may be none.
    pub fn through(shared_links: impl IntoIterator<Item = usize>) -> Self {
        let links = shared_links.into_iter().take_while_inclusive(|&link| link < MAX_SHARED_LINKS);
        let shared_links = links.sorted_unstable().dedup().collect();
        Self { shared_links, own_speed: f64::INFINITY, latency: 0.0 }
    }

    /// Adds a link that only the transfers of this pair of nodes use.
    pub fn with_bytes_per_second(self, speed: f64) -> Self {
        Self { own_speed: speed, ..self }
    }

    /// Sets the time that passes before a transfer's bytes start to flow.
    pub fn with_latency_seconds(self, seconds: f64) -> Self {
        Self { latency: seconds + 0.0, ..self }
    }

    /// The least speed of its links.
    fn least_speed(&self, shared_speeds: &[f64]) -> Result<f64, InputError> {
        validate_speed(|| "bytes_per_second".into(), self.own_speed)?;
        guard::non_negative("latency_seconds", self.latency, "time")?;
        self.shared_links.iter().try_fold(self.own_speed, |least, &link| {
            let speed = shared_speeds.get(link).ok_or_else(|| {
                let remedy =
                    format!("there are {} shared links, which count from 0", shared_speeds.len());
                InputError::new("link", link, remedy)
            })?;
            Ok(least.min(*speed))
        })
    }
}

/// The route of every pair of different nodes. Clones share their data.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Routes {
    /// Each pair has only a link of its own, of this speed.
    Equal(f64),
    /// The same with a speed by source and then by target. The diagonal is infinite.
    ByPair(Arc<[Vec<f64>]>),
    General(Arc<RouteTable>),
}

#[derive(Debug, PartialEq)]
pub(crate) struct RouteTable {
    pub shared_speeds: Vec<f64>,
    /// Each route with the least speed of its links.
    pub distinct: Vec<(Route, f64)>,
    /// By source and then by target: an index into `distinct`. The diagonal means nothing.
    pub by_pair: Vec<Vec<u32>>,
}

/// One pair's route, whatever form the network was given in.
#[derive(Clone, Copy)]
pub(crate) struct Crossing<'a> {
    pub shared_links: &'a [usize],
    pub own_speed: f64,
    /// The least speed of its own link and its shared ones.
    pub least_speed: f64,
    pub latency: f64,
}

impl Routes {
    pub fn general(
        nodes: usize,
        shared_speeds: impl IntoIterator<Item = f64>,
        mut route_between: impl FnMut(usize, usize) -> Route,
    ) -> Result<Self, InputError> {
        let shared_speeds = shared_speeds.into_iter().take(MAX_SHARED_LINKS + 1).collect_vec();
        guard::count("shared_links.len()", shared_speeds.len(), 0..=MAX_SHARED_LINKS)?;
        for (link, &speed) in shared_speeds.iter().enumerate() {
            validate_speed(|| format!("shared_links[{link}]"), speed)?;
        }
        let (mut distinct, mut by_pair) = (Vec::new(), vec![vec![0; nodes]; nodes]);
        let (mut known, mut crossings) = (HashMap::new(), 0);
        for (from, to) in iproduct!(0..nodes, 0..nodes).filter(|(from, to)| from != to) {
            let route = route_between(from, to);
            let key =
                (route.own_speed.to_bits(), route.latency.to_bits(), route.shared_links.clone());
            by_pair[from][to] = *known.entry(key).or_insert(distinct.len() as u32);
            if known.len() > distinct.len() {
                let about = |error: InputError| {
                    error.about(format_args!("the route from node {from} to node {to}"))
                };
                let speed = route.least_speed(&shared_speeds).map_err(about)?;
                crossings += route.shared_links.len().max(1);
                guard::count(
                    "the number of links on all distinct routes",
                    crossings,
                    0..=MAX_CROSSINGS,
                )?;
                distinct.push((route, speed));
            }
        }
        Ok(Self::General(RouteTable { shared_speeds, distinct, by_pair }.into()))
    }

    /// The two nodes must differ.
    #[inline]
    pub fn between(&self, from: usize, to: usize) -> Crossing<'_> {
        let own_speed = match self {
            Self::Equal(speed) => *speed,
            Self::ByPair(speeds) => speeds[from][to],
            Self::General(table) => {
                let (Route { shared_links, own_speed, latency }, least_speed) =
                    &table.distinct[table.by_pair[from][to] as usize];
                return Crossing {
                    shared_links,
                    own_speed: *own_speed,
                    least_speed: *least_speed,
                    latency: *latency,
                };
            }
        };
        Crossing { shared_links: &[], own_speed, least_speed: own_speed, latency: 0.0 }
    }

    /// The speed of each link that several pairs may share.
    pub fn shared_speeds(&self) -> &[f64] {
        match self {
            Self::General(table) => &table.shared_speeds,
            _ => &[],
        }
    }
}

/// A square table of valid speeds, with an infinite diagonal.
pub(super) fn speed_table(
    rows: impl IntoIterator<Item = impl Into<Vec<f64>>>,
) -> Result<Arc<[Vec<f64>]>, InputError> {
    let mut links: Vec<Vec<f64>> = rows.into_iter().take(MAX_LINKED + 1).map(Into::into).collect();
    let count = links.len();
    guard::count("links.len()", count, 1..=MAX_LINKED)?;
    for (from, row) in links.iter_mut().enumerate() {
        guard::count(&format!("links[{from}].len()"), row.len(), count..=count)?;
        row[from] = f64::INFINITY;
        for (to, &speed) in row.iter().enumerate() {
            validate_speed(|| format!("links[{from}][{to}]"), speed)?;
        }
    }
    Ok(links.into())
}

/// `field` is built only for an error, since a table of links can have millions of speeds.
pub(super) fn validate_speed(field: impl Fn() -> String, speed: f64) -> Result<(), InputError> {
    if speed == f64::INFINITY || guard::positive("", speed, "").is_ok() {
        return Ok(());
    }
    guard::positive(&field(), speed, "or infinite speed").map(drop)
}
