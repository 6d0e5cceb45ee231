//! A graph on processors that run at fixed speeds: all that mapping needs to know.

use std::collections::HashMap;

use itertools::Itertools;

use crate::model::{Kind, Link};
use crate::{Error, Mapping, Processor, TaskGraph};

/// A processor that may be used. The solvers know it by its *place* among those.
#[derive(Clone, Copy)]
struct Host {
    processor: usize,
    kind: Kind,
    /// The tasks' cycles that it does in a second.
    hertz: f64,
    /// Its highest frequency over the one that it runs at.
    slowdown: f64,
}

pub(crate) struct Platform<'a> {
    pub graph: &'a TaskGraph,
    pub processors: &'a [Processor],
    hosts: Vec<Host>,
    /// By place. Each task takes as long on all places of a class.
    pub class_of: Vec<usize>,
    /// By class: its first place, and how many it has.
    pub classes: Vec<(usize, usize)>,
}

impl<'a> Platform<'a> {
    pub fn at_full_speed(graph: &'a TaskGraph, processors: &'a [Processor]) -> Result<Self, Error> {
        graph.accepts(processors)?;
        let speeds = processors.iter().map(|processor| processor.fastest().hertz).enumerate();
        Ok(Self::new(graph, processors, &speeds.collect_vec()))
    }

    /// Only the processors in `speeds`, as if they ran at those hertz. `None` if some task needs another.
    pub fn at(
        graph: &'a TaskGraph,
        processors: &'a [Processor],
        speeds: &[(usize, f64)],
    ) -> Option<Self> {
        let platform = Self::new(graph, processors, speeds);
        let can_run = |task| {
            platform.classes.iter().any(|&(place, _)| platform.seconds(task, place).is_finite())
        };
        (graph.times.is_empty() || (0..platform.tasks()).all(can_run)).then_some(platform)
    }

    fn new(graph: &'a TaskGraph, processors: &'a [Processor], speeds: &[(usize, f64)]) -> Self {
        let host = |&(processor, hertz): &(usize, f64)| Host {
            processor,
            kind: graph.times.kind_of(&processors[processor]),
            hertz: hertz * processors[processor].work_per_cycle(),
            slowdown: processors[processor].fastest().hertz / hertz,
        };
        let hosts = speeds.iter().map(host).collect_vec();
        let (mut known, mut classes) = (HashMap::new(), Vec::new());
        let mut class_of = |(place, host): (usize, &Host)| {
            let class = *known
                .entry((host.kind, host.hertz.to_bits(), host.slowdown.to_bits()))
                .or_insert(classes.len());
            classes.resize(known.len(), (place, 0));
            classes[class].1 += 1;
            class
        };
        Self {
            graph,
            processors,
            class_of: hosts.iter().enumerate().map(&mut class_of).collect(),
            classes,
            hosts,
        }
    }

    pub fn tasks(&self) -> usize {
        self.graph.tasks().len()
    }

    pub fn places(&self) -> usize {
        self.hosts.len()
    }

    pub fn processor(&self, place: usize) -> usize {
        self.hosts[place].processor
    }

    pub fn is_at_full_speed(&self) -> bool {
        self.hosts.iter().all(|host| host.slowdown == 1.0)
    }

    pub fn has_uniform_links(&self) -> bool {
        self.graph.links().is_none()
    }

    /// Infinite where the task is barred.
    #[inline]
    pub fn seconds(&self, task: usize, place: usize) -> f64 {
        let host = &self.hosts[place];
        match self.graph.times.seconds(task, host.kind) {
            Some(seconds) => seconds * host.slowdown,
            None => self.graph.cycles(task) / host.hertz,
        }
    }

    pub fn cycle_seconds(&self, place: usize) -> f64 {
        self.hosts[place].hertz.recip()
    }

    #[inline]
    pub fn delay(&self, link: &Link, from: usize, to: usize) -> f64 {
        if from == to {
            0.0
        } else {
            self.graph.delay(link, self.hosts[from].processor, self.hosts[to].processor)
        }
    }

    /// By task, over the places that can run it.
    pub fn mean_seconds(&self) -> Vec<f64> {
        let per_cycle =
            self.hosts.iter().map(|host| 1.0 / host.hertz).sum::<f64>() / self.places() as f64;
        let mean = |task: usize| {
            if self.graph.times.seconds(task, None).is_none() {
                return self.graph.cycles(task) * per_cycle;
            }
            let times = self
                .classes
                .iter()
                .map(|&(place, count)| (self.seconds(task, place), count as f64));
            let (sum, count) = times
                .filter(|time| time.0.is_finite())
                .fold((0.0, 0.0), |sums, (seconds, count)| {
                    (sums.0 + seconds * count, sums.1 + count)
                });
            sum / count
        };
        (0..self.tasks()).map(mean).collect()
    }

    pub fn least_seconds(&self, task: usize) -> f64 {
        self.classes
            .iter()
            .map(|&(place, _)| self.seconds(task, place))
            .fold(f64::INFINITY, f64::min)
    }

    /// An edge's mean delay over the pairs of different places.
    pub fn mean_delays(&self) -> impl Fn(&Link) -> f64 + '_ {
        let per_byte = self.graph.links().map(|speeds| {
            let pairs = self.hosts.iter().flat_map(|from| {
                self.hosts.iter().map(|to| 1.0 / speeds[from.processor][to.processor])
            });
            pairs.sum::<f64>() / (self.places() * (self.places() - 1)).max(1) as f64
        });
        move |link| link.delay + per_byte.map_or(0.0, |per_byte| per_byte * self.graph.bytes(link))
    }

    pub fn mapping(&self, arrangement: &Arrangement) -> Result<Mapping, Error> {
        let mut orders = vec![Vec::new(); self.processors.len()];
        for &task in &arrangement.sequence {
            orders[self.processor(arrangement.places[task as usize] as usize)].push(task as usize);
        }
        Mapping::new(self.graph, self.processors, orders)
    }

    /// Sets each task's end if all run as early as they can, and returns the last.
    pub fn time(&self, arrangement: &Arrangement, ends: &mut [f64]) -> f64 {
        let mut free = vec![0.0; self.places()];
        for &task in &arrangement.sequence {
            let (task, place) = (task as usize, arrangement.places[task as usize] as usize);
            let arrival = |link: &Link| {
                ends[link.task as usize]
                    + self.delay(link, arrangement.places[link.task as usize] as usize, place)
            };
            let start = self
                .graph
                .adjacency
                .parents
                .of(task)
                .iter()
                .map(arrival)
                .fold(free[place], f64::max);
            ends[task] = start + self.seconds(task, place);
            free[place] = ends[task];
        }
        free.into_iter().fold(0.0, f64::max)
    }

    /// About the steps of one pass over the graph.
    pub fn pass_steps(&self) -> usize {
        50 + 4 * self.tasks() + 2 * self.graph.edges().len() + self.places()
    }
}

/// A mapping as the searches hold it. Each place runs its tasks as they stand in the sequence.
#[derive(Clone, Default)]
pub(crate) struct Arrangement {
    /// By task.
    pub places: Vec<u32>,
    /// Every task after its parents.
    pub sequence: Vec<u32>,
}
