//! The chosen numbers, each with its reason.

// Learning. A bias or a noise is the standard deviation of the logarithm of a factor.

/// One guess at how wrong the estimates are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prior {
    pub chance: f64,
    pub noise: f64,
    pub job_bias: f64,
    pub type_bias: f64,
    pub pair_bias: f64,
}

/// Every noise with every bias. The estimates may be right, somewhat off, in the wrong unit, or mere guesses.
pub(crate) fn priors(has_estimates: bool) -> impl Iterator<Item = Prior> {
    let trust = if has_estimates { 1.0 } else { 0.001 };
    // Each is a chance, and the biases of the whole job, of a type, and of a type on one kind.
    let biases = [
        (trust, 0.03, 0.03, 0.01),
        (trust, 0.4, 0.4, 0.08),
        (0.1, 5.0, 0.2, 0.04),
        (0.1, 5.0, 1.2, 0.8),
    ];
    let noises = [(1.0, 0.02), (1.0, 0.1), (1.0, 0.3), (0.5, 0.6), (0.3, 1.2)];
    itertools::iproduct!(biases, noises).map(|(bias, (noise_chance, noise))| {
        let (bias_chance, job_bias, type_bias, pair_bias) = bias;
        Prior { chance: bias_chance * noise_chance, noise, job_bias, type_bias, pair_bias }
    })
}

/// The biases of a kind and of one processor, as shares of a type's bias. Hardware is usually known better than programs
/// are.
pub(crate) const KIND_BIAS_SHARE: f64 = 0.5;
pub(crate) const PROCESSOR_BIAS_SHARE: f64 = 0.2;

/// An observation costs the square of this number, for each prior.
pub(crate) const MOST_CORRELATED_TERMS: usize = 48;

/// A prior that has predicted badly keeps this much weight, so that it can take over if the job changes its ways.
pub(crate) const LEAST_LOG_WEIGHT: f64 = -25.0;

/// A task that is expected to take less than this share of the mean time says little, since it is mostly overhead.
pub(crate) const NEGLIGIBLE_SHARE: f64 = 0.005;

/// The chance that a processor changes its speed during any one task, and how often it does so besides in a whole job.
pub(crate) const JUMP_CHANCE: f64 = 0.003;
pub(crate) const JUMPS_PER_JOB: f64 = 0.07;

/// The chance that one task is far off, for no lasting reason.
pub(crate) const OUTLIER_CHANCE: f64 = 0.005;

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

// Judging a draft. Its cost is its makespan plus three other times, each with a weight. Those times say how much room
// the draft leaves for later repairs.

/// The processors' mean end, weighted by their speeds.
pub(crate) const LOAD_WEIGHT: f64 = 0.05;

/// The tasks' mean end, weighted by their work. The second number is added in proportion to the tasks that are far.
pub(crate) const FLOW_WEIGHT: f64 = 0.4;
pub(crate) const FAR_FLOW_WEIGHT: f64 = 5.0;

/// On shared links, the time of all transfers for each node.
pub(crate) const TRAFFIC_WEIGHT: f64 = 0.1;

/// A task's path to the end counts as longer by this many standard deviations of the task's time. So long tasks come
/// early, when a delay can still be made up for.
pub(crate) const LATENESS_DEVIATIONS: f64 = 1.0;

/// A running task may start anew only where it should end this many times as soon, since the work done is lost for sure.
pub(crate) const RESTART_GAIN: f64 = 1.35;

// Searching.

/// The first temperature of annealing, as a share of a task's mean time, with one move for each pair of tasks. It grows
/// with the moves up to the second number, since few moves cannot undo the disorder of a high temperature.
pub(crate) const TEMPERATURE: f64 = 0.02;
pub(crate) const MOST_TEMPERATURE_GROWTH: f64 = 4.0;

/// Annealing gains little after this many steps times the cube of the number of tasks.
pub(crate) const USEFUL_STEPS: f64 = 300.0;

/// The share of a repair that goes into list scheduling, for the near tasks and for all tasks.
pub(crate) const NEAR_LIST_SHARE: f64 = 0.15;
pub(crate) const FULL_LIST_SHARE: f64 = 0.5;

/// The number of near tasks is this times the cube root of a repair's steps, which leaves about one move for each pair of
/// tasks. It is at least the second number for each processor.
pub(crate) const WINDOW_SIZE: f64 = 0.8;
pub(crate) const LEAST_TASKS_PER_PROCESSOR: usize = 2;

/// On shared links, a draft that is sorted by start is preferred if it costs no more than this times the unsorted one.
pub(crate) const SORTING_ALLOWANCE: f64 = 1.001;

// The budget.

/// About the time of a step, and the share of a job's time that its thinking takes by default.
pub(crate) const SECONDS_PER_STEP: f64 = 4e-9;
pub(crate) const THINKING_SHARE: f64 = 0.02;

/// The default budget is at least a few milliseconds, and about what it costs to hand each task to a thread.
pub(crate) const LEAST_STEPS: f64 = 1e6;
pub(crate) const LEAST_STEPS_PER_TASK: f64 = 2e3;

/// More than a second, or than 0.2 ms for each task of a large graph, hardly shortens a run.
pub(crate) const MOST_STEPS: f64 = 2.5e8;
pub(crate) const MOST_STEPS_PER_TASK: f64 = 5e4;

/// No one search takes more, whatever the budget, since processors wait for it.
pub(crate) const MOST_STEPS_AT_ONCE: f64 = 1e8;

/// The share of the budget that goes to `min_makespan`.
pub(crate) const FIRST_PLAN_SHARE: f64 = 0.15;

/// The end of a task earns this many times its even share of the steps that are left, since early repairs have more
/// tasks to arrange. The start or a loss earns as much as several ends, and an overdue task less than one.
pub(crate) const EARNING: f64 = 1.2;
pub(crate) const UPHEAVAL_WEIGHT: f64 = 8.0;
pub(crate) const OVERDUE_WEIGHT: f64 = 0.5;

/// No one event earns more than this share of the steps that are left.
pub(crate) const MOST_EARNED_SHARE: f64 = 0.3;

/// All tasks are planned anew once the times of the far tasks have drifted apart by this factor. Each such plan gets the
/// second number as its share of the budget, and all of them together the third.
pub(crate) const TOLERATED_DRIFT: f64 = 1.15;
pub(crate) const FULL_PLAN_SHARE: f64 = 0.02;
pub(crate) const FULL_PLANS_SHARE: f64 = 0.3;

/// The share of the budget for planning all tasks at the start, and again after each loss.
pub(crate) const UPHEAVAL_PLAN_SHARE: f64 = 0.06;

// Watching.

/// A task is overdue after its expected time, plus this share of it, plus so many standard deviations.
pub(crate) const OVERDUE_MARGIN: f64 = 0.05;
pub(crate) const OVERDUE_DEVIATIONS: f64 = 1.5;

/// What is overdue is looked at again when it has taken this many times as long.
pub(crate) const OVERDUE_GROWTH: f64 = 1.3;

/// A transfer is held back only for a channel that is taken for longer than this share of a task's mean time. Without
/// some overlap, the channel would idle between transfers.
pub(crate) const TOLERATED_WAIT: f64 = 0.1;
