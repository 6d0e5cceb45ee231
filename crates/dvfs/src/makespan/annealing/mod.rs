//! Local search at any size. A sweep goes through the tasks in the order of time, and anneals one [`window`] of them
//! after another. A small graph is one window.

mod window;

use itertools::Itertools;
use loadplan_core::solver::Meter;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use window::{Choice, Cooling, Draft, Edge, Window, below};

use super::neighbours::{Direction, Neighbours};
use super::platform::Arrangement;
use crate::graph::adjacency::Link;

/// The hosts of a window beyond those that its tasks are on.
const MOST_NEW_HOSTS: usize = 16;

/// Each sweep draws one of these: the tasks in a window, and the weight of the hosts' mean end.
const SIZES: [usize; 4] = [12, 24, 48, 96];
const EVENNESSES: [f64; 4] = [0.0, 0.1, 0.3, 0.6];

/// A graph of up to this many tasks is mostly annealed whole.
const MOST_WHOLE: usize = 60;

pub(crate) struct Annealer<'a> {
    neighbours: &'a Neighbours<'a>,
    rng: Xoshiro256PlusPlus,
    /// Where the sweeps go on from. It may be a little worse than the best.
    pub current: Arrangement,
    pub makespan: f64,
    /// By task: its end, the longest path from its start, and its turn.
    ends: Vec<f64>,
    tails: Vec<f64>,
    turns: Vec<usize>,
    sweeps: usize,
}

impl<'a> Annealer<'a> {
    pub fn new(neighbours: &'a Neighbours<'a>, current: Arrangement) -> Self {
        let count = current.hosts.len();
        let mut ends = vec![0.0; count];
        let makespan = neighbours.platform.time(&current, &mut ends);
        let rng = Xoshiro256PlusPlus::seed_from_u64(1);
        Self {
            neighbours,
            rng,
            current,
            makespan,
            ends,
            tails: vec![0.0; count],
            turns: vec![0; count],
            sweeps: 0,
        }
    }

    pub fn restart_from(&mut self, arrangement: &Arrangement) {
        self.current.clone_from(arrangement);
        self.makespan = self.neighbours.platform.time(&self.current, &mut self.ends);
    }

    /// One sweep of at most about `work`. Early ones are short, so that good plans come soon.
    pub fn sweep(&mut self, work: u64, meter: &mut Meter) {
        let (platform, count) = (self.neighbours.platform, self.turns.len());
        meter.spend(10 * platform.pass_steps());
        self.sweeps += 1;
        self.sort();
        let is_whole = count <= MOST_WHOLE && below(&mut self.rng, 4) > 0;
        let size = if is_whole { count } else { SIZES[below(&mut self.rng, 4)].min(count) };
        let windows = if size == count { 1 } else { 2 * count / size + 1 };
        let affordable = work as usize / (windows * (30 + 2 * size));
        let moves = (size * size * self.sweeps.min(12) / 2).min(affordable).max(2 * size);
        // A short walk cannot undo what heat does.
        let heat =
            (0.05 * moves as f64 / (size * size) as f64) / f64::from(1 << below(&mut self.rng, 5));
        let evenness = EVENNESSES[below(&mut self.rng, 4)];

        // By host: its tasks that are still to come, from the last.
        let mut coming = vec![Vec::new(); platform.hosts()];
        for &task in self.current.sequence.iter().rev() {
            coming[self.current.hosts[task as usize] as usize].push(task as usize);
        }
        let (mut free, mut start, mut taken) = (vec![0.0; platform.hosts()], 0, 0);
        let mut end = if size == count { count } else { size / 2 + below(&mut self.rng, size / 2) };
        while start < count {
            for &task in &self.current.sequence[taken..end] {
                coming[self.current.hosts[task as usize] as usize].pop();
            }
            if meter.running() {
                let hosts = self.hosts_for(start..end);
                let window = self.window(
                    start..end,
                    &hosts,
                    &free,
                    hosts
                        .iter()
                        .map(|&host| coming[host].last().map_or(0.0, |&task| self.tails[task]))
                        .collect(),
                    meter,
                );
                self.anneal(
                    start..end,
                    &hosts,
                    &window,
                    Cooling { moves, temperature: heat, evenness },
                    meter,
                );
            }
            let next = if end == count { count } else { (start + end).div_ceil(2) };
            for turn in start..next {
                let task = self.current.sequence[turn] as usize;
                let host = self.current.hosts[task] as usize;
                self.ends[task] =
                    self.margin(Direction::Forwards, task, host, |_| true).max(free[host])
                        + platform.seconds(task, host);
                free[host] = self.ends[task];
            }
            (start, taken, end) = (next, end, count.min(next + size));
        }
        self.makespan = free.into_iter().fold(0.0, f64::max);
    }

    /// Works out the tails, and sorts the tasks by a moment between their earliest and their latest time.
    fn sort(&mut self) {
        let platform = self.neighbours.platform;
        let mut after = vec![0.0_f64; platform.hosts()];
        for turn in (0..self.turns.len()).rev() {
            let task = self.current.sequence[turn] as usize;
            let host = self.current.hosts[task] as usize;
            self.tails[task] =
                self.margin(Direction::Backwards, task, host, |_| true).max(after[host])
                    + platform.seconds(task, host);
            after[host] = self.tails[task];
        }
        // Ends never fall along the arrangement and tails never rise, so a stable sort keeps it.
        let lateness: f64 = self.rng.random();
        let moment = |&task: &u32| {
            (1.0 - lateness) * self.ends[task as usize] - lateness * self.tails[task as usize]
        };
        self.current.sequence.sort_by(|a, b| moment(a).total_cmp(&moment(b)));
        self.current
            .sequence
            .iter()
            .enumerate()
            .for_each(|(turn, &task)| self.turns[task as usize] = turn);
    }

    /// What the neighbours that `counts` accepts add before or after a task on `host`.
    fn margin(
        &self,
        direction: Direction,
        task: usize,
        host: usize,
        counts: impl Fn(usize) -> bool,
    ) -> f64 {
        let times = if direction == Direction::Forwards { &self.ends } else { &self.tails };
        let links = self
            .neighbours
            .before(direction, task)
            .iter()
            .filter(|link| counts(link.task as usize));
        let through = |link: &Link| {
            times[link.task as usize]
                + self.neighbours.delay(
                    direction,
                    link,
                    self.current.hosts[link.task as usize] as usize,
                    host,
                )
        };
        links.map(through).fold(0.0, f64::max)
    }

    /// In order.
    fn hosts_for(&mut self, turns: std::ops::Range<usize>) -> Vec<usize> {
        let count = self.neighbours.platform.hosts();
        if count <= MOST_NEW_HOSTS {
            return (0..count).collect();
        }
        let own = self.current.sequence[turns]
            .iter()
            .map(|&task| self.current.hosts[task as usize] as usize);
        own.chain((0..MOST_NEW_HOSTS).map(|_| below(&mut self.rng, count)))
            .sorted_unstable()
            .dedup()
            .collect()
    }

    fn window(
        &self,
        turns: std::ops::Range<usize>,
        hosts: &[usize],
        free: &[f64],
        after: Vec<f64>,
        meter: &mut Meter,
    ) -> Window {
        let (platform, tasks) = (self.neighbours.platform, &self.current.sequence[turns.clone()]);
        let is_outside = |task: usize| !turns.contains(&self.turns[task]);
        let mut window = Window {
            free: hosts.iter().map(|&host| free[host]).collect(),
            after,
            ..Window::default()
        };
        window.children.resize(tasks.len(), Vec::new());
        for (own, task) in tasks.iter().map(|&task| task as usize).enumerate() {
            window.choices.extend(hosts.iter().map(|&host| Choice {
                seconds: platform.seconds(task, host),
                release: self.margin(Direction::Forwards, task, host, is_outside),
                tail: self.margin(Direction::Backwards, task, host, is_outside),
            }));
            let [parents, children] = [Direction::Forwards, Direction::Backwards]
                .map(|direction| self.neighbours.before(direction, task));
            meter.spend(20 + hosts.len() * (2 + parents.len() + children.len()));
            let inside = parents.iter().filter(|link| !is_outside(link.task as usize));
            let edge = |link: &Link| Edge {
                task: self.turns[link.task as usize] - turns.start,
                delay: link.delay,
                bytes: platform.graph().bytes(link),
            };
            window.parents.push(inside.map(edge).collect());
            window.parents[own].iter().for_each(|edge| window.children[edge.task].push(own));
        }
        if let Some(speeds) = platform.graph().links() {
            let pairs = hosts.iter().cartesian_product(hosts);
            window.seconds_per_byte = pairs
                .map(|(&from, &to)| 1.0 / speeds[platform.processor(from)][platform.processor(to)])
                .collect();
        }
        window
    }

    /// The temperature counts in the mean time of the window's tasks.
    fn anneal(
        &mut self,
        turns: std::ops::Range<usize>,
        hosts: &[usize],
        window: &Window,
        cooling: Cooling,
        meter: &mut Meter,
    ) {
        let tasks = self.current.sequence[turns.clone()].to_vec();
        let host_of = |&task: &u32| {
            hosts.partition_point(|&host| host < self.current.hosts[task as usize] as usize)
        };
        let start = Draft {
            sequence: (0..tasks.len()).collect(),
            hosts: tasks.iter().map(host_of).collect(),
        };
        let seconds: f64 = start
            .hosts
            .iter()
            .enumerate()
            .map(|(task, host)| window.choices[task * hosts.len() + host].seconds)
            .sum();
        let cooling =
            Cooling { temperature: cooling.temperature * seconds / tasks.len() as f64, ..cooling };
        let best = window.anneal(start, cooling, &mut self.rng, meter);
        for (turn, &own) in turns.zip(&best.sequence) {
            let task = tasks[own] as usize;
            (self.current.sequence[turn], self.current.hosts[task], self.turns[task]) =
                (task as u32, hosts[best.hosts[own]] as u32, turn);
        }
    }
}
