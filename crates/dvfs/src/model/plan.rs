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
    /// Every task as early as it can and at the highest frequency: what scaling is measured against.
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
            busy += spell.seconds * point_of(&processors[spell.processor], spell).watts;
            idle_seconds[spell.processor] -= spell.seconds;
        }
        let idle = processors.iter().zip(idle_seconds).map(|(p, s)| p.idle_watts() * s.max(0.0));
        let energy = Energy { busy, idle: idle.sum() };
        Self { mapping: mapping.clone(), deadline, schedule: Schedule::new(spells), energy }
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
        let row = |(index, (processor, order)): (usize, (&Processor, &Vec<usize>))| {
            let spells = order.iter().flat_map(|&task| self.spells_of(task));
            // The times of a valid plan are finite and in order, so no span is refused.
            let spans = spells.filter(|spell| spell.seconds > 0.0).flat_map(|spell| {
                Span::new(point_of(processor, spell).to_string(), spell.start..spell.end())
            });
            Row::new(self.mapping.row_label(index)).with_spans(spans)
        };
        Timeline::new(
            self.mapping.processors().iter().zip(self.mapping.orders()).enumerate().map(row),
        )
    }

    /// The frequencies in use, such as "600 MHz", from low to high: a chart's colour scale.
    pub fn frequency_labels(&self) -> Vec<String> {
        let running = self.spells().iter().filter(|spell| spell.seconds > 0.0);
        let points = running.map(|spell| point_of(self.mapping.host(spell.task), spell));
        let distinct = points.sorted_by(|a, b| a.hertz.total_cmp(&b.hertz));
        distinct.dedup_by(|a, b| a.hertz == b.hertz).map(|point| point.to_string()).collect()
    }
}

/// The point nearest to the spell's frequency, which may have been rounded.
fn point_of(processor: &Processor, spell: &Spell) -> OperatingPoint {
    if spell.hertz == 0.0 {
        return processor.fastest();
    }
    let points = processor.points();
    let above = points.partition_point(|point| point.hertz < spell.hertz).min(points.len() - 1);
    let (low, high) = (points[above.saturating_sub(1)], points[above]);
    if spell.hertz - low.hertz < high.hertz - spell.hertz { low } else { high }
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
        let mut processors = self.mapping.processors().iter().enumerate();
        match processors.find_map(|(index, processor)| Some((index, processor.idle_warning()?))) {
            Some((index, warning)) => write!(f, " (processor {index} {warning})"),
            None => Ok(()),
        }
    }
}

/// Each processor stays at its point, and every task starts as early as it can.
pub(crate) fn at_fixed_points(mapping: &Mapping, points: &[crate::OperatingPoint]) -> Vec<Spell> {
    let hertz = |task: usize| points[mapping.assignment()[task]].hertz;
    let seconds = |task: usize| mapping.seconds_at(task, hertz(task));
    let spell = |(task, start): (usize, f64)| {
        let processor = mapping.assignment()[task];
        Spell { task, processor, start, seconds: seconds(task), hertz: hertz(task) }
    };
    mapping.earliest_starts(seconds).into_iter().enumerate().map(spell).collect()
}
