//! Drives a coordinator in simulated time, through its public events alone.

use std::collections::{BTreeSet, HashMap};

use dvfs::flat::{Flat, Links};
use loadplan_core::InputError;
use ordered_float::OrderedFloat;

use crate::coordinator::{Action, Coordinator};
use crate::error::Error;
use crate::estimates::Estimates;
use crate::report::Report;
use crate::state::copies::transfer_id;
use crate::troubles::{Troubles, TrueTimes};

/// A policy that is woken this often without a task being done or a file arriving counts as stalled.
const MOST_WAKES_WITHOUT_PROGRESS: usize = 1_000_000;

/// Things that are due at known times, each under a number of its own.
#[derive(Default)]
struct Agenda {
    by_time: BTreeSet<(OrderedFloat<f64>, usize)>,
    times: HashMap<usize, f64>,
}

impl Agenda {
    fn add(&mut self, time: f64, id: usize) {
        self.by_time.insert((OrderedFloat(time), id));
        self.times.insert(id, time);
    }

    fn remove(&mut self, id: usize) -> bool {
        self.times.remove(&id).is_some_and(|time| self.by_time.remove(&(OrderedFloat(time), id)))
    }

    fn next_time(&self) -> f64 {
        self.by_time.first().map_or(f64::INFINITY, |(time, _)| time.0)
    }

    fn pop_due(&mut self, now: f64) -> Option<usize> {
        let &(_, id) = self.by_time.first().filter(|(time, _)| time.0 <= now)?;
        self.remove(id);
        Some(id)
    }
}

struct Simulation<'a> {
    coordinator: Coordinator,
    flat: &'a Flat,
    true_times: TrueTimes<'a>,
    now: f64,
    links: Links,
    /// By file: the fixed delay that all its readers have. A reader with a longer delay waits for the rest on its
    /// processor.
    common_delays: Vec<f64>,
    /// By the number of a transfer: when it arrives, if that is certain; and when it has arrived.
    arrivals: Agenda,
    arrived_at: HashMap<usize, f64>,
    /// By processor: when its task ends, and the task with its seconds.
    ends: Agenda,
    running: Vec<(usize, f64)>,
    losses: Agenda,
}

pub(crate) fn simulate(
    coordinator: Coordinator,
    estimates: &Estimates,
    troubles: &Troubles,
) -> Result<Report, Error> {
    let flat = &estimates.flat;
    let mut simulation = Simulation {
        coordinator,
        flat,
        true_times: TrueTimes::new(estimates, troubles),
        now: 0.0,
        links: flat.links(),
        common_delays: vec![f64::INFINITY; flat.files()],
        arrivals: Agenda::default(),
        arrived_at: HashMap::new(),
        ends: Agenda::default(),
        running: vec![(0, 0.0); flat.processors()],
        losses: Agenda::default(),
    };
    for input in (0..flat.tasks()).flat_map(|task| flat.inputs(task)) {
        let delay = &mut simulation.common_delays[input.file as usize];
        *delay = delay.min(input.delay);
    }
    troubles.losses.iter().for_each(|&(processor, time)| simulation.losses.add(time, processor));
    simulation.until_end()
}

impl Simulation<'_> {
    fn until_end(mut self) -> Result<Report, Error> {
        let mut wakes = 0;
        loop {
            wakes = if self.report_due_events()? { 0 } else { wakes + 1 };
            while let Some(action) = self.coordinator.next_action(self.now)? {
                self.carry_out(action)?;
            }
            if self.coordinator.is_complete() {
                return Ok(self.coordinator.report());
            }
            let due = [&self.arrivals, &self.ends, &self.losses].map(Agenda::next_time);
            let due = due.into_iter().chain(self.coordinator.wake_at());
            self.now = due.fold(self.links.next_event(), f64::min).max(self.now);
            if wakes > MOST_WAKES_WITHOUT_PROGRESS {
                return Err(self.coordinator.stalled());
            }
        }
    }

    /// Returns whether a task has ended or a file has arrived.
    fn report_due_events(&mut self) -> Result<bool, Error> {
        let mut has_progressed = false;
        while let Some((time, id)) = self.links.arrival_by(self.now) {
            self.arrivals.add(time + self.common_delays[id / self.flat.nodes()], id);
        }
        while let Some(id) = self.arrivals.pop_due(self.now) {
            self.arrive(id)?;
            has_progressed = true;
        }
        while let Some(processor) = self.ends.pop_due(self.now) {
            let (task, seconds) = self.running[processor];
            self.coordinator.finish(self.now, task, processor, seconds)?;
            has_progressed = true;
        }
        while let Some(processor) = self.losses.pop_due(self.now) {
            self.ends.remove(processor);
            self.coordinator.lose(self.now, processor)?;
        }
        Ok(has_progressed)
    }

    fn carry_out(&mut self, action: Action) -> Result<(), Error> {
        match action {
            Action::Run { task, processor } => self.start(task, processor)?,
            Action::Stop { task, processor } => {
                self.ends.remove(processor);
                self.coordinator.fail(self.now, task, processor, "it was stopped")?;
            }
            Action::Fetch { file, from, to } => self.send(file, from, to)?,
            Action::CancelFetch { file, to, .. } => {
                let id = transfer_id(self.flat, file, to);
                if !self.arrivals.remove(id) {
                    self.links.cancel(self.now, id);
                }
            }
        }
        Ok(())
    }

    fn start(&mut self, task: usize, processor: usize) -> Result<(), InputError> {
        if self.flat.seconds(task, processor).is_infinite() {
            let remedy = "the scenario does not let it run there, so bar it in the job's graph too";
            let error = InputError::new("its processor", processor, remedy);
            return Err(error.about(self.flat.describe(task)));
        }
        let node = self.flat.node_of(processor);
        let mut start =
            self.now.max(self.flat.earliest_start(task)).max(self.flat.free_from(processor));
        for input in self.flat.inputs(task) {
            let extra_delay = input.delay - self.common_delays[input.file as usize];
            if extra_delay > 0.0
                && let Some(time) =
                    self.arrived_at.get(&transfer_id(self.flat, input.file as usize, node))
            {
                start = start.max(time + extra_delay);
            }
        }
        let seconds = self.true_times.seconds(task, processor, start);
        self.running[processor] = (task, seconds);
        self.ends.add(start + seconds, processor);
        Ok(())
    }

    fn send(&mut self, file: usize, from: usize, to: usize) -> Result<(), Error> {
        let (id, bytes) = (transfer_id(self.flat, file, to), self.flat.bytes(file));
        let link_seconds = self.flat.lone_seconds(file, from, to);
        if self.flat.is_shared() && link_seconds > 0.0 {
            self.links.send(self.now, id, from, to, bytes);
        } else if link_seconds + self.common_delays[file] > 0.0 {
            self.arrivals.add(self.now + (link_seconds + self.common_delays[file]), id);
        } else {
            self.arrive(id)?;
        }
        Ok(())
    }

    fn arrive(&mut self, id: usize) -> Result<(), Error> {
        self.arrived_at.insert(id, self.now);
        self.coordinator.arrive(self.now, id / self.flat.nodes(), id % self.flat.nodes())
    }
}
