use std::fmt::{self, Debug};
use std::sync::Arc;

use loadplan_core::InputError;
use loadplan_core::solver::guard;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::failure::guarded;
use crate::{Error, Outcome, Problem};

/// Makes an instance from the swept value, a seed, and the number of the draw.
///
/// A *draw* is one instance for each value of a sweep, or a single instance without a sweep.
type Make<P> = dyn Fn(f64, u64, usize) -> Outcome<P> + Send + Sync;

/// A source of instances. A family, a seed and an index name an instance for good.
#[derive(Clone)]
#[must_use]
pub struct Family<P> {
    name: String,
    /// The values of the swept parameter, if this is a sweep.
    values: Option<Vec<f64>>,
    /// How many distinct draws there are, unless they never run out.
    limit: Option<usize>,
    /// By index. Empty if the instances have no names.
    instance_names: Arc<[String]>,
    make: Arc<Make<P>>,
}

impl<P: Problem> Family<P> {
    /// Makes each instance from a seed of its own.
    pub fn new(
        name: impl Into<String>,
        make: impl Fn(u64) -> Outcome<P> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            values: None,
            limit: None,
            instance_names: Arc::default(),
            make: Arc::new(move |_, seed, _| make(seed)),
        }
    }

    /// Makes instances for each value of one parameter, after which the family is named.
    ///
    /// Consecutive instances take the values in turn and share a seed, so that only the parameter differs.
    pub fn sweep(
        parameter: impl Into<String>,
        values: impl IntoIterator<Item = f64>,
        make: impl Fn(f64, u64) -> Outcome<P> + Send + Sync + 'static,
    ) -> Self {
        let (values, make) =
            (Some(values.into_iter().collect()), Arc::new(move |value, seed, _| make(value, seed)));
        Self { name: parameter.into(), values, limit: None, instance_names: Arc::default(), make }
    }

    /// Your own instances. An experiment takes them all, unless it is given a lower count.
    pub fn of(name: impl Into<String>, instances: impl IntoIterator<Item = P>) -> Self {
        let all: Vec<_> = instances.into_iter().collect();
        let limit = Some(all.len());
        let make = move |_, _, draw: usize| {
            Ok(all.get(draw).cloned().ok_or(format!("it has only {}", all.len()))?)
        };
        Self {
            name: name.into(),
            values: None,
            limit,
            instance_names: Arc::default(),
            make: Arc::new(make),
        }
    }

    /// As [`of`](Self::of), with a name for each instance, such as that of its file. The names reach
    /// the records, the CSV and the messages.
    pub fn named(
        name: impl Into<String>,
        instances: impl IntoIterator<Item = (impl Into<String>, P)>,
    ) -> Self {
        let (names, instances): (Vec<String>, Vec<P>) =
            instances.into_iter().map(|(name, instance)| (name.into(), instance)).unzip();
        Self { instance_names: names.into(), ..Self::of(name, instances) }
    }

    /// Renames it.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Says that it has only this many distinct instances, for each value if it is a sweep.
    pub fn with_limit(self, instances: usize) -> Self {
        Self { limit: Some(self.limit.map_or(instances, |limit| limit.min(instances))), ..self }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// One instance, such as that of a [`Record`](crate::Record).
    ///
    /// # Errors
    /// If the family's settings are invalid, or its closure fails or panics.
    pub fn instance(&self, seed: u64, index: usize) -> Result<P, Error> {
        self.instances_per_draw()?;
        self.make(seed, index).map_err(|cause| Error::Instance {
            family: self.name.clone(),
            index,
            cause,
        })
    }

    /// A sweep whose draws are the instances of this family, each passed through `vary` with a value and the seed of the
    /// draw.
    #[cfg(feature = "workflow")]
    pub(crate) fn swept<Q>(
        self,
        parameter: &str,
        values: Vec<f64>,
        vary: impl Fn(P, f64, u64) -> Outcome<Q> + Send + Sync + 'static,
    ) -> Family<Q> {
        let per_draw = self.values.as_ref().map_or(1, Vec::len);
        let (limit, instance_names) =
            (self.limit.map(|limit| limit.saturating_mul(per_draw)), self.instance_names.clone());
        let make = move |value, seed, index: usize| {
            self.instances_per_draw()?;
            let instance = (self.make)(self.value(index).unwrap_or(0.0), seed, self.draw(index))?;
            vary(instance, value, seed)
        };
        let (name, values) = (parameter.into(), Some(values));
        Family { name, values, limit, instance_names, make: Arc::new(make) }
    }

    pub(crate) fn make(&self, seed: u64, index: usize) -> Result<P, String> {
        let scrambled = |seed| Xoshiro256PlusPlus::seed_from_u64(seed).random::<u64>();
        let (draw, value) = (self.draw(index), self.value(index).unwrap_or(0.0));
        guarded(|| (self.make)(value, scrambled(scrambled(seed) ^ draw as u64), draw))
            .map_err(|failure| failure.message().into())
    }

    pub(crate) fn refuse(&self, remedy: &str) -> InputError {
        InputError::new("family", format!("{:?}", self.name), remedy)
    }

    pub(crate) fn instance_name(&self, index: usize) -> Option<&str> {
        self.instance_names.get(self.draw(index)).map(String::as_str)
    }

    pub(crate) fn draw(&self, index: usize) -> usize {
        index / self.values.as_ref().map_or(1, |values| values.len().max(1))
    }

    /// The number of instances in `count` draws. Without a count, a limited family gives all its draws, and
    /// any other gives `default` draws.
    pub(crate) fn size(&self, count: Option<usize>, default: usize) -> Result<usize, Error> {
        let draws = count.or(self.limit).unwrap_or(default).min(self.limit.unwrap_or(usize::MAX));
        Ok(draws.saturating_mul(self.instances_per_draw()?))
    }

    pub(crate) fn value(&self, index: usize) -> Option<f64> {
        self.values.as_ref().and_then(|values| Some(values[index.checked_rem(values.len())?]))
    }

    fn instances_per_draw(&self) -> Result<usize, Error> {
        let Some(values) = &self.values else { return Ok(1) };
        guard::count("values.len()", values.len(), 1..=usize::MAX)?;
        values.iter().try_for_each(|&value| guard::bounded(&self.name, value).map(drop))?;
        Ok(values.len())
    }
}

impl<P> Debug for Family<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Family").field(&self.name).finish()
    }
}
