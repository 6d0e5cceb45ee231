//! The mappers' loads in whole records.

use loadplan_core::solver::{Portion, Ranges, round_to_blocks};

use super::plan::shuffle_of;
use crate::shuffle::{Pattern, in_order};
use crate::stage::Stage;
use crate::{Error, Plan, Split};

impl Plan {
    /// Deals `records` equal records out to the mappers, as (mapper, records) in starting order. Each range is
    /// within one record of the mapper's share.
    ///
    /// # Errors
    /// If there are records but the job has no load.
    pub fn ranges(&self, records: u64) -> Result<Ranges, Error> {
        let (load, senders) = (self.job().load(), &self.shuffles[0].senders);
        Ranges::check_request(load, records, 1)?;
        let total: f64 = senders.iter().map(|sender| sender.input).sum();
        let (mut entries, mut loads, mut dealt, mut next) = (Vec::new(), Vec::new(), 0.0, 0);
        for sender in senders {
            dealt += sender.input;
            let rounded = records.min((dealt / total * records as f64).round() as u64);
            let end = if dealt < total { rounded } else { records };
            loads.push((end - next) as f64 / records as f64 * load);
            entries.extend((end > next).then_some((sender.index, next..end)));
            next = end;
        }
        Ok(Ranges::from_parts(entries, if records == 0 { 0.0 } else { self.makespan_for(&loads) }))
    }

    /// Deals the records out in whole blocks, such as those of a file system, with the job's makespan after
    /// that rounding. Every range starts at a multiple of `block`, and only the one that ends at `records`
    /// may end elsewhere.
    ///
    /// # Errors
    /// If `block` is 0, or there are records but the job has no load.
    ///
    /// # Example
    /// ```
    /// # use dlt_mapreduce::*;
    /// let job = Job::new(10.0, Mappers::equal(2, 1.0), [Reducers::new(1, 0.0)], Network::new(0.0))?;
    /// let ranges = Plan::new(&job, &Split::equal(&job))?.aligned_ranges(10, 4)?;
    /// assert_eq!(ranges.as_slice(), [(0, 0..4), (1, 4..10)]);
    /// assert_eq!(ranges.makespan(), 6.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn aligned_ranges(&self, records: u64, block: u64) -> Result<Ranges, Error> {
        let (job, planned) = (self.job(), &self.shuffles[0]);
        Ranges::check_request(job.load(), records, block)?;
        let rates = Vec::from_iter(job.mappers().rates());
        let sending = job.mappers().output_ratio() * job.network().transfer_rate();
        let portions = Vec::from_iter(planned.senders.iter().map(|sender| Portion {
            worker: sender.index,
            load: sender.input,
            rate: rates[sender.index] + sending,
        }));
        Ok(round_to_blocks(&portions, job.load(), records, block, |loads| self.makespan_for(loads)))
    }

    /// The makespan if the mappers that are used, in starting order, had these loads instead.
    fn makespan_for(&self, rounded: &[f64]) -> f64 {
        let (job, planned) = (self.job(), &self.shuffles[0]);
        let mut loads = vec![0.0; job.mappers().count()];
        planned.senders.iter().zip(rounded).for_each(|(sender, &load)| loads[sender.index] = load);
        let split = Split::new(loads, self.split().reducer_shares().to_vec());
        let shuffle = |pattern| shuffle_of(job, &split, &Stage::all(job)[0], pattern);
        let end = match &planned.pattern {
            Pattern::Listed(_) => in_order::end(planned, &shuffle(Pattern::Free)),
            pattern => shuffle(pattern.clone()).duration,
        };
        end + (self.makespan() - planned.duration)
    }
}
