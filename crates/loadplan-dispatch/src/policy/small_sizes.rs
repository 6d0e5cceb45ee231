//! Finds out whether a worker does best on very small chunks, as one does that pads a batch to its longest record.
//!
//! On such a worker single timings scatter widely, and no chunk stands out as slow. So the sizes are put in
//! classes, and the classes are compared by their mean pace. This is a bandit with one peak: the leading class
//! is used unless a neighbour could still be better (Combes and Proutiere 2014).

use crate::tuning;

/// The blocks in a chunk of each class. The last class sets no limit.
const SIZES: [f64; 4] = [1.0, 4.0, 16.0, f64::INFINITY];

/// Sums over the chunks of one class, in which old chunks weigh less.
#[derive(Clone, Copy, Debug, Default)]
struct Class {
    chunks: f64,
    blocks: f64,
    seconds: f64,
    /// Of the logarithms of the chunks' paces, and of their squares.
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
}

impl SmallSizes {
    /// Notes a chunk, but for the first, which may include a warm-up.
    pub fn observe(&mut self, blocks: f64, seconds: f64) {
        if !std::mem::replace(&mut self.has_had_first, true) || seconds <= 0.0 {
            return;
        }
        let (own, log) =
            (SIZES.partition_point(|&size| 2.0 * size <= blocks), (seconds / blocks).ln());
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
        let measured = || self.classes.iter().enumerate().filter(|(_, class)| class.is_measured());
        let Some((leader, best)) = measured().min_by(|a, b| a.1.pace().total_cmp(&b.1.pace()))
        else {
            return SIZES[0];
        };
        let (deviations, degrees) = measured().fold((0.0, 0.0), |sums, (_, class)| {
            (
                sums.0 + class.squares - class.logs.powi(2) / class.chunks,
                sums.1 + class.chunks - 1.0,
            )
        });
        let deviation = f64::max(deviations / degrees, 0.0).sqrt();
        // A trial of a smaller size loses less, so it gets more of the benefit of the doubt.
        let could_lead = |index: usize, errors: f64| {
            self.classes.get(index).is_some_and(|class| {
                let doubt = errors * deviation / class.chunks.sqrt();
                !class.is_measured() || class.pace() * (-doubt).exp() < best.pace()
            })
        };
        match leader {
            _ if leader > 0 && could_lead(leader - 1, 2.0) => SIZES[leader - 1],
            _ if could_lead(leader + 1, 1.0) => SIZES[leader + 1],
            _ => SIZES[leader],
        }
    }
}
