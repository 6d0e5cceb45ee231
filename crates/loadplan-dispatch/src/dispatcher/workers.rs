//! The events that concern a worker: it joins, it leaves, or something is known of it beforehand.

use loadplan_cluster::{MAX_WORKERS, Worker};
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::Dispatcher;
use crate::error::Error;
use crate::experience::Experience;
use crate::validation::valid_memory;

/// A client has no more ports than this.
const MOST_GIVEN_REQUESTS: usize = 1 << 16;

impl Dispatcher {
    /// Adds a worker, and returns its index. Its hint and the load that it can hold are optional.
    ///
    /// # Errors
    /// If the memory is not above 0, or there have been [`MAX_WORKERS`].
    pub fn join(
        &mut self,
        now: f64,
        hint: Option<&Worker>,
        memory: Option<f64>,
    ) -> Result<usize, Error> {
        let (worker, memory) =
            (self.run.state.workers.len(), valid_memory(memory.unwrap_or(f64::INFINITY))?);
        guard::count("workers", worker + 1, 1..=MAX_WORKERS)?;
        self.advance_to(now)?;
        self.run.state.add_worker(hint, memory);
        self.run.notice(worker);
        Ok(worker)
    }

    /// Reports that a worker has left or died. Its chunks will not come back, and go to the others.
    ///
    /// # Errors
    /// If there is no such worker, or it has left already.
    pub fn lose(&mut self, now: f64, worker: usize) -> Result<(), Error> {
        if !self.run.state.workers[self.valid_worker(worker)?].is_present {
            return Err(InputError::new("worker", worker, "it has left already").into());
        }
        Ok(self.remove_worker(now, worker, "the worker was lost")?)
    }

    /// Gives a [server](crate::Job::on_servers) this many requests at once, in place of a learned number. It gets
    /// fewer only while it refuses some.
    ///
    /// # Errors
    /// If there is no such worker, it is no server, or the number is not from 1 to 65,536.
    pub fn set_requests_in_flight(&mut self, worker: usize, most: usize) -> Result<(), Error> {
        guard::count("requests_in_flight", most, 1..=MOST_GIVEN_REQUESTS)?;
        let worker = self.valid_worker(worker)?;
        let no_server = || InputError::new("requests_in_flight", most, "the job is not on servers");
        self.run.state.workers[worker]
            .server
            .as_mut()
            .ok_or_else(no_server)?
            .search
            .give_requests(most);
        self.run.review_next();
        Ok(())
    }

    /// What this run has learned of a worker, for the next job on it.
    ///
    /// # Errors
    /// If there is no such worker.
    pub fn experience(&self, worker: usize) -> Result<Experience, Error> {
        let state = &self.run.state;
        Ok(Experience::of(&state.workers[self.valid_worker(worker)?], state.scale.is_weighted()))
    }

    /// Starts a worker from what an earlier run has learned of it. Call this before the worker gets a chunk.
    ///
    /// # Errors
    /// If there is no such worker.
    pub fn recall(&mut self, worker: usize, experience: &Experience) -> Result<(), Error> {
        let (worker, state) = (self.valid_worker(worker)?, &mut self.run.state);
        experience.apply_to(&mut state.workers[worker], state.scale.is_weighted());
        self.run.review_next();
        Ok(())
    }

    fn valid_worker(&self, worker: usize) -> Result<usize, InputError> {
        guard::count("worker", worker, 0..=self.run.state.workers.len() - 1).map(|_| worker)
    }
}
