//! Decides what a failure says about its worker and its records, and when a run must end.
//!
//! A failure is a *strike* against a block only if the block was alone in its chunk, and its worker has
//! succeeded at other records since the block last failed. So broken workers and outages give no strikes.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::failure::Failure;
use crate::ledger::{Flight, History};
use crate::state::State;
use crate::tuning;

/// Its multiples, taken modulo 1, are spread evenly however many there are.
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
pub(crate) struct Blame {
    tolerance: Tolerance,
    pub verdict: Option<Verdict>,
    successes: u64,
    /// The blocks that have succeeded alone, and how often they had failed alone before.
    good_blocks: usize,
    failures_of_good_blocks: usize,
    /// When the first failure since the latest success came.
    failing_since: Option<f64>,
    /// Whether a worker that used to work has gone down, and nothing has succeeded since.
    is_outage: bool,
    /// The workers that are down, and have not yet been woken early.
    resting: BTreeSet<usize>,
    /// A bad block is being sought until this many chunks have succeeded.
    seeking_until: u64,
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
        (self.failing_since, self.is_outage) = (None, false);
        if state.scale.is_one_block(&flight.range) {
            self.good_blocks += 1;
            self.failures_of_good_blocks += flight.history.lone_failures;
        }
        let worker = &mut state.workers[flight.worker];
        let was_down =
            worker.health.is_probed() && worker.health.rests_in_a_row >= tuning::RESTS_UNTIL_DOWN;
        let overhead = worker.compute.line.offset.max(state.quickest_block / 2.0);
        worker.health.succeed(self.successes, state.scale.load(&flight.range), overhead);
        self.resting.remove(&flight.worker);
        // Workers often go down together, so one that is back is a reason to try the others.
        let woken = if was_down { std::mem::take(&mut self.resting) } else { BTreeSet::new() };
        woken.iter().for_each(|&worker| state.workers[worker].health.wake());
        woken
    }

    /// Notes that a chunk which has landed has failed, and settles or puts back its records.
    pub fn fail(&mut self, state: &mut State, flight: &Flight, failure: Failure) {
        let is_one_block = state.scale.is_one_block(&flight.range);
        let load = state.scale.load(&flight.range);
        let worker = &mut state.workers[flight.worker];
        match failure {
            Failure::BadRecord { record, cause } => {
                if flight.is_live {
                    let block = state.scale.block_around(record);
                    self.condemn(state, flight, block, flight.history.failures + 1, cause);
                }
            }
            Failure::TooLarge if !is_one_block => {
                worker.health.ceiling.refuse(load, worker.health.seconds_to_fail);
                Self::put_back(state, flight, flight.history);
            }
            Failure::Busy { seconds } => {
                let first_rest = first_rest(state, flight.worker);
                let health = &mut state.workers[flight.worker].health;
                health.rest(state.now, first_rest, tuning::REST_GROWTH);
                health.resting_until = health.resting_until.max(state.now + seconds);
                health.is_busy = true;
                self.resting.remove(&flight.worker);
                Self::put_back(state, flight, flight.history);
                self.check_patience(state, flight, &failure.cause());
            }
            failure => self.fail_unexplained(state, flight, failure.cause()),
        }
    }

    fn fail_unexplained(&mut self, state: &mut State, flight: &Flight, cause: String) {
        let (is_one_block, history) = (state.scale.is_one_block(&flight.range), flight.history);
        let (load, first_rest) =
            (state.scale.load(&flight.range), first_rest(state, flight.worker));
        let health = &mut state.workers[flight.worker].health;
        let is_vouched = health.can_vouch(history.successes_before);
        let (was_steady, was_outage) = (health.is_steady() && !self.is_outage, self.is_outage);
        // The more bad blocks there have been, the more failures in a row the records may explain.
        let records_explain_it = is_vouched
            && history.failures > 0
            && (is_one_block || load <= health.ceiling.proven)
            && health.excuses <= state.bad_blocks.len();
        if records_explain_it {
            health.excuses += 1;
        } else {
            health.failures_in_a_row += 1;
            health.is_busy = false;
            let fails_at_any_size = is_one_block && health.failures_in_a_row >= 3;
            if fails_at_any_size || health.rests_in_a_row > 0 || self.is_outage {
                let others_work = self.failing_since.is_none();
                health.rest(state.now, first_rest, tuning::REST_GROWTH + f64::from(others_work));
                if health.rests_in_a_row == tuning::RESTS_UNTIL_DOWN {
                    self.resting.insert(flight.worker);
                }
                self.is_outage |= health.last_success > 0;
            } else if !is_one_block {
                health.doubt_size(load);
            }
        }
        // Records that fail on a worker that is down join their neighbours again, so that an outage leaves no
        // small pieces. The last records cannot, or a bad one among them would never be found.
        let has_fresh = state.ledger.fresh.count > 0;
        if has_fresh && !was_steady && history.failures == 0 {
            Self::put_back(state, flight, history);
        } else {
            self.suspect(state, flight, is_vouched, was_steady, &cause);
        }
        if has_fresh && self.is_outage && !was_outage {
            state.ledger.forgive(tuning::FEWEST_FAILURES - 1);
            self.seeking_until = 0;
        }
        self.check_patience(state, flight, &cause);
    }

    /// Notes that a chunk was lost with its worker, which its records may have killed.
    pub fn lose(&mut self, state: &mut State, flight: &Flight, cause: &str) {
        // A worker dies only once, so the successes of the others must vouch for it.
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
            successes_before: self.successes,
        };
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

    fn is_guilty(&self, state: &State, flight: &Flight, history: History) -> bool {
        let fewest = self.tolerance.most_failures.unwrap_or(tuning::FEWEST_FAILURES);
        // Laplace's rule of succession gives the chance that a good block fails.
        let failures = self.failures_of_good_blocks as f64;
        let chance = (failures + 1.0) / (failures + self.good_blocks as f64 + 2.0);
        let is_beyond_chance = chance.powf(history.strikes as f64) < tuning::FALSE_BLAME;
        if history.strikes >= fewest && (is_beyond_chance || self.tolerance.most_failures.is_some())
        {
            return true;
        }
        // With no other records left to try, only time can tell a bad block from an outage.
        let open = state.scale.records - state.ledger.settled.count;
        let stands_out = history.strikes >= 2 || open == flight.range.end - flight.range.start;
        stands_out
            && history.lone_failures >= fewest
            && state.ledger.fresh.count == 0
            && state.workers[flight.worker].health.last_success > 0
            && self
                .failing_since
                .is_some_and(|since| flight.sent_at >= since + self.short_patience())
            && !has_hope(state, flight)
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
            suspect_neighbours(state, &block);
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

    /// Ends the run if nothing has worked for too long. Until then, makes sure of a try at that time.
    fn check_patience(&mut self, state: &mut State, flight: &Flight, cause: &str) {
        let since = *self.failing_since.get_or_insert(state.now);
        if has_hope(state, flight) {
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
        if flight.sent_at >= since + patience && has_tried_enough && !was_left_out {
            let is_failing =
                |&index: &usize| index == flight.worker || state.workers[index].is_failing();
            let workers = (0..state.workers.len()).filter(is_failing).collect();
            let (seconds, cause) = (state.now - since, cause.to_owned());
            self.verdict.get_or_insert(Verdict::Stalled { workers, seconds, cause });
        }
    }

    fn short_patience(&self) -> f64 {
        self.tolerance.patience.unwrap_or(f64::INFINITY).min(tuning::SHORT_PATIENCE)
    }
}

/// Bad records come in runs, and can be told from an outage only while good ones are left. So the fresh
/// records on both sides of a bad block are tried soon: more of them, the more were bad.
fn suspect_neighbours(state: &mut State, block: &Range<u64>) {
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
}

/// Whether a worker that has not failed is still at work. After a death only earlier chunks count, since
/// workers that keep dying and being replaced would always leave hope.
fn has_hope(state: &State, failed: &Flight) -> bool {
    let latest =
        if state.workers[failed.worker].is_present { f64::INFINITY } else { failed.sent_at };
    let is_hopeful = |flight: &Flight| {
        let worker = &state.workers[flight.worker];
        worker.is_present && !worker.is_failing() && flight.sent_at <= latest
    };
    state.ledger.flights.values().any(is_hopeful)
}

/// Workers rest for different times, so that their probes do not come all at once.
fn first_rest(state: &State, worker: usize) -> f64 {
    let seconds = tuning::NEGLIGIBLE * state.run.length;
    let stagger = (worker as f64 * GOLDEN_RATIO).fract().exp2();
    stagger * seconds.clamp(*tuning::FIRST_REST.start(), *tuning::FIRST_REST.end())
}
