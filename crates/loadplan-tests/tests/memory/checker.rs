use dlt_memory::{Chunk, Error, Plan, Schedule, Violation, check};

use crate::support::workers;

fn violations(result: Result<f64, Error>) -> Vec<Violation> {
    match result {
        Err(Error::InvalidSchedule(violations)) => violations,
        other => panic!("{other:?}"),
    }
}

#[test]
fn memory_is_taken_when_the_message_starts_and_released_when_the_chunk_is_done() {
    let workers = workers(&[(1.0, 1.0, 1.0, 3.0)]);
    let second_at = |time| Schedule::new([Chunk::new(0, 2.0), Chunk::new(0, 2.0).sent_at(time)]);
    // The first chunk arrives at 3 and is done at 5.
    assert_eq!(check(&workers, 4.0, second_at(5.0)), Ok(10.0));
    let found = violations(check(&workers, 4.0, second_at(4.9)));
    assert!(matches!(found[..], [Violation::Overfull { chunk: 1, held: 4.0, .. }]), "{found:?}");
    assert_eq!(check(&workers, 3.0, Schedule::new([(0, 2.0), (0, 1.0)])), Ok(6.0));
}

#[test]
fn every_violation_is_named() {
    let workers = workers(&[(1.0, 1.0, 1.0, 3.0)]);
    let chunks = [Chunk::new(0, 4.0), Chunk::new(7, 1.0), Chunk::new(0, f64::NAN)];
    let found = violations(check(&workers, 5.0, Schedule::new(chunks)));
    let text = found.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
    for part in ["hold 4 at time 0, but its memory is 3", "worker 7, who does not exist", "NaN"] {
        assert!(text.contains(part), "{text}");
    }
    let clash = Schedule::new([Chunk::new(0, 1.0), Chunk::new(0, 1.0).sent_at(1.0)]);
    assert!(matches!(violations(check(&workers, 2.0, clash))[..], [Violation::General(_)]));
}

#[test]
fn the_timeline_follows_each_buffer() {
    let workers = workers(&[(2.0, 1.0, 0.0, 3.0)]);
    let plan =
        Plan::from_schedule(&workers, Schedule::new([(0, 2.0), (0, 1.0), (0, 2.0)])).unwrap();
    let timeline = plan.timeline();
    let level = timeline.rows()[0].level().unwrap();
    assert_eq!(level.capacity(), Some(3.0));
    let steps = [(0.0, 2.0), (2.0, 3.0), (6.0, 1.0), (6.0, 3.0), (8.0, 2.0), (12.0, 0.0)];
    assert_eq!(level.steps(), steps);
    assert_eq!((timeline.end(), plan.pattern().overlaps()), (12.0, vec![1, 1, 0]));
}

#[test]
fn only_rounding_is_forgiven() {
    let workers = workers(&[(1.0, 1.0, 1.0, 3.0)]);
    for (error, is_forgiven) in [(1e-10, true), (1e-8, false)] {
        let large = 3.0 * (1.0 + error);
        assert_eq!(check(&workers, large, Schedule::new([(0, large)])).is_ok(), is_forgiven);
        let hasty = [Chunk::new(0, 2.0), Chunk::new(0, 2.0).sent_at(5.0 * (1.0 - error))];
        let verdict = check(&workers, 4.0, Schedule::new(hasty));
        assert_eq!(verdict.is_ok(), is_forgiven);
        assert!(is_forgiven || matches!(violations(verdict)[..], [Violation::Overfull { .. }]));
    }
}

#[test]
fn a_long_queue_releases_its_chunks_one_by_one() {
    // Twenty chunks arrive at once and are done at 1, 2, … So by 5.5 there is room for five.
    let workers = workers(&[(1.0, 0.0, 0.0, 20.0)]);
    let then = |load| {
        let chunks = [vec![Chunk::new(0, 1.0); 20], vec![Chunk::new(0, load).sent_at(5.5)]];
        check(&workers, 20.0 + load, Schedule::new(chunks.concat()))
    };
    assert_eq!(then(5.0), Ok(25.0));
    assert!(matches!(violations(then(6.0))[..], [Violation::Overfull { held: 21.0, .. }]));
}
