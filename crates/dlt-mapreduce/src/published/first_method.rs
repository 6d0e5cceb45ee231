use std::fmt::{self, Display};

use loadplan_core::InputError;

use crate::check::{Channels, Tolerance};
use crate::fill::pipelined_fill;
use crate::layer_split::{LayerSplit, backwards};
use crate::model::{equal_shares, layer_name};
use crate::shuffle::Pattern;
use crate::stage::{Stage, has_equal_shares};
use crate::{Error, Job, Plan, Reducers};

/// The plan of the [`first_method`], which takes no notice of the limit on channels.
#[derive(Clone, Debug, PartialEq)]
pub struct Pipeline(Plan);

impl Pipeline {
    /// The plan. [`check`](crate::check()) refuses it if it breaks the channel limit.
    pub fn plan(&self) -> &Plan {
        &self.0
    }

    /// The plan alone.
    pub fn into_plan(self) -> Plan {
        self.0
    }

    /// Whether more transfers run at once than the network allows. With fewer channels than
    /// mappers and reducers, the call replays the transfers until one breaks the limit.
    pub fn breaks_channel_limit(&self) -> bool {
        let (job, shuffle) = (self.0.job(), &self.0.shuffles[0]);
        let most_at_once = shuffle.senders.len().min(job.reducers()[0].count());
        let mut channels = Channels::new(job, Tolerance::spanning(shuffle.duration));
        job.network().channels().is_some_and(|limit| limit < most_at_once)
            && !shuffle
                .transfers(0.0)
                .all(|t| channels.occupy(t.start, t.bytes * shuffle.transfer_rate))
    }
}

impl Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let warning = if self.breaks_channel_limit() { "; breaks the channel limit" } else { "" };
        write!(f, "{}{warning}", self.0)
    }
}

/// The first method: each mapper finishes just as the first reducer has read the one before it.
///
/// Mappers that would get a negative load are left out. The loads are found from the end time,
/// since the factors of (4.54) underflow on large systems.
///
/// # Errors
/// If the job fixes uneven shares for layer 1.
///
/// # Complexity
/// Linear in the mappers, once they are sorted.
///
/// # Example
/// ```
/// # use dlt_mapreduce::{generate::reference_system, published::first_method};
/// let pipeline = first_method(&reference_system(100)?)?;
/// assert_eq!(pipeline.plan().layer_ends()[0].round(), 117_229.0);
/// assert!(first_method(&reference_system(10)?)?.breaks_channel_limit());
/// # Ok::<(), dlt_mapreduce::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, (4.50) to (4.56).
pub fn first_method(job: &Job) -> Result<Pipeline, Error> {
    let plan = with_equal_reducers(job, |stage, receivers| {
        let shares = pipelined_fill(stage, receivers.len()).shares;
        Ok(LayerSplit::new(stage, &shares, receivers, Pattern::Pipelined))
    });
    plan.map(Pipeline)
}

/// The optimal split of the mappers' load for one reducer, which reads them in starting order.
///
/// # Errors
/// If layer 1 has more than one reducer.
///
/// # Complexity
/// Linear in the mappers, once they are sorted.
///
/// # Example
/// ```
/// # use dlt_mapreduce::{Job, Mappers, Network, Reducers, published::single_reducer};
/// let job = Job::new(3.0, Mappers::equal(2, 1.0), [Reducers::new(1, 0.0)], Network::new(1.0))?;
/// // The first mapper has mapped and sent 1 byte when the second has mapped 2.
/// assert!((single_reducer(&job)?.makespan() - 4.0).abs() < 1e-9);
/// # Ok::<(), dlt_mapreduce::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, Proposition 4.1 and (4.44) to (4.49).
pub fn single_reducer(job: &Job) -> Result<Plan, Error> {
    match job.reducers()[0].count() {
        1 => first_method(job).map(Pipeline::into_plan),
        count => {
            let error = InputError::new("count", count, "give 1, or call `first_method`");
            Err(error.about(layer_name(1)).into())
        }
    }
}

/// How many times sooner the first method ends the job than with one machine in each layer.
///
/// The speed-up can exceed the number of reducers, since sorting smaller parts is less work in all. A job that takes no
/// time has a speed-up of 1.
///
/// # Errors
/// As [`first_method`], or if its plan breaks the job's limit on channels.
///
/// # References
/// Berlińska 2011, section 4.5.
pub fn speedup(job: &Job) -> Result<f64, Error> {
    let one_reducer = |layer: &Reducers| {
        let reducer = Reducers::new(1, layer.rate()).with_startup(layer.startup());
        reducer.with_output_ratio(layer.output_ratio())
    };
    let reducers = job.reducers().iter().map(one_reducer);
    let alone = Job::new(job.load(), job.mappers().fastest(1), reducers, *job.network())?;
    let alone = single_reducer(&alone.with_storage(job.storage()))?.makespan();
    let pipeline = first_method(job)?;
    if let Some(channels) = job.network().channels().filter(|_| pipeline.breaks_channel_limit()) {
        let remedy = "the first method needs more, so give a channel for each reducer";
        return Err(InputError::new("channels", channels, remedy).about("the network").into());
    }
    let together = pipeline.plan().makespan();
    Ok(if together > 0.0 { alone / together } else { 1.0 })
}

/// The plan with equal shares for the reducers, and the mappers split by `mappers`.
pub(super) fn with_equal_reducers(
    job: &Job,
    mappers: impl Fn(&Stage, &[f64]) -> Result<LayerSplit, Error>,
) -> Result<Plan, Error> {
    let layers = backwards(&Stage::all(job), |stage, receivers| match stage.layer {
        0 if has_equal_shares(receivers) => mappers(stage, receivers),
        0 => {
            let error =
                InputError::new("shares", "uneven", "the methods of chapter 4 need equal shares");
            Err(error.about(layer_name(1)).into())
        }
        _ => Ok(LayerSplit::free(stage, &equal_shares(stage.count), receivers)),
    })?;
    Ok(Plan::from_layers(job, layers))
}
