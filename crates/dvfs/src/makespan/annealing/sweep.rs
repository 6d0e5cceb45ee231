//! A sweep goes through the tasks in the order of time, and anneals one [`Window`] of them after another. Each window
//! overlaps the one before by half. A small graph is usually one window.

use std::ops::Range;

use itertools::Itertools;
use loadplan_core::solver::Meter;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::window::{Choice, Connection, Cooling, Draft, Parent, Window, below};
use crate::graph::adjacency::Link;
use crate::makespan::neighbours::Direction::{self, Backwards, Forwards};
use crate::makespan::neighbours::Neighbours;
use crate::makespan::platform::Arrangement;

/// Besides the hosts that its tasks are on, a window may use this many others, drawn at random.
const MOST_NEW_HOSTS: usize = 16;

/// Each sweep draws the number of tasks in its windows, and their [`Cooling::evenness`], from these.
const SIZES: [usize; 4] = [12, 24, 48, 96];
const EVENNESSES: [f64; 4] = [0.0, 0.1, 0.3, 0.6];

/// In three sweeps of four, a graph of up to this many tasks is one window.
const MOST_TASKS_IN_ONE_WINDOW: usize = 60;

/// A task's *turn* is its position in the arrangement's sequence.
pub(crate) struct Annealer<'a> {
    neighbours: &'a Neighbours<'a>,
    rng: Xoshiro256PlusPlus,
    /// The arrangement that the next sweep starts from. It may be a little worse than the best.
    pub current: Arrangement,
    pub makespan: f64,
    /// By task: its end, the longest path from its start to the makespan, and its turn.
    ends: Vec<f64>,
    tails: Vec<f64>,
    turns: Vec<usize>,
    sweeps: usize,
}

impl<'a> Annealer<'a> {
    pub fn new(neighbours: &'a Neighbours<'a>, start: &Arrangement) -> Self {
        let (count, rng) = (start.hosts.len(), Xoshiro256PlusPlus::seed_from_u64(1));
        let (mut ends, tails, turns) = (vec![0.0; count], vec![0.0; count], vec![0; count]);
        let makespan = neighbours.platform.time(start, &mut ends);
        Self { neighbours, rng, current: start.clone(), makespan, ends, tails, turns, sweeps: 0 }
    }

    pub fn restart_from(&mut self, arrangement: &Arrangement) {
        self.current.clone_from(arrangement);
        self.makespan = self.neighbours.platform.time(&self.current, &mut self.ends);
    }

    /// One sweep of at most about `work` steps.
    pub fn sweep(&mut self, work: u64, meter: &mut Meter) {
        let (platform, count) = (self.neighbours.platform, self.turns.len());
        meter.spend(10 * platform.pass_steps());
        self.sweeps += 1;
        self.sort_by_time();
        let (size, cooling) = self.draw_settings(work);

        // By host: `later` has its tasks after the window, last first, and `free` has when its tasks before the window
        // end.
        let mut later = vec![Vec::new(); platform.hosts()];
        for turn in (0..count).rev() {
            later[self.host_at(turn)].push(self.task_at(turn));
        }
        let (mut free, mut start, mut previous_end) = (vec![0.0; platform.hosts()], 0, 0);
        let mut end = if size == count { count } else { size / 2 + below(&mut self.rng, size / 2) };
        while start < count {
            for turn in previous_end..end {
                later[self.host_at(turn)].pop();
            }
            if meter.running() {
                let hosts = self.hosts_for(start..end);
                let tail_after =
                    |&host: &usize| later[host].last().map_or(0.0, |&task| self.tails[task]);
                let window = Window {
                    free: hosts.iter().map(|&host| free[host]).collect(),
                    after: hosts.iter().map(tail_after).collect(),
                    ..self.window(start..end, &hosts, meter)
                };
                self.anneal(start..end, &hosts, &window, cooling, meter);
            }
            // The first half of the window is now settled, so its ends can be worked out.
            let next = if end == count { count } else { (start + end).div_ceil(2) };
            for turn in start..next {
                let (task, host) = (self.task_at(turn), self.host_at(turn));
                let ready = self.margin(Forwards, task, host, |_| true);
                free[host] = ready.max(free[host]) + platform.seconds(task, host);
                self.ends[task] = free[host];
            }
            (start, previous_end, end) = (next, end, count.min(next + size));
        }
        self.makespan = free.into_iter().fold(0.0, f64::max);
    }

    fn task_at(&self, turn: usize) -> usize {
        self.current.sequence[turn] as usize
    }

    fn host_at(&self, turn: usize) -> usize {
        self.current.host(self.task_at(turn))
    }

    /// The size of a sweep's windows, and how to anneal them, with the temperature as a multiple of a task's mean time.
    fn draw_settings(&mut self, work: u64) -> (usize, Cooling) {
        let (count, rng) = (self.turns.len(), &mut self.rng);
        let is_one_window = count <= MOST_TASKS_IN_ONE_WINDOW && below(rng, 4) > 0;
        let size = if is_one_window { count } else { SIZES[below(rng, 4)].min(count) };
        let windows = if size == count { 1 } else { 2 * count / size + 1 };
        let affordable = work as usize / (windows * (30 + 2 * size));
        // Early sweeps make few moves, so that good plans come soon.
        let moves = (size * size * self.sweeps.min(12) / 2).min(affordable).max(2 * size);
        // Few moves cannot repair the disorder of a high temperature, so the temperature grows with the moves.
        let temperature =
            0.05 * moves as f64 / (size * size) as f64 / f64::from(1 << below(rng, 5));
        (size, Cooling { moves, temperature, evenness: EVENNESSES[below(rng, 4)] })
    }

    /// Works out the tails, and sorts the sequence by a moment between each task's earliest and latest time. A random
    /// moment brings different tasks together in the windows of each sweep.
    fn sort_by_time(&mut self) {
        let platform = self.neighbours.platform;
        let mut after = vec![0.0_f64; platform.hosts()];
        for turn in (0..self.turns.len()).rev() {
            let (task, host) = (self.task_at(turn), self.host_at(turn));
            let to_children = self.margin(Backwards, task, host, |_| true);
            after[host] = to_children.max(after[host]) + platform.seconds(task, host);
            self.tails[task] = after[host];
        }
        // Along an edge or a host's order, ends never fall and tails never rise. So a stable sort keeps the schedule.
        let lateness: f64 = self.rng.random();
        let moment = |&task: &u32| {
            (1.0 - lateness) * self.ends[task as usize] - lateness * self.tails[task as usize]
        };
        self.current.sequence.sort_by(|a, b| moment(a).total_cmp(&moment(b)));
        for (turn, &task) in self.current.sequence.iter().enumerate() {
            self.turns[task as usize] = turn;
        }
    }

    /// Forwards, this gives the time at which a task is released and has its parents' results on `host`. Backwards, it
    /// gives the longest path from the task's end on `host` through its children. Only the parents or children that `counts`
    /// accepts are looked at.
    fn margin(
        &self,
        direction: Direction,
        task: usize,
        host: usize,
        counts: impl Fn(usize) -> bool,
    ) -> f64 {
        let times = if direction == Forwards { &self.ends } else { &self.tails };
        let through = |link: &Link| {
            let other = link.task as usize;
            times[other] + self.neighbours.delay(direction, link, self.current.host(other), host)
        };
        let links = self.neighbours.before(direction, task).iter();
        let least =
            if direction == Forwards { self.neighbours.platform.release(task, host) } else { 0.0 };
        links.filter(|link| counts(link.task as usize)).map(through).fold(least, f64::max)
    }

    /// The hosts that the window of these turns may use, sorted.
    fn hosts_for(&mut self, turns: Range<usize>) -> Vec<usize> {
        let count = self.neighbours.platform.hosts();
        if count <= MOST_NEW_HOSTS {
            return (0..count).collect();
        }
        let drawn = [(); MOST_NEW_HOSTS].map(|()| below(&mut self.rng, count));
        turns.map(|turn| self.host_at(turn)).chain(drawn).sorted_unstable().dedup().collect()
    }

    /// The tasks, edges and links of a window. The caller adds what its hosts do before and after it.
    fn window(&self, turns: Range<usize>, hosts: &[usize], meter: &mut Meter) -> Window {
        let platform = self.neighbours.platform;
        let is_outside = |task: usize| !turns.contains(&self.turns[task]);
        let mut window = Window { children: vec![Vec::new(); turns.len()], ..Window::default() };
        for (index, task) in turns.clone().map(|turn| self.task_at(turn)).enumerate() {
            window.choices.extend(hosts.iter().map(|&host| Choice {
                seconds: platform.seconds(task, host),
                release: self.margin(Forwards, task, host, is_outside),
                tail: self.margin(Backwards, task, host, is_outside),
            }));
            let [parents, children] =
                [Forwards, Backwards].map(|side| self.neighbours.before(side, task));
            meter.spend(20 + hosts.len() * (2 + parents.len() + children.len()));
            let inside = parents.iter().filter(|link| !is_outside(link.task as usize));
            window.parents.push(Vec::from_iter(inside.map(|link| Parent {
                task: self.turns[link.task as usize] - turns.start,
                delay: link.delay,
                bytes: platform.graph().bytes(link),
            })));
            window.parents[index]
                .iter()
                .for_each(|parent| window.children[parent.task].push(index));
        }
        if !platform.has_uniform_links() {
            let nodes = hosts.iter().map(|&host| platform.node(host));
            let link = |(from, to)| Connection {
                is_remote: f64::from(u8::from(from != to)),
                latency: platform.graph().latency(from, to),
                seconds_per_byte: 1.0 / platform.graph().speed_between_nodes(from, to),
            };
            window.links = nodes.clone().cartesian_product(nodes).map(link).collect();
        }
        window
    }

    /// Anneals the window of these turns, and writes the result into the current arrangement.
    fn anneal(
        &mut self,
        turns: Range<usize>,
        hosts: &[usize],
        window: &Window,
        mut cooling: Cooling,
        meter: &mut Meter,
    ) {
        let tasks = turns.clone().map(|turn| self.task_at(turn)).collect_vec();
        let host_in_window =
            |&task: &usize| hosts.partition_point(|&host| host < self.current.host(task));
        let start = Draft {
            sequence: (0..tasks.len()).collect(),
            hosts: tasks.iter().map(host_in_window).collect(),
        };
        let seconds =
            |&task: &usize| self.neighbours.platform.seconds(task, self.current.host(task));
        cooling.temperature =
            cooling.temperature * tasks.iter().map(seconds).sum::<f64>() / tasks.len() as f64;
        let best = window.anneal(start, cooling, &mut self.rng, meter);
        for (turn, &index) in turns.zip(&best.sequence) {
            let task = tasks[index];
            self.current.sequence[turn] = task as u32;
            self.current.hosts[task] = hosts[best.hosts[index]] as u32;
            self.turns[task] = turn;
        }
    }
}
