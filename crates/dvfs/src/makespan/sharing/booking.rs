//! A list scheduler that books its transfers, after Sinnen and Sousa (2005). Each link has a queue, which a transfer joins
//! at its end. That only guides the choice of hosts, since the true times come from following the plan.

use itertools::Itertools;
use loadplan_core::solver::Meter;

use super::cluster::Cluster;
use crate::Network;
use crate::graph::flat::Flat;
use crate::makespan::platform::{Arrangement, Platform};
use crate::makespan::schedulers::gaps::{Gaps, Opening};

/// How a task's host is chosen. A host costs the task's end there, plus the charges below.
#[derive(Clone, Copy)]
pub(super) struct Rule<'a> {
    /// Only this many of the fastest nodes are used, unless a task can run on none of them.
    pub nodes: usize,
    /// Whether a transfer holds all its links for its whole time, as published. Otherwise it holds each only for as long as
    /// its bytes take there.
    pub is_exclusive: bool,
    /// The charge for each second of a new transfer of an input.
    pub input_price: f64,
    /// The charge for each second that the outputs would take to reach `readers_nodes`. Each second that they would wait
    /// there behind other tasks' outputs is charged too, at this price but at most 1.
    pub output_price: f64,
    /// By task: the node on which it is expected to run. It may be empty if the outputs have no price.
    pub readers_nodes: &'a [usize],
    /// The charge for each second of the task on another node than its home.
    pub away_price: f64,
    /// By task. It may be empty.
    pub homes: &'a [usize],
    /// By class of hosts: the charge for each second of the task. It may be empty.
    pub host_prices: &'a [f64],
}

impl Rule<'_> {
    pub const PUBLISHED: Self = Self {
        nodes: usize::MAX,
        is_exclusive: true,
        input_price: 0.0,
        output_price: 0.0,
        readers_nodes: &[],
        away_price: 0.0,
        homes: &[],
        host_prices: &[],
    };
}

/// One input of the task that is being placed.
#[derive(Clone, Copy)]
struct Input {
    file: usize,
    source: usize,
    written: f64,
    delay: f64,
}

#[derive(Clone, Copy)]
struct Choice {
    cost: f64,
    host: usize,
    opening: Opening,
}

pub(super) struct Booking<'a> {
    platform: &'a Platform,
    flat: &'a Flat,
    network: &'a Network,
    cluster: &'a Cluster<'a>,
    rule: Rule<'a>,
    /// By host.
    timetables: Vec<Gaps>,
    /// By task: its host, start and end.
    placed: Vec<(usize, f64, f64)>,
    /// By file: each (node, arrival), sorted by node.
    copies: Vec<Vec<(usize, f64)>>,
    channel_speeds: Vec<f64>,
    /// When each queue is empty: first those of the channels, and then one for the link of each pair of nodes.
    queues: Vec<f64>,
    /// By node: when the outputs that are expected there would have crossed its way in.
    expected_until: Vec<f64>,
    /// Each (queue, its time before) that a trial has changed.
    changes: Vec<(usize, f64)>,
    /// Of the task that is being placed: its inputs by the time they are written, and the bytes that it would send to each
    /// node.
    inputs: Vec<Input>,
    outputs: Vec<(usize, f64)>,
    steps: usize,
}

impl<'a> Booking<'a> {
    pub fn new(cluster: &'a Cluster<'a>, rule: Rule<'a>) -> Self {
        let Cluster { platform, network, flat, .. } = cluster;
        let channel_speeds = network.channel_speeds().collect_vec();
        Self {
            platform,
            flat,
            network,
            cluster,
            rule,
            timetables: (0..platform.hosts())
                .map(|host| Gaps::new(platform.free_from(host), f64::MIN_POSITIVE))
                .collect(),
            placed: vec![(0, 0.0, 0.0); flat.tasks()],
            copies: vec![Vec::new(); flat.files()],
            queues: vec![0.0; channel_speeds.len() + flat.nodes().pow(2)],
            channel_speeds,
            expected_until: vec![0.0; flat.nodes()],
            changes: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            steps: flat.nodes().pow(2) / 8,
        }
    }

    /// Places the tasks in this order, which must have parents first. `None` if the meter is cut short.
    pub fn place_all(mut self, order: &[usize], meter: &mut Meter) -> Option<Arrangement> {
        let (preferred, others) =
            self.cluster.fastest_nodes.split_at(self.rule.nodes.min(self.flat.nodes()));
        for &task in order {
            self.gather_data(task);
            let choice =
                self.best_choice(task, preferred).or_else(|| self.best_choice(task, others))?;
            self.place(task, choice);
            if !meter.spend(60 + std::mem::take(&mut self.steps)) && meter.is_cut_short() {
                return None;
            }
        }
        let times = |&task: &usize| (self.placed[task].1, self.placed[task].2);
        // The sort is stable, so empty tasks at one instant stay after their parents.
        let by_time = order.iter().sorted_by(|a, b| {
            times(a).0.total_cmp(&times(b).0).then(times(a).1.total_cmp(&times(b).1))
        });
        Some(Arrangement {
            sequence: by_time.map(|&task| task as u32).collect(),
            hosts: self.placed.iter().map(|&(host, ..)| host as u32).collect(),
        })
    }

    fn gather_data(&mut self, task: usize) {
        let flat = self.flat;
        self.inputs.clear();
        self.inputs.extend(flat.inputs(task).iter().map(|input| {
            let (host, _, written) = self.placed[flat.writer(input.file as usize)];
            Input {
                file: input.file as usize,
                source: self.platform.node(host),
                written,
                delay: input.delay,
            }
        }));
        self.inputs.sort_by(|a, b| a.written.total_cmp(&b.written));
        self.outputs.clear();
        for &file in flat.outputs(task).iter().take_while(|_| self.rule.output_price > 0.0) {
            let (readers, bytes) = (flat.readers(file as usize), flat.bytes(file as usize));
            let nodes = readers.iter().map(|&reader| self.rule.readers_nodes[reader as usize]);
            self.outputs.extend(nodes.sorted_unstable().dedup().map(|node| (node, bytes)));
            self.steps += 10 + 3 * readers.len();
        }
    }

    fn best_choice(&mut self, task: usize, candidates: &[usize]) -> Option<Choice> {
        let (platform, rule, mut best) = (self.platform, self.rule, None::<Choice>);
        for &node in candidates {
            let (ready, transfer_seconds) = self.book_inputs(task, node, false);
            let (mut output_seconds, mut ways_free) = (0.0, 0.0_f64);
            for &(to, bytes) in
                self.outputs.iter().filter(|&&(to, bytes)| to != node && bytes > 0.0)
            {
                output_seconds += bytes / self.network.bytes_per_second(node, to);
                ways_free = ways_free.max(self.expected_until[to]);
            }
            let charge = rule.input_price * transfer_seconds + rule.output_price * output_seconds;
            let is_away = rule.homes.get(task).is_some_and(|&home| home != node);
            let factor = if is_away { 1.0 + rule.away_price } else { 1.0 };
            self.steps += 3 + self.outputs.len() + 3 * self.cluster.hosts[node].len();
            for &host in &self.cluster.hosts[node] {
                let seconds = platform.seconds(task, host);
                let price = rule.host_prices.get(platform.class_of[host]).copied().unwrap_or(0.0);
                let cost_at = |start: f64| {
                    let wait = (ways_free - start - seconds).max(0.0);
                    start + seconds * (factor + price) + charge + rule.output_price.min(1.0) * wait
                };
                let least_cost = best.map_or(f64::INFINITY, |best| best.cost);
                // The first test saves the search for a gap on most hosts.
                if cost_at(ready) < least_cost
                    && let opening = self.timetables[host].earliest(ready, seconds)
                    && cost_at(opening.start) < least_cost
                {
                    best = Some(Choice { cost: cost_at(opening.start), host, opening });
                }
            }
        }
        best
    }

    fn place(&mut self, task: usize, Choice { host, opening, .. }: Choice) {
        let (node, seconds) = (self.platform.node(host), self.platform.seconds(task, host));
        self.book_inputs(task, node, true);
        self.timetables[host].book(opening, seconds);
        let end = opening.start + seconds;
        self.placed[task] = (host, opening.start, end);
        for &(to, bytes) in self.outputs.iter().filter(|output| output.0 != node) {
            self.expected_until[to] =
                self.expected_until[to].max(end) + bytes / self.flat.way_in(to);
        }
    }

    /// When the task could start on the node, and the seconds of the new transfers that it needs there. Unless the booking
    /// `is_final`, it is taken back.
    fn book_inputs(&mut self, task: usize, node: usize, is_final: bool) -> (f64, f64) {
        let (mut ready, mut transfer_seconds) = (self.flat.earliest_start(task), 0.0);
        for index in 0..self.inputs.len() {
            let Input { file, source, written, delay } = self.inputs[index];
            let bytes = self.flat.bytes(file);
            let arrival = match self.copies[file].binary_search_by_key(&node, |copy| copy.0) {
                _ if source == node => written,
                _ if bytes == 0.0 => written + delay,
                Ok(found) => self.copies[file][found].1 + delay,
                Err(position) => {
                    let seconds = bytes / self.network.bytes_per_second(source, node);
                    let arrival = self.book_transfer(source, node, written, bytes, seconds);
                    if is_final {
                        self.copies[file].insert(position, (node, arrival));
                    }
                    transfer_seconds += seconds;
                    arrival + delay
                }
            };
            ready = ready.max(arrival);
        }
        self.steps += 2 * self.inputs.len() + 2 * self.changes.len();
        for (queue, before) in self.changes.drain(..).rev().filter(|_| !is_final) {
            self.queues[queue] = before;
        }
        (ready, transfer_seconds)
    }

    /// Returns the arrival. `seconds` is the time that the bytes take if they meet nothing.
    fn book_transfer(
        &mut self,
        from: usize,
        to: usize,
        written: f64,
        bytes: f64,
        seconds: f64,
    ) -> f64 {
        let own_link = self.channel_speeds.len() + from * self.flat.nodes() + to;
        let queues = || self.network.channels(from, to).chain([own_link]);
        let start = match self.rule.is_exclusive {
            true => queues().map(|queue| self.queues[queue]).fold(written, f64::max),
            false => written,
        };
        let mut end = start;
        for queue in queues() {
            let speed = self.channel_speeds.get(queue).filter(|_| !self.rule.is_exclusive);
            self.changes.push((queue, self.queues[queue]));
            self.queues[queue] =
                self.queues[queue].max(start) + speed.map_or(seconds, |speed| bytes / speed);
            end = end.max(self.queues[queue]);
        }
        end + self.network.latency_seconds(from, to)
    }
}
