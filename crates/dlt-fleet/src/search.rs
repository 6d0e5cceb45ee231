//! The state of a search for the least time or the most load.
//!
//! Both are searched in the same way, for a plan that does more than some load by some horizon.

use loadplan_core::Solution;
use loadplan_core::solver::{Incumbent, Meter, Sense};

use crate::greedy::{Judge, Rule};
use crate::model::{Problem, load_of};
use crate::tolerance::{SUM_ROUNDING, TIME_PRECISION};
use crate::{Chunk, Plan};

/// The makespan's relative precision for a large fleet, whose greedy plans are slow to build and rounded to a grid.
const LARGE_FLEET_PRECISION: f64 = 2e-4;

/// With largest loads, a search aims at most this share below its best makespan.
const FURTHEST_AIM: f64 = 0.02;

#[derive(Clone, Copy)]
pub(crate) enum Goal {
    LeastTimeFor(f64),
    MostLoadBy(f64),
}

pub(crate) struct Search<'a> {
    pub problem: &'a Problem<'a>,
    pub goal: Goal,
    pub meter: Meter,
    pub best: Incumbent<Vec<Chunk>>,
}

impl<'a> Search<'a> {
    pub fn new(problem: &'a Problem<'a>, goal: Goal, meter: Meter) -> Self {
        let best = match goal {
            Goal::LeastTimeFor(_) => Incumbent::empty(Sense::Minimize),
            Goal::MostLoadBy(_) => Incumbent::holding(Sense::Maximize, Vec::new(), 0.0),
        };
        Self { problem, goal, meter, best }
    }

    /// The time by which a better plan must do more than [`load`](Self::load).
    pub fn horizon(&self) -> f64 {
        match self.goal {
            Goal::LeastTimeFor(_) => self.best.objective(),
            Goal::MostLoadBy(deadline) => deadline,
        }
    }

    /// The time by which rules and prices are judged. Workers with largest loads may all be full by the
    /// horizon under any rule, so they are judged by an earlier time.
    pub fn aim(&self) -> f64 {
        let horizon = self.horizon();
        match self.goal {
            Goal::LeastTimeFor(_) if self.problem.has_limits => {
                (0.5 * (self.best.bound() + horizon)).max((1.0 - FURTHEST_AIM) * horizon)
            }
            _ => horizon,
        }
    }

    pub fn load(&self) -> f64 {
        match self.goal {
            Goal::LeastTimeFor(load) => load,
            Goal::MostLoadBy(_) => self.best.objective(),
        }
    }

    /// Keeps valid chunks that meet the goal, if they are the best so far.
    pub fn offer(&mut self, chunks: Vec<Chunk>) {
        self.best.offer(self.objective_of(&chunks), || chunks, &mut self.meter);
    }

    /// As [`offer`](Self::offer), for a first plan, which is kept even if the budget is spent.
    pub fn offer_first(&mut self, chunks: Vec<Chunk>) {
        self.best.offer_on_any_budget(self.objective_of(&chunks), || chunks, &mut self.meter);
    }

    pub fn prove(&mut self, bound: f64) {
        self.best.prove(bound, &mut self.meter);
    }

    pub fn objective_of(&self, chunks: &[Chunk]) -> f64 {
        match self.goal {
            Goal::LeastTimeFor(_) => self.problem.makespan(chunks),
            Goal::MostLoadBy(_) => load_of(chunks),
        }
    }

    /// The plan in which `rule` does as much as it can by `time`.
    pub fn fill(&mut self, rule: &Rule, time: f64) -> Vec<Chunk> {
        rule.plan(self.problem, time, f64::INFINITY, &mut self.meter)
    }

    /// Offers the plan of `rule`. For the least time, it first finds the earliest horizon by which the rule
    /// does the whole load.
    pub fn offer_rule(&mut self, rule: &Rule) {
        let mut late = self.horizon();
        let mut chunks = self.fill(rule, late);
        let Goal::LeastTimeFor(load) = self.goal else { return self.offer(chunks) };
        // A load that fills all workers leaves no surplus, however early they end.
        let has_limits = self.problem.has_limits;
        let wanted = if has_limits { load * (1.0 - SUM_ROUNDING) } else { load };
        let mut surplus = load_of(&chunks) - wanted;
        if surplus <= 0.0 {
            return;
        }
        let mut early = self.best.bound();
        let mut shortfall = (load - load_of(&self.fill(rule, early))).max(0.0);
        let precision =
            if rule.turns.len() > 1_000 { LARGE_FLEET_PRECISION } else { TIME_PRECISION };
        // Regula falsi, in the Illinois form: an end of the interval that stays twice has its weight halved.
        let mut was_enough = None;
        while late - early > precision * late
            && (has_limits || load_of(&chunks) > load * (1.0 + precision))
        {
            // Once workers are full, the load no longer grows with the time, so halving is the safer step.
            let share = if has_limits {
                0.5
            } else {
                (shortfall / (shortfall + surplus)).clamp(1e-3, 1.0 - 1e-3)
            };
            let time = early + share * (late - early);
            let found = self.fill(rule, time);
            if self.meter.is_cut_short() {
                return;
            }
            let excess = load_of(&found) - wanted;
            let damping =
                if was_enough.replace(excess >= 0.0) == Some(excess >= 0.0) { 0.5 } else { 1.0 };
            if excess >= 0.0 {
                (late, surplus, shortfall, chunks) = (time, excess, damping * shortfall, found);
            } else {
                (early, shortfall, surplus) = (time, -excess, damping * surplus);
            }
        }
        let share = load / load_of(&chunks);
        chunks.iter_mut().for_each(|chunk| chunk.scale_load(share));
        self.offer(chunks);
    }

    pub fn finish(mut self) -> Solution<Plan> {
        let objective = self.best.objective();
        self.best
            .finish(&mut self.meter, |chunks| (Plan::from_valid(self.problem, chunks), objective))
    }
}

impl Judge for Search<'_> {
    fn meter(&mut self) -> &mut Meter {
        &mut self.meter
    }

    /// The load that the rule does by the time aimed at.
    fn score(&mut self, rule: &Rule) -> (f64, Vec<Chunk>) {
        let chunks = self.fill(rule, self.aim());
        (load_of(&chunks), chunks)
    }
}
