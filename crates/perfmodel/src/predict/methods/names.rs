//! What the names of parameters and targets suggest.

use itertools::Itertools;
use loadplan_core::InputError;

const MACHINES: &str = "machines machine_count nodes node_count instances instance_count workers \
    executors hosts servers vms scale_out cluster_size";
const ONE_MACHINE: &str = "machine node instance worker executor host server vm";
const CORES: &str = "cores cpus vcpus slots threads processors gpus";
const MEMORY: &str = "memory mem ram";
const IN_ALL: &str = "total all cluster";
const INPUT: &str =
    "input data dataset gigabytes megabytes terabytes bytes gb size rows records lines";
const NOT_INPUT: &str = "batch block buffer cache chunk cluster disk heap";
const NOT_WORKERS: &str = "driver master price cost fraction";
const TIMES: &str = "time runtime duration elapsed makespan latency";

/// Spellings of each unit of time, with its seconds.
const UNITS: [(&str, f64); 7] = [
    ("ns nsec nanos nanosecond nanoseconds", 1e-9),
    ("us \u{b5}s \u{3bc}s usec micros microsecond microseconds", 1e-6),
    ("ms msec msecs millis millisecond milliseconds", 1e-3),
    ("s sec secs second seconds", 1.0),
    ("min mins minute minutes", 60.0),
    ("h hr hrs hour hours", 3_600.0),
    ("d day days", 86_400.0),
];

/// What a parameter counts, going by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hint {
    Machines,
    CoresPerMachine,
    CoresInAll,
    /// The name does not say whether these are one machine's cores or all.
    Cores,
    Memory,
    MemoryInAll,
    Input,
}

impl Hint {
    /// The hint in a name, and the rank of its word: `cores` is a surer sign than `threads`.
    pub fn of(name: &str) -> Option<(Self, usize)> {
        let words = Words::of(name);
        // In `rows_per_task`, only the words before `per` say what is counted.
        let counted = Words(words.0.iter().take_while(|word| *word != "per").cloned().collect());
        let (is_ratio, is_total) = (words.has("per"), words.has(IN_ALL));
        let ranked = |hint, list| Some((hint, counted.rank_in(list)?));
        if words.has(NOT_WORKERS) || (is_ratio && !words.has(ONE_MACHINE)) {
            None
        } else if counted.has(MEMORY) {
            ranked(if is_total && !is_ratio { Self::MemoryInAll } else { Self::Memory }, MEMORY)
        } else if is_ratio {
            ranked(Self::CoresPerMachine, CORES).or(ranked(Self::CoresPerMachine, MACHINES))
        } else if counted.has(CORES) {
            let unless_total =
                if words.has(ONE_MACHINE) { Self::CoresPerMachine } else { Self::Cores };
            ranked(if is_total { Self::CoresInAll } else { unless_total }, CORES)
        } else {
            ranked(Self::Machines, MACHINES)
                .or(ranked(Self::Input, INPUT).filter(|_| !words.has(NOT_INPUT)))
        }
    }

    pub fn counts_cores(self) -> bool {
        matches!(self, Self::CoresPerMachine | Self::CoresInAll | Self::Cores)
    }
}

/// Whether a target is the time on the clock, which more cores shorten.
pub(super) fn is_elapsed_time(target: &str) -> bool {
    let words = Words::of(target);
    !is_rate(target) && !words.has("cpu core") && (words.has(TIMES) || words.unit().is_some())
}

/// The seconds in one unit of a target such as `time (ms)` or `runtime_min`. A name without a unit means seconds.
pub(crate) fn seconds_per_unit(target: &str) -> Result<f64, InputError> {
    let in_brackets = target.rsplit_once(['(', '[']).map(|(_, unit)| Words::of(unit));
    match in_brackets.as_ref().and_then(Words::unit).or_else(|| Words::of(target).unit()) {
        Some(seconds) if !is_rate(target) => Ok(seconds),
        None if !is_rate(target) && in_brackets.is_none() => Ok(1.0),
        _ => {
            let remedy = "give times, under a name with their unit, such as `time (ms)`";
            Err(InputError::new("target", format_args!("{target:?}"), remedy))
        }
    }
}

/// `rows/s` is a rate, but `time/ms` is a time with its unit.
fn is_rate(target: &str) -> bool {
    let is_unit_of_time =
        |(quantity, unit)| Words::of(quantity).has(TIMES) && Words::of(unit).unit().is_some();
    Words::of(target).has("per") || !target.split_once('/').is_none_or(is_unit_of_time)
}

/// The words of a name such as `numNodes`, `num_nodes` or `Num nodes`, in lower case.
struct Words(Vec<String>);

impl Words {
    fn of(name: &str) -> Self {
        let letters = name.chars().collect_vec();
        let parts = letters.chunk_by(|a, b| {
            a.is_alphabetic() == b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase())
        });
        let words = parts.filter(|part| part[0].is_alphabetic());
        Self(words.map(|part| String::from_iter(part).to_lowercase()).collect())
    }

    /// The position of the first entry of `list` that is among these words.
    fn rank_in(&self, list: &str) -> Option<usize> {
        let joined = format!("_{}_", self.0.join("_"));
        list.split(' ').position(|entry| joined.contains(&format!("_{entry}_")))
    }

    fn has(&self, list: &str) -> bool {
        self.rank_in(list).is_some()
    }

    /// The length in seconds of the unit of time that the words name. In `min_time` and `h_index` the first word is no
    /// unit, so `min` and single letters count only at the end.
    fn unit(&self) -> Option<f64> {
        let words = self.0.iter().rev().enumerate();
        let possible =
            words.filter(|(from_end, word)| *from_end == 0 || (word.len() > 1 && *word != "min"));
        let all = possible.filter_map(|(_, word)| {
            UNITS.iter().find(|unit| unit.0.split(' ').contains(&word.as_str()))
        });
        // Any other unit wins over minutes, since `seconds_min` means a minimum in seconds.
        all.min_by_key(|unit| unit.0.starts_with("min")).map(|unit| unit.1)
    }
}
