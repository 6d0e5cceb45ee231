//! Turns the time that each task may take into spells, with room for every switch.

use loadplan_core::solver::Meter;

use super::single_task::{Mix, Window};
use super::workload::Workload;
use crate::graph::limits::ROUNDING;
use crate::{Processor, Spell};

/// The times to aim for, by task. Running at full speed from any task's latest start must meet the deadline.
pub(crate) struct Targets<'a> {
    pub ends: &'a [f64],
    pub latest_starts: &'a [f64],
    /// Whether tasks keep their latest starts, and take the frequencies that are chosen for them,
    /// as in the thesis. Otherwise a task starts as early as it can, and may keep the previous task's frequency.
    pub keeps_starts: bool,
}

/// Goes through the tasks, and lets `choose` fill the window that each one has left.
///
/// A processor below full speed always stops early enough to switch up before its next task's
/// latest start. So a task whose window is too short can run at full speed, and is not late.
///
/// `steps` gives the work of one choice from the number of operating points. Once the meter is cut short, the remaining
/// tasks run at full speed.
pub(crate) fn follow(
    workload: &Workload,
    targets: &Targets<'_>,
    meter: &mut Meter,
    steps: impl Fn(usize) -> usize,
    choose: impl Fn(&Processor, Window) -> Mix,
) -> Vec<Spell> {
    let mut choose = |host: &Processor, window: Window| {
        meter.spend(steps(host.points().len()));
        if meter.is_cut_short() { window.at(host.fastest()) } else { choose(host, window) }
    };
    let mapping = &workload.mapping;
    let (slow_ends, makespan) = (slow_ends(workload, targets), mapping.makespan());
    let mut spells = Vec::with_capacity(2 * slow_ends.len());
    let mut ends = vec![0.0; slow_ends.len()];
    // By processor: the (hertz, end) of its latest spell.
    let mut states: Vec<Option<(f64, f64)>> = vec![None; mapping.processors().len()];
    for &task in mapping.sequence.iter() {
        let not_before = if targets.keeps_starts { targets.latest_starts[task] } else { 0.0 };
        let ready = mapping
            .waits_of(task)
            .map(|wait| ends[wait.before] + wait.delay)
            .fold(not_before, f64::max);
        let (processor, cycles) = (mapping.assignment()[task], workload.cycles[task]);
        let (table, state) = (workload.table(task), &mut states[processor]);
        let host = table.processor;
        let (fastest, pause, end) = (host.fastest(), host.switch_seconds(), slow_ends[task]);
        ends[task] = ready;
        if cycles == 0.0 {
            let hertz = table.frequency_of(fastest);
            spells.push(Spell { task, processor, start: ready, seconds: 0.0, hertz });
            continue;
        }
        let rounding = ROUNDING * end.max(makespan);
        let from = |start: f64| Window { cycles, seconds: end - start, rounding };
        let switched = state.map_or(ready, |(_, since)| ready.max(since + pause));
        let mut mix = from(switched).at(fastest);
        if from(switched).fits(&fastest) {
            mix = choose(host, from(switched));
        }
        // A task that starts at the present frequency needs no pause, and so has a longer window. Take
        // the cheapest of switching first, a mix that starts at this frequency, and staying at it.
        if let Some(current) = state.and_then(|(hertz, _)| table.point_at(hertz)) {
            mix = mix.starting_with(current).unwrap_or(mix);
            if switched > ready && from(ready).fits(&fastest) {
                let staying = (!targets.keeps_starts && from(ready).fits(&current))
                    .then(|| from(ready).at(current));
                let longer = choose(host, from(ready)).starting_with(current);
                mix =
                    [longer, staying].into_iter().flatten().fold(mix, |a, b| b.or_cheaper(a, host));
            }
        }
        for &(point, seconds) in mix.parts() {
            let hertz = table.frequency_of(point);
            let start = match *state {
                Some((current, since)) if current != hertz => ends[task].max(since + pause),
                _ => ends[task],
            };
            spells.push(Spell { task, processor, start, seconds, hertz });
            ends[task] = start + seconds;
            *state = Some((hertz, ends[task]));
        }
    }
    spells
}

/// When each task must end if it runs below full speed: by its target, and in time to switch up for the next task.
fn slow_ends(workload: &Workload, targets: &Targets<'_>) -> Vec<f64> {
    let (mapping, mut ends) = (&workload.mapping, targets.ends.to_vec());
    for (processor, order) in mapping.processors().iter().zip(mapping.orders()) {
        let mut switch_by = f64::INFINITY;
        for &task in order.iter().rev().filter(|&&task| workload.cycles[task] > 0.0) {
            ends[task] = ends[task].min(switch_by);
            switch_by = targets.latest_starts[task] - processor.switch_seconds();
        }
    }
    ends
}
