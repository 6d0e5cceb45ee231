use loadplan_core::solver::{Incumbent, Meter, Sense};

use super::cuts::Row;
use super::partitioner::{Rule, valid_speeds};
use super::{Histogram, Partitioner};
use crate::model::running_sums;
use crate::{Error, Solution};

/// The best partitioner for sorted output: the first reducer gets the first keys, and so on.
///
/// # Returns
/// The least makespan of any boundaries for the reducers in this order, which is also the bound. Each boundary
/// is as short as it can be.
///
/// # Errors
/// If there is no speed or over 100,000, or one is not above 0.
///
/// # Complexity
/// O(k log r + r log k) for k keys and r reducers.
///
/// # Example
/// ```
/// # use dlt_mapreduce::keys::{Histogram, by_range};
/// let fruit = Histogram::new([("apple", 2.0), ("cherry", 1.0), ("peach", 5.0), ("plum", 4.0)])?;
/// let best = by_range(&fruit, &[1.0, 3.0])?;
/// assert_eq!((best.objective(), best.plan().boundaries()), (3.0, Some(&[b"p".to_vec()][..])));
/// # Ok::<(), dlt_mapreduce::Error>(())
/// ```
pub fn by_range(keys: &Histogram, speeds: &[f64]) -> Result<Solution<Partitioner>, Error> {
    valid_speeds(speeds)?;
    let sums = running_sums(keys.iter().map(|(_, weight)| weight));
    let row = Row { sums: &sums, speeds, held: &vec![0.0; speeds.len()] };
    let time = row.least_time(0.0);
    let boundary = |index: usize| {
        let Some(before) = index.checked_sub(1).map(|before| keys.key(before)) else {
            return Vec::new();
        };
        let common = before.iter().zip(keys.key(index)).take_while(|(a, b)| a == b).count();
        keys.key(index)[..=common].to_vec()
    };
    let cuts = row.cuts(time).into_iter().filter(|&index| index < keys.iter().len());
    let partitioner =
        Partitioner::new(Rule::Ranged { boundaries: cuts.map(boundary).collect() }, keys, speeds);

    let (makespan, mut meter) = (partitioner.makespan(), Meter::limited_to(u64::MAX));
    let mut best = Incumbent::holding(Sense::Minimize, partitioner, makespan);
    // `time` comes from running sums and `makespan` from each reducer's sum, so rounding can put `time` above it.
    best.prove(time.min(makespan), &mut meter);
    Ok(best.finish(&mut meter, |partitioner| (partitioner, makespan)))
}
