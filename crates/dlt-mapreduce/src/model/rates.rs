use loadplan_core::InputError;
use loadplan_core::solver::guard;

/// The machines of one layer, each with its rate.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case", deny_unknown_fields))]
pub(crate) enum Rates {
    Equal { count: usize, rate: f64 },
    Unequal(Vec<f64>),
}

impl Rates {
    pub fn count(&self) -> usize {
        match self {
            Self::Equal { count, .. } => *count,
            Self::Unequal(rates) => rates.len(),
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = f64> + '_ {
        (0..self.count()).map(move |machine| match self {
            Self::Equal { rate, .. } => *rate,
            Self::Unequal(rates) => rates[machine],
        })
    }

    /// Each machine's index and rate, fastest first and then by index.
    pub fn ranked(&self) -> Vec<(usize, f64)> {
        let mut ranked: Vec<_> = self.iter().enumerate().collect();
        ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
        ranked
    }

    /// At most `count` of the fastest, in their present order.
    pub fn fastest(&self, count: usize) -> Self {
        match *self {
            Self::Equal { count: available, rate } => {
                Self::Equal { count: count.min(available), rate }
            }
            Self::Unequal(_) => {
                let mut kept = self.ranked();
                kept.truncate(count);
                kept.sort_unstable_by_key(|&(index, _)| index);
                Self::Unequal(kept.into_iter().map(|(_, rate)| rate).collect())
            }
        }
    }

    /// Unequal rates must be above 0. A common rate must pass `valid_rate`.
    pub fn validate(
        &self,
        most: usize,
        machines: &str,
        valid_rate: impl Fn(f64) -> Result<f64, InputError>,
    ) -> Result<(), InputError> {
        if self.count() > most && matches!(self, Self::Unequal(_)) {
            let value = format!("a list of more than {most}");
            return Err(InputError::new("rates", value, format!("give fewer {machines}")));
        }
        guard::count("count", self.count(), 1..=most)?;
        match self {
            Self::Equal { rate, .. } => valid_rate(*rate).map(drop),
            Self::Unequal(rates) => rates.iter().enumerate().try_for_each(|(machine, &rate)| {
                guard::positive(&format!("rates[{machine}]"), rate, "time per byte").map(drop)
            }),
        }
    }
}
