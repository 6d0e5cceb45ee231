//! Which receiver each lane serves at each moment of an interval, so that no two lanes meet at a receiver.
//!
//! Receivers are grouped into *bins*, whose shares add up to at most 1 / lanes. A lane stays at each bin for that bin's
//! share of the interval. Within a bin, a sender serves the receivers one after another, and resumes where it stopped
//! in its previous interval. So the transfers of an interval grow with the lanes, not with the receivers.

use std::ops::Range;
use std::sync::Arc;

use itertools::Either;
use loadplan_core::solver::Meter;

use super::lane_uses::between;
use crate::model::running_sums;
use crate::shuffle::matching;
use crate::stage::LANE_TOLERANCE;

/// A smaller part of an interval is rounding.
const NEGLIGIBLE_SHARE: f64 = 1e-13;

pub(super) struct Rotation {
    pub bins: Vec<Bin>,
    moves: Moves,
}

pub(super) struct Bin {
    pub share: f64,
    /// Each receiver, and where its part of the bin ends; the last ends at 1.
    pub members: Vec<(usize, f64)>,
}

enum Moves {
    /// The bins lie round a circle with these edges, and the lanes go round it evenly spaced.
    Circle { edges: Vec<f64>, lanes: f64 },
    /// Each lane's moves, in order of time.
    Listed(Vec<Vec<Move>>),
}

/// A lane's stay at a bin.
#[derive(Clone, Copy)]
struct Move {
    bin: usize,
    /// The start and the end of the stay, as fractions of the interval.
    time: [f64; 2],
    /// The same start and end, as fractions of the lane's total time at this bin.
    part: [f64; 2],
}

pub(super) struct Visit {
    pub receiver: usize,
    /// When the transfer to the receiver starts, as a fraction of the interval.
    pub start: f64,
    /// What the transfer carries, as a share of the sender's whole output.
    pub share: f64,
}

impl Rotation {
    pub fn new(receivers: &[f64], lanes: f64) -> Self {
        let bins = bins(if receivers.is_empty() { &[1.0] } else { receivers }, lanes);
        let moves = if receivers.is_empty() {
            let stay = Move { bin: 0, time: [0.0, 1.0], part: [0.0, 1.0] };
            Moves::Listed(vec![vec![stay]; lanes as usize])
        } else if lanes.fract() == 0.0 {
            let edges = running_sums(bins.iter().map(|bin| bin.share));
            let total = edges[bins.len()];
            Moves::Circle { edges: edges.iter().map(|edge| edge / total).collect(), lanes }
        } else {
            Moves::Listed(matched_moves(&bins, lanes))
        };
        Self { bins, moves }
    }

    /// Two ranges, as fractions of an interval and in order, that cover every stay of the first `busy` lanes at `bin`.
    pub fn stays(&self, bin: usize, busy: usize) -> [Range<f64>; 2] {
        let Moves::Circle { edges, lanes } = &self.moves else { return [0.0..0.0, 0.0..1.0] };
        let (first, last) = (edges[bin] - busy.saturating_sub(1) as f64 / lanes, edges[bin + 1]);
        if first >= 0.0 {
            [0.0..0.0, first..last]
        } else {
            [0.0..last, (first + 1.0).max(last)..1.0]
        }
    }

    /// The transfers of the sender on `lane` in one interval. `progress` is the share of its output that the sender has
    /// sent at the start of the interval, and at the end.
    pub fn visits(self: Arc<Self>, lane: usize, progress: [f64; 2]) -> impl Iterator<Item = Visit> {
        let moves = match &self.moves {
            Moves::Circle { .. } => self.bins.len() + 1,
            Moves::Listed(moves) => moves[lane].len(),
        };
        (0..moves).flat_map(move |step| {
            let Move { bin, time, part } = self.nth_move(lane, step);
            let [from, to] = part.map(|part| between(progress, part));
            let members = &self.bins[bin].members;
            let first = members.partition_point(|member| member.1 <= from);
            let last = members.partition_point(|member| member.1 < to);
            let visit = move |bin: &Bin, member: usize| {
                let start = if member == first { from } else { bin.members[member - 1].1 };
                let (receiver, end) = bin.members[member];
                let share = bin.share * (end.min(to) - start);
                Visit { receiver, start: between(time, (start - from) / (to - from)), share }
            };
            if from >= to || first == last {
                Either::Left((from < to).then(|| visit(&self.bins[bin], first)).into_iter())
            } else {
                let rotation = Arc::clone(&self);
                let members = first..members.len().min(last + 1);
                Either::Right(members.map(move |member| visit(&rotation.bins[bin], member)))
            }
        })
    }

    fn nth_move(&self, lane: usize, step: usize) -> Move {
        let (edges, offset) = match &self.moves {
            Moves::Listed(moves) => return moves[lane][step],
            Moves::Circle { edges, lanes } => (edges, lane as f64 / lanes),
        };
        let count = self.bins.len();
        // The lane starts inside its `home` bin, with the fraction `ahead` of that bin still to go. The lane's last
        // step comes back to the same bin for the rest.
        let home = edges.partition_point(|&edge| edge <= offset + NEGLIGIBLE_SHARE) - 1;
        let offset = if offset - edges[home] <= NEGLIGIBLE_SHARE { edges[home] } else { offset };
        let ahead = (edges[home + 1] - offset) / (edges[home + 1] - edges[home]);
        let (bin, turn) = ((home + step) % count, ((home + step) / count) as f64);
        let time = [bin, bin + 1].map(|edge| (edges[edge] + turn - offset).clamp(0.0, 1.0));
        let part = [if step == count { ahead } else { 0.0 }, if step == 0 { ahead } else { 1.0 }];
        Move { bin, time, part }
    }
}

fn bins(receivers: &[f64], lanes: f64) -> Vec<Bin> {
    let mut bins: Vec<Bin> = Vec::new();
    for (receiver, &share) in receivers.iter().enumerate().filter(|(_, share)| **share > 0.0) {
        match bins.last_mut() {
            Some(bin) if (bin.share + share) * lanes <= 1.0 + LANE_TOLERANCE => {
                bin.share += share;
                bin.members.push((receiver, bin.share));
            }
            _ => bins.push(Bin { share, members: vec![(receiver, share)] }),
        }
    }
    for bin in &mut bins {
        bin.members.iter_mut().for_each(|member| member.1 /= bin.share);
    }
    bins
}

/// The moves when the last lane is slower. On a circle the other lanes would catch up with it, so matchings are used.
fn matched_moves(bins: &[Bin], lanes: f64) -> Vec<Vec<Move>> {
    let count = lanes.ceil() as usize;
    let amounts: Vec<_> = itertools::iproduct!(0..count, 0..bins.len())
        .map(|(lane, bin)| ((lane, bin), (lanes - lane as f64).min(1.0) * bins[bin].share))
        .collect();
    let (pieces, length) = matching::decompose(&amounts, count, &mut Meter::limited_to(u64::MAX));
    let mut moves = vec![Vec::new(); count];
    for piece in pieces {
        let (lane, bin) = amounts[piece.amount].0;
        let time = piece.time.map(|time| time / length);
        moves[lane].push(Move { bin, time, part: piece.part });
    }
    moves
}
