use loadplan_core::Solution;
use loadplan_core::solver::{Meter, Sense};

use crate::job::{CRUMB, Job};
use crate::model::Message;
use crate::timer::Timer;
use crate::{Plan, sizing};

/// A search's best chunks and best bound so far, and its meter.
pub(crate) struct Incumbent<'a> {
    pub job: &'a Job<'a>,
    pub meter: Meter,
    /// No plan with more messages is kept.
    pub most_messages: usize,
    chunks: Vec<(usize, f64)>,
    makespan: f64,
    bound: f64,
}

impl<'a> Incumbent<'a> {
    /// Starts without a plan.
    pub fn new(job: &'a Job<'a>, meter: Meter, most_messages: usize, bound: f64) -> Self {
        let makespan = if job.load > 0.0 { f64::INFINITY } else { 0.0 };
        let mut best = Self { job, meter, most_messages, chunks: Vec::new(), makespan, bound };
        best.record();
        best
    }

    pub fn chunks(&self) -> &[(usize, f64)] {
        &self.chunks
    }

    /// Infinite until there is a plan.
    pub fn makespan(&self) -> f64 {
        self.makespan
    }

    pub fn bound(&self) -> f64 {
        self.bound
    }

    /// What has to be beaten, allowing for the target gap and for rounding.
    pub fn cutoff(&self) -> f64 {
        self.makespan / (1.0 + self.meter.target_gap().max(4.0 * CRUMB))
    }

    /// Times `chunks`, keeps them if they are the best so far, and returns their makespan.
    pub fn offer(&mut self, chunks: Vec<(usize, f64)>) -> f64 {
        self.meter.spend(4 * chunks.len() + self.job.nodes.len());
        let makespan = Timer::time(&self.job.nodes, &chunks);
        if makespan < self.makespan * (1.0 - 1e-13) && chunks.len() <= self.most_messages {
            (self.chunks, self.makespan) = (chunks, makespan);
            self.record();
        }
        makespan
    }

    /// Sizes and offers a pattern. Returns the sizes and their makespan, unless there are none.
    pub fn offer_pattern(&mut self, messages: &[Message]) -> Option<(Vec<f64>, f64)> {
        let loads = sizing::metered(self.job, messages, &mut self.meter).ok()?;
        let makespan = self.offer(sizing::chunks(messages, &loads));
        Some((loads, makespan))
    }

    /// Takes note that no plan ends before `bound`.
    pub fn prove(&mut self, bound: f64) {
        self.bound = self.bound.max(bound);
        self.record();
    }

    /// Makes a search that keeps no plan ask only whether `makespan` can be beaten.
    pub fn aim_at(&mut self, makespan: f64) {
        self.makespan = makespan;
    }

    /// Makes sure that there is a plan, however soon the search was stopped.
    pub fn ensure_plan(&mut self) {
        if self.makespan.is_infinite() {
            self.offer(self.job.fewest_chunks());
        }
    }

    pub fn finish(mut self) -> Solution<Plan> {
        self.ensure_plan();
        let plan = Plan::from_valid(self.job.workers, self.chunks);
        let makespan = plan.makespan();
        self.meter.finish(plan, Sense::Minimize, makespan, self.bound)
    }

    fn record(&mut self) {
        if self.makespan.is_finite() {
            self.meter.record(Sense::Minimize, self.makespan, self.bound);
        }
    }
}
