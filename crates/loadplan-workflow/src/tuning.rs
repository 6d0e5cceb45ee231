//! The chosen numbers, each with its reason.

macro_rules! knob {
    ($name:literal, $default:expr) => {{
        static VALUE: std::sync::OnceLock<f64> = std::sync::OnceLock::new();
        *VALUE.get_or_init(|| {
            std::env::var(concat!("WF_", $name)).map_or($default, |text| text.parse().unwrap())
        })
    }};
}
pub(crate) use knob;

// Learning. A bias or a noise is the standard deviation of the logarithm of a factor.

/// One guess at how wrong the estimates are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prior {
    pub chance: f64,
    pub noise: f64,
    pub job_bias: f64,
    pub type_bias: f64,
}

/// Every noise with every bias. The estimates may be right, somewhat off, in the wrong unit, or mere guesses.
pub(crate) fn priors(has_estimates: bool) -> impl Iterator<Item = Prior> {
    let trust = if has_estimates { 1.0 } else { 0.001 };
    let biases = [(trust, 0.03, 0.03), (trust, 0.4, 0.4), (0.1, 5.0, 0.2), (0.1, 5.0, 1.2)];
    let noises = [(1.0, 0.02), (1.0, 0.1), (1.0, 0.3), (0.3, 0.9)];
    itertools::iproduct!(biases, noises).map(
        |((bias_chance, job_bias, type_bias), (chance, noise))| Prior {
            chance: bias_chance * chance,
            noise,
            job_bias,
            type_bias,
        },
    )
}

/// The biases of a kind, of one processor, and of a type on a kind, as shares of a type's bias. Hardware is usually
/// known better than programs are.
pub(crate) const KIND_BIAS_SHARE: f64 = 0.6;
pub(crate) const PROCESSOR_BIAS_SHARE: f64 = 0.3;
pub(crate) const PAIR_BIAS_SHARE: f64 = 0.3;

/// An observation costs the square of this number, for each prior.
pub(crate) const MOST_CORRELATED_TERMS: usize = 48;

/// A prior that has predicted badly keeps this much weight, so that it can take over if the job changes its ways.
pub(crate) const LEAST_LOG_WEIGHT: f64 = -25.0;

/// A task that is expected to take less than this share of the mean time says little, since it is mostly overhead.
pub(crate) const NEGLIGIBLE_SHARE: f64 = 0.005;

/// The chance that a processor changes its speed during any one task, and how often it does so besides in a whole job.
pub(crate) const JUMP_CHANCE: f64 = 0.005;
pub(crate) const JUMPS_PER_JOB: f64 = 0.2;

/// The chance that one task is far off, for no lasting reason.
pub(crate) const OUTLIER_CHANCE: f64 = 0.01;

/// The mean size of the logarithm of a jump or an outlier, which makes a factor of 2.5.
pub(crate) const SURPRISE_SCALE: f64 = 0.9;

/// These keep the arithmetic finite for times of 0, and for estimates that are off by any factor.
pub(crate) const LARGEST_SURPRISE: f64 = 1e9;
pub(crate) const LARGEST_ERROR: f64 = 60.0;

/// Forecasts of a running task use no wider spread than this, or the vaguest prior would decide them alone.
pub(crate) const WIDEST_SPREAD: f64 = 1.0;

/// The share of surprising delays that a new start elsewhere cures, and the factor on it for each earlier restart. A
/// third restart then never seems to pay.
pub(crate) const CURABLE_SHARE: f64 = 0.85;
pub(crate) const CURABLE_DECAY: f64 = 0.6;

// Recovery.

/// From its second failure in a row, each failure makes a processor count as this much slower. So a broken processor
/// soon gets few tasks, and one success clears its name.
pub(crate) const FAILURE_PENALTY: f64 = 4.0;
pub(crate) const MOST_PENALISED_FAILURES: u32 = 8;

/// A file that arrives within this share of its stated time wakes the policy, which may hold other transfers back for it.
pub(crate) const EARLY_ARRIVAL_SHARE: f64 = 0.8;
