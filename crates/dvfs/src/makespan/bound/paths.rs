//! Floors on the makespan that need no branching, and so work at any size.

use itertools::Itertools;
use loadplan_core::solver::Meter;

use super::load::{Demand, Load};
use crate::makespan::neighbours::{Direction, Neighbours};
use crate::makespan::platform::{Class, Platform};

/// The load is priced only up to this many tasks times classes of hosts.
const MOST_PRICED_PAIRS: usize = 5_000_000;

/// The graph's paths if every task had its quickest host and no edge had a delay.
pub(crate) struct Paths {
    /// By task: its least time.
    pub seconds: Vec<f64>,
    /// By task: the longest path before it (its head), and the longest path after it (its tail).
    pub margins: [Vec<f64>; 2],
}

impl Paths {
    pub fn new(neighbours: &Neighbours) -> Self {
        let (platform, seconds) = (neighbours.platform, neighbours.platform.least_seconds());
        let margins = [Direction::Forwards, Direction::Backwards].map(|direction| {
            let mut margins = vec![0.0_f64; seconds.len()];
            for task in neighbours.tasks(direction) {
                if direction == Direction::Forwards && platform.has_releases() {
                    margins[task] = platform.least_release(task);
                }
                for before in
                    neighbours.before(direction, task).iter().map(|link| link.task as usize)
                {
                    margins[task] = margins[task].max(margins[before] + seconds[before]);
                }
            }
            margins
        });
        Self { seconds, margins }
    }

    /// The longest path, or the time for all the work if it spread freely over the hosts, whichever is more.
    pub fn floor(&self, platform: &Platform) -> f64 {
        let ends = self.margins[0].iter().zip(&self.seconds).map(|(head, seconds)| head + seconds);
        let speed =
            |host| platform.uniform_cycles().map_or(1.0, |_| platform.cycles_per_second(host));
        let work: f64 = platform.uniform_cycles().unwrap_or(&self.seconds).iter().sum();
        // Hosts join in as they become free, for as long as that is before the work is done.
        let by_free_time = (0..platform.hosts())
            .sorted_by(|&a, &b| platform.free_from(a).total_cmp(&platform.free_from(b)));
        let (mut joint_speed, mut missed_work, mut end) = (0.0, 0.0, f64::INFINITY);
        for host in by_free_time {
            if platform.free_from(host) <= end {
                joint_speed += speed(host);
                missed_work += speed(host) * platform.free_from(host);
                end = (work + missed_work) / joint_speed;
            }
        }
        ends.fold(if work > 0.0 { end } else { 0.0 }, f64::max)
    }

    /// The floor of [`Load`], and its price for each class of hosts as a share of the highest. `known` is a floor that has
    /// been proven already. `None` if the graph is too large, or there is no time.
    pub fn priced_floor(
        &self,
        platform: &Platform,
        known: f64,
        meter: &mut Meter,
    ) -> Option<(f64, Vec<f64>)> {
        let pairs = platform.tasks() * platform.classes.len();
        (pairs <= MOST_PRICED_PAIRS && meter.afford(40 * pairs)).then_some(())?;
        let demand = |(task, class): (usize, &Class)| Demand {
            seconds: platform.seconds(task, class.first_host),
            // A head above the known floor would leave the class without a priced window.
            head: self.margins[0][task].max(platform.free_from(class.first_host).min(known)),
            tail: self.margins[1][task],
        };
        let demands = (0..platform.tasks()).cartesian_product(&platform.classes).map(demand);
        let counts = platform.classes.iter().map(|class| class.count as f64).collect();
        let mut load = Load::new(counts, &demands.collect_vec(), known);
        let (floor, prices) = (load.best_floor(f64::INFINITY, meter), load.prices());
        let highest = prices.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        Some((floor, prices.iter().map(|price| price / highest).collect()))
    }
}

/// The largest time of which every task's time, release and delay is a whole multiple, so that every makespan is one too.
/// The result is 0 if any of those times has a digit beyond the seventh significant digit of `makespan`.
pub(crate) fn common_time_unit(platform: &Platform, makespan: f64) -> f64 {
    /// How far a decimal time may be from a whole number of last digits, for having been stored in binary.
    const CONVERSION_ERROR: f64 = 1e-14;
    if !platform.has_uniform_links() || makespan == 0.0 {
        return 0.0;
    }
    let pairs = (0..platform.tasks()).cartesian_product(&platform.classes);
    let seconds = pairs.flat_map(|(task, class)| {
        [platform.seconds(task, class.first_host), platform.release(task, class.first_host)]
    });
    let links = (0..platform.tasks()).flat_map(|task| platform.graph().parents(task));
    let (last_digit, mut divisor) = (10_f64.powi(makespan.log10().floor() as i32 - 6), 0);
    // A time above the known makespan cannot be part of a better schedule.
    for time in seconds.chain(links.map(|link| link.delay)).filter(|&time| time <= makespan) {
        let digits = time / last_digit;
        if (digits - digits.round()).abs() > CONVERSION_ERROR * digits {
            return 0.0;
        }
        // Euclid's algorithm for the greatest common divisor.
        let mut rest = digits.round() as u64;
        while rest > 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
    }
    divisor as f64 * last_digit
}
