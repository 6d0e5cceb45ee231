//! The settings of Spark that decide how many tasks a stage gets, and how much memory an executor takes.

use super::events::Properties;

const MIB: f64 = (1 << 20) as f64;

/// Declares `Settings`, with a field for each list of keys. The first key that is set counts, and its
/// value is read by the function beside it.
macro_rules! settings {
    ($($field:ident: $read:ident [$($key:literal),+],)*) => {
        /// A setting is `None` if it is not set, or is a word such as Databricks' `auto`.
        #[derive(Clone, Copy, Default)]
        pub(super) struct Settings {
            $($field: Option<f64>,)*
        }

        impl Settings {
            pub fn of(properties: &Properties) -> Self {
                let text = |key: &str| properties.get(key)?.as_deref().map(str::trim);
                Self { $($field: None$(.or_else(|| text($key).and_then($read)))+,)* }
            }

            /// Takes from `other` what is not set here.
            pub fn or(self, other: Self) -> Self {
                Self { $($field: self.$field.or(other.$field),)* }
            }
        }
    };
}

settings! {
    default_parallelism: count ["spark.default.parallelism"],
    leaf_parallelism: count ["spark.sql.leafNodeDefaultParallelism"],
    file_parallelism: count ["spark.sql.files.minPartitionNum"],
    largest_split: bytes ["spark.sql.files.maxPartitionBytes"],
    smallest_split: bytes ["spark.sql.files.openCostInBytes"],
    shuffle_partitions: count [
        "spark.sql.adaptive.coalescePartitions.initialPartitionNum",
        "spark.sql.shuffle.partitions"
    ],
    shuffle_parallelism: count ["spark.sql.adaptive.coalescePartitions.minPartitionNum"],
    without_parallelism: one_if_false ["spark.sql.adaptive.coalescePartitions.parallelismFirst"],
    largest_partition: bytes ["spark.sql.adaptive.advisoryPartitionSizeInBytes"],
    smallest_partition: bytes ["spark.sql.adaptive.coalescePartitions.minPartitionSize"],
    driver_heap: memory ["spark.driver.memory"],
    executor_heap: memory ["spark.executor.memory"],
    overhead: memory ["spark.executor.memoryOverhead", "spark.yarn.executor.memoryOverhead"],
    overhead_share: container_overhead ["spark.master"],
    off_heap: bytes ["spark.memory.offHeap.size"],
}

/// How Spark cuts data into tasks. It aims at `parallelism` tasks, within the two sizes.
pub(super) struct Sizing {
    /// `None` stands for the cores of the cluster.
    pub parallelism: Option<f64>,
    pub smallest_bytes: f64,
    pub largest_bytes: f64,
}

/// The numbers in these methods are Spark's defaults.
impl Settings {
    /// The partitions of an RDD, if they are set and so do not follow the cores or the RDD's parent.
    pub fn default_parallelism(&self) -> Option<f64> {
        self.default_parallelism
    }

    /// The partitions of a table that a query makes itself, if they do not follow the cores.
    pub fn leaf_parallelism(&self) -> Option<f64> {
        self.leaf_parallelism.or(self.default_parallelism)
    }

    pub fn for_files(&self) -> Sizing {
        Sizing {
            parallelism: self.file_parallelism.or(self.leaf_parallelism()),
            smallest_bytes: self.smallest_split.unwrap_or(4.0 * MIB),
            largest_bytes: self.largest_split.unwrap_or(128.0 * MIB),
        }
    }

    pub fn for_adaptive_shuffle(&self) -> Sizing {
        let parallelism = self.shuffle_parallelism.or(self.without_parallelism);
        Sizing {
            parallelism: parallelism.or(self.default_parallelism),
            smallest_bytes: self.smallest_partition.unwrap_or(MIB),
            largest_bytes: self.largest_partition.unwrap_or(64.0 * MIB),
        }
    }

    /// The partitions of a shuffle, before adaptive execution joins them.
    pub fn shuffle_partitions(&self) -> f64 {
        self.shuffle_partitions.unwrap_or(200.0)
    }

    /// The memory that one executor takes on its machine. In local mode the driver is the executor.
    pub fn executor_bytes(&self, is_local: bool) -> f64 {
        let heap = if is_local { self.driver_heap } else { self.executor_heap };
        let heap = heap.unwrap_or(1024.0 * MIB);
        let usual_overhead = self.overhead_share.map(|share| (share * heap).max(384.0 * MIB));
        heap + self.overhead.or(usual_overhead).unwrap_or(0.0) + self.off_heap.unwrap_or(0.0)
    }
}

fn count(text: &str) -> Option<f64> {
    text.parse::<u32>().ok().filter(|&count| count > 0).map(f64::from)
}

fn one_if_false(text: &str) -> Option<f64> {
    text.eq_ignore_ascii_case("false").then_some(1.0)
}

/// YARN and Kubernetes add this share of the heap to an executor's container. Other masters add nothing.
fn container_overhead(master: &str) -> Option<f64> {
    (master.starts_with("yarn") || master.starts_with("k8s")).then_some(0.1)
}

fn bytes(text: &str) -> Option<f64> {
    size(text, 1.0)
}

fn memory(text: &str) -> Option<f64> {
    size(text, MIB)
}

/// Reads a size such as `64m` or `2GB`, whose units are powers of 1024. It is at least one byte.
fn size(text: &str, bytes_without_unit: f64) -> Option<f64> {
    let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale = match unit.chars().next() {
        Some(letter) => 1024_f64.powi("bkmgtp".find(letter.to_ascii_lowercase())? as i32),
        None => bytes_without_unit,
    };
    Some((digits.trim().parse::<u64>().ok()? as f64 * scale).max(1.0))
}
