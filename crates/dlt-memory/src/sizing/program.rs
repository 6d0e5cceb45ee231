//! The linear program (3.13)–(3.21) of Berlińska 2011, with waits in place of times.
//!
//! Besides the sizes, the unknowns are how long the sender waits before a message and how long a chunk queues on its
//! worker. Then only a conflict that can bind needs a row. A worker never has more than a full memory to compute, so
//! two of its messages cannot conflict if the start-ups between them take longer than that computing.

use loadplan_core::InputError;
use loadplan_lp::{Program, Variable};

use crate::model::{Job, Message, Node, memory_groups};

const MOST_TERMS: usize = 5_000_000;

/// Beyond this mean number of messages spanned by a row, sums of waits make the program too dense.
const LONGEST_MEAN_SPAN: usize = 12;

/// The chunk `earlier` must be done before the message `later` is sent, or before it is computed.
struct Conflict {
    earlier: usize,
    later: usize,
    /// True if the computing of `later` must wait, and false if the sending of `later` must wait.
    queues: bool,
}

/// The program, each size's variable, and their unit. `time` is a rough makespan, for scaling.
pub(super) fn build(
    job: &Job,
    messages: &[Message],
    load: f64,
    time: f64,
) -> Result<(Program, Vec<Variable>, f64), InputError> {
    let count = messages.len();
    let (load_unit, time_unit) = (load / count as f64, time / count as f64);
    let nodes: Vec<Node> = messages
        .iter()
        .map(|message| job.nodes[message.worker].holding(load).in_units(load_unit, time_unit))
        .collect();
    // `startups[i]` is the sum of the start-ups of the messages before position i.
    let mut startups = vec![0.0];
    for node in &nodes {
        startups.push(startups[startups.len() - 1] + node.startup);
    }
    let conflicts = conflicts(messages, &nodes, &startups, job.nodes.len());
    let spanned: usize = conflicts.iter().map(|conflict| conflict.later - conflict.earlier).sum();
    let uses_single_waits = spanned <= LONGEST_MEAN_SPAN * count;

    let mut program = Program::minimize();
    let cost = |rate: f64| if uses_single_waits { rate } else { 0.0 };
    let sizes: Vec<_> =
        nodes.iter().map(|node| program.variable(cost(node.transfer), 0.0..=node.memory)).collect();
    // If `uses_single_waits`, these are the waits before each message and before the end. Otherwise
    // they are the running sums of all waits and transfers up to the start of each message.
    let mut waits = vec![None; count + 1];
    let mut queues = vec![None; count];
    for conflict in &conflicts {
        if conflict.queues {
            queues[conflict.later] = Some(program.variable(0.0, 0.0..));
        } else if uses_single_waits {
            waits[conflict.later].get_or_insert_with(|| program.variable(1.0, 0.0..));
        }
    }
    if !uses_single_waits {
        for position in 1..=count {
            let sum = program.variable(f64::from(position == count), 0.0..);
            let previous = waits[position - 1].map(|sum| (sum, -1.0));
            let transfer = (sizes[position - 1], -nodes[position - 1].transfer);
            program.at_least([(sum, 1.0), transfer].into_iter().chain(previous), 0.0);
            waits[position] = Some(sum);
        }
    }
    let mut terms = Vec::new();
    // Each row says that the time from the arrival of `earlier` to the sending (or computing) of `later` covers the
    // queueing and computing of `earlier`.
    for &Conflict { earlier, later, queues: is_queue } in &conflicts {
        let transfer = |position: usize| (sizes[position], nodes[position].transfer);
        if uses_single_waits {
            terms.extend((earlier + 1..later).map(transfer));
            terms.extend(waits[earlier + 1..=later].iter().flatten().map(|&wait| (wait, 1.0)));
        } else {
            terms.extend(waits[later].map(|sum| (sum, 1.0)));
            terms.extend(waits[earlier].map(|sum| (sum, -1.0)));
        }
        let earlier_transfer = if uses_single_waits { 0.0 } else { nodes[earlier].transfer };
        terms.push((sizes[earlier], -nodes[earlier].compute - earlier_transfer));
        terms.extend(queues[earlier].map(|queue| (queue, -1.0)));
        if is_queue {
            terms.push(transfer(later));
            terms.extend(queues[later].map(|queue| (queue, 1.0)));
        }
        let startups_between = startups[later + usize::from(is_queue)] - startups[earlier + 1];
        program.at_least(terms.drain(..), -startups_between);
    }

    let mut window_terms = 0;
    memory_groups(messages, |worker, window| {
        if window.len() > 1 && job.nodes[worker].memory < load {
            window_terms += window.len();
            if window_terms <= MOST_TERMS {
                let held = window.iter().map(|&position| (sizes[position], 1.0));
                program.at_most(held, nodes[window[0]].memory);
            }
        }
    });
    if window_terms > MOST_TERMS {
        let remedy = format!("use shallower ones, since the limit is {MOST_TERMS}");
        let value = format!("so deep as to need {window_terms} terms");
        return Err(InputError::new("overlaps", value, remedy));
    }
    program.equal(sizes.iter().map(|&size| (size, 1.0)), count as f64);
    Ok((program, sizes, load_unit))
}

/// The conflicts that can bind. The end of the schedule counts as one more message.
fn conflicts(
    messages: &[Message],
    nodes: &[Node],
    startups: &[f64],
    workers: usize,
) -> Vec<Conflict> {
    let mut found = Vec::new();
    let mut consider = |earlier: usize, later: usize, queues: bool| {
        let at_least = startups[later + usize::from(queues)] - startups[earlier + 1];
        if at_least <= nodes[earlier].compute * nodes[earlier].memory {
            found.push(Conflict { earlier, later, queues });
        }
    };
    let mut positions = vec![Vec::<usize>::new(); workers];
    for (position, message) in messages.iter().enumerate() {
        let previous_positions = &mut positions[message.worker];
        if let Some(&previous) = previous_positions.last() {
            if message.depth > 0 {
                consider(previous, position, true);
            }
            // With a greater depth, the previous message has already waited for the same chunk.
            if message.depth <= messages[previous].depth {
                let released = previous_positions[previous_positions.len() - 1 - message.depth];
                consider(released, position, false);
            }
        }
        previous_positions.push(position);
    }
    for &last in positions.iter().filter_map(|previous_positions| previous_positions.last()) {
        consider(last, messages.len(), false);
    }
    found
}
