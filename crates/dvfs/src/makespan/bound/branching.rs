//! Decides whether any schedule ends by a deadline: it branches on the hosts first, and on the orders second
//! (Orr and Sinnen 2020). Each node is narrowed, and the load is priced where that has paid at the same depth.

use itertools::Itertools;
use loadplan_core::solver::Meter;

use super::load::{Demand, Load};
use super::narrowing::{Narrowing, Node, members};
use crate::makespan::neighbours::{Direction, Neighbours};
use crate::makespan::platform::Arrangement;

/// The nodes on a path may take about this much memory, and the calls this much of the stack.
const MOST_PATH_BYTES: usize = 200 << 20;
const MOST_DEPTH: usize = 500;

pub(crate) enum Verdict {
    None,
    /// It is likely to end in time; with several edges between two tasks it may not.
    Found(Arrangement),
    Unknown,
}

pub(crate) struct Branching<'a> {
    narrowing: Narrowing<'a>,
    /// By host: the first that it can trade all its tasks with.
    twins: Vec<usize>,
    /// By task: how much its host matters.
    weights: Vec<f64>,
    /// By host, from the latest pricing of the load.
    prices: Vec<f64>,
    /// By depth: how often the load was priced, and how often that ruled the node out.
    pricings: Vec<(u32, u32)>,
    spare: Vec<Node>,
    deadline: f64,
}

impl<'a> Branching<'a> {
    pub fn new(neighbours: &'a Neighbours<'a>) -> Self {
        let platform = neighbours.platform;
        let count = platform.hosts();
        let are_twins = |a: usize, b: usize| {
            let traded = |host| {
                platform.processor(if host == a {
                    b
                } else if host == b {
                    a
                } else {
                    host
                })
            };
            let is_kept = |speeds: &[Vec<f64>], (from, to)| {
                speeds[platform.processor(from)][platform.processor(to)]
                    == speeds[traded(from)][traded(to)]
            };
            platform.class_of[a] == platform.class_of[b]
                && platform.graph().links().is_none_or(|speeds| {
                    (0..count)
                        .flat_map(|other| [(a, other), (other, a)])
                        .all(|pair| is_kept(speeds, pair))
                })
        };
        let (delay, seconds) = (platform.mean_delays(), platform.mean_seconds());
        let weight = |task: usize| {
            let links = [Direction::Forwards, Direction::Backwards]
                .into_iter()
                .flat_map(|direction| neighbours.before(direction, task));
            seconds[task] + 0.5 * links.map(&delay).sum::<f64>()
        };
        Self {
            narrowing: Narrowing::new(neighbours),
            twins: (0..count)
                .map(|host| (0..host).find(|&other| are_twins(other, host)).unwrap_or(host))
                .collect(),
            weights: (0..platform.tasks()).map(weight).collect(),
            prices: (0..count)
                .map(|host| {
                    (0..platform.tasks())
                        .map(|task| platform.seconds(task, host))
                        .filter(|seconds| seconds.is_finite())
                        .sum::<f64>()
                        .recip()
                })
                .collect(),
            pricings: Vec::new(),
            spare: Vec::new(),
            deadline: 0.0,
        }
    }

    pub fn decide(&mut self, deadline: f64, meter: &mut Meter) -> Verdict {
        (self.deadline, self.pricings) = (deadline, vec![(0, 0); MOST_DEPTH + 1]);
        self.explore(&mut self.narrowing.root(), 0, 0, meter)
    }

    /// By task, the least time before it and after it in a schedule that ends by `deadline`; `None` if there is none.
    pub fn margins(&mut self, deadline: f64) -> Option<[Vec<f64>; 2]> {
        let (mut node, count) = (self.narrowing.root(), self.narrowing.count);
        self.narrowing.narrow(&mut node, deadline, 1)?;
        let least = |margins: &Vec<f64>| {
            let rows = margins.chunks(count).zip(&node.hosts);
            rows.map(|(row, &hosts)| {
                members(hosts).map(|host| row[host]).fold(f64::INFINITY, f64::min)
            })
            .collect()
        };
        Some(node.margins.each_ref().map(least))
    }

    /// `used` are the hosts that a branch has given a task. The others still equal their twins.
    fn explore(&mut self, node: &mut Node, used: u64, depth: usize, meter: &mut Meter) -> Verdict {
        let is_placed = |node: &Node| node.hosts.iter().all(|hosts| hosts.is_power_of_two());
        let mut outcome = self.narrowing.narrow(node, self.deadline, 2);
        if outcome.is_some() && is_placed(node) {
            outcome = self.narrowing.narrow(node, self.deadline, node.hosts.len());
        }
        meter.spend(30 + std::mem::take(&mut self.narrowing.steps) * 2 / 3);
        if outcome.is_none() {
            return Verdict::None;
        }
        if !is_placed(node) && (self.is_overloaded(node) || self.is_overpriced(node, depth, meter))
        {
            return Verdict::None;
        }
        if !meter.running()
            || depth == MOST_DEPTH
            || depth * 16 * node.margins[0].len() > MOST_PATH_BYTES
        {
            return Verdict::Unknown;
        }
        let mut child = self.spare.pop().unwrap_or_default();
        let mut verdict = Verdict::None;
        let mut is_settled = |this: &mut Self, used: u64, change: &dyn Fn(&mut Node)| {
            child.copy_from(node);
            change(&mut child);
            verdict = this.explore(&mut child, used, depth + 1, meter);
            !matches!(verdict, Verdict::None)
        };
        if let Some(task) = self.next_task(node) {
            let is_first_twin = |&host: &usize| {
                used >> host & 1 == 1
                    || (0..host).all(|other| {
                        used >> other & 1 == 1 || self.twins[other] != self.twins[host]
                    })
            };
            let path = |host: &usize| self.path(node, task, *host);
            let hosts = members(node.hosts[task])
                .filter(is_first_twin)
                .sorted_by(|a, b| path(a).total_cmp(&path(b)));
            hosts.into_iter().any(|host| {
                is_settled(self, used | 1 << host, &|child| child.hosts[task] = 1 << host)
            });
        } else if node.order[0].len() < node.hosts.len() {
            verdict = Verdict::Unknown;
        } else if let Some((first, second)) = self.tightest_overlap(node) {
            [(first, second), (second, first)].into_iter().any(|(first, second)| {
                is_settled(self, used, &|child| child.put_before(first, second))
            });
        } else {
            verdict = Verdict::Found(self.arrangement(node));
        }
        self.spare.push(child);
        verdict
    }

    fn path(&self, node: &Node, task: usize, host: usize) -> f64 {
        let pair = task * self.narrowing.count + host;
        node.margins[0][pair] + self.narrowing.seconds[pair] + node.margins[1][pair]
    }

    fn next_task(&self, node: &Node) -> Option<usize> {
        let urgency = |task: usize| self.weights[task] / f64::from(node.hosts[task].count_ones());
        let open = (0..node.hosts.len()).filter(|&task| !node.hosts[task].is_power_of_two());
        open.map(|task| (urgency(task), task))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, task)| task)
    }

    /// The (head, seconds, tail) of a task with one host.
    fn timing(&self, node: &Node, task: usize) -> (f64, f64, f64) {
        let pair = task * self.narrowing.count + node.hosts[task].trailing_zeros() as usize;
        (node.margins[0][pair], self.narrowing.seconds[pair], node.margins[1][pair])
    }

    /// Two tasks in no order that would overlap if both started as early as they can, the more promising first.
    fn tightest_overlap(&mut self, node: &Node) -> Option<(usize, usize)> {
        let mut tightest = (f64::NEG_INFINITY, None);
        self.narrowing.steps += node.hosts.len().pow(2) / 2;
        for (a, b) in (0..node.hosts.len()).tuple_combinations() {
            if node.hosts[a] != node.hosts[b] || (node.order[0][a] | node.order[1][a]) >> b & 1 == 1
            {
                continue;
            }
            let (first, second) = (self.timing(node, a), self.timing(node, b));
            let paths = [first.0 + second.2, second.0 + first.2]
                .map(|margins| margins + first.1 + second.1);
            if first.0 < second.0 + second.1
                && second.0 < first.0 + first.1
                && paths[0].min(paths[1]) > tightest.0
            {
                tightest = (
                    paths[0].min(paths[1]),
                    Some(if paths[0] <= paths[1] { (a, b) } else { (b, a) }),
                );
            }
        }
        tightest.1
    }

    fn arrangement(&self, node: &Node) -> Arrangement {
        let middle = |task: usize| {
            let (head, seconds, _) = self.timing(node, task);
            head + seconds / 2.0
        };
        let sequence = self.narrowing.neighbours.platform.graph().order_by(middle);
        Arrangement {
            hosts: node.hosts.iter().map(|hosts| hosts.trailing_zeros()).collect(),
            sequence: sequence.into_iter().map(|task| task as u32).collect(),
        }
    }

    /// The load at the latest prices, against each host's time between its first and its last possible task.
    fn is_overloaded(&mut self, node: &Node) -> bool {
        let (count, seconds) = (self.narrowing.count, &self.narrowing.seconds);
        let (mut work, mut edges) = (0.0, [[f64::INFINITY; super::narrowing::MOST_HOSTS]; 2]);
        let mut earliest = [Vec::new(), Vec::new()];
        let are_alike = self.narrowing.neighbours.platform.classes.len() == 1;
        for (task, &hosts) in node.hosts.iter().enumerate() {
            let mut least = [f64::INFINITY; 3];
            for host in members(hosts) {
                let pair = task * count + host;
                least[2] =
                    least[2].min(seconds[pair] * if are_alike { 1.0 } else { self.prices[host] });
                for side in [0, 1] {
                    least[side] = least[side].min(node.margins[side][pair]);
                    edges[side][host] = edges[side][host].min(node.margins[side][pair]);
                }
            }
            work += least[2];
            [0, 1]
                .into_iter()
                .filter(|_| are_alike)
                .for_each(|side| earliest[side].push(least[side]));
        }
        self.narrowing.steps += seconds.len() + 10 * node.hosts.len();
        let room = |edges: &[[f64; 64]; 2], host: usize| {
            (self.deadline - edges[0][host] - edges[1][host]).max(0.0)
        };
        if !are_alike {
            return work
                > (1.0 + 1e-12)
                    * (0..count).map(|host| self.prices[host] * room(&edges, host)).sum::<f64>();
        }
        let by_place: f64 = (0..count).map(|host| room(&edges, host)).sum();
        // Each host in use starts with a task of its own, and ends with one.
        for (edges, earliest) in edges.iter_mut().zip(&mut earliest) {
            edges[..count].sort_unstable_by(f64::total_cmp);
            earliest.sort_unstable_by(f64::total_cmp);
            earliest.resize(earliest.len().max(count), f64::INFINITY);
            edges[..count]
                .iter_mut()
                .zip(earliest)
                .for_each(|(edge, margin)| *edge = edge.max(*margin));
        }
        work > (1.0 + 1e-12) * by_place.min((0..count).map(|host| room(&edges, host)).sum())
    }

    fn is_overpriced(&mut self, node: &Node, depth: usize, meter: &mut Meter) -> bool {
        let (tries, successes) = self.pricings[depth];
        let is_large = node.order[0].is_empty();
        if !is_large && tries > 2 + successes {
            return false;
        }
        let count = self.narrowing.count;
        let demand = |pair: usize| Demand {
            seconds: if node.hosts[pair / count] >> (pair % count) & 1 == 1 {
                self.narrowing.seconds[pair]
            } else {
                f64::INFINITY
            },
            head: node.margins[0][pair],
            tail: node.margins[1][pair],
        };
        let mut load = Load::new(
            vec![1.0; count],
            &(0..node.margins[0].len()).map(demand).collect_vec(),
            self.deadline,
        );
        let is_over = super::tune(&mut load, self.deadline, meter) > self.deadline;
        self.pricings[depth] = (tries + 1, successes + u32::from(is_over));
        if depth == 0 {
            self.prices = load.prices();
        }
        is_over
    }
}
