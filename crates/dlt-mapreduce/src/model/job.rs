use std::fmt::{self, Display};

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use super::layer_name;
use crate::limits::MAX_LAYERS;
use crate::{Error, Mappers, Network, Reducers, Storage};

/// A valid job: its input, its machines and its network.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    load: f64,
    mappers: Mappers,
    reducers: Vec<Reducers>,
    network: Network,
    storage: Storage,
}

impl Job {
    /// A job of `load` bytes. One layer of `reducers` is plain MapReduce, and more make a chain.
    ///
    /// # Errors
    /// [`Error::Input`], which names the layer and the field: for an empty layer, no channels,
    /// shares that are all 0, or a number that is negative or not finite.
    pub fn new(
        load: f64,
        mappers: Mappers,
        reducers: impl IntoIterator<Item = Reducers>,
        network: Network,
    ) -> Result<Self, Error> {
        let load = guard::non_negative("load", load, "number of bytes")?;
        mappers.validate().map_err(|error| error.about(layer_name(0)))?;
        let mut reducers: Vec<_> = reducers.into_iter().take(MAX_LAYERS + 1).collect();
        if !(1..=MAX_LAYERS).contains(&reducers.len()) {
            let value = if reducers.is_empty() { "empty" } else { "too long" };
            let remedy = format!("give 1 to {MAX_LAYERS} layers");
            return Err(InputError::new("reducers", value, remedy).into());
        }
        for (layer, reducers) in (1..).zip(&mut reducers) {
            reducers.validate().map_err(|error| error.about(layer_name(layer)))?;
        }
        network.validate().map_err(|error| error.about("the network"))?;
        let job = Self { load, mappers, reducers, network, storage: Storage::default() };
        job.validate_outputs()?;
        Ok(job)
    }

    /// Sets where the results go. The default is [`Storage::Local`].
    #[must_use]
    pub fn with_storage(mut self, storage: Storage) -> Self {
        self.storage = storage;
        self
    }

    /// The same job on at most `mappers` mappers and `reducers` reducers in each layer, the
    /// fastest. A layer whose shares are listed keeps its size.
    ///
    /// # Errors
    /// If either number is 0.
    pub fn limited_to(&self, mappers: usize, reducers: usize) -> Result<Self, Error> {
        guard::count("mappers", mappers, 1..=usize::MAX)?;
        guard::count("reducers", reducers, 1..=usize::MAX)?;
        let reducers = self.reducers.iter().map(|layer| layer.limited_to(reducers)).collect();
        Ok(Self { mappers: self.mappers.fastest(mappers), reducers, ..*self })
    }

    /// The bytes of input.
    pub fn load(&self) -> f64 {
        self.load
    }

    /// Layer 0.
    pub fn mappers(&self) -> &Mappers {
        &self.mappers
    }

    /// Layers 1 and up.
    pub fn reducers(&self) -> &[Reducers] {
        &self.reducers
    }

    /// The network.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// Where the results go.
    pub fn storage(&self) -> Storage {
        self.storage
    }

    /// The bytes that each layer reads, from layer 0 on, followed by the bytes of the result.
    pub fn volumes(&self) -> Vec<f64> {
        let mut volumes = vec![self.load];
        for ratio in self.output_ratios() {
            volumes.push(volumes[volumes.len() - 1] * ratio.abs());
        }
        volumes
    }

    /// The number of machines in each layer, from layer 0.
    pub(crate) fn counts(&self) -> impl Iterator<Item = usize> {
        std::iter::once(self.mappers.count()).chain(self.reducers.iter().map(Reducers::count))
    }

    fn output_ratios(&self) -> impl Iterator<Item = f64> {
        let later = self.reducers.iter().map(Reducers::output_ratio);
        std::iter::once(self.mappers.output_ratio()).chain(later)
    }

    /// Each ratio may be in range while their product is not.
    fn validate_outputs(&self) -> Result<(), InputError> {
        let outputs = self.volumes().into_iter().skip(1);
        for (layer, (ratio, output)) in self.output_ratios().zip(outputs).enumerate() {
            if output != 0.0 && !(1e-150..=1e60).contains(&output) {
                let remedy =
                    format!("it makes {} bytes; keep that within 1e-150 to 1e60", Figure(output));
                return Err(guard::refuse("output_ratio", ratio, remedy).about(layer_name(layer)));
            }
        }
        Ok(())
    }
}

impl Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (load, mappers) = (Figure(self.load), self.mappers.count());
        write!(f, "{load} bytes on {mappers} mappers and ")?;
        match self.reducers.len() {
            ..=4 => {
                write!(f, "{} reducers", self.reducers.iter().map(Reducers::count).format(" then "))
            }
            layers => write!(f, "{layers} layers of reducers"),
        }
    }
}
