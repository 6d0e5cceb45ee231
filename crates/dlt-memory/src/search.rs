//! What every search for a many-round plan keeps.

use loadplan_core::Solution;
use loadplan_core::solver::{Incumbent, Meter, Sense};
use loadplan_lp::Options;

use crate::model::{Chunks, Job, Message, Timer};
use crate::tolerance::{NEGLIGIBLE_SHARE, SAME_TIME};
use crate::{Plan, sizing};

/// The steps that building a [`Plan`] takes for each message.
const BUILDING_STEPS: usize = 12;

/// A job, the best chunks and bound found for it, and the meter.
pub(crate) struct Search<'a> {
    pub job: &'a Job<'a>,
    pub meter: Meter,
    /// No plan with more messages is kept.
    pub most_messages: usize,
    best: Incumbent<Chunks>,
    /// Time has been set aside for building a plan of this many messages.
    reserved: usize,
}

impl<'a> Search<'a> {
    /// Starts without a plan.
    pub fn new(job: &'a Job<'a>, meter: Meter, most_messages: usize, bound: f64) -> Self {
        let makespan = if job.load > 0.0 { f64::INFINITY } else { 0.0 };
        Self::to_beat(makespan, job, meter, most_messages, bound)
    }

    /// Starts without a plan, and keeps only those that end before `makespan`.
    pub fn to_beat(
        makespan: f64,
        job: &'a Job<'a>,
        meter: Meter,
        most_messages: usize,
        bound: f64,
    ) -> Self {
        let best = Incumbent::holding(Sense::Minimize, Vec::new(), makespan);
        let mut search = Self { job, meter, most_messages, best, reserved: 0 };
        search.prove(bound);
        search
    }

    pub fn chunks(&self) -> &[(usize, f64)] {
        self.best.plan()
    }

    /// Infinite until there is a plan.
    pub fn makespan(&self) -> f64 {
        self.best.objective()
    }

    pub fn bound(&self) -> f64 {
        self.best.bound()
    }

    /// The makespan that a branch must be able to beat, allowing for the target gap and for
    /// rounding.
    pub fn cutoff(&self) -> f64 {
        self.makespan() / (1.0 + self.meter.budget().target_gap().max(4.0 * NEGLIGIBLE_SHARE))
    }

    /// Times `chunks`, keeps them if they are the best so far, and returns their makespan. Once the budget has cut the
    /// search short, it keeps nothing and returns infinity.
    pub fn offer(&mut self, chunks: Chunks) -> f64 {
        if self.meter.is_cut_short() { f64::INFINITY } else { self.offer_on_any_budget(chunks) }
    }

    /// As [`offer`](Self::offer), but even after the budget has cut the search short. Use it only
    /// for chunks that every larger budget would offer too, so that more budget is never worse.
    pub fn offer_on_any_budget(&mut self, chunks: Chunks) -> f64 {
        let (makespan, messages) = (Timer::time(&self.job.nodes, &chunks), chunks.len());
        if makespan < self.makespan() * (1.0 - SAME_TIME) && messages <= self.most_messages {
            self.best.offer_on_any_budget(makespan, || chunks, &mut self.meter);
            self.meter.clock.reserve(BUILDING_STEPS * messages.saturating_sub(self.reserved));
            self.reserved = self.reserved.max(messages);
        }
        self.meter.spend(4 * messages + self.job.nodes.len());
        makespan
    }

    /// Sizes and offers a pattern. Returns the sizes and their makespan, or `None` if the pattern could not be sized.
    pub fn offer_pattern(
        &mut self,
        messages: &[Message],
        options: Options,
    ) -> Option<(sizing::Sizes, f64)> {
        let sizes = sizing::metered(self.job, messages, options, &mut self.meter).ok()?;
        let makespan = self.offer(sizing::chunks(messages, &sizes.loads));
        Some((sizes, makespan))
    }

    /// Takes note that no plan ends before `bound`.
    pub fn prove(&mut self, bound: f64) {
        self.best.prove(bound, &mut self.meter);
    }

    /// Makes sure that there is a plan, however soon the search was stopped.
    pub fn ensure_plan(&mut self) {
        if self.makespan().is_infinite() {
            self.offer_on_any_budget(self.job.all_to(self.job.with_most_memory()));
        }
    }

    pub fn finish(mut self) -> Solution<Plan> {
        self.ensure_plan();
        self.best.finish(&mut self.meter, |chunks| {
            let plan = Plan::from_valid(self.job.workers, chunks);
            let makespan = plan.makespan();
            (plan, makespan)
        })
    }
}
