//! Compares the speeds and times read from random platforms with those that SimGrid simulates. The
//! ignored test needs Debian's `python3-simgrid`.

#[cfg(feature = "dvfs")]
mod nodes;
mod random;

use std::process::Command;

use loadplan_io::WorkerTable;

use crate::dice::Dice;

#[test]
fn every_host_of_a_joined_platform_is_read_in_order() {
    for seed in 0..200 {
        let (xml, hosts) = random::platform(seed);
        let workers = WorkerTable::default().with_flop_per_byte(1.0).parse(&xml).unwrap();
        assert!(workers.iter().map(|worker| worker.name().unwrap()).eq(&hosts), "{xml}");
    }
}

#[test]
#[ignore = "needs python3-simgrid"]
fn simgrid_agrees_on_speeds_and_transfer_times() {
    const BYTES: f64 = 1e8;
    let file = format!("{}/platform.xml", env!("CARGO_TARGET_TMPDIR"));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/readers/simgrid/measure.py");
    let mut compared = 0;
    for seed in 0..200 {
        let (xml, hosts) = random::platform(seed);
        let sender = Dice(seed).pick(&hosts);
        std::fs::write(&file, &xml).unwrap();
        let arguments = [script, &file, &sender, &BYTES.to_string()];
        let output = Command::new("/usr/bin/python3").args(arguments).output().unwrap();
        assert!(
            output.status.success(),
            "seed {seed}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        let printed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(printed.lines().count(), hosts.len() - 1, "seed {seed}");

        let table = WorkerTable::default().with_flop_per_byte(1.0).with_sender(&sender);
        let workers = table.parse(&xml).unwrap();
        for line in printed.lines() {
            let mut fields = line.split(' ');
            let name = fields.next();
            let worker = workers.iter().find(|worker| worker.name() == name).unwrap();
            let seconds_for = |bytes: f64| worker.startup() + bytes * worker.transfer_rate();
            let ours = [1.0 / worker.compute_rate(), seconds_for(1.0), seconds_for(BYTES)];
            // SimGrid's clock counts nanoseconds.
            let is_close = |(ours, theirs): (&f64, &str)| {
                (ours - theirs.parse::<f64>().unwrap()).abs() <= 1e-9 * ours + 1e-8
            };
            assert!(
                ours.iter().zip(fields).all(is_close),
                "seed {seed}, from {sender}: {ours:?} against {line}"
            );
            compared += 1;
        }
    }
    println!("{compared} routes");
}

#[test]
fn mixed_up_names_give_workers_or_an_error_with_its_line() {
    let mut read = 0;
    for seed in 0..300 {
        let (xml, _) = random::platform(seed);
        // Every second piece is the value of an attribute.
        let (mut pieces, mut dice) = (Vec::from_iter(xml.split('\'')), Dice(seed));
        let values = Vec::from_iter((5..pieces.len()).step_by(2));
        let target = dice.pick(&values);
        let is_name = |index: usize| pieces[index].contains('_');
        let like =
            Vec::from_iter(values.into_iter().filter(|&index| is_name(index) == is_name(target)));
        pieces[target] = pieces[dice.pick(&like)];
        match WorkerTable::default().with_flop_per_byte(1.0).parse(&pieces.join("'")) {
            Ok(_) => read += 1,
            Err(error) => assert!(error.line().is_some(), "seed {seed}: {error}"),
        }
    }
    assert!((30..270).contains(&read), "{read}");
}
