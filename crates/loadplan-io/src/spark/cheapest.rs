//! The cheapest cluster on which a job meets a deadline.

use std::collections::HashMap;
use std::fmt::{self, Display};

use itertools::Itertools;
use loadplan_core::solver::{Figure, guard};

use super::forecast::{SparkForecast, SparkTime};
use super::machine_table::MAX_TYPES;
use super::machines::{MachineType, Needs};
use crate::error::{Error, ErrorKind, bad_option, excerpt};

/// The most cores of a cluster that is considered.
const MAX_CORES: usize = 1 << 17;

/// Numbers of machines and of cores are rounded down to this many binary digits. All numbers up to
/// 128 stay, and larger ones lose under 2%, so a few hundred replays serve any price list.
const SIGNIFICANT_BITS: u32 = 7;

/// A last wave that is nearly empty can double a job's cost, and a larger cluster may avoid it. Past
/// this multiple of the least cost so far, more machines of a type only cost more.
const HOPELESS_COST: f64 = 2.0;

/// Twice the machines at best halve the time, and halve it again by avoiding a last wave. So if a cluster
/// takes this multiple of the deadline, none of up to twice its size is worth a replay.
const FAR_TOO_SLOW: f64 = 4.0;

/// Some machines of one type, as [`SparkForecast::cheapest`] chose them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SparkCluster {
    /// The type of the machines.
    pub machine_type: MachineType,
    /// How many of them run executors.
    pub machines: usize,
    /// The job's time on the cores that it can use, once the machines have booted.
    pub time: SparkTime,
    /// The price of the machines for their boot and for `time.seconds`.
    pub cost: f64,
}

impl SparkForecast<'_> {
    /// The cheapest cluster of one type of machine that ends within `deadline` seconds, with the forecast's
    /// [confidence](Self::with_confidence).
    ///
    /// Every core is taken to be as fast as those of the logs. The driver's machine is not counted.
    ///
    /// # Errors
    /// [`ErrorKind::Infeasible`], naming the soonest cluster, if none of up to 131,072 cores meets the
    /// deadline. Also if `deadline` is not above 0, or there is no type or over 10,000.
    pub fn cheapest(&self, types: &[MachineType], deadline: f64) -> Result<SparkCluster, Error> {
        guard::positive("deadline", deadline, "time").map_err(bad_option)?;
        guard::count("types.len()", types.len(), 1..=MAX_TYPES).map_err(bad_option)?;
        let (needs, least_cores, ample_cores) =
            (self.needs(), self.least_cores(), self.ample_cores());
        let usable =
            types.iter().map(|kind| (kind, kind.usable_cores(needs))).filter(|usable| usable.1 > 0);
        let price_per_core =
            |&(kind, cores): &(&MachineType, usize)| kind.price_per_hour / cores as f64;

        let mut times = HashMap::new();
        let (mut cheapest, mut soonest) = (None::<SparkCluster>, None::<SparkCluster>);
        for (kind, cores_of_one) in
            usable.sorted_by(|a, b| price_per_core(a).total_cmp(&price_per_core(b)))
        {
            let enough = ample_cores.min(MAX_CORES).div_ceil(cores_of_one);
            let most = kind.available.map_or(enough, |available| available.min(enough));
            let mut machines = least_cores.div_ceil(cores_of_one);
            while machines <= most {
                let cores = rounded_down(machines * cores_of_one).max(least_cores);
                let time = &*times.entry(cores).or_insert_with(|| self.time_on(cores));
                let cost = machines as f64 * kind.cost_of(time.seconds);
                let cluster = || SparkCluster {
                    machine_type: kind.clone(),
                    machines,
                    time: time.clone(),
                    cost,
                };
                let end = kind.boot + time.upper_bound;
                match &cheapest {
                    Some(best) if cost > HOPELESS_COST * best.cost => break,
                    Some(best) if cost >= best.cost => {}
                    _ if end <= deadline => cheapest = Some(cluster()),
                    _ if soonest.as_ref().is_none_or(|soonest| end < soonest.end()) => {
                        soonest = Some(cluster());
                    }
                    _ => {}
                }
                let next = if time.seconds.min(time.upper_bound) > FAR_TOO_SLOW * deadline {
                    2 * machines
                } else {
                    rounded_down(machines) + spacing_at(machines)
                };
                // The largest cluster is always tried.
                machines = if machines < most { next.min(most) } else { next };
            }
        }
        cheapest.ok_or_else(|| Error::new(ErrorKind::Infeasible, self.why_not(deadline, soonest)))
    }

    /// The most memory and GPUs that a core had in any of the logs.
    fn needs(&self) -> Needs {
        let most = |need: fn(&Needs) -> f64| {
            self.runs.iter().map(|run| need(&run.log.needs)).fold(0.0, f64::max)
        };
        Needs {
            bytes_per_core: most(|needs| needs.bytes_per_core),
            gpus_per_core: most(|needs| needs.gpus_per_core),
        }
    }

    fn why_not(&self, deadline: f64, soonest: Option<SparkCluster>) -> String {
        let Some(soonest) = soonest else {
            let Needs { bytes_per_core, gpus_per_core } = self.needs();
            return format!(
                "no cluster can run the job: it needs {} cores or more, each with {:.3} GiB of `memory` and {:.3} `gpus`",
                self.least_cores(),
                Figure(bytes_per_core / f64::from(1 << 30)),
                Figure(gpus_per_core)
            );
        };
        format!(
            "the deadline is {} s, but with a confidence of {} the soonest cluster found ({} × {}) needs {} s",
            Figure(deadline),
            self.confidence,
            soonest.machines,
            excerpt(soonest.machine_type.name()),
            // Rounded up, so that it can be given as the deadline.
            soonest.end().ceil()
        )
    }
}

/// How far `number` is from the next larger number with no more significant bits than are kept.
fn spacing_at(number: usize) -> usize {
    1 << (number.ilog2() + 1).saturating_sub(SIGNIFICANT_BITS)
}

fn rounded_down(number: usize) -> usize {
    number - number % spacing_at(number)
}

impl SparkCluster {
    /// When the job has ended, with the forecast's confidence.
    fn end(&self) -> f64 {
        self.machine_type.boot + self.time.upper_bound
    }
}

impl Display for SparkCluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { machine_type, machines, time, cost } = self;
        write!(
            f,
            "{machines} × {}: {time}, at a cost of {:.3}",
            excerpt(machine_type.name()),
            Figure(*cost)
        )
    }
}
