//! The most that one worker can gain at given prices: its load, less the cost of the source's time.
//!
//! It chooses its load and when that has arrived, and takes the cheapest time in the windows that
//! this leaves for its two messages. That is not concave, so boxes of those two numbers are split,
//! best first. A box is bounded with its widest windows, in which the gain is concave in the load.

use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

use super::prices::{Moment, Prices};
use crate::Source;
use crate::model::{Line, Problem};

pub(super) const STEPS_PER_SPLIT: usize = 90;

/// A worker's times, each as a line in its load.
pub(super) struct Demand {
    pub opens: f64,
    download: Line,
    turnaround: Line,
    upload: Line,
    /// The share of the source that it takes while a message lasts.
    share: f64,
    has_results: bool,
    /// The load that it pays for each unit of time until the earliest that it could end.
    wage: f64,
}

/// A load, when it has arrived, and what that gains.
#[derive(Clone, Copy, Default)]
pub(super) struct Choice {
    pub load: f64,
    pub arrival: f64,
    pub gain: f64,
}

/// Loads and arrivals, each as [least, most].
type Region = [[OrderedFloat<f64>; 2]; 2];

impl Demand {
    pub fn new(problem: &Problem, worker: usize, load_per_cost: f64) -> Self {
        let node = &problem.nodes[worker];
        // One message at a time is relaxed to a message that may be interrupted.
        let (opens, startups, share) = match problem.source {
            Source::Shared { transfer_rate } => {
                (node.first_data(), [0.0; 2], transfer_rate / node.transfer)
            }
            _ => (node.available, [node.startup, node.return_startup], 1.0),
        };
        Self {
            opens,
            download: Line { fixed: startups[0], rate: node.transfer },
            turnaround: Line {
                fixed: node.compute_startup + (node.return_startup - startups[1]),
                rate: node.compute,
            },
            upload: Line { fixed: startups[1], rate: problem.ratio * node.transfer },
            share,
            has_results: problem.has_results(),
            wage: load_per_cost * node.price,
        }
    }

    /// Otherwise the latest arrival is the best.
    fn chooses_arrival(&self) -> bool {
        self.has_results || self.wage > 0.0
    }

    pub fn departure(&self, choice: Choice) -> f64 {
        choice.arrival + self.turnaround.end_of(choice.load)
    }

    /// The best choice found, which starts as `known`, and a gain that none passes. It stops once they
    /// are within `tolerance`, or has used up `splits`.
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
            if self.chooses_arrival()
                && arrivals[1] - arrivals[0] > time_per_load * (loads[1] - loads[0])
            {
                open.extend(
                    halves(arrivals).into_iter().filter_map(|half| window.bounded(loads, half)),
                );
            } else {
                open.extend(
                    halves(loads).into_iter().filter_map(|half| window.bounded(half, arrivals)),
                );
            }
        }
        (best, best.gain)
    }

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

/// A worker between its opening and the horizon.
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

    /// The gain with the download by `arrivals[1]` and the computing from `arrivals[0]`, and the most
    /// that each further unit of load adds to it.
    fn gain(&self, load: f64, arrivals: [f64; 2]) -> (f64, f64) {
        let Demand { download, turnaround, upload, share, has_results, wage, .. } = *self.demand;
        let (mut cost, price) = self.prices.cheapest(
            self.opens,
            self.prices.moment(arrivals[1]),
            download.end_of(load),
        );
        let mut marginal = price * download.rate;
        if has_results {
            let departure = self.prices.moment(arrivals[0] + turnaround.end_of(load));
            let (more, price) = self.prices.cheapest(departure, self.closes, upload.end_of(load));
            (cost, marginal) = (cost + more, marginal + price * upload.rate);
        }
        let end = arrivals[0] + turnaround.end_of(load) + upload.end_of(load);
        let slope = 1.0 - share * marginal - wage * (turnaround.rate + upload.rate);
        (load - share * cost - wage * end, slope)
    }

    /// The valid choice that is nearest to these numbers.
    fn choice(&self, load: f64, arrival: f64) -> Choice {
        let load = load.min(self.most_load);
        let [earliest, latest] = self.arrivals(load);
        let arrival =
            if self.demand.chooses_arrival() { arrival.max(earliest).min(latest) } else { latest };
        Choice { load, arrival, gain: self.gain(load, [arrival; 2]).0 }
    }

    /// The valid part of a box with a ceiling on its gain, and whether the gain rises with the load.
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
        // With a free link the first is infinite or NaN, which `min` passes over.
        let more = ((arrivals[1] - earliest) / download.rate)
            .min((latest - arrivals[0]) / (turnaround.rate + upload.rate))
            .min(loads[1] - loads[0]);
        let (gain, slope) = self.gain(loads[0], arrivals);
        let region = [[loads[0], loads[0] + more], arrivals].map(|range| range.map(OrderedFloat));
        Some((OrderedFloat(gain + slope.max(0.0) * more), slope > 0.0, region))
    }
}
