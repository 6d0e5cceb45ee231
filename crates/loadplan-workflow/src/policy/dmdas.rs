use itertools::Itertools;

use super::interface::Policy;
use crate::error::Error;
use crate::event::Event;
use crate::state::ledger::Stage;
use crate::state::view::State;

/// The rule that StarPU calls dmdas, with the learned times. A task that becomes ready is queued where it should end
/// first, transfers included. Each queue is sorted by bottom level, and a task whose inputs are there may go first.
#[derive(Clone, Debug, Default)]
pub struct Dmdas {
    /// By task: the longest path from its start, in mean times.
    bottom_levels: Vec<f64>,
    /// By processor: the expected seconds of the tasks that it has been given and has not ended.
    backlogs: Vec<f64>,
    /// By task: its processor and its share of that processor's backlog.
    bookings: Vec<Option<(usize, f64)>>,
}

impl Policy for Dmdas {
    fn decide(&mut self, events: &[Event], state: &mut State) -> Result<(), Error> {
        let (flat, mut candidates) = (state.flat().clone(), Vec::new());
        if events.contains(&Event::Started) {
            self.bottom_levels = bottom_levels(state);
            self.backlogs = vec![0.0; flat.processors()];
            self.bookings = vec![None; flat.tasks()];
            state.allow_overtaking(true);
        }
        for event in events {
            match *event {
                Event::Finished { task, .. } => {
                    self.cancel_booking(task);
                    candidates.extend(flat.children(task));
                }
                Event::Failed { task, .. } => candidates.push(task),
                Event::Started | Event::Lost { .. } => candidates.extend(0..flat.tasks()),
                Event::Woken => {}
            }
        }
        candidates.retain(|&task| state.is_ready(task));
        candidates.sort_by(|&a, &b| self.bottom_levels[b].total_cmp(&self.bottom_levels[a]));
        for task in candidates {
            if state.queued_on(task).is_none() {
                self.place(state, task)?;
            }
        }
        Ok(())
    }
}

impl Dmdas {
    fn place(&mut self, state: &mut State, task: usize) -> Result<(), Error> {
        self.cancel_booking(task);
        let ends = (0..self.backlogs.len()).map(|processor| {
            let start = self.free_at(state, processor).max(state.expected_ready(task, processor));
            start + state.expected_seconds(task, processor)
        });
        let processor = ends.position_min_by(f64::total_cmp).unwrap_or(0);
        let seconds = state.expected_seconds(task, processor);
        self.backlogs[processor] += seconds;
        self.bookings[task] = Some((processor, seconds));
        state.queue(task, processor, self.bottom_levels[task])
    }

    fn free_at(&self, state: &State, processor: usize) -> f64 {
        let running =
            state.running_on(processor).filter(|&(task, _)| state.stage(task) != Stage::Waiting);
        let done = running
            .and_then(|(task, start)| Some((state.now() - start).min(self.bookings[task]?.1)));
        state.now().max(state.flat().free_from(processor)) + self.backlogs[processor]
            - done.unwrap_or(0.0)
    }

    fn cancel_booking(&mut self, task: usize) {
        if let Some((processor, seconds)) = self.bookings[task].take() {
            self.backlogs[processor] -= seconds;
        }
    }
}

fn bottom_levels(state: &State) -> Vec<f64> {
    let (flat, nodes) = (state.flat(), state.flat().nodes());
    let pairs = itertools::iproduct!(0..nodes, 0..nodes).filter(|(from, to)| from != to);
    let seconds_per_byte = mean(pairs.map(|(from, to)| 1.0 / flat.bytes_per_second(from, to)));
    let mut levels = vec![0.0_f64; flat.tasks()];
    for &task in flat.graph().topological_order().iter().rev() {
        let times = (0..flat.processors()).map(|processor| flat.seconds(task, processor));
        levels[task] += mean(times.filter(|seconds| seconds.is_finite()));
        for input in flat.inputs(task) {
            let (writer, bytes) =
                (flat.writer(input.file as usize), flat.bytes(input.file as usize));
            let transfer = if nodes > 1 { bytes * seconds_per_byte + input.delay } else { 0.0 };
            levels[writer] = levels[writer].max(levels[task] + transfer);
        }
    }
    levels
}

/// The mean, or 0 if there are no values.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) =
        values.fold((0.0_f64, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count.max(1.0)
}
