//! Chooses the kind of model.

use loadplan_core::InputError;

use super::fitted::count_stopped;
use crate::mean::mean;
use crate::predict::methods::guess;
use crate::predict::methods::polynomial::Polynomial;
use crate::{Ernest, Error, GaussianProcess, Method, Model, Runs, Scaling};

/// Cross-validation sees neither how a polynomial runs wild outside the runs, nor a small effect
/// of a parameter that a model leaves out. So a polynomial, or a model that leaves out a parameter, is taken only if
/// its error is smaller by this factor.
const FACTOR_TO_WIN: f64 = 2.0;

/// With fewer configurations for each weight, a polynomial can win by luck.
const CONFIGURATIONS_PER_TERM: usize = 3;

macro_rules! as_methods {
    ($($kind:ident),*) => {$(
        impl From<$kind> for Method {
            fn from(settings: $kind) -> Self {
                Self::$kind(settings)
            }
        }

        impl $kind {
            /// Fits the model, as [`Method::fit`] does.
            ///
            /// # Errors
            /// [`Error::TooFewRuns`], or [`Error::Input`] if the settings do not suit the runs.
            pub fn fit(&self, runs: &Runs) -> Result<Model, Error> {
                Method::$kind(self.to_owned()).fit(runs)
            }
        }
    )*};
}
as_methods!(Polynomial, Ernest, GaussianProcess, Scaling);

/// Fits the model that predicts these runs best.
///
/// It cross-validates a [`GaussianProcess`], [`Ernest`] on the columns that suit it best, a line
/// and a cubic. The repeats of a configuration stay in one fold. A polynomial, or a model that
/// leaves out a parameter, is taken only if it halves the error of the others.
///
/// If the target's name says that it is a time, and a parameter seems to count machines or cores, the process is a
/// [`Scaling`], and any other model must halve its error. Names suggest each parameter's role, and the runs can
/// overrule them. The model prints the roles that it took.
///
/// A stopped run counts as if it had ended then, if that is later than the completed runs suggest.
///
/// # Returns
/// The same model for the same runs, in any order.
///
/// # Errors
/// [`Error::TooFewRuns`] below three distinct configurations.
///
/// # Complexity
/// About a second for 1,000 distinct configurations. Beyond that the Gaussian process keeps a fixed
/// sample of 1,000, and the time grows linearly.
pub fn fit(runs: &Runs) -> Result<Model, Error> {
    fit_as_counted(&count_stopped(runs, fit_as_counted)?)
}

fn fit_as_counted(runs: &Runs) -> Result<Model, Error> {
    let ernest = Ernest::likeliest(runs).map(Method::from);
    let polynomials = [1, 3].map(|degree| Method::from(Polynomial::of_degree(degree)));
    let others =
        ernest.into_iter().chain(polynomials).filter_map(|method| method.fit_as_counted(runs).ok());
    let varying = runs.parameters.iter().filter(|parameter| parameter.varies()).count();
    let scaling =
        guess::from_times(runs).and_then(|scaling| Method::from(scaling).fit_as_counted(runs).ok());
    let has_prior = scaling.is_some();
    let cost = |model: &Model| match model.method() {
        Method::Polynomial(_)
            if runs.groups.len() < CONFIGURATIONS_PER_TERM * (model.fitted.needed() - 1) =>
        {
            f64::INFINITY
        }
        Method::Polynomial(_) => FACTOR_TO_WIN * error(model),
        Method::Ernest(ernest) if has_prior || ernest.parameters() < varying => {
            FACTOR_TO_WIN * error(model)
        }
        _ => error(model),
    };
    let better = |best: Model, other: Model| if cost(&other) < cost(&best) { other } else { best };
    Ok(others.fold(
        scaling
            .map_or_else(|| Method::from(GaussianProcess::default()).fit_as_counted(runs), Ok)?,
        better,
    ))
}

/// Fits each method, and keeps the first with the least cross-validated error. The error is the MAPE if every run
/// measured above 0, and otherwise the mean absolute error.
///
/// # Errors
/// If there is no method, or one cannot be fitted.
pub fn fit_among(
    runs: &Runs,
    methods: impl IntoIterator<Item = impl Into<Method>>,
) -> Result<Model, Error> {
    // All methods get the same stopped runs, so that their errors can be compared.
    let runs = count_stopped(runs, fit_as_counted)?;
    let mut models = methods.into_iter().map(|method| method.into().fit_as_counted(&runs));
    let first =
        models.next().ok_or_else(|| InputError::new("methods", "empty", "give at least one"))??;
    models.try_fold(first, |best, other| {
        other.map(|other| if error(&other) < error(&best) { other } else { best })
    })
}

/// The mean cross-validated error. It is summed group by group, so that the order of the runs cannot change its rounding.
fn error(model: &Model) -> f64 {
    let is_relative = model.runs.is_positive();
    let tested = model
        .runs
        .groups
        .iter()
        .zip(&model.held_out)
        .filter_map(|(group, estimate)| Some((group, (*estimate)?)));
    mean(tested.flat_map(|(group, estimate)| {
        let predicted = model.intervals.restored(estimate.centre);
        group.measured.iter().map(move |measured| {
            (measured - predicted).abs() / if is_relative { *measured } else { 1.0 }
        })
    }))
}
