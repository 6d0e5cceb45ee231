//! Sorts a row's spans into lanes within which none overlap.

use std::borrow::Cow;

use itertools::Itertools;

/// A span as drawn: its swatch in the palette, and its ends in pixels from the left edge.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bar {
    /// The span's index among all spans of its band.
    pub span: usize,
    pub swatch: usize,
    pub start: f64,
    pub end: f64,
}

/// An overlap of fewer pixels than this is taken for rounding.
const ROUNDING: f64 = 1e-5;

impl Bar {
    pub fn width(self) -> f64 {
        self.end - self.start
    }

    fn is_before(self, next: Self) -> bool {
        self.end <= next.start + ROUNDING
    }
}

/// Bars of one colour that do not overlap, in order of time. A row can hold millions, so they are
/// copied only if that colour needs several tracks.
type Track<'a> = Cow<'a, [Bar]>;

/// Tracks that do not overlap each other.
pub(super) struct Lane<'a>(Vec<Track<'a>>);

impl Lane<'_> {
    pub fn count(&self) -> usize {
        self.0.iter().map(|track| track.len()).sum()
    }

    /// In order of time.
    pub fn bars(&self) -> impl Iterator<Item = Bar> {
        merged(self.0.iter())
    }

    fn has_room_for(&self, track: &Track) -> bool {
        are_apart(merged(self.0.iter().chain([track])))
    }
}

/// The lanes, or `None` if more than `most` are needed.
///
/// A kind keeps to one lane unless it overlaps itself, so that the eye can follow it.
pub(super) fn split(bars: &mut [Bar], most: usize) -> Option<Vec<Lane<'_>>> {
    bars.sort_by(|a, b| a.swatch.cmp(&b.swatch).then_with(|| by_time(a, b)));
    let mut lanes: Vec<Lane> = Vec::new();
    for kind in bars.chunk_by(|a, b| a.swatch == b.swatch) {
        for track in tracks(kind, most)? {
            match lanes.iter_mut().find(|lane| lane.has_room_for(&track)) {
                Some(lane) => lane.0.push(track),
                None => lanes.push(Lane(vec![track])),
            }
            if lanes.len() > most {
                return None;
            }
        }
    }
    Some(lanes)
}

/// Orders bars by their start. A bar of no width also goes before a longer bar that starts only a
/// rounding error earlier.
fn by_time(a: &Bar, b: &Bar) -> std::cmp::Ordering {
    (a.start + a.width().min(4.0 * ROUNDING) / 2.0)
        .total_cmp(&(b.start + b.width().min(4.0 * ROUNDING) / 2.0))
}

fn tracks(bars: &[Bar], most: usize) -> Option<Vec<Track<'_>>> {
    if are_apart(bars.iter().copied()) {
        return Some(vec![bars.into()]);
    }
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
    Some(tracks.into_iter().map(Cow::from).collect())
}

fn merged<'a, 'b: 'a>(tracks: impl Iterator<Item = &'a Track<'b>>) -> impl Iterator<Item = Bar> {
    let tracks = tracks.map(|track| track.iter().copied());
    tracks.kmerge_by(|a, b| by_time(a, b).then(a.swatch.cmp(&b.swatch)).is_lt())
}

fn are_apart(bars: impl Iterator<Item = Bar>) -> bool {
    bars.tuple_windows().all(|(bar, next)| bar.is_before(next))
}
