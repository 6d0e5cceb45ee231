//! Looks for the order whose best frequencies use the least energy.
//!
//! Annealing proposes orders. The flow solver judges each by its best frequencies, and so makes the plans.

use loadplan_core::solver::{Incumbent, Meter, Sense};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::annealing::{TimedSequence, anneal};
use super::floors;
use super::pacing::{evenly_slowed, follow_times};
use super::problem::{Problem, is_in_time, joules_of};
use super::scaling::{Mixing, Scaled, has_time_to_scale, scale};
use crate::phases::{effort_until, phase_ends};
use crate::time::bound::branching::visit_orders;
use crate::time::bound::narrowing::{self, Narrowing, narrow};
use crate::time::bound::windows::{PassId, Windows};
use crate::time::operations::{FROM_END, FROM_START};
use crate::time::search::{Goal, OrderSearch};
use crate::time::sequence::Sequence;
use crate::{Baseline, Error, Order, Plan, tuning};

/// About the effort, for each pass, of timing an order and of working out its floor.
const SCREENING_EFFORT_PER_PASS: usize = 100;

pub(super) struct EnergySearch<'a> {
    problem: Problem<'a>,
    pub best: Incumbent<Plan>,
    /// The order and the times that are cheapest if passes may mix frequencies. Annealing starts from them.
    leader: TimedSequence,
    /// Infinite until an order has been scaled.
    leader_joules: f64,
    random: Xoshiro256PlusPlus,
}

impl<'a> EnergySearch<'a> {
    /// Starts from a sequence that is in time at full speed. It makes a first plan and a first bound, whatever the budget.
    pub fn new(problem: Problem<'a>, sequence: Sequence, meter: &Meter) -> Result<Self, Error> {
        let (operations, meter) = (problem.operations, &mut meter.clock_only());
        let plan = follow_times(problem, &sequence, &evenly_slowed(problem).seconds_by_pass())?;
        let joules = joules_of(&plan);
        let mut best = Incumbent::holding(Sense::Minimize, plan, joules);
        let [heads, tails] = [FROM_START, FROM_END].map(|from| operations.heads_alone(from));
        let head_and_tail = |(operation, _): PassId| (heads[operation], tails[operation]);
        best.prove(floors::by_gpu(problem, head_and_tail, meter), meter);
        Ok(Self {
            problem,
            best,
            leader: TimedSequence { sequence, seconds: operations.seconds_by_pass() },
            leader_joules: f64::INFINITY,
            random: Xoshiro256PlusPlus::seed_from_u64(tuning::SEED),
        })
    }

    /// Takes over the plan of a search for an earlier deadline, and that search's leader unless this one has scaled an order itself.
    pub fn learn_from(&mut self, earlier: &Self, meter: &mut Meter) -> Result<(), Error> {
        if self.leader_joules.is_infinite() {
            self.leader.sequence.clone_from(&earlier.leader.sequence);
        }
        let plan = earlier.best.plan().clone().with_deadline(self.problem.deadline)?;
        self.best.offer_on_any_budget(joules_of(&plan), || plan, meter);
        Ok(())
    }

    /// Spends about `effort`, unless the meter stops first.
    pub fn improve(&mut self, effort: u64, meter: &mut Meter) -> Result<(), Error> {
        let [bound_end, pacing_end, scaling_end, annealing_end, second_bound_end, end] =
            phase_ends(tuning::ENERGY_PHASES, effort, meter);
        let windows = self.windows(bound_end, meter);
        let floor = windows.as_ref().map_or(self.best.bound(), |windows| {
            floors::by_gpu(self.problem, |pass| (windows.head(pass), windows.tail(pass)), meter)
        });
        self.best.prove(floor, meter);
        if !meter.running() {
            return Ok(());
        }
        meter.skip_stage();
        let earlier_leader = self.leader.sequence.clone();
        let paced = self.order_for_slowed_passes(pacing_end, meter)?;
        let mut scaling_effort = self.effort_of_trying(paced, scaling_end, meter)?;
        // The earlier leader is seldom the better of the two, so it is scaled only if that is cheap.
        if self.leader_joules.is_infinite()
            || meter.spent() + scaling_effort < pacing_end + effort / 10
        {
            let second_effort = self.effort_of_trying(earlier_leader, scaling_end, meter)?;
            scaling_effort = scaling_effort.max(second_effort);
        }
        if meter.spent() >= scaling_end {
            return self.anneal_without_scaling(end, meter);
        }
        self.anneal_and_scale(scaling_effort, annealing_end, meter)?;
        if let Some(windows) = windows.filter(|_| self.may_scale(meter)) {
            let bound_effort = (2 * scaling_effort).min(effort / 8);
            let floor = floors::by_waits(self.problem, &windows, bound_effort, meter)?;
            self.best.prove(floor, meter);
            self.try_every_order(windows, second_bound_end, meter)?;
        }
        if meter.spent() + scaling_effort < end {
            let order = self.problem.operations.order_of(&self.leader.sequence);
            self.scale(&order, Mixing::Forbidden, effort_until(end, meter), meter)?;
        }
        Ok(())
    }

    /// Scales each baseline that might beat the best plan, just as `scale_frequencies` does with this `effort`.
    pub fn offer_baselines(&mut self, effort: u64, meter: &mut Meter) -> Result<(), Error> {
        let (problem, step) = (self.problem, self.problem.tables.step);
        for order in Baseline::orders(step) {
            if !meter.afford(SCREENING_EFFORT_PER_PASS * step.pass_count()) {
                break;
            }
            if problem.tables.require_all(&order).is_ok()
                && problem
                    .plan(order.clone())
                    .is_ok_and(|plan| is_in_time(plan.makespan(), problem.deadline))
                && floors::of_order(problem, &order, meter) < self.best.objective()
                && let Some(mixed) = self.scale(&order, Mixing::Allowed, effort, meter)?
                && mixed.floor < self.best.objective()
            {
                self.scale(&order, Mixing::Forbidden, effort, meter)?;
            }
        }
        Ok(())
    }

    fn offer(&mut self, plan: &Plan, meter: &mut Meter) {
        self.best.offer(joules_of(plan), || plan.clone(), meter);
    }

    fn may_scale(&self, meter: &mut Meter) -> bool {
        meter.running() && has_time_to_scale(self.problem.tables.step, meter)
    }

    /// Scales an order that is in time at full speed, and offers the plan. `None` if the budget has run out.
    fn scale(
        &mut self,
        order: &Order,
        mixing: Mixing,
        effort: u64,
        meter: &mut Meter,
    ) -> Result<Option<Scaled>, Error> {
        if !self.may_scale(meter) {
            return Ok(None);
        }
        let Problem { tables, deadline, .. } = self.problem;
        let scaled = scale(tables, order, deadline, mixing, effort, meter)?;
        self.offer(&scaled.plan, meter);
        Ok(Some(scaled))
    }

    /// Scales a sequence if it is in time, and makes it the leader if it is the cheapest. Returns a floor on its energy.
    fn try_order(
        &mut self,
        sequence: Sequence,
        until: u64,
        meter: &mut Meter,
    ) -> Result<f64, Error> {
        let (operations, effort) = (self.problem.operations, effort_until(until, meter));
        if !self.problem.is_in_time_at_full_speed(&sequence) {
            return Ok(0.0);
        }
        let order = operations.order_of(&sequence);
        let Some(scaled) = self.scale(&order, Mixing::Allowed, effort, meter)? else {
            return Ok(0.0);
        };
        if scaled.joules <= self.leader_joules {
            for (pass, seconds) in order.passes().zip(scaled.seconds) {
                let operation = operations.parts_of(pass)[0];
                self.leader.seconds[operations.pass(operation, pass.microbatch)] = seconds;
            }
            (self.leader.sequence, self.leader_joules) = (sequence, scaled.joules);
        }
        Ok(scaled.floor)
    }

    fn effort_of_trying(
        &mut self,
        sequence: Sequence,
        until: u64,
        meter: &mut Meter,
    ) -> Result<u64, Error> {
        let before = meter.spent();
        self.try_order(sequence, until, meter)?;
        Ok(meter.spent() - before)
    }

    /// Returns a short order for evenly slowed passes, and offers the plan that keeps to their times.
    fn order_for_slowed_passes(
        &mut self,
        until: u64,
        meter: &mut Meter,
    ) -> Result<Sequence, Error> {
        let (slowed, step) = (evenly_slowed(self.problem), self.problem.tables.step);
        let effort = effort_until(until, meter);
        let mut search = OrderSearch::new(step, &slowed, Goal::Reach(0.0), meter);
        search.improve_without_proof(effort, meter);
        let sequence = search.best.plan().clone();
        let paced = TimedSequence { sequence, seconds: slowed.seconds_by_pass() };
        self.offer_times(&paced, meter)?;
        Ok(paced.sequence)
    }

    /// Offers a plan that keeps close to these times, unless their order is late even at full speed.
    fn offer_times(&mut self, timed: &TimedSequence, meter: &mut Meter) -> Result<(), Error> {
        if self.problem.is_in_time_at_full_speed(&timed.sequence) {
            self.offer(&follow_times(self.problem, &timed.sequence, &timed.seconds)?, meter);
        }
        Ok(())
    }

    /// Anneals the leader at each heat, and scales each result, which takes about `scaling_effort`.
    fn anneal_and_scale(
        &mut self,
        scaling_effort: u64,
        until: u64,
        meter: &mut Meter,
    ) -> Result<(), Error> {
        for (heat, share) in tuning::ENERGY_HEATS {
            let run_effort = (share * effort_until(until, meter) as f64) as u64;
            let effort = run_effort.saturating_sub(scaling_effort);
            // A run that would be shorter than its scaling leaves its effort to the next run.
            if effort >= scaling_effort
                && let Some(annealed) =
                    anneal(self.problem, &self.leader, heat, effort, &mut self.random, meter)
            {
                self.try_order(annealed.sequence, meter.spent() + 2 * effort, meter)?;
            }
        }
        Ok(())
    }

    /// For a step on which the flow solver is too slow.
    fn anneal_without_scaling(&mut self, until: u64, meter: &mut Meter) -> Result<(), Error> {
        let (heat, effort) = (tuning::COOL_ENERGY_HEAT, effort_until(until, meter));
        let annealed = anneal(self.problem, &self.leader, heat, effort, &mut self.random, meter);
        annealed.map_or(Ok(()), |annealed| self.offer_times(&annealed, meter))
    }

    /// What holds for every order that meets the deadline. `None` if the step is too large for the effort.
    fn windows(&self, until: u64, meter: &mut Meter) -> Option<Windows<'a>> {
        let operations = self.problem.operations;
        let is_affordable = narrowing::is_affordable(operations, until, meter) && meter.running();
        let mut windows = is_affordable.then(|| Windows::new(operations))?;
        let narrowing = narrow(&mut windows, self.problem.latest_end(), until, meter);
        (narrowing != Narrowing::RuledOut && meter.running()).then_some(windows)
    }

    /// A tiny step has so few orders that each can be scaled.
    fn try_every_order(
        &mut self,
        windows: Windows<'_>,
        until: u64,
        meter: &mut Meter,
    ) -> Result<(), Error> {
        if self.problem.operations.pass_count() > tuning::MOST_PASSES_FOR_EVERY_ORDER {
            return Ok(());
        }
        let (latest_end, mut floor) = (self.problem.latest_end(), Ok(f64::INFINITY));
        let is_complete = visit_orders(windows, latest_end, until, meter, |sequence, meter| {
            if let Ok(least) = floor {
                floor = self.try_order(sequence, until, meter).map(|floor| floor.min(least));
            }
            latest_end
        });
        let floor = floor?;
        if is_complete {
            self.best.prove(floor, meter);
        }
        Ok(())
    }
}
