//! What is known of a job before it has run: more cores make it shorter, and more input makes it longer.

use std::fmt::{self, Display};
use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::Runs;
use crate::runs::{Parameter, parameter};

const MACHINES: [&str; 12] = [
    "machines",
    "machine_count",
    "nodes",
    "node_count",
    "instances",
    "instance_count",
    "workers",
    "executors",
    "hosts",
    "servers",
    "vms",
    "scale_out",
];
const CORES: [&str; 7] = ["cores", "cpus", "vcpus", "slots", "threads", "processors", "gpus"];
const MEMORY: [&str; 3] = ["memory", "mem", "ram"];
const SIZES: [&str; 12] = [
    "input",
    "data",
    "dataset",
    "gigabytes",
    "megabytes",
    "terabytes",
    "bytes",
    "gb",
    "size",
    "rows",
    "records",
    "lines",
];
/// With one of these, a name is not that of the input's size.
const OTHER_SIZES: [&str; 8] =
    ["batch", "block", "buffer", "cache", "chunk", "cluster", "disk", "heap"];
const TIMES: [&str; 13] = [
    "seconds",
    "secs",
    "s",
    "ms",
    "milliseconds",
    "minutes",
    "hours",
    "time",
    "runtime",
    "duration",
    "elapsed",
    "makespan",
    "latency",
];

/// A [Gaussian process](crate::GaussianProcess) that starts from what is known of most jobs, so that three runs are enough.
///
/// It expects time to fall as the total cores to the power 0.8, and to grow as the input to the power 0.8. The runs correct
/// that, and from six configurations for each parameter that varies it is the plain process. Its intervals widen below the smallest cluster that was tried, where
/// a job may no longer fit in memory. [`fit`](crate::fit) takes it where it knows the parameters by their names.
///
/// # Example
/// ```
/// # use perfmodel::{Configuration, Runs, Scaling};
/// let on = |pods: u32, days: u32| Configuration::new().with("pods", pods).with("days", days);
/// let runs = Runs::new("wall clock", [(on(2, 1), 300.0), (on(4, 1), 170.0), (on(4, 2), 320.0)])?;
/// let far = Scaling::new("pods").with_size("days").fit(&runs)?.predict(&on(16, 8))?;
/// assert!((250.0..450.0).contains(&far.value()) && *far.interval(0.9)?.end() < 1_000.0);
/// # Ok::<(), perfmodel::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[must_use]
pub struct Scaling {
    scale_out: String,
    cores: Option<String>,
    memory: Option<String>,
    size: Option<String>,
}

impl Scaling {
    /// Names the parameter that counts the machines, or all their cores.
    pub fn new(scale_out: impl Into<String>) -> Self {
        Self { scale_out: scale_out.into(), cores: None, memory: None, size: None }
    }

    /// Names the parameter that holds the cores of one machine.
    pub fn with_cores_per_machine(self, cores: impl Into<String>) -> Self {
        Self { cores: Some(cores.into()), ..self }
    }

    /// Names the parameter that holds the memory of one machine.
    pub fn with_memory_per_machine(self, memory: impl Into<String>) -> Self {
        Self { memory: Some(memory.into()), ..self }
    }

    /// Names the parameter that holds the size of the input.
    pub fn with_size(self, size: impl Into<String>) -> Self {
        Self { size: Some(size.into()), ..self }
    }

    /// By the parameters' names, if the target's says that it is a time.
    pub(crate) fn recognised(runs: &Runs) -> Option<Self> {
        let words = words(runs.target());
        let is_rate = runs.target().contains('/')
            || words.iter().any(|word| ["per", "cpu", "core"].contains(&&**word));
        Self::by_names(runs)
            .filter(|_| !is_rate && words.iter().any(|word| TIMES.contains(&&**word)))
    }

    pub(crate) fn by_names(runs: &Runs) -> Option<Self> {
        let named = |names: &[&str], but_not: &[&str]| {
            let usable = || {
                runs.parameters
                    .iter()
                    .enumerate()
                    .filter(|(_, own)| own.is_numeric() && own.lowest > 0.0)
            };
            let has = |own: &Parameter, name: &&str| {
                format!("_{}_", words(&own.name).join("_")).contains(&format!("_{name}_"))
            };
            let mut found =
                names.iter().flat_map(|name| usable().filter(move |(_, own)| has(own, name)));
            found
                .find(|(_, own)| !but_not.iter().any(|other| has(own, other)))
                .map(|(place, _)| place)
        };
        let machines = named(&MACHINES, &[&CORES[..], &MEMORY, &["per", "price", "cost"]].concat());
        let (cores, memory) = (named(&CORES, &MEMORY), named(&MEMORY, &["fraction"]));
        let is_total = |cores: usize, machines: usize| {
            let mut per_machine =
                runs.groups.iter().map(|group| group.point[cores] / group.point[machines]);
            runs.parameters[cores].varies() && per_machine.all(|count| count.fract() == 0.0)
        };
        let name = |place: usize| runs.parameters[place].name.clone();
        let scaling = match (machines, cores) {
            (Some(machines), cores) if !cores.is_some_and(|cores| is_total(cores, machines)) => {
                Self {
                    cores: cores.map(name),
                    memory: memory.map(name),
                    ..Self::new(name(machines))
                }
            }
            (_, cores) => Self::new(name(cores?)),
        };
        let size =
            named(&SIZES, &[&MACHINES[..], &CORES, &MEMORY, &OTHER_SIZES].concat()).map(name);
        Some(Self { size, ..scaling })
    }

    pub(crate) fn roles(&self, parameters: &Arc<[Parameter]>) -> Result<Roles, InputError> {
        let place = |name: &String| {
            let place = parameter::place(parameters, name)?;
            match parameters[place].is_numeric() {
                true => guard::positive(name, parameters[place].lowest, "number").map(|_| place),
                false => Err(InputError::new(name, "categorical", "name a numeric parameter")),
            }
        };
        let [cores, memory, size] = [&self.cores, &self.memory, &self.size]
            .map(|name| name.as_ref().map(place).transpose());
        let roles = Roles {
            parameters: parameters.clone(),
            scale_out: Some(place(&self.scale_out)?),
            cores: cores?,
            memory: memory?,
            size: size?,
        };
        match roles.named().sorted().tuple_windows().find(|(a, b)| a == b) {
            Some((twice, _)) => Err(InputError::new(
                &parameters[twice].name,
                "named twice",
                "give each parameter one role",
            )),
            None => Ok(roles),
        }
    }
}

impl Display for Scaling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "a Gaussian process that scales with {}",
            [&self.scale_out].into_iter().chain(&self.cores).join(" × ")
        )?;
        self.size.iter().try_for_each(|size| write!(f, " and {size}"))
    }
}

/// In lower case, from `numNodes`, `num_nodes` or `Num nodes`.
fn words(name: &str) -> Vec<String> {
    let letters = name.chars().collect_vec();
    let parts = letters.chunk_by(|a, b| {
        a.is_alphabetic() == b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase())
    });
    parts
        .filter(|part| part[0].is_alphabetic())
        .map(|part| String::from_iter(part).to_lowercase())
        .collect()
}

/// Turns a point into the inputs of a kernel, in natural logs, so that one prior suits every job.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Roles {
    parameters: Arc<[Parameter]>,
    scale_out: Option<usize>,
    cores: Option<usize>,
    memory: Option<usize>,
    size: Option<usize>,
}

pub(crate) struct Placed {
    pub inputs: Vec<f64>,
    /// The logs of the total cores and of the size, from the middle of their ranges.
    pub cores: f64,
    pub size: f64,
}

impl Roles {
    pub fn none(parameters: Arc<[Parameter]>) -> Self {
        Self { parameters, scale_out: None, cores: None, memory: None, size: None }
    }

    fn named(&self) -> impl Iterator<Item = usize> {
        [self.scale_out, self.cores, self.memory, self.size].into_iter().flatten()
    }

    fn others(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.parameters.len())
            .filter(|&place| self.parameters[place].varies() && !self.named().contains(&place))
    }

    /// By input: whether it is a number.
    pub fn numeric(&self) -> Vec<bool> {
        self.named().chain(self.others()).map(|place| self.parameters[place].is_numeric()).collect()
    }

    pub fn place(&self, point: &[f64]) -> Result<Placed, InputError> {
        let input = |place: usize| {
            let (Parameter { name, lowest, highest, .. }, value) =
                (&self.parameters[place], point[place]);
            match (self.parameters[place].is_numeric(), *lowest > 0.0) {
                (false, _) => Ok(value),
                (_, false) => Ok((value - lowest) / (highest - lowest) - 0.5),
                _ if value > 0.0 => Ok(value.ln() - 0.5 * (lowest.ln() + highest.ln())),
                _ => Err(guard::refuse(
                    name,
                    value,
                    "the model takes its log, so give a number above 0",
                )),
            }
        };
        let [machines, cores, memory, size] = [self.scale_out, self.cores, self.memory, self.size]
            .map(|place| place.map(input).transpose());
        let (machines, cores, size) = (machines?, cores?, size?);
        let in_total = |per_machine: f64| machines.unwrap_or(0.0) + per_machine;
        let all_cores = in_total(cores.unwrap_or(0.0));
        // A job feels the totals. How they are cut into machines matters less.
        let named = [
            machines.map(|_| all_cores),
            cores.map(|cores| 0.5 * cores),
            memory?.map(in_total),
            size,
        ];
        let inputs =
            named.into_iter().flatten().map(Ok).chain(self.others().map(input)).try_collect()?;
        Ok(Placed { inputs, cores: all_cores, size: size.unwrap_or(0.0) })
    }
}
