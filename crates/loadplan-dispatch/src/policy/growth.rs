//! Finds the size above which a worker becomes slower for each record.

use super::rule::Timing;
use super::small_sizes::SmallSizes;
use crate::ceiling::Ceiling;
use crate::tuning;

/// How large one worker's chunks may be.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Growth {
    pub probes_sent: u8,
    /// The largest load that it has done, halved for each chunk since.
    pub recent_load: f64,
    /// What one more chunk costs it, in seconds.
    pub overhead: f64,
    /// The longest delay that may be noise.
    pub noise_seconds: f64,
    /// Below this load, a slow chunk may be due to a few costly records rather than to its size.
    pub many_blocks: f64,
    /// The load above which it is slower for each record, as when memory runs out.
    pub ceiling: Ceiling,
    /// The seconds for each unit of load, overhead included: at the proven load, and at one too large.
    pub proven_pace: f64,
    slow_pace: f64,
    /// The most seconds that a chunk has lost by being too large.
    most_lost: f64,
    pub small_sizes: SmallSizes,
}

impl Growth {
    pub fn learn(&mut self, &Timing { load, seconds, forecast_seconds, .. }: &Timing) {
        // A time of 0 comes from a coarse clock, and no chunk must seem slow beside it.
        let pace = if seconds > 0.0 { seconds / load } else { f64::INFINITY };
        let proven = self.ceiling.proven;
        self.recent_load = load.max(self.recent_load / 2.0);
        // Near a ceiling the sizes differ little, so even a slight slowing must count.
        let tolerance = tuning::SLOWER.powf(0.25);
        let clear_seconds = seconds - self.noise_seconds;
        let is_unexpected = self.ceiling.refusals > 0
            || forecast_seconds.is_some_and(|forecast| clear_seconds > tuning::SLOWER * forecast);
        let is_larger = proven > 0.0 && load > tolerance * proven && load >= self.many_blocks;
        if is_larger && is_unexpected && clear_seconds > tolerance * self.proven_pace * load {
            self.ceiling.refuse(load, seconds - self.proven_pace * load);
            self.slow_pace = self.slow_pace.max(pace);
            self.most_lost = self.most_lost.max(seconds - self.proven_pace * load);
            return;
        }
        self.ceiling.accept(load, self.overhead);
        if tuning::CEILING_PRECISION * load >= proven {
            self.proven_pace = if is_larger && self.ceiling.refusals > 0 {
                pace.min(self.proven_pace)
            } else {
                pace
            };
            // The ceiling was a mistake if a smaller chunk is just as slow, or if the time that was lost has
            // since turned out to be within the noise.
            if tolerance * pace > self.slow_pace || self.most_lost < self.noise_seconds {
                self.ceiling.lift();
            }
        }
        if self.ceiling.refusals == 0 {
            (self.slow_pace, self.most_lost) = (0.0, 0.0);
        }
    }
}
