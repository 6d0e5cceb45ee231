/// Why a policy is asked.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Event {
    /// The run starts. If it is resumed, some tasks are done already.
    Started,
    /// The task is done, after `seconds` on the processor.
    Finished { task: usize, processor: usize, seconds: f64 },
    /// The task has failed on the processor. Unless it was given up, it waits again and is in no queue.
    Failed { task: usize, processor: usize },
    /// The processor is lost. Its tasks wait in no queue, and so do the tasks that must run again.
    Lost { processor: usize },
    /// The time that the policy asked for has come, a task has stopped late, or a file has come early.
    Woken,
}
