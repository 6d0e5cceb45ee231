//! A schedule that grows by one task at a time.

use itertools::Itertools;
use loadplan_core::solver::Meter;

use super::gaps::{Gaps, Slot};
use crate::graph::adjacency::Link;
use crate::makespan::platform::{Arrangement, Platform};
use crate::{Error, Mapping};

/// Once the meter is cut short, each remaining task is tried on only this many hosts.
const HOSTS_WHEN_CUT_SHORT: usize = 16;

/// The tasks that have a host and a time so far. A task may be booked only after all its parents.
pub(crate) struct Board<'a> {
    pub platform: &'a Platform,
    /// By host.
    timetables: Vec<Gaps>,
    /// By task: its (host, end).
    booked: Vec<(usize, f64)>,
    /// Each (start, task), in the order of booking.
    starts: Vec<(f64, usize)>,
}

/// When all the inputs of one task have arrived, for each host that the task might get.
pub(super) enum Arrivals {
    /// With equal links there are only two times. `host` is where the last input to arrive comes from. All inputs have
    /// reached that host at the time `there`, and any other host at the time `elsewhere`.
    Uniform {
        host: usize,
        there: f64,
        elsewhere: f64,
    },
    ByHost(Vec<f64>),
}

impl Arrivals {
    #[inline]
    pub fn on(&self, candidate: usize) -> f64 {
        match self {
            Self::Uniform { host, there, .. } if *host == candidate => *there,
            Self::Uniform { elsewhere, .. } => *elsewhere,
            Self::ByHost(times) => times[candidate],
        }
    }
}

impl<'a> Board<'a> {
    /// With `fills_gaps`, a task may go into an idle stretch before its host's last task. Without, it always goes last.
    pub fn new(platform: &'a Platform, fills_gaps: bool) -> Self {
        let least = |values: &[f64]| values.iter().copied().fold(f64::INFINITY, f64::min);
        let hosts = 0..platform.hosts();
        let shortest_tasks = match platform.uniform_cycles().map(least) {
            _ if !fills_gaps => vec![f64::INFINITY; hosts.len()],
            Some(cycles) => hosts.map(|host| cycles / platform.cycles_per_second(host)).collect(),
            None => vec![least(&platform.least_seconds()); hosts.len()],
        };
        Self {
            platform,
            timetables: shortest_tasks.into_iter().map(Gaps::new).collect(),
            booked: vec![(0, 0.0); platform.tasks()],
            starts: Vec::with_capacity(platform.tasks()),
        }
    }

    /// Books each task of `sequence` in turn, on the host where its end plus `surcharge(task, host)` is least.
    ///
    /// The sequence must have parents first. A surcharge is never negative, and is finite on some host that can run the task.
    pub fn book_all(
        &mut self,
        sequence: &[usize],
        surcharge: impl Fn(usize, usize) -> f64,
        meter: &mut Meter,
    ) {
        let (platform, count) = (self.platform, self.platform.hosts());
        for (turn, &task) in sequence.iter().enumerate() {
            meter.spend(20 + 2 * count);
            let (ready, surcharge) =
                (|host| self.arrival_on(task, host), |host| surcharge(task, host));
            let best = if let Some(pinned) = platform.pinned_hosts(task) {
                self.best_slot(task, pinned, ready, surcharge)
            } else if meter.is_cut_short() {
                let first = turn % count.div_ceil(HOSTS_WHEN_CUT_SHORT) * HOSTS_WHEN_CUT_SHORT;
                let one_of_each_class = platform.classes.iter().map(|class| class.first_host);
                let few = first..count.min(first + HOSTS_WHEN_CUT_SHORT);
                self.best_slot(task, few, ready, surcharge)
                    .or_else(|| self.best_slot(task, one_of_each_class, ready, surcharge))
            } else {
                let arrivals = self.arrivals(task);
                self.best_slot(task, 0..count, |host| arrivals.on(host), surcharge)
            };
            if let Some((host, slot)) = best {
                self.book(task, host, slot);
            }
        }
    }

    /// The first of `hosts` on which the task's end plus the surcharge is least, with the task's slot there. `None` if
    /// that sum is infinite on every host.
    #[inline]
    fn best_slot(
        &self,
        task: usize,
        hosts: impl Iterator<Item = usize>,
        ready: impl Fn(usize) -> f64,
        surcharge: impl Fn(usize) -> f64,
    ) -> Option<(usize, Slot)> {
        let (mut least_cost, mut best) = (f64::INFINITY, None);
        for host in hosts {
            let (ready, seconds, surcharge) =
                (ready(host), self.platform.seconds(task, host), surcharge(host));
            // The first test saves the search for a gap on most hosts.
            if ready + seconds + surcharge < least_cost
                && let slot = self.slot(host, ready, seconds)
                && slot.start + seconds + surcharge < least_cost
            {
                (least_cost, best) = (slot.start + seconds + surcharge, Some((host, slot)));
            }
        }
        best
    }

    fn arrival_on(&self, task: usize, host: usize) -> f64 {
        let arrival = |link: &Link| {
            let (from, end) = self.booked[link.task as usize];
            end + self.platform.delay(link, from, host)
        };
        self.platform.graph().parents(task).iter().map(arrival).fold(0.0, f64::max)
    }

    pub(super) fn arrivals(&self, task: usize) -> Arrivals {
        if !self.platform.has_uniform_links() {
            return Arrivals::ByHost(
                (0..self.platform.hosts()).map(|host| self.arrival_on(task, host)).collect(),
            );
        }
        let with_delay = self.platform.graph().parents(task).iter().map(|link| {
            let (host, end) = self.booked[link.task as usize];
            (host, end + link.delay)
        });
        let (host, elsewhere) = with_delay.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        Arrivals::Uniform { host, there: self.arrival_on(task, host), elsewhere }
    }

    /// The earliest time from `ready` on at which the host is free for `seconds`.
    #[inline]
    pub(super) fn slot(&self, host: usize, ready: f64, seconds: f64) -> Slot {
        self.timetables[host].earliest(ready, seconds)
    }

    pub(super) fn book(&mut self, task: usize, host: usize, slot: Slot) {
        let seconds = self.platform.seconds(task, host);
        self.timetables[host].book(slot, seconds);
        self.booked[task] = (host, slot.start + seconds);
        self.starts.push((slot.start, task));
    }

    pub fn makespan(&self) -> f64 {
        self.booked.iter().map(|&(_, end)| end).fold(0.0, f64::max)
    }

    /// The tasks by start and then by end. The sort is stable, so empty tasks at one instant stay after their parents.
    fn by_time(&self, mut starts: Vec<(f64, usize)>) -> impl Iterator<Item = usize> + use<> {
        let end = |task: usize| self.booked[task].1;
        starts.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| end(a.1).total_cmp(&end(b.1))));
        starts.into_iter().map(|(_, task)| task)
    }

    pub fn into_arrangement(mut self) -> Arrangement {
        let starts = std::mem::take(&mut self.starts);
        Arrangement {
            hosts: self.booked.iter().map(|&(host, _)| host as u32).collect(),
            sequence: self.by_time(starts).map(|task| task as u32).collect(),
        }
    }

    pub fn into_mapping(self) -> Result<Mapping, Error> {
        let instance = &self.platform.instance;
        let (mut orders, mut starts) =
            (vec![Vec::new(); instance.processors.len()], vec![0.0; self.booked.len()]);
        for &(start, task) in &self.starts {
            orders[self.platform.processor(self.booked[task].0)].push((start, task));
            starts[task] = start;
        }
        let orders = orders.into_iter().map(|order| self.by_time(order).collect_vec()).collect();
        match self.platform.is_at_full_speed() {
            true => Mapping::with_known_starts(instance, orders, starts, self.makespan()),
            false => Mapping::of_orders(instance, orders),
        }
    }
}
