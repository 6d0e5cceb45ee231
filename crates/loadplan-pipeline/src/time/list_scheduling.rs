//! Builds an order by simulating the step. Whenever a GPU is free, it takes the most urgent pass that has arrived.
//!
//! Urgency comes from an imagined steady state, in which microbatches follow each other as closely as work and memory allow.
//! A GPU always keeps room for one microbatch on each of its stages, so the oldest microbatch can always go on, and no
//! deadlock arises.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::operations::{FROM_END, FROM_START, Operation, Operations};
use super::sequence::Sequence;
use crate::PassKind::{Forward, WeightGradient};

/// The numbers that set one list schedule apart from another. The best ones depend on the step, so a search draws them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rule {
    /// The time that a microbatch spends in the steady state, over the time that it would take alone.
    stretch: f64,
    /// The microbatches that a stage may hold, over those that it needs in the steady state.
    in_flight: f64,
    /// The microbatches by which weight gradients lag behind, over those that the first stage needs in the steady state.
    weight_lag: f64,
    /// A GPU puts a pass off if a more urgent one will arrive within this share of the pass's time.
    patience: f64,
    /// The least time between the starts of two microbatches, over the period of the steady state.
    spacing: f64,
}

impl Rule {
    /// Puts weight gradients off, and fills the memory.
    pub const FIRST: Self =
        Self { stretch: 1.0, in_flight: 4.0, weight_lag: 4.0, patience: 0.0, spacing: 0.0 };

    pub fn random(random: &mut Xoshiro256PlusPlus) -> Self {
        let mut square = || random.random::<f64>().powi(2);
        Self {
            stretch: 0.5 + 4.0 * square(),
            in_flight: 0.4 + 4.0 * square(),
            weight_lag: 4.0 * square(),
            patience: (1.5 * square() - 0.25).max(0.0),
            spacing: (2.0 * square() - 0.4).max(0.0),
        }
    }

    /// Moves each number towards that of a random rule, mostly by very little.
    pub fn varied(self, random: &mut Xoshiro256PlusPlus) -> Self {
        let other = Self::random(random);
        let mut blend = |own: f64, other: f64| own + (other - own) * random.random::<f64>().powi(4);
        Self {
            stretch: blend(self.stretch, other.stretch),
            in_flight: blend(self.in_flight, other.in_flight),
            weight_lag: blend(self.weight_lag, other.weight_lag),
            patience: blend(self.patience, other.patience),
            spacing: blend(self.spacing, other.spacing),
        }
    }
}

/// About the effort of [`schedule`].
pub(super) fn effort(operations: &Operations) -> usize {
    operations.pass_count() * (20 + 3 * operations.most_per_gpu())
}

/// Returns a sequence that fits the memory.
pub(super) fn schedule(operations: &Operations, rule: Rule) -> Sequence {
    let mut simulation = Simulation::new(operations, rule);
    while let Some(Reverse((OrderedFloat(now), gpu))) = simulation.agenda.pop() {
        if simulation.gpus[gpu].decides_at == now {
            simulation.decide(gpu, now);
        }
    }
    simulation.sequence
}

struct GpuState {
    free_at: f64,
    /// Infinite while the GPU knows of no pass that it could run.
    decides_at: f64,
    room: i64,
    /// The room that would be left if all pending weight gradients had run, and each empty stage held one microbatch.
    unreserved: i64,
}

/// A pass that a GPU could run next.
#[derive(Clone, Copy)]
struct Candidate {
    operation: usize,
    arrival: f64,
    /// When it would run in the steady state, in periods. The lowest is the most urgent.
    due: f64,
}

struct Simulation<'a> {
    operations: &'a Operations,
    patience: f64,
    spacing_seconds: f64,
    /// By operation: the periods that a microbatch takes to get there in the steady state.
    offsets: Vec<f64>,
    /// By stage: the most microbatches between its forward pass and its input gradient.
    most_in_flight: Vec<usize>,
    /// By operation: how many of its passes have run.
    done: Vec<usize>,
    /// By pass.
    ends: Vec<f64>,
    gpus: Vec<GpuState>,
    agenda: BinaryHeap<Reverse<(OrderedFloat<f64>, usize)>>,
    candidates: Vec<Candidate>,
    sequence: Sequence,
}

impl<'a> Simulation<'a> {
    fn new(operations: &'a Operations, rule: Rule) -> Self {
        let (heads, gpus) = (operations.heads_alone(FROM_START), 0..operations.on_gpu.len());
        let period_of = |gpu| {
            operations.seconds_of_one_microbatch(gpu).max(operations.memory_period(gpu, &heads))
        };
        let period = gpus.clone().map(period_of).fold(f64::MIN_POSITIVE, f64::max);
        let needed_in_flight = |of_stage: &Vec<usize>| {
            (heads[of_stage[1]] + operations.all[of_stage[1]].seconds - heads[of_stage[0]]) / period
        };
        let weight_lag = rule.weight_lag * needed_in_flight(&operations.on_stage[0]);
        let offset = |(operation, head): (&Operation, &f64)| {
            rule.stretch * head / period
                + if operation.kind == WeightGradient { weight_lag } else { 0.0 }
        };
        let most_in_flight =
            |of_stage| ((rule.in_flight * needed_in_flight(of_stage) + 1.0) as usize).max(1);
        let gpu_state = |gpu: usize| {
            let room = operations.room[gpu];
            let unreserved = room - operations.memory_of_one_microbatch(gpu);
            GpuState { free_at: 0.0, decides_at: f64::INFINITY, room, unreserved }
        };
        let mut simulation = Self {
            operations,
            patience: rule.patience,
            spacing_seconds: rule.spacing * period,
            offsets: operations.all.iter().zip(&heads).map(offset).collect(),
            most_in_flight: operations.on_stage.iter().map(most_in_flight).collect(),
            done: vec![0; operations.all.len()],
            ends: vec![0.0; operations.pass_count()],
            gpus: gpus.map(gpu_state).collect(),
            agenda: BinaryHeap::new(),
            candidates: Vec::new(),
            sequence: Vec::with_capacity(operations.pass_count()),
        };
        simulation.wake(operations.all[0].gpu, 0.0);
        simulation
    }

    /// Has a GPU decide again at `time`, or as soon after that as it is free.
    fn wake(&mut self, gpu: usize, time: f64) {
        let state = &mut self.gpus[gpu];
        let time = time.max(state.free_at);
        if time < state.decides_at {
            state.decides_at = time;
            self.agenda.push(Reverse((OrderedFloat(time), gpu)));
        }
    }

    fn decide(&mut self, gpu: usize, now: f64) {
        self.gpus[gpu].decides_at = f64::INFINITY;
        self.find_candidates(gpu);
        // The soonest arrival among the candidates that are more urgent than the one at hand.
        let mut awaited = f64::INFINITY;
        for turn in 0..self.candidates.len() {
            let Candidate { operation, arrival, .. } = self.candidates[turn];
            if arrival > now {
                awaited = awaited.min(arrival);
            } else if awaited - now >= self.patience * self.operations.all[operation].seconds {
                return self.run(operation);
            }
        }
        self.wake(gpu, awaited);
    }

    /// Lists the GPU's candidates, the most urgent first.
    fn find_candidates(&mut self, gpu: usize) {
        self.candidates.clear();
        // If a forward pass lacks only memory, the weight gradients that would free some become as urgent as that pass. The loop
        // meets all forward passes first.
        let mut blocked_due = f64::INFINITY;
        for &index in &self.operations.on_gpu[gpu] {
            let Some(arrival) = self.arrival(index) else { continue };
            let operation = &self.operations.all[index];
            let mut due = self.done[index] as f64 + self.offsets[index];
            match operation.kind {
                Forward if !self.admits(operation) => continue,
                Forward if operation.memory > self.gpus[gpu].room => {
                    blocked_due = blocked_due.min(due);
                    continue;
                }
                WeightGradient => due = due.min(blocked_due),
                _ => {}
            }
            self.candidates.push(Candidate { operation: index, arrival, due });
        }
        self.candidates.sort_by(|a, b| a.due.total_cmp(&b.due));
    }

    /// When the input of an operation's next pass arrives, if that is known yet.
    fn arrival(&self, index: usize) -> Option<f64> {
        let microbatch = self.done[index];
        match self.operations.all[index].waits[FROM_START].first() {
            Some(&(awaited, delay)) => (self.done[awaited] > microbatch)
                .then(|| self.ends[self.operations.pass(awaited, microbatch)] + delay),
            None => (microbatch < self.operations.microbatches)
                .then_some(microbatch as f64 * self.spacing_seconds),
        }
    }

    /// The microbatches between a stage's forward pass and its input gradient.
    fn in_flight(&self, stage: usize) -> usize {
        let of_stage = &self.operations.on_stage[stage];
        self.done[of_stage[0]] - self.done[of_stage[1]]
    }

    /// Whether a stage may take another microbatch.
    fn admits(&self, forward: &Operation) -> bool {
        let in_flight = self.in_flight(forward.stage);
        let has_room = forward.memory <= self.gpus[forward.gpu].unreserved;
        in_flight == 0 || (has_room && in_flight < self.most_in_flight[forward.stage])
    }

    fn run(&mut self, index: usize) {
        let operations = self.operations;
        let Operation { stage, gpu, seconds, memory, ref waits, .. } = operations.all[index];
        let end = self.gpus[gpu].free_at.max(self.arrival(index).unwrap_or(0.0)) + seconds;
        let pass = operations.pass(index, self.done[index]);
        self.sequence.push(pass as u32);
        self.ends[pass] = end;

        let reserved_before = self.in_flight(stage).max(1) as i64;
        self.done[index] += 1;
        let newly_reserved = self.in_flight(stage).max(1) as i64 - reserved_before;
        let state = &mut self.gpus[gpu];
        state.unreserved -= newly_reserved * operations.all[operations.on_stage[stage][0]].memory;
        (state.free_at, state.room) = (end, state.room - memory);

        self.wake(gpu, end);
        for &(follower, delay) in &waits[FROM_END] {
            self.wake(operations.all[follower].gpu, end + delay);
        }
    }
}
