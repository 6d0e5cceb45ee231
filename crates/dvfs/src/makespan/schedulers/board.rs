//! A schedule that grows by one task at a time.

use itertools::Itertools;
use loadplan_core::solver::Meter;

use super::gaps::{Gaps, Slot};
use crate::makespan::platform::{Arrangement, Platform};
use crate::{Error, Mapping};

/// The processors that a task is tried on once the time is up.
const CHOICES_WHEN_OUT_OF_TIME: usize = 16;

pub(crate) struct Board<'a> {
    pub platform: &'a Platform<'a>,
    timetables: Vec<Gaps>,
    /// By task: its place and its end.
    placed: Vec<(usize, f64)>,
    /// The (start, task) of each, as they were placed.
    starts: Vec<(f64, usize)>,
}

/// When a task's inputs are all there, by place.
pub(super) enum Arrivals {
    /// The last input to arrive holds up every place but its own.
    Uniform {
        place: usize,
        there: f64,
        elsewhere: f64,
    },
    ByPlace(Vec<f64>),
}

impl Arrivals {
    #[inline]
    pub fn at(&self, own: usize) -> f64 {
        match self {
            Self::Uniform { place, there, .. } if *place == own => *there,
            Self::Uniform { elsewhere, .. } => *elsewhere,
            Self::ByPlace(times) => times[own],
        }
    }
}

impl<'a> Board<'a> {
    pub fn new(platform: &'a Platform<'a>, fills_gaps: bool) -> Self {
        let graph = platform.graph;
        let smallest =
            (0..platform.tasks()).min_by(|&a, &b| graph.cycles(a).total_cmp(&graph.cycles(b)));
        let shortest = |&(place, _): &(usize, usize)| match smallest {
            Some(task) if fills_gaps && graph.times.is_empty() => platform.seconds(task, place),
            _ if fills_gaps => (0..platform.tasks())
                .map(|task| platform.seconds(task, place))
                .fold(f64::INFINITY, f64::min),
            _ => f64::INFINITY,
        };
        let shortest = platform.classes.iter().map(shortest).collect_vec();
        let timetables =
            platform.class_of.iter().map(|&class| Gaps::new(shortest[class])).collect();
        Self {
            platform,
            timetables,
            placed: vec![(0, 0.0); platform.tasks()],
            starts: Vec::with_capacity(platform.tasks()),
        }
    }

    /// Puts each task in turn where its end plus `surcharge(task, place)` is least. That is never negative.
    pub fn place_all(
        &mut self,
        sequence: &[usize],
        surcharge: impl Fn(usize, usize) -> f64,
        meter: &mut Meter,
    ) {
        let count = self.platform.places();
        for (turn, &task) in sequence.iter().enumerate() {
            let arrivals = self.arrivals(task);
            meter.spend(20 + 2 * count);
            let best_of = |places: std::ops::Range<usize>| {
                let mut best = (f64::INFINITY, None);
                for place in places {
                    let (ready, seconds) = (arrivals.at(place), self.platform.seconds(task, place));
                    let rest = surcharge(task, place);
                    if ready + seconds + rest < best.0
                        && let slot = self.timetables[place].earliest(ready, seconds)
                        && slot.start + seconds + rest < best.0
                    {
                        best = (slot.start + seconds + rest, Some((place, slot)));
                    }
                }
                best.1
            };
            let first = turn % count.div_ceil(CHOICES_WHEN_OUT_OF_TIME) * CHOICES_WHEN_OUT_OF_TIME;
            let in_haste = meter
                .is_cut_short()
                .then(|| best_of(first..count.min(first + CHOICES_WHEN_OUT_OF_TIME)));
            if let Some((place, slot)) = in_haste.flatten().or_else(|| best_of(0..count)) {
                self.book(task, place, slot);
            }
        }
    }

    pub(super) fn arrivals(&self, task: usize) -> Arrivals {
        let parents = || {
            self.platform
                .graph
                .adjacency
                .parents
                .of(task)
                .iter()
                .map(|link| (link, self.placed[link.task as usize]))
        };
        let at = |own| {
            parents()
                .map(|(link, (place, end))| end + self.platform.delay(link, place, own))
                .fold(0.0, f64::max)
        };
        if !self.platform.has_uniform_links() {
            return Arrivals::ByPlace((0..self.platform.places()).map(at).collect());
        }
        let remote = parents().map(|(link, (place, end))| (place, end + link.delay));
        let (place, elsewhere) = remote.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        Arrivals::Uniform { place, there: at(place), elsewhere }
    }

    #[inline]
    pub(super) fn slot(&self, place: usize, ready: f64, seconds: f64) -> Slot {
        self.timetables[place].earliest(ready, seconds)
    }

    pub(super) fn book(&mut self, task: usize, place: usize, slot: Slot) {
        let seconds = self.platform.seconds(task, place);
        self.timetables[place].book(slot, seconds);
        self.placed[task] = (place, slot.start + seconds);
        self.starts.push((slot.start, task));
    }

    pub fn makespan(&self) -> f64 {
        self.placed.iter().map(|place| place.1).fold(0.0, f64::max)
    }

    /// Stable, so that empty tasks at one instant stay after their parents.
    fn sort(&self, starts: &mut [(f64, usize)]) {
        starts.sort_by(|a, b| {
            a.0.total_cmp(&b.0).then_with(|| self.placed[a.1].1.total_cmp(&self.placed[b.1].1))
        });
    }

    pub fn into_arrangement(mut self) -> Arrangement {
        let mut starts = std::mem::take(&mut self.starts);
        self.sort(&mut starts);
        Arrangement {
            places: self.placed.iter().map(|place| place.0 as u32).collect(),
            sequence: starts.into_iter().map(|(_, task)| task as u32).collect(),
        }
    }

    pub fn into_mapping(self) -> Result<Mapping, Error> {
        let Platform { graph, processors, .. } = *self.platform;
        let (mut orders, mut starts) =
            (vec![Vec::new(); processors.len()], vec![0.0; self.placed.len()]);
        for &(start, task) in &self.starts {
            orders[self.platform.processor(self.placed[task].0)].push((start, task));
            starts[task] = start;
        }
        let orders = orders.into_iter().map(|mut order| {
            self.sort(&mut order);
            order.into_iter().map(|(_, task)| task).collect_vec()
        });
        match self.platform.is_at_full_speed() {
            true => Mapping::timed(graph, processors, orders, starts, self.makespan()),
            false => Mapping::new(graph, processors, orders),
        }
    }
}
