//! A graph together with its processors. This is the one place that decides whether the two fit, and how long a task
//! takes on a processor, so every planner and scheduler honours the same settings.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{guard, list_briefly};
use ordered_float::OrderedFloat;

use super::fit;
use super::limits::MAX_TIMES;
use super::task::{CYCLES_PER_SECOND_AT_SPEED_1, Work};
use crate::{OperatingPoint, Processor, Task, TaskGraph};

/// A graph, and processors on which each of its tasks can run somewhere.
#[derive(Clone, Debug)]
pub(crate) struct Instance {
    pub graph: TaskGraph,
    pub processors: Arc<[Processor]>,
    /// By processor.
    pub timings: Arc<[Timing]>,
    /// Each task's cycles, if every task can run everywhere and takes its cycles divided by the processor's cycles per
    /// second.
    pub uniform_cycles: Option<Arc<[f64]>>,
    /// Whether some task has an earliest start, or some processor is not free from time 0.
    pub has_releases: bool,
    quickest_options: Arc<QuickestOptions>,
}

/// The properties of a processor that decide the tasks' times on it. A property that matters to no task of the graph is
/// left at its default, so processors that differ only in such properties have equal timings.
///
/// The order of the fields sorts the fastest processors first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Timing {
    cycles_per_second: Reverse<OrderedFloat<f64>>,
    kind_column: Option<usize>,
    /// A time by kind is divided by `kind_speed`, and a profile's time by `profile_speed`.
    kind_speed: OrderedFloat<f64>,
    profile_speed: OrderedFloat<f64>,
    /// Whether a task's recorded clock counts, as it does on a processor with frequencies.
    heeds_recorded_clock: bool,
    frequency_set: usize,
    pin_group: usize,
    free_from: OrderedFloat<f64>,
}

/// The index of the set of frequencies that allows every option of a profile.
const ANY_FREQUENCY: usize = 0;

impl Instance {
    pub fn new(graph: &TaskGraph, processors: &[Processor]) -> Result<Self, InputError> {
        fit::validate(graph, processors)?;
        let index = &graph.index;
        let (frequency_sets, quickest_options) = quickest_options(graph, processors)?;
        let timing = |(number, processor): (usize, &Processor)| {
            let speed = processor.speed().unwrap_or(1.0) * processor.work_per_cycle();
            let kind_column = processor.kind().and_then(|kind| index.kinds.column(kind));
            let speed_if = |matters: bool| OrderedFloat(if matters { speed } else { 1.0 });
            Timing {
                cycles_per_second: Reverse(processor.cycles_per_second().into()),
                kind_column,
                kind_speed: speed_if(kind_column.is_some() && !processor.has_table()),
                profile_speed: speed_if(!index.profiles.is_empty()),
                heeds_recorded_clock: index.has_recorded_clocks && processor.has_table(),
                frequency_set: frequency_sets[number],
                pin_group: index.pin_groups.get(number).copied().unwrap_or(0),
                free_from: OrderedFloat(processor.free_from()),
            }
        };
        let timings: Arc<[Timing]> = processors.iter().enumerate().map(timing).collect();
        let instance = Self {
            uniform_cycles: uniform_cycles(graph, &timings),
            graph: graph.clone(),
            processors: processors.into(),
            timings,
            has_releases: !index.earliest_starts.is_empty()
                || processors.iter().any(|processor| processor.free_from() > 0.0),
            quickest_options: quickest_options.into(),
        };
        if instance.uniform_cycles.is_none() {
            instance.validate_that_each_task_can_run()?;
        }
        Ok(instance)
    }

    /// The task's time at full speed. It is infinite where the task may not run.
    #[inline]
    pub fn seconds(&self, task: usize, processor: usize) -> f64 {
        let (timing, index) = (&self.timings[processor], &self.graph.index);
        let cycles_per_second = timing.cycles_per_second.0.0;
        if let Some(cycles) = &self.uniform_cycles {
            return cycles[task] / cycles_per_second;
        }
        let settings = &self.graph.tasks()[task];
        if settings.pins().is_some_and(|pins| pins.binary_search(&processor).is_err()) {
            return f64::INFINITY;
        }
        let at = |speed: OrderedFloat<f64>, seconds: f64| {
            if settings.has_times_as_measured() { seconds } else { seconds / speed.0 }
        };
        match settings.work {
            Work::ByKind(_) => at(timing.kind_speed, index.kinds.seconds(task, timing.kind_column)),
            Work::Profiled(_) => {
                let option = self.quickest_option(task, processor);
                option.map_or(f64::INFINITY, |(_, seconds)| at(timing.profile_speed, seconds))
            }
            Work::Seconds(seconds) if !timing.heeds_recorded_clock => {
                seconds * CYCLES_PER_SECOND_AT_SPEED_1 / cycles_per_second
            }
            _ => index.cycles[task] / cycles_per_second,
        }
    }

    /// The time before which the task cannot start on the processor, whatever the other tasks do.
    #[inline]
    pub fn release(&self, task: usize, processor: usize) -> f64 {
        match self.has_releases {
            true => self.graph.index.earliest_start(task).max(self.timings[processor].free_from.0),
            false => 0.0,
        }
    }

    /// The number of nodes. Without a network, each processor is one.
    pub fn nodes(&self) -> usize {
        self.graph.network().map_or(self.processors.len(), |network| network.nodes().len())
    }

    /// The frequency at which the task runs at full speed, or 0 if neither it nor the processor has frequencies.
    pub fn full_speed_hertz(&self, task: usize, processor: usize) -> f64 {
        let by_profile =
            self.graph.tasks()[task].profile().and_then(|_| self.quickest_option(task, processor));
        by_profile.map_or(self.processors[processor].fastest().hertz, |(hertz, _)| hertz)
    }

    /// Each operating point that the task can use on the processor, with its *stretch*: the task's time at that point
    /// divided by its time at full speed.
    pub fn stretches(&self, task: usize, processor: usize) -> Vec<(OperatingPoint, f64)> {
        let (settings, host) = (&self.graph.tasks()[task], &self.processors[processor]);
        let Some(profile) = settings.profile() else {
            let stretch =
                |point: &OperatingPoint| settings.stretch(point.hertz, host.fastest().hertz);
            return host.points().iter().map(|point| (*point, stretch(point))).collect();
        };
        let (_, least_seconds) = self.quickest_option(task, processor).unwrap_or_default();
        (profile.options().iter())
            .filter(|&&(hertz, ..)| settings.has_times_as_measured() || host.offers(hertz))
            .map(|&(hertz, seconds, joules)| {
                (OperatingPoint { hertz, watts: joules / seconds }, seconds / least_seconds)
            })
            .collect()
    }

    fn quickest_option(&self, task: usize, processor: usize) -> Option<(f64, f64)> {
        let is_as_measured = self.graph.tasks()[task].has_times_as_measured();
        let set =
            if is_as_measured { ANY_FREQUENCY } else { self.timings[processor].frequency_set };
        self.quickest_options[set][self.graph.index.profile_of[task] as usize]
    }

    /// Accepts a task and a processor of which at least one says the whole power that the task draws.
    pub fn require_power(&self, task: usize, processor: usize) -> Result<(), InputError> {
        let host = &self.processors[processor];
        let about = |error: InputError| error.about(format_args!("processor {processor}"));
        if self.graph.tasks()[task].profile().is_some() {
            return Ok(());
        }
        if host.has_table() {
            return host.require_whole_powers().map_err(about);
        }
        let remedy = format!(
            "the energy of {} depends on it, so make the processor by `from_hertz_and_watts`; time alone needs only `min_makespan` and `check_makespan`",
            self.graph.describe(task)
        );
        Err(about(InputError::new("its table of powers", "missing", remedy)))
    }

    /// Accepts an instance whose times follow from the edges' delays alone, as the planners of energy assume.
    pub fn require_plain_timing(&self) -> Result<(), InputError> {
        let remedy = "plans for energy do not take that; `min_makespan` and the checkers do";
        if self.graph.shares_links() {
            let remedy = "plans for energy need fixed delays, so call `Network::without_sharing`";
            return Err(InputError::new("network", "shared", remedy));
        }
        let starts = &self.graph.index.earliest_starts;
        if let Some(task) = starts.iter().position(|&start| start > 0.0) {
            let error = guard::refuse("earliest_start", starts[task], remedy);
            return Err(error.about(self.graph.describe(task)));
        }
        match self.processors.iter().position(|processor| processor.free_from() > 0.0) {
            Some(index) => {
                Err(guard::refuse("free_from", self.processors[index].free_from(), remedy)
                    .about(format_args!("processor {index}")))
            }
            None => Ok(()),
        }
    }

    /// Why the task may not run on the processor, given that it may not.
    pub fn why_barred(&self, task: usize, processor: usize) -> String {
        let settings = &self.graph.tasks()[task];
        match (settings.pins(), settings.seconds_by_kind()) {
            (Some(pins), _) if !pins.contains(&processor) => {
                format!("it is pinned to {}", list_briefly(pins))
            }
            (_, Some(times)) => {
                let kinds = times.iter().map(|(kind, _)| format!("{kind:.80}")).collect_vec();
                format!("it has times only for the kinds {}", list_briefly(&kinds))
            }
            _ => "its profile has none of the processor's frequencies".into(),
        }
    }

    /// For a planner that chooses processors. A processor called "gpu0" was surely meant to be of the kind "gpu", and
    /// would otherwise stand idle in a plan that is called optimal.
    pub fn refuse_numbered_kinds(&self) -> Result<(), InputError> {
        for (index, (processor, timing)) in self.processors.iter().zip(&*self.timings).enumerate() {
            if let (Some(name), None, None) = (&processor.name, &processor.kind, timing.kind_column)
                && self.graph.index.has_general_kinds
                && let stem = name.trim_end_matches(|letter: char| !letter.is_alphabetic())
                && self.graph.index.kinds.column(stem).is_some()
            {
                let remedy = format!(
                    "no task has a time for its name {:?}, so say its kind, as in `with_kind({stem:?})`",
                    format!("{name:.80}")
                );
                return Err(InputError::new("kind", "missing", remedy)
                    .about(format_args!("processor {index}")));
            }
        }
        Ok(())
    }

    fn validate_that_each_task_can_run(&self) -> Result<(), InputError> {
        // Only a kind or a set of frequencies can bar a task that is not pinned, so one processor of each is enough.
        let keys = self.timings.iter().map(|timing| (timing.kind_column, timing.frequency_set));
        let unlike = Vec::from_iter(BTreeMap::from_iter(keys.zip(0..)).into_values());
        let count = self.processors.len();
        for (task, settings) in self.graph.tasks().iter().enumerate() {
            let candidates = settings.pins().unwrap_or(&unlike);
            let highest = candidates[candidates.len() - 1];
            let is_barred = |&processor: &usize| self.seconds(task, processor).is_infinite();
            let error = if highest >= count {
                InputError::new(
                    "pinned_to",
                    highest,
                    format!("there are {count} processors, which count from 0"),
                )
            } else if candidates.iter().all(is_barred) {
                let value = match (settings.pins(), settings.profile()) {
                    (Some(_), _) => "a list in which its pins do not suit it",
                    (_, Some(_)) => "a list without its frequencies",
                    _ => "a list without its kinds",
                };
                let remedy =
                    format!("it can run nowhere, since {}", self.why_barred(task, highest));
                InputError::new("processors", value, remedy)
            } else {
                continue;
            };
            return Err(error.about(self.graph.describe(task)));
        }
        Ok(())
    }
}

/// By set of frequencies and then by profile: the (hertz, seconds) of the quickest option in the set, if any.
type QuickestOptions = Vec<Vec<Option<(f64, f64)>>>;

/// The index of each processor's set of frequencies, and the table for [`Instance::quickest_options`].
fn quickest_options(
    graph: &TaskGraph,
    processors: &[Processor],
) -> Result<(Vec<usize>, QuickestOptions), InputError> {
    let profiles = &graph.index.profiles;
    let frequencies = |processor: &Processor| {
        let points = if profiles.is_empty() { &[] } else { processor.points() };
        points.iter().map(|point| OrderedFloat(point.hertz)).collect_vec()
    };
    // Sorted, so that the numbering does not depend on the order of the processors.
    let mut sets = BTreeMap::from([(Vec::new(), None)]);
    for processor in processors {
        sets.entry(frequencies(processor)).or_insert(Some(processor));
    }
    let options: usize = profiles.iter().map(|profile| profile.options().len()).sum();
    if sets.len() > 2 && sets.len() * options > MAX_TIMES {
        let remedy =
            format!("keep their number times the profiles' {options} options within {MAX_TIMES}");
        return Err(InputError::new("the number of different tables", sets.len() - 1, remedy));
    }
    let quickest_on = |processor: &Option<&Processor>| {
        let is_offered = |hertz| processor.is_none_or(|processor| processor.offers(hertz));
        let quickest = profiles.iter().map(|profile| profile.quickest_where(is_offered));
        quickest.map(|option| option.map(|(hertz, seconds, _)| (hertz, seconds))).collect()
    };
    let keys = sets.keys().collect_vec();
    let set_of = |processor| keys.binary_search(&&frequencies(processor)).unwrap_or(ANY_FREQUENCY);
    Ok((processors.iter().map(set_of).collect(), sets.values().map(quickest_on).collect()))
}

fn uniform_cycles(graph: &TaskGraph, timings: &[Timing]) -> Option<Arc<[f64]>> {
    let index = &graph.index;
    (index.kinds.is_empty() && index.profiles.is_empty() && index.pin_groups.is_empty())
        .then_some(())?;
    let heeds_clocks =
        timings.iter().map(|timing| timing.heeds_recorded_clock).all_equal_value().ok()?;
    if heeds_clocks || !index.has_recorded_clocks {
        return Some(index.cycles.clone());
    }
    let at_speed_1 = |task: &Task| match task.work {
        Work::Seconds(seconds) => seconds * CYCLES_PER_SECOND_AT_SPEED_1,
        _ => task.cycles(),
    };
    Some(graph.tasks().iter().map(at_speed_1).collect())
}
