//! The most that one worker can gain at given prices: its load, less the cost of the source's time.
//!
//! The worker chooses two numbers: its load, and when that load has arrived. These leave a window for the download and
//! one for the upload, and each message takes the cheapest time in its window. The gain is not concave in the two
//! numbers, so branch and bound splits boxes of choices, the most promising first. A box's bound gives all its choices
//! the widest windows that any of them has, because within fixed windows the gain is concave in the load.

use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

use super::prices::{Moment, Prices};
use crate::Source;
use crate::model::{Line, Problem};

pub(super) const STEPS_PER_SPLIT: usize = 90;

/// What a worker needs of the source. Its download, turnaround and upload each take a time that is linear in its load.
pub(super) struct Demand {
    /// When the worker can first use the source.
    pub opens: f64,
    download: Line,
    turnaround: Line,
    upload: Line,
    /// The share of the source that the worker takes while a message lasts.
    share: f64,
    has_results: bool,
    /// The worker's price, converted to load per unit of time. Rent runs until the earliest end that a choice allows.
    rent: f64,
    largest_load: f64,
}

/// A worker's load, the time by which that load has arrived, and the gain from choosing the two.
#[derive(Clone, Copy, Default)]
pub(super) struct Choice {
    pub load: f64,
    pub arrival: f64,
    pub gain: f64,
}

/// A box of choices: its loads and its arrivals, each as [least, most].
type Region = [[OrderedFloat<f64>; 2]; 2];

impl Demand {
    pub fn new(problem: &Problem, worker: usize, load_per_cost: f64) -> Self {
        let node = &problem.nodes[worker];
        // For a source that handles one message at a time, the relaxation lets a message be interrupted.
        let (opens, startups, share) = match problem.source {
            Source::Shared { transfer_rate } => {
                (node.first_data(), [0.0; 2], transfer_rate / node.transfer)
            }
            _ => (node.available, [node.startup, node.return_startup], 1.0),
        };
        Self {
            opens,
            download: Line::new(startups[0], node.transfer),
            turnaround: Line::new(
                node.compute_startup + (node.return_startup - startups[1]),
                node.compute,
            ),
            upload: Line::new(startups[1], problem.ratio * node.transfer),
            share,
            has_results: problem.has_results(),
            rent: load_per_cost * node.price,
            largest_load: node.largest_load,
        }
    }

    /// Whether an early arrival can raise the gain. Without results or rent, the latest arrival is always best.
    fn chooses_arrival(&self) -> bool {
        self.has_results || self.rent > 0.0
    }

    pub fn departure(&self, choice: Choice) -> f64 {
        choice.arrival + self.turnaround.end_of(choice.load)
    }

    /// Searches from the choice `known`, and returns the best choice found and a ceiling on any choice's gain.
    /// Stops once the ceiling is within `tolerance` of the best gain, or `splits` has been counted down to 0.
    pub fn best(
        &self,
        prices: &Prices,
        known: Choice,
        tolerance: f64,
        splits: &mut usize,
    ) -> (Choice, f64) {
        let window = Window::new(self, prices);
        let mut best = Choice::default();
        let consider = |best: &mut Choice, load: f64, arrival: f64| {
            let choice = window.choice(load, arrival);
            if choice.gain > best.gain {
                *best = choice;
            }
        };
        if window.most_load <= 0.0 {
            return (best, 0.0);
        }
        consider(&mut best, known.load, known.arrival);
        let mut open =
            BinaryHeap::from_iter(window.bounded([0.0, window.most_load], [0.0, prices.horizon()]));
        while let Some((OrderedFloat(ceiling), is_rising, region)) = open.pop() {
            if ceiling <= best.gain + tolerance || *splits == 0 {
                return (best, ceiling.max(best.gain));
            }
            *splits -= 1;
            let [loads, arrivals] = region.map(|range| range.map(|end| end.0));
            let middle = |[low, high]: [f64; 2]| 0.5 * (low + high);
            let halves = |range: [f64; 2]| [[range[0], middle(range)], [middle(range), range[1]]];
            consider(&mut best, if is_rising { loads[1] } else { middle(loads) }, middle(arrivals));
            let time_per_load = self.turnaround.rate + self.download.rate + self.upload.rate;
            let has_wider_arrivals =
                arrivals[1] - arrivals[0] > time_per_load * (loads[1] - loads[0]);
            let boxes = match self.chooses_arrival() && has_wider_arrivals {
                true => halves(arrivals).map(|half| window.bounded(loads, half)),
                false => halves(loads).map(|half| window.bounded(half, arrivals)),
            };
            open.extend(boxes.into_iter().flatten());
        }
        (best, best.gain)
    }

    /// Adds the source's time that `weight` such workers would take for `choice` to each cell's `usage`.
    pub fn add_usage(&self, prices: &Prices, choice: Choice, weight: f64, usage: &mut [f64]) {
        let mut add = |from: f64, until: f64, message: Line| {
            let (from, until) = (prices.moment(from), prices.moment(until));
            prices.add_usage(from, until, message.end_of(choice.load), weight * self.share, usage);
        };
        add(self.opens, choice.arrival, self.download);
        if self.has_results {
            add(self.departure(choice), prices.horizon(), self.upload);
        }
    }
}

/// The time open to one worker, from when it can first use the source until the horizon, at given prices.
struct Window<'a> {
    demand: &'a Demand,
    prices: &'a Prices,
    opens: Moment,
    closes: Moment,
    most_load: f64,
}

impl<'a> Window<'a> {
    fn new(demand: &'a Demand, prices: &'a Prices) -> Self {
        let Demand { opens, download, turnaround, upload, .. } = *demand;
        let all = Line {
            fixed: opens + download.fixed + turnaround.fixed + upload.fixed,
            rate: download.rate + turnaround.rate + upload.rate,
            largest_load: demand.largest_load,
        };
        let (opens, closes) = (prices.moment(opens), prices.moment(prices.horizon()));
        Self { demand, prices, opens, closes, most_load: all.load_by(prices.horizon()) }
    }

    /// The earliest and the latest arrival of a load.
    fn arrivals(&self, load: f64) -> [f64; 2] {
        let Demand { opens, download, turnaround, upload, .. } = *self.demand;
        [
            opens + download.end_of(load),
            self.prices.horizon() - upload.end_of(load) - turnaround.end_of(load),
        ]
    }

    /// The gain if the download may last until `arrivals[1]` and yet the computing starts at `arrivals[0]`.
    /// Also returns the most that each further unit of load adds to that gain.
    fn gain(&self, load: f64, arrivals: [f64; 2]) -> (f64, f64) {
        let Demand { download, turnaround, upload, share, has_results, rent, .. } = *self.demand;
        let arrived = self.prices.moment(arrivals[1]);
        let (mut cost, price) = self.prices.cheapest(self.opens, arrived, download.end_of(load));
        let mut marginal = price * download.rate;
        if has_results {
            let departure = self.prices.moment(arrivals[0] + turnaround.end_of(load));
            let (more, price) = self.prices.cheapest(departure, self.closes, upload.end_of(load));
            (cost, marginal) = (cost + more, marginal + price * upload.rate);
        }
        let end = arrivals[0] + turnaround.end_of(load) + upload.end_of(load);
        let slope = 1.0 - share * marginal - rent * (turnaround.rate + upload.rate);
        (load - share * cost - rent * end, slope)
    }

    /// The valid choice that is nearest to these numbers.
    fn choice(&self, load: f64, arrival: f64) -> Choice {
        let load = load.min(self.most_load);
        let [earliest, latest] = self.arrivals(load);
        let arrival =
            if self.demand.chooses_arrival() { arrival.max(earliest).min(latest) } else { latest };
        Choice { load, arrival, gain: self.gain(load, [arrival; 2]).0 }
    }

    /// Cuts a box down to its valid choices. Returns a ceiling on their gain, whether the gain rises with the
    /// load, and the smaller box.
    fn bounded(
        &self,
        loads: [f64; 2],
        arrivals: [f64; 2],
    ) -> Option<(OrderedFloat<f64>, bool, Region)> {
        let Demand { download, turnaround, upload, .. } = *self.demand;
        let [earliest, latest] = self.arrivals(loads[0]);
        let arrivals = [arrivals[0].max(earliest), arrivals[1].min(latest)];
        if arrivals[0] > arrivals[1] {
            return None;
        }
        // `more` is how far a valid load in the box can exceed `loads[0]`. If transfers take no time, the first term is
        // infinite or NaN, which `min` ignores.
        let more = ((arrivals[1] - earliest) / download.rate)
            .min((latest - arrivals[0]) / (turnaround.rate + upload.rate))
            .min(loads[1] - loads[0]);
        let (gain, slope) = self.gain(loads[0], arrivals);
        let region = [[loads[0], loads[0] + more], arrivals].map(|range| range.map(OrderedFloat));
        Some((OrderedFloat(gain + slope.max(0.0) * more), slope > 0.0, region))
    }
}
