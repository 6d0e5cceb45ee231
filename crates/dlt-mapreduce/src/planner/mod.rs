//! The default planner.

mod bound;
mod caps;
mod partition;
mod path;
mod programs;

use std::convert::Infallible;

use loadplan_core::solver::{Meter, Sense};

use crate::fill::Fill;
use crate::layer_split::{LayerSplit, backwards};
use crate::model::{equal_shares, largest};
use crate::published::pipelined_fill;
use crate::stage::Stage;
use crate::{Budget, Error, Job, Plan, Solution};

/// Finds the split and the shuffles that end `job` soonest.
///
/// # Returns
/// A plan and a proven bound. The bound covers every schedule that [`check`](crate::check())
/// accepts: any loads and shares, any order of finishing, and transfers interrupted at will, with
/// mappers started fastest first and each layer waiting for the whole shuffle into it.
///
/// Plain MapReduce with local storage is solved optimally for identical mappers, and for up to 12
/// unequal ones. On the default budget the plan is never worse than a method of chapter 4 that
/// keeps the channel limit, nor, up to 20 machines in each layer, than
/// [`layer_by_layer`](crate::published::layer_by_layer).
///
/// # Errors
/// If the budget's target gap is negative or not finite.
///
/// # Complexity
/// Near linear in the machines, in time and in memory.
///
/// # Example
/// ```
/// # use dlt_mapreduce::{Budget, generate::reference_system, min_makespan};
/// let best = min_makespan(&reference_system(10)?, &Budget::default())?;
/// assert!(best.is_optimal());
/// assert_eq!(best.plan().layer_ends()[0].round(), 168_951.0);
/// # Ok::<(), dlt_mapreduce::Error>(())
/// ```
pub fn min_makespan(job: &Job, budget: &Budget) -> Result<Solution<Plan>, Error> {
    let mut meter = Meter::start(budget, default_work(job))?;
    let Found { layers, bound, .. } = search(job, &mut meter, None);
    let plan = Plan::from_layers(job, layers);
    let makespan = plan.makespan();
    Ok(meter.finish(plan, Sense::Minimize, makespan, bound))
}

pub(crate) fn default_work(job: &Job) -> u64 {
    200_000_000 * (1 + job.reducers().len() as u64)
}

pub(crate) struct Found {
    layers: Vec<LayerSplit>,
    pub makespan: f64,
    pub bound: f64,
}

/// With a deadline, it stops as soon as it knows whether that can be met.
pub(crate) fn search(job: &Job, meter: &mut Meter, deadline: Option<f64>) -> Found {
    let stages = Stage::all(job);
    let widest = caps::widest_shuffles(&stages);
    let layers = with_caps(&stages, &widest, meter);
    let best = Found { makespan: makespan(&layers), layers, bound: 0.0 };
    let mut search = Search { stages: &stages, meter, deadline, best };
    let mut chain = bound::Chain::new(&stages, search.meter);
    search.raise_bound(chain.floor());

    if search.is_open() {
        programs::offer_second_method(&mut search);
    }
    if search.is_open() {
        let caps = caps::search(&stages, &widest, search.meter);
        if caps != widest {
            let layers = with_caps(&stages, &caps, search.meter);
            search.offer(layers);
        }
    }
    // The programs need their part of the work to keep the promise against the thesis.
    let reserve = if programs::are_small(&stages) { search.meter.remaining() / 4 * 3 } else { 0 };
    while search.is_open() && search.meter.remaining() > reserve && chain.refine(search.meter) {
        search.raise_bound(chain.floor());
    }
    if programs::are_small(&stages) {
        programs::offer_layer_programs(&mut search);
    }
    while search.is_open() && chain.refine(search.meter) {
        search.raise_bound(chain.floor());
    }
    search.best
}

struct Search<'a> {
    stages: &'a [Stage],
    meter: &'a mut Meter,
    deadline: Option<f64>,
    best: Found,
}

impl Search<'_> {
    fn is_open(&mut self) -> bool {
        let undecided = self.best.bound..self.best.makespan;
        self.meter.running() && self.deadline.is_none_or(|deadline| undecided.contains(&deadline))
    }

    fn offer(&mut self, layers: Vec<LayerSplit>) {
        if makespan(&layers) < self.best.makespan {
            (self.best.makespan, self.best.layers) = (makespan(&layers), layers);
            self.raise_bound(0.0);
        }
    }

    fn raise_bound(&mut self, bound: f64) {
        self.best.bound = self.best.bound.max(bound);
        self.meter.record(Sense::Minimize, self.best.makespan, self.best.bound);
    }
}

fn makespan(layers: &[LayerSplit]) -> f64 {
    layers.iter().map(LayerSplit::duration).sum()
}

/// The best free shuffles in which no share passes its layer's cap.
fn with_caps(stages: &[Stage], caps: &[f64], meter: &mut Meter) -> Vec<LayerSplit> {
    let Ok(layers) = backwards(stages, |stage, receivers| {
        meter.spend(Fill::steps(stage));
        let lanes = stage.lanes(largest(receivers));
        let timed = |shares: &[f64]| LayerSplit::free(stage, shares, receivers);
        let filled =
            timed(&Fill { cap: caps[stage.layer], ..Fill::new(stage, lanes) }.run().shares);
        Ok::<_, Infallible>(match stage.unequal_mappers() {
            Some(_) => filled
                .or_sooner(timed(&partition::best(stage, lanes as usize, meter).shares))
                .or_sooner(timed(&pipelined_fill(stage, receivers.len()).shares)),
            None if stage.layer == 0 => filled,
            None => timed(&equal_shares(stage.count)).or_sooner(filled),
        })
    });
    layers
}
