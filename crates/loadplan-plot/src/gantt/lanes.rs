//! Sorts a row's spans into lanes within which none overlap.

/// A span as drawn: its ink, and its ends in pixels from the left edge.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bar {
    pub ink: usize,
    pub start: f64,
    pub end: f64,
}

/// An overlap of fewer pixels than this is taken for rounding.
const SLACK: f64 = 1e-5;

impl Bar {
    pub fn width(self) -> f64 {
        self.end - self.start
    }

    fn is_before(self, next: Self) -> bool {
        self.end <= next.start + SLACK
    }
}

/// The lanes, each in order of time, or `None` if more than `most` are needed.
///
/// A kind keeps to one lane unless it overlaps itself, so that the eye can follow it.
pub(super) fn split(bars: &mut [Bar], most: usize) -> Option<Vec<Vec<Bar>>> {
    bars.sort_by(|a, b| a.ink.cmp(&b.ink).then(by_time(a, b)));
    let mut lanes: Vec<Vec<Bar>> = Vec::new();
    for kind in bars.chunk_by(|a, b| a.ink == b.ink) {
        for track in tracks(kind, most)? {
            match lanes.iter_mut().find_map(|lane| Some((merged(lane, &track)?, lane))) {
                Some((both, lane)) => *lane = both,
                None => lanes.push(track),
            }
            if lanes.len() > most {
                return None;
            }
        }
    }
    Some(lanes)
}

/// By start, but a bar of no width goes before a longer one that starts a rounding error earlier.
fn by_time(a: &Bar, b: &Bar) -> std::cmp::Ordering {
    (a.start + a.width().min(4.0 * SLACK) / 2.0)
        .total_cmp(&(b.start + b.width().min(4.0 * SLACK) / 2.0))
}

fn tracks(bars: &[Bar], most: usize) -> Option<Vec<Vec<Bar>>> {
    let mut tracks: Vec<Vec<Bar>> = Vec::new();
    for &bar in bars {
        match tracks.iter_mut().find(|track| track.last().is_some_and(|last| last.is_before(bar))) {
            Some(track) => track.push(bar),
            None => tracks.push(vec![bar]),
        }
        if tracks.len() > most {
            return None;
        }
    }
    Some(tracks)
}

fn merged(lane: &[Bar], track: &[Bar]) -> Option<Vec<Bar>> {
    let mut both = [lane, track].concat();
    both.sort_by(by_time);
    both.windows(2).all(|pair| pair[0].is_before(pair[1])).then_some(both)
}
