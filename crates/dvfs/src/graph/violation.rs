use loadplan_core::solver::Figure;

use crate::{Spell, Transfer};

/// One way in which a schedule breaks the rules.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain each field")]
pub enum Violation {
    /// A spell names something that does not exist, or has an unusable number.
    #[error("{spell:?} {cause}")]
    #[non_exhaustive]
    Malformed { spell: Spell, cause: &'static str },
    /// A task has no spell. One of 0 cycles needs an empty one, which says where and when it is.
    #[error("task {task} never runs")]
    #[non_exhaustive]
    Missing { task: usize },
    /// A task runs on two processors.
    #[error("task {task} runs on processors {first} and {second}")]
    #[non_exhaustive]
    Moved { task: usize, first: usize, second: usize },
    /// A task gets too few cycles, or too many.
    #[error("task {task} runs {:.10} cycles, but needs {:.10}", Figure(*done), Figure(*needed))]
    #[non_exhaustive]
    WrongCycles { task: usize, done: f64, needed: f64 },
    /// A task starts before its parent's result is there.
    #[error(
        "task {task} starts at {:.10}, but waits for task {parent} until {:.10}",
        Figure(*time), Figure(*ready)
    )]
    #[non_exhaustive]
    TooEarly { task: usize, parent: usize, time: f64, ready: f64 },
    /// A processor starts something while a task is still under way on it.
    #[error("processor {processor} starts task {task} at {:.10}, during task {other}", Figure(*time))]
    #[non_exhaustive]
    Overlap { processor: usize, task: usize, other: usize, time: f64 },
    /// A processor changes frequency without the pause that it needs.
    #[error("processor {processor} has no time to switch before task {task} at {:.10}", Figure(*time))]
    #[non_exhaustive]
    NoTimeToSwitch { processor: usize, task: usize, time: f64 },
    /// A task ends after the deadline.
    #[error("task {task} ends at {:.10}, after the deadline of {:.10}", Figure(*end), Figure(*deadline))]
    #[non_exhaustive]
    Late { task: usize, end: f64, deadline: f64 },
    /// A task has left its mapping's processor. Only [`check_mapping`](crate::check_mapping) reports it.
    #[error("task {task} is not on the processor that the mapping gives it")]
    #[non_exhaustive]
    Remapped { task: usize },
    /// Two tasks have changed their mapping's order. Only [`check_mapping`](crate::check_mapping) reports it.
    #[error("task {task} runs before task {other}, against the mapping")]
    #[non_exhaustive]
    OutOfTurn { task: usize, other: usize },
    /// A task runs on a processor that it is not pinned to, or for whose kind or frequencies it has no time.
    #[error("task {task} cannot run on processor {processor}")]
    #[non_exhaustive]
    Barred { task: usize, processor: usize },
    /// A task runs for too long or too short. It takes the place of `WrongCycles` in [`check_makespan`](crate::check_makespan),
    /// and for a task with a profile or times by kind.
    #[error("task {task} runs for {:.10} s, but needs {:.10}", Figure(*seconds), Figure(*needed))]
    #[non_exhaustive]
    WrongSeconds { task: usize, seconds: f64, needed: f64 },
    /// Two processors of one clock domain run at different frequencies.
    #[error("tasks {task} and {other} share a clock, but differ in frequency at {:.10}", Figure(*time))]
    #[non_exhaustive]
    ClockClash { task: usize, other: usize, time: f64 },
    /// A processor that keeps one frequency per task does not.
    #[error("processor {processor} changes frequency within task {task} at {:.10}", Figure(*time))]
    #[non_exhaustive]
    SwitchWithinTask { processor: usize, task: usize, time: f64 },
    /// A task starts before its [earliest start](crate::Task::with_earliest_start).
    #[error("task {task} starts at {:.10}, before its earliest start of {:.10}", Figure(*time), Figure(*earliest))]
    #[non_exhaustive]
    BeforeEarliestStart { task: usize, time: f64, earliest: f64 },
    /// A task starts before its processor is [free](crate::Processor::with_free_from).
    #[error("task {task} starts at {:.10}, but processor {processor} is free only from {:.10}", Figure(*time), Figure(*free_from))]
    #[non_exhaustive]
    NotFreeYet { task: usize, processor: usize, time: f64, free_from: f64 },
    /// A transfer names something that does not exist, repeats another, or has an unusable number.
    #[error("{transfer} {cause}")]
    #[non_exhaustive]
    MalformedTransfer { transfer: Transfer, cause: &'static str },
    /// A transfer starts before its data is written.
    #[error("{transfer} starts at {:.10}, but its data is written at {:.10}", Figure(transfer.start), Figure(*written))]
    #[non_exhaustive]
    SentTooEarly { transfer: Transfer, written: f64 },
    /// A transfer ends sooner than its share of the links allows.
    #[error("{transfer} ends at {:.10}, but the links need until {:.10}", Figure(transfer.end()), Figure(*arrival))]
    #[non_exhaustive]
    TransferTooFast { transfer: Transfer, arrival: f64 },
}

loadplan_core::debug_as_message!(Violation);
