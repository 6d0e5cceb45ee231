//! Finds out whether a worker does best on very small chunks, as one does that pads a batch to its longest record.
//!
//! On such a worker single timings scatter widely, and no chunk stands out as slow. So the sizes are put in
//! classes, and the classes are compared by their mean pace. The leading class is used, unless the class
//! next to it could still be better.

use crate::tuning;

/// The blocks in a chunk of each class. The last class sets no limit.
const SIZES: [f64; 4] = [1.0, 4.0, 16.0, f64::INFINITY];

/// Sums over the chunks of one class, in which old chunks weigh less.
#[derive(Clone, Copy, Debug, Default)]
struct Class {
    chunks: f64,
    blocks: f64,
    seconds: f64,
    /// The sums of the logarithms of the chunks' paces, and of the squares of those logarithms.
    logs: f64,
    squares: f64,
}

impl Class {
    fn pace(&self) -> f64 {
        self.seconds / self.blocks
    }

    /// Whether it has about two chunks or more.
    fn is_measured(&self) -> bool {
        self.chunks > 1.5
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SmallSizes {
    classes: [Class; SIZES.len()],
    has_had_first: bool,
    /// Whether a chunk has taken no time, so that the clock is too coarse to compare small ones.
    is_clock_coarse: bool,
}

impl SmallSizes {
    /// Notes a chunk. The first is left out, since it may include a warm-up.
    pub fn observe(&mut self, blocks: f64, seconds: f64) {
        self.is_clock_coarse |= seconds <= 0.0;
        if !std::mem::replace(&mut self.has_had_first, true) || self.is_clock_coarse {
            return;
        }
        let (own, log) =
            (SIZES.partition_point(|&size| 2.0 * size <= blocks), (seconds / blocks).ln());
        // Fewer chunks are better where the pace is the same, so each class counts as a little quicker than the last.
        let seconds = seconds * tuning::PREFERENCE_FOR_SIZE.powi(own as i32);
        for (index, class) in self.classes.iter_mut().enumerate() {
            let (fading, new) = (1.0 - 1.0 / tuning::SIZE_MEMORY, f64::from(index == own));
            *class = Class {
                chunks: fading * class.chunks + new,
                blocks: fading * class.blocks + new * blocks,
                seconds: fading * class.seconds + new * seconds,
                logs: fading * class.logs + new * log,
                squares: fading * class.squares + new * log * log,
            };
        }
    }

    /// The most blocks for the next chunk.
    pub fn most_blocks(&self) -> f64 {
        // Blocks must be long enough to go alone. A few slow chunks can raise the mean, so this takes the geometric mean.
        let least_log = tuning::LEAST_BLOCK_SECONDS.ln();
        let excess: f64 =
            self.classes.iter().map(|class| class.logs - least_log * class.chunks).sum();
        if self.is_clock_coarse || excess < 0.0 {
            return f64::INFINITY;
        }
        let measured = || self.classes.iter().enumerate().filter(|(_, class)| class.is_measured());
        let Some((leader, best)) = measured().min_by(|a, b| a.1.pace().total_cmp(&b.1.pace()))
        else {
            return SIZES[0];
        };
        if leader + 1 == SIZES.len() {
            return SIZES[leader];
        }
        let (deviations, degrees) = measured().fold((0.0, 0.0), |sums, (_, class)| {
            (
                sums.0 + class.squares - class.logs.powi(2) / class.chunks,
                sums.1 + class.chunks - 1.0,
            )
        });
        let deviation = f64::max(deviations / degrees, 0.0).sqrt();
        let doubt = |class: &Class| deviation / class.chunks.sqrt();
        let shortfall = |class: &Class| (class.pace() / best.pace()).ln();
        // A trial of a smaller size loses less, so the leader must clearly beat it before a larger one is tried.
        if let Some(smaller) = leader.checked_sub(1).map(|index| &self.classes[index])
            && (!smaller.is_measured()
                || shortfall(smaller) < 2.0 * doubt(smaller).hypot(doubt(best)))
        {
            let is_smallers_turn =
                !smaller.is_measured() || smaller.chunks < tuning::GROWTH * best.chunks;
            return SIZES[leader - usize::from(is_smallers_turn)];
        }
        let could_lead = |larger: &Class| larger.chunks < 0.5 || shortfall(larger) < doubt(larger);
        SIZES[leader + usize::from(self.classes.get(leader + 1).is_some_and(could_lead))]
    }
}
