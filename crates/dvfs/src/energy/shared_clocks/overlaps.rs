//! Which parts of which tasks run together on each clock.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use ordered_float::OrderedFloat;

use crate::graph::clock_domains::clock_leaders;
use crate::graph::instance::Instance;
use crate::graph::limits::ROUNDING;
use crate::graph::packed_lists::PackedLists;
use crate::{Edge, Error, Mapping, Plan, Processor, Spell, Task, TaskGraph};

/// What the tasks ask for in a simulation. Speeds are shares of full speed.
pub(super) struct Requests {
    /// By task: the speed that it asks for.
    pub speeds: Vec<f64>,
    /// By task: the earliest time at which it may start.
    pub not_before: Vec<f64>,
    /// A clock runs at a blend of the mean and the highest speed that its tasks ask for. This is the weight of the highest.
    pub weight_of_highest: f64,
}

pub(super) struct Overlaps {
    /// A mapping with one task for each *stretch*: the time on one clock from a task's start or end to the next such
    /// event.
    pub stretches: Mapping,
    /// By stretch: how many cores run in it.
    pub cores: Vec<u32>,
    /// By task: its first and last stretch.
    spans: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// A task on the clock ends. `events` is the clock's count of events when this end was queued. If the count has
    /// changed since, the end is out of date and is skipped.
    End {
        clock: usize,
        events: usize,
    },
    Start {
        task: usize,
    },
}

#[derive(Clone, Default)]
struct Clock {
    /// Each task, with the seconds that it still needs at full speed.
    running: Vec<(usize, f64)>,
    speed: f64,
    since: f64,
    events: usize,
    stretches: Vec<usize>,
}

impl Clock {
    fn least_left(&self) -> f64 {
        self.running.iter().map(|task| task.1).fold(f64::INFINITY, f64::min)
    }

    /// Sets the speed for the tasks that run now. Returns when the first of them ends, if any runs.
    fn update_speed(&mut self, now: f64, requests: &Requests) -> Option<f64> {
        let asked = || self.running.iter().map(|task| requests.speeds[task.0]);
        (self.since, self.events) = (now, self.events + 1);
        let (highest, mean) =
            (asked().reduce(f64::max)?, asked().sum::<f64>() / self.running.len() as f64);
        self.speed = (mean + requests.weight_of_highest * (highest - mean)).max(f64::MIN_POSITIVE);
        Some(now + self.least_left() / self.speed)
    }
}

impl Overlaps {
    /// Runs the mapping as requested, and cuts time into stretches. It fails only if a stretch is too short or too long
    /// to be a task.
    pub fn simulate(mapping: &Mapping, requests: &Requests) -> Result<Self, Error> {
        let (processors, tasks) = (mapping.processors(), requests.speeds.len());
        let clock_of = clock_leaders(processors);
        let waits = (0..tasks).flat_map(|task| mapping.waits_of(task)).collect_vec();
        let followers = PackedLists::new(
            tasks,
            waits.iter().map(|wait| (wait.before, (wait.after, wait.delay))),
        );
        let (mut unmet, mut ready) = (vec![0; tasks], requests.not_before.clone());
        waits.iter().for_each(|wait| unmet[wait.after] += 1);
        let at = |time, event| Reverse((OrderedFloat(time), event));
        let start = |task: usize, time| at(time, Event::Start { task });
        let first_tasks = (0..tasks).filter(|&task| unmet[task] == 0);
        let mut events = BinaryHeap::from_iter(first_tasks.map(|task| start(task, ready[task])));
        let mut clocks = vec![Clock::default(); processors.len()];
        let (mut stretches, mut cores, mut spans) =
            (Vec::new(), Vec::new(), vec![(usize::MAX, 0); tasks]);
        while let Some(Reverse((OrderedFloat(now), event))) = events.pop() {
            let (index, starting) = match event {
                Event::Start { task } => (clock_of[mapping.assignment()[task]], Some(task)),
                Event::End { clock, events } if events == clocks[clock].events => (clock, None),
                Event::End { .. } => continue,
            };
            let clock = &mut clocks[index];
            let done = starting
                .map_or(f64::INFINITY, |_| (now - clock.since) * clock.speed)
                .min(clock.least_left());
            if starting.is_none() || (done > 0.0 && !clock.running.is_empty()) {
                // The stretch gets the least fixed share of its tasks. That task slows down most at a lower frequency,
                // so the other tasks also get their work done within the stretch.
                let mut share = 1.0_f64;
                for (task, left) in &mut clock.running {
                    *left -= done;
                    spans[*task] = (spans[*task].0.min(stretches.len()), stretches.len());
                    share = share.min(mapping.graph().tasks()[*task].fixed_share());
                }
                clock.stretches.push(stretches.len());
                cores.push(clock.running.len() as u32);
                stretches.push(
                    Task::new(done * processors[index].fastest().hertz).with_fixed_share(share),
                );
            }
            match starting {
                Some(task) => clock.running.push((task, mapping.least_seconds(task))),
                None => {
                    for (ended, _) in clock.running.extract_if(.., |task| task.1 <= 0.0) {
                        for &(task, delay) in followers.of(ended) {
                            ready[task] = ready[task].max(now + delay);
                            unmet[task] -= 1;
                            events.extend((unmet[task] == 0).then(|| start(task, ready[task])));
                        }
                    }
                }
            }
            let next_end = clock.update_speed(now, requests);
            events.extend(
                next_end.map(|end| at(end, Event::End { clock: index, events: clock.events })),
            );
        }

        let clock_of_task = |task: usize| clock_of[mapping.assignment()[task]];
        let binding = waits.iter().filter(|wait| {
            wait.delay > 0.0 || clock_of_task(wait.before) != clock_of_task(wait.after)
        });
        let edges = binding.map(|wait| {
            Edge::new(spans[wait.before].1, spans[wait.after].0).with_delay_seconds(wait.delay)
        });
        let graph = TaskGraph::new(stretches, edges)?
            .with_platform_watts(mapping.graph().platform_watts())?;
        let bare = processors.iter().map(Processor::as_bare_clock).collect_vec();
        let orders = clocks.into_iter().map(|clock| clock.stretches).collect();
        Ok(Self {
            stretches: Mapping::on_clocks(&Instance::new(&graph, &bare)?, orders)?,
            cores,
            spans,
        })
    }

    /// Starts each task with its first stretch, and runs it at whatever frequency its clock has in `plan`.
    /// `None` if a task would be late because a clock keeps some frequency too briefly for a float to express.
    pub fn spells(&self, mapping: &Mapping, plan: &Plan) -> Option<Vec<Spell>> {
        let mut spells = Vec::new();
        // A setting is the (start, end, hertz) of a time in which a clock keeps one frequency. Each clock has a list of
        // them, and each stretch spans from a first to a last setting of its clock.
        let mut settings = vec![Vec::<(f64, f64, f64)>::new(); self.stretches.processors().len()];
        let mut setting_spans = vec![(0, 0); self.stretches.assignment().len()];
        for ((order, settings), clock) in
            self.stretches.orders().iter().zip(&mut settings).zip(self.stretches.processors())
        {
            for &stretch in order {
                let mut first = None;
                for spell in plan.spells_of(stretch).iter().filter(|spell| spell.seconds > 0.0) {
                    if settings.last().is_none_or(|last| last.2 != spell.hertz) {
                        if let Some(last) = settings.last_mut() {
                            last.1 = spell.start - clock.switch_seconds();
                        }
                        settings.push((spell.start, f64::INFINITY, spell.hertz));
                    }
                    first.get_or_insert(settings.len() - 1);
                }
                let last = settings.len().saturating_sub(1);
                setting_spans[stretch] = (first.unwrap_or(last), last);
            }
        }
        for (task, &(first, last)) in self.spans.iter().enumerate() {
            let spell = Spell::of_task(task)
                .on_processor(mapping.assignment()[task])
                .starting_at(plan.spells_of(first)[0].start);
            if mapping.least_seconds(task) == 0.0 {
                spells.push(spell.at_hertz(mapping.host(task).fastest().hertz));
                continue;
            }
            let task_settings = settings[self.stretches.assignment()[first]]
                .get(setting_spans[first].0..=setting_spans[last].1)?;
            let mut share_left = 1.0;
            for (index, &(from, until, hertz)) in task_settings.iter().enumerate() {
                let (start, whole) = (from.max(spell.start), mapping.seconds_at(task, hertz));
                // A task that overruns this setting by only a rounding error ends here, and does not wait for the
                // switch.
                let is_last = index + 1 == task_settings.len()
                    || start + share_left * whole <= until * (1.0 + 0.01 * ROUNDING);
                let seconds = if is_last { share_left * whole } else { until - start };
                if seconds > 0.0 {
                    spells.push(spell.starting_at(start).lasting(seconds).at_hertz(hertz));
                    share_left -= seconds / whole;
                }
                if is_last {
                    break;
                }
            }
            (spells.last()?.end() <= plan.spells_of(last).last()?.end() * (1.0 + ROUNDING))
                .then_some(())?;
        }
        Some(spells)
    }
}
