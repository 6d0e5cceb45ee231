//! Exact search over sequences, built from the front.
//!
//! A prefix is dropped when its load, plus a [`TailBound`] on the rest, cannot beat the best plan. So
//! the largest such sum among those dropped bounds every sequence. See `docs/methods.md`.

use std::ops::RangeInclusive;

use super::search::{NEGLIGIBLE_GAIN, Search};
use crate::sequence::Node;

/// Workers grouped into kinds of equal ones, so that no search tells them apart.
pub(crate) struct WorkerKinds<'a> {
    kinds: Vec<&'a [Node]>,
    firsts: Vec<Node>,
}

impl<'a> WorkerKinds<'a> {
    /// Equal workers must stand side by side in `nodes`.
    pub fn new(nodes: &'a [Node]) -> Self {
        let kinds: Vec<_> = nodes.chunk_by(Node::is_like).collect();
        Self { firsts: kinds.iter().map(|kind| kind[0]).collect(), kinds }
    }

    pub fn kinds(&self) -> &[&'a [Node]] {
        &self.kinds
    }
}

/// The rest of a sequence does at most `tail` plus the prices of the workers not yet served.
pub(crate) trait TailBound {
    fn tail(&self, left: f64, served: usize) -> f64;

    fn price(&self, _kind: usize) -> f64 {
        0.0
    }

    fn total_price(&self) -> f64 {
        0.0
    }

    /// The most workers that a sequence may have.
    fn longest(&self) -> usize {
        usize::MAX
    }
}

/// Searches until the gap is closed, the meter stops, or it has counted to `until`.
///
/// Each round ignores whatever cannot beat the best by some slack, and the slack shrinks, so the
/// bound keeps improving even if the last round never ends.
pub(crate) fn close_gap(
    search: &mut Search,
    pool: &WorkerKinds,
    bound: &impl TailBound,
    until: u64,
) {
    let (mut slack, mut shrink, mut last_work) = (0.2_f64, 0.5, u64::MAX);
    while search.meter.running() {
        slack = shrink * slack.min(search.gap());
        slack = if slack > 1e-9 { slack } else { 0.0 };
        let (time, load, started) = (search.time(), search.load(), search.meter.spent());
        let Some(ceiling) = explore(search, pool, bound, slack, until) else { return };
        search.prove(time, ceiling);
        // Only rounding can leave a gap after an exact round that found nothing.
        if slack == 0.0 && (time, load) == (search.time(), search.load()) {
            return;
        }
        // Rounds that cost about the same are repeats, so take longer strides.
        let work = search.meter.spent() - started;
        shrink = if work / 2 < last_work { 0.25 * shrink } else { 0.25 };
        last_work = work;
    }
}

/// The head of a sequence.
#[derive(Clone)]
struct Prefix {
    served: usize,
    last_kind: usize,
    left_before_last: f64,
    left: f64,
    load: f64,
    unpaid: f64,
    /// The slopes that the rest must have if no swap or removal is to improve this head.
    slopes: RangeInclusive<f64>,
    ceiling: f64,
}

/// Returns a ceiling on the load by the search's present time, unless the meter stops first.
fn explore(
    search: &mut Search,
    pool: &WorkerKinds,
    bound: &impl TailBound,
    slack: f64,
    until: u64,
) -> Option<f64> {
    let (time, mut to_beat) = (search.time(), search.load());
    let mut highest_ignored = 0.0_f64;
    let mut uses = vec![0; pool.kinds.len()];
    let (mut path, mut sequence) = (Vec::new(), Vec::new());
    let mut open = vec![Prefix {
        served: 0,
        last_kind: 0,
        left_before_last: time,
        left: time,
        load: 0.0,
        unpaid: bound.total_price(),
        slopes: 0.0..=f64::INFINITY,
        ceiling: f64::INFINITY,
    }];
    while let Some(head) = open.pop() {
        if head.ceiling <= to_beat * (1.0 + slack) {
            highest_ignored = highest_ignored.max(head.ceiling);
            continue;
        }
        if head.served > 0 {
            path.drain(head.served - 1..).for_each(|kind: usize| uses[kind] -= 1);
            sequence.truncate(head.served - 1);
            sequence.push(pool.kinds[head.last_kind][uses[head.last_kind]]);
            path.push(head.last_kind);
            uses[head.last_kind] += 1;
        }
        if head.load > to_beat {
            to_beat = head.load * (1.0 + NEGLIGIBLE_GAIN);
            search.offer(&sequence);
        }
        if head.served == bound.longest() {
            continue;
        }
        if !search.meter.spend(3 * uses.len() + 8) || search.meter.spent() > until {
            return None;
        }
        let first_child = open.len();
        for kind in (0..uses.len()).filter(|&kind| uses[kind] < pool.kinds[kind].len()) {
            match extend(&head, kind, pool, bound) {
                Some(child) if child.ceiling > to_beat * (1.0 + slack) => open.push(child),
                Some(child) => highest_ignored = highest_ignored.max(child.ceiling),
                None => {}
            }
        }
        // Charged heavily, so that the limit on work is a limit on memory too.
        search.meter.spend(16 * (open.len() - first_child));
        open[first_child..].sort_by(|a, b| a.ceiling.total_cmp(&b.ceiling));
    }
    Some(to_beat.max(highest_ignored))
}

/// `head` followed by a worker of this kind, unless no optimal sequence starts that way.
#[inline]
fn extend(
    head: &Prefix,
    kind: usize,
    pool: &WorkerKinds,
    bound: &impl TailBound,
) -> Option<Prefix> {
    let node = &pool.firsts[kind];
    let chunk = node.chunk(head.left);
    if chunk < f64::MIN_POSITIVE {
        return None;
    }
    // Each limit is widened a little, so that rounding never cuts off an optimum.
    let (down, up) = (1.0 - NEGLIGIBLE_GAIN, 1.0 + NEGLIGIBLE_GAIN);
    let after = |before: f64| (before - node.speed) / node.keeps();
    let mut least = after(head.slopes.start() * down).max(0.0);
    // The worker must bring more than its sending time costs the rest.
    let mut most = after(head.slopes.end() * up).min(chunk / node.sending(chunk) * up);
    if head.served > 0 {
        // By (2.34), swapping the two gains `fixed + per_slope * slope`, up to a positive factor.
        let last = &pool.firsts[head.last_kind];
        if (last.transfer, last.overhead()) == (node.transfer, node.overhead()) {
            if kind < head.last_kind {
                return None;
            }
        } else {
            let index = |node: &Node| head.left_before_last * node.transfer + node.overhead();
            let fixed = index(last) * down - index(node) * up;
            let per_slope =
                node.overhead() * last.transfer * down - last.overhead() * node.transfer * up;
            if per_slope > 0.0 {
                most = most.min(-fixed / per_slope);
            } else if per_slope < 0.0 {
                least = least.max(-fixed / per_slope);
            } else if fixed > 0.0 {
                return None;
            }
        }
    }
    if least > most {
        return None;
    }
    let (served, left, load) = (head.served + 1, node.leaves(head.left), head.load + chunk);
    let unpaid = head.unpaid - bound.price(kind);
    let rest = (bound.tail(left, served) + unpaid.max(0.0)).min(most * left);
    Some(Prefix {
        served,
        last_kind: kind,
        left_before_last: head.left,
        left,
        load,
        unpaid,
        slopes: least..=most,
        ceiling: (load + rest).min(head.ceiling),
    })
}
