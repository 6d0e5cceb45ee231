//! What follows for every schedule that ends by a deadline: where a task can run, and how much time it has before
//! and after it there.

use crate::graph::adjacency::Link;
use crate::graph::packed_lists::PackedLists;
use crate::makespan::neighbours::{Direction, Neighbours};

/// A set of hosts is one word.
pub(super) const MOST_HOSTS: usize = 64;

/// So is a set of tasks, in graphs that are small enough to have their orders searched.
pub(super) const MOST_ORDERED: usize = 128;

/// More of the tasks that are sure to be on one host are not compared.
const MOST_FIXED: usize = 48;

const DIRECTIONS: [Direction; 2] = [Direction::Forwards, Direction::Backwards];

/// A set of schedules. Each pair of lists is for the two directions.
#[derive(Default)]
pub(super) struct Node {
    /// By task, the hosts that it may have.
    pub hosts: Vec<u64>,
    /// By task and then by host: the least time before its start, and after its end.
    pub margins: [Vec<f64>; 2],
    /// By task, those that come before it and after it. Empty in a large graph.
    pub order: [Vec<u128>; 2],
}

impl Node {
    pub fn copy_from(&mut self, other: &Self) {
        self.hosts.clone_from(&other.hosts);
        self.margins.clone_from(&other.margins);
        self.order.clone_from(&other.order);
    }

    /// Puts `first`, and all before it, ahead of `second` and all after it.
    pub fn put_before(&mut self, first: usize, second: usize) {
        let (early, late) =
            (self.order[0][first] | 1 << first, self.order[1][second] | 1 << second);
        for task in 0..self.hosts.len() {
            self.order[0][task] |= if late >> task & 1 == 1 { early } else { 0 };
            self.order[1][task] |= if early >> task & 1 == 1 { late } else { 0 };
        }
    }
}

pub(super) fn members(set: u64) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// A task that is sure to be on a host.
#[derive(Clone, Copy)]
struct Fixed {
    task: usize,
    head: f64,
    seconds: f64,
    tail: f64,
}

pub(super) struct Narrowing<'a> {
    pub neighbours: &'a Neighbours<'a>,
    pub count: usize,
    /// By task and then by host.
    pub seconds: Vec<f64>,
    /// With one edge for each pair of tasks.
    links: [PackedLists<Link>; 2],
    /// By host, in the order of their heads.
    fixed: Vec<Vec<Fixed>>,
    /// By task: its soonest end, the host of that, and its soonest end on another.
    soonest: Vec<(f64, usize, f64)>,
    /// The (arrival from elsewhere, head here, seconds here) of some neighbours.
    inputs: Vec<(f64, f64, f64)>,
    pub steps: usize,
}

impl<'a> Narrowing<'a> {
    pub fn new(neighbours: &'a Neighbours<'a>) -> Self {
        let platform = neighbours.platform;
        let (tasks, count) = (platform.tasks(), platform.hosts());
        let links = DIRECTIONS.map(|direction| {
            let all = (0..tasks).flat_map(|task| {
                neighbours.before(direction, task).iter().map(move |&link| (task, link))
            });
            let mut all = Vec::from_iter(all);
            all.sort_by(|a, b| {
                (a.0, a.1.task).cmp(&(b.0, b.1.task)).then(b.1.delay.total_cmp(&a.1.delay))
            });
            all.dedup_by_key(|(task, link)| (*task, link.task));
            PackedLists::new(tasks, all.into_iter())
        });
        let seconds =
            (0..tasks * count).map(|pair| platform.seconds(pair / count, pair % count)).collect();
        Self {
            neighbours,
            count,
            seconds,
            links,
            fixed: vec![Vec::new(); count],
            soonest: vec![(0.0, 0, 0.0); tasks],
            inputs: Vec::new(),
            steps: 0,
        }
    }

    /// Every schedule.
    pub fn root(&self) -> Node {
        let tasks = self.soonest.len();
        let allowed = |row: &[f64]| {
            row.iter().rev().fold(0, |set, seconds| set << 1 | u64::from(seconds.is_finite()))
        };
        let order = [0, 1].map(|side| {
            let mut sets = vec![0_u128; if tasks <= MOST_ORDERED { tasks } else { 0 }];
            for task in self.neighbours.tasks(DIRECTIONS[side]).take(sets.len()) {
                sets[task] = self.links[side]
                    .of(task)
                    .iter()
                    .fold(0, |set, link| set | sets[link.task as usize] | 1 << link.task);
            }
            sets
        });
        Node {
            hosts: self.seconds.chunks(self.count).map(allowed).collect(),
            margins: [(); 2].map(|()| vec![0.0; self.seconds.len()]),
            order,
        }
    }

    /// Draws conclusions in up to `passes` both ways. `None` if no schedule of the node ends in time.
    pub fn narrow(&mut self, node: &mut Node, deadline: f64, passes: usize) -> Option<()> {
        let mut has_changed = [true; 2];
        for side in (0..2 * passes).map(|pass| pass % 2) {
            has_changed[side] = self.pass(node, side, deadline)?;
            if has_changed == [false; 2] {
                break;
            }
        }
        Some(())
    }

    /// Raises the margins on one side, and says whether a task has lost a host or a fixed one has moved.
    fn pass(&mut self, node: &mut Node, side: usize, deadline: f64) -> Option<bool> {
        self.gather_fixed(node, side, deadline)?;
        let mut has_changed = false;
        for task in self.neighbours.tasks(DIRECTIONS[side]) {
            let (allowed, mut soonest) = (node.hosts[task], (f64::INFINITY, 0, f64::INFINITY));
            for host in members(allowed) {
                let pair = task * self.count + host;
                let head = self.after_inputs(node, side, task, host);
                let head = self.after_fixed(node, side, task, host, head, deadline);
                let end = head + self.seconds[pair];
                has_changed |= allowed.is_power_of_two() && head > node.margins[side][pair];
                node.margins[side][pair] = head;
                if end + node.margins[1 - side][pair] > deadline {
                    node.hosts[task] &= !(1 << host);
                    has_changed = true;
                } else {
                    soonest = if end < soonest.0 {
                        (end, host, soonest.0)
                    } else {
                        (soonest.0, soonest.1, soonest.2.min(end))
                    };
                }
            }
            self.soonest[task] = soonest;
            if node.hosts[task] == 0 {
                return None;
            }
        }
        Some(has_changed)
    }

    /// Also checks that those from each head on fit before the deadline.
    fn gather_fixed(&mut self, node: &Node, side: usize, deadline: f64) -> Option<()> {
        self.fixed.iter_mut().for_each(Vec::clear);
        for (task, hosts) in
            node.hosts.iter().enumerate().filter(|(_, hosts)| hosts.is_power_of_two())
        {
            let host = hosts.trailing_zeros() as usize;
            let pair = task * self.count + host;
            self.fixed[host].push(Fixed {
                task,
                head: node.margins[side][pair],
                seconds: self.seconds[pair],
                tail: node.margins[1 - side][pair],
            });
        }
        self.steps += node.hosts.len();
        for fixed in &mut self.fixed {
            if fixed.len() > MOST_FIXED {
                fixed.select_nth_unstable_by(MOST_FIXED, |a, b| b.seconds.total_cmp(&a.seconds));
                fixed.truncate(MOST_FIXED);
            }
            fixed.sort_unstable_by(|a, b| a.head.total_cmp(&b.head).then(a.task.cmp(&b.task)));
            self.steps += fixed.len() * (2 + fixed.len() / 2);
            for last in fixed.iter() {
                let with_tail = fixed.iter().filter(|other| other.tail >= last.tail);
                if with_tail.fold(0.0, |end: f64, other| end.max(other.head) + other.seconds)
                    + last.tail
                    > deadline
                {
                    return None;
                }
            }
        }
        Some(())
    }

    /// Each input either comes from elsewhere with its delay, or is computed here, one after another.
    fn after_inputs(&mut self, node: &Node, side: usize, task: usize, host: usize) -> f64 {
        let (heads, direction) = (&node.margins[side], DIRECTIONS[side]);
        let mut head = heads[task * self.count + host];
        self.inputs.clear();
        for link in self.links[side].of(task) {
            let (other, row) = (link.task as usize, link.task as usize * self.count);
            let remote = if self.neighbours.platform.has_uniform_links() {
                let (end, there, second) = self.soonest[other];
                link.delay + if there == host { second } else { end }
            } else {
                self.steps += self.count;
                let from = |from: usize| {
                    heads[row + from]
                        + self.seconds[row + from]
                        + self.neighbours.delay(direction, link, from, host)
                };
                members(node.hosts[other] & !(1 << host)).map(from).fold(f64::INFINITY, f64::min)
            };
            if node.hosts[other] >> host & 1 == 0 {
                head = head.max(remote);
            } else if remote > head {
                self.inputs.push((remote, heads[row + host], self.seconds[row + host]));
            }
        }
        self.steps += 4
            + self.links[side].of(task).len()
            + self.inputs.len() * self.inputs.len().max(1).ilog2() as usize;
        self.inputs.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let (mut first, mut work, mut local) = (f64::INFINITY, 0.0, 0.0_f64);
        for &(remote, start, seconds) in &self.inputs {
            (first, work) = (first.min(start), work + seconds);
            let with_it = local.max(start + seconds).max(first + work);
            if remote <= with_it {
                return head.max(local).max(remote);
            }
            local = with_it;
        }
        head.max(local)
    }

    /// It waits for the fixed tasks that must go first. Infinite if it does not fit among them at all.
    fn after_fixed(
        &mut self,
        node: &Node,
        side: usize,
        task: usize,
        host: usize,
        head: f64,
        deadline: f64,
    ) -> f64 {
        let (seconds, tail) = (
            self.seconds[task * self.count + host],
            node.margins[1 - side][task * self.count + host],
        );
        let earlier = node.order[side].get(task).copied().unwrap_or(0);
        let others = || self.fixed[host].iter().filter(|other| other.task != task);
        let mut end = 0.0_f64;
        for other in others() {
            if earlier >> (other.task % MOST_ORDERED) & 1 == 1
                || head + seconds + other.seconds + other.tail > deadline
            {
                end = end.max(other.head) + other.seconds;
            }
        }
        let (head, mut work, mut least_tail) = (head.max(end), seconds, tail);
        let is_overfull = others().rev().any(|other| {
            (work, least_tail) = (work + other.seconds, least_tail.min(other.tail));
            head.min(other.head) + work + least_tail > deadline
        });
        self.steps += self.fixed[host].len();
        if is_overfull { f64::INFINITY } else { head }
    }
}
