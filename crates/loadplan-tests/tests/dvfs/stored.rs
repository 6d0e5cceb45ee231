//! What release 0.2.0 stored, in JSON and in postcard, must open with its meaning. The samples never change.

use std::fmt::Debug;

use dvfs::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const OLD: &str = include_str!("stored_by_0_2_0.json");
const NEWEST: &str = include_str!("stored_v3.json");

/// The value under `key`, once both of its forms have opened alike and it has survived both round trips.
fn open<T: Serialize + DeserializeOwned + PartialEq + Debug>(samples: &str, key: &str) -> T {
    let sample = serde_json::from_str::<Value>(samples).unwrap()[key].take();
    let value: T = serde_json::from_value(sample["json"].clone()).unwrap();
    let hex = sample["postcard"].as_str().unwrap();
    let byte = |start| u8::from_str_radix(&hex[start..start + 2], 16).unwrap();
    let bytes = Vec::from_iter((0..hex.len()).step_by(2).map(byte));
    let (same, rest) = postcard::take_from_bytes::<T>(&bytes).unwrap();
    assert_eq!((&same, rest), (&value, &[][..]));
    assert_eq!(postcard::from_bytes::<T>(&postcard::to_stdvec(&value).unwrap()).unwrap(), value);
    assert_eq!(serde_json::from_str::<T>(&serde_json::to_string(&value).unwrap()).unwrap(), value);
    value
}

#[test]
fn old_plans_keep_their_times_and_energies() {
    assert_eq!(open::<Solution<Plan>>(OLD, "plain").objective(), 13.0);
    assert_eq!(
        open::<Solution<Mapping>>(OLD, "kinds_and_links").plan().full_speed_starts(),
        [0.0, 5.0]
    );
    assert_eq!(open::<Plan>(OLD, "hardware").energy().joules(), 20.5);
    assert_eq!(open::<Mapping>(OLD, "unlike_of_one_kind").makespan(), 8.0);
    assert_eq!(
        open::<Curve>(OLD, "curve").to_string(),
        "1.92 J within 1.2 s, down to 0.51 J within 3 s; gap 0%"
    );
    for key in ["one_watt", "pipeline"] {
        let old: Solution<Plan> = open(OLD, key);
        let again =
            min_energy(old.plan().mapping(), old.plan().deadline(), &Budget::default()).unwrap();
        crate::support::assert_close(again.objective(), old.objective());
    }
}

#[test]
fn an_old_graph_without_a_speed_has_free_transfers() {
    let mapping = open::<Solution<Mapping>>(OLD, "free_transfers").into_plan();
    assert_eq!(
        (mapping.graph().bytes_per_second(), mapping.makespan()),
        (Some(f64::INFINITY), 2.0)
    );
    let fresh = vec![Processor::of_speed(1.0).unwrap(); 2];
    assert_eq!(
        check_makespan(mapping.graph(), &fresh, open::<Schedule>(OLD, "schedule"), 0.0),
        Ok(2.0)
    );
}

#[test]
fn old_tasks_open_outside_a_graph() {
    let tasks: Vec<Task> = open(OLD, "tasks");
    let by_kind = Task::of_seconds_on([("gpu", 4.0)]).with_times_as_measured();
    assert_eq!(
        tasks[..3],
        [Task::new(4.0).with_name("a"), Task::new(2.0).with_fixed_share(0.5), by_kind]
    );
    assert_eq!(tasks[3].profile().unwrap().options(), [(1e9, 1.25, 0.0), (1.4e9, 1.0, 300.0)]);
    assert_eq!(tasks[4], Task::of_seconds(3.0));
}

#[test]
fn the_newest_form_keeps_every_setting() -> Result<(), Error> {
    let profile = Profile::from_hertz_seconds_and_joules([(1e9, 2.0, 3.0)])?;
    let tasks = vec![
        Task::untimed().with_name("0").with_label("align"),
        Task::new(4.0).with_fixed_share(0.5).pinned_to([2, 1]),
        Task::of_seconds(3.0).with_recorded_hertz(2.4e9),
        Task::of_seconds_on([("gpu", 4.0)]),
        Task::of_profile(&profile),
        Task::of_profile(&profile).with_times_as_measured(),
    ];
    let graph = TaskGraph::new(tasks.clone(), [Edge::new(0, 1).with_bytes(8.0)])?
        .with_platform_watts(2.0)?;
    let graphs = vec![
        graph.clone().with_bytes_per_second(f64::INFINITY)?,
        graph.clone().with_links([[0.0, 3.0], [f64::INFINITY, 0.0]])?,
        graph,
    ];
    let core =
        Processor::xscale().with_kind("cpu").with_work_per_cycle(0.5)?.with_idle_watts(0.04)?;
    let core =
        core.with_switch_seconds(1e-4)?.with_clock_domain("policy0")?.with_one_frequency_per_task();
    let processors = vec![
        Processor::of_speed(2.0)?,
        Processor::of_kind("gpu").with_name("gpu0"),
        core.with_sleep_state(SleepState::of_watts(0.01))?,
    ];
    let mapping = Mapping::new(&TaskGraph::new([Task::new(4e8)], [])?, &processors[2..], [[0]])?;
    let curve = energy_curve(&mapping, &Budget::default())?;
    let fresh = (tasks, graphs, processors);
    assert_eq!(open::<(Vec<Task>, Vec<TaskGraph>, Vec<Processor>)>(NEWEST, "settings"), fresh);
    assert_eq!(
        (open::<Curve>(NEWEST, "curve").is_reachable(), curve.is_reachable()),
        (false, false)
    );
    Ok(())
}

#[test]
fn the_newest_form_keeps_networks_files_and_transfers() -> Result<(), Error> {
    let nodes = [
        Node::of_processors([1]).with_name("a").with_bytes_per_second_in(f64::INFINITY),
        Node::of_processors([0]).with_bytes_per_second_out(4.0),
    ];
    let route =
        |from, _| Route::through(0..from).with_bytes_per_second(8.0).with_latency_seconds(0.5);
    let networks = vec![
        Network::of_routes(nodes.clone(), [2.0], route)?,
        Network::of_links(nodes.clone(), [[0.0, 3.0], [f64::INFINITY, 0.0]])?,
        Network::of_speed(nodes, 5.0)?.without_sharing(),
    ];
    let tasks = vec![Task::of_seconds(1.0).with_type("align").with_earliest_start(2.0); 3];
    let graph =
        TaskGraph::new(tasks, [Edge::new(0, 2).with_bytes(2.0)])?.with_network(networks[0].clone());
    let graph = graph.with_files([File::new(0, [1]).with_bytes(6.0).with_name("a.bam")])?;
    let processors = vec![Processor::of_speed(1.0)?.with_free_from(3.0)?; 2];
    let mapping = Mapping::from_assignment(&graph, &processors, &[0, 1, 1])?;
    let fresh = (networks, mapping.schedule(), mapping);
    let stored: (Vec<Network>, Schedule, Mapping) = open(NEWEST, "networks");
    assert_eq!((&stored, stored.2.makespan()), (&fresh, 4.0 + 0.5 + 4.0 + 2.0));

    let text = serde_json::to_string(&fresh.2).unwrap();
    for (good, bad, complaint) in [
        ("[[0,0],[1,0]]", "[[0,0],[2,0]]", "`routes.len()` is 2"),
        ("[[0,0],[1,0]]", "[[0,0],[1]]", "a row of `by_pair`"),
        ("\"processors\":[1]", "\"processors\":[0]", "it is in node 0 already"),
        ("\"bytes\":6.0,\"name\"", "\"bytes\":7.0,\"name\"", "its files have 7 bytes"),
    ] {
        let message =
            serde_json::from_str::<Mapping>(&text.replace(good, bad)).unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
    Ok(())
}

#[test]
fn a_later_version_is_refused() {
    let later =
        |text: serde_json::Result<String>| text.unwrap().replace("\"version\":3", "\"version\":4");
    let messages = [
        serde_json::from_str::<Task>(&later(serde_json::to_string(&Task::new(1.0)))).unwrap_err(),
        serde_json::from_str::<Processor>(&later(serde_json::to_string(&Processor::xscale())))
            .unwrap_err(),
    ];
    assert!(
        messages.iter().all(|message| message.to_string().starts_with("`version` is 4")),
        "{messages:?}"
    );
}
