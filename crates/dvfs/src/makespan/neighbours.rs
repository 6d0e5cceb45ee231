//! A graph's edges from both ends, so that one piece of code can run forwards or backwards in time.

use itertools::Either;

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

/// By task: the edges to its children.
pub(crate) fn child_links(platform: &Platform) -> PackedLists<Link> {
    let reversed = (0..platform.tasks()).flat_map(|child| {
        let to_child =
            move |link: &Link| (link.task as usize, Link { task: child as u32, ..*link });
        platform.graph().parents(child).iter().map(to_child)
    });
    PackedLists::new(platform.tasks(), reversed)
}

impl<'a> Neighbours<'a> {
    pub fn new(platform: &'a Platform) -> Self {
        Self { platform, children: child_links(platform) }
    }

    /// The edges that `task` waits for. Forwards, they are the edges from its parents. Backwards, they are the edges to
    /// its children.
    #[inline]
    pub fn before(&self, direction: Direction, task: usize) -> &[Link] {
        match direction {
            Direction::Forwards => self.platform.graph().parents(task),
            Direction::Backwards => self.children.of(task),
        }
    }

    /// The delay between a task on `host` and the task on `other_host` that it waits for in this direction.
    #[inline]
    pub fn delay(&self, direction: Direction, link: &Link, other_host: usize, host: usize) -> f64 {
        match direction {
            Direction::Forwards => self.platform.delay(link, other_host, host),
            Direction::Backwards => self.platform.delay(link, host, other_host),
        }
    }

    /// The tasks, each after those that it waits for in this direction.
    pub fn tasks(&self, direction: Direction) -> impl Iterator<Item = usize> + use<'a> {
        let order = self.platform.graph().topological_order().iter().copied();
        if direction == Direction::Forwards {
            Either::Left(order)
        } else {
            Either::Right(order.rev())
        }
    }
}
