//! The default planner. Its first plan fills the lanes of each shuffle. It then caps the layers' shares
//! together (`caps`), tries linear programs on small jobs (`programs`), and refines the bound. See
//! `docs/methods.md`.

mod bound;
mod caps;
mod partition;
mod path;
mod programs;
mod state;

use std::convert::Infallible;

use loadplan_core::solver::{Incumbent, Meter, Sense};

use crate::fill::{LaneFilling, pipelined_fill};
use crate::layer_split::{LayerSplit, backwards};
use crate::model::{equal_shares, largest};
use crate::stage::Stage;
use crate::{Budget, Error, Job, Plan, Solution};
use state::Search;

/// Up to this much work, the first plan and bound are made whatever the clock says.
const QUICK_STEPS: usize = 20_000_000;

/// Finds the split and the shuffles that end `job` soonest.
///
/// # Returns
/// A plan and a proven bound. The bound covers every schedule that [`check`](crate::check())
/// accepts: any loads and shares, any order of finishing, and transfers interrupted at will, with
/// mappers started fastest first and each layer waiting for the whole shuffle into it.
///
/// Plain MapReduce with identical reducers and local storage is solved optimally for identical mappers, and for up to 12
/// unequal ones. On the default budget the plan is never worse than a method of chapter 4 that
/// keeps the channel limit, nor, up to 20 machines in each layer, than
/// [`layer_by_layer`](crate::published::layer_by_layer).
///
/// # Errors
/// If the budget's target gap is negative or not finite.
///
/// # Complexity
/// Near linear in the machines, in time and in memory. The [crate](crate) has an example.
pub fn min_makespan(job: &Job, budget: &Budget) -> Result<Solution<Plan>, Error> {
    let mut meter = Meter::in_rounds(budget, default_work(job))?;
    meter.clock.reserve(40 * job.counts().sum::<usize>());
    Ok(search(job, &mut meter, None).finish(&mut meter, |layers| {
        let plan = Plan::from_layers(job, layers);
        let makespan = plan.makespan();
        (plan, makespan)
    }))
}

pub(crate) fn default_work(job: &Job) -> u64 {
    200_000_000 * (1 + job.reducers().len() as u64)
}

/// The best layers found, and a bound. With a deadline, the search stops as soon as it knows whether that can be met.
pub(crate) fn search(
    job: &Job,
    meter: &mut Meter,
    deadline: Option<f64>,
) -> Incumbent<Vec<LayerSplit>> {
    let stages = Stage::all(job);
    let widest = caps::widest_shuffles(&stages);
    let best = Incumbent::empty(Sense::Minimize);
    let mut search = Search { stages: &stages, meter, deadline, best };
    if let Some(mut chain) = search.start(&widest) {
        search.improve(&widest, &mut chain);
        while search.meter.next_round() {
            search.improve(&widest, &mut chain);
        }
    }
    search.best
}

impl<'a> Search<'a> {
    /// Makes the first plan and bound, whatever the limit on work. For a large job the time limit or the cancel flag may
    /// interrupt that, so it first gets a plan by speed and a plain bound.
    fn start(&mut self, widest: &[f64]) -> Option<bound::Chain<'a>> {
        let mut first_meter = Meter::limited_to(u64::MAX);
        if self.stages.iter().map(LaneFilling::steps).sum::<usize>() > QUICK_STEPS {
            self.offer_on_any_budget(by_speed(self.stages));
            self.best.prove(bound::plain_floor(self.stages), self.meter);
            first_meter = self.meter.clock_only();
        }
        // With its round over, this meter lets the first plan skip the search for swaps of mappers.
        first_meter.end_round();
        let chain = with_caps(self.stages, widest, &mut first_meter).and_then(|layers| {
            self.offer_on_any_budget(layers);
            bound::Chain::new(self.stages, &mut first_meter)
        });
        chain.iter().for_each(|chain| self.best.prove(chain.floor(), self.meter));
        self.meter.spend_part(&first_meter);
        chain
    }

    /// One round of work.
    fn improve(&mut self, widest: &[f64], chain: &mut bound::Chain) {
        if self.is_open() && partition::swaps(&self.stages[0]) {
            self.offer_with_caps(widest);
        }
        if self.is_open() {
            programs::offer_second_method(self);
        }
        if self.is_open() {
            let caps = caps::search(self.stages, widest, self.meter);
            if caps != widest {
                self.offer_with_caps(&caps);
            }
        }
        if programs::are_small(self.stages) {
            // The bound gets a quarter of the work. The programs need the rest, or `layer_by_layer` could beat this planner.
            self.raise_bound(chain, self.meter.remaining() / 4 * 3);
            programs::offer_layer_programs(self);
        }
        self.raise_bound(chain, 0);
    }

    fn raise_bound(&mut self, chain: &mut bound::Chain, work_to_leave: u64) {
        while self.is_open() && self.meter.remaining() > work_to_leave && chain.refine(self.meter) {
            self.best.prove(chain.floor(), self.meter);
        }
    }

    fn offer_with_caps(&mut self, caps: &[f64]) {
        if let Some(layers) = with_caps(self.stages, caps, self.meter) {
            self.offer(layers);
        }
    }
}

/// Shares in proportion to speed.
fn by_speed(stages: &[Stage]) -> Vec<LayerSplit> {
    let Ok(layers) = backwards(stages, |stage, receivers| {
        let shares = match stage.unequal_mappers() {
            Some(mappers) => {
                let speed: f64 = mappers.iter().map(|mapper| mapper.1.recip()).sum();
                mappers.iter().map(|mapper| (mapper.1 * speed).recip()).collect()
            }
            None => equal_shares(stage.count),
        };
        Ok::<_, Infallible>(LayerSplit::free(stage, &shares, receivers))
    });
    layers
}

/// The best free shuffles in which no share passes its layer's cap, unless the search is cut short.
fn with_caps(stages: &[Stage], caps: &[f64], meter: &mut Meter) -> Option<Vec<LayerSplit>> {
    let layers = backwards(stages, |stage, receivers| {
        let in_time = |meter: &mut Meter| {
            meter.has_time_for(LaneFilling::steps(stage)).then_some(()).ok_or(())
        };
        in_time(meter)?;
        meter.spend(LaneFilling::steps(stage));
        let lanes = stage.lanes(largest(receivers));
        let timed = |shares: &[f64]| LayerSplit::free(stage, shares, receivers);
        let filled = timed(
            &LaneFilling { cap: caps[stage.layer], ..LaneFilling::new(stage, lanes) }.run().shares,
        );
        Ok::<_, ()>(match stage.unequal_mappers() {
            Some(_) => {
                in_time(meter)?;
                let partitioned = timed(&partition::best(stage, lanes as usize, meter).shares);
                in_time(meter)?;
                filled
                    .or_sooner(partitioned)
                    .or_sooner(timed(&pipelined_fill(stage, receivers.len()).shares))
            }
            None if stage.layer == 0 => filled,
            None => timed(&equal_shares(stage.count)).or_sooner(filled),
        })
    });
    layers.ok()
}
