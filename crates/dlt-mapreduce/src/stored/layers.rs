//! The stored forms of layers. What version 2 adds is in further variants, not in further fields, so that
//! formats without names, such as bincode, still read version 1.

use loadplan_core::InputError;
use serde::{Deserialize, Serialize};

use crate::model::{Rates, Shares};
use crate::{Mappers, Reducers};

#[derive(Serialize, Deserialize)]
#[serde(rename = "Mappers", deny_unknown_fields)]
pub(crate) struct StoredMappers {
    rates: StoredRates,
    startup: f64,
    output_ratio: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Rates", rename_all = "snake_case")]
enum StoredRates {
    Equal { count: usize, rate: f64 },
    Unequal(Vec<f64>),
    EqualAfter { common_startup: f64, count: usize, rate: f64 },
    UnequalAfter { common_startup: f64, rates: Vec<f64> },
}

impl From<Mappers> for StoredMappers {
    fn from(mappers: Mappers) -> Self {
        let (startup, output_ratio) = (mappers.startup(), mappers.output_ratio());
        let rates = match (mappers.common_startup(), mappers.rates) {
            (0.0, Rates::Equal { count, rate }) => StoredRates::Equal { count, rate },
            (0.0, Rates::Unequal(rates)) => StoredRates::Unequal(rates),
            (common_startup, Rates::Equal { count, rate }) => {
                StoredRates::EqualAfter { common_startup, count, rate }
            }
            (common_startup, Rates::Unequal(rates)) => {
                StoredRates::UnequalAfter { common_startup, rates }
            }
        };
        Self { rates, startup, output_ratio }
    }
}

impl From<StoredMappers> for Mappers {
    fn from(StoredMappers { rates, startup, output_ratio }: StoredMappers) -> Self {
        let (common_startup, rates) = match rates {
            StoredRates::Equal { count, rate } => (0.0, Rates::Equal { count, rate }),
            StoredRates::Unequal(rates) => (0.0, Rates::Unequal(rates)),
            StoredRates::EqualAfter { common_startup, count, rate } => {
                (common_startup, Rates::Equal { count, rate })
            }
            StoredRates::UnequalAfter { common_startup, rates } => {
                (common_startup, Rates::Unequal(rates))
            }
        };
        Self::of(rates)
            .with_common_startup(common_startup)
            .with_startup(startup)
            .with_output_ratio(output_ratio)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Reducers", deny_unknown_fields)]
pub(crate) struct StoredReducers {
    count: usize,
    rate: f64,
    startup: f64,
    output_ratio: f64,
    shares: StoredShares,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Shares", rename_all = "snake_case")]
enum StoredShares {
    Free,
    Equal,
    Fixed(Vec<f64>),
    /// Listed `shares` are fixed. Without them, they are free unless `are_equal`.
    Extended {
        rates: Option<Vec<f64>>,
        shares: Option<Vec<f64>>,
        are_equal: bool,
        limiting_key: Option<(usize, Vec<u8>)>,
    },
}

pub(super) fn is_extended(layer: &Reducers) -> bool {
    matches!(layer.rates, Rates::Unequal(_)) || layer.limiting_key.is_some()
}

impl From<Reducers> for StoredReducers {
    fn from(layer: Reducers) -> Self {
        let shares = match &layer.shares {
            _ if is_extended(&layer) => StoredShares::Extended {
                rates: matches!(layer.rates, Rates::Unequal(_)).then(|| layer.rates().collect()),
                shares: layer.shares().filter(|_| layer.has_listed_shares()),
                are_equal: layer.shares == Shares::Equal,
                limiting_key: layer.limiting_key.clone(),
            },
            Shares::Free => StoredShares::Free,
            Shares::Equal => StoredShares::Equal,
            Shares::Fixed(shares) => StoredShares::Fixed(shares.clone()),
        };
        let (startup, output_ratio) = (layer.startup(), layer.output_ratio());
        Self { count: layer.count(), rate: layer.rate(), startup, output_ratio, shares }
    }
}

impl TryFrom<StoredReducers> for Reducers {
    type Error = InputError;

    fn try_from(
        StoredReducers { count, rate, startup, output_ratio, shares }: StoredReducers,
    ) -> Result<Self, InputError> {
        let mut layer =
            Self::new(count, rate).with_startup(startup).with_output_ratio(output_ratio);
        layer.shares = match shares {
            StoredShares::Free => Shares::Free,
            StoredShares::Equal => Shares::Equal,
            StoredShares::Fixed(shares) => Shares::Fixed(shares),
            StoredShares::Extended { rates, shares, are_equal, limiting_key } => {
                (layer.rates, layer.limiting_key) =
                    (rates.map_or(layer.rates, Rates::Unequal), limiting_key);
                if (layer.count(), layer.rate()) != (count, rate) {
                    let remedy = format!("give {count} of them, with {rate} as the least");
                    return Err(InputError::new(
                        "rates",
                        format_args!("a list of {}", layer.count()),
                        remedy,
                    ));
                }
                shares.map_or(if are_equal { Shares::Equal } else { Shares::Free }, Shares::Fixed)
            }
        };
        Ok(layer)
    }
}
