//! Any item may go to any worker.
//!
//! The items are first handed out from the heaviest down, each to the worker with the most room left. Then
//! exchanges of items relieve the worker who ends last. For a few items, a complete search follows.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BTreeSet, BinaryHeap};

use ordered_float::OrderedFloat;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::contiguous;
use super::search::ItemSearch;
use crate::model::Line;
use crate::tolerance::{NEGLIGIBLE_GAIN, SUM_ROUNDING};

/// Up to this many items, every assignment is searched.
const MOST_SEARCHED_ITEMS: usize = 30;

/// The complete search prunes only if the room left is short of the weight left by this share, far above rounding.
const ROOM_MARGIN: f64 = 1e-6;

/// Of a worker's items, about this many are tried in one exchange.
const MOST_TRIED: usize = 128;

/// This many items are sorted, or handed out, between two looks at the clock.
const ITEMS_AT_ONCE: usize = 250_000;

const STEPS_PER_ITEM: usize = 30;

pub(crate) fn solve(search: &mut ItemSearch) {
    let weights = search.weights;
    // Sorting so many items takes too long for a first plan, which nothing may interrupt.
    if weights.len() > ITEMS_AT_ONCE {
        contiguous::offer_in_fleet_order(search);
    }
    if search.must_stop_before(STEPS_PER_ITEM * weights.len()) {
        return;
    }
    let mut heaviest_first: Vec<_> =
        (0..).zip(weights).map(|(item, &weight)| (weight, item)).collect();
    heaviest_first.retain(|item| item.0 > 0.0);
    let sorted = sort_by_falling_weight(search, &mut heaviest_first);
    if sorted.is_none() {
        return;
    }
    if let Some(first) = by_most_room(search, &heaviest_first) {
        search.offer(first);
    }
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    while search.meter.running() && search.meter.has_time_for(20 * weights.len()) {
        Exchanges::new(search, &heaviest_first).improve(search, &mut rng);
        if heaviest_first.len() <= MOST_SEARCHED_ITEMS && search.meter.running() {
            let (loads, owners) = (vec![0.0; search.lines.len()], search.best.plan().clone());
            if (Enumeration { items: &heaviest_first, loads, owners }).extend(search, 0) {
                search.best.prove(search.best.objective(), &mut search.meter);
            }
        }
        if !search.meter.next_round() {
            return;
        }
    }
}

/// Sorts in pieces, and gives `None` if the search must stop between two of them.
fn sort_by_falling_weight(search: &mut ItemSearch, items: &mut [(f64, u32)]) -> Option<()> {
    let order = |a: &(f64, u32), b: &(f64, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    if search.must_stop_before(STEPS_PER_ITEM * items.len()) {
        return None;
    }
    if items.len() <= ITEMS_AT_ONCE {
        items.sort_unstable_by(order);
        return Some(());
    }
    let (heavier, _, lighter) = items.select_nth_unstable_by(items.len() / 2, order);
    sort_by_falling_weight(search, heavier)?;
    sort_by_falling_weight(search, lighter)
}

/// Gives each item to the worker with the most room before the bound. `None` if the search must stop first,
/// or an item is left that no worker can hold.
fn by_most_room(search: &mut ItemSearch, heaviest_first: &[(f64, u32)]) -> Option<Vec<u32>> {
    let time = search.best.bound() * (1.0 + NEGLIGIBLE_GAIN);
    let room = |(line, worker): (&Line, u32)| {
        (OrderedFloat(((time - line.fixed) / line.rate).min(line.largest_load)), Reverse(worker))
    };
    let started = search.lines.iter().zip(0..).filter(|(line, _)| line.fixed <= time);
    let mut rooms: BinaryHeap<_> = started.map(room).collect();
    let mut unfilled: Vec<f64> = search.lines.iter().map(|line| line.largest_load).collect();
    // The workers who cannot hold the present item, by what they can still hold. A lighter item may fit.
    let mut too_full = BinaryHeap::new();
    let mut owners = vec![0; search.weights.len()];
    for items in heaviest_first.chunks(ITEMS_AT_ONCE) {
        if search.must_stop_before(STEPS_PER_ITEM * items.len()) {
            return None;
        }
        for &(weight, item) in items {
            while too_full.peek().is_some_and(|&(OrderedFloat(unfilled), _)| unfilled >= weight) {
                rooms.extend(too_full.pop().map(|(_, room)| room));
            }
            loop {
                let mut roomiest = rooms.peek_mut()?;
                let Reverse(worker) = roomiest.1;
                let unfilled = &mut unfilled[worker as usize];
                if *unfilled >= weight {
                    (roomiest.0, *unfilled) = (roomiest.0 - weight, *unfilled - weight);
                    owners[item as usize] = worker;
                    break;
                }
                too_full.push((OrderedFloat(*unfilled), PeekMut::pop(roomiest)));
            }
        }
    }
    Some(owners)
}

fn weight_of(items: &[(f64, u32)]) -> f64 {
    items.iter().fold(0.0, |sum, item| sum + item.0)
}

/// A local search that moves and swaps items.
struct Exchanges<'a> {
    lines: &'a [Line],
    /// Each worker's items as (weight, item), the lightest first.
    held: Vec<Vec<(f64, u32)>>,
    loads: Vec<f64>,
    /// The workers that have items or could take some, by when they end.
    by_end: BTreeSet<(OrderedFloat<f64>, usize)>,
}

impl<'a> Exchanges<'a> {
    fn new(search: &ItemSearch<'a>, heaviest_first: &[(f64, u32)]) -> Self {
        let lines = search.lines;
        let mut held = vec![Vec::new(); lines.len()];
        for &item in heaviest_first.iter().rev() {
            held[search.best.plan()[item.1 as usize] as usize].push(item);
        }
        let loads = Vec::from_iter(held.iter().map(|items| weight_of(items)));
        let by_end = (0..lines.len())
            .map(|worker| (OrderedFloat(lines[worker].end_of(loads[worker])), worker))
            .collect();
        Self { lines, held, loads, by_end }
    }

    /// Makes exchanges until none relieves the worker who ends last. Then makes a few random exchanges to escape that
    /// local optimum, and starts again.
    fn improve(mut self, search: &mut ItemSearch, rng: &mut Xoshiro256PlusPlus) {
        let patience = 20 * search.weights.len().min(500);
        let until = search.meter.spent() + search.meter.remaining() / 2;
        let mut shakes_without_gain = 0;
        while shakes_without_gain < patience && search.meter.running() {
            let Some((end, last)) = self.last() else { return };
            let target_gap = search.meter.budget().target_gap().max(NEGLIGIBLE_GAIN);
            let is_good_enough = end <= search.best.bound() * (1.0 + target_gap);
            if search.meter.spent() < until && !is_good_enough && self.relieve(last, end, search) {
                continue;
            }
            shakes_without_gain += 1;
            if end < search.best.objective() * (1.0 - SUM_ROUNDING) {
                let mut owners = search.best.plan().clone();
                for (items, worker) in self.held.iter().zip(0..) {
                    items.iter().for_each(|item| owners[item.1 as usize] = worker);
                }
                search.offer(owners);
                shakes_without_gain = 0;
            }
            if search.meter.spent() >= until {
                return search.meter.skip_stage();
            }
            self.shake(end, rng);
            search.meter.spend(200);
        }
    }

    /// The latest end of a worker with items, and that worker. Drops idle workers who start even later from `by_end`.
    fn last(&mut self) -> Option<(f64, usize)> {
        while self.held[self.by_end.last()?.1].is_empty() {
            self.by_end.pop_last();
        }
        self.by_end.last().map(|&(end, worker)| (end.0, worker))
    }

    /// Looks for a worker who can take an item from `last`, or swap one with it, so that both end before
    /// `end`. Makes the best exchange with the earliest such worker, and says whether there was one.
    fn relieve(&mut self, last: usize, end: f64, search: &mut ItemSearch) -> bool {
        let rate = self.lines[last].rate;
        let stride = self.held[last].len().div_ceil(MOST_TRIED);
        let mut found = None;
        for &(OrderedFloat(other_end), other) in self.by_end.iter().filter(|entry| entry.1 != last)
        {
            let (theirs, other_rate) = (&self.held[other], self.lines[other].rate);
            // Moving this much weight would make the two end together, or fill the other worker.
            let unfilled = self.lines[other].largest_load - self.loads[other];
            let ideal = ((end - other_end) / (rate + other_rate)).min(unfilled);
            let mut soonest = end * (1.0 - SUM_ROUNDING);
            for (given, &(weight, _)) in self.held[last].iter().enumerate().step_by(stride) {
                let index = theirs.partition_point(|item| item.0 < weight - ideal);
                for taken in
                    [None, index.checked_sub(1), Some(index).filter(|&index| index < theirs.len())]
                {
                    let moved = weight - taken.map_or(0.0, |index| theirs[index].0);
                    let later = (end - rate * moved).max(other_end + other_rate * moved);
                    if later < soonest && moved <= unfilled {
                        (soonest, found) = (later, Some((given, other, taken)));
                    }
                }
            }
            if found.is_some() || !search.meter.spend(10 + 10 * self.held[last].len() / stride) {
                break;
            }
        }
        search.meter.spend(200 + self.held[last].len());
        found.map(|(given, other, taken)| self.exchange(last, given, other, taken)).is_some()
    }

    /// A few random exchanges after which nobody ends later than `end`.
    fn shake(&mut self, end: f64, rng: &mut Xoshiro256PlusPlus) {
        for _ in 0..8 {
            let [from, to] = [(); 2].map(|()| rng.random_range(0..self.lines.len()));
            if from == to || self.held[from].is_empty() {
                continue;
            }
            let given = rng.random_range(0..self.held[from].len());
            let (weight, theirs) = (self.held[from][given].0, &self.held[to]);
            let taken =
                theirs.partition_point(|item| item.0 < weight).checked_sub(rng.random_range(0..2));
            let taken = taken.filter(|&index| index < theirs.len());
            let moved = weight - taken.map_or(0.0, |index| theirs[index].0);
            let fits = |worker: usize, change: f64| {
                self.lines[worker].end_if_held(self.loads[worker] + change) <= end
            };
            if fits(from, -moved) && fits(to, moved) {
                self.exchange(from, given, to, taken);
            }
        }
    }

    /// Moves `held[from][given]` to the worker `to`, and `held[to][taken]`, if given, the other way.
    fn exchange(&mut self, from: usize, given: usize, to: usize, taken: Option<usize>) {
        let given = self.held[from].remove(given);
        let taken = taken.map(|index| self.held[to].remove(index));
        let moved = given.0 - taken.map_or(0.0, |item| item.0);
        for (worker, item, change) in [(from, taken, -moved), (to, Some(given), moved)] {
            let (items, line) = (&mut self.held[worker], self.lines[worker]);
            if let Some(item) = item {
                items.insert(items.partition_point(|other| other.0 < item.0), item);
            }
            self.by_end.remove(&(OrderedFloat(line.end_of(self.loads[worker])), worker));
            // If less is left than the item weighed, the subtraction may be mostly rounding, so add up again.
            let load = self.loads[worker] + change;
            self.loads[worker] = if load < given.0 { weight_of(items) } else { load };
            self.by_end.insert((OrderedFloat(line.end_of(self.loads[worker])), worker));
        }
    }
}

/// A depth-first search through every assignment that could beat the best, placing the heaviest item first.
struct Enumeration<'a> {
    items: &'a [(f64, u32)],
    loads: Vec<f64>,
    owners: Vec<u32>,
}

impl Enumeration<'_> {
    /// Tries every way to place the items from `placed` on. Returns `false` if the meter stopped it.
    fn extend(&mut self, search: &mut ItemSearch, placed: usize) -> bool {
        let lines = search.lines;
        let Some(&(weight, item)) = self.items.get(placed) else {
            search.offer(self.owners.clone());
            return true;
        };
        let cutoff = |search: &ItemSearch| search.best.objective() * (1.0 - NEGLIGIBLE_GAIN);
        let lightest = self.items[self.items.len() - 1].0;
        let room = |(line, load): (&Line, &f64)| line.load_by(search.best.objective()) - load;
        let rooms = lines.iter().zip(&self.loads).map(room);
        let needed = weight_of(&self.items[placed..]);
        if rooms.filter(|&room| room >= lightest * (1.0 - ROOM_MARGIN)).sum::<f64>()
            < needed * (1.0 - ROOM_MARGIN)
        {
            return true;
        }
        if !search.meter.spend(20 + 4 * lines.len()) {
            return false;
        }
        for (worker, line) in lines.iter().enumerate() {
            let load = self.loads[worker];
            // If the previous worker is equal and has the same load, this branch would only mirror that worker's
            // branch.
            let has_twin =
                worker > 0 && lines[worker - 1] == *line && self.loads[worker - 1] == load;
            if !has_twin && line.end_if_held(load + weight) < cutoff(search) {
                (self.loads[worker], self.owners[item as usize]) = (load + weight, worker as u32);
                let is_complete = self.extend(search, placed + 1);
                self.loads[worker] = load;
                if !is_complete {
                    return false;
                }
            }
        }
        true
    }
}
