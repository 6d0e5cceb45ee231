//! The cheapest workers for a load by a deadline, if none waits for the source. This is a multiple-choice
//! knapsack problem, in which the choice for each worker is how long to rent it.
//!
//! Among equal workers, at most one needs to end at an odd time. Each of the others is unused, rented to
//! its last whole billing step before the deadline, or rented to the deadline. So equal workers are
//! decided in a few *bundles*, and those three rentals are a bundle's *corners*.
//!
//! The linear relaxation puts each bundle at a corner, and gives a price for a unit of load. The search
//! then reconsiders the bundles one by one, first those that come nearest to changing at that price. It keeps
//! only the (cost, load) states that no other dominates and that could still beat the best (after Pisinger 1995).

use loadplan_core::solver::Meter;

use crate::model::{Line, Node, Problem};
use crate::tolerance::{NEGLIGIBLE_GAIN, NEGLIGIBLE_SHARE, SUM_ROUNDING};

/// A worker with more billing steps than this before the deadline is bounded as if billed continuously.
const MOST_STEPS: f64 = 256.0;

/// The search stops beyond this many decisions, which keeps its memory within about 200 MB.
const MOST_DECISIONS: usize = 4_000_000;

const NONE: u32 = u32::MAX;

/// The cheapest choice found, and a floor on the cost of any.
pub(crate) struct Rentals {
    /// Each used worker, and until when it is rented.
    pub ends: Vec<(usize, f64)>,
    pub floor: f64,
}

#[derive(Clone, Copy, Default)]
struct Rental {
    end: f64,
    cost: f64,
    load: f64,
}

/// Equal workers that are all rented until the same time.
struct Bundle<'a> {
    workers: &'a [usize],
    node: &'a Node,
    line: Line,
    /// Unused, rented to the last whole step, and rented to the deadline. Two of them may be equal.
    corners: [Rental; 3],
    /// Whether the bundle is the single worker of its type whose rental may end between the corners.
    is_flexible: bool,
    /// The index of the corner that the relaxation chose.
    base: usize,
}

/// A rental for every bundle: that of the relaxation, unless a decision says otherwise.
#[derive(Clone, Copy)]
struct State {
    cost: f64,
    load: f64,
    /// A finely billed worker who takes just the load that is still missing, or `NONE`. `cost` includes
    /// that worker's fixed time, but not its time for the load.
    filler: u32,
    last_decision: u32,
}

/// The choice to rent one bundle until `end`. A state's decisions form a linked list through `previous`.
#[derive(Clone, Copy)]
struct Decision {
    previous: u32,
    bundle: u32,
    end: f64,
}

/// `None` if the workers cannot end `load` in time. If the meter stops, the result is the best so far.
pub(crate) fn cheapest(
    problem: &Problem,
    load: f64,
    deadline: f64,
    meter: &mut Meter,
) -> Option<Rentals> {
    let mut usable = problem.usable_by(deadline);
    let node = |&worker: &usize| &problem.nodes[worker];
    usable.sort_by(|a, b| node(a).partial_cmp(node(b)).unwrap_or(std::cmp::Ordering::Equal));
    meter.spend(100 * usable.len() + problem.nodes.len());
    let mut bundles = Vec::with_capacity(usable.len());
    for equal in usable.chunk_by(|a, b| node(a) == node(b)) {
        let (line, mut taken) = (problem.lines[equal[0]], 0);
        // No bundle has much over half as many workers as all earlier bundles together, so whole bundles can divide the
        // equal workers among the three corners in any numbers.
        while taken < equal.len() {
            let size = (1 + taken.saturating_sub(1) / 2).min(equal.len() - taken);
            let workers = &equal[taken..taken + size];
            let latest_end = deadline.min(line.end_of_part(load).next_up());
            bundles.push(Bundle::new(workers, node(&equal[0]), line, latest_end, taken == 0));
            taken += size;
        }
    }
    // Ask for a rounding error less than the load. The workers later absorb that rest without a further billing step.
    let mut knapsack = Knapsack::relax(bundles, load * (1.0 - SUM_ROUNDING))?;
    let mut floor = knapsack.search(meter);
    // A valid plan may fall short of the load by a rounding error. If the last unit of load is very dear, such a plan
    // could cost less than the floor, so the floor is lowered by that saving.
    let rounding = 4.0 * NEGLIGIBLE_SHARE * load * knapsack.price;
    if rounding > 3.0 * NEGLIGIBLE_GAIN * floor {
        floor -= rounding;
    }
    Some(Rentals { ends: knapsack.ends(), floor })
}

impl<'a> Bundle<'a> {
    fn new(
        workers: &'a [usize],
        node: &'a Node,
        line: Line,
        deadline: f64,
        is_flexible: bool,
    ) -> Self {
        let mut bundle =
            Self { workers, node, line, corners: Default::default(), is_flexible, base: 0 };
        let step = node.billing_step;
        let whole =
            if step > 0.0 { (step * (deadline / step).floor()).min(deadline) } else { deadline };
        bundle.corners = [Rental::default(), bundle.until(whole), bundle.until(deadline)];
        bundle
    }

    fn until(&self, end: f64) -> Rental {
        let count = self.workers.len() as f64;
        match self.line.load_by(end) {
            0.0 => Rental::default(),
            load => Rental { end, cost: count * self.node.bill(end), load: count * load },
        }
    }

    /// The cost of each further unit of load from one corner to another.
    fn rate(&self, from: usize, to: usize) -> Option<f64> {
        let (from, to) = (self.corners[from], self.corners[to]);
        (to.load > from.load).then(|| (to.cost - from.cost) / (to.load - from.load))
    }

    /// Starting from the relaxation's corner: the least that a further unit of load costs, and the most that
    /// dropping a unit saves.
    fn margins(&self) -> (f64, f64) {
        let more = (0..3).filter_map(|corner| self.rate(self.base, corner));
        let less = (0..3).filter_map(|corner| self.rate(corner, self.base));
        (more.fold(f64::INFINITY, f64::min), less.fold(0.0, f64::max))
    }

    fn is_finely_billed(&self) -> bool {
        self.corners[1].end - self.line.fixed > MOST_STEPS * self.node.billing_step
            && self.corners[1].load > 0.0
    }

    /// The corners and, for a flexible worker, each earlier billing step.
    fn rentals(&self) -> impl Iterator<Item = Rental> {
        let step = self.node.billing_step;
        let has_steps = self.is_flexible && !self.is_finely_billed() && step > 0.0;
        let last = self.corners[1].end;
        let earlier =
            (1..=MOST_STEPS as u32).map(move |steps| self.until(last - step * f64::from(steps)));
        self.corners
            .into_iter()
            .chain(earlier.take_while(move |rental| has_steps && rental.load > 0.0))
    }
}

struct Knapsack<'a> {
    bundles: Vec<Bundle<'a>>,
    wanted: f64,
    /// The cost of the last unit of load in the relaxation.
    price: f64,
    /// The relaxation without its last step, which is the only fractional one.
    start: State,
    decisions: Vec<Decision>,
    /// The cheapest state so far that does the whole load, and its true cost.
    best: (State, f64),
}

impl<'a> Knapsack<'a> {
    /// Solves the relaxation. It moves bundles to later corners, in order of cost per unit of load, until the
    /// next move would complete the load.
    fn relax(mut bundles: Vec<Bundle<'a>>, wanted: f64) -> Option<Self> {
        // Each move is (cost per unit of load, bundle, new corner), along the lower hull of the bundle's corners.
        let mut steps = Vec::with_capacity(2 * bundles.len());
        for (index, bundle) in bundles.iter().enumerate() {
            match (bundle.rate(0, 1), bundle.rate(1, 2)) {
                (Some(first), Some(second)) if first <= second => {
                    steps.extend([(first, index, 1), (second, index, 2)]);
                }
                _ => steps.extend(bundle.rate(0, 2).map(|rate| (rate, index, 2))),
            }
        }
        steps.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then((a.1, a.2).cmp(&(b.1, b.2))));
        let mut start = State { cost: 0.0, load: 0.0, filler: NONE, last_decision: NONE };
        for (price, index, corner) in steps {
            let bundle = &mut bundles[index];
            let (from, to) = (bundle.corners[bundle.base], bundle.corners[corner]);
            let (cost, load) = (start.cost + to.cost - from.cost, start.load + to.load - from.load);
            if load >= wanted {
                let decisions =
                    vec![Decision { previous: NONE, bundle: index as u32, end: to.end }];
                let best = (State { cost, load, last_decision: 0, ..start }, cost);
                return Some(Self { bundles, wanted, price, start, decisions, best });
            }
            (bundle.base, start.cost, start.load) = (corner, cost, load);
        }
        None
    }

    /// Improves `best`, and returns a floor on the cost.
    fn search(&mut self, meter: &mut Meter) -> f64 {
        let price = self.price;
        let relaxed = self.start.cost + price * (self.wanted - self.start.load);
        let mut order: Vec<_> = self.bundles.iter().map(Bundle::margins).zip(0..).collect();
        let distance = |&((more, less), _): &((f64, f64), u32)| (more - price).min(price - less);
        order.sort_unstable_by(|a, b| distance(a).total_cmp(&distance(b)).then(a.1.cmp(&b.1)));
        // Replaces each bundle's margins by the most favourable ones among the bundles after it.
        let mut after = (f64::INFINITY, 0.0_f64);
        for (margins, _) in order.iter_mut().rev() {
            let (more, less) = std::mem::replace(margins, after);
            after = (after.0.min(more), after.1.max(less));
        }
        let (mut states, mut floor) = (vec![self.start], relaxed);
        for (margins, index) in order {
            if states.is_empty() {
                break;
            }
            if floor * (1.0 + meter.budget().target_gap()) >= self.best.1
                || self.decisions.len() > MOST_DECISIONS
            {
                return floor;
            }
            let Some(kept) = self.decide(&states, index, margins, self.best.1 - relaxed, meter)
            else {
                return floor;
            };
            let floors = kept.iter().map(|state| self.floor_of(state, margins));
            floor = floor.max(floors.fold(self.best.1, f64::min));
            states = kept;
        }
        floor
    }

    /// The states after deciding one more bundle, or `None` if the meter stops. A rental is tried only if it
    /// costs less than `slack` more than its load is worth at the relaxation's price.
    fn decide(
        &mut self,
        states: &[State],
        index: u32,
        margins: (f64, f64),
        slack: f64,
        meter: &mut Meter,
    ) -> Option<Vec<State>> {
        let bundle = &self.bundles[index as usize];
        let base = bundle.corners[bundle.base];
        let is_promising = |rental: &Rental| {
            rental.cost - base.cost - self.price * (rental.load - base.load) < slack
        };
        let mut changes: Vec<_> = bundle
            .rentals()
            .filter(|rental| rental.load != base.load && is_promising(rental))
            .map(|rental| (rental, NONE))
            .collect();
        // The option to make this worker the filler. Its end is unknown until the state's missing load is final.
        let idle = Rental { end: f64::NAN, cost: bundle.node.price * bundle.line.fixed, load: 0.0 };
        if bundle.is_flexible
            && bundle.is_finely_billed()
            && (is_promising(&idle) || is_promising(&bundle.corners[1]))
        {
            changes.push((idle, index));
        }
        meter.afford(20 + 12 * states.len() * (1 + changes.len())).then_some(())?;

        // Each candidate comes with the bundle's new end, or `None` if the bundle stays at its corner.
        let mut candidates: Vec<(State, Option<f64>)> =
            states.iter().map(|&state| (state, None)).collect();
        for (rental, filler) in changes {
            for state in states.iter().filter(|state| filler == NONE || state.filler == NONE) {
                let (cost, load) =
                    (state.cost + rental.cost - base.cost, state.load + rental.load - base.load);
                let changed = State { cost, load, filler: filler.min(state.filler), ..*state };
                if self.floor_of(&changed, margins) < self.best.1 * (1.0 - NEGLIGIBLE_GAIN) {
                    candidates.push((changed, Some(rental.end)));
                }
            }
        }
        // Among states with the same filler, drop each state that costs no less than another and does no more load.
        candidates.sort_by(|(a, _), (b, _)| {
            a.filler.cmp(&b.filler).then(a.cost.total_cmp(&b.cost)).then(b.load.total_cmp(&a.load))
        });
        candidates
            .dedup_by(|(next, _), (kept, _)| next.filler == kept.filler && next.load <= kept.load);
        let mut kept = Vec::with_capacity(candidates.len());
        for (mut state, end) in candidates {
            if let Some(end) = end {
                self.decisions.push(Decision { previous: state.last_decision, bundle: index, end });
                state.last_decision = self.decisions.len() as u32 - 1;
            }
            if let Some(cost) = self.real_cost(&state).filter(|&cost| cost < self.best.1) {
                self.best = (state, cost);
            }
            kept.push(state);
        }
        kept.retain(|state| self.floor_of(state, margins) < self.best.1 * (1.0 - NEGLIGIBLE_GAIN));
        Some(kept)
    }

    /// A floor on the final cost of `state`, if the undecided bundles can add or drop load at these margins.
    fn floor_of(&self, state: &State, (more, less): (f64, f64)) -> f64 {
        let settle = |missing: f64| if missing > 0.0 { more * missing } else { less * missing };
        let missing = self.wanted - state.load;
        let Some(filler) = self.bundles.get(state.filler as usize) else {
            return state.cost + settle(missing);
        };
        // The cost is piecewise linear in the filler's load, so it is least at no load, the missing load or the most.
        let (rate, most) = (filler.node.price * filler.line.rate, filler.corners[1].load);
        let costs =
            [0.0, missing.clamp(0.0, most), most].map(|load| rate * load + settle(missing - load));
        state.cost + costs.into_iter().fold(f64::INFINITY, f64::min)
    }

    /// The cost with the filler's true bill, or `None` if the state does not do the whole load.
    fn real_cost(&self, state: &State) -> Option<f64> {
        let missing = self.wanted - state.load;
        match self.bundles.get(state.filler as usize) {
            None => (missing <= 0.0).then_some(state.cost),
            Some(Bundle { node, line, corners, .. }) => (missing > 0.0
                && missing <= corners[1].load)
                .then(|| state.cost - node.price * line.fixed + node.bill(line.end_of(missing))),
        }
    }

    fn ends(&self) -> Vec<(usize, f64)> {
        let (state, _) = self.best;
        let mut ends: Vec<f64> =
            self.bundles.iter().map(|bundle| bundle.corners[bundle.base].end).collect();
        let mut next = state.last_decision;
        while let Some(decision) = self.decisions.get(next as usize) {
            (ends[decision.bundle as usize], next) = (decision.end, decision.previous);
        }
        if let Some(filler) = self.bundles.get(state.filler as usize) {
            ends[state.filler as usize] = filler.line.end_of(self.wanted - state.load).next_up();
        }
        let used = self.bundles.iter().zip(ends).filter(|&(_, end)| end > 0.0);
        used.flat_map(|(bundle, end)| bundle.workers.iter().map(move |&worker| (worker, end)))
            .collect()
    }
}
