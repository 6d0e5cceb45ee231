//! Puts the senders on the lanes, by the method of Sahni and Cho (1980) with time run backwards from the shuffle's end.
//! In backward time every sender is available from 0, and the moment at which it was ready becomes its deadline.

use std::collections::VecDeque;
use std::ops::Range;

use itertools::Itertools;

use crate::shuffle::Shuffle;

/// A cut is a time at which a lane changes hands. Cuts that are closer than this share of the shuffle's duration become one.
const CUT_TOLERANCE: f64 = 1e-13;

/// A stretch for which a sender holds a lane.
pub(super) struct LaneUse {
    pub sender: usize,
    pub cuts: Range<usize>,
    pub is_slow: bool,
    /// The share of its output that the sender has sent at the start of the stretch, and at the end.
    progress: [f64; 2],
}

impl LaneUse {
    pub fn progress_at(&self, cut: usize, times: &[f64]) -> f64 {
        let (start, end) = (times[self.cuts.start], times[self.cuts.end]);
        between(self.progress, (times[cut] - start) / (end - start))
    }
}

pub(super) struct Layout {
    /// The times at which a lane changes hands.
    pub cuts: Vec<f64>,
    /// Sorted by the cut at which each starts.
    pub lane_uses: Vec<LaneUse>,
    /// The senders that hold no lane, since their sending is so short that it falls within one cut.
    pub leftovers: Vec<usize>,
}

pub(super) fn lay_out(shuffle: &Shuffle) -> Layout {
    let end = shuffle.duration;
    let bookings = book(shuffle);
    let mut marks: Vec<f64> =
        bookings.iter().flatten().flat_map(|(time, _)| [time.start, time.end]).collect();
    marks.sort_by(f64::total_cmp);
    marks.dedup_by(|later, kept| *later - *kept <= CUT_TOLERANCE * end);
    let cuts: Vec<f64> = marks.iter().rev().map(|mark| end - mark).collect();
    let cut_at = |time: f64| marks.len() - marks.partition_point(|&mark| mark <= time);

    let (mut lane_uses, mut leftovers) = (Vec::new(), Vec::new());
    for (sender, booked) in bookings.iter().enumerate() {
        let snapped =
            booked.iter().rev().map(|(time, speed)| (cut_at(time.end)..cut_at(time.start), *speed));
        let snapped: Vec<_> = snapped.filter(|(held, _)| !held.is_empty()).collect();
        let amount =
            |(held, speed): &(Range<usize>, f64)| speed * (cuts[held.end] - cuts[held.start]);
        let (total, mut done) = (snapped.iter().map(amount).sum::<f64>(), 0.0);
        if snapped.is_empty() {
            leftovers.push(sender);
        }
        for lane_use in snapped {
            let before = done;
            done += amount(&lane_use);
            let progress = [before / total, done / total];
            let (cuts, speed) = lane_use;
            lane_uses.push(LaneUse { sender, cuts, is_slow: speed < 1.0, progress });
        }
    }
    lane_uses.sort_by_key(|lane_use| lane_use.cuts.start);
    Layout { cuts, lane_uses, leftovers }
}

/// For each sender, the stretches that it holds in backward time, with the speed of each.
fn book(shuffle: &Shuffle) -> Vec<Vec<(Range<f64>, f64)>> {
    let count = shuffle.lanes.ceil() as usize;
    // At each time, `lanes[order[i]]` is the i-th fastest lane that nobody holds. Every sender
    // removes an entry from the middle of `order`, so the entries are `u32`s, which are quick to move.
    let mut lanes = vec![SpeedProfile::default(); count + 1];
    let mut order: VecDeque<u32> = (0..=count as u32).collect();
    let ranks: Vec<usize> = (0..count).collect();
    let mut bookings = vec![Vec::new(); shuffle.senders.len()];
    let mut previous = 0.0;
    for (sender, (ready, length)) in
        shuffle.tasks().enumerate().sorted_by(|a, b| b.1.0.total_cmp(&a.1.0))
    {
        let due = shuffle.duration - ready;
        if due > previous {
            for rank in (0..count).rev() {
                let speeds = &mut lanes[order[rank] as usize];
                // If this lane is at full speed already, so are all the faster lanes.
                if speeds.at(previous) == 1.0 {
                    break;
                }
                speeds.set_from(previous, (shuffle.lanes - rank as f64).min(1.0));
            }
            previous = due;
        }
        // Combine the slowest lane that can carry the whole sender by its deadline with the next slower lane.
        let enough =
            ranks.partition_point(|&rank| lanes[order[rank] as usize].capacity(due) >= length);
        let slowest = enough.saturating_sub(1);
        let [fast, slow] = [slowest, slowest + 1].map(|rank| order[rank] as usize);
        let (taken, left) = take(&lanes[fast], &lanes[slow], due, length);
        (lanes[fast], lanes[slow]) = (left, SpeedProfile::default());
        order.remove(slowest + 1);
        order.push_back(slow as u32);
        bookings[sender] = taken.stretches(due).filter(|(_, speed)| *speed > 0.0).collect();
    }
    bookings
}

/// Books `length` of work, on `fast` until some switching time and on `slow` after that time. Returns the booked
/// speeds, and the unbooked parts of both lanes joined into one lane.
fn take(
    fast: &SpeedProfile,
    slow: &SpeedProfile,
    due: f64,
    length: f64,
) -> (SpeedProfile, SpeedProfile) {
    let (mut taken, mut left) = (SpeedProfile::default(), SpeedProfile::default());
    let mut missing = length - slow.capacity(due);
    let changes = fast.0.iter().merge_by(&slow.0, |a, b| a.0 <= b.0).map(|change| change.0);
    for (from, to) in changes.chain([due]).tuple_windows().filter(|(from, to)| from < to) {
        let (high, low) = (fast.at(from), slow.at(from));
        let gain = (high - low) * (to - from);
        let switch = match missing {
            ..=0.0 => from,
            _ if gain <= missing => to,
            _ => (from + missing / (high - low)).min(to),
        };
        missing -= gain;
        for (start, end, mine, other) in [(from, switch, high, low), (switch, to, low, high)] {
            if start < end {
                taken.set_from(start, mine);
                left.set_from(start, other);
            }
        }
    }
    (taken, left)
}

/// A speed that changes in steps, as (from when, speed). Before the first entry the speed is 0.
#[derive(Clone, Default)]
struct SpeedProfile(Vec<(f64, f64)>);

impl SpeedProfile {
    fn at(&self, time: f64) -> f64 {
        self.0.iter().rfind(|change| change.0 <= time).map_or(0.0, |change| change.1)
    }

    /// `time` must be later than every change so far.
    fn set_from(&mut self, time: f64, speed: f64) {
        if self.at(time) != speed {
            self.0.push((time, speed));
        }
    }

    fn stretches(&self, until: f64) -> impl Iterator<Item = (Range<f64>, f64)> {
        let ends = self.0.iter().skip(1).map(|change| change.0).chain([until]);
        self.0.iter().zip(ends).map(|(&(from, speed), to)| (from..to, speed))
    }

    fn capacity(&self, until: f64) -> f64 {
        self.stretches(until).map(|(time, speed)| speed * (time.end - time.start)).sum()
    }
}

/// The value `part` of the way from one to the other. It is exact at both ends, so that neighbouring stretches meet.
pub(crate) fn between([from, to]: [f64; 2], part: f64) -> f64 {
    if part >= 1.0 { to } else { from + part * (to - from) }
}
