//! Searches for a short cycle of messages with the best throughput when repeated for ever. A linear program sizes each
//! candidate cycle, and so can find uneven chunks that interlock.

use std::collections::HashMap;

use loadplan_core::solver::Meter;
use loadplan_lp::{Options, Program};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::PricedWorkers;
use crate::local_search::edit;
use crate::model::{Chunks, Message, Node};
use crate::sizing;
use crate::tolerance::SOLVER_ERROR;

const LONGEST_CYCLE: usize = 9;
const MOST_WORKERS: usize = 5;

/// Where there are no start-ups, this small cost keeps chunks from shrinking for nothing.
const MESSAGE_COST: f64 = 1e-5;

/// One turn of the best cycle found, as (worker, size), using up to `work` steps.
pub(super) fn search(priced: &PricedWorkers, work: u64, meter: &mut Meter) -> Option<Chunks> {
    if priced.prices.workers.iter().filter(|&&price| price > 0.0).count() >= MOST_WORKERS {
        return None;
    }
    let mut members = priced.members.to_vec();
    let cost = |worker: usize| priced.nodes[worker].least_sending_rate();
    members.sort_by(|&a, &b| cost(a).total_cmp(&cost(b)));
    // A worker with a short start-up is worth having too, since it fits into small gaps.
    let quickest = members
        .iter()
        .copied()
        .min_by(|&a, &b| priced.nodes[a].startup.total_cmp(&priced.nodes[b].startup));
    members.truncate(MOST_WORKERS - 1);
    members.extend(quickest.filter(|worker| !members.contains(worker)));
    let load_unit = priced.nodes[members[0]].memory;
    let ceiling = priced.prices.throughput;
    let scale = |&worker: &usize| Node {
        startup: priced.nodes[worker].startup * ceiling / load_unit,
        transfer: priced.nodes[worker].transfer * ceiling,
        compute: priced.nodes[worker].compute * ceiling,
        memory: priced.nodes[worker].memory / load_unit,
    };
    let nodes: Vec<Node> = members.iter().map(scale).collect();

    let until = meter.spent().saturating_add(work);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut throughputs = HashMap::new();
    // `best` is (throughput, chunks), and `current` is (throughput, messages). The nodes are scaled so that a
    // throughput of 1 is the ceiling.
    let mut best = (0.0, Vec::new());
    let mut current = (0.0, vec![Message { worker: 0, depth: 0 }]);
    let mut repeats_in_a_row = 0;
    while best.0 < 0.999 && repeats_in_a_row < 2_000 && meter.spent() < until && meter.spend(150) {
        let mut cycle = current.1.clone();
        if current.0 > 0.0 {
            if rng.random_bool(0.1) {
                cycle = cycle.repeat(2);
            }
            (0..rng.random_range(1..=2)).for_each(|_| edit(&mut cycle, nodes.len(), &mut rng));
        }
        // Slightly worse cycles are accepted too, since the edits from one good cycle to another mostly pass through
        // worse ones.
        let acceptable = (current.0 * (1.0 - 0.01 * rng.random::<f64>())).max(0.96 * best.0);
        repeats_in_a_row += 1;
        if cycle.len() > LONGEST_CYCLE || !might_reach(&nodes, &cycle, acceptable) {
            continue;
        }
        // All rotations of a cycle share one key.
        let key = |turn: usize| [&cycle[turn..], &cycle[..turn]].concat();
        let throughput = *throughputs.entry((0..cycle.len()).map(key).min()).or_insert_with(|| {
            repeats_in_a_row = 0;
            let (throughput, sizes) = size(&nodes, &cycle, meter).unwrap_or_default();
            if throughput > best.0 * (1.0 + SOLVER_ERROR) {
                let chunks = cycle
                    .iter()
                    .zip(sizes)
                    .map(|(message, size)| (members[message.worker], size * load_unit));
                best = (throughput, chunks.filter(|chunk| chunk.1 > 0.0).collect());
            }
            throughput
        });
        if throughput > acceptable {
            current = (throughput, cycle);
        }
    }
    (!best.1.is_empty()).then_some(best.1)
}

/// A quick test of whether the sender has enough time for `cycle` to reach `throughput`, ignoring the computing.
fn might_reach(nodes: &[Node], cycle: &[Message], throughput: f64) -> bool {
    let surplus = |message: &Message| {
        let node = &nodes[message.worker];
        let room = if message.depth > 0 { 0.5 * node.memory } else { node.memory };
        (room * (1.0 - throughput * node.transfer)).max(0.0) - throughput * node.startup
    };
    cycle.iter().map(surplus).sum::<f64>() > 0.0
}

/// The cycle's best load per unit of time, and its chunk sizes. The cycle repeats `turns` times in one unit of time.
/// The program's sizes and times are the real ones times `turns`, which makes the throughput linear.
fn size(nodes: &[Node], cycle: &[Message], meter: &mut Meter) -> Option<(f64, Vec<f64>)> {
    let mut program = Program::maximize();

    let turns = program.variable(-MESSAGE_COST * cycle.len() as f64, 0.0..);
    let unknowns: Vec<_> =
        cycle.iter().map(|_| [1.0, 0.0, 0.0].map(|gain| program.variable(gain, 0.0..))).collect();
    let count = cycle.len();
    for (position, (message, &[size, sent, done])) in cycle.iter().zip(&unknowns).enumerate() {
        let node = &nodes[message.worker];
        let sending = [(sent, 1.0), (turns, node.startup), (size, node.transfer)];
        let next_sent = (unknowns[(position + 1) % count][1], -1.0);
        program.at_most(sending.into_iter().chain([next_sent]), f64::from(position + 1 == count));
        program.at_most(sending.into_iter().chain([(size, node.compute), (done, -1.0)]), 0.0);
        // This worker's earlier chunks, the latest first, each with how many turns of the cycle ago it was sent.
        let positions = (1..).map(|back: usize| {
            ((position + count - back % count) % count, (back + count - 1 - position) / count)
        });
        let earlier = positions.filter(|&(other, _)| cycle[other].worker == message.worker);
        let earlier: Vec<_> = earlier
            .map(|(other, periods)| (unknowns[other], periods as f64))
            .take(message.depth + 1)
            .collect();
        if message.depth > 0 {
            let ([.., previous_done], periods) = earlier[0];
            program.at_most([(previous_done, 1.0), (size, node.compute), (done, -1.0)], periods);
        }
        let ([.., released], periods) = earlier[message.depth];
        program.at_most([(released, 1.0), (sent, -1.0)], periods);
        let held = earlier[..message.depth].iter().map(|&([size, ..], _)| (size, 1.0));
        program.at_most(held.chain([(size, 1.0), (turns, -node.memory)]), 0.0);
    }
    let optimum = sizing::solve(&program, usize::MAX, Options::default(), meter).ok()?;
    let turns = Some(optimum.value(turns)).filter(|&turns| turns > 0.0)?;
    let size = |(message, unknowns): (&Message, &[_; 3])| {
        let memory = nodes[message.worker].memory;
        Some((optimum.value(unknowns[0]) / turns).min(memory))
            .filter(|&size| size > SOLVER_ERROR * memory)
            .unwrap_or(0.0)
    };
    Some((optimum.objective(), cycle.iter().zip(&unknowns).map(size).collect()))
}
