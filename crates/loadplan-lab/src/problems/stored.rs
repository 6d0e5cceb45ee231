//! The forms in which problems are stored. Reading goes through their constructors.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const VERSION: u32 = 1;

/// Stores a problem as its version and the named parts, each of which has a getter.
macro_rules! stored {
    ($problem:ident { $($part:ident: $kind:ty),+ } => $build:expr) => {
        const _: () = {
            #[derive(Serialize, Deserialize)]
            #[serde(deny_unknown_fields)]
            struct StoredProblem {
                #[serde(deserialize_with = "known_version")]
                version: u32,
                $($part: $kind),+
            }

            impl Serialize for super::$problem {
                fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    StoredProblem { version: VERSION, $($part: self.$part().to_owned()),+ }
                        .serialize(serializer)
                }
            }

            impl<'de> Deserialize<'de> for super::$problem {
                fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    let StoredProblem { $($part),+, .. } = StoredProblem::deserialize(deserializer)?;
                    let built: Result<Self, crate::Error> = $build;
                    built.map_err(Error::custom)
                }
            }
        };
    };
}

#[cfg(feature = "star")]
stored!(OneRound { workers: Vec<dlt_star::Worker>, load: f64 } => Self::new(workers, load));
#[cfg(feature = "star")]
stored!(OneRoundByDeadline { workers: Vec<dlt_star::Worker>, deadline: f64 } => Self::new(workers, deadline));
#[cfg(feature = "memory")]
stored!(ManyRounds { workers: Vec<dlt_memory::Worker>, load: f64 } => Self::new(workers, load));
#[cfg(feature = "fleet")]
stored!(Fleet { fleet: dlt_fleet::Fleet, load: f64 } => Self::new(fleet, load));
#[cfg(feature = "mapreduce")]
stored!(MapReduce { job: dlt_mapreduce::Job } => Ok(Self::new(job)));
#[cfg(feature = "dvfs")]
stored!(Scaling { mapping: dvfs::Mapping, deadline: f64 } => Self::new(mapping, deadline));
#[cfg(feature = "dvfs")]
stored!(Energy { graph: dvfs::TaskGraph, processors: Vec<dvfs::Processor>, deadline: f64 } => Self::new(&graph, &processors, deadline));
#[cfg(feature = "dvfs")]
stored!(Makespan { graph: dvfs::TaskGraph, processors: Vec<dvfs::Processor> } => Self::new(&graph, &processors));

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    let version = u32::deserialize(deserializer)?;
    loadplan_core::solver::guard::version(version, VERSION).map(|()| version).map_err(Error::custom)
}
