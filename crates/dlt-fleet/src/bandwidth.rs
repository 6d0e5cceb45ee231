//! The share of a shared source that is still free at each moment, and reservations of it.
//!
//! Time is cut into segments, in each of which the free share is constant. Data is counted as *work*: the
//! time that it takes at the source's full speed. In a large fleet, transfers start and end on a grid of
//! times, which limits the number of segments. Rounding to the grid never makes a plan invalid.

use crate::Transfer;
use crate::model::Node;
use crate::tolerance::{NEGLIGIBLE_SHARE, SUM_ROUNDING};

/// A smaller share of the source counts as none.
const LEAST_FREE_SHARE: f64 = 1e-9;

/// A time counts as a grid point if it misses one by less than this share of the grid's spacing.
const ON_THE_GRID: f64 = 1e-10;

/// Up to this many workers, times are not rounded.
const MOST_EXACT_WORKERS: usize = 400;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Direction {
    #[default]
    Forwards,
    Backwards,
}

pub(crate) struct Bandwidth {
    /// Each segment as (start, free share). The first starts at 0, and the last never ends.
    segments: Vec<(f64, f64)>,
    source_rate: f64,
    /// The time between two points of the grid, or 0 without a grid.
    grid: f64,
    /// The steps of work done, for the caller to pass on to its meter.
    pub steps: usize,
}

impl Bandwidth {
    /// An unused source. The number of `workers` and their expected end, `horizon`, set the grid's spacing.
    pub fn new(source_rate: f64, workers: usize, horizon: f64) -> Self {
        let grid = match workers {
            ..=MOST_EXACT_WORKERS => 0.0,
            _ if workers <= 3_000 => horizon / 2_048.0,
            _ => horizon / 512.0,
        };
        Self { segments: vec![(0.0, 1.0)], source_rate, grid, steps: 0 }
    }

    /// The nearest time on the grid in this direction.
    pub fn round(&self, time: f64, direction: Direction) -> f64 {
        match direction {
            _ if self.grid == 0.0 => time,
            Direction::Forwards => (time / self.grid - ON_THE_GRID).ceil().max(0.0) * self.grid,
            Direction::Backwards => (time / self.grid + ON_THE_GRID).floor() * self.grid,
        }
    }

    /// The first moment from `time` at which some of the source is free.
    pub fn first_free(&self, time: f64) -> f64 {
        let free = self.segments[self.index_at(time)..].iter().find(|segment| segment.1 > 0.0);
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

    /// The most load that `node` can download, compute and return between two times. The download goes as
    /// early as it can, and the results, `ratio` times as large, as late as they can. At a ratio of 0, the
    /// worker need only be ready to return results by `until`.
    pub fn largest_load(&mut self, node: &Node, from: f64, until: f64, ratio: f64) -> f64 {
        let mut down = self.walk(node, from, Direction::Forwards);
        let mut up = self.walk(node, until, Direction::Backwards);
        let computing = node.compute / self.source_rate;
        let (mut work, mut down_time, mut up_time) = (0.0, 0.0, 0.0);
        let room = until - from - node.turnaround(0.0);
        // As the load grows, the download extends forwards and the upload backwards. Each iteration grows the load
        // until either message enters another segment, or just enough time for computing is left between the two.
        while down.skip_to_free() && (ratio == 0.0 || up.skip_to_free()) {
            let left = room - down.elapsed - up.elapsed - computing * work;
            if left <= 0.0 {
                break;
            }
            let up_rate = if ratio > 0.0 { ratio / up.share } else { 0.0 };
            // Each `until_` is the further work at which one limit is met: no time to spare, or a segment's end.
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

    /// Reserves as much bandwidth as `node` can use, going from the grid time `from` in `direction`, until
    /// `amount` has flowed. Returns the transfers in order of time.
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
            let mut index = if forwards { edge } else { edge - 1 };
            let near = self.segments[edge].0;
            edge = if forwards { edge + 1 } else { edge - 1 };
            let mut far = self.segments.get(edge).map_or(f64::INFINITY, |segment| segment.0);
            let mut share = link.min(self.segments[index].1);
            if share == 0.0 {
                last_share = 0.0;
                continue;
            }
            let mut moved = share * (far - near).abs() / self.source_rate;
            // The message ends in this segment. The margin keeps a mere rounding error from being left for the next.
            if left <= moved + NEGLIGIBLE_SHARE * amount {
                let time = left * self.source_rate / share;
                far = match forwards {
                    true => self.round(near + time, direction).clamp(near, far),
                    false => self.round(near - time, direction).clamp(far, near),
                };
                let cut = self.split(far);
                index = if forwards { index } else { cut };
                share =
                    if far == near { 0.0 } else { share.min(share * time / (far - near).abs()) };
                // On a grid the last part is slowed to end at a grid time, so it must not be merged with the
                // transfer before it. No share equals NaN.
                (moved, last_share) = (left, if self.grid > 0.0 { f64::NAN } else { last_share });
            }
            let free = &mut self.segments[index].1;
            *free = Some(*free - share).filter(|&free| free > LEAST_FREE_SHARE).unwrap_or(0.0);
            let (start, end) = (near.min(far), near.max(far));
            match transfers.last_mut() {
                Some(last) if (share - last_share).abs() <= SUM_ROUNDING * share => {
                    (last.start, last.end) = (last.start.min(start), last.end.max(end));
                    last.amount += moved;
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

    fn index_at(&self, time: f64) -> usize {
        self.segments.partition_point(|segment| segment.0 <= time).saturating_sub(1)
    }

    /// Makes a segment start at `time`, and returns its index.
    fn split(&mut self, time: f64) -> usize {
        let index = self.index_at(time);
        let (start, free) = self.segments[index];
        if start >= time {
            return index;
        }
        self.segments.insert(index + 1, (time, free));
        index + 1
    }

    fn walk(&self, node: &Node, from: f64, direction: Direction) -> Walk<'_> {
        let (link, next) = (self.source_rate / node.transfer, Some(self.index_at(from)));
        Walk {
            segments: &self.segments,
            direction,
            link,
            next,
            edge: from,
            steps: 8,
            ..Walk::default()
        }
    }
}

/// Goes through the segments from some time on, and sees how much of each one worker can use.
#[derive(Default)]
struct Walk<'a> {
    segments: &'a [(f64, f64)],
    direction: Direction,
    /// The share of the source that the worker's link can carry.
    link: f64,
    next: Option<usize>,
    /// The time at which the next segment is entered.
    edge: f64,
    /// The time that is left in the current segment.
    left: f64,
    /// The share of the source that the worker can use in the current segment.
    share: f64,
    elapsed: f64,
    steps: usize,
}

impl Walk<'_> {
    fn advance(&mut self) -> bool {
        let Some(index) = self.next else { return false };
        let (start, free) = self.segments[index];
        let far = match (self.direction, self.segments.get(index + 1)) {
            (Direction::Forwards, following) => {
                self.next = following.map(|_| index + 1);
                following.map_or(f64::INFINITY, |segment| segment.0)
            }
            (Direction::Backwards, _) => {
                self.next = index.checked_sub(1);
                start
            }
        };
        (self.left, self.share, self.edge) = ((far - self.edge).abs(), free.min(self.link), far);
        self.steps += 1;
        true
    }

    /// Moves on to a time at which some of the source is free, and says whether there is one.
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
