//! Shares that keep a number of lanes busy to the end.
//!
//! A lane is one of the transfers that a shuffle can keep going at once. The last machine on a lane sends until the
//! end, and each earlier machine sends until the next machine on its lane is ready. Such shares are optimal for
//! identical mappers, and for any mappers on one lane.

use crate::limits::ROUNDING;
use crate::model::equal_shares;
use crate::stage::Stage;

/// A smaller share is lost in the rounding of the times, and not worth a machine.
const NEGLIGIBLE_SHARE: f64 = 1e-15;

#[derive(Clone, Copy)]
pub(crate) struct LaneFilling<'a> {
    pub stage: &'a Stage,
    pub lanes: f64,
    /// The time that one lane needs for the whole output.
    pub work: f64,
    /// The largest share allowed.
    pub cap: f64,
}

pub(crate) struct FilledShares {
    /// By rank.
    pub shares: Vec<f64>,
    /// When the last transfer ends, less the first start-up.
    pub time: f64,
}

impl<'a> LaneFilling<'a> {
    pub fn new(stage: &'a Stage, lanes: f64) -> Self {
        Self { stage, lanes, work: stage.work(), cap: f64::INFINITY }
    }

    /// About the steps that [`run`](Self::run) and timing its result take.
    pub fn steps(stage: &Stage) -> usize {
        200 + stage.count * if stage.layer == 0 { 60 } else { 150 }
    }

    pub fn run(self) -> FilledShares {
        let count = self.stage.count;
        let is_idle =
            self.work == 0.0 && self.stage.layer > 0 && !self.stage.has_unequal_reducers();
        if is_idle || self.cap.min(1.0) * count as f64 <= 1.0 + ROUNDING {
            let slowest = if self.stage.layer > 0 { count - 1 } else { 0 };
            let time = self.stage.ready(slowest, 1.0 / count as f64) + self.work / self.lanes;
            return FilledShares { shares: equal_shares(count), time };
        }
        let mut ready = vec![0.0; count];
        let guess = self.stage.ready(0, 1.0 / count as f64) + self.work / self.lanes;
        soonest(count, guess, |time, shares| self.fill(time, shares, &mut ready))
    }

    /// From the last rank back, gives each machine the largest share that it can compute and send before its follower
    /// on the lane starts to send, or by `time` if it has no follower. `ready` receives those starts.
    fn fill(&self, time: f64, shares: &mut [f64], ready: &mut [f64]) {
        let (whole, fraction) = (self.lanes as usize, self.lanes.fract());
        // A share may exceed 1, so that the total still grows with the time where it reaches 1.
        let mut most = self.cap.min(2.0);
        let are_identical_reducers = self.stage.layer > 0 && !self.stage.has_unequal_reducers();
        let mut slack = 0.0;
        for rank in (0..shares.len()).rev() {
            let follower = |ahead: usize| ready.get(rank + ahead).copied().unwrap_or(time);
            // The follower is `lanes` ranks later. For a fractional number of lanes, interpolate between two ranks.
            let (near, far) = (follower(whole), follower(whole + 1));
            let room = slack + near + fraction * (far - near);
            let share = self.stage.share_within(rank, room, self.work, most);
            (shares[rank], ready[rank]) = (share, self.stage.ready(rank, share).min(room));
            if !are_identical_reducers && share == self.cap {
                // A machine whose share is capped has time to spare, so it sends as late as it can.
                ready[rank] = ready[rank].max(room - self.work * share);
            } else if are_identical_reducers {
                let is_capped = share == self.cap;
                slack =
                    if is_capped { (room - ready[rank] - self.work * share).max(0.0) } else { 0.0 };
                most = share;
            }
        }
    }
}

/// The least time at which the shares that `fill` writes sum to 1, and those shares. Their sum must grow with the time.
pub(crate) fn soonest(
    count: usize,
    guess: f64,
    mut fill: impl FnMut(f64, &mut [f64]),
) -> FilledShares {
    let mut shares = vec![0.0; count];
    let mut surplus = |time: f64| {
        fill(time, &mut shares);
        shares.iter().sum::<f64>() - 1.0
    };
    let time = first_root(guess, &mut surplus);
    let total = 1.0 + surplus(time);
    for share in &mut shares {
        *share = if *share < NEGLIGIBLE_SHARE * total { 0.0 } else { *share / total };
    }
    // If too much was handed out, scaling the time down in proportion undershoots, so the time remains a lower bound.
    FilledShares { shares, time: time / total.max(1.0) }
}

/// The first root at or above 0 of a rising function, by the Illinois variant of the secant method.
fn first_root(guess: f64, rising: &mut impl FnMut(f64) -> f64) -> f64 {
    const TOLERANCE: f64 = 1e-13;
    let mut low = (0.0, rising(0.0));
    if low.1 >= -TOLERANCE {
        return 0.0;
    }
    let guess = guess.max(f64::MIN_POSITIVE);
    let mut high = (guess, rising(guess));
    while high.1 < -TOLERANCE && high.0.is_finite() {
        low = high;
        high = (2.0 * high.0, rising(2.0 * high.0));
    }
    let (mut found, mut last_was_high) = (high.1 <= TOLERANCE, None);
    for step in 1.. {
        if found || high.0 - low.0 <= NEGLIGIBLE_SHARE * high.0 || step > 400 {
            break;
        }
        // A kink can stall the secant method, so after eight steps every other step is a bisection.
        let part = if step > 8 && step % 2 == 0 { 0.5 } else { low.1 / (low.1 - high.1) };
        let time = low.0 + part * (high.0 - low.0);
        let value = rising(time);
        found = value.abs() <= TOLERANCE;
        let is_high = found || value > 0.0;
        let (moved, kept) = if is_high { (&mut high, &mut low) } else { (&mut low, &mut high) };
        *moved = (time, value);
        if last_was_high.replace(is_high) == Some(is_high) {
            kept.1 /= 2.0;
        }
    }
    high.0
}

/// The mappers' shares if every reducer reads the mappers in starting order, following the previous reducer. The
/// result's `time` is when the first reducer has read everything.
pub(crate) fn pipelined_fill(mappers: &Stage, reducers: usize) -> FilledShares {
    LaneFilling { work: mappers.work() / reducers as f64, ..LaneFilling::new(mappers, 1.0) }.run()
}
