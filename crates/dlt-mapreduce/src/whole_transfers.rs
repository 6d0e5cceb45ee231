//! Plans in which each pair of machines has one transfer, which is never interrupted.
//!
//! That is how an engine fetches a shuffle. The plans of [`crate::min_makespan`] may serve a pair in many
//! small pieces.

use std::convert::Infallible;
use std::rc::Rc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{Incumbent, Meter, Sense};

use crate::fill::LaneFilling;
use crate::layer_split::{LayerSplit, backwards};
use crate::model::{equal_shares, largest};
use crate::shuffle::whole::{self, PAIR_STEPS};
use crate::shuffle::{Pattern, Shuffle};
use crate::stage::Stage;
use crate::{Budget, Error, Job, Plan, Solution, Split, planner};

/// The most pairs in all shuffles of a job. A plan holds 40 bytes for each.
const MAX_PAIRS: usize = 20_000_000;

/// The work that is set aside for trying other splits.
const RESPLITTING_WORK: u64 = 400_000_000;

/// Below this gap, no further loads are tried.
const NEGLIGIBLE_GAP: f64 = 1e-3;

/// A mapper with less than this share of the mean load is dropped, since each of its transfers would be tiny.
const SLIVER: f64 = 0.01;

/// Finds a split and whole transfers that end `job` soon.
///
/// # Returns
/// A plan, and the bound of [`crate::min_makespan`]. That bound allows interrupted transfers, so the gap includes
/// the time that is lost by never interrupting one.
///
/// # Errors
/// If the job has over 20 million pairs, or the budget's target gap is negative or not finite.
///
/// # Complexity
/// Near linear in the pairs.
pub fn min_makespan(job: &Job, budget: &Budget) -> Result<Solution<Plan>, Error> {
    let pair_steps = PAIR_STEPS * valid_pairs(job)?;
    let round = planner::default_work(job) + RESPLITTING_WORK + pair_steps as u64;
    let mut meter = Meter::start(budget, round)?;
    meter.clock.reserve(pair_steps);
    // The first split ignores the limit on work, so that every budget goes on from the same one.
    let mut relaxed_meter = Meter::in_rounds(&meter.clock.budget(), planner::default_work(job))?;
    let relaxed = planner::search(job, &mut relaxed_meter, None);

    let stages = Stage::all(job);
    let mut layers = relaxed.plan().clone();
    let receivers = layers[1].shares().to_vec();
    let planned = stages[0].by_rank(layers[0].shares());
    layers[0] = LayerSplit::free(&stages[0], &without_slivers(planned.clone()), &receivers);
    let mut clock = meter.clock_only();
    let first = whole_layers(layers, &mut clock);
    let (later_layers, first_makespan) = (first[1..].to_vec(), makespan(&first));
    let mut best = Incumbent::holding(Sense::Minimize, first, first_makespan);
    best.prove(relaxed.bound(), &mut meter);

    let resplit = |shares: Vec<f64>| vec![LayerSplit::free(&stages[0], &shares, &receivers)];
    let other_loads = other_splits(&stages[0], &receivers).map(without_slivers).chain([planned]);
    let mut candidates =
        std::iter::once_with(|| equal_layers(&stages)).chain(other_loads.map(resplit));
    while meter.afford(LaneFilling::steps(&stages[0]))
        && best.objective() > best.bound() * (1.0 + NEGLIGIBLE_GAP)
        && let Some(layers) = candidates.next()
    {
        let mut layers = whole_layers(layers, &mut meter);
        layers.extend_from_slice(&later_layers[layers.len() - 1..]);
        best.offer(makespan(&layers), || layers, &mut meter);
    }
    drop(later_layers);
    Ok(best.finish(&mut meter, |layers| {
        let plan = Plan::from_layers(job, layers.into_iter().map(Rc::unwrap_or_clone).collect());
        let makespan = plan.makespan();
        (plan, makespan)
    }))
}

/// The layers with whole transfers. Candidates share the layers that they leave unchanged.
fn whole_layers(mut layers: Vec<LayerSplit>, meter: &mut Meter) -> Vec<Rc<LayerSplit>> {
    layers.iter_mut().for_each(|layer| make_whole(&mut layer.shuffle, meter));
    layers.into_iter().map(Rc::new).collect()
}

fn makespan(layers: &[Rc<LayerSplit>]) -> f64 {
    layers.iter().map(|layer| layer.duration()).sum()
}

/// Equal shares wherever the job leaves them free, which suits the rotation best.
fn equal_layers(stages: &[Stage]) -> Vec<LayerSplit> {
    let Ok(layers) = backwards(stages, |stage, receivers| {
        Ok::<_, Infallible>(LayerSplit::free(stage, &equal_shares(stage.count), receivers))
    });
    layers
}

/// Finds whole transfers for a split of your own.
///
/// # Errors
/// If the split does not fit the job, or the job has over 20 million pairs.
///
/// # Example
/// ```
/// # use dlt_mapreduce::*;
/// let job = Job::new(8.0, Mappers::equal(2, 1.0), [Reducers::new(2, 0.0).with_shares([3.0, 1.0])], Network::new(1.0))?;
/// // 4 to map, and 6 for the first reducer to receive.
/// assert_eq!(whole_transfers::plan(&job, &Split::equal(&job))?.makespan(), 10.0);
/// # Ok::<(), Error>(())
/// ```
pub fn plan(job: &Job, split: &Split) -> Result<Plan, Error> {
    valid_pairs(job)?;
    let Plan { split, shuffles, .. } = Plan::new(job, split)?;
    let pattern = |mut shuffle| {
        make_whole(&mut shuffle, &mut Meter::limited_to(u64::MAX));
        shuffle.pattern
    };
    Ok(Plan::timed(job, split, shuffles.into_iter().map(pattern)))
}

fn valid_pairs(job: &Job) -> Result<usize, InputError> {
    let pairs: u64 = job.counts().tuple_windows().map(|(a, b)| a as u64 * b as u64).sum();
    if pairs > MAX_PAIRS as u64 {
        let remedy = format!("give at most {MAX_PAIRS}");
        return Err(InputError::new("job", format_args!("one of {pairs} pairs"), remedy));
    }
    Ok(pairs as usize)
}

fn make_whole(shuffle: &mut Shuffle, meter: &mut Meter) {
    shuffle.follow(Pattern::Listed(whole::transfers(shuffle, meter)));
}

fn without_slivers(mut shares: Vec<f64>) -> Vec<f64> {
    let least = SLIVER / shares.iter().filter(|&&share| share > 0.0).count() as f64;
    let kept: f64 = shares.iter().filter(|&&share| share >= least).sum();
    shares.iter_mut().for_each(|share| *share = if *share >= least { *share / kept } else { 0.0 });
    shares
}

/// Other splits of the mappers' load to try. Whole transfers leave lanes idle, above all near the end, so the best split for
/// interrupted transfers may not suit them. These are planned for a slower or faster network, or cap the last mappers' loads.
fn other_splits(stage: &Stage, receivers: &[f64]) -> impl Iterator<Item = Vec<f64>> {
    let best = LaneFilling::new(stage, stage.lanes(largest(receivers)));
    let per_lane = best.work / best.lanes;
    let most = largest(&best.run().shares);
    let least = 1.0 / stage.count as f64;
    // Split i scales the sending time by `factors[i]`, and puts its cap `caps[i]` of the way from `least` to `most`.
    let factors = [1.0, 1.0, 1.05, 0.95, 1.0, 0.8, 1.2, 0.5, 0.0];
    let caps = [0.5, 0.25, 1.0, 1.0, 0.1, 1.0, 1.0, 1.0, 1.0];
    let capped = factors.into_iter().zip(caps).map(move |(factor, cap)| LaneFilling {
        work: factor * best.work,
        cap: least + cap * (most - least),
        ..best
    });
    let in_single_file = LaneFilling { work: per_lane, ..LaneFilling::new(stage, 1.0) };
    [in_single_file].into_iter().chain(capped).map(|fill| fill.run().shares)
}
