//! The stored forms of a job and its layers.

use std::fmt;
use std::marker::PhantomData;

use loadplan_core::solver::versions::{self, Versioned};
use serde::de::{DeserializeOwned, Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::older::{OlderLayer, OlderMappers, OlderReducers, next};
use crate::model::{Rates, Shares};
use crate::{Job, Mappers, Network, Reducers, Storage};

#[derive(Serialize, Deserialize)]
#[serde(rename = "Job")]
struct StoredJob<M, R> {
    #[serde(skip_deserializing)]
    version: u32,
    load: f64,
    mappers: M,
    reducers: Vec<R>,
    network: Network,
    storage: Storage,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Mappers", deny_unknown_fields)]
struct MapperFields {
    rates: Rates,
    common_startup: f64,
    startup: f64,
    output_ratio: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Reducers", deny_unknown_fields)]
struct ReducerFields {
    rates: Rates,
    startup: f64,
    output_ratio: f64,
    shares: Shares,
    limiting_key: Option<(usize, Vec<u8>)>,
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct StoredMappers(#[serde(with = "MapperFields")] Mappers);

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct StoredReducers(#[serde(with = "ReducerFields")] Reducers);

impl Serialize for Job {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = StoredJob {
            version: Self::NEWEST,
            load: self.load(),
            mappers: StoredMappers(self.mappers().clone()),
            reducers: self.reducers().iter().cloned().map(StoredReducers).collect(),
            network: *self.network(),
            storage: self.storage(),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Job {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        versions::deserialize(deserializer)
    }
}

impl Versioned for Job {
    const NAME: &'static str = "Job";
    const NEWEST: u32 = 3;
    const FIELDS: &'static [&'static str] =
        &["version", "load", "mappers", "reducers", "network", "storage"];

    fn read<'de, D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let job = if version == Self::NEWEST {
            let job = StoredJob::<StoredMappers, StoredReducers>::deserialize(fields)?;
            let reducers = job.reducers.into_iter().map(|layer| layer.0);
            Self::new(job.load, job.mappers.0, reducers, job.network)
                .map(|new| new.with_storage(job.storage))
        } else {
            let job = StoredJob::<OlderMappers, OlderReducers>::deserialize(fields)?;
            let reducers =
                job.reducers.into_iter().map(OlderLayer::migrate).collect::<Result<Vec<_>, _>>()?;
            Self::new(job.load, job.mappers.migrate()?, reducers, job.network)
                .map(|new| new.with_storage(job.storage))
        };
        job.map_err(D::Error::custom)
    }
}

/// A layer that is stored outside a job has no version. In JSON the names of its fields tell its form. In a format without names,
/// such as postcard, the newest form starts with this number. No older form does: those start with the variant of the mappers'
/// rates, or with the count of reducers.
const NEWEST_FORM: usize = 1_000_000;

#[derive(Deserialize)]
#[serde(untagged, expecting = "a layer of mappers or reducers")]
enum AnyForm<New, Old> {
    Newest(New),
    Older(Old),
}

struct WithoutNames<New, Old>(PhantomData<(New, Old)>);

impl<'de, New: DeserializeOwned, Old: OlderLayer> Visitor<'de> for WithoutNames<New, Old> {
    type Value = AnyForm<New, Old>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a layer of mappers or reducers")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        match next(&mut fields)? {
            NEWEST_FORM => next(&mut fields).map(AnyForm::Newest),
            first => Old::read_after(first, &mut fields).map(AnyForm::Older),
        }
    }
}

macro_rules! store_layer {
    ($layer:ty, $newest:ident, $older:ty) => {
        impl Serialize for $layer {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match serializer.is_human_readable() {
                    true => $newest(self.clone()).serialize(serializer),
                    false => (NEWEST_FORM, $newest(self.clone())).serialize(serializer),
                }
            }
        }

        impl<'de> Deserialize<'de> for $layer {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let form: AnyForm<$newest, $older> = match deserializer.is_human_readable() {
                    true => Deserialize::deserialize(deserializer)?,
                    false => deserializer.deserialize_tuple(3, WithoutNames(PhantomData))?,
                };
                match form {
                    AnyForm::Newest(layer) => Ok(layer.0),
                    AnyForm::Older(layer) => layer.migrate(),
                }
            }
        }
    };
}
store_layer!(Mappers, StoredMappers, OlderMappers);
store_layer!(Reducers, StoredReducers, OlderReducers);
