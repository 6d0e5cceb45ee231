//! Decides whether any schedule ends by a deadline. It branches first on each task's host, and then on the order of
//! tasks that share a host (Orr and Sinnen 2020). At each node it tries to rule the node out: by narrowing, by the total
//! load, and by the priced load, which is slower and so is kept for the depths at which it has succeeded.

use itertools::Itertools;
use loadplan_core::solver::Meter;

use super::load::{Demand, Load};
use super::narrowing::{
    HEADS, MOST_HOSTS, MOST_ORDERED_TASKS, Narrowing, Node, Placement, TAILS, contains, members,
};
use crate::graph::limits::ROUNDING;
use crate::makespan::neighbours::{Direction, Neighbours};
use crate::makespan::platform::{Arrangement, Platform};

/// Branching is used only if (tasks + edges) × hosts is at most this.
const MOST_PAIRS: usize = 600_000;

/// The search goes no deeper once the nodes from the root down take this much memory, or are this many.
const MOST_PATH_BYTES: usize = 200 << 20;
const MOST_DEPTH: usize = 500;

pub(crate) fn can_branch(platform: &Platform) -> bool {
    let pairs = (platform.tasks() + platform.graph().edges().len()) * platform.hosts();
    platform.hosts() <= MOST_HOSTS && pairs <= MOST_PAIRS
}

/// Whether branching can go on to the order of the tasks, which a proof of optimality usually needs.
pub(crate) fn can_prove_optimality(platform: &Platform) -> bool {
    can_branch(platform) && platform.tasks() <= MOST_ORDERED_TASKS
}

pub(crate) enum Verdict {
    /// No schedule ends by the deadline.
    Impossible,
    /// This arrangement ends by the deadline, unless two tasks have several edges between them, of which narrowing sees
    /// only one.
    Found(Arrangement),
    /// The work or the depth ran out.
    Unknown,
}

pub(crate) struct Branching<'a> {
    narrowing: Narrowing<'a>,
    /// By host: the first host that is interchangeable with it, in its times and in its links.
    twins: Vec<usize>,
    /// By task: how much its host matters to the makespan. Weighty tasks are branched on first.
    weights: Vec<f64>,
    /// By host: the price of a second, from the latest pricing of the load at the root.
    prices: Vec<f64>,
    /// By depth: how often the load was priced, and how often that ruled the node out.
    pricings: Vec<(u32, u32)>,
    /// Nodes whose memory can be used again.
    spare: Vec<Node>,
    deadline: f64,
}

impl<'a> Branching<'a> {
    pub fn new(neighbours: &'a Neighbours<'a>) -> Self {
        let platform = neighbours.platform;
        let (tasks, hosts) = (0..platform.tasks(), 0..platform.hosts());
        let (delay, seconds) = (platform.mean_delays(), platform.mean_seconds());
        let weight = |task: usize| {
            let parents = neighbours.before(Direction::Forwards, task);
            let links = parents.iter().chain(neighbours.before(Direction::Backwards, task));
            seconds[task] + 0.5 * links.map(&delay).sum::<f64>()
        };
        let first_twin =
            |host| (0..host).find(|&other| are_twins(platform, other, host)).unwrap_or(host);
        let first_price = |host| {
            let times = tasks.clone().map(|task| platform.seconds(task, host));
            times.filter(|seconds| seconds.is_finite()).sum::<f64>().recip()
        };
        Self {
            narrowing: Narrowing::new(neighbours),
            twins: hosts.clone().map(first_twin).collect(),
            weights: tasks.clone().map(weight).collect(),
            prices: hosts.map(first_price).collect(),
            pricings: Vec::new(),
            spare: Vec::new(),
            deadline: 0.0,
        }
    }

    pub fn decide(&mut self, deadline: f64, meter: &mut Meter) -> Verdict {
        (self.deadline, self.pricings) = (deadline, vec![(0, 0); MOST_DEPTH + 1]);
        self.explore(&mut self.narrowing.root(), 0, 0, meter)
    }

    /// Each task's least head and least tail in a schedule that ends by `deadline`; `None` if there is no such schedule.
    pub fn margins(&mut self, deadline: f64) -> Option<[Vec<f64>; 2]> {
        let mut node = self.narrowing.root();
        self.narrowing.narrow(&mut node, deadline, 1)?;
        let least = |(row, &hosts): (&[f64], &u64)| {
            members(hosts).map(|host| row[host]).fold(f64::INFINITY, f64::min)
        };
        Some(node.margins.each_ref().map(|margins| {
            margins.chunks(self.narrowing.host_count).zip(&node.hosts).map(least).collect()
        }))
    }

    /// `used` is the set of hosts that branching has given a task so far.
    fn explore(&mut self, node: &mut Node, used: u64, depth: usize, meter: &mut Meter) -> Verdict {
        let are_all_fixed = |node: &Node| node.hosts.iter().all(|hosts| hosts.is_power_of_two());
        let mut outcome = self.narrowing.narrow(node, self.deadline, 2);
        if outcome.is_some() && are_all_fixed(node) {
            outcome = self.narrowing.narrow(node, self.deadline, node.hosts.len());
        }
        meter.spend(30 + std::mem::take(&mut self.narrowing.steps) * 2 / 3);
        if outcome.is_none()
            || (!are_all_fixed(node)
                && (self.is_overloaded(node) || self.is_ruled_out_by_prices(node, depth, meter)))
        {
            return Verdict::Impossible;
        }
        let is_too_deep =
            depth == MOST_DEPTH || depth * 16 * node.margins[HEADS].len() > MOST_PATH_BYTES;
        if !meter.running() || is_too_deep {
            return Verdict::Unknown;
        }
        let (mut child, mut verdict) = (self.spare.pop().unwrap_or_default(), Verdict::Impossible);
        // Explores one child, and says whether the other children can be skipped.
        let mut try_child = |this: &mut Self, used: u64, change: &dyn Fn(&mut Node)| {
            child.copy_from(node);
            change(&mut child);
            verdict = this.explore(&mut child, used, depth + 1, meter);
            !matches!(verdict, Verdict::Impossible)
        };
        if let Some(task) = self.next_task(node) {
            self.hosts_to_try(node, task, used).any(|host| {
                try_child(self, used | 1 << host, &|child| child.hosts[task] = 1 << host)
            });
        } else if node.order[HEADS].len() < node.hosts.len() {
            verdict = Verdict::Unknown;
        } else if let Some((a, b)) = self.tightest_overlap(node) {
            let mut orders = [(a, b), (b, a)].into_iter();
            orders.any(|(first, second)| {
                try_child(self, used, &|child| child.put_before(first, second))
            });
        } else {
            verdict = Verdict::Found(self.arrangement(node));
        }
        self.spare.push(child);
        verdict
    }

    /// The task to branch on: one with a high weight and few hosts left. `None` if all tasks are fixed.
    fn next_task(&self, node: &Node) -> Option<usize> {
        let urgency = |&task: &usize| self.weights[task] / f64::from(node.hosts[task].count_ones());
        let open = (0..node.hosts.len()).filter(|&task| node.fixed_host(task).is_none());
        open.max_by(|a, b| urgency(a).total_cmp(&urgency(b)))
    }

    /// The task's hosts, by the length of the longest path through it. Interchangeable hosts that have no task yet lead
    /// to the same schedules, so only the first of them is listed.
    fn hosts_to_try(
        &self,
        node: &Node,
        task: usize,
        used: u64,
    ) -> impl Iterator<Item = usize> + use<> {
        let has_unused_twin = |host: usize| {
            (0..host).any(|other| !contains(used, other) && self.twins[other] == self.twins[host])
        };
        let path = |&host: &usize| {
            let Placement { head, seconds, tail, .. } =
                self.narrowing.placement(node, HEADS, task, host);
            head + seconds + tail
        };
        let hosts = members(node.hosts[task])
            .filter(|&host| contains(used, host) || !has_unused_twin(host));
        hosts.sorted_by(|a, b| path(a).total_cmp(&path(b)))
    }

    /// The head, time and tail of a task that has only one host left.
    fn placement(&self, node: &Node, task: usize) -> Placement {
        self.narrowing.placement(node, HEADS, task, node.hosts[task].trailing_zeros() as usize)
    }

    /// Two tasks on one host that have no order yet, and would overlap if both started at their heads. Of such pairs it
    /// picks the one whose better order has the longest path, and returns the pair in that better order.
    fn tightest_overlap(&mut self, node: &Node) -> Option<(usize, usize)> {
        let (mut longest_path, mut tightest) = (f64::NEG_INFINITY, None);
        self.narrowing.steps += node.hosts.len().pow(2) / 2;
        for (a, b) in (0..node.hosts.len()).tuple_combinations() {
            if node.hosts[a] != node.hosts[b]
                || (node.order[HEADS][a] | node.order[TAILS][a]) >> b & 1 == 1
            {
                continue;
            }
            let (x, y) = (self.placement(node, a), self.placement(node, b));
            let [a_first, b_first] =
                [x.head + y.tail, y.head + x.tail].map(|margins| margins + x.seconds + y.seconds);
            let overlap = x.head < y.head + y.seconds && y.head < x.head + x.seconds;
            if overlap && a_first.min(b_first) > longest_path {
                longest_path = a_first.min(b_first);
                tightest = Some(if a_first <= b_first { (a, b) } else { (b, a) });
            }
        }
        tightest
    }

    /// The schedule of a node in which all tasks are fixed, and none overlap when they start at their heads.
    fn arrangement(&self, node: &Node) -> Arrangement {
        let sequence = self.narrowing.neighbours.platform.graph().order_by(|task| {
            let Placement { head, seconds, .. } = self.placement(node, task);
            head + seconds / 2.0
        });
        Arrangement {
            hosts: node.hosts.iter().map(|hosts| hosts.trailing_zeros()).collect(),
            sequence: sequence.into_iter().map(|task| task as u32).collect(),
        }
    }

    /// A quick test of the load. A host can work only from the least head of its possible tasks until the deadline less
    /// their least tail, and all the work must fit into that. Unlike hosts are compared at the latest prices.
    fn is_overloaded(&mut self, node: &Node) -> bool {
        let (count, seconds) = (self.narrowing.host_count, &self.narrowing.seconds);
        let are_alike = self.narrowing.neighbours.platform.classes.len() == 1;
        let price = |host: usize| if are_alike { 1.0 } else { self.prices[host] };
        // For heads and then for tails: the least on each host, and the least of each task.
        let (mut host_margins, mut task_margins) =
            ([[f64::INFINITY; MOST_HOSTS]; 2], [Vec::new(), Vec::new()]);
        let mut work = 0.0;
        for (task, &hosts) in node.hosts.iter().enumerate() {
            let (mut least_cost, mut least_margins) = (f64::INFINITY, [f64::INFINITY; 2]);
            for host in members(hosts) {
                least_cost = least_cost.min(seconds[task * count + host] * price(host));
                for side in [HEADS, TAILS] {
                    let margin = node.margins[side][task * count + host];
                    least_margins[side] = least_margins[side].min(margin);
                    host_margins[side][host] = host_margins[side][host].min(margin);
                }
            }
            work += least_cost;
            if are_alike {
                task_margins.iter_mut().zip(least_margins).for_each(|(all, least)| all.push(least));
            }
        }
        self.narrowing.steps += seconds.len() + 10 * node.hosts.len();
        let room = |margins: &[[f64; MOST_HOSTS]; 2]| -> f64 {
            let time = |host: usize| {
                (self.deadline - margins[HEADS][host] - margins[TAILS][host]).max(0.0)
            };
            (0..count).map(|host| price(host) * time(host)).sum()
        };
        let mut least_room = room(&host_margins);
        if are_alike {
            // Each host in use starts with a different task, so the k-th host to start has at least the k-th least head.
            for (of_hosts, of_tasks) in host_margins.iter_mut().zip(&mut task_margins) {
                of_hosts[..count].sort_unstable_by(f64::total_cmp);
                of_tasks.sort_unstable_by(f64::total_cmp);
                of_tasks.resize(count, f64::INFINITY);
                of_hosts
                    .iter_mut()
                    .zip(of_tasks)
                    .for_each(|(margin, least)| *margin = margin.max(*least));
            }
            least_room = least_room.min(room(&host_margins));
        }
        work > (1.0 + ROUNDING) * least_room
    }

    /// The full test of [`Load`]. In a small graph it is skipped at a depth where it has seldom ruled a node out.
    fn is_ruled_out_by_prices(&mut self, node: &Node, depth: usize, meter: &mut Meter) -> bool {
        let (tries, successes) = self.pricings[depth];
        if node.hosts.len() <= MOST_ORDERED_TASKS && tries > 2 + successes {
            return false;
        }
        let demand = |(task, host): (usize, usize)| {
            let Placement { head, seconds, tail, .. } =
                self.narrowing.placement(node, HEADS, task, host);
            Demand {
                seconds: if contains(node.hosts[task], host) { seconds } else { f64::INFINITY },
                head,
                tail,
            }
        };
        let count = self.narrowing.host_count;
        let demands = (0..node.hosts.len()).cartesian_product(0..count).map(demand).collect_vec();
        let mut load = Load::new(vec![1.0; count], &demands, self.deadline);
        let is_ruled_out = load.best_floor(self.deadline, meter) > self.deadline;
        self.pricings[depth] = (tries + 1, successes + u32::from(is_ruled_out));
        if depth == 0 {
            self.prices = load.prices();
        }
        is_ruled_out
    }
}

/// Whether two hosts could swap all their tasks without changing any time.
fn are_twins(platform: &Platform, a: usize, b: usize) -> bool {
    let swapped = |host| if host == a || host == b { a + b - host } else { host };
    let link = |from, to| {
        let (from, to) = (platform.node(from), platform.node(to));
        (
            from == to,
            platform.graph().speed_between_nodes(from, to),
            platform.graph().latency(from, to),
        )
    };
    let mut pairs = (0..platform.hosts()).flat_map(|other| [(a, other), (other, a)]);
    platform.class_of[a] == platform.class_of[b]
        && (platform.has_uniform_links()
            || pairs.all(|(from, to)| link(from, to) == link(swapped(from), swapped(to))))
}
