//! Tells reads of the input from reads of Spark's cache, which a task's metrics add together.
//!
//! A task computes one partition of its stage's last RDD from that RDD's parents. It gets no further
//! than a persisted partition which an earlier task has computed.

use std::collections::{HashMap, HashSet};

use super::events::{Rdd, StageId};

/// The RDDs of a stage that has a persisted one.
pub(super) struct Lineage {
    last: i64,
    rdds: HashMap<i64, Rdd>,
}

impl Lineage {
    pub fn of(rdds: Vec<Rdd>) -> Option<Self> {
        rdds.iter().find(|rdd| is_persisted(rdd))?;
        let parents: HashSet<_> = rdds.iter().flat_map(|rdd| &rdd.parents).collect();
        let last = rdds.iter().find(|rdd| !parents.contains(&rdd.id))?.id;
        Some(Self { last, rdds: rdds.into_iter().map(|rdd| (rdd.id, rdd)).collect() })
    }

    /// The parents within the stage that a partition is made from, each with its own partition if
    /// that is known. Other parents lie beyond a shuffle.
    fn parents_of(&self, rdd: &Rdd, partition: Option<u32>) -> Vec<(i64, Option<u32>)> {
        let parents = || rdd.parents.iter().filter_map(|id| self.rdds.get(id));
        let total: u64 = parents().map(|parent| u64::from(parent.partitions)).sum();
        // A union lists the partitions of one parent after those of the other.
        if let Some(mut rest) = partition.filter(|_| total == u64::from(rdd.partitions)) {
            for parent in parents() {
                if rest < parent.partitions {
                    return vec![(parent.id, Some(rest))];
                }
                rest -= parent.partitions;
            }
        }
        let matching = |parent: &Rdd| partition.filter(|_| parent.partitions == rdd.partitions);
        parents().map(|parent| (parent.id, matching(parent))).collect()
    }
}

fn is_persisted(rdd: &Rdd) -> bool {
    rdd.storage.as_ref().is_some_and(|storage| storage.in_memory || storage.on_disk)
}

/// What has been computed of one persisted RDD.
struct Computed {
    first_stage: StageId,
    /// `None` stands for the partitions of tasks that did not say which they computed.
    partitions: HashSet<Option<u32>>,
}

#[derive(Default)]
pub(super) struct Cache(HashMap<i64, Computed>);

impl Cache {
    /// Notes what a task computes, and returns whether it reads the cache and no input.
    pub fn serves(&mut self, lineage: &Lineage, stage: StageId, partition: Option<u32>) -> bool {
        let (mut reads_cache, mut reads_input) = (false, false);
        let (mut pending, mut visited) = (vec![(lineage.last, partition)], HashSet::new());
        while let Some((id, partition)) = pending.pop() {
            let rdd = &lineage.rdds[&id];
            if !visited.insert(id) {
                continue;
            } else if is_persisted(rdd) && self.holds_or_adds(id, stage, partition) {
                reads_cache = true;
            } else {
                reads_input |= rdd.parents.is_empty();
                pending.extend(lineage.parents_of(rdd, partition));
            }
        }
        reads_cache && !reads_input
    }

    pub fn unpersist(&mut self, rdd: i64) {
        self.0.remove(&rdd);
    }

    fn holds_or_adds(&mut self, rdd: i64, stage: StageId, partition: Option<u32>) -> bool {
        let nothing = || Computed { first_stage: stage, partitions: HashSet::new() };
        let computed = self.0.entry(rdd).or_insert_with(nothing);
        if partition.is_some() && !computed.partitions.contains(&None) {
            return !computed.partitions.insert(partition);
        }
        // Where partitions cannot be told apart, the first stage is taken to compute them all.
        computed.partitions.insert(None);
        computed.first_stage != stage
    }
}
