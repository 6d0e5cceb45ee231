use std::collections::HashMap;
use std::fmt::{self, Display};

use loadplan_core::solver::{Figure, guard};
use loadplan_core::{InputError, RELATIVE_TOLERANCE};
use xxhash_rust::xxh64::xxh64;

use super::{Histogram, quoted};
use crate::Error;
use crate::limits::MAX_REDUCERS;

/// The bits of a hash that are used.
pub(super) const HASH_BITS: u32 = 32;

/// A key is the limiting key only if the makespan exceeds that key's time on the fastest reducer by under this share.
const OTHER_KEYS_SHARE: f64 = 0.01;

/// A small rule that gives every key a reducer, the same on every machine and in every release.
///
/// With the feature `serde` it can be stored. `docs/mapreduce.md` has the rule, for other languages.
#[derive(Clone, Debug, PartialEq)]
pub struct Partitioner {
    pub(crate) rule: Rule,
    pub(crate) speeds: Vec<f64>,
    pub(crate) weights: Vec<f64>,
    pub(crate) limiting_key: Option<Vec<u8>>,
}

/// A key goes to the reducer whose index is the number of cuts, or of boundaries, at or below it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Rule {
    Hashed { named: HashMap<Vec<u8>, usize>, cuts: Vec<u64> },
    Ranged { boundaries: Vec<Vec<u8>> },
}

pub(super) fn hash(key: &[u8]) -> u64 {
    xxh64(key, 0) >> (64 - HASH_BITS)
}

impl Rule {
    fn reducer(&self, key: &[u8]) -> usize {
        match self {
            Self::Hashed { named, cuts } => named.get(key).copied().unwrap_or_else(|| {
                let hash = hash(key);
                cuts.partition_point(|&cut| cut <= hash)
            }),
            Self::Ranged { boundaries } => {
                boundaries.partition_point(|boundary| &boundary[..] <= key)
            }
        }
    }

    /// What each reducer gets, key by key.
    fn weights(&self, keys: &Histogram, reducers: usize) -> Vec<f64> {
        let (mut weights, mut unseen) = (vec![0.0; reducers], 0.0);
        for (key, weight) in keys.iter() {
            let is_spread = keys.is_stand_in(weight)
                && matches!(self, Self::Hashed { named, .. } if !named.contains_key(key));
            *(if is_spread { &mut unseen } else { &mut weights[self.reducer(key)] }) += weight;
        }
        if let Self::Hashed { cuts, .. } = self {
            let (ends, mut start) = (cuts.iter().copied().chain([1 << HASH_BITS]), 0);
            for (weight, end) in weights.iter_mut().zip(ends) {
                *weight += unseen * (end - std::mem::replace(&mut start, end)) as f64
                    / (1_u64 << HASH_BITS) as f64;
            }
        }
        weights
    }

    pub fn validate(&self, reducers: usize) -> Result<(), InputError> {
        let wrong_list = |field: &str, length: usize, remedy: String| {
            Err(InputError::new(field, format_args!("a list of {length}"), remedy))
        };
        match self {
            Self::Hashed { named, cuts } => {
                let last = reducers - 1;
                if cuts.len() != last || !cuts.is_sorted() || cuts.last() > Some(&(1 << HASH_BITS))
                {
                    let remedy = format!("give {last} numbers in order, up to 2^{HASH_BITS}");
                    return wrong_list("cuts", cuts.len(), remedy);
                }
                let highest = named.values().copied().max().unwrap_or(0);
                guard::count("a named key's reducer", highest, 0..=last)
            }
            Self::Ranged { boundaries } if boundaries.len() >= reducers => {
                let remedy = format!("give fewer than the {reducers} reducers");
                wrong_list("boundaries", boundaries.len(), remedy)
            }
            Self::Ranged { boundaries } => {
                let unsorted = (1..boundaries.len()).find(|&i| boundaries[i - 1] > boundaries[i]);
                let Some(index) = unsorted else { return Ok(()) };
                let [before, key] = [index - 1, index].map(|i| quoted(&boundaries[i]));
                let remedy = format!(
                    "it sorts before {before}, so put the boundaries in the order of their bytes"
                );
                Err(InputError::new(format!("boundaries[{index}]"), key, remedy))
            }
        }
    }
}

impl Partitioner {
    /// Your own rule for sorted output. A boundary is the first key of the next reducer.
    ///
    /// # Errors
    /// If the boundaries are out of order or as many as the reducers, or a speed is not above 0.
    pub fn from_boundaries(
        keys: &Histogram,
        speeds: &[f64],
        boundaries: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Result<Self, Error> {
        valid_speeds(speeds)?;
        let boundaries =
            boundaries.into_iter().take(MAX_REDUCERS).map(|key| key.as_ref().to_vec()).collect();
        let rule = Rule::Ranged { boundaries };
        rule.validate(speeds.len())?;
        Ok(Self::new(rule, keys, speeds))
    }

    pub(super) fn new(rule: Rule, keys: &Histogram, speeds: &[f64]) -> Self {
        let weights = rule.weights(keys, speeds.len());
        let mut partitioner = Self { rule, speeds: speeds.to_vec(), weights, limiting_key: None };
        let (makespan, balanced) =
            (partitioner.makespan(), keys.total() / speeds.iter().sum::<f64>());
        let least_time =
            balanced.max(makespan / (1.0 + OTHER_KEYS_SHARE)) * (1.0 + RELATIVE_TOLERANCE);
        let fastest = crate::model::largest(speeds);
        let heaviest = keys
            .iter()
            .filter(|&(_, weight)| !keys.is_stand_in(weight))
            .reduce(|a, b| if b.1 > a.1 { b } else { a });
        partitioner.limiting_key = heaviest
            .filter(|(_, weight)| weight / fastest > least_time)
            .map(|(key, _)| key.to_vec());
        partitioner
    }

    /// The index of a key's reducer, whether the histogram had the key or not.
    pub fn reducer(&self, key: impl AsRef<[u8]>) -> usize {
        self.rule.reducer(key.as_ref())
    }

    /// The weight that each reducer gets of the histogram.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The longest time of any reducer, which is the reducer's weight divided by its speed.
    pub fn makespan(&self) -> f64 {
        makespan(&self.weights, &self.speeds)
    }

    /// The key that takes nearly the whole makespan even on the fastest reducer, and longer than a perfect
    /// balance would. Only combining or splitting its records can then help.
    pub fn limiting_key(&self) -> Option<&[u8]> {
        self.limiting_key.as_deref()
    }

    /// For sorted output, the first key of each reducer from the second on. Reducers beyond them get nothing.
    pub fn boundaries(&self) -> Option<&[Vec<u8>]> {
        match &self.rule {
            Rule::Hashed { .. } => None,
            Rule::Ranged { boundaries } => Some(boundaries),
        }
    }
}

impl Display for Partitioner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "makespan {} on {} reducers, ", Figure(self.makespan()), self.speeds.len())?;
        match &self.rule {
            Rule::Hashed { named, .. } => write!(f, "by hash with {} keys named", named.len())?,
            Rule::Ranged { .. } => write!(f, "by range")?,
        }
        self.limiting_key()
            .map_or(Ok(()), |key| write!(f, "; the key {} is the limit", quoted(key)))
    }
}

/// Sends each key to its reducer, and returns the makespan. The keys and speeds need not be those for which
/// the partitioner was made.
///
/// # Errors
/// Unless there is a speed above 0 for each reducer.
pub fn check(keys: &Histogram, speeds: &[f64], partitioner: &Partitioner) -> Result<f64, Error> {
    let reducers = partitioner.speeds.len();
    guard::count("speeds.len()", speeds.len(), reducers..=reducers)?;
    valid_speeds(speeds)?;
    Ok(makespan(&partitioner.rule.weights(keys, speeds.len()), speeds))
}

pub(super) fn makespan(weights: &[f64], speeds: &[f64]) -> f64 {
    weights.iter().zip(speeds).map(|(weight, speed)| weight / speed).fold(0.0, f64::max)
}

pub(crate) fn valid_speeds(speeds: &[f64]) -> Result<(), InputError> {
    guard::count("speeds.len()", speeds.len(), 1..=MAX_REDUCERS)?;
    speeds.iter().enumerate().try_for_each(|(reducer, &speed)| {
        guard::positive(&format!("speeds[{reducer}]"), speed, "speed").map(drop)
    })
}
