//! The chosen numbers of the searches. A *step* here is the meter's unit of work, about 4 ns.
//!
//! The heats were chosen on random pipelines with tight memory and slow links, and on measured profiles of eight stages.

/// How one run of annealing starts. Both figures are shares of the mean time of a pass, and fall during the run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heat {
    /// The most by which a swap may lengthen the path through its passes.
    pub temperature: f64,
    /// The difference in length up to which a shorter path counts beside the longest.
    pub smoothing: f64,
}

pub(crate) const SEED: u64 = 1;

/// The steps of a search for an order. They reach about a second at 200 passes. From several thousand passes on they grow again, so
/// that annealing keeps a few thousand sweeps, until they reach about 7 s. Steps are slower there, as the passes outgrow the cache.
pub(crate) fn order_steps(passes: usize) -> u64 {
    let passes = passes as u64;
    (1_000_000 * passes).min(200_000_000).max((60_000 * passes).min(750_000_000))
}

/// The shares of its steps after which a search for an order ends its first bound, its list schedules, its first annealing, its
/// try at a proof, and its second annealing. The rest raises the bound. Most steps are proven optimal within the first third.
pub(crate) const ORDER_SEARCH_STAGES: [f64; 5] = [0.03, 0.2, 0.35, 0.42, 0.88];

/// A rule has five choices, and further draws seldom beat annealing.
pub(crate) const MOST_LIST_SCHEDULES: usize = 400;

/// A hot run can rebuild the way in which a GPU's stages share tight memory. The cooler runs polish what it leaves.
pub(crate) const ORDER_HEATS: [Heat; 3] = [
    Heat { temperature: 1.8, smoothing: 2.0 },
    Heat { temperature: 0.6, smoothing: 1.0 },
    Heat { temperature: 0.2, smoothing: 2.0 },
];

/// Each halves the part of the gap that might still be closed.
pub(crate) const BOUND_BISECTIONS: u64 = 6;

/// The most numbers in all windows that a search holds at once: about 200 MB.
pub(crate) const MOST_WINDOW_NUMBERS: usize = 20_000_000;

/// A round of a search for energy has this many *shares*, each as long as a search for an order. One is for an order that meets
/// the deadline, and one for the energy. The others are used only where a baseline may be better.
pub(crate) const SHARES_IN_A_ROUND: u64 = 5;

/// Scaling a fixed order gets this part of a share. That is about what the search for one frequency per pass can use.
pub(crate) const SCALINGS_IN_A_SHARE: u64 = 2;

/// The shares of its steps after which a search for energy ends its first bound, its first order, the scaling of that order, its
/// annealing, and its second bound. The rest brings each pass to one frequency, which gains less than a thousandth.
pub(crate) const ENERGY_SEARCH_STAGES: [f64; 5] = [0.03, 0.1, 0.35, 0.88, 0.93];

/// For tight deadlines and large steps, where a hot run has no time to recover.
pub(crate) const COOL_ENERGY_HEAT: Heat = Heat { temperature: 0.25, smoothing: 0.15 };

/// The runs of annealing for energy, each with its share of the steps that are left.
pub(crate) const ENERGY_HEATS: [(Heat, f64); 2] =
    [(Heat { temperature: 1.0, smoothing: 0.25 }, 0.75), (COOL_ENERGY_HEAT, 1.0)];

/// The share of its smoothing that a run for energy ends with. With less, the prices of time would settle too slowly.
pub(crate) const LAST_SMOOTHING: f64 = 0.15;

/// The shares of the way to their targets that the allowance and each pass's time go in one sweep. All passes answer to the same
/// prices, so larger shares make them swing.
pub(crate) const ALLOWANCE_GAIN: f64 = 0.02;
pub(crate) const RETIMING_GAIN: f64 = 0.2;

/// Random swaps lengthen the step by about this many temperatures. Making up for that by speed would distort the prices.
pub(crate) const LATENESS_PER_TEMPERATURE: f64 = 2.0;

/// They find a price to twelve digits.
pub(crate) const PRICE_BISECTIONS: usize = 40;

/// With more passes, a step has too many orders to scale each of them.
pub(crate) const MOST_PASSES_FOR_EVERY_ORDER: usize = 18;

/// The deadlines of a curve, as shares of the way from the shortest step to the one in which no pass has to hurry.
pub(crate) const CURVE_DEADLINES: [f64; 9] = [0.0, 0.025, 0.06, 0.12, 0.2, 0.32, 0.48, 0.7, 1.0];

/// Each point of a curve starts from the order of the point before, so it needs only this part of a share.
pub(crate) const CURVE_POINTS_IN_A_SHARE: u64 = 3;

/// Balancing the GPUs before any cut is timed gets this part of the steps.
pub(crate) const BALANCINGS_IN_A_SEARCH: u64 = 10;

/// The shares of its steps after which a search for a cut and its order ends its descent, and its walk through all cuts. The
/// rest goes to the orders of the best cuts.
pub(crate) const CUT_SEARCH_STAGES: [f64; 2] = [0.25, 0.5];

/// At least this many cuts get a full search for their order, and more if those searches end early.
pub(crate) const CUTS_WITH_A_FULL_SEARCH: u64 = 4;

/// The first estimate of a cut with a free order costs as much as this many list schedules.
pub(crate) const LIST_SCHEDULES_IN_A_SAMPLE: u64 = 16;
