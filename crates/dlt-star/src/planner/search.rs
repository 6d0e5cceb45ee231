use loadplan_core::solver::{Meter, Sense};
use loadplan_core::{Budget, InputError, Solution};

use crate::sequence::{Goal, Node};
use crate::{Plan, Worker};

/// A gain below this share is taken for rounding.
pub(super) const NOISE: f64 = 1e-12;

/// Up to this many workers, the default budget is meant to reach a proof.
pub(super) const FEW_WORKERS: usize = 14;

/// The best sequence and the best bound so far, for either question.
///
/// Every method looks for the most load by some time. The least time for a load follows, because
/// a better sequence for the present makespan shortens it, and a ceiling on load is a floor on time.
pub(crate) struct Search {
    pub goal: Goal,
    pub meter: Meter,
    best: Vec<Node>,
    objective: f64,
    bound: f64,
    least_startup: f64,
}

impl Search {
    /// Starts from the best single worker, and a bound in which every worker is served first.
    pub fn new(nodes: &[Node], goal: Goal, meter: Meter) -> Self {
        let mut best = Vec::from_iter(goal.best_alone(nodes));
        let (used, objective) = goal.evaluate(&best);
        best.truncate(used);
        let least_startup = nodes.iter().map(|node| node.startup).fold(f64::INFINITY, f64::min);
        let bound = match goal {
            Goal::MostLoadBy(_) => f64::INFINITY,
            Goal::LeastTimeFor(_) => 0.0,
        };
        let mut search = Self { goal, meter, best, objective, bound, least_startup };
        let time = search.time();
        search.prove(time, nodes.iter().map(|node| node.chunk(time).max(0.0)).sum());
        search
    }

    pub fn within(nodes: &[Node], goal: Goal, budget: &Budget) -> Result<Self, InputError> {
        Ok(Self::new(nodes, goal, Meter::start(budget, default_work(nodes.len()))?))
    }

    pub fn best(&self) -> &[Node] {
        &self.best
    }

    pub fn bound(&self) -> f64 {
        self.bound
    }

    /// The time by which a better sequence must do more than [`load`](Self::load).
    pub fn time(&self) -> f64 {
        match self.goal {
            Goal::MostLoadBy(deadline) => deadline,
            Goal::LeastTimeFor(_) => self.objective * (1.0 - NOISE),
        }
    }

    pub fn load(&self) -> f64 {
        match self.goal {
            Goal::MostLoadBy(_) => self.objective * (1.0 + NOISE),
            Goal::LeastTimeFor(load) => load,
        }
    }

    /// The share by which the bound and the objective differ.
    pub fn gap(&self) -> f64 {
        (self.bound / self.objective).max(self.objective / self.bound) - 1.0
    }

    /// Keeps the useful head of `sequence` if it is the best so far, and says whether it is.
    pub fn offer(&mut self, sequence: &[Node]) -> bool {
        self.meter.spend(4 * sequence.len());
        let (used, objective) = self.goal.evaluate(sequence);
        let better = match self.goal {
            Goal::MostLoadBy(_) => objective > self.objective,
            Goal::LeastTimeFor(_) => objective < self.objective,
        };
        if better {
            self.best.clear();
            self.best.extend_from_slice(&sequence[..used]);
            self.objective = objective;
            self.meter.record(self.sense(), self.objective, self.bound);
        }
        better
    }

    /// Takes note that no plan does more than `ceiling` by `time`.
    pub fn prove(&mut self, time: f64, ceiling: f64) {
        self.bound = match self.goal {
            Goal::MostLoadBy(_) => self.bound.min(ceiling),
            Goal::LeastTimeFor(load) if ceiling <= load => self.bound.max(time),
            // The most load is convex in time and 0 at the least start-up, so it lies below the
            // chord from there.
            Goal::LeastTimeFor(load) if ceiling > load => {
                let start = self.least_startup;
                self.bound.max(start + (time - start) * (load / ceiling))
            }
            // A bound that overflowed into NaN proves nothing.
            Goal::LeastTimeFor(_) => self.bound,
        };
        self.meter.record(self.sense(), self.objective, self.bound);
    }

    pub fn finish(self, workers: &[Worker]) -> Solution<Plan> {
        let (plan, sense) = (self.goal.plan(workers, &self.best), self.sense());
        let objective = match sense {
            Sense::Maximize => plan.load(),
            Sense::Minimize => plan.makespan(),
        };
        self.meter.finish(plan, sense, objective, self.bound)
    }

    fn sense(&self) -> Sense {
        match self.goal {
            Goal::MostLoadBy(_) => Sense::Maximize,
            Goal::LeastTimeFor(_) => Sense::Minimize,
        }
    }
}

/// Some tens of milliseconds up to 100 workers, about a second from a few thousand, and enough
/// for a few linear passes at a million.
pub(super) fn default_work(workers: usize) -> u64 {
    let workers = workers as u64;
    // A proof is within reach for a handful, and only workers that are nearly equal need this much.
    let least = if workers <= FEW_WORKERS as u64 { 300_000_000 } else { 20_000_000 };
    (120_000 * workers).clamp(least, 300_000_000) + 1_000 * workers
}
