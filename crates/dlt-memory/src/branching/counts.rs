//! A linear relaxation that knows only how much each worker gets, in how many messages, and who
//! gets the first and the last message. `docs/methods.md` derives its rows.

use std::ops::RangeInclusive;

use loadplan_lp::{Error, Options, Program, Variable};

use super::orders::Order;
use super::{Branch, Expansion};
use crate::bound::Prices;
use crate::model::Node;
use crate::search::Search;
use crate::sizing;

/// The rows about conflicts are dense, so more workers than this make one solve too slow.
const MOST_WORKERS: usize = 40;

/// With more workers in steady use, conflicts average out and the relaxation adds next to nothing.
const MOST_PRICED: usize = 24;

pub(super) struct Relaxation {
    /// The workers that a better plan may use, in units of `load_unit` and `time_unit`.
    pub nodes: Vec<Node>,
    /// Their places in the caller's list.
    pub indices: Vec<usize>,
    /// Whether each is busy enough for its own time to need describing closely.
    busy: Vec<bool>,
    /// The least sending time per unit of the workers left out. They count as one that needs no
    /// time to compute.
    others_rate: Option<f64>,
    pub load: f64,
    pub time_unit: f64,
    lengths: RangeInclusive<usize>,
}

/// For each worker, ranges for its messages and for whether it is first and last.
#[derive(Clone)]
pub(super) struct Counts(Vec<[(f64, f64); 3]>);

const MESSAGES: usize = 0;
const FIRST: usize = 1;
const LAST: usize = 2;

#[derive(Clone, Copy)]
struct Variables {
    load: Variable,
    integers: [Variable; 3],
    /// The size of the schedule's first chunk and of its last, if they go to this worker.
    end_chunks: [Variable; 2],
}

impl Relaxation {
    /// Drops the workers that no better plan can use. `None` if too many have a price.
    pub fn new(search: &mut Search, lengths: RangeInclusive<usize>) -> Option<(Self, Counts)> {
        let (job, makespan) = (search.job, search.makespan());
        let all = job.finite_nodes();
        let prices = Prices::new(&all);
        let affordable_regret =
            (prices.throughput * makespan - job.load).max(0.0) + 1e-9 * job.load;
        let most_messages = |node: &Node| {
            let by_regret = affordable_regret / prices.regret(node);
            // With a margin for rounding, so that the best plan so far stays among those covered.
            let by_startups = makespan * (1.0 + 1e-9) / node.startup;
            by_startups.min(by_regret).min(*lengths.end() as f64).floor()
        };
        let mut indices: Vec<usize> =
            (0..all.len()).filter(|&index| most_messages(&all[index]) >= 1.0).collect();
        let priced = prices.workers.iter().filter(|&&price| price > 0.0).count();
        if priced > MOST_PRICED {
            return None;
        }
        let mut others_rate = None;
        if indices.len() > MOST_WORKERS {
            let rate = |&index: &usize| all[index].sending(all[index].memory) / all[index].memory;
            indices.sort_by(|a, b| rate(a).total_cmp(&rate(b)));
            others_rate = Some(rate(&indices[MOST_WORKERS]));
            indices.truncate(MOST_WORKERS);
        }
        let count = search.chunks().len().max(job.least_messages()) as f64;
        let (load_unit, time_unit) = (job.load / count, makespan / count);
        let scaled = |&index: &usize| Node {
            startup: all[index].startup / time_unit,
            transfer: all[index].transfer * load_unit / time_unit,
            compute: all[index].compute * load_unit / time_unit,
            memory: all[index].memory / load_unit,
        };
        let mut occupied = vec![0.0; all.len()];
        for &(worker, load) in search.chunks() {
            occupied[worker] += all[worker].sending(load) + all[worker].compute * load;
        }
        let range = |&index: &usize| {
            let most = most_messages(&all[index]);
            [(0.0, if most < 1e9 { most } else { f64::INFINITY }), (0.0, 1.0), (0.0, 1.0)]
        };
        let root = Counts(indices.iter().map(range).collect());
        let relaxation = Self {
            nodes: indices.iter().map(scaled).collect(),
            busy: indices
                .iter()
                .map(|&i| prices.workers[i] > 0.0 || occupied[i] > 0.4 * makespan)
                .collect(),
            indices,
            others_rate: others_rate.map(|rate| rate * load_unit / time_unit),
            load: count,
            time_unit,
            lengths,
        };
        Some((relaxation, root))
    }

    /// Solves the relaxation, and branches on a fractional count. If all are whole and few, it hands
    /// them to `orders`. Otherwise it branches on who is last, who is first, and who is used.
    pub fn split(&self, counts: Counts, longest_order: usize, search: &mut Search) -> Expansion {
        let (program, unknowns) = self.program(&counts);
        // Its rows about conflicts are dense.
        search
            .meter
            .spend(150 * self.nodes.len() * self.busy.iter().filter(|&&busy| busy).count().pow(2));
        let optimum = match sizing::solve(
            &program,
            super::SIMPLEX_ROWS,
            Options::default(),
            &mut search.meter,
        ) {
            Ok(optimum) => optimum,
            Err(Error::Infeasible) => return Expansion::EMPTY,
            Err(_) => return Expansion::UNKNOWN,
        };
        let value = |worker: usize, which: usize| {
            unknowns[worker].map_or(0.0, |u| optimum.value(u.integers[which]))
        };
        let workers = 0..self.nodes.len();
        let most_fractional = |which: usize| {
            let distance =
                |&worker: &usize| (value(worker, which) - value(worker, which).round()).abs();
            let worker = workers.clone().max_by(|a, b| distance(a).total_cmp(&distance(b)))?;
            let below = value(worker, which).floor();
            (distance(&worker) > 1e-6).then(|| counts.cut(worker, which, &[below]))
        };
        let is_short =
            workers.clone().map(|w| value(w, MESSAGES)).sum::<f64>() < longest_order as f64 + 0.5;
        let children = most_fractional(MESSAGES).or_else(|| {
            if is_short && self.others_rate.is_none() {
                let open =
                    workers.clone().filter(|&w| counts.0[w][MESSAGES].0 < counts.0[w][MESSAGES].1);
                let messages = workers.clone().map(|w| value(w, MESSAGES).round());
                return Some(counts.all_but(open, &messages.collect::<Vec<_>>()));
            }
            // The rows about a worker's own first and last chunk apply once it is sure to be used.
            let unsure = |&w: &usize| {
                self.busy[w] && counts.0[w][MESSAGES].0 == 0.0 && value(w, MESSAGES) > 0.5
            };
            let used =
                || workers.clone().find(unsure).map(|worker| counts.cut(worker, MESSAGES, &[0.0]));
            most_fractional(LAST).or_else(|| most_fractional(FIRST)).or_else(used)
        });
        Expansion { floor: optimum.certified_bound() * self.time_unit, children }
    }

    fn program(&self, counts: &Counts) -> (Program, Vec<Option<Variables>>) {
        let mut program = Program::minimize();
        let makespan = program.variable(1.0, 0.0..);
        let mut declare = |ranges: &[(f64, f64); 3]| Variables {
            load: program.variable(0.0, 0.0..),
            integers: ranges.map(|(least, most)| program.variable(0.0, least..=most)),
            end_chunks: [(); 2].map(|()| program.variable(0.0, 0.0..)),
        };
        let unknowns: Vec<_> =
            counts.0.iter().map(|r| (r[MESSAGES].1 > 0.0).then(|| declare(r))).collect();
        let present: Vec<(usize, &Node, Variables)> =
            (0..self.nodes.len()).filter_map(|w| Some((w, &self.nodes[w], unknowns[w]?))).collect();
        let each =
            |pick: fn(&Variables) -> Variable| present.iter().map(move |(.., u)| (pick(u), 1.0));
        let others = self.others_rate.map(|rate| (program.variable(0.0, 0.0..), rate));
        program.equal(each(|u| u.load).chain(others.map(|(load, _)| (load, 1.0))), self.load);
        if others.is_none() {
            program.equal(each(|u| u.integers[FIRST]), 1.0);
            program.equal(each(|u| u.integers[LAST]), 1.0);
            program.at_least(each(|u| u.integers[MESSAGES]), *self.lengths.start() as f64);
        } else {
            program.at_most(each(|u| u.integers[FIRST]).chain(each(|u| u.integers[LAST])), 0.0);
        }
        if *self.lengths.end() < crate::MAX_MESSAGES {
            program.at_most(each(|u| u.integers[MESSAGES]), *self.lengths.end() as f64);
        }
        // The sender's time, and then the last chunk's computing.
        let sender = present.iter().flat_map(|(_, node, u)| {
            [
                (u.integers[MESSAGES], node.startup),
                (u.load, node.transfer),
                (u.end_chunks[1], node.compute),
            ]
        });
        program.at_most(sender.chain(others).chain([(makespan, -1.0)]), 0.0);

        for &(worker, node, variables) in &present {
            let (messages, memory) = (variables.integers[MESSAGES], node.memory);
            for (flag, size) in [(FIRST, variables.end_chunks[0]), (LAST, variables.end_chunks[1])]
            {
                // The other chunks hold the rest, each at most a full memory.
                program.at_most(
                    [
                        (variables.load, 1.0),
                        (size, -1.0),
                        (messages, -memory),
                        (variables.integers[flag], memory),
                    ],
                    0.0,
                );
                program.at_most([(variables.integers[flag], 1.0), (messages, -1.0)], 0.0);
            }
            program.at_most([(variables.load, 1.0), (messages, -memory)], 0.0);
            let mut span = vec![
                (makespan, -1.0),
                (messages, node.startup),
                (variables.load, node.transfer + node.compute),
            ];
            if !self.busy[worker] {
                let overlap_rate = node.compute.min(node.transfer + 2.0 * node.startup / memory);
                span.extend([(messages, -overlap_rate * memory), (variables.load, overlap_rate)]);
                program.at_most(span, 0.0);
                continue;
            }
            let is_used = counts.0[worker][MESSAGES].0 >= 1.0;
            span.push((overlap(&mut program, node, variables, is_used), -1.0));
            // While another's message lasts longer than this worker's memory does, it stands idle.
            // Choosing those others by their empty or their full messages gives two rows.
            let memory_lasts = node.compute * memory;
            let others = || present.iter().filter(|other| other.0 != worker);
            let stalls =
                |other: &Node, share: f64| other.sending(share * other.memory) > memory_lasts;
            let rows_differ =
                others().any(|(_, other, _)| stalls(other, 0.0) != stalls(other, 1.0));
            for share in [0.0, 1.0].into_iter().take(1 + usize::from(rows_differ)) {
                let idle = others().flat_map(|(_, other, u)| match stalls(other, share) {
                    true => [
                        (u.integers[MESSAGES], other.startup - memory_lasts),
                        (u.load, other.transfer),
                        (u.integers[FIRST], memory_lasts),
                    ],
                    false => [
                        (u.integers[FIRST], other.startup),
                        (u.end_chunks[0], other.transfer),
                        (u.load, 0.0),
                    ],
                });
                program.at_most(span.iter().copied().chain(idle), 0.0);
            }
        }
        (program, unknowns)
    }
}

/// A variable for the time during which a worker receives and computes at once.
fn overlap(program: &mut Program, node: &Node, variables: Variables, is_used: bool) -> Variable {
    let Node { startup, transfer, compute, memory } = *node;
    let (load, messages) = (variables.load, variables.integers[MESSAGES]);
    // Its own first and last chunk. Unless it is sure to be used, both are taken as absent.
    let present = f64::from(is_used);
    let [first, last] = [(); 2].map(|()| program.variable(0.0, 0.0..=present * memory));
    let overlap = program.variable(0.0, 0.0..);
    let mut at_most = |terms: &[(Variable, f64)], constant: f64| {
        program.at_least(terms.iter().copied().chain([(overlap, -1.0)]), -constant * present);
    };
    // Not during its first message, and not while it computes its last chunk.
    at_most(&[(messages, startup), (load, transfer), (first, -transfer)], -startup);
    at_most(&[(load, compute), (last, -compute)], 0.0);
    // A message overlaps at most the work that fits beside it.
    at_most(&[(messages, compute * memory), (load, -compute), (first, compute)], -compute * memory);
    // A message that overlaps at all fits in memory with the one before it.
    let per_spare = startup / memory;
    let rate = transfer + 2.0 * per_spare;
    let pairs = [
        (messages, rate * memory),
        (load, -rate),
        (first, per_spare),
        (last, transfer + per_spare),
    ];
    at_most(&pairs, -rate * memory);
    overlap
}

impl Counts {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }

    /// Splits one range just above each of `cuts`.
    fn cut(&self, worker: usize, which: usize, cuts: &[f64]) -> Vec<Branch> {
        let (mut least, most) = self.0[worker][which];
        let mut parts = Vec::new();
        for &end in cuts.iter().chain([&most]) {
            if least <= end.min(most) {
                let mut part = self.clone();
                part.0[worker][which] = (least, end.min(most));
                parts.push(Branch::Counts(part));
            }
            least = least.max(end + 1.0);
        }
        parts
    }

    /// The orders of exactly these `messages`, and branches for all the other counts.
    fn all_but(&self, open: impl Iterator<Item = usize>, messages: &[f64]) -> Vec<Branch> {
        let mut rest = self.clone();
        let mut parts = Vec::new();
        for worker in open {
            let count = messages[worker];
            let differs = |part: &Branch| !matches!(part, Branch::Counts(c) if c.0[worker][MESSAGES] == (count, count));
            parts.extend(
                rest.cut(worker, MESSAGES, &[count - 1.0, count]).into_iter().filter(differs),
            );
            rest.0[worker][MESSAGES] = (count, count);
        }
        parts.push(Branch::Order(Order::of(messages.iter().map(|&count| count as usize))));
        parts
    }
}
