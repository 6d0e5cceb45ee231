//! A graph's edges from both ends, so that one piece of code can run forwards or backwards in time.

use super::platform::Platform;
use crate::graph::adjacency::Link;
use crate::graph::packed_lists::PackedLists;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Forwards,
    Backwards,
}

pub(crate) struct Neighbours<'a> {
    pub platform: &'a Platform,
    children: PackedLists<Link>,
}

impl<'a> Neighbours<'a> {
    pub fn new(platform: &'a Platform) -> Self {
        let parents = &platform.graph().adjacency.parents;
        let reversed = (0..platform.tasks()).flat_map(|child| {
            parents
                .of(child)
                .iter()
                .map(move |link| (link.task as usize, Link { task: child as u32, ..*link }))
        });
        Self { platform, children: PackedLists::new(platform.tasks(), reversed) }
    }

    /// Those that `task` waits for in this direction.
    #[inline]
    pub fn before(&self, direction: Direction, task: usize) -> &[Link] {
        match direction {
            Direction::Forwards => self.platform.graph().parents(task),
            Direction::Backwards => self.children.of(task),
        }
    }

    /// Between a task on `own` and the one on `other` that it waits for.
    #[inline]
    pub fn delay(&self, direction: Direction, link: &Link, other: usize, own: usize) -> f64 {
        match direction {
            Direction::Forwards => self.platform.delay(link, other, own),
            Direction::Backwards => self.platform.delay(link, own, other),
        }
    }

    /// Every task after those that it waits for.
    pub fn tasks(&self, direction: Direction) -> impl Iterator<Item = usize> + use<'a> {
        let sequence = self.platform.graph().topological_order();
        (0..sequence.len()).map(move |turn| {
            sequence
                [if direction == Direction::Forwards { turn } else { sequence.len() - 1 - turn }]
        })
    }

    /// By task: the longest path before it, with each task at its quickest and no delays.
    pub fn least_margins(&self, direction: Direction, least_seconds: &[f64]) -> Vec<f64> {
        let mut margins = vec![0.0; least_seconds.len()];
        for task in self.tasks(direction) {
            let end = |link: &Link| margins[link.task as usize] + least_seconds[link.task as usize];
            margins[task] = self.before(direction, task).iter().map(end).fold(0.0, f64::max);
        }
        margins
    }
}
