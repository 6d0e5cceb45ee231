//! Rows (5.9) of Berlińska 2011, which replace the convex sorting time by its chords between sizes that grow by a fixed
//! factor. A reducer has 50 or more chords, but only the chords near its size matter, so the other chords are added
//! only when they are violated.

use std::collections::HashSet;

use loadplan_lp::Optimum;

use super::common_rows::CommonRows;
use crate::limits::ENGINE_TOLERANCE;
use crate::shuffle::lanes;
use crate::stage::{Machines, Sorting, Stage};

pub(super) struct Chords {
    sorting: Sorting,
    pieces: i64,
    /// The rows so far, as (reducer, chord). Chord 0 starts at one byte.
    added: HashSet<(usize, i64)>,
}

impl Chords {
    pub fn new(stage: &Stage, pieces: usize) -> Option<Self> {
        let Machines::Reducers { ranked, .. } = &stage.machines else { return None };
        Some(Self { sorting: ranked[0].1, pieces: pieces as i64, added: HashSet::new() })
    }

    pub fn add_around(&mut self, common: &mut CommonRows, shares: &[f64]) {
        for (reducer, &share) in shares.iter().enumerate() {
            for step in [0, -1, 1, -self.pieces / 4, self.pieces / 4, -self.pieces, self.pieces] {
                self.add(common, reducer, self.chord_at(share) + step);
            }
        }
    }

    /// Adds the chords around each reducer's size if `optimum` violates the chord there. Says whether any was new.
    pub fn add_violated(&mut self, common: &mut CommonRows, optimum: &Optimum) -> bool {
        let (count, before) = (common.shares.len(), self.added.len());
        for reducer in 0..count {
            let size = optimum.value(common.shares[reducer]);
            let chord = self.chord_at(size / count as f64);
            let (offset, slope) = self.line(common, chord);
            if offset + slope * size > optimum.value(common.times[reducer]) + ENGINE_TOLERANCE {
                (-1..=1).for_each(|step| self.add(common, reducer, chord + step));
            }
        }
        self.added.len() > before
    }

    /// When the shuffle of `shares` would end on this many lanes, with sorting timed by the chords, in the program's unit of time.
    pub fn end(&self, common: &CommonRows, shares: &[f64], lanes: usize) -> f64 {
        let task = |&share: &f64| {
            let (offset, slope) = self.line(common, self.chord_at(share));
            let size = share * shares.len() as f64;
            ((offset + slope * size).max(0.0), common.sending * size)
        };
        lanes::end(shares.iter().map(task), lanes as f64)
    }

    fn add(&mut self, common: &mut CommonRows, reducer: usize, chord: i64) {
        let is_needed = self.sorting.time(1.0) > 0.0 && (0..=self.chord_at(1.0)).contains(&chord);
        if is_needed && self.added.insert((reducer, chord)) {
            let (offset, slope) = self.line(common, chord);
            common
                .program
                .at_least([(common.times[reducer], 1.0), (common.shares[reducer], -slope)], offset);
        }
    }

    fn chord_at(&self, share: f64) -> i64 {
        ((share * self.sorting.input).max(1.0).log2() * self.pieces as f64) as i64
    }

    /// The chord's time at a share of 0, and its slope per equal share.
    fn line(&self, common: &CommonRows, chord: i64) -> (f64, f64) {
        let powers = [chord, chord + 1].map(|end| end as f64 / self.pieces as f64);
        let [low, high] = powers.map(f64::exp2);
        let slope = (high * powers[1] - low * powers[0]) / (high - low);
        let (rate, equal_bytes) =
            (self.sorting.rate / common.unit, self.sorting.input / common.shares.len() as f64);
        (rate * low * (powers[0] - slope), rate * slope * equal_bytes)
    }
}
