//! Judges cuts by their whole step. Estimates only choose which cuts are worth timing.

use std::collections::BTreeMap;

use itertools::Itertools;
use loadplan_core::solver::{Incumbent, Meter, Sense};
use ordered_float::OrderedFloat;

use super::cut::Cut;
use super::estimates::Estimates;
use super::moves::{descend, visit_all};
use crate::phases::{effort_until, phase_ends};
use crate::time::bound::quick_floor::quick_floor;
use crate::time::operations::Operations;
use crate::time::search::{Goal, LEAST_GAIN, OrderSearch};
use crate::{Cluster, Error, Layers, Order, Step, check, tuning};

const CHECKING_EFFORT_PER_PASS: usize = 25;

pub(super) struct Problem<'a> {
    pub layers: &'a Layers,
    pub cluster: &'a Cluster,
    pub microbatches: usize,
    /// `None` if the order is free.
    pub order: Option<Order>,
    pub estimates: Estimates<'a>,
}

/// What is known of a cut that has been timed.
#[derive(Clone, Copy)]
struct Trial {
    makespan: f64,
    floor: f64,
}

/// How hard a trial looks for a free order.
#[derive(Clone, Copy)]
enum Depth {
    /// A quick search, unless the cut cannot beat this makespan.
    Quick {
        to_beat: f64,
    },
    Full {
        effort: u64,
    },
}

pub(super) struct CutSearch<'a> {
    problem: &'a Problem<'a>,
    /// About the effort of adding up the layers of a cut.
    summing_effort: usize,
    /// It has no cut until the first is timed.
    pub best: Incumbent<Option<Cut>>,
    trials: BTreeMap<Vec<usize>, Trial>,
    /// Whether every cut without a trial is known to be no shorter than the best.
    has_seen_all: bool,
    /// The first failure to make a step, which ends the search.
    failure: Option<Error>,
}

impl<'a> CutSearch<'a> {
    /// Times the first cuts. Once one of them has a plan, the budget can stop the others.
    pub fn new(problem: &'a Problem<'a>, first_cuts: &[Vec<usize>], meter: &mut Meter) -> Self {
        let Problem { layers, cluster, .. } = problem;
        let mut search = Self {
            problem,
            summing_effort: 100 * layers.count()
                + 3 * layers.most_frequencies()
                + 500 * cluster.stage_count(),
            best: Incumbent::empty(Sense::Minimize),
            trials: BTreeMap::new(),
            has_seen_all: false,
            failure: None,
        };
        for counts in first_cuts {
            if search.best.plan().is_none() || meter.running() {
                search.makespan_of(counts, f64::INFINITY, meter);
            }
        }
        search.best.prove(problem.estimates.time_floor(&[]), meter);
        search
    }

    /// Searches for the rest of the meter's round.
    pub fn improve(&mut self, meter: &mut Meter) -> Result<(), Error> {
        let phases = match self.problem.order {
            Some(_) => tuning::CUT_PHASES_WITH_FIXED_ORDER,
            None => tuning::CUT_PHASES_WITH_FREE_ORDER,
        };
        let [descent_end, walk_end, end] = phase_ends(phases, meter.remaining(), meter);
        if let Some(counts) = self.best.plan().as_ref().map(|cut| cut.layer_counts.clone()) {
            descend(counts, descent_end, meter, |counts, shortest, meter| {
                self.makespan_of(counts, shortest.copied().unwrap_or(f64::INFINITY), meter)
            });
        }
        self.has_seen_all = self.has_seen_all || self.time_all_that_may_win(walk_end, meter);
        self.prove(meter);
        self.search_orders(end, meter);
        self.prove(meter);
        meter.skip_stage();
        self.failure.take().map_or(Ok(()), Err)
    }

    /// A cut has to be shorter than this to count as better.
    fn to_beat(&self) -> f64 {
        self.best.objective() * (1.0 - LEAST_GAIN)
    }

    /// Says whether that was done before the meter counted to `until`.
    fn time_all_that_may_win(&mut self, until: u64, meter: &mut Meter) -> bool {
        let estimates = &self.problem.estimates;
        let (layers, stages) = (estimates.layer_count(), estimates.stage_count());
        visit_all(layers, stages, until, meter, |prefix, meter| {
            if prefix.len() == stages {
                self.makespan_of(prefix, self.to_beat(), meter);
            }
            meter.spend(3 * estimates.effort());
            estimates.time_floor(prefix) < self.to_beat()
        })
    }

    fn prove(&mut self, meter: &mut Meter) {
        if self.has_seen_all && self.failure.is_none() {
            let floors = self.trials.values().map(|trial| trial.floor);
            self.best.prove(floors.fold(self.to_beat(), f64::min), meter);
        }
    }

    /// Gives a full search for an order to the cuts that may still win, the most promising first.
    fn search_orders(&mut self, until: u64, meter: &mut Meter) {
        let open = self.trials.iter().filter(|(_, trial)| trial.floor < self.to_beat());
        let open = open.map(|(counts, trial)| (counts.clone(), *trial));
        let open = open.sorted_by_key(|(_, trial)| OrderedFloat(trial.makespan + trial.floor));
        let effort = effort_until(until, meter) / tuning::CUTS_WITH_A_FULL_SEARCH;
        for (counts, trial) in open {
            if meter.spent() + effort > until || !meter.running() {
                break;
            }
            if trial.floor < self.to_beat() {
                self.run_trial(&counts, Depth::Full { effort }, meter);
            }
        }
    }

    /// The makespan of a cut in an order that is quick to find. It is infinite for a cut that cannot be shorter than `to_beat`.
    fn makespan_of(&mut self, counts: &[usize], to_beat: f64, meter: &mut Meter) -> f64 {
        meter.spend(3 * self.problem.estimates.effort());
        match self.trials.get(counts) {
            Some(trial) => trial.makespan,
            None if self.problem.estimates.time_floor(counts) >= to_beat => f64::INFINITY,
            None => self.run_trial(counts, Depth::Quick { to_beat }, meter),
        }
    }

    /// Returns the makespan, which is infinite if the cut was not timed.
    fn run_trial(&mut self, counts: &[usize], depth: Depth, meter: &mut Meter) -> f64 {
        meter.spend(self.summing_effort);
        match self.time_cut(counts, depth, meter) {
            Ok(Some(trial)) => {
                self.trials.insert(counts.to_vec(), trial);
                return trial.makespan;
            }
            // The estimates and the checker may round differently at the very limit of the memory.
            Ok(None) | Err(Error::InvalidOrder(_) | Error::Infeasible(_)) => {}
            Err(error) => _ = self.failure.get_or_insert(error),
        }
        f64::INFINITY
    }

    fn time_cut(
        &mut self,
        counts: &[usize],
        depth: Depth,
        meter: &mut Meter,
    ) -> Result<Option<Trial>, Error> {
        let Problem { layers, cluster, microbatches, order, .. } = self.problem;
        let step = layers.step(counts, cluster, *microbatches)?;
        if let Some(order) = order {
            let makespan = self.offer(&step, order, counts, meter)?;
            return Ok(Some(Trial { makespan, floor: makespan }));
        }
        let operations = Operations::new(&step)?;
        if matches!(depth, Depth::Quick { to_beat } if quick_floor(&operations) >= to_beat) {
            return Ok(None);
        }
        let mut search = OrderSearch::new(&step, &operations, Goal::Beat(self.to_beat()), meter);
        match depth {
            Depth::Quick { .. } => search.improve_quickly(meter),
            Depth::Full { effort } => search.improve(effort, meter),
        }
        if search.best.objective() < self.to_beat() {
            self.offer(&step, &operations.order_of(search.best.plan()), counts, meter)?;
        }
        Ok(Some(Trial { makespan: search.best.objective(), floor: search.best.bound() }))
    }

    /// Returns the makespan of the order.
    fn offer(
        &mut self,
        step: &Step,
        order: &Order,
        counts: &[usize],
        meter: &mut Meter,
    ) -> Result<f64, Error> {
        meter.spend(CHECKING_EFFORT_PER_PASS * step.pass_count());
        let plan = check(step, order)?;
        let makespan = plan.makespan();
        if makespan < self.to_beat() {
            let cut = Cut { layer_counts: counts.to_vec(), plan };
            self.best.offer_on_any_budget(makespan, || Some(cut), meter);
        }
        Ok(makespan)
    }
}
