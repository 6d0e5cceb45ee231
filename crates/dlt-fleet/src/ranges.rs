//! A plan in whole records.

use loadplan_core::solver::guard;

use crate::model::Problem;
use crate::{Error, Plan, Ranges, timing};

impl Plan {
    /// Turns the plan into ranges that cover `0..records`, taking its load as that many equal records.
    /// They come in the order of the downloads, and are rounded as in [`dlt_star::Plan::ranges`].
    ///
    /// # Errors
    /// If there are records but the plan holds no load.
    ///
    /// # Example
    /// ```
    /// # use dlt_fleet::{Budget, Fleet, Worker, min_makespan};
    /// let prompt = Worker::new(dlt_star::Worker::builder().compute_rate(1.0).build()?);
    /// let fleet = Fleet::new([prompt.clone(), prompt.with_available_at(4.0)?])?;
    /// let ranges = min_makespan(&fleet, 10.0, &Budget::default())?.plan().ranges(100)?;
    /// assert_eq!(ranges.as_slice(), [(0, 0..70), (1, 70..100)]);
    /// # Ok::<(), dlt_fleet::Error>(())
    /// ```
    pub fn ranges(&self, records: u64) -> Result<Ranges, Error> {
        self.aligned_ranges(records, 1)
    }

    /// As [`ranges`](Self::ranges), in whole blocks: every range starts at a multiple of `block`.
    ///
    /// # Errors
    /// If `block` is 0, or there are records but the plan holds no load.
    pub fn aligned_ranges(&self, records: u64, block: u64) -> Result<Ranges, Error> {
        let load = self.load();
        Ranges::check_request(load, records, block)?;
        if records == 0 {
            return Ok(Ranges::from_parts(Vec::new(), 0.0));
        }
        // For rounding, only each worker's share and its time for a further record matter.
        let problem = Problem::new(self.fleet());
        let stand_in = |chunk: &crate::Chunk| {
            let rate = problem.lines[chunk.worker].rate.min(guard::LARGEST);
            dlt_star::Worker::builder().compute_rate(rate).build()
        };
        let stand_ins = self.chunks().iter().map(stand_in).collect::<Result<Vec<_>, _>>()?;
        let shares = self.chunks().iter().map(|chunk| chunk.load / load).enumerate();
        let rounded = dlt_star::Plan::from_schedule(&stand_ins, dlt_star::Schedule::new(shares))?
            .aligned_ranges(records, block)?;
        let entries: Vec<_> = rounded
            .into_iter()
            .map(|(place, range)| (self.chunks()[place].worker, range))
            .collect();
        let load_of = |(worker, range): &(usize, std::ops::Range<u64>)| {
            (*worker, (range.end - range.start) as f64 / records as f64 * load)
        };
        let chunks =
            timing::like(&problem, &entries.iter().map(load_of).collect::<Vec<_>>(), self.chunks());
        Ok(Ranges::from_parts(entries, problem.makespan(&chunks)))
    }
}
