use crate::error::Error;
use crate::event::Event;
use crate::state::view::State;

/// A run-time scheduler. It fills the processors' queues, and the coordinator does the rest: it starts tasks, fetches
/// files, learns the times, counts failures and reopens what a loss has destroyed.
///
/// # Example
/// ```
/// use dvfs::{Processor, generate::lu_graph};
/// use loadplan_workflow::policy::{Event, Policy, State};
/// use loadplan_workflow::{Error, Scenario};
///
/// /// Gives each ready task to the processor with the shortest queue.
/// struct ShortestQueue;
/// impl Policy for ShortestQueue {
///     fn decide(&mut self, _events: &[Event], state: &mut State) -> Result<(), Error> {
///         for task in 0..state.flat().tasks() {
///             if state.is_ready(task) && state.queued_on(task).is_none() {
///                 let able = (0..state.flat().processors()).filter(|&p| state.expected_seconds(task, p).is_finite());
///                 let shortest = able.min_by_key(|&p| state.queue_of(p).count()).unwrap();
///                 state.queue(task, shortest, 0.0)?;
///             }
///         }
///         Ok(())
///     }
/// }
///
/// let scenario = Scenario::new(&lu_graph(8, 1)?, &vec![Processor::of_speed(1.0)?; 4])?.with_noise(0.3, 1)?;
/// let mine = scenario.run(scenario.job().with_policy(ShortestQueue))?;
/// assert!(scenario.run(scenario.job())?.seconds() < mine.seconds());
/// # Ok::<(), Error>(())
/// ```
pub trait Policy: Send {
    /// Gets the events since the last call, and changes the queues. The state shows all these events already.
    ///
    /// # Errors
    /// An error ends the run.
    fn decide(&mut self, events: &[Event], state: &mut State) -> Result<(), Error>;

    /// When the run is expected to end, for [`Progress`](crate::Progress).
    fn expected_end(&self) -> Option<f64> {
        None
    }

    /// The steps of thinking so far, for the [`Report`](crate::Report).
    fn steps(&self) -> u64 {
        0
    }
}
