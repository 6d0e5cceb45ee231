/// A prediction before its interval is calibrated. Both numbers are logs if the fit is on logs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Estimate {
    pub centre: f64,
    /// Proportional to the expected error. Cross-validation finds the factor.
    pub spread: f64,
}
