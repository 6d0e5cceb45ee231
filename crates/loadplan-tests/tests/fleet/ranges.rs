use dlt_fleet::{Budget, Fleet, Plan, min_cost, min_makespan};
use proptest::prelude::*;

use crate::support::{config, fleets, is_close, positive, worker};

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn ranges_cover_every_record_once(fleet in fleets(1..=6), records in 1..u64::MAX, block in 1..50_u64, shift in 0..64_u32) {
        let records = u64::max(records >> shift, 1);
        let best = min_makespan(&fleet, 50.0, &Budget::default().with_work_limit(1_000_000))?;
        let ranges = best.plan().aligned_ranges(records, block)?;
        let mut sorted: Vec<_> = ranges.iter().map(|(_, range)| range).collect();
        sorted.sort_by_key(|range| range.start);
        let end = sorted.iter().try_fold(0, |next, range| (range.start == next && next % block == 0).then_some(range.end));
        prop_assert_eq!(end, Some(records));
        prop_assert!(ranges.makespan() >= best.bound() * (1.0 - 1e-9));
        prop_assert!(records < 1 << 50 || ranges.makespan() <= best.objective() * (1.0 + 1e-4));
    }

    /// Each worker makes one call for each of its ranges, one after another.
    #[test]
    fn calls_for_the_ranges_fit_the_batches_and_end_in_time(
        kinds in prop::collection::vec((positive(), positive(), 20..400_u32), 1..6),
        records in 1..20_000_u64,
        block in 1..20_u64,
    ) {
        let batched = |&(rate, overhead, largest): &(f64, f64, u32)| {
            worker((0.0, 0.0, rate / 100.0)).with_batch_overhead(overhead)?.with_largest_batch(largest.into())
        };
        let fleet = Fleet::new(kinds.iter().map(batched).collect::<Result<Vec<_>, _>>()?)?;
        let ranges = min_makespan(&fleet, records as f64, &Budget::default())?.plan().aligned_ranges(records, block)?;
        let (mut ends, mut times_done) = (vec![0.0; kinds.len()], vec![0; records as usize]);
        for (worker, range) in &ranges {
            let (rate, overhead, largest) = kinds[worker];
            prop_assert!(range.start % block == 0 && range.end - range.start <= largest.into());
            ends[worker] += overhead + rate / 100.0 * (range.end - range.start) as f64;
            range.for_each(|record| times_done[record as usize] += 1);
        }
        prop_assert!(times_done.iter().all(|&times| times == 1));
        let longest_overhead = kinds.iter().map(|kind| kind.1).fold(0.0, f64::max);
        let spare = ranges.makespan() * (1.0 + 1e-9) - ends.into_iter().fold(0.0, f64::max);
        prop_assert!((0.0..=longest_overhead + 1e-8 * ranges.makespan()).contains(&spare), "{spare}");
    }
}

#[test]
fn batches_that_cannot_be_listed_are_refused() {
    let limited = worker((0.0, 0.0, 1.0)).with_name("gpu").with_largest_batch(8.0).unwrap();
    let plan =
        |load| Plan::from_loads(&Fleet::new([limited.clone()]).unwrap(), [(0, load)]).unwrap();
    assert_eq!(plan(20.0).ranges(20).unwrap().as_slice(), [(0, 0..8), (0, 8..16), (0, 16..20)]);
    let too_wide = plan(20.0).aligned_ranges(20, 10).unwrap_err().to_string();
    assert!(
        too_wide.starts_with("worker 0 (\"gpu\"): `largest_batch` is 8; a block of 10"),
        "{too_wide}"
    );
    let too_many = plan(1e18).ranges(1_000_000_000_000_000_000).unwrap_err().to_string();
    assert!(too_many.contains("over 10000000 batches"), "{too_many}");
}

#[test]
fn rounding_to_records_starts_no_further_billing_step() {
    let hourly = |rate, price| {
        worker((0.0, 0.0, rate)).with_price_per_hour(price)?.with_billing_step(3_600.0)
    };
    // Five machines work for exactly an hour, which is 9,997.9 records. A sixth goes on after them.
    let by_the_second = worker((0.0, 0.0, 1.0)).with_price(1e-9).unwrap();
    let fleet = Fleet::of_types([(hourly(3_600.0 / 9_997.9, 1.0).unwrap(), 5), (by_the_second, 1)])
        .unwrap();
    let cheapest = min_cost(&fleet, 54_000.0, 4_100.0, &Budget::default()).unwrap();
    let ranges = cheapest.plan().ranges(54_000).unwrap();
    let loads = ranges.iter().map(|(worker, range)| (worker, (range.end - range.start) as f64));
    let rounded = Plan::from_loads(&fleet, loads).unwrap();
    assert_eq!((cheapest.objective().round(), rounded.cost().round()), (5.0, 5.0), "{rounded}");
    assert!(is_close(rounded.makespan(), ranges.makespan()) && ranges.makespan() < 4_100.0);
}
