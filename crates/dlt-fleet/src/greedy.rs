//! Greedy plans for a source that workers must wait for.
//!
//! The workers are served in a given order. Each takes the largest load that it can end in time, using
//! only the part of the source that the workers before it have left free. Local search varies the order.

use loadplan_core::solver::Meter;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use crate::Chunk;
use crate::free_source::{FreeSource, Request};
use crate::model::Problem;
use crate::tolerance::{LP_ACCURACY, NEGLIGIBLE_SHARE, TIME_PRECISION};

/// One worker's entry in the order.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub worker: usize,
    /// A deadline for this worker alone, with which a search for the least cost saves billing steps.
    pub latest_end: f64,
}

/// The choices that determine a greedy plan.
#[derive(Clone)]
pub(crate) struct Rule {
    pub turns: Vec<Turn>,
    /// If set, results go back in the order of the turns, starting at this share of the horizon. If not,
    /// each worker returns its results as late as it can, so the first worker is the last to return.
    pub returns_from: Option<f64>,
}

impl Rule {
    pub fn new(order: impl IntoIterator<Item = usize>) -> Self {
        let turn = |worker| Turn { worker, latest_end: f64::INFINITY };
        Self { turns: order.into_iter().map(turn).collect(), returns_from: None }
    }

    /// The greedy plan that ends by `horizon`, with a load of at most `wanted`. If the budget runs out, the
    /// later workers get nothing.
    pub fn plan(
        &self,
        problem: &Problem,
        horizon: f64,
        wanted: f64,
        meter: &mut Meter,
    ) -> Vec<Chunk> {
        let first_return =
            self.returns_from.filter(|_| problem.has_results()).map(|share| share * horizon);
        let mut source = FreeSource::new(problem.source, self.turns.len(), horizon, first_return);
        let (mut chunks, mut load_left) = (Vec::new(), wanted);
        for &Turn { worker, latest_end } in &self.turns {
            let (node, line) = (&problem.nodes[worker], problem.lines[worker]);
            let most_load = load_left.min(node.largest_load);
            let (chunk, steps) = source.serve(&Request {
                worker,
                node,
                ratio: problem.ratio,
                end: latest_end.min(horizon),
                first_return,
                least_load: (NEGLIGIBLE_SHARE * horizon / line.rate).min(most_load),
                most_load,
            });
            // The upload's start is counted back from the horizon. If the horizon is huge beside the chunk, rounding
            // can put that start before the end of the computing.
            let leaves_time_to_compute = |chunk: &Chunk| {
                chunk.first_result() >= problem.ready_to_return(chunk) * (1.0 - TIME_PRECISION)
            };
            if let Some(chunk) = chunk.filter(leaves_time_to_compute) {
                load_left -= chunk.load;
                chunks.push(chunk);
            }
            if load_left <= 0.0 || (!meter.spend(steps) && meter.is_cut_short()) {
                break;
            }
        }
        chunks
    }

    /// Moves the workers who got no chunk to the back, so that edits can aim at the workers in use. The
    /// plan stays the same, since a later turn finds even less of the source free.
    fn put_used_first(&mut self, chunks: &[Chunk]) {
        let mut served = chunks.iter().peekable();
        let is_served = |turn: &Turn| served.next_if(|chunk| chunk.worker == turn.worker).is_some();
        let (used, unused): (Vec<_>, Vec<_>) = self.turns.iter().copied().partition(is_served);
        self.turns = [used, unused].concat();
    }

    /// Makes one random edit. The first `used` turns are those of the workers in use.
    pub fn reorder(&mut self, used: usize, rng: &mut Xoshiro256PlusPlus) {
        let (count, used) = (self.turns.len(), used.clamp(1, self.turns.len()));
        let (in_use, any) = (rng.random_range(0..used), rng.random_range(0..count));
        let soon_after = (in_use + rng.random_range(1..4)).min(count - 1);
        let (from, to) = match (rng.random_range(0..8), &mut self.returns_from) {
            (0, _) => (in_use, count - 1),
            (1 | 2, _) => (any, in_use),
            (3, _) => (in_use, rng.random_range(0..used)),
            (4, _) => return self.turns.swap(in_use, any),
            (5, Some(share)) => {
                let shift = 0.2 * (rng.random::<f64>() - 0.5) * rng.random::<f64>().powi(2);
                *share = (*share + shift).clamp(0.0, 1.0);
                return;
            }
            (5 | 6, _) => (in_use, soon_after),
            _ => (soon_after, in_use),
        };
        let turn = self.turns.remove(from);
        self.turns.insert(to, turn);
    }

    /// Local search: applies `edit` again and again, and keeps each edit that does not lower the score.
    /// `edit` is told how many workers are in use. The search ends after many edits without a gain, or
    /// once the meter has counted `until` steps.
    pub fn improve(
        &mut self,
        judge: &mut impl Judge,
        until: u64,
        mut edit: impl FnMut(&mut Self, usize),
    ) {
        let (mut best, chunks) = judge.score(self);
        let (mut used, mut edits_without_gain) = (chunks.len(), 0);
        self.put_used_first(&chunks);
        let patience = 40 * self.turns.len() * used.clamp(1, 10);
        while edits_without_gain < patience
            && judge.meter().spent() < until
            && judge.meter().spend(20 + self.turns.len())
        {
            let mut edited = self.clone();
            edit(&mut edited, used);
            let (score, chunks) = judge.score(&edited);
            let is_gain = score > best + LP_ACCURACY * best.abs();
            edits_without_gain = if is_gain { 0 } else { edits_without_gain + 1 };
            if score >= best {
                edited.put_used_first(&chunks);
                (*self, best, used) = (edited, score, chunks.len());
            }
        }
    }
}

/// A search that can tell how good a rule is for its goal.
pub(crate) trait Judge {
    fn meter(&mut self) -> &mut Meter;

    /// Returns the rule's score (higher is better) and the rule's plan.
    fn score(&mut self, rule: &Rule) -> (f64, Vec<Chunk>);
}
