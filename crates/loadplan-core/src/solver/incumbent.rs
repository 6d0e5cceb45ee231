//! The best plan and the best bound of a search.

use super::{Meter, Sense, gap_between};
use crate::Solution;

/// How many earlier bounds are kept, to fall back on if a plan refutes a later one.
const BOUNDS_KEPT: usize = 64;

/// Reports a bound that a plan has refuted. It panics in our tests, and does nothing in a user's program.
#[track_caller]
pub fn report_false_bound(objective: f64, bound: f64) {
    if cfg!(all(feature = "strict-bounds", debug_assertions)) {
        panic!("a plan of {objective:e} refutes the bound {bound:e}");
    }
}

/// The best plan and the best bound so far. It keeps a [`Meter`] told of both.
///
/// A bound that a plan refutes is a fault of ours. It fails our tests, and for a user it gives way
/// to the best earlier bound that still holds, so that it never passes for a proof of optimality.
#[derive(Clone, Debug)]
pub struct Incumbent<Plan> {
    sense: Sense,
    plan: Plan,
    objective: f64,
    /// From the weakest to the strongest; never empty.
    bounds: Vec<f64>,
    on_false_bound: fn(f64, f64),
}

impl<Plan: Default> Incumbent<Plan> {
    /// Starts without a plan.
    pub fn empty(sense: Sense) -> Self {
        Self::holding(sense, Plan::default(), sense.extremes().0)
    }
}

impl<Plan> Incumbent<Plan> {
    /// Starts from a first plan. The meter hears of it with the first bound.
    pub fn holding(sense: Sense, plan: Plan, objective: f64) -> Self {
        Self {
            sense,
            plan,
            objective,
            bounds: vec![sense.extremes().1],
            on_false_bound: report_false_bound,
        }
    }

    /// The best plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Its objective; infinite until there is a plan.
    pub fn objective(&self) -> f64 {
        self.objective
    }

    /// The best bound.
    pub fn bound(&self) -> f64 {
        self.bounds[self.bounds.len() - 1]
    }

    /// Keeps the plan if it is the best so far, and says whether it did.
    ///
    /// Once the budget has cut the search short, only a first plan is kept. A later plan would come from
    /// unfinished work, which a larger budget might finish worse. More budget would then give a worse plan.
    pub fn offer(
        &mut self,
        objective: f64,
        plan: impl FnOnce() -> Plan,
        meter: &mut Meter,
    ) -> bool {
        (!meter.is_cut_short() || self.objective.is_infinite())
            && self.offer_on_any_budget(objective, plan, meter)
    }

    /// As [`offer`](Self::offer), for a plan that every larger budget would consider too.
    pub fn offer_on_any_budget(
        &mut self,
        objective: f64,
        plan: impl FnOnce() -> Plan,
        meter: &mut Meter,
    ) -> bool {
        let is_better = self.sense.prefers(objective, self.objective);
        if is_better {
            (self.plan, self.objective) = (plan(), objective);
            self.tell(meter);
        }
        is_better
    }

    /// Takes note that no plan does better than `bound`. NaN proves nothing.
    pub fn prove(&mut self, bound: f64, meter: &mut Meter) {
        if self.sense.prefers(self.bound(), bound) {
            if self.bounds.len() == BOUNDS_KEPT {
                self.bounds = self.bounds.iter().copied().step_by(2).collect();
            }
            self.bounds.push(bound);
        }
        self.tell(meter);
    }

    /// Ends the search. `build` makes the caller's plan, and gives the objective of that.
    pub fn finish<Built>(
        self,
        meter: &mut Meter,
        build: impl FnOnce(Plan) -> (Built, f64),
    ) -> Solution<Built> {
        let Self { sense, plan, bounds, on_false_bound, .. } = self;
        let (plan, objective) = build(plan);
        let mut built = Incumbent { sense, plan, objective, bounds, on_false_bound };
        built.tell(meter);
        meter.report();
        let (bound, stop_reason) = (built.stated_bound(), meter.stop_reason());
        Solution { plan: built.plan, objective, bound, stop_reason }
    }

    fn tell(&mut self, meter: &mut Meter) {
        while self.bounds.len() > 1 && self.sense.refutes(self.objective, self.bound()) {
            (self.on_false_bound)(self.objective, self.bound());
            self.bounds.pop();
        }
        if self.objective.is_finite() {
            meter.record(self.objective, self.stated_bound());
        }
    }

    /// The bound, or the objective if only rounding tells them apart.
    fn stated_bound(&self) -> f64 {
        if gap_between(self.objective, self.bound()) == 0.0 { self.objective } else { self.bound() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Budget, StopReason};

    fn solve(sense: Sense, bounds: &[f64], objective: f64) -> Solution<()> {
        let (mut best, mut meter) = (Incumbent::empty(sense), Meter::limited_to(u64::MAX));
        best.on_false_bound = |_, _| {};
        bounds.iter().for_each(|&bound| best.prove(bound, &mut meter));
        best.offer(objective, || (), &mut meter);
        best.finish(&mut meter, |plan| (plan, objective))
    }

    #[test]
    fn a_false_bound_gives_way_to_the_best_one_that_holds() {
        for (sense, bounds, expected) in [
            (Sense::Minimize, &[6.0, 8.0, f64::NAN, 10.1, 12.0][..], 8.0),
            (Sense::Minimize, &[10.000_001], 0.0),
            (Sense::Maximize, &[15.0, 9.0], 15.0),
        ] {
            let solution = solve(sense, bounds, 10.0);
            assert_eq!(
                (solution.bound(), solution.stop_reason()),
                (expected, StopReason::Exhausted)
            );
            assert!(!solution.is_optimal());
        }
    }

    #[test]
    fn rounding_is_no_fault() {
        let solution = solve(Sense::Minimize, &[10.0 + 1e-9], 10.0);
        assert_eq!((solution.bound(), solution.stop_reason()), (10.0, StopReason::TargetReached));
    }

    #[test]
    fn only_a_first_plan_is_kept_after_the_limit() {
        let mut meter = Meter::start(&Budget::default().with_work_limit(5), 100).unwrap();
        let mut best = Incumbent::empty(Sense::Minimize);
        assert!(!meter.spend(5));
        assert!(best.offer(2.0, || "first", &mut meter));
        assert!(!best.offer(1.0, || "unfinished", &mut meter));
        assert!(best.offer_on_any_budget(1.5, || "promised", &mut meter));
    }
}
