//! The dispatcher through its public calls.

mod driver;
mod events;
mod histories;
mod quality;
mod recovery;
mod runners;
mod scaling_up;
mod servers;
mod sizing;
mod stored;
mod windows;

use std::ops::Range;

use dlt_fleet::{Fleet, Worker};

/// Workers with these speeds, and this overhead for each chunk.
fn fleet(speeds: &[f64], overhead: f64) -> Fleet {
    let worker = |&speed: &f64| {
        let machine = loadplan_cluster::Machine::builder().throughput(speed).build().unwrap();
        Worker::new(machine).with_batch_overhead(overhead).unwrap()
    };
    Fleet::new(Vec::from_iter(speeds.iter().map(worker))).unwrap()
}

#[track_caller]
fn assert_tiles(mut ranges: Vec<Range<u64>>, records: u64) {
    ranges.sort_by_key(|range| range.start);
    let end = ranges.iter().fold(0, |next, range| {
        assert!(range.start == next && range.end > next, "{range:?} follows {next}");
        range.end
    });
    assert_eq!(end, records);
}
