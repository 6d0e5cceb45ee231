//! The cheapest machines for a load by a deadline, where nobody waits for the source: a
//! multiple-choice knapsack over how long each is kept.
//!
//! Of equal machines, all but one are unused, kept to their last whole billing step, or kept to the
//! deadline, so they are decided in a few bundles. The linear relaxation gives a price for load. Items
//! are then taken in order of how near they are to changing at that price, and only the undominated
//! (cost, load) states that could still beat the best are kept (after Pisinger 1995).

use loadplan_core::solver::Meter;

use crate::model::{Line, Node, Problem};

/// A machine with more billing steps counts as billed continuously in the bound.
const MOST_STEPS: f64 = 256.0;

/// Keeps the states within about 200 MB.
const MOST_DECISIONS: usize = 4_000_000;

const NONE: u32 = u32::MAX;

/// The cheapest choice found, and a floor on the cost of any.
pub(crate) struct Rentals {
    /// Each used worker, and until when it is kept.
    pub ends: Vec<(usize, f64)>,
    pub floor: f64,
}

#[derive(Clone, Copy, Default)]
struct Rental {
    end: f64,
    cost: f64,
    load: f64,
}

/// Equal machines that are all kept for as long.
struct Item<'a> {
    workers: &'a [usize],
    node: &'a Node,
    line: Line,
    /// Unused, to the last whole step, and to the deadline. The second may equal the first.
    corners: [Rental; 3],
    /// Whether it is the one machine of its type that may end anywhere.
    is_flexible: bool,
    /// Its corner in the relaxation.
    base: usize,
}

#[derive(Clone, Copy)]
struct State {
    cost: f64,
    load: f64,
    /// The item that takes just what is missing; its fixed time is in `cost`.
    filler: u32,
    last_decision: u32,
}

#[derive(Clone, Copy)]
struct Decision {
    previous: u32,
    item: u32,
    end: f64,
}

/// `None` if the machines cannot end `load` in time. It stops early with the meter.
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
    let mut items = Vec::with_capacity(usable.len());
    for equal in usable.chunk_by(|a, b| node(a) == node(b)) {
        let (line, mut taken) = (problem.lines[equal[0]], 0);
        // Any three-way split of a number can be made of bundles that grow by at most a half.
        while taken < equal.len() {
            let size = (1 + taken.saturating_sub(1) / 2).min(equal.len() - taken);
            let workers = &equal[taken..taken + size];
            items.push(Item::new(
                workers,
                node(&equal[0]),
                line,
                deadline.min(line.end_of(load).next_up()),
                taken == 0,
            ));
            taken += size;
        }
    }
    // The bill's tolerance is what makes up for this.
    let mut knapsack = Knapsack::relax(items, load * (1.0 - 1e-13))?;
    let mut floor = knapsack.search(meter);
    // A plan may fall short by a rounding error, which matters where the last bit of load is very dear.
    let rounding = 4e-12 * load * knapsack.price;
    if rounding > 3e-10 * floor {
        floor -= rounding;
    }
    Some(Rentals { ends: knapsack.ends(), floor })
}

impl<'a> Item<'a> {
    fn new(
        workers: &'a [usize],
        node: &'a Node,
        line: Line,
        deadline: f64,
        is_flexible: bool,
    ) -> Self {
        let mut item =
            Self { workers, node, line, corners: Default::default(), is_flexible, base: 0 };
        let step = node.billing_step;
        let whole =
            if step > 0.0 { (step * (deadline / step).floor()).min(deadline) } else { deadline };
        item.corners = [Rental::default(), item.until(whole), item.until(deadline)];
        item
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

    /// The least that more load costs, and the most that less load saves, for each unit.
    fn margins(&self) -> (f64, f64) {
        let more = (0..3).filter_map(|corner| self.rate(self.base, corner));
        let less = (0..3).filter_map(|corner| self.rate(corner, self.base));
        (more.fold(f64::INFINITY, f64::min), less.fold(0.0, f64::max))
    }

    fn is_finely_billed(&self) -> bool {
        self.corners[1].end - self.line.fixed > MOST_STEPS * self.node.billing_step
            && self.corners[1].load > 0.0
    }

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
    items: Vec<Item<'a>>,
    wanted: f64,
    /// Of a unit of load, in the relaxation.
    price: f64,
    start: State,
    decisions: Vec<Decision>,
    /// A state that ends the load, and what that really costs.
    best: (State, f64),
}

impl<'a> Knapsack<'a> {
    /// Takes the cheapest steps along the items' lower hulls, until the next would pass the load.
    fn relax(mut items: Vec<Item<'a>>, wanted: f64) -> Option<Self> {
        let mut steps = Vec::with_capacity(2 * items.len());
        for (index, item) in items.iter().enumerate() {
            match (item.rate(0, 1), item.rate(1, 2)) {
                (Some(first), Some(second)) if first <= second => {
                    steps.extend([(first, index, 1), (second, index, 2)]);
                }
                _ => steps.extend(item.rate(0, 2).map(|rate| (rate, index, 2))),
            }
        }
        steps.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then((a.1, a.2).cmp(&(b.1, b.2))));
        let mut start = State { cost: 0.0, load: 0.0, filler: NONE, last_decision: NONE };
        for (price, index, corner) in steps {
            let item = &mut items[index];
            let (from, to) = (item.corners[item.base], item.corners[corner]);
            let (cost, load) = (start.cost + to.cost - from.cost, start.load + to.load - from.load);
            if load >= wanted {
                let decisions = vec![Decision { previous: NONE, item: index as u32, end: to.end }];
                let best = (State { cost, load, last_decision: 0, ..start }, cost);
                return Some(Self { items, wanted, price, start, decisions, best });
            }
            (item.base, start.cost, start.load) = (corner, cost, load);
        }
        None
    }

    /// Returns the floor.
    fn search(&mut self, meter: &mut Meter) -> f64 {
        let price = self.price;
        let relaxed = self.start.cost + price * (self.wanted - self.start.load);
        let mut order: Vec<_> = self.items.iter().map(Item::margins).zip(0..).collect();
        let distance = |&((more, less), _): &((f64, f64), u32)| (more - price).min(price - less);
        order.sort_unstable_by(|a, b| distance(a).total_cmp(&distance(b)).then(a.1.cmp(&b.1)));
        // From here on, each entry has the margins of all the items after it.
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
            if floor * (1.0 + meter.target_gap()) >= self.best.1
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

    /// The states after one more item, in which no change costs more than `slack` beyond the price.
    /// `None` if the meter stops.
    fn decide(
        &mut self,
        states: &[State],
        index: u32,
        margins: (f64, f64),
        slack: f64,
        meter: &mut Meter,
    ) -> Option<Vec<State>> {
        let item = &self.items[index as usize];
        let base = item.corners[item.base];
        let is_promising = |rental: &Rental| {
            rental.cost - base.cost - self.price * (rental.load - base.load) < slack
        };
        let mut changes: Vec<_> = item
            .rentals()
            .filter(|rental| rental.load != base.load && is_promising(rental))
            .map(|rental| (rental, NONE))
            .collect();
        let idle = Rental { end: f64::NAN, cost: item.node.price * item.line.fixed, load: 0.0 };
        if item.is_flexible
            && item.is_finely_billed()
            && (is_promising(&idle) || is_promising(&item.corners[1]))
        {
            changes.push((idle, index));
        }
        meter.afford(20 + 12 * states.len() * (1 + changes.len())).then_some(())?;

        // Each candidate has the end that it decides, unless it keeps the base.
        let mut candidates: Vec<(State, Option<f64>)> =
            states.iter().map(|&state| (state, None)).collect();
        for (rental, filler) in changes {
            for state in states.iter().filter(|state| filler == NONE || state.filler == NONE) {
                let (cost, load) =
                    (state.cost + rental.cost - base.cost, state.load + rental.load - base.load);
                let changed = State { cost, load, filler: filler.min(state.filler), ..*state };
                if self.floor_of(&changed, margins) < self.best.1 * (1.0 - 1e-10) {
                    candidates.push((changed, Some(rental.end)));
                }
            }
        }
        candidates.sort_by(|(a, _), (b, _)| {
            a.filler.cmp(&b.filler).then(a.cost.total_cmp(&b.cost)).then(b.load.total_cmp(&a.load))
        });
        candidates
            .dedup_by(|(next, _), (kept, _)| next.filler == kept.filler && next.load <= kept.load);
        let mut kept = Vec::with_capacity(candidates.len());
        for (mut state, end) in candidates {
            if let Some(end) = end {
                self.decisions.push(Decision { previous: state.last_decision, item: index, end });
                state.last_decision = self.decisions.len() as u32 - 1;
            }
            if let Some(cost) = self.real_cost(&state).filter(|&cost| cost < self.best.1) {
                self.best = (state, cost);
            }
            kept.push(state);
        }
        kept.retain(|state| self.floor_of(state, margins) < self.best.1 * (1.0 - 1e-10));
        Some(kept)
    }

    /// With the items to come at their margins.
    fn floor_of(&self, state: &State, (more, less): (f64, f64)) -> f64 {
        let settle = |missing: f64| if missing > 0.0 { more * missing } else { less * missing };
        let missing = self.wanted - state.load;
        let Some(filler) = self.items.get(state.filler as usize) else {
            return state.cost + settle(missing);
        };
        let (rate, most) = (filler.node.price * filler.line.rate, filler.corners[1].load);
        let costs =
            [0.0, missing.clamp(0.0, most), most].map(|load| rate * load + settle(missing - load));
        state.cost + costs.into_iter().fold(f64::INFINITY, f64::min)
    }

    /// `None` unless it ends the load.
    fn real_cost(&self, state: &State) -> Option<f64> {
        let missing = self.wanted - state.load;
        match self.items.get(state.filler as usize) {
            None => (missing <= 0.0).then_some(state.cost),
            Some(Item { node, line, corners, .. }) => (missing > 0.0 && missing <= corners[1].load)
                .then(|| state.cost - node.price * line.fixed + node.bill(line.end_of(missing))),
        }
    }

    fn ends(&self) -> Vec<(usize, f64)> {
        let (state, _) = self.best;
        let mut ends: Vec<f64> =
            self.items.iter().map(|item| item.corners[item.base].end).collect();
        let mut next = state.last_decision;
        while let Some(decision) = self.decisions.get(next as usize) {
            (ends[decision.item as usize], next) = (decision.end, decision.previous);
        }
        if let Some(filler) = self.items.get(state.filler as usize) {
            ends[state.filler as usize] = filler.line.end_of(self.wanted - state.load).next_up();
        }
        let used = self.items.iter().zip(ends).filter(|&(_, end)| end > 0.0);
        used.flat_map(|(item, end)| item.workers.iter().map(move |&worker| (worker, end))).collect()
    }
}
