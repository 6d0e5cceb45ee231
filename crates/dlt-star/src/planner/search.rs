//! The state of a one-round search.

use loadplan_core::solver::{Incumbent, Meter, Sense};
use loadplan_core::{Budget, InputError, Solution};

use crate::sequence::{Goal, NEGLIGIBLE_SHARE, Node};
use crate::{Plan, Worker};

/// Up to this many workers, the default budget is meant to reach a proof.
pub(super) const FEW_WORKERS: usize = 14;

/// Beyond this many workers, a fine pass over all of them may not fit in the default budget.
pub(super) const MANY_WORKERS: usize = 5_000;

/// The best sequence and the best bound so far, for the most load by a deadline or the least time for a load.
///
/// Every method looks for the most load by some time. The least time for a load follows, because
/// a better sequence for the present makespan shortens it, and a ceiling on load is a floor on time.
pub(crate) struct Search {
    pub goal: Goal,
    pub meter: Meter,
    best: Incumbent<Vec<Node>>,
    least_startup: f64,
}

impl Search {
    /// Starts from the best single worker, and a bound in which every worker is served first.
    pub fn new(nodes: &[Node], goal: Goal, meter: Meter) -> Self {
        let mut best = Vec::from_iter(goal.best_alone(nodes));
        let (used, objective) = goal.evaluate(&best);
        best.truncate(used);
        let least_startup = nodes.iter().map(|node| node.startup).fold(f64::INFINITY, f64::min);
        let sense = match goal {
            Goal::MostLoadBy(_) => Sense::Maximize,
            Goal::LeastTimeFor(_) => Sense::Minimize,
        };
        let best = Incumbent::holding(sense, best, objective);
        let mut search = Self { goal, meter, best, least_startup };
        let time = search.time();
        search.prove(time, nodes.iter().map(|node| node.chunk(time).max(0.0)).sum());
        search
    }

    pub fn best(&self) -> &[Node] {
        self.best.plan()
    }

    pub fn bound(&self) -> f64 {
        self.best.bound()
    }

    /// The time by which a better sequence must do more than [`load`](Self::load).
    pub fn time(&self) -> f64 {
        match self.goal {
            Goal::MostLoadBy(deadline) => deadline,
            Goal::LeastTimeFor(_) => self.best.objective() * (1.0 - NEGLIGIBLE_SHARE),
        }
    }

    pub fn load(&self) -> f64 {
        match self.goal {
            Goal::MostLoadBy(_) => self.best.objective() * (1.0 + NEGLIGIBLE_SHARE),
            Goal::LeastTimeFor(load) => load,
        }
    }

    /// The share by which the bound and the objective differ.
    pub fn gap(&self) -> f64 {
        let (objective, bound) = (self.best.objective(), self.bound());
        (bound / objective).max(objective / bound) - 1.0
    }

    /// Cuts `sequence` before the first worker who would get nothing, and keeps it if it is the best so far.
    pub fn offer(&mut self, sequence: &[Node]) {
        let (used, objective) = self.goal.evaluate(sequence);
        self.best.offer(objective, || sequence[..used].to_vec(), &mut self.meter);
        self.meter.spend(4 * sequence.len());
    }

    /// As [`offer`](Self::offer), for a first plan, which is kept even if the budget is spent.
    pub fn offer_first(&mut self, sequence: &[Node]) {
        let (used, objective) = self.goal.evaluate(sequence);
        self.best.offer_on_any_budget(objective, || sequence[..used].to_vec(), &mut self.meter);
        self.meter.spend(4 * sequence.len());
    }

    /// Takes note that no plan does more than `ceiling` by `time`.
    pub fn prove(&mut self, time: f64, ceiling: f64) {
        let bound = match self.goal {
            Goal::MostLoadBy(_) => ceiling,
            Goal::LeastTimeFor(load) if ceiling <= load => time,
            // The most load is convex in time, and 0 at the least start-up. So it lies below the chord from there to
            // (`time`, `ceiling`), and cannot reach `load` before the chord does.
            Goal::LeastTimeFor(load) => {
                let start = self.least_startup;
                start + (time - start) * (load / ceiling)
            }
        };
        self.best.prove(bound, &mut self.meter);
    }

    pub fn finish(mut self, workers: &[Worker]) -> Solution<Plan> {
        self.best.finish(&mut self.meter, |sequence| {
            let plan = self.goal.plan(workers, &sequence);
            let objective = match self.goal {
                Goal::MostLoadBy(_) => plan.load(),
                Goal::LeastTimeFor(_) => plan.makespan(),
            };
            (plan, objective)
        })
    }
}

/// The meter for a search among this many workers. It keeps back the time to build the plan.
pub(crate) fn start_meter(budget: &Budget, workers: usize) -> Result<Meter, InputError> {
    let mut meter = Meter::in_rounds(budget, default_work(workers))?;
    meter.clock.reserve(16 * workers);
    Ok(meter)
}

/// The steps of the default budget: some tens of milliseconds up to 100 workers,
/// about a second from a few thousand, and enough for a few linear passes at a million.
pub(crate) fn default_work(workers: usize) -> u64 {
    let workers = workers as u64;
    // A few workers get enough steps for a proof, though only nearly equal ones use that many.
    let least = if workers <= FEW_WORKERS as u64 { 300_000_000 } else { 20_000_000 };
    (120_000 * workers).clamp(least, 300_000_000) + 1_000 * workers
}
