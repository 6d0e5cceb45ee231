//! A run of consecutive tasks of an arrangement, as a small problem of its own.
//!
//! What comes before it has fixed ends, and what comes after it fixed paths to the end. So a change costs only a
//! pass over the window, however large the graph.

use loadplan_core::solver::Meter;
use rand::Rng;
use rand::rngs::Xoshiro256PlusPlus;

/// What it costs to run one task on one host.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub seconds: f64,
    /// When its inputs from before the window are there, and the longest path on from its end through later tasks.
    pub release: f64,
    pub tail: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub task: usize,
    pub delay: f64,
    pub bytes: f64,
}

/// Tasks and hosts are numbered within the window.
#[derive(Default)]
pub(super) struct Window {
    /// By task and then by host.
    pub choices: Vec<Choice>,
    /// By host: when it is free, and the longest path from the start of its next task after the window.
    pub free: Vec<f64>,
    pub after: Vec<f64>,
    /// By pair of hosts, or empty if the edges' delays are all.
    pub seconds_per_byte: Vec<f64>,
    /// By task.
    pub parents: Vec<Vec<Edge>>,
    pub children: Vec<Vec<usize>>,
}

/// The tasks in their turns, and by task its host.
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
    /// The weight of the hosts' mean end, beside the longest path. It tells equal makespans apart.
    pub evenness: f64,
}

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
    /// The best draft that a walk from `start` comes by.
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
        // To about a fiftieth.
        let (mut temperature, decay) =
            (cooling.temperature, 1.0 / (1.0 + 4.0 / cooling.moves as f64));
        for _ in 0..cooling.moves {
            temperature *= decay;
            let Some(first) = walk.change(rng) else { continue };
            let most = cost * (1.0 + 1e-12) + temperature * exponential(rng);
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
    /// Times the draft from the turn `first` on. It is infinite once it must pass `most`.
    fn cost(&mut self, first: usize, most: f64) -> f64 {
        let Self { window, draft: Draft { sequence, hosts }, ends, free, .. } = self;
        let (count, mut longest) = (free.len(), 0.0);
        free.copy_from_slice(&window.free);
        for &task in &sequence[..first] {
            free[hosts[task]] = ends[task];
            longest = larger(longest, ends[task] + window.choices[task * count + hosts[task]].tail);
        }
        let (per_byte, too_long) = (&window.seconds_per_byte[..], most / (1.0 - self.evenness));
        for &task in &sequence[first..] {
            let host = hosts[task];
            let choice = window.choices[task * count + host];
            let mut start = larger(choice.release, free[host]);
            for edge in &window.parents[task] {
                let from = hosts[edge.task];
                let on_link =
                    per_byte.get(from * count + host).map_or(0.0, |seconds| seconds * edge.bytes);
                start = larger(
                    start,
                    ends[edge.task] + (edge.delay + on_link) * f64::from(u8::from(from != host)),
                );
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
        let own = self.draft.hosts[task];
        match below(rng, 16) {
            0..5 => {
                self.draft.hosts[task] = self.likely_host(task, rng);
                let first =
                    if below(rng, 2) == 0 { turn } else { self.shift(turn, below(rng, count)) };
                (self.draft.hosts[task] != own || self.draft.sequence[turn] != task)
                    .then_some(first)
            }
            5..8 => Some(self.shift(turn, below(rng, count)))
                .filter(|_| self.draft.sequence[turn] != task),
            8..13 => {
                let reach = if below(rng, 2) == 0 { count } else { 2 * hosts };
                let near = turn.saturating_sub(reach)..count.min(turn + reach);
                let other_turn = near.start + below(rng, near.len());
                let (early, late) = (turn.min(other_turn), turn.max(other_turn));
                let other = self.draft.sequence[other_turn];
                (self.draft.hosts[other] != own).then_some(())?;
                self.draft.hosts.swap(task, other);
                if below(rng, 4) > 0 {
                    let moved = self.draft.sequence[early];
                    let first = self.shift(late, early);
                    self.shift(early + usize::from(self.draft.sequence[early] != moved), late);
                    return Some(first.min(early));
                }
                Some(early)
            }
            13..15 => {
                // With the neighbours that it would otherwise have to exchange data with.
                let (host, mut member) = (self.likely_host(task, rng), task);
                (host != own).then_some(())?;
                self.draft.hosts[task] = host;
                for _ in 0..=below(rng, 3) {
                    member = self
                        .neighbour(member, rng)
                        .filter(|&other| self.draft.hosts[other] == own)
                        .unwrap_or(member);
                    self.draft.hosts[member] = host;
                }
                Some(0)
            }
            _ => {
                let (other, end) = (
                    below(rng, hosts),
                    if below(rng, 2) == 0 { count } else { turn + 1 + below(rng, count - turn) },
                );
                (other != own).then_some(())?;
                for &task in &self.draft.sequence[turn..end] {
                    let host = &mut self.draft.hosts[task];
                    *host = if *host == own {
                        other
                    } else if *host == other {
                        own
                    } else {
                        *host
                    };
                }
                Some(turn)
            }
        }
    }

    fn likely_host(&self, task: usize, rng: &mut Xoshiro256PlusPlus) -> usize {
        let near = (below(rng, 4) == 0).then(|| self.neighbour(task, rng)).flatten();
        near.map_or_else(|| below(rng, self.free.len()), |other| self.draft.hosts[other])
    }

    fn neighbour(&self, task: usize, rng: &mut Xoshiro256PlusPlus) -> Option<usize> {
        let (parents, children) = (&self.window.parents[task], &self.window.children[task]);
        let drawn = below(rng, parents.len() + children.len());
        parents
            .get(drawn)
            .map(|edge| edge.task)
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

#[inline]
pub(super) fn below(rng: &mut Xoshiro256PlusPlus, count: usize) -> usize {
    ((u64::from(rng.next_u32()) * count as u64) >> 32) as usize
}

/// About exponential with a mean of 1, without a logarithm, whose last digit differs between machines.
fn exponential(rng: &mut Xoshiro256PlusPlus) -> f64 {
    let bits = rng.next_u64();
    0.7 * (f64::from((bits as u32).leading_zeros()) + (bits >> 32) as f64 / 4_294_967_296.0)
}
