//! The cheapest configuration that is fast enough.

use std::fmt::{self, Display};

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use super::risk::Risk;
use crate::predict::runs::parameter;
use crate::{Configuration, Error, Model, Prediction, Side};

/// A limit on a model's target, and the probability with which a run must stay within the limit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Deadline {
    limit: f64,
    confidence: f64,
    may_extrapolate: bool,
}

impl Deadline {
    /// A limit in the target's unit, with a confidence of 0.9. The call that takes the deadline checks its numbers.
    pub fn new(limit: f64) -> Self {
        Self { limit, confidence: 0.9, may_extrapolate: false }
    }

    /// Sets the probability with which a run must stay within the limit.
    pub fn with_confidence(self, confidence: f64) -> Self {
        Self { confidence, ..self }
    }

    /// Also trusts predictions outside the trained range, where nothing has tested their intervals.
    pub fn with_extrapolation(self) -> Self {
        Self { may_extrapolate: true, ..self }
    }
}

/// The candidate that [`Model::cheapest`] chose.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub(crate) index: usize,
    pub(crate) configuration: Configuration,
    pub(crate) prediction: Prediction,
    pub(crate) cost: f64,
}

impl Choice {
    /// Its index among the candidates.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The configuration.
    pub fn configuration(&self) -> &Configuration {
        &self.configuration
    }

    /// Its prediction.
    pub fn prediction(&self) -> &Prediction {
        &self.prediction
    }

    /// Its cost, by your own measure.
    pub fn cost(&self) -> f64 {
        self.cost
    }
}

impl Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}, at a cost of {}", self.configuration, self.prediction, Figure(self.cost))
    }
}

impl Model {
    /// Lets [`cheapest`](Self::cheapest) go beyond the runs on one side of one parameter, such as to more machines.
    ///
    /// # Errors
    /// If the runs have no such parameter.
    pub fn with_extrapolation(mut self, parameter: &str, side: Side) -> Result<Self, Error> {
        parameter::index_of(&self.runs.parameters, parameter)?;
        if !self.is_trusted(parameter, side) {
            self.trusted.push((parameter.into(), side));
        }
        Ok(self)
    }

    fn is_trusted(&self, parameter: &str, side: Side) -> bool {
        self.trusted.iter().any(|trusted| trusted.0 == parameter && trusted.1 == side)
    }

    fn covers(&self, configuration: &Configuration) -> bool {
        self.runs.parameters.iter().all(|range| match configuration.number(&range.name) {
            Some(value) if value < range.lowest => self.is_trusted(&range.name, Side::Below),
            Some(value) if value > range.highest => self.is_trusted(&range.name, Side::Above),
            _ => true,
        })
    }

    /// Of the candidates that meet the deadline, the first with the least `cost`.
    ///
    /// A candidate outside the trained range counts only on request, for [one parameter](Self::with_extrapolation) or
    /// [for all](Deadline::with_extrapolation). A candidate never counts if its [parameters are at odds](Prediction::parameters_at_odds),
    /// or if it is predicted at 0 or less although every run measured more. Nor does one whose runs were all stopped
    /// or failed, or one that the failed runs show to be likely to crash.
    ///
    /// # Errors
    /// [`Error::Infeasible`], with the soonest candidate, if none meets the deadline. [`Error::Input`] if there is no
    /// candidate, one cannot be predicted, or a cost is not finite.
    ///
    /// # Example
    /// ```
    /// # use perfmodel::{Configuration, Deadline, Runs, fit};
    /// let on = |nodes: u32| Configuration::new().with("nodes", nodes);
    /// let runs = [1, 2, 4, 8, 16].map(|nodes| (on(nodes), 20.0 + 600.0 / f64::from(nodes)));
    /// let model = fit(&Runs::new("seconds", runs)?)?;
    /// let deadline = Deadline::new(130.0).with_confidence(0.95);
    /// let choice = model.cheapest((1..=16).map(on), deadline, |candidate, seconds| {
    ///     candidate.number("nodes").unwrap_or(f64::NAN) * seconds.value()
    /// })?;
    /// assert_eq!(choice.configuration(), &on(6));
    /// # Ok::<(), perfmodel::Error>(())
    /// ```
    pub fn cheapest(
        &self,
        candidates: impl IntoIterator<Item = Configuration>,
        deadline: Deadline,
        mut cost: impl FnMut(&Configuration, &Prediction) -> f64,
    ) -> Result<Choice, Error> {
        let Deadline { limit, confidence, may_extrapolate } = deadline;
        let floor = if self.runs.is_positive() { 0.0 } else { f64::NEG_INFINITY };
        guard::finite("deadline", limit)?;
        let (mut best, mut soonest): (Option<Choice>, Option<(f64, Configuration)>) = (None, None);
        let (mut at_odds, risk, mut is_any_ruled_out) = (Vec::new(), Risk::of(&self.runs)?, false);
        for (index, configuration) in candidates.into_iter().enumerate() {
            if risk.as_ref().is_some_and(|risk| risk.rules_out(&configuration)) {
                is_any_ruled_out = true;
                continue;
            }
            let about = |error: InputError| error.about(format_args!("candidate {index}"));
            let prediction = self.predict(&configuration).map_err(|error| match error {
                Error::Input(error) => about(error).into(),
                other => other,
            })?;
            let bound = prediction.upper_bound(confidence)?;
            if !prediction.parameters_at_odds().is_empty() {
                at_odds = prediction.parameters_at_odds().to_vec();
                continue;
            }
            if prediction.value() <= floor || !(may_extrapolate || self.covers(&configuration)) {
                continue;
            }
            if bound <= limit {
                let cost =
                    guard::bounded("cost", cost(&configuration, &prediction)).map_err(about)?;
                if best.as_ref().is_none_or(|best| cost < best.cost) {
                    best = Some(Choice { index, configuration, prediction, cost });
                }
            } else if soonest.as_ref().is_none_or(|soonest| bound < soonest.0) {
                soonest = Some((bound, configuration));
            }
        }
        best.ok_or_else(|| match soonest {
            Some((soonest, configuration)) => {
                Error::Infeasible { deadline: limit, confidence, soonest, configuration }
            }
            None => {
                let remedy = match at_odds.join(", ").as_str() {
                    "" if is_any_ruled_out => {
                        "give one in their range, and unlike the runs that were stopped or failed"
                            .into()
                    }
                    "" => "give one in their range, or allow extrapolation".into(),
                    names => format!("give one in which {names} go together as in the runs"),
                };
                InputError::new("candidates", "without one that the runs cover", remedy).into()
            }
        })
    }
}
