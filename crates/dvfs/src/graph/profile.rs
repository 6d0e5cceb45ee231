use std::fmt::{self, Display};
use std::sync::Arc;

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use super::limits::MAX_POINTS;
use crate::{Error, OperatingPoint};

/// The time and energy that a kind of task was measured to take at each frequency. Clones share their table.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    options: Arc<[(f64, f64, f64)]>,
}

impl Profile {
    /// A profile from (hertz, seconds, joules), in any order and of any shape: the highest frequency need not be
    /// the quickest. The joules are whole, not above idle.
    ///
    /// # Errors
    /// For an empty table, a frequency with two measurements, or a number that is not finite and above 0.
    pub fn from_hertz_seconds_and_joules(
        options: impl IntoIterator<Item = (f64, f64, f64)>,
    ) -> Result<Self, Error> {
        let profile = Self::allowing_no_energy(options)?;
        match profile.options.iter().find(|(_, _, joules)| *joules == 0.0) {
            Some(&(hertz, ..)) => {
                let remedy = "no work is free; if it was too short for the meter, measure many runs together";
                Err(guard::refuse("joules", 0.0, remedy)
                    .about(OperatingPoint { hertz, watts: 0.0 })
                    .into())
            }
            None => Ok(profile),
        }
    }

    /// A stored profile may have options of 0 J, and must still open.
    pub(crate) fn allowing_no_energy(
        options: impl IntoIterator<Item = (f64, f64, f64)>,
    ) -> Result<Self, Error> {
        let valid = |(hertz, seconds, joules)| -> Result<_, InputError> {
            Ok((
                guard::positive("hertz", hertz, "frequency")?,
                guard::positive("seconds", seconds, "time")?,
                guard::non_negative("joules", joules, "energy")?,
            ))
        };
        let mut options = (options.into_iter().take(MAX_POINTS + 1).enumerate())
            .map(|(index, option)| {
                valid(option).map_err(|error| error.about(format_args!("option {index}")))
            })
            .collect::<Result<Vec<_>, _>>()?;
        guard::count("the number of options", options.len(), 1..=MAX_POINTS)?;
        options.sort_by(|a, b| a.0.total_cmp(&b.0));
        options.dedup();
        if let Some(pair) = options.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let value = format!("{} twice", Figure(pair[0].0));
            return Err(InputError::new(
                "hertz",
                value,
                "give one time and energy for each frequency",
            )
            .into());
        }
        Ok(Self { options: options.into() })
    }

    /// Each (hertz, seconds, joules), from the lowest frequency up.
    pub fn options(&self) -> &[(f64, f64, f64)] {
        &self.options
    }

    /// The option that takes the least time.
    pub fn quickest(&self) -> (f64, f64, f64) {
        self.quickest_where(|_| true).unwrap_or_default()
    }

    /// The quickest option among the frequencies that `is_offered` accepts. Of equally quick ones, the cheapest.
    pub(crate) fn quickest_where(
        &self,
        is_offered: impl Fn(f64) -> bool,
    ) -> Option<(f64, f64, f64)> {
        let offered = self.options.iter().copied().filter(|&(hertz, ..)| is_offered(hertz));
        offered.min_by(|a, b| a.1.total_cmp(&b.1).then(a.2.total_cmp(&b.2)))
    }

    /// A number that a profile shares only with its clones.
    pub(crate) fn identity(&self) -> usize {
        self.options.as_ptr().addr()
    }

    pub(super) fn scaled(&self, factor: f64) -> Result<Self, Error> {
        Self::allowing_no_energy(
            self.options
                .iter()
                .map(|&(hertz, seconds, joules)| (hertz, seconds * factor, joules * factor)),
        )
    }
}

impl Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (hertz, seconds, joules) = self.quickest();
        let (count, point) = (self.options.len(), OperatingPoint { hertz, watts: 0.0 });
        write!(
            f,
            "{count} frequencies; the quickest is {point}, with {} s and {} J",
            Figure(seconds),
            Figure(joules)
        )
    }
}
