//! List scheduling in O(log m) per message: whenever the sender is free, it serves the best-ranked
//! worker that has room. Chunks are cut to end by a deadline, which is then tightened.

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::Meter;

use super::PricedWorkers;
use super::lookahead::{Candidate, Lookahead};
use super::variants::{RANKINGS, RankedWorker, Start, Variant, variants_of};
use crate::MAX_MESSAGES;
use crate::bound::SteadyState;
use crate::model::{Chunks, Timer};
use crate::ready_queue::ReadyQueue;
use crate::tolerance::NEGLIGIBLE_SHARE;

/// Deadlines are tightened to within this share.
const PRECISION: f64 = 2e-4;

enum Queue {
    Plain(ReadyQueue),
    Lookahead(Lookahead),
}

/// The chunks of the first ranking, without a deadline.
pub(super) fn first_variant(
    priced: &PricedWorkers,
    load: f64,
    meter: &mut Meter,
) -> Option<Chunks> {
    Some(variants_of(priced, &RANKINGS, false).next()?.run(priced, load, f64::INFINITY, meter)?.1)
}

/// The chunks of the best variant. The first variant is run even if the meter's round of work is over.
pub(super) fn best_variant(
    priced: &PricedWorkers,
    load: f64,
    floor: f64,
    meter: &mut Meter,
) -> Option<Chunks> {
    // For a long job, the variants are compared on a part of the load. That part has enough messages that its start and
    // end do not decide the comparison.
    let messages = priced.messages(load);
    let share = ((2_000.0 + 100.0 * priced.members.len() as f64) / messages).min(1.0);
    let until = meter.spent() + meter.remaining() / 3;
    let mut best: Option<(f64, Chunks, Variant)> = None;
    for variant in variants_of(priced, &RANKINGS, share == 1.0) {
        if meter.is_cut_short() || best.is_some() && (!meter.running() || meter.spent() > until) {
            break;
        }
        let to_beat = best.as_ref().map_or(f64::INFINITY, |best| best.0);
        if let Some((makespan, chunks)) =
            variant.tighten(priced, load * share, floor * share, to_beat, meter)
        {
            best = Some((makespan, chunks, variant));
        }
    }
    let (_, chunks, variant) = best?;
    if share == 1.0 {
        return Some(chunks);
    }
    Some(variant.tighten(priced, load, floor, f64::INFINITY, meter)?.1)
}

/// The shortest list of chunks with which any variant ends by `deadline`.
pub(crate) fn fewest_by(
    priced: &PricedWorkers,
    load: f64,
    deadline: f64,
    meter: &mut Meter,
) -> Option<Chunks> {
    let mut fewest: Option<Chunks> = None;
    // Only the first two rankings respond to the price of a message.
    for variant in variants_of(priced, &RANKINGS[..2], true) {
        if !meter.spend(50 * priced.members.len()) {
            break;
        }
        let chunks = variant.run(priced, load, deadline, meter).map(|found| found.1);
        fewest = fewest.into_iter().chain(chunks).min_by_key(Vec::len);
    }
    fewest
}

impl Variant {
    /// Bisects on the deadline, and returns the least makespan found with its chunks. `None` if the variant cannot end
    /// before `to_beat`.
    fn tighten(
        &self,
        priced: &PricedWorkers,
        load: f64,
        floor: f64,
        to_beat: f64,
        meter: &mut Meter,
    ) -> Option<(f64, Chunks)> {
        let spent_before = meter.spent();
        // Chunks are cut to end exactly at the deadline, so the deadline must lie before the
        // makespan to beat.
        let mut best = self.run(priced, load, to_beat * (1.0 - PRECISION), meter)?;
        let longest = |&(worker, chunk): &(usize, f64)| priced.nodes[worker].duration(chunk);
        // Balancing the ends cannot gain more than the last chunks take.
        let mut low = floor.max(best.0 - 3.0 * best.1.iter().map(longest).fold(0.0, f64::max));
        // Stop bisecting when the round has work left for only three more runs. In a long job, later stages gain more
        // from that work.
        let reserve = 3 * (meter.spent() - spent_before);
        while best.0 - low > PRECISION * best.0 && meter.running() && meter.remaining() > reserve {
            let deadline = 0.5 * (low + best.0);
            match self.run(priced, load, deadline, meter) {
                Some(found) => best = found,
                None => low = deadline,
            }
        }
        Some(best)
    }

    fn queue(&self, priced: &PricedWorkers) -> Queue {
        if !self.looks_ahead {
            return Queue::Plain(ReadyQueue::new(self.first_reserve));
        }
        let sender_price = priced.prices.sender;
        let candidate = |&RankedWorker { worker, chunk }: &RankedWorker| {
            let node = &priced.nodes[worker];
            let profit = SteadyState::of(node, priced.best_parts(worker)).profit(sender_price);
            let sending = node.sending(chunk);
            Candidate {
                sending,
                price: profit.max(0.0),
                loss: (sender_price * sending - chunk).max(0.0),
            }
        };
        Queue::Lookahead(Lookahead::new(self.ranking.iter().map(candidate).collect(), sender_price))
    }

    /// The makespan and the chunks, if all of `load` is done by `deadline`.
    fn run(
        &self,
        priced: &PricedWorkers,
        load: f64,
        deadline: f64,
        meter: &mut Meter,
    ) -> Option<(f64, Chunks)> {
        let mut timer = Timer::new(priced.nodes);
        let mut queue = self.queue(priced);
        let is_ramp = matches!(self.start, Start::Ramp { .. });
        let mut reserves =
            self.first_reserve..if self.looks_ahead { 0 } else { self.ranking.len() };
        let mut growth =
            vec![if self.start == Start::Doubling { 0.25 } else { 1.0_f64 }; self.ranking.len()];
        let (mut chunks, mut left) = (Vec::new(), load);
        while left > load * NEGLIGIBLE_SHARE && chunks.len() < MAX_MESSAGES {
            let next = match &mut queue {
                Queue::Plain(queue) if is_ramp => queue.take_first_free(),
                Queue::Plain(queue) => queue.take_best_free(timer.clock()),
                Queue::Lookahead(queue) => queue.take(timer.clock()),
            };
            let Some(rank) = next.or_else(|| reserves.next()) else { break };
            let RankedWorker { worker, chunk: full } = self.ranking[rank];
            let node = &priced.nodes[worker];
            let size_at = |time: f64, doubled: f64| match self.start {
                Start::Ramp { first, growth } => full.min((first + growth * time) / node.compute),
                _ => full * doubled,
            };
            let wanted = size_at(timer.clock(), growth[rank]).min(left);
            let start = timer.clock().max(timer.room_at(worker, wanted));
            // The largest chunk that this worker can still receive and compute by the deadline.
            let in_time = ((deadline - start - node.startup) / (node.transfer + node.compute))
                .min((deadline - timer.done_at(worker)) / node.compute);
            let chunk = wanted.min(in_time);
            // A tiny last chunk would delay the other workers by more than it gains.
            if chunk < wanted
                && chunk * (node.transfer + node.compute)
                    <= 0.25 * node.startup + RELATIVE_TOLERANCE * deadline
            {
                continue;
            }
            let previous_done = timer.done_at(worker);
            timer.send(worker, chunk);
            chunks.push((worker, chunk));
            left -= chunk;
            if !meter.spend(16 + usize::from(self.looks_ahead) * Lookahead::STEPS)
                && meter.is_cut_short()
            {
                return None;
            }
            growth[rank] = (2.0 * growth[rank]).min(1.0);
            if chunk == wanted {
                let room_at =
                    timer.room_at(worker, size_at(timer.clock(), growth[rank])).max(previous_done);
                match &mut queue {
                    Queue::Plain(queue) if is_ramp => queue.put(rank, room_at.max(timer.clock())),
                    Queue::Plain(queue) => queue.put(rank, room_at),
                    Queue::Lookahead(queue) => queue.put(rank, room_at, timer.done_at(worker)),
                }
            }
        }
        meter.spend(8 * priced.nodes.len() + 50);
        (left <= load * NEGLIGIBLE_SHARE).then(|| (timer.makespan(), chunks))
    }
}
