/// How a run ended. In [`Runs`](crate::Runs), its numbers are in the unit of the target.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum TrialResult {
    /// The job ended well after these seconds.
    Completed(f64),
    /// It was still running after these seconds.
    Stopped(f64),
    /// It crashed. That says nothing of its time, but similar configurations may crash too.
    Failed,
}

impl TrialResult {
    /// How long it ran, unless it crashed.
    pub(crate) fn time(self) -> Option<f64> {
        match self {
            Self::Completed(time) | Self::Stopped(time) => Some(time),
            Self::Failed => None,
        }
    }
}
