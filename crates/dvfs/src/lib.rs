//! Maps a task graph onto processors so that it ends soonest, and runs it on the least energy by choosing
//! which frequency each processor runs when.
//!
//! A task needs a number of cycles, or has a time for each kind of processor, or a measured [`Profile`]. It starts once its
//! parents have ended, and an edge between two processors adds its delay. From time 0 to the deadline, a processor that runs
//! nothing draws its idle power or [sleeps](SleepState). Units are seconds, hertz, watts and joules.
//!
//! ```
//! use dvfs::{Budget, Plan, Processor, Scheduler, generate::lu_graph, min_energy};
//!
//! let mapping = Scheduler::Heft.map(&lu_graph(12, 1)?, &vec![Processor::xscale(); 8])?;
//! let deadline = 1.2 * mapping.makespan();
//! let best = min_energy(&mapping, deadline, &Budget::default())?;
//! assert!(best.is_optimal());
//! assert!(best.objective() < 0.7 * Plan::at_full_speed(&mapping, deadline)?.energy().joules());
//! # Ok::<(), dvfs::Error>(())
//! ```
//!
//! | Question | Call |
//! | --- | --- |
//! | The shortest schedule | [`min_makespan`] |
//! | The least energy for a graph | [`map_and_scale`] |
//! | The least energy for a given mapping | [`min_energy`] |
//! | What a later deadline would save | [`energy_curve`] |
//! | The least energy for one task | [`min_task_energy`] |
//! | The mapping of a training step | [`Pipeline`] |
//! | What to set on the machine | [`Plan::frequency_table`], [`Plan::start_frequencies`] |
//! | A mapping by HEFT or another rule | [`Scheduler`] |
//! | Is this schedule valid, and what does it use | [`check()`], [`check_makespan`] |
//! | What a published algorithm gives | [`published`] |
//!
//! # Symbols
//!
//! | Rizvandi 2013 | Name | Meaning |
//! | --- | --- | --- |
//! | f, P | [`OperatingPoint::hertz`], [`OperatingPoint::watts`] | a frequency and its power |
//! | P idle | [`Processor::idle_watts`] | the power while nothing runs |
//! | α, γ | [`CubicModel::coefficient`], [`CubicModel::static_watts`] | power as αf³ + γ |
//! | K | [`Task::cycles`] | a task's work |
//! | T | [`Window::of_seconds`] | the time that a task may take |

mod check;
mod error;
pub mod generate;
mod makespan;
mod model;
mod pipeline;
pub mod published;
mod scaling;
#[cfg(feature = "serde")]
mod stored;

pub use check::{Violation, check, check_makespan, check_mapping, check_within};
pub use error::Error;
pub use loadplan_core::{Budget, Solution};
pub use makespan::{Scheduler, min_makespan};
pub use model::{
    CubicModel, Edge, Energy, FrequencyChange, FrequencyUnit, MAX_EDGES, MAX_LINKED_PROCESSORS,
    MAX_POINTS, MAX_PROCESSORS, MAX_SLEEP_STATES, MAX_TASKS, MAX_TIMES, Mapping, OperatingPoint,
    Plan, Processor, Profile, Schedule, Sleep, SleepState, Spell, Task, TaskGraph,
};
pub use pipeline::{Pipeline, Stage};
pub use scaling::{
    Curve, TaskPlan, Window, energy_curve, map_and_scale, min_energy, min_task_energy,
};
