//! How a Gaussian process sees a configuration, and what it expects before any run.

use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::Kernel;
use crate::Runs;
use crate::predict::methods::scaling::{
    EXPECTED_POWER, Encoded, NEEDS_LOG, Roles, Scaling, has_few_runs,
};
use crate::predict::runs::{Group, Parameter};

/// The standard deviation of the exponent in the power law of time against the cores and the input.
const POWER_DOUBT: f64 = 0.25;

/// Below the fewest cores that were tried, the log of the time gets an extra standard deviation of this factor times
/// ln(fewest cores / cores).
const DOUBT_BELOW: f64 = 0.5;

/// The variance of the prior on the log of each of a kernel's numbers, where the runs are left to decide.
const WEAK_PRIOR: f64 = 9.0;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct View {
    parameters: Arc<[Parameter]>,
    scaling: Option<Scaled>,
    /// With a prior, inputs and target are natural logs. Without one, each parameter's trained range becomes -1 to 1, and the
    /// target is scaled to a variance of 1.
    pub has_prior: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Scaled {
    roles: Roles,
    fewest_cores: f64,
    /// For the cores and for the size: 1 if all runs have the same value, so that only the prior knows its effect, and otherwise 0.
    untested: [f64; 2],
}

/// A configuration as the process sees it.
pub(super) struct Seen {
    pub inputs: Vec<f64>,
    /// The log of the time that the prior expects, up to a constant.
    pub expected: f64,
    /// Extra deviation for going where the runs say nothing, such as below the smallest cluster.
    pub doubt: f64,
}

impl View {
    pub fn new(
        runs: &Runs,
        groups: &[&Group],
        scaling: Option<&Scaling>,
    ) -> Result<Self, InputError> {
        let parameters = runs.parameters.clone();
        let Some(scaling) = scaling else {
            return Ok(Self { parameters, scaling: None, has_prior: false });
        };
        if let Some(run) = runs.rows.iter().position(|row| row.1 <= 0.0) {
            return Err(guard::refuse(runs.target(), runs.rows[run].1, "give a time above 0")
                .about(format_args!("run {run}")));
        }
        let roles = scaling.roles(&runs.parameters)?;
        let encoded = groups
            .iter()
            .flat_map(|group| roles.encode(&group.point))
            .map(|run| [run.cores, run.size])
            .collect_vec();
        let fewest_cores = encoded.iter().map(|logs| logs[0]).fold(f64::MAX, f64::min);
        let is_zero = |role: usize| f64::from(encoded.iter().all(|logs| logs[role] == 0.0));
        Ok(Self {
            has_prior: has_few_runs(runs),
            scaling: Some(Scaled { roles, fewest_cores, untested: [0, 1].map(is_zero) }),
            parameters,
        })
    }

    pub fn of(&self, point: &[f64]) -> Result<Seen, InputError> {
        let Some(Scaled { roles, fewest_cores, untested }) = &self.scaling else {
            let inputs = inputs(&self.parameters, point)?;
            return Ok(Seen { inputs, expected: 0.0, doubt: 0.0 });
        };
        let Encoded { inputs: in_logs, cores, size } = roles.encode(point)?;
        let doubt = DOUBT_BELOW * (fewest_cores - cores).max(0.0);
        if self.has_prior {
            return Ok(Seen { inputs: in_logs, expected: EXPECTED_POWER * (size - cores), doubt });
        }
        // With many runs, the power law is assumed only for a quantity that the runs never varied.
        let (cores, size) = (untested[0] * cores, untested[1] * size);
        let doubt = doubt.hypot(POWER_DOUBT * cores.hypot(size));
        let expected = EXPECTED_POWER * (size - cores);
        Ok(Seen { inputs: inputs(&self.parameters, point)?, expected, doubt })
    }

    /// The kernel to expect, and the variance of the prior around it. Few samples may move the kernel only a little.
    pub fn prior(&self, samples: usize) -> (Kernel, f64) {
        if let Some(Scaled { roles, .. }) = self.scaling.as_ref().filter(|_| self.has_prior) {
            let numeric = roles.numeric();
            let relevance = vec![0.25; numeric.len()];
            let kernel = Kernel { relevance, numeric, smooth: 0.09, trend: 0.02, nugget: 0.01 };
            return (kernel, WEAK_PRIOR.min((samples as f64 / 6.0).powi(2)));
        }
        let varying = self.parameters.iter().filter(|parameter| parameter.varies());
        let numeric = varying.map(Parameter::is_numeric).collect_vec();
        let relevance = vec![0.5 / numeric.len() as f64; numeric.len()];
        (Kernel { numeric, relevance, smooth: 1.0, trend: 0.3, nugget: 1e-3 }, WEAK_PRIOR)
    }
}

/// The kernel's inputs without a prior: one for each parameter that varies. A number's trained range becomes -1 to 1,
/// on a log scale if the whole range is above 0.
fn inputs(parameters: &[Parameter], point: &[f64]) -> Result<Vec<f64>, InputError> {
    let input = |(parameter, &value): (&Parameter, &f64)| {
        let Parameter { name, lowest, highest, .. } = parameter;
        match (parameter.is_numeric(), *lowest > 0.0) {
            (false, _) => Ok(value),
            (_, false) => Ok(2.0 * (value - lowest) / (highest - lowest) - 1.0),
            _ if value > 0.0 => {
                Ok(2.0 * (value / lowest).ln() / ((highest - lowest) / lowest).ln_1p() - 1.0)
            }
            _ => Err(guard::refuse(name, value, NEEDS_LOG)),
        }
    };
    parameters.iter().zip(point).filter(|(parameter, _)| parameter.varies()).map(input).collect()
}
