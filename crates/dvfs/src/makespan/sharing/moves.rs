//! Random changes to a plan, for annealing.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::cluster::Cluster;
use crate::graph::flat::Flat;
use crate::graph::follower::{Delivery, Times, Turns};
use crate::makespan::annealing::window::below;
use crate::makespan::platform::{Arrangement, Platform};

pub(super) struct Moves<'a> {
    platform: &'a Platform,
    flat: &'a Flat,
    /// By node.
    hosts: &'a [Vec<usize>],
    pub rng: Xoshiro256PlusPlus,
    /// Of the plan that is changed: the tasks that its makespan waits for, and its transfers.
    critical_tasks: Vec<usize>,
    deliveries: Vec<Delivery>,
}

impl<'a> Moves<'a> {
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        let (Cluster { platform, flat, hosts, .. }, rng) =
            (cluster, Xoshiro256PlusPlus::seed_from_u64(1));
        Self { platform, flat, hosts, rng, critical_tasks: Vec::new(), deliveries: Vec::new() }
    }

    /// Aims the next moves at a plan with these times.
    pub fn aim_at(&mut self, times: &Times) {
        let last = times.ends.iter().position(|&end| end == times.makespan);
        self.critical_tasks.clear();
        self.critical_tasks.extend(std::iter::successors(last, |&task| {
            times.causes[task].map(|cause| cause as usize)
        }));
        self.deliveries.clone_from(&times.deliveries);
    }

    /// Makes one random change. After `None` the plan is of no use, since nothing changed or a task is barred from its host.
    pub fn change(&mut self, plan: &mut Arrangement, turns: Turns) -> Option<()> {
        let task = match self.below(2) {
            0 => self.below(plan.hosts.len()),
            _ => *self.critical_tasks.get(below(&mut self.rng, self.critical_tasks.len()))?,
        };
        match self.below(10) {
            0..3 => self.move_group(plan, task, 1, turns),
            3..5 => {
                let size = 2 << self.below(3);
                self.move_group(plan, task, size, turns)
            }
            5..7 => self.swap_hosts(plan, task, turns),
            7 => self.save_transfer(plan),
            _ => self.shift(plan, task, turns),
        }
    }

    /// Moves the task to another host, with up to `size - 1` tasks of its node that are joined to it by files.
    fn move_group(
        &mut self,
        plan: &mut Arrangement,
        task: usize,
        size: usize,
        turns: Turns,
    ) -> Option<()> {
        let host = match self.neighbour(task).filter(|_| self.below(2) == 0) {
            Some(other) => self.host_on(self.platform.node(plan.host(other))),
            None => self.below(self.platform.hosts()),
        };
        self.differ(plan.host(task), host, turns).then_some(())?;
        let (old_node, mut group) = (self.platform.node(plan.host(task)), vec![task]);
        for _ in 1..size {
            let member = group[self.below(group.len())];
            group.extend(
                self.neighbour(member)
                    .filter(|&other| self.platform.node(plan.host(other)) == old_node),
            );
        }
        group.into_iter().try_for_each(|member| self.put(plan, member, host))
    }

    /// Swaps the hosts of the task and another, which is usually near it in the sequence.
    fn swap_hosts(&mut self, plan: &mut Arrangement, task: usize, turns: Turns) -> Option<()> {
        let turn = turn_of(plan, task)?;
        let other_turn = self.turn_near(plan, turn);
        let other = plan.sequence[other_turn] as usize;
        let (host, other_host) = (plan.host(task), plan.host(other));
        self.differ(host, other_host, turns).then_some(())?;
        self.put(plan, task, other_host)?;
        self.put(plan, other, host)
    }

    /// Makes a random transfer needless, by moving its readers to the file or its writer to the readers.
    fn save_transfer(&mut self, plan: &mut Arrangement) -> Option<()> {
        let Delivery { file, node, .. } =
            *self.deliveries.get(below(&mut self.rng, self.deliveries.len()))?;
        let (writer, readers) = (self.flat.writer(file), self.flat.readers(file));
        if self.below(3) == 0 {
            let host = self.host_on(node);
            return self.put(plan, writer, host);
        }
        let reader = readers[self.below(readers.len())] as usize;
        let holder = if self.platform.node(plan.host(reader)) == node { writer } else { reader };
        for reader in readers.iter().map(|&reader| reader as usize) {
            if self.platform.node(plan.host(reader)) == node {
                let host = self.host_on(self.platform.node(plan.host(holder)));
                self.put(plan, reader, host)?;
            }
        }
        Some(())
    }

    /// Moves the task to another turn. With kept turns it must stay between its parents and its children.
    fn shift(&mut self, plan: &mut Arrangement, task: usize, turns: Turns) -> Option<()> {
        let (graph, mut turn) = (self.flat.graph(), turn_of(plan, task)?);
        let (goal, mut has_changed_an_order) = (self.turn_near(plan, turn), false);
        while turn != goal {
            let next = if goal < turn { turn - 1 } else { turn + 1 };
            let other = plan.sequence[next] as usize;
            let (earlier, later) = if goal < turn { (other, task) } else { (task, other) };
            if turns == Turns::Kept
                && graph.parents(later).iter().any(|link| link.task as usize == earlier)
            {
                break;
            }
            has_changed_an_order |= !self.differ(plan.host(task), plan.host(other), turns);
            plan.sequence.swap(turn, next);
            turn = next;
        }
        has_changed_an_order.then_some(())
    }

    /// Whether it matters which of two hosts a task has. With overtaking, the hosts of a pool take each other's tasks.
    fn differ(&self, host: usize, other: usize, turns: Turns) -> bool {
        let pool = |host: usize| (self.platform.node(host), self.platform.class_of[host]);
        if turns == Turns::Kept { host != other } else { pool(host) != pool(other) }
    }

    fn put(&self, plan: &mut Arrangement, task: usize, host: usize) -> Option<()> {
        self.platform.seconds(task, host).is_finite().then(|| plan.hosts[task] = host as u32)
    }

    /// A random task that writes or reads one of this task's files.
    fn neighbour(&mut self, task: usize) -> Option<usize> {
        let (inputs, outputs) = (self.flat.inputs(task), self.flat.outputs(task));
        let drawn = self.below(inputs.len() + outputs.len());
        let file = inputs
            .get(drawn)
            .map(|input| input.file)
            .or_else(|| outputs.get(drawn - inputs.len()).copied())? as usize;
        let readers = self.flat.readers(file);
        let reader = *readers.get(self.below(readers.len()))? as usize;
        Some(if drawn < inputs.len() && (reader == task || self.below(2) == 0) {
            self.flat.writer(file)
        } else {
            reader
        })
    }

    fn host_on(&mut self, node: usize) -> usize {
        let hosts = &self.hosts[node];
        hosts[self.below(hosts.len())]
    }

    fn turn_near(&mut self, plan: &Arrangement, turn: usize) -> usize {
        let reach = (2 * self.platform.hosts()) << (2 * self.below(3));
        let near = turn.saturating_sub(reach)..plan.sequence.len().min(turn + reach + 1);
        near.start + self.below(near.len())
    }

    fn below(&mut self, count: usize) -> usize {
        below(&mut self.rng, count)
    }
}

fn turn_of(plan: &Arrangement, task: usize) -> Option<usize> {
    plan.sequence.iter().position(|&other| other as usize == task)
}
