use std::fmt::{self, Display};

use loadplan_core::solver::Figure;

use super::shares::running_sums;
use crate::layer_split::LayerSplit;
use crate::shuffle::{Pattern, Shuffle};
use crate::stage::Stage;
use crate::{Error, Job, Split, Transfer};

/// A job, its split, and the timing of every shuffle.
///
/// It holds a few numbers per machine, and works the transfers out as they are asked for.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    job: Job,
    pub(crate) split: Split,
    pub(crate) shuffles: Vec<Shuffle>,
    /// When each layer starts, followed by the makespan.
    pub(crate) starts: Vec<f64>,
}

impl Plan {
    /// Finds the shuffles for a split of your own.
    ///
    /// A shuffle is the shortest possible if its receivers' shares are equal, or if none is above
    /// 1 / channels. Otherwise it is valid, and may be longer than needed.
    ///
    /// # Errors
    /// [`Error::Input`] if the split does not fit the job.
    ///
    /// # Example
    /// ```
    /// # use dlt_mapreduce::{Job, Mappers, Network, Plan, Reducers, Split};
    /// let job = Job::new(8.0, Mappers::equal(2, 1.0), [Reducers::new(2, 1.0)], Network::new(0.5))?;
    /// // 4 to map, 2 to send, and 4·log₂4 to reduce.
    /// assert_eq!(Plan::new(&job, &Split::equal(&job))?.makespan(), 14.0);
    /// # Ok::<(), dlt_mapreduce::Error>(())
    /// ```
    pub fn new(job: &Job, split: &Split) -> Result<Self, Error> {
        Ok(Self::timed(job, split.validated(job)?, std::iter::repeat(Pattern::Free)))
    }

    pub(crate) fn from_layers(job: &Job, layers: Vec<LayerSplit>) -> Self {
        let loads: Vec<_> = layers[0].shares().iter().map(|share| share * job.load()).collect();
        let split = Split::new(loads, layers[1..].iter().map(LayerSplit::shares));
        Self::timed(job, split, layers.into_iter().map(|layer| layer.shuffle.pattern))
    }

    pub(crate) fn timed(
        job: &Job,
        split: Split,
        patterns: impl IntoIterator<Item = Pattern>,
    ) -> Self {
        let shuffles: Vec<_> = (Stage::all(job).iter().zip(patterns))
            .map(|(stage, pattern)| shuffle_of(job, &split, stage, pattern))
            .collect();
        let starts = running_sums(shuffles.iter().map(|shuffle| shuffle.duration));
        Self { job: job.clone(), split, shuffles, starts }
    }

    /// The job.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// Who gets how much.
    pub fn split(&self) -> &Split {
        &self.split
    }

    /// When the results are stored.
    pub fn makespan(&self) -> f64 {
        self.starts[self.shuffles.len()]
    }

    /// When each layer, from layer 0, has passed on all its results. The first is the end of the
    /// mappers' shuffle, and the last the makespan.
    pub fn layer_ends(&self) -> &[f64] {
        &self.starts[1..]
    }

    /// The number of mappers that get any load.
    pub fn mappers_used(&self) -> usize {
        self.shuffles[0].senders.len()
    }

    /// Every transfer, by layer and then by start.
    ///
    /// A pair of machines may need several. A shuffle from n senders to r receivers on c channels
    /// has up to about n·(r + 2c²) of them, and holds about n + r + c numbers while it runs.
    pub fn transfers(&self) -> impl Iterator<Item = Transfer> + Send + '_ {
        let layers = self.shuffles.iter().zip(&self.starts);
        layers.flat_map(|(shuffle, &start)| shuffle.transfers(start))
    }

    /// The first layer that waits for one heavy key, and that key. More reducers would not help such a layer.
    /// Only a layer [with a partitioner](crate::Reducers::with_partitioner) knows its keys.
    pub fn limiting_key(&self) -> Option<(usize, &[u8])> {
        (1..).zip(self.job.reducers()).find_map(|(layer, reducers)| {
            let (reducer, key) = reducers.limiting_key.as_ref()?;
            let senders = &self.shuffles[layer].senders;
            let last = senders.iter().max_by(|a, b| a.ready.total_cmp(&b.ready))?;
            let holder = senders.iter().find(|sender| sender.index == *reducer)?;
            (holder.ready == last.ready).then_some((layer, &key[..]))
        })
    }
}

pub(crate) fn shuffle_of(job: &Job, split: &Split, stage: &Stage, pattern: Pattern) -> Shuffle {
    let layers = split.reducer_shares();
    let receivers = stage.receivers(layers.get(stage.layer).map(Vec::as_slice));
    match stage.layer {
        0 => {
            let whole = if job.load() > 0.0 { job.load() } else { 1.0 };
            let shares: Vec<_> = split.mapper_loads().iter().map(|load| load / whole).collect();
            Shuffle::new(stage, &shares, receivers, pattern)
        }
        layer => Shuffle::new(stage, &layers[layer - 1], receivers, pattern),
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "makespan {} for {}", Figure(self.makespan()), self.job)?;
        if let unused @ 1.. = self.job.mappers().count() - self.mappers_used() {
            write!(f, ", with {unused} of the mappers unused")?;
        }
        self.limiting_key().map_or(Ok(()), |(layer, key)| {
            write!(f, "; the key {} is the limit of layer {layer}", crate::keys::quoted(key))
        })
    }
}
