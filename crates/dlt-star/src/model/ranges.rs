use loadplan_core::solver::{Portion, Ranges, round_to_blocks};

use super::plan::makespan;
use crate::{Chunk, Error, Plan};

impl Plan {
    /// Turns the plan into ranges that cover `0..records`, taking its load as that many equal
    /// records.
    ///
    /// Each chunk is rounded down, and the records left over go where they end soonest. A chunk
    /// stays within one record of its share, unless giving a fast worker several of the leftovers
    /// shortens the makespan. A chunk that rounds to nothing is not sent.
    ///
    /// # Errors
    /// If there are records but the plan holds no load.
    ///
    /// # Example
    /// ```
    /// # use dlt_star::{Budget, Worker, min_makespan};
    /// let workers = vec![Worker::builder().compute_rate(1.0).build()?; 3];
    /// let ranges = min_makespan(&workers, 10.0, &Budget::default())?.plan().ranges(10)?;
    /// assert_eq!(ranges.as_slice(), [(0, 0..4), (1, 4..7), (2, 7..10)]);
    /// assert_eq!(ranges.makespan(), 4.0);
    /// # Ok::<(), dlt_star::Error>(())
    /// ```
    pub fn ranges(&self, records: u64) -> Result<Ranges, Error> {
        self.aligned_ranges(records, 1)
    }

    /// As [`ranges`](Self::ranges), in whole blocks: every range starts at a multiple of `block`,
    /// and only the one that ends at `records` may end elsewhere. That one need not be sent last.
    ///
    /// # Errors
    /// If `block` is 0, or there are records but the plan holds no load.
    pub fn aligned_ranges(&self, records: u64, block: u64) -> Result<Ranges, Error> {
        Ranges::check_request(self.load(), records, block)?;
        let portion = |chunk: &Chunk| {
            let worker = &self.workers()[chunk.worker()];
            let rate = worker.transfer_rate() + worker.compute_rate();
            Portion { worker: chunk.worker(), load: chunk.load(), rate }
        };
        let portions = Vec::from_iter(self.chunks().iter().map(portion));
        Ok(round_to_blocks(&portions, self.load(), records, block, |loads| {
            let sent = self.chunks().iter().zip(loads).filter(|&(_, &load)| load > 0.0);
            let rounded = sent.map(|(chunk, &load)| {
                let whole = Chunk::new(chunk.worker(), load);
                chunk.send_time().map_or(whole, |time| whole.sent_at(time))
            });
            makespan(self.workers(), rounded)
        }))
    }
}
