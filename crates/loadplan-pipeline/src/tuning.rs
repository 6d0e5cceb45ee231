//! The chosen numbers of the searches.
//!
//! *Effort* is what a search's meter counts, in units of about 4 ns. The meter itself calls them steps, but in this crate a
//! step is a training step. The heats were chosen on random pipelines with tight memory and slow links, and on measured
//! profiles of eight stages.

pub(crate) const SEED: u64 = 1;

/// The most numbers that a search's windows hold at once, which is about 200 MB.
pub(crate) const MOST_WINDOW_NUMBERS: usize = 20_000_000;

/// How a run of annealing starts. Both figures are shares of the mean time of a pass, and fall during the run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heat {
    /// The most by which a swap may lengthen the longest path through its two passes.
    pub temperature: f64,
    /// A path counts beside the longest one if it is shorter by less than this.
    pub smoothing: f64,
}

/// The default effort of a search for an order. It reaches about a second at 200 passes. From several thousand passes on it
/// grows again, so that annealing keeps a few thousand sweeps, until it reaches about 7 s.
pub(crate) fn order_effort(passes: usize) -> u64 {
    let passes = passes as u64;
    (1_000_000 * passes).min(200_000_000).max((60_000 * passes).min(750_000_000))
}

/// The shares of its effort at which the phases of a search for an order end. Most orders are proven optimal within the first
/// three phases.
pub(crate) const ORDER_PHASES: [f64; 6] = [
    0.03, // A first bound.
    0.2,  // List schedules.
    0.35, // Annealing.
    0.42, // A try at proving the best order optimal.
    0.88, // More annealing.
    1.0,  // Raising the bound.
];

/// A list schedule's rule has only five numbers, so further draws seldom beat annealing.
pub(crate) const MOST_LIST_SCHEDULES: usize = 400;

/// A hot run can rebuild the way in which a GPU's stages share tight memory. The cooler runs polish its result.
pub(crate) const ORDER_HEATS: [Heat; 3] = [
    Heat { temperature: 1.8, smoothing: 2.0 },
    Heat { temperature: 0.6, smoothing: 1.0 },
    Heat { temperature: 0.2, smoothing: 2.0 },
];

/// They bring the bound to within a 64th of the gap from the best that branching can prove.
pub(crate) const BOUND_BISECTIONS: u64 = 6;

/// A round of a search for energy has this many *shares*, each with the [effort of a search for an order](order_effort). One
/// share finds an order that meets the deadline, and one lowers its energy. The others are used only if a baseline may be better.
pub(crate) const SHARES_IN_A_ROUND: u64 = 5;

/// Scaling a fixed order gets half a share, which is about what the search for one frequency per pass can use.
pub(crate) const SCALINGS_IN_A_SHARE: u64 = 2;

/// The shares of its effort at which the phases of a search for energy end.
pub(crate) const ENERGY_PHASES: [f64; 6] = [
    0.03, // A first bound.
    0.1,  // An order for evenly slowed passes.
    0.35, // Scaling that order.
    0.88, // Annealing.
    0.93, // A second bound.
    1.0,  // Bringing each pass to one frequency, which gains less than a thousandth.
];

/// A cool run suits tight deadlines and large steps, where a hot run has no time to recover.
pub(crate) const COOL_ENERGY_HEAT: Heat = Heat { temperature: 0.25, smoothing: 0.15 };

/// The runs of annealing for energy, each with its share of the effort that is left. The first run can settle into a poor way of
/// sharing the memory, so the second is still hot enough to find another.
pub(crate) const ENERGY_HEATS: [(Heat, f64); 3] = [
    (Heat { temperature: 0.9, smoothing: 0.25 }, 0.6),
    (Heat { temperature: 0.55, smoothing: 0.25 }, 0.75),
    (COOL_ENERGY_HEAT, 1.0),
];

/// A run for energy ends with this share of its first smoothing. With less, the prices of time would settle too slowly.
pub(crate) const LAST_SMOOTHING: f64 = 0.15;

/// In one sweep, the allowance and each pass's time go these shares of the way to their targets. All passes answer to the same
/// prices, so larger shares make them oscillate.
pub(crate) const ALLOWANCE_GAIN: f64 = 0.02;
pub(crate) const RETIMING_GAIN: f64 = 0.2;

/// Random swaps lengthen the step, and making up for that by speed would distort the prices. So a run lets the step be late by this
/// many times the temperature.
pub(crate) const LATENESS_PER_TEMPERATURE: f64 = 2.0;

/// The floor of one GPU's energy tries at most this many starts, and this many ends, for a stretch of time.
pub(crate) const MOST_STRETCH_ENDS: usize = 8;

/// A step with more passes has too many orders to scale each of them.
pub(crate) const MOST_PASSES_FOR_EVERY_ORDER: usize = 18;

/// The deadlines of a curve, as shares of the way from the shortest step to the one in which no pass has to hurry. They
/// go from coarse to fine, so that a curve that is short of time still spans the whole range.
pub(crate) const CURVE_DEADLINES: [f64; 9] = [0.0, 1.0, 0.2, 0.48, 0.06, 0.7, 0.32, 0.12, 0.025];

/// Each point of a curve starts from the order of the point before, so it needs only a third of a share.
pub(crate) const CURVE_POINTS_IN_A_SHARE: u64 = 3;

/// The share of a search for a cut that goes to balancing the GPUs, before any cut is timed.
pub(crate) const BALANCING_SHARE: f64 = 0.1;

/// The shares of its effort at which a search for a cut ends its descent, its walk through all cuts, and its full searches for
/// the orders of the best cuts.
pub(crate) const CUT_PHASES_WITH_FREE_ORDER: [f64; 3] = [0.25, 0.5, 1.0];
pub(crate) const CUT_PHASES_WITH_FIXED_ORDER: [f64; 3] = [0.5, 1.0, 1.0];

/// At least this many cuts get a full search for their order, and more if those searches end early.
pub(crate) const CUTS_WITH_A_FULL_SEARCH: u64 = 4;

/// The quick search for a cut's order gets the effort of this many list schedules.
pub(crate) const LIST_SCHEDULES_IN_A_QUICK_SEARCH: u64 = 16;
