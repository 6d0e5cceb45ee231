//! Platforms as nodes, for task graphs.

use std::process::Command;

use dvfs::{Edge, Mapping, Task, TaskGraph};
use loadplan_io::{ErrorKind, Platform, WorkerTable, parse_platform};

use super::random;
use crate::dice::Dice;

/// When the last of these transfers ends, each given as (sending node, receiving node, bytes).
fn last_arrival(platform: &Platform, transfers: &[(usize, usize, f64)]) -> f64 {
    let (count, nodes) = (transfers.len(), platform.network().nodes());
    let edges = transfers
        .iter()
        .enumerate()
        .map(|(index, transfer)| Edge::new(index, count + index).with_bytes(transfer.2));
    let graph = TaskGraph::new(vec![Task::of_seconds(0.0); 2 * count], edges).unwrap();
    let ends = transfers
        .iter()
        .map(|transfer| transfer.0)
        .chain(transfers.iter().map(|transfer| transfer.1));
    let mut queues = vec![Vec::new(); platform.processors().len()];
    ends.enumerate().for_each(|(task, node)| queues[nodes[node].processors()[0]].push(task));
    let graph = graph.with_network(platform.network().clone());
    Mapping::new(&graph, platform.processors(), queues).unwrap().makespan()
}

fn cluster(attributes: &str) -> String {
    format!(
        "<platform version='4.1'><cluster id='c' prefix='n' suffix='' radical='0-5' core='2' speed='3Gf' \
         bw='10Bps' lat='0s' {attributes}/></platform>"
    )
}

#[test]
fn transfers_share_private_links_and_the_backbone() {
    let seconds = |attributes, transfers: &[_]| {
        last_arrival(&parse_platform(&cluster(attributes)).unwrap(), transfers)
    };
    let apart = [(0, 1, 60.0), (2, 3, 60.0), (4, 5, 60.0)];
    assert_eq!(seconds("", &apart), 6.0);
    assert_eq!(seconds("bb_bw='15Bps' bb_lat='1s'", &apart), 13.0);
    assert_eq!(seconds("bb_bw='15Bps' bb_sharing_policy='FATPIPE'", &apart), 6.0);
    assert_eq!(seconds("", &[(0, 2, 60.0), (1, 2, 60.0)]), 12.0);
    let both_ways = [(0, 1, 60.0), (1, 0, 60.0)];
    assert_eq!(seconds("", &both_ways), 6.0);
    assert_eq!(seconds("sharing_policy='SHARED'", &both_ways), 12.0);
}

#[test]
fn each_core_is_a_processor_and_hosts_can_be_chosen() {
    let platform = Platform::parse_part(&cluster(""), |name| name >= "n4").unwrap();
    let names = Vec::from_iter(platform.processors().iter().map(|core| core.name().unwrap()));
    assert_eq!(names, ["n4 core 0", "n4 core 1", "n5 core 0", "n5 core 1"]);
    let graph =
        TaskGraph::new([Task::new(6e9)], []).unwrap().with_network(platform.network().clone());
    let alone = Mapping::new(&graph, platform.processors(), [vec![0], vec![], vec![], vec![]]);
    assert_eq!(alone.unwrap().makespan(), 2.0);

    let none = Platform::parse_part(&cluster(""), |_| false).unwrap_err();
    assert!(none.to_string().contains("\"n0\""), "{none}");
    let huge = parse_platform(&cluster("").replace("0-5", "0-5000")).unwrap_err();
    assert!(huge.kind() == ErrorKind::TooLarge && huge.to_string().contains("read_part"), "{huge}");
}

#[test]
fn a_lone_transfer_takes_as_long_as_for_a_worker() {
    for seed in 0..60 {
        let (xml, hosts) = random::platform(seed);
        let (platform, mut dice) = (parse_platform(&xml).unwrap(), Dice(seed));
        let from = dice.below(hosts.len());
        let table = WorkerTable::default().with_flop_per_byte(1.0).with_sender(&hosts[from]);
        for (to, worker) in table.parse(&xml).unwrap().iter().enumerate() {
            let expected = worker.startup() + 1e8 * worker.transfer_rate();
            let found = last_arrival(&platform, &[(from, to, 1e8)]);
            assert!(
                (found - expected).abs() <= 1e-9 * expected,
                "seed {seed}, to {to}: {found}, not {expected}"
            );
        }
    }
}

/// The random platform with links of random sharing, and without what makes SimGrid's sharing unfair
/// (latency) or is not read (limiters, and the inner links of wired clusters).
fn with_sharing(xml: &str, dice: &mut Dice) -> String {
    let mut pieces = Vec::from_iter(xml.split('\'').map(String::from));
    let mut duplex = Vec::new();
    for index in (1..pieces.len()).step_by(2) {
        let (before, value) = (pieces[index - 1].clone(), pieces[index].clone());
        let is_routed = || xml.contains(&format!("<link_ctn id='{value}'"));
        if before.ends_with("lat=") || before.ends_with("latency=") {
            pieces[index] = "0s".into();
        } else if before.ends_with("coordinates=") {
            pieces[index] = "0 0 0".into();
        } else if before.ends_with("topology=") {
            pieces[index] = "FLAT".into();
        } else if before.ends_with("limiter_link=") {
            pieces[index] = "1e15Bps".into();
        } else if before.ends_with("<cluster id=") && dice.below(2) == 0 {
            pieces[index] += "' sharing_policy='SHARED";
        } else if before.ends_with("<link id=") && is_routed() && dice.below(2) == 0 {
            pieces[index] += "' sharing_policy='SPLITDUPLEX";
            duplex.push(value);
        } else if before.ends_with("<link_ctn id=") && duplex.contains(&value) {
            pieces[index] += dice.pick(&["' direction='UP", "' direction='DOWN"]);
        }
    }
    pieces.join("'")
}

#[test]
#[ignore = "needs python3-simgrid"]
fn simgrid_agrees_on_transfers_that_meet() {
    let file = format!("{}/shared.xml", env!("CARGO_TARGET_TMPDIR"));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/readers/simgrid/together.py");
    for seed in 0..100 {
        let ((xml, hosts), mut dice) = (random::platform(seed), Dice(seed));
        let xml = with_sharing(&xml, &mut dice);
        std::fs::write(&file, &xml).unwrap();
        let transfers = Vec::from_iter((0..12).map(|_| {
            let from = dice.below(hosts.len());
            let to = (from + 1 + dice.below(hosts.len() - 1)) % hosts.len();
            (from, to, 1e8 * (1 + dice.below(9)) as f64)
        }));
        let arguments = transfers.iter().flat_map(|&(from, to, bytes)| {
            [hosts[from].clone(), hosts[to].clone(), bytes.to_string()]
        });
        let output = Command::new("/usr/bin/python3")
            .args([script, &file])
            .args(arguments)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "seed {seed}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        let theirs: f64 = String::from_utf8(output.stdout).unwrap().trim().parse().unwrap();
        let ours = last_arrival(&parse_platform(&xml).unwrap(), &transfers);
        assert!((ours / theirs - 1.0).abs() < 1e-4, "seed {seed}: {ours}, not {theirs}");
    }
}
