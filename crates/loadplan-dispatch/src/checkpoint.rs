use std::fmt::{self, Display};
use std::ops::Range;

use dlt_fleet::Fleet;
use loadplan_core::InputError;

/// What a run has done and learned so far. With the feature `serde` it can be stored.
///
/// Store it together with the results that it counts as done, or after them.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub(crate) records: u64,
    pub(crate) done: Vec<Range<u64>>,
    pub(crate) learned: Option<Fleet>,
    /// A hash of the job's weights; `None` if the checkpoint was not made by a run.
    pub(crate) weights_hash: Option<u32>,
}

impl Checkpoint {
    /// For a job of `records` of which you have the results of `done`, in any order, as after a crash.
    ///
    /// # Errors
    /// If a range is empty, overlaps another or ends after the records.
    pub fn new(
        records: u64,
        done: impl IntoIterator<Item = Range<u64>>,
    ) -> Result<Self, InputError> {
        let mut done = Vec::from_iter(done);
        done.sort_unstable_by_key(|range| range.start);
        done.iter().try_fold(0, |next, range| {
            if next <= range.start && range.start < range.end && range.end <= records {
                return Ok(range.end);
            }
            let remedy = format!("give ranges that are apart, not empty, and within 0..{records}");
            Err(InputError::new("done", format_args!("a list with {range:?}"), remedy))
        })?;
        done.dedup_by(|next, kept| {
            let is_joined = kept.end == next.start;
            kept.end = if is_joined { next.end } else { kept.end };
            is_joined
        });
        Ok(Self { records, done, learned: None, weights_hash: None })
    }

    /// The records whose results were kept, in order.
    pub fn done(&self) -> &[Range<u64>] {
        &self.done
    }
}

impl Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let done: u64 = self.done.iter().map(|range| range.end - range.start).sum();
        write!(f, "{done} of {} records done", self.records)
    }
}

#[cfg(feature = "serde")]
mod stored {
    use loadplan_core::solver::versions::{self, Versioned};
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Checkpoint, Fleet, Range};

    #[derive(Serialize, Deserialize)]
    #[serde(rename = "Checkpoint")]
    struct StoredCheckpoint {
        #[serde(skip_deserializing)]
        version: u32,
        records: u64,
        done: Vec<Range<u64>>,
        learned: Option<Fleet>,
        weights_hash: Option<u32>,
    }

    #[derive(Deserialize)]
    struct CheckpointV1 {
        records: u64,
        done: Vec<Range<u64>>,
        learned: Option<Fleet>,
    }

    impl Versioned for Checkpoint {
        const NAME: &'static str = "Checkpoint";
        const NEWEST: u32 = 2;
        const FIELDS: &'static [&'static str] =
            &["version", "records", "done", "learned", "weights_hash"];

        fn read<'de, D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
            let StoredCheckpoint { records, done, learned, weights_hash, .. } = if version == 1 {
                let CheckpointV1 { records, done, learned } = Deserialize::deserialize(fields)?;
                StoredCheckpoint { version, records, done, learned, weights_hash: None }
            } else {
                Deserialize::deserialize(fields)?
            };
            Ok(Self { learned, weights_hash, ..Self::new(records, done).map_err(Error::custom)? })
        }
    }

    impl Serialize for Checkpoint {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let Self { records, done, learned, weights_hash } = self.clone();
            StoredCheckpoint { version: Self::NEWEST, records, done, learned, weights_hash }
                .serialize(serializer)
        }
    }

    impl<'de> Deserialize<'de> for Checkpoint {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            versions::deserialize(deserializer)
        }
    }
}
