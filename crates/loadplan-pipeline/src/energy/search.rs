//! Looks for the order whose best frequencies use the least energy.
//!
//! Annealing proposes orders. The flow solver judges each by its best frequencies, and so makes the plans.

use itertools::Itertools;
use loadplan_core::solver::{Incumbent, Meter, Sense};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::annealing::anneal;
use super::floors::{self, Passes};
use super::scaling::{Mixing, Scaled, follow_times, is_in_time, scale};
use super::tables::Tables;
use crate::model::limits::DEADLINE_TOLERANCE;
use crate::time::bound::branching::visit_orders;
use crate::time::bound::narrowing::{self, Narrowing, narrow};
use crate::time::bound::windows::Windows;
use crate::time::operations::{FROM_END, FROM_START, Operations, Sequence};
use crate::time::search::{Goal, OrderSearch};
use crate::tuning::{self, MOST_WINDOW_NUMBERS};
use crate::{Baseline, Error, Order, Plan, check};

/// The order that is cheapest where passes may mix frequencies.
struct Leader {
    sequence: Sequence,
    /// By pass.
    seconds: Vec<f64>,
    joules: f64,
}

pub(super) struct EnergySearch<'a> {
    tables: &'a Tables<'a>,
    operations: &'a Operations,
    deadline: f64,
    /// The deadline with the lateness that a valid plan may have. All floors are for this one.
    latest_end: f64,
    /// By pass.
    full_speed_seconds: Vec<f64>,
    pub best: Incumbent<Plan>,
    leader: Leader,
    random: Xoshiro256PlusPlus,
}

impl<'a> EnergySearch<'a> {
    /// Starts from a sequence that is in time at full speed.
    pub fn new(
        tables: &'a Tables<'a>,
        operations: &'a Operations,
        deadline: f64,
        start: &Sequence,
    ) -> Result<Self, Error> {
        let plan = check(tables.step, operations.order_of(start))?.with_deadline(deadline)?;
        let (joules, seconds) = (joules_of(&plan), operations.seconds_by_pass());
        Ok(Self {
            tables,
            operations,
            deadline,
            latest_end: deadline * (1.0 + DEADLINE_TOLERANCE),
            best: Incumbent::holding(Sense::Minimize, plan, joules),
            leader: Leader {
                sequence: start.clone(),
                seconds: seconds.clone(),
                joules: f64::INFINITY,
            },
            full_speed_seconds: seconds,
            random: Xoshiro256PlusPlus::seed_from_u64(tuning::SEED),
        })
    }

    /// The order of the best plan with mixing.
    pub fn leading_sequence(&self) -> &Sequence {
        &self.leader.sequence
    }

    /// Searches for about `steps`, unless the meter stops first.
    pub fn improve(&mut self, steps: u64, meter: &mut Meter) -> Result<(), Error> {
        let start = meter.spent();
        let after = |share: f64| start.saturating_add((share * steps as f64) as u64);
        let [windows_end, paced_end, scaling_end, reordering_end, floor_end] =
            tuning::ENERGY_SEARCH_STAGES.map(after);
        let windows = self.windows(windows_end, meter);
        self.prove_by_gpu(windows.as_ref(), meter);

        let first = self.leader.sequence.clone();
        if !meter.running() {
            return Ok(());
        }
        let paced = self.paced_order(paced_end.saturating_sub(meter.spent()), meter);
        let before_scaling = meter.spent();
        self.try_order(paced, scaling_end, meter)?;
        let mut scaling_steps = meter.spent() - before_scaling;
        // The first order is seldom the better of the two, so it is scaled only if that is cheap.
        if self.leader.joules.is_infinite()
            || before_scaling + 2 * scaling_steps < paced_end + steps / 10
        {
            let before_scaling = meter.spent();
            self.try_order(first, scaling_end, meter)?;
            scaling_steps = scaling_steps.max(meter.spent() - before_scaling);
        }
        if meter.spent() >= scaling_end {
            meter.skip_stage();
            return self.reorder_without_flow(after(1.0), meter);
        }
        self.reorder(scaling_steps, reordering_end, meter)?;

        if let Some(windows) = &windows {
            self.prove_by_waits(windows, (2 * scaling_steps).min(steps / 8), meter)?;
            self.try_every_order(windows, floor_end, meter)?;
        }
        if meter.spent() + scaling_steps < after(1.0) {
            let order = self.operations.order_of(&self.leader.sequence);
            self.keep_one_frequency(&order, after(1.0) - meter.spent(), meter)?;
        }
        meter.skip_stage();
        Ok(())
    }

    /// Scales each baseline that might beat the best plan, just as `scale_frequencies` does in a round of `steps`.
    pub fn offer_baselines(&mut self, steps: u64, meter: &mut Meter) -> Result<(), Error> {
        let step = self.tables.step;
        for baseline in Baseline::all() {
            let Ok(order) = baseline.order(&step.cluster, step.microbatches) else { continue };
            if !meter.afford(100 * step.pass_count()) {
                break;
            }
            let can_run =
                check(step, &order).is_ok_and(|plan| is_in_time(plan.makespan(), self.deadline));
            if can_run
                && self.tables.require_all(&order).is_ok()
                && self.may_beat_best(&order, steps, meter)?
            {
                self.keep_one_frequency(&order, steps, meter)?;
            }
        }
        Ok(())
    }

    fn may_beat_best(
        &mut self,
        order: &Order,
        steps: u64,
        meter: &mut Meter,
    ) -> Result<bool, Error> {
        let (operations, sequence) = (self.operations, self.operations.sequence_of(order));
        let seconds = &self.full_speed_seconds;
        let ends = operations.ends(FROM_START, sequence.iter().copied(), seconds);
        let ends_from_end = operations.ends(FROM_END, sequence.iter().rev().copied(), seconds);
        let window = |index, microbatch| {
            let pass = operations.number(index, microbatch);
            (ends[pass] - seconds[pass], ends_from_end[pass] - seconds[pass])
        };
        let floor = self.floor_by_gpu(window, meter);
        if floor >= self.best.objective() {
            return Ok(false);
        }
        let mixed = scale(self.tables, order, self.deadline, Mixing::Allowed, steps, meter)?;
        Ok(mixed.floor < self.best.objective())
    }

    pub fn offer(&mut self, plan: Plan, meter: &mut Meter) {
        self.best.offer(joules_of(&plan), || plan, meter);
    }

    fn keep_one_frequency(
        &mut self,
        order: &Order,
        steps: u64,
        meter: &mut Meter,
    ) -> Result<(), Error> {
        if meter.running() {
            let scaled = scale(self.tables, order, self.deadline, Mixing::Forbidden, steps, meter)?;
            self.offer(scaled.plan, meter);
        }
        Ok(())
    }

    /// Scales a sequence, if it is in time. Returns a floor on the energy of its order.
    fn try_order(
        &mut self,
        sequence: Sequence,
        until: u64,
        meter: &mut Meter,
    ) -> Result<f64, Error> {
        let operations = self.operations;
        if !(meter.running()
            && is_in_time(operations.makespan(&sequence, &self.full_speed_seconds), self.deadline))
        {
            return Ok(0.0);
        }
        let (order, steps) = (operations.order_of(&sequence), until.saturating_sub(meter.spent()));
        let Scaled { plan, seconds, joules, floor } =
            scale(self.tables, &order, self.deadline, Mixing::Allowed, steps, meter)?;
        self.offer(plan, meter);
        if joules <= self.leader.joules {
            for (pass, seconds) in order.passes().zip(seconds) {
                self.leader.seconds
                    [operations.number(operations.parts_of(pass)[0], pass.microbatch)] = seconds;
            }
            (self.leader.sequence, self.leader.joules) = (sequence, joules);
        }
        Ok(floor)
    }

    /// A short order for the times that the passes take if each GPU spreads its work evenly over the time that it has.
    fn paced_order(&self, steps: u64, meter: &mut Meter) -> Sequence {
        let mut paced = self.operations.clone();
        let [heads, tails] = [FROM_START, FROM_END].map(|direction| paced.lone_heads(direction));
        for on_gpu in &self.operations.on_gpu {
            let least = |times: &[f64]| {
                on_gpu.iter().map(|&index| times[index]).fold(f64::INFINITY, f64::min)
            };
            let tables = on_gpu
                .iter()
                .map(|&index| self.tables.of(paced.all[index].stage, paced.all[index].kind));
            let passes = tables.map(|table| (table, paced.microbatches as f64)).collect_vec();
            let (_, price) =
                floors::cost_of_hurrying(&passes, self.deadline - least(&heads) - least(&tails));
            for (&index, (table, _)) in on_gpu.iter().zip(passes) {
                paced.all[index].seconds = table.at_price(price).seconds;
            }
        }
        let mut search = OrderSearch::new(&paced, Goal::Reach(0.0), meter);
        search.offer_baselines(self.tables.step, meter);
        search.improve_without_proof(steps, meter);
        search.best.plan().clone()
    }

    /// Anneals the leading order, and scales the result. Scaling an order takes about `scaling_steps`.
    fn reorder(&mut self, scaling_steps: u64, until: u64, meter: &mut Meter) -> Result<(), Error> {
        for (heat, share) in tuning::ENERGY_HEATS {
            let left = until.saturating_sub(meter.spent());
            let steps = ((share * left as f64) as u64).saturating_sub(scaling_steps);
            let (problem, start) = (
                (self.tables, self.operations),
                (&self.leader.sequence[..], &self.leader.seconds[..]),
            );
            // A run that is shorter than the scaling after it leaves its steps to the next run.
            if steps >= scaling_steps
                && let Some((sequence, _)) =
                    anneal(problem, start, self.deadline, (heat, steps), &mut self.random, meter)
            {
                self.try_order(sequence, meter.spent() + 2 * scaling_steps.max(steps), meter)?;
            }
        }
        Ok(())
    }

    /// For a step on which the flow solver is too slow: the plan follows the times that annealing ends with.
    fn reorder_without_flow(&mut self, until: u64, meter: &mut Meter) -> Result<(), Error> {
        let (problem, start) =
            ((self.tables, self.operations), (&self.leader.sequence[..], &self.leader.seconds[..]));
        let run = (tuning::COOL_ENERGY_HEAT, until.saturating_sub(meter.spent()));
        if let Some((sequence, seconds)) =
            anneal(problem, start, self.deadline, run, &mut self.random, meter)
            && is_in_time(
                self.operations.makespan(&sequence, &self.full_speed_seconds),
                self.deadline,
            )
        {
            self.offer(
                follow_times(self.tables, self.operations, &sequence, &seconds, self.deadline)?,
                meter,
            );
        }
        Ok(())
    }

    /// What holds for every order that meets the deadline. `None` if the step is too large for the steps.
    fn windows(&self, until: u64, meter: &mut Meter) -> Option<Windows<'a>> {
        let is_affordable = meter.spent() + narrowing::steps(self.operations) as u64 <= until;
        (is_affordable && Windows::size(self.operations) <= MOST_WINDOW_NUMBERS && meter.running())
            .then_some(())?;
        let mut windows = Windows::new(self.operations);
        (narrow(&mut windows, self.latest_end, until, meter) != Narrowing::RuledOut
            && meter.running())
        .then_some(windows)
    }

    fn prove_by_gpu(&mut self, windows: Option<&Windows<'_>>, meter: &mut Meter) {
        let [heads, tails] =
            [FROM_START, FROM_END].map(|direction| self.operations.lone_heads(direction));
        let window = |index, microbatch| match windows {
            Some(windows) => (windows.head(index, microbatch), windows.tail(index, microbatch)),
            None => (heads[index], tails[index]),
        };
        let floor = self.floor_by_gpu(window, meter);
        self.best.prove(floor, meter);
    }

    /// `window` gives the head and the tail for an operation and a microbatch.
    fn floor_by_gpu(&self, window: impl Fn(usize, usize) -> (f64, f64), meter: &mut Meter) -> f64 {
        let operations = self.operations;
        let passes_of = |&index: &usize| {
            let (heads, tails) =
                (0..operations.microbatches).map(|microbatch| window(index, microbatch)).unzip();
            Passes {
                table: self.tables.of(operations.all[index].stage, operations.all[index].kind),
                heads,
                tails,
            }
        };
        let of_gpu = |on_gpu: &Vec<usize>| {
            floors::of_gpu(&on_gpu.iter().map(passes_of).collect_vec(), self.latest_end, meter)
        };
        self.tables.idle_joules(self.deadline) + operations.on_gpu.iter().map(of_gpu).sum::<f64>()
    }

    fn prove_by_waits(
        &mut self,
        windows: &Windows<'_>,
        steps: u64,
        meter: &mut Meter,
    ) -> Result<(), Error> {
        if meter.running() {
            let floor = floors::of_waits(self.tables, windows, self.latest_end, steps, meter)?;
            let lateness = self.tables.idle_joules(self.latest_end - self.deadline);
            self.best.prove(floor - lateness, meter);
        }
        Ok(())
    }

    /// A tiny step has so few orders that each can be scaled.
    fn try_every_order(
        &mut self,
        windows: &Windows<'_>,
        until: u64,
        meter: &mut Meter,
    ) -> Result<(), Error> {
        if self.operations.pass_count() > tuning::MOST_PASSES_FOR_EVERY_ORDER {
            return Ok(());
        }
        let mut floor = Ok(f64::INFINITY);
        let is_complete =
            visit_orders(windows, self.latest_end, until, meter, |sequence, meter| {
                if let Ok(least) = floor {
                    floor =
                        self.try_order(sequence, until, meter).map(|of_order| of_order.min(least));
                }
                self.latest_end
            });
        let floor = floor?;
        if is_complete {
            self.best.prove(floor, meter);
        }
        Ok(())
    }
}

/// The tables have shown that the step's energy is known.
pub(super) fn joules_of(plan: &Plan) -> f64 {
    plan.joules().unwrap_or(f64::INFINITY)
}
