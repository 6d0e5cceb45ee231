use dvfs::Profile;
use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;

/// What one pass of one microbatch takes. A number of seconds and a [`Profile`] both convert into it.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Cost {
    /// A time alone, which may be 0. The pass's energy is unknown unless the time is 0.
    Seconds(f64),
    /// The time and the energy at each frequency.
    Profile(Profile),
}

impl Cost {
    /// The time at full speed.
    pub fn seconds(&self) -> f64 {
        match self {
            Self::Seconds(seconds) => *seconds,
            Self::Profile(profile) => profile.quickest().1,
        }
    }

    pub(crate) fn profile(&self) -> Option<&Profile> {
        match self {
            Self::Seconds(_) => None,
            Self::Profile(profile) => Some(profile),
        }
    }

    pub(crate) fn has_known_energy(&self) -> bool {
        self.profile().is_some() || self.seconds() == 0.0
    }

    pub(crate) fn validate(&self, field: &str) -> Result<(), InputError> {
        guard::non_negative(field, self.seconds(), "time").map(drop)
    }

    /// The cost of running `parts` one after the other at one frequency. The sum is a time alone if the energy of some
    /// part is unknown, or if the parts share no frequency.
    pub(crate) fn sum(parts: &[&Self]) -> Self {
        let profiles = parts.iter().filter_map(|part| part.profile()).collect_vec();
        let sum_at = |&(hertz, ..): &(f64, f64, f64)| {
            profiles.iter().try_fold((hertz, 0.0, 0.0), |(_, seconds, joules), profile| {
                let options = profile.options();
                let index = options.binary_search_by(|option| option.0.total_cmp(&hertz)).ok()?;
                Some((hertz, seconds + options[index].1, joules + options[index].2))
            })
        };
        if let Some(first) = profiles.first()
            && parts.iter().all(|part| part.has_known_energy())
            && let Ok(profile) =
                Profile::from_hertz_seconds_and_joules(first.options().iter().filter_map(sum_at))
        {
            return Self::Profile(profile);
        }
        Self::Seconds(parts.iter().map(|part| part.seconds()).fold(0.0, |sum, part| sum + part))
    }

    /// This share of the time and of the energy.
    pub(crate) fn share(&self, share: f64) -> Result<Self, dvfs::Error> {
        let Some(profile) = self.profile().filter(|_| share > 0.0) else {
            return Ok(Self::Seconds(share * self.seconds()));
        };
        let options = profile.options().iter();
        let shares =
            options.map(|&(hertz, seconds, joules)| (hertz, share * seconds, share * joules));
        Profile::from_hertz_seconds_and_joules(shares).map(Self::Profile)
    }
}

impl From<f64> for Cost {
    fn from(seconds: f64) -> Self {
        // Adding 0 turns -0.0, which sorts apart from 0.0, into 0.0.
        Self::Seconds(seconds + 0.0)
    }
}

impl From<Profile> for Cost {
    fn from(profile: Profile) -> Self {
        Self::Profile(profile)
    }
}
