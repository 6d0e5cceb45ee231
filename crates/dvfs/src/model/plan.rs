use std::fmt::{self, Display};

use itertools::Itertools;
use loadplan_core::solver::Figure;
use loadplan_core::{Row, Span, Timeline};

use super::valid_deadline;
use crate::{Energy, Error, Mapping, OperatingPoint, Processor, Schedule, Spell, TaskGraph, check};

/// A mapping, a deadline, and which frequency to run when.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "crate::stored::StoredPlan"))]
#[cfg_attr(feature = "serde", serde(try_from = "crate::stored::StoredPlan"))]
pub struct Plan {
    mapping: Mapping,
    deadline: f64,
    schedule: Schedule,
    energy: Energy,
}

impl Plan {
    /// Every task as early as it can and at full speed: what scaling is measured against.
    ///
    /// # Errors
    /// [`Error::Infeasible`] if the deadline is below the mapping's makespan.
    pub fn at_full_speed(mapping: &Mapping, deadline: f64) -> Result<Self, Error> {
        let deadline = valid_deadline("deadline", deadline, mapping.makespan())?;
        let points: Vec<_> = mapping.processors().iter().map(Processor::fastest).collect();
        Ok(Self::new(mapping, deadline, at_fixed_points(mapping, &points)))
    }

    /// Keeps a schedule of your own as it is, to draw or store it, or to take its mapping.
    ///
    /// # Errors
    /// As [`check`](crate::check()).
    pub fn from_schedule(
        graph: &TaskGraph,
        processors: &[Processor],
        deadline: f64,
        schedule: impl AsRef<Schedule>,
    ) -> Result<Self, Error> {
        let schedule = schedule.as_ref();
        check(graph, processors, deadline, schedule)?;
        let mut hosts = vec![0; graph.tasks().len()];
        let mut middles = vec![0.0; hosts.len()];
        for spell in schedule.spells() {
            // Unlike the starts, these put an empty task before a long one that starts with it.
            (hosts[spell.task], middles[spell.task]) =
                (spell.processor, spell.start + spell.seconds / 2.0);
        }
        let sequence = graph.adjacency.order_by_least_key(|task| middles[task]);
        let mapping =
            Mapping::in_sequence(graph, processors, &hosts, &sequence.unwrap_or_default())?;
        Ok(Self::new(&mapping, deadline, schedule.spells().to_vec()))
    }

    /// `spells` must be valid.
    pub(crate) fn new(mapping: &Mapping, deadline: f64, mut spells: Vec<Spell>) -> Self {
        spells.sort_by(|a, b| a.task.cmp(&b.task).then(a.start.total_cmp(&b.start)));
        let processors = mapping.processors();
        let (mut busy, mut idle_seconds) = (0.0, vec![deadline; processors.len()]);
        for spell in spells.iter().filter(|spell| spell.seconds > 0.0) {
            busy += spell.seconds * mapping.point_near(spell.task, spell.hertz).watts;
            idle_seconds[spell.processor] -= spell.seconds;
        }
        let mut plan = Self {
            mapping: mapping.clone(),
            deadline,
            schedule: Schedule::new(spells),
            energy: Energy::default(),
        };
        let waiting = |(index, (processor, seconds)): (usize, (&Processor, f64))| match processor
            .sleep_states()
        {
            [] => processor.idle_watts() * seconds.max(0.0),
            _ => plan
                .gaps(index)
                .map(|(start, end, must_wake)| processor.cheapest_wait(end - start, must_wake).0)
                .sum(),
        };
        let idle = processors.iter().zip(idle_seconds).enumerate().map(waiting).sum();
        plan.energy =
            Energy { busy, idle, platform: mapping.graph().platform_watts() * plan.makespan() };
        plan
    }

    /// The same spells, at the powers of `mapping`.
    pub(crate) fn priced_by(self, mapping: &Mapping) -> Self {
        Self::new(mapping, self.deadline, self.schedule.into_spells())
    }

    /// When a processor runs nothing, and whether it runs again afterwards.
    pub(super) fn gaps(&self, processor: usize) -> impl Iterator<Item = (f64, f64, bool)> + '_ {
        let spells = self.mapping.orders()[processor].iter().flat_map(|&task| self.spells_of(task));
        let busy = spells
            .filter(|spell| spell.seconds > 0.0)
            .map(|spell| (spell.start, spell.end(), true));
        let between = [(0.0, 0.0, true)]
            .into_iter()
            .chain(busy)
            .chain([(self.deadline, 0.0, false)])
            .tuple_windows();
        between.map(|(before, after)| (before.1, after.0, after.2)).filter(|gap| gap.0 < gap.1)
    }

    pub(super) fn hertz_of(&self, spell: &Spell) -> f64 {
        self.point_of(spell).hertz
    }

    fn point_of(&self, spell: &Spell) -> OperatingPoint {
        self.mapping.point_near(spell.task, spell.hertz)
    }

    /// The graph, the processors, and who runs what.
    pub fn mapping(&self) -> &Mapping {
        &self.mapping
    }

    /// The deadline, in seconds. Energy is counted until then.
    pub fn deadline(&self) -> f64 {
        self.deadline
    }

    /// When the last task ends.
    pub fn makespan(&self) -> f64 {
        self.spells().iter().map(Spell::end).fold(0.0, f64::max)
    }

    /// What all processors use from time 0 to the deadline.
    pub fn energy(&self) -> Energy {
        self.energy
    }

    /// The spells, as a schedule that you can change and check.
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// Every spell, by task and then by start.
    pub fn spells(&self) -> &[Spell] {
        self.schedule.spells()
    }

    /// One task's spells, by start.
    pub fn spells_of(&self, task: usize) -> &[Spell] {
        let spells = self.spells();
        &spells
            [spells.partition_point(|s| s.task < task)..spells.partition_point(|s| s.task <= task)]
    }

    /// A row for each processor, with a span for each spell. Its kind is one of
    /// [`frequency_labels`](Self::frequency_labels).
    pub fn timeline(&self) -> Timeline {
        let row = |(index, order): (usize, &Vec<usize>)| {
            let spells = order.iter().flat_map(|&task| self.spells_of(task));
            // The times of a valid plan are finite and in order, so no span is refused.
            let spans = spells.filter(|spell| spell.seconds > 0.0).flat_map(|spell| {
                Span::new(self.point_of(spell).to_string(), spell.start..spell.end())
                    .map(|span| span.with_name(self.mapping.span_name(spell.task)))
            });
            Row::new(self.mapping.row_label(index)).with_spans(spans)
        };
        Timeline::new(self.mapping.orders().iter().enumerate().map(row))
    }

    /// The frequencies in use, such as "600 MHz", from low to high: a chart's colour scale.
    pub fn frequency_labels(&self) -> Vec<String> {
        let running = self.spells().iter().filter(|spell| spell.seconds > 0.0);
        let points = running.map(|spell| self.point_of(spell));
        let distinct = points.sorted_by(|a, b| a.hertz.total_cmp(&b.hertz));
        distinct.dedup_by(|a, b| a.hertz == b.hertz).map(|point| point.to_string()).collect()
    }
}

impl AsRef<Schedule> for Plan {
    fn as_ref(&self) -> &Schedule {
        &self.schedule
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (joules, deadline) = (Figure(self.energy.joules()), Figure(self.deadline));
        let (tasks, used) = (self.mapping.assignment().len(), self.mapping.processors_used());
        let all = self.mapping.processors().len();
        write!(
            f,
            "{joules} J for {tasks} tasks within {deadline} s, on {used} of {all} processors"
        )?;
        // Profiles take the place of the tables that the warning is about.
        let has_profiles = self.mapping.graph().first_profiled.is_some();
        let mut processors = self.mapping.processors().iter().enumerate().filter(|_| !has_profiles);
        let warning =
            |processor: &Processor| processor.idle_warning().or_else(|| processor.table_warning());
        match processors.find_map(|(index, processor)| Some((index, warning(processor)?))) {
            Some((index, warning)) => write!(f, " (processor {index} {warning})"),
            None => Ok(()),
        }
    }
}

/// Each processor stays at its point, and every task starts as early as it can. One with a profile runs at full speed.
pub(crate) fn at_fixed_points(mapping: &Mapping, points: &[OperatingPoint]) -> Vec<Spell> {
    let graph = mapping.graph();
    let run = |task: usize| match graph.first_profiled.and_then(|_| graph.tasks()[task].profile()) {
        Some(profile) => (profile.quickest().0, profile.quickest().1),
        None => {
            let hertz = points[mapping.assignment()[task]].hertz;
            (hertz, mapping.seconds_at(task, hertz))
        }
    };
    let spell = |(task, start): (usize, f64)| {
        let (hertz, seconds) = run(task);
        Spell { task, processor: mapping.assignment()[task], start, seconds, hertz }
    };
    mapping.earliest_starts(|task| run(task).1).into_iter().enumerate().map(spell).collect()
}
