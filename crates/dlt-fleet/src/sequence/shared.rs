//! The program for a shared source. The events cut time into intervals, and a message has a variable
//! for the amount that it carries in each interval during which it may flow.

use loadplan_lp::Variable;

use super::event::Event;
use super::sizing::{SizedPlan, Sizing};
use crate::model::Problem;
use crate::search::Search;
use crate::tolerance::LP_ACCURACY;
use crate::{Chunk, Transfer};

/// A part of one message in one interval.
#[derive(Clone, Copy)]
struct Flow<Amount> {
    worker: usize,
    is_upload: bool,
    amount: Amount,
}

pub(super) fn size(
    search: &mut Search,
    mut sizing: Sizing,
    events: &[(usize, Event)],
    source_rate: f64,
) -> SizedPlan {
    let problem = search.problem;
    let position_of =
        |entry| events.iter().position(|&other| other == entry).unwrap_or(events.len());
    // The time of each event, followed by the makespan. Interval i lies between times i and i + 1.
    let mut times = Vec::new();
    for &(worker, event) in events {
        let earliest =
            if event == Event::Opening { problem.nodes[worker].first_data() } else { 0.0 };
        times.push(sizing.time_from(earliest));
    }
    times.push(sizing.end);
    let mut flows = vec![Vec::<Flow<Variable>>::new(); events.len()];
    for (worker, load) in sizing.loads.clone() {
        let node = &problem.nodes[worker];
        let [opening, arrival, departure] = [Event::Opening, Event::Arrival, Event::Departure]
            .map(|event| position_of((worker, event)));
        sizing.after(times[departure], times[arrival], node.turnaround(0.0), node.compute, load);
        let messages =
            [(false, opening..arrival, 1.0), (true, departure..events.len(), problem.ratio)];
        for (is_upload, intervals, share) in messages.into_iter().filter(|message| message.2 > 0.0)
        {
            let mut total = vec![(load, -share)];
            for interval in intervals {
                let amount = sizing.program.variable(0.0, 0.0..);
                if node.transfer > source_rate {
                    sizing.after(times[interval + 1], times[interval], 0.0, node.transfer, amount);
                }
                flows[interval].push(Flow { worker, is_upload, amount });
                total.push((amount, 1.0));
            }
            sizing.program.equal(total, 0.0);
        }
    }
    let rate = sizing.rate(source_rate);
    for (ends, flows) in times.windows(2).zip(&flows) {
        let amounts = flows.iter().map(|flow| (flow.amount, rate));
        sizing.program.at_most(amounts.chain([(ends[0], 1.0), (ends[1], -1.0)]), 0.0);
    }
    let optimum = sizing.solve(search)?;

    let value = |&Flow { worker, is_upload, amount }: &Flow<Variable>| {
        let amount = optimum.value(amount);
        let share = if is_upload { problem.ratio } else { 1.0 };
        let is_real = amount > LP_ACCURACY * share * optimum.value(sizing.load_of(worker));
        is_real.then_some(Flow { worker, is_upload, amount })
    };
    let flows: Vec<Vec<_>> =
        flows.iter().map(|all| all.iter().filter_map(value).collect()).collect();
    sizing.finish(search, &optimum, |loads| timed(problem, events, &flows, loads, source_rate))
}

/// Spreads each load over the intervals as `flows` do, and gives every event its earliest time.
fn timed(
    problem: &Problem,
    events: &[(usize, Event)],
    flows: &[Vec<Flow<f64>>],
    loads: &[(usize, f64)],
    source_rate: f64,
) -> Vec<Chunk> {
    let index_of = |worker: usize| loads.iter().position(|share| share.0 == worker);
    let mut totals = vec![[0.0; 2]; loads.len()];
    for flow in flows.iter().flatten() {
        if let Some(index) = index_of(flow.worker) {
            totals[index][usize::from(flow.is_upload)] += flow.amount;
        }
    }
    let empty = |&(worker, load): &(usize, f64)| Chunk { load, ..Chunk::new(worker, []) };
    let mut chunks: Vec<_> = loads.iter().map(empty).collect();
    let mut clock = 0.0_f64;
    for (&(worker, event), flows) in events.iter().zip(flows) {
        clock = clock.max(match (index_of(worker), event) {
            (Some(_), Event::Opening) => problem.nodes[worker].first_data(),
            (Some(index), Event::Departure) => problem.ready_to_return(&chunks[index]),
            _ => 0.0,
        });
        let sized = flows.iter().filter_map(|flow| {
            let index = index_of(flow.worker)?;
            let whole = chunks[index].load * if flow.is_upload { problem.ratio } else { 1.0 };
            let total = totals[index][usize::from(flow.is_upload)];
            Some((index, flow.is_upload, whole * flow.amount / total))
        });
        let sized: Vec<_> = sized.collect();
        let by_links =
            sized.iter().map(|&(index, _, amount)| problem.nodes[loads[index].0].transfer * amount);
        let length =
            by_links.fold(source_rate * sized.iter().map(|flow| flow.2).sum::<f64>(), f64::max);
        for (index, is_upload, amount) in sized {
            let message =
                if is_upload { &mut chunks[index].upload } else { &mut chunks[index].download };
            message.push(Transfer::new(clock..clock + length, amount));
        }
        clock += length;
    }
    // Every flow of a tiny load may have been dropped as rounding, which leaves its chunk without a message.
    chunks.retain(|chunk| {
        !chunk.download.is_empty() && chunk.upload.is_empty() != problem.has_results()
    });
    chunks
}
