use std::fmt::{self, Display};
use std::str::FromStr;

use loadplan_core::InputError;

/// What a pass computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum PassKind {
    /// The forward pass: PyTorch's `F`.
    Forward,
    /// A whole backward pass: `B`.
    Backward,
    /// The part of a backward pass that the previous stage waits for: `I`.
    InputGradient,
    /// The rest of a backward pass, which nothing waits for: `W`.
    WeightGradient,
}

impl PassKind {
    /// In the order of their discriminants, which index tables by kind.
    pub(crate) const ALL: [Self; 4] =
        [Self::Forward, Self::Backward, Self::InputGradient, Self::WeightGradient];

    pub(crate) fn name(self) -> &'static str {
        ["forward", "backward", "input gradient", "weight gradient"][self as usize]
    }

    fn letter(self) -> char {
        ['F', 'B', 'I', 'W'][self as usize]
    }
}

impl Display for PassKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One stage's work on one microbatch. It prints and parses as in PyTorch: `2F0` is stage 2's forward pass of microbatch 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[must_use]
pub struct Pass {
    pub(crate) stage: usize,
    pub(crate) kind: PassKind,
    pub(crate) microbatch: usize,
    pub(crate) hertz: Option<f64>,
}

impl Pass {
    /// A pass at full speed. Stages and microbatches count from 0.
    pub fn new(stage: usize, kind: PassKind, microbatch: usize) -> Self {
        Self { stage, kind, microbatch, hertz: None }
    }

    /// Sets the frequency, which must be in the pass's profile.
    pub fn at_hertz(self, hertz: f64) -> Self {
        Self { hertz: Some(hertz), ..self }
    }

    /// The stage.
    pub fn stage(&self) -> usize {
        self.stage
    }

    /// What it computes.
    pub fn kind(&self) -> PassKind {
        self.kind
    }

    /// The microbatch.
    pub fn microbatch(&self) -> usize {
        self.microbatch
    }

    /// The frequency to set for it. In a [`Plan`](crate::Plan), every pass with a profile has one.
    pub fn hertz(&self) -> Option<f64> {
        self.hertz
    }
}

impl Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.stage, self.kind.letter(), self.microbatch)
    }
}

impl FromStr for Pass {
    type Err = InputError;

    /// Takes the letter in either case.
    fn from_str(text: &str) -> Result<Self, InputError> {
        let of_kind = |kind: PassKind| {
            let (stage, microbatch) =
                text.split_once([kind.letter(), kind.letter().to_ascii_lowercase()])?;
            Some(Self::new(stage.parse().ok()?, kind, microbatch.parse().ok()?))
        };
        PassKind::ALL.into_iter().find_map(of_kind).ok_or_else(|| {
            let remedy =
                "give a stage, one of the letters F, B, I and W, and a microbatch, as in 2F0";
            InputError::new("pass", format!("{:?}", format!("{text:.80}")), remedy)
        })
    }
}
