//! What every search for time or load keeps. Both goals are searched as the most load by a time.

use loadplan_core::Solution;
use loadplan_core::solver::{Incumbent, Meter, Sense};

use crate::greedy::{Rule, load_of};
use crate::model::Problem;
use crate::{Chunk, Plan};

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

    /// As [`offer`](Self::offer), for chunks that are tried on any budget.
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

    /// All that `rule` can do by `time`.
    pub fn fill(&mut self, rule: &Rule, time: f64) -> Vec<Chunk> {
        rule.fill(self.problem, time, f64::INFINITY, &mut self.meter)
    }

    /// Offers the plan of `rule`: for the least time, at the earliest horizon by which it does the load.
    pub fn offer_rule(&mut self, rule: &Rule) {
        let mut late = self.horizon();
        let mut chunks = self.fill(rule, late);
        let Goal::LeastTimeFor(load) = self.goal else { return self.offer(chunks) };
        let mut surplus = load_of(&chunks) - load;
        if surplus <= 0.0 {
            return;
        }
        let mut early = self.best.bound();
        let mut shortfall = (load - load_of(&self.fill(rule, early))).max(0.0);
        let precision = if rule.turns.len() > 1_000 { 2e-4 } else { 1e-11 };
        // Regula falsi, in which the end that stays counts for less each time.
        let mut was_enough = None;
        while late - early > precision * late && load_of(&chunks) > load * (1.0 + precision) {
            let share = (shortfall / (shortfall + surplus)).clamp(1e-3, 1.0 - 1e-3);
            let time = early + share * (late - early);
            let found = self.fill(rule, time);
            if self.meter.is_cut_short() {
                return;
            }
            let excess = load_of(&found) - load;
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
