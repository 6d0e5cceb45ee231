//! A linear relaxation that knows only how much each worker gets, in how many messages, and who
//! gets the first and the last message. `docs/methods.md` derives its rows, under "Many rounds".

use std::ops::RangeInclusive;

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_lp::{Program, Variable};

use super::branch::{self, Counts, Expansion, FIRST, LAST, MESSAGES};
use crate::bound::Prices;
use crate::model::Node;
use crate::search::Search;

use crate::tolerance::SOLVER_ERROR;

/// The rows about workers that wait for each other's messages are dense, so more workers than this
/// make one solve too slow.
const MOST_WORKERS: usize = 40;

/// The most workers that may have a price (see `Prices`). With more of them, their waits for each other's messages
/// average out, and the relaxation adds next to nothing to the floor.
const MOST_PRICED: usize = 24;

pub(super) struct Relaxation {
    /// The workers that a better plan may use. They are rescaled so that the mean load and the makespan per message
    /// of the best plan so far are about 1.
    pub nodes: Vec<Node>,
    /// Each node's index among the job's workers.
    pub indices: Vec<usize>,
    /// Whether each worker is busy enough to get the detailed rows on its overlap and idle time.
    busy: Vec<bool>,
    /// The least sending time per unit of load among the workers that are left out. Together they
    /// count as one worker that needs no time to compute.
    others_rate: Option<f64>,
    /// The job's load, in the same unit as `nodes`.
    pub load: f64,
    pub time_unit: f64,
    /// How many messages a plan may have in all.
    lengths: RangeInclusive<usize>,
}

#[derive(Clone, Copy)]
struct Variables {
    load: Variable,
    /// The worker's number of messages, and whether it gets the schedule's first and its last message. The indices are
    /// `MESSAGES`, `FIRST` and `LAST`.
    integers: [Variable; 3],
    /// The size of the schedule's first chunk and of its last, if they go to this worker.
    end_chunks: [Variable; 2],
}

impl Relaxation {
    /// The relaxation and its root, without the workers that no better plan can use. `None` if too
    /// many workers have a price.
    pub fn new(search: &mut Search, lengths: RangeInclusive<usize>) -> Option<(Self, Counts)> {
        let (job, makespan) = (search.job, search.makespan());
        let all = job.finite_nodes();
        let prices = Prices::new(&all);
        // The prices give a ceiling on the load by the best makespan so far. A better plan may waste only what that
        // ceiling has over the job's load, and each message to a worker wastes at least the worker's `least_loss`.
        let affordable_loss =
            (prices.throughput * makespan - job.load).max(0.0) + RELATIVE_TOLERANCE * job.load;
        let most_messages = |node: &Node| {
            let by_loss = affordable_loss / prices.least_loss(node);
            // With a margin for rounding, so that the best plan so far stays among those covered.
            let by_startups = makespan * (1.0 + RELATIVE_TOLERANCE) / node.startup;
            by_startups.min(by_loss).min(*lengths.end() as f64).floor()
        };
        let mut indices: Vec<usize> =
            (0..all.len()).filter(|&index| most_messages(&all[index]) >= 1.0).collect();
        let priced = prices.workers.iter().filter(|&&price| price > 0.0).count();
        if priced > MOST_PRICED {
            return None;
        }
        let mut others_rate = None;
        if indices.len() > MOST_WORKERS {
            let rate = |&index: &usize| all[index].least_sending_rate();
            indices.sort_by(|a, b| rate(a).total_cmp(&rate(b)));
            others_rate = Some(rate(&indices[MOST_WORKERS]));
            indices.truncate(MOST_WORKERS);
        }
        let count = search.chunks().len().max(job.least_messages()) as f64;
        let (load_unit, time_unit) = (job.load / count, makespan / count);
        let mut occupied = vec![0.0; all.len()];
        for &(worker, load) in search.chunks() {
            occupied[worker] += all[worker].duration(load);
        }
        let range = |&index: &usize| {
            let most = most_messages(&all[index]);
            [(0.0, if most < 1e9 { most } else { f64::INFINITY }), (0.0, 1.0), (0.0, 1.0)]
        };
        let root = Counts(indices.iter().map(range).collect());
        let relaxation = Self {
            nodes: indices.iter().map(|&index| all[index].in_units(load_unit, time_unit)).collect(),
            busy: indices
                .iter()
                .map(|&index| prices.workers[index] > 0.0 || occupied[index] > 0.4 * makespan)
                .collect(),
            indices,
            others_rate: others_rate.map(|rate| rate * load_unit / time_unit),
            load: count,
            time_unit,
            lengths,
        };
        Some((relaxation, root))
    }

    /// Solves the relaxation, and branches on a fractional count of messages. If the counts are whole, add up to at
    /// most `longest_order`, and no worker is left out, the sending orders with these counts become a branch. Otherwise
    /// it branches on who is last, who is first, and who is used.
    pub fn split(&self, counts: Counts, longest_order: usize, search: &mut Search) -> Expansion {
        let (program, unknowns) = self.program(&counts);
        // The rows on idle time are dense, and cost more than `solve` counts.
        let busy_count = self.busy.iter().filter(|&&busy| busy).count();
        search.meter.spend(150 * self.nodes.len() * busy_count.pow(2));
        let optimum = match branch::solve(&program, search) {
            Ok(optimum) => optimum,
            Err(expansion) => return expansion,
        };
        let value = |worker: usize, which: usize| {
            unknowns[worker].map_or(0.0, |variables| optimum.value(variables.integers[which]))
        };
        let workers = 0..self.nodes.len();
        let most_fractional = |which: usize| {
            let distance =
                |&worker: &usize| (value(worker, which) - value(worker, which).round()).abs();
            let worker = workers.clone().max_by(|a, b| distance(a).total_cmp(&distance(b)))?;
            let below = value(worker, which).floor();
            (distance(&worker) > SOLVER_ERROR).then(|| counts.cut(worker, which, &[below]))
        };
        let messages = || workers.clone().map(|worker| value(worker, MESSAGES));
        let range = |worker: usize| counts.0[worker][MESSAGES];
        let is_short = messages().sum::<f64>() < longest_order as f64 + 0.5;
        let children = most_fractional(MESSAGES).or_else(|| {
            if is_short && self.others_rate.is_none() {
                let open = workers.clone().filter(|&worker| range(worker).0 < range(worker).1);

                return Some(counts.all_but(open, &Vec::from_iter(messages().map(f64::round))));
            }
            // The rows about a worker's own first and last chunk apply once it is sure to be used.
            let unsure = |&worker: &usize| {
                self.busy[worker] && range(worker).0 == 0.0 && value(worker, MESSAGES) > 0.5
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
        let all = counts.0.iter().map(|ranges| (ranges[MESSAGES].1 > 0.0).then(|| declare(ranges)));
        let unknowns = Vec::from_iter(all);
        let present: Vec<(usize, &Node, Variables)> = (0..self.nodes.len())
            .filter_map(|worker| Some((worker, &self.nodes[worker], unknowns[worker]?)))
            .collect();
        let loads = present.iter().map(|(.., variables)| (variables.load, 1.0));
        let total = |which: usize| {
            present.iter().map(move |(.., variables)| (variables.integers[which], 1.0))
        };
        let others = self.others_rate.map(|rate| (program.variable(0.0, 0.0..), rate));
        program.equal(loads.chain(others.map(|(load, _)| (load, 1.0))), self.load);
        if others.is_none() {
            program.equal(total(FIRST), 1.0);
            program.equal(total(LAST), 1.0);
            program.at_least(total(MESSAGES), *self.lengths.start() as f64);
        } else {
            // The first and the last message may go to a worker that is left out, so neither message is counted.
            program.at_most(total(FIRST).chain(total(LAST)), 0.0);
        }
        if *self.lengths.end() < crate::MAX_MESSAGES {
            program.at_most(total(MESSAGES), *self.lengths.end() as f64);
        }
        // The sender's time for all messages, plus the last chunk's computing, must fit in the makespan.
        let sender = present.iter().flat_map(|(_, node, variables)| {
            [
                (variables.integers[MESSAGES], node.startup),
                (variables.load, node.transfer),
                (variables.end_chunks[1], node.compute),
            ]
        });
        program.at_most(sender.chain(others).chain([(makespan, -1.0)]), 0.0);

        for &(worker, node, variables) in &present {
            let Variables { load, integers: [messages, is_first, is_last], end_chunks } = variables;
            let Node { startup, transfer, compute, memory } = *node;
            for (flag, size) in [is_first, is_last].into_iter().zip(end_chunks) {
                // The other chunks hold the rest, each at most a full memory.
                let rest = [(load, 1.0), (size, -1.0), (messages, -memory), (flag, memory)];
                program.at_most(rest, 0.0);
                program.at_most([(flag, 1.0), (messages, -1.0)], 0.0);
            }
            program.at_most([(load, 1.0), (messages, -memory)], 0.0);
            // The worker's receiving and computing, less their overlap, plus its idle time, must fit in the makespan.
            let mut span = vec![(makespan, -1.0), (messages, startup), (load, transfer + compute)];
            if !self.busy[worker] {
                // The overlap is at most `overlap_rate` times the memory that the worker's messages leave unfilled.
                let overlap_rate = compute.min(transfer + 2.0 * startup / memory);
                span.extend([(messages, -overlap_rate * memory), (load, overlap_rate)]);
                program.at_most(span, 0.0);
                continue;
            }
            let is_used = counts.0[worker][MESSAGES].0 >= 1.0;
            span.push((overlap(&mut program, node, variables, is_used), -1.0));
            // A worker stands idle if another's message takes longer than computing its own full
            // memory. That depends on the size of the message, so there is one row for empty
            // messages and one for full ones.
            let memory_lasts = compute * memory;
            let others = || present.iter().filter(|other| other.0 != worker);
            let stalls =
                |other: &Node, share: f64| other.sending(share * other.memory) > memory_lasts;
            let rows_differ =
                others().any(|(_, other, _)| stalls(other, 0.0) != stalls(other, 1.0));
            for share in [0.0, 1.0].into_iter().take(1 + usize::from(rows_differ)) {
                // If the other worker's messages stall this worker, each does so for its length less `memory_lasts`,
                // and the schedule's first message for all its length. Otherwise only that first message counts, and
                // a term of 0 gives both arrays the same length.
                let idle = others().flat_map(|(_, other, variables)| match stalls(other, share) {
                    true => [
                        (variables.integers[MESSAGES], other.startup - memory_lasts),
                        (variables.load, other.transfer),
                        (variables.integers[FIRST], memory_lasts),
                    ],
                    false => [
                        (variables.integers[FIRST], other.startup),
                        (variables.end_chunks[0], other.transfer),
                        (variables.load, 0.0),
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
    // The sizes of this worker's first and last chunk. Both are 0 unless the worker is sure to be
    // used.
    let present = f64::from(is_used);
    let [first, last] = [(); 2].map(|()| program.variable(0.0, 0.0..=present * memory));
    let overlap = program.variable(0.0, 0.0..);
    // Adds the row `overlap <= terms + constant`. The constant counts only if the worker is sure to be used.
    let mut at_most = |terms: &[(Variable, f64)], constant: f64| {
        program.at_least(terms.iter().copied().chain([(overlap, -1.0)]), -constant * present);
    };
    // There is no overlap during its first message, nor while it computes its last chunk.
    at_most(&[(messages, startup), (load, transfer), (first, -transfer)], -startup);
    at_most(&[(load, compute), (last, -compute)], 0.0);
    // A message overlaps at most the work that fits beside it.
    at_most(&[(messages, compute * memory), (load, -compute), (first, compute)], -compute * memory);
    // A message that overlaps at all fits in memory with the one before it. So a message of size y after one of size x
    // overlaps for at most `transfer * (memory - x) + startup * (2 * memory - x - y) / memory`. The row sums that
    // limit over all the worker's messages but the first.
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
