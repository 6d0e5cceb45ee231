//! The shuffle of `Pattern::Free`, whose transfers may be interrupted.
//!
//! A sender that feeds all receivers in proportion keeps the largest receiver busy for that receiver's share δ of the time. So
//! c = min(channels, 1/δ) senders can send at once, as on c lanes. On those lanes the senders are preemptive tasks with release times. If c is not
//! whole, the last lane is slower.

pub(super) mod lane_uses;
mod rotation;
mod traffic;

use std::sync::Arc;

use itertools::Itertools;

use super::{Sender, Shuffle};
use crate::Transfer;
use crate::limits::ROUNDING;
use lane_uses::{LaneUse, between};
use rotation::{Rotation, Visit};
pub(super) use traffic::Traffic;

/// The soonest end of preemptive tasks on `lanes` lanes. Each task is (release time, length).
pub(crate) fn end(tasks: impl Iterator<Item = (f64, f64)>, lanes: f64) -> f64 {
    let mut events: Vec<(f64, i32)> =
        tasks.flat_map(|(ready, length)| [(ready + length, 1), (ready, -1)]).collect();
    events.sort_by(|a, b| b.0.total_cmp(&a.0));
    // The work that cannot be done before a time must fit on the lanes after it.
    let mut end = events.first().map_or(0.0, |event| event.0);
    let (mut later_work, mut running, mut previous) = (0.0, 0, end);
    for (time, change) in events {
        later_work += f64::from(running) * (previous - time);
        (running, previous) = (running + change, time);
        end = end.max(time + later_work / lanes);
    }
    end
}

/// The transfers, one interval at a time. Between two cuts (times at which a lane changes hands) the same senders hold
/// the lanes, and each goes once round the bins of receivers.
pub(super) fn transfers(shuffle: &Shuffle) -> impl Iterator<Item = Transfer> {
    let lane_uses::Layout { cuts, lane_uses, leftovers } = lane_uses::lay_out(shuffle);
    let rotation = Arc::new(Rotation::new(&shuffle.receivers, shuffle.lanes));
    let mut waiting = lane_uses.into_iter().peekable();
    let mut active: Vec<LaneUse> = Vec::new();
    let intervals = (1..cuts.len()).flat_map(move |cut| {
        active.retain(|lane_use| lane_use.cuts.end >= cut);
        active.extend(waiting.peeking_take_while(|lane_use| lane_use.cuts.start < cut));
        let mut fast_lanes = 0..;
        let on_lane = |lane_use: &LaneUse| {
            let lane = if lane_use.is_slow { None } else { fast_lanes.next() };
            let progress = [cut - 1, cut].map(|cut| lane_use.progress_at(cut, &cuts));
            let (sender, time) = (&shuffle.senders[lane_use.sender], [cuts[cut - 1], cuts[cut]]);
            let lane = lane.unwrap_or(shuffle.lanes as usize);
            let visits = Arc::clone(&rotation).visits(lane, progress);
            visits.filter(|visit| !is_negligible(shuffle, visit)).map(move |visit| {
                let start = between(time, visit.start).max(sender.ready);
                shuffle.transfer(sender, visit.receiver, visit.share, start)
            })
        };
        active.iter().map(on_lane).kmerge_by(|a, b| a.start < b.start)
    });
    intervals.chain(
        leftovers.into_iter().flat_map(|sender| at_the_end(shuffle, &shuffle.senders[sender])),
    )
}

/// Whether a visit is an almost empty one, which arises where rounding separates two edges that are equal in theory.
fn is_negligible(shuffle: &Shuffle, visit: &Visit) -> bool {
    visit.share <= ROUNDING * shuffle.receivers.get(visit.receiver).unwrap_or(&1.0)
}

/// The transfers of a sender whose time is lost in the rounding.
fn at_the_end(shuffle: &Shuffle, sender: &Sender) -> impl Iterator<Item = Transfer> {
    let receivers = if shuffle.receivers.is_empty() { &[1.0][..] } else { &shuffle.receivers };
    (receivers.iter().enumerate())
        .map(move |(receiver, &share)| shuffle.transfer(sender, receiver, share, shuffle.duration))
}
