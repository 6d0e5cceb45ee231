use std::fmt::{self, Display};

/// Prints a number of any magnitude briefly. The precision counts significant digits (default 6).
#[derive(Clone, Copy, Debug)]
pub struct Figure(pub f64);

impl Figure {
    /// Every digit, for a message that quotes the caller's value.
    pub fn exact(self) -> String {
        let Self(value) = self;
        if value == 0.0 || (1e-4..1e7).contains(&value.abs()) {
            value.to_string()
        } else {
            format!("{value:e}")
        }
    }
}

impl Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = f.precision().unwrap_or(6).saturating_sub(1);
        let rounded = format!("{:.decimals$e}", self.0).parse().unwrap_or(self.0);
        f.write_str(&Self(rounded).exact())
    }
}

#[cfg(test)]
mod tests {
    use super::Figure;

    #[test]
    fn prints_briefly_at_any_magnitude() {
        let printed =
            [0.0, 133.241_234, 1e10, 1.234_567_89e-9, f64::NAN].map(|x| Figure(x).to_string());
        assert_eq!(printed, ["0", "133.241", "1e10", "1.23457e-9", "NaN"]);
        assert_eq!(format!("{:.2}", Figure(0.012_56)), "0.013");
    }
}
