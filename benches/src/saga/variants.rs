//! SAGA's four schedulers, which differ from ours, written with the public calls.
//!
//! | Scheduler | What SAGA 2.0.2 does otherwise |
//! | --- | --- |
//! | HEFT, CPOP | An edge's mean delay includes the links from each processor to itself |
//! | CPOP | A downward rank adds the task's own time at the mean speed, and not its parent's mean time. The critical tasks are all those whose priority equals the highest one of an entry task |
//! | MinMin, MaxMin | All ready tasks are placed before any task that they make ready is looked at |

use loadplan::dvfs::{Costs, Dependency, Error, Mapping, PartialSchedule};

type Variant = fn(&Costs) -> Result<Mapping, Error>;

/// In the order HEFT, CPOP, MinMin, MaxMin.
pub(super) const VARIANTS: [Variant; 4] =
    [heft, cpop, |costs| in_batches(costs, 1.0), |costs| in_batches(costs, -1.0)];

fn mean_delay(costs: &Costs, edge: Dependency) -> f64 {
    let processors = costs.processors().len() as f64;
    edge.mean_delay() * (processors - 1.0) / (processors + 1.0)
}

fn upward_ranks(costs: &Costs) -> Result<Vec<f64>, Error> {
    let mut ranks = costs.mean_seconds();
    for &task in costs.graph().topological_order().iter().rev() {
        let paths = costs.children(task)?.map(|edge| mean_delay(costs, edge) + ranks[edge.child()]);
        ranks[task] += paths.fold(0.0, f64::max);
    }
    Ok(ranks)
}

fn heft(costs: &Costs) -> Result<Mapping, Error> {
    let mut schedule = PartialSchedule::filling_gaps(costs);
    for task in costs.highest_first(&upward_ranks(costs)?)? {
        schedule.place(task, schedule.best_slot(task)?.processor())?;
    }
    schedule.into_mapping()
}

fn cpop(costs: &Costs) -> Result<Mapping, Error> {
    let (graph, processors) = (costs.graph(), costs.processors());
    let speed = |processor: usize| processors[processor].speed().unwrap_or(1.0);
    let mean_speed = (0..processors.len()).map(speed).sum::<f64>() / processors.len() as f64;
    let fastest = (0..processors.len()).max_by(|&a, &b| speed(a).total_cmp(&speed(b))).unwrap_or(0);

    let (mut priorities, mut downward) = (upward_ranks(costs)?, vec![0.0; graph.tasks().len()]);
    for &task in graph.topological_order() {
        let seconds = graph.tasks()[task].seconds().unwrap_or(0.0) / mean_speed;
        let paths = costs
            .parents(task)?
            .map(|edge| downward[edge.parent()] + mean_delay(costs, edge) + seconds);
        downward[task] = paths.fold(0.0, f64::max);
        priorities[task] += downward[task];
    }
    let mut schedule = PartialSchedule::filling_gaps(costs);
    let critical =
        schedule.ready_tasks().into_iter().map(|task| priorities[task]).fold(0.0, f64::max);
    for task in costs.highest_first(&priorities)? {
        // These are the tolerances of NumPy's `isclose`.
        let is_critical = (priorities[task] - critical).abs() <= 1e-8 + 1e-5 * critical;
        schedule.place(
            task,
            if is_critical { fastest } else { schedule.best_slot(task)?.processor() },
        )?;
    }
    schedule.into_mapping()
}

/// Within a batch, the next task is the one whose earliest end times `sign` is least.
fn in_batches(costs: &Costs, sign: f64) -> Result<Mapping, Error> {
    let mut schedule = PartialSchedule::appending(costs);
    let mut batch = schedule.ready_tasks();
    loop {
        let slots =
            batch.iter().map(|&task| schedule.best_slot(task)).collect::<Result<Vec<_>, _>>()?;
        let key = |index: usize| sign * slots[index].end();
        let Some(next) = (0..batch.len()).min_by(|&a, &b| key(a).total_cmp(&key(b))) else {
            return schedule.into_mapping();
        };
        schedule.place(batch.remove(next), slots[next].processor())?;
        if batch.is_empty() {
            batch = schedule.ready_tasks();
        }
    }
}
