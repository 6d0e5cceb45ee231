//! Each worker gets one range of neighbouring items.
//!
//! For a given end time, each worker in turn takes as many of the next items as it can. So a plan is just an
//! order of the workers, and bisection finds its makespan. For a few workers, a dynamic program over their
//! subsets covers every order. For more, each position goes to a worker who leaves little of its time unused.

use loadplan_core::RELATIVE_TOLERANCE;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::search::ItemSearch;
use crate::model::{Line, late_enough};
use crate::tolerance::{
    NEGLIGIBLE_GAIN, NEGLIGIBLE_SHARE, ONE_ROUNDING, SUM_ROUNDING, TIME_PRECISION,
};

/// Up to this many workers, every order is covered.
const MOST_SUBSET_WORKERS: usize = 16;

/// How many workers are compared for one position in the order.
const MOST_COMPARED: usize = 48;

/// The steps of finding where one worker's range ends.
const STEPS_PER_RANGE: usize = 12;

/// The relative precision at which a bisection on the makespan stops once the search has been cut short.
const HASTY_PRECISION: f64 = 1e-3;

pub(super) struct Items<'a> {
    lines: &'a [Line],
    /// For each item, the weight of all items before it. The last entry is the total.
    prefix_sums: Vec<f64>,
}

/// Offers the plan in which the workers take their ranges in the order of the fleet. It needs no sorting.
pub(super) fn offer_in_fleet_order<'a>(search: &mut ItemSearch<'a>) -> Items<'a> {
    let sums = search.weights.iter().scan(0.0, |sum, weight| {
        *sum += weight;
        Some(*sum)
    });
    let items = Items { lines: search.lines, prefix_sums: [0.0].into_iter().chain(sums).collect() };
    let late = 2.0 * late_enough(search.lines, items.total());
    items.offer_order(search, &Vec::from_iter(0..search.lines.len()), late);
    items
}

pub(crate) fn solve(search: &mut ItemSearch) {
    let items = offer_in_fleet_order(search);
    let mut order: Vec<usize> = (0..search.lines.len()).collect();
    order.retain(|&worker| search.lines[worker].fixed < search.best.objective());
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    while search.meter.running() {
        let subset_steps = (35 * STEPS_PER_RANGE * order.len()) as u64
            * (1 << order.len().min(MOST_SUBSET_WORKERS));
        if order.len() <= MOST_SUBSET_WORKERS && subset_steps <= search.meter.remaining() {
            return items.try_every_order(search, &order);
        }
        let mut tries_without_gain = 0;
        while tries_without_gain < 20_000
            && search.meter.afford(MOST_COMPARED.min(order.len()) * STEPS_PER_RANGE * order.len())
        {
            // Aim at a random time between the floor and the best makespan, most often just below the best.
            let (floor, best) = (search.best.bound(), search.best.objective());
            let time =
                best * (1.0 - RELATIVE_TOLERANCE) - (best - floor) * rng.random::<f64>().powi(4);
            tries_without_gain += 1;
            if items.arrange(search, &mut order, time, &mut rng) {
                items.offer_order(search, &order, time);
                tries_without_gain = 0;
            }
        }
        if order.len() <= MOST_SUBSET_WORKERS {
            search.meter.skip_stage();
        }
        if !search.meter.next_round() {
            return;
        }
    }
}

impl Items<'_> {
    fn count(&self) -> usize {
        self.prefix_sums.len() - 1
    }

    fn total(&self) -> f64 {
        self.prefix_sums[self.count()]
    }

    /// The end of the longest range from `first` that `worker` can do by `time`. Rounding errs on the long side.
    fn reach(&self, worker: usize, first: usize, time: f64) -> usize {
        let room = self.lines[worker].load_by(time * (1.0 + ONE_ROUNDING));
        let most = (self.prefix_sums[first] + room) * (1.0 + SUM_ROUNDING);
        // A range is short beside the whole list, so a window that doubles keeps the search in the cache.
        let (rest, mut window) = (&self.prefix_sums[first + 1..], 8);
        while rest.get(window).is_some_and(|&sum| sum <= most) {
            window *= 2;
        }
        let end = first + rest[..window.min(rest.len())].partition_point(|&sum| sum <= most);
        if room > 0.0 && self.prefix_sums[end] > self.prefix_sums[first] { end } else { first }
    }

    fn is_done(&self, first: usize) -> bool {
        self.prefix_sums[first] == self.total()
    }

    /// Offers the best plan for `order`, if that order takes all items by `late`.
    fn offer_order(&self, search: &mut ItemSearch, order: &[usize], mut late: f64) {
        let mut early = search.best.bound() * (1.0 - NEGLIGIBLE_SHARE);
        let precision = |is_cut_short| if is_cut_short { HASTY_PRECISION } else { TIME_PRECISION };
        while late - early > late * precision(search.meter.is_cut_short()) {
            let time = 0.5 * (early + late);
            let end = order.iter().fold(0, |first, &worker| self.reach(worker, first, time));
            *(if self.is_done(end) { &mut late } else { &mut early }) = time;
            search.meter.spend(STEPS_PER_RANGE * order.len());
        }
        let mut owners = Vec::with_capacity(self.count());
        for &worker in order {
            owners.resize(self.reach(worker, owners.len(), late), worker as u32);
        }
        if self.is_done(owners.len()) {
            search.offer(owners);
        }
    }

    /// Reorders the workers for `time`, and says whether they then take every item.
    fn arrange(
        &self,
        search: &mut ItemSearch,
        order: &mut [usize],
        time: f64,
        rng: &mut Xoshiro256PlusPlus,
    ) -> bool {
        let mut first = 0;
        let noise = rng.random::<f64>();
        for position in 0..order.len() {
            if position % 1_024 == 1_023
                && search.must_stop_before(1_024 * MOST_COMPARED * STEPS_PER_RANGE)
            {
                return false;
            }
            let (mut least, mut chosen) = (f64::INFINITY, (position, first));
            for other in position..order.len().min(position + MOST_COMPARED) {
                order.swap(other, rng.random_range(other..order.len()));
                let (end, room) =
                    (self.reach(order[other], first, time), self.lines[order[other]].load_by(time));
                // Waste is unused room. It counts for less in a roomy worker, so that small workers are kept for last.
                let waste = (room - (self.prefix_sums[end] - self.prefix_sums[first]))
                    / room.sqrt()
                    * (1.0 + noise * rng.random::<f64>());
                if end > first && waste < least {
                    (least, chosen) = (waste, (other, end));
                }
            }
            order.swap(position, chosen.0);
            first = chosen.1;
            if self.is_done(first) {
                return true;
            }
        }
        false
    }

    /// Bisects on the makespan. At each trial time, `furthest[set]` is (the most items that this set of workers can
    /// take, the member who goes last). The other members go in whichever order takes the most items.
    fn try_every_order(&self, search: &mut ItemSearch, workers: &[usize]) {
        let mut furthest = vec![(0, 0); 1 << workers.len()];
        let (mut early, mut late) = (search.best.bound(), search.best.objective());
        while late - early > 2.0 * NEGLIGIBLE_GAIN * late
            && search.meter.afford(STEPS_PER_RANGE * workers.len() * furthest.len() / 2)
        {
            let time = 0.5 * (early + late);
            for set in 1..furthest.len() {
                let members = (0..workers.len()).filter(|member| set >> member & 1 == 1);
                let ends = members.map(|last| {
                    (self.reach(workers[last], furthest[set ^ 1 << last].0, time), last)
                });
                furthest[set] = ends.max().unwrap_or_default();
            }
            let mut set = furthest.len() - 1;
            if !self.is_done(furthest[set].0) {
                early = time;
                search.best.prove(early, &mut search.meter);
                continue;
            }
            let mut order = Vec::new();
            while set > 0 {
                order.insert(0, workers[furthest[set].1]);
                set ^= 1 << furthest[set].1;
            }
            self.offer_order(search, &order, time);
            late = time.min(search.best.objective());
        }
    }
}
