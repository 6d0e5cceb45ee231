//! The share of a shared source that is still free at each moment, and reservations of it.
//!
//! Data is counted as *work*: the time that it takes at the source's full speed. In a large fleet
//! every time is rounded to a grid, always on the safe side, which bounds the number of segments.

use crate::Transfer;
use crate::model::Node;

/// Less of the source than this counts as none.
const NEGLIGIBLE_SHARE: f64 = 1e-9;

/// Up to this many workers, times are not rounded.
const MOST_EXACT_WORKERS: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Forwards,
    Backwards,
}

pub(crate) struct Bandwidth {
    /// (start, free share). The first starts at 0, and the last never ends.
    segments: Vec<(f64, f64)>,
    source_rate: f64,
    /// The width of the grid, or 0.
    grid: f64,
    /// The segments visited so far.
    pub steps: usize,
}

impl Bandwidth {
    /// For about this many workers, who end by about `horizon`.
    pub fn new(source_rate: f64, workers: usize, horizon: f64) -> Self {
        let grid = match workers {
            ..=MOST_EXACT_WORKERS => 0.0,
            _ if workers <= 3_000 => horizon / 2_048.0,
            _ => horizon / 512.0,
        };
        Self { segments: vec![(0.0, 1.0)], source_rate, grid, steps: 0 }
    }

    /// The next time on the grid.
    pub fn round(&self, time: f64, direction: Direction) -> f64 {
        match direction {
            _ if self.grid == 0.0 => time,
            Direction::Forwards => (time / self.grid - 1e-10).ceil().max(0.0) * self.grid,
            Direction::Backwards => (time / self.grid + 1e-10).floor() * self.grid,
        }
    }

    /// The first moment from `time` at which some of the source is free.
    pub fn first_free(&self, time: f64) -> f64 {
        let free = self.segments[self.place_of(time)..].iter().find(|segment| segment.1 > 0.0);
        free.map_or(time, |segment| segment.0.max(time))
    }

    /// The most load whose data `node` can move between two times.
    pub fn capacity(&mut self, node: &Node, from: f64, until: f64) -> f64 {
        let (mut walk, mut left, mut work) =
            (self.walk(node, from, Direction::Forwards), until - from, 0.0);
        while left > 0.0 && walk.advance() {
            work += walk.share * walk.left.min(left);
            left -= std::mem::take(&mut walk.left);
        }
        self.steps += walk.steps;
        work / self.source_rate
    }

    /// The most load that `node` can download as early as possible from `from`, compute, and return
    /// `ratio` times as late as possible by `until`. At a ratio of 0, it must have turned round by then.
    pub fn largest_load(&mut self, node: &Node, from: f64, until: f64, ratio: f64) -> f64 {
        let mut down = self.walk(node, from, Direction::Forwards);
        let mut up = self.walk(node, until, Direction::Backwards);
        let computing = node.compute / self.source_rate;
        let (mut work, mut down_time, mut up_time) = (0.0, 0.0, 0.0);
        let room = until - from - node.turnaround(0.0);
        // Both ends of the window close in, through segments in which the speeds are constant.
        while down.skip_to_free() && (ratio == 0.0 || up.skip_to_free()) {
            let left = room - down.elapsed - up.elapsed - computing * work;
            if left <= 0.0 {
                break;
            }
            let up_rate = if ratio > 0.0 { ratio / up.share } else { 0.0 };
            let until_closed = left / (1.0 / down.share + up_rate + computing);
            let until_down = down.left * down.share;
            let until_up = if ratio > 0.0 { up.left / up_rate } else { f64::INFINITY };
            let more = until_closed.min(until_down).min(until_up);
            down.pass(if more == until_down { down.left } else { more / down.share });
            up.pass(if more == until_up { up.left } else { more * up_rate });
            (work, down_time, up_time) = (work + more, down.elapsed, up.elapsed);
            if more == until_closed {
                break;
            }
        }
        self.steps += down.steps + 3 * up.steps;
        if self.grid > 0.0 {
            let arrival = self.round(from + down_time, Direction::Forwards);
            let departure =
                if ratio > 0.0 { self.round(until - up_time, Direction::Backwards) } else { until };
            work = work.min((departure - arrival - node.turnaround(0.0)) / computing);
        }
        work.max(0.0) / self.source_rate
    }

    /// Takes all that `node` can use, from a time on the grid, until `amount` has flowed. Returns the
    /// transfers in order of time.
    pub fn reserve(
        &mut self,
        node: &Node,
        from: f64,
        direction: Direction,
        amount: f64,
    ) -> Vec<Transfer> {
        let (link, forwards) = (self.source_rate / node.transfer, direction == Direction::Forwards);
        let (mut left, mut transfers) = (amount, Vec::<Transfer>::new());
        let (mut edge, mut last_share) = (self.split(from), 0.0);
        while left > 0.0 && (forwards || edge > 0) {
            self.steps += 2;
            let mut place = if forwards { edge } else { edge - 1 };
            let near = self.segments[edge].0;
            edge = if forwards { edge + 1 } else { edge - 1 };
            let mut far = self.segments.get(edge).map_or(f64::INFINITY, |segment| segment.0);
            let mut share = link.min(self.segments[place].1);
            if share == 0.0 {
                last_share = 0.0;
                continue;
            }
            let mut moved = share * (far - near).abs() / self.source_rate;
            // With a margin, so that a rounding error does not have to wait for the next free segment.
            if left <= moved + 1e-12 * amount {
                let time = left * self.source_rate / share;
                far = match forwards {
                    true => self.round(near + time, direction).clamp(near, far),
                    false => self.round(near - time, direction).clamp(far, near),
                };
                let cut = self.split(far);
                place = if forwards { place } else { cut };
                share =
                    if far == near { 0.0 } else { share.min(share * time / (far - near).abs()) };
                (moved, last_share) = (left, if self.grid > 0.0 { f64::NAN } else { last_share });
            }
            let free = &mut self.segments[place].1;
            *free = Some(*free - share).filter(|&free| free > NEGLIGIBLE_SHARE).unwrap_or(0.0);
            let (start, end) = (near.min(far), near.max(far));
            match transfers.last_mut() {
                Some(last) if (share - last_share).abs() <= 1e-13 * share => {
                    *last = Transfer::new(
                        last.start.min(start)..last.end.max(end),
                        last.amount + moved,
                    );
                }
                _ => transfers.push(Transfer::new(start..end, moved)),
            }
            (left, last_share) = (left - moved, share);
        }
        if !forwards {
            transfers.reverse();
        }
        transfers
    }

    fn place_of(&self, time: f64) -> usize {
        self.segments.partition_point(|segment| segment.0 <= time).saturating_sub(1)
    }

    /// The place of a segment that starts at `time`.
    fn split(&mut self, time: f64) -> usize {
        let place = self.place_of(time);
        let (start, free) = self.segments[place];
        if start >= time {
            return place;
        }
        self.segments.insert(place + 1, (time, free));
        place + 1
    }

    fn walk(&self, node: &Node, from: f64, direction: Direction) -> Walk<'_> {
        let (link, next) = (self.source_rate / node.transfer, Some(self.place_of(from)));
        let segments = &self.segments[..];
        Walk {
            segments,
            direction,
            link,
            next,
            edge: from,
            left: 0.0,
            share: 0.0,
            elapsed: 0.0,
            steps: 8,
        }
    }
}

/// Goes through the segments from some time, as one worker can use them.
struct Walk<'a> {
    segments: &'a [(f64, f64)],
    direction: Direction,
    link: f64,
    next: Option<usize>,
    /// Where the next segment is entered.
    edge: f64,
    /// The time that is left in the current segment, and the share of the source in it.
    left: f64,
    share: f64,
    elapsed: f64,
    steps: usize,
}

impl Walk<'_> {
    fn advance(&mut self) -> bool {
        let Some(place) = self.next else { return false };
        let (start, free) = self.segments[place];
        let far = match (self.direction, self.segments.get(place + 1)) {
            (Direction::Forwards, following) => {
                self.next = following.map(|_| place + 1);
                following.map_or(f64::INFINITY, |segment| segment.0)
            }
            (Direction::Backwards, _) => {
                self.next = place.checked_sub(1);
                start
            }
        };
        (self.left, self.share, self.edge) = ((far - self.edge).abs(), free.min(self.link), far);
        self.steps += 1;
        true
    }

    /// Says whether there is any more free time.
    fn skip_to_free(&mut self) -> bool {
        while self.left <= 0.0 || self.share == 0.0 {
            self.pass(self.left);
            if !self.advance() {
                return false;
            }
        }
        true
    }

    fn pass(&mut self, time: f64) {
        (self.elapsed, self.left) = (self.elapsed + time, self.left - time);
    }
}
