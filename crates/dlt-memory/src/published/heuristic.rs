use std::fmt::{self, Display};
use std::str::FromStr;

use loadplan_core::InputError;
use loadplan_core::solver::Meter;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::receivers::{appender, enough_receivers, lengthened, random_chunks};
use crate::list_heuristics::{Cutoff, best_rate, first_free};
use crate::model::{Chunks, Job, Node};
use crate::sizing::MAX_SIZED_MESSAGES;
use crate::{Error, MAX_MESSAGES, Pattern, Plan, Worker, size_chunks};

/// A heuristic of Berlińska 2011, section 3.5. It prints as, and parses from, the thesis's name in
/// any letter case.
///
/// None has a guarantee. Where a heuristic sizes chunks by the memory, an unlimited memory counts
/// as the load. Ties go to the lowest index, and chunks that come out empty are dropped.
///
/// ```
/// # use dlt_memory::{Worker, published::Heuristic};
/// let machine = dlt_star::Worker::builder().startup(1.0).compute_rate(1.0).build()?;
/// let workers = [Worker::new(machine, 2.0)?];
/// assert_eq!("br2".parse(), Ok(Heuristic::Br(2)));
/// assert_eq!(Heuristic::Br(1).plan(&workers, 4.0, 0)?.makespan(), 6.0);
/// assert_eq!(Heuristic::Br(2).plan(&workers, 4.0, 0)?.makespan(), 5.0);
/// # Ok::<(), dlt_memory::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Heuristic {
    /// Random receivers until their memories hold the load, no overlap, and the best sizes.
    Rnd1,
    /// Rnd1's receivers twice over, overlap 1, and the best sizes.
    Rnd2,
    /// Rnd1's receivers and up to three times as many more, random overlaps of 0 or 1, and the best
    /// sizes. It may be [infeasible](Error::Infeasible).
    Rnd3,
    /// Random receivers and random sizes.
    Rnd4,
    /// Rnd4's receivers and overlaps, with the best sizes.
    Rnd4Lp,
    /// First free: a full chunk to whoever finished first.
    Ff,
    /// The appender that prefers the least compute rate. An appender simulates sending three times the load in full
    /// chunks, each to the free worker that it prefers. It then sizes that sequence of receivers for the real load,
    /// with overlap 1.
    ApA,
    /// The appender that prefers the least transfer rate.
    ApC,
    /// The appender that prefers the least start-up.
    ApS,
    /// The appender that prefers the most memory.
    ApB,
    /// The appender that prefers the least time to send a full chunk.
    ApSbc,
    /// The appender that prefers the least time to send and compute a full chunk.
    ApSbca,
    /// As [`ApSbc`](Self::ApSbc), per unit of load.
    ApSbcr,
    /// As [`ApSbca`](Self::ApSbca), per unit of load.
    ApSbcar,
    /// Best rate, BRx: 1/x of its memory to the worker that would end it at the best rate. Workers
    /// are ranked by that full size, and the last chunk is what is left.
    Br(u32),
    /// BRx's receivers and overlaps, with the best sizes.
    BrLp(u32),
}

/// BRx compares all workers for every message and takes no budget, so its work has a limit.
const MOST_COMPARISONS: u64 = 100_000_000_000;

const NAMES: [(Heuristic, &str); 14] = [
    (Heuristic::Rnd1, "Rnd1"),
    (Heuristic::Rnd2, "Rnd2"),
    (Heuristic::Rnd3, "Rnd3"),
    (Heuristic::Rnd4, "Rnd4"),
    (Heuristic::Rnd4Lp, "Rnd4LP"),
    (Heuristic::Ff, "FF"),
    (Heuristic::ApA, "apA"),
    (Heuristic::ApC, "apC"),
    (Heuristic::ApS, "apS"),
    (Heuristic::ApB, "apB"),
    (Heuristic::ApSbc, "apSBC"),
    (Heuristic::ApSbca, "apSBCA"),
    (Heuristic::ApSbcr, "apSBCr"),
    (Heuristic::ApSbcar, "apSBCAr"),
];

impl Heuristic {
    /// The thesis's heuristics, with x from 1 to 6 in BRx and BRxLP.
    pub fn all() -> impl Iterator<Item = Self> {
        let named = NAMES.into_iter().map(|(heuristic, _)| heuristic);
        named.chain((1..=6).map(Self::Br)).chain((1..=6).map(Self::BrLp))
    }

    /// Plans `load`. Only the random heuristics use `seed`.
    ///
    /// # Errors
    /// [`Error::TooManyMessages`] past [`MAX_MESSAGES`], or past 100,000 for those
    /// that find the best sizes, or if BRx needs over 1e11 messages times workers. [`Error::Input`]
    /// for no workers, a bad load, or an x of 0.
    ///
    /// # Complexity
    /// For n messages and m workers, O(n·m) for BRx and O(n log m) for the others, plus one linear
    /// program for those that find the best sizes.
    pub fn plan(self, workers: &[Worker], load: f64, seed: u64) -> Result<Plan, Error> {
        let job = Job::new(workers, load)?;
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let meter = &mut Meter::limited_to(u64::MAX);
        let as_sent = |chunks: Option<Chunks>, limit| {
            Ok(Plan::from_valid(workers, chunks.ok_or(Error::TooManyMessages { limit })?))
        };
        let sized = |pattern: &Pattern| Ok(size_chunks(workers, load, pattern)?.into_plan());
        let too_long = || Error::TooManyMessages { limit: MAX_SIZED_MESSAGES };
        let overlapped = |receivers: Option<Vec<usize>>, overlap| {
            let receivers = receivers.ok_or_else(too_long)?;
            sized(&Pattern::new(&receivers, vec![overlap; receivers.len()])?)
        };
        let appended = |key: fn(&Node) -> f64| overlapped(appender(&job, key), 1);
        let resized = |rough: Self, parts: u32| {
            job.within(f64::from(parts), MAX_SIZED_MESSAGES)?;
            sized(&rough.plan(workers, load, seed)?.pattern())
        };
        match self {
            Self::Rnd1 => overlapped(enough_receivers(&job, rng), 0),
            Self::Rnd2 => overlapped(enough_receivers(&job, rng).map(|once| once.repeat(2)), 1),
            Self::Rnd3 => {
                let (receivers, overlaps) = lengthened(&job, rng).ok_or_else(too_long)?;
                sized(&Pattern::new(receivers, overlaps)?)
            }
            Self::Rnd4 => as_sent(random_chunks(&job, rng, meter), MAX_MESSAGES),
            Self::Rnd4Lp => resized(Self::Rnd4, 1),
            Self::Ff => as_sent(first_free(&job, Cutoff::AT_THE_LIMIT, meter), MAX_MESSAGES),
            Self::ApA => appended(|node| node.compute),
            Self::ApC => appended(|node| node.transfer),
            Self::ApS => appended(|node| node.startup),
            Self::ApB => appended(|node| -node.memory),
            Self::ApSbc => appended(|node| node.sending(node.memory)),
            Self::ApSbca => appended(|node| node.duration(node.memory)),
            Self::ApSbcr => appended(|node| node.startup / node.memory + node.transfer),
            Self::ApSbcar => {
                appended(|node| node.startup / node.memory + node.transfer + node.compute)
            }
            Self::Br(0) => {
                Err(InputError::new("x", 0, "cut each memory into 1 part or more").into())
            }
            Self::Br(parts) => {
                let limit =
                    (MOST_COMPARISONS / workers.len() as u64).min(MAX_MESSAGES as u64) as usize;
                job.within(f64::from(parts), limit)?;
                as_sent(best_rate(&job, parts, Cutoff::new(f64::INFINITY, limit), meter), limit)
            }
            Self::BrLp(parts) => resized(Self::Br(parts), parts),
        }
    }
}

impl Display for Heuristic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Br(parts) => f.pad(&format!("BR{parts}")),
            Self::BrLp(parts) => f.pad(&format!("BR{parts}LP")),
            _ => f.pad(NAMES.iter().find(|(named, _)| named == self).map_or("", |(_, name)| name)),
        }
    }
}

impl FromStr for Heuristic {
    type Err = InputError;

    fn from_str(name: &str) -> Result<Self, InputError> {
        let upper = name.trim().to_ascii_uppercase();
        let parts = |digits: &str| digits.parse().ok().filter(|&parts| parts > 0);
        let best_rate = upper.strip_prefix("BR").and_then(|rest| match rest.strip_suffix("LP") {
            Some(digits) => parts(digits).map(Self::BrLp),
            None => parts(rest).map(Self::Br),
        });
        let named = NAMES.iter().find(|(_, known)| known.eq_ignore_ascii_case(&upper));
        best_rate.or(named.map(|&(heuristic, _)| heuristic)).ok_or_else(|| {
            let known = NAMES.map(|(_, name)| name).join(", ");
            let remedy = format!("give one of {known}, BRx or BRxLP with x from 1");
            InputError::new("heuristic", format_args!("{name:?}"), remedy)
        })
    }
}
