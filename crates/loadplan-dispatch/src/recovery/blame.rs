//! Decides what a failure says about its worker and its records, and acts on that: the worker rests or gets smaller
//! chunks, and the records wait again, are halved or are left out.

use std::collections::BTreeSet;
use std::ops::Range;

use super::guilt::Guilt;
use super::patience::Patience;
use super::refusals;
use super::rests::{first_rest, rest_as_asked};
use super::suspects::Suspects;
use crate::failure::Failure;
use crate::ledger::{Flight, History};
use crate::server::Server;
use crate::state::State;
use crate::tuning;

/// Why a run cannot go on.
#[derive(Clone)]
pub(crate) enum Verdict {
    BadBlock { records: Range<u64>, failures: usize, cause: String },
    Stalled { workers: Vec<usize>, seconds: f64, cause: String },
}

/// What the job says about failures.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tolerance {
    pub most_failures: Option<usize>,
    pub patience: Option<f64>,
    pub most_bad_blocks: usize,
}

#[derive(Default)]
pub(crate) struct Blame {
    most_bad_blocks: usize,
    pub verdict: Option<Verdict>,
    successes: u64,
    guilt: Guilt,
    patience: Patience,
    /// Whether a worker that used to work has gone down, and nothing has succeeded since.
    is_outage: bool,
    /// The workers that are down, and have not yet been woken early.
    resting: BTreeSet<usize>,
    /// A bad block is being sought until `successes` reaches this number.
    seeking_until: u64,
    suspects: Suspects,
}

impl Blame {
    pub fn new(tolerance: Tolerance) -> Self {
        Self {
            most_bad_blocks: tolerance.most_bad_blocks,
            guilt: Guilt::new(tolerance.most_failures),
            patience: Patience { given: tolerance.patience, failing_since: None },
            ..Self::default()
        }
    }

    pub fn is_seeking(&self) -> bool {
        self.successes < self.seeking_until
    }

    /// Notes a result, and returns the workers whose rest it has ended.
    pub fn succeed(&mut self, state: &mut State, flight: &Flight) -> BTreeSet<usize> {
        self.successes += 1;
        self.guilt.note_success(state, flight);
        (self.patience.failing_since, self.is_outage) = (None, false);
        let worker = &mut state.workers[flight.worker];
        let was_down = worker.health.is_probed() && worker.health.is_down();
        let overhead = worker.compute.line.offset.max(state.quickest_block / 2.0);
        let load = state.scale.load(&flight.range);
        if worker.server.is_some() && worker.health.has_recovered_by_shrinking(load) {
            worker.health.ceiling.proven = load;
        }
        worker.health.succeed(self.successes, load, overhead);
        self.resting.remove(&flight.worker);
        self.suspects.note_success(state, flight);
        // Workers often go down together, so one that is back is a reason to try the others.
        let woken = if was_down { std::mem::take(&mut self.resting) } else { BTreeSet::new() };
        woken.iter().for_each(|&worker| state.workers[worker].health.wake());
        woken
    }

    /// Notes the failure of a chunk that is already out of the ledger, and settles or puts back its records.
    pub fn fail(&mut self, state: &mut State, id: u64, flight: &Flight, failure: Failure) {
        let is_one_block = state.scale.is_one_block(&flight.range);
        let load = state.scale.load(&flight.range);
        let is_new_event = refusals::tell_server(state, id, flight, &failure);
        let worker = &mut state.workers[flight.worker];
        match failure {
            Failure::BadRecord { record, cause } => {
                if flight.is_live {
                    let block = state.scale.block_around(record);
                    self.leave_out(state, flight, block, flight.history.failures + 1, cause);
                }
            }
            Failure::TooLarge if !is_one_block => {
                if is_new_event || load <= worker.health.ceiling.proven {
                    worker.health.ceiling.refuse(load, worker.health.seconds_to_fail);
                }
                state.ledger.put_back_whole(flight, flight.history);
            }
            Failure::Busy { seconds } => {
                rest_as_asked(state, flight, seconds);
                self.resting.remove(&flight.worker);
                state.ledger.put_back_whole(flight, flight.history);
                self.check_patience(state, flight, &failure.cause());
            }
            failure if state.is_sifting && worker.health.has_worked() => {
                // Sifting is progress, so the patience starts again.
                self.patience.failing_since = Some(state.now);
                self.suspect(state, flight, false, true, &failure.cause());
            }
            // The server's next request has a size that has worked, which shows at once whether the size was the cause.
            failure if refusals::is_untried_size(state, flight) => {
                self.suspects.note_failure(state.now, flight);
                if is_new_event {
                    state.workers[flight.worker].health.doubt_untried_size(load);
                }
                state.ledger.put_back_whole(flight, flight.history);
                self.check_patience(state, flight, &failure.cause());
            }
            failure => self.fail_unexplained(state, flight, is_new_event, failure.cause()),
        }
        if state.is_on_servers {
            state.workers[flight.worker].health.limit_rest(state.now);
        }
    }

    fn fail_unexplained(
        &mut self,
        state: &mut State,
        flight: &Flight,
        is_new_event: bool,
        cause: String,
    ) {
        self.suspects.note_failure(state.now, flight);
        self.guilt.note_failure(state, flight);
        let (is_one_block, history) = (state.scale.is_one_block(&flight.range), flight.history);
        let (load, first_rest) =
            (state.scale.load(&flight.range), first_rest(state, flight.worker));
        let is_refusing =
            state.workers[flight.worker].server.as_ref().is_some_and(Server::is_refusing);
        let health = &mut state.workers[flight.worker].health;
        health.note_failed_load(load);
        let is_vouched = health.can_vouch(history.successes_before) && !is_refusing;
        let (was_steady, was_outage) = (health.is_steady() && !self.is_outage, self.is_outage);
        // Records that have failed before may be the cause, and then the worker need not rest. It is excused
        // once in a row, and once more for each bad block found so far.
        let records_explain_it = (is_vouched || (was_steady && !state.bad_blocks.is_empty()))
            && history.failures > 0
            && (is_one_block || load <= health.ceiling.proven)
            && health.excuses <= state.bad_blocks.len();
        if records_explain_it {
            health.excuses += 1;
        } else if is_new_event {
            health.failures_in_a_row += 1;
            health.is_busy = false;
            let fails_at_any_size = (is_one_block && health.failures_in_a_row >= 3)
                || (is_refusing && health.has_worked() && health.failures_in_a_row >= 2);
            if fails_at_any_size || health.rests_in_a_row > 0 || self.is_outage {
                let others_work = self.patience.failing_since.is_none();
                health.rest(state.now, first_rest, tuning::REST_GROWTH + f64::from(others_work));
                if health.rests_in_a_row == tuning::RESTS_UNTIL_DOWN {
                    self.resting.insert(flight.worker);
                }
                self.is_outage |= health.has_worked();
            } else if !is_one_block && (!is_refusing || health.failures_in_a_row > 1) {
                health.doubt_size(load);
            }
        }
        // Records that fail on a worker that is down become fresh again, so that an outage leaves no small pieces.
        // But workers are tested with fresh records, so bad ones must not gather there. That is the risk when no
        // fresh records are left, or once a bad block is known.
        let may_forgive = state.ledger.fresh.count > 0 && state.bad_blocks.is_empty();
        let is_last_of_all = is_one_block && state.ledger.fresh.count == 0;
        if may_forgive && !was_steady && history.failures == 0 {
            state.ledger.put_back_whole(flight, history);
        } else if is_refusing && !is_last_of_all {
            // A server that refuses whatever it gets says nothing more against the records.
            let (failures, successes_before) = (history.failures.max(1), self.successes);
            state.ledger.put_back_whole(flight, History { failures, successes_before, ..history });
        } else {
            self.suspect(state, flight, is_vouched, was_steady, &cause);
        }
        if may_forgive && self.is_outage && !was_outage {
            state.ledger.forgive(tuning::FEWEST_FAILURES - 1);
            self.seeking_until = 0;
        }
        self.check_patience(state, flight, &cause);
    }

    /// Notes that a chunk was lost with its worker, which its records may have killed.
    pub fn lose(&mut self, state: &mut State, flight: &Flight, cause: &str) {
        // A dead worker cannot succeed again, so here a success of any worker makes a strike.
        let no_other_records = state.ledger.fresh.count == 0 && self.successes > 0;
        let is_vouched = self.successes > flight.history.successes_before || no_other_records;
        self.suspect(state, flight, is_vouched, true, cause);
        self.check_patience(state, flight, cause);
    }

    /// Counts a failure against a chunk's records, and halves them if they have failed before.
    fn suspect(
        &mut self,
        state: &mut State,
        flight: &Flight,
        is_vouched: bool,
        may_halve: bool,
        cause: &str,
    ) {
        if !flight.is_live {
            return;
        }
        let (range, is_one_block) = (flight.range.clone(), state.scale.is_one_block(&flight.range));
        let history = History {
            failures: flight.history.failures + 1,
            lone_failures: flight.history.lone_failures + usize::from(is_one_block),
            strikes: flight.history.strikes + usize::from(is_one_block && is_vouched),
            first_lone_failure: flight
                .history
                .first_lone_failure
                .or(is_one_block.then_some(state.now)),
            successes_before: self.successes,
        };
        // A bad block cannot be sought in records that a straggler holds, and the straggler may never answer.
        if history.is_suspect() && state.workers[flight.worker].health.has_worked() {
            state.ledger.abandon_copies(flight);
        }
        if history.failures >= tuning::FEWEST_FAILURES && is_vouched {
            self.seeking_until = self.successes + 2 * state.present as u64;
        }
        if is_one_block && self.guilt.is_bad(state, flight, history, &self.suspects, &self.patience)
        {
            self.leave_out(state, flight, range, history.failures, cause.to_owned());
        } else if !is_one_block && history.is_suspect() && may_halve {
            let first_half = state.scale.first_records(&range, (range.end - range.start) / 2);
            let second_half = first_half.end..range.end;
            state.ledger.put_back(flight, first_half, history);
            state.ledger.put_back(flight, second_half, history);
        } else {
            state.ledger.put_back(flight, range, history);
        }
    }

    /// Leaves out a bad block of a chunk if the job allows one more, and otherwise ends the run.
    fn leave_out(
        &mut self,
        state: &mut State,
        flight: &Flight,
        block: Range<u64>,
        failures: usize,
        cause: String,
    ) {
        if state.bad_blocks.len() >= self.most_bad_blocks {
            self.verdict.get_or_insert(Verdict::BadBlock { records: block, failures, cause });
            return state.ledger.put_back_whole(flight, flight.history);
        }
        state.ledger.settle(flight, block.clone());
        if failures > 1 {
            self.suspects.add_neighbours(state, &block);
        }
        state.bad_blocks.push((block, cause));
        self.patience.failing_since =
            self.patience.failing_since.filter(|_| state.ledger.fresh.count == 0);
        state.workers[flight.worker].health.resting_until = 0.0;
    }

    /// Ends the run if nothing has worked for too long.
    fn check_patience(&mut self, state: &mut State, flight: &Flight, cause: &str) {
        if let Some(seconds) =
            self.patience.note_failure(state, flight, &self.suspects, self.successes > 0)
        {
            let is_failing =
                |&index: &usize| index == flight.worker || state.workers[index].is_failing();
            let workers = (0..state.workers.len()).filter(is_failing).collect();
            self.verdict.get_or_insert(Verdict::Stalled {
                workers,
                seconds,
                cause: cause.to_owned(),
            });
        }
    }
}
