//! Plans for a limited source from an order of priority: each worker in turn takes as much as it can
//! end in time, with what the earlier ones have left of the source. Local search varies the order.

use loadplan_core::solver::Meter;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use crate::bandwidth::{Bandwidth, Direction};
use crate::model::{Node, Problem};
use crate::{Chunk, Source, Transfer};

/// A worker gets nothing if it would be busy for less than this share of the time.
const NEGLIGIBLE_TIME: f64 = 1e-12;

/// A worker's turn.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub worker: usize,
    /// When it must have ended, if that is before the horizon.
    pub latest_end: f64,
}

#[derive(Clone)]
pub(crate) struct Rule {
    pub turns: Vec<Turn>,
    /// Results go back in the order of the turns, from this share of the horizon on. Otherwise each
    /// goes as late as it can, so that the first worker is the last to return.
    pub returns_from: Option<f64>,
}

impl Rule {
    pub fn new(order: impl IntoIterator<Item = usize>) -> Self {
        let turn = |worker| Turn { worker, latest_end: f64::INFINITY };
        Self { turns: order.into_iter().map(turn).collect(), returns_from: None }
    }

    /// Gives out up to `wanted`. Ends early if the meter is cut short.
    pub fn fill(
        &self,
        problem: &Problem,
        horizon: f64,
        wanted: f64,
        meter: &mut Meter,
    ) -> Vec<Chunk> {
        let first_return =
            self.returns_from.filter(|_| problem.has_results()).map(|share| share * horizon);
        let mut source = match problem.source {
            Source::Shared { transfer_rate } => {
                Remainder::Shared(Bandwidth::new(transfer_rate, self.turns.len(), horizon))
            }
            _ => Remainder::Port { sends_end: 0.0, returns_edge: first_return.unwrap_or(horizon) },
        };
        let (mut chunks, mut left) = (Vec::new(), wanted);
        for &Turn { worker, latest_end } in &self.turns {
            let (node, line) = (&problem.nodes[worker], problem.lines[worker]);
            let request = Request {
                node,
                ratio: problem.ratio,
                end: latest_end.min(horizon),
                first_return,
                least: (NEGLIGIBLE_TIME * horizon / line.rate).min(left),
                most: left,
            };
            let (served, steps) = source.serve(&request);
            let chunk =
                served.map(|(load, download, upload)| Chunk { worker, load, download, upload });
            // A departure that is counted back from a far later end can be lost to rounding.
            let is_sound = |chunk: &Chunk| {
                chunk.first_result()
                    >= (chunk.arrival() + node.turnaround(chunk.load)) * (1.0 - 1e-11)
            };
            if let Some(chunk) = chunk.filter(is_sound) {
                left -= chunk.load;
                chunks.push(chunk);
            }
            if left <= 0.0 || (!meter.spend(steps) && meter.is_cut_short()) {
                break;
            }
        }
        chunks
    }

    /// Puts the turns that gave `chunks` first. The others got nothing, and get no more later.
    fn compact(&mut self, chunks: &[Chunk]) {
        let mut served = chunks.iter().peekable();
        let is_served = |turn: &Turn| served.next_if(|chunk| chunk.worker == turn.worker).is_some();
        let (mut first, rest): (Vec<_>, Vec<_>) = self.turns.iter().copied().partition(is_served);
        first.extend(rest);
        self.turns = first;
    }

    /// Moves one turn among the first `used`, or brings another in.
    pub fn reorder(&mut self, used: usize, rng: &mut Xoshiro256PlusPlus) {
        let (count, used) = (self.turns.len(), used.clamp(1, self.turns.len()));
        let (here, anywhere) = (rng.random_range(0..used), rng.random_range(0..count));
        let near = (here + rng.random_range(1..4)).min(count - 1);
        let (from, to) = match rng.random_range(0..8) {
            0 => (here, count - 1),
            1 | 2 => (anywhere, here),
            3 => (here, rng.random_range(0..used)),
            4 => return self.turns.swap(here, anywhere),
            5 if self.returns_from.is_some() => {
                let shift = 0.2 * (rng.random::<f64>() - 0.5) * rng.random::<f64>().powi(2);
                return self.returns_from =
                    self.returns_from.map(|at| (at + shift).clamp(0.0, 1.0));
            }
            5 | 6 => (here, near),
            _ => (near, here),
        };
        let turn = self.turns.remove(from);
        self.turns.insert(to, turn);
    }

    /// Keeps each `edit` that does not lower the `score`, until that fails for long or the search's
    /// `meter` has counted to `until`. `edit` is told how many turns are in use.
    pub fn improve<Search>(
        &mut self,
        search: &mut Search,
        until: u64,
        meter: impl Fn(&mut Search) -> &mut Meter,
        score: impl Fn(&mut Search, &Self) -> (f64, Vec<Chunk>),
        mut edit: impl FnMut(&mut Self, usize),
    ) {
        let (mut best, chunks) = score(search, self);
        let (mut used, mut edits_without_gain) = (chunks.len(), 0);
        self.compact(&chunks);
        let patience = 40 * self.turns.len() * used.clamp(1, 10);
        while edits_without_gain < patience
            && meter(search).spent() < until
            && meter(search).spend(20 + self.turns.len())
        {
            let mut edited = self.clone();
            edit(&mut edited, used);
            let (value, chunks) = score(search, &edited);
            edits_without_gain =
                if value > best + 1e-7 * best.abs() { 0 } else { edits_without_gain + 1 };
            if value >= best {
                edited.compact(&chunks);
                (*self, best, used) = (edited, value, chunks.len());
            }
        }
    }
}

pub(crate) fn load_of(chunks: &[Chunk]) -> f64 {
    chunks.iter().fold(0.0, |sum, chunk| sum + chunk.load)
}

struct Request<'a> {
    node: &'a Node,
    ratio: f64,
    end: f64,
    first_return: Option<f64>,
    least: f64,
    most: f64,
}

impl Request<'_> {
    fn accept(&self, load: f64) -> Option<f64> {
        (load >= self.least && load > 0.0).then(|| load.min(self.most))
    }
}

/// A load with its download and its upload.
type Served = (f64, Vec<Transfer>, Vec<Transfer>);

/// What the earlier turns have left of the source.
enum Remainder {
    Shared(Bandwidth),
    /// `returns_edge` is where the next results join those already placed.
    Port {
        sends_end: f64,
        returns_edge: f64,
    },
}

impl Remainder {
    /// With the steps that it took.
    fn serve(&mut self, request: &Request) -> (Option<Served>, usize) {
        let (served, steps) = match self {
            Self::Shared(bandwidth) => {
                (serve_shared(bandwidth, request), std::mem::take(&mut bandwidth.steps))
            }
            Self::Port { sends_end, returns_edge } => {
                (serve_port(sends_end, returns_edge, request), 3)
            }
        };
        let steps = steps + if served.is_some() { 16 } else { 0 };
        (served, steps)
    }
}

fn serve_shared(bandwidth: &mut Bandwidth, request: &Request) -> Option<Served> {
    use Direction::{Backwards, Forwards};
    let &Request { node, ratio, end, first_return, .. } = request;
    let start = bandwidth.round(node.first_data(), Forwards);
    let end = if ratio > 0.0 { bandwidth.round(end, Backwards) } else { end };
    let in_turn = first_return.and_then(|time| {
        let departure = bandwidth.first_free(bandwidth.round(time, Forwards));
        let returnable = bandwidth.capacity(node, departure, end) / ratio;
        let load = returnable.min(bandwidth.largest_load(node, start, departure, 0.0));
        Some((request.accept(load)?, departure, Forwards))
    });
    let (load, from, direction) = match in_turn {
        Some(found) => found,
        None => (request.accept(bandwidth.largest_load(node, start, end, ratio))?, end, Backwards),
    };
    let download = bandwidth.reserve(node, start, Forwards, load);
    let upload = if ratio > 0.0 {
        bandwidth.reserve(node, from, direction, ratio * load)
    } else {
        Vec::new()
    };
    Some((load, download, upload))
}

fn serve_port(sends_end: &mut f64, returns_edge: &mut f64, request: &Request) -> Option<Served> {
    let &Request { node, ratio, end, first_return, .. } = request;
    let Node { transfer, compute, return_startup, .. } = *node;
    let start = sends_end.max(node.available) + node.startup;
    let (load, departure) = match first_return {
        Some(first_return) => {
            let departure = *returns_edge + return_startup;
            if start > first_return || departure > end {
                return None;
            }
            let computable = (departure - start - node.turnaround(0.0)) / (transfer + compute);
            // With a free link these are infinite or NaN, which `min` passes over.
            let sendable = (first_return - start) / transfer;
            let load = request
                .accept(computable.min(sendable).min((end - departure) / (ratio * transfer)))?;
            *returns_edge = departure + ratio * transfer * load;
            (load, departure)
        }
        None => {
            let end = end.min(*returns_edge);
            let room = end - start - node.turnaround(0.0);
            let load = request.accept(room / (transfer * (1.0 + ratio) + compute))?;
            let departure = end - ratio * transfer * load;
            if ratio > 0.0 {
                *returns_edge = departure - return_startup;
            }
            (load, departure)
        }
    };
    *sends_end = start + transfer * load;
    let results = ratio * load;
    let upload =
        (ratio > 0.0).then(|| Transfer::new(departure..departure + transfer * results, results));
    Some((load, vec![Transfer::new(start..*sends_end, load)], Vec::from_iter(upload)))
}
