//! Times for loads that are already chosen. Every message goes as early as it can.

use loadplan_core::solver::{Figure, guard};
use loadplan_core::{InputError, RELATIVE_TOLERANCE};
use ordered_float::OrderedFloat;

use crate::bandwidth::{Bandwidth, Direction};
use crate::model::Problem;
use crate::{Chunk, Error, Fleet, Plan, Source, Transfer, input};

impl Plan {
    /// Times a split of your own, given as (worker, load). The source serves the workers in this
    /// order, each as early and as fast as it can, and takes the results as they become ready.
    ///
    /// # Errors
    /// If a worker does not exist or comes twice, or a load is negative, not finite, or above its
    /// worker's largest.
    ///
    /// # Example
    /// ```
    /// # use dlt_fleet::{Fleet, Plan, Source};
    /// let machine = dlt_star::Worker::builder().transfer_rate(1.0).compute_rate(1.0).build()?;
    /// let fleet = Fleet::new([machine.clone(), machine])?.with_source(Source::OneAtATime)?;
    /// assert_eq!(Plan::from_loads(&fleet, [(0, 4.0), (1, 2.0)])?.makespan(), 8.0);
    /// # Ok::<(), dlt_fleet::Error>(())
    /// ```
    pub fn from_loads(
        fleet: &Fleet,
        loads: impl IntoIterator<Item = (usize, f64)>,
    ) -> Result<Self, Error> {
        let mut is_served = vec![false; fleet.workers().len()];
        let mut checked = Vec::new();
        for (worker, load) in loads {
            guard::count("worker", worker, 0..=is_served.len() - 1)?;
            if std::mem::replace(&mut is_served[worker], true) {
                let value = format_args!("{worker} twice");
                return Err(InputError::new("worker", value, "give each one load").into());
            }
            // Tiny loads are accepted, since a share of a valid load may be below the least valid number.
            if !(0.0..=guard::LARGEST).contains(&load) {
                guard::non_negative("load", load, "amount")
                    .map_err(|error| error.about(format_args!("worker {worker}")))?;
            }
            let largest = fleet.workers()[worker].largest_load().unwrap_or(f64::INFINITY);
            if load > largest * (1.0 + RELATIVE_TOLERANCE) {
                let remedy = format!("give at most its `largest_load` of {}", Figure(largest));
                return Err(guard::refuse("load", load, remedy)
                    .about(input::label(fleet, worker))
                    .into());
            }
            checked.push((worker, load));
        }
        let problem = Problem::new(fleet);
        Ok(Self::from_valid(&problem, in_order(&problem, &checked)))
    }
}

/// Serves the loads in their order, and takes the results as they become ready.
pub(crate) fn in_order(problem: &Problem, loads: &[(usize, f64)]) -> Vec<Chunk> {
    with_returns(problem, loads, |chunk| problem.ready_to_return(chunk))
}

/// As [`in_order`], serving the workers in the order in which they become available.
pub(crate) fn by_availability(problem: &Problem, mut loads: Vec<(usize, f64)>) -> Vec<Chunk> {
    loads.sort_by_cached_key(|&(worker, _)| OrderedFloat(problem.nodes[worker].available));
    in_order(problem, &loads)
}

/// As [`in_order`], with the results taken in order of rising `key`.
pub(crate) fn with_returns(
    problem: &Problem,
    loads: &[(usize, f64)],
    key: impl Fn(&Chunk) -> f64,
) -> Vec<Chunk> {
    let mut source = SourceUse::new(problem, loads);
    let download = |&(worker, load): &(usize, f64)| {
        let download = source.carry(problem, worker, problem.nodes[worker].first_data(), load);
        Chunk { worker, load, download, upload: Vec::new() }
    };
    let mut chunks: Vec<_> = loads.iter().filter(|share| share.1 > 0.0).map(download).collect();
    if problem.has_results() {
        let mut order: Vec<_> = chunks.iter_mut().map(|chunk| (key(chunk), chunk)).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, chunk) in order {
            let (ready, results) = (problem.ready_to_return(chunk), problem.ratio * chunk.load);
            chunk.upload = source.carry(problem, chunk.worker, ready, results);
        }
    }
    chunks
}

/// Schedules `loads`, which are close to the loads of the plan `template`. Tries a few orders, most of them taken from
/// the template, and keeps the schedule that ends soonest. The template may be empty.
pub(crate) fn following(
    problem: &Problem,
    loads: &[(usize, f64)],
    template: &[Chunk],
) -> Vec<Chunk> {
    if problem.source == Source::Unlimited {
        return in_order(problem, loads);
    }
    let sorted = |key: &dyn Fn(usize, f64) -> f64| {
        let mut loads = loads.to_vec();
        loads.sort_by_cached_key(|&(worker, load)| OrderedFloat(key(worker, load)));
        loads
    };
    if template.is_empty() {
        return by_availability(problem, loads.to_vec());
    }
    let mut planned = vec![None; problem.nodes.len()];
    template.iter().for_each(|chunk| planned[chunk.worker] = Some(chunk));
    let time_of =
        |worker: usize, time: fn(&Chunk) -> f64| planned[worker].map_or(f64::INFINITY, time);
    let as_before = sorted(&|worker, _| time_of(worker, Chunk::arrival));
    let mut candidates = vec![
        with_returns(problem, &as_before, |chunk| time_of(chunk.worker, Chunk::first_result)),
        in_order(problem, &as_before),
        in_order(problem, &sorted(&|worker, load| -problem.lines[worker].end_of(load))),
    ];
    if problem.source != Source::OneAtATime {
        candidates.extend(stretched(loads, &planned));
    }
    let makespan = |chunks: &Vec<Chunk>| problem.makespan(chunks);
    candidates.into_iter().min_by(|a, b| makespan(a).total_cmp(&makespan(b))).unwrap_or_default()
}

/// The template's transfers, with every time multiplied by the largest factor by which a load has grown.
/// The stretch keeps them valid. `None` if a worker has a load now but had none in the template.
fn stretched(loads: &[(usize, f64)], planned: &[Option<&Chunk>]) -> Option<Vec<Chunk>> {
    let (mut chunks, mut growth) = (Vec::new(), 1.0_f64);
    for &(worker, load) in loads.iter().filter(|share| share.1 > 0.0) {
        let mut chunk = planned[worker].filter(|chunk| chunk.load > 0.0)?.clone();
        growth = growth.max(load / chunk.load);
        chunk.scale_load(load / chunk.load);
        chunks.push(chunk);
    }
    chunks.iter_mut().for_each(|chunk| chunk.scale_times(growth));
    Some(chunks)
}

/// What the messages so far have taken of the source.
enum SourceUse {
    Unlimited,
    Shared(Bandwidth),
    OneAtATime { free_at: f64 },
}

impl SourceUse {
    fn new(problem: &Problem, loads: &[(usize, f64)]) -> Self {
        match problem.source {
            Source::Unlimited => Self::Unlimited,
            Source::Shared { transfer_rate } => {
                let ends = loads.iter().map(|&(worker, load)| problem.lines[worker].end_of(load));
                let data = (1.0 + problem.ratio) * loads.iter().map(|share| share.1).sum::<f64>();
                let horizon = ends.fold(transfer_rate * data, f64::max);
                Self::Shared(Bandwidth::new(transfer_rate, loads.len(), horizon))
            }
            _ => Self::OneAtATime { free_at: 0.0 },
        }
    }

    /// Places one message as early as it can go, given that its data may flow from `ready` on.
    fn carry(
        &mut self,
        problem: &Problem,
        worker: usize,
        ready: f64,
        amount: f64,
    ) -> Vec<Transfer> {
        let node = &problem.nodes[worker];
        let from = |start: f64| Transfer::new(start..start + node.transfer * amount, amount);
        match self {
            Self::Shared(bandwidth) if amount > 0.0 => {
                let start = bandwidth.round(ready, Direction::Forwards);
                bandwidth.reserve(node, start, Direction::Forwards, amount)
            }
            Self::OneAtATime { free_at } => {
                let transfer = from(ready.max(*free_at + node.startup));
                *free_at = transfer.end;
                vec![transfer]
            }
            _ => vec![from(ready)],
        }
    }
}
