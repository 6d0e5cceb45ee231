//! A recorded application, run again on another number of cores and another size of input. Times are in microseconds,
//! but those of the recording are in milliseconds.
//!
//! A stage waits for every stage that had ended when it was submitted, and then for as long as the
//! driver took to submit it in the recording. A *slot* is room for one running task. The stage's
//! tasks take free slots in the order in which they were launched. Slots grow in proportion to cores.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use itertools::Itertools;

use super::executors::Slots;
use super::splitting::Splitting;
use super::traffic::Task;
use super::work::{Work, measured_warm_up};

pub(super) struct RecordedStage {
    pub submitted: u64,
    /// When the stage ended. It is `None` for an abandoned stage, since nothing waited for that stage.
    pub awaited_end: Option<u64>,
    pub slots: Slots,
    /// All its tasks must run at once.
    pub is_barrier: bool,
    pub splitting: Splitting,
    pub bytes_moved: f64,
    /// In the order in which they were launched.
    pub tasks: Vec<Task>,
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
    work: Work,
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
        let warm_up_of = |stage: &RecordedStage| measured_warm_up(&stage.tasks, stage.slots.count);
        let warm_ups = stages.iter().filter_map(warm_up_of).sorted_unstable().collect_vec();
        let usual_warm_up =
            warm_ups.get(warm_ups.len().saturating_sub(1) / 2).copied().unwrap_or(0);
        let stages = stages.into_iter().enumerate().map(|(index, stage)| {
            // A stage of one wave cannot show its warm-up, so it gets that of the other stages, but
            // keeps at least half of each task as work.
            let shortest = stage.tasks.iter().map(|task| task.length).min().unwrap_or(0);
            let warm_up = warm_up_of(&stage).unwrap_or(usual_warm_up.min(shortest / 2));
            let waits_for = ends.partition_point(|end| end.0 <= stage.submitted);
            let last_end = ends[..waits_for].last().map_or(started, |end| end.0);
            Stage {
                waits_for,
                driver_time: stage.submitted.saturating_sub(last_end).saturating_mul(1000),
                end_rank: end_of(index, &stage).and_then(|end| ends.binary_search(&end).ok()),
                slots: stage.slots,
                least_slots: if stage.is_barrier {
                    stage.tasks.len().min(stage.slots.count)
                } else {
                    1
                },
                work: Work::new(
                    &stage.tasks,
                    stage.slots.count,
                    warm_up,
                    stage.splitting,
                    stage.bytes_moved,
                ),
            }
        });
        Self { stages: stages.collect(), recorded_cores }
    }

    /// The fewest cores on which every stage can run.
    pub fn least_cores(&self) -> usize {
        self.cores_for(|stage| stage.least_slots)
    }

    /// The cores on which no task waits for a slot.
    pub fn ample_cores(&self, input_factor: f64) -> usize {
        // A stage can run only beside the stages that it does not wait for.
        let mut tasks_by_rank = vec![0; self.stages.len()];
        let (mut waited_for, mut open_tasks, mut most_tasks) = (0, 0, 0);
        for stage in &self.stages {
            open_tasks -= tasks_by_rank[waited_for..stage.waits_for].iter().sum::<u128>();
            waited_for = stage.waits_for;
            let tasks = stage.work.most_tasks(input_factor) as u128;
            if let Some(rank) = stage.end_rank {
                tasks_by_rank[rank] = tasks;
            }
            open_tasks += tasks;
            most_tasks = most_tasks.max(open_tasks);
        }
        self.cores_for(|_| most_tasks.try_into().unwrap_or(usize::MAX))
    }

    fn cores_for(&self, slots: impl Fn(&Stage) -> usize) -> usize {
        let cores = self.stages.iter().map(|stage| {
            (slots(stage) as u128 * self.recorded_cores as u128).div_ceil(stage.slots.count as u128)
        });
        cores.fold(1, u128::max).try_into().unwrap_or(usize::MAX)
    }

    /// When the last stage that is waited for ends. The recorded cores must not be 0.
    pub fn seconds(&self, cores: usize, input_factor: f64) -> f64 {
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
            let (lanes, lengths) = stage.work.tasks(slots, cores, input_factor);
            for length in lengths {
                let end = pool.run(lanes, ready, length);
                if let Some(rank) = stage.end_rank {
                    ends[rank] = ends[rank].max(end);
                }
            }
        }
        ends.into_iter().max().unwrap_or(0) as f64 / 1e6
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
