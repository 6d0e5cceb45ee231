use std::cmp::Reverse;

use itertools::Itertools;
use loadplan_core::solver::Meter;
use ordered_float::OrderedFloat;

use super::cut::Cut;
use super::estimates::{Estimates, FULL};
use super::moves::{descend, visit_all};
use super::search::{CutSearch, Problem};
use crate::{Baseline, Budget, Cluster, Error, Layers, Shortage, Solution, tuning};

/// Finds where to cut a model into the cluster's stages so that a step ends soonest, within the memory of every GPU.
///
/// Each stage gets one or more neighbouring layers. With a `baseline`, the step runs in that order. With `None`, the order is
/// chosen together with the cut.
///
/// # Returns
/// A cut with its plan at full speed, and the makespan in seconds. The bound holds for every cut, and for every order if the
/// order is free.
///
/// # Errors
/// [`Error::Input`] if there are fewer layers than stages, a GPU's kind has no times, a layer lacks its memory where a GPU
/// has a limit, or the baseline needs another placement.
///
/// [`Error::Infeasible`] if no cut fits the memory. It names the fullest GPU under the cut that exceeds the limits by the least
/// factor. Where GPUs have several stages each and there are too many cuts to try, that is the best cut found.
///
/// # Complexity
/// A dynamic programme takes stages × layers² steps. The search after it takes as long as [`min_makespan`](crate::min_makespan)
/// at most.
///
/// # Example
/// ```
/// # use loadplan_pipeline::*;
/// let layers = Layers::new(vec![Stage::of_forward(1.0).with_backward(2.0); 12])?;
/// let cluster = Cluster::one_stage_each([Gpu::default(), Gpu::default().with_slowdown(2.0)])?;
/// let best = cut_layers(&layers, &cluster, 16, None, &Budget::default())?;
/// assert_eq!(best.plan().layer_counts(), [8, 4]);
/// # Ok::<(), Error>(())
/// ```
pub fn cut_layers(
    layers: &Layers,
    cluster: &Cluster,
    microbatches: usize,
    baseline: Option<Baseline>,
    budget: &Budget,
) -> Result<Solution<Cut>, Error> {
    let on_gpus = layers.on_each_gpu(cluster)?;
    // Making any step checks the number of microbatches before an order is written out for them.
    let mut any_cut = vec![1; cluster.stage_count()];
    any_cut[0] += layers.count() - cluster.stage_count();
    let steps = tuning::order_steps(layers.step(&any_cut, cluster, microbatches)?.pass_count());
    let mut meter = Meter::in_rounds(budget, steps)?;
    let order = baseline.map(|baseline| baseline.order(cluster, microbatches)).transpose()?;
    let estimates = Estimates::new(&on_gpus, cluster, microbatches, order.as_ref(), &mut meter);
    let first_cuts = first_cuts(&estimates, cluster, steps, &meter)?;
    let problem = Problem { layers, cluster, microbatches, order: order.as_ref(), estimates };
    let mut search = CutSearch::new(&problem, &first_cuts, &mut meter);
    search.improve(&mut meter)?;
    while meter.next_round() {
        search.improve(&mut meter)?;
    }
    let Some(cut) = search.best.plan().clone() else {
        return Err(shortage(&problem.estimates, cluster, &first_cuts[0]));
    };
    let makespan = cut.plan.makespan();
    Ok(search.best.finish(&mut meter, |_| (cut, makespan)))
}

/// Some good cuts, of which the first fits the memory. Only the clock stops this search, since no answer is possible without it.
fn first_cuts(
    estimates: &Estimates<'_>,
    cluster: &Cluster,
    steps: u64,
    meter: &Meter,
) -> Result<Vec<Vec<usize>>, Error> {
    // Comparing all GPUs, the worst first, lets the descent go on where several are equally bad.
    let worst_first = |values: Vec<f64>| {
        values.into_iter().map(OrderedFloat).sorted_by_key(|&value| Reverse(value)).collect_vec()
    };
    let key = |counts: &[usize]| {
        let overflows = estimates.memory_shares(counts).filter(|&share| share > FULL);
        (worst_first(overflows.collect()), worst_first(estimates.gpu_floors(counts)))
    };
    let (mut cuts, meter) = (estimates.first_cuts(), &mut meter.clock_only());
    cuts.sort_by_cached_key(|counts| key(counts));
    let mut best = descend(
        cuts[0].clone(),
        steps / tuning::BALANCINGS_IN_A_SEARCH,
        meter,
        |counts, _, meter| {
            meter.spend(3 * estimates.steps());
            key(counts)
        },
    );
    let mut least_share = estimates.memory_floor(&best);
    if least_share > FULL {
        visit_all(estimates.size(), steps, meter, |counts, meter| {
            meter.spend(estimates.steps());
            let share = estimates.memory_floor(counts);
            if share < least_share && counts.len() == estimates.size().1 {
                (best, least_share) = (counts.to_vec(), share);
            }
            share < least_share && least_share > FULL
        });
    }
    if least_share > FULL {
        return Err(shortage(estimates, cluster, &best));
    }
    cuts.insert(0, best);
    Ok(cuts)
}

fn shortage(estimates: &Estimates<'_>, cluster: &Cluster, counts: &[usize]) -> Error {
    let needs = estimates.memory_needs(counts);
    let (gpu, limit) = cluster.fullest_gpu(&needs).unwrap_or_default();
    Error::Infeasible(Shortage::Memory { gpu, limit, least: needs[gpu] })
}
