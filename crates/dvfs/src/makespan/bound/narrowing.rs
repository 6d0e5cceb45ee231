//! Works out what must be true of every schedule that ends by a deadline: which hosts a task can still have, and how
//! much time must pass before and after it on each.
//!
//! A task's *head* is the least time before its start, and its *tail* the least time after its end. Tails follow the
//! same rules as heads with time running backwards, so one piece of code serves both *sides*. It is written for heads.
//! A host is ruled out for a task once head, time and tail there add up to more than the deadline.

use crate::graph::adjacency::Link;
use crate::graph::packed_lists::PackedLists;
use crate::makespan::neighbours::{Direction, Neighbours};

/// A set of hosts is stored as the bits of a `u64`.
pub(super) const MOST_HOSTS: usize = 64;

/// A set of tasks is stored as the bits of a `u128`. In a larger graph, the order of the tasks is not branched on.
pub(super) const MOST_ORDERED_TASKS: usize = 128;

/// Comparing the tasks that are fixed on one host takes quadratic time, so only this many of the longest are compared.
const MOST_FIXED_TASKS: usize = 48;

/// The two sides, as indices.
pub(super) const HEADS: usize = 0;
pub(super) const TAILS: usize = 1;
const DIRECTIONS: [Direction; 2] = [Direction::Forwards, Direction::Backwards];

/// A node of the branching: the set of schedules that agree with the choices and conclusions so far.
#[derive(Default)]
pub(super) struct Node {
    /// By task: the set of hosts that it may still have.
    pub hosts: Vec<u64>,
    /// By side, then by task, then by host: the heads and the tails.
    pub margins: [Vec<f64>; 2],
    /// By side and then by task: the set of tasks that must come before it, or after it. Empty in a large graph.
    pub order: [Vec<u128>; 2],
}

impl Node {
    /// As `clone_from`, which a derived `Clone` would do by allocating anew.
    pub fn copy_from(&mut self, other: &Self) {
        self.hosts.clone_from(&other.hosts);
        self.margins.clone_from(&other.margins);
        self.order.clone_from(&other.order);
    }

    /// The task's host, if it has only one left. Such a task is *fixed*.
    pub fn fixed_host(&self, task: usize) -> Option<usize> {
        self.hosts[task].is_power_of_two().then(|| self.hosts[task].trailing_zeros() as usize)
    }

    /// Puts `first`, and all tasks before it, ahead of `second` and all tasks after it.
    pub fn put_before(&mut self, first: usize, second: usize) {
        let early = self.order[HEADS][first] | 1 << first;
        let late = self.order[TAILS][second] | 1 << second;
        for task in 0..self.hosts.len() {
            self.order[HEADS][task] |= if late >> task & 1 == 1 { early } else { 0 };
            self.order[TAILS][task] |= if early >> task & 1 == 1 { late } else { 0 };
        }
    }
}

pub(super) fn members(set: u64) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

pub(super) fn contains(set: u64, host: usize) -> bool {
    set >> host & 1 == 1
}

/// A task on one host.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub task: usize,
    pub head: f64,
    pub seconds: f64,
    pub tail: f64,
}

/// How soon a task can end.
#[derive(Clone, Copy)]
struct EarliestEnd {
    time: f64,
    host: usize,
    /// The earliest end on any host but `host`.
    elsewhere: f64,
}

const NEVER: EarliestEnd = EarliestEnd { time: f64::INFINITY, host: 0, elsewhere: f64::INFINITY };

pub(super) struct Narrowing<'a> {
    pub neighbours: &'a Neighbours<'a>,
    pub host_count: usize,
    /// By task and then by host.
    pub seconds: Vec<f64>,
    /// By side. Of several edges between two tasks, only the one with the longest delay is kept.
    links: [PackedLists<Link>; 2],
    /// By host: the tasks that are fixed on it, by rising head.
    fixed: Vec<Vec<Placement>>,
    /// By task.
    earliest_ends: Vec<EarliestEnd>,
    /// Working space for [`head_after_parents`](Self::head_after_parents). Each entry is a parent's (earliest arrival
    /// from another host, head on this host, seconds on this host).
    parents: Vec<(f64, f64, f64)>,
    /// The work done since the caller last took this count.
    pub steps: usize,
}

impl<'a> Narrowing<'a> {
    pub fn new(neighbours: &'a Neighbours<'a>) -> Self {
        let platform = neighbours.platform;
        let (tasks, hosts) = (platform.tasks(), platform.hosts());
        let links = DIRECTIONS.map(|direction| {
            let links_of =
                |task| neighbours.before(direction, task).iter().map(move |&link| (task, link));
            let mut all = Vec::from_iter((0..tasks).flat_map(links_of));
            let ends = |&(task, link): &(usize, Link)| (task, link.task);
            all.sort_by(|a, b| ends(a).cmp(&ends(b)).then(b.1.delay.total_cmp(&a.1.delay)));
            all.dedup_by_key(|edge| ends(edge));
            PackedLists::new(tasks, all.into_iter())
        });
        let seconds = (0..tasks * hosts).map(|pair| platform.seconds(pair / hosts, pair % hosts));
        Self {
            neighbours,
            host_count: hosts,
            seconds: seconds.collect(),
            links,
            fixed: vec![Vec::new(); hosts],
            earliest_ends: vec![NEVER; tasks],
            parents: Vec::new(),
            steps: 0,
        }
    }

    /// The node that holds every schedule.
    pub fn root(&self) -> Node {
        let tasks = self.earliest_ends.len();
        let allowed = |row: &[f64]| {
            row.iter().rev().fold(0, |set, seconds| set << 1 | u64::from(seconds.is_finite()))
        };
        let order = [HEADS, TAILS].map(|side| {
            let mut ancestors = vec![0_u128; if tasks <= MOST_ORDERED_TASKS { tasks } else { 0 }];
            for task in self.neighbours.tasks(DIRECTIONS[side]).take(ancestors.len()) {
                for link in self.links[side].of(task) {
                    ancestors[task] |= ancestors[link.task as usize] | 1 << link.task;
                }
            }
            ancestors
        });
        let hosts = self.seconds.chunks(self.host_count).map(allowed).collect();
        let release =
            |pair| self.neighbours.platform.release(pair / self.host_count, pair % self.host_count);
        let heads = (0..self.seconds.len()).map(release).collect();
        Node { hosts, margins: [heads, vec![0.0; self.seconds.len()]], order }
    }

    /// The task's times on a host. From the side of the tails, head and tail change roles.
    #[inline]
    pub fn placement(&self, node: &Node, side: usize, task: usize, host: usize) -> Placement {
        let pair = task * self.host_count + host;
        let (head, tail) = (node.margins[side][pair], node.margins[1 - side][pair]);
        Placement { task, head, seconds: self.seconds[pair], tail }
    }

    /// Raises heads and tails in turn, up to `passes` times each, or until neither brings anything new. Returns `None`
    /// if no schedule of the node ends by the deadline.
    pub fn narrow(&mut self, node: &mut Node, deadline: f64, passes: usize) -> Option<()> {
        let mut has_changed = [true; 2];
        for side in (0..2 * passes).map(|pass| pass % 2) {
            has_changed[side] = self.raise_heads(node, side, deadline)?;
            if has_changed == [false; 2] {
                break;
            }
        }
        Some(())
    }

    /// Goes through the tasks once. Returns whether a task has lost a host, or the head of a fixed task has risen; and
    /// `None` if a task has no host left.
    fn raise_heads(&mut self, node: &mut Node, side: usize, deadline: f64) -> Option<bool> {
        self.gather_fixed_tasks(node, side, deadline)?;
        let mut has_changed = false;
        for task in self.neighbours.tasks(DIRECTIONS[side]) {
            let (is_fixed, mut earliest) = (node.fixed_host(task).is_some(), NEVER);
            for host in members(node.hosts[task]) {
                let before = self.placement(node, side, task, host);
                let head = self.head_after_parents(node, side, task, host);
                let after_parents = Placement { head, ..before };
                let head = self.head_after_fixed_tasks(node, side, after_parents, host, deadline);
                let end = head + before.seconds;
                has_changed |= is_fixed && head > before.head;
                node.margins[side][task * self.host_count + host] = head;
                if end + before.tail > deadline {
                    node.hosts[task] &= !(1 << host);
                    has_changed = true;
                } else if end < earliest.time {
                    earliest = EarliestEnd { time: end, host, elsewhere: earliest.time };
                } else {
                    earliest.elsewhere = earliest.elsewhere.min(end);
                }
            }
            self.earliest_ends[task] = earliest;
            if node.hosts[task] == 0 {
                return None;
            }
        }
        Some(has_changed)
    }

    /// Lists the fixed tasks of each host. Returns `None` if they cannot all run there by the deadline.
    fn gather_fixed_tasks(&mut self, node: &Node, side: usize, deadline: f64) -> Option<()> {
        self.fixed.iter_mut().for_each(Vec::clear);
        for task in 0..node.hosts.len() {
            if let Some(host) = node.fixed_host(task) {
                let placement = self.placement(node, side, task, host);
                self.fixed[host].push(placement);
            }
        }
        self.steps += node.hosts.len();
        for fixed in &mut self.fixed {
            if fixed.len() > MOST_FIXED_TASKS {
                fixed.select_nth_unstable_by(MOST_FIXED_TASKS, |a, b| {
                    b.seconds.total_cmp(&a.seconds)
                });
                fixed.truncate(MOST_FIXED_TASKS);
            }
            fixed.sort_unstable_by(|a, b| a.head.total_cmp(&b.head).then(a.task.cmp(&b.task)));
            self.steps += fixed.len() * (2 + fixed.len() / 2);
            // For each tail t, all tasks whose tail is t or more must have ended t before the deadline.
            for tail in fixed.iter().map(|task| task.tail) {
                let due = fixed.iter().filter(|task| task.tail >= tail);
                if due.fold(0.0, |end: f64, task| end.max(task.head) + task.seconds) + tail
                    > deadline
                {
                    return None;
                }
            }
        }
        Some(())
    }

    /// The least head that the task's parents allow on `host`.
    ///
    /// Each parent either runs elsewhere, and then its edge adds a delay, or runs on `host`, where the parents must take
    /// turns. It is best to bring to `host` the parents whose results would arrive last, for as long as that gains time.
    fn head_after_parents(&mut self, node: &Node, side: usize, task: usize, host: usize) -> f64 {
        let (heads, links) = (&node.margins[side], self.links[side].of(task));
        let mut head = heads[task * self.host_count + host];
        self.parents.clear();
        for link in links {
            let (parent, row) = (link.task as usize, link.task as usize * self.host_count);
            let arrival_from_elsewhere = if self.neighbours.platform.has_uniform_links() {
                let earliest = self.earliest_ends[parent];
                link.delay + if earliest.host == host { earliest.elsewhere } else { earliest.time }
            } else {
                self.steps += self.host_count;
                let delay = |from| self.neighbours.delay(DIRECTIONS[side], link, from, host);
                let arrival =
                    |from: usize| heads[row + from] + self.seconds[row + from] + delay(from);
                members(node.hosts[parent] & !(1 << host))
                    .map(arrival)
                    .fold(f64::INFINITY, f64::min)
            };
            if !contains(node.hosts[parent], host) {
                head = head.max(arrival_from_elsewhere);
            } else if arrival_from_elsewhere > head {
                self.parents.push((
                    arrival_from_elsewhere,
                    heads[row + host],
                    self.seconds[row + host],
                ));
            }
        }
        self.steps +=
            4 + links.len() + self.parents.len() * self.parents.len().max(1).ilog2() as usize;
        self.parents.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        // Of the parents brought to `host` so far: the least head, the total time, and a floor on when all have ended.
        let (mut first_start, mut work, mut all_done) = (f64::INFINITY, 0.0, 0.0_f64);
        for &(arrival_from_elsewhere, start, seconds) in &self.parents {
            (first_start, work) = (first_start.min(start), work + seconds);
            let done_with_this_parent = all_done.max(start + seconds).max(first_start + work);
            if arrival_from_elsewhere <= done_with_this_parent {
                return head.max(all_done).max(arrival_from_elsewhere);
            }
            all_done = done_with_this_parent;
        }
        head.max(all_done)
    }

    /// Raises a head past the host's fixed tasks that must go first: because the order says so, or because they would
    /// miss the deadline if they went second. It is infinite if the task does not fit among the fixed tasks at all.
    fn head_after_fixed_tasks(
        &mut self,
        node: &Node,
        side: usize,
        placement: Placement,
        host: usize,
        deadline: f64,
    ) -> f64 {
        let Placement { task, head, seconds, tail } = placement;
        let earlier_tasks = node.order[side].get(task).copied().unwrap_or(0);
        let others = || self.fixed[host].iter().filter(|other| other.task != task);
        let mut end = 0.0_f64;
        for other in others() {
            let is_earlier = earlier_tasks >> (other.task % MOST_ORDERED_TASKS) & 1 == 1;
            if is_earlier || head + seconds + other.seconds + other.tail > deadline {
                end = end.max(other.head) + other.seconds;
            }
        }
        let (head, mut work, mut least_tail) = (head.max(end), seconds, tail);
        // The task and each set of fixed tasks with the latest heads must fit between their least head and least tail.
        let is_overfull = others().rev().any(|other| {
            (work, least_tail) = (work + other.seconds, least_tail.min(other.tail));
            head.min(other.head) + work + least_tail > deadline
        });
        self.steps += self.fixed[host].len();
        if is_overfull { f64::INFINITY } else { head }
    }
}
