//! Checks that a job's settings fit each other and its workers.

use loadplan_cluster::MAX_WORKERS;
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::job::Job;

impl Job {
    pub(crate) fn validate(&self, workers: usize) -> Result<(), InputError> {
        guard::count("workers", workers, 1..=MAX_WORKERS)?;
        guard::count("most_failures", self.tolerance.most_failures.unwrap_or(1), 1..=1_000)?;
        guard::non_negative("patience", self.tolerance.patience.unwrap_or(0.0), "time")?;
        guard::non_negative("sender_overhead", self.sender_overhead, "time")?;
        guard::non_negative("result_ratio", self.result_ratio.unwrap_or(0.0), "ratio")?;
        if let Some(path) = &self.journal {
            let remedy = "only a runner keeps one, so store the dispatcher's checkpoints yourself";
            return Err(InputError::new("journal", path.display(), remedy));
        }
        if self.block == 0 {
            return Err(InputError::new("block", 0, "give a size of 1 record or more"));
        }
        if let Some(window) = self.window.filter(|&window| window < self.block) {
            let remedy = format!("give at least {}, to hold a block", self.block);
            return Err(InputError::new("window", window, remedy));
        }
        if self.is_open_ended && self.weights.is_some() {
            return Err(InputError::new("weights", "given", "a job of unknown length takes none"));
        }
        for (record, &weight) in self.weights.iter().flatten().enumerate() {
            guard::non_negative("weight", weight, "amount")
                .map_err(|error| error.about(format_args!("record {record}")))?;
        }
        let lists = [
            ("memories", self.memories.as_ref().map(Vec::len)),
            ("largest_batches", self.largest_batches.as_ref().map(Vec::len)),
            ("preferred_batches", self.preferred_batches.as_ref().map(Vec::len)),
            ("hints", self.hints.as_ref().map(|fleet| fleet.workers().len())),
        ];
        if let Some((field, Some(count))) =
            lists.into_iter().find(|list| list.1.is_some_and(|count| count != workers))
        {
            let remedy = format!("give one for each of the {workers} workers");
            return Err(InputError::new(field, format_args!("a list of {count}"), remedy));
        }
        for (worker, &memory) in self.memories.iter().flatten().enumerate() {
            valid_memory(memory).map_err(|error| error.about(format_args!("worker {worker}")))?;
        }
        (0..workers).try_for_each(|worker| {
            self.validate_batches(worker)
                .map_err(|error| error.about(format_args!("worker {worker}")))
        })?;
        self.validate_ranges(workers)
    }

    fn validate_batches(&self, worker: usize) -> Result<(), InputError> {
        let largest = self.largest_batches.as_ref().map_or(u64::MAX, |all| all[worker]);
        let preferred = self.preferred_batches.as_ref().map_or(self.block, |all| all[worker]);
        if preferred == 0 || !preferred.is_multiple_of(self.block) {
            let remedy = format!("give one or more whole blocks of {}", self.block);
            return Err(InputError::new("preferred_batch", preferred, remedy));
        }
        if largest < preferred {
            let remedy =
                format!("give at least {preferred}, to hold a block and a preferred batch");
            return Err(InputError::new("largest_batch", largest, remedy));
        }
        Ok(())
    }

    /// Checks that the checkpoint and the plan fit the job.
    fn validate_ranges(&self, workers: usize) -> Result<(), InputError> {
        let mut starts: Vec<u64> = Vec::new();
        if let Some(checkpoint) = &self.resumed {
            if !self.is_open_ended {
                checkpoint.check_length(self.records)?;
            }
            if checkpoint.weights_hash.is_some_and(|hash| hash != self.weights_hash()) {
                let remedy = "resume it with the same records in the same order";
                return Err(InputError::new("checkpoint", "of a job with other weights", remedy));
            }
            let edges = checkpoint.done.iter().flat_map(|range| [range.start, range.end]);
            starts.extend(
                edges.filter(|&edge| checkpoint.is_open_ended || edge != checkpoint.records),
            );
        }
        if let Some(ranges) = &self.plan {
            if self.policy.is_some() {
                let remedy = "a job that follows a plan takes none";
                return Err(InputError::new("policy", "given", remedy));
            }
            if self.is_in_order || self.is_open_ended {
                let remedy = "a job that follows a plan sends its ranges in the plan's order";
                return Err(InputError::new("in_order", "given", remedy));
            }
            let last = ranges.iter().map(|(worker, _)| worker).max().unwrap_or(0);
            guard::count("a worker of the ranges", last, 0..=workers - 1)?;
            starts.extend(ranges.iter().map(|(_, range)| range.start));
        }
        match starts.into_iter().find(|&start| start % self.block != 0 && start != self.records) {
            Some(start) => Err(InputError::new(
                "block",
                self.block,
                format!("a given range starts or ends at {start}, which is no multiple of it"),
            )),
            None => Ok(()),
        }
    }
}

pub(crate) fn valid_memory(memory: f64) -> Result<f64, InputError> {
    if memory > 0.0 {
        Ok(memory)
    } else {
        Err(guard::refuse("memory", memory, "give a load above 0"))
    }
}
