use std::fmt::{self, Debug};

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use super::quoted;
use crate::Error;

/// The most distinct keys in a histogram.
const MAX_KEYS: usize = 100_000_000;

/// The most bytes in all its distinct keys together.
const MAX_KEY_BYTES: usize = 2_000_000_000;

/// The weight of each key. A histogram takes 24 bytes for each distinct key, plus the key's own bytes, and up to three
/// times as much while it is built.
#[derive(Clone)]
pub struct Histogram {
    /// Sorted by key.
    entries: Vec<Entry>,
    bytes: Vec<u8>,
    is_sample: bool,
}

#[derive(Clone, Copy)]
struct Entry {
    /// The first bytes, which settle most comparisons without a cache miss.
    head: u64,
    start: u32,
    length: u32,
    weight: f64,
}

impl Entry {
    fn key<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.start as usize..][..self.length as usize]
    }
}

impl Histogram {
    /// From (key, weight) in any order. The weights of a key that comes again add up.
    ///
    /// # Errors
    /// If a weight is negative or not finite, none is above 0, or there are over 100 million distinct
    /// keys or 2 GB of them.
    pub fn new(weights: impl IntoIterator<Item = (impl AsRef<[u8]>, f64)>) -> Result<Self, Error> {
        let mut histogram = Self { entries: Vec::new(), bytes: Vec::new(), is_sample: false };
        let mut merge_at = (0, 0);
        for (key, weight) in weights {
            let key = key.as_ref();
            let weight = guard::non_negative("weight", weight, "amount")
                .map_err(|error| error.about(format_args!("key {}", quoted(key))))?;
            guard::count("the bytes of a key", key.len(), 0..=MAX_KEY_BYTES / 20)?;
            if histogram.entries.len() >= merge_at.0 || histogram.bytes.len() >= merge_at.1 {
                histogram.merge()?;
                merge_at = (
                    (2 * histogram.entries.len()).max(1 << 16),
                    (2 * histogram.bytes.len()).max(1 << 20),
                );
            }
            let mut head = [0; 8];
            head.iter_mut().zip(key).for_each(|(slot, &byte)| *slot = byte);
            let (start, length) = (histogram.bytes.len() as u32, key.len() as u32);
            histogram.entries.push(Entry { head: u64::from_be_bytes(head), start, length, weight });
            histogram.bytes.extend_from_slice(key);
        }
        histogram.merge()?;
        histogram.entries.shrink_to_fit();
        match histogram.total() {
            0.0 => {
                let remedy = "give a key with a weight above 0";
                Err(InputError::new("weights", "empty or all 0", remedy).into())
            }
            total if total > guard::LARGEST => {
                let value = format!("a list that sums to {}", Figure(total));
                Err(InputError::new("weights", value, "choose a larger unit").into())
            }
            _ => Ok(histogram),
        }
    }

    /// From the keys of randomly chosen records, each of weight 1.
    ///
    /// The keys that are seen once weigh about as much as all the unseen keys (Good 1953). So for hashing they stand in
    /// for the unseen keys, and their weight is spread evenly over all hashes.
    ///
    /// # Errors
    /// If there is no key, or as [`new`](Self::new).
    pub fn of_sample(keys: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Self, Error> {
        Ok(Self { is_sample: true, ..Self::new(keys.into_iter().map(|key| (key, 1.0)))? })
    }

    /// Each distinct key with its weight, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u8], f64)> {
        self.entries.iter().map(|entry| (entry.key(&self.bytes), entry.weight))
    }

    pub(super) fn key(&self, index: usize) -> &[u8] {
        self.entries[index].key(&self.bytes)
    }

    pub(super) fn total(&self) -> f64 {
        self.entries.iter().map(|entry| entry.weight).sum()
    }

    /// Whether a key of this weight was seen just once in a sample, and so stands for keys that were not seen.
    pub(super) fn is_stand_in(&self, weight: f64) -> bool {
        self.is_sample && weight == 1.0
    }

    fn merge(&mut self) -> Result<(), InputError> {
        let old = std::mem::take(&mut self.bytes);
        let by_key =
            |a: &Entry, b: &Entry| a.head.cmp(&b.head).then_with(|| a.key(&old).cmp(b.key(&old)));
        // Equal keys add up in the order of their weights, so that rounding never depends on the sort.
        self.entries.sort_unstable_by(|a, b| by_key(a, b).then(a.weight.total_cmp(&b.weight)));
        self.entries.dedup_by(|next, kept| {
            let is_same = by_key(next, kept).is_eq();
            kept.weight += if is_same { next.weight } else { 0.0 };
            is_same
        });
        let length = self.entries.iter().map(|entry| entry.length as usize).sum();
        guard::count("the number of keys", self.entries.len(), 0..=MAX_KEYS)?;
        guard::count("the bytes of all keys", length, 0..=MAX_KEY_BYTES)?;
        self.bytes.reserve_exact(length);
        for entry in &mut self.entries {
            let key = entry.key(&old);
            entry.start = self.bytes.len() as u32;
            self.bytes.extend_from_slice(key);
        }
        Ok(())
    }
}

impl Debug for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Histogram").field("keys", &self.entries.len()).finish_non_exhaustive()
    }
}
