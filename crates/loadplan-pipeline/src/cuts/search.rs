//! Judges cuts by their whole step. Estimates only choose which cuts are worth timing.

use std::collections::BTreeMap;

use itertools::Itertools;
use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::{Incumbent, Meter, Sense};
use ordered_float::OrderedFloat;

use super::cut::Cut;
use super::estimates::Estimates;
use super::moves::{descend, visit_all};
use crate::time::bound::quick_floor::quick_floor;
use crate::time::operations::Operations;
use crate::time::search::{Goal, OrderSearch};
use crate::{Cluster, Error, Layers, Order, Step, check, tuning};

/// About the steps, for each pass, of checking an order.
const STEPS_TO_CHECK_A_PASS: usize = 25;

/// The caller's arguments.
pub(super) struct Problem<'a> {
    pub layers: &'a Layers,
    pub cluster: &'a Cluster,
    pub microbatches: usize,
    /// `None` if the order is free.
    pub order: Option<&'a Order>,
    pub estimates: Estimates<'a>,
}

/// What is known of a cut that has been timed.
#[derive(Clone, Copy)]
struct Trial {
    makespan: f64,
    floor: f64,
}

pub(super) struct CutSearch<'a> {
    problem: &'a Problem<'a>,
    /// It has no cut until the first is timed.
    pub best: Incumbent<Option<Cut>>,
    trials: BTreeMap<Vec<usize>, Trial>,
    /// Whether every cut without a trial is known to be no shorter than the best.
    has_seen_all: bool,
    /// The first failure to make a step, which ends the search.
    failure: Option<Error>,
}

impl<'a> CutSearch<'a> {
    /// Times the first cuts, of which at least one fits the memory.
    pub fn new(problem: &'a Problem<'a>, first_cuts: &[Vec<usize>], meter: &mut Meter) -> Self {
        let best = Incumbent::empty(Sense::Minimize);
        let mut search =
            Self { problem, best, trials: BTreeMap::new(), has_seen_all: false, failure: None };
        for counts in first_cuts {
            search.makespan_of(counts, f64::INFINITY, meter);
        }
        search.best.prove(problem.estimates.time_floor(&[]), meter);
        search
    }

    /// Searches for the rest of the meter's round.
    pub fn improve(&mut self, meter: &mut Meter) -> Result<(), Error> {
        let (start, steps) = (meter.spent(), meter.remaining());
        let after = |share: f64| start.saturating_add((share * steps as f64) as u64);
        let [descent_end, visits_end] = match self.problem.order {
            Some(_) => [after(0.5), after(1.0)],
            None => tuning::CUT_SEARCH_STAGES.map(after),
        };
        if let Some(counts) = self.best.plan().as_ref().map(|cut| cut.layer_counts.clone()) {
            descend(counts, descent_end, meter, |counts, shortest, meter| {
                self.makespan_of(counts, shortest.copied().unwrap_or(f64::INFINITY), meter)
            });
        }
        self.has_seen_all = self.has_seen_all || self.time_all_that_may_win(visits_end, meter);
        self.prove(meter);
        self.search_orders(after(1.0), meter);
        meter.skip_stage();
        self.failure.take().map_or(Ok(()), Err)
    }

    /// A cut has to be shorter than this to count as better.
    fn to_beat(&self) -> f64 {
        self.best.objective() * (1.0 - 0.5 * RELATIVE_TOLERANCE)
    }

    fn time_all_that_may_win(&mut self, until: u64, meter: &mut Meter) -> bool {
        let estimates = &self.problem.estimates;
        visit_all(estimates.size(), until, meter, |counts, meter| {
            if counts.len() == estimates.size().1 {
                self.makespan_of(counts, self.to_beat(), meter);
            }
            meter.spend(3 * estimates.steps());
            estimates.time_floor(counts) < self.to_beat()
        })
    }

    fn prove(&mut self, meter: &mut Meter) {
        if self.has_seen_all && self.failure.is_none() {
            let floor =
                self.trials.values().map(|trial| trial.floor).fold(self.to_beat(), f64::min);
            self.best.prove(floor, meter);
        }
    }

    /// Gives a full search for an order to the cuts that may still win, the most promising first.
    fn search_orders(&mut self, until: u64, meter: &mut Meter) {
        let open = self.trials.iter().filter(|(_, trial)| trial.floor < self.to_beat());
        let open = open.sorted_by_key(|(_, trial)| OrderedFloat(trial.makespan + trial.floor));
        let steps = until.saturating_sub(meter.spent()) / tuning::CUTS_WITH_A_FULL_SEARCH;
        for (counts, floor) in
            open.map(|(counts, trial)| (counts.clone(), trial.floor)).collect_vec()
        {
            if meter.spent() + steps > until || !meter.running() {
                break;
            }
            if floor < self.to_beat() {
                self.run_trial(&counts, f64::INFINITY, steps, meter);
            }
        }
        self.prove(meter);
    }

    /// The makespan of a cut in an order that is quick to find. It is infinite for a cut that cannot be shorter than `to_beat`.
    fn makespan_of(&mut self, counts: &[usize], to_beat: f64, meter: &mut Meter) -> f64 {
        meter.spend(3 * self.problem.estimates.steps());
        match self.trials.get(counts) {
            Some(trial) => trial.makespan,
            None if self.problem.estimates.time_floor(counts) >= to_beat => f64::INFINITY,
            None => self.run_trial(counts, to_beat, 0, meter),
        }
    }

    fn run_trial(&mut self, counts: &[usize], to_beat: f64, steps: u64, meter: &mut Meter) -> f64 {
        let Problem { layers, cluster, microbatches, .. } = *self.problem;
        meter.spend(100 * layers.count() + 500 * counts.len());
        let step = layers.step(counts, cluster, microbatches);
        match step.and_then(|step| self.time_step(&step, counts, to_beat, steps, meter)) {
            Ok(Some(trial)) => {
                self.trials.insert(counts.to_vec(), trial);
                return trial.makespan;
            }
            // The estimates and the checker may round differently at the very limit of the memory.
            Ok(None) | Err(Error::InvalidOrder(_) | Error::Infeasible(_)) => {}
            Err(error) => self.failure = self.failure.take().or(Some(error)),
        }
        f64::INFINITY
    }

    /// `None` if the step cannot be shorter than `to_beat`. A free order is searched for about `steps`.
    fn time_step(
        &mut self,
        step: &Step,
        counts: &[usize],
        to_beat: f64,
        steps: u64,
        meter: &mut Meter,
    ) -> Result<Option<Trial>, Error> {
        if let Some(order) = self.problem.order {
            let makespan = self.offer(step, order, counts, meter)?;
            return Ok(Some(Trial { makespan, floor: makespan }));
        }
        step.require_room()?;
        let operations = Operations::new(step);
        if quick_floor(&operations) >= to_beat {
            return Ok(None);
        }
        let mut search = OrderSearch::new(&operations, Goal::Beat(self.to_beat()), meter);
        search.offer_baselines(step, meter);
        match steps {
            0 => search.sample(meter),
            _ => search.improve(steps, meter),
        }
        if search.best.objective() < self.to_beat() {
            self.offer(step, &operations.order_of(search.best.plan()), counts, meter)?;
        }
        Ok(Some(Trial { makespan: search.best.objective(), floor: search.best.bound() }))
    }

    fn offer(
        &mut self,
        step: &Step,
        order: &Order,
        counts: &[usize],
        meter: &mut Meter,
    ) -> Result<f64, Error> {
        meter.spend(STEPS_TO_CHECK_A_PASS * step.pass_count());
        let plan = check(step, order)?;
        let makespan = plan.makespan();
        if makespan < self.to_beat() {
            self.best.offer_on_any_budget(
                makespan,
                || Some(Cut { layer_counts: counts.to_vec(), plan }),
                meter,
            );
        }
        Ok(makespan)
    }
}
