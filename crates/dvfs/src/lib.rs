//! Maps a task graph onto processors so that it ends soonest, and runs it on the least energy by choosing
//! which frequency each processor runs when.
//!
//! A task has seconds or cycles, a time for each kind of processor, or a measured [`Profile`]. It starts once its
//! parents have ended, and an edge between two processors adds its delay. Processors may sit in the nodes of a [`Network`], whose
//! links their transfers share. From time 0 to the deadline, a processor that runs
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
//! | The shortest schedule | [`min_makespan`], [`min_makespan_from`] |
//! | The least energy for a graph | [`map_and_scale`] |
//! | The least energy for a given mapping | [`min_energy`] |
//! | What a later deadline would save | [`energy_curve`] |
//! | The least energy for one task | [`min_task_energy`] |
//! | The mapping of a training step | [`Pipeline`] |
//! | What to set on the machine | [`Plan::frequency_table`], [`Plan::start_frequencies`] |
//! | A mapping by HEFT or another rule | [`Scheduler`] |
//! | A list scheduler of your own | [`Costs`], [`PartialSchedule`] |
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
mod energy;
pub mod generate;
mod graph;
mod makespan;
mod pipeline;
pub mod published;
#[cfg(feature = "serde")]
mod stored;

/// What `loadplan-workflow` needs to follow a graph from event to event.
#[doc(hidden)]
pub mod flat {
    pub use crate::graph::flat::{Flat, Input};
    pub use crate::graph::links::Links;
}

pub use check::calls::{check, check_makespan, check_mapping, check_within};
pub use energy::cubic::CubicModel;
pub use energy::curve::{Curve, energy_curve};
pub use energy::min_energy::{min_energy, min_energy_metered};
pub use energy::plan::Plan;
pub use energy::remapping::map_and_scale::{energy_bound, map_and_scale};
pub use energy::settings::{FrequencyChange, FrequencyUnit, Sleep};
pub use energy::single_task::{TaskPlan, Window, min_task_energy};
pub use graph::edge::Edge;
pub use graph::error::Error;
pub use graph::file::File;
pub use graph::limits::{MAX_EDGES, MAX_POINTS, MAX_PROCESSORS, MAX_TASKS, MAX_TIMES};
pub use graph::mapping::Mapping;
pub use graph::network::{Network, Node};
pub use graph::operating_point::OperatingPoint;
pub use graph::processor::Processor;
pub use graph::profile::Profile;
pub use graph::route::Route;
pub use graph::schedule::{Energy, Schedule, Spell};
pub use graph::sleep_state::SleepState;
pub use graph::task::Task;
pub use graph::task_graph::TaskGraph;
pub use graph::transfer::Transfer;
pub use graph::violation::Violation;
pub use loadplan_core::{Budget, Solution};
pub use makespan::min_makespan::{makespan_bound, min_makespan, min_makespan_from};
pub use makespan::schedulers::costs::{Costs, Dependency};
pub use makespan::schedulers::partial_schedule::{PartialSchedule, Slot};
pub use makespan::schedulers::scheduler::Scheduler;
pub use pipeline::{Pipeline, Stage};
