//! Every order of a tiny step, at every frequency. It assumes none of what the planners do: backward passes may come in any
//! order, and a split stage may run them whole.

use std::collections::HashSet;

use loadplan_pipeline::PassKind::{Backward, Forward, InputGradient, WeightGradient};
use loadplan_pipeline::{Cost, PassKind, Step};

#[derive(Clone)]
struct State {
    /// By stage and microbatch: the ends of the forward pass, the input gradient and the weight gradient.
    ends: Vec<Vec<[Option<f64>; 3]>>,
    free_at: Vec<f64>,
    memory: Vec<f64>,
    joules_above_idle: f64,
}

/// The (makespan, joules above idling) of every plan that ends by `deadline`.
pub fn outcomes(step: &Step, deadline: f64) -> Vec<(f64, f64)> {
    let gpus = step.cluster().gpus().len();
    let mut memory = vec![0.0; gpus];
    step.stages()
        .iter()
        .zip(step.cluster().gpu_of_stage())
        .for_each(|(stage, &gpu)| memory[gpu] += stage.fixed_memory());
    let ends = vec![vec![[None; 3]; step.microbatches()]; step.stages().len()];
    let mut open = vec![State { ends, free_at: vec![0.0; gpus], memory, joules_above_idle: 0.0 }];
    let (mut seen, mut outcomes) = (HashSet::new(), Vec::new());
    while let Some(state) = open.pop() {
        if state.ends.iter().flatten().flatten().all(Option::is_some) {
            outcomes
                .push((state.free_at.iter().copied().fold(0.0, f64::max), state.joules_above_idle));
        }
        for stage in 0..step.stages().len() {
            for microbatch in 0..step.microbatches() {
                for kind in [Forward, Backward, InputGradient, WeightGradient] {
                    let next = successors(step, &state, stage, microbatch, kind).into_iter();
                    let in_time = next.filter(|next| {
                        next.free_at.iter().all(|&end| end <= deadline * (1.0 + 1e-12))
                    });
                    open.extend(in_time.filter(|next| seen.insert(next.key())));
                }
            }
        }
    }
    outcomes
}

impl State {
    /// All that the rest of the step depends on. An end matters only until the pass that waits for it has run.
    fn key(&self) -> Vec<i64> {
        let rounded = |value: f64| (value * 1e9).round() as i64;
        let mut key: Vec<_> = self
            .free_at
            .iter()
            .chain([&self.joules_above_idle])
            .map(|&value| rounded(value))
            .collect();
        for (stage, of_stage) in self.ends.iter().enumerate() {
            for (microbatch, ends) in of_stage.iter().enumerate() {
                let is_open = |stage: Option<usize>, part: usize| {
                    stage
                        .and_then(|stage| self.ends.get(stage))
                        .is_some_and(|ends| ends[microbatch][part].is_none())
                };
                let matters =
                    [is_open(Some(stage + 1), 0), is_open(stage.checked_sub(1), 1), false];
                key.extend(ends.iter().zip(matters).map(|(end, matters)| {
                    end.map_or(-1, |end| if matters { rounded(end) } else { 0 })
                }));
            }
        }
        key
    }
}

/// The states after one more pass, one for each of its frequencies.
fn successors(
    step: &Step,
    state: &State,
    stage: usize,
    microbatch: usize,
    kind: PassKind,
) -> Vec<State> {
    let (settings, links) = (&step.stages()[stage], step.cluster().link_seconds());
    let end = |stage: usize, part: usize| state.ends[stage][microbatch][part];
    let gradient = || {
        if stage == links.len() { end(stage, 0) } else { Some(end(stage + 1, 1)? + links[stage]) }
    };
    let (taken, kept) = (settings.memory_after_forward(), settings.memory_after_input_gradient());
    let (parts, arrival, change) = match kind {
        Forward if microbatch > 0 && state.ends[stage][microbatch - 1][0].is_none() => {
            return Vec::new();
        }
        Forward if stage == 0 => (0..1, Some(0.0), taken),
        Forward => (0..1, end(stage - 1, 0).map(|end| end + links[stage - 1]), taken),
        Backward => (1..3, gradient(), -taken),
        InputGradient => (1..2, gradient(), kept - taken),
        _ => (2..3, end(stage, 1), -kept),
    };
    let index = step.cluster().gpu_of_stage()[stage];
    let gpu = &step.cluster().gpus()[index];
    let fits = gpu.memory_limit().is_none_or(|limit| state.memory[index] + change <= limit + 1e-12);
    let Some(arrival) = arrival.filter(|_| fits && end(stage, parts.start).is_none()) else {
        return Vec::new();
    };
    let options = match settings.cost(kind) {
        Some(Cost::Profile(profile)) => profile.options().to_vec(),
        cost => cost.map(|cost| (0.0, cost.seconds(), 0.0)).into_iter().collect(),
    };
    let after = |(_, seconds, joules): (f64, f64, f64)| {
        let mut next = state.clone();
        let loading = if kind == Forward { settings.load_seconds() } else { 0.0 };
        next.free_at[index] =
            arrival.max(state.free_at[index]) + loading + gpu.slowdown() * seconds;
        next.ends[stage][microbatch][parts.clone()].fill(Some(next.free_at[index]));
        next.memory[index] += change;
        next.joules_above_idle +=
            gpu.slowdown() * (joules - gpu.idle_watts().unwrap_or(0.0) * seconds);
        next
    };
    options.into_iter().map(after).collect()
}

/// The least makespan, given one that can be reached.
pub fn least_makespan(step: &Step, reachable: f64) -> f64 {
    outcomes(step, reachable).into_iter().map(|outcome| outcome.0).fold(f64::INFINITY, f64::min)
}
