//! Takes a job's items from their source. Those that earlier runs have done are checked and dropped.

use std::task::{Context, Poll};

use super::delivery::Delivery;
use super::items::HashItem;
use super::outcome::message;
use super::source::Source;
use super::tuning;
use crate::error::Error;
use crate::wording::counted;

pub(super) struct Intake<'a, I> {
    /// `None` for a job of ranges, and once the items have ended.
    source: Option<Source<'a, I>>,
    failure: Option<String>,
    pub hash: Option<HashItem<I>>,
    /// How many items have been read, and how many were done by earlier runs.
    pub read: u64,
    pub resumed: u64,
    /// The new items, until the board takes them.
    pub arrived: Vec<I>,
}

impl<'a, I> Intake<'a, I> {
    pub fn new(source: Option<Source<'a, I>>, hash: Option<HashItem<I>>, resumed: u64) -> Self {
        Self { source, failure: None, hash, read: 0, resumed, arrived: Vec::new() }
    }

    /// Reads the items that are ready, up to `wanted` in all. Returns whether the source has just ended.
    pub fn read_until(
        &mut self,
        cx: &mut Context,
        wanted: u64,
        delivery: &mut Delivery,
    ) -> Result<bool, Error> {
        let Some(source) = &mut self.source else { return Ok(false) };
        let to_skip = self.resumed.saturating_sub(self.read);
        let most = match to_skip {
            0 => wanted.saturating_sub(self.read).min(tuning::ITEMS_READ_AT_ONCE),
            _ => to_skip.min(tuning::ITEMS_SKIPPED_AT_ONCE),
        };
        let end = source.read(cx, most, &mut self.arrived);
        self.read += self.arrived.len() as u64;
        for item in self.arrived.drain(..to_skip.min(self.arrived.len() as u64) as usize) {
            if let Some(hash) = self.hash {
                hash(&item, &mut delivery.items_hash);
            }
        }
        if to_skip > 0 && self.read >= self.resumed {
            delivery.check_items()?;
        }
        if delivery.was_finished() && !self.arrived.is_empty() {
            return Err(delivery.other_input("the job was finished, and now has more items"));
        }
        let Poll::Ready(end) = end else { return Ok(false) };
        (self.source, self.failure) = (None, end.err().map(message));
        if self.failure.is_none() && self.read < self.resumed {
            let (read, finished) = (counted(self.read, "item"), self.resumed);
            return Err(delivery
                .other_input(&format!("the input has only {read}, but {finished} were finished")));
        }
        Ok(true)
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// A source that fails is treated as one that has ended. Its error waits here until the items before are done.
    pub fn check_end(&mut self, delivery: &Delivery) -> Result<(), Error> {
        let Some(cause) = self.failure.take() else { return Ok(()) };
        Err(Error::Source { item: self.read, cause, checkpoint: delivery.checkpoint() })
    }
}
