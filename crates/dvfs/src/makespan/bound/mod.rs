//! Floors on the makespan: one for any size, and a search that rules deadlines out.

mod branching;
mod load;
mod narrowing;

pub(crate) use branching::{Branching, Verdict};
use itertools::Itertools;
use load::{Demand, Load};
use loadplan_core::solver::Meter;

use super::neighbours::{Direction, Neighbours};
use super::platform::{Class, Platform};

/// The most tasks times hosts, or classes, that the tables of a floor may have.
const MOST_BRANCHED_PAIRS: usize = 200_000;
const MOST_PRICED_PAIRS: usize = 5_000_000;

pub(crate) fn can_branch(platform: &Platform) -> bool {
    platform.hosts() <= narrowing::MOST_HOSTS
        && (platform.tasks() + platform.graph().edges().len()) * platform.hosts()
            <= 3 * MOST_BRANCHED_PAIRS
}

/// Whether the search can go on to the orders, and so to a proof of optimality.
pub(crate) fn can_close(platform: &Platform) -> bool {
    can_branch(platform) && platform.tasks() <= narrowing::MOST_ORDERED
}

/// By task: its least time, and the longest paths of those before it and after it.
pub(crate) struct Paths {
    pub seconds: Vec<f64>,
    pub margins: [Vec<f64>; 2],
}

impl Paths {
    pub fn new(neighbours: &Neighbours) -> Self {
        let seconds = neighbours.platform.least_seconds();
        Self {
            margins: [Direction::Forwards, Direction::Backwards]
                .map(|direction| neighbours.least_margins(direction, &seconds)),
            seconds,
        }
    }

    /// The longest path, or the load if it spread freely.
    pub fn floor(&self, platform: &Platform) -> f64 {
        let path = self.margins[0]
            .iter()
            .zip(&self.seconds)
            .map(|(head, seconds)| head + seconds)
            .fold(0.0, f64::max);
        let load = match platform.uniform_cycles() {
            Some(cycles) => {
                cycles.iter().sum::<f64>()
                    / (0..platform.hosts())
                        .map(|host| platform.cycles_per_second(host))
                        .sum::<f64>()
            }
            None => self.seconds.iter().sum::<f64>() / platform.hosts() as f64,
        };
        path.max(load)
    }

    /// A floor from the load within these margins, which counts if it is above `known`; and by class, its prices.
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
            head: self.margins[0][task],
            tail: self.margins[1][task],
        };
        let demands =
            (0..platform.tasks()).cartesian_product(&platform.classes).map(demand).collect_vec();
        let mut load = Load::new(
            platform.classes.iter().map(|class| class.count as f64).collect(),
            &demands,
            known,
        );
        Some((tune(&mut load, f64::INFINITY, meter), load.prices()))
    }
}

/// The best floor of some passes. They end once it is above `enough`, or far below it.
fn tune(load: &mut Load, enough: f64, meter: &mut Meter) -> f64 {
    let mut floor = 0.0_f64;
    meter.spend(10 * load.steps());
    for pass in 0..80 {
        if floor > enough
            || (enough.is_finite()
                && floor < enough * (1.0 - 1.5 / f64::from(pass * pass / 16 + 1)))
            || !meter.afford(2 * load.steps())
        {
            break;
        }
        floor = floor.max(load.pass(3 + pass / 12));
    }
    floor
}

/// The largest time of which every task's and every delay is a whole multiple, as is then every makespan. It is 0
/// unless all have few decimal digits.
pub(crate) fn grain(platform: &Platform, makespan: f64) -> f64 {
    if !platform.has_uniform_links() || makespan == 0.0 {
        return 0.0;
    }
    let tasks = 0..platform.tasks();
    let seconds = tasks
        .clone()
        .cartesian_product(&platform.classes)
        .map(|(task, class)| platform.seconds(task, class.first_host));
    let delays = tasks.flat_map(|task| platform.graph().parents(task)).map(|link| link.delay);
    let unit = 10_f64.powi(makespan.log10().floor() as i32 - 6);
    // A longer one is in no better schedule.
    let mut times = seconds.chain(delays).filter(|&time| time <= makespan).map(|time| time / unit);
    let divisor = times.try_fold(0, |mut divisor, time| {
        let mut rest =
            ((time - time.round()).abs() <= 1e-14 * time).then_some(time.round() as u64)?;
        while rest > 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        Some(divisor)
    });
    divisor.map_or(0.0, |divisor| divisor as f64 * unit)
}
