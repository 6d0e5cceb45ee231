//! A linear relaxation for a branch that knows how many chunks each worker gets, and both ends of the sending order.
//!
//! A branch fixes a head and a tail of the sending order, and grows them in turn. The middle keeps only each worker's
//! own order and the total sending time, so the program is a floor for every completion. Once the order is complete,
//! the search branches on the shortest run of one worker's chunks that overfills its memory: either the run fits, or
//! its first chunk is done before its last is sent.

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_lp::{Optimum, Options, Program, Variable};

use super::branch::{self, Branch, Decision, Expansion, Order};
use super::counts::Relaxation;
use crate::model::{Message, Node};
use crate::search::Search;

#[derive(Clone, Copy)]
struct Variables {
    size: Variable,
    sent: Variable,
    done: Variable,
}

impl Order {
    pub fn split(mut self, relaxation: &Relaxation, search: &mut Search) -> Expansion {
        // Once all unplaced chunks belong to one worker, the whole order is known.
        let middle: Vec<usize> = self.middle().collect();
        if middle.iter().all(|&chunk| self.owners[chunk] == self.owners[middle[0]]) {
            self.head.extend(middle);
            self.head.extend(self.tail.drain(..).rev());
        }
        let (program, unknowns) = self.program(relaxation);
        let optimum = match branch::solve(&program, search) {
            Ok(optimum) => optimum,
            Err(expansion) => return expansion,
        };
        let floor = optimum.certified_bound() * relaxation.time_unit;
        if self.head.len() < self.owners.len() {
            return Expansion { floor, children: Some(self.extensions(relaxation)) };
        }
        let (messages, overflow) = self.read(relaxation, &optimum, &unknowns);
        if let Some((first, last)) = overflow {
            let decided = |fit| {
                let decisions = [&self.decisions[..], &[Decision { first, last, fit }]].concat();
                Branch::Order(Self { decisions, ..self.clone() })
            };
            return Expansion { floor, children: Some(vec![decided(true), decided(false)]) };
        }
        if floor < search.cutoff() {
            search.offer_pattern(&messages, Options::default());
        }
        Expansion { floor, children: None }
    }

    fn middle(&self) -> impl Iterator<Item = usize> {
        (0..self.owners.len())
            .filter(|chunk| !self.head.contains(chunk) && !self.tail.contains(chunk))
    }

    /// The branches that fix one more chunk, alternately at the tail and at the head. Among equal workers with equally
    /// many chunks, none of them placed yet, only the first worker is tried.
    fn extensions(&self, relaxation: &Relaxation) -> Vec<Branch> {
        let middle: Vec<usize> = self.middle().collect();
        let by_worker: Vec<&[usize]> =
            middle.chunk_by(|&a, &b| self.owners[a] == self.owners[b]).collect();
        let count = |unplaced: &[usize]| {
            self.owners.iter().filter(|&&worker| worker == self.owners[unplaced[0]]).count()
        };
        let is_untouched = |unplaced: &[usize]| unplaced.len() == count(unplaced);
        let node = |unplaced: &[usize]| relaxation.nodes[self.owners[unplaced[0]]];
        let mut children = Vec::new();
        for (position, unplaced) in by_worker.iter().enumerate() {
            let is_twin = |other: &&[usize]| {
                is_untouched(other)
                    && other.len() == unplaced.len()
                    && node(other) == node(unplaced)
            };
            if is_untouched(unplaced) && by_worker[..position].iter().any(is_twin) {
                continue;
            }
            let mut child = self.clone();
            if self.tail.len() <= self.head.len() {
                child.tail.push(unplaced[unplaced.len() - 1]);
            } else {
                child.head.push(unplaced[0]);
            }
            children.push(Branch::Order(child));
        }
        children
    }

    fn program(&self, relaxation: &Relaxation) -> (Program, Vec<Variables>) {
        let node = |chunk: usize| &relaxation.nodes[self.owners[chunk]];
        let mut program = Program::minimize();
        let makespan = program.variable(1.0, 0.0..);
        let declare = |chunk| Variables {
            size: program.variable(0.0, 0.0..=node(chunk).memory),
            sent: program.variable(0.0, 0.0..),
            done: program.variable(0.0, 0.0..),
        };
        let unknowns: Vec<Variables> = (0..self.owners.len()).map(declare).collect();
        program.equal(unknowns.iter().map(|variables| (variables.size, 1.0)), relaxation.load);
        // Adds a row: the time `later` is no earlier than the start of the message `from` (or 0), plus the sending
        // times of `from` and of the messages `between`.
        let mut sends = |from: Option<usize>, between: &[usize], later: Variable| {
            let chunks = || from.iter().chain(between).copied();
            let transfers = chunks().map(|chunk| (unknowns[chunk].size, -node(chunk).transfer));
            let start = from.map(|chunk| (unknowns[chunk].sent, -1.0));
            program.at_least(
                transfers.chain(start).chain([(later, 1.0)]),
                chunks().map(|chunk| node(chunk).startup).sum(),
            );
        };
        let middle: Vec<usize> = self.middle().collect();
        let (before, after) = (self.head.last().copied(), self.tail.last().copied());
        self.head.windows(2).for_each(|pair| sends(Some(pair[0]), &[], unknowns[pair[1]].sent));
        self.tail.windows(2).for_each(|pair| sends(Some(pair[1]), &[], unknowns[pair[0]].sent));
        if !middle.is_empty() {
            let end = after.map_or(makespan, |chunk| unknowns[chunk].sent);
            sends(before, &middle, end);
            for unplaced in middle.chunk_by(|&a, &b| self.owners[a] == self.owners[b]) {
                sends(before, &[], unknowns[unplaced[0]].sent);
                unplaced
                    .windows(2)
                    .for_each(|pair| sends(Some(pair[0]), &[], unknowns[pair[1]].sent));
                sends(Some(unplaced[unplaced.len() - 1]), &[], end);
            }
        }
        for (chunk, &Variables { size, sent, done }) in unknowns.iter().enumerate() {
            let Node { startup, transfer, compute, memory } = *node(chunk);
            program.at_least([(done, 1.0), (sent, -1.0), (size, -transfer - compute)], startup);
            if self.owners.get(chunk + 1) != Some(&self.owners[chunk]) {
                program.at_least([(makespan, 1.0), (done, -1.0)], 0.0);
                continue;
            }
            let next = unknowns[chunk + 1];
            program.at_least([(next.done, 1.0), (done, -1.0), (next.size, -compute)], 0.0);
            // Two limits from `counts::overlap`, for one pair of chunks. The work that is left when the next chunk is
            // sent must fit in memory beside that chunk. And if the pair exceeds the memory B by some load, the worker
            // idles between the two chunks for at least C + S/B times that load.
            let overlap = [(done, 1.0), (next.sent, -1.0), (next.size, compute)];
            program.at_most(overlap, compute * memory);
            let per_spare = startup / memory;
            let sizes = [(next.size, transfer + compute + per_spare), (size, transfer + per_spare)];
            let terms = sizes.into_iter().chain([(next.done, -1.0), (done, 1.0)]);
            program.at_most(terms, node(chunk).sending(memory));
        }
        for &Decision { first, last, fit } in &self.decisions {
            if fit {
                let sizes = unknowns[first..=last].iter().map(|variables| (variables.size, 1.0));
                program.at_most(sizes, node(first).memory);
            } else {
                program.at_most([(unknowns[first].done, 1.0), (unknowns[last].sent, -1.0)], 0.0);
            }
        }
        (program, unknowns)
    }

    /// Reads the pattern from the solution for a complete order. Also returns the first and the last chunk of the
    /// shortest run that overfills a memory, if there is one.
    fn read(
        &self,
        relaxation: &Relaxation,
        optimum: &Optimum,
        unknowns: &[Variables],
    ) -> (Vec<Message>, Option<(usize, usize)>) {
        let mut overflows = Vec::new();
        let read_message = |&last: &usize| {
            let worker = self.owners[last];
            let sent =
                optimum.value(unknowns[last].sent) + RELATIVE_TOLERANCE * optimum.objective();
            let room = relaxation.nodes[worker].memory * (1.0 + RELATIVE_TOLERANCE);
            let (mut depth, mut held) = (0, optimum.value(unknowns[last].size));
            for first in (0..last).rev().take_while(|&first| self.owners[first] == worker) {
                let is_this_run = |run: &&Decision| (run.first, run.last) == (first, last);
                let fits = self.decisions.iter().find(is_this_run).map(|decision| decision.fit);
                if optimum.value(unknowns[first].done) <= sent || fits == Some(false) {
                    break;
                }
                (depth, held) = (depth + 1, held + optimum.value(unknowns[first].size));
                if held > room && fits.is_none() {
                    overflows.push((first, last));
                }
            }
            Message { worker: relaxation.indices[worker], depth }
        };
        let mut messages: Vec<Message> = self.head.iter().map(read_message).collect();
        let workers = relaxation.indices.iter().max().map_or(0, |last| last + 1);
        Message::normalize(&mut messages, workers);
        (messages, overflows.into_iter().min_by_key(|(first, last)| last - first))
    }
}
