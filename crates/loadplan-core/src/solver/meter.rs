//! Counts a search's work, and says when it must stop.
//!
//! A simple search needs only the first of these three ideas.
//!
//! 1. **Steps.** A step is one turn of an inner loop, about 4 ns. Call [`Meter::spend`] as you work,
//!    and stop when it returns `false`. Before a long stretch that cannot be interrupted, call
//!    [`Meter::afford`], which also looks at the time that is left.
//! 2. **Rounds.** A search with several stages must share its work among them. It shares out a *round*,
//!    whose size depends on the problem alone, and never the caller's limit. The default budget is one
//!    round. A larger limit adds longer rounds, and a smaller one cuts the first round short. A budget
//!    therefore never steers the search, and so more budget never gives a worse plan.
//! 3. **Parts.** A stage gets a meter of its own from [`Meter::part`]. Work that the limit on steps must
//!    not stop, such as a first plan, gets one from [`Meter::clock_only`]. All share one [`Clock`].

use super::{Clock, Figure, gap_between, guard};
use crate::{Budget, InputError, Progress, StopReason};

// About 0.1 ms: rare enough that reading the clock costs nothing.
const STEPS_BETWEEN_POLLS: u64 = 1 << 15;
const STEPS_BETWEEN_REPORTS: u64 = 1 << 21;

/// Each round repeats the cheap stages of the round before. Growing this fast keeps that waste small.
const ROUND_GROWTH: u64 = 3;

/// Counts a search's work against its [`Budget`], and says when to stop.
#[derive(Debug)]
pub struct Meter {
    /// The time limit and the cancel flag.
    pub clock: Clock,
    budget: Budget,
    spent: u64,
    /// The count of steps at which the search is cut short.
    limit: u64,
    round_steps: u64,
    round_end: u64,
    next_poll: u64,
    next_report: u64,
    objective_and_bound: Option<(f64, f64)>,
    is_target_met: bool,
    is_round_over: bool,
    has_skipped_stage: bool,
    cut_short_by: Option<StopReason>,
}

/// Steps.
impl Meter {
    /// For a search without rounds. It stops after `default_limit` steps, unless the budget sets a limit.
    pub fn start(budget: &Budget, default_limit: u64) -> Result<Self, InputError> {
        let meter = Self::in_rounds(budget, u64::MAX)?;
        Ok(Self { limit: budget.work_limit.unwrap_or(default_limit), ..meter })
    }

    /// For a call that takes no budget: one round of `steps`, which nothing else stops.
    pub fn limited_to(steps: u64) -> Self {
        let budget = Budget::default();
        Self::new(Clock::start(&budget), budget, u64::MAX, steps)
    }

    /// Counts `steps`, and says whether the search may go on.
    #[inline]
    pub fn spend(&mut self, steps: usize) -> bool {
        self.spent = self.spent.saturating_add(steps as u64);
        if self.spent >= self.next_poll {
            self.poll();
        }
        !(self.is_target_met | self.is_round_over | self.cut_short_by.is_some())
    }

    /// Whether the search may go on.
    pub fn running(&mut self) -> bool {
        self.spend(0) && !self.is_cut_short()
    }

    /// Counts `steps` that are about to start and cannot be interrupted, and says whether to start them.
    pub fn afford(&mut self, steps: usize) -> bool {
        self.spend(steps) && self.has_time_for(steps)
    }

    /// Whether `steps` would end within the time limit. If not, the search is cut short.
    pub fn has_time_for(&mut self, steps: usize) -> bool {
        if steps as u64 >= STEPS_BETWEEN_POLLS && !self.is_target_met {
            self.poll();
            self.clock.check(steps);
            self.cut_short_by = self.cut_short_reason();
        }
        !self.is_cut_short()
    }

    /// The steps counted so far.
    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// What the caller asked for.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Notes the best objective and bound, and stops the search once they are within the target gap.
    /// An [`Incumbent`](super::Incumbent) calls this for you.
    pub fn record(&mut self, objective: f64, bound: f64) {
        self.is_target_met = gap_between(objective, bound) <= self.budget.target_gap;
        if self.objective_and_bound.replace((objective, bound)).is_none() {
            self.report();
        }
    }

    /// Whether one of the caller's limits, or the cancel flag, has ended the search.
    pub fn is_cut_short(&self) -> bool {
        self.cut_short_reason().is_some()
    }

    /// Why the search has ended, given that it has.
    pub fn stop_reason(&self) -> StopReason {
        match self.cut_short_reason() {
            _ if self.is_target_met => StopReason::TargetReached,
            Some(reason) => reason,
            None if self.is_round_over || self.has_skipped_stage => StopReason::WorkLimit,
            None => StopReason::Exhausted,
        }
    }
}

/// Rounds.
impl Meter {
    /// For a search that runs its stages, and then again while [`next_round`](Self::next_round) says so.
    pub fn in_rounds(budget: &Budget, first_round: u64) -> Result<Self, InputError> {
        check_target_gap(budget.target_gap)?;
        let limit = budget.work_limit.unwrap_or(u64::MAX);
        let round_steps = budget.first_round.unwrap_or(first_round);
        Ok(Self::new(Clock::start(budget), budget.clone(), limit, round_steps))
    }

    /// The steps left in this round, whatever the caller's limit.
    pub fn remaining(&self) -> u64 {
        self.round_end.saturating_sub(self.spent)
    }

    /// Notes that a stage does not fit in this round, so a longer round is worth having.
    pub fn skip_stage(&mut self) {
        self.has_skipped_stage = true;
    }

    /// As [`skip_stage`](Self::skip_stage), and skips all later stages of this round too.
    pub fn end_round(&mut self) {
        self.is_round_over = true;
    }

    /// Starts a longer round, if the last one ran out of steps and the budget has more.
    pub fn next_round(&mut self) -> bool {
        self.poll();
        let has_more = self.budget.work_limit.is_some() && !self.is_cut_short();
        if !has_more || self.stop_reason() != StopReason::WorkLimit || self.round_end == u64::MAX {
            return false;
        }
        self.round_steps = self.round_steps.saturating_mul(ROUND_GROWTH).max(1);
        self.round_end = self.spent.saturating_add(self.round_steps);
        (self.is_round_over, self.has_skipped_stage, self.next_poll) = (false, false, self.spent);
        true
    }
}

/// Parts. They report no progress, since their plans may not be the whole search's.
impl Meter {
    /// A meter for one stage, with at most `steps` of this round. Pass it to
    /// [`spend_part`](Self::spend_part) afterwards.
    pub fn part(&self, steps: u64) -> Self {
        self.on_same_clock(self.limit.saturating_sub(self.spent), steps.min(self.remaining()))
    }

    /// Counts what `part` has spent, and says whether the search may go on.
    pub fn spend_part(&mut self, part: &Self) -> bool {
        self.cut_short_by = self.cut_short_reason();
        self.spend(usize::try_from(part.spent).unwrap_or(usize::MAX))
    }

    /// A meter that only the time limit or the cancel flag stops.
    pub fn clock_only(&self) -> Self {
        self.on_same_clock(u64::MAX, u64::MAX)
    }
}

impl Meter {
    fn new(clock: Clock, budget: Budget, limit: u64, round_steps: u64) -> Self {
        Self {
            clock,
            budget,
            spent: 0,
            limit,
            round_steps,
            round_end: round_steps,
            next_poll: 0,
            next_report: 0,
            objective_and_bound: None,
            is_target_met: false,
            is_round_over: false,
            has_skipped_stage: false,
            cut_short_by: None,
        }
    }

    fn on_same_clock(&self, limit: u64, round_steps: u64) -> Self {
        let budget = Budget { observer: None, work_limit: None, ..self.budget.clone() };
        Self::new(self.clock.clone(), budget, limit, round_steps)
    }

    /// A part may have stopped the shared clock since this meter last polled it.
    fn cut_short_reason(&self) -> Option<StopReason> {
        self.cut_short_by.or_else(|| self.clock.stopped_by())
    }

    #[cold]
    fn poll(&mut self) {
        let next_end = if self.is_round_over { self.limit } else { self.round_end.min(self.limit) };
        self.next_poll = self.spent.saturating_add(STEPS_BETWEEN_POLLS).min(next_end);
        if self.is_target_met || self.cut_short_by.is_some() {
            return;
        }
        if self.spent >= self.next_report {
            self.report();
        }
        self.clock.check(0);
        let out_of_steps = (self.spent >= self.limit).then_some(StopReason::WorkLimit);
        self.cut_short_by = self.clock.stopped_by().or(out_of_steps);
        self.is_round_over |= self.spent >= self.round_end;
    }

    pub(super) fn report(&mut self) {
        let (Some(observer), Some((objective, bound))) =
            (&self.budget.observer, self.objective_and_bound)
        else {
            return;
        };
        self.next_report = self.spent.saturating_add(STEPS_BETWEEN_REPORTS);
        let all_steps = self.budget.work_limit.unwrap_or(self.limit.min(self.round_end));
        let share_of_steps = self.spent as f64 / all_steps.max(1) as f64;
        let share_spent = share_of_steps.max(self.clock.share_spent()).min(1.0);
        observer(&Progress { objective, bound, work: self.spent, share_spent });
    }
}

/// A gap of 1 accepts a plan twice as bad as the best, so whoever gives 1 or more means per cent.
fn check_target_gap(gap: f64) -> Result<(), InputError> {
    let remedy = match gap {
        0.0..1.0 => return Ok(()),
        1.0..100.0 => {
            format!("it is a share, so for {}% give {}", Figure(gap), Figure(gap / 100.0))
        }
        _ => "give a share from 0 to below 1, such as 0.01 for 1%".to_owned(),
    };
    Err(guard::refuse("target_gap", gap, remedy))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The work that each round was offered, when all of it is spent.
    fn rounds(budget: &Budget) -> Vec<u64> {
        let mut meter = Meter::in_rounds(budget, 100).unwrap();
        let mut offered = Vec::new();
        loop {
            offered.push(meter.remaining());
            while meter.spend(1) {}
            if !meter.next_round() {
                assert_eq!(meter.stop_reason(), StopReason::WorkLimit);
                return offered;
            }
        }
    }

    #[test]
    fn a_limit_changes_how_many_rounds_there_are_but_not_their_size() {
        assert_eq!(rounds(&Budget::default()), [100]);
        assert_eq!(rounds(&Budget::default().with_work_limit(7)), [100]);
        assert_eq!(rounds(&Budget::default().with_work_limit(500)), [100, 300, 900]);
    }

    #[test]
    fn a_step_that_cannot_end_in_time_stops_everything_on_its_clock() {
        let budget = Budget::default().with_time_limit(Duration::from_secs(3_600));
        let helpers: [fn(&Meter) -> Meter; 3] = [
            |meter| meter.part(u64::MAX),
            Meter::clock_only,
            |meter| Meter::start(&meter.clock.budget(), u64::MAX).unwrap(),
        ];
        for helper_of in helpers {
            let mut meter = Meter::in_rounds(&budget, u64::MAX).unwrap();
            let mut helper = helper_of(&meter);
            assert!(meter.running() && helper.afford(1_000_000));
            assert!(!helper.afford(usize::MAX / 2));
            assert!(!meter.running());
            assert_eq!(meter.stop_reason(), StopReason::TimeLimit);
            assert_eq!(meter.clock.time_left(), Some(Duration::ZERO));
        }
    }

    #[test]
    fn a_target_gap_in_per_cent_is_refused_with_the_share_that_was_meant() {
        let start = |gap| Meter::start(&Budget::default().with_target_gap(gap), 1);
        let shown = format!("{:?}", start(5.0).unwrap_err());
        assert_eq!(shown, "`target_gap` is 5; it is a share, so for 5% give 0.05");
        assert!([1.0, 100.0, -0.1, f64::NAN].iter().all(|&gap| start(gap).is_err()));
        assert!(start(0.99).is_ok());
    }
}
