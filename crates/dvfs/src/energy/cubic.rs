use loadplan_core::solver::guard;

use crate::{Error, Processor};

/// Power as α·f³ + γ watts at f hertz (Rizvandi 2013, (3-4)).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CubicModel {
    coefficient: f64,
    static_watts: f64,
}

impl CubicModel {
    /// The least-squares fit to a processor's points. With one point γ is 0, and with none α is 0 too.
    ///
    /// Neither α nor γ is negative, even on a table that is far from cubic.
    pub fn fit(processor: &Processor) -> Self {
        let (points, top) = (processor.points(), processor.fastest().hertz);
        if points.is_empty() {
            return Self { coefficient: 0.0, static_watts: 0.0 };
        }
        let count = points.len() as f64;
        let pairs = || points.iter().map(|point| ((point.hertz / top).powi(3), point.watts));
        let mean_cube = pairs().map(|pair| pair.0).sum::<f64>() / count;
        let mean_watts = pairs().map(|pair| pair.1).sum::<f64>() / count;
        let variance: f64 = pairs().map(|(cube, _)| (cube - mean_cube).powi(2)).sum();
        let covariance: f64 = pairs().map(|(x, y)| (x - mean_cube) * (y - mean_watts)).sum();
        let slope = if variance > 0.0 { (covariance / variance).max(0.0) } else { mean_watts };
        let static_watts = mean_watts - slope * mean_cube;
        // The slope of the least-squares line with γ held at 0, for when the free fit gives a negative γ.
        let through_zero = (covariance + count * mean_cube * mean_watts)
            / (variance + count * mean_cube * mean_cube);
        let slope = if static_watts < 0.0 { through_zero } else { slope };
        Self { coefficient: slope / top.powi(3), static_watts: static_watts.max(0.0) }
    }

    /// The model α·f³, with α in watts per hertz cubed.
    ///
    /// # Errors
    /// If `coefficient` is negative or not finite.
    pub fn new(coefficient: f64) -> Result<Self, Error> {
        let coefficient = guard::non_negative("coefficient", coefficient, "number")?;
        Ok(Self { coefficient, static_watts: 0.0 })
    }

    /// Sets γ.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn with_static_watts(self, watts: f64) -> Result<Self, Error> {
        Ok(Self { static_watts: guard::non_negative("static_watts", watts, "power")?, ..self })
    }

    /// α, in watts per hertz cubed.
    pub fn coefficient(&self) -> f64 {
        self.coefficient
    }

    /// γ.
    pub fn static_watts(&self) -> f64 {
        self.static_watts
    }

    /// The power at a frequency.
    pub fn watts_at(&self, hertz: f64) -> f64 {
        self.coefficient * hertz.powi(3) + self.static_watts
    }

    /// A processor that follows the model at these frequencies.
    ///
    /// # Errors
    /// As [`Processor::from_hertz_and_watts`].
    pub fn processor(&self, hertz: impl IntoIterator<Item = f64>) -> Result<Processor, Error> {
        Processor::from_hertz_and_watts(hertz.into_iter().map(|f| (f, self.watts_at(f))))
    }
}
