//! How many tasks Spark would give a stage on other cores, or with more or less input.
//!
//! That depends on where the stage gets its data. Blocks of a file grow in number, and the partitions
//! of a plain shuffle grow in size. Spark SQL's file splits and adaptive shuffles aim at a task for each
//! core, between a smallest and a largest size.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::events::Rdd;
use super::settings::{Settings, Sizing};
use super::traffic::{Task, Traffic};
use super::tuning::{BOOKKEEPING_BYTES, BOOKKEEPING_MILLISECONDS, BOOKKEEPING_SHARE, SKEWED};

#[derive(Clone, Copy)]
enum Kind {
    /// The partitions are given, as by `repartition`, `coalesce` or `spark.sql.shuffle.partitions`.
    Given,
    /// Blocks of a file, or any source that the log does not name.
    Blocks,
    FileSplits,
    AdaptiveShuffle,
    /// A shuffle of the RDD API, which has as many partitions as the RDD with this id.
    RddShuffle(i64),
    /// A range or a list from the driver.
    Generated,
}

/// Where a stage gets its data.
#[derive(Clone, Copy)]
pub(super) struct Source {
    kind: Kind,
    /// The ids of the stage's first and last RDD.
    ends: Option<[i64; 2]>,
    /// The partitions of the last RDD, of which an action such as `first` computes only one.
    partitions: u32,
}

impl Source {
    /// The source of a stage whose RDDs the log does not list.
    pub const UNKNOWN: Self = Self { kind: Kind::Blocks, ends: None, partitions: 0 };

    pub fn of(rdds: &[Rdd]) -> Option<Self> {
        let ids: HashSet<_> = rdds.iter().map(|rdd| rdd.id).collect();
        // An RDD is newer than its parents, and the parents of a shuffle are in another stage.
        let last = rdds.iter().max_by_key(|rdd| rdd.id)?;
        let firsts = rdds.iter().filter(|rdd| !rdd.parents.iter().any(|id| ids.contains(id)));
        // In a union, the source with the most partitions stands for all.
        let first = firsts.max_by_key(|rdd| (rdd.partitions, rdd.id))?;
        let is_adaptive =
            matches!(first.operator().as_deref(), Some("AQEShuffleRead" | "CustomShuffleReader"));
        let has_given_count = |rdd: &Rdd| rdd.is_barrier || rdd.name == "CoalescedRDD";
        let kind = match (first.name.as_str(), first.parents.first()) {
            _ if rdds.iter().any(has_given_count) => Kind::Given,
            _ if is_adaptive => Kind::AdaptiveShuffle,
            ("ShuffledRDD" | "CoGroupedRDD", Some(&parent)) => Kind::RddShuffle(parent),
            (_, Some(_)) => Kind::Given,
            ("FileScanRDD", None) => Kind::FileSplits,
            ("ParallelCollectionRDD", None) => Kind::Generated,
            (_, None) => Kind::Blocks,
        };
        Some(Self { kind, ends: Some([first.id, last.id]), partitions: last.partitions })
    }
}

/// A rule for the number of a stage's tasks.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Splitting {
    /// Whether the stage's data grows with the job's input.
    pub grows: bool,
    /// The number of tasks that Spark aims at. `None` stands for the cores.
    aim: Option<f64>,
    /// The number of tasks of the largest size, and of the smallest, that the logged data would fill.
    fewest: f64,
    most: f64,
    /// No input gives more tasks than this.
    limit: f64,
    logged_tasks: f64,
    logged_cores: usize,
}

impl Splitting {
    /// The number of tasks, of which the last may be a fraction of the others.
    pub fn tasks(&self, cores: usize, input_factor: f64) -> f64 {
        let by_rule = |cores: usize, factor: f64| {
            let aim = self.aim.unwrap_or(cores as f64);
            aim.max(factor * self.fewest).min(factor * self.most).max(1.0)
        };
        // Spark packs whole files and partitions, so it makes a few more tasks than the rule says.
        let change = by_rule(cores, input_factor) / by_rule(self.logged_cores, 1.0);
        (self.logged_tasks * change).clamp(1.0, self.limit.max(self.logged_tasks))
    }

    fn sized(self, bytes: f64, sizing: &Sizing) -> Self {
        let fewest = bytes / sizing.largest_bytes;
        let most = fewest.max(bytes / sizing.smallest_bytes);
        Self { aim: sizing.parallelism, fewest, most, ..self }
    }
}

/// Finds the rule of each stage. Stages must come in the order of their ids.
pub(super) struct Splittings {
    cores: usize,
    bookkeeping_bytes: f64,
    by_rdd: HashMap<i64, Splitting>,
}

impl Splittings {
    /// `most_bytes` is what the job's largest stage moved.
    pub fn new(cores: usize, most_bytes: f64) -> Self {
        let bookkeeping_bytes = BOOKKEEPING_BYTES.min(BOOKKEEPING_SHARE * most_bytes);
        Self { cores, bookkeeping_bytes, by_rdd: HashMap::new() }
    }

    pub fn of(
        &mut self,
        source: Source,
        tasks: &[Task],
        traffic: &Traffic,
        settings: Settings,
    ) -> Splitting {
        let (count, bytes) = (tasks.len() as f64, traffic.bytes_read() as f64);
        let given = Splitting {
            grows: true,
            aim: Some(count),
            fewest: 0.0,
            most: f64::INFINITY,
            limit: f64::INFINITY,
            logged_tasks: count,
            logged_cores: self.cores,
        };
        let takes_first_rows =
            tasks.len() == 1 && source.partitions > 1 && traffic.shuffle_read == 0;
        let is_bookkeeping = tasks.len() <= self.cores
            && traffic.bytes_moved() < self.bookkeeping_bytes
            && tasks.iter().all(|task| task.length <= BOOKKEEPING_MILLISECONDS);
        if takes_first_rows || is_bookkeeping {
            return Splitting { grows: false, ..given };
        }
        let known =
            |rdd: i64| self.by_rdd.get(&rdd).copied().filter(|rule| rule.logged_tasks == count);
        let blocks = Splitting { fewest: count, most: count, ..given };
        let splitting = match (source.kind, source.ends.and_then(|[first, _]| known(first))) {
            (Kind::Given, _) => given,
            // A cache keeps the partitions of the stage that filled it.
            (_, Some(earlier)) => earlier,
            (Kind::Blocks, _) if traffic.input > 0 => blocks,
            (Kind::FileSplits, _)
                if follows_aim(count, bytes, &settings.for_files(), self.cores) =>
            {
                let sizing = settings.for_files();
                given.sized(bytes.max(count * sizing.smallest_bytes), &sizing)
            }
            (Kind::FileSplits, _) => blocks,
            // Adaptive execution joins partitions, so one large partition stays one task.
            (Kind::AdaptiveShuffle, _) if !has_skewed_bytes(tasks) => Splitting {
                limit: settings.shuffle_partitions(),
                ..given.sized(bytes, &settings.for_adaptive_shuffle())
            },
            (Kind::RddShuffle(parent), _) if settings.default_parallelism().is_none() => {
                known(parent).unwrap_or(given)
            }
            // Only a range counts its records. A list may have too few items to be cut any finer.
            (Kind::Generated, _) if tasks.len() == self.cores && traffic.records > 0 => Splitting {
                aim: settings.leaf_parallelism(),
                most: traffic.records as f64,
                ..given
            },
            _ => given,
        };
        self.by_rdd.extend(source.ends.into_iter().flatten().map(|rdd| (rdd, splitting)));
        splitting
    }
}

/// Whether the splits of a scan were sized for the number of tasks that Spark aimed at. If there are many
/// more, they have the largest size. If there are fewer and they are large, the files cannot be split.
fn follows_aim(tasks: f64, bytes: f64, sizing: &Sizing, cores: usize) -> bool {
    let aim = sizing.parallelism.unwrap_or(cores as f64);
    tasks < 2.0 * aim && (tasks >= aim || bytes <= tasks * SKEWED * sizing.smallest_bytes)
}

fn has_skewed_bytes(tasks: &[Task]) -> bool {
    let bytes = tasks.iter().map(|task| task.bytes as f64).sorted_by(f64::total_cmp).collect_vec();
    bytes.last().is_some_and(|&largest| largest > SKEWED * bytes[bytes.len() / 2])
}
