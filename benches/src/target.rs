use std::fmt::{self, Display};

/// The values that a row of the scoreboard must have.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// This or less.
    AtMost(f64),
    /// This or more.
    AtLeast(f64),
    /// From the first to the second.
    Between(f64, f64),
}

impl Target {
    /// NaN meets no target.
    pub fn is_met_by(self, value: f64) -> bool {
        match self {
            Self::AtMost(most) => value <= most,
            Self::AtLeast(least) => value >= least,
            Self::Between(least, most) => (least..=most).contains(&value),
        }
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMost(most) => write!(f, "<= {most}"),
            Self::AtLeast(least) => write!(f, ">= {least}"),
            Self::Between(least, most) => write!(f, "{least} to {most}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Target::{AtLeast, AtMost, Between};

    #[test]
    fn a_target_includes_its_ends_and_never_nan() {
        let met =
            |value| [AtMost(2.0), AtLeast(2.0), Between(1.0, 2.0)].map(|t| t.is_met_by(value));
        assert_eq!(met(0.5), [true, false, false]);
        assert_eq!(met(2.0), [true; 3]);
        assert_eq!(met(3.0), [false, true, false]);
        assert_eq!(met(f64::NAN), [false; 3]);
    }
}
