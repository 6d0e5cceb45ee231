//! A recorded application, run again on another number of cores. Times are in milliseconds.
//!
//! A stage waits for every stage that had ended when it was submitted, and then for as long as the
//! driver took to submit it in the recording. A *slot* is room for one running task. The stage's
//! tasks take free slots in the order in which they were launched. A slot's first
//! task of a stage is slower, while code is loaded and compiled. Slots grow in proportion to cores.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use itertools::Itertools;

use super::executors::Slots;

pub(super) struct RecordedStage {
    pub submitted: u64,
    /// When the stage ended. It is `None` for an abandoned stage, since nothing waited for that stage.
    pub awaited_end: Option<u64>,
    pub slots: Slots,
    /// All its tasks must run at once.
    pub is_barrier: bool,
    /// How long each task ran, in the order in which the tasks were launched.
    pub tasks: Vec<u64>,
}

#[derive(Clone, PartialEq)]
struct Stage {
    /// How many stages this stage waits for. They are the ones that ended first in the recording.
    waits_for: usize,
    driver_time: u64,
    /// Its position in the order of the ends, if it is waited for.
    end_rank: Option<usize>,
    slots: Slots,
    least_slots: usize,
    warm_up: u64,
    /// How long each task runs, without the warm-up.
    tasks: Vec<u64>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Replay {
    /// The stages in the order in which they were submitted.
    stages: Vec<Stage>,
    recorded_cores: usize,
}

impl Replay {
    pub fn new(started: u64, mut stages: Vec<RecordedStage>, recorded_cores: usize) -> Self {
        stages.sort_by_key(|stage| stage.submitted);
        // A stage is taken to end at least 1 ms after its submission, or else it would wait for itself.
        let end_of = |index: usize, stage: &RecordedStage| {
            Some((stage.awaited_end?.max(stage.submitted.saturating_add(1)), index))
        };
        let ends = stages.iter().enumerate().filter_map(|(index, stage)| end_of(index, stage));
        let ends = ends.sorted_unstable().collect_vec();
        let stages = stages.into_iter().enumerate().map(|(index, mut stage)| {
            let waits_for = ends.partition_point(|end| end.0 <= stage.submitted);
            let last_end = ends[..waits_for].last().map_or(started, |end| end.0);
            Stage {
                waits_for,
                driver_time: stage.submitted.saturating_sub(last_end),
                end_rank: end_of(index, &stage).and_then(|end| ends.binary_search(&end).ok()),
                slots: stage.slots,
                least_slots: if stage.is_barrier {
                    stage.tasks.len().min(stage.slots.count)
                } else {
                    1
                },
                warm_up: remove_warm_up(&mut stage.tasks, stage.slots.count),
                tasks: stage.tasks,
            }
        });
        Self { stages: stages.collect(), recorded_cores }
    }

    /// The fewest cores on which every stage can run.
    pub fn least_cores(&self) -> usize {
        self.cores_for(|stage| stage.least_slots)
    }

    /// The cores on which no task waits for a slot.
    pub fn ample_cores(&self) -> usize {
        let tasks = self.stages.iter().map(|stage| stage.tasks.len()).sum();
        self.cores_for(|_| tasks)
    }

    fn cores_for(&self, slots: impl Fn(&Stage) -> usize) -> usize {
        let cores = self.stages.iter().map(|stage| {
            (slots(stage) as u128 * self.recorded_cores as u128).div_ceil(stage.slots.count as u128)
        });
        cores.fold(1, u128::max).try_into().unwrap_or(usize::MAX)
    }

    /// When the last stage that is waited for ends. The recorded cores must not be 0.
    pub fn seconds_on(&self, cores: usize) -> f64 {
        let mut pools = HashMap::new();
        let mut ends = vec![0; self.stages.len()];
        // Each stage waits for all the stages that the previous stage waited for, so `latest_end` carries over.
        let (mut waited_for, mut latest_end) = (0, 0);
        for stage in &self.stages {
            latest_end =
                ends[waited_for..stage.waits_for].iter().copied().fold(latest_end, u64::max);
            waited_for = stage.waits_for;
            let ready = latest_end.saturating_add(stage.driver_time);
            let slots = stage.slots.count as u128 * cores as u128 / self.recorded_cores as u128;
            let slots = slots.clamp(1, Pool::MOST_SLOTS) as usize;
            let pool = pools.entry(stage.slots.pool).or_insert_with(Pool::idle);
            for (turn, &length) in stage.tasks.iter().enumerate() {
                let warm_up = if turn < slots { stage.warm_up } else { 0 };
                let end = pool.run(slots, ready, length.saturating_add(warm_up));
                if let Some(rank) = stage.end_rank {
                    ends[rank] = ends[rank].max(end);
                }
            }
        }
        ends.into_iter().max().unwrap_or(0) as f64 / 1e3
    }
}

/// A pool of executors, as shares of the whole that each become free at some time. Shares let
/// stages whose slots differ in size run side by side. Each entry is (the time at which it is free, its share).
struct Pool(BinaryHeap<Reverse<(u64, u64)>>);

impl Pool {
    const WHOLE: u64 = 1 << 62;
    /// This is more slots than any log has tasks. It is also few enough that what is left over from rounding down
    /// `WHOLE / slots` never adds up to an extra slot.
    const MOST_SLOTS: u128 = 1 << 30;

    fn idle() -> Self {
        Self(BinaryHeap::from([Reverse((0, Self::WHOLE))]))
    }

    /// Runs a task on one of `slots` equal shares as soon as one is free, and returns its end.
    fn run(&mut self, slots: usize, ready: u64, length: u64) -> u64 {
        let needed = Self::WHOLE / slots as u64;
        let (mut gathered, mut free_at) = (0, 0);
        while gathered < needed {
            let Some(Reverse((time, share))) = self.0.pop() else { break };
            (gathered, free_at) = (gathered + share, time);
        }
        if gathered > needed {
            self.0.push(Reverse((free_at, gathered - needed)));
        }
        let end = free_at.max(ready).saturating_add(length);
        self.0.push(Reverse((end, needed)));
        end
    }
}

/// Shortens the first wave of tasks by how much slower it was than the rest, and returns that time.
fn remove_warm_up(lengths: &mut [u64], slots: usize) -> u64 {
    let (first, rest) = lengths.split_at_mut(slots.min(lengths.len()));
    let mean = |lengths: &[u64]| {
        lengths.iter().map(|&length| length as f64).sum::<f64>() / lengths.len() as f64
    };
    // Less than half a wave of later tasks is too little to compare with.
    let excess = if 2 * rest.len() >= first.len() { (mean(first) - mean(rest)) as u64 } else { 0 };
    // No task can have spent longer warming up than it ran.
    let warm_up = first.iter().copied().fold(excess, u64::min);
    first.iter_mut().for_each(|length| *length -= warm_up);
    warm_up
}
