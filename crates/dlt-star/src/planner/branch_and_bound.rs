//! Exact search over sequences, built from the front.
//!
//! A prefix's *ceiling* is its load plus a [`TailBound`] on the rest. The prefix is dropped unless its ceiling beats
//! the best plan by more than a share called the *slack*. No sequence then does more than the best plan or the highest
//! ceiling that was dropped.

use std::ops::RangeInclusive;

use loadplan_core::RELATIVE_TOLERANCE;

use super::search::Search;
use crate::sequence::{NEGLIGIBLE_SHARE, Node};

/// Equal workers grouped into *kinds*, so that the search does not try each of them in turn.
pub(crate) struct WorkerKinds<'a> {
    pub kinds: Vec<&'a [Node]>,
    /// The first worker of each kind, side by side for the inner loop.
    firsts: Vec<Node>,
}

impl<'a> WorkerKinds<'a> {
    /// Equal workers must stand side by side in `nodes`.
    pub fn new(nodes: &'a [Node]) -> Self {
        let kinds: Vec<_> = nodes.chunk_by(Node::is_like).collect();
        Self { firsts: kinds.iter().map(|kind| kind[0]).collect(), kinds }
    }
}

/// A ceiling on what can follow a prefix: `tail` for the time that is left, plus the `price` of each worker
/// who has not been served.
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
/// The search makes passes with less and less slack. Each pass proves a bound, so there is a bound even if the exact
/// pass never ends.
pub(crate) fn close_gap(
    search: &mut Search,
    workers: &WorkerKinds,
    bound: &impl TailBound,
    until: u64,
) {
    let (mut slack, mut shrink, mut last_work) = (0.2_f64, 0.5, u64::MAX);
    while search.meter.running() {
        slack = shrink * slack.min(search.gap());
        slack = if slack > RELATIVE_TOLERANCE { slack } else { 0.0 };
        let (time, load, started) = (search.time(), search.load(), search.meter.spent());
        let Some(ceiling) = explore(search, workers, bound, slack, until) else { return };
        search.prove(time, ceiling);
        // Only rounding can leave a gap after an exact pass that found nothing.
        if slack == 0.0 && (time, load) == (search.time(), search.load()) {
            return;
        }
        // A pass that cost about as much as the one before mostly repeated it, so shrink the slack faster.
        let work = search.meter.spent() - started;
        shrink = if work / 2 < last_work { 0.25 * shrink } else { 0.25 };
        last_work = work;
    }
}

/// The first workers of a sequence.
#[derive(Clone)]
struct Prefix {
    served: usize,
    last_kind: usize,
    left_before_last: f64,
    left: f64,
    load: f64,
    /// The sum of the prices of the workers who are not in the prefix.
    unpaid: f64,
    /// The rest of the sequence gains some load per unit of extra time. Unless that slope is in this range,
    /// swapping or removing workers of the prefix would improve the sequence.
    slopes: RangeInclusive<f64>,
    ceiling: f64,
}

/// Returns a ceiling on the load by the search's present time, unless the meter stops first.
fn explore(
    search: &mut Search,
    workers: &WorkerKinds,
    bound: &impl TailBound,
    slack: f64,
    until: u64,
) -> Option<f64> {
    let (time, mut to_beat) = (search.time(), search.load());
    let mut highest_ignored = 0.0_f64;
    let mut uses = vec![0; workers.kinds.len()];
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
    while let Some(prefix) = open.pop() {
        if prefix.ceiling <= to_beat * (1.0 + slack) {
            highest_ignored = highest_ignored.max(prefix.ceiling);
            continue;
        }
        if prefix.served > 0 {
            path.drain(prefix.served - 1..).for_each(|kind: usize| uses[kind] -= 1);
            sequence.truncate(prefix.served - 1);
            sequence.push(workers.kinds[prefix.last_kind][uses[prefix.last_kind]]);
            path.push(prefix.last_kind);
            uses[prefix.last_kind] += 1;
        }
        if prefix.load > to_beat {
            to_beat = prefix.load * (1.0 + NEGLIGIBLE_SHARE);
            search.offer(&sequence);
        }
        if prefix.served == bound.longest() {
            continue;
        }
        if !search.meter.spend(3 * uses.len() + 8) || search.meter.spent() > until {
            return None;
        }
        let first_child = open.len();
        for kind in (0..uses.len()).filter(|&kind| uses[kind] < workers.kinds[kind].len()) {
            match extend(&prefix, kind, workers, bound) {
                Some(child) if child.ceiling > to_beat * (1.0 + slack) => open.push(child),
                Some(child) => highest_ignored = highest_ignored.max(child.ceiling),
                None => {}
            }
        }
        // Each stored prefix counts as many steps, so that the limit on work limits the memory too.
        search.meter.spend(16 * (open.len() - first_child));
        open[first_child..].sort_by(|a, b| a.ceiling.total_cmp(&b.ceiling));
    }
    Some(to_beat.max(highest_ignored))
}

/// `prefix` followed by a worker of this kind, unless no optimal sequence starts that way.
#[inline]
fn extend(
    prefix: &Prefix,
    kind: usize,
    workers: &WorkerKinds,
    bound: &impl TailBound,
) -> Option<Prefix> {
    let node = &workers.firsts[kind];
    let chunk = node.chunk(prefix.left);
    if chunk < f64::MIN_POSITIVE {
        return None;
    }
    // Each limit is widened a little, so that rounding never cuts off an optimum.
    let (down, up) = (1.0 - NEGLIGIBLE_SHARE, 1.0 + NEGLIGIBLE_SHARE);
    // The inverse of `Node::slope_before`: the slope after this worker, given the slope before it.
    let after = |before: f64| (before - node.speed) / node.computing_share();
    let mut least = after(prefix.slopes.start() * down).max(0.0);
    // The worker's chunk must exceed the load that the later workers lose through its sending time.
    let mut most = after(prefix.slopes.end() * up).min(chunk / node.sending_time(chunk) * up);
    if prefix.served > 0 {
        // By (2.34), swapping this worker with the previous one gains `fixed + per_slope * slope`, up to a positive
        // factor. Only the slopes at which the swap gains nothing are kept.
        let last = &workers.firsts[prefix.last_kind];
        if (last.transfer, last.overhead()) == (node.transfer, node.overhead()) {
            // The swap changes nothing, so only one of the two orders is searched.
            if kind < prefix.last_kind {
                return None;
            }
        } else {
            let index = |node: &Node| prefix.left_before_last * node.transfer + node.overhead();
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
    let (served, left, load) =
        (prefix.served + 1, node.left_after(prefix.left), prefix.load + chunk);
    let unpaid = prefix.unpaid - bound.price(kind);
    let rest = (bound.tail(left, served) + unpaid.max(0.0)).min(most * left);
    Some(Prefix {
        served,
        last_kind: kind,
        left_before_last: prefix.left,
        left,
        load,
        unpaid,
        slopes: least..=most,
        ceiling: (load + rest).min(prefix.ceiling),
    })
}
