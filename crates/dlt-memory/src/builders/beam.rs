//! A beam search over (receiver, size). A partial schedule is scored by the load that it has sent, less the price of
//! the time that it has used up. It competes only within its *stage*: the partial schedules that have sent about as
//! much load.

use loadplan_core::solver::Meter;

use super::PricedWorkers;
use crate::model::{Chunks, Node};
use crate::tolerance::{NEGLIGIBLE_SHARE, ROUNDING};

/// With more workers in use, conflicts average out and list scheduling does as well.
const MOST_WORKERS: usize = 24;
const ENDINGS_KEPT: usize = 4;

#[derive(Clone, Copy)]
struct Member {
    worker: usize,
    node: Node,
    price: f64,
}

/// A worker's last chunk. Until `shared_until`, the chunk before it is still in memory too.
#[derive(Clone, Copy, Default)]
struct LastChunk {
    shared_until: f64,
    done_at: f64,
    chunk: f64,
}

/// A message that extends the state `parent`.
#[derive(Clone, Copy, Default)]
struct Step {
    score: f64,
    parent: usize,
    member: usize,
    chunk: f64,
    arrival: f64,
    load_sent: f64,
}

/// A few good schedules that differ in their endings, the best first.
pub(super) fn search(priced: &PricedWorkers, load: f64, meter: &mut Meter) -> Vec<Chunks> {
    let Some(members) = shortlist(priced) else { return Vec::new() };
    let stages = (1.5 * priced.messages(load)).ceil() as usize + 2;
    let work_per_state = members.len() * (members.len() + 40);
    let width = (meter.remaining() / (6 * stages * work_per_state) as u64).clamp(1, 64) as usize;
    let mut beam = Beam {
        steps: vec![Step::default()],
        last_chunks: vec![LastChunk::default(); members.len()],
        waiting: vec![Vec::new(); stages + 1],
        endings: Vec::new(),
        sender_price: priced.prices.sender,
        members,
        load,
    };
    beam.expand(0, 0);
    for stage in 1..=stages {
        let mut steps = std::mem::take(&mut beam.waiting[stage]);
        for step in best_distinct(&mut steps, width, ROUNDING * load) {
            let state = beam.take(step);
            beam.expand(state, stage);
            if !meter.spend(work_per_state) {
                return Vec::new();
            }
        }
    }
    let mut endings = std::mem::take(&mut beam.endings);
    best_distinct(&mut endings, ENDINGS_KEPT, 0.0).map(|ending| beam.chunks_up_to(ending)).collect()
}

/// The workers that have a price, and the six with the next cheapest links. `None` if that makes too many workers.
fn shortlist(priced: &PricedWorkers) -> Option<Vec<Member>> {
    let member =
        |(&worker, &price): (&usize, &f64)| Member { worker, node: priced.nodes[worker], price };
    let mut members: Vec<Member> =
        priced.members.iter().zip(&priced.prices.workers).map(member).collect();
    let with_price = members.iter().filter(|member| member.price > 0.0).count();

    members.sort_by(|a, b| a.node.least_sending_rate().total_cmp(&b.node.least_sending_rate()));
    members.truncate(with_price + 6);
    (members.len() <= MOST_WORKERS).then_some(members)
}

/// The steps with the highest scores. Steps to the same worker with equal scores count once, since their schedules are
/// nearly always the same messages in another order.
fn best_distinct(
    steps: &mut Vec<Step>,
    count: usize,
    tolerance: f64,
) -> impl Iterator<Item = Step> {
    let by_score = |a: &Step, b: &Step| b.score.total_cmp(&a.score);
    if steps.len() > 4 * count {
        steps.select_nth_unstable_by(4 * count, by_score);
        steps.truncate(4 * count);
    }
    steps.sort_by(by_score);
    steps.dedup_by(|next, kept| kept.score - next.score <= tolerance && next.member == kept.member);
    steps.iter().copied().take(count)
}

struct Beam {
    members: Vec<Member>,
    sender_price: f64,
    load: f64,
    /// The step that led to each state kept so far. `last_chunks` has one entry for each state and
    /// member.
    steps: Vec<Step>,
    last_chunks: Vec<LastChunk>,
    /// The candidate steps of each stage.
    waiting: Vec<Vec<Step>>,
    /// Complete schedules, scored by their negated makespan.
    endings: Vec<Step>,
}

impl Beam {
    /// Stores the state that `step` leads to, and returns the index of that state.
    fn take(&mut self, step: Step) -> usize {
        let (count, state) = (self.members.len(), self.steps.len());
        self.last_chunks.extend_from_within(step.parent * count..(step.parent + 1) * count);
        let last = &mut self.last_chunks[state * count + step.member];
        let done_at =
            last.done_at.max(step.arrival) + self.members[step.member].node.compute * step.chunk;
        *last = LastChunk { shared_until: last.done_at, done_at, chunk: step.chunk };
        self.steps.push(step);
        state
    }

    fn expand(&mut self, state: usize, stage: usize) {
        let Step { arrival: clock, load_sent, .. } = self.steps[state];
        let last_chunks = &self.last_chunks[state * self.members.len()..];
        let left = self.load - load_sent;
        let last_stage = self.waiting.len() - 1;
        for (member, (Member { node, .. }, last)) in
            self.members.iter().zip(last_chunks).enumerate()
        {
            let alone = clock.max(last.done_at);
            // One option is a chunk whose message ends just when a worker with a price needs its
            // next one.
            let wanting =
                self.members.iter().zip(last_chunks).filter(|(other, _)| other.price > 0.0);
            let next_wanted =
                wanting.map(|(_, last)| last.done_at).filter(|&time| time > alone + node.startup);
            let filler =
                (next_wanted.fold(f64::INFINITY, f64::min) - alone - node.startup) / node.transfer;
            let beside = if last.done_at > clock { node.memory - last.chunk } else { 0.0 };
            // Each option is (start, size). From the time `alone`, the chunk has the memory to itself; the last option
            // shares the memory with the worker's previous chunk.
            let options = [
                (alone, node.memory),
                (alone, 0.5 * node.memory),
                (alone, if filler < node.memory { filler } else { 0.0 }),
                (clock.max(last.shared_until), beside),
            ];
            for (start, size) in options {
                if size < 0.1 * node.memory {
                    continue;
                }
                let chunk = size.min(left);
                let arrival = start + node.sending(chunk);
                let done_at = arrival.max(last.done_at) + node.compute * chunk;
                let (parent, load_sent) = (state, load_sent + chunk);
                let mut step = Step { score: 0.0, parent, member, chunk, arrival, load_sent };
                if left - chunk <= NEGLIGIBLE_SHARE * self.load {
                    step.score =
                        -last_chunks.iter().map(|last| last.done_at).fold(done_at, f64::max);
                    self.endings.push(step);
                    continue;
                }
                let busy_until = |other: usize| {
                    if other == member { done_at } else { last_chunks[other].done_at.max(arrival) }
                };
                let used_up =
                    (0..).zip(&self.members).map(|(at, other)| other.price * busy_until(at));
                step.score = step.load_sent - self.sender_price * arrival - used_up.sum::<f64>();
                let next_stage =
                    ((step.load_sent / self.load * last_stage as f64) as usize).max(stage + 1);
                if let Some(waiting) = self.waiting.get_mut(next_stage) {
                    waiting.push(step);
                }
            }
        }
    }

    fn chunks_up_to(&self, last: Step) -> Chunks {
        let path = std::iter::successors(Some(last), |step| {
            (step.parent > 0).then(|| self.steps[step.parent])
        });
        let mut chunks: Vec<_> =
            path.map(|step| (self.members[step.member].worker, step.chunk)).collect();
        chunks.reverse();
        chunks
    }
}
