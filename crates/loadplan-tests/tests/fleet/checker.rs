use std::ops::Range;

use dlt_fleet::{Chunk, Fleet, Schedule, Source, Transfer, check};

use crate::support::worker;

/// Two workers that boot at 1, with start-ups of 1, links of 1, and 2 + 1 per unit to compute.
fn fleet(source: Source) -> Fleet {
    let timed = worker((1.0, 1.0, 1.0)).with_available_at(1.0).unwrap().with_compute_startup(2.0);
    let billed = timed.unwrap().with_price(2.0).unwrap().with_billing_step(5.0).unwrap();
    let fleet = Fleet::of_types([(billed, 2)]).unwrap().with_source(source);
    fleet.unwrap().with_result_ratio(0.5).unwrap()
}

fn chunk(worker: usize, download: Range<f64>, upload: Range<f64>) -> Chunk {
    Chunk::new(worker, [Transfer::new(download, 2.0)]).with_upload([Transfer::new(upload, 1.0)])
}

fn first() -> Chunk {
    chunk(0, 2.0..4.0, 9.0..10.0)
}

fn replay(source: Source, chunks: [Chunk; 2]) -> Result<(f64, f64), String> {
    let totals =
        check(&fleet(source), 4.0, Schedule::new(chunks)).map_err(|error| error.to_string())?;
    Ok((totals.makespan(), totals.cost()))
}

#[test]
fn each_worker_is_billed_in_whole_steps_to_its_own_end() {
    for source in [Source::Unlimited, Source::OneAtATime, Source::Shared { transfer_rate: 1.0 }] {
        assert_eq!(replay(source, [chunk(1, 5.0..7.0, 12.0..13.0), first()]), Ok((13.0, 50.0)));
    }
}

#[test]
fn each_rule_is_named() {
    use Source::{OneAtATime, Shared, Unlimited};
    let halves = [Transfer::new(5.0..6.0, 1.0), Transfer::new(6.0..7.0, 1.0)];
    let returning = |download: &[Transfer], amount| {
        Chunk::new(1, download).with_upload([Transfer::new(20.0..22.0, amount)])
    };
    for (source, second, complaint) in [
        (
            Unlimited,
            chunk(1, 1.5..4.0, 9.0..10.0),
            "starts a message at 0.5, but is not ready until 1",
        ),
        (
            Unlimited,
            chunk(1, 2.0..4.0, 8.0..10.0),
            "starts a message at 7, but is not ready until 8",
        ),
        (Unlimited, chunk(1, 2.0..3.0, 9.0..10.0), "ends at 3, but its link needs until 4"),
        (Unlimited, chunk(1, 2.0..4.0, 9.0..9.5), "ends at 9.5, but its link needs until 10"),
        (Unlimited, returning(&[halves[0]; 2], 1.0), "ends at 6, but its link needs until 7"),
        (Unlimited, returning(&halves, 2.0), "carries 2, but must carry 1"),
        (Unlimited, returning(&halves[..1], 0.5), "add up to 3, but the load is 4"),
        (Unlimited, returning(&[], 0.0), "has no download"),
        (Unlimited, Chunk::new(1, halves), "must have an upload"),
        (Unlimited, first(), "is not its first"),
        (Unlimited, chunk(2, 2.0..4.0, 9.0..10.0), "does not exist"),
        (Unlimited, chunk(1, 2.0..f64::NAN, 9.0..10.0), "needs finite numbers"),
        (Unlimited, chunk(1, 4.0..2.0, 9.0..10.0), "no end before its start"),
        (Shared { transfer_rate: 0.6 }, chunk(1, 3.0..5.0, 20.0..21.0), "overloaded at 3"),
        (Shared { transfer_rate: 0.6 }, chunk(1, 9.0..11.0, 20.0..21.0), "overloaded at 9"),
        (Shared { transfer_rate: 1.5 }, chunk(1, 12.0..15.0, 20.0..22.0), "overloaded at 2"),
        (OneAtATime, chunk(1, 4.5..6.5, 20.0..21.0), "overloaded at 3.5"),
        (OneAtATime, chunk(1, 11.0..13.0, 20.0..21.0), "worker 0 returns results at 8, before"),
        (OneAtATime, returning(&halves, 1.0), "cannot interrupt"),
    ] {
        let message = replay(source, [first(), second]).unwrap_err();
        assert!(message.contains(complaint), "{complaint}: {message}");
    }
    let clash =
        replay(OneAtATime, [chunk(0, 2.0..4.0, 12.0..13.0), chunk(1, 5.0..7.0, 13.5..14.5)]);
    assert!(clash.unwrap_err().contains("overloaded at 12.5"));
}

#[test]
fn only_rounding_is_forgiven() {
    for (error, is_forgiven) in [(1e-10, true), (1e-7, false)] {
        let less = 1.0 - error;
        let verdicts = [
            replay(Source::Unlimited, [first(), chunk(1, 2.0 * less..4.0, 9.0..10.0)]),
            replay(Source::Unlimited, [first(), chunk(1, 2.0..4.0 * less, 9.0..10.0)]),
            replay(Source::OneAtATime, [first(), chunk(1, 5.0 * less..7.0, 12.0..13.0)]),
            replay(
                Source::Shared { transfer_rate: 0.5 / less },
                [first(), chunk(1, 2.0..4.0, 9.0..10.0)],
            ),
        ];
        assert_eq!(verdicts.map(|verdict| verdict.is_ok()), [is_forgiven; 4], "{error}");
    }
}

#[test]
fn rounding_cannot_add_up() {
    let fleet = Fleet::of_types([(worker((0.0, 0.5, 1.0)), 100)]).unwrap();
    let at_once = Schedule::new(
        (0..100).map(|worker| Chunk::new(worker, [Transfer::new(1e9..1e9 + 0.5, 1.0)])),
    );
    for source in [Source::OneAtATime, Source::Shared { transfer_rate: 0.5 }] {
        assert!(check(&fleet.clone().with_source(source).unwrap(), 100.0, &at_once).is_err());
    }
}
