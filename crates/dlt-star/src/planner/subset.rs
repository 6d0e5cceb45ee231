//! Chooses whom to use when the order is given.

use loadplan_core::solver::Meter;

use super::search::Search;
use crate::envelope::{EXACT_LOSS, Envelope, Request, Stage};
use crate::sequence::{Goal, Node};

/// The share of the load that a pass may lose if it only has to find a good subset. This is the worst
/// case, and real losses are far smaller.
pub(super) const ROUGH_LOSS: f64 = 0.05;

/// Offers the search a subset of `order` whose load falls short of the best subset's by at most the share `loss`.
/// Returns a time and a ceiling on any subset's load by that time, unless the meter stopped first.
pub(crate) fn choose(search: &mut Search, order: &[Node], loss: f64) -> Option<(f64, f64)> {
    if !search.meter.has_time_for(16 * order.len()) {
        return None;
    }
    let time = search.time();
    let (earliest, enough) = match search.goal {
        Goal::MostLoadBy(_) => (time, f64::INFINITY),
        Goal::LeastTimeFor(load) => (search.bound().min(time), load),
    };
    let fitting: Vec<&Node> = order.iter().filter(|node| node.startup < time).collect();
    let stages: Vec<Stage> = fitting.iter().map(|&node| node.into()).collect();
    let request = Request { times: earliest..=time, least_time: 0.0, enough, loss };
    let envelope = Envelope::build(&stages, &request, &mut search.meter)?;
    let chosen: Vec<Node> = envelope.choose(&stages, envelope.top).map(|i| *fitting[i]).collect();
    search.offer(&chosen);
    Some((envelope.top, envelope.at_top().min(enough) + envelope.error))
}

/// Finds and proves the best subset of `order`, as finely as the budget allows.
pub(super) fn choose_best(search: &mut Search, order: &[Node]) {
    let mut losses = LossSchedule::new(order.len(), &search.meter);
    while let Some(loss) = losses.next(&mut search.meter)
        && let Some((time, ceiling)) = choose(search, order, loss)
    {
        search.prove(time, ceiling);
    }
}

/// The losses allowed to a series of ever finer passes. A pass that is cut short yields nothing, so each
/// loss is chosen, from the work of the pass before, so that its pass should fit in the round.
pub(super) struct LossSchedule {
    /// The number of the envelope's stages. In this file a stage is a worker.
    stages: f64,
    finest: f64,
    /// The latest loss, and the meter's count at the start of its pass.
    last: Option<(f64, u64)>,
}

impl LossSchedule {
    pub fn new(stages: usize, meter: &Meter) -> Self {
        let finest = meter.budget().target_gap().clamp(EXACT_LOSS, 0.5);
        Self { stages: stages as f64, finest, last: None }
    }

    /// The loss for the next pass, or `None` once the finest pass is done or the meter has stopped.
    pub fn next(&mut self, meter: &mut Meter) -> Option<f64> {
        // An envelope without loss has been seen to reach 13 lines per stage, and each stage goes through all lines.
        let exact_work = 13.0 * self.stages * self.stages;
        let remaining = meter.remaining() as f64;
        let loss = match self.last {
            _ if !meter.running() => return None,
            None if exact_work < remaining.min(2e6) => self.finest,
            None if self.finest >= ROUGH_LOSS / 10.0 => self.finest,
            None => ROUGH_LOSS,
            Some((last, _)) if last <= self.finest => return None,
            Some(_) if exact_work < remaining.min(1e9) => self.finest,
            Some((last, started)) => {
                // The next pass may take `growth` times the work of the last. Work grows with the cube root of
                // 1 / loss, so dividing the loss by only the square of `growth` leaves a margin. The cap of 5 keeps
                // the passes short enough to give results when only the clock can stop the search.
                let growth = (0.9 * remaining / (meter.spent() - started) as f64).min(5.0);
                (last / (growth * growth).max(4.0)).max(self.finest)
            }
        };
        self.last = Some((loss, meter.spent()));
        Some(loss)
    }
}

/// Offers a cheap first plan, which takes each worker of `order` whose start-up fits in the time that is left.
pub(super) fn take_all(search: &mut Search, order: &[Node]) {
    loop {
        let (time, mut left) = (search.time(), search.time());
        let mut fits = |node: &&Node| {
            let fits = node.startup < left;
            left = if fits { node.left_after(left) } else { left };
            fits
        };
        let fitting: Vec<Node> = order.iter().filter(&mut fits).copied().collect();
        search.offer_first(&fitting);
        // A much shorter makespan changes who fits, so go round again if this plan more than halved the time.
        if search.time() >= 0.5 * time {
            return;
        }
    }
}
