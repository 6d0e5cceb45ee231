use dlt_mapreduce::{
    Error, Job, Mappers, Network, Reducers, Schedule, Split, Storage, Transfer, check,
};

/// Both mappers are ready at 4, and owe each reducer 2 bytes.
fn job(channels: usize) -> Job {
    let network = Network::new(1.0).with_channels(channels);
    Job::new(8.0, Mappers::equal(2, 1.0), [Reducers::new(2, 1.0)], network).unwrap()
}

/// The starts of 0→0, 0→1, 1→0 and 1→1.
fn shuffle(starts: [f64; 4]) -> Vec<Transfer> {
    (0..4).map(|pair| Transfer::new((pair / 2, pair % 2), 2.0).starting_at(starts[pair])).collect()
}

const CROSSED: [f64; 4] = [4.0, 6.0, 6.0, 4.0];

fn replay(job: &Job, transfers: Vec<Transfer>) -> Result<f64, String> {
    check(job, &Schedule::new(Split::equal(job), transfers)).map_err(|error| match error {
        Error::InvalidSchedule(violations) => {
            violations.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
        }
        other => panic!("{other}"),
    })
}

#[test]
fn each_rule_is_named() {
    assert_eq!(replay(&job(2), shuffle(CROSSED)), Ok(16.0));
    for (starts, channels, complaint) in [
        ([3.0, 6.0, 6.0, 4.0], 2, "sender 0 of layer 0 sends at 3, but computes until 4"),
        ([4.0, 5.0, 10.0, 8.0], 2, "sender 0 of layer 0 has two transfers at 5"),
        ([4.0, 8.0, 5.0, 10.0], 2, "receiver 0 after layer 0 has two transfers at 5"),
        ([4.0, 8.0, 10.0, 5.0], 1, "layer 0 has more transfers at 5 than the limit of 1"),
    ] {
        assert_eq!(replay(&job(channels), shuffle(starts)).unwrap_err(), complaint);
    }
}

#[test]
fn every_pair_gets_exactly_its_data() {
    let with_last =
        |last: &[Transfer]| replay(&job(2), [&shuffle(CROSSED)[..3], last].concat()).unwrap_err();
    let sends =
        |bytes| format!("sender 1 of layer 0 sends {bytes} bytes to receiver 1, but owes it 2");
    let (whole, again) = (shuffle(CROSSED)[3], Transfer::new((1, 1), 1.0).starting_at(20.0));
    assert_eq!(with_last(&[]), sends(0));
    assert_eq!(with_last(&[again]), sends(1));
    assert_eq!(with_last(&[whole, again]), sends(3));
    let misdirected = with_last(&[Transfer::new((1, 0), 2.0).starting_at(20.0)]);
    assert!(misdirected.contains("sends 4 bytes to receiver 0"), "{misdirected}");
}

#[test]
fn malformed_transfers_are_named() {
    for (transfer, complaint) in [
        (Transfer::new((2, 0), 1.0), "names a sender that does not exist"),
        (Transfer::new((0, 2), 1.0), "names a receiver that does not exist"),
        (Transfer::new((0, 0), f64::NAN), "needs a finite size of 0 or more"),
        (Transfer::new((0, 0), 1.0).starting_at(-1.0), "needs a finite start of 0 or more"),
        (Transfer::new((0, 0), -1.0), "needs a finite size of 0 or more"),
        (
            Transfer::new((0, 0), 1.0).starting_at(f64::INFINITY),
            "needs a finite start of 0 or more",
        ),
        (Transfer::new((0, 0), 1.0).from_layer(7), "leaves a layer that does not exist"),
    ] {
        let message = replay(&job(2), [shuffle(CROSSED), vec![transfer]].concat()).unwrap_err();
        assert!(message.ends_with(complaint), "{message}");
    }
}

#[test]
fn one_file_takes_one_writer_at_a_time() {
    let writes =
        [0, 1].map(|reducer| Transfer::new((reducer, 0), 4.0).from_layer(1).starting_at(16.0));
    let stored =
        |storage| replay(&job(2).with_storage(storage), [&shuffle(CROSSED), &writes[..]].concat());
    assert_eq!(stored(Storage::Parallel), Ok(20.0));
    assert_eq!(
        stored(Storage::SingleFile).unwrap_err(),
        "receiver 0 after layer 1 has two transfers at 16"
    );
    assert!(replay(&job(2).with_storage(Storage::Parallel), shuffle(CROSSED)).is_err());
}

#[test]
fn overlaps_within_the_tolerance_cannot_add_up() {
    let job = Job::new(1.0, Mappers::equal(1, 1e6), [Reducers::new(1, 0.0)], Network::new(1.0));
    let at_once = vec![Transfer::new((0, 0), 1e-4).starting_at(1e6); 10_000];
    assert!(replay(&job.unwrap(), at_once).unwrap_err().contains("has two transfers"));
}

#[test]
fn start_ups_take_their_time() {
    let (mappers, reducers) = (Mappers::equal(2, 1.0), Reducers::new(2, 1.0));
    let (mappers, reducers) = (mappers.with_startup(1.0), reducers.with_startup(3.0));
    let job = Job::new(8.0, mappers, [reducers], Network::new(1.0)).unwrap();
    // The mappers are ready at 5 and 6. The shuffle ends at 10, and sorting 4 bytes takes 8.
    assert_eq!(replay(&job, shuffle([5.0, 8.0, 8.0, 6.0])), Ok(21.0));
    assert_eq!(
        replay(&job, shuffle([5.0, 8.0, 8.0, 5.0])).unwrap_err(),
        "sender 1 of layer 0 sends at 5, but computes until 6"
    );
}

#[test]
fn only_rounding_is_forgiven_in_an_amount() {
    for (error, is_forgiven) in [(1e-10, true), (1e-8, false)] {
        let mut transfers = shuffle(CROSSED);
        transfers[0] = Transfer::new((0, 0), 2.0 * (1.0 - error)).starting_at(4.0);
        assert_eq!(replay(&job(2), transfers).is_ok(), is_forgiven);
    }
}

#[test]
fn an_empty_transfer_does_not_free_its_sender() {
    let mut transfers = shuffle([4.0, 5.0, 10.0, 8.0]);
    transfers.push(Transfer::new((0, 0), 0.0).starting_at(4.5));
    assert_eq!(
        replay(&job(2), transfers).unwrap_err(),
        "sender 0 of layer 0 has two transfers at 5"
    );
}
