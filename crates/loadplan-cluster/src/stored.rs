//! The forms in which values are stored. Reading goes through the validating constructors.

use std::fmt;

use loadplan_core::InputError;
use loadplan_core::solver::guard;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::fleet::{Fleet, Source};
use crate::machine::Machine;
use crate::worker::Worker;

const WORKER_VERSION: u8 = 2;
const FLEET_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Worker", deny_unknown_fields)]
struct StoredMachine {
    #[serde(default)]
    name: Option<String>,
    #[serde(default)]
    startup: f64,
    #[serde(default)]
    transfer_rate: f64,
    compute_rate: f64,
}

impl StoredMachine {
    fn of(machine: &Machine) -> Self {
        Self {
            name: machine.name().map(Into::into),
            startup: machine.startup(),
            transfer_rate: machine.transfer_rate(),
            compute_rate: machine.compute_rate(),
        }
    }

    fn validated(self) -> Result<Machine, InputError> {
        let named =
            self.name.into_iter().fold(Machine::builder(), |builder, name| builder.name(name));
        let linked = named.startup(self.startup).transfer_rate(self.transfer_rate);
        linked.compute_rate(self.compute_rate).build()
    }
}

impl Serialize for Machine {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredMachine::of(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Machine {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        StoredMachine::deserialize(deserializer)?.validated().map_err(D::Error::custom)
    }
}

/// Version 1 had no `version`, no batches and no largest load, and always a price. Where fields have names, the defaults
/// below read it.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Worker", deny_unknown_fields)]
struct StoredWorker {
    #[serde(default)]
    version: u8,
    machine: StoredMachine,
    #[serde(default)]
    available_at: f64,
    #[serde(default)]
    compute_startup: f64,
    #[serde(default)]
    price: Option<f64>,
    #[serde(default)]
    billing_step: f64,
    #[serde(default)]
    largest_batch: Option<f64>,
    #[serde(default)]
    batch_overhead: f64,
    #[serde(default)]
    largest_load: Option<f64>,
}

const WORKER_FIELDS: &[&str] = &[
    "version",
    "machine",
    "available_at",
    "compute_startup",
    "price",
    "billing_step",
    "largest_batch",
    "batch_overhead",
    "largest_load",
];

impl StoredWorker {
    fn validated(self) -> Result<Worker, InputError> {
        let worker = Worker::new(self.machine.validated()?)
            .with_available_at(self.available_at)?
            .with_compute_startup(self.compute_startup)?
            .with_billing_step(self.billing_step)?
            .with_largest_load(self.largest_load.unwrap_or(f64::INFINITY))?
            .with_largest_batch(self.largest_batch.unwrap_or(f64::INFINITY))?
            .with_batch_overhead(self.batch_overhead)?;
        self.price.into_iter().try_fold(worker, Worker::with_price)
    }
}

impl Serialize for Worker {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = StoredWorker {
            version: WORKER_VERSION,
            machine: StoredMachine::of(self.machine()),
            available_at: self.available_at(),
            compute_startup: self.compute_startup(),
            price: self.price(),
            billing_step: self.billing_step(),
            largest_batch: self.largest_batch(),
            batch_overhead: self.batch_overhead(),
            largest_load: self.largest_load(),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Worker {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = deserializer.deserialize_struct("Worker", WORKER_FIELDS, AnyWorkerVersion)?;
        stored.validated().map_err(D::Error::custom)
    }
}

struct AnyWorkerVersion;

impl<'de> Visitor<'de> for AnyWorkerVersion {
    type Value = StoredWorker;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a fleet's worker")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<StoredWorker, A::Error> {
        let stored = StoredWorker::deserialize(MapAccessDeserializer::new(fields))?;
        known_version(stored.version).map(|_| stored)
    }

    /// In a format without names, such as postcard, version 1 starts with the byte 0 or 1, which says
    /// whether the machine has a name. Later versions start with their number, so the byte tells them apart.
    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<StoredWorker, A::Error> {
        let first_byte = known_version(next(&mut fields)?)?;
        if first_byte == WORKER_VERSION {
            return Ok(StoredWorker {
                version: WORKER_VERSION,
                machine: next(&mut fields)?,
                available_at: next(&mut fields)?,
                compute_startup: next(&mut fields)?,
                price: next(&mut fields)?,
                billing_step: next(&mut fields)?,
                largest_batch: next(&mut fields)?,
                batch_overhead: next(&mut fields)?,
                largest_load: next(&mut fields)?,
            });
        }
        let name = if first_byte == 1 { Some(next(&mut fields)?) } else { None };
        let [startup, transfer_rate, compute_rate] = next(&mut fields)?;
        let [available_at, compute_startup, price, billing_step] = next(&mut fields)?;
        Ok(StoredWorker {
            version: WORKER_VERSION,
            machine: StoredMachine { name, startup, transfer_rate, compute_rate },
            available_at,
            compute_startup,
            price: Some(price),
            billing_step,
            largest_batch: None,
            batch_overhead: 0.0,
            largest_load: None,
        })
    }
}

fn known_version<E: serde::de::Error>(version: u8) -> Result<u8, E> {
    guard::version(version.max(1).into(), WORKER_VERSION.into()).map_err(E::custom)?;
    Ok(version)
}

fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(fields: &mut A) -> Result<T, A::Error> {
    fields.next_element()?.ok_or_else(|| A::Error::custom("the worker ends before its last field"))
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Fleet")]
struct StoredFleet<Workers> {
    version: u32,
    workers: Workers,
    source: Source,
    result_ratio: f64,
}

impl Serialize for Fleet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (workers, source, result_ratio) = (self.workers(), self.source(), self.result_ratio());
        StoredFleet { version: FLEET_VERSION, workers, source, result_ratio }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Fleet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = StoredFleet::<Vec<Worker>>::deserialize(deserializer)?;
        guard::version(stored.version, FLEET_VERSION)
            .and_then(|()| Self::new(stored.workers)?.with_source(stored.source))
            .and_then(|fleet| fleet.with_result_ratio(stored.result_ratio))
            .map_err(D::Error::custom)
    }
}
