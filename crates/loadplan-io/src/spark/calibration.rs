//! A replay that is corrected to give the true time of its own log.

use std::ops::RangeInclusive;

use super::executors::Supply;
use super::replay::Replay;
use super::tuning::WORTH_MORE_CORES;
use crate::error::{Error, bad_option};

/// A replay that is too short gets a wait added, and one that is too long is scaled down.
#[derive(Clone, Copy)]
pub(super) struct Calibrated<'a> {
    replay: &'a Replay,
    supply: &'a Supply,
    logged_cores: usize,
    pub logged_seconds: f64,
    factor: f64,
    wait: f64,
}

impl<'a> Calibrated<'a> {
    pub fn new(replay: &'a Replay, supply: &'a Supply, cores: usize, seconds: f64) -> Self {
        let replayed = replay.seconds(cores, 1.0);
        let (factor, wait) =
            if replayed > seconds { (seconds / replayed, 0.0) } else { (1.0, seconds - replayed) };
        Self { replay, supply, logged_cores: cores, logged_seconds: seconds, factor, wait }
    }

    pub fn seconds(&self, cores: usize, input_factor: f64) -> f64 {
        let on = |cores| self.factor * self.replay.seconds(cores, input_factor) + self.wait;
        if cores >= self.logged_cores {
            return on(cores);
        }
        // Some of the wait was for executors to arrive, and fewer cores are all there sooner.
        let saved =
            self.supply.seconds_short_of(self.logged_cores) - self.supply.seconds_short_of(cores);
        (on(cores) - saved.min(self.wait)).max(on(self.logged_cores))
    }
}

pub(super) fn require_cores(cores: usize, least: usize) -> Result<(), Error> {
    if cores < least {
        return Err(bad_option(format!(
            "`cores` is {cores}; give at least {least}, which one task needs on executors like \
             these, or else a barrier stage"
        )));
    }
    Ok(())
}

/// The fewest of `cores` on which the time is close to that on the most.
pub(super) fn useful_cores(
    cores: RangeInclusive<usize>,
    seconds_on: impl Fn(usize) -> f64,
) -> usize {
    let (mut too_few, mut enough) = (cores.start() - 1, *cores.end());
    let good = (1.0 + WORTH_MORE_CORES) * seconds_on(enough);
    while too_few + 1 < enough {
        let cores = too_few.midpoint(enough);
        *(if seconds_on(cores) <= good { &mut enough } else { &mut too_few }) = cores;
    }
    enough
}
