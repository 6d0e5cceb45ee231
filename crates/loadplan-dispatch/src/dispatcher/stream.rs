//! The events of a job that is open-ended or in order: records are read, and results are taken.

use loadplan_core::InputError;

use super::Dispatcher;
use crate::error::Error;

impl Dispatcher {
    /// How many records should have been read by now, counted from the first. Ask again after sending chunks.
    pub fn records_wanted(&self) -> u64 {
        let state = &self.run.state;
        let most = if state.is_open_ended { u64::MAX } else { state.scale.records };
        state.window.as_ref().map_or(most, |window| {
            // Each worker may need one block of those that the window keeps back.
            let reserve = state.scale.block.saturating_mul(state.present as u64);
            let wanted = window.end.max(state.ledger.admitted_until).saturating_add(reserve);
            wanted.min(window.hard_end(&state.ledger)).min(most)
        })
    }

    /// Reports how many records of an [open-ended](crate::Job::open_ended) job have been read in all. Report all that
    /// are ready before you ask for chunks, since what is there is sent at once.
    ///
    /// # Errors
    /// If the job's length is known already, or the number is lower than before.
    pub fn supply(&mut self, now: f64, records: u64) -> Result<(), Error> {
        let read = self.read_so_far(records)?;
        if records < read {
            return Err(
                InputError::new("records", records, format!("{read} were read before")).into()
            );
        }
        self.advance_to(now)?;
        self.run.state.scale.records = records;
        self.run.state.move_window();
        Ok(())
    }

    /// Reports that an open-ended job has no more records than were [supplied](Self::supply).
    ///
    /// # Errors
    /// If the job's length is known already, or it has resumed a checkpoint of another length.
    pub fn end_input(&mut self, now: f64) -> Result<(), Error> {
        let records = self.read_so_far(self.run.state.scale.records)?;
        self.resumed.iter().try_for_each(|checkpoint| checkpoint.check_length(records))?;
        self.stop_input(now)
    }

    /// Whether the job's end is still unknown.
    pub fn is_open_ended(&self) -> bool {
        self.run.state.is_open_ended
    }

    /// Whether the job is [in order](crate::Job::in_order).
    pub fn is_in_order(&self) -> bool {
        self.consumed().is_some()
    }

    /// Every record before this one has a kept result, was skipped as bad, or was done in a resumed run.
    pub fn settled_until(&self) -> u64 {
        self.run.state.ledger.settled_until()
    }

    /// Reports that the results before the record `until` have been taken, in a job that is
    /// [in order](crate::Job::in_order). That moves the window on.
    ///
    /// # Errors
    /// If the job is not in order, or `until` is lower than before or beyond
    /// [`settled_until`](Self::settled_until).
    pub fn consume(&mut self, now: f64, until: u64) -> Result<(), Error> {
        let (consumed, settled) = (self.consumed(), self.settled_until());
        let consumed = consumed.ok_or_else(|| {
            InputError::new("until", until, "only a job that is in order is told this")
        })?;
        if !(consumed..=settled).contains(&until) {
            let remedy = format!("give a record from {consumed} to {settled}");
            return Err(InputError::new("until", until, remedy).into());
        }
        self.advance_to(now)?;
        self.run.state.window.iter_mut().for_each(|window| window.consumed = Some(until));
        self.run.state.move_window();
        Ok(())
    }

    /// Ends the job after the records that were supplied, although the input may have more.
    pub(crate) fn stop_input(&mut self, now: f64) -> Result<(), Error> {
        self.advance_to(now)?;
        self.run.state.is_open_ended = false;
        self.run.state.move_window();
        self.run.review_next();
        Ok(())
    }

    /// Keeps the window to about this many records, unless the job has given it a length.
    pub(crate) fn limit_default_window(&mut self, records: u64) {
        self.run.state.window.iter_mut().for_each(|window| window.affordable = records);
    }

    /// The records that an open-ended job has been supplied with. For any other job, the error quotes `records`.
    fn read_so_far(&self, records: u64) -> Result<u64, InputError> {
        let state = &self.run.state;
        let known = || InputError::new("records", records, "the job's length is known already");
        state.is_open_ended.then_some(state.scale.records).ok_or_else(known)
    }
}
