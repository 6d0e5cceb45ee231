//! A run of consecutive tasks of an arrangement, as a small problem of its own.
//!
//! The tasks before the window keep their ends, and the tasks after it keep their paths to the makespan. So a change costs only a
//! pass over the window, however large the graph.

use loadplan_core::solver::Meter;
use rand::Rng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::graph::limits::ROUNDING;

/// What it costs to run one task on one host.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub seconds: f64,
    /// When the task may start, and its inputs from before the window have arrived.
    pub release: f64,
    /// The longest path from the task's end through tasks after the window.
    pub tail: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Parent {
    pub task: usize,
    pub delay: f64,
    pub bytes: f64,
}

/// What lies between two hosts.
#[derive(Clone, Copy)]
pub(super) struct Connection {
    /// 1 if they are on different nodes, and 0 if not.
    pub is_remote: f64,
    pub latency: f64,
    pub seconds_per_byte: f64,
}

/// Tasks and hosts are numbered within the window.
#[derive(Default)]
pub(super) struct Window {
    /// By task and then by host.
    pub choices: Vec<Choice>,
    /// By host: `free` is when its tasks before the window end, and `after` is the longest path from the start of its
    /// first task after the window.
    pub free: Vec<f64>,
    pub after: Vec<f64>,
    /// By pair of hosts. It is empty if all links are equal, since each parent's `delay` then includes its data.
    pub links: Vec<Connection>,
    /// By task.
    pub parents: Vec<Vec<Parent>>,
    pub children: Vec<Vec<usize>>,
}

/// An arrangement of the window: the order of its tasks, and each task's host.
#[derive(Clone)]
pub(super) struct Draft {
    pub sequence: Vec<usize>,
    pub hosts: Vec<usize>,
}

/// How to anneal.
#[derive(Clone, Copy)]
pub(super) struct Cooling {
    pub moves: usize,
    /// In seconds.
    pub temperature: f64,
    /// The cost of a draft is a blend of its makespan and the hosts' mean end, and this is the weight of the mean. The
    /// mean tells equal makespans apart, which matters because a window seldom holds every critical path.
    pub evenness: f64,
}

/// A draft that is changed one move at a time.
struct Walk<'a> {
    window: &'a Window,
    evenness: f64,
    draft: Draft,
    /// By task.
    ends: Vec<f64>,
    /// By host, while a draft is timed.
    free: Vec<f64>,
    steps: usize,
}

impl Window {
    /// The best draft that annealing from `start` finds.
    pub fn anneal(
        &self,
        start: Draft,
        cooling: Cooling,
        rng: &mut Xoshiro256PlusPlus,
        meter: &mut Meter,
    ) -> Draft {
        let count = start.sequence.len();
        let mut walk = Walk {
            window: self,
            evenness: cooling.evenness,
            draft: start.clone(),
            ends: vec![0.0; count],
            free: self.free.clone(),
            steps: 0,
        };
        let mut cost = walk.cost(0, f64::INFINITY);
        let (mut best, mut kept, mut kept_ends) = ((cost, start.clone()), start, walk.ends.clone());
        // The temperature falls to about a fiftieth over all the moves.
        let (mut temperature, decay) =
            (cooling.temperature, 1.0 / (1.0 + 4.0 / cooling.moves as f64));
        for _ in 0..cooling.moves {
            temperature *= decay;
            let Some(first) = walk.change(rng) else { continue };
            // The Metropolis rule, with the random threshold drawn first, so that timing a bad draft can stop early.
            let most = cost * (1.0 + ROUNDING) + temperature * exponential(rng);
            let changed = walk.cost(first, most);
            if changed <= most {
                cost = changed;
                kept.copy_from(&walk.draft);
                kept_ends.copy_from_slice(&walk.ends);
                if cost <= best.0 {
                    best.0 = cost;
                    best.1.copy_from(&kept);
                }
            } else {
                walk.draft.copy_from(&kept);
                walk.ends.copy_from_slice(&kept_ends);
            }
            if !meter.spend(16 + count / 4 + std::mem::take(&mut walk.steps) / 2) {
                break;
            }
        }
        best.1
    }
}

impl Draft {
    fn copy_from(&mut self, other: &Self) {
        self.sequence.copy_from_slice(&other.sequence);
        self.hosts.copy_from_slice(&other.hosts);
    }
}

impl Walk<'_> {
    /// The draft's cost, given that nothing has changed before the turn `first`. A turn is a position in the sequence.
    /// The result is infinity as soon as the cost is sure to exceed `most`.
    fn cost(&mut self, first: usize, most: f64) -> f64 {
        let Self { window, draft: Draft { sequence, hosts }, ends, free, .. } = self;
        let (count, mut longest) = (free.len(), 0.0);
        free.copy_from_slice(&window.free);
        for &task in &sequence[..first] {
            free[hosts[task]] = ends[task];
            longest = larger(longest, ends[task] + window.choices[task * count + hosts[task]].tail);
        }
        let (links, too_long) = (&window.links[..], most / (1.0 - self.evenness));
        for &task in &sequence[first..] {
            let host = hosts[task];
            let choice = window.choices[task * count + host];
            let mut start = larger(choice.release, free[host]);
            for parent in &window.parents[task] {
                let from = hosts[parent.task];
                let delay = match links.get(from * count + host) {
                    Some(link) => {
                        let latency = link.latency * f64::from(u8::from(parent.bytes > 0.0));
                        parent.delay * link.is_remote
                            + (latency + link.seconds_per_byte * parent.bytes)
                    }
                    None => parent.delay * f64::from(u8::from(from != host)),
                };
                start = larger(start, ends[parent.task] + delay);
            }
            self.steps += 2 + window.parents[task].len();
            (ends[task], free[host]) = (start + choice.seconds, start + choice.seconds);
            longest = larger(longest, ends[task] + choice.tail);
            if longest > too_long {
                return f64::INFINITY;
            }
        }
        let exits = free.iter().zip(&window.after).map(|(free, after)| free + after);
        let (longest, sum) =
            exits.fold((longest, 0.0), |(longest, sum), exit| (larger(longest, exit), sum + exit));
        (1.0 - self.evenness) * longest + self.evenness * sum / count as f64
    }

    /// Makes a random change, and returns the first turn that it affects.
    fn change(&mut self, rng: &mut Xoshiro256PlusPlus) -> Option<usize> {
        let (count, hosts) = (self.draft.sequence.len(), self.free.len());
        let turn = below(rng, count);
        let task = self.draft.sequence[turn];
        let old_host = self.draft.hosts[task];
        match below(rng, 16) {
            // Move the task to another host, and perhaps to another turn.
            0..5 => {
                self.draft.hosts[task] = self.likely_host(task, rng);
                let first =
                    if below(rng, 2) == 0 { turn } else { self.shift(turn, below(rng, count)) };
                (self.draft.hosts[task] != old_host || self.draft.sequence[turn] != task)
                    .then_some(first)
            }
            // Move the task to another turn.
            5..8 => Some(self.shift(turn, below(rng, count)))
                .filter(|_| self.draft.sequence[turn] != task),
            // Swap the hosts of two tasks, and usually their turns.
            8..13 => {
                let reach = if below(rng, 2) == 0 { count } else { 2 * hosts };
                let near = turn.saturating_sub(reach)..count.min(turn + reach);
                let other_turn = near.start + below(rng, near.len());
                let (early, late) = (turn.min(other_turn), turn.max(other_turn));
                let other = self.draft.sequence[other_turn];
                (self.draft.hosts[other] != old_host).then_some(())?;
                self.draft.hosts.swap(task, other);
                if below(rng, 4) > 0 {
                    let moved = self.draft.sequence[early];
                    let first = self.shift(late, early);
                    self.shift(early + usize::from(self.draft.sequence[early] != moved), late);
                    return Some(first.min(early));
                }
                Some(early)
            }
            // Move the task to another host together with some parents or children, with which it would otherwise have
            // to exchange data.
            13..15 => {
                let (host, mut member) = (self.likely_host(task, rng), task);
                (host != old_host).then_some(())?;
                self.draft.hosts[task] = host;
                for _ in 0..=below(rng, 3) {
                    member = self
                        .neighbour(member, rng)
                        .filter(|&other| self.draft.hosts[other] == old_host)
                        .unwrap_or(member);
                    self.draft.hosts[member] = host;
                }
                Some(0)
            }
            // Swap all that two hosts do during a run of turns.
            _ => {
                let other = below(rng, hosts);
                let end =
                    if below(rng, 2) == 0 { count } else { turn + 1 + below(rng, count - turn) };
                (other != old_host).then_some(())?;
                for &task in &self.draft.sequence[turn..end] {
                    let host = &mut self.draft.hosts[task];
                    if *host == old_host || *host == other {
                        *host = old_host + other - *host;
                    }
                }
                Some(turn)
            }
        }
    }

    /// A random host, with a preference for those of the task's parents and children.
    fn likely_host(&self, task: usize, rng: &mut Xoshiro256PlusPlus) -> usize {
        let near = (below(rng, 4) == 0).then(|| self.neighbour(task, rng)).flatten();
        near.map_or_else(|| below(rng, self.free.len()), |other| self.draft.hosts[other])
    }

    /// A random parent or child within the window.
    fn neighbour(&self, task: usize, rng: &mut Xoshiro256PlusPlus) -> Option<usize> {
        let (parents, children) = (&self.window.parents[task], &self.window.children[task]);
        let drawn = below(rng, parents.len() + children.len());
        parents
            .get(drawn)
            .map(|parent| parent.task)
            .or_else(|| children.get(drawn - parents.len()).copied())
    }

    /// Moves a task towards the turn `to`, as far as its edges allow, and returns the first turn that may differ.
    fn shift(&mut self, from: usize, to: usize) -> usize {
        let (window, sequence) = (self.window, &mut self.draft.sequence);
        let (task, mut turn) = (sequence[from], from);
        while turn > to && !window.children[sequence[turn - 1]].contains(&task) {
            sequence.swap(turn, turn - 1);
            turn -= 1;
        }
        while turn < to && !window.children[task].contains(&sequence[turn + 1]) {
            sequence.swap(turn, turn + 1);
            turn += 1;
        }
        self.steps += 2 * from.abs_diff(turn);
        from.min(turn)
    }
}

/// Quicker than `f64::max`, since there is no NaN to heed.
#[inline]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// A random number below `count`.
#[inline]
pub(crate) fn below(rng: &mut Xoshiro256PlusPlus, count: usize) -> usize {
    ((u64::from(rng.next_u32()) * count as u64) >> 32) as usize
}

/// A random number that is about exponential with a mean of 1. It avoids the logarithm, whose last digit differs between
/// machines and would make results differ too.
pub(crate) fn exponential(rng: &mut Xoshiro256PlusPlus) -> f64 {
    let bits = rng.next_u64();
    // The leading zeros are a geometric whole part of −log₂ of a uniform number, the high bits add a fraction, and 0.7
    // is about ln 2.
    0.7 * (f64::from((bits as u32).leading_zeros()) + (bits >> 32) as f64 / 4_294_967_296.0)
}
