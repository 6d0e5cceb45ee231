use std::fmt::{self, Display};
use std::iter::Cloned;
use std::ops::Range;
use std::{slice, vec};

use crate::InputError;
use crate::solver::Figure;

type Entry = (usize, Range<u64>);

/// A plan in whole records: (worker, range) in sending order, covering every record once.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "stored::StoredRanges"))]
#[cfg_attr(feature = "serde", serde(into = "stored::StoredRanges"))]
pub struct Ranges {
    entries: Vec<Entry>,
    makespan: f64,
}

impl Ranges {
    /// For the other loadplan crates.
    #[doc(hidden)]
    pub fn from_parts(entries: Vec<Entry>, makespan: f64) -> Self {
        Self { entries, makespan }
    }

    /// For the other loadplan crates: whether a plan for `load` can cover these records.
    #[doc(hidden)]
    pub fn check_request(load: f64, records: u64, block: u64) -> Result<(), InputError> {
        if block == 0 {
            return Err(InputError::new("block", 0, "give a size of 1 record or more"));
        }
        if load == 0.0 && records > 0 {
            let remedy = "an empty plan covers no records, so plan for a load or a later deadline";
            return Err(InputError::new("records", records, remedy));
        }
        Ok(())
    }

    /// The makespan after rounding.
    pub fn makespan(&self) -> f64 {
        self.makespan
    }

    /// The (worker, range) pairs in sending order. No range is empty.
    pub fn as_slice(&self) -> &[(usize, Range<u64>)] {
        &self.entries
    }

    /// The same pairs, one by one.
    pub fn iter(&self) -> Cloned<slice::Iter<'_, (usize, Range<u64>)>> {
        self.entries.iter().cloned()
    }
}

impl Display for Ranges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let records = self.entries.iter().map(|(_, range)| range.end).max().unwrap_or(0);
        let (count, makespan) = (self.entries.len(), Figure(self.makespan));
        write!(f, "{records} records in {count} ranges, with makespan {makespan}")
    }
}

impl IntoIterator for Ranges {
    type Item = (usize, Range<u64>);
    type IntoIter = vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

impl<'a> IntoIterator for &'a Ranges {
    type Item = (usize, Range<u64>);
    type IntoIter = Cloned<slice::Iter<'a, Self::Item>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[cfg(feature = "serde")]
mod stored {
    use serde::{Deserialize, Serialize};

    use super::{InputError, Range, Ranges};
    use crate::solver::guard;

    const VERSION: u32 = 1;

    #[derive(Serialize, Deserialize)]
    #[serde(rename = "Ranges")]
    pub(super) struct StoredRanges {
        version: u32,
        ranges: Vec<(usize, Range<u64>)>,
        makespan: f64,
    }

    impl From<Ranges> for StoredRanges {
        fn from(ranges: Ranges) -> Self {
            Self {
                version: VERSION,
                makespan: ranges.makespan(),
                ranges: ranges.into_iter().collect(),
            }
        }
    }

    impl TryFrom<StoredRanges> for Ranges {
        type Error = InputError;

        fn try_from(
            StoredRanges { version, ranges, makespan }: StoredRanges,
        ) -> Result<Self, InputError> {
            guard::version(version, VERSION)?;
            if !(makespan.is_finite() && makespan >= 0.0) {
                return Err(guard::refuse("makespan", makespan, "give a finite time of 0 or more"));
            }
            let mut sorted: Vec<_> = ranges.iter().map(|(_, range)| range).collect();
            sorted.sort_by_key(|range| range.start);
            sorted.into_iter().try_fold(0, |next, range| {
                match range.start == next && !range.is_empty() {
                    true => Ok(range.end),
                    false => Err(InputError::new(
                        "ranges",
                        format_args!("a list with {range:?}"),
                        "cover each record once, from 0 on",
                    )),
                }
            })?;
            Ok(Self::from_parts(ranges, makespan))
        }
    }
}
