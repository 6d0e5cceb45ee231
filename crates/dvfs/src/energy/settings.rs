//! A plan as the settings that a machine takes.

use std::fmt::Write;

use itertools::Itertools;

use super::plan::point_of;
use crate::graph::clock_domains::clock_leaders;
use crate::{Plan, Spell};

/// The moment at which to ask a clock for another frequency.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FrequencyChange {
    /// In seconds. The request comes one switching time before the new frequency is needed.
    pub time: f64,
    /// The [clock domain](crate::Processor::with_clock_domain), or the index of a processor that is in none.
    pub domain: String,
    /// The new frequency.
    pub hertz: f64,
}

/// The unit of a [table of changes](Plan::frequency_table).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FrequencyUnit {
    /// As Linux's cpufreq takes them.
    Kilohertz,
    /// As NVIDIA's NVML takes them.
    Megahertz,
}

/// A gap that a processor sleeps through.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sleep {
    /// The processor's index.
    pub processor: usize,
    /// Its index among the processor's [sleep states](crate::Processor::sleep_states).
    pub state: usize,
    /// When the gap starts.
    pub start: f64,
    /// When the processor must be awake again, or the deadline.
    pub end: f64,
}

impl Plan {
    /// Every change of frequency, by time. Each clock that is used gets its first frequency at time 0.
    pub fn frequency_changes(&self) -> Vec<FrequencyChange> {
        let processors = self.mapping().processors();
        let clocks = clock_leaders(processors);
        let running = self.spells().iter().filter(|spell| spell.seconds > 0.0);
        let middle = |spell: &Spell| spell.start + spell.seconds / 2.0;
        let mut current_hertz = vec![None; processors.len()];
        let mut change = |spell: &Spell| {
            let (clock, hertz) = (clocks[spell.processor], point_of(self.mapping(), spell).hertz);
            let time = match current_hertz[clock].replace(hertz) {
                Some(before) if before == hertz => return None,
                Some(_) => (spell.start - processors[clock].switch_seconds()).max(0.0),
                None => 0.0,
            };
            Some((time, clock, hertz))
        };
        let in_turn = running
            .sorted_by(|a, b| a.start.total_cmp(&b.start).then(middle(a).total_cmp(&middle(b))));
        let changes = in_turn
            .filter_map(&mut change)
            .sorted_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let name = |clock: usize| {
            processors[clock].clock_domain().map_or_else(|| clock.to_string(), String::from)
        };
        changes
            .map(|(time, clock, hertz)| FrequencyChange { time, domain: name(clock), hertz })
            .collect()
    }

    /// The [changes](Self::frequency_changes) as CSV, with each frequency as a whole number of `unit`.
    ///
    /// # Example
    /// ```
    /// # use dvfs::*;
    /// let core = Processor::xscale().with_clock_domain("policy0")?;
    /// let mapping = Mapping::new(&TaskGraph::new([Task::new(5e8)], [])?, &[core], [[0]])?;
    /// let table = min_energy(&mapping, 1.0, &Budget::default())?.plan().frequency_table(FrequencyUnit::Kilohertz);
    /// assert_eq!(table, "seconds,domain,khz\n0.000000,policy0,400000\n0.500000,policy0,600000\n");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn frequency_table(&self, unit: FrequencyUnit) -> String {
        let (name, size) = match unit {
            FrequencyUnit::Kilohertz => ("khz", 1e3),
            FrequencyUnit::Megahertz => ("mhz", 1e6),
        };
        let mut table = format!("seconds,domain,{name}\n");
        for FrequencyChange { time, domain, hertz } in self.frequency_changes() {
            // Writing to a string cannot fail.
            let _ = writeln!(table, "{time:.6},{domain},{:.0}", hertz / size);
        }
        table
    }

    /// For each task, the hertz to set when it starts. With
    /// [one frequency per task](crate::Processor::with_one_frequency_per_task) that is the whole plan, and needs no timer.
    pub fn start_frequencies(&self) -> Vec<f64> {
        let first = |task| {
            let spells = self.spells_of(task);
            point_of(
                self.mapping(),
                spells.iter().find(|spell| spell.seconds > 0.0).unwrap_or(&spells[0]),
            )
            .hertz
        };
        (0..self.mapping().assignment().len()).map(first).collect()
    }

    /// The gaps that are worth sleeping through, by processor and then by time. The plan's energy assumes that the
    /// processors do sleep then.
    pub fn sleeps(&self) -> Vec<Sleep> {
        let sleeps_of = |processor: usize| {
            self.gaps(processor).filter_map(move |(start, end, must_wake)| {
                let state = self.mapping().processors()[processor]
                    .cheapest_wait(end - start, must_wake)
                    .1?;
                Some(Sleep { processor, state, start, end })
            })
        };
        (0..self.mapping().processors().len()).flat_map(sleeps_of).collect()
    }
}
