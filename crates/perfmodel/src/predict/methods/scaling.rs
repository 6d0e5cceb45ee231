//! What is known of a job before it has run: more cores make it shorter, and more input makes it longer.

use std::fmt::{self, Display};
use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::Runs;
use crate::predict::runs::{Parameter, parameter};

pub(super) const NEEDS_LOG: &str = "the model takes its log, so give a number above 0";

/// The power by which time is expected to fall with the cores and to grow with the input.
pub(super) const EXPECTED_POWER: f64 = 0.8;

/// With this many configurations for each parameter that varies, the runs know better than any prior.
const ENOUGH_PER_PARAMETER: usize = 6;

pub(super) fn has_few_runs(runs: &Runs) -> bool {
    let varying = runs.parameters.iter().filter(|parameter| parameter.varies());
    runs.groups.len() < ENOUGH_PER_PARAMETER * varying.count()
}

/// A [Gaussian process](crate::GaussianProcess) that starts from what is known of most jobs, so that three runs are enough.
///
/// It expects time to fall as the total cores to the power 0.8, and to grow as the input to the power 0.8. The runs correct
/// those powers. With six or more configurations for each parameter that varies, it becomes the plain process. Its intervals widen
/// below the smallest cluster that was tried, where a job may no longer fit in memory.
/// [`fit`](crate::fit) uses this model where it can tell the parameters' roles from the names and the runs.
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
    pub(super) scale_out: String,
    pub(super) cores: Option<String>,
    pub(super) memory: Option<String>,
    pub(super) size: Option<String>,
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

    pub(crate) fn roles(&self, parameters: &Arc<[Parameter]>) -> Result<Roles, InputError> {
        let index = |name: &String| {
            let index = parameter::numeric_index(parameters, name)?;
            guard::positive(name, parameters[index].lowest, "number").map(|_| index)
        };
        let [cores, memory, size] = [&self.cores, &self.memory, &self.size]
            .map(|name| name.as_ref().map(index).transpose());
        let roles = Roles {
            parameters: parameters.clone(),
            scale_out: Some(index(&self.scale_out)?),
            cores: cores?,
            memory: memory?,
            size: size?,
        };
        if let Some(twice) = roles.named().duplicates().next() {
            let remedy = "give each parameter one role";
            return Err(InputError::new(&parameters[twice].name, "named twice", remedy));
        }
        Ok(roles)
    }
}

impl Display for Scaling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cores = [&self.scale_out].into_iter().chain(&self.cores).join(" × ");
        write!(f, "a Gaussian process that scales with {cores}")?;
        self.size.iter().try_for_each(|size| write!(f, " and {size}"))
    }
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

pub(crate) struct Encoded {
    pub inputs: Vec<f64>,
    /// The logs of the total cores and of the size. Each parameter's log is measured from the middle of its trained
    /// range.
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
            .filter(|&index| self.parameters[index].varies() && !self.named().contains(&index))
    }

    /// What a job may run short of, as products of parameters with their powers: the cluster's memory or
    /// cores for each unit of input, and the memory for each core.
    pub fn resources(&self) -> Vec<Vec<(usize, f64)>> {
        let product = |above: &[Option<usize>], below: Option<usize>| {
            let above = above.iter().flatten().map(|&index| (index, 1.0));
            above.chain(below.map(|index| (index, -1.0))).collect_vec()
        };
        let in_all =
            [self.memory, self.cores].map(|each| product(&[self.scale_out, each], self.size));
        let for_each_core = self.memory.map(|memory| product(&[Some(memory)], self.cores));
        in_all
            .into_iter()
            .chain(for_each_core)
            .filter(|factors| factors.len() > 1)
            .dedup()
            .collect()
    }

    /// By input: whether it is a number.
    pub fn numeric(&self) -> Vec<bool> {
        self.named().chain(self.others()).map(|index| self.parameters[index].is_numeric()).collect()
    }

    pub fn encode(&self, point: &[f64]) -> Result<Encoded, InputError> {
        let input = |index: usize| {
            let (Parameter { name, lowest, highest, .. }, value) =
                (&self.parameters[index], point[index]);
            match (self.parameters[index].is_numeric(), *lowest > 0.0) {
                (false, _) => Ok(value),
                (_, false) => Ok((value - lowest) / (highest - lowest) - 0.5),
                _ if value > 0.0 => Ok(value.ln() - 0.5 * (lowest.ln() + highest.ln())),
                _ => Err(guard::refuse(name, value, NEEDS_LOG)),
            }
        };
        let [machines, cores, memory, size] = [self.scale_out, self.cores, self.memory, self.size]
            .map(|index| index.map(input).transpose());
        let (machines, cores, size) = (machines?, cores?, size?);
        let in_total = |per_machine: f64| machines.unwrap_or(0.0) + per_machine;
        let all_cores = in_total(cores.unwrap_or(0.0));
        // Time depends mostly on the total cores and memory, so the cores of one machine get half the weight.
        let named = [
            machines.map(|_| all_cores),
            cores.map(|cores| 0.5 * cores),
            memory?.map(in_total),
            size,
        ];
        let inputs =
            named.into_iter().flatten().map(Ok).chain(self.others().map(input)).try_collect()?;
        Ok(Encoded { inputs, cores: all_cores, size: size.unwrap_or(0.0) })
    }
}
