//! When the machines of a free shuffle are busy, from its lane uses alone.

use std::ops::Range;

use itertools::Itertools;

use super::Shuffle;
use super::lane_uses::{self, LaneUse, Layout, between};
use super::rotation::Rotation;
use crate::shuffle::busy::slices::{Role, spread};

pub(crate) struct Traffic<'a> {
    shuffle: &'a Shuffle,
    layout: Layout,
    rotation: Rotation,
}

impl<'a> Traffic<'a> {
    pub fn new(shuffle: &'a Shuffle) -> Self {
        let rotation = Rotation::new(&shuffle.receivers, shuffle.lanes);
        Self { shuffle, layout: lane_uses::lay_out(shuffle), rotation }
    }

    /// An estimate of the number of transfers: a sender visits each bin in each of its intervals, and each receiver at least once.
    pub fn most_transfers(&self) -> usize {
        let Shuffle { senders, receivers, .. } = self.shuffle;
        let intervals: f64 =
            self.layout.lane_uses.iter().map(|lane_use| lane_use.cuts.len() as f64).sum();
        let pairs = senders.len() as f64 * receivers.len() as f64;
        (intervals * self.rotation.bins.len() as f64 + pairs) as usize
    }

    pub fn gather(&self, slices: usize, report: &mut impl FnMut(Role, Range<f64>)) {
        let Layout { cuts, leftovers, .. } = &self.layout;
        if let [first, .., last] = cuts[..] {
            let longest = (last - first) / slices as f64;
            self.gather_senders(longest, report);
            self.gather_receivers(longest, report);
        }
        for sender in leftovers.iter().map(|&rank| &self.shuffle.senders[rank]) {
            let (length, end) = (sender.output * self.shuffle.transfer_rate, self.shuffle.duration);
            report(Role::Sender(sender.index), (end - length).max(sender.ready)..end);
        }
    }

    fn gather_senders(&self, longest: f64, report: &mut impl FnMut(Role, Range<f64>)) {
        let Layout { cuts, lane_uses, .. } = &self.layout;
        for lane_use in lane_uses {
            let sender = &self.shuffle.senders[lane_use.sender];
            let time = cuts[lane_use.cuts.start].max(sender.ready)..cuts[lane_use.cuts.end];
            let role = Role::Sender(sender.index);
            if lane_use.is_slow {
                let busy = self.shuffle.lanes.fract() * (time.end - time.start);
                spread(role, busy, time, longest, report);
            } else {
                report(role, time);
            }
        }
    }

    /// Reports the receivers' busy times. Short intervals are joined into slices that start and end at cuts, because at
    /// a cut the senders' progress tells how much each receiver has got.
    fn gather_receivers(&self, longest: f64, report: &mut impl FnMut(Role, Range<f64>)) {
        let Layout { cuts, lane_uses, .. } = &self.layout;
        let mut waiting = lane_uses.iter().peekable();
        let (mut active, mut first) = (Vec::<&LaneUse>::new(), 0);
        while first + 1 < cuts.len() {
            let joined = cuts[first + 1..].partition_point(|cut| cut - cuts[first] <= longest);
            let last = first + joined.max(1);
            active.retain(|lane_use| lane_use.cuts.end > first);
            active.extend(waiting.peeking_take_while(|lane_use| lane_use.cuts.start < last));
            let sent = TimeByProgress::new(
                active.iter().map(|lane_use| self.part_sent(lane_use, first..last)),
            );
            for (index, bin) in self.rotation.bins.iter().enumerate() {
                // In an interval longer than a slice, it matters when the lanes come by this bin.
                let stays = match joined {
                    0 => self.rotation.stays(index, active.len()),
                    _ => [0.0..0.0, 0.0..1.0],
                };
                let stay: f64 = stays.iter().map(|part| part.end - part.start).sum();
                let mut before = 0.0;
                for &(receiver, edge) in &bin.members {
                    let until = sent.until(edge);
                    let busy = bin.share * (until - std::mem::replace(&mut before, until));
                    for part in stays.iter().filter(|part| busy > 0.0 && !part.is_empty()) {
                        let [start, end] = [part.start, part.end]
                            .map(|part| between([cuts[first], cuts[last]], part));
                        let busy = busy * (part.end - part.start) / stay;
                        spread(Role::Receiver(receiver), busy, start..end, longest, report);
                    }
                }
            }
            first = last;
        }
    }

    /// How far a sender gets through its output between two cuts, and its time for all of it.
    fn part_sent(&self, lane_use: &LaneUse, within: Range<usize>) -> (Range<f64>, f64) {
        let [from, to] = [within.start.max(lane_use.cuts.start), within.end.min(lane_use.cuts.end)]
            .map(|cut| lane_use.progress_at(cut, &self.layout.cuts));
        (from..to, self.shuffle.senders[lane_use.sender].output * self.shuffle.transfer_rate)
    }
}

/// For a progress p from 0 to 1, the time that some senders spend within one slice on the first p of their outputs.
/// Each receiver of a bin is served during one range of progress, so its busy time follows from two look-ups.
struct TimeByProgress {
    /// By progress: (progress, the time up to it, the slope after it).
    corners: Vec<(f64, f64, f64)>,
}

impl TimeByProgress {
    fn new(parts: impl Iterator<Item = (Range<f64>, f64)>) -> Self {
        let changes = parts
            .flat_map(|(part, length)| [(part.start, length, 1), (part.end, -length, -1)])
            .sorted_by(|a, b| a.0.total_cmp(&b.0));
        let (mut corners, mut open) = (vec![(0.0, 0.0, 0.0)], 0);
        for (progress, change, opened) in changes {
            let (previous, time, slope) = corners[corners.len() - 1];
            open += opened;
            // Rounding must not leave a slope where nobody sends.
            let next_slope = if open == 0 { 0.0 } else { slope + change };
            corners.push((progress, time + slope * (progress - previous), next_slope));
        }
        Self { corners }
    }

    fn until(&self, progress: f64) -> f64 {
        let passed = self.corners.partition_point(|corner| corner.0 <= progress);
        let (from, time, slope) = self.corners[passed - 1];
        time + slope * (progress - from)
    }
}
