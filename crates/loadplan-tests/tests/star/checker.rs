use dlt_star::{Chunk, Error, Plan, Schedule, Worker, check, check_by_deadline};

use crate::support::worker;

fn workers() -> [Worker; 2] {
    [(3.0, 1.0, 1.0), (1.0, 0.5, 2.0)].map(worker)
}

#[test]
fn several_chunks_queue_on_their_worker() {
    // Worker 0 receives in 0–3 and 7–9, and computes in 3–9 and 9–12.
    let schedule = Schedule::new([(0, 2.0), (1, 4.0), (0, 1.0)]);
    assert_eq!(check(&workers(), 7.0, &schedule), Ok(12.0));
    assert_eq!(check_by_deadline(&workers(), 12.0, &schedule), Ok(7.0));
    let timeline = Plan::from_schedule(&workers(), schedule).unwrap().timeline();
    let spans: Vec<_> =
        timeline.rows()[0].spans().iter().map(|s| (s.kind(), s.start(), s.end())).collect();
    assert_eq!(
        spans,
        [
            ("receive", 0.0, 3.0),
            ("compute", 3.0, 9.0),
            ("receive", 7.0, 9.0),
            ("compute", 9.0, 12.0)
        ]
    );
}

#[test]
fn empty_chunks_and_waiting_cost_time() {
    assert_eq!(check(&workers(), 1.0, Schedule::new([(1, 0.0), (0, 1.0)])), Ok(7.0));
    assert_eq!(check(&workers(), 1.0, Schedule::new([Chunk::new(0, 1.0).sent_at(10.0)])), Ok(15.0));
}

#[test]
fn every_violation_is_named() {
    let schedule = Schedule::new([
        Chunk::new(0, 2.0),
        Chunk::new(1, 1.0).sent_at(2.0),
        Chunk::new(7, 1.0),
        Chunk::new(1, f64::NAN).sent_at(-1.0),
        Chunk::new(1, -1.0),
    ]);
    let Err(Error::InvalidSchedule(violations)) = check(&workers(), 5.0, schedule) else {
        panic!("the schedule was accepted");
    };
    assert_eq!(
        violations.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            "chunk 1 is sent at 2, but the sender is busy until 3",
            "chunk 2 goes to worker 7, who does not exist",
            "chunk 3 has load NaN, which is not between 0 and 1e200",
            "chunk 3 has send time -1, which is not between 0 and 1e200",
            "chunk 4 has load -1, which is not between 0 and 1e200",
            "the chunks add up to 4, but the load is 5",
        ]
    );
    assert_eq!(
        check_by_deadline(&workers(), 8.0, Schedule::new([(0, 2.0)])).unwrap_err().to_string(),
        "the schedule is invalid: chunk 0 ends at 9, after the deadline of 8"
    );
}

#[test]
fn the_makespan_is_the_latest_end_of_any_queue() {
    // Worker 0 receives in 0–3 and 3–5, and computes in 3–9 and 9–12. Worker 1 ends at 8.75.
    assert_eq!(check(&workers(), 3.5, Schedule::new([(0, 2.0), (0, 1.0), (1, 0.5)])), Ok(12.0));
}

#[test]
fn only_rounding_is_forgiven() {
    let one = || Schedule::new([(0, 2.0)]);
    for (error, is_forgiven) in [(1e-10, true), (1e-8, false)] {
        let (less, more) = (1.0 - error, 1.0 + error);
        let hasty = Schedule::new([Chunk::new(0, 2.0), Chunk::new(1, 1.0).sent_at(3.0 * less)]);
        let verdicts = [
            check(&workers(), 2.0 * less, one()),
            check(&workers(), 2.0 * more, one()),
            check(&workers(), 3.0, hasty),
            check_by_deadline(&workers(), 9.0 * less, one()),
        ];
        assert_eq!(verdicts.map(|verdict| verdict.is_ok()), [is_forgiven; 4], "{error}");
    }
}

#[test]
fn rounding_cannot_add_up() {
    let all_at_once = Schedule::new(vec![Chunk::new(0, 0.0).sent_at(1e10); 1_000]);
    assert!(matches!(check(&workers(), 0.0, all_at_once), Err(Error::InvalidSchedule(_))));
}
