//! One task in a window of time.

use std::fmt::{self, Display};

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use crate::graph::hull::Hull;
use crate::graph::limits::PLANNED_LATENESS;
use crate::graph::mapping::valid_deadline;
use crate::{Energy, Error, OperatingPoint, Processor};

/// A task's cycles, and the time that it may take.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Window {
    pub(crate) cycles: f64,
    pub(crate) seconds: f64,
    /// By how much rounding may have shortened or lengthened `seconds`.
    pub(crate) rounding: f64,
}

impl Window {
    /// A window of this length, as yet without work. The call that takes it checks its numbers.
    pub fn of_seconds(seconds: f64) -> Self {
        Self { cycles: 0.0, seconds, rounding: PLANNED_LATENESS * seconds }
    }

    /// Sets the work to do.
    pub fn with_cycles(self, cycles: f64) -> Self {
        Self { cycles, ..self }
    }

    pub(crate) fn validated(self, fastest_hertz: f64) -> Result<Self, Error> {
        guard::non_negative("cycles", self.cycles, "number")?;
        valid_deadline("seconds", self.seconds, self.cycles / fastest_hertz)?;
        Ok(self)
    }

    /// Checks the window against a processor, and converts the task's cycles to the processor's own.
    pub(crate) fn on(self, processor: &Processor) -> Result<Self, Error> {
        if let states @ 1.. = processor.sleep_states().len() {
            let remedy =
                "a plan for one task does not sleep, so give `min_energy` a graph of that task";
            return Err(InputError::new("the number of sleep states", states, remedy).into());
        }
        if !processor.has_table() {
            let remedy = "make the processor by `from_hertz_and_watts`";
            return Err(InputError::new("its table of powers", "missing", remedy)
                .about("the processor")
                .into());
        }
        processor.require_whole_powers()?;
        let work = processor.work_per_cycle();
        Ok(self.validated(processor.fastest().hertz * work)?.with_cycles(self.cycles / work))
    }

    pub(crate) fn fits(&self, point: &OperatingPoint) -> bool {
        self.cycles / point.hertz <= self.seconds + self.rounding
    }

    /// What is left for running if the task switches once.
    pub(crate) fn after_switch(self, processor: &Processor) -> Self {
        Self { seconds: self.seconds - processor.switch_seconds(), ..self }
    }

    pub(crate) fn at(&self, point: OperatingPoint) -> Mix {
        Mix { parts: [(point, self.cycles / point.hertz); 2], count: 1 }
    }

    /// Fills the window with two frequencies, of which the faster must be fast enough on its own (Rizvandi 2013,
    /// (5-10)).
    pub(crate) fn between(&self, slow: OperatingPoint, fast: OperatingPoint) -> Mix {
        let (longest, shortest) = (self.cycles / slow.hertz, self.cycles / fast.hertz);
        if self.fits(&slow) {
            return self.at(slow);
        }
        if self.seconds <= shortest + self.rounding {
            return self.at(fast);
        }
        let slow_part = (self.seconds - shortest) / (longest - shortest);
        Mix { parts: [(slow, slow_part * longest), (fast, (1.0 - slow_part) * shortest)], count: 2 }
    }
}

impl Hull {
    /// The least energy in a window, where switching is free; or the fastest point if none fits.
    pub fn mix(&self, window: Window) -> Mix {
        let points = self.points();
        match points.partition_point(|point| !window.fits(point)) {
            0 => window.at(points[0]),
            fast if fast < points.len() => window.between(points[fast - 1], points[fast]),
            _ => window.at(self.fastest()),
        }
    }
}

/// One or two frequencies, and the seconds at each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Mix {
    parts: [(OperatingPoint, f64); 2],
    count: usize,
}

impl Mix {
    pub fn parts(&self) -> &[(OperatingPoint, f64)] {
        &self.parts[..self.count]
    }

    pub fn joules_above_idle(&self, processor: &Processor) -> f64 {
        let above = |&(point, seconds): &(OperatingPoint, f64)| {
            (point.watts - processor.idle_watts()) * seconds
        };
        self.parts().iter().map(above).sum()
    }

    /// The cheaper of the two mixes. A tie keeps `self`.
    pub fn or_cheaper(self, other: Self, processor: &Processor) -> Self {
        let is_cheaper = other.joules_above_idle(processor) < self.joules_above_idle(processor);
        if is_cheaper { other } else { self }
    }

    /// The same mix with `point` first. `None` if the mix does not use that point.
    pub fn starting_with(mut self, point: OperatingPoint) -> Option<Self> {
        let index = self.parts().iter().position(|part| part.0 == point)?;
        self.parts.swap(0, index);
        Some(self)
    }
}

/// How one task runs in its window.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskPlan {
    pub(crate) parts: Vec<(OperatingPoint, f64)>,
    pub(crate) energy: Energy,
}

impl TaskPlan {
    pub(crate) fn new(processor: &Processor, window: Window, mix: Mix) -> Self {
        let parts: Vec<_> = mix.parts().iter().copied().filter(|part| part.1 > 0.0).collect();
        let busy = parts.iter().fold(0.0, |sum, (point, seconds)| sum + point.watts * seconds);
        let waiting = parts.iter().fold(window.seconds, |left, part| left - part.1).max(0.0);
        Self {
            parts,
            energy: Energy { busy, idle: waiting * processor.idle_watts(), platform: 0.0 },
        }
    }

    /// Up to two operating points, the slower first, with the seconds at each.
    pub fn parts(&self) -> &[(OperatingPoint, f64)] {
        &self.parts
    }

    /// The energy of the whole window, with idle power for what the task leaves of it.
    pub fn energy(&self) -> Energy {
        self.energy
    }
}

impl Display for TaskPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} J", Figure(self.energy.joules()))?;
        self.parts
            .iter()
            .try_for_each(|(point, time)| write!(f, ", {} s at {point}", Figure(*time)))
    }
}

/// The least energy for one task, in closed form.
///
/// It mixes two neighbours on the lower convex hull of the operating points and idling, unless one
/// frequency does better for not having to switch. The task may end early, which Theorem 3 of Rizvandi 2013, chapter 5,
/// wrongly rules out.
///
/// # Errors
/// [`Error::Infeasible`] if the window is too short. [`Error::Input`] for a bad number, or a processor with sleep states or without a table.
///
/// # Example
/// ```
/// # use dvfs::{Processor, Window, min_task_energy};
/// let best = min_task_energy(&Processor::xscale(), Window::of_seconds(1.0).with_cycles(150e6))?;
/// assert_eq!(best.to_string(), "0.06375 J, 0.375 s at 400 MHz");
/// # Ok::<(), dvfs::Error>(())
/// ```
pub fn min_task_energy(processor: &Processor, window: Window) -> Result<TaskPlan, Error> {
    let window = window.on(processor)?;
    Ok(TaskPlan::new(processor, window, cheapest_mix(processor, window)))
}

/// The cheapest way to run in a window, which must be long enough for the task at the fastest point.
pub(crate) fn cheapest_mix(processor: &Processor, window: Window) -> Mix {
    if processor.has_one_frequency_per_task() {
        return cheapest_point(processor, window);
    }
    let mixed = processor.hull.mix(window.after_switch(processor));
    if processor.switch_seconds() == 0.0 {
        return mixed;
    }
    cheapest_point(processor, window).or_cheaper(mixed, processor)
}

/// As [`cheapest_mix`], with only one frequency.
pub(crate) fn cheapest_point(processor: &Processor, window: Window) -> Mix {
    let fitting = processor.points().iter().filter(|point| window.fits(point));
    fitting.fold(window.at(processor.fastest()), |best, &point| {
        window.at(point).or_cheaper(best, processor)
    })
}
