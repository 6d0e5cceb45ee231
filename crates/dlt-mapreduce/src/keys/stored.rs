//! The stored form of a partitioner.

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;
use loadplan_core::solver::stored::{Achievement, declare};
use serde::{Deserialize, Serialize};

use super::partitioner::{Rule, valid_speeds};
use super::{Partitioner, quoted};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Partitioner")]
pub(super) struct StoredPartitioner {
    version: u32,
    rule: StoredRule,
    speeds: Vec<f64>,
    weights: Vec<f64>,
    limiting_key: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Rule", rename_all = "snake_case")]
enum StoredRule {
    Xxh64 { named: Vec<(Vec<u8>, usize)>, cuts: Vec<u64> },
    Boundaries(Vec<Vec<u8>>),
}

impl From<Partitioner> for StoredPartitioner {
    fn from(Partitioner { rule, speeds, weights, limiting_key }: Partitioner) -> Self {
        let rule = match rule {
            Rule::Hashed { named, cuts } => {
                StoredRule::Xxh64 { named: named.into_iter().sorted().collect(), cuts }
            }
            Rule::Ranged { boundaries } => StoredRule::Boundaries(boundaries),
        };
        Self { version: VERSION, rule, speeds, weights, limiting_key }
    }
}

impl TryFrom<StoredPartitioner> for Partitioner {
    type Error = InputError;

    fn try_from(
        StoredPartitioner { version, rule, speeds, weights, limiting_key }: StoredPartitioner,
    ) -> Result<Self, InputError> {
        guard::version(version, VERSION)?;
        valid_speeds(&speeds)?;
        crate::model::scaled_shares("weights", &weights, speeds.len())?;
        let rule = match rule {
            StoredRule::Xxh64 { named, cuts } => {
                if let Some((key, _)) =
                    named.iter().map(|(key, _)| key).sorted().tuple_windows().find(|(a, b)| a == b)
                {
                    return Err(InputError::new(
                        "named",
                        format_args!("a list with {} twice", quoted(key)),
                        "name each key once",
                    ));
                }
                Rule::Hashed { named: named.into_iter().collect(), cuts }
            }
            StoredRule::Boundaries(boundaries) => Rule::Ranged { boundaries },
        };
        rule.validate(speeds.len())?;
        let partitioner = Self { rule, speeds, weights, limiting_key };
        declare::<Self>([Achievement::cost("makespan", partitioner.makespan())]);
        Ok(partitioner)
    }
}
