//! Random runs with failures, losses and late stops, in a world that keeps its own books and checks every action.

use std::collections::{BTreeMap, BTreeSet};

use dvfs::{Processor, Scheduler, Task, TaskGraph};
use loadplan_workflow::policy::{Dmdas, Fixed, Flat, ReplannedHeft};
use loadplan_workflow::{Action, Coordinator, Error, Job};
use rand::{RngExt, SeedableRng};

use crate::support::{Rng, adaptive, random_job};

const ORIGIN: f64 = 1_000.0;
const MOST_FAILURES: usize = 2;

struct Attempt {
    task: usize,
    start: f64,
    end: f64,
    is_stopped: bool,
}

struct World {
    flat: Flat,
    rng: Rng,
    now: f64,
    allows_repeats: bool,
    /// By processor.
    running: BTreeMap<usize, Attempt>,
    lost: BTreeSet<usize>,
    /// Each (file, node), and for one that is under way its (source, arrival).
    copies: BTreeSet<(usize, usize)>,
    transfers: BTreeMap<(usize, usize), (usize, f64)>,
    done: BTreeSet<usize>,
    failures: Vec<usize>,
}

impl World {
    fn carry_out(&mut self, action: Action) {
        match action {
            Action::Run { task, processor } => {
                let (flat, node) = (&self.flat, self.flat.node_of(processor));
                assert!(!self.lost.contains(&processor) && !self.done.contains(&task));
                assert!(
                    flat.seconds(task, processor).is_finite()
                        && self.failures[task] < MOST_FAILURES
                );
                assert!(
                    self.now - ORIGIN >= flat.earliest_start(task).max(flat.free_from(processor))
                );
                assert!(
                    flat.inputs(task)
                        .iter()
                        .all(|input| self.copies.contains(&(input.file as usize, node)))
                );
                assert!(self.running.values().all(|other| other.task != task || other.is_stopped));
                let factor = [0.3, 1.0, 1.0, 1.2, 30.0][self.rng.random_range(0..5)];
                let end = self.now + factor * flat.seconds(task, processor);
                let attempt = Attempt { task, start: self.now, end, is_stopped: false };
                assert!(self.running.insert(processor, attempt).is_none());
            }
            Action::Stop { task, processor } => {
                let attempt = self.running.get_mut(&processor).unwrap();
                assert!(self.allows_repeats && attempt.task == task && !attempt.is_stopped);
                attempt.is_stopped = true;
                if self.rng.random_bool(0.5) {
                    attempt.end = self.now;
                }
            }
            Action::Fetch { file, from, to } => {
                assert!(self.copies.contains(&(file, from)) && !self.copies.contains(&(file, to)));
                let arrival = self.now + self.flat.bytes(file) * self.rng.random::<f64>();
                assert!(self.transfers.insert((file, to), (from, arrival)).is_none());
            }
            Action::CancelFetch { file, from, to } => {
                assert_eq!(self.transfers.remove(&(file, to)).unwrap().0, from);
            }
        }
    }

    fn next_event(&mut self, coordinator: &mut Coordinator) {
        let ends = self.running.values().map(|attempt| attempt.end);
        let arrivals = self.transfers.values().map(|&(_, arrival)| arrival);
        assert!(coordinator.wake_at().is_none_or(|time| time > self.now));
        self.now = ends.chain(arrivals).chain(coordinator.wake_at()).reduce(f64::min).unwrap();
        let victim = self.rng.random_range(0..self.flat.processors());
        if self.rng.random_bool(0.015) && self.lost.insert(victim) {
            self.lose(coordinator, victim);
        } else if let Some((&copy, _)) =
            self.transfers.iter().find(|(_, transfer)| transfer.1 <= self.now)
        {
            self.transfers.remove(&copy);
            self.copies.insert(copy);
            coordinator.arrive(self.now, copy.0, copy.1).unwrap();
        } else if let Some((&processor, _)) =
            self.running.iter().find(|(_, attempt)| attempt.end <= self.now)
        {
            self.end_attempt(coordinator, processor);
        }
    }

    fn end_attempt(&mut self, coordinator: &mut Coordinator, processor: usize) {
        let Attempt { task, start, is_stopped, .. } = self.running.remove(&processor).unwrap();
        if self.rng.random_bool(if is_stopped { 0.5 } else { 0.1 }) {
            self.failures[task] += usize::from(!is_stopped);
            coordinator.fail(self.now, task, processor, "bad luck").unwrap();
        } else if coordinator.finish(self.now, task, processor, self.now - start).unwrap() {
            assert!(self.done.insert(task), "a result was kept twice");
            let node = self.flat.node_of(processor);
            self.copies.extend(self.flat.outputs(task).iter().map(|&file| (file as usize, node)));
        } else {
            assert!(is_stopped);
        }
    }

    fn lose(&mut self, coordinator: &mut Coordinator, processor: usize) {
        self.running.remove(&processor);
        let (flat, node) = (&self.flat, self.flat.node_of(processor));
        let mut neighbours = (0..flat.processors()).filter(|&other| flat.node_of(other) == node);
        if flat.nodes() > 1 && neighbours.all(|other| self.lost.contains(&other)) {
            self.copies.retain(|copy| copy.1 != node);
        }
        for task in coordinator.lose(self.now, processor).unwrap() {
            let is_gone = |&file: &u32| self.copies.iter().all(|copy| copy.0 != file as usize);
            assert!(self.done.remove(&task) && flat.outputs(task).iter().any(is_gone));
        }
    }
}

fn job_for(seed: u64, graph: &TaskGraph, processors: &[Processor]) -> Job {
    let job = Job::new(graph, processors);
    match seed % 7 {
        0 => job.with_policy(Dmdas::default()),
        1 => job.with_policy(ReplannedHeft::default()),
        2 => job.with_policy(Fixed::new(&Scheduler::Heft.map(graph, processors).unwrap())),
        3 => job.with_policy(adaptive(0)),
        4 => job.with_policy(adaptive(60_000)),
        5 => job.with_policy(adaptive(300_000)),
        _ => {
            let untimed = |task: &Task| {
                let untimed = Task::untimed().with_earliest_start(task.earliest_start());
                task.pins().into_iter().fold(untimed, |task, pins| task.pinned_to(pins.to_vec()))
            };
            let graph = graph.with_tasks(graph.tasks().iter().map(untimed)).unwrap();
            Job::new(&graph, processors).with_policy(adaptive(100_000))
        }
    }
}

#[test]
fn every_policy_keeps_the_rules_and_does_all_that_can_be_done() {
    let mut endings = [0; 3];
    for seed in 0..700 {
        let mut rng = Rng::seed_from_u64(seed);
        let (tasks, allows_repeats) = (rng.random_range(0..50), rng.random_bool(0.6));
        let (graph, processors) = random_job(&mut rng, tasks);
        let job = job_for(seed, &graph, &processors).with_most_failures(MOST_FAILURES);
        let mut coordinator =
            Coordinator::new(if allows_repeats { job.with_repeats() } else { job }).unwrap();
        let mut world = World {
            flat: Flat::new(&graph, &processors).unwrap(),
            rng,
            now: ORIGIN,
            allows_repeats,
            running: BTreeMap::new(),
            lost: BTreeSet::new(),
            copies: BTreeSet::new(),
            transfers: BTreeMap::new(),
            done: BTreeSet::new(),
            failures: vec![0; tasks],
        };
        let error = loop {
            match coordinator.next_action(world.now) {
                Ok(Some(action)) => world.carry_out(action),
                Ok(None) if coordinator.is_complete() => break None,
                Ok(None) => world.next_event(&mut coordinator),
                Err(error) => break Some(error),
            }
        };
        endings[match &error {
            None => 0,
            Some(Error::Failed { task, .. }) if world.failures[*task] == MOST_FAILURES => 1,
            Some(Error::NoProcessorLeft { .. }) => 2,
            Some(other) => panic!("seed {seed}: {other}"),
        }] += 1;

        // A task that is not done has a reason: its failures, its processors, or a parent that is not done.
        let done = coordinator.checkpoint().done();
        assert!(done.iter().all(|task| world.done.contains(task)), "seed {seed}");
        for task in (0..tasks).filter(|task| !done.contains(task)) {
            let mut able =
                (0..processors.len()).filter(|&host| world.flat.seconds(task, host).is_finite());
            let has_reason = world.failures[task] == MOST_FAILURES
                || able.all(|processor| world.lost.contains(&processor))
                || graph.edges_into(task).any(|edge| !done.contains(&edge.parent()));
            assert!(has_reason && error.is_some(), "seed {seed}: task {task}");
        }
        coordinator.report().measured().unwrap();
    }
    assert!(endings.iter().all(|&count| count > 40), "{endings:?}");
}
