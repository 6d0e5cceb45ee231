//! Merges bars into one colour per column of pixels.

use super::lanes::Bar;
use super::palette::Palette;
use crate::colour::Colour;

/// A short run of one colour is strengthened as if it covered this many pixels, so that a brief
/// transfer does not vanish.
const LEAST_COVERAGE: f64 = 1.5;
/// The least strength of a colour, so that one straggler among hundreds of idle rows still shows.
const FAINTEST: f64 = 0.25;
/// A column that one colour covers to this share gets that colour unmixed.
const FULL: f64 = 0.999;
/// Mixtures are rounded to this step in each channel, so that more neighbours can be joined.
const CHANNEL_STEP: f64 = 5.0;

/// The colours of `width` columns in which `rows` rows hold `bars`; `None` where all are idle.
pub(super) fn columns(
    bars: impl Iterator<Item = Bar>,
    rows: usize,
    width: usize,
    palette: &Palette,
) -> Vec<Option<Colour>> {
    let mut by_swatch: Vec<Option<Coverage>> = vec![None; palette.count()];
    for bar in bars {
        by_swatch[bar.swatch].get_or_insert_with(|| Coverage::new(width)).add(bar);
    }
    let layers: Vec<_> = (by_swatch.into_iter().enumerate())
        .filter_map(|(swatch, coverage)| Some((palette.colour(swatch), coverage?.shares(rows))))
        .collect();
    (0..width)
        .map(|column| mix(layers.iter().map(|(colour, shares)| (*colour, shares[column]))))
        .collect()
}

/// How much of each column one colour covers. Adding a bar costs the same at any length.
#[derive(Clone)]
struct Coverage {
    partial: Vec<f64>,
    /// The change, from the column before, in the number of bars that cross the whole column.
    whole: Vec<i64>,
}

impl Coverage {
    fn new(width: usize) -> Self {
        Self { partial: vec![0.0; width], whole: vec![0; width] }
    }

    fn add(&mut self, bar: Bar) {
        let column = |x: f64| (x as usize).min(self.partial.len() - 1);
        let (first, last) = (column(bar.start), column(bar.end));
        if first == last {
            self.partial[first] += bar.width().max(f64::EPSILON);
        } else {
            self.partial[first] += (first + 1) as f64 - bar.start;
            self.partial[last] += bar.end - last as f64;
            self.whole[first + 1] += 1;
            self.whole[last] -= 1;
        }
    }

    fn shares(self, rows: usize) -> Vec<f64> {
        let (mut shares, mut crossing) = (self.partial, 0);
        for (share, change) in shares.iter_mut().zip(self.whole) {
            crossing += change;
            *share = (*share + crossing as f64) / rows as f64;
        }
        for mark in shares.split_mut(|&share| share == 0.0) {
            let coverage: f64 = mark.iter().sum();
            if coverage < LEAST_COVERAGE {
                mark.iter_mut().for_each(|share| *share *= LEAST_COVERAGE / coverage);
            }
        }
        shares
    }
}

fn mix(parts: impl Iterator<Item = (Colour, f64)> + Clone) -> Option<Colour> {
    let present = parts.filter(|part| part.1 > 0.0);
    let (first, _) = present.clone().next()?;
    let busy: f64 = present.clone().map(|part| part.1).sum();
    if busy > FULL && present.clone().count() == 1 {
        return Some(first);
    }
    let strength = FAINTEST + (1.0 - FAINTEST) * busy.min(1.0);
    Some(Colour(std::array::from_fn(|channel| {
        let part = |(colour, share): (Colour, f64)| f64::from(colour.0[channel]) * share / busy;
        let on_white = present.clone().map(part).sum::<f64>() * strength + 255.0 * (1.0 - strength);
        ((on_white / CHANNEL_STEP).round() * CHANNEL_STEP) as u8
    })))
}
