//! The mappers' loads in whole records.

use std::ops::Range;

use loadplan_core::solver::{Portion, Ranges, round_to_blocks};

use super::plan::shuffle_of;
use crate::shuffle::{Pattern, in_order};
use crate::stage::Stage;
use crate::{Error, Plan, Split};

impl Plan {
    /// Deals `records` equal records out to the mappers, as (mapper, records), in starting order.
    ///
    /// The ranges cover every record once, and each is within one record of the mapper's share.
    pub fn ranges(&self, records: u64) -> impl Iterator<Item = (usize, Range<u64>)> + '_ {
        let mut mappers: Vec<_> =
            self.shuffles[0].senders.iter().map(|s| (s.index, s.input)).collect();
        if mappers.is_empty() {
            mappers.push((self.job().mappers().rates.ranked()[0].0, 1.0));
        }
        let total: f64 = mappers.iter().map(|mapper| mapper.1).sum();
        let (mut dealt, mut next) = (0.0, 0);
        mappers.into_iter().filter_map(move |(mapper, load)| {
            dealt += load;
            let end = match dealt < total {
                true => records.min((dealt / total * records as f64).round() as u64),
                false => records,
            };
            let range = std::mem::replace(&mut next, end)..end;
            (!range.is_empty()).then_some((mapper, range))
        })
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
        let (stage, rates) =
            (Stage::all(job).swap_remove(0), Vec::from_iter(job.mappers().rates()));
        let sending = job.mappers().output_ratio() * job.network().transfer_rate();
        let portions = Vec::from_iter(planned.senders.iter().map(|sender| Portion {
            worker: sender.index,
            load: sender.input,
            rate: rates[sender.index] + sending,
        }));
        Ok(round_to_blocks(&portions, job.load(), records, block, |rounded| {
            let mut loads = vec![0.0; rates.len()];
            portions.iter().zip(rounded).for_each(|(portion, &load)| loads[portion.worker] = load);
            let split = Split::new(loads, self.split().reducer_shares().to_vec());
            let end = match &planned.pattern {
                Pattern::Listed(_) => {
                    in_order::end(planned, &shuffle_of(job, &split, &stage, Pattern::Free))
                }
                pattern => shuffle_of(job, &split, &stage, pattern.clone()).duration,
            };
            end + (self.makespan() - planned.duration)
        }))
    }
}
