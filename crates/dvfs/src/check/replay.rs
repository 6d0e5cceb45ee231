//! Goes through a schedule once, and adds up its energy.

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::guard;

use super::clocks::{check_domains, check_switches};
use super::order::{check_order, is_before, runs_of};
use super::transfers::check_transfers;
use super::work::{full_speed_seconds, point_and_pace};
use crate::{Energy, Error, Processor, Schedule, Spell, TaskGraph, Violation};

/// Without a deadline only time matters: the energy then means nothing, and violations speak of seconds.
pub(crate) fn replay(
    graph: &TaskGraph,
    processors: &[Processor],
    deadline: Option<f64>,
    schedule: &Schedule,
    tolerance: f64,
) -> Result<Energy, Error> {
    // Comparing an end with a start involves three numbers, each of which may be off by the tolerance.
    let slack = 3.0 * guard::non_negative("tolerance", tolerance, "time")?;
    let (spells, transfers) = (schedule.spells(), schedule.transfers());
    let (mut violations, mut energy, mut well_formed) = (Vec::new(), Energy::default(), Vec::new());
    // By task: (the work done, the error in that work that the tolerance allows), both in seconds at full speed.
    let mut progress = vec![(0.0, 0.0); graph.tasks().len()];
    let mut working = vec![Vec::new(); processors.len()];
    for &spell in spells {
        match point_and_pace(spell, graph, processors) {
            Err(cause) => violations.push(Violation::Malformed { spell, cause }),
            Ok(running) => {
                well_formed.push(spell);
                progress[spell.task].1 += 2.0 * tolerance;
                if let Some((point, pace)) = running {
                    progress[spell.task].0 += spell.seconds * pace;
                    energy.busy += spell.seconds * point.watts;
                    working[spell.processor].push(spell.at_hertz(point.hertz));
                }
            }
        }
    }
    let mut runs = runs_of(progress.len(), &well_formed, &mut violations);
    let has_transfers = graph.network().is_some() || !transfers.is_empty();
    let stated_runs =
        has_transfers.then(|| runs.iter().copied().collect::<Option<Vec<_>>>()).flatten();
    check_order(graph, processors, &mut runs, slack, &mut violations);
    // Transfers can be replayed only once every task has one place, and a start that is too early would be named twice.
    if let Some(runs) = stated_runs.filter(|_| violations.is_empty()) {
        check_transfers(graph, processors.len(), &runs, transfers, slack, &mut violations);
    }
    for (task, (run, (done, leeway))) in runs.into_iter().zip(progress).enumerate() {
        let Some(run) = run else {
            violations.push(Violation::Missing { task });
            continue;
        };
        let (settings, host) = (&graph.tasks()[task], &processors[run.processor]);
        violations.extend(match full_speed_seconds(settings, host, run.processor) {
            None => Some(Violation::Barred { task, processor: run.processor }),
            Some(needed) if (done - needed).abs() <= RELATIVE_TOLERANCE * needed + leeway => None,
            Some(needed) if deadline.is_some() && settings.seconds().is_some() => {
                let speed = host.fastest().hertz * host.work_per_cycle();
                Some(Violation::WrongCycles { task, done: done * speed, needed: needed * speed })
            }
            Some(needed) => Some(Violation::WrongSeconds { task, seconds: done, needed }),
        });
        if let Some(deadline) =
            deadline.map(|deadline| deadline + slack).filter(|&due| is_before(due, run.end))
        {
            violations.push(Violation::Late { task, end: run.end, deadline });
        }
    }
    for (processor, spells) in processors.iter().zip(&mut working) {
        spells.sort_by(|a, b| a.start.total_cmp(&b.start).then(a.seconds.total_cmp(&b.seconds)));
        check_switches(spells, processor, slack, &mut violations);
        energy.idle += deadline.map_or(0.0, |deadline| waiting_joules(processor, spells, deadline));
    }
    check_domains(processors, &working, slack, &mut violations);
    energy.platform = graph.platform_watts() * spells.iter().map(Spell::end).fold(0.0, f64::max);
    if violations.is_empty() { Ok(energy) } else { Err(Error::InvalidSchedule(violations)) }
}

/// The joules that a processor uses outside its `spells`, which are sorted by start. Each gap is spent in the cheapest
/// way.
fn waiting_joules(processor: &Processor, spells: &[Spell], deadline: f64) -> f64 {
    let idle_watts = processor.idle_watts();
    if processor.sleep_states().is_empty() {
        return idle_watts * (deadline - spells.iter().map(Spell::seconds).sum::<f64>()).max(0.0);
    }
    let (mut joules, mut free_since) = (0.0, 0.0);
    for next in spells.iter().map(Some).chain([None]) {
        let gap = (next.map_or(deadline, Spell::start) - free_since).max(0.0);
        let mut least = idle_watts * gap;
        for state in processor.sleep_states() {
            let waking = next.map_or(0.0, |_| state.wake_seconds());
            if waking <= gap {
                least = least.min(
                    state.entry_joules() + state.watts() * (gap - waking) + idle_watts * waking,
                );
            }
        }
        joules += least;
        free_since = next.map_or(deadline, Spell::end);
    }
    joules
}
