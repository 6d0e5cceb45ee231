//! The fluid model of the links: each transfer flows at a rate that holds until another starts or ends.
//!
//! A *channel* is a node's way in or out, or a link that several pairs of nodes share. A *stream* is all the transfers that
//! flow between one pair of nodes. They flow at one rate, so the stream counts the bytes that each has been served, and
//! keeps them in a heap by the count at which they end. An event therefore costs time in the number of streams, however many
//! transfers there are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

use crate::{Network, TaskGraph};

type MinHeap<T> = BinaryHeap<Reverse<T>>;

/// The transfers that are under way, and when each will arrive. Time never goes back.
#[derive(Clone, Debug)]
pub struct Links {
    graph: TaskGraph,
    now: f64,
    /// The transfers whose next event is at a known time: the end of their latency if they share links, and otherwise their
    /// arrival.
    timed: MinHeap<Timed>,
    /// There are none if nothing is shared.
    channels: Vec<Channel>,
    streams: Vec<Stream>,
    /// By stream: when its first transfer arrives. It is infinite for an unused stream.
    arrivals: Vec<f64>,
    unused_streams: Vec<usize>,
    /// The channels whose rates must be worked out again.
    stale_channels: Vec<usize>,
    /// The stream with the first arrival, if that is known.
    first_stream: Option<usize>,
    /// Working space for [`share_out`](Self::share_out): the rate at which each limit would be reached.
    limits: MinHeap<(OrderedFloat<f64>, Limit)>,
    steps: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Timed {
    time: OrderedFloat<f64>,
    id: usize,
    nodes: (usize, usize),
    bytes: OrderedFloat<f64>,
    /// Whether the transfer arrives at `time`. Otherwise its bytes start to flow then.
    arrives: bool,
}

#[derive(Clone, Debug, Default)]
struct Channel {
    speed: f64,
    streams: Vec<usize>,
    is_stale: bool,
    /// While rates are worked out: the speed that is left, and the transfers that have no rate yet.
    spare_speed: f64,
    open_transfers: usize,
}

#[derive(Clone, Debug, Default)]
struct Stream {
    nodes: (usize, usize),
    channels: Vec<usize>,
    /// The speed of the pair's own link, if that is below the speed of each channel. Otherwise a channel fills up first.
    own_speed: Option<f64>,
    /// The bytes a second of each transfer. It is `None` only while rates are worked out.
    rate: Option<f64>,
    /// The bytes that a transfer would have been served from the stream's start until `served_at`.
    served: f64,
    served_at: f64,
    /// Each transfer as (the value of `served` at which it ends, its id).
    transfers: MinHeap<(OrderedFloat<f64>, usize)>,
}

/// What can stop a rate from rising.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Limit {
    Channel(u32),
    OwnLinkOf(u32),
}

impl Stream {
    fn served_by(&self, time: f64) -> f64 {
        self.served + self.rate.unwrap_or(0.0) * (time - self.served_at)
    }

    fn serve_until(&mut self, now: f64) {
        (self.served, self.served_at) = (self.served_by(now), now);
    }

    fn first_arrival(&self) -> f64 {
        match self.transfers.peek() {
            Some(Reverse((end, _))) if end.0 > self.served => {
                self.served_at + (end.0 - self.served) / self.rate.unwrap_or(0.0)
            }
            Some(_) => self.served_at,
            None => f64::INFINITY,
        }
    }
}

impl Links {
    pub(super) fn new(graph: &TaskGraph) -> Self {
        let shared = graph.network().filter(|network| network.is_shared());
        let speeds = shared.into_iter().flat_map(Network::channel_speeds);
        Self {
            graph: graph.clone(),
            now: 0.0,
            timed: MinHeap::new(),
            channels: speeds.map(|speed| Channel { speed, ..Channel::default() }).collect(),
            streams: Vec::new(),
            arrivals: Vec::new(),
            unused_streams: Vec::new(),
            stale_channels: Vec::new(),
            first_stream: None,
            limits: MinHeap::new(),
            steps: 0,
        }
    }

    /// Starts a transfer between two nodes. Every arrival before `now` must have been taken by
    /// [`arrival_by`](Self::arrival_by).
    pub fn send(&mut self, now: f64, id: usize, from: usize, to: usize, bytes: f64) {
        self.advance_to(now);
        self.steps += 10;
        let arrives = self.channels.is_empty()
            || bytes == 0.0
            || self.graph.speed_between_nodes(from, to) == f64::INFINITY;
        let wait = if arrives {
            self.graph.lone_seconds(bytes, from, to)
        } else {
            self.graph.latency(from, to)
        };
        if arrives || wait > 0.0 {
            let (time, bytes) = (OrderedFloat(now + wait), OrderedFloat(bytes));
            self.timed.push(Reverse(Timed { time, id, nodes: (from, to), bytes, arrives }));
        } else {
            self.let_flow(id, (from, to), bytes);
        }
    }

    /// When a transfer next arrives or ends its latency, if no other starts. It is infinite if none is under way.
    pub fn next_event(&mut self) -> f64 {
        let timed = self.timed.peek().map_or(f64::INFINITY, |first| first.0.time.0);
        // An event at this very instant does not depend on the rates, so they are worked out only after the last such event.
        if !self.stale_channels.is_empty() && timed.min(self.first_shared_arrival()) > self.now {
            self.share_out();
        }
        timed.min(self.first_shared_arrival())
    }

    /// Moves on to the next arrival and gives its time and id, if it comes by `until`. After `None`, no transfer may start
    /// before `until`.
    pub fn arrival_by(&mut self, until: f64) -> Option<(f64, usize)> {
        loop {
            let time = Some(self.next_event()).filter(|&time| time <= until)?;
            self.now = self.now.max(time);
            match self.timed.peek() {
                Some(&Reverse(first)) if first.time.0 == time => {
                    self.timed.pop();
                    if first.arrives {
                        return Some((time, first.id));
                    }
                    self.let_flow(first.id, first.nodes, first.bytes.0);
                }
                _ => return Some((time, self.pop_first_flowing()?)),
            }
        }
    }

    /// Drops a transfer, if it is under way. It takes time in the number of transfers.
    pub fn cancel(&mut self, now: f64, id: usize) {
        self.advance_to(now);
        self.timed.retain(|timed| timed.0.id != id);
        for index in 0..self.streams.len() {
            let transfers = &mut self.streams[index].transfers;
            let count = transfers.len();
            transfers.retain(|&Reverse((_, other))| other != id);
            if transfers.len() < count {
                self.note_change(index);
            }
        }
    }

    /// Each transfer that is under way, as (id, bytes left).
    pub fn under_way(&mut self, now: f64) -> Vec<(usize, f64)> {
        self.advance_to(now);
        let mut all = Vec::new();
        for &Reverse(Timed { time, id, nodes: (from, to), bytes, arrives }) in &self.timed {
            // No time at an infinite speed gives NaN, which `max` turns into 0.
            let by_time = ((time.0 - now) * self.graph.speed_between_nodes(from, to)).max(0.0);
            all.push((id, if arrives { by_time.min(bytes.0) } else { bytes.0 }));
        }
        for stream in &self.streams {
            let (transfers, served) = (stream.transfers.iter(), stream.served_by(now));
            all.extend(transfers.map(|&Reverse((end, id))| (id, (end.0 - served).max(0.0))));
        }
        all
    }

    /// Drops all transfers, and goes back to time 0.
    pub(super) fn clear(&mut self) {
        self.timed.clear();
        for channel in self.stale_channels.drain(..) {
            self.channels[channel].is_stale = false;
        }
        for stream in &mut self.streams {
            stream.transfers.clear();
            stream.channels.iter().for_each(|&channel| self.channels[channel].streams.clear());
        }
        // Streams are then used in the same order as by new links, so ties break in the same way.
        self.unused_streams.clear();
        self.unused_streams.extend((0..self.streams.len()).rev());
        self.arrivals.clear();
        (self.now, self.first_stream) = (0.0, None);
    }

    /// The work done since this was last called, in the steps of a meter.
    pub(super) fn take_steps(&mut self) -> usize {
        std::mem::take(&mut self.steps)
    }

    fn advance_to(&mut self, now: f64) {
        if now > self.now {
            self.share_out();
            self.now = now;
        }
    }

    fn first_shared_arrival(&mut self) -> f64 {
        if self.first_stream.is_none() {
            self.steps += self.arrivals.len() / 2;
            let mut least = f64::INFINITY;
            for (stream, &arrival) in self.arrivals.iter().enumerate() {
                if arrival < least {
                    (least, self.first_stream) = (arrival, Some(stream));
                }
            }
        }
        self.first_stream.map_or(f64::INFINITY, |stream| self.arrivals[stream])
    }

    fn pop_first_flowing(&mut self) -> Option<usize> {
        // No stream is known to be first if every arrival has overflowed to infinity.
        let is_used = |&stream: &usize| !self.streams[stream].transfers.is_empty();
        let index = self.first_stream.or_else(|| (0..self.arrivals.len()).find(is_used))?;
        let stream = &mut self.streams[index];
        let Reverse((end, id)) = stream.transfers.pop()?;
        (stream.served, stream.served_at) = (stream.served.max(end.0), self.now);
        self.note_change(index);
        Some(id)
    }

    fn let_flow(&mut self, id: usize, nodes: (usize, usize), bytes: f64) {
        let mut from_source = self.channels[2 * nodes.0].streams.iter().copied();
        let known = from_source.find(|&stream| self.streams[stream].nodes == nodes);
        let index = known.unwrap_or_else(|| self.open_stream(nodes));
        let stream = &mut self.streams[index];
        stream.serve_until(self.now);
        stream.transfers.push(Reverse((OrderedFloat(stream.served + bytes), id)));
        self.note_change(index);
    }

    fn open_stream(&mut self, (from, to): (usize, usize)) -> usize {
        let index = self.unused_streams.pop().unwrap_or_else(|| {
            self.streams.push(Stream::default());
            self.streams.len() - 1
        });
        self.arrivals.resize(self.arrivals.len().max(index + 1), f64::INFINITY);
        let stream = &mut self.streams[index];
        stream.channels.clear();
        stream.own_speed = Some(self.graph.speed_between_nodes(from, to));
        for number in
            self.graph.network().into_iter().flat_map(|network| network.channels(from, to))
        {
            let channel = &mut self.channels[number];
            channel.streams.push(index);
            stream.channels.push(number);
            stream.own_speed = stream.own_speed.filter(|&speed| speed < channel.speed);
        }
        (stream.nodes, stream.rate) = ((from, to), Some(0.0));
        (stream.served, stream.served_at) = (0.0, self.now);
        index
    }

    /// Takes note that a stream has gained or lost a transfer.
    fn note_change(&mut self, index: usize) {
        let (stream, is_unused) = (&self.streams[index], self.streams[index].transfers.is_empty());
        (self.arrivals[index], self.first_stream) = (stream.first_arrival(), None);
        for &number in &stream.channels {
            let channel = &mut self.channels[number];
            if is_unused {
                channel.streams.retain(|&other| other != index);
            }
            if !channel.streams.is_empty() && !std::mem::replace(&mut channel.is_stale, true) {
                self.stale_channels.push(number);
            }
        }
        self.unused_streams.extend(is_unused.then_some(index));
    }

    /// Gives max-min fair rates by progressive filling: the limit that allows the lowest rate fixes the rate of its
    /// streams, and the others share what is left.
    fn share_out(&mut self) {
        let mut open_streams = self.reopen_connected_streams();
        while open_streams > 0
            && let Some(Reverse((OrderedFloat(rate), limit))) = self.limits.pop()
        {
            self.steps += 5;
            match limit {
                Limit::OwnLinkOf(stream) => open_streams -= self.fix_rate(stream as usize, rate),
                Limit::Channel(index) => {
                    let channel = &self.channels[index as usize];
                    if channel.open_transfers == 0 {
                        continue;
                    }
                    // Fixing other streams can only have raised the channel's share since it entered the heap.
                    let share = channel.spare_speed / channel.open_transfers as f64;
                    if share > rate {
                        self.limits.push(Reverse((OrderedFloat(share), limit)));
                        continue;
                    }
                    for turn in 0..channel.streams.len() {
                        open_streams -=
                            self.fix_rate(self.channels[index as usize].streams[turn], rate);
                    }
                }
            }
        }
        self.limits.clear();
    }

    /// Clears the rate of each stream that is connected to a stale channel, directly or through other streams. No other
    /// rate can change. Fills `limits`, and returns the number of those streams.
    fn reopen_connected_streams(&mut self) -> usize {
        let (mut visited, mut reopened) = (0, 0);
        while let Some(&index) = self.stale_channels.get(visited) {
            visited += 1;
            let mut transfers = 0;
            for turn in 0..self.channels[index].streams.len() {
                let number = self.channels[index].streams[turn];
                let stream = &mut self.streams[number];
                transfers += stream.transfers.len();
                if stream.rate.is_none() {
                    continue;
                }
                stream.serve_until(self.now);
                (stream.rate, reopened) = (None, reopened + 1);
                if let Some(speed) = stream.own_speed {
                    let share = OrderedFloat(speed / stream.transfers.len() as f64);
                    self.limits.push(Reverse((share, Limit::OwnLinkOf(number as u32))));
                }
                for &other in &stream.channels {
                    if !std::mem::replace(&mut self.channels[other].is_stale, true) {
                        self.stale_channels.push(other);
                    }
                }
            }
            let channel = &mut self.channels[index];
            (channel.spare_speed, channel.open_transfers) = (channel.speed, transfers);
            let share = OrderedFloat(channel.speed / transfers as f64);
            self.limits.push(Reverse((share, Limit::Channel(index as u32))));
        }
        for channel in self.stale_channels.drain(..) {
            self.channels[channel].is_stale = false;
        }
        self.steps += 4 * visited + 5 * reopened;
        reopened
    }

    /// Gives a stream its rate, unless it has one. Returns the number of streams that got a rate.
    fn fix_rate(&mut self, index: usize, rate: f64) -> usize {
        let stream = &mut self.streams[index];
        if stream.rate.is_some() {
            return 0;
        }
        stream.rate = Some(rate);
        for &channel in &stream.channels {
            self.channels[channel].spare_speed -= rate * stream.transfers.len() as f64;
            self.channels[channel].open_transfers -= stream.transfers.len();
        }
        (self.arrivals[index], self.first_stream) = (stream.first_arrival(), None);
        1
    }
}
