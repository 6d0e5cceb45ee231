//! How each task's speed and power follow its processor's clock.
//!
//! The planners know only tasks whose time falls in proportion to frequency. A task with a profile or a fixed share
//! gets a table of its own, whose "hertz" are its true speeds, so that they need know no other.

use std::collections::{HashMap, HashSet};

use itertools::{Either, Itertools};

use crate::{Mapping, OperatingPoint, Processor, Task};

/// The table that one task runs by.
#[derive(Clone, Copy)]
pub(crate) struct Pace<'a> {
    pub table: &'a Processor,
    /// The frequency behind each of its points; empty if that is the point's own.
    clocks: &'a [f64],
}

impl Pace<'_> {
    pub fn clock_of(&self, point: OperatingPoint) -> f64 {
        let own = self.clocks.iter().zip(self.table.points()).find(|own| *own.1 == point);
        own.map_or(point.hertz, |own| *own.0)
    }

    pub fn point_at(&self, hertz: f64) -> Option<OperatingPoint> {
        let points = self.table.points();
        let place = match self.clocks {
            [] => points.binary_search_by(|point| point.hertz.total_cmp(&hertz)).ok(),
            clocks => clocks.iter().position(|&clock| clock == hertz),
        };
        place.map(|place| points[place])
    }
}

/// The tables that a mapping's tasks need besides those of its processors.
#[derive(Debug)]
pub(crate) struct Paces {
    tables: Vec<(Processor, Vec<f64>)>,
    /// By task: a processor or, counting on from those, one of `tables`.
    places: Vec<u32>,
}

impl Paces {
    pub fn new(mapping: &Mapping) -> Self {
        let (mut tables, mut known) = (Vec::new(), HashMap::new());
        let mut place = |(index, task): (usize, &Task)| {
            let (host, cores) = (mapping.assignment()[index], mapping.cores(index));
            if !task.has_own_pace() && cores == 1 {
                return host as u32;
            }
            let key = (
                host,
                cores,
                task.fixed_share().to_bits(),
                task.profile().map(|profile| profile.identity()),
            );
            *known.entry(key).or_insert_with(|| {
                tables.push(table_for(task, mapping.host(index), cores));
                (mapping.processors().len() + tables.len() - 1) as u32
            })
        };
        let places = mapping.graph().tasks().iter().enumerate().map(&mut place).collect();
        Self { tables, places }
    }
}

impl Mapping {
    /// Every table that a task may run by. [`pace_place`](Self::pace_place) counts in these.
    pub(crate) fn pace_tables(&self) -> impl Iterator<Item = &Processor> {
        self.processors()
            .iter()
            .chain(self.paces().into_iter().flat_map(|paces| &paces.tables).map(|own| &own.0))
    }

    pub(crate) fn pace_place(&self, task: usize) -> usize {
        self.paces().map_or(self.assignment()[task], |paces| paces.places[task] as usize)
    }

    pub(crate) fn pace(&self, task: usize) -> Pace<'_> {
        let own = self.paces().and_then(|paces| {
            paces.tables.get((paces.places[task] as usize).checked_sub(self.processors().len())?)
        });
        own.map_or(Pace { table: self.host(task), clocks: &[] }, |(table, clocks)| Pace {
            table,
            clocks,
        })
    }
}

impl Task {
    pub(crate) fn has_own_pace(&self) -> bool {
        self.fixed_share() > 0.0 || self.profile().is_some()
    }

    /// Each point that it can run at on `host`, with its time there over its time at full speed.
    pub(crate) fn stretches<'a>(
        &'a self,
        host: &'a Processor,
    ) -> impl Iterator<Item = (OperatingPoint, f64)> + 'a {
        match self.profile() {
            Some(profile) => Either::Left(
                profile
                    .points()
                    .zip(profile.options().iter().map(|option| option.1 / profile.quickest().1)),
            ),
            None => Either::Right(
                host.points().iter().map(|&point| (point, self.stretch(host, point.hertz))),
            ),
        }
    }

    /// For a task without a profile.
    pub(super) fn stretch(&self, host: &Processor, hertz: f64) -> f64 {
        1.0 + (1.0 - self.fixed_share()) * (host.fastest().hertz / hertz - 1.0)
    }
}

/// The power of `cores` that run together, less the idle power of all but one.
pub(super) fn watts_of_cores(host: &Processor, watts: f64, cores: u32) -> f64 {
    watts + f64::from(cores - 1) * (watts - host.idle_watts())
}

/// Its fastest point has the speed of the host's, and the frequency that counts as the task's full speed.
fn table_for(task: &Task, host: &Processor, cores: u32) -> (Processor, Vec<f64>) {
    let full_speed = task.profile().map_or(host.fastest().hertz, |profile| profile.quickest().0);
    let own = task.stretches(host).map(|(point, stretch)| {
        let watts = watts_of_cores(host, point.watts, cores);
        (OperatingPoint { hertz: host.fastest().hertz / stretch, watts }, point.hertz)
    });
    let mut own = own.collect_vec();
    own.sort_by(|a, b| {
        a.0.hertz.total_cmp(&b.0.hertz).then((a.1 == full_speed).cmp(&(b.1 == full_speed)))
    });
    // Of points that are the same in speed and power, the last is kept.
    let mut seen = HashSet::new();
    own.reverse();
    own.retain(|(point, _)| seen.insert((point.hertz.to_bits(), point.watts.to_bits())));
    let (points, clocks): (Vec<_>, Vec<_>) = own.into_iter().rev().unzip();
    (host.with_table(points.into(), host.idle_watts()), clocks)
}
