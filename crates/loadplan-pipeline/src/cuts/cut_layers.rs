use loadplan_core::solver::Meter;

use super::cut::Cut;
use super::estimates::Estimates;
use super::first_cuts::first_cuts;
use super::search::{CutSearch, Problem};
use crate::{Baseline, Budget, Cluster, Error, Layers, Solution, tuning};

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
/// factor. Where GPUs have several stages each, there may be too many cuts to try. The error then says so.
///
/// # Complexity
/// A dynamic programme takes a time of stages × layers². The search after it takes as long as [`min_makespan`](crate::min_makespan)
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
    let effort = tuning::order_effort(layers.step(&any_cut, cluster, microbatches)?.pass_count());
    let meter = &mut Meter::in_rounds(budget, effort)?;
    let order = baseline.map(|baseline| baseline.order(cluster, microbatches)).transpose()?;
    let estimates = Estimates::new(&on_gpus, cluster, microbatches, order.as_ref());
    let first_cuts = first_cuts(&estimates, effort, meter)?;
    let problem = Problem { layers, cluster, microbatches, order, estimates };
    let mut search = CutSearch::new(&problem, &first_cuts, meter);
    search.improve(meter)?;
    while meter.next_round() {
        search.improve(meter)?;
    }
    let Some(cut) = search.best.plan().clone() else {
        return Err(problem.estimates.shortage(&first_cuts[0], false));
    };
    let makespan = cut.plan.makespan();
    Ok(search.best.finish(meter, |_| (cut, makespan)))
}
