use loadplan_core::InputError;

use super::layer_name;
use super::shares::{equal_shares, valid_parts};
use crate::Job;

/// Who gets how much. It is checked against a job by [`Plan::new`](crate::Plan::new) and
/// [`check`](crate::check()).
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub struct Split {
    mapper_loads: Vec<f64>,
    reducer_shares: Vec<Vec<f64>>,
}

impl Split {
    /// The bytes of each mapper, and for each layer of reducers the shares of its input.
    ///
    /// A machine that gets nothing is not started.
    pub fn new(
        mapper_loads: impl Into<Vec<f64>>,
        reducer_shares: impl IntoIterator<Item = impl Into<Vec<f64>>>,
    ) -> Self {
        let reducer_shares = reducer_shares.into_iter().map(Into::into).collect();
        Self { mapper_loads: mapper_loads.into(), reducer_shares }
    }

    /// The same amount for every machine of a layer, except where the job fixes the shares.
    pub fn equal(job: &Job) -> Self {
        let mappers = job.mappers().count();
        let shares = (job.reducers().iter())
            .map(|layer| layer.shares().unwrap_or_else(|| equal_shares(layer.count())));
        Self::new(vec![job.load() / mappers as f64; mappers], shares)
    }

    /// The bytes of each mapper.
    pub fn mapper_loads(&self) -> &[f64] {
        &self.mapper_loads
    }

    /// For each layer of reducers, each one's share of the layer's input.
    pub fn reducer_shares(&self) -> &[Vec<f64>] {
        &self.reducer_shares
    }

    /// This split with its sums made exact, if it fits `job`.
    pub(crate) fn validated(&self, job: &Job) -> Result<Self, InputError> {
        let mapper_loads =
            valid_parts("mapper_loads", &self.mapper_loads, job.mappers().count(), job.load())
                .map_err(|error| error.about(layer_name(0)))?;
        let (given, layers) = (self.reducer_shares.len(), job.reducers().len());
        if given != layers {
            let remedy = format!("give one list for each of the {layers} layers of reducers");
            return Err(InputError::new("reducer_shares", format!("{given} lists"), remedy));
        }
        let mut reducer_shares = Vec::new();
        for (layer, (shares, reducers)) in (1..).zip(self.reducer_shares.iter().zip(job.reducers()))
        {
            let about = |error: InputError| error.about(layer_name(layer));
            let shares = valid_parts("shares", shares, reducers.count(), 1.0).map_err(about)?;
            reducer_shares.push(reducers.admit("shares", shares).map_err(about)?);
        }
        Ok(Self { mapper_loads, reducer_shares })
    }
}
