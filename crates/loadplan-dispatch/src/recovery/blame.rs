//! Decides what a failure says about its worker and its records, and when a run must end.
//!
//! A failure is a *strike* against a block only if the block was alone in its chunk, and its worker has
//! succeeded at other records since the block last failed. The worker is then said to *vouch* for the
//! failure. So a broken worker gives no strikes, and an outage gives few.

use std::collections::BTreeSet;
use std::ops::Range;

use super::refusals;
use super::suspects::Suspects;
use crate::failure::Failure;
use crate::ledger::{Flight, History};
use crate::server::Server;
use crate::state::State;
use crate::tuning;

/// Used to scatter times and places: its multiples, taken modulo 1, are spread evenly however many there are.
pub(crate) const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;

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
struct Tally {
    successes: usize,
    failures: usize,
}

impl Tally {
    /// The chance that the next try fails, by Laplace's rule of succession.
    fn chance_of_failure(&self) -> f64 {
        (self.failures + 1) as f64 / (self.failures + self.successes + 2) as f64
    }
}

#[derive(Default)]
pub(crate) struct Blame {
    tolerance: Tolerance,
    pub verdict: Option<Verdict>,
    successes: u64,
    /// The latest time at which a chunk was sent that has succeeded.
    newest_success: f64,
    /// The tries of single blocks that have succeeded in the end.
    good_blocks: Tally,
    /// The first tries of single blocks, on workers that were steady.
    first_tries: Tally,
    /// When the first failure since the latest success came.
    failing_since: Option<f64>,
    /// Whether a worker that used to work has gone down, and nothing has succeeded since.
    is_outage: bool,
    /// The workers that are down, and have not yet been woken early.
    resting: BTreeSet<usize>,
    /// The search for a bad block counts as going on until `successes` reaches this.
    seeking_until: u64,
    suspects: Suspects,
}

impl Blame {
    pub fn new(tolerance: Tolerance) -> Self {
        Self { tolerance, ..Self::default() }
    }

    pub fn is_seeking(&self) -> bool {
        self.successes < self.seeking_until
    }

    /// Notes a result, and returns the workers whose rest it has ended.
    pub fn succeed(&mut self, state: &mut State, flight: &Flight) -> BTreeSet<usize> {
        self.successes += 1;
        self.newest_success = self.newest_success.max(flight.sent_at);
        (self.failing_since, self.is_outage) = (None, false);
        if state.scale.is_one_block(&flight.range) {
            self.good_blocks.successes += 1;
            self.good_blocks.failures += flight.history.lone_failures;
            let is_steady = state.workers[flight.worker].health.is_steady();
            self.first_tries.successes += usize::from(is_steady && flight.history.failures == 0);
        }
        let worker = &mut state.workers[flight.worker];
        let was_down =
            worker.health.is_probed() && worker.health.rests_in_a_row >= tuning::RESTS_UNTIL_DOWN;
        let overhead = worker.compute.line.offset.max(state.quickest_block / 2.0);
        let load = state.scale.load(&flight.range);
        // A server rests before smaller sizes are tried, so it may have been down only for the larger ones.
        if worker.server.is_some()
            && worker.health.rests_in_a_row > 0
            && worker.health.has_shrunk_probes(true)
        {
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
                    self.condemn(state, flight, block, flight.history.failures + 1, cause);
                }
            }
            Failure::TooLarge if !is_one_block => {
                if is_new_event || load <= worker.health.ceiling.proven {
                    worker.health.ceiling.refuse(load, worker.health.seconds_to_fail);
                }
                Self::put_back(state, flight, flight.history);
            }
            Failure::Busy { seconds } => {
                let first_rest = first_rest(state, flight.worker);
                // While a server works on other requests, their answers tell when it has room again.
                let is_working =
                    state.is_on_servers && !state.workers[flight.worker].chunks.is_empty();
                let health = &mut state.workers[flight.worker].health;
                if !is_working {
                    health.rest(state.now, first_rest, tuning::REST_GROWTH);
                }
                // A quota on records refuses, for ever, a chunk that is larger than the quota.
                if health.rests_in_a_row > tuning::RESTS_UNTIL_DOWN
                    && !is_one_block
                    && load > health.ceiling.proven
                {
                    health
                        .ceiling
                        .refuse(load, f64::from(health.rests_in_a_row) * seconds.max(first_rest));
                }
                health.asked_until = health.asked_until.max(state.now + seconds);
                health.resting_until = health.resting_until.max(health.asked_until);
                health.is_busy = true;
                self.resting.remove(&flight.worker);
                Self::put_back(state, flight, flight.history);
                self.check_patience(state, flight, &failure.cause());
            }
            failure if state.is_sifting && worker.health.has_worked() => {
                // Sifting is progress, so the patience starts again.
                self.failing_since = Some(state.now);
                self.suspect(state, flight, false, true, &failure.cause());
            }
            // A server is next sent a size that it has done, which tells at once whether the size was the cause.
            failure if refusals::is_untried_size(state, flight) => {
                if is_new_event {
                    state.workers[flight.worker].health.doubt_untried_size(load);
                }
                Self::put_back(state, flight, flight.history);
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
        let (is_one_block, history) = (state.scale.is_one_block(&flight.range), flight.history);
        let (load, first_rest) =
            (state.scale.load(&flight.range), first_rest(state, flight.worker));
        let is_refusing =
            state.workers[flight.worker].server.as_ref().is_some_and(Server::is_refusing);
        let health = &mut state.workers[flight.worker].health;
        let is_vouched = health.can_vouch(history.successes_before) && !is_refusing;
        let (was_steady, was_outage) = (health.is_steady() && !self.is_outage, self.is_outage);
        self.first_tries.failures +=
            usize::from(is_one_block && health.is_steady() && history.failures == 0);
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
                let others_work = self.failing_since.is_none();
                health.rest(state.now, first_rest, tuning::REST_GROWTH + f64::from(others_work));
                if health.rests_in_a_row == tuning::RESTS_UNTIL_DOWN {
                    self.resting.insert(flight.worker);
                }
                self.is_outage |= health.has_worked();
            } else if !is_one_block && (!is_refusing || health.failures_in_a_row > 1) {
                health.doubt_size(load);
            }
        }
        // Records that fail on a worker that is down become fresh again, so that an outage leaves no small
        // pieces. Not so the last ones, or once a bad block is known: bad records would gather among the
        // fresh ones, with which workers are tested.
        let may_forgive = state.ledger.fresh.count > 0 && state.bad_blocks.is_empty();
        let is_last_of_all = is_one_block && state.ledger.fresh.count == 0;
        if may_forgive && !was_steady && history.failures == 0 {
            Self::put_back(state, flight, history);
        } else if is_refusing && !is_last_of_all {
            // A server that refuses whatever it gets says nothing more against the records.
            let (failures, successes_before) = (history.failures.max(1), self.successes);
            Self::put_back(state, flight, History { failures, successes_before, ..history });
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
        if is_one_block && self.is_guilty(state, flight, history) {
            self.condemn(state, flight, range, history.failures, cause.to_owned());
        } else if !is_one_block && history.is_suspect() && may_halve {
            let first_half = state.scale.first_records(&range, (range.end - range.start) / 2);
            let second_half = first_half.end..range.end;
            state.ledger.put_back(flight, first_half, history);
            state.ledger.put_back(flight, second_half, history);
        } else {
            state.ledger.put_back(flight, range, history);
        }
    }

    /// A good block's failures are counted only when it succeeds, so `good_blocks` lags behind. Where it shows
    /// any chance failures, the first tries are heeded too, although bad blocks are among them.
    fn chance_that_a_good_block_fails(&self) -> f64 {
        let chance = self.good_blocks.chance_of_failure();
        if self.good_blocks.failures == 0 {
            chance
        } else {
            chance.max(self.first_tries.chance_of_failure())
        }
    }

    /// Whether a block that has just failed alone is bad.
    fn is_guilty(&self, state: &State, flight: &Flight, history: History) -> bool {
        let fewest = self.tolerance.most_failures.unwrap_or(tuning::FEWEST_FAILURES);
        let chance = self.chance_that_a_good_block_fails();
        let is_enough = |count: usize| {
            let is_beyond_chance = chance.powf(count as f64) < tuning::FALSE_BLAME;
            count >= fewest && (is_beyond_chance || self.tolerance.most_failures.is_some())
        };
        // Chunks that began before an outage still succeed during it, and so lead to strikes. Only a chunk
        // that was sent after the block had failed alone shows that this was no outage.
        let is_confirmed =
            history.first_lone_failure.is_some_and(|time| time <= self.newest_success);
        let has_died = !state.workers[flight.worker].is_present;
        if is_enough(history.strikes)
            && (is_confirmed || has_died || self.tolerance.most_failures.is_some())
        {
            return true;
        }
        if history.lone_failures < fewest || !state.workers[flight.worker].health.has_worked() {
            return false;
        }
        if state.is_sifting {
            return self.good_blocks.failures == 0 || is_enough(history.lone_failures);
        }
        // With no fresh records left, no more strikes can come. A block that already stands out is then
        // blamed after the short patience.
        let is_one_of_many =
            !state.bad_blocks.is_empty() && self.suspects.contains(flight.range.start);
        (is_confirmed || is_one_of_many)
            && state.ledger.fresh.count == 0
            && self
                .failing_since
                .is_some_and(|since| flight.sent_at >= since + self.short_patience())
            && !hopeful_chunks(state, flight).any(|chunk| chunk.is_live)
            && (history.strikes >= 2 || is_last_block(state, flight))
    }

    /// Leaves out a bad block of a chunk if the job allows one more, and otherwise ends the run.
    fn condemn(
        &mut self,
        state: &mut State,
        flight: &Flight,
        block: Range<u64>,
        failures: usize,
        cause: String,
    ) {
        if state.bad_blocks.len() >= self.tolerance.most_bad_blocks {
            self.verdict.get_or_insert(Verdict::BadBlock { records: block, failures, cause });
            return Self::put_back(state, flight, flight.history);
        }
        state.ledger.settle(flight, block.clone());
        if failures > 1 {
            self.suspects.add(suspect_neighbours(state, &block));
        }
        state.bad_blocks.push((block, cause));
        self.failing_since = self.failing_since.filter(|_| state.ledger.fresh.count == 0);
        state.workers[flight.worker].health.resting_until = 0.0;
    }

    fn put_back(state: &mut State, flight: &Flight, history: History) {
        if flight.is_live {
            state.ledger.put_back(flight, flight.range.clone(), history);
        }
    }

    /// Once nothing has worked for the patience, starts sifting if the records are the likelier cause, and
    /// otherwise ends the run. Until then, shortens the worker's rest so that it is tried at that time.
    fn check_patience(&mut self, state: &mut State, flight: &Flight, cause: &str) {
        let since = *self.failing_since.get_or_insert(state.now);
        if hopeful_chunks(state, flight).any(|chunk| chunk.is_live) {
            return;
        }
        let worker = &state.workers[flight.worker];
        let patience = self.tolerance.patience.unwrap_or_else(|| {
            if self.successes == 0 && !worker.health.is_busy {
                return tuning::SHORT_PATIENCE;
            }
            since.clamp(*tuning::PATIENCE.start(), *tuning::PATIENCE.end())
        });
        let deadlines = [since + self.short_patience(), since + patience];
        if let Some(deadline) = deadlines.into_iter().find(|&deadline| state.now < deadline) {
            let health = &mut state.workers[flight.worker].health;
            if !health.is_busy {
                health.resting_until = health.resting_until.min(deadline);
            }
            return;
        }
        let has_tried_enough =
            worker.health.rests_in_a_row >= tuning::RESTS_UNTIL_DOWN || !worker.is_present;
        let was_left_out = state.ledger.settled.around(flight.range.start).is_some();
        if flight.sent_at < since + patience || !has_tried_enough || was_left_out {
            return;
        }
        let may_sift =
            !state.is_sifting && self.successes > 0 && worker.is_present && !worker.health.is_busy;
        if may_sift && (is_last_block(state, flight) || self.suspects.are_all_that_is_left(state)) {
            (state.is_sifting, self.failing_since) = (true, Some(state.now));
            state.workers[flight.worker].health.resting_until = 0.0;
            return;
        }
        // A worker whose result will be discarded may still take the rest afterwards.
        if hopeful_chunks(state, flight).next().is_some() {
            return;
        }
        let is_failing =
            |&index: &usize| index == flight.worker || state.workers[index].is_failing();
        let workers = (0..state.workers.len()).filter(is_failing).collect();
        let (seconds, cause) = (state.now - since, cause.to_owned());
        self.verdict.get_or_insert(Verdict::Stalled { workers, seconds, cause });
    }

    fn short_patience(&self) -> f64 {
        self.tolerance.patience.unwrap_or(f64::INFINITY).min(tuning::SHORT_PATIENCE)
    }
}

/// Bad records come in runs, and can be told from an outage only while good ones are left. So the fresh
/// records on both sides of a bad block are tried soon: one block more than were bad before it.
/// Returns the block with that many on each side.
fn suspect_neighbours(state: &mut State, block: &Range<u64>) -> Range<u64> {
    let reach = state.scale.block.saturating_mul(state.bad_blocks.len() as u64 + 1);
    let before = state.ledger.fresh.around(block.start.saturating_sub(1));
    let before =
        before.map(|stretch| stretch.start.max(stretch.end.saturating_sub(reach))..stretch.end);
    let after = state
        .ledger
        .fresh
        .around(block.end)
        .map(|stretch| state.scale.first_records(&stretch, reach));
    for range in before.into_iter().chain(after) {
        state.ledger.fresh.remove(&range);
        state.ledger.wait(range, History { failures: 1, ..History::default() });
    }
    block.start.saturating_sub(reach)..block.end.saturating_add(reach).min(state.scale.records)
}

/// Whether a chunk is one block, and all other records that have been admitted are settled.
fn is_last_block(state: &State, flight: &Flight) -> bool {
    state.scale.is_one_block(&flight.range)
        && state.ledger.open == flight.range.end - flight.range.start
}

/// The chunks under way at workers that have not failed. After a death only
/// earlier chunks count, since workers that keep dying and being replaced would always leave hope.
fn hopeful_chunks<'a>(state: &'a State, failed: &Flight) -> impl Iterator<Item = &'a Flight> {
    let latest =
        if state.workers[failed.worker].is_present { f64::INFINITY } else { failed.sent_at };
    let is_hopeful = move |flight: &&Flight| {
        let worker = &state.workers[flight.worker];
        worker.is_present && !worker.is_failing() && flight.sent_at <= latest
    };
    state.ledger.flights.values().filter(is_hopeful)
}

/// Workers rest for different times, so that their probes do not come all at once.
fn first_rest(state: &State, worker: usize) -> f64 {
    let seconds = tuning::NEGLIGIBLE * state.run.length;
    let stagger = (worker as f64 * GOLDEN_RATIO).fract().exp2();
    stagger * seconds.clamp(*tuning::FIRST_REST.start(), *tuning::FIRST_REST.end())
}
