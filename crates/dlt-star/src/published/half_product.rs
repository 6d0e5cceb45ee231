use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::precision;
use crate::Error;
use crate::envelope::{Envelope, Line, Request, Stage};

/// The function f(x) = −Σ pᵢ·xᵢ + Σ qᵢ·rⱼ·xᵢ·xⱼ of binary x, the second sum over all i < j.
///
/// Choosing item i earns its reward pᵢ, and puts its burden qᵢ on each chosen later item j, in
/// proportion to that item's sensitivity rⱼ.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct HalfProduct {
    rewards: Vec<f64>,
    burdens: Vec<f64>,
    sensitivities: Vec<f64>,
}

/// The result of [`HalfProduct::minimize`].
#[derive(Clone, Debug, PartialEq)]
pub struct HalfProductMinimum {
    chosen: Vec<bool>,
    value: f64,
}

impl HalfProductMinimum {
    /// The vector x.
    pub fn chosen(&self) -> &[bool] {
        &self.chosen
    }

    /// f(x), which is 0 or less.
    pub fn value(&self) -> f64 {
        self.value
    }
}

impl HalfProduct {
    /// Sets the vector p.
    pub fn with_rewards(self, rewards: impl Into<Vec<f64>>) -> Self {
        Self { rewards: rewards.into(), ..self }
    }

    /// Sets the vector q.
    pub fn with_burdens(self, burdens: impl Into<Vec<f64>>) -> Self {
        Self { burdens: burdens.into(), ..self }
    }

    /// Sets the vector r.
    pub fn with_sensitivities(self, sensitivities: impl Into<Vec<f64>>) -> Self {
        Self { sensitivities: sensitivities.into(), ..self }
    }

    /// Finds x with f(x) ≤ f(x*) + ε·|f(x*)|, where x* is a minimum.
    ///
    /// The printed algorithm keeps one partial solution per bucket of total burden, and needs whole
    /// burdens. This one keeps the partial solutions that are best for some burden and thins them
    /// by value, so the guarantee holds for any real numbers.
    ///
    /// # Errors
    /// If the vectors differ in length or hold a negative or non-finite number, or `epsilon` is
    /// outside (0, 1) or so small for this size that the work would pass 1e10 steps.
    ///
    /// # Complexity
    /// O(m·√(m/ε)) time for m items, whatever the numbers.
    ///
    /// # Example
    /// ```
    /// # use dlt_star::published::HalfProduct;
    /// let minimum = HalfProduct::default()
    ///     .with_rewards([3.0, 4.0, 2.0])
    ///     .with_burdens([5.0, 1.0, 1.0])
    ///     .with_sensitivities([1.0, 1.0, 1.0])
    ///     .minimize(0.01)?;
    /// assert_eq!(minimum.chosen(), [false, true, true]);
    /// assert_eq!(minimum.value(), -4.0 - 2.0 + 1.0);
    /// # Ok::<(), dlt_star::Error>(())
    /// ```
    ///
    /// # References
    /// Berlińska 2011, Algorithm 2.1, after Badics and Boros.
    pub fn minimize(&self, epsilon: f64) -> Result<HalfProductMinimum, Error> {
        let stages = self.stages()?;
        let mut meter = precision::meter_for(epsilon, stages.len())?;
        // An envelope follows a time that each stage uses up. Here that "time" is minus the burden so far.
        let least_time = f64::NEG_INFINITY;
        let request =
            Request { times: 0.0..=0.0, least_time, enough: f64::INFINITY, loss: epsilon };
        let envelope = Envelope::build(&stages, &request, &mut meter)
            .ok_or_else(|| precision::too_fine(epsilon, stages.len()))?;
        let mut minimum = HalfProductMinimum { chosen: vec![false; stages.len()], value: 0.0 };
        let mut burden = 0.0;
        for item in envelope.choose(&stages, 0.0) {
            minimum.chosen[item] = true;
            minimum.value += burden * self.sensitivities[item] - self.rewards[item];
            burden += self.burdens[item];
        }
        Ok(minimum)
    }

    fn stages(&self) -> Result<Vec<Stage>, InputError> {
        let count = self.rewards.len();
        for (field, vector) in [("burdens", &self.burdens), ("sensitivities", &self.sensitivities)]
        {
            if vector.len() != count {
                let remedy = format!("give one for each of the {count} rewards");
                return Err(InputError::new(field, format!("a list of {}", vector.len()), remedy));
            }
        }
        let stage = |item: usize| {
            let read = |field, vector: &[f64]| {
                guard::non_negative(field, vector[item], "number")
                    .map_err(|error| error.about(format_args!("item {item}")))
            };
            let offset = -read("rewards", &self.rewards)?;
            Ok(Stage {
                gain: Line { slope: read("sensitivities", &self.sensitivities)?, offset },
                next: Line { slope: 1.0, offset: read("burdens", &self.burdens)? },
            })
        };
        (0..count).map(stage).collect()
    }
}
