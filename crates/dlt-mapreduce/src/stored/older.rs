//! Reads the layers of versions 1 and 2 of a job. Version 2 added variants to the enums of version 1.

use loadplan_core::InputError;
use serde::Deserialize;
use serde::de::{Error, SeqAccess};

use crate::model::{Rates, Shares};
use crate::{Mappers, Reducers};

pub(super) trait OlderLayer: Sized {
    type Layer;

    fn migrate<E: Error>(self) -> Result<Self::Layer, E>;

    /// Reads the rest of a layer that is stored without names, once its first number has been read.
    fn read_after<'de, A: SeqAccess<'de>>(first: usize, rest: &mut A) -> Result<Self, A::Error>;
}

pub(super) fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(
    fields: &mut A,
) -> Result<T, A::Error> {
    fields.next_element()?.ok_or_else(|| Error::custom("a layer lacks a field"))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OlderMappers {
    rates: OlderRates,
    startup: f64,
    output_ratio: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OlderRates {
    Equal { count: usize, rate: f64 },
    Unequal(Vec<f64>),
    EqualAfter { common_startup: f64, count: usize, rate: f64 },
    UnequalAfter { common_startup: f64, rates: Vec<f64> },
}

impl OlderLayer for OlderMappers {
    type Layer = Mappers;

    fn migrate<E: Error>(self) -> Result<Mappers, E> {
        let (common_startup, rates) = match self.rates {
            OlderRates::Equal { count, rate } => (0.0, Rates::Equal { count, rate }),
            OlderRates::Unequal(rates) => (0.0, Rates::Unequal(rates)),
            OlderRates::EqualAfter { common_startup: time, count, rate } => {
                (time, Rates::Equal { count, rate })
            }
            OlderRates::UnequalAfter { common_startup: time, rates } => {
                (time, Rates::Unequal(rates))
            }
        };
        Ok(Mappers {
            rates,
            common_startup,
            startup: self.startup,
            output_ratio: self.output_ratio,
        })
    }

    fn read_after<'de, A: SeqAccess<'de>>(variant: usize, rest: &mut A) -> Result<Self, A::Error> {
        let rates = match variant {
            0 => next(rest).map(|(count, rate)| OlderRates::Equal { count, rate }),
            1 => next(rest).map(OlderRates::Unequal),
            2 => next(rest).map(|(common_startup, count, rate)| OlderRates::EqualAfter {
                common_startup,
                count,
                rate,
            }),
            3 => next(rest)
                .map(|(common_startup, rates)| OlderRates::UnequalAfter { common_startup, rates }),
            _ => Err(Error::custom("the mappers are in an unknown form, so update loadplan")),
        }?;
        next(rest).map(|(startup, output_ratio)| Self { rates, startup, output_ratio })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OlderReducers {
    count: usize,
    rate: f64,
    startup: f64,
    output_ratio: f64,
    shares: OlderShares,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OlderShares {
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

impl OlderLayer for OlderReducers {
    type Layer = Reducers;

    fn migrate<E: Error>(self) -> Result<Reducers, E> {
        let Self { count, rate, startup, output_ratio, shares } = self;
        let (rates, shares, limiting_key) = match shares {
            OlderShares::Free => (None, Shares::Free, None),
            OlderShares::Equal => (None, Shares::Equal, None),
            OlderShares::Fixed(shares) => (None, Shares::Fixed(shares), None),
            OlderShares::Extended { rates, shares, are_equal, limiting_key } => {
                let unlisted = if are_equal { Shares::Equal } else { Shares::Free };
                (rates, shares.map_or(unlisted, Shares::Fixed), limiting_key)
            }
        };
        let rates = rates.map_or(Rates::Equal { count, rate }, Rates::Unequal);
        let layer = Reducers { rates, startup, output_ratio, shares, limiting_key };
        if (layer.count(), layer.rate()) != (count, rate) {
            let value = format!("a list of {}", layer.count());
            let remedy = format!("give {count} of them, with {rate} as the least");
            return Err(E::custom(InputError::new("rates", value, remedy)));
        }
        Ok(layer)
    }

    fn read_after<'de, A: SeqAccess<'de>>(count: usize, rest: &mut A) -> Result<Self, A::Error> {
        let (rate, startup, output_ratio, shares) = next(rest)?;
        Ok(Self { count, rate, startup, output_ratio, shares })
    }
}
