use crate::model::shuffle_of;
use crate::shuffle::Pattern;
use crate::stage::Stage;
use crate::{Error, Job, Plan, Schedule, check};

impl Plan {
    /// Keeps a schedule of your own as it is, to draw or store it.
    ///
    /// # Errors
    /// As [`check`](crate::check()).
    pub fn from_schedule(job: &Job, schedule: &Schedule) -> Result<Self, Error> {
        check(job, schedule)?;
        let split = schedule.split().validated(job)?;
        let (mut patterns, mut start) = (Vec::new(), 0.0);
        for stage in Stage::all(job) {
            let transfers = schedule.transfers();
            let first_of = |layer| transfers.partition_point(|transfer| transfer.layer < layer);
            let of_layer = &transfers[first_of(stage.layer)..first_of(stage.layer + 1)];
            let pattern =
                Pattern::Listed(of_layer.iter().map(|t| t.starting_at(t.start - start)).collect());
            start += shuffle_of(job, &split, &stage, pattern.clone()).duration;
            patterns.push(pattern);
        }
        Ok(Self::timed(job, split, patterns))
    }
}
