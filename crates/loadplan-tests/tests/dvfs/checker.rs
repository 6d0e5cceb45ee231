use dvfs::{Edge, Error, Schedule, Spell, Task, TaskGraph, check};

use crate::support::table;

fn spell(task: usize, processor: usize, time: std::ops::Range<f64>, hertz: f64) -> Spell {
    let placed = Spell::of_task(task).on_processor(processor).starting_at(time.start);
    placed.lasting(time.end - time.start).at_hertz(hertz)
}

fn valid() -> Vec<Spell> {
    vec![
        spell(0, 0, 0.0..2.0, 1.0),
        spell(0, 0, 2.5..3.5, 2.0),
        spell(1, 1, 5.5..6.5, 2.0),
        spell(2, 0, 3.5..4.5, 2.0),
        Spell::of_task(3).on_processor(1),
    ]
}

fn replay(spells: Vec<Spell>) -> Result<(f64, f64), Error> {
    let edges = [1, 2].map(|child| Edge::new(0, child).with_delay_seconds(1.0).with_bytes(8.0));
    let graph =
        TaskGraph::new([4.0, 2.0, 2.0, 0.0].map(Task::new), edges)?.with_bytes_per_second(8.0)?;
    let processor =
        table(&[(1.0, 2.0), (2.0, 7.0)]).with_idle_watts(1.0)?.with_switch_seconds(0.5)?;
    let energy = check(&graph, &vec![processor; 3], 10.0, Schedule::new(spells))?;
    Ok((energy.busy_joules(), energy.idle_joules()))
}

#[test]
fn busy_and_idle_energy_add_up() {
    assert_eq!(replay(valid()), Ok((25.0, 25.0)));
}

#[test]
fn each_violation_is_named() {
    for (place, changed, complaint) in [
        (2, spell(1, 1, 5.0..6.0, 2.0), "task 1 starts at 5, but waits for task 0 until 5.5"),
        (2, spell(1, 1, 9.5..10.5, 2.0), "task 1 ends at 10.5, after the deadline of 10"),
        (2, spell(1, 1, 6.0..7.0, 1.0), "task 1 runs 1 cycles, but needs 2"),
        (2, spell(1, 0, 4.0..5.0, 2.0), "processor 0 starts task 1 at 4, during task 2"),
        (2, spell(1, 1, 6.0..7.0, 1.5), "has a frequency that its processor lacks"),
        (2, spell(1, 3, 6.0..7.0, 2.0), "names a processor that does not exist"),
        (2, spell(9, 1, 6.0..7.0, 2.0), "task 1 never runs"),
        (2, spell(1, 1, f64::NAN..7.0, 2.0), "needs a finite start"),
        (2, spell(1, 1, -1.0..0.0, 2.0), "needs a finite start"),
        (2, spell(1, 1, 6.0..7.0, 2.0).lasting(-1.0), "needs a finite start"),
        (2, spell(1, 1, 6.0..f64::INFINITY, 2.0), "needs a finite start"),
        (4, Spell::of_task(3).starting_at(0.5), "starts task 3 at 0.5, during task 0"),
        (1, spell(0, 0, 2.2..3.2, 2.0), "processor 0 has no time to switch before task 0 at 2.2"),
        (3, spell(2, 0, 3.5..5.5, 1.0), "no time to switch before task 2"),
        (1, spell(0, 0, 1.0..2.0, 2.0), "starts task 0 at 1, during task 0"),
        (1, spell(0, 2, 2.5..3.5, 2.0), "task 0 runs on processors 0 and 2"),
        (4, Spell::of_task(3).starting_at(2.2), "starts task 3 at 2.2, during task 0"),
    ] {
        let mut spells = valid();
        spells[place] = changed;
        let message = replay(spells).unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
}

#[test]
fn rounding_cannot_add_up() {
    let chain = (1..1_000).map(|task| Edge::new(task - 1, task));
    let processors = vec![table(&[(1.0, 1.0)]); 2];
    for (edges, hosts) in [(chain.collect(), 2), (Vec::new(), 1)] {
        let graph = TaskGraph::new(vec![Task::new(0.5); 1_000], edges).unwrap();
        let all_at_once = (0..1_000).map(|task| spell(task, task % hosts, 1e9..1e9 + 0.5, 1.0));
        assert!(check(&graph, &processors, 1e9 + 1.0, Schedule::new(all_at_once)).is_err());
    }
}

#[test]
fn the_order_of_the_spells_does_not_matter() {
    let graph = TaskGraph::new([1.0, 2.0].map(Task::new), [Edge::new(0, 1)]).unwrap();
    let processors = vec![table(&[(1.0, 1.0)]); 2];
    let mut spells =
        [spell(0, 0, 0.0..1.0, 1.0), spell(1, 1, 0.0..1.0, 1.0), spell(1, 1, 4.0..5.0, 1.0)];
    for _ in 0..2 {
        let error = check(&graph, &processors, 3.0, Schedule::new(spells)).unwrap_err();
        assert_eq!(
            error.to_string(),
            "the schedule is invalid: task 1 starts at 0, but waits for task 0 until 1; \
             task 1 ends at 5, after the deadline of 3"
        );
        spells.reverse();
    }
}

#[test]
fn only_rounding_is_forgiven() {
    for (error, is_forgiven) in [(1e-10, true), (1e-8, false)] {
        for changed in [
            spell(1, 1, 6.0..7.0 - error, 2.0),
            spell(1, 1, 6.0..7.0 + error, 2.0),
            spell(1, 1, 6.0..7.0, 2.0 * (1.0 + error)),
        ] {
            let mut spells = valid();
            spells[2] = changed;
            assert_eq!(replay(spells).is_ok(), is_forgiven, "{changed:?}");
        }
    }
}

#[test]
fn short_pauses_cannot_add_up() {
    let processors = [table(&[(1.0, 1.0), (2.0, 2.0)]).with_switch_seconds(0.5).unwrap()];
    let graph = TaskGraph::new([Task::new(150.0)], []).unwrap();
    let unpaused = (0..100).map(|turn| {
        let start = 1e9 + f64::from(turn);
        spell(0, 0, start..start + 1.0, f64::from(1 + turn % 2))
    });
    let error = check(&graph, &processors, 2e9, Schedule::new(unpaused)).unwrap_err();
    assert!(error.to_string().contains("no time to switch"), "{error}");
}
